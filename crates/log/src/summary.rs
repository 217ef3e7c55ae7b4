//! What a log knows of a segment without reading it.

use klamm_wire::batch::Header;
use klamm_wire::{LeaderEpoch, Offset, Timestamp};
use serde::{Deserialize, Serialize};

use crate::index::{Border, Entry};
use crate::mark::Mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub base: Offset,
    /// After the last batch. The next segment's base is this offset.
    pub end: Border,
    /// The largest timestamp of the first batch, from which `segment.ms` counts.
    pub first_timestamp: Timestamp,
    pub max_timestamp: Timestamp,
    /// These two stand in for timestamps when records have none.
    pub first_written: Timestamp,
    pub last_written: Timestamp,
    /// The lowest and the highest. A batch's checksum leaves its epoch out, so this is the only check on it.
    pub epochs: Option<(LeaderEpoch, LeaderEpoch)>,
    /// Truncated batches follow `end` in the file, because a socket may still be sending them.
    pub has_dead_tail: bool,
}

impl Summary {
    pub fn empty(base: Offset) -> Self {
        Self {
            base,
            end: Border { offset: base, position: 0 },
            first_timestamp: Timestamp::NONE,
            max_timestamp: Timestamp::NONE,
            first_written: Timestamp::NONE,
            last_written: Timestamp::NONE,
            epochs: None,
            has_dead_tail: false,
        }
    }

    pub fn add(&mut self, batch: &Header, now: Timestamp) {
        if self.epochs.is_none() {
            (self.first_timestamp, self.first_written) = (batch.max_timestamp(), now);
        }
        let (lowest, highest) = self.epochs.unwrap_or((batch.leader_epoch(), batch.leader_epoch()));
        self.epochs = Some((lowest.min(batch.leader_epoch()), highest.max(batch.leader_epoch())));
        self.max_timestamp = self.max_timestamp.max(latest_time(batch));
        self.last_written = now;
        self.end = self.end.after(batch);
    }

    pub fn is_empty(&self) -> bool {
        self.end.offset == self.base
    }

    pub fn size(&self) -> u64 {
        self.end.position
    }

    pub fn first_entry(&self) -> Entry {
        Self::empty(self.base).last_entry()
    }

    pub fn last_entry(&self) -> Entry {
        Entry { border: self.end, max_timestamp: self.max_timestamp }
    }

    pub fn mark(&self) -> Mark {
        Mark { offset: self.end.offset, segment: self.base, position: self.end.position, epochs: self.epochs }
    }
}

/// The largest timestamp of a batch's records. One that compaction has emptied still shows the time that it had.
pub(crate) fn latest_time(batch: &Header) -> Timestamp {
    if batch.record_count() == 0 { Timestamp::NONE } else { batch.max_timestamp() }
}

impl Entry {
    /// The entry after `batch`, which lies at this one.
    pub fn after(self, batch: &Header) -> Self {
        Self { border: self.border.after(batch), max_timestamp: self.max_timestamp.max(latest_time(batch)) }
    }
}

impl Border {
    /// The border after `batch`, which lies at this one.
    pub fn after(self, batch: &Header) -> Self {
        Self { offset: batch.next_offset(), position: self.position + batch.size() as u64 }
    }
}
