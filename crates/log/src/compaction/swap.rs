//! The durable steps of compaction: putting a draft in the place of its sources, and recording how far the log is clean.
//!
//! A swap takes effect when its `.switch` file is whole. That file holds the snapshot of the log as it is to be, so the
//! segments and what is known of them change together. If the process dies, recovery does the remaining steps.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use klamm_host::{File, Open};
use klamm_wire::Offset;
use parking_lot::MutexGuard;

use super::{Claim, Points};
use crate::error::{Context, LogError, Result, if_present};
use crate::folder::{Durable, Era, Folder};
use crate::formats;
use crate::names::Name;
use crate::segment::Segment;
use crate::snapshot::Snapshot;

/// A job's right to change a folder, which ends with a truncation and when the log closes.
pub(super) struct Licence {
    pub folder: Arc<Folder>,
    pub era: Era,
    pub claim: Arc<Claim>,
}

impl Licence {
    pub fn check(&self) -> Result<()> {
        self.folder.check_era(self.era)?;
        if self.claim.is_cancelled.load(Ordering::SeqCst) { Err(LogError::Changed) } else { Ok(()) }
    }

    /// The licence does not end while this is held.
    pub fn lock(&self) -> Result<MutexGuard<'_, Durable>> {
        let durable = self.folder.durable.lock();
        self.check().map(|()| durable)
    }

    pub fn points(&self) -> Points {
        self.claim.done.lock().points
    }

    pub fn record(&self, points: Points) -> Result<()> {
        let (_durable, folder) = (self.lock()?, &*self.folder);
        let names = [Name::Clean(points.clean), Name::CleanEverywhere(points.everywhere)];
        names.iter().try_for_each(|&name| folder.open(name, Open::OrCreate).map(drop))?;
        folder.sync()?;
        self.claim.done.lock().points = points;
        folder.remove_where(|name| matches!(name, Name::Clean(_) | Name::CleanEverywhere(_)) && !names.contains(&name))
    }

    pub fn create_draft(&self, base: Offset) -> Result<File> {
        let (_durable, name) = (self.lock()?, Name::Draft(base));
        self.folder.remove(name)?;
        self.folder.open(name, Open::New)
    }

    /// For a job that has failed. In a folder that is out of service, a swap may still need its draft.
    pub fn discard_drafts(&self) {
        let _durable = self.folder.durable.lock();
        if self.folder.is_in_service() {
            self.folder.tolerate(self.folder.remove_where(|name| matches!(name, Name::Draft(_))));
        }
    }

    /// Replaces `sources` with the draft that holds `segment`, on disk and in `snapshot`.
    pub fn swap(&self, sources: &[Segment], segment: &Segment, snapshot: &mut Snapshot) -> Result<()> {
        let first = snapshot.segments.partition_point(|summary| summary.base < segment.base());
        snapshot.segments.splice(first..first + sources.len(), [segment.summary]);
        let (swap, contents) = (Name::Swap(segment.base()), formats::SNAPSHOT.seal(snapshot));

        let (mut durable, folder) = (self.lock()?, &*self.folder);
        let fail = |cause: &LogError| folder.fail(cause);
        sources.iter().try_for_each(|source| source.outlive_name(folder))?;
        // The draft's name must be durable before the swap that needs it.
        folder.sync()?;
        if let Err(error) = folder.write(swap, &contents) {
            folder.remove(swap).and_then(|()| folder.sync()).inspect_err(fail)?;
            return Err(error);
        }
        folder.complete_swap(segment.base(), snapshot).inspect_err(fail)?;
        (durable.snapshot, durable.swaps) = (snapshot.mark().offset, durable.swaps + 1);
        self.claim.done.lock().rewritten.push(segment.clone());
        folder.tolerate(segment.store_index(folder));
        Ok(())
    }
}

impl Folder {
    /// Completes the swap that a crash interrupted, and removes drafts. Returns whether there was any such file.
    pub(crate) fn recover_compaction(&self, names: &[Name]) -> Result<bool> {
        for &name in names {
            if let Name::Swap(base) = name
                && let Some(snapshot) =
                    formats::load(formats::SNAPSHOT, self.disk(), &self.path_of(name), &self.reporter)?
            {
                self.complete_swap(base, &snapshot)?;
            }
        }
        let is_leftover = |name| matches!(name, Name::Swap(_) | Name::Draft(_));
        let is_untidy = names.iter().copied().any(is_leftover);
        if is_untidy {
            self.remove_where(is_leftover)?;
        }
        Ok(is_untidy)
    }

    /// Doing it twice is harmless.
    fn complete_swap(&self, base: Offset, snapshot: &Snapshot) -> Result<()> {
        let swap = Name::Swap(base);
        let end =
            snapshot.segments.iter().find(|summary| summary.base == base).map_or(base, |summary| summary.end.offset);
        self.open(swap, Open::Existing)?.sync().during("sync", &self.path_of(swap))?;
        self.sync()?;
        if_present(self.rename(Name::Draft(base), Name::Segment(base)))?;
        self.remove_where(|name| match name {
            Name::Segment(source) => base < source && source < end,
            Name::Index(source) => base <= source && source < end,
            // They describe the sources.
            Name::Snapshot(_) => true,
            _ => false,
        })?;
        self.sync()?;
        self.rename(swap, Name::Snapshot(snapshot.mark().offset))?;
        self.sync()
    }
}

impl Points {
    pub fn recorded_in(names: &[Name]) -> Self {
        names.iter().fold(Self::default(), |points, &name| match name {
            Name::Clean(offset) => Self { clean: points.clean.max(offset), ..points },
            Name::CleanEverywhere(offset) => Self { everywhere: points.everywhere.max(offset), ..points },
            _ => points,
        })
    }
}
