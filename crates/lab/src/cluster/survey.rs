//! How a cluster stands: what its controllers have decided, and what its brokers believe.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_events::{BrokerView, ControllerView, PartitionView, ReplicaView, View};
use klamm_settings::TopicSettings;
use klamm_wire::topics::CONSUMER_OFFSETS;
use klamm_wire::{NodeId, TopicPartition};

use super::Cluster;
use crate::LabError;
use crate::action::{Target, missing};
use crate::topology::node_name;

/// The views of the running nodes, at one moment.
#[derive(Default)]
pub(crate) struct Survey {
    /// The newest committed metadata, which outlasts the controller that showed it.
    pub metadata: Option<Arc<ControllerView>>,
    pub active_controller: Option<NodeId>,
    pub are_all_voting: bool,
    pub brokers: BTreeMap<NodeId, BrokerView>,
    replicas: BTreeMap<(TopicPartition, NodeId), ReplicaView>,
}

impl Survey {
    pub fn partitions(&self) -> impl Iterator<Item = &PartitionView> {
        self.metadata.iter().flat_map(|metadata| &metadata.partitions)
    }

    pub fn partition(&self, partition: &TopicPartition) -> Option<&PartitionView> {
        self.partitions().find(|state| state.partition == *partition)
    }

    pub fn is_serving(&self, broker: NodeId) -> bool {
        self.brokers.get(&broker).is_some_and(|view| view.serving)
    }

    /// A broker's copy of a partition, if that broker serves and knows of the present leader.
    pub fn replica(&self, state: &PartitionView, broker: NodeId) -> Option<&ReplicaView> {
        let view = self.replicas.get(&(state.partition.clone(), broker)).filter(|_| self.is_serving(broker))?;
        ((view.topic_id, view.leader_epoch, view.leader) == (state.topic_id, state.leader_epoch, state.leader))
            .then_some(view)
    }

    pub fn leader(&self, state: &PartitionView) -> Option<&ReplicaView> {
        self.replica(state, state.leader?)
    }

    /// A partition that a user has named.
    pub fn named(&self, partition: &TopicPartition) -> Result<&PartitionView, LabError> {
        self.partition(partition).ok_or_else(|| {
            let topics = self.metadata.iter().flat_map(|metadata| &metadata.topics).map(|view| view.topic.as_str());
            let no_topic = missing("topic", &partition.topic, topics).err();
            LabError::Invalid(no_topic.unwrap_or_else(|| format!("there is no partition {partition}")))
        })
    }
}

impl Cluster {
    pub(crate) fn survey(&self) -> Survey {
        let mut survey = Survey { are_all_voting: true, ..Survey::default() };
        let mut controllers = Vec::new();
        for (&id, _) in self.nodes.iter().filter(|(_, node)| node.machine.is_running()) {
            for view in self.journal.views(&node_name(id)) {
                match view {
                    View::Controller(view) => controllers.push(view),
                    View::Broker(view) => drop(survey.brokers.insert(id, view)),
                    View::Replica(view) => drop(survey.replicas.insert((view.partition.clone(), id), view)),
                    _ => {}
                }
            }
        }
        survey.are_all_voting = controllers.iter().all(|view| view.voting);
        let active = controllers.iter().filter(|view| view.active).max_by_key(|view| view.term);
        survey.active_controller = active.map(|view| view.node);
        let mut known = self.metadata.lock();
        if let Some(newest) = controllers.into_iter().max_by_key(|view| view.applied)
            && known.as_ref().is_none_or(|known| newest.applied >= known.applied)
        {
            *known = Some(Arc::new(newest));
        }
        survey.metadata.clone_from(&known);
        survey
    }

    /// The partitions as the controller has them, or last had them.
    pub fn partitions(&self) -> Vec<PartitionView> {
        self.survey().partitions().cloned().collect()
    }

    /// The node that plays this part now.
    pub fn resolve(&self, target: &Target) -> Result<NodeId, LabError> {
        let nobody = |message: String| LabError::Failed(message);
        let leader =
            |state: &PartitionView| state.leader.ok_or_else(|| nobody(format!("{} has no leader", state.partition)));
        match target {
            Target::Broker(id) => self.topology.broker(*id).map_err(LabError::Invalid),
            Target::Controller(number) => self.topology.controller(*number).map_err(LabError::Invalid),
            Target::ActiveController => {
                self.survey().active_controller.ok_or_else(|| nobody("no controller is active".into()))
            }
            Target::Leader(partition) => leader(self.survey().named(partition)?),
            Target::Follower(partition) => {
                let survey = self.survey();
                let state = survey.named(partition)?;
                let follower = state.isr.iter().copied().filter(|member| Some(*member) != state.leader).min();
                follower.ok_or_else(|| nobody(format!("{partition} has no follower in sync")))
            }
            Target::Coordinator(group) => {
                let survey = self.survey();
                let count =
                    survey.partitions().filter(|state| state.partition.topic.as_str() == CONSUMER_OFFSETS).count();
                // Java's `String.hashCode`, which every Kafka tool counts on.
                let hash =
                    group.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
                let index = hash.checked_abs().unwrap_or(0).checked_rem(count as i32);
                let index = index.ok_or_else(|| nobody("no group has asked for a coordinator yet".into()))?;
                leader(survey.named(&TopicPartition::new(CONSUMER_OFFSETS, index))?)
            }
        }
    }

    pub(crate) fn topic_settings(&self, survey: &Survey, state: &PartitionView) -> TopicSettings {
        let topic =
            survey.metadata.iter().flat_map(|metadata| &metadata.topics).find(|topic| topic.topic_id == state.topic_id);
        let any_node = self.nodes.values().next().expect("a cluster has a node");
        let none = BTreeMap::new();
        let defaults = survey.metadata.as_ref().map_or(&none, |metadata| &metadata.defaults);
        let node = any_node.settings.with_dynamic(defaults, &none);
        TopicSettings::resolve(&node, topic.map_or(&none, |topic| &topic.configs))
    }
}
