//! What a leader checks before it appends a producer's batch, in Kafka's order and with its error codes.
//!
//! Where Kafka has no code but UNKNOWN_SERVER_ERROR, records that do not decompress get INVALID_RECORD and an
//! unknown codec gets UNSUPPORTED_COMPRESSION_TYPE. Kafka has no limit on decompressed bytes, and stores bytes that
//! follow an lz4 frame unread; here they get INVALID_RECORD.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::BytesMut;

use super::builder::assemble;
use super::header::set_max_timestamp;
use super::{
    Batch, BatchBuilder, BatchError, Codec, Header, MAX_DECOMPRESSED_BYTES, NewRecord, RecordIter, TimestampType,
    batches,
};
use crate::compression::DecompressError;
use crate::{ErrorCode, Offset, Timestamp};

/// A refusal names at most this many records.
pub const MAX_RECORD_ERRORS: usize = 1000;
const MAX_KEPT_BUFFER_BYTES: usize = 2 << 20;

thread_local! {
    /// Where this thread decompresses, so that a batch costs no allocation.
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// What a topic and a request allow. The defaults are those of a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// `max.message.bytes`
    pub max_bytes: usize,
    /// Records that decompress to more get MESSAGE_TOO_LARGE. At most [`MAX_DECOMPRESSED_BYTES`] can be read back.
    pub max_decompressed_bytes: usize,
    /// `message.timestamp.type`
    pub timestamp_type: TimestampType,
    /// `message.timestamp.before.max.ms`
    pub timestamp_before_max: Duration,
    /// `message.timestamp.after.max.ms`
    pub timestamp_after_max: Duration,
    /// True on a compacted topic.
    pub keys_required: bool,
    /// True from Produce v7.
    pub zstd_allowed: bool,
    /// The topic's `compression.type`, where `None` keeps the producer's.
    pub codec: Option<Codec>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            max_bytes: 1_048_588,
            max_decompressed_bytes: MAX_DECOMPRESSED_BYTES,
            timestamp_type: TimestampType::CreateTime,
            timestamp_before_max: Duration::MAX,
            timestamp_after_max: Duration::from_secs(3600),
            keys_required: false,
            zstd_allowed: true,
            codec: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    /// The records at fault, if the batch as a whole is sound (KIP-467).
    pub record_errors: Vec<RecordError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordError {
    /// The record's place in its batch.
    pub index: i32,
    pub message: String,
}

fn refuse<T>(code: ErrorCode, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { code, message: message.into(), record_errors: Vec::new() })
}

/// With no message.
impl From<ErrorCode> for Refusal {
    fn from(code: ErrorCode) -> Self {
        Self { code, message: String::new(), record_errors: Vec::new() }
    }
}

impl From<BatchError> for Refusal {
    fn from(error: BatchError) -> Self {
        let code = match error {
            BatchError::Magic(0 | 1) | BatchError::Truncated { .. } | BatchError::Record { .. } => {
                ErrorCode::InvalidRecord
            }
            BatchError::Magic(_) | BatchError::Length(_) | BatchError::Checksum { .. } => ErrorCode::CorruptMessage,
            BatchError::Codec(_) => ErrorCode::UnsupportedCompressionType,
            BatchError::Decompress(DecompressError::TooLarge { .. }) => ErrorCode::MessageTooLarge,
            BatchError::Decompress(DecompressError::Invalid { .. }) => ErrorCode::InvalidRecord,
        };
        Self { code, message: error.to_string(), record_errors: Vec::new() }
    }
}

/// Checks what a producer sent for one partition, and returns the header of the one batch that `records` then is.
///
/// That batch lacks only [`stamp`](super::stamp): it has the topic's codec and timestamp type, its true max timestamp
/// (`now`, under LogAppendTime) and consecutive offsets. It is copied only if its codec or offsets had to change.
pub fn validate(records: &mut BytesMut, rules: &Rules, now: Timestamp) -> Result<Header, Refusal> {
    let batch = only_batch(records)?;
    // Damage in transit can make the codec unknown too, and only damage is worth a retry.
    let codec = batch.codec().or_else(|unknown| batch.check_crc().and(Err(unknown)))?;
    check_header(&batch, codec, rules)?;

    let Walk { max_timestamp, rebuilt } = if codec == Codec::None {
        walk(&batch, batch.body(), codec, rules, now)?
    } else {
        let mut plain = BUFFER.take();
        let outcome = match codec.decompress(batch.body(), &mut plain, rules.max_decompressed_bytes) {
            Ok(()) => walk(&batch, &plain, codec, rules, now),
            Err(error) => Err(BatchError::from(error).into()),
        };
        if plain.capacity() <= MAX_KEPT_BUFFER_BYTES {
            BUFFER.set(plain);
        }
        outcome?
    };

    let size = batch.size();
    match rebuilt {
        Some(rebuilt) => {
            check_size(rebuilt.len(), rules)?;
            *records = rebuilt;
        }
        None => records.truncate(size),
    }
    let timestamp = if rules.timestamp_type == TimestampType::LogAppendTime { now } else { max_timestamp };
    let header = Header::parse(records)?;
    if (header.timestamp_type(), header.max_timestamp()) == (rules.timestamp_type, timestamp) {
        return Ok(header);
    }
    set_max_timestamp(records, rules.timestamp_type, timestamp);
    Ok(Header::parse(records)?)
}

/// As in Kafka, a partial batch after the first is dropped.
fn only_batch(records: &[u8]) -> Result<Batch<'_>, Refusal> {
    let mut batches = batches(records);
    let Some(batch) = batches.next().transpose()? else {
        return refuse(ErrorCode::InvalidRecord, "a produce request must have one whole batch for each partition");
    };
    if !batches.rest().is_empty() && batches.next().transpose()?.is_some() {
        return refuse(ErrorCode::InvalidRecord, "a produce request may have only one batch for each partition");
    }
    Ok(batch)
}

fn check_size(size: usize, rules: &Rules) -> Result<(), Refusal> {
    if size > rules.max_bytes {
        let message = format!("the batch has {size} bytes, and max.message.bytes is {}", rules.max_bytes);
        return refuse(ErrorCode::MessageTooLarge, message);
    }
    Ok(())
}

fn check_header(batch: &Batch<'_>, codec: Codec, rules: &Rules) -> Result<(), Refusal> {
    let invalid = |message| refuse(ErrorCode::InvalidRecord, message);
    if codec == Codec::Zstd && !rules.zstd_allowed {
        return refuse(ErrorCode::UnsupportedCompressionType, "zstd needs Produce v7 or later");
    }
    if batch.base_offset() != Offset(0) {
        return invalid(format!("the batch's base offset must be 0, not {}", batch.base_offset()));
    }
    check_size(batch.size(), rules)?;
    batch.check_crc()?;
    let (count, offsets) = (batch.record_count(), batch.next_offset().0);
    if count <= 0 || i64::from(count) != offsets {
        return invalid(format!("the batch counts {count} records and spans {offsets} offsets"));
    }
    if batch.is_control() {
        return invalid("clients may not write control records".to_owned());
    }
    if batch.producer_id().known().is_some() && batch.base_sequence() < 0 {
        return invalid(format!("the batch of producer {} has no sequence", batch.producer_id()));
    }
    Ok(())
}

struct Walk {
    max_timestamp: Timestamp,
    /// The batch to store, if the one that was sent will not do.
    rebuilt: Option<BytesMut>,
}

fn walk(header: &Header, plain: &[u8], codec: Codec, rules: &Rules, now: Timestamp) -> Result<Walk, Refusal> {
    let claims_append_time = header.timestamp_type() == TimestampType::LogAppendTime;
    if claims_append_time && rules.timestamp_type == TimestampType::LogAppendTime {
        return refuse(ErrorCode::InvalidTimestamp, "a producer may not set the timestamp type to LogAppendTime");
    }
    // The flag will be cleared, so the times to check are the records' own.
    let records = || RecordIter::new(header, plain).with_create_times();
    let allowed = allowed_timestamps(rules, now);
    let mut faults = Faults::default();
    let (mut max_timestamp, mut consecutive) = (Timestamp::NONE, true);
    for (index, record) in (0..).zip(records()) {
        let record = record?;
        if rules.keys_required && record.key.is_none() {
            faults.missing_key(index);
        } else if !allowed.contains(&record.timestamp.0) && record.timestamp != Timestamp::NONE {
            faults.timestamp(index, record.timestamp, &allowed);
        }
        max_timestamp = max_timestamp.max(record.timestamp);
        consecutive &= record.offset.0 == i64::from(index);
    }
    faults.into_result()?;

    let target = rules.codec.unwrap_or(codec);
    let rebuilt = match consecutive {
        true => (target != codec).then(|| assemble(header.as_bytes(), plain, target)),
        false => Some(renumber(header, records(), target)?),
    };
    Ok(Walk { max_timestamp, rebuilt })
}

fn allowed_timestamps(rules: &Rules, now: Timestamp) -> RangeInclusive<i64> {
    if rules.timestamp_type == TimestampType::LogAppendTime {
        return i64::MIN..=i64::MAX;
    }
    let millis = |limit: Duration| u64::try_from(limit.as_millis()).unwrap_or(u64::MAX);
    now.0.saturating_sub_unsigned(millis(rules.timestamp_before_max))
        ..=now.0.saturating_add_unsigned(millis(rules.timestamp_after_max))
}

/// Some clients leave the records' offsets at 0. Stored so, they would give two records one offset.
fn renumber(header: &Header, records: RecordIter<'_>, codec: Codec) -> Result<BytesMut, BatchError> {
    let mut builder = BatchBuilder::new(codec);
    let mut headers = Vec::new();
    for record in records {
        let record = record?;
        headers.clear();
        headers.extend(record.headers.iter());
        builder.push(&NewRecord {
            timestamp: record.timestamp,
            key: record.key,
            value: record.value,
            headers: &headers,
        });
    }
    Ok(builder.finish(header.producer()))
}

#[derive(Default)]
struct Faults {
    records: Vec<RecordError>,
    any_timestamp: bool,
}

impl Faults {
    #[cold]
    fn missing_key(&mut self, index: i32) {
        self.add(index, || "a record on a compacted topic must have a key".to_owned());
    }

    #[cold]
    fn timestamp(&mut self, index: i32, timestamp: Timestamp, allowed: &RangeInclusive<i64>) {
        self.any_timestamp = true;
        self.add(index, || match timestamp.0 > *allowed.end() {
            true => format!("timestamp {timestamp} is after {}: see message.timestamp.after.max.ms", allowed.end()),
            false => {
                format!("timestamp {timestamp} is before {}: see message.timestamp.before.max.ms", allowed.start())
            }
        });
    }

    fn add(&mut self, index: i32, message: impl FnOnce() -> String) {
        if self.records.len() < MAX_RECORD_ERRORS {
            self.records.push(RecordError { index, message: message() });
        }
    }

    fn into_result(self) -> Result<(), Refusal> {
        let Some(first) = self.records.first() else { return Ok(()) };
        Err(Refusal {
            code: if self.any_timestamp { ErrorCode::InvalidTimestamp } else { ErrorCode::InvalidRecord },
            message: format!("the batch was refused, first for record {}: {}", first.index, first.message),
            record_errors: self.records,
        })
    }
}
