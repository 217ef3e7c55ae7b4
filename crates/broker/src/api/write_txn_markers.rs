//! WriteTxnMarkers v1-2, from a transaction coordinator or from a tool that aborts a hanging transaction.

use futures_util::future::join_all;
use klamm_rpc::{Incoming, Refusal};
use klamm_wire::acl::Operation;
use klamm_wire::batch::{Marker, Outcome};
use klamm_wire::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use klamm_wire::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use klamm_wire::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};
use klamm_wire::{ApiKey, ErrorCode, ProducerEpoch, ProducerId, topics};

use super::{Caller, Handled, MAX_PARTITIONS_ACTED_ON, reply_later, reply_now};
use crate::broker::Broker;
use crate::coordinator::complete_transaction;
use crate::partition::TxnMarker;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, request): (_, WriteTxnMarkersRequest) = (caller.broker.clone(), incoming.decode()?);
    let count: usize =
        request.markers.iter().flat_map(|asked| &asked.topics).map(|it| it.partition_indexes.len()).sum();
    if count > MAX_PARTITIONS_ACTED_ON {
        return Err(Refusal(format!("a request has {count} markers, and the limit is {MAX_PARTITIONS_ACTED_ON}")));
    }
    let access = caller.access_as_broker(ApiKey::WriteTxnMarkers);
    if !access.allows_on_cluster(Operation::Alter)
        && let Err(code) = access.cluster(Operation::ClusterAction)
    {
        return reply_now(&incoming, &refuse(request, code));
    }
    reply_later(&incoming, async move { write(&broker, request).await })
}

fn refuse(request: WriteTxnMarkersRequest, code: ErrorCode) -> WriteTxnMarkersResponse {
    let error_code = code.code();
    let partition =
        |partition_index| WritableTxnMarkerPartitionResult { partition_index, error_code, ..Default::default() };
    let topic = |asked: WritableTxnMarkerTopic| WritableTxnMarkerTopicResult {
        name: asked.name,
        partitions: asked.partition_indexes.into_iter().map(partition).collect(),
        ..Default::default()
    };
    let marker = |asked: WritableTxnMarker| WritableTxnMarkerResult {
        producer_id: asked.producer_id,
        topics: asked.topics.into_iter().map(topic).collect(),
        ..Default::default()
    };
    WriteTxnMarkersResponse { markers: request.markers.into_iter().map(marker).collect(), ..Default::default() }
}

/// Appends all the markers before it waits for any to be replicated.
pub(crate) async fn write(broker: &Broker, request: WriteTxnMarkersRequest) -> WriteTxnMarkersResponse {
    let markers = join_all(request.markers.into_iter().map(|asked| write_one(broker, asked))).await;
    WriteTxnMarkersResponse { markers, ..Default::default() }
}

async fn write_one(broker: &Broker, asked: WritableTxnMarker) -> WritableTxnMarkerResult {
    let outcome = if asked.transaction_result { Outcome::Commit } else { Outcome::Abort };
    let end = TxnMarker {
        producer: ProducerId(asked.producer_id),
        epoch: ProducerEpoch(asked.producer_epoch),
        marker: Marker { outcome, coordinator_epoch: asked.coordinator_epoch },
        bumps_epoch: asked.transaction_version >= 2,
    };
    let topics = join_all(asked.topics.into_iter().map(|topic| write_to_topic(broker, topic, end))).await;
    WritableTxnMarkerResult { producer_id: asked.producer_id, topics, ..Default::default() }
}

async fn write_to_topic(
    broker: &Broker,
    topic: WritableTxnMarkerTopic,
    end: TxnMarker,
) -> WritableTxnMarkerTopicResult {
    let name = topic.name.as_str();
    let write = |&partition_index: &i32| async move {
        let written = broker.host.timeout(broker.settings.request_timeout, append(broker, name, partition_index, end));
        let error = written.await.unwrap_or(Err(ErrorCode::RequestTimedOut)).err().unwrap_or(ErrorCode::None);
        WritableTxnMarkerPartitionResult { partition_index, error_code: error.code(), ..Default::default() }
    };
    let partitions = join_all(topic.partition_indexes.iter().map(write)).await;
    WritableTxnMarkerTopicResult { name: topic.name, partitions, ..Default::default() }
}

async fn append(broker: &Broker, topic: &str, index: i32, end: TxnMarker) -> Result<(), ErrorCode> {
    let partition = broker.snapshot().partition_named(topic, index)?.clone();
    match topic {
        _ if end.producer.known().is_none() || end.epoch.known().is_none() => Err(ErrorCode::InvalidRequest),
        topics::TRANSACTION_STATE => Err(ErrorCode::InvalidTopicException),
        topics::CONSUMER_OFFSETS => complete_transaction(broker, index, end).await.map_err(|code| match code {
            // The sender knows what to do about a leader that has moved or is not ready.
            ErrorCode::NotCoordinator | ErrorCode::CoordinatorNotAvailable | ErrorCode::CoordinatorLoadInProgress => {
                ErrorCode::NotLeaderOrFollower
            }
            code => code,
        }),
        _ => partition.append_marker(end, None).map_err(|refusal| refusal.code)?.commit.outcome().await,
    }
}
