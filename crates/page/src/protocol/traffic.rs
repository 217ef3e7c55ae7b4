//! Requests and replies, as they were seen on the simulated network.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum MessageState {
    Flying,
    /// Behind a cut, a rule or a paused process.
    Stalled,
    Delivered,
    Lost,
}

/// What a message is for, which decides how it is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    Write,
    Replicate,
    Read,
    Coordinate,
    Control,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub number: u64,
    /// Machines.
    pub from: String,
    pub to: String,
    /// Kafka's name, such as `Produce`.
    pub api: String,
    pub is_reply: bool,
    pub purpose: Purpose,
    /// A heartbeat, or a fetch that finds nothing.
    pub is_routine: bool,
    /// Such as `3 records for orders-0`.
    pub summary: String,
    /// Kafka's name for the first error that it holds.
    pub error: Option<String>,
    pub bytes: u64,
    pub sent_ms: f64,
    /// As of the cursor.
    pub state: MessageState,
    /// How far it has come at the cursor, from 0 to 1.
    pub progress: f64,
}

/// Chooses among the newest messages up to the cursor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MessageFilter {
    pub machine: Option<String>,
    pub with_routine: bool,
    pub only_errors: bool,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MessageDetail {
    pub message: Message,
    /// Its state, and why it is in it.
    pub status: super::Badge,
    /// What this API does.
    pub about: String,
    pub fields: Vec<Field>,
    /// The number of its request or its reply.
    pub counterpart: Option<u64>,
    /// Why [`DropMessage`](super::Command::DropMessage) cannot lose it.
    pub no_drop: Option<String>,
    /// Rules for the next message like it.
    pub offers: Vec<super::Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Field {
    pub name: String,
    pub value: Option<String>,
    pub fields: Vec<Field>,
}
