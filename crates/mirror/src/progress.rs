//! How far one partition is copied, and where copying goes on when either log turns out not to be what it was.
//!
//! Promise: every record that the source holds before the position has a copy. The position moves forward only past
//! records that the target has acknowledged, that are not to be copied, or that are reported as missed.

use klamm_wire::{LeaderEpoch, Offset, TopicId};

use crate::syncs::{OffsetSync, Syncs};

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub offset: Offset,
    /// Of the record before it.
    pub epoch: Option<LeaderEpoch>,
}

/// All that is stored about a partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Progress {
    pub position: Cursor,
    pub source_id: Option<TopicId>,
    /// With the latest epoch that the copy is known to have reached.
    pub target: Option<(TopicId, LeaderEpoch)>,
    /// The copy is known to have been at least this long.
    pub target_end: Offset,
    pub syncs: Syncs,
    pub strays: Option<Strays>,
}

/// Records in the copy that no sync accounts for, as after a crash. They may be copies of records that lie ahead. Until
/// those are copied again no translation goes past them, or a failover would skip records that the target has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Strays {
    /// Where they begin in the copy.
    pub from: Offset,
    /// How many of the records ahead they can be, at most.
    pub records: i64,
}

/// What one batch for the target holds. Its records are all of one epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub records: i32,
    /// The offsets of the first record and the last.
    pub span: (Offset, Offset),
    /// The records for which a sync is due, by their places in the batch.
    pub due: Vec<(i32, Offset)>,
    /// Past the last record, and past whatever after it is not to be copied.
    pub end: Cursor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setback {
    SourceTruncated,
    SourceRecreated,
    SourceOvertaken,
    TargetTruncated { expected: Offset, end: Offset },
    TargetRecreated,
}

impl Setback {
    /// No checkpoint may point past this in the copy.
    pub fn voids_from(self) -> Option<Offset> {
        match self {
            Self::TargetTruncated { end, .. } => Some(end),
            Self::TargetRecreated => Some(Offset(0)),
            _ => None,
        }
    }
}

impl Progress {
    /// With nothing known but the position, as when MirrorMaker 2 has stored it.
    pub fn at(offset: Offset) -> Self {
        let (position, syncs) = (Cursor { offset, epoch: None }, Syncs::new((Offset(0), Offset(0))));
        Self { position, source_id: None, target: None, target_end: Offset(0), syncs, strays: None }
    }

    pub fn is_placed(&self) -> bool {
        self.source_id.is_some() || self.position.offset > Offset(0)
    }

    /// Says where a partition that was never copied begins.
    pub fn place(&mut self, id: TopicId, offset: Offset) {
        (self.source_id, self.position.offset, self.syncs.origin.0) = (Some(id), offset, offset);
    }

    pub fn on_source_id(&mut self, id: TopicId) -> Option<Setback> {
        self.source_id.replace(id).filter(|&known| known != id)?;
        (self.position, self.syncs) = (Cursor::default(), Syncs::new((Offset(0), self.target_end)));
        self.strays = None;
        Some(Setback::SourceRecreated)
    }

    /// Takes in the source's latest epoch that is no later than the position's, and where that ends. `None` means that
    /// nothing is known to be left of what was read.
    pub fn on_epoch_end(&mut self, answer: Option<(LeaderEpoch, Offset)>) -> Option<Setback> {
        let (epoch, end) = answer.map_or((None, Offset(0)), |(epoch, end)| (Some(epoch), end));
        let has_our_epoch = epoch.is_some() && epoch >= self.position.epoch;
        if has_our_epoch && end >= self.position.offset {
            return None;
        }
        self.syncs.cut(|sync| sync.upstream >= end || sync.epoch > epoch);
        self.syncs.origin.0 = self.syncs.origin.0.min(end);
        if has_our_epoch {
            self.position.offset = end;
        } else {
            // Only the syncs tell where the records of the epochs that the source never had begin.
            self.rewind();
        }
        Some(Setback::SourceTruncated)
    }

    pub fn on_log_start(&mut self, start: Offset) -> Option<Setback> {
        (start > self.position.offset).then(|| {
            self.position = Cursor { offset: start, epoch: None };
            Setback::SourceOvertaken
        })
    }

    /// Takes in where the copy ends, as its leader says.
    pub fn on_target(&mut self, (id, epoch): (TopicId, LeaderEpoch), end: Offset) -> Option<Setback> {
        match self.target.replace((id, epoch)) {
            Some((known, _)) if known != id => {
                self.lose_copies(Offset(0));
                Some(Setback::TargetRecreated)
            }
            _ if end < self.target_end => Some(self.lose_copies(end)),
            None if self.position.offset == self.syncs.origin.0 => {
                (self.syncs.origin.1, self.target_end) = (end, end);
                None
            }
            _ => None,
        }
    }

    /// The target has taken the batch at `base`, if it says where.
    pub fn on_written(&mut self, base: Option<Offset>, manifest: &Manifest) -> Option<Setback> {
        let Manifest { records, span: (first, last), ref due, end } = *manifest;
        match base {
            Some(base) if base < self.target_end => return Some(self.lose_copies(base)),
            Some(base) => {
                self.count_strays(base, records);
                let sync =
                    |index, upstream| OffsetSync { upstream, downstream: base + i64::from(index), epoch: end.epoch };
                let goes_on = self.syncs.newest().is_some() && self.syncs.next() == (first, base);
                let opening = Some((0, first)).filter(|_| !goes_on);
                for (index, upstream) in opening.into_iter().chain(due.iter().copied().filter(|it| goes_on || it.0 > 0))
                {
                    self.syncs.note(sync(index, upstream));
                    self.syncs.keep_latest();
                }
                if self.syncs.may_follow(sync(records - 1, last)) {
                    self.syncs.note(sync(records - 1, last));
                }
                self.target_end = base + records.into();
            }
            None => self.target_end = self.target_end + records.into(),
        }
        self.position = end;
        None
    }

    /// Takes in where the source ends. No stray can be a copy of a record after that.
    pub fn on_source_end(&mut self, end: Offset) {
        self.strays.take_if(|_| end <= self.position.offset);
    }

    /// Where a group with this commit goes on in the copy.
    pub fn translate(&self, offset: Offset, epoch: Option<LeaderEpoch>) -> Offset {
        let translated = self.syncs.translate(offset, epoch);
        self.strays.map_or(translated, |strays| translated.min(strays.from))
    }

    fn count_strays(&mut self, base: Offset, written: i32) {
        let accounted = self.syncs.next().1;
        let known = self.strays.unwrap_or(Strays { from: accounted, records: 0 });
        let records = known.records.max(base - accounted) - i64::from(written);
        self.strays = (records > 0).then_some(Strays { from: known.from.min(accounted), records });
    }

    fn lose_copies(&mut self, end: Offset) -> Setback {
        self.syncs.cut(|sync| sync.downstream >= end);
        self.syncs.origin.1 = self.syncs.origin.1.min(end);
        self.rewind();
        Setback::TargetTruncated { expected: std::mem::replace(&mut self.target_end, end), end }
    }

    /// Goes back to just after the newest sync.
    fn rewind(&mut self) {
        self.position = Cursor { offset: self.syncs.next().0, epoch: self.syncs.newest().and_then(|sync| sync.epoch) };
    }
}
