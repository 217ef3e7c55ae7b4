//! Whether a [`Condition`] holds, and how things stand when it does not.

use klamm_events::PartitionView;
use klamm_wire::{NodeId, TopicPartition};

use super::{Cluster, Survey};
use crate::LabError;
use crate::action::{Condition, Count, Ids};
use crate::topology::node_name;

/// `Err` says how things stand instead.
type Verdict = Result<(), String>;

impl Cluster {
    pub fn holds(&self, condition: &Condition) -> bool {
        self.verify(condition).is_ok()
    }

    /// `Err` says how things stand instead.
    pub fn verify(&self, condition: &Condition) -> Result<(), String> {
        match condition {
            Condition::Isr(partition, members) => self.partition_is(partition, |state| sorted(&state.isr) == *members),
            Condition::Leader(partition, leader) => self.partition_is(partition, |state| state.leader == *leader),
            Condition::LeaderIsNot(partition, broker) => {
                self.partition_is(partition, |state| state.leader.is_some_and(|leader| leader != *broker))
            }
            Condition::Settled => self.settled(&self.survey()),
            Condition::Count(count, comparison) => {
                let value = self.count(count)?;
                require(comparison.holds_for(value), || format!("{count} {value}"))
            }
            Condition::Client(condition) => self.verify_client(condition),
        }
    }

    /// Refuses a condition that waiting could never make true. Topics may still be created.
    pub(super) fn check_names(&self, condition: &Condition) -> Result<(), LabError> {
        let brokers = |ids: &[NodeId]| ids.iter().try_for_each(|id| self.topology.broker(*id).map(drop));
        let checked = match condition {
            Condition::Isr(_, members) => brokers(members),
            Condition::Leader(_, leader) => brokers(leader.as_slice()),
            Condition::LeaderIsNot(_, broker) => brokers(&[*broker]),
            Condition::Client(condition) => self.check_client_names(condition),
            Condition::Settled | Condition::Count(Count::Audit(_) | Count::HighWatermark(_), _) => Ok(()),
        };
        checked.map_err(LabError::Invalid)
    }

    fn partition_is(&self, partition: &TopicPartition, wanted: impl Fn(&PartitionView) -> bool) -> Verdict {
        let survey = self.survey();
        let state = survey.named(partition).map_err(|error| error.to_string())?;
        require(wanted(state), || describe(state))?;
        self.leader_knows(&survey, state)
    }

    /// Without this, the action after a wait would race the news on its way to the leader.
    fn leader_knows(&self, survey: &Survey, state: &PartitionView) -> Verdict {
        let Some(leader) = state.leader.filter(|leader| self.nodes[leader].is_up()) else { return Ok(()) };
        let knows = survey.leader(state).is_some_and(|view| sorted(&view.isr) == sorted(&state.isr));
        require(knows, || format!("{}, but broker {leader} does not know it", describe(state)))
    }

    fn settled(&self, survey: &Survey) -> Verdict {
        let is_up = |id: &NodeId| self.nodes[id].is_up();
        let metadata = survey.active_controller.filter(is_up).and(survey.metadata.as_ref());
        let metadata = metadata.ok_or("no controller is active")?;
        for (id, node) in self.nodes.iter().filter(|(id, _)| is_up(id)) {
            require(node.status.get().is_listening, || format!("{} is starting", node_name(*id)))?;
        }
        require(survey.are_all_voting, || "a controller does not vote yet".to_owned())?;
        for id in self.topology.broker_ids() {
            let admitted = metadata.brokers.iter().find(|broker| broker.id == id && !broker.fenced);
            if !is_up(&id) {
                require(admitted.is_none(), || format!("broker {id} is down, and not yet fenced"))?;
                continue;
            }
            let view = survey.brokers.get(&id).filter(|view| view.serving);
            let view = view.filter(|view| admitted.is_some_and(|admitted| admitted.epoch == view.epoch));
            let view = view.ok_or_else(|| format!("broker {id} does not serve"))?;
            require(view.metadata_offset >= metadata.applied, || format!("broker {id} is behind the controller"))?;
        }
        survey.partitions().try_for_each(|state| {
            let running: Vec<NodeId> = state.replicas.iter().copied().filter(is_up).collect();
            require(state.leader.is_some() && sorted(&state.isr) == sorted(&running), || describe(state))?;
            self.leader_knows(survey, state)
        })
    }

    fn count(&self, count: &Count) -> Result<u64, String> {
        Ok(match count {
            Count::Audit(name) => self.audit().count(name),
            Count::HighWatermark(partition) => {
                let survey = self.survey();
                let state = survey.named(partition).map_err(|error| error.to_string())?;
                survey.leader(state).ok_or_else(|| no_leader(state))?.high_watermark.0 as u64
            }
        })
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

fn sorted(ids: &[NodeId]) -> Vec<NodeId> {
    let mut ids = ids.to_vec();
    ids.sort();
    ids
}

fn describe(state: &PartitionView) -> String {
    format!("{} has leader {} and ISR {}", state.partition, Ids(state.leader.as_slice()), Ids(&sorted(&state.isr)))
}

fn no_leader(state: &PartitionView) -> String {
    format!("no running broker leads {}", state.partition)
}
