//! The records of `__transaction_state`, in Kafka's format: the key is a transactional id, and the value its entry.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::BufMut;
use klamm_shard::fields::{Reader, Writer};
use klamm_shard::{Record, UnreadableRecord};
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp, TopicName, TopicPartition};

use crate::{Entry, Producer, State, Version};

const KEY_TYPE: i16 = 0;
const FLEXIBLE_VALUE: i16 = 1;

const PREVIOUS_ID_TAG: u32 = 0;
const VERSION_TAG: u32 = 2;
/// Klamm's own, which Kafka's tools pass over. Kafka keeps the last epoch in memory only, so after a failover it
/// fences a producer that repeats InitProducerId.
const LAST_EPOCH_TAG: u32 = 10_000;

/// Without an entry, the record deletes the id.
pub fn encode(id: &str, entry: Option<&Entry>) -> Record {
    let mut key = KEY_TYPE.to_be_bytes().to_vec();
    key.put_string(Some(id));
    Record { key: key.into(), value: entry.map(|entry| value(entry).into()) }
}

fn value(entry: &Entry) -> Vec<u8> {
    let mut out = Vec::with_capacity(64 + stored_bytes(&entry.partitions));
    out.put_i16(FLEXIBLE_VALUE);
    out.put_i64(entry.producer.id.0);
    out.put_i16(entry.producer.epoch.0);
    out.put_i32(entry.timeout_ms);
    out.put_u8(State::ALL.iter().position(|state| *state == entry.state).expect("every state is listed") as u8);
    let partitions = Vec::from_iter(&entry.partitions);
    let topics = || partitions.chunk_by(|one, other| one.topic == other.topic);
    out.put_varint(if entry.state == State::Empty { 0 } else { topics().count() + 1 });
    for of_topic in topics() {
        out.put_compact_string(&of_topic[0].topic);
        out.put_varint(of_topic.len() + 1);
        of_topic.iter().for_each(|partition| out.put_i32(partition.index));
        out.put_varint(0);
    }
    out.put_i64(entry.updated.0);
    out.put_i64(entry.began.0);

    let tagged = [
        (PREVIOUS_ID_TAG, entry.previous_id.known().is_some(), &entry.previous_id.0.to_be_bytes()[..]),
        (VERSION_TAG, entry.version == Version::Two, &i16::from(entry.version.level()).to_be_bytes()),
        (LAST_EPOCH_TAG, entry.last_epoch.known().is_some(), &entry.last_epoch.0.to_be_bytes()),
    ];
    let present = || tagged.iter().filter(|(_, is_present, _)| *is_present);
    out.put_varint(present().count());
    for (tag, _, field) in present() {
        out.put_varint(*tag as usize);
        out.put_varint(field.len());
        out.put_slice(field);
    }
    out
}

/// At least what the partitions take in a record.
pub(crate) fn stored_bytes(partitions: &BTreeSet<TopicPartition>) -> usize {
    let mut topic = None;
    let size = |partition: &'_ TopicPartition, is_first| 4 + if is_first { partition.topic.len() + 8 } else { 0 };
    partitions.iter().map(|partition| size(partition, topic.replace(&partition.topic) != Some(&partition.topic))).sum()
}

type Decoded = (Arc<str>, Option<Entry>);

/// `None` for a type of record that this release does not know.
pub fn decode(record: &Record) -> Result<Option<Decoded>, UnreadableRecord> {
    let mut key = Reader::new(&record.key);
    if key.i16()? != KEY_TYPE {
        return Ok(None);
    }
    Ok(Some((key.string()?.into(), record.value.as_deref().map(entry).transpose()?)))
}

fn entry(value: &[u8]) -> Result<Entry, UnreadableRecord> {
    let mut reader = Reader::new(value);
    match reader.i16()? {
        0 => {}
        FLEXIBLE_VALUE => reader = reader.flexible(),
        format => return Err(UnreadableRecord::UnknownVersion(format)),
    }
    let (producer, timeout_ms) = (Producer::new(reader.i64()?, reader.i16()?), reader.i32()?);
    let number = reader.i8()?;
    let state = usize::try_from(number).ok().and_then(|number| State::ALL.get(number));
    let state = *state.ok_or(UnreadableRecord::UnknownState(number))?;
    let mut partitions = BTreeSet::new();
    for _ in 0..reader.length()? {
        let topic = TopicName::from(reader.string()?);
        for _ in 0..reader.length()? {
            partitions.insert(TopicPartition::new(topic.clone(), reader.i32()?));
        }
        reader.skip_tagged_fields()?;
    }
    let (updated, began) = (Timestamp(reader.i64()?), Timestamp(reader.i64()?));
    let tagged = |tag| reader.clone().tagged_field(tag).map(|field| field.map(Reader::new));
    let previous_id = ProducerId(tagged(PREVIOUS_ID_TAG)?.map_or(Ok(-1), |mut field| field.i64())?);
    let last_epoch = ProducerEpoch(tagged(LAST_EPOCH_TAG)?.map_or(Ok(-1), |mut field| field.i16())?);
    let level = tagged(VERSION_TAG)?.map_or(Ok(0), |mut field| field.i16())?;
    let version = if level >= 2 { Version::Two } else { Version::One };
    Ok(Entry { producer, previous_id, last_epoch, timeout_ms, state, version, partitions, began, updated })
}
