//! Stream processing on Kafka topics, with the semantics of Kafka Streams. It works with Klamm and with Apache Kafka,
//! on real machines or inside Klamm's simulator.
//!
//! Write a [`Topology`] with a [`TopologyBuilder`], try it in a [`TestDriver`], and run it with [`Streams`].
//!
//! ```
//! use klamm_streams::{Record, TestDriver, Timestamp, TopologyBuilder, serdes};
//!
//! let (text, number) = (serdes::string(), serdes::i64());
//! let builder = TopologyBuilder::new();
//! builder
//!     .stream("lines", serdes::ignored(), text.clone())
//!     .flat_map_values(|line| line.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>())
//!     .with_value_serde(text.clone())
//!     .group_by(text.clone(), |_, word| word.clone())
//!     .count("words")
//!     .to_stream()
//!     .to("counts");
//!
//! let mut driver = TestDriver::new(&builder.build()?)?;
//! driver.pipe("lines", (&serdes::ignored(), &text), Record::new((), "To be or not to be".into(), Timestamp(0)))?;
//! let last = driver.take("counts", (&text, &number))?.pop();
//! assert_eq!(last, Some(Record::new("be".into(), 2, Timestamp(0))));
//! # Ok::<(), klamm_streams::Error>(())
//! ```

#![warn(missing_docs)]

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

pub use driver::{TestDriver, TestDriverBuilder};
pub use dsl::*;
pub use error::{Error, ErrorKind};
#[cfg(feature = "tokio")]
pub use klamm_client::tokio_host;
pub use klamm_client::{Bytes, ConsumedRecord, Header, Host, Timestamp};
pub use poison::{Poison, Verdict};
pub use record::{Datum, Record};
pub use runtime::*;
pub use serdes::Serde;
pub use topology::Topology;
pub use windows::*;

/// Compiles the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/streams.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/streams-windows.md")]
struct WindowsManual;
