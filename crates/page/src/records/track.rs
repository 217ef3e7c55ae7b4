//! One replica through time: its segments, its progress, and what it lost.

use std::collections::VecDeque;
use std::ops::Range;

use klamm_sim::FileImage;
use klamm_wire::ProducerId;
use klamm_wire::batch::Outcome;

use super::segment::{Located, Segment};
use crate::shot::Moment;

/// A queue that grows may have room for three times its items.
pub(super) const STEP_BYTES: usize = 3 * size_of::<Step>();
/// The newest losses that are kept for each replica.
const MOST_LOSSES: usize = 32;

#[derive(Default)]
pub(super) struct Track {
    /// Dead and alive, by their bases.
    pub segments: Vec<Segment>,
    /// One for each frame at which the replica had changed.
    pub steps: VecDeque<Step>,
    /// Whether there were steps before the first that is kept.
    pub has_forgotten_steps: bool,
    pub losses: VecDeque<Loss>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Step {
    pub moment: Moment,
    pub start: i64,
    pub end: i64,
    pub high_watermark: i64,
    /// The epoch in which it takes itself for the leader.
    pub leads: Option<i32>,
    /// Set if a segment came or went.
    pub upheaval: Option<Upheaval>,
}

/// Who changed a replica's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Upheaval {
    Broker,
    PowerCut,
    Wipe,
    /// The replica was moved away, or its topic deleted.
    Removal,
}

/// The end of a log, which was there at one frame and not at the next.
pub(super) struct Loss {
    /// The last frame that had it.
    pub frame: u64,
    pub offsets: Range<i64>,
}

/// A replica's log at one frame.
pub(super) struct Log<'a> {
    pub start: i64,
    pub end: i64,
    /// In order, each with the offset at which the next begins or the log ends.
    pub segments: Vec<(&'a Segment, i64)>,
}

impl Track {
    pub fn last_step(&self) -> Step {
        self.steps.back().copied().unwrap_or_default()
    }

    pub fn log(&self, frame: u64, start: i64, end: i64) -> Log<'_> {
        let alive: Vec<&Segment> = self.segments.iter().filter(|segment| segment.is_alive_at(frame)).collect();
        let limits = alive.iter().skip(1).map(|next| next.base.min(end)).chain([end]);
        Log { start, end, segments: alive.iter().copied().zip(limits).collect() }
    }

    pub fn alive(&self) -> impl DoubleEndedIterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.died.is_none())
    }

    /// Says whether the last segment has only grown.
    pub fn catch_up(&mut self) -> bool {
        self.segments.iter_mut().rfind(|segment| segment.died.is_none()).is_some_and(|last| last.catch_up(false))
    }

    /// Makes `files` the living segments, which are in the order of their bases. If any came or went, returns how
    /// many bytes that leaves to the archive alone.
    pub fn replace_files(&mut self, files: Vec<(i64, FileImage)>, frame: u64, may_be_torn: bool) -> Option<usize> {
        let (mut fresh, mut is_kept) = (Vec::new(), vec![false; self.segments.len()]);
        for (base, image) in files {
            let first = self.segments.partition_point(|segment| segment.base < base);
            let mut namesakes = self.segments.iter_mut().enumerate().skip(first).take_while(|(_, it)| it.base == base);
            match namesakes.find(|(_, segment)| segment.died.is_none() && segment.is_continued_by(&image)) {
                Some((place, segment)) => is_kept[place] = segment.catch_up(may_be_torn),
                None => fresh.push(Segment::new(base, image, frame)),
            }
        }
        for segment in &mut fresh {
            segment.catch_up(may_be_torn);
        }
        let mut left_bytes = (!fresh.is_empty()).then_some(0);
        for (segment, _) in self.segments.iter_mut().zip(is_kept).filter(|(it, is_kept)| it.died.is_none() && !is_kept)
        {
            let successor = fresh.iter().find(|other| other.base == segment.base);
            *left_bytes.get_or_insert(0) += segment.die(frame, successor);
        }
        self.segments.append(&mut fresh);
        self.segments.sort_by_key(|segment| segment.base);
        left_bytes
    }

    /// Notes a step unless nothing has changed, and returns the bytes that this takes.
    pub fn advance(&mut self, step: Step) -> usize {
        let last = self.last_step();
        if step == (Step { moment: step.moment, upheaval: None, ..last }) {
            return 0;
        }
        if step.upheaval.is_some_and(|upheaval| upheaval != Upheaval::Removal) {
            let frame = step.moment.frame.saturating_sub(1);
            let (old, new) = (self.log(frame, last.start, last.end), self.log(step.moment.frame, step.start, step.end));
            let offsets = old.parting_from(&new)..old.end;
            if !offsets.is_empty() {
                self.losses.push_back(Loss { frame, offsets });
                self.losses.drain(..self.losses.len().saturating_sub(MOST_LOSSES));
            }
        }
        self.steps.push_back(step);
        STEP_BYTES
    }

    /// What a replica lost is shown long after, so the segments that held it stay.
    pub fn forget_before(&mut self, frame: u64) {
        self.forget_steps_before(frame);
        let start = self.steps.front().filter(|step| step.moment.frame <= frame).map_or(0, |step| step.start);
        self.losses.retain(|loss| loss.frame >= frame || loss.offsets.end > start);
        let losses = &self.losses;
        self.segments.retain(|segment| {
            let has_held = |loss: &Loss| segment.is_alive_at(loss.frame) && segment.end > loss.offsets.start;
            segment.died.is_none_or(|died| died > frame) || losses.iter().any(has_held)
        });
    }

    /// Keeps the step that says how things stood at that frame.
    pub fn forget_steps_before(&mut self, frame: u64) {
        let old = self.steps.partition_point(|step| step.moment.frame <= frame).saturating_sub(1);
        self.has_forgotten_steps |= old > 0;
        self.steps.drain(..old);
        if self.steps.capacity() > 3 * self.steps.len() {
            self.steps.shrink_to(2 * self.steps.len());
        }
    }
}

impl<'a> Log<'a> {
    /// The segment that an offset belongs to, whether or not compaction has left it there.
    pub fn segment(&self, offset: i64) -> Option<&'a Segment> {
        let place = self.segments.partition_point(|(segment, _)| segment.base <= offset).checked_sub(1)?;
        (self.start..self.end).contains(&offset).then(|| self.segments[place].0)
    }

    pub fn epoch_at(&self, offset: i64) -> Option<i32> {
        let segment = self.segment(offset)?;
        let place = segment.epochs.partition_point(|(first, _)| *first <= offset).checked_sub(1)?;
        Some(segment.epochs[place].1)
    }

    /// Those that have an offset in the window, which must lie inside the log.
    pub fn batches(&self, window: Range<i64>) -> impl Iterator<Item = Located<'a>> {
        let overlapping = self.segments.iter().filter(move |(it, limit)| it.base < window.end && *limit > window.start);
        overlapping.flat_map(move |(segment, limit)| segment.batches(window.start, window.end.min(*limit)))
    }

    /// The marker that ends the transaction in which a producer wrote an offset, if this log has it yet.
    pub fn outcome(&self, producer: ProducerId, offset: i64) -> Option<(i64, Outcome)> {
        let later = &self.segments[self.segments.partition_point(|(_, limit)| *limit <= offset)..];
        later.iter().find_map(|(segment, limit)| segment.outcome(producer, offset, *limit))
    }

    /// The first offset from which `newer` lacks this log's records, other than by starting after them. Logs that
    /// agree on an offset's epoch agree on all before it (KIP-101).
    fn parting_from(&self, newer: &Log<'_>) -> i64 {
        let start = self.start.max(newer.start);
        let borders = self.segments.iter().chain(&newer.segments).flat_map(|(segment, _)| &segment.epochs);
        let differs = |offset: &i64| self.epoch_at(*offset).zip(newer.epoch_at(*offset)).is_some_and(|(a, b)| a != b);
        borders.map(|(offset, _)| start.max(*offset)).filter(differs).fold(newer.end.max(start), i64::min)
    }
}
