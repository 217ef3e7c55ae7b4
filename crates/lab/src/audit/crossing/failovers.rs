//! What each failover has cost: the records left behind, those read twice or skipped, and the time without service.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::readers::{Atlas, Reader, Spot, readers};
use super::tally::torn;
use super::{Crossing, FailoverAudit, FailoverGroup, Handover, RecordSpan, Side, Traveller};
use crate::audit::label::shown;
use crate::audit::ledger::Answer;
use crate::audit::stories::{Reread, Teller};
use crate::audit::{Audit, GroupAudit};

/// For each cluster and failback.
const MOST_SPANS: usize = 10_000;

/// Whether a group's dealings with a record are judged here, and not by what its own cluster has seen.
pub(in crate::audit) type Settled<'a> = &'a dyn Fn(&str, &TopicPartition, Offset, u64) -> bool;

type Leap<'a> = (&'a TopicPartition, Range<Offset>);

/// What groups have done across the failovers so far.
#[derive(Default)]
pub(in crate::audit) struct Aftermath<'a> {
    atlas: Atlas<'a>,
    readers: BTreeMap<&'a str, Reader<'a>>,
    /// When each group first read each original, on each side.
    firsts: BTreeMap<&'a str, BTreeMap<Spot<'a>, [Option<Duration>; 2]>>,
    /// By group and original: the failover that skipped it, the place that was passed, and where the group went on.
    skips: BTreeMap<&'a str, BTreeMap<Spot<'a>, (usize, Spot<'a>, Offset)>>,
    /// By side and group: when a failover or the mirror last told it where to go on there.
    arrivals: BTreeMap<(usize, &'a str), Duration>,
    /// By side and group: the offsets that failovers have taken it past.
    leaps: BTreeMap<(usize, &'a str), Vec<Leap<'a>>>,
}

impl<'a> Aftermath<'a> {
    pub fn of(sides: &'a [Side<'a>], crossing: &'a Crossing) -> Self {
        let mut arrivals = BTreeMap::new();
        for (number, side) in sides.iter().enumerate().filter(|_| !crossing.routes.is_empty()) {
            let synced = side.ledger.commits.iter().filter(|commit| commit.client.is_mirror);
            arrivals.extend(synced.map(|commit| ((number, &*commit.group), commit.at)));
        }
        if crossing.handovers.is_empty() && arrivals.is_empty() {
            return Self::default();
        }
        let mut all = Self { atlas: Atlas::of(crossing), readers: readers(sides), arrivals, ..Self::default() };
        for (group, reader) in &all.readers {
            let firsts = all.firsts.entry(group).or_default();
            for (at, spot) in &reader.read {
                firsts.entry(all.atlas.original(*spot)).or_default()[spot.shelf.0].get_or_insert(*at);
            }
        }
        // What is missing from the ledgers may only have been forgotten.
        let is_complete = sides.iter().all(|side| side.ledger.forgotten_before.is_none());
        for (number, handover) in crossing.handovers.iter().enumerate() {
            for group in all.moved_by(handover) {
                let arrival = all.arrivals.entry((handover.to, group)).or_default();
                *arrival = handover.ended.max(*arrival);
                all.find_skips(group, &sides[handover.to], (number, handover), stay(crossing, number), is_complete);
            }
        }
        all
    }

    /// The groups that had a position on the old cluster, or were given one on the new.
    fn moved_by(&self, handover: &Handover) -> Vec<&'a str> {
        let moved = self.readers.iter().filter(|(group, reader)| {
            reader.was_on(handover.from, handover.ended) || handover.given.iter().any(|(given, ..)| given == *group)
        });
        moved.map(|(group, _)| *group).collect()
    }

    fn find_skips(
        &mut self,
        group: &'a str,
        side: &'a Side<'a>,
        (number, handover): (usize, &Handover),
        during: Range<Duration>,
        is_complete: bool,
    ) {
        let Self { atlas, readers, firsts, skips, leaps, .. } = self;
        let reader = &readers[group];
        for case in &side.cases {
            let shelf = (handover.to, &case.partition);
            let (Some(log), Some(resumed)) = (case.remains().0, reader.resumed(shelf, during.clone())) else {
                continue;
            };
            let own = reader.due_from(shelf, handover.began.saturating_sub(Duration::from_nanos(1)));
            leaps.entry((handover.to, group)).or_default().push((&case.partition, own.unwrap_or_default()..resumed));
            let mut floors = BTreeMap::from([(shelf, own)]);
            let passed = log.records.iter().take_while(|record| is_complete && record.offset < resumed);
            for record in passed.filter(|record| record.status.is_readable()) {
                let spot = Spot { shelf, offset: record.offset, content: record.print.content };
                let original = atlas.original(spot);
                let is_ahead = |it: Spot<'_>| it.shelf == shelf && it.offset >= resumed;
                if firsts[group].contains_key(&original)
                    || atlas.aborted.contains(&original)
                    || atlas.places(original).any(is_ahead)
                {
                    continue;
                }
                let place = atlas.places(original).filter(|it| it.shelf.0 == handover.from).last().unwrap_or(spot);
                let floor = *floors.entry(place.shelf).or_insert_with(|| reader.due_from(place.shelf, handover.ended));
                if floor.is_some_and(|floor| place.offset >= floor) {
                    skips.entry(group).or_default().entry(original).or_insert((number, spot, resumed));
                }
            }
        }
    }

    /// Whether a failover took the group past the record, or it had read it on the other side before it came to this.
    pub fn settles(&self, side: usize, group: &str, partition: &TopicPartition, offset: Offset, content: u64) -> bool {
        let Some(arrival) = self.arrivals.get(&(side, group)) else { return false };
        let original = self.atlas.original(Spot { shelf: (side, partition), offset, content });
        let first = self.firsts.get(group).and_then(|firsts| firsts.get(&original)?[1 - side]);
        let mut leaps = self.leaps.get(&(side, group)).into_iter().flatten();
        first.is_some_and(|at| at <= *arrival)
            || self.skips.get(group).is_some_and(|skips| skips.contains_key(&original))
            || leaps.any(|(known, over)| *known == partition && over.contains(&offset))
    }

    /// Adds to the counts of the groups, so those come first. `tellers` has one for each side that is audited.
    pub fn tally(
        &self,
        sides: &'a [Side<'a>],
        crossing: &'a Crossing,
        audit: &mut Audit,
        tellers: &mut [Option<Teller<'_>>],
    ) {
        for (number, handover @ &Handover { from, to, is_back, began, ended, .. }) in
            crossing.handovers.iter().enumerate()
        {
            let during = stay(crossing, number);
            let mut report = FailoverAudit {
                from: sides[from].name().to_owned(),
                to: sides[to].name().to_owned(),
                is_back,
                began_ms: began.as_millis() as u64,
                ended_ms: handover.has_ended.then_some(ended.as_millis() as u64),
                writers_without_service_ms: writers_pause(&sides[from], &sides[to], &during),
                readers_without_service_ms: self.readers_pause(handover, &during),
                ..FailoverAudit::default()
            };
            if let Some(teller) = &mut tellers[from] {
                let travellers = Traveller::all(sides, crossing, from).filter(|it| !it.trail.is_mirrors());
                let travellers = travellers.filter(|it| it.trail.receipts.iter().any(|receipt| receipt.at <= ended));
                for traveller in travellers.clone().filter(|it| !it.was_abroad(ended) && it.is_owed(ended)) {
                    let arrival = traveller.copies().find(|copy| copy.is_held());
                    report.left_behind += 1;
                    report.arrived_later += u64::from(arrival.is_some());
                    teller.of_left_behind(traveller, began..=ended, arrival);
                }
                report.torn = torn(travellers, ended).count() as u64;
            }
            if let Some(teller) = &mut tellers[to] {
                let judge = |group| self.tally_group(group, sides, crossing, number, audit, teller);
                report.groups = self.moved_by(handover).into_iter().map(judge).collect();
            }
            report.read_twice = report.groups.iter().map(|group| group.read_twice).sum();
            report.skipped = report.groups.iter().map(|group| group.skipped).sum();
            if is_back {
                report.only_in =
                    [from, to].into_iter().flat_map(|side| only_in(sides, crossing, side, ended)).collect();
            }
            audit.left_behind += report.left_behind;
            audit.read_twice += report.read_twice;
            audit.failovers.push(report);
        }
    }

    fn tally_group(
        &self,
        group: &'a str,
        sides: &'a [Side<'a>],
        crossing: &'a Crossing,
        number: usize,
        audit: &mut Audit,
        teller: &mut Teller<'_>,
    ) -> FailoverGroup {
        let (&Handover { from, to, began, .. }, during) = (&crossing.handovers[number], stay(crossing, number));
        let mut report = FailoverGroup { group: shown(group), ..FailoverGroup::default() };
        let about = |spot: Spot<'a>| {
            let (side, partition) = (&sides[to], spot.shelf.1);
            let (Spot { offset, content, .. }, lane) = (spot, crossing.reaching(to, partition));
            Reread { group, side, partition, offset, content, lane, left: &sides[from], began }
        };
        let mut seen = BTreeSet::new();
        for &(at, spot) in self.readers[group].read.iter().filter(|(at, it)| it.shelf.0 == to && during.contains(at)) {
            let original = self.atlas.original(spot);
            let firsts = self.firsts[group][&original];
            let Some(before) = firsts[from].filter(|before| *before <= at && seen.insert(original)) else { continue };
            report.read_twice += 1;
            teller.of_read_twice(about(spot), before, at, self.readers[group].resumed(spot.shelf, during.clone()));
            // Its own cluster has taken it for a first delivery.
            if firsts[to] == Some(at) {
                let counts = counts(audit, &report.group, &sides[to], spot.shelf.1);
                (counts.delivered, counts.redelivered) = (counts.delivered.saturating_sub(1), counts.redelivered + 1);
            }
        }
        let skips = self.skips.get(group).into_iter().flat_map(BTreeMap::values);
        for &(_, spot, resumed) in skips.filter(|(by, ..)| *by == number) {
            report.skipped += 1;
            counts(audit, &report.group, &sides[to], spot.shelf.1).skipped += 1;
            teller.of_skipped_abroad(about(spot), resumed);
        }
        report
    }

    fn readers_pause(&self, &Handover { from, to, ended, .. }: &Handover, during: &Range<Duration>) -> Option<u64> {
        let moved = || self.readers.values().filter(|reader| reader.times(from).any(|at| at <= ended));
        pause(moved().flat_map(|it| it.times(from)), moved().flat_map(|it| it.times(to)), during)
    }
}

/// From the beginning of a failover to that of the next.
fn stay(crossing: &Crossing, number: usize) -> Range<Duration> {
    crossing.handovers[number].began..crossing.handovers.get(number + 1).map_or(Duration::MAX, |next| next.began)
}

fn counts<'a>(audit: &'a mut Audit, group: &str, side: &Side<'_>, partition: &TopicPartition) -> &'a mut GroupAudit {
    let (topic, cluster) = (&*partition.topic, Some(side.name()));
    let is_it = |it: &GroupAudit| (&*it.group, &*it.topic, it.cluster.as_deref()) == (group, topic, cluster);
    let place = audit.groups.iter().position(is_it).unwrap_or_else(|| {
        let (group, topic, cluster) = (group.to_owned(), topic.to_owned(), cluster.map(str::to_owned));
        audit.groups.push(GroupAudit { group, topic, cluster, ..GroupAudit::default() });
        audit.groups.len() - 1
    });
    &mut audit.groups[place]
}

fn writers_pause(old: &Side<'_>, new: &Side<'_>, during: &Range<Duration>) -> Option<u64> {
    fn acknowledgements<'a>(side: &Side<'a>) -> impl Iterator<Item = (&'a str, Duration)> + use<'a> {
        side.ledger.attempts.iter().filter(|it| !it.client.is_mirror).filter_map(|it| match it.answer {
            Answer::Acknowledged { at, .. } => Some((&*it.client.name, at)),
            _ => None,
        })
    }
    let writers = BTreeSet::from_iter(acknowledgements(old).map(|(name, _)| name));
    let moved = acknowledgements(new).filter(|(name, _)| writers.contains(name));
    pause(acknowledgements(old).map(|(_, at)| at), moved.map(|(_, at)| at), during)
}

/// In milliseconds, from the last service on the old cluster to the first on the new one.
fn pause(
    old: impl Iterator<Item = Duration>,
    new: impl Iterator<Item = Duration>,
    during: &Range<Duration>,
) -> Option<u64> {
    let first = new.filter(|at| during.contains(at)).min()?;
    Some((first - old.filter(|at| *at <= first).max()?).as_millis() as u64)
}

/// The records of a side that the other lacked at this time: originals without a copy, and copies of what was lost.
fn only_in(sides: &[Side<'_>], crossing: &Crossing, side: usize, at: Duration) -> Vec<RecordSpan> {
    let mut spans = Vec::new();
    for case in &sides[side].cases {
        let is_alone = |it: &Traveller<'_>| {
            let is_stored = it.trail.readable().next().is_some() && it.trail.sent.first.attempt.at <= at;
            is_stored && !it.trail.is_mirrors() && !it.was_abroad(at) && it.is_owed(at)
        };
        let own = Traveller::in_case(sides, crossing, side, case).filter(is_alone).filter_map(Traveller::offset);
        let orphans = crossing.reaching(side, &case.partition).into_iter().flat_map(|lane| {
            let trails = sides[lane.from].case(&lane.source).map_or(&[][..], |case| &case.remains().1.trails);
            let lost = lane.originals.iter().filter(move |original| {
                let is_kept = original.trail.is_some_and(|trail| trails[trail].readable().next().is_some());
                original.status.is_none() && !is_kept && !original.is_aborted
            });
            lost.filter_map(move |original| lane.held(original).find(|copy| copy.arrived_at <= at)?.offset)
        });
        let offsets = Vec::from_iter(BTreeSet::from_iter(own.chain(orphans)));
        spans.extend(offsets.chunk_by(|one, next| one.next() == *next).map(|run| RecordSpan {
            cluster: sides[side].name().to_owned(),
            topic: case.partition.topic.to_string(),
            partition: case.partition.index,
            first: run[0].0,
            last: run[run.len() - 1].0,
        }));
    }
    spans.truncate(MOST_SPANS);
    spans
}
