//! Streams applications in a scene. Event times are milliseconds since 1970, as records have them.

use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

use super::Badge;

/// What the instances with one `application.id` share.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    /// That of its group.
    pub id: String,
    pub name: String,
    /// `None` in a lab of one cluster.
    pub cluster: Option<String>,
    /// `exactly once` or `at least once`.
    pub guarantee: Badge,
    /// The steps of each sub-topology. Parents come before their children.
    pub subtopologies: Vec<Vec<Operation>>,
}

/// A node of a topology.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub name: String,
    pub parents: Vec<String>,
    /// Topics.
    pub reads: Vec<String>,
    pub writes: Option<String>,
    pub stores: Vec<String>,
}

/// One process of an application.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// That of its client.
    pub id: String,
    pub application: String,
    pub state: Badge,
    pub tasks: Vec<StreamTask>,
    /// The ids of its copies of global tables.
    pub global_stores: Vec<String>,
    /// Since its process started. Those of a dead one are as last seen.
    pub counts: RecordCounts,
    /// The changelog records that its active tasks have had to wait for.
    pub restored: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Duty {
    Active,
    Restoring,
    Standby,
    /// Its instance is down, and no other has taken it over yet.
    Orphaned,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StreamTask {
    /// Such as `0_3`.
    pub name: String,
    pub subtopology: u32,
    pub duty: Duty,
    pub stream_time: Option<i64>,
    /// Partitions, each with the next offset to process.
    pub inputs: Vec<(String, Option<i64>)>,
    /// How far its stores have read their changelogs, and where those end, added up.
    pub progress: Option<(i64, i64)>,
    /// Their ids.
    pub stores: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RecordCounts {
    pub processed: u64,
    pub dropped: u64,
    /// Among the dropped.
    pub late: u64,
    /// Poison records that went to no dead-letter topic.
    pub skipped: u64,
    pub dead_letters: u64,
    pub misplaced: u64,
}

/// One instance's copy of one partition of a store, or of a global table.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StateStore {
    pub id: String,
    pub name: String,
    pub changelog: String,
    /// Those that do not change are shared between frames.
    pub rows: Vec<Arc<StoreRow>>,
    pub has_more_rows: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct StoreRow {
    pub key: String,
    pub value: String,
    pub timestamp: i64,
    pub window: Option<TimeWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TimeWindow {
    pub start: i64,
    pub end: i64,
    pub closes_at: i64,
    /// `None` in a task that has no stream time, such as a standby.
    pub phase: Option<WindowPhase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum WindowPhase {
    Open,
    Grace,
    Closed,
}
