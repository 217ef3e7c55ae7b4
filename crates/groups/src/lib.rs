//! What the group coordinator decides. This crate is internal to Klamm, and does no I/O.
//!
//! [`Groups`] holds the groups of one partition of `__consumer_offsets`, and is driven through [`shard::Shard`].
//! A group is a membership protocol (the classic one: JoinGroup, SyncGroup, Heartbeat, LeaveGroup) beside a set of
//! committed offsets; neither knows the other.

mod classic;
mod group;
mod groups;
mod offsets;
mod placement;
mod records;
mod requests;
mod settings;
pub mod shard;
mod turn;

pub use groups::Groups;
pub use placement::partition_for;
pub use requests::*;
pub use settings::*;
pub use turn::Write;
