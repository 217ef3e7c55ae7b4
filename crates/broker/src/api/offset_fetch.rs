//! OffsetFetch, versions 1 to 10. Only replicated offsets are told, and none of an open transaction.
//!
//! Unlike Kafka: a group or a partition that a request repeats is answered once.

use std::collections::{BTreeMap, BTreeSet};

use klamm_groups::{Committed, FetchOffsets, Position};
use klamm_metadata::{Access, Image};
use klamm_rpc::Incoming;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::offset_fetch_request::{OffsetFetchRequestTopic, OffsetFetchRequestTopics};
use klamm_wire::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions, OffsetFetchResponseTopic,
    OffsetFetchResponseTopics,
};
use klamm_wire::messages::{OffsetFetchRequest, OffsetFetchResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, TopicId, TopicName, TopicPartition, text};

use super::group_fields::{keep_distinct, owned};
use super::{Caller, Handled, reply_later};
use crate::broker::Broker;
use crate::coordinator;

/// From this version, an error of the whole group has a field of its own.
const HAS_GROUP_ERROR: i16 = 2;
/// From this version, a request has many groups (KIP-709).
const BATCHED: i16 = 8;
const BY_TOPIC_ID: i16 = 10;

type Found = BTreeMap<TopicPartition, Position>;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let mut request: OffsetFetchRequest = incoming.decode()?;
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    reply_later(&incoming, async move {
        if version < BATCHED {
            return fetch_single(&broker, &access, request, version).await;
        }
        keep_distinct(&mut request.groups, |group| &group.group_id);
        let mut groups = Vec::new();
        for group in request.groups {
            let is_member = group.member_id.is_some() || group.member_epoch >= 0;
            let member =
                is_member.then(|| (group.member_id.as_ref().map(owned).unwrap_or_default(), group.member_epoch));
            let asking = FetchOffsets { group: owned(&group.group_id), member, partitions: None };
            let (code, topics) =
                match fetch((&broker, &access), asking, group.topics, request.require_stable, version).await {
                    Ok(topics) => (ErrorCode::None, topics),
                    Err(code) => (code, Vec::new()),
                };
            let (group_id, error_code) = (group.group_id, code.into());
            groups.push(OffsetFetchResponseGroup { group_id, topics, error_code, ..Default::default() });
        }
        OffsetFetchResponse { groups, ..Default::default() }
    })
}

/// The older versions hold the same as one group of the newer, in other types.
async fn fetch_single(
    broker: &Broker,
    access: &Access,
    request: OffsetFetchRequest,
    version: i16,
) -> OffsetFetchResponse {
    let newer = |OffsetFetchRequestTopic { name, partition_indexes, .. }| OffsetFetchRequestTopics {
        name,
        partition_indexes,
        ..Default::default()
    };
    let wanted: Option<Vec<_>> = request.topics.map(|topics| topics.into_iter().map(newer).collect());
    let asking = FetchOffsets { group: owned(&request.group_id), member: None, partitions: None };
    let topics = match fetch((broker, access), asking, wanted.clone(), request.require_stable, version).await {
        Ok(topics) => topics,
        Err(code) if version >= HAS_GROUP_ERROR => {
            return OffsetFetchResponse { error_code: code.into(), ..Default::default() };
        }
        Err(code) => wanted.into_iter().flatten().map(|topic| answer_topic(topic, |_| Err(code))).collect(),
    };
    let older_partition = |partition: OffsetFetchResponsePartitions| OffsetFetchResponsePartition {
        partition_index: partition.partition_index,
        committed_offset: partition.committed_offset,
        committed_leader_epoch: partition.committed_leader_epoch,
        metadata: partition.metadata,
        error_code: partition.error_code,
        ..Default::default()
    };
    let older = |OffsetFetchResponseTopics { name, partitions, .. }| OffsetFetchResponseTopic {
        name,
        partitions: partitions.into_iter().map(older_partition).collect(),
        ..Default::default()
    };
    OffsetFetchResponse { topics: topics.into_iter().map(older).collect(), ..Default::default() }
}

async fn fetch(
    (broker, access): (&Broker, &Access),
    asking: FetchOffsets,
    wanted: Option<Vec<OffsetFetchRequestTopics>>,
    require_stable: bool,
    version: i16,
) -> Result<Vec<OffsetFetchResponseTopics>, ErrorCode> {
    access.group(Operation::Describe, &asking.group)?;
    let mut partitions = BTreeSet::new();
    let name = |mut topic: OffsetFetchRequestTopics| {
        let name = if version >= BY_TOPIC_ID {
            broker.snapshot().image.topic_by_id(topic.topic_id.into()).map(|topic| topic.name.clone())
        } else {
            Some(TopicName::from(&topic.name))
        };
        if let Some(name) = &name {
            topic.partition_indexes.retain(|&index| partitions.insert(TopicPartition::new(name.clone(), index)));
        }
        (name, topic)
    };
    let wanted: Option<Vec<_>> = wanted.map(|topics| topics.into_iter().map(name).collect());
    let partitions = wanted.is_some().then(|| partitions.into_iter().collect());
    let stored = coordinator::ask(broker, &asking.group.clone(), FetchOffsets { partitions, ..asking }).await?;

    let image = &broker.snapshot().image;
    let mut found = of_present_topics(stored.committed, image);
    found.retain(|partition, _| access.allows(Operation::Describe, Resource::Topic, &partition.topic));
    let answer = |(name, topic): (Option<TopicName>, _)| {
        let allowed = name.as_ref().map_or(Ok(()), |name| access.topic(Operation::Describe, name));
        answer_topic(topic, |index| {
            allowed?;
            let partition = TopicPartition::new(name.clone().ok_or(ErrorCode::UnknownTopicId)?, index);
            if require_stable && stored.unstable.contains(&partition) {
                return Err(ErrorCode::UnstableOffsetCommit);
            }
            Ok(found.get(&partition))
        })
    };
    Ok(wanted.unwrap_or_else(|| everything(&found, image)).into_iter().map(answer).collect())
}

/// The offsets of a deleted topic may not have been dropped yet, and mean nothing in a new one of the same name.
fn of_present_topics(stored: Vec<(TopicPartition, Committed)>, image: &Image) -> Found {
    let is_present = |(partition, position): &(TopicPartition, Position)| {
        image.topic(&partition.topic).is_some_and(|topic| [topic.id, TopicId::NONE].contains(&position.topic_id))
    };
    stored.into_iter().map(|(partition, committed)| (partition, committed.position)).filter(is_present).collect()
}

/// The request that would have asked for just what was found.
fn everything(found: &Found, image: &Image) -> Vec<(Option<TopicName>, OffsetFetchRequestTopics)> {
    let mut topics = BTreeMap::<&TopicName, Vec<i32>>::new();
    found.keys().for_each(|partition| topics.entry(&partition.topic).or_default().push(partition.index));
    let request = |(name, partition_indexes): (&TopicName, _)| {
        let topic_id = image.topic(name)?.id.into();
        let topic = OffsetFetchRequestTopics { name: name.into(), topic_id, partition_indexes, ..Default::default() };
        Some((Some(name.clone()), topic))
    };
    topics.into_iter().filter_map(request).collect()
}

fn answer_topic<'a>(
    topic: OffsetFetchRequestTopics,
    look_up: impl Fn(i32) -> Result<Option<&'a Position>, ErrorCode>,
) -> OffsetFetchResponseTopics {
    let answer = |partition_index| {
        let outcome = look_up(partition_index);
        let position = outcome.ok().flatten();
        OffsetFetchResponsePartitions {
            partition_index,
            committed_offset: position.map_or(Offset::NONE, |it| it.offset).0,
            committed_leader_epoch: position.map_or(LeaderEpoch::NONE, |it| it.leader_epoch).0,
            metadata: Some(text(position.map_or("", |it| &it.metadata))),
            error_code: outcome.err().unwrap_or(ErrorCode::None).into(),
            ..Default::default()
        }
    };
    let partitions = topic.partition_indexes.into_iter().map(answer).collect();
    OffsetFetchResponseTopics { name: topic.name, topic_id: topic.topic_id, partitions, ..Default::default() }
}
