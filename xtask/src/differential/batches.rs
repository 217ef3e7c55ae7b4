//! Record batches as JSON values. A request describes its batch in fields, which are varied like any others.

use anyhow::{Context, Result, bail};
use klamm_wire::Timestamp;
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord, Producer, RecordHeader};
use serde_json::{Value, json};

use super::codec::characters;

/// Where the header holds the fields that a request may overwrite, and how many bytes each has.
const HEADER_FIELDS: &[(&str, usize, usize)] = &[
    ("BaseOffset", 0, 8),
    ("PartitionLeaderEpoch", 12, 4),
    ("ProducerId", 43, 8),
    ("ProducerEpoch", 51, 2),
    ("BaseSequence", 53, 4),
];

const CHECKSUM: std::ops::Range<usize> = 17..21;
/// The lower byte.
const ATTRIBUTES: usize = 22;

/// The fields of a batch, in the language of Kafka's message descriptions.
pub fn description() -> Value {
    json!([
        { "name": "BaseOffset", "type": "int64" },
        { "name": "PartitionLeaderEpoch", "type": "int32", "default": -1 },
        { "name": "ProducerId", "type": "int64", "default": -1, "entityType": "producerId" },
        { "name": "ProducerEpoch", "type": "int16", "default": -1 },
        { "name": "BaseSequence", "type": "int32", "default": -1 },
        { "name": "Transactional", "type": "bool" },
        { "name": "Codec", "type": "string", "default": "none" },
        { "name": "RecordCount", "type": "int32", "default": 2 },
        { "name": "FirstTimestamp", "type": "int64", "default": 1_700_000_000_000_i64 },
        { "name": "RecordKey", "type": "bytes", "default": "\"key\"", "nullableVersions": "0+" },
        { "name": "ValueBytes", "type": "int32", "default": 10 },
        { "name": "Flaw", "type": "string", "default": "none" },
    ])
}

pub fn build(fields: &Value) -> Result<Vec<u8>> {
    let number = |name: &str| fields[name].as_i64().with_context(|| format!("a batch needs a number for {name}"));
    let codec = fields["Codec"].as_str().and_then(Codec::from_name).context("no such codec")?;
    let value = usize::try_from(number("ValueBytes")?).ok().map(|bytes| vec![b'v'; bytes]);
    let mut builder = BatchBuilder::new(codec);
    for index in 0..number("RecordCount")?.max(1) {
        builder.push(&NewRecord {
            timestamp: Timestamp(number("FirstTimestamp")?.saturating_add(10 * index)),
            key: fields["RecordKey"].as_str().map(str::as_bytes),
            value: value.as_deref(),
            headers: &[RecordHeader { key: b"header", value: None }],
        });
    }
    let mut bytes =
        builder.finish(Producer { transactional: fields["Transactional"] == true, ..Producer::NONE }).to_vec();
    for &(name, start, size) in HEADER_FIELDS {
        bytes[start..start + size].copy_from_slice(&number(name)?.to_be_bytes()[8 - size..]);
    }
    damage(bytes, fields["Flaw"].as_str().unwrap_or_default())
}

fn damage(mut bytes: Vec<u8>, flaw: &str) -> Result<Vec<u8>> {
    match flaw {
        "magic 1" => bytes[16] = 1,
        "magic 3" => bytes[16] = 3,
        "unknown codec" => bytes[ATTRIBUTES] |= 0x07,
        "false codec" => bytes[ATTRIBUTES] ^= 0x01,
        "log append time" => bytes[ATTRIBUTES] |= 0x08,
        "control" => bytes[ATTRIBUTES] |= 0x20,
        "last offset too high" => bytes[26] += 1,
        "max timestamp too low" => bytes[35..43].fill(0),
        "count of zero" => bytes[57..61].fill(0),
        "count too high" => (bytes[26], bytes[60]) = (bytes[26] + 1, bytes[60] + 1),
        "count too low" => (bytes[26], bytes[60]) = (bytes[26].wrapping_sub(1), bytes[60] - 1),
        _ => {}
    }
    let checksum = crc_fast::crc32_iscsi(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum.to_be_bytes());
    match flaw {
        "checksum" => bytes[CHECKSUM.start] ^= 1,
        "cut short" => bytes.truncate(bytes.len() - 1),
        "half a header" => bytes.truncate(30),
        "empty" => bytes.clear(),
        "two batches" => bytes.extend_from_within(..),
        "trailing byte" => bytes.push(0),
        "" => bail!("a batch's flaw has a name"),
        _ => {}
    }
    Ok(bytes)
}

/// The whole batches of a fetch. Clients drop a part of one at the end, and so does this.
pub fn show(bytes: &[u8]) -> Result<Value> {
    let mut shown = Vec::new();
    for batch in batch::batches(bytes) {
        let batch = batch?;
        batch.check_crc()?;
        let (header, records) = (batch.header(), batch.records()?);
        let mut listed = Vec::new();
        for record in records.iter() {
            let record = record?;
            listed.push(json!({
                "Offset": record.offset.0,
                "Timestamp": record.timestamp.0,
                "RecordKey": record.key.map(characters),
                "Value": record.value.map(characters),
                "Headers": record.headers.iter().count(),
            }));
        }
        shown.push(json!({
            "BaseOffset": header.base_offset().0,
            "LastOffsetDelta": header.last_offset_delta(),
            "PartitionLeaderEpoch": header.leader_epoch().0,
            "Attributes": header.attributes(),
            "MaxTimestamp": header.max_timestamp().0,
            "ProducerId": header.producer_id().0,
            "ProducerEpoch": header.producer_epoch().0,
            "BaseSequence": header.base_sequence(),
            "Contents": listed,
        }));
    }
    Ok(shown.into())
}
