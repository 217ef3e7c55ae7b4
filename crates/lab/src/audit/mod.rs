//! The fate of every record, from what passed on the wire and what lies in the elected leaders' segment files.
//!
//! The audit says what happened, and claims no more than it can see. Whether the settings allowed it is for the
//! [checker](crate::check) to say.

mod compaction;
mod deliveries;
mod fates;
mod identity;
mod ledger;
mod logs;
mod tap;

use std::collections::BTreeMap;
use std::fmt;

use klamm_events::PartitionView;
use klamm_wire::topics::is_internal;
use klamm_wire::{Offset, TopicPartition};
use serde::Serialize;

pub(crate) use compaction::Compaction;
pub(crate) use deliveries::Reading;
pub(crate) use fates::{Fates, Receipt, Stray};
pub(crate) use ledger::{Ledger, Stored};
pub use logs::LoggedRecord;
pub(crate) use tap::tap;

use crate::Cluster;
use crate::cluster::Survey;
use deliveries::Deliveries;
use fates::Evidence;
use ledger::{Attempt, Print, TopicKey};

const MOST_FINDINGS: usize = 20;

/// Counts of records. A record that was sent several times is one record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    pub sent: u64,
    pub acknowledged: u64,
    /// Only ever answered with an error that says it was not written.
    pub refused: u64,
    /// Neither acknowledged nor refused, as after a timeout or with `acks=0`.
    pub unknown: u64,
    /// Acknowledged, and absent from the elected leader's log for no reason of retention, deletion or compaction.
    pub lost: u64,
    /// In the log more than once.
    pub duplicated: u64,
    /// In the log behind a record that was sent later, or given to a group after a later one.
    pub reordered: u64,
    /// Acknowledged, in a partition that has no running leader to look at.
    pub pending: u64,
    /// Given to a simulated consumer; counted once for each group.
    pub delivered: u64,
    pub redelivered: u64,
    /// In the log and never given to a group, though a later record was.
    pub skipped: u64,
    /// Sendings beyond [`limits::AUDITED_RECORDS`](crate::limits::AUDITED_RECORDS), which are in no other count.
    pub forgotten: u64,
    /// The first few bad fates, a sentence each.
    pub findings: Vec<String>,
}

/// All that the audit knows of one partition.
pub(crate) struct Examined<'a> {
    pub partition: TopicPartition,
    /// `None` once it is deleted.
    pub state: Option<&'a PartitionView>,
    pub fates: Fates,
    pub groups: Vec<(String, Reading)>,
}

impl Audit {
    /// The counts that a condition can name.
    pub const COUNTS: [&'static str; 10] = [
        "acknowledged",
        "refused",
        "unknown",
        "lost",
        "duplicated",
        "reordered",
        "pending",
        "delivered",
        "redelivered",
        "skipped",
    ];

    fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Self::COUNTS.into_iter().zip([
            self.acknowledged,
            self.refused,
            self.unknown,
            self.lost,
            self.duplicated,
            self.reordered,
            self.pending,
            self.delivered,
            self.redelivered,
            self.skipped,
        ])
    }

    pub(crate) fn count(&self, name: &str) -> u64 {
        self.counts().find(|(known, _)| *known == name).expect("a condition names one of `COUNTS`").1
    }

    fn add(&mut self, Examined { partition, fates, groups, .. }: &Examined<'_>) {
        self.sent += fates.sent;
        self.acknowledged += fates.acknowledged;
        self.refused += fates.refused;
        self.unknown += fates.unknown;
        self.pending += fates.pending;
        self.lost += fates.lost.len() as u64;
        self.duplicated += fates.duplicated.len() as u64;
        self.reordered += fates.reordered.len() as u64;
        self.find(partition, fates.lost.iter().map(Receipt::as_lost));
        self.find(partition, fates.duplicated.iter().map(Stray::as_duplicate));
        self.find(partition, fates.reordered.iter().map(Stray::as_reordered));
        for (group, reading) in groups {
            self.delivered += reading.delivered;
            self.redelivered += reading.redelivered;
            self.skipped += reading.skipped.len() as u64;
            self.reordered += reading.late.len() as u64;
            self.find(
                partition,
                reading.skipped.iter().map(|offset| format!("group {group:?} skipped offset {offset}")),
            );
        }
    }

    fn find(&mut self, partition: &TopicPartition, findings: impl Iterator<Item = String>) {
        let room = MOST_FINDINGS - self.findings.len();
        self.findings.extend(findings.take(room).map(|finding| format!("{partition}: {finding}")));
    }
}

/// One line of counts, and one for each finding.
impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sent", self.sent)?;
        let always = ["acknowledged", "lost", "duplicated", "reordered"];
        for (name, count) in self.counts().chain([("forgotten", self.forgotten)]) {
            if count > 0 || always.contains(&name) {
                write!(f, ", {count} {name}")?;
            }
        }
        self.findings.iter().try_for_each(|finding| write!(f, "\n  {finding}"))
    }
}

impl Receipt {
    pub fn as_lost(&self) -> String {
        format!("{self} is not in the leader's log")
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, at, broker, acks } = self;
        let acks = if *acks == -1 { "all".to_owned() } else { acks.to_string() };
        write!(f, "the record that broker {broker} acknowledged as offset {offset}")?;
        write!(f, " at {:.3}s with acks={acks}", at.as_secs_f64())
    }
}

impl Stray {
    pub fn as_duplicate(&self) -> String {
        format!("offset {} repeats the record at offset {}", self.offset, self.other)
    }

    pub fn as_reordered(&self) -> String {
        format!("the record at offset {} was sent before the one at offset {}", self.offset, self.other)
    }
}

impl Cluster {
    pub fn audit(&self) -> Audit {
        self.audit_where(|_| true)
    }

    pub fn audit_topic(&self, topic: &str) -> Audit {
        self.audit_where(|name| name == topic)
    }

    fn audit_where(&self, wanted: impl Fn(&str) -> bool) -> Audit {
        let mut audit = Audit { forgotten: self.ledger.lock().forgotten, ..Audit::default() };
        self.examine(&self.survey(), wanted).iter().for_each(|examined| audit.add(examined));
        audit
    }

    /// Covers the partitions of the wanted topics that exist or were ever sent to, but not the cluster's own.
    pub(crate) fn examine<'a>(&self, survey: &'a Survey, wanted: impl Fn(&str) -> bool) -> Vec<Examined<'a>> {
        let ledger = self.ledger.lock();
        let mut partitions: BTreeMap<TopicPartition, (Option<&PartitionView>, Vec<&Attempt>)> =
            survey.partitions().map(|state| (state.partition.clone(), (Some(state), vec![]))).collect();
        for attempt in &ledger.attempts {
            let topic = match &attempt.topic {
                TopicKey::Name(name) => name.clone(),
                TopicKey::Id(id) => ledger.names.get(id).cloned().unwrap_or_else(|| id.to_string().as_str().into()),
            };
            partitions.entry(TopicPartition::new(topic, attempt.index)).or_default().1.push(attempt);
        }
        partitions.retain(|partition, _| wanted(&partition.topic) && !is_internal(&partition.topic));
        let examine = |(partition, (state, attempts)): (TopicPartition, (Option<&'a PartitionView>, Vec<&Attempt>))| {
            let log = state.and_then(|state| self.leaders_log(survey, state, &ledger));
            let log = log.as_ref().map(|(start, records)| (*start, records.as_slice()));
            let is_compacted = state.is_some_and(|state| self.is_compacted(survey, state, &ledger));
            let compaction = log.filter(|_| is_compacted).map(|(_, records)| Compaction::after(&attempts, records));
            let compaction = compaction.as_ref();
            let evidence = match (state, log) {
                (Some(state), Some((start, records))) => {
                    Evidence::Log { topic: state.topic_id, start, records, compaction }
                }
                (Some(state), None) => Evidence::Offline { topic: state.topic_id },
                (None, _) => Evidence::Deleted,
            };
            let mut fates = fates::judge(&attempts, evidence);
            if ledger.forgotten > 0 {
                fates.unexplained.clear();
            }
            let groups = state.and_then(|state| ledger.deliveries.get(&(state.topic_id, partition.index)));
            // A group may have passed over records that an earlier leader had expired, and this one has not yet.
            let expired = ledger.expired.get(&partition).copied().unwrap_or_default();
            let log = log.map(|(_, records)| (expired, records));
            let sent = attempts.iter().filter(|_| is_compacted).flat_map(|attempt| &attempt.records);
            let prints: BTreeMap<u64, &Print> = sent.map(|print| (print.content, print)).collect();
            let may_be_compacted = |offset, content| {
                // A tombstone may have gone from one leader before the value that it deletes has gone from the next.
                compaction
                    .zip(prints.get(&content))
                    .is_some_and(|(it, print)| print.is_tombstone || it.explains(offset, print))
            };
            let judge = |(group, given): (&String, &Deliveries)| (group.clone(), given.judge(log, may_be_compacted));
            let groups = groups.into_iter().flatten().map(judge).collect();
            Examined { partition, state, fates, groups }
        };
        partitions.into_iter().map(examine).collect()
    }

    pub(crate) fn is_compacted(&self, survey: &Survey, state: &PartitionView, ledger: &Ledger) -> bool {
        ledger.compacted.contains(&state.partition) || self.topic_settings(survey, state).cleanup_policy.compact
    }

    /// The records, and the offset below which retention or DeleteRecords explains a record's absence.
    fn leaders_log(&self, survey: &Survey, state: &PartitionView, ledger: &Ledger) -> Option<(Offset, Vec<Stored>)> {
        let log = &survey.leader(state)?.log;
        let mut records = self.stored(state.leader?, &state.partition);
        records.retain(|record| (log.start..log.end).contains(&record.offset));
        Some((log.start.min(ledger.expired.get(&state.partition).copied().unwrap_or_default()), records))
    }
}
