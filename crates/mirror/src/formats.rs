//! The records of the mirror's own topics, with keys and values as MirrorMaker 2 writes them.
//!
//! A position has fields beyond MirrorMaker 2's `offset`, which it passes over. `klamm` gives their version.

use bytes::{Buf, BufMut};
use klamm_client::ConsumedRecord;
use klamm_wire::{LeaderEpoch, Offset, TopicId, TopicPartition};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checkpoints::Checkpoint;
use crate::progress::{Cursor, Progress, Strays};
use crate::syncs::{OffsetSync, Syncs};

/// A key and a value.
pub(crate) type Entry = (Vec<u8>, Vec<u8>);

const CONNECTOR: &str = "MirrorSourceConnector";
const VERSION: u32 = 1;
/// More than these are thinned before they are stored.
const FEW_SYNCS: usize = 32;
/// Far beyond any log, and far from overflowing.
pub(crate) const LARGEST_OFFSET: i64 = 1 << 62;

pub(crate) fn heartbeat(source: &str, target: &str, timestamp: i64) -> Entry {
    let (mut key, mut value) = (Vec::new(), vec![0, 0]);
    put_text(&mut key, source);
    put_text(&mut key, target);
    value.put_i64(timestamp);
    (key, value)
}

pub(crate) fn offset_sync(partition: &TopicPartition, sync: &OffsetSync) -> Entry {
    let (mut key, mut value) = (Vec::new(), Vec::new());
    put_text(&mut key, &partition.topic);
    key.put_i32(partition.index);
    value.put_i64(sync.upstream.0);
    value.put_i64(sync.downstream.0);
    (key, value)
}

pub(crate) fn checkpoint(checkpoint: &Checkpoint) -> Entry {
    let (mut key, mut value) = (Vec::new(), vec![0, 0]);
    put_text(&mut key, &checkpoint.group);
    put_text(&mut key, &checkpoint.partition.topic);
    key.put_i32(checkpoint.partition.index);
    value.put_i64(checkpoint.upstream.0);
    value.put_i64(checkpoint.downstream.0);
    put_text(&mut value, &checkpoint.metadata);
    (key, value)
}

pub(crate) fn read_checkpoint(record: &ConsumedRecord) -> Option<Checkpoint> {
    let (mut key, mut value) = (record.key.as_deref()?, record.value.as_deref()?);
    let (group, topic) = (get_text(&mut key)?, get_text(&mut key)?);
    let partition = TopicPartition::new(topic, key.try_get_i32().ok()?);
    value.try_get_i16().ok().filter(|&version| version == 0)?;
    let (upstream, downstream) = (offset(value.try_get_i64().ok()?)?, offset(value.try_get_i64().ok()?)?);
    let metadata = get_text(&mut value)?.to_owned();
    Some(Checkpoint { group: group.to_owned(), partition, upstream, downstream, metadata })
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    let text = &text[..text.floor_char_boundary(i16::MAX as usize)];
    out.put_i16(text.len() as i16);
    out.put_slice(text.as_bytes());
}

fn get_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let length = usize::try_from(bytes.try_get_i16().ok()?).ok()?;
    str::from_utf8(bytes.split_off(..length)?).ok()
}

fn offset(number: i64) -> Option<Offset> {
    (0..=LARGEST_OFFSET).contains(&number).then_some(Offset(number))
}

/// The fields are in the order in which Java writes them, since the key's bytes choose its partition.
#[derive(Serialize, Deserialize)]
struct Place {
    cluster: String,
    partition: i32,
    topic: String,
}

/// Connect allows no nesting.
#[derive(Serialize, Deserialize)]
struct Position {
    /// The one before the position.
    offset: i64,
    klamm: u32,
    source_id: Option<String>,
    source_epoch: Option<LeaderEpoch>,
    target_id: Option<String>,
    target_epoch: Option<LeaderEpoch>,
    target_end: i64,
    strays_from: Option<i64>,
    strays: Option<i64>,
    /// `upstream:downstream` of the origin, then `upstream:downstream:epoch` of each sync.
    syncs: String,
}

pub(crate) fn position(source: &str, partition: &TopicPartition, progress: &Progress) -> Entry {
    let place = Place { cluster: source.to_owned(), partition: partition.index, topic: partition.topic.to_string() };
    let mut syncs = progress.syncs.clone();
    syncs.keep_latest();
    if syncs.kept().len() > FEW_SYNCS {
        syncs.thin();
    }
    let sync =
        |it: &OffsetSync| format!(" {}:{}:{}", it.upstream, it.downstream, it.epoch.unwrap_or(LeaderEpoch::NONE));
    let id = |id: TopicId| format!("{:032x}", id.0);
    let position = Position {
        offset: progress.position.offset.0 - 1,
        klamm: VERSION,
        source_id: progress.source_id.map(id),
        source_epoch: progress.position.epoch,
        target_id: progress.target.map(|target| id(target.0)),
        target_epoch: progress.target.map(|target| target.1),
        target_end: progress.target_end.0,
        strays_from: progress.strays.map(|strays| strays.from.0),
        strays: progress.strays.map(|strays| strays.records),
        syncs: format!("{}:{}{}", syncs.origin.0, syncs.origin.1, String::from_iter(syncs.kept().iter().map(sync))),
    };
    let mut value = serde_json::to_value(position).expect("it is plain data");
    value.as_object_mut().expect("it is a struct").retain(|_, field| !field.is_null());
    (json!([CONNECTOR, place]).to_string().into(), value.to_string().into())
}

/// `None` for the key of another connector or cluster.
pub(crate) fn read_position_key(source: &str, key: &[u8]) -> Option<TopicPartition> {
    let (connector, place): (String, Place) = serde_json::from_slice(key).ok()?;
    (connector == CONNECTOR && place.cluster == source).then(|| TopicPartition::new(&*place.topic, place.partition))
}

/// If the further fields are missing, of a later version or unsound, only the offset counts.
pub(crate) fn read_position(value: &[u8]) -> Option<Progress> {
    let value: serde_json::Value = serde_json::from_slice(value).ok()?;
    let next = offset(value.get("offset")?.as_i64()?.checked_add(1)?)?;
    let position = serde_json::from_value(value).ok().filter(|position: &Position| position.klamm == VERSION);
    Some(position.and_then(|position| whole_progress(&position, next)).unwrap_or_else(|| Progress::at(next)))
}

fn whole_progress(position: &Position, next: Offset) -> Option<Progress> {
    let numbers = |entry: &str| entry.split(':').map(|it| it.parse().ok()).collect::<Option<Vec<i64>>>();
    let mut entries = position.syncs.split(' ').map(numbers);
    let [upstream, downstream] = entries.next()??[..] else { return None };
    let mut syncs = Syncs::new((offset(upstream)?, offset(downstream)?));
    for entry in entries {
        let [upstream, downstream, epoch] = entry?[..] else { return None };
        let epoch = LeaderEpoch(epoch.try_into().ok()?).known();
        let sync = OffsetSync { upstream: offset(upstream)?, downstream: offset(downstream)?, epoch };
        syncs.note(Some(sync).filter(|&sync| syncs.may_follow(sync))?);
        syncs.keep_latest();
    }
    let id = |text: &Option<String>| text.as_ref().map(|it| u128::from_str_radix(it, 16).map(TopicId)).transpose().ok();
    let (target, target_end) = (id(&position.target_id)?.zip(position.target_epoch), offset(position.target_end)?);
    let is_sound = syncs.next().0 <= next && syncs.next().1 <= target_end;
    let strays = match position.strays_from.zip(position.strays) {
        Some((from, records)) => Some(Strays { from: offset(from)?, records }),
        None => None,
    };
    let (source_id, position) = (id(&position.source_id)?, Cursor { offset: next, epoch: position.source_epoch });
    is_sound.then_some(Progress { position, source_id, target, target_end, syncs, strays })
}
