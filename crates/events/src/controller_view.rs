//! A controller's state, for those who watch it.

use std::collections::BTreeMap;

use klamm_wire::{BrokerEpoch, LeaderEpoch, NodeId, Offset, PartitionEpoch, TopicId, TopicName, TopicPartition};
use serde::Serialize;

/// One controller, and the committed metadata that it has applied.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ControllerView {
    pub node: NodeId,
    pub active: bool,
    pub term: u64,
    /// The controller that this one takes for the quorum's leader.
    pub leader: Option<NodeId>,
    /// False until a controller that started with an empty disk has caught up.
    pub voting: bool,
    /// The last entry in its log, committed or not.
    pub last_offset: Offset,
    pub applied: Offset,
    pub snapshot: Option<Offset>,
    /// The dynamic defaults of all brokers that topics inherit.
    pub defaults: BTreeMap<String, String>,
    pub brokers: Vec<RegistrationView>,
    pub topics: Vec<TopicView>,
    pub partitions: Vec<PartitionView>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TopicView {
    pub topic: TopicName,
    pub topic_id: TopicId,
    /// The settings that the topic overrides.
    pub configs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegistrationView {
    pub id: NodeId,
    pub epoch: BrokerEpoch,
    pub rack: Option<String>,
    pub fenced: bool,
    pub shutting_down: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PartitionView {
    pub partition: TopicPartition,
    pub topic_id: TopicId,
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    pub partition_epoch: PartitionEpoch,
    pub replicas: Vec<NodeId>,
    pub isr: Vec<NodeId>,
    pub elr: Vec<NodeId>,
    pub last_known_elr: Vec<NodeId>,
}
