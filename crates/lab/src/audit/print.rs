//! What is kept of a record to recognise it by, on the wire and in a log.

use klamm_wire::batch::{Header, Record, TimestampType, sequence_after};
use klamm_wire::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::history::{content, digest};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Print {
    /// A hash of its key, value and headers.
    pub content: u64,
    pub key: Option<u64>,
    pub is_tombstone: bool,
    /// Compaction clears this in a committed record.
    pub is_transactional: bool,
    /// `None` where the broker has replaced the producer's.
    pub timestamp: Option<Timestamp>,
    pub sequence: Option<Sequence>,
}

impl Print {
    pub fn of(batch: &Header, record: &Record<'_>) -> Self {
        let place = record.offset.0.wrapping_sub(batch.base_offset().0) as i32;
        let is_numbered = batch.base_sequence() >= 0 && place >= 0;
        Self {
            content: content(record.key, record.value, record.headers.iter().map(|header| (header.key, header.value))),
            key: record.key.map(|key| digest([Some(key)])),
            is_tombstone: record.value.is_none(),
            is_transactional: batch.is_transactional(),
            timestamp: (batch.timestamp_type() != TimestampType::LogAppendTime).then_some(record.timestamp),
            sequence: batch.producer_id().known().filter(|_| is_numbered).map(|producer| Sequence {
                producer,
                epoch: batch.producer_epoch(),
                number: sequence_after(batch.base_sequence(), place),
            }),
        }
    }

    pub fn session(&self) -> Option<Session> {
        self.sequence.map(|sequence| (sequence.producer, sequence.epoch))
    }

    /// The session in which it was written, if it belongs to a transaction.
    pub fn transaction(&self) -> Option<Session> {
        self.session().filter(|_| self.is_transactional)
    }
}

pub(crate) type Session = (ProducerId, ProducerEpoch);

/// An idempotent producer's number for a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sequence {
    pub producer: ProducerId,
    pub epoch: ProducerEpoch,
    pub number: i32,
}

/// A record in a replica's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stored {
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub print: Print,
    pub status: Status,
}

impl Stored {
    /// Without what two replicas may differ in, when one has compacted it or lacks its marker yet.
    pub fn apart_from_transaction(self) -> Self {
        Self { print: Print { is_transactional: false, ..self.print }, status: Status::Plain, ..self }
    }
}

/// What the next marker of a record's producer says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// In no transaction, or committed and since compacted.
    Plain,
    Open,
    Committed,
    Aborted,
}

impl Status {
    /// Whether a `read_committed` consumer gets the record.
    pub fn is_readable(self) -> bool {
        matches!(self, Self::Plain | Self::Committed)
    }
}
