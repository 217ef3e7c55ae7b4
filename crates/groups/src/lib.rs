//! What the group coordinator decides. This crate is internal to Klamm, and does no I/O.
//!
//! [`Groups`] holds the groups of one partition of `__consumer_offsets`, and is driven through [`klamm_shard::Shard`].
//! A group is a membership protocol beside a set of committed offsets, and neither knows the other. In the classic
//! protocol a member shares out the work. In the consumer protocol (KIP-848) and the streams protocol (KIP-1071) the
//! coordinator does.
//!
//! When a second member joins, the coordinator moves only as many partitions as it must:
//!
//! ```
//! use klamm_groups::assignor::{Assignor, Subscriber};
//! use klamm_groups::{Identity, Partitions};
//! use klamm_wire::TopicId;
//!
//! let orders = TopicId(1);
//! let (topics, sizes, nothing) = ([orders].into(), [(orders, 4)].into(), Partitions::default());
//! let [alice, bob] = ["alice", "bob"].map(|member| Identity { member: member.into(), instance: None });
//! let subscriber = |identity, had| Subscriber { identity, topics: &topics, had };
//!
//! let alone = Assignor::Uniform.assign(&[subscriber(&alice, &nothing)], &sizes);
//! let shared = Assignor::Uniform.assign(&[subscriber(&alice, &alone[0]), subscriber(&bob, &nothing)], &sizes);
//! assert_eq!([alone[0].len(), shared[0].len(), shared[1].len()], [4, 2, 2]);
//! ```

pub mod assignor;
mod classic;
mod commit;
mod consumer;
mod consumer_requests;
mod draft;
mod group;
mod groups;
mod holding;
mod migration;
mod offsets;
mod records;
mod removal;
mod requests;
mod settings;
mod streams;
mod streams_requests;
mod timers;
mod turn;

pub use consumer_requests::*;
pub use groups::Groups;
pub use requests::*;
pub use settings::*;
pub use streams_requests::*;
pub use turn::Write;
