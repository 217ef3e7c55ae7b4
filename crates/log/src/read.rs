//! Choosing the bytes that answer a fetch. No record is copied: the answer is a range of a file.

use std::sync::Arc;

use klamm_host::FileRange;
use klamm_wire::Offset;

use crate::Log;
use crate::error::{LogError, Result};
use crate::folder::{Era, Folder};
use crate::index::Border;
use crate::scan::Step;
use crate::segment::Segment;
use crate::walk::Walk;

/// So much of a cold range is brought into the page cache on the spot, which spares its sender a wait of its own.
const MAX_PREFETCHED_BYTES: u64 = 4 << 20;

pub enum Read {
    Ready(Records),
    Cold(ColdRead),
}

/// Whole batches from one segment. The first may begin before the offset that was asked for.
#[derive(Clone, Debug)]
pub struct Records {
    pub range: Option<FileRange>,
    /// Where the next read should begin.
    pub next_offset: Offset,
    /// Whether batches below the bound were left out, by the byte limit or at the end of a segment.
    pub more: bool,
}

/// A read that has to look at the disk.
pub struct ColdRead {
    source: Source,
    limits: Limits,
}

/// A segment as a job sees it.
pub(crate) struct Source {
    pub folder: Arc<Folder>,
    pub era: Era,
    pub segment: Segment,
    pub is_finished: bool,
}

#[derive(Clone, Copy)]
struct Limits {
    from: Offset,
    below: Offset,
    max_bytes: u64,
    at_least_one: bool,
}

impl Log {
    /// Whole batches from the one that holds `from`, none of which reaches `below`. They take at most `max_bytes`,
    /// except that `at_least_one` lets the first through whatever its size. Without it there are no batches while
    /// unsent ranges keep too many files open.
    pub fn read(&self, from: Offset, below: Offset, max_bytes: usize, at_least_one: bool) -> Result<Read> {
        self.folder.check_in_service()?;
        let (start, end) = (self.start, self.end_offset());
        if !(start..=end).contains(&from) {
            return Err(LogError::OutOfRange { offset: from, start, end });
        }
        let limits = Limits { from, below: below.min(end), max_bytes: max_bytes as u64, at_least_one };
        let may_wait = || !at_least_one && (max_bytes == 0 || self.folder.store.files().are_scarce());
        if from >= limits.below || may_wait() {
            return Ok(Read::Ready(Records { range: None, next_offset: from, more: from < limits.below }));
        }
        let Some(first) = self.tail.before(from) else {
            return Ok(Read::Cold(ColdRead { source: self.source(self.place_of(from)), limits }));
        };
        let one = self.tail.after(from).filter(|&one| limits.allows_first(first, one));
        let last = one.map_or(first, |one| {
            let most = self.tail.last_where(|&border| limits.allows(first, border));
            most.filter(|most| most.offset > one.offset).unwrap_or(one)
        });
        let more = self.tail.after(last.offset).is_some_and(|next| next.offset <= limits.below);
        let range = self.active().range(&self.folder, first, last)?;
        Ok(Read::Ready(Records { range, next_offset: last.offset.max(from), more }))
    }

    /// About how many bytes the batches from `from` up to `below` take. Exact near the end of the log, and zero
    /// only if there is no such batch.
    pub fn bytes_between(&self, from: Offset, below: Offset) -> u64 {
        let (from, below) = (from.max(self.start), below.min(self.end_offset()));
        if from >= below {
            return 0;
        }
        let whole = &self.segments[self.place_of(from)..self.place_of(below)];
        let bytes = whole.iter().map(|segment| segment.summary.size()).sum::<u64>() + self.position_of(below);
        bytes.saturating_sub(self.position_of(from)).max(u64::from(from < self.tail.oldest().offset))
    }

    /// Where `offset` lies in its segment. Before the tail, this supposes records of equal size.
    fn position_of(&self, offset: Offset) -> u64 {
        if let Some(border) = self.tail.before(offset) {
            return border.position;
        }
        let segment = &self.segments[self.place_of(offset)].summary;
        let known = if segment.base == self.active().base() { self.tail.oldest() } else { segment.end };
        let share = u128::from(known.position) * (offset - segment.base) as u128;
        (share / (known.offset - segment.base) as u128) as u64
    }

    pub(crate) fn source(&self, place: usize) -> Source {
        let (segment, is_finished) = (self.segments[place].clone(), place + 1 < self.segments.len());
        Source { folder: self.folder.clone(), era: self.folder.era(), segment, is_finished }
    }
}

impl Limits {
    fn allows(&self, first: Border, last: Border) -> bool {
        last.offset <= self.below && last.position.saturating_sub(first.position) <= self.max_bytes
    }

    fn allows_first(&self, first: Border, last: Border) -> bool {
        self.allows(first, last) || (self.at_least_one && last.offset <= self.below)
    }
}

impl ColdRead {
    /// The answer, if all that it takes is in memory or in the page cache. Any trouble is left for [`Self::run`].
    pub fn run_if_quick(&self) -> Option<Records> {
        let Source { folder, era, segment, is_finished } = &self.source;
        if *is_finished && segment.holds_index() {
            return None;
        }
        let mut walk = Walk::without_waiting(folder, *era, segment)?;
        let records =
            self.held_back().or_else(|| self.choose(&mut walk, 0).inspect_err(|_| segment.note_cache_miss()).ok())?;
        folder.check_era(*era).ok().map(|()| records)
    }

    /// Slow. After [`LogError::Changed`], ask the log again.
    pub fn run(self) -> Result<Records> {
        match self.held_back().or_else(|| self.run_on_hint()) {
            Some(records) => Ok(records),
            None => self.source.walk(|walk| self.choose(walk, MAX_PREFETCHED_BYTES)),
        }
    }

    fn run_on_hint(&self) -> Option<Records> {
        let Self { source: Source { folder, era, segment, .. }, limits } = self;
        let hint = segment.hint(folder, limits.from, limits.max_bytes)?;
        let mut walk = Walk::checking(folder, *era, segment, hint).ok()?;
        let records = self.choose(&mut walk, 0).ok()?;
        segment.count_checked(walk.at.border.position - hint.at.border.position);
        folder.check_era(*era).ok().map(|()| records)
    }

    fn held_back(&self) -> Option<Records> {
        let must_wait = !self.limits.at_least_one && self.source.folder.store.files().are_scarce();
        must_wait.then_some(Records { range: None, next_offset: self.limits.from, more: true })
    }

    fn choose(&self, walk: &mut Walk, most_prefetched: u64) -> Result<Records> {
        let Self { source: Source { folder, segment, .. }, limits } = self;
        walk.skip_to(limits.from)?;
        let first = walk.at.border;
        let damage = walk.next_damage();
        if let Some(damage) = damage.filter(|damage| damage.from.offset <= first.offset) {
            return Err(segment.damaged(folder, damage.from.offset, damage.to.offset));
        }
        // Before the jump to the range's end, which the kernel would take for the end of sequential reading.
        if let length @ 1.. = limits.max_bytes.min(most_prefetched).min(segment.summary.size() - first.position) {
            segment.file(folder)?.prefetch(first.position, length as usize);
        }
        let is_sound = |border: Border| damage.is_none_or(|damage| border.offset <= damage.from.offset);
        walk.skip_while(|entry| is_sound(entry.border) && limits.allows(first, entry.border))?;
        let more = loop {
            let Some(Step::Batch(batch)) = walk.peek()? else { break walk.at.border.offset < limits.below };
            let next = walk.at.after(&batch);
            let allows = if walk.at.border == first { Limits::allows_first } else { Limits::allows };
            if !allows(limits, first, next.border) {
                break next.border.offset <= limits.below;
            }
            walk.at = next;
        };
        let range = segment.range(folder, first, walk.at.border)?;
        Ok(Records { range, next_offset: walk.at.border.offset.max(limits.from), more })
    }
}

impl Source {
    /// Runs `work` without the log's lock, and keeps its answer only if the file was the segment's throughout.
    pub fn walk<T>(&self, work: impl FnOnce(&mut Walk) -> Result<T>) -> Result<T> {
        let Self { folder, era, segment, is_finished } = self;
        let outcome = Walk::new(folder, *era, segment).and_then(|mut walk| work(&mut walk));
        // A reader does not wait for a sync. If the lock is busy, a later read stores the index.
        if *is_finished
            && segment.holds_index()
            && let Some(_durable) = folder.durable.try_lock()
            && folder.check_era(*era).and(folder.check_kept(segment.base())).is_ok()
        {
            folder.tolerate(segment.store_index(folder));
        }
        folder.check_era(*era)?;
        outcome.or_else(|error| folder.check_kept(segment.base()).and(Err(error)))
    }
}
