//! A segment's sparse index, by offset, by position and by time.

use klamm_wire::{Offset, Timestamp};
use serde::{Deserialize, Serialize};

/// A place between two batches. The one before it ends at `offset`; the one after begins there or, past a gap, later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Border {
    pub offset: Offset,
    pub position: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub border: Border,
    /// The largest timestamp in the segment before the border. It never falls, even where timestamps do.
    pub max_timestamp: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Index {
    entries: Vec<Entry>,
}

impl Index {
    /// The bytes between entries: 16 KiB, or less in segments smaller than Kafka allows.
    pub fn interval(segment_bytes: u64) -> u64 {
        (segment_bytes / 16).clamp(1, 16 << 10)
    }

    /// Keeps `entry` if it is `interval` bytes or more past the last one.
    pub fn offer(&mut self, entry: Entry, interval: u64) {
        if entry.border.position >= self.entries.last().map_or(0, |last| last.border.position) + interval {
            self.entries.push(entry);
        }
    }

    /// The last entry for which `holds` is true. It must be true up to some entry, and false after.
    pub fn last_where(&self, holds: impl Fn(&Entry) -> bool) -> Option<Entry> {
        self.entries[..self.entries.partition_point(holds)].last().copied()
    }

    /// Puts the index of an earlier part of the segment in front.
    pub fn prepend(&mut self, earlier: Self) {
        self.entries.splice(..0, earlier.entries);
    }

    pub fn up_to(&self, end: Offset) -> Self {
        Self { entries: self.entries.iter().copied().take_while(|entry| entry.border.offset <= end).collect() }
    }

    pub fn memory_bytes(&self) -> usize {
        // The constant stands for the allocations around the entries, so that tiny indexes are bounded too.
        256 + size_of_val(&self.entries[..])
    }
}
