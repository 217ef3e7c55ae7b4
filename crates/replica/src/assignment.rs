//! What the controller and the settings tell a replica.

use std::time::Duration;

use klamm_wire::{BrokerEpoch, LeaderEpoch, NodeId, PartitionEpoch};

/// A partition's state, as this broker last heard it from the controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    pub partition_epoch: PartitionEpoch,
    pub replicas: Vec<Member>,
    pub isr: Vec<NodeId>,
    /// `min.insync.replicas`, before it is capped at the number of replicas.
    pub min_isr: usize,
    /// `replica.lag.time.max.ms`.
    pub max_lag: Duration,
}

/// A broker that holds a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: NodeId,
    pub epoch: BrokerEpoch,
    /// Neither fenced nor shutting down.
    pub active: bool,
}

impl Assignment {
    /// What a replica knows before it has heard anything.
    pub(crate) const UNKNOWN: Self = Self {
        leader: None,
        leader_epoch: LeaderEpoch::NONE,
        partition_epoch: PartitionEpoch::NONE,
        replicas: Vec::new(),
        isr: Vec::new(),
        min_isr: 1,
        max_lag: Duration::MAX,
    };

    pub(crate) fn member(&self, id: NodeId) -> Option<&Member> {
        self.replicas.iter().find(|member| member.id == id)
    }

    pub(crate) fn effective_min_isr(&self) -> usize {
        self.min_isr.min(self.replicas.len())
    }

    pub(crate) fn is_under_min_isr(&self) -> bool {
        self.isr.len() < self.effective_min_isr()
    }
}
