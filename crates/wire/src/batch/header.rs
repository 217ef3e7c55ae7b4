//! The fixed fields that lead a batch, and the changes that a broker makes to them in place.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{BatchError, Codec};
use crate::primitives::crc32c;
use crate::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

pub const HEADER_SIZE: usize = 61;
/// The base offset and the length, which the length does not count.
pub const PREFIX_SIZE: usize = 12;

/// Where each field starts.
pub(super) mod at {
    pub const BASE_OFFSET: usize = 0;
    pub const LENGTH: usize = 8;
    pub const LEADER_EPOCH: usize = 12;
    pub const MAGIC: usize = 16;
    pub const CRC: usize = 17;
    pub const ATTRIBUTES: usize = 21;
    pub const LAST_OFFSET_DELTA: usize = 23;
    pub const BASE_TIMESTAMP: usize = 27;
    pub const MAX_TIMESTAMP: usize = 35;
    pub const PRODUCER_ID: usize = 43;
    pub const PRODUCER_EPOCH: usize = 51;
    pub const BASE_SEQUENCE: usize = 53;
    pub const RECORD_COUNT: usize = 57;
}

/// The bits of the attributes.
pub(super) mod flag {
    pub const CODEC: i16 = 0x07;
    pub const LOG_APPEND_TIME: i16 = 0x08;
    pub const TRANSACTIONAL: i16 = 0x10;
    pub const CONTROL: i16 = 0x20;
    pub const DELETE_HORIZON: i16 = 0x40;
}

pub(super) const MAGIC: i8 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimestampType {
    /// Each record has the time that its producer gave it.
    #[default]
    CreateTime,
    /// Every record has the batch's max timestamp, which the leader set.
    LogAppendTime,
}

/// A batch's header, with magic 2 and a length that at least covers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header([u8; HEADER_SIZE]);

impl Header {
    /// Needs only the first [`HEADER_SIZE`] bytes of a batch.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Result<Self, BatchError> {
        // The older formats have shorter headers, and the magic in the same place.
        if let Some(magic) = bytes.get(at::MAGIC).map(|magic| magic.cast_signed()).filter(|magic| *magic != MAGIC) {
            return Err(BatchError::Magic(magic));
        }
        let header =
            Self(*bytes.first_chunk().ok_or(BatchError::Truncated { needed: HEADER_SIZE, found: bytes.len() })?);
        let length = i32::from_be_bytes(header.field(at::LENGTH));
        if length < (HEADER_SIZE - PREFIX_SIZE) as i32 {
            return Err(BatchError::Length(length));
        }
        Ok(header)
    }

    /// The bytes of the whole batch.
    pub fn size(&self) -> usize {
        PREFIX_SIZE + u32::from_be_bytes(self.field(at::LENGTH)) as usize
    }

    pub fn base_offset(&self) -> Offset {
        Offset(i64::from_be_bytes(self.field(at::BASE_OFFSET)))
    }

    /// Compaction keeps this, so it may be more than the records that are left would give.
    pub fn last_offset_delta(&self) -> i32 {
        i32::from_be_bytes(self.field(at::LAST_OFFSET_DELTA))
    }

    pub fn last_offset(&self) -> Offset {
        Offset(self.base_offset().0.saturating_add(self.last_offset_delta().into()))
    }

    /// The offset after the last.
    pub fn next_offset(&self) -> Offset {
        Offset(self.last_offset().0.saturating_add(1))
    }

    pub fn leader_epoch(&self) -> LeaderEpoch {
        LeaderEpoch(i32::from_be_bytes(self.field(at::LEADER_EPOCH)))
    }

    pub fn crc(&self) -> u32 {
        u32::from_be_bytes(self.field(at::CRC))
    }

    pub fn attributes(&self) -> i16 {
        i16::from_be_bytes(self.field(at::ATTRIBUTES))
    }

    pub fn codec(&self) -> Result<Codec, BatchError> {
        let id = (self.attributes() & flag::CODEC) as u8;
        Codec::ALL.get(usize::from(id)).copied().ok_or(BatchError::Codec(id))
    }

    pub fn timestamp_type(&self) -> TimestampType {
        match self.attributes() & flag::LOG_APPEND_TIME {
            0 => TimestampType::CreateTime,
            _ => TimestampType::LogAppendTime,
        }
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes() & flag::TRANSACTIONAL != 0
    }

    /// Whether it holds a marker, which applications never see.
    pub fn is_control(&self) -> bool {
        self.attributes() & flag::CONTROL != 0
    }

    /// When compaction may drop its tombstones or its marker (KIP-534).
    pub fn delete_horizon(&self) -> Option<Timestamp> {
        (self.attributes() & flag::DELETE_HORIZON != 0).then(|| self.base_timestamp())
    }

    /// What the records' timestamps are counted from.
    pub fn base_timestamp(&self) -> Timestamp {
        Timestamp(i64::from_be_bytes(self.field(at::BASE_TIMESTAMP)))
    }

    pub fn max_timestamp(&self) -> Timestamp {
        Timestamp(i64::from_be_bytes(self.field(at::MAX_TIMESTAMP)))
    }

    /// [`ProducerId::NONE`] unless the producer is idempotent.
    pub fn producer_id(&self) -> ProducerId {
        ProducerId(i64::from_be_bytes(self.field(at::PRODUCER_ID)))
    }

    pub fn producer_epoch(&self) -> ProducerEpoch {
        ProducerEpoch(i16::from_be_bytes(self.field(at::PRODUCER_EPOCH)))
    }

    /// -1 if the batch has no sequence.
    pub fn base_sequence(&self) -> i32 {
        i32::from_be_bytes(self.field(at::BASE_SEQUENCE))
    }

    /// -1 if the batch has no sequence.
    pub fn last_sequence(&self) -> i32 {
        match self.base_sequence() {
            ..0 => -1,
            base => sequence_after(base, self.last_offset_delta()),
        }
    }

    pub fn record_count(&self) -> i32 {
        i32::from_be_bytes(self.field(at::RECORD_COUNT))
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn field<const N: usize>(&self, start: usize) -> [u8; N] {
        *self.0[start..].first_chunk().expect("every field lies inside the header")
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header")
            .field("offsets", &(self.base_offset().0..=self.last_offset().0))
            .field("size", &self.size())
            .field("leader_epoch", &self.leader_epoch().0)
            .field("attributes", &self.attributes())
            .field("max_timestamp", &self.max_timestamp().0)
            .field("producer", &(self.producer_id().0, self.producer_epoch().0, self.base_sequence()))
            .finish_non_exhaustive()
    }
}

/// The sequence `records` after `sequence`. Sequences wrap from `i32::MAX` to 0.
pub fn sequence_after(sequence: i32, records: i32) -> i32 {
    sequence.wrapping_add(records) & i32::MAX
}

/// Gives the batch at the front of `batch` its place in a log. The checksum covers neither field.
pub fn stamp(batch: &mut [u8], base_offset: Offset, leader_epoch: LeaderEpoch) {
    set(batch, at::BASE_OFFSET, base_offset.0.to_be_bytes());
    set(batch, at::LEADER_EPOCH, leader_epoch.0.to_be_bytes());
}

/// Gives every record of the batch at the front of `batch` the time `now`, and renews the checksum.
pub fn set_log_append_time(batch: &mut [u8], now: Timestamp) {
    set_max_timestamp(batch, TimestampType::LogAppendTime, now);
}

pub(super) fn set_max_timestamp(batch: &mut [u8], kind: TimestampType, timestamp: Timestamp) {
    set_flags(batch, flag::LOG_APPEND_TIME, if kind == TimestampType::LogAppendTime { !0 } else { 0 });
    set(batch, at::MAX_TIMESTAMP, timestamp.0.to_be_bytes());
    renew_crc(batch);
}

pub(super) fn set<const N: usize>(batch: &mut [u8], start: usize, field: [u8; N]) {
    batch[start..start + N].copy_from_slice(&field);
}

/// Sets the attributes under `mask` to those of `flags`.
pub(super) fn set_flags(batch: &mut [u8], mask: i16, flags: i16) {
    let attributes = i16::from_be_bytes([batch[at::ATTRIBUTES], batch[at::ATTRIBUTES + 1]]);
    set(batch, at::ATTRIBUTES, (attributes & !mask | flags & mask).to_be_bytes());
}

pub(super) fn compute_crc(batch: &[u8]) -> u32 {
    crc32c(&batch[at::ATTRIBUTES..])
}

pub(super) fn renew_crc(batch: &mut [u8]) {
    let size = Header::parse(batch).expect("only a batch that parses is changed").size();
    set(batch, at::CRC, compute_crc(&batch[..size]).to_be_bytes());
}
