//! What a mirror reports. A `flow` is written `west->east`, and a `partition` is the source's.

use std::fmt;
use std::sync::Arc;

use klamm_wire::{Offset, TopicName, TopicPartition};
use serde::Serialize;

use crate::{Listed, Severity};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum MirrorEvent {
    /// It has read its stored positions.
    FlowStarted {
        flow: Arc<str>,
    },
    /// Everything that was copied is in the stored positions.
    FlowStopped {
        flow: Arc<str>,
    },
    /// Something fails, and is tried again. Repeated once a minute at most.
    FlowTroubled {
        flow: Arc<str>,
        trouble: String,
    },
    /// `subject` completes "can again".
    FlowRecovered {
        flow: Arc<str>,
        subject: String,
    },
    /// The topic is new to this process, or has more partitions.
    TopicFound {
        flow: Arc<str>,
        topic: TopicName,
        copy: TopicName,
        partitions: i32,
    },
    TopicConfigsSynced {
        flow: Arc<str>,
        copy: TopicName,
        names: Vec<String>,
    },
    /// Copying goes on from a stored position.
    CopyResumed {
        flow: Arc<str>,
        partition: TopicPartition,
        offset: Offset,
    },
    /// `uncopied` counts the offsets that were known and not yet copied.
    SourceDeleted {
        flow: Arc<str>,
        topic: TopicName,
        uncopied: u64,
    },
    /// The source has lost records before `position`. Copying goes on from `offset`.
    SourceTruncated {
        flow: Arc<str>,
        partition: TopicPartition,
        position: Offset,
        offset: Offset,
    },
    SourceRecreated {
        flow: Arc<str>,
        partition: TopicPartition,
        position: Offset,
    },
    /// The records from `position` up to `offset` were deleted before they were copied.
    SourceOvertaken {
        flow: Arc<str>,
        partition: TopicPartition,
        position: Offset,
        offset: Offset,
    },
    /// The copy ends at `end`, before `expected`. The source is copied again from `offset`.
    TargetTruncated {
        flow: Arc<str>,
        partition: TopicPartition,
        expected: Offset,
        end: Offset,
        offset: Offset,
    },
    TargetRecreated {
        flow: Arc<str>,
        partition: TopicPartition,
        offset: Offset,
    },
    /// The record at `offset` cannot be read or written. Nothing after it is copied until it is.
    CopyStuck {
        flow: Arc<str>,
        partition: TopicPartition,
        offset: Offset,
        reason: String,
    },
    CopyUnstuck {
        flow: Arc<str>,
        partition: TopicPartition,
        offset: Offset,
    },
    PositionsSaved {
        flow: Arc<str>,
        partitions: u32,
    },
    GroupCheckpointed {
        flow: Arc<str>,
        group: String,
        partitions: u32,
    },
    /// Translated offsets were committed for the idle group on the target.
    GroupSynced {
        flow: Arc<str>,
        group: String,
        partitions: u32,
    },
}

/// How one flow stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MirrorView {
    pub flow: Arc<str>,
    pub source: Arc<str>,
    pub target: Arc<str>,
    /// The gravest thing that is wrong.
    pub trouble: Option<String>,
    pub partitions: Vec<MirrorPartitionView>,
    pub checkpoints: Vec<CheckpointView>,
}

/// All offsets are the source's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MirrorPartitionView {
    pub source: TopicPartition,
    pub target: TopicPartition,
    /// The next to read.
    pub position: Offset,
    /// The target has acknowledged everything before this.
    pub copied: Offset,
    /// Where copying would go on after a crash.
    pub saved: Offset,
    /// As last seen: the high watermark, or under `read_committed` the last stable offset.
    pub end: Option<Offset>,
    /// From `copied` to `end`; 0 while that is unknown.
    pub lag: u64,
}

/// A group's offset on the source, and its translation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CheckpointView {
    pub group: String,
    /// The copy, on the target.
    pub partition: TopicPartition,
    pub upstream: Offset,
    pub downstream: Offset,
}

impl MirrorEvent {
    pub fn flow(&self) -> &str {
        match self {
            Self::FlowStarted { flow }
            | Self::FlowStopped { flow }
            | Self::FlowTroubled { flow, .. }
            | Self::FlowRecovered { flow, .. }
            | Self::TopicFound { flow, .. }
            | Self::TopicConfigsSynced { flow, .. }
            | Self::CopyResumed { flow, .. }
            | Self::SourceDeleted { flow, .. }
            | Self::SourceTruncated { flow, .. }
            | Self::SourceRecreated { flow, .. }
            | Self::SourceOvertaken { flow, .. }
            | Self::TargetTruncated { flow, .. }
            | Self::TargetRecreated { flow, .. }
            | Self::CopyStuck { flow, .. }
            | Self::CopyUnstuck { flow, .. }
            | Self::PositionsSaved { flow, .. }
            | Self::GroupCheckpointed { flow, .. }
            | Self::GroupSynced { flow, .. } => flow,
        }
    }

    pub fn severity(&self) -> Severity {
        match self {
            Self::SourceOvertaken { .. } | Self::CopyStuck { .. } => Severity::Error,
            Self::SourceDeleted { uncopied: 0, .. } => Severity::Notice,
            Self::FlowTroubled { .. }
            | Self::SourceDeleted { .. }
            | Self::SourceTruncated { .. }
            | Self::SourceRecreated { .. }
            | Self::TargetTruncated { .. }
            | Self::TargetRecreated { .. } => Severity::Warning,
            Self::FlowStarted { .. }
            | Self::FlowStopped { .. }
            | Self::FlowRecovered { .. }
            | Self::TopicFound { .. }
            | Self::TopicConfigsSynced { .. }
            | Self::CopyResumed { .. }
            | Self::CopyUnstuck { .. } => Severity::Notice,
            Self::PositionsSaved { .. } | Self::GroupCheckpointed { .. } | Self::GroupSynced { .. } => Severity::Detail,
        }
    }
}

impl fmt::Display for MirrorEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: i64| format!("{count} partition{}", if count == 1 { "" } else { "s" });
        write!(f, "mirror {} ", self.flow())?;
        match self {
            Self::FlowStarted { .. } => f.write_str("is running"),
            Self::FlowStopped { .. } => f.write_str("has saved its positions and stopped"),
            Self::FlowTroubled { trouble, .. } => write!(f, "{trouble}; it keeps trying"),
            Self::FlowRecovered { subject, .. } => write!(f, "can {subject} again"),
            Self::TopicFound { topic, copy, partitions, .. } => {
                write!(f, "copies {topic} ({}) to {copy}", counted((*partitions).into()))
            }
            Self::TopicConfigsSynced { copy, names, .. } => {
                write!(f, "changed {} of {copy} to match the source", Listed(names))
            }
            Self::CopyResumed { partition, offset, .. } => write!(f, "resumes {partition} at offset {offset}"),
            Self::SourceDeleted { topic, uncopied: 0, .. } => write!(f, "found {topic} deleted, and keeps its copy"),
            Self::SourceDeleted { topic, uncopied, .. } => {
                write!(f, "found {topic} deleted, with at least {uncopied} of its offsets not copied")
            }
            Self::SourceTruncated { partition, position, offset, .. } => write!(
                f,
                "found {partition} truncated below offset {position}: the copy keeps records that the source has lost, \
                 and goes on from offset {offset}"
            ),
            Self::SourceRecreated { partition, position, .. } => write!(
                f,
                "found {partition} deleted and recreated: the copy keeps the old records before offset {position}, and \
                 the new ones follow them"
            ),
            Self::SourceOvertaken { partition, position, offset, .. } => write!(
                f,
                "missed offsets {position} to {} of {partition}, which retention or a request deleted before they \
                 were copied",
                offset.0 - 1
            ),
            Self::TargetTruncated { partition, expected, end, offset, .. } => write!(
                f,
                "found the copy of {partition} truncated from offset {expected} back to {end}, and copies again from \
                 the source's offset {offset}"
            ),
            Self::TargetRecreated { partition, offset, .. } => {
                write!(f, "found the copy of {partition} deleted and recreated, and copies again from offset {offset}")
            }
            Self::CopyStuck { partition, offset, reason, .. } => {
                write!(f, "is stuck at offset {offset} of {partition}, and skips nothing: {reason}")
            }
            Self::CopyUnstuck { partition, offset, .. } => write!(f, "got past offset {offset} of {partition}"),
            Self::PositionsSaved { partitions, .. } => {
                write!(f, "saved its position in {}", counted((*partitions).into()))
            }
            Self::GroupCheckpointed { group, partitions, .. } => {
                write!(f, "translated the offsets of group {group:?} in {}", counted((*partitions).into()))
            }
            Self::GroupSynced { group, partitions, .. } => {
                write!(f, "committed for group {group:?} on the target, in {}", counted((*partitions).into()))
            }
        }
    }
}
