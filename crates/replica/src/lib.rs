//! What the leader and the followers of a partition decide. This crate is internal to Klamm, and does no I/O.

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
