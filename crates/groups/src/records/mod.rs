//! The records of `__consumer_offsets`, in Apache Kafka's own formats so that its tools can decode the topic.
//!
//! A key starts with its type and a value with its version, each an int16. Every version that Kafka 4.3 knows of the
//! types here is read; they are written in the versions that it writes.

mod consumer;
mod flexible;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, Bytes};
pub(crate) use consumer::{ConsumerRecord, Matches};
use klamm_shard::fields::{Reader, Writer};
use klamm_shard::{Record, UnreadableRecord};
use klamm_wire::{LeaderEpoch, Offset, Timestamp, TopicId, TopicPartition};
pub(crate) use streams::{Basis, StreamsRecord};

use crate::{Client, Committed, GroupId, Identity, MemberId, Position};

const LEGACY_OFFSET_KEY: i16 = 0;
const OFFSET_KEY: i16 = 1;
const GROUP_KEY: i16 = 2;
const TOPIC_ID_TAG: u32 = 0;

pub(crate) enum Decoded {
    Offset(OffsetRecord),
    Group(Option<GroupRecord>),
    Consumer(ConsumerRecord),
    Streams(StreamsRecord),
}

#[derive(Debug)]
pub(crate) struct OffsetRecord {
    pub partition: TopicPartition,
    pub value: Option<Committed>,
}

/// A classic group at the end of a rebalance.
#[derive(Debug)]
pub(crate) struct GroupRecord {
    pub protocol_type: Arc<str>,
    pub generation: i32,
    pub protocol: Option<Arc<str>>,
    pub leader: Option<MemberId>,
    pub changed_at: Timestamp,
    pub members: Vec<MemberRecord>,
}

#[derive(Debug)]
pub(crate) struct MemberRecord {
    pub identity: Identity,
    pub client: Client,
    pub rebalance_timeout: Duration,
    pub session_timeout: Duration,
    pub subscription: Bytes,
    pub assignment: Bytes,
}

/// `None` for a type of record that this release does not know.
pub(crate) fn decode(record: &Record) -> Result<Option<(GroupId, Decoded)>, UnreadableRecord> {
    let mut key = Reader::new(&record.key);
    let value = record.value.as_deref();
    Ok(Some(match key.i16()? {
        LEGACY_OFFSET_KEY | OFFSET_KEY => {
            let group = key.string()?.into();
            let partition = TopicPartition::new(key.string()?, key.i32()?);
            (group, Decoded::Offset(OffsetRecord { partition, value: value.map(decode_committed).transpose()? }))
        }
        GROUP_KEY => (key.string()?.into(), Decoded::Group(value.map(GroupRecord::decode).transpose()?)),
        kind if consumer::KEYS.contains(&kind) => {
            (key.string()?.into(), Decoded::Consumer(ConsumerRecord::decode(kind, &mut key, value)?))
        }
        kind if streams::KEYS.contains(&kind) => {
            (key.string()?.into(), Decoded::Streams(StreamsRecord::decode(kind, &mut key, value)?))
        }
        _ => return Ok(None),
    }))
}

fn millis(duration: Duration) -> i32 {
    i32::try_from(duration.as_millis()).unwrap_or(i32::MAX)
}

/// Offsets and classic groups have versions 0 to 4, and are flexible from 4.
fn open_value(value: &[u8]) -> Result<(i16, Reader<'_>), UnreadableRecord> {
    let mut reader = Reader::new(value);
    match reader.i16()? {
        version @ 0..=3 => Ok((version, reader)),
        4 => Ok((4, reader.flexible())),
        version => Err(UnreadableRecord::UnknownVersion(version)),
    }
}

fn decode_committed(value: &[u8]) -> Result<Committed, UnreadableRecord> {
    let (version, mut value) = open_value(value)?;
    let offset = Offset(value.i64()?);
    let leader_epoch = if version >= 3 { LeaderEpoch(value.i32()?) } else { LeaderEpoch::NONE };
    let metadata = value.string()?.into();
    let committed_at = Timestamp(value.i64()?);
    let expires_at =
        if version == 1 { Some(Timestamp(value.i64()?)).filter(|at| *at != Timestamp::NONE) } else { None };
    let topic_id = match value.tagged_field(TOPIC_ID_TAG)? {
        Some(bytes) => TopicId(u128::from_be_bytes(bytes.try_into().map_err(|_| UnreadableRecord::Truncated)?)),
        None => TopicId::NONE,
    };
    Ok(Committed { position: Position { topic_id, offset, leader_epoch, metadata }, committed_at, expires_at })
}

impl OffsetRecord {
    pub fn encode(&self, group: &str) -> Record {
        let mut key = Vec::new();
        key.put_i16(OFFSET_KEY);
        key.put_string(Some(group));
        key.put_string(Some(&self.partition.topic));
        key.put_i32(self.partition.index);
        Record { key: key.into(), value: self.value.as_ref().map(encode_committed) }
    }
}

fn encode_committed(Committed { position, committed_at, expires_at }: &Committed) -> Bytes {
    let mut value = Vec::new();
    if let Some(expires_at) = expires_at {
        // Only version 1 has room for an expiry of the client's choosing.
        value.put_i16(1);
        value.put_i64(position.offset.0);
        value.put_string(Some(&position.metadata));
        value.put_i64(committed_at.0);
        value.put_i64(expires_at.0);
    } else {
        value.put_i16(4);
        value.put_i64(position.offset.0);
        value.put_i32(position.leader_epoch.0);
        value.put_compact_string(&position.metadata);
        value.put_i64(committed_at.0);
        value.put_only_tagged_field(TOPIC_ID_TAG, &position.topic_id.0.to_be_bytes());
    }
    value.into()
}

impl GroupRecord {
    pub fn tombstone(group: &str) -> Record {
        let mut key = Vec::new();
        key.put_i16(GROUP_KEY);
        key.put_string(Some(group));
        Record { key: key.into(), value: None }
    }

    pub fn encode(&self, group: &str) -> Record {
        let mut value = Vec::new();
        value.put_i16(3);
        value.put_string(Some(&self.protocol_type));
        value.put_i32(self.generation);
        value.put_string(self.protocol.as_deref());
        value.put_string(self.leader.as_deref());
        value.put_i64(self.changed_at.0);
        value.put_length(self.members.len());
        for member in &self.members {
            value.put_string(Some(&member.identity.member));
            value.put_string(member.identity.instance.as_deref());
            value.put_string(Some(&member.client.id));
            value.put_string(Some(&member.client.host));
            value.put_i32(millis(member.rebalance_timeout));
            value.put_i32(millis(member.session_timeout));
            value.put_blob(&member.subscription);
            value.put_blob(&member.assignment);
        }
        Record { value: Some(value.into()), ..Self::tombstone(group) }
    }

    fn decode(value: &[u8]) -> Result<Self, UnreadableRecord> {
        let (version, mut value) = open_value(value)?;
        Ok(Self {
            protocol_type: value.string()?.into(),
            generation: value.i32()?,
            protocol: value.nullable_string()?.map(Into::into),
            leader: value.nullable_string()?.map(Into::into),
            changed_at: if version >= 2 { Timestamp(value.i64()?) } else { Timestamp::NONE },
            members: (0..value.length()?)
                .map(|_| MemberRecord::decode(version, &mut value))
                .collect::<Result<_, _>>()?,
        })
    }
}

impl MemberRecord {
    fn decode(version: i16, value: &mut Reader<'_>) -> Result<Self, UnreadableRecord> {
        let duration = |ms: i32| u64::try_from(ms).ok().map(Duration::from_millis);
        let member = value.string()?.into();
        let instance = if version >= 3 { value.nullable_string()?.map(Into::into) } else { None };
        let client = Client { id: value.string()?.into(), host: value.string()?.into() };
        let rebalance_timeout = if version >= 1 { duration(value.i32()?) } else { None };
        let session_timeout = duration(value.i32()?).unwrap_or_default();
        // Copied, so that a member does not keep alive the piece of the log that it was read from.
        let subscription = Bytes::copy_from_slice(value.blob()?);
        let assignment = Bytes::copy_from_slice(value.blob()?);
        value.skip_tagged_fields()?;
        Ok(Self {
            identity: Identity { member, instance },
            client,
            rebalance_timeout: rebalance_timeout.unwrap_or(session_timeout),
            session_timeout,
            subscription,
            assignment,
        })
    }
}
