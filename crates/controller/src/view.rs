//! How a controller shows itself.

use klamm_events::{ControllerView, PartitionView, Probe, RegistrationView, TopicView, View};
use klamm_metadata::{Broker, Topic};
use klamm_settings::Scope;
use klamm_wire::{Offset, TopicPartition};

use crate::active::Role;
use crate::controller::Shared;

impl Probe for Shared {
    fn views(&self) -> Vec<View> {
        let status = self.quorum.read(|quorum| quorum.as_ref().map(|quorum| quorum.status()));
        let image = self.member.applied.read(|applied| applied.image.clone());
        let (last, snapshot) = self.member.store.read(|contents| (contents.last(), contents.snapshot_position()));
        vec![View::Controller(ControllerView {
            node: self.member.settings.node_id,
            active: self.role.read(|role| matches!(role, Role::Active(_))),
            term: status.map_or(0, |status| status.term),
            leader: status.and_then(|status| status.leader),
            voting: self.is_voting(),
            last_offset: last.map_or(Offset::NONE, |last| last.offset()),
            applied: image.offset(),
            snapshot: snapshot.map(|snapshot| snapshot.offset()),
            defaults: image.cluster_defaults().into_iter().filter(|(key, _)| is_inherited(key)).collect(),
            brokers: image.brokers().map(registration).collect(),
            topics: image.topics().map(topic).collect(),
            partitions: image.topics().flat_map(partitions).collect(),
        })]
    }
}

/// The others may be secrets.
fn is_inherited(key: &str) -> bool {
    Scope::Topic.settings().any(|setting| setting.inherits.contains(&key))
}

fn registration(broker: &Broker) -> RegistrationView {
    let Broker { id, epoch, fenced, shutting_down, .. } = *broker;
    RegistrationView { id, epoch, rack: broker.rack.clone(), fenced, shutting_down }
}

fn topic(topic: &Topic) -> TopicView {
    TopicView { topic: topic.name.clone(), topic_id: topic.id, configs: (*topic.configs).clone() }
}

fn partitions(topic: &Topic) -> impl Iterator<Item = PartitionView> {
    topic.partitions().map(|(index, state)| PartitionView {
        partition: TopicPartition::new(topic.name.clone(), index),
        topic_id: topic.id,
        leader: state.leader,
        leader_epoch: state.leader_epoch,
        partition_epoch: state.partition_epoch,
        replicas: state.replicas.clone(),
        isr: state.isr.clone(),
        elr: state.elr.clone(),
        last_known_elr: state.last_known_elr.clone(),
    })
}
