//! A group's state, for those who watch it.

use std::fmt;
use std::sync::Arc;

use klamm_wire::{Offset, TopicPartition};
use serde::Serialize;

/// A group as its coordinator has it in memory, which may be ahead of what is replicated.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GroupView {
    pub group: Arc<str>,
    pub state: GroupState,
    pub generation: i32,
    pub protocol_type: Arc<str>,
    pub protocol: Option<Arc<str>>,
    pub leader: Option<Arc<str>>,
    pub members: Vec<MemberView>,
    pub offsets: Vec<CommittedView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    /// Streams protocol: a topic is missing, or has the wrong number of partitions.
    NotReady,
    /// Consumer and streams protocols: the group has changed since its partitions were last shared out.
    Assigning,
    /// Consumer and streams protocols: some member does not yet hold just what it is meant to.
    Reconciling,
    Stable,
}

impl GroupState {
    /// As the protocol spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::PreparingRebalance => "PreparingRebalance",
            Self::CompletingRebalance => "CompletingRebalance",
            Self::NotReady => "NotReady",
            Self::Assigning => "Assigning",
            Self::Reconciling => "Reconciling",
            Self::Stable => "Stable",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MemberView {
    pub member: Arc<str>,
    pub instance: Option<Arc<str>>,
    pub client_id: Arc<str>,
    /// Whether a join or a sync of its is waiting for the others.
    pub waiting: bool,
    /// Its partitions, when the group speaks the consumer protocol. In a streams group, those of its active tasks.
    pub assigned: Vec<TopicPartition>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommittedView {
    pub partition: TopicPartition,
    pub offset: Offset,
}

impl fmt::Display for CommittedView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.partition, self.offset)
    }
}
