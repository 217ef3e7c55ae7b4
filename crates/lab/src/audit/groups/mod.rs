//! Compares what each group has read of a partition with what the leader's log holds.
//!
//! A record is skipped once its group has gone past it without processing it. One that the group has yet to reach,
//! or that a living member holds, is not.

mod simulated;
mod testified;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::crossing::{Settled, Side};
use super::fates::{Standing, Trail};
use super::label::shown;
use super::ledger::{Commit, Lookup, Serving};
use super::print::{Print, Status};
use super::stories::Teller;
use super::{Audit, Basis, Case, GroupAudit};
use crate::history::{Deed, Move};

/// Each commit with whether it is confirmed.
type CommitsByGroup<'a> = BTreeMap<&'a str, Vec<(&'a Commit, bool)>>;

/// One group and one partition, with what the wire shows of them.
pub(super) struct Subject<'a> {
    pub case: &'a Case<'a>,
    pub group: &'a str,
    /// Each with whether its client heard that it holds.
    pub commits: &'a [(&'a Commit, bool)],
    /// To the outside clients that speak for the group.
    pub servings: Vec<&'a Serving>,
    /// Whether one of those clients also speaks for another group, so that any serving may be that one's.
    has_shared_client: bool,
    /// The first OffsetFetch that found an offset.
    resumed: Option<&'a Lookup>,
    /// In the order of their offsets.
    readable: &'a [Readable<'a>],
    /// Whether the ledger reaches back to the beginning.
    is_complete: bool,
}

impl<'a> Subject<'a> {
    fn committed(&self) -> Option<&'a Commit> {
        self.commits.iter().rfind(|(_, holds)| *holds).map(|(commit, _)| *commit)
    }

    fn between(&self, from: Offset, to: Offset) -> &'a [Readable<'a>] {
        let [from, to] = [from, to.max(from)].map(|bound| self.readable.partition_point(|it| it.offset < bound));
        &self.readable[from..to]
    }

    fn is_aborted(&self, offset: Offset) -> bool {
        self.case.remains().0.and_then(|log| log.record(offset)).is_some_and(|it| it.status == Status::Aborted)
    }

    /// A tombstone may have gone from one leader before the value that it deletes has gone from the next.
    fn may_be_compacted(&self, record: &Readable<'_>) -> bool {
        let compaction = self.case.remains().1.compaction.as_ref();
        compaction.is_some_and(|it| record.print.is_tombstone || it.explains(record.offset, record.print))
    }
}

/// A record that a consumer can be given, or could until retention took it.
#[derive(Clone, Copy)]
pub(super) struct Readable<'a> {
    pub offset: Offset,
    pub trail: Option<&'a Trail<'a>>,
    print: &'a Print,
}

/// Why a group went past a record.
#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    /// A member's position jumped.
    Moved {
        client: &'a str,
        at: Duration,
        how: Move,
        to: Offset,
    },
    /// A member was given it, and its process or its transaction ended first.
    Abandoned {
        client: &'a str,
        polled_at: Duration,
        at: Duration,
        is_abort: bool,
    },
    /// The group processed another record at that offset.
    Replaced,
    NeverPolled,
    NeverServed,
    NotTestified,
}

#[derive(Default)]
struct Reading<'a> {
    counts: GroupAudit,
    skipped: Vec<(Readable<'a>, Cause<'a>)>,
    /// Each record that was first processed after a later one, with that one's offset.
    late: Vec<(Offset, Offset)>,
}

pub(super) fn tally<'a>(side: &'a Side<'a>, is_settled: Settled<'_>, audit: &mut Audit, teller: &mut Teller<'_>) {
    let (cases, ledger, endings) = (&side.cases, side.ledger, side.endings);
    let is_current = |partition: &TopicPartition, at| at >= ledger.chronicle.born(&partition.topic);
    let mut commits: BTreeMap<&TopicPartition, CommitsByGroup<'_>> = BTreeMap::new();
    for it in ledger.commits.iter().filter(|it| !it.client.is_mirror && is_current(&it.partition, it.at)) {
        commits.entry(&it.partition).or_default().entry(&it.group).or_default().push((it, endings.is_confirmed(it)));
    }
    let mut servings: BTreeMap<&TopicPartition, Vec<&Serving>> = BTreeMap::new();
    for serving in ledger.servings.iter().filter(|serving| is_current(&serving.partition, serving.at)) {
        servings.entry(&serving.partition).or_default().push(serving);
    }
    let mut resumed: BTreeMap<(&TopicPartition, &str), &Lookup> = BTreeMap::new();
    for lookup in ledger.lookups.iter().filter(|it| it.offset.is_some() && is_current(&it.partition, it.at)) {
        resumed.entry((&lookup.partition, &lookup.group)).or_insert(lookup);
    }
    let roles = ledger.history.entries.iter().filter_map(|entry| match &entry.deed {
        Deed::Started(role) => role.group.as_deref(),
        _ => None,
    });
    let simulated: BTreeSet<&str> = roles.collect();
    let mut progress = simulated::follow(&ledger.history, is_current);
    let (testified, strangers) = testified::resolve(cases, ledger);
    audit.unmatched += strangers;

    let mut totals: BTreeMap<(&str, &str), GroupAudit> = BTreeMap::new();
    for case in cases.iter().filter(|case| case.state.is_some()) {
        let partition = &case.partition;
        let (commits, served) = (commits.remove(partition).unwrap_or_default(), servings.get(partition));
        let progress = progress.remove(partition).unwrap_or_default();
        let mut servings_of: BTreeMap<&str, Vec<&Serving>> = BTreeMap::new();
        for (group, members) in &ledger.members {
            let own = served.into_iter().flatten().filter(|serving| members.contains_key(&serving.client.key));
            servings_of.insert(group, own.copied().collect());
        }
        // Fetch names no group. Of those that share a client, only the ones that commit here are known to read here.
        let shares_a_client = |group: &str, other: &str| {
            let [own, others] = [group, other].map(|group| ledger.members.get(group));
            group != other && own.zip(others).is_some_and(|(own, others)| own.keys().any(|it| others.contains_key(it)))
        };
        let witnesses = testified.keys().filter(|(topic, _)| *topic == &*partition.topic).map(|(_, group)| *group);
        let fetchers = servings_of.iter().filter(|(group, own)| {
            !own.is_empty() && !ledger.members.keys().any(|other| shares_a_client(group, other))
        });
        let groups: BTreeSet<&str> = progress
            .keys()
            .chain(commits.keys())
            .chain(fetchers.map(|(group, _)| group))
            .copied()
            .chain(witnesses)
            .collect();
        let readable = if groups.is_empty() { Vec::new() } else { readable(case) };
        for &group in &groups {
            let subject = Subject {
                case,
                group,
                commits: commits.get(group).map_or(&[], Vec::as_slice),
                servings: servings_of.remove(group).unwrap_or_default(),
                has_shared_client: ledger.members.keys().any(|other| shares_a_client(group, other)),
                resumed: resumed.get(&(partition, group)).copied(),
                readable: &readable,
                is_complete: ledger.forgotten_before.is_none(),
            };
            let mut reading = match (progress.get(group), testified.get(&(&*partition.topic, group))) {
                (Some(progress), _) => progress.judge(&subject),
                (None, _) if simulated.contains(group) => continue,
                (None, Some(processed)) => testified::judge(&subject, processed),
                (None, None) => wire::judge(&subject, groups.iter().any(|other| shares_a_client(group, other))),
            };
            reading.skipped.retain(|(it, _)| !is_settled(group, partition, it.offset, it.print.content));
            reading.skipped.iter().for_each(|(record, cause)| teller.of_skipped(&subject, record, *cause));
            for &(offset, after) in &reading.late {
                teller.of_late(&subject, subject.between(offset, offset.next()).first(), offset, after);
            }
            let (topic, cluster) = (partition.topic.to_string(), side.cluster.name().map(str::to_owned));
            let fresh = || GroupAudit { group: shown(group), topic, cluster, ..Default::default() };
            totals.entry((group, &partition.topic)).or_insert_with(fresh).add(&reading);
        }
    }
    audit.groups.extend(totals.into_values());
}

fn readable<'a>(case: &'a Case<'a>) -> Vec<Readable<'a>> {
    let (Some(log), judged) = case.remains() else { return Vec::new() };
    let trails = &judged.trails;
    let expired = trails.iter().filter(|trail| trail.standing == Standing::Removed).filter_map(|trail| {
        let offset = trail.readable().next().filter(|offset| *offset < log.start)?;
        Some(Readable { offset, trail: Some(trail), print: trail.print() })
    });
    let held = log.records.iter().zip(&judged.owners).filter(|(stored, _)| stored.status.is_readable());
    let held =
        held.map(|(it, owner)| Readable { offset: it.offset, trail: owner.map(|it| &trails[it]), print: &it.print });
    let mut readable: Vec<_> = expired.chain(held).collect();
    readable.sort_by_key(|record| record.offset);
    readable
}

impl GroupAudit {
    fn add(&mut self, Reading { counts, skipped, late }: &Reading<'_>) {
        self.basis = counts.basis;
        self.delivered += counts.delivered;
        self.redelivered += counts.redelivered;
        self.read_aborted += counts.read_aborted;
        self.fetched += counts.fetched;
        self.refetched += counts.refetched;
        self.skipped += skipped.len() as u64;
        self.reordered += late.len() as u64;
        self.shares_client_id |= counts.shares_client_id;
    }

    fn on(basis: Basis) -> Self {
        Self { basis, ..Self::default() }
    }
}
