//! ConsumerGroupHeartbeat, versions 0 and 1 (KIP-848). The reply waits until what it tells is replicated.
//!
//! Unlike Kafka: a pattern is matched at once, so the first reply can already hold its topics. A static member that
//! repeats its join with the same member id is let in again.

use std::time::Duration;

use klamm_groups::{ConsumerHeartbeat, Instructions, Refused};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::consumer_group_heartbeat_request::TopicPartitions as Owned;
use klamm_wire::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use klamm_wire::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use klamm_wire::{ErrorCode, TopicId, TopicName, text};

use super::group_fields::{by_topic, client, identity, offers_protocol, owned, require_visible};
use super::{Caller, Handled, millis, reply_later, reply_now};
use crate::coordinator;

/// From this version, a member makes up its own id (KIP-1082).
const BRINGS_ID: i16 = 1;
const UNCHANGED_TIMEOUT: i32 = -1;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: ConsumerGroupHeartbeatRequest = incoming.decode()?;
    if !offers_protocol(&caller.broker, "consumer") {
        let reason = "The broker's group.coordinator.rebalance.protocols leaves out the consumer protocol.";
        return reply_now(&incoming, &refusal(Refused::new(ErrorCode::UnsupportedVersion, reason)));
    }
    let access = caller.access();
    if let Err(code) = access.group(Operation::Read, request.group_id.as_str()) {
        return reply_now(&incoming, &ConsumerGroupHeartbeatResponse { error_code: code.into(), ..Default::default() });
    }
    if let Err(refused) =
        require_visible(&access, request.subscribed_topic_names.iter().flatten().map(|it| it.as_str()))
    {
        return reply_now(&incoming, &refusal(refused));
    }
    for (is_required, what, value) in
        [(incoming.header.version >= BRINGS_ID, "member", &request.member_id), (true, "group", &request.group_id)]
    {
        if is_required && value.as_str().trim().is_empty() {
            let refused = Refused::new(ErrorCode::InvalidRequest, format!("The {what} id is empty."));
            return reply_now(&incoming, &refusal(refused));
        }
    }
    let flatten = |Owned { topic_id, partitions, .. }| partitions.into_iter().map(move |it| (topic_id.into(), it));
    let heartbeat = ConsumerHeartbeat {
        group: owned(&request.group_id),
        identity: identity(&request.member_id, &request.instance_id),
        epoch: request.member_epoch,
        client: client(caller, &incoming),
        rack: request.rack_id.as_ref().map(owned),
        rebalance_timeout: Some(request.rebalance_timeout_ms).filter(|&ms| ms != UNCHANGED_TIMEOUT).map(millis),
        topics: request.subscribed_topic_names.map(|names| names.iter().map(TopicName::from).collect()),
        pattern: request.subscribed_topic_regex.as_ref().map(owned),
        assignor: request.server_assignor.as_ref().map(owned),
        owned: request.topic_partitions.map(|topics| topics.into_iter().flat_map(flatten).collect()),
        access,
    };
    let broker = caller.broker.clone();
    reply_later(&incoming, async move {
        match coordinator::ask(&broker, &heartbeat.group.clone(), heartbeat).await {
            Ok(outcome) => outcome.map_or_else(refusal, accepted),
            Err(code) => ConsumerGroupHeartbeatResponse { error_code: code.into(), ..Default::default() },
        }
    })
}

fn accepted(instructions: Instructions) -> ConsumerGroupHeartbeatResponse {
    let topic =
        |(id, partitions): (TopicId, _)| TopicPartitions { topic_id: id.into(), partitions, ..Default::default() };
    let assignment = |partitions| {
        let topic_partitions = by_topic(partitions).into_iter().map(topic).collect();
        Box::new(Assignment { topic_partitions, ..Default::default() })
    };
    let in_millis = |interval: Duration| interval.as_millis().try_into().unwrap_or(i32::MAX);
    ConsumerGroupHeartbeatResponse {
        member_id: Some(text(&instructions.member)),
        member_epoch: instructions.epoch,
        heartbeat_interval_ms: in_millis(instructions.heartbeat_interval),
        assignment: instructions.assignment.map(assignment),
        ..Default::default()
    }
}

fn refusal(Refused { code, reason }: Refused) -> ConsumerGroupHeartbeatResponse {
    ConsumerGroupHeartbeatResponse { error_code: code.into(), error_message: Some(text(&reason)), ..Default::default() }
}
