//! Dropping the oldest records. The log forgets them at once, and a job removes their files.
//!
//! The new start is durable before any file goes, so a crash never leaves a hole.

use std::sync::Arc;
use std::time::Duration;

use klamm_events::{DeletionReason, LogEvent, RollReason};
use klamm_host::Open;
use klamm_wire::{Offset, Timestamp};

use crate::Log;
use crate::error::Result;
use crate::folder::{Durable, Era, Folder};
use crate::log::elapsed;
use crate::names::Name;
use crate::segment::Segment;
use crate::summary::Summary;

/// How long truncated bytes stay in their file. Trimming zeroes pages that a stalled socket may still hold, and by
/// this time Kafka's default has closed an idle connection.
const TRIM_DELAY: Duration = Duration::from_secs(600);

/// A job that makes a log's start durable and frees disk space. If it fails, retention offers it again.
#[must_use = "the files stay until the job is run"]
pub struct Cleanup {
    folder: Arc<Folder>,
    era: Era,
    start: Offset,
    dead_tails: Vec<Segment>,
}

impl Log {
    /// Drops the whole segments below `high_watermark` that `retention.bytes` and `retention.ms` let go.
    /// Call it now and then on every log, since it does the other housekeeping too.
    pub fn apply_retention(&mut self, high_watermark: Offset, now: Timestamp) -> Option<Cleanup> {
        if !self.is_in_service() {
            return None;
        }
        self.adopt_compaction();
        if self.settings.cleanup_policy.delete {
            if let Some(limit) = self.settings.retention_bytes {
                let mut left = self.size();
                self.drop_while(high_watermark, DeletionReason::Size, |segment| {
                    left -= segment.size();
                    left >= limit
                });
            }
            if let Some(limit) = self.settings.retention {
                self.drop_while(high_watermark, DeletionReason::Age, |segment| {
                    elapsed(segment.max_timestamp.known().unwrap_or(segment.last_written), now) > limit
                });
            }
        }
        let end = self.end_offset();
        if std::mem::replace(&mut self.end_at_last_check, end) == end {
            self.tail.shrink();
        }
        let may_trim = self.folder.store.host().now() >= self.truncated_at + TRIM_DELAY;
        let dead_tails = if may_trim { self.take_dead_tails() } else { Vec::new() };
        let is_behind = self.folder.durable.try_lock().is_some_and(|durable| durable.start < self.start);
        (is_behind || !dead_tails.is_empty() || !self.folder.retired.lock().is_empty())
            .then(|| self.cleanup(dead_tails))
    }

    /// Moves the start forward to `offset`, or to the end if that is nearer. It need not be where a batch begins.
    /// It survives a restart once the job has run.
    pub fn advance_start(&mut self, offset: Offset) -> Option<Cleanup> {
        let start = offset.min(self.end_offset());
        if start <= self.start || !self.is_in_service() {
            return None;
        }
        self.move_start(start, DeletionReason::Requested);
        Some(self.cleanup(Vec::new()))
    }

    fn drop_while(&mut self, below: Offset, reason: DeletionReason, mut may_go: impl FnMut(&Summary) -> bool) {
        let going = self.segments.iter().take_while(|segment| segment.end() <= below && may_go(&segment.summary));
        if let Some(start) = going.last().map(Segment::end).filter(|&start| start > self.start) {
            self.move_start(start, reason);
        }
    }

    fn move_start(&mut self, start: Offset, reason: DeletionReason) {
        if start == self.end_offset() && !self.active().summary.is_empty() {
            // If this fails, the records are hidden all the same, and their file goes with a later segment.
            let rolled = self.roll(RollReason::Retention);
            self.folder.tolerate(rolled);
        }
        let from = std::mem::replace(&mut self.start, start);
        let going = self.place_of(start) - self.place_of(from);
        self.retire_segments();
        self.derived.truncate_start(start);
        let (partition, segments) = (self.folder.partition.clone(), going as u64);
        self.folder.reporter.report(LogEvent::RecordsDeleted { partition, from, to: start, segments, reason });
    }

    /// Lets go of the segments before the start, unless compaction may be merging one of them with a later one.
    pub(crate) fn retire_segments(&mut self) {
        if !self.is_being_compacted() {
            let going = self.place_of(self.start);
            self.folder.retired.lock().extend(self.segments.drain(..going));
            self.folder.keep_from(self.segments[0].base());
        }
    }

    pub(crate) fn take_dead_tails(&mut self) -> Vec<Segment> {
        let taken = |segment: &mut Segment| std::mem::take(&mut segment.summary.has_dead_tail).then(|| segment.clone());
        self.segments.iter_mut().filter_map(taken).collect()
    }

    fn cleanup(&self, dead_tails: Vec<Segment>) -> Cleanup {
        Cleanup { folder: self.folder.clone(), era: self.folder.era(), start: self.start, dead_tails }
    }
}

impl Cleanup {
    /// Slow. Readers that hold a range of a removed file can finish.
    pub fn run(self) -> Result<()> {
        let mut durable = self.folder.durable.lock();
        // Truncation and closing record the start themselves.
        if self.folder.check_era(self.era).is_err() {
            return Ok(());
        }
        durable.record_start(&self.folder, self.start)?;
        self.dead_tails.iter().try_for_each(|segment| segment.trim(&self.folder))
    }
}

impl Durable {
    /// Makes `start` durable, and removes what lies wholly before it.
    pub(crate) fn record_start(&mut self, folder: &Folder, start: Offset) -> Result<()> {
        if start > self.start {
            // The `.topic` file comes first, or a power loss could leave a folder that seems to be someone else's.
            folder.sync_names(self, Offset(0))?;
            folder.open(Name::Start(start), Open::OrCreate)?;
            folder.sync()?;
            self.start = start;
        }
        let start = self.start;
        // The files are closed here, and not under the lock that the log takes to add to this list.
        let gone: Vec<Segment> = folder.retired.lock().iter().filter(|old| old.end() <= start).cloned().collect();
        let kept_from = gone.last().map_or(Offset(0), Segment::end);
        folder.remove_before(start, kept_from)?;
        folder.retired.lock().retain(|old| old.end() > start);
        Ok(())
    }
}

impl Folder {
    /// Removes what a log that starts at `start`, in the segment with base `kept_from`, has no use for.
    pub(crate) fn remove_before(&self, start: Offset, kept_from: Offset) -> Result<()> {
        self.remove_where(|name| match name {
            Name::Segment(offset) | Name::Index(offset) | Name::Snapshot(offset) => offset < kept_from,
            Name::Start(offset) => offset < start,
            _ => false,
        })
    }
}
