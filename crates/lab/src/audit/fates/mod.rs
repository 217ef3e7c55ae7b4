//! Compares what was sent to one partition with what its leader's log holds. Nothing here knows how a broker works.

mod order;
mod owners;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use klamm_wire::{NodeId, Offset, ProducerId, TopicId};

pub(super) use order::overtaken;

use super::chronicle::Past;
use super::compaction::Compaction;
use super::endings::Endings;
use super::identity::{Identities, Sending, Sent};
use super::ledger::{Answer, Attempt};
use super::logs::Log;
use super::print::{Print, Session, Status, Stored};

/// What is known of a partition, beside what was sent to it.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    /// `None` once it is deleted.
    pub topic: Option<TopicId>,
    /// Before this time its name was another topic's.
    pub born: Duration,
    /// The elected leader's, if that one runs.
    pub log: Option<&'a Log>,
    pub is_compacted: bool,
    pub past: &'a Past<'a>,
    pub endings: &'a Endings<'a>,
    /// Whether a coordinator holds an unfinished transaction of a producer.
    pub is_under_way: &'a dyn Fn(ProducerId) -> bool,
    pub now: Duration,
}

/// All that is known of one record in one partition.
#[derive(Debug)]
pub(super) struct Trail<'a> {
    pub sent: Sent<'a>,
    /// Its acknowledgements that concern the present log.
    pub receipts: Vec<Receipt>,
    pub copies: Vec<(Offset, Status)>,
    pub standing: Standing,
    /// Whether the other cluster shows a copy of it.
    pub is_rescued: bool,
    /// When its cluster lost its metadata, if that is how its topic ended.
    pub razed_at: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Kept,
    /// By retention, DeleteRecords or compaction.
    Removed,
    /// In an open transaction, on its way with `acks=0`, or in a partition without a running leader.
    Pending,
    Lost,
    /// Its producer was told that the transaction is committed, and the log says that it is aborted.
    Undone,
    Aborted,
    /// Sent with `acks=0`, and not in the log.
    Dropped,
    /// Not in the log, and nobody was told that it is; or nothing can be said any more.
    Absent,
}

/// The best that a record's client has heard of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Heard {
    Refused,
    Unconfirmed,
    Unknown,
    Acknowledged,
}

impl Trail<'_> {
    pub fn print(&self) -> &Print {
        self.sent.first.print()
    }

    pub fn is_mirrors(&self) -> bool {
        self.sent.first.attempt.client.is_mirror
    }

    pub fn heard(&self) -> Heard {
        let heard = |Sending { attempt, .. }| match attempt.answer {
            Answer::Acknowledged { .. } => Heard::Acknowledged,
            _ if attempt.is_refused() => Heard::Refused,
            _ if attempt.acks == 0 => Heard::Unconfirmed,
            _ => Heard::Unknown,
        };
        self.sent.sendings().map(heard).fold(Heard::Refused, Heard::max)
    }

    /// Where a `read_committed` consumer finds it, or could until it was removed.
    pub fn readable(&self) -> impl Iterator<Item = Offset> {
        let copies = self.copies.iter().filter(|(_, status)| status.is_readable()).map(|(offset, _)| *offset);
        copies.chain(self.receipts.last().filter(|_| self.standing == Standing::Removed).map(|receipt| receipt.offset))
    }
}

/// An acknowledgement of one record, as its client heard it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Receipt {
    pub offset: Offset,
    pub sent_at: Duration,
    pub at: Duration,
    pub broker: NodeId,
    pub acks: i16,
    pub transaction: Option<Session>,
    /// Whether its client writes the history.
    pub is_simulated: bool,
}

/// A record in the log that should not be where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stray {
    pub offset: Offset,
    /// The offset of its first copy, or of the later record that it follows.
    pub other: Offset,
    pub is_idempotent: bool,
    /// As it was first sent. In the log, compaction clears the mark of a transaction.
    pub transaction: Option<Session>,
    pub sent_at: Duration,
}

impl Stray {
    fn new(stored: &Stored, other: Offset, first: Sending<'_>) -> Self {
        Self {
            offset: stored.offset,
            other,
            is_idempotent: stored.print.sequence.is_some(),
            transaction: first.print().transaction(),
            sent_at: first.attempt.at,
        }
    }
}

/// What a cluster is to answer for. An application's ids and resends play no part here.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Fates {
    /// Not those of aborted or open transactions.
    pub lost: Vec<Receipt>,
    /// Aborted in the log, though its producer was told that the transaction is committed.
    pub undone: Vec<Receipt>,
    /// In the log, but not at the offset that was acknowledged.
    pub moved: Vec<Receipt>,
    /// One for each record that has more than one copy.
    pub duplicated: Vec<Stray>,
    pub reordered: Vec<Stray>,
    /// In the log, though never sent or only ever refused.
    pub unexplained: Vec<Offset>,
}

pub(super) struct Judged<'a> {
    pub trails: Vec<Trail<'a>>,
    /// For each record in the log, the number of its trail.
    pub owners: Vec<Option<usize>>,
    pub compaction: Option<Compaction>,
    pub fates: Fates,
}

/// `attempts` are in the order in which they were made.
pub(super) fn judge<'a>(attempts: &[&'a Attempt], evidence: Evidence<'_>) -> Judged<'a> {
    let identities = Identities::of(attempts);
    let records = evidence.log.map_or(&[][..], |log| &log.records);
    let mut owners = owners::owners(&identities, records, evidence.past);
    let trail = |sent: Sent<'a>| {
        let receipts = sent.sendings().filter_map(|sending| receipt(sending, evidence.topic?)).collect();
        Trail { sent, receipts, copies: Vec::new(), standing: Standing::Absent, is_rescued: false, razed_at: None }
    };
    let mut trails: Vec<Trail<'a>> = identities.records.into_iter().map(trail).collect();

    let mut fates = Fates::default();
    for (stored, owner) in records.iter().zip(&mut owners) {
        *owner = owner.filter(|owner| trails[*owner].heard() != Heard::Refused);
        let Some(trail) = owner.map(|owner| &mut trails[owner]) else {
            fates.unexplained.push(stored.offset);
            continue;
        };
        trail.copies.push((stored.offset, stored.status));
        if let [(other, _), _] = trail.copies[..] {
            fates.duplicated.push(Stray::new(stored, other, trail.sent.first));
        }
    }
    let firsts = records.iter().zip(&owners).filter_map(|(stored, owner)| {
        let Trail { sent, copies, .. } = &trails[(*owner)?];
        (copies[0].0 == stored.offset).then_some((sent.stream, sent.place, (stored, sent.first)))
    });
    let stray = |((stored, first), (other, _)): (_, (&Stored, _))| Stray::new(stored, other.offset, first);
    fates.reordered.extend(overtaken(firsts).map(stray));
    let compaction = standing::settle(&mut trails, evidence, &mut fates);
    Judged { trails, owners, compaction, fates }
}

impl Judged<'_> {
    /// A topic that went with its cluster's metadata was not deleted, so what it had acknowledged is lost.
    pub fn mourn(&mut self, razed: &BTreeMap<(TopicId, i32), (Duration, Offset)>, endings: &Endings<'_>) {
        for trail in self.trails.iter_mut().filter(|it| it.standing == Standing::Absent && it.receipts.is_empty()) {
            let gone = trail.sent.sendings().rev().find_map(|sending| {
                let Answer::Acknowledged { topic: Some(topic), .. } = sending.attempt.answer else { return None };
                Some((receipt(sending, topic)?, *razed.get(&(topic, sending.attempt.index))?))
            });
            let Some((receipt, (at, _))) = gone.filter(|(receipt, (_, start))| receipt.offset >= *start) else {
                continue;
            };
            let told = |session| endings.told(session, trail.sent.first.attempt.turn).is_some_and(|it| it.is_commit);
            if receipt.transaction.is_none_or(told) {
                (trail.receipts, trail.standing, trail.razed_at) = (vec![receipt], Standing::Lost, Some(at));
            }
        }
    }
}

fn receipt(Sending { attempt, place }: Sending<'_>, present: TopicId) -> Option<Receipt> {
    let Answer::Acknowledged { first, at, topic } = attempt.answer else { return None };
    let Attempt { broker, acks, at: sent_at, .. } = *attempt;
    topic.is_none_or(|topic| topic == present).then_some(Receipt {
        offset: first + place as i64,
        sent_at,
        at,
        broker,
        acks,
        transaction: attempt.records[place].transaction(),
        is_simulated: attempt.client.is_simulated,
    })
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, at, broker, acks, .. } = self;
        write!(f, "the record that broker {broker} acknowledged as offset {offset}")?;
        write!(f, " at {:.3}s with {}", at.as_secs_f64(), super::stories::Acks(*acks))
    }
}
