//! What a log added up to at one offset, so that opening it need not read what lies before.
//!
//! A snapshot is written only once everything before its offset is synced, truncation removes those past the
//! cut, and compaction replaces them all. So any snapshot that can be read is true.

use klamm_replica::{AbortedIndex, EpochHistory, Producers};
use klamm_wire::batch::{Batch, Header, Marker};
use klamm_wire::{Offset, Timestamp};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::folder::{Durable, Folder};
use crate::formats;
use crate::mark::Mark;
use crate::names::Name;
use crate::summary::Summary;

/// A truncation that goes back past all of these reads the log from its start.
const SNAPSHOTS_KEPT: usize = 3;

/// Everything that is derived from a log's batches, taken in order.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Derived {
    pub epochs: EpochHistory,
    pub producers: Producers,
    pub aborted: AbortedIndex,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// It knows nothing of the segments and epochs before this.
    pub start: Offset,
    pub segments: Vec<Summary>,
    pub derived: Derived,
    /// As in [`Durable`]. With fewer, it describes segments that are gone.
    #[serde(skip)]
    pub swaps: u64,
}

impl Derived {
    pub fn starting_at(offset: Offset) -> Self {
        Self {
            epochs: EpochHistory::default(),
            producers: Producers::starting_at(offset),
            aborted: AbortedIndex::default(),
        }
    }

    pub fn apply(&mut self, batch: &Header, marker: Option<Marker>, now: Timestamp) {
        self.epochs.assign(batch.leader_epoch(), batch.base_offset());
        if let Some(aborted) = self.producers.apply(batch, marker, now) {
            self.aborted.push(aborted);
        }
    }

    pub fn truncate_start(&mut self, start: Offset) {
        self.epochs.truncate_start(start);
        self.aborted.truncate_start(start);
    }
}

/// The marker in the batch at the front of `bytes`, which has been checked.
pub(crate) fn marker_in(bytes: &[u8]) -> Option<Marker> {
    Batch::parse(bytes).ok()?.marker().ok()?
}

impl Snapshot {
    /// The newest of `names` that can be read, among those whose offset is `wanted`.
    pub fn load(folder: &Folder, names: &[Name], wanted: impl Fn(Offset) -> bool) -> Result<Option<Self>> {
        for &name in names.iter().rev() {
            if let Name::Snapshot(offset) = name
                && wanted(offset)
                && let Some(snapshot) =
                    formats::load::<Self>(formats::SNAPSHOT, folder.disk(), &folder.path_of(name), &folder.reporter)?
                && snapshot.mark().offset == offset
            {
                return Ok(Some(snapshot));
            }
        }
        Ok(None)
    }

    pub fn mark(&self) -> Mark {
        self.segments.last().map(Summary::mark).unwrap_or_default()
    }

    pub fn save(&self, folder: &Folder, durable: &mut Durable) -> Result<()> {
        let offset = self.mark().offset;
        assert!(offset <= durable.synced.offset, "a snapshot is ahead of what is synced");
        if offset <= durable.snapshot || self.swaps != durable.swaps {
            return Ok(());
        }
        if self.start > durable.start {
            // Otherwise a crash would bring back records that this snapshot has forgotten.
            durable.record_start(folder, self.start)?;
        }
        folder.write(Name::Snapshot(offset), &formats::SNAPSHOT.seal(self))?;
        durable.snapshot = offset;
        let snapshots = folder.names()?.into_iter().filter(|name| matches!(name, Name::Snapshot(_)));
        snapshots.rev().skip(SNAPSHOTS_KEPT).try_for_each(|name| folder.remove(name))
    }
}
