//! How an instance of a Streams application stands.

use std::sync::Arc;

use klamm_wire::{Offset, Timestamp, TopicName, TopicPartition};
use serde::Serialize;

use crate::TaskId;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StreamsView {
    pub application: Arc<str>,
    /// Its `client.id`.
    pub instance: Arc<str>,
    pub state: InstanceState,
    pub is_exactly_once: bool,
    pub topology: Arc<[SubtopologyView]>,
    pub tasks: Vec<TaskView>,
    pub global_stores: Vec<StoreView>,
    /// Of all the tasks that this process has run.
    pub counts: TaskCounts,
    /// The changelog records that this process has replayed for active tasks, which had to wait for them.
    pub restored: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceState {
    Starting,
    /// Tasks are being dealt, or active ones restored.
    Rebalancing,
    Running,
    Stopping,
    Stopped,
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SubtopologyView {
    /// Parents come before their children.
    pub nodes: Vec<StreamNodeView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StreamNodeView {
    pub name: String,
    pub parents: Vec<String>,
    pub reads: Vec<TopicName>,
    pub writes: Option<TopicName>,
    pub stores: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskView {
    pub id: TaskId,
    pub thread: u32,
    pub role: TaskRole,
    pub stream_time: Option<Timestamp>,
    /// Each with the next offset to process, if that is known.
    pub inputs: Vec<(TopicPartition, Option<Offset>)>,
    pub stores: Vec<StoreView>,
    pub counts: TaskCounts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskRole {
    Active,
    /// It will be active once its stores have caught up.
    Restoring,
    Standby,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TaskCounts {
    pub processed: u64,
    /// As too late, or for a null key or value.
    pub dropped: u64,
    pub late: u64,
    /// Poison records that a handler let pass.
    pub poisoned: u64,
    pub dead_letters: u64,
    /// Keys that the partitioner would put in another partition.
    pub misplaced: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StoreView {
    pub name: Arc<str>,
    pub changelog: TopicName,
    /// The next changelog offset, and the changelog's end as far as it is known. A global store adds up its partitions.
    pub offset: Offset,
    pub end: Option<Offset>,
    /// The first [`StoreView::ROWS`] rows. The list is shared between views until the store changes.
    pub rows: Arc<[RowView]>,
    pub has_more_rows: bool,
}

impl StoreView {
    pub const ROWS: usize = 100;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RowView {
    pub key: String,
    pub value: String,
    pub timestamp: Timestamp,
    pub window: Option<WindowView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WindowView {
    pub start: Timestamp,
    pub end: Timestamp,
    /// The stream time from which only late records can reach it.
    pub grace_at: Timestamp,
    /// The stream time from which it takes no more records.
    pub closes_at: Timestamp,
}
