//! Positions, syncs and checkpoints, against two logs that lose their ends and are recreated, and a mirror that crashes.

use klamm_wire::{LeaderEpoch, Offset, TopicId, TopicPartition};
use proptest::prelude::*;

use super::cases;
use crate::checkpoints::{Checkpoint, Checkpoints};
use crate::formats;
use crate::progress::{Cursor, Manifest, Progress, Setback};
use crate::syncs::{OffsetSync, Syncs};

#[derive(Clone, Debug)]
enum Step {
    Append {
        gap: i64,
        records: i64,
    },
    Copy {
        records: usize,
        is_acknowledged: bool,
    },
    Save,
    Crash,
    /// A group commits after so many of the source's records, counted from the end.
    Commit(usize),
    Checkpoint,
    TruncateSource(i64),
    RecreateSource,
    TruncateTarget(usize),
    RecreateTarget,
}

#[derive(Clone, Copy, Debug)]
struct Original {
    offset: Offset,
    epoch: LeaderEpoch,
    /// Rises, and is never used again.
    number: usize,
}

#[derive(Debug)]
struct World {
    source: Vec<Original>,
    source_end: Offset,
    /// Each epoch with its start.
    epochs: Vec<(LeaderEpoch, Offset)>,
    ids: (TopicId, TopicId),
    numbers: usize,
    /// The numbers of the originals.
    target: Vec<usize>,
    has_lost_copies: bool,
    progress: Progress,
    stored: Vec<u8>,
    checkpoints: Checkpoints,
    /// With the first number that the group has not read.
    commit: Option<(Cursor, usize)>,
    /// That number, for the latest commit that was translated.
    promised: usize,
}

fn partition() -> TopicPartition {
    TopicPartition::new("t", 0)
}

impl World {
    fn new() -> Self {
        let (ids, mut progress) = ((TopicId(1), TopicId(1)), Progress::at(Offset(0)));
        progress.place(ids.0, Offset(0));
        progress.on_target((ids.1, LeaderEpoch(0)), Offset(0));
        Self {
            source: Vec::new(),
            source_end: Offset(0),
            epochs: vec![(LeaderEpoch(0), Offset(0))],
            ids,
            numbers: 0,
            target: Vec::new(),
            has_lost_copies: false,
            stored: formats::position("a", &partition(), &progress).1,
            progress,
            checkpoints: Checkpoints::default(),
            commit: None,
            promised: 0,
        }
    }

    fn take(&mut self, step: &Step) {
        let epoch = self.epochs[self.epochs.len() - 1].0;
        match *step {
            Step::Append { gap, records } => {
                for _ in 0..records {
                    self.source.push(Original { offset: self.source_end + gap, epoch, number: self.numbers });
                    (self.source_end, self.numbers) = (self.source_end + gap + 1, self.numbers + 1);
                }
            }
            Step::Copy { records, is_acknowledged } => self.copy(records, is_acknowledged),
            Step::Save => self.stored = formats::position("a", &partition(), &self.progress).1,
            Step::Crash => {
                self.progress = formats::read_position(&self.stored).unwrap();
                let furthest = self.checkpoints.furthest(&partition()).unwrap_or_default();
                self.progress.target_end = self.progress.target_end.max(furthest);
            }
            Step::Commit(unread) => {
                let last = self.source.iter().rev().nth(unread);
                let commit =
                    |it: &Original| (Cursor { offset: it.offset.next(), epoch: Some(it.epoch) }, it.number + 1);
                self.commit = last.map(commit).or(self.commit);
            }
            Step::Checkpoint => self.checkpoint(),
            Step::TruncateSource(offsets) => {
                self.source_end = Offset((self.source_end.0 - offsets).max(0));
                self.source.retain(|original| original.offset < self.source_end);
                self.epochs.retain(|&(_, start)| start < self.source_end);
                self.epochs.push((epoch.next(), self.source_end));
            }
            Step::RecreateSource => {
                (self.source, self.source_end, self.commit) = (Vec::new(), Offset(0), None);
                (self.epochs, self.ids.0) = (vec![(LeaderEpoch(0), Offset(0))], TopicId(self.ids.0.0 + 1));
            }
            Step::TruncateTarget(records) => {
                self.target.truncate(self.target.len().saturating_sub(records));
                self.has_lost_copies = true;
            }
            Step::RecreateTarget => (self.target, self.ids.1) = (Vec::new(), TopicId(self.ids.1.0 + 1)),
        }
    }

    /// A setback is stored before anything else happens.
    fn on(&mut self, setback: Option<Setback>) {
        if let Some(setback) = setback {
            setback.voids_from().into_iter().for_each(|end| self.checkpoints.lower(&partition(), end));
            self.take(&Step::Save);
        }
    }

    fn verify_target(&mut self) {
        let setback = self.progress.on_target((self.ids.1, LeaderEpoch(0)), Offset(self.target.len() as i64));
        self.on(setback);
    }

    fn copy(&mut self, records: usize, is_acknowledged: bool) {
        self.verify_target();
        let setback = self.progress.on_source_id(self.ids.0);
        self.on(setback);
        while let Some(epoch) = self.progress.position.epoch {
            let later = self.epochs.partition_point(|&(known, _)| known <= epoch);
            let end = self.epochs.get(later).map_or(self.source_end, |&(_, start)| start);
            // A leader whose epochs are all later says where the first of them starts.
            let found = later.checked_sub(1).map_or(epoch, |at| self.epochs[at].0);
            let Some(setback) = self.progress.on_epoch_end(Some((found, end))) else { break };
            self.on(Some(setback));
        }
        let ahead = self.source.iter().filter(|original| original.offset >= self.progress.position.offset);
        let epoch = ahead.clone().next().map(|first| first.epoch);
        let batch: Vec<_> = ahead.take_while(|it| Some(it.epoch) == epoch).take(records).collect();
        if let (Some(first), Some(last)) = (batch.first(), batch.last()) {
            let due = (0..).zip(&batch).filter(|(_, it)| it.number % 4 == 0).map(|(at, it)| (at, it.offset)).collect();
            let (span, end) = ((first.offset, last.offset), Cursor { offset: last.offset.next(), epoch });
            let (base, manifest) =
                (Offset(self.target.len() as i64), Manifest { records: batch.len() as i32, span, due, end });
            self.target.extend(batch.iter().map(|original| original.number));
            if !is_acknowledged {
                return self.take(&Step::Crash);
            }
            assert_eq!(self.progress.on_written(Some(base), &manifest), None);
        }
        self.progress.on_source_end(self.source_end);
        for original in self.source.iter().filter(|original| original.offset < self.progress.position.offset) {
            assert!(self.target.contains(&original.number), "{original:?} is behind the position, and has no copy");
        }
    }

    fn checkpoint(&mut self) {
        self.verify_target();
        let Some((Cursor { offset: upstream, epoch }, unread)) = self.commit else { return };
        let (downstream, before) = (self.progress.translate(upstream, epoch), self.checkpoints.view().pop());
        let (group, metadata) = Default::default();
        self.checkpoints.offer(Checkpoint { group, partition: partition(), upstream, downstream, metadata });
        self.checkpoints.on_written();
        let now = self.checkpoints.view().remove(0);
        assert!(before.is_none_or(|old| now.downstream >= old.downstream || upstream < old.upstream));
        self.promised = unread;
        // A failover at this moment misses no record that the target has.
        if !self.has_lost_copies {
            self.require_unread_after(downstream, |number| self.target.contains(&number));
        }
    }

    fn require_unread_after(&self, downstream: Offset, counts: impl Fn(usize) -> bool) {
        for original in self.source.iter().filter(|it| it.number >= self.promised && counts(it.number)) {
            assert!(self.target[downstream.0 as usize..].contains(&original.number), "{downstream} skips {original:?}");
        }
    }
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..3i64, 1..12i64).prop_map(|(gap, records)| Step::Append { gap: gap / 2, records }),
        10 => (1..10usize, prop::bool::weighted(0.9))
            .prop_map(|(records, is_acknowledged)| Step::Copy { records, is_acknowledged }),
        2 => Just(Step::Save),
        2 => Just(Step::Crash),
        4 => (0..15usize).prop_map(Step::Commit),
        5 => Just(Step::Checkpoint),
        2 => (0..15i64).prop_map(Step::TruncateSource),
        1 => prop_oneof![Just(Step::RecreateSource), Just(Step::RecreateTarget), (1..15usize).prop_map(Step::TruncateTarget)],
    ]
}

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn every_record_is_copied_and_no_checkpoint_skips_one(steps in prop::collection::vec(steps(), 0..60)) {
        let mut world = World::new();
        steps.iter().for_each(|step| world.take(step));
        (0..=world.epochs.len()).for_each(|_| world.copy(usize::MAX, true));
        prop_assert!(world.source.iter().all(|original| world.target.contains(&original.number)));
        let last = world.checkpoints.furthest(&partition());
        last.into_iter().for_each(|downstream| world.require_unread_after(downstream, |_| true));
        if world.progress.position.offset == world.source_end {
            prop_assert_eq!(world.progress.strays, None);
        }
    }
}

fn sync(upstream: i64, downstream: i64) -> OffsetSync {
    OffsetSync { upstream: Offset(upstream), downstream: Offset(downstream), epoch: None }
}

#[test]
fn translation_takes_the_newest_sync_at_or_below_and_never_extrapolates() {
    let mut syncs = Syncs::new((Offset(0), Offset(7)));
    for kept in [sync(3, 7), sync(101, 60)] {
        syncs.note(kept);
        syncs.keep_latest();
    }
    let translated = [0, 3, 4, 100, 101, 5000].map(|offset| syncs.translate(Offset(offset), None).0);
    assert_eq!(translated, [7, 7, 8, 8, 60, 61]);
}

#[test]
fn syncs_stay_few_and_what_is_read_again_grows_only_with_the_lag() {
    let (mut syncs, end) = (Syncs::new((Offset(0), Offset(0))), 100_000);
    for offset in 0..end {
        syncs.note(sync(offset, offset));
        syncs.keep_latest();
        assert!(syncs.kept().len() < 256);
    }
    for offset in (0..end).step_by(97).chain(end - 50..end) {
        let again = offset - syncs.translate(Offset(offset), None).0;
        assert!((0..=(end - offset) / 2).contains(&again), "{again} at {offset}");
    }
}
