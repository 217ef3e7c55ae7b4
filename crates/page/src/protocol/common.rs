//! The small things that many messages share.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// How something should strike the reader. The page gives each a shape as well as a colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}

/// A state in a word or two, and what it means in a sentence.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct Badge {
    pub label: String,
    pub meaning: String,
    pub tone: Tone,
}

/// A row of a table that describes something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
pub struct Fact {
    pub name: String,
    pub value: String,
    /// Explains the name.
    pub meaning: Option<String>,
}

/// A thing in the scene, by its table and its id there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(tag = "kind", content = "id", rename_all = "camelCase")]
pub enum Subject {
    Cluster,
    Node(String),
    Client(String),
    Link(String),
    Rack(String),
    Topic(String),
    Partition(String),
    Group(String),
    Transaction(String),
    Region(String),
    Wan(String),
    Mirror(String),
    Failover(String),
}

/// The offsets from `from` up to `to`, which is not one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
pub struct OffsetRange {
    pub from: i64,
    pub to: i64,
}
