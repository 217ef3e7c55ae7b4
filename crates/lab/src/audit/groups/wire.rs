//! Groups of outside clients, as far as the wire shows them.
//!
//! A client fetches ahead of its application, and throws the rest away when it loses a partition. So being served
//! proves nothing. Only a commit, or an attempt at one, says that an application was done with a record.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::Offset;

use super::{Cause, Reading, Subject};
use crate::audit::ledger::Serving;
use crate::audit::{Basis, GroupAudit};

/// Ranges of offsets that do not overlap, by their starts.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<Offset, Offset>);

impl Coverage {
    pub fn of<'a>(servings: impl Iterator<Item = &'a Serving>) -> Self {
        let mut coverage = Self::default();
        servings.for_each(|serving| coverage.add(serving.from, serving.to));
        coverage
    }

    pub fn contains(&self, offset: Offset) -> bool {
        self.0.range(..=offset).next_back().is_some_and(|(_, to)| *to > offset)
    }

    fn add(&mut self, mut from: Offset, mut to: Offset) {
        while let Some((&start, &end)) = self.0.range(..=to).next_back().filter(|(_, end)| **end >= from) {
            self.0.remove(&start);
            (from, to) = (from.min(start), to.max(end));
        }
        self.0.insert(from, to);
    }
}

/// Where the group began. A serving shows that only if it cannot be another group's. After forgetting, a committed
/// offset may cover records whose serving is forgotten.
pub(super) fn start(subject: &Subject<'_>) -> Option<Offset> {
    let fetched = subject.servings.first().filter(|_| !subject.has_shared_client).map(|it| (it.at, it.from));
    let commit = subject.commits.iter().find(|(_, holds)| *holds).map(|(it, _)| (it.at, it.offset));
    let resumed = subject.resumed.and_then(|it| Some((it.answered_at, it.offset?)));
    let committed = commit.into_iter().chain(resumed).filter(|_| subject.is_complete);
    committed.chain(fetched).min().map(|(_, offset)| offset)
}

/// `is_shared` says that one of its clients also speaks for another group, so that a fetch may be either's.
pub(super) fn judge<'a>(subject: &Subject<'a>, is_shared: bool) -> Reading<'a> {
    let served = Coverage::of(subject.servings.iter().copied());
    let holding = subject.commits.iter().filter(|(_, holds)| *holds);
    let furthest = holding.map(|(commit, _)| commit.offset).max().unwrap_or_default();
    let fetched = || subject.readable.iter().filter(|record| served.contains(record.offset));
    let mut counts = GroupAudit {
        fetched: fetched().count() as u64,
        delivered: fetched().filter(|record| record.offset < furthest).count() as u64,
        shares_client_id: is_shared,
        ..GroupAudit::on(Basis::Wire)
    };
    if !is_shared {
        let dirty = Coverage::of(subject.servings.iter().copied().filter(|serving| !serving.reads_committed));
        let stored = subject.case.remains().0.into_iter().flat_map(|log| &log.records).map(|record| record.offset);
        let is_read = |offset: &Offset| *offset < furthest && dirty.contains(*offset) && subject.is_aborted(*offset);
        counts.read_aborted = stored.filter(is_read).count() as u64;
        count_repeats(subject, &mut counts);
    }
    let due = start(subject).zip(subject.committed()).map(|(start, commit)| subject.between(start, commit.offset));
    let skipped = due.into_iter().flatten().filter(|it| !served.contains(it.offset) && !subject.may_be_compacted(it));
    Reading { counts, skipped: skipped.map(|record| (*record, Cause::NeverServed)).collect(), late: Vec::new() }
}

/// A record is taken for redelivered if the group asked to commit past it, went back, was served it again, and then
/// asked again.
fn count_repeats(subject: &Subject<'_>, counts: &mut GroupAudit) {
    let mut commits = subject.commits.iter().map(|(commit, _)| *commit).peekable();
    let (mut served, mut done) = (BTreeSet::new(), BTreeSet::new());
    // What no commit has covered since it was served, each with whether an earlier one had.
    let mut open: BTreeMap<Offset, bool> = BTreeMap::new();
    // Where each connection goes on, and whether it got there by going back over what was done.
    let mut runs: BTreeMap<u64, (Offset, bool)> = BTreeMap::new();
    for serving in subject.servings.iter().map(Some).chain([None]) {
        while let Some(commit) = commits.next_if(|commit| serving.is_none_or(|serving| commit.at < serving.at)) {
            let rest = open.split_off(&commit.offset);
            for (offset, is_repeat) in std::mem::replace(&mut open, rest) {
                counts.redelivered += u64::from(is_repeat);
                done.insert(offset);
            }
        }
        let Some(&&Serving { connection, from, to, .. }) = serving else { break };
        let offsets = subject.between(from, to).iter().map(|record| record.offset);
        let has_gone_back = match runs.get(&connection) {
            Some(&(next, has_gone_back)) if next == from => has_gone_back,
            _ => offsets.clone().next().is_some_and(|first| done.contains(&first)),
        };
        runs.insert(connection, (to, has_gone_back));
        for offset in offsets {
            counts.refetched += u64::from(!served.insert(offset));
            open.insert(offset, has_gone_back && done.contains(&offset));
        }
    }
}
