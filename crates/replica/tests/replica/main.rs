//! The replica core, with the clock moved by hand.

mod cleaning;
mod following;
mod leading;
mod producers;
mod throttling;
mod transactions;

use std::time::Duration;

use klamm_replica::{Assignment, Member};
use klamm_wire::{BrokerEpoch, LeaderEpoch, NodeId, PartitionEpoch};

const LAG_LIMIT: Duration = Duration::from_secs(30);

/// Replicas 1, 2 and 3, all active in broker epoch 7, with min ISR 2.
fn assignment(leader: i32, leader_epoch: i32, partition_epoch: i32, isr: &[i32]) -> Assignment {
    Assignment {
        leader: Some(NodeId(leader)),
        leader_epoch: LeaderEpoch(leader_epoch),
        partition_epoch: PartitionEpoch(partition_epoch),
        replicas: (1..=3).map(|id| Member { id: NodeId(id), epoch: BrokerEpoch(7), active: true }).collect(),
        isr: isr.iter().copied().map(NodeId).collect(),
        min_isr: 2,
        max_lag: LAG_LIMIT,
    }
}
