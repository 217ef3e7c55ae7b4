//! What has become of each record, above all of those that the log does not hold.

use std::time::Duration;

use klamm_wire::{Offset, ProducerEpoch};

use super::{Evidence, Fates, Heard, Receipt, Standing, Trail};
use crate::audit::chronicle::What;
use crate::audit::compaction::Compaction;
use crate::audit::ledger::{Attempt, Journey};
use crate::audit::logs::Log;
use crate::audit::print::Status;

/// How the transaction of a record ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Or it is in none.
    Committed,
    Aborted,
    /// Its producer asked to commit, and neither an answer nor a marker says what came of that.
    InDoubt,
    NotCommitted,
}

struct Court<'a> {
    evidence: Evidence<'a>,
    log: &'a Log,
    compaction: Option<Compaction>,
    /// Retention may have taken whatever was sent before both this turn and this time.
    expiry: Option<(usize, Duration)>,
}

pub(super) fn settle(trails: &mut [Trail<'_>], evidence: Evidence<'_>, fates: &mut Fates) -> Option<Compaction> {
    let Some(log) = evidence.log else {
        for trail in trails.iter_mut().filter(|_| evidence.topic.is_some()) {
            if !trail.receipts.is_empty() || is_unconfirmed(trail, evidence) {
                trail.standing = Standing::Pending;
            }
        }
        return None;
    };
    let oldest = trails.iter().find(|trail| !trail.copies.is_empty()).map(|trail| trail.sent.first.attempt.turn);
    let deletion = evidence.past.incidents.iter().rfind(|incident| matches!(incident.what, What::Deleted { .. }));
    let expiry = deletion.map(|incident| (oldest.map_or(usize::MAX, |turn| turn + 1), incident.at));
    let mut court = Court { evidence, log, compaction: None, expiry };
    if evidence.is_compacted {
        court.compaction = Some(court.compaction_after(trails));
    }
    for trail in trails {
        trail.standing = court.standing(trail);
        let broken = |receipt: &&Receipt| {
            !trail.copies.iter().any(|(offset, _)| *offset == receipt.offset) && !court.is_removed(trail, receipt)
        };
        match trail.standing {
            Standing::Lost => fates.lost.extend(trail.receipts.last()),
            Standing::Undone => fates.undone.extend(trail.receipts.last()),
            _ if trail.copies.is_empty() => {}
            _ => fates.moved.extend(trail.receipts.iter().rfind(broken)),
        }
    }
    court.compaction
}

fn is_unconfirmed(trail: &Trail<'_>, evidence: Evidence<'_>) -> bool {
    trail.heard() == Heard::Unconfirmed && trail.sent.first.attempt.at >= evidence.born
}

impl Court<'_> {
    /// A tombstone that got no answer may have been written anywhere.
    fn compaction_after(&self, trails: &[Trail<'_>]) -> Compaction {
        let tombstones = trails.iter().filter(|trail| trail.print().is_tombstone);
        let written = tombstones.filter_map(|trail| {
            let offset = match (trail.copies.last(), trail.receipts.last()) {
                (Some((offset, status)), _) => Some(*offset).filter(|_| status.is_readable()),
                _ if matches!(self.outcome(trail), Outcome::Aborted | Outcome::NotCommitted) => None,
                (None, Some(receipt)) => Some(receipt.offset),
                (None, None) => trail.sent.sendings().any(|it| it.attempt.may_be_stored()).then_some(Offset(i64::MAX)),
            };
            Some((offset?, trail.print()))
        });
        let held = self.log.records.iter().filter(|record| record.status.is_readable());
        Compaction::new(written.chain(held.map(|record| (record.offset, &record.print))), &self.log.records)
    }

    fn standing(&self, trail: &Trail<'_>) -> Standing {
        let has = |wanted: fn(Status) -> bool| trail.copies.iter().any(|(_, status)| wanted(*status));
        if has(Status::is_readable) {
            Standing::Kept
        } else if has(|status| status == Status::Open) {
            Standing::Pending
        } else if !trail.copies.is_empty() {
            let told = trail.print().transaction().and_then(|it| self.evidence.endings.told(it, turn(trail)));
            let is_undone = told.is_some_and(|ending| ending.is_commit) && !trail.receipts.is_empty();
            if is_undone { Standing::Undone } else { Standing::Aborted }
        } else if let Some(receipt) = trail.receipts.last() {
            self.of_missing(trail, receipt)
        } else if is_unconfirmed(trail, self.evidence) {
            self.of_unconfirmed(trail)
        } else {
            Standing::Absent
        }
    }

    fn of_missing(&self, trail: &Trail<'_>, receipt: &Receipt) -> Standing {
        let is_under_way = || trail.print().session().is_some_and(|(id, _)| (self.evidence.is_under_way)(id));
        // Compaction stops before an open transaction.
        let is_cleaned = self.compaction.is_some() && self.log.is_vacant(receipt.offset);
        match self.outcome(trail) {
            Outcome::Committed if trail.receipts.iter().any(|it| self.is_removed(trail, it)) => Standing::Removed,
            Outcome::Committed => Standing::Lost,
            Outcome::Aborted => Standing::Aborted,
            Outcome::NotCommitted if is_cleaned => Standing::Aborted,
            _ if !is_cleaned && receipt.offset >= self.log.start && is_under_way() => Standing::Pending,
            _ => Standing::Absent,
        }
    }

    /// Compaction leaves an offset empty. One that holds another record, or lies beyond the end, was cut off.
    fn is_removed(&self, trail: &Trail<'_>, &Receipt { offset, broker, at, .. }: &Receipt) -> bool {
        let past = self.evidence.past;
        if let Some(successor) = past.reigns_without(broker, at, offset).first()
            && past.deletion(offset).is_some_and(|(deleted, _)| (at..successor.since).contains(&deleted))
        {
            return true;
        }
        let is_expired = offset < self.log.start;
        let is_compacted = |it: &Compaction| self.log.is_vacant(offset) && it.explains(offset, trail.print());
        (is_expired || self.compaction.as_ref().is_some_and(is_compacted)) && !past.was_overwritten(broker, at, offset)
    }

    fn of_unconfirmed(&self, trail: &Trail<'_>) -> Standing {
        let Attempt { journey, broker, at, turn, .. } = *trail.sent.first.attempt;
        let reigns = self.evidence.past.reigns.iter().rev();
        let still_leads = reigns.take_while(|reign| reign.leader == broker).any(|reign| reign.since <= at);
        let may_be_compacted = |it: &Compaction| it.explains(Offset::NONE, trail.print());
        match journey {
            Journey::OnItsWay if still_leads => Standing::Pending,
            Journey::Read(at) if at >= self.evidence.now => Standing::Pending,
            Journey::Read(_) if self.expiry.is_some_and(|(before, by)| turn < before && at <= by) => Standing::Absent,
            Journey::Read(_) if self.compaction.as_ref().is_some_and(may_be_compacted) => Standing::Absent,
            _ => Standing::Dropped,
        }
    }

    fn outcome(&self, trail: &Trail<'_>) -> Outcome {
        let Some(session @ (producer, epoch)) = trail.print().transaction() else { return Outcome::Committed };
        let of = |is_commit| if is_commit { Outcome::Committed } else { Outcome::Aborted };
        if let Some(ending) = self.evidence.endings.told(session, turn(trail)) {
            return of(ending.is_commit);
        }
        // So it is the last transaction of its epoch. Its marker has that epoch, or the next (KIP-890, and fencing).
        let was_asked = self.evidence.endings.after(session, turn(trail)).iter().any(|ending| ending.is_commit);
        let (offset, next) = (trail.receipts.last().map(|it| it.offset), ProducerEpoch(epoch.0.saturating_add(1)));
        let marker = self.log.markers.iter().filter(|marker| marker.producer == producer).find(|marker| {
            marker.epoch >= next || marker.epoch == epoch && offset.is_some_and(|offset| marker.offset > offset)
        });
        match marker {
            Some(_) if !was_asked => Outcome::Aborted,
            Some(marker) if marker.epoch <= next => of(marker.is_commit),
            _ if was_asked => Outcome::InDoubt,
            _ => Outcome::NotCommitted,
        }
    }
}

fn turn(trail: &Trail<'_>) -> usize {
    trail.sent.first.attempt.turn
}
