//! A Schema Registry with Confluent's REST API, kept in a topic of Klamm or Apache Kafka, and its client.
//!
//! This crate is internal to Klamm. `docs/registry.md` is the manual.

pub mod avro;
mod client;
mod core;
mod server;

pub use client::{Client, Error, Registered};
pub use server::{Server, Settings, refusal};

/// Of requests and replies.
pub const CONTENT_TYPE: &str = "application/vnd.schemaregistry.v1+json";
