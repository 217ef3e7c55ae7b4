//! What a partition remembers of its idempotent producers, so that a retry is written once and in order (KIP-98).
//!
//! The state follows from the log's batches alone, so a follower that becomes the leader answers as the old one would.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::batch::{Header, sequence_after};
use klamm_wire::{ErrorCode, Offset, ProducerEpoch, ProducerId, Timestamp};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// An idempotent producer has at most this many requests in flight.
const BATCHES_KEPT: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Producers {
    by_id: BTreeMap<ProducerId, Producer>,
    /// The partition has never held a record.
    is_blank: bool,
    /// The end of the last batch that had a producer id.
    changed_until: Offset,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Producer {
    epoch: ProducerEpoch,
    /// By the broker's clock: by its records' timestamps, a producer that copies old data would expire while it writes.
    last_seen: Timestamp,
    /// The latest of this epoch, oldest first.
    batches: SmallVec<[Remembered; BATCHES_KEPT]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Remembered {
    sequences: (i32, i32),
    written: Written,
}

/// Where a batch went when it was first appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub first_offset: Offset,
    pub last_offset: Offset,
    /// The batch's max timestamp, which under LogAppendTime is the time of the append.
    pub timestamp: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    New,
    /// Append nothing, and answer as for the first copy.
    Duplicate(Written),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProducerError {
    #[error("producer {producer} sent epoch {sent}, but has already written with epoch {current}")]
    OldEpoch { producer: ProducerId, sent: ProducerEpoch, current: ProducerEpoch },
    #[error("producer {producer} sent sequence {sent}, but the next must be {expected}")]
    OutOfOrder { producer: ProducerId, sent: i32, expected: i32 },
}

impl ProducerError {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::OldEpoch { .. } => ErrorCode::InvalidProducerEpoch,
            Self::OutOfOrder { .. } => ErrorCode::OutOfOrderSequenceNumber,
        }
    }
}

impl From<ProducerError> for ErrorCode {
    fn from(error: ProducerError) -> Self {
        error.code()
    }
}

impl Producers {
    /// The state of a log that knows nothing of what came before `offset`.
    pub fn starting_at(offset: Offset) -> Self {
        Self { by_id: BTreeMap::new(), is_blank: offset == Offset(0), changed_until: offset }
    }

    /// Whether a leader may append `batch`, which need not be stamped yet.
    pub fn check(&self, batch: &Header) -> Result<Admission, ProducerError> {
        let Some(producer) = batch.producer_id().known() else { return Ok(Admission::New) };
        let (epoch, sent) = (batch.producer_epoch(), batch.base_sequence());
        let expected = match self.by_id.get(&producer) {
            Some(known) if epoch < known.epoch => {
                return Err(ProducerError::OldEpoch { producer, sent: epoch, current: known.epoch });
            }
            _ if batch.is_control() => return Ok(Admission::New),
            Some(known) if epoch == known.epoch => {
                if let Some(copy) = known.batches.iter().find(|old| old.sequences == (sent, batch.last_sequence())) {
                    return Ok(Admission::Duplicate(copy.written));
                }
                known.batches.last().map_or(0, |last| sequence_after(last.sequences.1, 1))
            }
            Some(_) => 0,
            // Nothing can have been forgotten here, so this batch overtook one that was refused and will come again.
            None if self.is_blank => 0,
            // Its state may have expired, or gone with its records (KIP-360).
            None => sent,
        };
        if sent == expected { Ok(Admission::New) } else { Err(ProducerError::OutOfOrder { producer, sent, expected }) }
    }

    /// Takes note of a stamped batch that is in the log. A leader has judged it, so nothing is refused.
    pub fn apply(&mut self, batch: &Header, now: Timestamp) {
        self.is_blank = false;
        let Some(id) = batch.producer_id().known() else { return };
        self.changed_until = batch.next_offset();
        let epoch = batch.producer_epoch();
        let producer = self.by_id.entry(id).or_insert(Producer { epoch, last_seen: now, batches: SmallVec::new() });
        if producer.epoch != epoch {
            producer.batches.clear();
        }
        (producer.epoch, producer.last_seen) = (epoch, now);
        if batch.base_sequence() < 0 {
            return;
        }
        if producer.batches.len() == BATCHES_KEPT {
            producer.batches.remove(0);
        }
        let (first_offset, last_offset) = (batch.base_offset(), batch.last_offset());
        producer.batches.push(Remembered {
            sequences: (batch.base_sequence(), batch.last_sequence()),
            written: Written { first_offset, last_offset, timestamp: batch.max_timestamp() },
        });
    }

    /// Forgets the producers that have written nothing for `after`, which is `producer.id.expiration.ms`.
    pub fn expire(&mut self, now: Timestamp, after: Duration) {
        let after_ms = i64::try_from(after.as_millis()).unwrap_or(i64::MAX);
        self.by_id.retain(|_, producer| now.0.saturating_sub(producer.last_seen.0) < after_ms);
    }

    /// Whether cutting the log at `offset`, past its first batch, would change this state.
    pub fn changed_since(&self, offset: Offset) -> bool {
        self.changed_until > offset
    }
}

#[cfg(test)]
mod tests {
    use klamm_wire::LeaderEpoch;
    use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord};

    use super::*;

    const OUT_OF_ORDER: Result<Admission, ErrorCode> = Err(ErrorCode::OutOfOrderSequenceNumber);
    const NEW: Result<Admission, ErrorCode> = Ok(Admission::New);

    /// A batch of two records, whose time is 7.
    fn batch(id: i64, epoch: i16, base_sequence: i32, offset: i64) -> Header {
        let mut builder = BatchBuilder::new(Codec::None);
        (0..2).for_each(|_| builder.push(&NewRecord { timestamp: Timestamp(7), ..NewRecord::default() }));
        let (id, epoch) = (ProducerId(id), ProducerEpoch(epoch));
        let mut bytes = builder.finish(batch::Producer { id, epoch, base_sequence, transactional: false });
        batch::stamp(&mut bytes, Offset(offset), LeaderEpoch(0));
        Header::parse(&bytes).unwrap()
    }

    /// The state after producer 1 wrote these epochs and sequences, at time 1000.
    fn after(batches: &[(i16, i32)]) -> Producers {
        let mut producers = Producers::starting_at(Offset(0));
        for (place, &(epoch, sequence)) in (0..).zip(batches) {
            producers.apply(&batch(1, epoch, sequence, place * 2), Timestamp(1_000));
        }
        producers
    }

    fn check(producers: &Producers, epoch: i16, sequence: i32) -> Result<Admission, ErrorCode> {
        Ok(producers.check(&batch(1, epoch, sequence, 0))?)
    }

    fn copy_at(offset: i64) -> Result<Admission, ErrorCode> {
        let (first_offset, last_offset) = (Offset(offset), Offset(offset + 1));
        Ok(Admission::Duplicate(Written { first_offset, last_offset, timestamp: Timestamp(7) }))
    }

    #[test]
    fn a_retry_of_one_of_the_last_five_batches_gets_its_first_place() {
        let producers = after(&[0, 2, 4, 6, 8, 10].map(|sequence| (0, sequence)));
        let answers = [0, 2, 10, 11, 12, 13].map(|sequence| check(&producers, 0, sequence));
        assert_eq!(answers, [OUT_OF_ORDER, copy_at(2), copy_at(10), OUT_OF_ORDER, NEW, OUT_OF_ORDER]);
    }

    #[test]
    fn a_new_epoch_starts_at_zero_and_fences_the_old() {
        let producers = after(&[(0, 0), (0, 2), (1, 0)]);
        assert_eq!(check(&producers, 0, 2), Err(ErrorCode::InvalidProducerEpoch));
        assert_eq!([0, 2].map(|sequence| check(&producers, 1, sequence)), [copy_at(4), NEW]);
        assert_eq!([0, 2].map(|sequence| check(&producers, 2, sequence)), [NEW, OUT_OF_ORDER]);
    }

    #[test]
    fn sequences_wrap_to_zero() {
        assert_eq!(check(&after(&[(0, i32::MAX - 1)]), 0, 0), NEW);
        let producers = after(&[(0, i32::MAX)]);
        assert_eq!([i32::MAX, 0, 1].map(|sequence| check(&producers, 0, sequence)), [copy_at(0), OUT_OF_ORDER, NEW]);
    }

    #[test]
    fn an_unknown_producer_starts_anywhere_except_in_a_blank_partition() {
        let mut producers = after(&[]);
        assert_eq!([0, 7].map(|sequence| check(&producers, 0, sequence)), [NEW, OUT_OF_ORDER]);
        let plain = batch(-1, -1, -1, 0);
        producers.apply(&plain, Timestamp(0));
        assert_eq!(producers.check(&plain), Ok(Admission::New));
        assert_eq!(check(&producers, 0, 7), NEW);
        assert_eq!(check(&Producers::starting_at(Offset(5)), 0, 7), NEW);
    }

    #[test]
    fn a_producer_expires_by_when_it_wrote_and_not_by_its_timestamps() {
        let mut producers = after(&[(0, 0)]);
        producers.expire(Timestamp(1_499), Duration::from_millis(500));
        assert_eq!(check(&producers, 0, 7), OUT_OF_ORDER);
        producers.expire(Timestamp(1_500), Duration::from_millis(500));
        assert_eq!(check(&producers, 0, 7), NEW);
    }

    #[test]
    fn only_batches_with_a_producer_count_as_changes() {
        let mut producers = after(&[(0, 0), (0, 2)]);
        producers.apply(&batch(-1, -1, -1, 4), Timestamp(0));
        assert_eq!([2, 4].map(|offset| producers.changed_since(Offset(offset))), [true, false]);
    }
}
