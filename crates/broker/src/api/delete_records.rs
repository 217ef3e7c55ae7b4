//! DeleteRecords v0-2. The reply waits until every live replica has moved its log start.

use futures_util::future::join_all;
use klamm_host::Instant;
use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use klamm_wire::messages::delete_records_response::{DeleteRecordsPartitionResult, DeleteRecordsTopicResult};
use klamm_wire::messages::{DeleteRecordsRequest, DeleteRecordsResponse};
use klamm_wire::{ErrorCode, Offset, topics};

use super::{Caller, Handled, MAX_PARTITIONS_ACTED_ON, millis, reply_later, reply_now};
use crate::broker::Broker;

const HIGH_WATERMARK: i64 = -1;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access) = (caller.broker.clone(), caller.access());
    let request: DeleteRecordsRequest = incoming.decode()?;
    let count: usize = request.topics.iter().map(|topic| topic.partitions.len()).sum();
    if count > MAX_PARTITIONS_ACTED_ON {
        let refuse = |topic: DeleteRecordsTopic| DeleteRecordsTopicResult {
            partitions: topic.partitions.iter().map(|asked| result(asked, Err(ErrorCode::InvalidRequest))).collect(),
            name: topic.name,
            ..Default::default()
        };
        let topics = request.topics.into_iter().map(refuse).collect();
        return reply_now(&incoming, &DeleteRecordsResponse { topics, ..Default::default() });
    }
    reply_later(&incoming, async move {
        let deadline = broker.host.now() + millis(request.timeout_ms);
        let delete = |topic| delete_from_topic(&broker, &access, topic, deadline);
        let topics = join_all(request.topics.into_iter().map(delete)).await;
        DeleteRecordsResponse { topics, ..Default::default() }
    })
}

async fn delete_from_topic(
    broker: &Broker,
    access: &Access,
    topic: DeleteRecordsTopic,
    deadline: Instant,
) -> DeleteRecordsTopicResult {
    let name = topic.name.as_str();
    let partitions = join_all(
        topic.partitions.iter().map(async |asked| result(asked, delete(broker, access, name, asked, deadline).await)),
    );
    DeleteRecordsTopicResult { partitions: partitions.await, name: topic.name, ..Default::default() }
}

fn result(
    asked: &DeleteRecordsPartition,
    outcome: Result<(ErrorCode, Offset), ErrorCode>,
) -> DeleteRecordsPartitionResult {
    let (error, low_watermark) = outcome.unwrap_or_else(|error| (error, Offset::NONE));
    DeleteRecordsPartitionResult {
        partition_index: asked.partition_index,
        low_watermark: low_watermark.0,
        error_code: error.code(),
        ..Default::default()
    }
}

/// A timeout comes with the low watermark as it stands.
async fn delete(
    broker: &Broker,
    access: &Access,
    topic: &str,
    asked: &DeleteRecordsPartition,
    deadline: Instant,
) -> Result<(ErrorCode, Offset), ErrorCode> {
    access.topic(Operation::Delete, topic)?;
    let partition = broker.snapshot().partition_named(topic, asked.partition_index)?.clone();
    if topics::is_internal(topic) {
        return Err(ErrorCode::InvalidTopicException);
    }
    let deleted = partition.delete_records((asked.offset != HIGH_WATERMARK).then_some(Offset(asked.offset)))?;
    match broker.host.timeout_at(deadline, deleted).await {
        Ok(low_watermark) => Ok((ErrorCode::None, low_watermark?)),
        Err(_) => Ok((ErrorCode::RequestTimedOut, partition.low_watermark().unwrap_or(Offset::NONE))),
    }
}
