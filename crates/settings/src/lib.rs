//! The one table of Kafka's settings, and the properties files that set them.
//!
//! Settings keep Kafka's names, meanings and defaults. A field is its setting's name with underscores; a time is a
//! `Duration` and drops its unit; "none" and "no limit" are `None`. This crate is internal to Klamm, and does no I/O.
//!
//! A topic takes its settings from the node's, unless it has its own:
//!
//! ```
//! use std::time::Duration;
//!
//! use klamm_settings::{NodeSettings, Properties, TopicSettings};
//!
//! let mut properties = NodeSettings::standalone_properties();
//! properties.extend(&Properties::parse("server.properties", b"log.retention.hours=2")?);
//! let (node, _warnings) = NodeSettings::from_properties(&properties)?;
//!
//! let plain = TopicSettings::resolve(&node, &[].into());
//! let brief = TopicSettings::resolve(&node, &[("retention.ms".into(), "60000".into())].into());
//! assert_eq!(plain.retention, Some(Duration::from_secs(2 * 3600)));
//! assert_eq!(brief.retention, Some(Duration::from_secs(60)));
//! # Ok::<(), klamm_settings::SettingsError>(())
//! ```

mod clients;
mod describe;
mod dynamic;
mod environment;
mod given;
mod group;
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
pub use security::{Authorizer, Credentials, PrincipalRules, Protection, Security, https};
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
