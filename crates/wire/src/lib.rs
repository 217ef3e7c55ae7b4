//! Kafka's frames, messages and record batches. This crate is internal to Klamm, and does no I/O.
//!
//! Most messages come from a library ([`messages`]). Those that carry records have code of their own ([`produce`],
//! [`fetch`]), so that records stay the same bytes from socket to disk to socket.
//!
//! A batch is built once, and then read where it lies:
//!
//! ```
//! use klamm_wire::batch::{Batch, BatchBuilder, Codec, NewRecord, Producer};
//!
//! let mut builder = BatchBuilder::new(Codec::None);
//! builder.push(&NewRecord { key: Some(b"alice"), value: Some(b"2 coffees"), ..NewRecord::default() });
//! let bytes = builder.finish(Producer::NONE);
//!
//! let batch = Batch::parse(&bytes)?;
//! batch.check_crc()?;
//! let records = batch.records()?;
//! assert_eq!(records.iter().next().unwrap()?.value, Some(&b"2 coffees"[..]));
//! # Ok::<(), klamm_wire::batch::BatchError>(())
//! ```

pub mod acl;
mod api;
pub mod batch;
pub mod cleaned;
pub mod compression;
pub mod consumer_protocol;
mod error;
pub mod fetch;
pub mod frame;
mod ids;
pub mod messages;
pub mod partitioner;
mod primitives;
pub mod produce;
pub mod quota;
mod reply;
pub mod sasl;
pub mod stored;
pub mod topics;

pub use api::{ApiVisitor, Message, Request};
pub use error::{WireError, error_name, error_named};
pub use frame::RequestHeader;
pub use ids::*;
pub use kacrab_protocol::generated::ErrorCode;
pub use kacrab_protocol::{KafkaString, KafkaUuid};
pub use messages::ApiKey;
pub use reply::{CurrentLeader, NodeEndpoint, TopicKey};

/// Copies text into a message's string.
pub fn text(text: &str) -> KafkaString {
    text.to_owned().into()
}
