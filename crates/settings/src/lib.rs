//! The one table of Kafka's settings, and the properties files that set them.
//!
//! Settings keep Kafka's names, meanings and defaults. A field is its setting's name with underscores; a time is a
//! `Duration` and drops its unit; "none" and "no limit" are `None`. This crate is internal to Klamm, and does no I/O.

mod clients;
mod describe;
mod dynamic;
mod given;
mod group;
mod jaas;
mod layers;
mod listeners;
mod node;
mod problem;
mod properties;
mod security;
mod setting;
mod streams;
mod table;
mod throttle;
mod topic;
mod typed;

pub use describe::{Described, Synonym};
pub use layers::Source;
pub use listeners::{Listener, Voter};
pub use problem::{InvalidConfig, SettingsError, Warning};
pub use properties::{Origin, Properties};
pub use security::{Authorizer, Security};
pub use setting::{Allowed, Effect, Kind, Setting};
pub use streams::StreamsClients;
pub use table::{
    AdminSettings, ClientSettings, ConsumerSettings, NodeSettings, ProducerSettings, Scope, StreamsSettings,
    TopicSettings,
};
pub use throttle::ThrottledReplicas;
pub use typed::{
    Acks, Assignor, CleanupPolicy, Compression, CopartitionCheck, GroupProtocol, Guarantee, IsolationLevel,
    OffsetReset, OnPoison, Partitioner, Roles, StoreKind, TimestampType,
};
