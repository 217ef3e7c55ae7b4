//! Joining a classic group: JoinGroup, the leader's dealing, and SyncGroup.

use std::collections::BTreeSet;

use bytes::Bytes;
use klamm_wire::consumer_protocol::{self, PROTOCOL_TYPE};
use klamm_wire::messages::join_group_request::JoinGroupRequestProtocol;
use klamm_wire::messages::sync_group_request::SyncGroupRequestAssignment;
use klamm_wire::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, JoinGroupRequest, JoinGroupResponse, SyncGroupRequest,
    SyncGroupResponse, consumer_protocol_assignment,
};
use klamm_wire::{ErrorCode, KafkaString, Message, TopicName, TopicPartition, WireError, text, topics};

use super::Shared;
use super::assignor::{PartitionCounts, Subscriptions};
use crate::backoff::Backoff;
use crate::cluster::{Coordinator, Limit, by_topic, millis};
use crate::{Error, ErrorKind};

/// Eager assignors need nothing that later versions add.
const PROTOCOL_VERSION: i16 = 0;

/// Ends with an assignment, or with a failure that trying again will not mend.
pub(super) async fn join(shared: &Shared, coordinator: &Coordinator) {
    let Shared { cluster, settings, state, .. } = shared;
    let parting = state.lock().parting_commit.clone();
    if let Some(commit) = parting {
        // A failure is reported as an event, and costs only a redelivery.
        let _ = shared.commit(&commit, Limit::new("session.timeout.ms", settings.session_timeout)).await;
        state.lock().parting_commit = None;
    }
    let mut failures = 0u32;
    loop {
        let topics = shared.member(|member| {
            (member.generation, member.dealt_from) = (None, None);
            member.topics.clone()
        });
        let error = match attempt(shared, coordinator, &topics).await {
            Ok((generation, partitions)) => {
                return shared.member(|member| member.on_joined(generation, &topics, partitions));
            }
            Err(error) => error,
        };
        match error.code() {
            Some(ErrorCode::MemberIdRequired | ErrorCode::RebalanceInProgress) if failures == 0 => {
                failures += 1;
                continue;
            }
            Some(ErrorCode::MemberIdRequired | ErrorCode::RebalanceInProgress | ErrorCode::IllegalGeneration) => {}
            Some(ErrorCode::UnknownMemberId) => shared.member(|member| member.id.clear()),
            _ if error.is_retriable() => {}
            _ => return shared.member(|member| member.on_join_failed(error)),
        }
        failures = failures.saturating_add(1);
        cluster.host.sleep(Backoff::of_retries(settings).after(failures, cluster.host.random())).await;
    }
}

async fn attempt(
    shared: &Shared,
    coordinator: &Coordinator,
    topics: &BTreeSet<TopicName>,
) -> Result<(i32, Vec<TopicPartition>), Error> {
    let Shared { cluster, settings, .. } = shared;
    let subscription = topics.iter().map(KafkaString::from).collect();
    let metadata = encode(&ConsumerProtocolSubscription { topics: subscription, ..Default::default() })?;
    let protocols = (shared.assignors.iter())
        .map(|it| JoinGroupRequestProtocol { name: text(it.name()), metadata: metadata.clone(), ..Default::default() })
        .collect();
    let request = JoinGroupRequest {
        group_id: coordinator.group.clone(),
        session_timeout_ms: millis(settings.session_timeout),
        rebalance_timeout_ms: millis(settings.max_poll_interval),
        member_id: shared.member(|member| text(&member.id)),
        group_instance_id: settings.group_instance_id.as_deref().map(text),
        protocol_type: text(PROTOCOL_TYPE),
        protocols,
        ..Default::default()
    };
    let read = |reply: JoinGroupResponse| {
        if matches!(ErrorCode::from(reply.error_code), ErrorCode::None | ErrorCode::MemberIdRequired) {
            shared.member(|member| member.id = reply.member_id.to_string());
        }
        Error::check(reply.error_code, coordinator, None).map(|()| reply)
    };
    let joined = coordinator.ask(cluster, &request, (5..=9, settings.max_poll_interval), read).await?;
    let assignments = if joined.leader == joined.member_id { deal(shared, &joined).await? } else { Vec::new() };
    let request = SyncGroupRequest {
        group_id: coordinator.group.clone(),
        generation_id: joined.generation_id,
        member_id: joined.member_id,
        group_instance_id: request.group_instance_id,
        protocol_type: Some(request.protocol_type),
        protocol_name: joined.protocol_name,
        assignments,
        ..Default::default()
    };
    let read = |reply: SyncGroupResponse| Error::check(reply.error_code, coordinator, None).map(|()| reply.assignment);
    let assignment = coordinator.ask(cluster, &request, (3..=5, settings.session_timeout), read).await?;
    let partitions = if assignment.is_empty() { Vec::new() } else { assigned_partitions(&decode(assignment)?) };
    Ok((joined.generation_id, partitions))
}

/// The leader's part: every member's share of the partitions that exist now.
async fn deal(shared: &Shared, joined: &JoinGroupResponse) -> Result<Vec<SyncGroupRequestAssignment>, Error> {
    let chosen = joined.protocol_name.as_ref().map(KafkaString::as_str);
    let assignor = shared.assignors.iter().find(|assignor| Some(assignor.name()) == chosen);
    let assignor = assignor.ok_or_else(|| Error::unanswered("an assignor that this consumer offered"))?;
    let mut members = Subscriptions::new();
    for member in &joined.members {
        let subscription: ConsumerProtocolSubscription = decode(member.metadata.clone())?;
        let names = subscription.topics.iter().filter(|name| topics::validate_name(name.as_str()).is_ok());
        members.insert(member.member_id.to_string(), names.map(TopicName::from).collect());
    }
    let topics: BTreeSet<_> = members.values().flatten().cloned().collect();
    let metadata = shared.cluster.fresh(&topics).await;
    metadata.failure.clone().map_or(Ok(()), Err)?;
    let mut counts = PartitionCounts::new();
    for topic in &topics {
        match metadata.topic(topic) {
            Some(Err(error)) if !error.is_retriable() => return Err(error.clone()),
            _ => counts.extend(metadata.partition_count(topic).map(|count| (topic.clone(), count))),
        }
    }
    let shares = assignor.assign(&members, &counts);
    shared.member(|member| member.dealt_from = Some((topics, counts)));
    // A static leader that came back to a stable group only has to watch the topics (KIP-814).
    let shares = shares.into_iter().filter(|_| !joined.skip_assignment);
    shares.map(|(member, partitions)| share(&member, &partitions)).collect()
}

fn share(member: &str, partitions: &[TopicPartition]) -> Result<SyncGroupRequestAssignment, Error> {
    let assigned_partitions = by_topic(partitions.iter().map(|partition| (partition, partition.index)))
        .map(|(topic, partitions)| consumer_protocol_assignment::TopicPartition {
            topic,
            partitions,
            ..Default::default()
        })
        .collect();
    let assignment = encode(&ConsumerProtocolAssignment { assigned_partitions, ..Default::default() })?;
    Ok(SyncGroupRequestAssignment { member_id: text(member), assignment, ..Default::default() })
}

/// In order, and each once.
pub(crate) fn assigned_partitions(assignment: &ConsumerProtocolAssignment) -> Vec<TopicPartition> {
    let topics = assignment.assigned_partitions.iter();
    let partitions = topics.flat_map(|it| it.partitions.iter().map(|&index| TopicPartition::new(&it.topic, index)));
    partitions.collect::<BTreeSet<_>>().into_iter().collect()
}

fn encode(message: &impl Message) -> Result<Bytes, Error> {
    consumer_protocol::encode(message, PROTOCOL_VERSION).map_err(corrupt)
}

fn decode<M: Message>(bytes: Bytes) -> Result<M, Error> {
    consumer_protocol::decode(bytes).map_err(corrupt)
}

fn corrupt(error: WireError) -> Error {
    Error::new(ErrorKind::Corrupt, error.to_string())
}
