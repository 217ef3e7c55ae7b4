//! Keeps the audit's counts as fresh as their cost allows.
//!
//! An audit reads every log again. So it is repeated only when something that it judges has changed, and after a pause
//! in simulated time that grows with its size.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use klamm_lab::internal::{Audit, Failover, FailoverAudit, Fate, Finding};
use klamm_wire::topics::is_internal;

use super::sight::Sight;
use super::{Diligence, failovers, table};
use crate::protocol::{OffsetRange, RecordLink, Scene, Table, Tone, Total};
use crate::shot::milliseconds;

/// An audit's size is in records, and so many bytes of log count as one more.
const BYTES_PER_RECORD: u64 = 1000;
/// Up to this size, an audit is kept up for nobody.
const SMALL: u32 = 5000;
/// For each record of its size: a tenth of a second after a thousand.
const PAUSE: Duration = Duration::from_micros(100);
/// After so long without a change, the last replies have been read too.
const QUIET: Duration = Duration::from_millis(500);
/// Testimony and compaction change no number that is watched, so even a quiet cluster is audited at such intervals.
const REVIEW: Duration = Duration::from_secs(5);
/// For each partition.
const MOST_LOST_RANGES: usize = 200;

/// Each count with its tone when it is not zero. The first four are always shown.
const COUNTS: [(&str, Tone, &str); 12] = [
    ("acknowledged", Tone::Plain, "Records answered with an offset, in a reply that the client has read."),
    ("lost", Tone::Bad, "Records that were acknowledged, and are not in the leader's log."),
    ("duplicated", Tone::Bad, "Records that are in the log more than once."),
    ("reordered", Tone::Bad, "Records stored, or first processed, after one that the same producer sent later."),
    ("dropped", Tone::Bad, "Records that were sent with acks=0, and are not in the leader's log."),
    ("skipped", Tone::Bad, "Records that a group went past and never processed."),
    ("redelivered", Tone::Warning, "The times that a group processed a record again."),
    ("read-aborted", Tone::Warning, "Records that were delivered though their transaction was aborted."),
    ("refused", Tone::Warning, "Records answered only with errors that rule out a write."),
    ("unknown", Tone::Plain, "Records not answered yet, or answered with an error that may follow a write."),
    ("aborted", Tone::Plain, "Records written in a transaction that was aborted."),
    ("pending", Tone::Plain, "Records in an open transaction, on their way with acks=0, or without a running leader."),
];
const HEADLINES: usize = 4;
/// Those of a lab of two clusters. The first is always shown there.
const OF_MIRRORS: [(&str, Tone, &str); 8] = [
    ("mirrored", Tone::Plain, "Records that have a copy in the other cluster."),
    ("unmirrored", Tone::Plain, "Committed records that a mirror has yet to copy."),
    ("left-behind", Tone::Bad, "Acknowledged records that the other cluster lacked when the clients moved there."),
    ("read-twice", Tone::Warning, "Records that a group processed in one cluster, and again in the other."),
    ("mirrored-twice", Tone::Warning, "Records that have more than one copy in the other cluster."),
    ("mirrored-aborted", Tone::Warning, "Records that were copied though their transaction was aborted."),
    ("torn", Tone::Warning, "Committed transactions of which the other cluster has only a part."),
    ("looped", Tone::Bad, "Copies that were copied back to where they came from."),
];

#[derive(Default)]
pub struct Auditor {
    audit: Audit,
    audited_at: Duration,
    audited_size: u32,
    /// Of all that the audit judges: when it was last made, and at the last frame.
    audited: Option<u64>,
    latest: u64,
    changed_at: Duration,
    /// Some of the records that each failover has harmed, by its place.
    harmed: BTreeMap<usize, Vec<RecordLink>>,
}

impl Auditor {
    /// Audits if that is due, and marks the lost offsets anew if they have changed. Each cluster has a sight and a part.
    pub fn follow(&mut self, sights: &[Sight<'_>], parts: &mut [Scene], diligence: Diligence) {
        let (sight, hasher) = (&sights[0], &mut DefaultHasher::new());
        sights.iter().zip(&*parts).for_each(|(sight, part)| fingerprint(sight, part, hasher));
        let failovers = sight.lab.failovers();
        (failovers.len(), failovers.last().map(|last| last.ended)).hash(hasher);
        if std::mem::replace(&mut self.latest, hasher.finish()) != self.latest {
            self.changed_at = sight.now;
        }
        let size = self.size(sights);
        if self.is_due(sight, size, diligence) {
            self.audited_size = size;
            let audit = sight.lab.audit_counts();
            let marked = |audit: &Audit| [audit.lost, audit.left_behind, audit.read_twice, skipped_abroad(audit)];
            let has_marks = marked(&audit) != [0; 4];
            if marked(&audit) != marked(&self.audit) || (has_marks && audit.forgotten != self.audit.forgotten) {
                let findings = if has_marks { sight.lab.audit().findings } else { Vec::new() };
                for part in &mut *parts {
                    mark(&findings, Fate::Lost, audit.forgotten > 0, part);
                    mark(&findings, Fate::LeftBehind, audit.forgotten > 0, part);
                }
                let newest = failovers.iter().enumerate().rev().take(failovers::MOST_SHOWN);
                self.harmed = newest.map(|(place, it)| (place, failovers::records_of(it, &findings))).collect();
            }
            (self.audit, self.audited_at, self.audited) = (audit, sight.now, Some(self.latest));
        }
    }

    /// The audit has nothing to say of one that is under way.
    pub fn of_failover(&self, place: usize, failover: &Failover) -> (Option<&FailoverAudit>, &[RecordLink]) {
        let is_it = |it: &&FailoverAudit| u128::from(it.began_ms) == failover.began.as_millis() && it.to == failover.to;
        (self.audit.failovers.iter().find(is_it), self.harmed.get(&place).map_or(&[], Vec::as_slice))
    }

    fn is_due(&self, sight: &Sight<'_>, size: u32, diligence: Diligence) -> bool {
        let (waited, pause) = (sight.now.saturating_sub(self.audited_at), PAUSE * size);
        let has_changed = self.audited != Some(self.latest);
        let is_quiet = sight.now >= self.changed_at + QUIET;
        let is_final = !has_changed && self.audited_at >= self.changed_at + QUIET;
        match diligence {
            Diligence::Exact => has_changed || size <= SMALL || (!is_final && !waited.is_zero()),
            Diligence::Unwatched if size > SMALL || is_final => false,
            _ if is_final => waited >= REVIEW.max(pause * 10),
            // The end of a burst is worth an audit, which costs a bounded multiple of what the burst added.
            _ if is_quiet => waited >= pause / 4 || size - size / 8 > self.audited_size,
            Diligence::Unwatched => has_changed && waited >= pause * 2,
            Diligence::Watched => has_changed && waited >= pause,
        }
    }

    fn size(&self, sights: &[Sight<'_>]) -> u32 {
        let replicas = sights.iter().flat_map(|sight| &sight.replicas);
        let leaders = replicas.filter(|((broker, ..), view)| view.leader == Some(*broker));
        let logs = leaders.filter(|(_, view)| !is_internal(&view.partition.topic)).map(|(_, view)| &view.log);
        let (mut records, mut bytes) = (0, 0);
        for log in logs {
            records += log.end.0.abs_diff(log.start.0);
            bytes += log.segments.iter().map(|segment| segment.bytes).sum::<u64>();
        }
        // The audit remembers records that the logs have shed.
        (records.max(self.audit.sent) + bytes / BYTES_PER_RECORD).try_into().unwrap_or(u32::MAX)
    }

    pub fn totals(&self, has_mirrors: bool, last: &Table<Total>) -> Table<Total> {
        let counts = COUNTS.into_iter().chain(OF_MIRRORS.into_iter().filter(|_| has_mirrors));
        let counts = counts.map(|(id, tone, meaning)| (id, self.audit.count(id), tone, meaning));
        let others = [
            ("unconfirmed", self.audit.unconfirmed, Tone::Plain, "Records that were sent with acks=0."),
            ("deleted", self.audit.deleted, Tone::Plain, "Records of a deleted topic, neither kept nor lost."),
            ("forgotten", self.audit.forgotten, Tone::Warning, "Old records that the audit has no more room for."),
        ];
        let totals = counts.chain(others).enumerate().map(|(rank, (id, count, tone, meaning))| Total {
            id: id.to_owned(),
            rank: rank as u32,
            count,
            meaning: meaning.to_owned(),
            tone: if count > 0 { tone } else { Tone::Plain },
            is_headline: rank < HEADLINES || id == OF_MIRRORS[0].0,
            counted_ms: (self.audited != Some(self.latest)).then(|| milliseconds(self.audited_at)),
        });
        table(last, totals, |total| &total.id)
    }
}

fn fingerprint(sight: &Sight<'_>, scene: &Scene, hasher: &mut DefaultHasher) {
    for partition in scene.partitions.values().filter(|partition| !partition.is_internal) {
        let log = partition.leading().map(|it| (it.role as u8, it.leader_epoch, it.start, it.end, it.last_stable));
        (partition.leader, log).hash(hasher);
    }
    scene.nodes.values().for_each(|node| node.broker.as_ref().map(|broker| broker.is_serving).hash(hasher));
    for it in &sight.simulated {
        (it.state, [it.sent, it.acknowledged, it.failed, it.committed, it.aborted, it.processed]).hash(hasher);
    }
    sight
        .outside
        .values()
        .for_each(|it| [it.records_written, it.records_read, it.failed_produce_requests].hash(hasher));
    scene.groups.values().flat_map(|group| &group.bookmarks).for_each(|bookmark| bookmark.committed.hash(hasher));
    scene.transactions.values().for_each(|transaction| transaction.state.label.hash(hasher));
}

fn skipped_abroad(audit: &Audit) -> u64 {
    audit.failovers.iter().map(|failover| failover.skipped).sum()
}

/// Notes the offsets that are lost, or left behind. An audit that has forgotten records cannot take one back, so the earlier marks
/// stay.
fn mark(findings: &[Finding], fate: Fate, is_forgetful: bool, part: &mut Scene) {
    let mut found: BTreeMap<(Option<&str>, &str, i32), Vec<OffsetRange>> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.fate == fate) {
        if let Some(index) = finding.partition {
            let ranges = finding.offsets.iter().map(|&offset| OffsetRange { from: offset, to: offset + 1 });
            found.entry((finding.cluster.as_deref(), &finding.topic, index)).or_default().extend(ranges);
        }
    }
    for partition in part.partitions.values_mut() {
        let key = (partition.cluster.as_deref(), partition.topic.as_str(), partition.index);
        let mut ranges = found.get(&key).cloned().unwrap_or_default();
        let old = if fate == Fate::Lost { &partition.lost } else { &partition.left_behind };
        ranges.extend(old.iter().filter(|_| is_forgetful));
        ranges.sort_by_key(|range| range.from);
        ranges.dedup_by(|next, kept| {
            let is_joined = next.from <= kept.to;
            if is_joined {
                kept.to = kept.to.max(next.to);
            }
            is_joined
        });
        ranges.truncate(MOST_LOST_RANGES);
        ranges.shrink_to_fit();
        if *old != ranges {
            let partition = Arc::make_mut(partition);
            *if fate == Fate::Lost { &mut partition.lost } else { &mut partition.left_behind } = ranges;
        }
    }
}
