//! Stream processing on Kafka topics, with the semantics of Kafka Streams. It works with Klamm and with Apache Kafka,
//! on real machines or inside Klamm's simulator.

#![warn(missing_docs)]
#![allow(unused)]

mod driver;
mod dsl;
mod error;
mod poison;
mod record;
mod runtime;
pub mod serdes;
mod store;
mod task;
mod topology;
mod windows;

pub use driver::TestDriver;
pub use dsl::*;
pub use error::{Error, ErrorKind};
#[cfg(feature = "tokio")]
pub use klamm_client::tokio_host;
pub use klamm_client::{Bytes, Header, Host, Timestamp};
pub use poison::{Poison, Verdict};
pub use record::{Datum, Record};
pub use runtime::*;
pub use serdes::Serde;
pub use topology::Topology;
pub use windows::*;
