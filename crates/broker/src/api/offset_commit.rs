//! OffsetCommit, versions 2 to 10. The reply waits until the offsets are replicated.

use klamm_groups::{Commit, CommitKind, Position};
use klamm_metadata::{Access, Topic};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use klamm_wire::messages::offset_commit_response::{OffsetCommitResponsePartition, OffsetCommitResponseTopic};
use klamm_wire::messages::{OffsetCommitRequest, OffsetCommitResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, TopicKey, TopicPartition};

use super::group_fields::{identity, owned};
use super::{Caller, Handled, reply_later, reply_now};
use crate::coordinator;
use crate::snapshot::Snapshot;

/// From this version, a client knows the consumer protocol and its errors.
const KNOWS_EPOCHS: i16 = 9;
const BY_TOPIC_ID: i16 = 10;
/// The retention that leaves the choice to the broker.
const DEFAULT_RETENTION: i64 = -1;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: OffsetCommitRequest = incoming.decode()?;
    let version = incoming.header.version;
    let (snapshot, access) = (caller.broker.snapshot(), caller.access());
    let allowed = access.group(Operation::Read, request.group_id.as_str());
    let (mut response, mut offsets) = (OffsetCommitResponse::default(), Vec::new());
    for topic in &request.topics {
        let found = allowed.and_then(|()| find(&snapshot, &access, topic, version));
        let answer = |partition: &OffsetCommitRequestPartition| {
            let code = found.and_then(|topic| resolve(topic, partition)).map(|offset| offsets.push(offset)).err();
            let (partition_index, error_code) = (partition.partition_index, code.unwrap_or(ErrorCode::None).into());
            OffsetCommitResponsePartition { partition_index, error_code, ..Default::default() }
        };
        let partitions = topic.partitions.iter().map(answer).collect();
        let (name, topic_id) = (topic.name.clone(), topic.topic_id);
        response.topics.push(OffsetCommitResponseTopic { name, topic_id, partitions, ..Default::default() });
    }
    if offsets.is_empty() {
        return reply_now(&incoming, &response);
    }

    let (broker, group, count) = (caller.broker.clone(), owned(&request.group_id), offsets.len());
    let commit = Commit {
        group: group.clone(),
        identity: identity(&request.member_id, &request.group_instance_id),
        generation: request.generation_id_or_member_epoch,
        kind: if version >= KNOWS_EPOCHS { CommitKind::WithEpochs } else { CommitKind::WithGenerations },
        retention_ms: Some(request.retention_time_ms).filter(|&ms| ms != DEFAULT_RETENTION),
        offsets,
    };
    reply_later(&incoming, async move {
        let codes = coordinator::ask(&broker, &group, commit).await.unwrap_or_else(|code| vec![code; count]);
        let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        for (partition, code) in partitions.filter(|partition| partition.error_code == 0).zip(codes) {
            partition.error_code = code.into();
        }
        response
    })
}

fn find<'a>(
    snapshot: &'a Snapshot,
    access: &Access,
    topic: &OffsetCommitRequestTopic,
    version: i16,
) -> Result<&'a Topic, ErrorCode> {
    let key =
        if version >= BY_TOPIC_ID { TopicKey::Id(topic.topic_id.into()) } else { TopicKey::Name(topic.name.clone()) };
    snapshot.authorize(access, Operation::Read, &key)?;
    snapshot.topic(&key)
}

fn resolve(topic: &Topic, partition: &OffsetCommitRequestPartition) -> Result<(TopicPartition, Position), ErrorCode> {
    topic.partition(partition.partition_index).ok_or(ErrorCode::UnknownTopicOrPartition)?;
    let position = Position {
        topic_id: topic.id,
        offset: Offset(partition.committed_offset),
        leader_epoch: LeaderEpoch(partition.committed_leader_epoch),
        metadata: partition.committed_metadata.as_ref().map(owned).unwrap_or_default(),
    };
    Ok((TopicPartition::new(topic.name.clone(), partition.partition_index), position))
}
