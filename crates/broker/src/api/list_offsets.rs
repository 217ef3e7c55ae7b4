//! ListOffsets v1-11. Klamm has no tiered storage, so the questions about that have no answer.

use std::collections::BTreeMap;

use klamm_log::Found;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::list_offsets_request::ListOffsetsPartition;
use klamm_wire::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use klamm_wire::messages::{ListOffsetsRequest, ListOffsetsResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, Timestamp};

use super::fetch::isolation;
use super::{Caller, Handled, reply_later};
use crate::broker::Broker;
use crate::partition::{Isolation, Reader};

const CONSUMER: i32 = -1;
/// Kafka's tools use this id to read any replica to its end.
const DEBUGGER: i32 = -2;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;
const LATEST_TIERED: i64 = -5;
const EARLIEST_PENDING_UPLOAD: i64 = -6;

const NOTHING: Found = Found { offset: Offset::NONE, timestamp: Timestamp::NONE, leader_epoch: LeaderEpoch::NONE };

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    let request: ListOffsetsRequest = incoming.decode()?;
    let isolation = if request.replica_id == CONSUMER { isolation(request.isolation_level) } else { Isolation::LogEnd };
    let reader = Reader::Client { isolation, needs_leader: request.replica_id != DEBUGGER };
    reply_later(&incoming, async move {
        let mut times_asked = BTreeMap::new();
        for topic in &request.topics {
            for asked in &topic.partitions {
                *times_asked.entry((topic.name.as_str(), asked.partition_index)).or_insert(0) += 1;
            }
        }
        let mut response = ListOffsetsResponse::default();
        for topic in &request.topics {
            let (mut partitions, allowed) = (Vec::new(), access.topic(Operation::Describe, topic.name.as_str()));
            for asked in &topic.partitions {
                let outcome = match (allowed, times_asked[&(topic.name.as_str(), asked.partition_index)]) {
                    (Err(code), _) => Err(code),
                    (_, 1) => find(&broker, topic.name.as_str(), asked, reader, version).await,
                    _ => Err(ErrorCode::InvalidRequest),
                };
                partitions.push(answer(asked.partition_index, outcome, version));
            }
            response.topics.push(ListOffsetsTopicResponse {
                name: topic.name.clone(),
                partitions,
                ..Default::default()
            });
        }
        response
    })
}

async fn find(
    broker: &Broker,
    topic: &str,
    asked: &ListOffsetsPartition,
    reader: Reader,
    version: i16,
) -> Result<Option<Found>, ErrorCode> {
    let first_version = match asked.timestamp {
        EARLIEST.. => 1,
        MAX_TIMESTAMP => 7,
        EARLIEST_LOCAL => 8,
        LATEST_TIERED => 9,
        EARLIEST_PENDING_UPLOAD => 11,
        _ => i16::MAX,
    };
    if version < first_version {
        return Err(ErrorCode::UnsupportedVersion);
    }
    let partition = broker.snapshot().partition_named(topic, asked.partition_index)?.clone();
    let epoch = LeaderEpoch(asked.current_leader_epoch);
    match asked.timestamp {
        LATEST => partition.latest(reader, epoch).map(Some),
        EARLIEST | EARLIEST_LOCAL => partition.earliest(reader, epoch).map(Some),
        LATEST_TIERED | EARLIEST_PENDING_UPLOAD => partition.earliest(reader, epoch).map(|_| None),
        MAX_TIMESTAMP => partition.find(reader, epoch, None).await,
        time => partition.find(reader, epoch, Some(Timestamp(time))).await,
    }
}

fn answer(
    partition_index: i32,
    outcome: Result<Option<Found>, ErrorCode>,
    version: i16,
) -> ListOffsetsPartitionResponse {
    let (error, found) = match outcome {
        Ok(found) => (ErrorCode::None, found.unwrap_or(NOTHING)),
        Err(ErrorCode::OffsetNotAvailable) if version < 5 => (ErrorCode::LeaderNotAvailable, NOTHING),
        Err(error) => (error, NOTHING),
    };
    ListOffsetsPartitionResponse {
        partition_index,
        error_code: error.code(),
        timestamp: found.timestamp.0,
        offset: found.offset.0,
        leader_epoch: if version >= 4 { found.leader_epoch } else { LeaderEpoch::NONE }.0,
        ..Default::default()
    }
}
