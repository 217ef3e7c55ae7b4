//! All that was seen of one record, good or bad, for someone who holds its batch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use klamm_wire::batch::{Header, Record};
use klamm_wire::{Offset, TopicPartition};

use super::crossing::{Side, Whereabouts};
use super::fates::{Standing, Trail};
use super::label::shown;
use super::ledger::{Answer, Journey};
use super::print::Print;
use super::records::Part;
use super::stories::{At, Teller, Wanted};
use super::{Case, Fate, Finding, judge};
use crate::Cluster;
use crate::history::Deed;

/// Of the times that a record was polled, processed, served or committed past.
const MOST_READINGS: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Biography {
    /// `None` if no sending of it is remembered.
    pub outcome: Option<RecordOutcome>,
    /// From its first sending on, in the words of a [`Finding`]'s story. A copy's begin with its original's.
    pub clauses: Vec<String>,
    /// When the leader read the request that appended it, if that is known.
    pub read_at: Option<Duration>,
    /// When its producer heard that every in-sync replica has it.
    pub replicated_by: Option<Duration>,
    /// What readers and the mirror did with it, in either cluster.
    pub readings: Vec<(Duration, String)>,
    /// What else is wrong with it: it is duplicated, skipped or left behind, for instance.
    pub findings: Vec<Finding>,
    /// If it is a copy.
    pub original: Option<Whereabouts>,
    /// Of it, or the others of its original.
    pub copies: Vec<Whereabouts>,
    /// How many records had to be judged to say all this.
    pub records_judged: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordOutcome {
    Judged(Fate),
    /// By retention, DeleteRecords or compaction.
    Removed,
    /// Gone, and its application made up for that with another of the same id.
    Replaced,
    /// Not in the leader's log, and nobody was told that it is.
    Unacknowledged,
}

impl Cluster {
    /// `record` is one of `batch`, which a replica of the topic that now has this name holds or once held.
    pub fn biography(&self, partition: &TopicPartition, batch: &Header, record: &Record<'_>) -> Biography {
        self.biography_in(None, partition, batch, record)
    }

    /// As [`biography`](Self::biography), for a partition of the cluster with this name, or else of this one.
    pub fn biography_in(
        &self,
        cluster: Option<&str>,
        partition: &TopicPartition,
        batch: &Header,
        record: &Record<'_>,
    ) -> Biography {
        let (interceptions, is_wanted) = (self.interceptions(), self.family(Some(&partition.topic)));
        let number = self.clusters().position(|known| known.name() == cluster).unwrap_or_default();
        let (offset, print) = (record.offset, Print::of(batch, record));
        self.with_sides(&is_wanted, |sides, crossing| {
            let side = &sides[number];
            let Some(case) = side.case(partition) else { return Biography::default() };
            // From the first reign that lacked it, its offset is another record's.
            let usurper = case.past.reigns.iter().find(|it| it.epoch > batch.leader_epoch() && it.log_end <= offset);
            let held = case.log.as_ref().and_then(|log| log.record(offset));
            let is_held = held.is_some_and(|stored| stored.leader_epoch == batch.leader_epoch());
            let until = usurper.filter(|_| !is_held).map_or(Duration::MAX, |reign| reign.since);
            let trail = trail_of(case, offset, &print, is_held);
            let place = trail.and_then(|trail| case.judged.trails.iter().position(|it| std::ptr::eq(it, trail)));
            let passage = place.and_then(|place| crossing.original_of(number, partition, place, offset));

            let places = passage.map(|(lane, original)| lane.whereabouts(original, &sides));
            let abroad = places.iter().flat_map(|(original, copies)| copies.iter().chain([original]));
            let abroad = abroad.into_iter().find(|it| it.cluster != side.name());
            let mut wanted = [Some(abroad.map_or(Wanted::Nothing, |it| Wanted::At(&it.partition, it.offset))); 2];
            wanted[number] = Some(Wanted::At(partition, offset));
            let audit = judge(&sides, &crossing, &is_wanted, wanted, &interceptions);
            let mut biography = Biography { records_judged: audit.sent + audit.mirrored, ..Biography::default() };
            let Some(trail) = trail else { return biography };

            biography.outcome = Some(outcome(trail, &audit.findings));
            let is_flaw = |it: &Finding| it.fate.is_bad() && !matches!(it.fate, Fate::Lost | Fate::Dropped);
            biography.findings =
                audit.findings.into_iter().filter(|it| until == Duration::MAX && is_flaw(it)).collect();
            let mut stored = trail.sent.sendings().filter(|sending| sending.attempt.may_be_stored());
            if let (Some(only), None) = (stored.next(), stored.next()) {
                biography.read_at = if let Journey::Read(at) = only.attempt.journey { Some(at) } else { None };
            }
            let receipt = trail.receipts.iter().find(|it| it.offset == offset && it.acks == -1);
            biography.replicated_by = receipt.map(|receipt| receipt.at);
            biography.readings = readings(side, partition, (offset, &print), trail.sent.first.attempt.at..until);

            let story = |side: &Side<'_>, case, trail| {
                Teller::new(side, &interceptions, Wanted::Nothing).whole_story(Part { case, trail, source: None })
            };
            if let Some((lane, original)) = passage.filter(|(lane, _)| lane.to == number) {
                let (source, from) = (&sides[lane.from], &lane.source);
                let first = source.case(from).zip(original.trail);
                biography
                    .clauses
                    .extend(first.into_iter().flat_map(|(it, at)| story(source, it, &it.judged.trails[at])));
                let (offset, name, at) = (original.offset, source.name(), At(original.served_at));
                biography.clauses.push(format!("fetched by the mirror from offset {offset} of {from} in {name} {at}"));
            }
            biography.clauses.extend(story(side, case, trail));
            places.into_iter().for_each(|places| biography.follow(&sides, (side.name(), offset), places, &print));
            biography.readings.sort_by_key(|(at, _)| *at);
            biography.readings.truncate(MOST_READINGS);
            biography
        })
    }
}

impl Biography {
    /// Adds what has happened to the record in its other places. `here` is a cluster's name and an offset.
    fn follow(
        &mut self,
        sides: &[Side<'_>],
        here: (&str, Offset),
        (original, mut copies): (Whereabouts, Vec<Whereabouts>),
        print: &Print,
    ) {
        copies.retain(|copy| (&*copy.cluster, copy.offset) != here);
        if original.cluster == here.0 {
            self.readings.push((original.at, "fetched by the mirror".to_owned()));
        } else {
            self.original = Some(original);
        }
        for Whereabouts { cluster, partition, offset, at } in &copies {
            self.readings.push((*at, format!("copied to offset {offset} of {partition} in {cluster}")));
        }
        for Whereabouts { cluster, partition, offset, .. } in self.original.iter().chain(&copies) {
            let side = sides.iter().filter(|side| side.name() == cluster);
            let told = side.flat_map(|side| readings(side, partition, (*offset, print), Duration::ZERO..Duration::MAX));
            self.readings.extend(told.map(|(at, text)| (at, format!("at offset {offset} in {cluster}: {text}"))));
        }
        self.copies = copies;
    }
}

fn outcome(trail: &Trail<'_>, findings: &[Finding]) -> RecordOutcome {
    match trail.standing {
        Standing::Kept => RecordOutcome::Judged(Fate::Kept),
        Standing::Pending => RecordOutcome::Judged(Fate::Pending),
        Standing::Aborted => RecordOutcome::Judged(Fate::Aborted),
        Standing::Dropped => RecordOutcome::Judged(Fate::Dropped),
        Standing::Lost | Standing::Undone if trail.is_mirrors() || findings.iter().any(|it| it.fate == Fate::Lost) => {
            RecordOutcome::Judged(Fate::Lost)
        }
        Standing::Lost | Standing::Undone => RecordOutcome::Replaced,
        Standing::Removed => RecordOutcome::Removed,
        Standing::Absent => RecordOutcome::Unacknowledged,
    }
}

/// The log's own record has a known owner. Any other is known by its looks, and then by what was acknowledged.
fn trail_of<'a>(case: &'a Case<'a>, offset: Offset, print: &Print, is_held: bool) -> Option<&'a Trail<'a>> {
    let mut trails = case.judged.trails.iter();
    if is_held {
        return trails.find(|trail| trail.copies.iter().any(|(at, _)| *at == offset));
    }
    let is_alike = |sent: &Print| {
        (sent.content, sent.sequence) == (print.content, print.sequence)
            && print.timestamp.is_none_or(|time| sent.timestamp == Some(time))
    };
    let alike = || trails.clone().filter(|trail| trail.sent.sendings().any(|sending| is_alike(sending.print())));
    let is_unanswered =
        |trail: &&Trail<'_>| trail.sent.sendings().any(|it| !matches!(it.attempt.answer, Answer::Acknowledged { .. }));
    alike().find(|trail| trail.receipts.iter().any(|it| it.offset == offset)).or_else(|| alike().find(is_unanswered))
}

/// `during` is the time for which the offset was this record's.
fn readings(
    &Side { ledger, endings, .. }: &Side<'_>,
    wanted: &TopicPartition,
    (offset, print): (Offset, &Print),
    during: Range<Duration>,
) -> Vec<(Duration, String)> {
    let (mut told, mut groups) = (Vec::new(), BTreeMap::new());
    for entry in &ledger.history.entries {
        let (verb, partition, records) = match &entry.deed {
            Deed::Started(role) => {
                groups.insert(&*entry.client, role.group.as_deref());
                continue;
            }
            Deed::Polled { partition, records } => ("read", partition, records),
            Deed::Processed { partition, records } => ("processed", partition, records),
            _ => continue,
        };
        if partition == wanted && entry.at >= during.start && records.contains(&(offset, print.content)) {
            let group = groups.get(&*entry.client).copied().flatten();
            let group = group.map_or(String::new(), |group| format!(" of group {}", shown(group)));
            told.push((entry.at, format!("{verb} by {}{group}", entry.client)));
        }
    }
    let servings = ledger.servings.iter().filter(|it| it.partition == *wanted && (it.from..it.to).contains(&offset));
    told.extend(
        servings.filter(|it| during.contains(&it.at)).map(|it| (it.at, format!("fetched by {}", it.client.name))),
    );
    let mut past = BTreeSet::new();
    for commit in ledger.commits.iter().filter(|it| it.partition == *wanted && it.offset > offset) {
        if during.contains(&commit.at) && !past.contains(&commit.group) && endings.is_confirmed(commit) {
            past.insert(&commit.group);
            let text = format!("group {} committed offset {}, which is past it", shown(&commit.group), commit.offset);
            told.push((commit.at, text));
        }
    }
    told
}
