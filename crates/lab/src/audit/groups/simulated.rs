//! Groups of simulated applications, which tell the history what they polled and what they processed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::{Cause, Readable, Reading, Subject, wire};
use crate::audit::{Basis, GroupAudit};
use crate::history::{Deed, Entry, History, Move};

/// Records of one partition, each with the hash of its content.
type Work<'a> = (&'a TopicPartition, &'a [(Offset, u64)]);

/// How far one group has got in one partition.
#[derive(Default)]
pub(super) struct Progress<'a> {
    /// When the group first had the partition, if it meant to read it from the start.
    joined_from_start: Option<Duration>,
    /// Its first position.
    first: Option<Offset>,
    /// Where it stands, and when it was last moved.
    position: Option<Offset>,
    moved_at: Option<Duration>,
    /// One past the record that it last finished with for good.
    resumes: Option<Offset>,
    /// One past the furthest record that it was ever given or moved past.
    reach: Offset,
    /// A move whose end the next poll will show.
    moving: Option<(&'a str, Duration, Move)>,
    /// Ranges of offsets that moves went over, by their starts.
    jumps: BTreeMap<Offset, (Offset, Cause<'a>)>,
    /// By offset and content, with whether that holds for good: a transaction may yet be aborted.
    processed: BTreeMap<(Offset, u64), bool>,
    repeats: u64,
    /// The highest offset that it has processed since it was last moved.
    highest: Option<Offset>,
    late: Vec<(Offset, Offset)>,
    /// What each living member was given and has not finished with, and since when.
    in_hand: BTreeMap<&'a str, BTreeMap<Offset, Duration>>,
    abandoned: BTreeMap<Offset, Cause<'a>>,
}

/// By partition, and then by group.
type Groups<'a> = BTreeMap<&'a TopicPartition, BTreeMap<&'a str, Progress<'a>>>;

#[derive(Default)]
struct Member<'a> {
    group: Option<&'a str>,
    is_from_start: bool,
    partitions: BTreeSet<&'a TopicPartition>,
    /// What it has processed in its open transaction.
    transaction: Option<Vec<Work<'a>>>,
}

pub(super) fn follow<'a>(history: &'a History, is_current: impl Fn(&TopicPartition, Duration) -> bool) -> Groups<'a> {
    let mut groups = Groups::new();
    let mut members: BTreeMap<&str, Member<'a>> = BTreeMap::new();
    for Entry { at, client, deed } in &history.entries {
        if matches!(deed, Deed::Sent { .. } | Deed::Answered { .. }) {
            continue;
        }
        let (at, client) = (*at, &**client);
        let member = members.entry(client).or_default();
        // No member resets a group, so that entry bears the group's own name.
        let is_reset = matches!(deed, Deed::Moved { cause: Move::GroupReset, .. });
        let group = member.group.filter(|_| !is_reset).unwrap_or(client);
        let mut with = |partition: &'a TopicPartition, change: &mut dyn FnMut(&mut Progress<'a>)| {
            if is_current(partition, at) {
                change(groups.entry(partition).or_default().entry(group).or_default());
            }
        };
        match deed {
            Deed::Started(_) | Deed::Ended { .. } => {
                member.transaction = None;
                for partition in std::mem::take(&mut member.partitions) {
                    with(partition, &mut |it| it.abandon(client, at, false));
                }
                if let Deed::Started(role) = deed {
                    (member.group, member.is_from_start) = (role.group.as_deref(), role.is_from_start);
                }
            }
            Deed::Assigned(partitions) => {
                for partition in partitions {
                    with(partition, &mut |it| {
                        if member.is_from_start && it.first.is_none() {
                            it.joined_from_start.get_or_insert(at);
                        }
                    });
                }
            }
            Deed::Moved { partition, to, cause } => with(partition, &mut |it| it.on_moved(client, at, *cause, *to)),
            Deed::Polled { partition, records } => {
                member.partitions.insert(partition);
                with(partition, &mut |it| it.on_polled(client, at, records));
            }
            Deed::Processed { partition, records } => {
                with(partition, &mut |it| it.on_processed(records));
                match &mut member.transaction {
                    Some(processed) => processed.push((partition, records)),
                    None => with(partition, &mut |it| it.finish(client, records)),
                }
            }
            Deed::Began => member.transaction = Some(Vec::new()),
            Deed::Finishing { is_commit } => {
                for (partition, records) in member.transaction.take().unwrap_or_default() {
                    with(partition, &mut |it| match is_commit {
                        true => it.finish(client, records),
                        false => it.abandon(client, at, true),
                    });
                }
            }
            _ => {}
        }
    }
    groups
}

impl<'a> Progress<'a> {
    fn on_moved(&mut self, client: &'a str, at: Duration, how: Move, to: Option<Offset>) {
        (self.moving, self.moved_at, self.highest) = (Some((client, at, how)), Some(at), None);
        if let Some(to) = to {
            self.arrive(to);
            self.resumes = Some(to);
        }
    }

    fn arrive(&mut self, to: Offset) {
        let from = self.resumes.map_or(self.reach, |resumes| resumes.min(self.reach));
        if let Some((client, at, how)) = self.moving.take().filter(|_| to > from) {
            self.jumps.insert(from, (to, Cause::Moved { client, at, how, to }));
            if self.first.is_none() && how != Move::Reset {
                // A group that begins at a chosen place never meant to read what lies before it.
                self.joined_from_start = None;
            }
        }
        self.first.get_or_insert(to);
        (self.position, self.reach) = (Some(to), self.reach.max(to));
    }

    fn on_polled(&mut self, client: &'a str, at: Duration, records: &[(Offset, u64)]) {
        let (Some((first, _)), Some((last, _))) = (records.first(), records.last()) else { return };
        self.arrive(*first);
        self.reach = self.reach.max(last.next());
        self.in_hand.entry(client).or_default().extend(records.iter().map(|(offset, _)| (*offset, at)));
    }

    fn on_processed(&mut self, records: &[(Offset, u64)]) {
        for &record @ (offset, _) in records {
            let known = self.processed.len();
            self.processed.entry(record).or_default();
            if self.processed.len() == known {
                self.repeats += 1;
            } else {
                let is_due = self.first.is_some_and(|first| offset >= first) && self.jump_over(offset).is_none();
                self.late.extend(self.highest.filter(|it| is_due && *it > offset).map(|highest| (offset, highest)));
            }
            self.highest = self.highest.max(Some(offset));
        }
    }

    fn finish(&mut self, client: &'a str, records: &[(Offset, u64)]) {
        let Some(next) = records.last().map(|(offset, _)| offset.next()) else { return };
        self.processed.extend(records.iter().map(|record| (*record, true)));
        self.in_hand.entry(client).and_modify(|held| *held = held.split_off(&next));
        (self.position, self.resumes) = (Some(next), Some(next));
    }

    fn abandon(&mut self, client: &'a str, at: Duration, is_abort: bool) {
        let Some(held) = self.in_hand.remove(client).filter(|held| !held.is_empty()) else { return };
        let cause = |(offset, polled_at)| (offset, Cause::Abandoned { client, polled_at, at, is_abort });
        self.abandoned.extend(held.into_iter().map(cause));
        self.position = self.resumes;
    }

    fn jump_over(&self, offset: Offset) -> Option<Cause<'a>> {
        self.jumps.range(..=offset).rfind(|(_, (to, _))| *to > offset).map(|(_, (_, cause))| *cause)
    }

    pub fn judge<'s>(&self, subject: &Subject<'s>) -> Reading<'s>
    where
        'a: 's,
    {
        let counts = GroupAudit {
            delivered: self.processed.len() as u64,
            redelivered: self.repeats,
            read_aborted: self.processed.keys().filter(|(offset, _)| subject.is_aborted(*offset)).count() as u64,
            ..GroupAudit::on(Basis::History)
        };
        let joined = self.joined_from_start.filter(|_| subject.is_complete);
        let start = joined.map(|at| subject.case.past.start_before(at)).into_iter().chain(self.first).min();
        let commit = subject.committed().filter(|commit| self.moved_at.is_none_or(|moved| commit.at >= moved));
        let frontier = self.position.max(commit.map(|commit| commit.offset));
        // The group may have members from outside too.
        let served = wire::Coverage::of(subject.servings.iter().copied());
        let is_passed_over = |record: &&Readable<'_>| {
            self.processed.get(&(record.offset, record.print.content)) != Some(&true)
                && !self.in_hand.values().any(|held| held.contains_key(&record.offset))
                && !served.contains(record.offset)
        };
        let due = start.zip(frontier).map_or(&[][..], |(start, frontier)| subject.between(start, frontier));
        let skipped =
            due.iter().filter(is_passed_over).filter_map(|record| Some((*record, self.cause(subject, record)?)));
        Reading { counts, skipped: skipped.collect(), late: self.late.clone() }
    }

    fn cause(&self, subject: &Subject<'_>, record: &Readable<'_>) -> Option<Cause<'a>> {
        let offset = record.offset;
        let mut others = self.processed.range((offset, 0)..=(offset, u64::MAX));
        let replaced = others.any(|((_, content), _)| *content != record.print.content).then_some(Cause::Replaced);
        let known = self.abandoned.get(&offset).copied().or(self.jump_over(offset)).or(replaced);
        known.or((!subject.may_be_compacted(record)).then_some(Cause::NeverPolled))
    }
}
