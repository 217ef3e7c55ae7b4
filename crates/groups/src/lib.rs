//! What the group coordinator decides. This crate is internal to Klamm, and does no I/O.
//!
//! [`Groups`] holds the groups of one partition of `__consumer_offsets`, and is driven through [`klamm_shard::Shard`].
//! A group is a membership protocol beside a set of committed offsets, and neither knows the other. In the classic
//! protocol a member shares out the work. In the consumer protocol (KIP-848) and the streams protocol (KIP-1071) the
//! coordinator does.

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
