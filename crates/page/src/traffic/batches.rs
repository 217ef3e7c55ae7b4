//! Opens the record batches in a message, as far as their bytes are kept.

use klamm_wire::batch::{Batch, BatchError, Codec, Header, Outcome, PREFIX_SIZE, Record};

use super::facts::plural;
use super::fields::{leaf, shown};
use super::load::Load;
use super::summary::carried;
use crate::protocol::Field;

/// For each partition.
const MOST_BATCHES: usize = 3;
/// For each batch.
const MOST_RECORDS: usize = 5;
/// For each record.
const MOST_HEADERS: usize = 5;

/// `has_offsets` says that a leader has given the batches their place.
pub fn field(bytes: &[u8], is_excerpt: bool, has_offsets: bool) -> Field {
    let (load, mut rest) = Load::read(bytes, is_excerpt);
    if load.bytes == 0 {
        return leaf("records", "none");
    }
    let mut fields = Vec::new();
    while !rest.is_empty() && fields.len() < MOST_BATCHES {
        match Header::parse(rest) {
            Ok(header) if (fields.len() as u64) < load.batches => {
                let kept;
                (kept, rest) = rest.split_at(header.size().min(rest.len()));
                fields.push(batch(fields.len(), &header, kept, has_offsets));
            }
            // A fetch may end in a part of a batch, and so may an excerpt.
            Ok(_) | Err(BatchError::Truncated { .. }) if !fields.is_empty() => break,
            refused => {
                let reason = refused.map_or_else(|error| error.to_string(), |_| "the batch ends early".to_owned());
                fields.push(leaf("malformed", reason));
                break;
            }
        }
    }
    if let more @ 1.. = load.batches.saturating_sub(fields.len() as u64) {
        fields.push(leaf("not shown", plural(more, "more batch", "more batches")));
    }
    Field { fields, ..leaf("records", format!("{}, {} bytes", carried(&[load]), load.bytes)) }
}

fn batch(place: usize, header: &Header, kept: &[u8], has_offsets: bool) -> Field {
    let mut fields = Vec::new();
    if has_offsets {
        fields.extend([leaf("base_offset", header.base_offset()), leaf("leader_epoch", header.leader_epoch())]);
    }
    fields.extend([
        leaf("producer_id", header.producer_id()),
        leaf("producer_epoch", header.producer_epoch()),
        leaf("base_sequence", header.base_sequence()),
        leaf("transactional", header.is_transactional()),
        leaf("compression", header.codec().map_or("unknown", Codec::name)),
    ]);
    let count = u64::try_from(header.record_count()).unwrap_or(0);
    let is_whole = kept.len() == header.size();
    let records = match records(header, kept, has_offsets) {
        Err(error) if is_whole => vec![leaf("malformed", error)],
        records => {
            let mut records = records.unwrap_or_default();
            if let more @ 1.. = count.saturating_sub(records.len() as u64) {
                records.push(leaf("not shown", plural(more, "record", "records")));
            }
            records
        }
    };
    fields.extend(records);
    let size = if header.is_control() { "a marker".to_owned() } else { plural(count, "record", "records") };
    Field { fields, ..leaf(&format!("batch {place}"), size) }
}

fn records(header: &Header, kept: &[u8], has_offsets: bool) -> Result<Vec<Field>, BatchError> {
    // A batch that is cut off is given the length that it has now, so that its first records can be read.
    let mut bytes = kept.to_vec();
    bytes[PREFIX_SIZE - 4..PREFIX_SIZE].copy_from_slice(&((kept.len() - PREFIX_SIZE) as u32).to_be_bytes());
    let batch = Batch::parse(&bytes)?;
    if let Some(marker) = batch.marker()? {
        let outcome = if marker.outcome == Outcome::Commit { "commit" } else { "abort" };
        return Ok(vec![leaf("marker", format!("{outcome}, coordinator epoch {}", marker.coordinator_epoch))]);
    }
    let is_whole = kept.len() == header.size();
    if is_whole {
        batch.check_crc()?;
    }
    let records = batch.records()?;
    let first = records.iter().take(MOST_RECORDS).take_while(|record| is_whole || record.is_ok());
    first.enumerate().map(|(place, it)| Ok(record(place, &it?, has_offsets))).collect()
}

fn record(place: usize, record: &Record<'_>, has_offsets: bool) -> Field {
    let mut fields = vec![leaf("key", shown(record.key)), leaf("value", shown(record.value))];
    let headers = record.headers.iter().take(MOST_HEADERS);
    fields.extend(headers.map(|header| leaf(&format!("header {}", shown(Some(header.key))), shown(header.value))));
    let name = if has_offsets { format!("offset {}", record.offset) } else { format!("record {place}") };
    Field { name, value: None, fields }
}
