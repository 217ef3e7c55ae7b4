//! The records of a streams group. Keys have plain strings; values are flexible, and all have version 0.
//!
//! The lists of warm-up tasks and of source patterns are always empty, as they are in Kafka 4.3.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::BufMut;
use klamm_shard::Record;
use klamm_shard::fields::{Reader, Writer};
use klamm_wire::{Timestamp, TopicName};

use super::flexible::{
    Result, TAG, array, decode_value, duration, encode_value, epoch, keyed, put_array, put_epoch, put_nullable,
};
use super::millis;
use crate::holding::{Held, Progress};
use crate::streams::Holding;
use crate::{
    Client, Copartition, Endpoint, InternalTopic, MemberId, Role, StreamsProfile, Subtopology, Task, Tasks, Topology,
    by_subtopology,
};

const EPOCH_KEY: i16 = 17;
const PROFILE_KEY: i16 = 19;
const TARGET_EPOCH_KEY: i16 = 20;
const TARGET_KEY: i16 = 21;
const HOLDING_KEY: i16 = 22;
const TOPOLOGY_KEY: i16 = 23;
pub(super) const KEYS: [i16; 6] = [EPOCH_KEY, PROFILE_KEY, TARGET_EPOCH_KEY, TARGET_KEY, HOLDING_KEY, TOPOLOGY_KEY];

const READY_TAG: u32 = 0;
const SETTINGS_TAG: u32 = 1;
const STANDBYS: &str = "num.standby.replicas";

/// `None` is a tombstone. The comments give Kafka's names, each after "StreamsGroup".
#[derive(Debug)]
pub(crate) enum StreamsRecord {
    /// Metadata.
    Epoch(Option<(i32, Basis)>),
    Topology(Option<Arc<Topology>>),
    /// MemberMetadata.
    Profile(MemberId, Option<Arc<StreamsProfile>>),
    /// TargetAssignmentMetadata.
    TargetEpoch(Option<(i32, Timestamp)>),
    /// TargetAssignmentMember.
    Target(MemberId, Option<Arc<Tasks>>),
    /// CurrentMemberAssignment.
    Holding(MemberId, Option<Arc<Holding>>),
}

/// What the assignment of an epoch rests on, besides the members.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Basis {
    pub topics_hash: i64,
    /// The topology's epoch, if all its topics are as it needs them.
    pub ready_topology: Option<i32>,
    pub standbys: u32,
}

impl StreamsRecord {
    pub fn is_tombstone(&self) -> bool {
        matches!(
            self,
            Self::Epoch(None)
                | Self::Topology(None)
                | Self::Profile(_, None)
                | Self::TargetEpoch(None)
                | Self::Target(_, None)
                | Self::Holding(_, None)
        )
    }

    pub fn encode(&self, group: &str) -> Record {
        let (kind, member, value) = match self {
            Self::Epoch(epoch) => (EPOCH_KEY, None, encode_value(*epoch, put_basis)),
            Self::Topology(topology) => (TOPOLOGY_KEY, None, encode_value(topology.as_deref(), put_topology)),
            Self::Profile(id, profile) => (PROFILE_KEY, Some(id), encode_value(profile.as_deref(), put_profile)),
            Self::TargetEpoch(epoch) => {
                (TARGET_EPOCH_KEY, None, encode_value(epoch.map(|(epoch, at)| (epoch, at.0)), put_epoch))
            }
            Self::Target(id, target) => (TARGET_KEY, Some(id), encode_value(target.as_deref(), put_target)),
            Self::Holding(id, holding) => (HOLDING_KEY, Some(id), encode_value(holding.as_deref(), put_holding)),
        };
        keyed(kind, group, member, value)
    }

    /// `kind` is one of [`KEYS`], and `key` has been read up to the end of the group id.
    pub(super) fn decode(kind: i16, key: &mut Reader<'_>, value: Option<&[u8]>) -> Result<Self> {
        Ok(match kind {
            EPOCH_KEY => Self::Epoch(decode_value(value, basis)?),
            PROFILE_KEY => Self::Profile(key.string()?.into(), decode_value(value, profile)?.map(Arc::new)),
            TARGET_EPOCH_KEY => {
                Self::TargetEpoch(decode_value(value, epoch)?.map(|(epoch, at)| (epoch, Timestamp(at))))
            }
            TARGET_KEY => Self::Target(key.string()?.into(), decode_value(value, target)?.map(Arc::new)),
            HOLDING_KEY => Self::Holding(key.string()?.into(), decode_value(value, holding)?.map(Arc::new)),
            _ => Self::Topology(decode_value(value, topology)?.map(Arc::new)),
        })
    }
}

/// Ends a structure that has no tagged fields of its own.
fn closed<T>(structure: T, value: &mut Reader<'_>) -> Result<T> {
    value.skip_tagged_fields().map(|()| structure)
}

fn put_empty_array(out: &mut Vec<u8>) {
    out.put_varint(1);
}

fn put_pairs(out: &mut Vec<u8>, pairs: &BTreeMap<Arc<str>, Arc<str>>) {
    put_array(out, pairs.iter(), |out, (key, value)| {
        out.put_compact_string(key);
        out.put_compact_string(value);
        out.put_varint(0);
    });
}

fn pairs(value: &mut Reader<'_>) -> Result<BTreeMap<Arc<str>, Arc<str>>> {
    array(value, |value| closed((value.string()?.into(), value.string()?.into()), value))
}

fn put_basis(out: &mut Vec<u8>, (epoch, basis): (i32, Basis)) {
    out.put_i32(epoch);
    out.put_i64(basis.topics_hash);
    let mut settings = Vec::new();
    put_pairs(&mut settings, &[(STANDBYS.into(), basis.standbys.to_string().into())].into());
    out.put_varint(2);
    for (tag, field) in [(READY_TAG, &basis.ready_topology.unwrap_or(-1).to_be_bytes()[..]), (SETTINGS_TAG, &settings)]
    {
        out.put_varint(tag as usize);
        out.put_varint(field.len());
        out.put_slice(field);
    }
}

fn basis(value: &mut Reader<'_>) -> Result<(i32, Basis)> {
    let (epoch, topics_hash) = (value.i32()?, value.i64()?);
    let ready = value.clone().tagged_field(READY_TAG)?.map(|field| Reader::new(field).i32()).transpose()?;
    let settings = value.tagged_field(SETTINGS_TAG)?.map(|it| pairs(&mut Reader::new(it).flexible())).transpose()?;
    let standbys = settings.and_then(|settings| settings.get(STANDBYS)?.parse().ok()).unwrap_or(0);
    Ok((epoch, Basis { topics_hash, ready_topology: ready.filter(|epoch| *epoch >= 0), standbys }))
}

fn put_profile(out: &mut Vec<u8>, profile: &StreamsProfile) {
    put_nullable(out, None);
    put_nullable(out, profile.rack.as_deref());
    out.put_compact_string(&profile.client.id);
    out.put_compact_string(&profile.client.host);
    out.put_i32(millis(profile.rebalance_timeout));
    out.put_i32(profile.topology_epoch);
    out.put_compact_string(&profile.process);
    out.put_i8(if profile.endpoint.is_some() { 1 } else { -1 });
    if let Some(endpoint) = &profile.endpoint {
        out.put_compact_string(&endpoint.host);
        out.put_u16(endpoint.port);
        out.put_varint(0);
    }
    put_pairs(out, &profile.tags);
    out.put_varint(0);
}

fn profile(value: &mut Reader<'_>) -> Result<StreamsProfile> {
    let _instance = value.nullable_string()?;
    let profile = StreamsProfile {
        rack: value.nullable_string()?.map(Into::into),
        client: Client { id: value.string()?.into(), host: value.string()?.into() },
        rebalance_timeout: duration(value)?,
        topology_epoch: value.i32()?,
        process: value.string()?.into(),
        endpoint: match value.i8()? {
            ..0 => None,
            _ => Some(closed(Endpoint { host: value.string()?.into(), port: value.i16()? as u16 }, value)?),
        },
        tags: pairs(value)?,
    };
    closed(profile, value)
}

/// Writes the active, the standby and the warm-up tasks. With `held`, active ones have the epochs of their assignment.
fn put_tasks<'a>(
    out: &mut Vec<u8>,
    tasks: impl Iterator<Item = &'a (Task, Role)> + Clone,
    held: Option<&Held<(Task, Role)>>,
) {
    for role in [Role::Active, Role::Standby] {
        put_array(out, by_subtopology(tasks.clone(), role).into_iter(), |out, (subtopology, indexes)| {
            out.put_compact_string(subtopology);
            put_array(out, indexes.iter(), |out, index| out.put_i32(*index));
            let Some(held) = held.filter(|_| role == Role::Active) else { return out.put_varint(0) };
            let mut epochs = Vec::new();
            put_array(&mut epochs, indexes.iter(), |out, it| out.put_i32(held[&((subtopology.clone(), *it), role)]));
            out.put_only_tagged_field(TAG, &epochs);
        });
    }
    put_empty_array(out);
}

fn tasks(value: &mut Reader<'_>, default_epoch: i32) -> Result<Held<(Task, Role)>> {
    let mut held = Held::new();
    for role in [Some(Role::Active), Some(Role::Standby), None] {
        for _ in 0..value.length()? {
            let subtopology: Arc<str> = value.string()?.into();
            let indexes: Vec<i32> = array(value, Reader::i32)?;
            let epochs = value.tagged_field(TAG)?.map(|field| array(&mut Reader::new(field).flexible(), Reader::i32));
            let epochs: Vec<i32> = epochs.transpose()?.unwrap_or_default();
            let epochs = epochs.into_iter().chain(std::iter::repeat(default_epoch));
            held.extend(indexes.into_iter().filter_map(|it| Some(((subtopology.clone(), it), role?))).zip(epochs));
        }
    }
    Ok(held)
}

fn put_target(out: &mut Vec<u8>, target: &Tasks) {
    put_tasks(out, target.iter(), None);
    out.put_varint(0);
}

fn target(value: &mut Reader<'_>) -> Result<Tasks> {
    closed(tasks(value, 0)?.into_keys().collect(), value)
}

fn put_holding(out: &mut Vec<u8>, holding: &Holding) {
    out.put_i32(holding.epoch);
    out.put_i32(holding.previous_epoch);
    // These records count the states from 1.
    out.put_u8(holding.progress as u8 + 1);
    [&holding.assigned, &holding.revoking].into_iter().for_each(|held| put_tasks(out, held.keys(), Some(held)));
    out.put_varint(0);
}

fn holding(value: &mut Reader<'_>) -> Result<Holding> {
    let (epoch, previous_epoch) = (value.i32()?, value.i32()?);
    let progress = match value.i8()? {
        1 => Progress::Stable,
        2 => Progress::Revoking,
        _ => Progress::Awaiting,
    };
    let (assigned, revoking) = (tasks(value, epoch)?, tasks(value, epoch)?);
    closed(Holding { epoch, previous_epoch, progress, assigned, revoking }, value)
}

fn put_topology(out: &mut Vec<u8>, topology: &Topology) {
    let put_names =
        |out: &mut _, names: &[TopicName]| put_array(out, names.iter(), |out, it| out.put_compact_string(it));
    let put_indexes = |out: &mut _, indexes: &[i16]| put_array(out, indexes.iter(), |out, index| out.put_i16(*index));
    out.put_i32(topology.epoch);
    put_array(out, topology.subtopologies.iter(), |out, subtopology| {
        out.put_compact_string(&subtopology.id);
        put_names(out, &subtopology.sources);
        put_empty_array(out);
        put_array(out, subtopology.changelogs.iter(), put_topic);
        put_names(out, &subtopology.repartition_sinks);
        put_array(out, subtopology.repartition_sources.iter(), put_topic);
        put_array(out, subtopology.copartitions.iter(), |out, group| {
            put_indexes(out, &group.sources);
            put_empty_array(out);
            put_indexes(out, &group.repartition_sources);
            out.put_varint(0);
        });
        out.put_varint(0);
    });
    out.put_varint(0);
}

fn topology(value: &mut Reader<'_>) -> Result<Topology> {
    let mut topology = Topology { epoch: value.i32()?, subtopologies: array(value, subtopology)? };
    topology.subtopologies.sort_by(|one, other| one.id.cmp(&other.id));
    closed(topology, value)
}

fn subtopology(value: &mut Reader<'_>) -> Result<Subtopology> {
    let names = |value: &mut Reader<'_>| array::<_, Vec<_>>(value, |value| value.string().map(TopicName::from));
    let indexes = |value: &mut Reader<'_>| array::<_, Vec<_>>(value, Reader::i16);
    let (id, sources, _patterns) = (value.string()?.into(), names(value)?, names(value)?);
    let (changelogs, repartition_sinks, repartition_sources) =
        (array(value, topic)?, names(value)?, array(value, topic)?);
    let copartitions = array(value, |value| {
        let (sources, _patterns, repartition_sources) = (indexes(value)?, indexes(value)?, indexes(value)?);
        closed(Copartition { sources, repartition_sources }, value)
    })?;
    closed(Subtopology { id, sources, changelogs, repartition_sinks, repartition_sources, copartitions }, value)
}

fn put_topic(out: &mut Vec<u8>, topic: &InternalTopic) {
    out.put_compact_string(&topic.name);
    out.put_i32(topic.partitions);
    out.put_i16(topic.replication_factor);
    put_pairs(out, &topic.configs);
    out.put_varint(0);
}

fn topic(value: &mut Reader<'_>) -> Result<InternalTopic> {
    let (name, partitions, replication_factor) = (value.string()?.into(), value.i32()?, value.i16()?);
    closed(InternalTopic { name, partitions, replication_factor, configs: pairs(value)? }, value)
}
