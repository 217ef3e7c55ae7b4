//! Joining a classic group: JoinGroup, the leader's dealing, and SyncGroup.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use klamm_wire::consumer_protocol::{self, PROTOCOL_TYPE};
use klamm_wire::messages::join_group_request::JoinGroupRequestProtocol;
use klamm_wire::messages::sync_group_request::SyncGroupRequestAssignment;
use klamm_wire::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, DescribeGroupsRequest, DescribeGroupsResponse,
    JoinGroupRequest, JoinGroupResponse, SyncGroupRequest, SyncGroupResponse, consumer_protocol_assignment,
    consumer_protocol_subscription,
};
use klamm_wire::{KafkaString, Message, TopicName, TopicPartition, WireError, text, topics};

use super::Shared;
use super::assignor::{Applicant, Applicants, PartitionCounts};
use super::dealer::{Candidate, Deal};
use super::member::Subscription;
use super::share::Partitions;
use crate::backoff::Backoff;
use crate::cluster::{Coordinator, by_topic, millis};
use crate::{Error, ErrorCode, ErrorKind};

/// The first with a member's generation and rack.
const PROTOCOL_VERSION: i16 = 3;

/// Ends with an assignment, with the loss of the member's place, or with a failure that trying again will not mend.
pub(super) async fn join(shared: &Shared, coordinator: &Coordinator) {
    let Shared { cluster, settings, .. } = shared;
    let mut failures = 0u32;
    loop {
        // A failure is reported as an event.
        let _ = shared.commit_parting(settings.session_timeout).await;
        let subscription = shared.member(|member| {
            member.dealt_from = None;
            member.subscription.clone()
        });
        let error = match attempt(shared, coordinator, &subscription).await {
            Ok((partitions, user_data)) => {
                return shared.member(|member| {
                    member.user_data = user_data;
                    member.on_joined(&subscription, partitions);
                });
            }
            Err(error) => error,
        };
        let is_out = matches!(error.code(), Some(ErrorCode::UnknownMemberId | ErrorCode::IllegalGeneration));
        match error.code() {
            Some(ErrorCode::MemberIdRequired | ErrorCode::RebalanceInProgress) if failures == 0 => {
                failures += 1;
                continue;
            }
            Some(ErrorCode::MemberIdRequired | ErrorCode::RebalanceInProgress) => {}
            // The application has to hear of its loss before the member may be dealt anything new.
            Some(code) if is_out && shared.member(|member| member.claim().is_ok()) => {
                return shared.member(|member| member.on_turned_away(code));
            }
            Some(ErrorCode::UnknownMemberId) => shared.member(|member| member.id.clear()),
            _ if is_out || error.is_retriable() => {}
            _ => return shared.member(|member| member.on_failed(error)),
        }
        failures = failures.saturating_add(1);
        cluster.host.sleep(Backoff::of_retries(settings).after(failures, cluster.host.random())).await;
    }
}

async fn attempt(
    shared: &Shared,
    coordinator: &Coordinator,
    subscription: &Subscription,
) -> Result<(Partitions, Bytes), Error> {
    let Shared { cluster, settings, .. } = shared;
    let (owned, generation) = shared.member(|member| (member.share.owned().clone(), member.generation));
    let owned_partitions = by_topic(owned.iter().map(|partition| (partition, partition.index)))
        .map(|(topic, partitions)| consumer_protocol_subscription::TopicPartition {
            topic,
            partitions,
            ..Default::default()
        })
        .collect();
    let metadata = encode(&ConsumerProtocolSubscription {
        topics: subscription.topics().iter().map(KafkaString::from).collect(),
        user_data: shared.dealer.get().map(|dealer| dealer.user_data()),
        owned_partitions,
        generation_id: generation.unwrap_or(-1),
        rack_id: shared.rack(),
        ..Default::default()
    })?;
    let names = match shared.dealer.get() {
        Some(dealer) => vec![dealer.name()],
        None => shared.assignors.iter().map(|assignor| assignor.name()).collect(),
    };
    let protocols = (names.into_iter())
        .map(|name| JoinGroupRequestProtocol { name: text(name), metadata: metadata.clone(), ..Default::default() })
        .collect();
    let request = JoinGroupRequest {
        group_id: coordinator.key.clone(),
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
    shared.member(|member| member.generation = Some(joined.generation_id));
    let is_leader = joined.leader == joined.member_id;
    let assignments = if is_leader { deal(shared, coordinator, &joined).await? } else { Vec::new() };
    let request = SyncGroupRequest {
        group_id: coordinator.key.clone(),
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
    if assignment.is_empty() {
        return Ok(Default::default());
    }
    let assignment: ConsumerProtocolAssignment = decode(assignment)?;
    Ok((assigned_partitions(&assignment), assignment.user_data.unwrap_or_default()))
}

/// The leader's part: every member's share of the partitions that exist now.
async fn deal(
    shared: &Shared,
    coordinator: &Coordinator,
    joined: &JoinGroupResponse,
) -> Result<Vec<SyncGroupRequestAssignment>, Error> {
    let chosen = joined.protocol_name.as_ref().map(KafkaString::as_str);
    let assignor = shared.assignors.iter().find(|assignor| Some(assignor.name()) == chosen);
    let (mut members, mut user_data) = (Applicants::new(), BTreeMap::new());
    for member in &joined.members {
        let subscription: ConsumerProtocolSubscription = decode(member.metadata.clone())?;
        let names = subscription.topics.iter().filter(|name| topics::validate_name(name.as_str()).is_ok());
        let owned = (subscription.owned_partitions.iter())
            .flat_map(|it| it.partitions.iter().map(|&index| TopicPartition::new(&it.topic, index)))
            .collect();
        let (topics, generation) = (names.map(TopicName::from).collect(), subscription.generation_id);
        members.insert(member.member_id.to_string(), Applicant { topics, owned, generation });
        user_data.insert(member.member_id.to_string(), subscription.user_data.unwrap_or_default());
    }
    let mut own_deal = None;
    if let Some(dealer) = shared.dealer.get().filter(|_| !joined.skip_assignment) {
        let candidates = (members.values().zip(user_data.into_values()))
            .map(|(member, user_data)| Candidate { owned: member.owned.clone(), user_data });
        let failed = || Error::new(ErrorKind::TimedOut, "the leader could not deal").made_retriable();
        own_deal = Some(dealer.deal(candidates.collect()).await.ok_or_else(failed)?);
    }
    let topics: BTreeSet<_> = members.values().flat_map(|member| member.topics.clone()).collect();
    let metadata = shared.cluster.fresh(&topics).await;
    metadata.failure.clone().map_or(Ok(()), Err)?;
    let mut counts = PartitionCounts::new();
    for topic in &topics {
        match metadata.topic(topic) {
            Some(Err(error)) if !error.is_retriable() => return Err(error.clone()),
            _ => counts.extend(metadata.partition_count(topic).map(|count| (topic.clone(), count))),
        }
    }
    // A static leader that came back to a stable group only has to watch the topics (KIP-814). They may have changed
    // while it was away, so it compares them with what was dealt. If it cannot learn that, the group rebalances.
    if joined.skip_assignment {
        let mut dealt = count_dealt(shared, coordinator).await.unwrap_or_default();
        dealt.retain(|topic, _| topics.contains(topic));
        shared.member(|member| member.dealt_from = Some((topics, dealt)));
        return Ok(Vec::new());
    }
    if let Some(Deal { shares, counts: dealt }) = own_deal {
        counts.extend(dealt.into_iter().filter(|(topic, _)| topics.contains(topic)));
        shared.member(|member| member.dealt_from = Some((topics, counts)));
        let shares = members.keys().zip(shares);
        return shares.map(|(member, (partitions, user_data))| share(member, &partitions, Some(user_data))).collect();
    }
    let assignor = assignor.ok_or_else(|| Error::unanswered("an assignor that this consumer offered"))?;
    let shares = assignor.assign(&members, &counts);
    shared.member(|member| member.dealt_from = Some((topics, counts)));
    shares.into_iter().map(|(member, partitions)| share(&member, &partitions, None)).collect()
}

/// How many partitions of each topic the group's members hold.
async fn count_dealt(shared: &Shared, coordinator: &Coordinator) -> Result<PartitionCounts, Error> {
    let request = DescribeGroupsRequest { groups: vec![coordinator.key.clone()], ..Default::default() };
    let read = |reply: DescribeGroupsResponse| {
        let group = reply.groups.into_iter().next().ok_or_else(|| Error::unanswered(coordinator))?;
        Error::check(group.error_code, coordinator, None).map(|()| group.members)
    };
    let limit = shared.settings.session_timeout / 2;
    let members = coordinator.ask_within(&shared.cluster, &request, (4..=6, limit), read).await?;
    let mut counts = PartitionCounts::new();
    for member in members.into_iter().filter(|member| !member.member_assignment.is_empty()) {
        for partition in assigned_partitions(&decode(member.member_assignment)?) {
            *counts.entry(partition.topic).or_default() += 1;
        }
    }
    Ok(counts)
}

fn share(
    member: &str,
    partitions: &[TopicPartition],
    user_data: Option<Bytes>,
) -> Result<SyncGroupRequestAssignment, Error> {
    let assigned_partitions = by_topic(partitions.iter().map(|partition| (partition, partition.index)))
        .map(|(topic, partitions)| consumer_protocol_assignment::TopicPartition {
            topic,
            partitions,
            ..Default::default()
        })
        .collect();
    let assignment = encode(&ConsumerProtocolAssignment { assigned_partitions, user_data, ..Default::default() })?;
    Ok(SyncGroupRequestAssignment { member_id: text(member), assignment, ..Default::default() })
}

pub(crate) fn assigned_partitions(assignment: &ConsumerProtocolAssignment) -> BTreeSet<TopicPartition> {
    let topics = assignment.assigned_partitions.iter();
    topics.flat_map(|it| it.partitions.iter().map(|&index| TopicPartition::new(&it.topic, index))).collect()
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
