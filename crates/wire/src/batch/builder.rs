//! Making batches, and remaking them with another sequence or codec.

use bytes::{BufMut, BytesMut};

use super::header::{MAGIC, at, flag, renew_crc, set, set_flags};
use super::{Batch, BatchError, Codec, HEADER_SIZE, Header, PREFIX_SIZE, RecordHeader, varint};
use crate::{LeaderEpoch, ProducerEpoch, ProducerId, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub struct NewRecord<'a> {
    pub timestamp: Timestamp,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [RecordHeader<'a>],
}

/// Who wrote a batch, and where it stands in what they wrote to its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: ProducerEpoch,
    pub base_sequence: i32,
    pub transactional: bool,
}

impl Producer {
    /// A producer that is not idempotent.
    pub const NONE: Self =
        Self { id: ProducerId::NONE, epoch: ProducerEpoch::NONE, base_sequence: -1, transactional: false };
}

/// Collects records into one batch, with base offset 0 and no leader epoch.
#[derive(Clone, Debug)]
pub struct BatchBuilder {
    /// Room for the header, then the records, not yet compressed.
    bytes: BytesMut,
    codec: Codec,
    count: i32,
    base_timestamp: Timestamp,
    max_timestamp: Timestamp,
}

impl BatchBuilder {
    pub fn new(codec: Codec) -> Self {
        Self::with_capacity(codec, 256)
    }

    pub fn with_capacity(codec: Codec, bytes: usize) -> Self {
        let mut bytes = BytesMut::with_capacity(bytes.max(HEADER_SIZE));
        bytes.resize(HEADER_SIZE, 0);
        Self { bytes, codec, count: 0, base_timestamp: Timestamp::NONE, max_timestamp: Timestamp::NONE }
    }

    pub fn record_count(&self) -> i32 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The size of the batch so far, before compression.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// What [`Self::size`] would be after pushing `record`.
    pub fn size_with(&self, record: &NewRecord<'_>) -> usize {
        let length = self.length_of(record);
        self.size() + varint::size(length as i64) + length
    }

    pub fn push(&mut self, record: &NewRecord<'_>) {
        let (length, timestamp_delta) = (self.length_of(record), self.timestamp_delta(record));
        let out = &mut self.bytes;
        out.reserve(varint::size(length as i64) + length);
        varint::put(out, length as i64);
        out.put_u8(0);
        varint::put(out, timestamp_delta);
        varint::put(out, self.count.into());
        varint::put_bytes(out, record.key);
        varint::put_bytes(out, record.value);
        varint::put(out, record.headers.len() as i64);
        for header in record.headers {
            varint::put_bytes(out, Some(header.key));
            varint::put_bytes(out, header.value);
        }
        if self.is_empty() {
            self.base_timestamp = record.timestamp;
        }
        self.max_timestamp = self.max_timestamp.max(record.timestamp);
        self.count += 1;
    }

    /// # Panics
    /// If there is no record, or 2 GiB of them.
    pub fn finish(self, producer: Producer) -> BytesMut {
        self.finish_with_flags(producer, 0)
    }

    pub(super) fn finish_with_flags(self, producer: Producer, flags: i16) -> BytesMut {
        assert!(!self.is_empty(), "a batch has at least one record");
        let mut batch = self.bytes;
        set(&mut batch, at::LEADER_EPOCH, LeaderEpoch::NONE.0.to_be_bytes());
        set(&mut batch, at::MAGIC, MAGIC.to_be_bytes());
        set(&mut batch, at::ATTRIBUTES, flags.to_be_bytes());
        set(&mut batch, at::LAST_OFFSET_DELTA, (self.count - 1).to_be_bytes());
        set(&mut batch, at::BASE_TIMESTAMP, self.base_timestamp.0.to_be_bytes());
        set(&mut batch, at::MAX_TIMESTAMP, self.max_timestamp.0.to_be_bytes());
        set(&mut batch, at::RECORD_COUNT, self.count.to_be_bytes());
        set_producer(&mut batch, producer);
        if self.codec != Codec::None {
            return assemble(&batch[..HEADER_SIZE], &batch[HEADER_SIZE..], self.codec);
        }
        close(&mut batch);
        batch
    }

    fn timestamp_delta(&self, record: &NewRecord<'_>) -> i64 {
        if self.is_empty() { 0 } else { record.timestamp.0.wrapping_sub(self.base_timestamp.0) }
    }

    /// A record's size without the varint that gives it.
    fn length_of(&self, record: &NewRecord<'_>) -> usize {
        let size_of_header =
            |header: &RecordHeader<'_>| varint::size_of_bytes(Some(header.key)) + varint::size_of_bytes(header.value);
        1 + varint::size(self.timestamp_delta(record))
            + varint::size(self.count.into())
            + varint::size_of_bytes(record.key)
            + varint::size_of_bytes(record.value)
            + varint::size(record.headers.len() as i64)
            + record.headers.iter().map(size_of_header).sum::<usize>()
    }
}

impl Header {
    pub fn producer(&self) -> Producer {
        Producer {
            id: self.producer_id(),
            epoch: self.producer_epoch(),
            base_sequence: self.base_sequence(),
            transactional: self.is_transactional(),
        }
    }
}

/// Gives a finished batch another producer or sequence, and renews the checksum.
pub fn resequence(batch: &mut [u8], producer: Producer) {
    set_producer(batch, producer);
    renew_crc(batch);
}

/// The same batch in another codec.
pub fn recompress(batch: &Batch<'_>, codec: Codec) -> Result<BytesMut, BatchError> {
    Ok(assemble(batch.as_bytes(), batch.records()?.body(), codec))
}

pub(super) fn assemble(header: &[u8], plain: &[u8], codec: Codec) -> BytesMut {
    let mut batch = BytesMut::from(header);
    codec.compress(plain, &mut batch);
    set_flags(&mut batch, flag::CODEC, codec as i16);
    close(&mut batch);
    batch
}

fn set_producer(batch: &mut [u8], producer: Producer) {
    set(batch, at::PRODUCER_ID, producer.id.0.to_be_bytes());
    set(batch, at::PRODUCER_EPOCH, producer.epoch.0.to_be_bytes());
    set(batch, at::BASE_SEQUENCE, producer.base_sequence.to_be_bytes());
    set_flags(batch, flag::TRANSACTIONAL, if producer.transactional { !0 } else { 0 });
}

fn close(batch: &mut [u8]) {
    let length = i32::try_from(batch.len() - PREFIX_SIZE).expect("a batch is smaller than 2 GiB");
    set(batch, at::LENGTH, length.to_be_bytes());
    renew_crc(batch);
}
