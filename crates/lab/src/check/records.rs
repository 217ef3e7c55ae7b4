//! What was sent to each partition, against what its leader's log holds.

#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{ProducerEpoch, ProducerId};

use super::budget::Excuse;
use super::{Evidence, Promise, Violations};
use crate::audit::{Ending, Examined, Receipt, Stray};

pub(super) fn check(evidence: &Evidence<'_>, found: &mut Violations) {
    let transactors = LazyCell::new(|| Transactors::of(evidence));
    for Examined { partition, fates, .. } in evidence.examined {
        let Some(known) = evidence.partitions.get(partition) else { continue };
        // Where epochs are given out twice, a leader takes a new batch for the retry of an old one.
        let is_confused = |it: &Receipt| {
            let record = known.log.and_then(|log| log.record(it.offset));
            (known.is_compacted || record.is_some_and(|old| old.print.is_transactional))
                && transactors.is_excused(it.transaction, it.sent_at)
        };
        let is_promised = |it: &&Receipt| it.acks == -1 && !known.excuse.covers(it.sent_at) && !is_confused(it);
        let acknowledged = |Receipt { broker, offset, at, .. }: &Receipt| {
            format!("the record that broker {broker} acknowledged as offset {offset} at {}", super::Moment(*at))
        };
        let lost = fates.lost.iter().filter(is_promised);
        found.add(
            Promise::NoLoss,
            partition,
            lost.map(|it| format!("{} is not in the leader's log", acknowledged(it))),
        );
        let moved = fates.moved.iter().filter(is_promised);
        found.add(Promise::NoLoss, partition, moved.map(|it| format!("{} is now at another offset", acknowledged(it))));

        let is_idempotent = |it: &&Stray| it.is_idempotent && !transactors.is_excused(it.transaction, it.sent_at);
        let repeat = |it: &Stray| format!("offset {} repeats the record at offset {}", it.offset, it.other);
        found.add(Promise::NoDuplicates, partition, fates.duplicated.iter().filter(is_idempotent).map(repeat));
        let late = |it: &Stray| format!("offset {} was sent before offset {}", it.offset, it.other);
        found.add(Promise::InOrder, partition, fates.reordered.iter().filter(is_idempotent).map(late));
        let stranger = |offset| format!("the record at offset {offset} was never sent, or only refused");
        found.add(Promise::NoStrangers, partition, fates.unexplained.iter().map(stranger));

        // A simulated application's transactions are judged by its own account. A late EndTxn may be forgotten.
        let undone = fates.undone.iter().filter(|it| {
            !it.is_simulated
                && evidence.is_complete()
                && !known.excuse.covers(it.sent_at)
                && !transactors.is_excused(it.transaction, it.sent_at)
                && transactors.is_confirmed(it, evidence)
        });
        let undone = undone.map(|it| format!("{} was confirmed as committed, and is aborted", acknowledged(it)));
        found.add(Promise::AtomicTransactions, partition, undone);
    }
}

type Session = (ProducerId, ProducerEpoch);

/// The transactional ids, by the producer ids that their records carry.
struct Transactors<'a> {
    excuses: BTreeMap<ProducerId, Excuse>,
    /// For a producer that no coordinator has reported, and that has ended no transaction. It may have any id.
    unknown: Excuse,
    /// The EndTxn requests that succeeded, each with when its producer heard so.
    ended: BTreeMap<Session, Vec<(&'a Ending, Duration)>>,
}

impl<'a> Transactors<'a> {
    fn of(evidence: &Evidence<'a>) -> Self {
        let mut excuses = BTreeMap::new();
        for (id, transactor) in &evidence.ledger.witness.transactors {
            let excuse = evidence.transactor_excuse(id);
            excuses.extend(transactor.beginnings.iter().map(|(_, producer, _)| (*producer, excuse)));
        }
        let mut ended: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ending in &evidence.ledger.endings {
            excuses.entry(ending.producer).or_insert_with(|| evidence.transactor_excuse(&ending.transactional_id));
            if let Some((heard, 0)) = ending.reply {
                ended.entry((ending.producer, ending.epoch)).or_default().push((ending, heard));
            }
        }
        Self { excuses, unknown: evidence.any_transactors_excuse(), ended }
    }

    /// Whether a sending is transactional, and its own id's excuse covers it.
    fn is_excused(&self, transaction: Option<Session>, sent_at: Duration) -> bool {
        transaction.is_some_and(|(producer, _)| self.excuses.get(&producer).unwrap_or(&self.unknown).covers(sent_at))
    }

    /// Whether its producer had this receipt, then committed, and no late EndTxn came between.
    fn is_confirmed(&self, receipt: &Receipt, evidence: &Evidence<'_>) -> bool {
        let Some(ended) = receipt.transaction.and_then(|session| self.ended.get(&session)) else { return false };
        let (earlier, later) = ended.split_at(ended.partition_point(|(ending, _)| ending.at < receipt.at));
        let began = earlier.last().map_or(receipt.sent_at, |(_, heard)| *heard);
        later.first().is_some_and(|(ending, heard)| {
            ending.is_commit && !evidence.was_ended_late(&ending.transactional_id, began, *heard)
        })
    }
}
