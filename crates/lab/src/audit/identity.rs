//! Decides which sendings are of the same record.
//!
//! Two sendings are one record if they have the same producer id, epoch, sequence and contents; or else if one
//! client sent equal contents with an equal timestamp after the first had failed or its connection was given up.
//! Equal contents alone never make two records one.

use std::collections::{BTreeMap, VecDeque};

use klamm_wire::{ProducerEpoch, ProducerId, Timestamp};

use super::ledger::{Answer, Attempt, Print, Sequence};

/// A record, however often it was sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sent {
    pub is_idempotent: bool,
    /// Only records of one stream have a known order.
    pub stream: Stream,
    pub place: (ProducerEpoch, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stream {
    Producer(ProducerId),
    Connection(u64),
}

/// The records behind the attempts on one partition.
#[derive(Default)]
pub(super) struct Identities<'a> {
    pub records: Vec<Sent>,
    /// For each attempt, the record that each of its prints is.
    pub of_attempts: Vec<Vec<usize>>,
    pub by_sequence: BTreeMap<(Sequence, u64), usize>,
    /// Records whose latest attempt was not acknowledged, by client, content and timestamp.
    unsettled: BTreeMap<(u64, u64, Option<Timestamp>), VecDeque<Unsettled<'a>>>,
    first_numbers: BTreeMap<(ProducerId, ProducerEpoch), i32>,
}

struct Unsettled<'a> {
    record: usize,
    attempt: &'a Attempt,
    sequence: Option<Sequence>,
}

impl<'a> Identities<'a> {
    pub fn of(attempts: &[&'a Attempt]) -> Self {
        let mut identities = Self::default();
        for attempt in attempts {
            let records = attempt.records.iter().map(|print| identities.identify(attempt, print)).collect();
            identities.of_attempts.push(records);
        }
        identities
    }

    fn identify(&mut self, attempt: &'a Attempt, print: &Print) -> usize {
        let key = (attempt.client, print.content, print.timestamp);
        let numbered = print.sequence.and_then(|sequence| self.by_sequence.get(&(sequence, print.content)).copied());
        let resent = self.unsettled.get_mut(&key).and_then(|waiting| {
            let is_same = |earlier: &Unsettled<'_>| match numbered {
                Some(record) => earlier.record == record,
                None => earlier.may_be_resent_as(attempt, print),
            };
            waiting.remove(waiting.iter().position(is_same)?).map(|earlier| earlier.record)
        });
        let record = numbered.or(resent).unwrap_or_else(|| self.add(attempt, print));
        if let Some(sequence) = print.sequence {
            self.by_sequence.insert((sequence, print.content), record);
        }
        if attempt.acks != 0 && !matches!(attempt.answer, Answer::Acknowledged { .. }) {
            self.unsettled.entry(key).or_default().push_back(Unsettled { record, attempt, sequence: print.sequence });
        }
        record
    }

    fn add(&mut self, attempt: &Attempt, print: &Print) -> usize {
        let (stream, place) = match print.sequence {
            Some(Sequence { producer, epoch, number }) => {
                let first = *self.first_numbers.entry((producer, epoch)).or_insert(number);
                // Sequences have 31 bits and wrap.
                let distance = number.wrapping_sub(first) << 1 >> 1;
                (Stream::Producer(producer), (epoch, distance.into()))
            }
            None => (Stream::Connection(attempt.connection), (ProducerEpoch::NONE, self.records.len() as i64)),
        };
        self.records.push(Sent { is_idempotent: print.sequence.is_some(), stream, place });
        self.records.len() - 1
    }
}

impl Unsettled<'_> {
    fn may_be_resent_as(&self, attempt: &Attempt, print: &Print) -> bool {
        let session = |sequence: Option<Sequence>| sequence.map(|sequence| (sequence.producer, sequence.epoch));
        // Within one epoch, another sequence is another record.
        let is_numbered_apart = print.sequence.is_some() && session(print.sequence) == session(self.sequence);
        let was_given_up = match self.attempt.answer {
            Answer::Failed { before_turn, .. } if before_turn <= attempt.turn => true,
            _ => self.attempt.connection != attempt.connection,
        };
        was_given_up && !is_numbered_apart
    }
}
