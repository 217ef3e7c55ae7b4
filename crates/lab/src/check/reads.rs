//! What simulated consumers were given, against what the leaders' logs hold.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::budget::Excuse;
use super::deeds::{Deeds, Process};
use super::evidence::{Partition, Seen};
use super::{Evidence, Moment, Promise, Violations};
use crate::audit::Commit;
use crate::history::{Deed, Entry, Move};

/// An offset, and the hash of what it held.
type Given = (Offset, u64);

/// One partition, as one kind of reader may expect it.
struct Source<'a> {
    name: &'a TopicPartition,
    partition: &'a Partition<'a>,
    deeds: &'a Deeds<'a>,
    reads_committed: bool,
    /// A coordinator that has lost records may end a transaction twice, in two ways.
    outcome_excuse: Excuse,
}

pub(super) fn check(evidence: &Evidence<'_>, deeds: &Deeds<'_>, found: &mut Violations) {
    let coordinators = evidence.any_transactors_excuse();
    let source = |name, reads_committed| {
        let partition = evidence.named(name)?;
        Some(Source { name, partition, deeds, reads_committed, outcome_excuse: partition.excuse.max(coordinators) })
    };
    let mut groups: BTreeMap<(&str, &TopicPartition), BTreeSet<Given>> = BTreeMap::new();
    for process in &deeds.processes {
        let mut last: BTreeMap<&TopicPartition, Given> = BTreeMap::new();
        for Entry { at, deed, .. } in &process.reading {
            match deed {
                Deed::Polled { partition, records } => {
                    let Some(source) = source(partition, process.role.reads_committed) else { continue };
                    for given in records {
                        source.check_record(process, *given, *at, found);
                        if let Some(before) = last.insert(partition, *given) {
                            source.check_step(process, before, given.0, found);
                        }
                    }
                    if let Some(group) = &process.role.group {
                        groups.entry((group, partition)).or_default().extend(records);
                    }
                }
                Deed::Moved { partition, .. } => drop(last.remove(partition)),
                _ => last.clear(),
            }
        }
    }
    for ((group, name), given) in groups {
        let members = || deeds.processes.iter().filter(|it| it.role.group.as_deref() == Some(group));
        if members().all(|it| it.role.is_from_start) && is_left_alone(evidence, deeds, group, name) {
            let source = source(name, members().any(|it| it.role.reads_committed));
            let floor = handovers(evidence, group, name).map(|commit| commit.offset).max().unwrap_or_default();
            source.into_iter().for_each(|source| source.check_coverage(group, &given, floor, found));
        }
    }
}

/// Whether only the simulated members of a group have moved it through a partition, and only by reading.
pub(super) fn is_left_alone(evidence: &Evidence<'_>, deeds: &Deeds<'_>, group: &str, name: &TopicPartition) -> bool {
    let members = deeds.processes.iter().filter(|it| it.role.group.as_deref() == Some(group));
    let members: BTreeSet<&str> = members.map(|it| it.client).collect();
    let is_jump = |Entry { client, deed, .. }: &Entry| {
        matches!(deed, Deed::Moved { partition, cause: Move::Seek | Move::GroupReset, .. } if partition == name)
            && (**client == *group || members.contains(&**client))
    };
    let mut commits = evidence.ledger.commits.iter().filter(|it| it.partition == *name && *it.group == *group);
    !evidence.ledger.history.entries.iter().any(is_jump)
        && commits.all(|it| it.client.is_simulated && members.contains(&*it.client.name) || is_handover(evidence, it))
}

/// The commits by which a failover or a mirror has told a group where to go on. What lies before them is for
/// [`Promise::TranslationNeverSkips`] to judge.
pub(super) fn handovers<'a>(
    evidence: &'a Evidence<'_>,
    group: &'a str,
    name: &'a TopicPartition,
) -> impl Iterator<Item = &'a Commit> + Clone {
    let commits = evidence.ledger.commits.iter().filter(move |it| it.partition == *name && *it.group == *group);
    commits.filter(|commit| is_handover(evidence, commit))
}

fn is_handover(evidence: &Evidence<'_>, commit: &Commit) -> bool {
    let is_given = |(group, partition, offset): &(String, TopicPartition, Offset)| {
        (&**group, partition, *offset) == (&*commit.group, &commit.partition, commit.offset)
    };
    let mut failovers = evidence.arrivals.iter().filter(|it| (it.began..=it.ended).contains(&commit.at));
    commit.client.is_mirror || commit.generation < 0 && failovers.any(|it| it.given.iter().any(is_given))
}

impl Source<'_> {
    fn check_record(&self, reader: &Process<'_>, (offset, content): Given, at: Duration, found: &mut Violations) {
        let (promise, fault) = match self.partition.look_up(offset, content) {
            Seen::Absent if !self.is_covered(self.partition.excuse, content) => {
                (Promise::FaithfulReads, "a record that the log does not hold there")
            }
            _ if !self.reads_committed || self.is_covered(self.outcome_excuse, content) => return,
            Seen::Aborted => (Promise::ReadCommitted, "a record of an aborted transaction"),
            Seen::Open => (Promise::ReadCommitted, "a record of an open transaction"),
            _ if self.was_undecided(content, at) => (Promise::ReadCommitted, "a record that nobody had committed yet"),
            _ => return,
        };
        let case = format!("at {}, {} was given offset {offset}, {fault}", Moment(at), reader.client);
        found.one(promise, self.name, case);
    }

    /// From one record to the next, with no rebalance, seek or truncation in between.
    fn check_step(&self, reader: &Process<'_>, (before, content): Given, next: Offset, found: &mut Violations) {
        if next == before.next() || self.is_covered(self.partition.excuse, content) {
            return;
        }
        let back = (next <= before).then(|| format!("{} went back from offset {before} to {next}", reader.client));
        let skipped = self.due(before.next(), next).map(|offset| format!("{} skipped offset {offset}", reader.client));
        found.add(Promise::FaithfulReads, self.name, back.into_iter().chain(skipped));
    }

    /// Across rebalances and crashes too, some member was given each record from `floor` to the last.
    fn check_coverage(&self, group: &str, given: &BTreeSet<Given>, floor: Offset, found: &mut Violations) {
        let (mut from, mut may_have_jumped) = (Offset(0), self.partition.excuse.0.is_some());
        for &(offset, content) in given {
            let is_covered = self.is_covered(self.partition.excuse, content);
            // A record that was lost does not show how far the group has come in the log that took its place.
            let is_lost = is_covered && matches!(self.partition.look_up(offset, content), Seen::Absent | Seen::Unknown);
            if offset > from && !may_have_jumped && !is_lost {
                let skipped =
                    self.due(from.max(floor), offset).map(|offset| format!("group {group:?} skipped offset {offset}"));
                found.add(Promise::FaithfulReads, self.name, skipped);
            }
            // After a loss, a position from the old log means something else in the new one.
            may_have_jumped = offset < from && may_have_jumped || is_covered;
            from = offset.next();
        }
    }

    fn due(&self, from: Offset, to: Offset) -> impl Iterator<Item = Offset> {
        let records = self.partition.due(from, to, self.reads_committed);
        let excuse = if self.reads_committed { self.outcome_excuse } else { self.partition.excuse };
        records.filter(move |record| !self.is_covered(excuse, record.print.content)).map(|record| record.offset)
    }

    /// Whether every sending of this content was in a transaction whose commit had not been asked for.
    fn was_undecided(&self, content: u64, at: Duration) -> bool {
        let mut sendings = self.deeds.sendings_of(&self.name.topic, content).peekable();
        sendings.peek().is_some()
            && sendings.all(|sending| {
                let transaction = self.deeds.transaction_of(sending);
                transaction.is_some_and(|it| !it.is_excused() && it.commit_asked.is_none_or(|asked| asked > at))
            })
    }

    fn is_covered(&self, excuse: Excuse, content: u64) -> bool {
        self.deeds.is_covered(excuse, &self.name.topic, content)
    }
}
