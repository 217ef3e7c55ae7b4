//! A Schema Registry with Confluent's REST API, kept in a topic of Klamm or Apache Kafka, and its client.
//!
//! This crate is internal to Klamm. `docs/registry.md` is the manual.
//!
//! A writer registers its schema. A reader finds that schema by its id, and reads the data as its own type:
//!
//! ```
//! use klamm_host::Host;
//! use klamm_registry::Client;
//! use klamm_registry::avro::{Datum, Schema};
//!
//! async fn write_and_read(host: &Host, url: &str) -> Result<(), Box<dyn std::error::Error>> {
//!     let registry = Client::new(host, url)?;
//!     let id = registry.register("prices-value", r#""int""#).await?;
//!
//!     let (writer, reader) = (registry.schema(id).await??, Schema::parse(r#""long""#, &[])?);
//!     assert!(matches!(reader.read(&writer, &[42])?, Datum::Integer(21))); // Avro's zigzag coding doubles it.
//!     Ok(())
//! }
//! ```

pub mod avro;
mod client;
mod core;
mod server;

pub use client::{Client, Error, Registered};
pub use server::{Server, Settings, refusal};

/// Of requests and replies.
pub const CONTENT_TYPE: &str = "application/vnd.schemaregistry.v1+json";
