//! StreamsGroupHeartbeat, version 0 (KIP-1071). The reply waits until what it tells is replicated.
//!
//! As in Kafka 4.3, static members, source patterns, warm-up tasks and task offsets are refused. Unlike Kafka: the
//! endpoints' epoch is a hash and each endpoint is listed once, and a member that lists other tasks than its own is
//! told its own again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_groups::{
    Copartition, Endpoint, InternalTopic, Refused, Role, StatusCode, StreamsHeartbeat, StreamsInstructions,
    Subtopology, Topology, by_subtopology,
};
use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::{
    StreamsGroupHeartbeatRequest, StreamsGroupHeartbeatResponse, streams_group_heartbeat_request as asked,
    streams_group_heartbeat_response as told,
};
use klamm_wire::{ErrorCode, KafkaString, TopicName, TopicPartition, text};

use super::group_fields::{client, offers_protocol, owned, require_visible, topics_of};
use super::{Caller, Handled, millis, reply_later, reply_now};
use crate::broker::Broker;
use crate::coordinator;

const UNCHANGED_TIMEOUT: i32 = -1;
/// For the tasks that a member lists. Each counts with its subtopology's id, since sorting them compares the ids.
const MAX_LISTED_BYTES: usize = 8 << 20;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: StreamsGroupHeartbeatRequest = incoming.decode()?;
    if !offers_protocol(&caller.broker, "streams") {
        let reason = "The broker's group.coordinator.rebalance.protocols leaves out the streams protocol.";
        return reply_now(&incoming, &refusal(Refused::new(ErrorCode::UnsupportedVersion, reason)));
    }
    let access = caller.access();
    if let Err(code) = access.group(Operation::Read, request.group_id.as_str()) {
        return reply_now(&incoming, &failure(code));
    }
    if let Some(reason) = fault(&request) {
        return reply_now(&incoming, &refusal(Refused::new(ErrorCode::InvalidRequest, reason)));
    }
    let tasks = |lists: Vec<asked::TaskIds>, role| {
        lists.into_iter().flat_map(move |list| {
            let subtopology = owned(&list.subtopology_id);
            list.partitions.into_iter().map(move |index| ((subtopology.clone(), index), role))
        })
    };
    let heartbeat = StreamsHeartbeat {
        group: owned(&request.group_id),
        member: owned(&request.member_id),
        epoch: request.member_epoch,
        client: client(caller, &incoming),
        rack: request.rack_id.as_ref().map(owned),
        rebalance_timeout: Some(request.rebalance_timeout_ms).filter(|&ms| ms != UNCHANGED_TIMEOUT).map(millis),
        topology: (request.topology)
            .map(|it| Topology { epoch: it.epoch, subtopologies: it.subtopologies.iter().map(subtopology).collect() }),
        owned: (request.active_tasks.zip(request.standby_tasks))
            .map(|(active, standby)| tasks(active, Role::Active).chain(tasks(standby, Role::Standby)).collect()),
        process: request.process_id.as_ref().map(owned),
        endpoint: request.user_endpoint.map(|it| Endpoint { host: owned(&it.host), port: it.port }),
        tags: request.client_tags.as_deref().map(pairs),
        endpoints_epoch: request.endpoint_information_epoch,
        shutdown: request.shutdown_application,
    };
    if let Err(refused) = require_visible(&access, heartbeat.topology.iter().flat_map(topics_of)) {
        return reply_now(&incoming, &refusal(refused));
    }
    let (broker, member_id) = (caller.broker.clone(), request.member_id);
    reply_later(&incoming, async move {
        match coordinator::ask(&broker, &heartbeat.group.clone(), heartbeat).await {
            Ok(Ok(mut instructions)) => {
                create_missing_topics(&broker, &access, &mut instructions);
                StreamsGroupHeartbeatResponse { member_id, ..accepted(instructions) }
            }
            Ok(Err(refused)) => refusal(refused),
            Err(code) => failure(code),
        }
    })
}

/// What is wrong in the fields that the coordinator never sees.
fn fault(request: &StreamsGroupHeartbeatRequest) -> Option<&'static str> {
    let lists = [&request.active_tasks, &request.standby_tasks, &request.warmup_tasks];
    let mut subtopologies = request.topology.iter().flat_map(|topology| &topology.subtopologies);
    let listed_bytes = (lists.into_iter().flatten().flatten())
        .map(|it| it.partitions.len().saturating_mul(it.subtopology_id.as_str().len() + size_of::<i32>()))
        .fold(0, usize::saturating_add);
    let faults = [
        (request.group_id.as_str().trim().is_empty(), "The group id is empty."),
        (request.instance_id.is_some(), "Streams groups have no static members."),
        (request.task_offsets.is_some() || request.task_end_offsets.is_some(), "Streams groups take no task offsets."),
        (request.warmup_tasks.as_ref().is_some_and(|it| !it.is_empty()), "Streams groups have no warm-up tasks."),
        (subtopologies.any(|it| !it.source_topic_regex.is_empty()), "Streams groups cannot read topics by pattern."),
        (lists.iter().any(|it| it.is_some() != lists[0].is_some()), "Send all three lists of tasks, or none."),
        (listed_bytes > MAX_LISTED_BYTES, "The listed tasks, each with its subtopology's id, exceed 8 MiB."),
    ];
    faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map(|(_, reason)| reason)
}

fn subtopology(asked: &asked::Subtopology) -> Subtopology {
    let names = |names: &[KafkaString]| names.iter().map(TopicName::from).collect();
    let topic = |topic: &asked::TopicInfo| InternalTopic {
        name: (&topic.name).into(),
        partitions: topic.partitions,
        replication_factor: topic.replication_factor,
        configs: pairs(&topic.topic_configs),
    };
    let copartition = |group: &asked::CopartitionGroup| Copartition {
        sources: group.source_topics.clone(),
        repartition_sources: group.repartition_source_topics.clone(),
    };
    Subtopology {
        id: owned(&asked.subtopology_id),
        sources: names(&asked.source_topics),
        changelogs: asked.state_changelog_topics.iter().map(topic).collect(),
        repartition_sinks: names(&asked.repartition_sink_topics),
        repartition_sources: asked.repartition_source_topics.iter().map(topic).collect(),
        copartitions: asked.copartition_groups.iter().map(copartition).collect(),
    }
}

fn pairs(pairs: &[asked::KeyValue]) -> BTreeMap<Arc<str>, Arc<str>> {
    pairs.iter().map(|pair| (owned(&pair.key), owned(&pair.value))).collect()
}

/// The reply does not wait for the topics. If the last attempt at one was refused, the status says why.
fn create_missing_topics(broker: &Broker, access: &Access, instructions: &mut StreamsInstructions) {
    let StreamsInstructions { missing_topics, statuses, .. } = instructions;
    let may_create = |topic: &&InternalTopic| access.topic_or_cluster(Operation::Create, &topic.name).is_ok();
    let (wanted, denied): (Vec<_>, Vec<_>) = missing_topics.iter().partition(may_create);
    wanted.iter().for_each(|topic| broker.auto_creator.want_for_streams(topic));
    let denied = denied.first().map(|it| (&it.name, "the client is not authorized to create it".to_owned()));
    let refused =
        denied.or_else(|| wanted.iter().find_map(|it| Some((&it.name, broker.auto_creator.refusal(&it.name)?))));
    let status = statuses.iter_mut().find(|status| status.code == StatusCode::MissingInternalTopics);
    if let Some((status, (topic, cause))) = status.zip(refused) {
        status.detail += &format!("; {topic} cannot be created: {cause}");
    }
}

fn accepted(instructions: StreamsInstructions) -> StreamsGroupHeartbeatResponse {
    let tasks = |role| {
        let list = |(id, partitions): (&Arc<str>, _)| told::TaskIds {
            subtopology_id: text(id),
            partitions,
            ..Default::default()
        };
        instructions.assignment.as_ref().map(|tasks| by_subtopology(tasks, role).into_iter().map(list).collect())
    };
    let status = |status: &klamm_groups::Status| told::Status {
        status_code: status.code as i8,
        status_detail: text(&status.detail),
        ..Default::default()
    };
    StreamsGroupHeartbeatResponse {
        member_epoch: instructions.epoch,
        heartbeat_interval_ms: instructions.heartbeat_interval.as_millis().try_into().unwrap_or(i32::MAX),
        status: Some(instructions.statuses.iter().map(status).collect()),
        active_tasks: tasks(Role::Active),
        standby_tasks: tasks(Role::Standby),
        warmup_tasks: instructions.assignment.as_ref().map(|_| Vec::new()),
        endpoint_information_epoch: instructions.endpoints_epoch,
        partitions_by_user_endpoint: instructions.endpoints.map(|all| all.into_iter().map(endpoint).collect()),
        ..Default::default()
    }
}

fn endpoint((endpoint, partitions): (Endpoint, BTreeSet<(TopicPartition, Role)>)) -> told::EndpointToPartitions {
    let topics = |role| {
        let held: Vec<_> = partitions.iter().filter(|(_, has)| *has == role).map(|(partition, _)| partition).collect();
        let topic = |held: &[&TopicPartition]| told::TopicPartition {
            topic: (&held[0].topic).into(),
            partitions: held.iter().map(|partition| partition.index).collect(),
            ..Default::default()
        };
        held.chunk_by(|one, other| one.topic == other.topic).map(topic).collect()
    };
    told::EndpointToPartitions {
        user_endpoint: told::Endpoint { host: text(&endpoint.host), port: endpoint.port, ..Default::default() },
        active_partitions: topics(Role::Active),
        standby_partitions: topics(Role::Standby),
        ..Default::default()
    }
}

fn failure(code: ErrorCode) -> StreamsGroupHeartbeatResponse {
    StreamsGroupHeartbeatResponse { error_code: code.into(), status: Some(Vec::new()), ..Default::default() }
}

fn refusal(Refused { code, reason }: Refused) -> StreamsGroupHeartbeatResponse {
    StreamsGroupHeartbeatResponse { error_message: Some(text(&reason)), ..failure(code) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_id_cannot_be_multiplied_by_many_tasks() {
        let listing = |id_bytes, tasks: i32| {
            let subtopology_id = text(&"x".repeat(id_bytes));
            let list = asked::TaskIds { subtopology_id, partitions: (0..tasks).collect(), ..Default::default() };
            fault(&StreamsGroupHeartbeatRequest {
                group_id: text("g"),
                active_tasks: Some(vec![list]),
                standby_tasks: Some(Vec::new()),
                warmup_tasks: Some(Vec::new()),
                ..Default::default()
            })
        };
        assert_eq!(listing(36, 200_000), None);
        assert!(listing(30_000, 1_000).is_some_and(|reason| reason.contains("8 MiB")));
    }
}
