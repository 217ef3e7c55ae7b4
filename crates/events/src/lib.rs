//! The typed facts and views that components report. This crate is internal to Klamm.
//!
//! An [`Event`] says what happened and why; its `Display` is one plain sentence, without a full stop, that serves
//! as a log line and as a line of a story. A [`View`] says how things stand. Neither knows who is listening, and
//! looking changes nothing.
//!
//! One fact, as data and as a sentence:
//!
//! ```
//! use klamm_events::{Event, NodeEvent, Reporter, Severity};
//! use klamm_wire::NodeId;
//!
//! let event = Event::from(NodeEvent::LeaderUnreachable { leader: NodeId(2), cause: "timed out".into() });
//! assert_eq!(event.to_string(), "cannot fetch from broker 2: timed out");
//! assert!(event.severity() < Severity::Error);
//!
//! // A component reports it without knowing who listens. Here, nobody does.
//! Reporter::default().report(event);
//! ```

mod client;
mod controller;
mod controller_view;
mod group;
mod group_view;
mod log;
mod mirror;
mod node;
mod replica;
mod reporter;
mod streams;
mod streams_view;
mod transaction;

use std::fmt;

use serde::Serialize;

pub use client::*;
pub use controller::*;
pub use controller_view::*;
pub use group::*;
pub use group_view::*;
pub use log::*;
pub use mirror::*;
pub use node::*;
pub use replica::*;
pub use reporter::{Observer, Probe, Reporter};
pub use streams::*;
pub use streams_view::*;
pub use transaction::*;

/// How much an event matters to someone who runs the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Everyday work, left out of logs and stories unless asked for.
    Detail,
    Notice,
    Warning,
    Error,
}

macro_rules! events {
    ($($variant:ident($inner:ty),)*) => {
        /// Something that happened, with its reason.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Event {
            $($variant($inner),)*
        }

        impl Event {
            pub fn severity(&self) -> Severity {
                match self {
                    $(Self::$variant(event) => event.severity(),)*
                }
            }
        }

        impl fmt::Display for Event {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant(event) => event.fmt(f),)*
                }
            }
        }

        $(impl From<$inner> for Event {
            fn from(event: $inner) -> Self {
                Self::$variant(event)
            }
        })*
    };
}

events! {
    Client(ClientEvent),
    Controller(ControllerEvent),
    Group(GroupEvent),
    Log(LogEvent),
    Mirror(MirrorEvent),
    Node(NodeEvent),
    Replica(ReplicaEvent),
    Streams(StreamsEvent),
    Transaction(TransactionEvent),
}

/// The present state of one component.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "view", rename_all = "snake_case")]
pub enum View {
    Broker(BrokerView),
    Consumer(ConsumerView),
    Controller(ControllerView),
    Group(GroupView),
    Mirror(MirrorView),
    Producer(ProducerView),
    Replica(ReplicaView),
    Streams(StreamsView),
    Transaction(TransactionView),
}

/// Writes items as `1, 2, 3`, and an empty list as `none`.
pub struct Listed<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Listed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return f.write_str("none") };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|item| write!(f, ", {item}"))
    }
}
