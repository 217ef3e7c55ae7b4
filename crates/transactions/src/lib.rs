//! What the transaction coordinator decides, in both versions of the protocol (KIP-98, KIP-890). This crate is
//! internal to Klamm, and does no I/O.
//!
//! [`Transactions`] is the shard for one partition of `__transaction_state`. A transaction is committed or aborted
//! from the moment that its *Prepare* record is replicated. Whoever writes the markers learns of it by asking
//! ([`NextDecisions`]), so no marker can leave before that moment.
//!
//! A producer hears its id and epoch only after the record of them is in the log:
//!
//! ```
//! # use klamm_shard::{Context, Shard, Token};
//! # use klamm_transactions::{Init, Producer, Reply, Settings, Transactions};
//! # use klamm_wire::{Offset, ProducerId, Timestamp};
//! # let (now, calendar, [abort_interval, id_expiration, expiry_interval, marker_wait]) =
//! #     (klamm_host::Instant::ORIGIN, Timestamp(0), [std::time::Duration::from_secs(60); 4]);
//! let mut shard = Transactions::new(Settings { abort_interval, id_expiration, expiry_interval, marker_wait });
//! shard.start(now);
//!
//! let init = Init { id: "billing".into(), timeout_ms: 60_000, held: None, fresh: Some(ProducerId(7)) };
//! let effects = shard.handle(Token(1), init.into(), Context { now, calendar, random: &mut || 0 });
//! assert!(effects.replies.is_empty());
//!
//! let (_records, write) = effects.write.expect("a record for the runtime to append");
//! let effects = shard.appended(write, Ok(Offset(1)), Context { now, calendar, random: &mut || 0 });
//! assert!(matches!(effects.replies[..], [(Token(1), Ok(Reply::Init(Some(it))))] if it == Producer::new(7, 0)));
//! ```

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
