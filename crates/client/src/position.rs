//! Places in a partition.

use klamm_wire::{LeaderEpoch, Offset, Timestamp};

/// Where reading goes on: what a consumer seeks to, and what a group commits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The next offset to read.
    pub offset: Offset,
    /// The leader epoch of the record before it. With this, a consumer notices when that record is truncated away.
    pub leader_epoch: Option<LeaderEpoch>,
    /// The application's own note, stored with a commit.
    pub metadata: String,
}

impl Position {
    /// Adds a note to be stored with a commit.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<String>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }
}

impl From<Offset> for Position {
    fn from(offset: Offset) -> Self {
        Self { offset, leader_epoch: None, metadata: String::new() }
    }
}

/// An offset that only the partition's leader can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OffsetSpec {
    /// The first offset that is still kept.
    Earliest,
    /// The offset after the last record that can be read.
    Latest,
    /// The first record whose timestamp is this or later.
    Time(Timestamp),
}

/// A leader's answer to an [`OffsetSpec`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListedOffset {
    /// The offset that was found.
    pub offset: Offset,
    /// The record's time, after a search by time.
    pub timestamp: Option<Timestamp>,
}
