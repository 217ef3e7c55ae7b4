//! Decides which sendings to one partition are of the same record, as the client library knows records.
//!
//! Two sendings are one record if they have the same producer id, epoch, sequence and contents; or else if one
//! client sent equal contents with an equal timestamp after the first had failed or its connection was given up.
//! Equal contents alone never make two records one, and no record belongs to two transactions.

use std::collections::{BTreeMap, VecDeque};

use klamm_wire::{ProducerEpoch, ProducerId, Timestamp};

use super::label::Label;
use super::ledger::{Answer, Attempt};
use super::print::{Print, Sequence, Session};

/// A record's client, content and timestamp.
type Likeness = (u64, u64, Option<Timestamp>);

/// One record in one attempt.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sending<'a> {
    pub attempt: &'a Attempt,
    pub place: usize,
}

impl<'a> Sending<'a> {
    pub fn print(&self) -> &'a Print {
        &self.attempt.records[self.place]
    }

    pub fn label(&self) -> &'a Label {
        &self.attempt.labels[self.place]
    }
}

/// A record, however often it was sent.
#[derive(Debug)]
pub(super) struct Sent<'a> {
    pub first: Sending<'a>,
    pub retries: Vec<Sending<'a>>,
    /// Only records of one stream have a known order.
    pub stream: Stream,
    pub place: Place,
}

impl<'a> Sent<'a> {
    pub fn sendings(&self) -> impl DoubleEndedIterator<Item = Sending<'a>> {
        std::iter::once(self.first).chain(self.retries.iter().copied())
    }
}

pub(super) type Place = (ProducerEpoch, i64);

/// What is known to come from one producer. A `client.id` is not: many processes keep the default one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stream {
    Producer(ProducerId),
    Simulated(u64),
    /// This connection, and those that retries link it with.
    Connections(u64),
}

/// The records behind the attempts on one partition, in the order of their first sendings.
#[derive(Default)]
pub(super) struct Identities<'a> {
    pub records: Vec<Sent<'a>>,
    pub by_sequence: BTreeMap<(Sequence, u64), usize>,
    /// Records whose latest attempt was not acknowledged.
    unsettled: BTreeMap<Likeness, VecDeque<(usize, Sending<'a>)>>,
    first_numbers: BTreeMap<Session, i32>,
    /// For a connection that carried a retry, an earlier one of the same producer.
    links: BTreeMap<u64, u64>,
}

impl<'a> Identities<'a> {
    pub fn of(attempts: &[&'a Attempt]) -> Self {
        let mut identities = Self::default();
        for &attempt in attempts {
            (0..attempt.records.len()).for_each(|place| identities.identify(Sending { attempt, place }));
        }
        for record in &mut identities.records {
            if let Stream::Connections(connection) = &mut record.stream {
                *connection = earliest(&identities.links, *connection);
            }
        }
        identities
    }

    fn identify(&mut self, sending: Sending<'a>) {
        let (attempt, print) = (sending.attempt, sending.print());
        let key = (attempt.client.key, print.content, print.timestamp);
        let numbered = print.sequence.and_then(|sequence| self.by_sequence.get(&(sequence, print.content)).copied());
        let resent = self.unsettled.get_mut(&key).and_then(|waiting| {
            let is_same = |(record, earlier): &(usize, Sending<'_>)| match numbered {
                Some(numbered) => *record == numbered,
                None => may_be_resent_as(*earlier, sending),
            };
            waiting.remove(waiting.iter().position(is_same)?).map(|(record, _)| record)
        });
        let record = match numbered.or(resent) {
            Some(record) => self.retry(record, sending),
            None => self.add(sending),
        };
        if let Some(sequence) = print.sequence {
            self.by_sequence.insert((sequence, print.content), record);
        }
        if attempt.acks != 0 && !matches!(attempt.answer, Answer::Acknowledged { .. }) {
            self.unsettled.entry(key).or_default().push_back((record, sending));
        }
    }

    fn retry(&mut self, record: usize, sending: Sending<'a>) -> usize {
        let [one, other] = [self.records[record].first, sending].map(|it| earliest(&self.links, it.attempt.connection));
        if one != other {
            self.links.insert(one.max(other), one.min(other));
        }
        self.records[record].retries.push(sending);
        record
    }

    fn add(&mut self, first: Sending<'a>) -> usize {
        let (client, turn) = (&first.attempt.client, (ProducerEpoch::NONE, self.records.len() as i64));
        let (stream, place) = match first.print().sequence {
            Some(Sequence { producer, epoch, number }) => {
                let first = *self.first_numbers.entry((producer, epoch)).or_insert(number);
                // Sequences have 31 bits and wrap.
                let distance = number.wrapping_sub(first) << 1 >> 1;
                (Stream::Producer(producer), (epoch, distance.into()))
            }
            None if client.is_simulated => (Stream::Simulated(client.key), turn),
            None => (Stream::Connections(first.attempt.connection), turn),
        };
        self.records.push(Sent { first, retries: Vec::new(), stream, place });
        self.records.len() - 1
    }
}

fn earliest(links: &BTreeMap<u64, u64>, mut connection: u64) -> u64 {
    while let Some(earlier) = links.get(&connection) {
        connection = *earlier;
    }
    connection
}

fn may_be_resent_as(earlier: Sending<'_>, later: Sending<'_>) -> bool {
    let (one, other) = (earlier.print(), later.print());
    // Within one epoch, another sequence is another record.
    let is_numbered_apart = other.sequence.is_some() && one.session() == other.session();
    let was_given_up = match earlier.attempt.answer {
        Answer::Failed { before_turn, .. } => before_turn <= later.attempt.turn,
        _ => earlier.attempt.connection != later.attempt.connection,
    };
    // What a mirror sends under another sequence is another copy.
    let is_new = one.is_transactional || other.is_transactional || later.attempt.client.is_mirror;
    was_given_up && !is_numbered_apart && !is_new
}
