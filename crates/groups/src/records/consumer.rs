//! The records of a consumer-protocol group. Keys have plain strings; values are flexible, and all have version 0.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::{BufMut, Bytes};
use klamm_shard::Record;
use klamm_shard::fields::{Reader, Writer};
use klamm_wire::{Offset, Timestamp, TopicId, TopicName};

use super::flexible::{
    Result, TAG, array, decode_value, duration, encode_value, epoch, keyed, put_array, put_epoch, put_nullable,
};
use super::millis;
use crate::consumer::{ClassicProfile, Held, Holding, Profile};
use crate::holding::Progress;
use crate::{Client, MemberId, Partitions, Protocol};

const EPOCH_KEY: i16 = 3;
const PROFILE_KEY: i16 = 5;
const TARGET_EPOCH_KEY: i16 = 6;
const TARGET_KEY: i16 = 7;
const HOLDING_KEY: i16 = 8;
const MATCHES_KEY: i16 = 16;
pub(super) const KEYS: [i16; 6] = [EPOCH_KEY, PROFILE_KEY, TARGET_EPOCH_KEY, TARGET_KEY, HOLDING_KEY, MATCHES_KEY];

/// `None` is a tombstone. The comments give Kafka's names, each after "ConsumerGroup".
#[derive(Debug)]
pub(crate) enum ConsumerRecord {
    /// Metadata: the group's epoch, and a hash of the topics that it read then.
    Epoch(Option<(i32, i64)>),
    /// MemberMetadata.
    Profile(MemberId, Option<Arc<Profile>>),
    /// TargetAssignmentMetadata.
    TargetEpoch(Option<(i32, Timestamp)>),
    /// TargetAssignmentMember.
    Target(MemberId, Option<Arc<Partitions>>),
    /// CurrentMemberAssignment.
    Holding(MemberId, Option<Arc<Holding>>),
    /// RegularExpression.
    Matches(Arc<str>, Option<Arc<Matches>>),
}

/// The topics that a pattern matched.
#[derive(Debug)]
pub(crate) struct Matches {
    pub topics: BTreeSet<TopicName>,
    pub metadata_offset: Offset,
    pub at: Timestamp,
}

impl ConsumerRecord {
    pub fn is_tombstone(&self) -> bool {
        matches!(
            self,
            Self::Epoch(None)
                | Self::Profile(_, None)
                | Self::TargetEpoch(None)
                | Self::Target(_, None)
                | Self::Holding(_, None)
                | Self::Matches(_, None)
        )
    }

    pub fn encode(&self, group: &str) -> Record {
        let (kind, name, value) = match self {
            Self::Epoch(epoch) => (EPOCH_KEY, None, encode_value(*epoch, put_epoch)),
            Self::Profile(member, profile) => {
                (PROFILE_KEY, Some(member), encode_value(profile.as_deref(), put_profile))
            }
            Self::TargetEpoch(epoch) => {
                (TARGET_EPOCH_KEY, None, encode_value(epoch.map(|(epoch, at)| (epoch, at.0)), put_epoch))
            }
            Self::Target(member, target) => (TARGET_KEY, Some(member), encode_value(target.as_deref(), put_target)),
            Self::Holding(member, holding) => {
                (HOLDING_KEY, Some(member), encode_value(holding.as_deref(), put_holding))
            }
            Self::Matches(pattern, found) => (MATCHES_KEY, Some(pattern), encode_value(found.as_deref(), put_matches)),
        };
        keyed(kind, group, name, value)
    }

    /// `kind` is one of [`KEYS`], and `key` has been read up to the end of the group id.
    pub(super) fn decode(kind: i16, key: &mut Reader<'_>, value: Option<&[u8]>) -> Result<Self> {
        Ok(match kind {
            EPOCH_KEY => Self::Epoch(decode_value(value, epoch)?),
            PROFILE_KEY => Self::Profile(key.string()?.into(), decode_value(value, profile)?.map(Arc::new)),
            TARGET_EPOCH_KEY => {
                Self::TargetEpoch(decode_value(value, epoch)?.map(|(epoch, at)| (epoch, Timestamp(at))))
            }
            TARGET_KEY => Self::Target(key.string()?.into(), decode_value(value, target)?.map(Arc::new)),
            HOLDING_KEY => Self::Holding(key.string()?.into(), decode_value(value, holding)?.map(Arc::new)),
            _ => Self::Matches(key.string()?.into(), decode_value(value, matches)?.map(Arc::new)),
        })
    }
}

fn put_profile(out: &mut Vec<u8>, profile: &Profile) {
    put_nullable(out, profile.instance.as_deref());
    put_nullable(out, profile.rack.as_deref());
    out.put_compact_string(&profile.client.id);
    out.put_compact_string(&profile.client.host);
    put_array(out, profile.topics.iter(), |out, topic| out.put_compact_string(topic));
    out.put_compact_string(&profile.pattern);
    out.put_i32(millis(profile.rebalance_timeout));
    put_nullable(out, profile.assignor.as_deref());
    // The field's default is an empty structure rather than null, so null has to be spelt out.
    let mut field = vec![u8::from(profile.classic.is_some())];
    if let Some(classic) = &profile.classic {
        field.put_i32(millis(classic.session_timeout));
        put_array(&mut field, classic.protocols.iter(), |out, protocol| {
            out.put_compact_string(&protocol.name);
            put_array(out, protocol.metadata.iter(), |out, byte| out.put_u8(*byte));
            out.put_varint(0);
        });
        field.put_varint(0);
    }
    out.put_only_tagged_field(TAG, &field);
}

fn profile(value: &mut Reader<'_>) -> Result<Profile> {
    Ok(Profile {
        instance: value.nullable_string()?.map(Into::into),
        rack: value.nullable_string()?.map(Into::into),
        client: Client { id: value.string()?.into(), host: value.string()?.into() },
        topics: Arc::new(array(value, |value| value.string().map(TopicName::from))?),
        pattern: value.nullable_string()?.unwrap_or_default().into(),
        rebalance_timeout: duration(value)?,
        assignor: value.nullable_string()?.map(Into::into),
        classic: match value.tagged_field(TAG)? {
            Some([1, field @ ..]) => Some(classic_profile(&mut Reader::new(field).flexible())?),
            _ => None,
        },
    })
}

fn classic_profile(value: &mut Reader<'_>) -> Result<ClassicProfile> {
    let protocol = |value: &mut Reader<'_>| {
        let protocol = Protocol { name: value.string()?.into(), metadata: Bytes::copy_from_slice(value.blob()?) };
        value.skip_tagged_fields().map(|()| protocol)
    };
    Ok(ClassicProfile { session_timeout: duration(value)?, protocols: array(value, protocol)? })
}

/// Each partition comes with the epoch in which it was assigned, if the record has room for that.
fn put_partitions(out: &mut Vec<u8>, partitions: &[((TopicId, i32), Option<i32>)]) {
    let topics: Vec<_> = partitions.chunk_by(|((one, _), _), ((other, _), _)| one == other).collect();
    put_array(out, topics.into_iter(), |out, partitions| {
        let ((topic, _), first_epoch) = partitions[0];
        out.put_u128(topic.0);
        put_array(out, partitions.iter(), |out, ((_, index), _)| out.put_i32(*index));
        if first_epoch.is_none() {
            return out.put_varint(0);
        }
        let mut epochs = Vec::new();
        put_array(&mut epochs, partitions.iter(), |out, (_, epoch)| out.put_i32(epoch.unwrap_or_default()));
        out.put_only_tagged_field(TAG, &epochs);
    });
}

fn held(value: &mut Reader<'_>, default_epoch: i32) -> Result<Held> {
    let mut held = Held::new();
    for _ in 0..value.length()? {
        let topic = TopicId((value.i64()? as u64 as u128) << 64 | value.i64()? as u64 as u128);
        let indexes: Vec<i32> = array(value, Reader::i32)?;
        let epochs = value.tagged_field(TAG)?.map(|field| array(&mut Reader::new(field).flexible(), Reader::i32));
        let epochs: Vec<i32> = epochs.transpose()?.unwrap_or_default();
        let epochs = epochs.into_iter().chain(std::iter::repeat(default_epoch));
        held.extend(indexes.into_iter().map(|index| (topic, index)).zip(epochs));
    }
    Ok(held)
}

fn put_target(out: &mut Vec<u8>, target: &Partitions) {
    put_partitions(out, &target.iter().map(|partition| (*partition, None)).collect::<Vec<_>>());
    out.put_varint(0);
}

fn target(value: &mut Reader<'_>) -> Result<Partitions> {
    let partitions = held(value, 0)?.into_keys().collect();
    value.skip_tagged_fields().map(|()| partitions)
}

fn put_holding(out: &mut Vec<u8>, holding: &Holding) {
    out.put_i32(holding.epoch);
    out.put_i32(holding.previous_epoch);
    out.put_u8(holding.progress as u8);
    for held in [&holding.assigned, &holding.revoking] {
        put_partitions(out, &held.iter().map(|(partition, since)| (*partition, Some(*since))).collect::<Vec<_>>());
    }
    out.put_varint(0);
}

fn holding(value: &mut Reader<'_>) -> Result<Holding> {
    let (epoch, previous_epoch) = (value.i32()?, value.i32()?);
    let progress = match value.i8()? {
        0 => Progress::Stable,
        1 => Progress::Revoking,
        _ => Progress::Awaiting,
    };
    let (assigned, revoking) = (held(value, epoch.max(0))?, held(value, epoch.max(0))?);
    value.skip_tagged_fields().map(|()| Holding { epoch, previous_epoch, progress, assigned, revoking })
}

fn put_matches(out: &mut Vec<u8>, matches: &Matches) {
    put_array(out, matches.topics.iter(), |out, topic| out.put_compact_string(topic));
    out.put_i64(matches.metadata_offset.0);
    out.put_i64(matches.at.0);
    out.put_varint(0);
}

fn matches(value: &mut Reader<'_>) -> Result<Matches> {
    let topics = array(value, |value| value.string().map(TopicName::from))?;
    let matches = Matches { topics, metadata_offset: Offset(value.i64()?), at: Timestamp(value.i64()?) };
    value.skip_tagged_fields().map(|()| matches)
}
