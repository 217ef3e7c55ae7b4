//! What the cores of coordinators have in common: their contract with the broker's runtime, which partition holds a
//! key, and the fields of their records. This crate is internal to Klamm, and does no I/O.

mod contract;
pub mod fields;
mod placement;

pub use contract::*;
pub use placement::partition_for;

/// The longest string that a record can hold.
pub const MAX_STRING_BYTES: usize = i16::MAX as usize;
