//! Remaking a batch with fewer records, as compaction does. Its offsets, producer and sequences stay as they were.

use bytes::{BufMut, BytesMut};

use super::builder::assemble;
use super::header::{at, flag, set, set_flags};
use super::{BatchError, Codec, Header, MAX_DECOMPRESSED_BYTES, Record, Records, TimestampType, varint};
use crate::Timestamp;

/// What else changes in a batch that is thinned.
#[derive(Clone, Copy, Debug, Default)]
pub struct Thinning {
    pub delete_horizon: Option<Timestamp>,
    /// Its transaction is committed, so its records need no marker any more.
    pub leaves_transaction: bool,
}

impl Header {
    /// A batch with no records, which holds the place of this one.
    pub fn emptied(&self) -> BytesMut {
        let mut header = self.as_bytes().to_vec();
        set(&mut header, at::BASE_TIMESTAMP, Timestamp::NONE.0.to_be_bytes());
        set(&mut header, at::RECORD_COUNT, 0i32.to_be_bytes());
        set_flags(&mut header, flag::DELETE_HORIZON, 0);
        assemble(&header, &[], Codec::None)
    }
}

impl Records<'_> {
    /// The batch in its own codec, with the records that `keeps` holds for.
    pub fn thinned(&self, how: Thinning, keeps: impl Fn(&Record<'_>) -> bool) -> Result<BytesMut, BatchError> {
        let old = self.header();
        // A horizon takes the place of the base timestamp (KIP-534).
        let base_timestamp = how.delete_horizon.unwrap_or(old.base_timestamp());
        let (mut plain, mut fields) = (BytesMut::new(), BytesMut::new());
        let (mut count, mut max_timestamp) = (0i32, Timestamp::NONE);
        for record in self.iter().with_create_times() {
            let record = record?;
            if keeps(&record) {
                fields.clear();
                put_fields(&mut fields, &record, &old, base_timestamp);
                varint::put_bytes(&mut plain, Some(&fields));
                (count, max_timestamp) = (count + 1, max_timestamp.max(record.timestamp));
            }
        }
        if plain.len() > MAX_DECOMPRESSED_BYTES && how.delete_horizon.is_some() {
            // Times that count from a horizon are longer, and nobody could read the batch again.
            return self.thinned(Thinning { delete_horizon: None, ..how }, keeps);
        }
        let mut header = old.as_bytes().to_vec();
        set(&mut header, at::BASE_TIMESTAMP, base_timestamp.0.to_be_bytes());
        set(&mut header, at::RECORD_COUNT, count.to_be_bytes());
        if old.timestamp_type() == TimestampType::CreateTime {
            set(&mut header, at::MAX_TIMESTAMP, max_timestamp.0.to_be_bytes());
        }
        if how.delete_horizon.is_some() {
            set_flags(&mut header, flag::DELETE_HORIZON, !0);
        }
        if how.leaves_transaction {
            set_flags(&mut header, flag::TRANSACTIONAL, 0);
        }
        Ok(assemble(&header, &plain, old.codec()?))
    }
}

fn put_fields(out: &mut BytesMut, record: &Record<'_>, batch: &Header, base_timestamp: Timestamp) {
    out.put_u8(0);
    varint::put(out, record.timestamp.0.wrapping_sub(base_timestamp.0));
    varint::put(out, record.offset - batch.base_offset());
    varint::put_bytes(out, record.key);
    varint::put_bytes(out, record.value);
    varint::put(out, record.headers.iter().count() as i64);
    for header in record.headers.iter() {
        varint::put_bytes(out, Some(header.key));
        varint::put_bytes(out, header.value);
    }
}
