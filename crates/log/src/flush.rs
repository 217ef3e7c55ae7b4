//! Making appended records durable, away from the log's lock, so that many appends share one sync.

use std::sync::Arc;

use klamm_host::Instant;
use klamm_wire::Offset;

use crate::Log;
use crate::error::{Context, Result};
use crate::folder::{Durable, Era, Folder};
use crate::segment::Segment;
use crate::snapshot::Snapshot;

/// A job that syncs the log as it was when [`Log::flush`] was called.
pub struct Flush {
    folder: Arc<Folder>,
    era: Era,
    /// From the last one with anything flushed, up to the active one.
    segments: Vec<Segment>,
    snapshot: Option<Arc<Snapshot>>,
    began: Instant,
}

/// How a [`Flush`] went. Hand it to [`Log::finish_flush`].
#[must_use = "the log learns of a flush only through `finish_flush`"]
pub struct Flushed {
    era: Era,
    end: Offset,
    snapshot: Option<Arc<Snapshot>>,
    began: Instant,
    outcome: Result<()>,
}

impl Log {
    /// Whether `flush.messages` demands a flush before the last append is acknowledged.
    pub fn must_flush(&self) -> bool {
        let unflushed = (self.end_offset() - self.flushed).cast_unsigned();
        self.settings.flush_messages.is_some_and(|limit| unflushed >= limit)
    }

    /// When `flush.ms`, or a finished segment, wants a flush. The time may be past.
    pub fn flush_due(&self) -> Option<Instant> {
        if !self.is_in_service() {
            return None;
        }
        if self.pending_snapshot.is_some() {
            return Some(Instant::ORIGIN);
        }
        Some(self.unflushed_since? + self.settings.flush?).filter(|&due| due != Instant::NEVER)
    }

    /// `None` if there is nothing to flush.
    pub fn flush(&self) -> Option<Flush> {
        (self.flushed < self.end_offset() || self.pending_snapshot.is_some()).then(|| self.flush_job())
    }

    pub(crate) fn flush_job(&self) -> Flush {
        Flush {
            folder: self.folder.clone(),
            era: self.folder.era(),
            segments: self.segments[self.segments.partition_point(|segment| segment.end() < self.flushed)..].to_vec(),
            snapshot: self.pending_snapshot.clone(),
            began: self.folder.store.host().now(),
        }
    }

    /// Moves the flushed offset. A flush from before a truncation changes nothing.
    pub fn finish_flush(&mut self, flushed: Flushed) -> Result<()> {
        flushed.outcome?;
        if flushed.era != self.folder.era() {
            return self.folder.check_in_service();
        }
        self.flushed = self.flushed.max(flushed.end);
        let is_clean = self.flushed == self.end_offset();
        self.unflushed_since = if is_clean { None } else { self.unflushed_since.max(Some(flushed.began)) };
        if let Some(saved) = &flushed.snapshot {
            self.pending_snapshot.take_if(|pending| Arc::ptr_eq(pending, saved));
        }
        Ok(())
    }

    /// Flushes, and leaves a snapshot so that the next [`Log::open`] reads no segment. Slow.
    /// Sockets must be done with the log's ranges.
    pub fn close(&mut self) -> Result<()> {
        let folder = self.folder.clone();
        let mut durable = folder.durable.lock();
        folder.check_in_service()?;
        let outcome = self.settle(&mut durable);
        folder.leave_service();
        outcome
    }

    fn settle(&mut self, durable: &mut Durable) -> Result<()> {
        self.adopt_compaction();
        self.clear_debris()?;
        if self.start > durable.start || !self.folder.retired.lock().is_empty() {
            durable.record_start(&self.folder, self.start)?;
        }
        for segment in self.take_dead_tails() {
            self.folder.tolerate(segment.trim(&self.folder));
        }
        if self.end_offset() > durable.snapshot {
            self.flush_now(durable)?;
        }
        self.segments.iter().for_each(|segment| self.folder.tolerate(segment.leave_hints(&self.folder)));
        Ok(())
    }

    /// Syncs everything, and records that durably with a snapshot.
    pub(crate) fn flush_now(&mut self, durable: &mut Durable) -> Result<()> {
        self.pending_snapshot = Some(self.snapshot());
        self.flush_job().sync(durable, true)?;
        (self.flushed, self.unflushed_since, self.pending_snapshot) = (self.end_offset(), None, None);
        Ok(())
    }
}

impl Flush {
    /// Slow.
    pub fn run(self) -> Flushed {
        let mut durable = self.folder.durable.lock();
        // A truncation that overtook this job has synced all that it left.
        let outcome = self.folder.check_in_service().and_then(|()| match self.folder.check_era(self.era) {
            Ok(()) => self.sync(&mut durable, false),
            Err(_) => Ok(()),
        });
        drop(durable);
        let end = self.segments.last().expect("a flush has the active segment").end();
        Flushed { era: self.era, end, snapshot: self.snapshot, began: self.began, outcome }
    }

    pub(crate) fn sync(&self, durable: &mut Durable, insist: bool) -> Result<()> {
        let folder = &*self.folder;
        let (active, finished) = self.segments.split_last().expect("a flush has the active segment");
        durable.sync_segments(folder, &self.segments, active.end())?;
        folder.sync_names(durable, active.base())?;
        durable.synced = durable.synced.max(active.summary.mark());
        // The records are safe by now, and a full disk must not make them look otherwise.
        folder.tolerate(durable.record_mark(folder, insist));
        if let Some(snapshot) = &self.snapshot {
            folder.tolerate(snapshot.save(folder, durable));
        }
        for segment in finished.iter().filter(|segment| folder.check_kept(segment.base()).is_ok()) {
            folder.tolerate(segment.store_index(folder));
        }
        Ok(())
    }
}

impl Durable {
    /// Syncs those of `segments` that need it, and the retired ones up to `end`, which a crash would bring back.
    pub(crate) fn sync_segments(&self, folder: &Folder, segments: &[Segment], end: Offset) -> Result<()> {
        let first = segments.first().map_or(end, Segment::base);
        let retired: Vec<Segment> = folder.retired.lock().iter().filter(|old| old.base() < first).cloned().collect();
        for segment in retired.iter().chain(segments).filter(|segment| segment.end() > self.synced.offset) {
            // One that ends before the start counts too while its file is there, since it may have grown meanwhile.
            let file = match segment.file(folder) {
                Err(error) if error.is_not_found() && segment.end() <= self.start => continue,
                file => file?,
            };
            // After a failed sync the kernel may have dropped the pages, and a second one would lie.
            let outcome = file.sync().during("sync", &segment.path(folder));
            outcome.inspect_err(|cause| folder.fail(cause))?;
        }
        Ok(())
    }
}
