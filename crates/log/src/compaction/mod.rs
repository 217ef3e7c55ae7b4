//! Compaction, from the log's side: whether it is due, and taking over what the job has done.
//!
//! A [`Compaction`] works without the log's lock and changes the files before the log hears of it. Until then the log
//! reads the old files, which stay open. While a job lives, no segment leaves the log, and truncation cancels it.

mod draft;
mod job;
mod keys;
mod reader;
mod sieve;
mod swap;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use klamm_events::{CompactionReason, RollReason};
use klamm_wire::cleaned::Cleaned;
use klamm_wire::{Offset, Timestamp};
use parking_lot::Mutex;

pub use job::Compaction;

use crate::Log;
use crate::log::elapsed;
use crate::segment::Segment;
use crate::summary::Summary;

/// What a log remembers of compaction.
#[derive(Default)]
pub(crate) struct Cleanliness {
    pub points: Points,
    /// How many rewritten segments it has taken over since it was opened.
    pub swaps: u64,
    /// The end of the last segment that was finished early, only to catch up with another replica.
    early_roll: Offset,
    claim: Option<Arc<Claim>>,
}

/// Both are durable.
#[derive(Clone, Copy, Default)]
pub(crate) struct Points {
    /// Below this, no record is superseded by another below it, and none waits for a marker.
    pub clean: Offset,
    /// The same holds for every replica below this.
    pub everywhere: Offset,
}

/// What a log shares with its job. The job changes it only while it holds the folder's `durable` lock.
struct Claim {
    is_cancelled: AtomicBool,
    done: Mutex<Done>,
}

struct Done {
    rewritten: Vec<Segment>,
    points: Points,
}

impl Log {
    /// Below this offset the log holds one record of each key at most, and none that is aborted or needs a marker.
    pub fn clean_offset(&self) -> Offset {
        self.cleanliness.points.clean
    }

    /// The largest [`Cleaned::everywhere`] that a job has recorded.
    pub fn clean_everywhere(&self) -> Offset {
        self.cleanliness.points.everywhere
    }

    /// A job, if the topic's settings or the other `replicas` call for one. It changes nothing from `last_stable` on,
    /// and takes at most `key_bytes` of memory for keys, or what one batch needs.
    pub fn compaction(
        &mut self,
        last_stable: Offset,
        replicas: Cleaned,
        key_bytes: u64,
        now: Timestamp,
    ) -> Option<Compaction> {
        self.adopt_compaction();
        if !self.settings.cleanup_policy.compact || !self.is_in_service() || self.is_being_compacted() {
            return None;
        }
        let goal = self.goal(last_stable, replicas.furthest, now);
        let everywhere = replicas.everywhere.min(self.end_offset()).max(self.clean_everywhere());
        if goal.is_none() && everywhere == self.clean_everywhere() {
            return None;
        }
        let done = Mutex::new(Done { rewritten: Vec::new(), points: self.cleanliness.points });
        let claim = self.cleanliness.claim.insert(Arc::new(Claim { is_cancelled: false.into(), done })).clone();
        // The job's snapshot must not list a transaction whose marker it may remove.
        self.derived.aborted.truncate_start(self.clean_offset());
        Some(Compaction::new(self, claim, everywhere, goal, key_bytes, now))
    }

    /// Takes over what the job has done so far. Call it after each step, and once more when the job is dropped.
    pub fn adopt_compaction(&mut self) {
        let Some(claim) = &self.cleanliness.claim else { return };
        let is_over = Arc::strong_count(claim) == 1 || claim.is_cancelled.load(Ordering::SeqCst);
        let mut done = claim.done.lock();
        let (rewritten, points) = (std::mem::take(&mut done.rewritten), done.points);
        drop(done);
        let has_swapped = !rewritten.is_empty();
        for segment in rewritten {
            let places = self.place_of(segment.base())..self.place_of(segment.end());
            self.segments.splice(places, [segment]);
            self.cleanliness.swaps += 1;
        }
        self.cleanliness.points = points;
        self.derived.aborted.truncate_start(points.clean);
        if is_over {
            self.cleanliness.claim = None;
            self.retire_segments();
        }
        if has_swapped {
            // The job has put its own snapshot in the place of any newer one.
            self.pending_snapshot = Some(self.snapshot());
        }
    }

    pub(crate) fn is_being_compacted(&self) -> bool {
        self.cleanliness.claim.is_some()
    }

    /// Afterwards the log's segments are those on disk, and stay so. Slow.
    pub(crate) fn cancel_compaction(&mut self) {
        if let Some(claim) = &self.cleanliness.claim {
            let _durable = self.folder.durable.lock();
            claim.is_cancelled.store(true, Ordering::SeqCst);
        }
        self.adopt_compaction();
    }

    /// How far to compact, and why. Finishes the active segment if that holds records which cannot wait.
    fn goal(&mut self, last_stable: Offset, furthest: Offset, now: Timestamp) -> Option<(Offset, CompactionReason)> {
        let (settings, dirty_from) = (self.settings.clone(), self.clean_offset().max(self.start));
        let is_overdue = |segment: &Summary| {
            let age = elapsed(segment.first_timestamp.known().unwrap_or(segment.first_written), now);
            !segment.is_empty() && settings.max_compaction_lag.is_some_and(|lag| age > lag)
        };
        let is_behind = dirty_from < furthest && furthest <= last_stable.min(self.end_offset());
        if is_overdue(&self.active().summary) || is_behind && furthest > self.active().base() {
            let rolled = self.roll(RollReason::Compaction);
            self.cleanliness.early_roll = self.active().base();
            self.folder.tolerate(rolled);
        }

        let finished = self.segments[..self.segments.len() - 1].iter().map(|segment| &segment.summary);
        let may_change = |segment: &&Summary| {
            let age = elapsed(segment.max_timestamp.known().unwrap_or(segment.last_written), now);
            segment.end.offset <= last_stable && age >= settings.min_compaction_lag
        };
        let cleanable = finished.filter(|segment| segment.end.offset > dirty_from).take_while(may_change);
        let limit = cleanable.clone().last().map_or(dirty_from, |segment| segment.end.offset);
        let (dirty, all) = (self.bytes_between(dirty_from, limit), self.bytes_between(self.start, limit));
        // Going past `furthest` in a segment finished for its sake would make the others do the same, without end.
        let is_dirty =
            dirty as f64 > settings.min_cleanable_dirty_ratio * all as f64 && limit != self.cleanliness.early_roll;
        let catch_up = if is_behind { furthest.min(self.active().base()) } else { dirty_from };
        if is_dirty {
            Some((limit.max(catch_up), CompactionReason::DirtyRatio))
        } else if cleanable.clone().any(is_overdue) {
            Some((limit.max(catch_up), CompactionReason::MaxLag))
        } else {
            (catch_up > dirty_from).then_some((catch_up, CompactionReason::CatchingUp))
        }
    }
}

impl Cleanliness {
    /// The log is cut to end at `end`.
    pub fn truncate_end(&mut self, end: Offset) {
        self.points = Points { clean: self.points.clean.min(end), everywhere: self.points.everywhere.min(end) };
        self.early_roll = Offset(0);
    }
}
