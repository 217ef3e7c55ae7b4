//! The checker: holds a cluster to what its settings promise. It shares no logic with the broker, and may be asked at
//! any moment.

mod budget;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use klamm_events::{Listed, PartitionView};
use klamm_wire::{NodeId, Offset, TopicPartition};
use serde::Serialize;

pub(crate) use budget::Budget;

use crate::Cluster;
use crate::audit::{Compaction, Examined, Receipt, Stored, Stray};
use crate::cluster::Survey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    /// What was acknowledged with `acks=all` stays at its offset, unless unclean election is on or was asked for, or
    /// at least `min.insync.replicas` replicas have lost data since the ISR was last whole.
    NoLoss,
    /// An idempotent producer's record is in the log at most once.
    NoDuplicates,
    /// An idempotent producer's records lie in the order of their sending.
    InOrder,
    /// The log holds nothing that was never sent, or only ever refused.
    NoStrangers,
    /// A group is given every record, in order, and none that later leaves the log. The exceptions are `NoLoss`'s.
    FaithfulReads,
    /// Every in-sync replica holds the leader's records up to the high watermark, but for what either has compacted.
    ReplicasAgree,
    OneLeaderPerEpoch,
}

/// A broken promise. However often a partition breaks one, that is one violation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    pub promise: Promise,
    pub partition: TopicPartition,
    pub cases: u64,
    pub first_case: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken in {}: {}", self.promise, self.partition, self.first_case)?;
        if self.cases > 1 { write!(f, " (and {} more)", self.cases - 1) } else { Ok(()) }
    }
}

#[derive(Default)]
struct Violations(Vec<Violation>);

impl Violations {
    fn add(&mut self, promise: Promise, partition: &TopicPartition, mut cases: impl Iterator<Item = String>) {
        if let Some(first_case) = cases.next() {
            self.0.push(Violation {
                promise,
                partition: partition.clone(),
                cases: 1 + cases.count() as u64,
                first_case,
            });
        }
    }
}

impl Cluster {
    /// Every promise that is broken now. The log of a partition without a running leader is not judged.
    pub fn violations(&self) -> Vec<Violation> {
        let survey = self.survey();
        let mut found = Violations::default();
        for examined in self.examine(&survey, |_| true) {
            let Some(state) = examined.state else { continue };
            let was_forced = self.ledger.lock().forced.contains(&(state.topic_id, state.partition.index));
            let is_unclean = was_forced || self.topic_settings(&survey, state).unclean_leader_election_enable;
            let excused_until = if is_unclean { Some(Duration::MAX) } else { self.budget.excused_until(state) };
            check_records(&examined, excused_until, &mut found);
        }
        for state in survey.partitions() {
            found.add(Promise::ReplicasAgree, &state.partition, self.disagreements(&survey, state).into_iter());
        }
        for ((partition, _, epoch), leaders) in
            self.ledger.lock().leaders.iter().filter(|(_, leaders)| leaders.len() > 1)
        {
            let case = format!("brokers {} each led epoch {epoch}", Listed(&Vec::from_iter(leaders)));
            found.add(Promise::OneLeaderPerEpoch, partition, [case].into_iter());
        }
        found.0
    }

    fn disagreements(&self, survey: &Survey, state: &PartitionView) -> Vec<String> {
        let (Some(leader), Some(leading)) = (state.leader, survey.leader(state)) else { return Vec::new() };
        let is_compacted = self.is_compacted(survey, state, &self.ledger.lock());
        let disagreement = |follower: &NodeId| {
            let committed = survey.replica(state, *follower)?.log.start.max(leading.log.start)..leading.high_watermark;
            let logs = [leader, *follower].map(|broker| self.stored(broker, &state.partition));
            let offset = first_difference(&logs, &committed, is_compacted)?;
            Some(format!("broker {follower} is in sync, and differs from leader {leader} at committed offset {offset}"))
        };
        state
            .isr
            .iter()
            .filter(|member| **member != leader && leading.isr.contains(member))
            .filter_map(disagreement)
            .collect()
    }
}

fn first_difference(logs: &[Vec<Stored>; 2], within: &Range<Offset>, is_compacted: bool) -> Option<Offset> {
    let first_amiss = |holder: &[Stored], other: &[Stored]| {
        let compaction = is_compacted.then(|| Compaction::beside(holder, other));
        let others: BTreeMap<Offset, &Stored> = other.iter().map(|record| (record.offset, record)).collect();
        let is_amiss = |record: &&Stored| match (others.get(&record.offset), &compaction) {
            (Some(&same), None) => same != *record,
            (Some(&same), Some(_)) => same.apart_from_transaction() != record.apart_from_transaction(),
            (None, None) => true,
            (None, Some(compaction)) => !compaction.explains(record.offset, &record.print),
        };
        let repeats = holder.windows(2).filter(|pair| pair[1].offset <= pair[0].offset).map(|pair| &pair[1]);
        holder
            .iter()
            .filter(is_amiss)
            .chain(repeats)
            .map(|record| record.offset)
            .filter(|offset| within.contains(offset))
            .min()
    };
    first_amiss(&logs[0], &logs[1]).into_iter().chain(first_amiss(&logs[1], &logs[0])).min()
}

fn check_records(examined: &Examined<'_>, excused_until: Option<Duration>, found: &mut Violations) {
    let Examined { partition, fates, groups, .. } = examined;
    let is_promised = |receipt: &&Receipt| receipt.acks == -1 && excused_until.is_none_or(|until| receipt.at > until);
    let moved = fates.moved.iter().filter(is_promised).map(|receipt| format!("{receipt} is now at another offset"));
    found.add(Promise::NoLoss, partition, fates.lost.iter().filter(is_promised).map(Receipt::as_lost).chain(moved));

    let is_idempotent = |stray: &&Stray| stray.is_idempotent;
    found.add(Promise::NoDuplicates, partition, fates.duplicated.iter().filter(is_idempotent).map(Stray::as_duplicate));
    found.add(Promise::InOrder, partition, fates.reordered.iter().filter(is_idempotent).map(Stray::as_reordered));
    let stranger = |offset| format!("the record at offset {offset} was never sent, or only refused");
    found.add(Promise::NoStrangers, partition, fates.unexplained.iter().map(stranger));

    let misread = groups.iter().filter(|_| excused_until.is_none()).flat_map(|(group, reading)| {
        let faults = [
            (&reading.vanished, "was given a record that the log does not hold, as"),
            (&reading.skipped, "skipped"),
            (&reading.late, "was given a later record before"),
        ];
        faults.into_iter().flat_map(move |(offsets, fault)| {
            offsets.iter().map(move |offset| format!("group {group:?} {fault} offset {offset}"))
        })
    });
    found.add(Promise::FaithfulReads, partition, misread);
}
