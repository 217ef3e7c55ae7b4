//! What happened, and why.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Subject, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum EntryKind {
    Action,
    Election,
    Replication,
    Rebalance,
    Transaction,
    /// A client was refused, or gave up.
    Error,
    /// A node or a client came, went or was fenced.
    Membership,
    Storage,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub number: u64,
    /// The first frame that shows it.
    pub frame: u64,
    pub at_ms: f64,
    pub kind: EntryKind,
    pub tone: Tone,
    /// Who reported it.
    pub source: String,
    pub text: String,
    /// How many like it are folded into it, itself included.
    pub count: u32,
    /// The nearest first.
    pub causes: Vec<Cause>,
    pub subjects: Vec<Subject>,
}

/// A link in a chain of causes.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub text: String,
    /// Of the event or the action that it quotes.
    pub frame: Option<u64>,
    pub at_ms: Option<f64>,
}

/// Chooses among the newest entries up to the cursor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StoryFilter {
    pub subject: Option<Subject>,
    pub search: String,
    /// Also everyday work, and Kafka's internal topics.
    pub with_detail: bool,
    pub count: u32,
}

/// The gravest of the entries in one stretch of the timeline.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub frame: u64,
    pub at_ms: f64,
    pub is_action: bool,
    pub tone: Tone,
    pub text: String,
    pub count: u32,
}
