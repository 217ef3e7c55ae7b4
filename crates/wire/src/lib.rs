//! Kafka's frames, messages and record batches. This crate is internal to Klamm, and does no I/O.

mod ids;

pub use ids::*;
pub use kacrab_protocol::generated::ErrorCode;
