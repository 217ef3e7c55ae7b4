//! The record of how far a log is synced, which tells recovery a torn write from damage.
//!
//! A mark is written only after the sync that it speaks of, so any mark that can be read is true, and a lost one
//! only makes recovery know less. That is why it need not be synced each time. The file has two slots: a fresh one
//! that every flush overwrites, and a safe one that is written only to be synced at once.

use std::time::Duration;

use klamm_host::Open;
use klamm_wire::{LeaderEpoch, Offset};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::folder::{Durable, Folder};
use crate::formats;
use crate::names::Name;

/// A disk sector, so that tearing one slot spares the other.
const SLOT_BYTES: usize = 512;
const SAFE_SLOT: u64 = 0;
const FRESH_SLOT: u64 = SLOT_BYTES as u64;
/// How often a stream of flushes pays for a second sync.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// Everything before this place is synced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub offset: Offset,
    /// The base of the segment that `position` is in.
    pub segment: Offset,
    pub position: u64,
    /// The lowest and the highest in that segment so far, which no batch's checksum covers.
    pub epochs: Option<(LeaderEpoch, LeaderEpoch)>,
}

impl Mark {
    /// The beginning of the segment with this base.
    pub fn at_base(base: Offset) -> Self {
        Self { offset: base, segment: base, position: 0, epochs: None }
    }

    pub fn load(folder: &Folder) -> Result<Self> {
        let path = folder.path_of(Name::Synced);
        let contents = folder.disk().read(&path).during("read", &path)?.unwrap_or_default();
        let mut best = Self::default();
        for slot in contents.chunks(SLOT_BYTES) {
            if let Some(bytes) = slot[1..].get(..usize::from(slot[0])) {
                best = best.max(formats::decode(formats::MARK, bytes, &path)?.unwrap_or_default());
            }
        }
        Ok(best)
    }
}

impl Durable {
    /// Writes `synced` down, and syncs that too if `insist`, in a new segment, or after [`SYNC_INTERVAL`].
    pub fn record_mark(&mut self, folder: &Folder, insist: bool) -> Result<()> {
        let now = folder.store.host().now();
        let wants_sync = match self.mark_synced {
            Some((_, mark)) if mark == self.synced => return Ok(()),
            Some((at, mark)) => insist || mark.segment != self.synced.segment || now >= at + SYNC_INTERVAL,
            None => true,
        };
        let encoded = formats::MARK.seal(&self.synced);
        let slot = [&[u8::try_from(encoded.len()).expect("a mark is a few numbers")], &encoded[..]].concat();
        let (file, path) = (folder.open(Name::Synced, Open::OrCreate)?, folder.path_of(Name::Synced));
        file.write_at(if wants_sync { SAFE_SLOT } else { FRESH_SLOT }, &slot).during("write", &path)?;
        if wants_sync {
            file.sync().during("sync", &path)?;
            if self.mark_synced.is_none() {
                folder.sync()?;
            }
            self.mark_synced = Some((now, self.synced));
        }
        Ok(())
    }
}
