//! The fate of every record, from what passed on the wire and what lies in the elected leaders' segment files.
//!
//! The audit says what happened, and claims no more than it can see. Whether the settings allowed it is for the
//! [checker](crate::check) to say.
//!
//! The [`tap`] and the [`chronicle`] fill the [`ledger`]. Each audit then judges it afresh: [`fates`] follows what was
//! sent to a partition, [`records`] joins what an application takes for one record, [`groups`] follows what was
//! read, and [`stories`] explains.

mod biography;
mod chronicle;
mod compaction;
mod contents;
mod endings;
mod fates;
mod finding;
mod groups;
mod identity;
mod label;
mod ledger;
mod logs;
mod memory;
mod origins;
mod print;
mod records;
mod report;
mod stories;
mod tap;
mod testimony;
mod verdict;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use klamm_events::{PartitionView, View};
use klamm_wire::topics::is_internal;
use klamm_wire::{Offset, ProducerId, TopicPartition};

pub use biography::{Biography, RecordOutcome};
pub(crate) use compaction::Compaction;
pub(crate) use contents::Content;
pub(crate) use fates::{Fates, Receipt, Stray};
pub use finding::{Fate, Finding};
pub use label::RecordId;
pub(crate) use ledger::{Commit, Ending, Ledger};
pub(crate) use logs::Log;
pub use logs::{LoggedRecord, partition_folder};
pub(crate) use print::{Status, Stored};
pub use report::{Audit, Basis, GroupAudit};
pub(crate) use tap::{Ledgers, tap};
pub use testimony::{RecordReference, Testimony};
pub use verdict::{Requirement, Verdict};

use crate::Cluster;
use crate::cluster::Survey;
use chronicle::Past;
use endings::Endings;
use fates::{Evidence, Judged};
use ledger::{Answer, Attempt};
use stories::{Teller, Wanted};

/// How many sendings that are forgotten may have been appended after one that is remembered.
const STRAGGLERS: i64 = 1000;

/// What the checker needs to know of one partition.
pub(crate) struct Examined {
    pub partition: TopicPartition,
    /// The elected leader's, if that one runs.
    pub log: Option<Log>,
    pub fates: Fates,
}

/// All that the audit knows of one partition.
struct Case<'a> {
    partition: TopicPartition,
    /// `None` once it is deleted.
    state: Option<&'a PartitionView>,
    log: Option<Log>,
    past: Past<'a>,
    judged: Judged<'a>,
}

impl Cluster {
    /// The fate of every record so far, with the story of each bad one.
    pub fn audit(&self) -> Audit {
        self.audit_where(|_| true, Wanted::Bad)
    }

    pub fn audit_topic(&self, topic: &str) -> Audit {
        self.audit_where(|name| name == topic, Wanted::Bad)
    }

    /// The same counts as [`audit`](Self::audit) gives, without the cost of its findings.
    pub fn audit_counts(&self) -> Audit {
        self.own_audit_counts()
    }

    pub fn own_audit_counts(&self) -> Audit {
        self.audit_where(|_| true, Wanted::Nothing)
    }

    /// The story of each record that is or was at this offset, good or bad. After a loss there may be several.
    pub fn story_of(&self, partition: &TopicPartition, offset: Offset) -> Vec<Finding> {
        self.audit_where(|name| *name == *partition.topic, Wanted::At(partition, offset)).findings
    }

    /// Says where the records that are sent from now on keep their ids.
    pub fn identify_records_by(&self, place: RecordId) {
        self.clusters().for_each(|cluster| cluster.ledger.lock().record_id = Some(place.clone()));
    }

    fn audit_where(&self, is_wanted: impl Fn(&str) -> bool, wanted: Wanted<'_>) -> Audit {
        let (survey, forgotten_events) = (self.survey(), self.journal.forgotten());
        let interceptions = if matches!(wanted, Wanted::Nothing) { Vec::new() } else { self.interceptions() };
        let ledger = self.ledger.lock();
        let endings = Endings::of(&ledger.endings);
        // Otherwise the work of an audit would grow with the logs, which can hold far more records than the ledger.
        let from = |sent: &[&Attempt], end| if ledger.forgotten > 0 { first_remembered(sent, end) } else { Offset(0) };
        let cases = self.cases(&survey, &ledger, &endings, &is_wanted, from);
        let mut audit = Audit { forgotten: ledger.forgotten, forgotten_events, ..Audit::default() };
        audit.forgotten_before_ms = ledger.forgotten_before.map(|time| time.as_millis() as u64);
        let mut teller = Teller::new(&ledger, &endings, &interceptions, wanted);
        records::tally(&cases, &ledger, &is_wanted, &mut audit, &mut teller);
        groups::tally(&cases, &ledger, &endings, &mut audit, &mut teller);
        audit.findings = teller.findings();
        audit.conclude(ledger.record_id.as_ref());
        audit
    }

    /// Covers the partitions of the wanted topics that exist or were ever sent to, but not the cluster's own.
    pub(crate) fn examine(&self, survey: &Survey, is_wanted: impl Fn(&str) -> bool) -> Vec<Examined> {
        let ledger = self.ledger.lock();
        let cases = self.cases(survey, &ledger, &Endings::of(&ledger.endings), is_wanted, |_, _| Offset(0));
        cases
            .into_iter()
            .map(|Case { partition, log, judged, .. }| Examined { partition, log, fates: judged.fates })
            .collect()
    }

    /// `from` says where to begin reading a log, given what was sent to it and where it ends.
    fn cases<'a>(
        &self,
        survey: &'a Survey,
        ledger: &'a Ledger,
        endings: &Endings<'_>,
        is_wanted: impl Fn(&str) -> bool,
        from: impl Fn(&[&Attempt], Offset) -> Offset,
    ) -> Vec<Case<'a>> {
        let is_wanted = |topic: &str| is_wanted(topic) && !is_internal(topic);
        let states = survey.partitions().filter(|state| is_wanted(&state.partition.topic));
        let mut partitions: BTreeMap<TopicPartition, (Option<&PartitionView>, Vec<&Attempt>)> =
            states.map(|state| (state.partition.clone(), (Some(state), vec![]))).collect();
        for attempt in &ledger.attempts {
            let topic = ledger.chronicle.name(&attempt.topic);
            if is_wanted(&topic) {
                partitions.entry(TopicPartition::new(topic, attempt.index)).or_default().1.push(attempt);
            }
        }
        let under_way = LazyCell::new(|| self.producers_in_transactions());
        let case = |(partition, (state, attempts)): (TopicPartition, (Option<&'a PartitionView>, Vec<&'a Attempt>))| {
            let log = state.and_then(|state| self.leaders_log(survey, state, ledger, |end| from(&attempts, end)));
            let past = ledger.chronicle.of(&partition);
            let evidence = Evidence {
                topic: state.map(|state| state.topic_id),
                born: ledger.chronicle.born(&partition.topic),
                log: log.as_ref(),
                is_compacted: state.is_some_and(|state| self.is_compacted(survey, state, ledger)),
                past: &past,
                endings,
                is_under_way: &|producer| under_way.contains(&producer),
                now: self.sim().now().since_origin(),
            };
            let mut judged = fates::judge(&attempts, evidence);
            if ledger.forgotten > 0 {
                judged.fates.unexplained.clear();
            }
            Case { partition, state, log, past, judged }
        };
        partitions.into_iter().map(case).collect()
    }

    pub(crate) fn is_compacted(&self, survey: &Survey, state: &PartitionView, ledger: &Ledger) -> bool {
        ledger.compacted.contains(&state.partition) || self.topic_settings(survey, state).cleanup_policy.compact
    }

    fn leaders_log(
        &self,
        survey: &Survey,
        state: &PartitionView,
        ledger: &Ledger,
        from: impl Fn(Offset) -> Offset,
    ) -> Option<Log> {
        let view = &survey.leader(state)?.log;
        let Log { mut records, markers, .. } = self.read_log_from(state.leader?, &state.partition, from(view.end));
        records.retain(|record| (view.start..view.end).contains(&record.offset));
        let start = view.start.min(ledger.expired.get(&state.partition).copied().unwrap_or_default());
        Some(Log { start, end: view.end, records, markers })
    }

    fn producers_in_transactions(&self) -> BTreeSet<ProducerId> {
        let unfinished = |(_, view)| match view {
            View::Transaction(it) if it.state == "Ongoing" || it.state.starts_with("Prepare") => Some(it.producer),
            _ => None,
        };
        self.own_views().into_iter().filter_map(unfinished).collect()
    }
}

/// An offset below which a log that ends at `end` holds no copy of these, the newest sendings to it.
fn first_remembered(sent: &[&Attempt], end: Offset) -> Offset {
    // Each record may have a marker of its own.
    let most_offsets = 2 * sent.iter().map(|attempt| attempt.records.len() as i64).sum::<i64>() + STRAGGLERS;
    let acknowledged = sent.iter().filter_map(|attempt| match attempt.answer {
        Answer::Acknowledged { first, .. } => Some(first),
        _ => None,
    });
    acknowledged.fold(Offset(end.0 - most_offsets), Offset::min)
}
