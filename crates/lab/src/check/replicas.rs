//! What the replicas that may be elected hold, against what their leader calls committed.

use std::collections::BTreeMap;
use std::ops::Range;

use klamm_wire::{NodeId, Offset};

use super::evidence::{Partition, Seen};
use super::witness::Witness;
use super::{Evidence, Promise, Violations};
use crate::audit::{Compaction, Log, Stored};
use crate::cluster::Survey;

/// A broker that restarts goes back to the high watermark that it last saved. What was committed stays so.
pub(super) fn note_committed(survey: &Survey, witness: &mut Witness) {
    for state in survey.partitions() {
        let committed = witness.committed.entry((state.topic_id, state.partition.index)).or_default();
        let views = state.replicas.iter().filter_map(|member| survey.replica(state, *member));
        *committed = views.map(|view| view.high_watermark).fold(*committed, Offset::max);
    }
}

/// Needs no disk, so it is done before every action too.
pub(super) fn check_high_watermarks(survey: &Survey, found: &mut Violations) {
    for state in survey.partitions() {
        // A leader may know of a newer ISR than any controller that still runs.
        let Some(leading) = survey.leader(state).filter(|it| it.isr == state.isr) else { continue };
        let (committed, members) = (leading.high_watermark, state.isr.iter().map(|member| (member, "in sync")));
        let case = |(member, standing): (&NodeId, _)| {
            let end = Some(survey.replica(state, *member)?.log.end).filter(|end| *end < committed)?;
            Some(format!("the high watermark is {committed}, and broker {member} is {standing} and ends at {end}"))
        };
        let electable = members.chain(state.elr.iter().map(|member| (member, "eligible")));
        found.add(Promise::HighWatermark, &state.partition, electable.filter_map(case));
    }
}

pub(super) fn check_agreement(evidence: &Evidence<'_>, found: &mut Violations) {
    let Evidence { cluster, survey, .. } = evidence;
    for (name, partition @ Partition { state, .. }) in &evidence.partitions {
        let (Some(leader), Some(leading)) = (state.leader, survey.leader(state)) else { continue };
        if leading.high_watermark <= leading.log.start || state.isr.len() < 2 {
            continue;
        }
        let internal = partition.log.is_none().then(|| cluster.read_log(leader, name));
        let Some(one) = partition.log.or(internal.as_ref()) else { continue };
        let disagreement = |follower: &NodeId| {
            let committed = survey.replica(state, *follower)?.log.start.max(leading.log.start)..leading.high_watermark;
            let other = &cluster.read_log(*follower, name);
            if one.records == other.records && one.markers == other.markers {
                return None;
            }
            let amiss = |holder, other| first_amiss(holder, other, &committed, partition);
            let offset = amiss(one, other).into_iter().chain(amiss(other, one)).min()?;
            Some(format!("broker {follower} is in sync, and differs from leader {leader} at committed offset {offset}"))
        };
        let followers = state.isr.iter().filter(|member| **member != leader && leading.isr.contains(member));
        found.add(Promise::ReplicasAgree, name, followers.filter_map(disagreement));
    }
}

/// The first record or marker of `holder` that `other` should hold too, and does not.
fn first_amiss(holder: &Log, other: &Log, within: &Range<Offset>, partition: &Partition<'_>) -> Option<Offset> {
    let compaction = partition.is_compacted.then(|| Compaction::beside(&holder.records, &other.records));
    let others: BTreeMap<Offset, &Stored> = other.records.iter().map(|record| (record.offset, record)).collect();
    // Compaction takes markers away, so there the outcomes are compared. After a loss, a tail may hold another.
    let compares_outcomes = partition.is_compacted && partition.excuse.0.is_none();
    let is_amiss = |record: &&Stored| match (others.get(&record.offset), &compaction) {
        (Some(&same), _) => {
            same.apart_from_transaction() != record.apart_from_transaction()
                || compares_outcomes && (Seen::of(record), Seen::of(same)) == (Seen::Visible, Seen::Aborted)
        }
        (None, None) => true,
        // It may have been compacted away for a later record, which an excused loss then took from the log.
        (None, Some(_)) if partition.excuse.0.is_some() && record.leader_epoch < partition.state.leader_epoch => false,
        (None, Some(compaction)) => !compaction.explains(record.offset, &record.print),
    };
    let repeats = holder.records.windows(2).filter(|pair| pair[1].offset <= pair[0].offset).map(|pair| &pair[1]);
    let records = holder.records.iter().filter(is_amiss).chain(repeats).map(|record| record.offset);

    let markers: BTreeMap<_, _> = other.markers.iter().map(|marker| (marker.offset, marker)).collect();
    let markers = holder.markers.iter().filter(|marker| match markers.get(&marker.offset) {
        Some(same) => same != marker,
        None => !partition.is_compacted || others.contains_key(&marker.offset),
    });
    records.chain(markers.map(|marker| marker.offset)).filter(|offset| within.contains(offset)).min()
}
