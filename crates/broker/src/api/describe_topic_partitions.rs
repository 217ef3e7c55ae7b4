//! DescribeTopicPartitions v0 (KIP-966): topics in the order of their names, a page at a time, with their ELRs.

use std::collections::BTreeSet;

use klamm_metadata::{Access, Partition};
use klamm_rpc::Incoming;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition, DescribeTopicPartitionsResponseTopic,
};
use klamm_wire::messages::{DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse};
use klamm_wire::{ErrorCode, NodeId, text, topics};

use super::{Caller, Handled, operations, reply_now};
use crate::snapshot::Snapshot;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeTopicPartitionsRequest = incoming.decode()?;
    reply_now(&incoming, &page(&caller.broker.snapshot(), &caller.access(), &caller.listener, &request))
}

fn page(
    snapshot: &Snapshot,
    access: &Access,
    listener: &str,
    request: &DescribeTopicPartitionsRequest,
) -> DescribeTopicPartitionsResponse {
    let mut response = DescribeTopicPartitionsResponse::default();
    let mut names: BTreeSet<&str> = request.topics.iter().map(|topic| topic.name.as_str()).collect();
    let cursor = request.cursor.as_ref().map(|cursor| (cursor.topic_name.as_str(), cursor.partition_index));
    if cursor.is_some_and(|(name, index)| index < 0 || !names.is_empty() && !names.contains(name)) {
        response.topics = names.into_iter().map(|name| refused(name, ErrorCode::InvalidRequest)).collect();
        return response;
    }
    if names.is_empty() {
        let all = snapshot.image.topics().map(|topic| topic.name.as_str());
        names.extend(all.filter(|name| access.allows(Operation::Describe, Resource::Topic, name)));
    }
    let (first_name, first_index) = cursor.unwrap_or_default();
    let resume_at = |name, partition_index| {
        Some(Box::new(Cursor { topic_name: text(name), partition_index, ..Default::default() }))
    };
    let mut room = request.response_partition_limit.clamp(1, snapshot.settings.max_request_partition_size_limit);
    for &name in names.range(first_name..) {
        if room == 0 {
            response.next_cursor = resume_at(name, 0);
            break;
        }
        if let Err(error) = access.topic(Operation::Describe, name) {
            response.topics.push(refused(name, error));
            continue;
        }
        let topic_authorized_operations = operations::on_topic(true, access, name);
        let Some(topic) = snapshot.image.topic(name) else {
            let is_valid = topics::validate_name(name).is_ok();
            let error = if is_valid { ErrorCode::UnknownTopicOrPartition } else { ErrorCode::InvalidTopicException };
            let is_internal = topics::is_internal(name);
            let unknown = DescribeTopicPartitionsResponseTopic {
                is_internal,
                topic_authorized_operations,
                ..refused(name, error)
            };
            response.topics.push(unknown);
            continue;
        };
        let start = if name == first_name { first_index.min(topic.partition_count()) } else { 0 };
        let end = start.saturating_add(room).min(topic.partition_count());
        let describe = |index| Some(partition(snapshot, listener, index, topic.partition(index)?));
        response.topics.push(DescribeTopicPartitionsResponseTopic {
            name: Some(text(name)),
            topic_id: topic.id.into(),
            is_internal: topic.is_internal(),
            partitions: (start..end).filter_map(describe).collect(),
            topic_authorized_operations,
            ..Default::default()
        });
        room -= end - start;
        if end < topic.partition_count() {
            response.next_cursor = resume_at(name, end);
            break;
        }
    }
    response
}

fn refused(name: &str, error: ErrorCode) -> DescribeTopicPartitionsResponseTopic {
    DescribeTopicPartitionsResponseTopic { name: Some(text(name)), error_code: error.code(), ..Default::default() }
}

fn partition(
    snapshot: &Snapshot,
    listener: &str,
    index: i32,
    state: &Partition,
) -> DescribeTopicPartitionsResponsePartition {
    let is_reachable = |id: &NodeId| snapshot.address(*id, listener).is_some();
    let ids = |nodes: &[NodeId]| nodes.iter().map(|node| node.0).collect();
    DescribeTopicPartitionsResponsePartition {
        partition_index: index,
        leader_id: state.leader.filter(is_reachable).unwrap_or(NodeId::NONE).0,
        leader_epoch: state.leader_epoch.0,
        replica_nodes: ids(&state.replicas),
        isr_nodes: ids(&state.isr),
        eligible_leader_replicas: Some(ids(&state.elr)),
        last_known_elr: Some(ids(&state.last_known_elr)),
        offline_replicas: state.replicas.iter().filter(|id| !is_reachable(id)).map(|id| id.0).collect(),
        ..Default::default()
    }
}
