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
    /// Something has stood still for long, or is found to be lost. No node reports these.
    Stall,
    /// A node or a client came, went or was fenced.
    Membership,
    Storage,
    Mirroring,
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
    /// What such a thing means, for someone who is new to Kafka.
    pub meaning: Option<String>,
    /// How many like it are folded into it, itself included.
    pub count: u32,
    /// The first few of those whose words differ from its own.
    pub others: Vec<String>,
    /// The nearest first.
    pub causes: Vec<Cause>,
    pub subjects: Vec<Subject>,
}

/// A link in a chain of causes.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub text: String,
    /// As it was written, if an action is quoted.
    pub action: Option<String>,
    /// From 0. Those of one depth stand side by side, and are explained by deeper ones.
    pub depth: u32,
    /// Of the event or the action that it quotes.
    pub frame: u64,
    pub at_ms: f64,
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
