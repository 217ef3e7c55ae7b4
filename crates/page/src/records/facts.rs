//! What a record and its batch say of themselves.

use std::time::{Duration, UNIX_EPOCH};

use klamm_wire::batch::{Batch, Outcome, Record, TimestampType, sequence_after};

use super::cells::shown;
use crate::protocol::Fact;

const TEXT_BYTES: usize = 1024;
const HEADER_BYTES: usize = 128;
const MOST_HEADERS: usize = 20;
/// The start of the year 10000, which has no date in RFC 3339.
const DATES_END_MS: u64 = 253_402_300_800_000;

pub(super) fn facts(batch: &Batch<'_>, record: &Record<'_>) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |name: &str, value: String, meaning: Option<&str>| {
        facts.push(Fact { name: name.to_owned(), value, meaning: meaning.map(str::to_owned) });
    };
    if let Ok(Some(marker)) = batch.marker() {
        let outcome = if marker.outcome == Outcome::Commit { "commit" } else { "abort" };
        add("Marker", outcome.to_owned(), Some("It decides all that its producer wrote here since its last marker"));
        let meaning = "Fences a transaction coordinator that has been replaced";
        add("Coordinator epoch", marker.coordinator_epoch.to_string(), Some(meaning));
    } else {
        add("Key", record.key.map_or("none".to_owned(), |key| text(key, TEXT_BYTES)), None);
        add("Value", record.value.map_or("none: a tombstone".to_owned(), |value| text(value, TEXT_BYTES)), None);
    }
    for header in record.headers.iter().take(MOST_HEADERS) {
        let value = header.value.map_or("none".to_owned(), |value| text(value, HEADER_BYTES));
        add(&format!("Header {}", shown(header.key, HEADER_BYTES)), value, None);
    }
    if let more @ 1.. = record.headers.iter().skip(MOST_HEADERS).count() {
        add("More headers", more.to_string(), None);
    }
    let meaning = match batch.timestamp_type() {
        TimestampType::CreateTime => "CreateTime: by the writer's clock",
        TimestampType::LogAppendTime => "LogAppendTime: by the leader's clock",
    };
    add("Timestamp", date(record.timestamp.0), Some(meaning));
    let meaning = "Of the leader that appended it. With the offset, it tells this record from any other";
    add("Leader epoch", batch.leader_epoch().to_string(), Some(meaning));
    let producer = match batch.producer_id().known() {
        Some(id) => format!("id {id}, epoch {}", batch.producer_epoch()),
        None => "no id: not idempotent".to_owned(),
    };
    add("Producer", producer, Some("A newer epoch of the same id fences this one"));
    if batch.base_sequence() >= 0 {
        let sequence = sequence_after(batch.base_sequence(), (record.offset.0 - batch.base_offset().0) as i32);
        add("Sequence", sequence.to_string(), Some("By this number, the leader knows a retry from a new record"));
    }
    add("Batch", describe(batch), Some("Records are sent, stored and copied in batches"));
    facts
}

fn text(bytes: &[u8], most_bytes: usize) -> String {
    match bytes.len() {
        0 => "empty".to_owned(),
        length if length > most_bytes => format!("{} ({length} bytes)", shown(bytes, most_bytes)),
        _ => shown(bytes, most_bytes),
    }
}

fn date(milliseconds: i64) -> String {
    match u64::try_from(milliseconds) {
        Ok(since) if since < DATES_END_MS => {
            humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(since)).to_string()
        }
        _ => milliseconds.to_string(),
    }
}

fn describe(batch: &Batch<'_>) -> String {
    let mut parts = vec![match batch.last_offset_delta() {
        0 => "this record alone".to_owned(),
        _ => format!("offsets {} to {}", batch.base_offset(), batch.last_offset()),
    }];
    parts.push(format!("{} bytes", batch.size()));
    parts.extend(batch.codec().ok().map(|codec| format!("{codec:?}").to_lowercase()).filter(|name| name != "none"));
    parts.extend(batch.is_transactional().then(|| "transactional".to_owned()));
    parts.join(", ")
}
