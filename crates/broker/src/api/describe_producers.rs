//! DescribeProducers v0. A partition that is named twice is described once.

use std::collections::BTreeSet;

use klamm_metadata::Access;
use klamm_replica::ProducerSummary;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_producers_response::{PartitionResponse, ProducerState, TopicResponse};
use klamm_wire::messages::{DescribeProducersRequest, DescribeProducersResponse};
use klamm_wire::{ErrorCode, Offset, topics};

use super::{Caller, Handled, reply_now};
use crate::snapshot::Snapshot;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeProducersRequest = incoming.decode()?;
    let (snapshot, access, mut seen) = (caller.broker.snapshot(), caller.access(), BTreeSet::new());
    let mut response = DescribeProducersResponse::default();
    for topic in &request.topics {
        let name = topic.name.as_str();
        let distinct = topic.partition_indexes.iter().filter(|&&index| seen.insert((name, index)));
        let partitions = distinct.map(|&index| describe(&snapshot, &access, name, index)).collect();
        response.topics.push(TopicResponse { name: topic.name.clone(), partitions, ..Default::default() });
    }
    reply_now(&incoming, &response)
}

fn describe(snapshot: &Snapshot, access: &Access, topic: &str, partition_index: i32) -> PartitionResponse {
    let response = PartitionResponse { partition_index, ..Default::default() };
    let named = topics::validate_name(topic).or(Err(ErrorCode::InvalidTopicException));
    let allowed = named.and_then(|()| access.topic(Operation::Read, topic));
    match allowed.and_then(|()| snapshot.partition_named(topic, partition_index)) {
        Ok(partition) => {
            PartitionResponse { active_producers: partition.producers().iter().map(state).collect(), ..response }
        }
        Err(error) => PartitionResponse { error_code: error.code(), ..response },
    }
}

fn state(producer: &ProducerSummary) -> ProducerState {
    ProducerState {
        producer_id: producer.id.0,
        producer_epoch: producer.epoch.0.into(),
        last_sequence: producer.last_sequence.unwrap_or(-1),
        last_timestamp: producer.last_timestamp.0,
        coordinator_epoch: producer.coordinator_epoch.unwrap_or(-1),
        current_txn_start_offset: producer.transaction_start.unwrap_or(Offset::NONE).0,
        ..Default::default()
    }
}
