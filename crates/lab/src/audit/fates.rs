//! Compares what was sent to one partition with what its leader's log holds. Nothing here knows how a broker works.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_wire::{NodeId, Offset, Timestamp, TopicId};

use super::Compaction;
use super::identity::Identities;
use super::ledger::{Answer, Attempt, Print, Stored};

/// What is known of a partition's log.
#[derive(Clone, Copy)]
pub(crate) enum Evidence<'a> {
    /// The elected leader's records, from `start` on.
    Log {
        topic: TopicId,
        start: Offset,
        records: &'a [Stored],
        compaction: Option<&'a Compaction>,
    },
    Offline {
        topic: TopicId,
    },
    Deleted,
}

/// An acknowledgement of one record, as its client heard it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Receipt {
    pub offset: Offset,
    pub at: Duration,
    pub broker: NodeId,
    pub acks: i16,
}

/// A record in the log that should not be where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stray {
    pub offset: Offset,
    /// The offset of its first copy, or of the later record that it follows.
    pub other: Offset,
    pub is_idempotent: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Fates {
    pub sent: u64,
    pub acknowledged: u64,
    pub refused: u64,
    pub unknown: u64,
    pub pending: u64,
    pub lost: Vec<Receipt>,
    /// In the log, but not at the offset that was acknowledged.
    pub moved: Vec<Receipt>,
    /// One for each record that has more than one copy.
    pub duplicated: Vec<Stray>,
    pub reordered: Vec<Stray>,
    /// In the log, though never sent or only ever refused.
    pub unexplained: Vec<Offset>,
}

#[derive(Clone, Default)]
struct History {
    is_acknowledged: bool,
    may_be_stored: bool,
    /// Those that concern the present log.
    receipts: Vec<Receipt>,
    print: Print,
    copies: Vec<Offset>,
}

/// `attempts` are in the order in which they were made.
pub(crate) fn judge(attempts: &[&Attempt], evidence: Evidence<'_>) -> Fates {
    let identities = Identities::of(attempts);
    let mut histories = histories(attempts, &identities, evidence);
    let mut fates = Fates { sent: histories.len() as u64, ..Fates::default() };
    for history in &histories {
        match (history.is_acknowledged, history.may_be_stored) {
            (true, _) => fates.acknowledged += 1,
            (false, true) => fates.unknown += 1,
            (false, false) => fates.refused += 1,
        }
    }
    let Evidence::Log { start, records, compaction, .. } = evidence else {
        fates.pending = histories.iter().filter(|history| !history.receipts.is_empty()).count() as u64;
        return fates;
    };

    let mut latest = BTreeMap::new();
    for (stored, owner) in records.iter().zip(owners(attempts, &identities, records)) {
        let Some(owner) = owner.filter(|owner| histories[*owner].may_be_stored) else {
            fates.unexplained.push(stored.offset);
            continue;
        };
        let (sent, copies) = (identities.records[owner], &mut histories[owner].copies);
        let stray = |other| Stray { offset: stored.offset, other, is_idempotent: sent.is_idempotent };
        copies.push(stored.offset);
        match copies[..] {
            [_] => match latest.get(&sent.stream) {
                Some(&(place, offset)) if place > sent.place => fates.reordered.push(stray(offset)),
                _ => drop(latest.insert(sent.stream, (sent.place, stored.offset))),
            },
            [first, _] => fates.duplicated.push(stray(first)),
            _ => {}
        }
    }
    for History { receipts, copies, print, .. } in histories {
        // What retention has removed cannot be judged.
        if receipts.iter().any(|receipt| receipt.offset < start) {
            continue;
        }
        let is_compacted = |receipt: &Receipt| compaction.is_some_and(|it| it.explains(receipt.offset, &print));
        let broken = receipts.into_iter().rfind(|receipt| !copies.contains(&receipt.offset) && !is_compacted(receipt));
        if copies.is_empty() { &mut fates.lost } else { &mut fates.moved }.extend(broken);
    }
    fates
}

fn histories(attempts: &[&Attempt], identities: &Identities<'_>, evidence: Evidence<'_>) -> Vec<History> {
    let present = match evidence {
        Evidence::Log { topic, .. } | Evidence::Offline { topic } => Some(topic),
        Evidence::Deleted => None,
    };
    let mut histories = vec![History::default(); identities.records.len()];
    for (attempt, records) in attempts.iter().zip(&identities.of_attempts) {
        for (delta, (record, print)) in (0..).zip(records.iter().zip(&attempt.records)) {
            let history = &mut histories[*record];
            history.print = *print;
            history.may_be_stored |= !matches!(attempt.answer, Answer::Failed { is_refusal: true, .. });
            if let Answer::Acknowledged { first, at, topic } = attempt.answer {
                history.is_acknowledged = true;
                if present.is_some_and(|present| topic.is_none_or(|topic| topic == present)) {
                    let Attempt { broker, acks, .. } = **attempt;
                    history.receipts.push(Receipt { offset: first + delta, at, broker, acks });
                }
            }
        }
    }
    histories
}

/// The record that each stored one is a copy of. Without a sequence, each sending explains at most one copy.
fn owners(attempts: &[&Attempt], identities: &Identities<'_>, records: &[Stored]) -> Vec<Option<usize>> {
    let mut acknowledged: BTreeMap<(Offset, u64), Vec<_>> = BTreeMap::new();
    let mut uncertain: BTreeMap<(u64, Option<Timestamp>), VecDeque<usize>> = BTreeMap::new();
    for (attempt, owners) in attempts.iter().zip(&identities.of_attempts) {
        let sendings = (0..).zip(attempt.records.iter().zip(owners.iter().copied()));
        for (delta, (print, owner)) in sendings.filter(|(_, (print, _))| print.sequence.is_none()) {
            match attempt.answer {
                Answer::Acknowledged { first, .. } => {
                    acknowledged.entry((first + delta, print.content)).or_default().push((print.timestamp, owner));
                }
                Answer::Failed { is_refusal: true, .. } => {}
                Answer::Failed { .. } | Answer::None => {
                    uncertain.entry((print.content, print.timestamp)).or_default().push_back(owner);
                    uncertain.entry((print.content, None)).or_default().push_back(owner);
                }
            }
        }
    }
    let certain = |Stored { offset, print, .. }: &Stored| match print.sequence {
        Some(sequence) => identities.by_sequence.get(&(sequence, print.content)).copied(),
        // An offset is reused after a loss, so the latest acknowledgement is the one that stands.
        None => (acknowledged.get(&(*offset, print.content))?.iter())
            .rfind(|(timestamp, _)| print.timestamp.is_none() || print.timestamp == *timestamp)
            .map(|(_, owner)| *owner),
    };
    let mut owners: Vec<Option<usize>> = records.iter().map(certain).collect();
    let mut has_copy = vec![false; identities.records.len()];
    owners.iter().flatten().for_each(|owner| has_copy[*owner] = true);
    for (owner, Stored { print, .. }) in owners.iter_mut().zip(records) {
        if owner.is_none()
            && print.sequence.is_none()
            && let Some(candidates) = uncertain.get_mut(&(print.content, print.timestamp))
        {
            // Where a copy could be either of two records, it is not called a duplicate.
            *owner = candidates.remove(candidates.iter().position(|candidate| !has_copy[*candidate]).unwrap_or(0));
            owner.iter().for_each(|owner| has_copy[*owner] = true);
        }
    }
    owners
}

#[cfg(test)]
mod tests;
