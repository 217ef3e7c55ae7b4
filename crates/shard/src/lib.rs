//! What the cores of coordinators have in common: their contract with the broker's runtime, which partition holds a
//! key, and the fields of their records. This crate is internal to Klamm, and does no I/O.
//!
//! A key belongs to one partition, and that partition's shard is rebuilt from its log:
//!
//! ```
//! use klamm_host::Instant;
//! use klamm_shard::{Record, Shard, UnreadableRecord, partition_for};
//!
//! // The partition of `__consumer_offsets` in which Apache Kafka keeps this group too.
//! assert_eq!(partition_for("billing", 50), 9);
//!
//! fn load<S: Shard>(mut shard: S, log: &[Record], now: Instant) -> Result<S, UnreadableRecord> {
//!     log.iter().try_for_each(|record| shard.replay(record))?;
//!     shard.start(now);
//!     Ok(shard)
//! }
//! ```

mod contract;
pub mod fields;
mod placement;

pub use contract::*;
pub use placement::partition_for;

/// The longest string that a record can hold.
pub const MAX_STRING_BYTES: usize = i16::MAX as usize;
