//! What the leader and the followers of a partition decide. This crate is internal to Klamm, and does no I/O.
//!
//! An acks=all write is answered once the whole ISR has it, and a follower's next fetch is its receipt:
//!
//! ```
//! # use klamm_replica::{Acks, Assignment, FollowerFetch, Member, Replica};
//! # use klamm_wire::{BrokerEpoch, LeaderEpoch, NodeId, Offset, PartitionEpoch, TopicId, TopicPartition};
//! let (now, me, follower) = (klamm_host::Instant::ORIGIN, NodeId(1), NodeId(2));
//! # let replicas = [me, follower].map(|id| Member { id, epoch: BrokerEpoch(1), active: true }).into();
//! # let (leader_epoch, partition_epoch, max_lag) = (LeaderEpoch(0), PartitionEpoch(0), std::time::Duration::MAX);
//! let (leader, isr) = (Some(me), vec![me, follower]);
//! let mut replica = Replica::new(me, TopicPartition::new("orders", 0), TopicId(1), Offset(0), Offset(0));
//! replica.assign(Assignment { leader, leader_epoch, partition_epoch, replicas, isr, min_isr: 2, max_lag }, now);
//!
//! replica.appended(Offset(3), false, now);
//! assert_eq!(replica.outcome(Offset(3), Acks::All), None);
//!
//! let fetch = FollowerFetch { follower, broker_epoch: Some(BrokerEpoch(1)), offset: Offset(3), log_start: Offset(0) };
//! replica.follower_fetched(fetch, now).unwrap();
//! assert_eq!(replica.outcome(Offset(3), Acks::All), Some(Ok(())));
//! ```

mod assignment;
mod cleaning;
mod epochs;
mod follower;
mod leader;
mod producers;
mod progress;
mod proposal;
mod replica;
mod throttle;
mod transactions;
mod verification;

pub use assignment::{Assignment, Member};
pub use epochs::{EpochEnd, EpochHistory};
pub use follower::{Answer, Position, Step, divergence};
pub use producers::*;
pub use progress::FollowerFetch;
pub use proposal::{Proposal, Verdict};
pub use replica::{Acks, Replica};
pub use throttle::Throttle;
pub use transactions::{Aborted, AbortedIndex};
pub use verification::{Guard, Verifications};
