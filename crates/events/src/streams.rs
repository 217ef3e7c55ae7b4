//! What an instance of a Streams application reports.

use std::fmt;
use std::sync::Arc;

use klamm_wire::{Offset, Timestamp, TopicName, TopicPartition};
use serde::Serialize;

use crate::{InstanceState, Listed, Severity};

/// One sub-topology on one partition number, written `0_3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TaskId {
    pub subtopology: u32,
    pub partition: i32,
}

/// A `count` says how many such records the task has met, so that only some of a flood are warnings.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum StreamsEvent {
    InstanceChanged {
        instance: Arc<str>,
        state: InstanceState,
    },
    /// The standbys are those of the whole instance.
    TasksAssigned {
        instance: Arc<str>,
        thread: u32,
        active: Vec<TaskId>,
        standby: Vec<TaskId>,
    },
    /// The task can run. `records` were replayed while it waited.
    TaskRestored {
        instance: Arc<str>,
        task: TaskId,
        records: u64,
    },
    GlobalStoreLoaded {
        instance: Arc<str>,
        store: Arc<str>,
        records: u64,
    },
    /// It was removed, and is restored from the start of its changelog. A global store has no task.
    StoreRebuilt {
        instance: Arc<str>,
        task: Option<TaskId>,
        store: Arc<str>,
        reason: String,
    },
    /// The task has been elsewhere for `state.cleanup.delay.ms`.
    StateRemoved {
        instance: Arc<str>,
        task: TaskId,
    },
    TasksCommitted {
        instance: Arc<str>,
        tasks: Vec<TaskId>,
    },
    /// The work since the last commit is given up, and done again from whatever the group has committed.
    CommitAborted {
        instance: Arc<str>,
        tasks: Vec<TaskId>,
        reason: String,
    },
    /// Something is amiss, and the instance goes on.
    InstanceWarned {
        instance: Arc<str>,
        message: String,
    },
    RecordDropped {
        task: TaskId,
        node: Arc<str>,
        record: Option<(TopicPartition, Offset)>,
        reason: DropReason,
        count: u64,
    },
    PoisonSkipped {
        task: TaskId,
        node: Arc<str>,
        record: Option<(TopicPartition, Offset)>,
        cause: String,
        dead_letters: Option<TopicName>,
        count: u64,
    },
    KeyMisplaced {
        task: TaskId,
        record: (TopicPartition, Offset),
        key: String,
        expected: i32,
        /// Whether it is where the other of Java's and librdkafka's default partitioners would put it.
        is_by_other_partitioner: bool,
        count: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DropReason {
    NullKey,
    NullValue,
    /// Its window closed when stream time reached `closed_at`.
    Late {
        timestamp: Timestamp,
        closed_at: Timestamp,
        stream_time: Timestamp,
    },
}

impl StreamsEvent {
    pub fn severity(&self) -> Severity {
        match self {
            Self::InstanceChanged { state: InstanceState::Failed(_), .. } => Severity::Error,
            Self::StoreRebuilt { .. } | Self::CommitAborted { .. } | Self::InstanceWarned { .. } => Severity::Warning,
            Self::TasksCommitted { .. } => Severity::Detail,
            Self::InstanceChanged { .. }
            | Self::TasksAssigned { .. }
            | Self::TaskRestored { .. }
            | Self::GlobalStoreLoaded { .. }
            | Self::StateRemoved { .. } => Severity::Notice,
            Self::RecordDropped { count, .. }
            | Self::PoisonSkipped { count, .. }
            | Self::KeyMisplaced { count, .. } => {
                if *count <= 3 || 10u64.pow(count.ilog10()) == *count {
                    Severity::Warning
                } else {
                    Severity::Detail
                }
            }
        }
    }
}

impl fmt::Display for StreamsEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |record: &Option<(TopicPartition, Offset)>| {
            record
                .as_ref()
                .map_or("a result".to_owned(), |(partition, offset)| format!("offset {offset} of {partition}"))
        };
        match self {
            Self::InstanceChanged { instance, state } => match state {
                InstanceState::Starting => write!(f, "{instance} is starting"),
                InstanceState::Rebalancing => write!(f, "{instance} is rebalancing"),
                InstanceState::Running => write!(f, "{instance} is running"),
                InstanceState::Stopping => write!(f, "{instance} is stopping"),
                InstanceState::Stopped => write!(f, "{instance} has stopped"),
                InstanceState::Failed(reason) => write!(f, "{instance} has failed: {reason}"),
            },
            Self::TasksAssigned { instance, thread, active, standby } => {
                write!(f, "thread {thread} of {instance} has tasks {}", Listed(active))?;
                if standby.is_empty() {
                    Ok(())
                } else {
                    write!(f, ", and the instance stands by for {}", Listed(standby))
                }
            }
            Self::TaskRestored { instance, task, records } => {
                let noun = if *records == 1 { "record" } else { "records" };
                write!(f, "{instance} restored task {task} by replaying {records} changelog {noun}")
            }
            Self::GlobalStoreLoaded { instance, store, records } => {
                let noun = if *records == 1 { "record" } else { "records" };
                write!(f, "{instance} loaded the global store {store} by reading {records} {noun}")
            }
            Self::StoreRebuilt { instance, task: Some(task), store, reason } => {
                write!(f, "{instance} rebuilds the store {store} of task {task} from its changelog: {reason}")
            }
            Self::StoreRebuilt { instance, task: None, store, reason } => {
                write!(f, "{instance} rebuilds the global store {store} from its topic: {reason}")
            }
            Self::StateRemoved { instance, task } => {
                write!(f, "{instance} removed the stores of task {task}, which has moved away")
            }
            Self::TasksCommitted { instance, tasks } => write!(f, "{instance} committed tasks {}", Listed(tasks)),
            Self::CommitAborted { instance, tasks, reason } => {
                write!(f, "{instance} gave up the uncommitted work of tasks {}: {reason}", Listed(tasks))
            }
            Self::InstanceWarned { instance, message } => write!(f, "{instance}: {message}"),
            Self::RecordDropped { task, node, record, reason, .. } => {
                write!(f, "task {task} dropped {} at {node}: {reason}", named(record))
            }
            Self::PoisonSkipped { task, node, record, cause, dead_letters: Some(topic), .. } => {
                write!(f, "task {task} sent {} from {node} to {topic}: {cause}", named(record))
            }
            Self::PoisonSkipped { task, node, record, cause, .. } => {
                write!(f, "task {task} skipped {} at {node}: {cause}", named(record))
            }
            Self::KeyMisplaced { task, record: (partition, _), key, expected, is_by_other_partitioner, .. } => {
                write!(f, "task {task} found the key {key:?} in {partition}, but it belongs in partition {expected}")?;
                f.write_str(", where joins and queries look for it")?;
                if *is_by_other_partitioner {
                    f.write_str(
                        "; librdkafka's default partitioner (CRC32) and Java's (murmur2) differ in just this way",
                    )?;
                }
                Ok(())
            }
        }
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NullKey => f.write_str("its key is null"),
            Self::NullValue => f.write_str("its value is null"),
            Self::Late { timestamp, closed_at, stream_time } => {
                write!(f, "its time is {timestamp}, its window closed at {closed_at}, and stream time is {stream_time}")
            }
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.subtopology, self.partition)
    }
}
