//! What the transaction coordinator decides, in both versions of the protocol (KIP-98, KIP-890). This crate is
//! internal to Klamm, and does no I/O.
//!
//! [`Transactions`] is the shard for one partition of `__transaction_state`. A transaction is committed or aborted
//! from the moment that its *Prepare* record is replicated. Whoever writes the markers learns of it by asking
//! ([`NextDecisions`]), so no marker can leave before that moment.

mod agenda;
mod entry;
mod markers;
mod record;
mod report;
mod requests;
mod rules;
mod settings;
mod timers;
mod transactions;

pub use entry::{Entry, Producer, State, Version};
pub use record::{decode, encode};
pub use requests::*;
pub use settings::*;
pub use transactions::Transactions;
