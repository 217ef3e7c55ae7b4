//! The names of the files in a partition's folder. None but `.log` is an extension that Kafka uses.

use std::fmt;

use klamm_wire::{Offset, TopicId};

/// Those from `Start` on are empty files. A name cannot be torn, and needs no room on a full disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    /// Says whose folder this is.
    Topic(TopicId),
    /// Record batches, from this offset on.
    Segment(Offset),
    /// The index of the segment with this base.
    Index(Offset),
    /// What the log added up to when it ended here.
    Snapshot(Offset),
    /// How far the log is synced.
    Synced,
    /// What compaction writes to replace the segments from this base on.
    Draft(Offset),
    /// The draft with this base is taking their place. It holds a snapshot.
    Swap(Offset),
    /// The log starts here, or later.
    Start(Offset),
    /// The log is being truncated to this offset.
    Cut(Offset),
    /// The log is being emptied, to go on at this offset.
    Restart(Offset),
    /// The log is compacted up to here.
    Clean(Offset),
    /// So are all other replicas.
    CleanEverywhere(Offset),
}

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        let (stem, extension) = text.split_once('.')?;
        let offset = || Offset(stem.parse().ok()?).known();
        let name = match extension {
            "topic" => Self::Topic(TopicId(u128::from_str_radix(stem, 16).ok()?)),
            "log" => Self::Segment(offset()?),
            "lookup" => Self::Index(offset()?),
            "state" => Self::Snapshot(offset()?),
            "mark" => Self::Synced,
            "start" => Self::Start(offset()?),
            "cut" => Self::Cut(offset()?),
            "restart" => Self::Restart(offset()?),
            "draft" => Self::Draft(offset()?),
            "switch" => Self::Swap(offset()?),
            "clean" => Self::Clean(offset()?),
            "all-clean" => Self::CleanEverywhere(offset()?),
            _ => return None,
        };
        (name.to_string() == text).then_some(name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (offset, extension) = match self {
            Self::Topic(id) => return write!(f, "{:032x}.topic", id.0),
            Self::Synced => return f.write_str("synced.mark"),
            Self::Segment(offset) => (offset, "log"),
            Self::Index(offset) => (offset, "lookup"),
            Self::Snapshot(offset) => (offset, "state"),
            Self::Start(offset) => (offset, "start"),
            Self::Cut(offset) => (offset, "cut"),
            Self::Restart(offset) => (offset, "restart"),
            Self::Draft(offset) => (offset, "draft"),
            Self::Swap(offset) => (offset, "switch"),
            Self::Clean(offset) => (offset, "clean"),
            Self::CleanEverywhere(offset) => (offset, "all-clean"),
        };
        write!(f, "{:020}.{extension}", offset.0)
    }
}
