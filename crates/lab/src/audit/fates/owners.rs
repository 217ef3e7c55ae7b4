//! Which sent record each stored one is a copy of. Without a sequence, each sending explains at most one copy.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_wire::{Offset, Timestamp};

use crate::audit::chronicle::Past;
use crate::audit::identity::{Identities, Sending};
use crate::audit::ledger::Answer;
use crate::audit::print::Stored;

/// A sending, and the number of its record.
type Candidate<'a> = (usize, Sending<'a>);

pub(super) fn owners(identities: &Identities<'_>, records: &[Stored], past: &Past<'_>) -> Vec<Option<usize>> {
    let mut acknowledged: Vec<(Offset, Duration, Candidate<'_>)> = Vec::new();
    let mut unanswered: Vec<Candidate<'_>> = Vec::new();
    for (owner, sent) in identities.records.iter().enumerate() {
        for sending in sent.sendings().filter(|it| it.print().sequence.is_none() && it.attempt.may_be_stored()) {
            match sending.attempt.answer {
                Answer::Acknowledged { first, at, .. } => {
                    acknowledged.push((first + sending.place as i64, at, (owner, sending)));
                }
                _ => unanswered.push((owner, sending)),
            }
        }
    }
    acknowledged.sort_by_key(|(offset, at, _)| (*offset, *at));
    unanswered.sort_by_key(|(_, sending)| turn(sending));

    let certain = |Stored { offset, leader_epoch, print, .. }: &Stored| match print.sequence {
        Some(sequence) => identities.by_sequence.get(&(sequence, print.content)).map(|owner| (*owner, None)),
        // An offset is reused after a loss, so the latest acknowledgement by the right leader is the one that stands.
        None => (acknowledged[..acknowledged.partition_point(|(known, ..)| known <= offset)].iter().rev())
            .take_while(|(known, ..)| known == offset)
            .find(|(_, at, (_, sending))| {
                sending.print().content == print.content
                    && (print.timestamp.is_none() || print.timestamp == sending.print().timestamp)
                    && past.may_have_written(sending.attempt.broker, *leader_epoch, *at)
            })
            .map(|(.., (owner, sending))| (*owner, Some(turn(sending)))),
    };
    let mut owners: Vec<_> = records.iter().map(certain).collect();
    let mut has_copy = vec![false; identities.records.len()];
    owners.iter().flatten().for_each(|(owner, _)| has_copy[*owner] = true);

    let is_restamped = records.iter().any(|record| record.print.timestamp.is_none());
    let mut alike: BTreeMap<(u64, Option<Timestamp>), VecDeque<Candidate<'_>>> = BTreeMap::new();
    for candidate @ (_, sending) in unanswered {
        let print = sending.print();
        alike.entry((print.content, print.timestamp.filter(|_| !is_restamped))).or_default().push_back(candidate);
    }
    let mut previous = (0, 0);
    for (owner, Stored { print, leader_epoch, .. }) in owners.iter_mut().zip(records) {
        if owner.is_none()
            && print.sequence.is_none()
            && let Some(candidates) = alike.get_mut(&(print.content, print.timestamp.filter(|_| !is_restamped)))
        {
            // Where a copy could be either of two records, it is called neither a duplicate nor out of order.
            let next = candidates.partition_point(|(_, sending)| turn(sending) < previous);
            let mut possible = (next..candidates.len())
                .chain(0..next)
                .filter(|place| {
                    past.may_have_written(candidates[*place].1.attempt.broker, *leader_epoch, Duration::MAX)
                })
                .peekable();
            let any = possible.peek().copied();
            let chosen = possible.find(|place| !has_copy[candidates[*place].0]).or(any);
            *owner = chosen.and_then(|place| candidates.remove(place)).map(|(owner, it)| (owner, Some(turn(&it))));
            owner.iter().for_each(|(owner, _)| has_copy[*owner] = true);
        }
        previous = owner.and_then(|(_, turn)| turn).unwrap_or(previous);
    }
    owners.into_iter().map(|owner| Some(owner?.0)).collect()
}

fn turn(sending: &Sending<'_>) -> (usize, usize) {
    (sending.attempt.turn, sending.place)
}
