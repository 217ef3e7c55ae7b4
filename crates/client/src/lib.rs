//! A Kafka producer, consumer and admin client. It works with Klamm and with Apache Kafka, on real sockets or inside
//! Klamm's simulator.
//!
//! [`Producer`] writes, [`Consumer`] reads and [`Admin`] manages. Each is built from settings under Kafka's names, and
//! runs on a [`Host`], which gives it time, tasks and the network.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use klamm_client::{Consumer, Error, Producer, Record};
//!
//! # async fn example() -> Result<(), Error> {
//! let host = klamm_client::tokio_host();
//!
//! let producer = Producer::builder(&host).set("bootstrap.servers", "localhost:9092").build()?;
//! let delivery = producer.send(Record::new("orders").key("alice").value("2 coffees")).await?;
//! println!("written to {}", delivery.await?.partition);
//!
//! let mut consumer = Consumer::builder(&host)
//!     .set("bootstrap.servers", "localhost:9092")
//!     .set("group.id", "billing")
//!     .set("auto.offset.reset", "earliest")
//!     .build()?;
//! consumer.subscribe(["orders"])?;
//! loop {
//!     for record in consumer.poll(Duration::from_secs(1)).await? {
//!         println!("{:?} at offset {}", record.value, record.offset);
//!     }
//! }
//! # }
//! ```

#![warn(missing_docs)]

mod admin;
mod backoff;
mod builder;
mod cluster;
mod code;
mod consumer;
mod error;
mod link;
mod position;
mod producer;

pub use admin::{
    Admin, BrokerDescription, ClusterDescription, ConfigChange, ConfigEntry, ConfigResource, ConfigSource, Election,
    GroupDescription, GroupListing, MemberDescription, NewTopic, PartitionDescription, Reassignment, TopicDescription,
    TransactionDescription, TransactionListing,
};
pub use builder::Builder;
#[doc(hidden)]
pub use builder::tracing_reporter;
pub use bytes::Bytes;
pub use cluster::GroupMetadata;
pub use code::ErrorCode;
#[doc(hidden)]
pub use consumer::{Candidate, Deal, Dealer, Progress};
pub use consumer::{ConsumedRecord, Consumer, Header, Polled, Rebalance};
pub use error::{Error, ErrorKind, Outcome};
pub use klamm_host::{Address, Host};
pub use klamm_wire::acl::{Acl, AclFilter, Operation, Pattern, Permission, Resource};
pub use klamm_wire::quota::{QuotaEntity, QuotaName};
pub use klamm_wire::{
    LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, Timestamp, TopicId, TopicName, TopicPartition,
};
#[doc(hidden)]
pub use link::{Lead, Link, Routes};
pub use position::{ListedOffset, OffsetSpec, Position};
#[doc(hidden)]
pub use producer::Tally;
pub use producer::{Delivery, Producer, Receipt, Record};

/// The real machine, with tasks, timers and sockets on the current tokio runtime.
///
/// # Panics
/// Outside a tokio runtime.
#[cfg(feature = "tokio")]
pub fn tokio_host() -> Host {
    klamm_host::real::host(tokio::runtime::Handle::current())
}

/// Compiles the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/client.md")]
struct Manual;
