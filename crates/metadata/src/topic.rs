//! Topics and their partitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use klamm_wire::{LeaderEpoch, NodeId, PartitionEpoch, TopicId, TopicName};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub id: TopicId,
    pub name: TopicName,
    /// The settings that this topic overrides, by Kafka's names.
    pub configs: Arc<BTreeMap<String, String>>,
    /// The indexes run from 0 without a gap.
    pub(crate) partitions: OrdMap<i32, Arc<Partition>>,
}

impl Topic {
    pub fn partition(&self, index: i32) -> Option<&Partition> {
        self.partitions.get(&index).map(Arc::as_ref)
    }

    /// In order of index.
    pub fn partitions(&self) -> impl Iterator<Item = (i32, &Partition)> {
        self.partitions.iter().map(|(index, partition)| (*index, partition.as_ref()))
    }

    pub fn partition_count(&self) -> i32 {
        self.partitions.len() as i32
    }

    /// Whether it is one of the topics that hold coordinators' state.
    pub fn is_internal(&self) -> bool {
        matches!(self.name.as_str(), "__consumer_offsets" | "__transaction_state" | "__share_group_state")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    /// In order of preference for leadership.
    pub replicas: Vec<NodeId>,
    /// Those of `replicas` that an unfinished reassignment has added. Cancelling it drops them.
    pub adding: Vec<NodeId>,
    /// Those of `replicas` that it drops when it completes.
    pub removing: Vec<NodeId>,
    /// Holds the leader, if there is one. It may be empty.
    pub isr: Vec<NodeId>,
    /// Eligible leader replicas (KIP-966): outside the ISR, yet holding every record below the high watermark.
    pub elr: Vec<NodeId>,
    /// Replicas that would be in the ISR or the ELR but for an unclean shutdown. If those two are both empty, the one
    /// with the best log is elected.
    pub last_known_elr: Vec<NodeId>,
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    pub partition_epoch: PartitionEpoch,
}

impl Partition {
    pub fn is_being_reassigned(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }

    /// The replicas that it has once any reassignment is complete.
    pub fn target(&self) -> Vec<NodeId> {
        self.replicas.iter().copied().filter(|replica| !self.removing.contains(replica)).collect()
    }

    /// Whether the controller may need to know where `broker`'s log ends before it can elect a leader.
    pub fn awaits_log_end_of(&self, broker: NodeId) -> bool {
        self.leader.is_none() && self.last_known_elr.contains(&broker)
    }
}
