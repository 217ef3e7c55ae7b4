//! Errors for the requests about groups and transactions.

use klamm_wire::messages::*;

use super::{Refusable, all, each};

/// For replies that have one error code, and whose other fields then mean nothing.
macro_rules! plain {
    ($($request:ident => $response:ident;)*) => {$(
        impl Refusable for $request {
            fn spoil(_: $response, _: i16, error_code: i16) -> Option<$response> {
                Some($response { error_code, ..Default::default() })
            }
        }
    )*};
}

plain! {
    SyncGroupRequest => SyncGroupResponse;
    HeartbeatRequest => HeartbeatResponse;
    LeaveGroupRequest => LeaveGroupResponse;
    ConsumerGroupHeartbeatRequest => ConsumerGroupHeartbeatResponse;
    StreamsGroupHeartbeatRequest => StreamsGroupHeartbeatResponse;
    InitProducerIdRequest => InitProducerIdResponse;
    AddOffsetsToTxnRequest => AddOffsetsToTxnResponse;
    EndTxnRequest => EndTxnResponse;
}

impl Refusable for JoinGroupRequest {
    fn outline(self, _: i16) -> Option<JoinGroupResponse> {
        Some(JoinGroupResponse { member_id: self.member_id, ..Default::default() })
    }

    fn spoil(reply: JoinGroupResponse, version: i16, error_code: i16) -> Option<JoinGroupResponse> {
        let protocol_name = (version < 7).then(Default::default);
        Some(JoinGroupResponse { error_code, protocol_name, member_id: reply.member_id, ..Default::default() })
    }
}

impl Refusable for FindCoordinatorRequest {
    fn outline(self, _: i16) -> Option<FindCoordinatorResponse> {
        let coordinators =
            each(self.coordinator_keys, |key, it: &mut find_coordinator_response::Coordinator| it.key = key);
        Some(FindCoordinatorResponse { coordinators, ..Default::default() })
    }

    fn spoil(mut reply: FindCoordinatorResponse, version: i16, error_code: i16) -> Option<FindCoordinatorResponse> {
        if version < 4 {
            return Some(FindCoordinatorResponse { error_code, node_id: -1, port: -1, ..Default::default() });
        }
        all(&mut reply.coordinators, |it| {
            (it.error_code, it.node_id, it.host, it.port) = (error_code, -1, Default::default(), -1);
        })?;
        Some(reply)
    }
}

impl Refusable for OffsetCommitRequest {
    fn outline(self, _: i16) -> Option<OffsetCommitResponse> {
        use offset_commit_response::{OffsetCommitResponsePartition as Partition, OffsetCommitResponseTopic};
        let topics = each(self.topics, |asked, topic: &mut OffsetCommitResponseTopic| {
            (topic.name, topic.topic_id) = (asked.name, asked.topic_id);
            topic.partitions =
                each(asked.partitions, |asked, it: &mut Partition| it.partition_index = asked.partition_index);
        });
        Some(OffsetCommitResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: OffsetCommitResponse, _: i16, error_code: i16) -> Option<OffsetCommitResponse> {
        all(reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions), |it| it.error_code = error_code)?;
        Some(reply)
    }
}

impl Refusable for OffsetFetchRequest {
    /// Only version 1 needs the partitions, for want of another place for the error.
    fn outline(self, _: i16) -> Option<OffsetFetchResponse> {
        use offset_fetch_response::{OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponseTopic};
        let topics = each(self.topics.unwrap_or_default(), |asked, topic: &mut OffsetFetchResponseTopic| {
            topic.name = asked.name;
            topic.partitions = each(asked.partition_indexes, |index, it: &mut OffsetFetchResponsePartition| {
                it.partition_index = index
            });
        });
        let groups = each(self.groups, |asked, group: &mut OffsetFetchResponseGroup| group.group_id = asked.group_id);
        Some(OffsetFetchResponse { topics, groups, ..Default::default() })
    }

    fn spoil(mut reply: OffsetFetchResponse, version: i16, error_code: i16) -> Option<OffsetFetchResponse> {
        match version {
            ..=1 => all(reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions), |it| {
                (it.error_code, it.committed_offset) = (error_code, -1);
            })?,
            2..=7 => reply = OffsetFetchResponse { error_code, ..Default::default() },
            _ => all(&mut reply.groups, |group| (group.error_code, group.topics) = (error_code, vec![]))?,
        }
        Some(reply)
    }
}

impl Refusable for TxnOffsetCommitRequest {
    fn outline(self, _: i16) -> Option<TxnOffsetCommitResponse> {
        use txn_offset_commit_response::{TxnOffsetCommitResponsePartition as Partition, TxnOffsetCommitResponseTopic};
        let topics = each(self.topics, |asked, topic: &mut TxnOffsetCommitResponseTopic| {
            topic.name = asked.name;
            topic.partitions =
                each(asked.partitions, |asked, it: &mut Partition| it.partition_index = asked.partition_index);
        });
        Some(TxnOffsetCommitResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: TxnOffsetCommitResponse, _: i16, error_code: i16) -> Option<TxnOffsetCommitResponse> {
        all(reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions), |it| it.error_code = error_code)?;
        Some(reply)
    }
}

impl Refusable for AddPartitionsToTxnRequest {
    fn outline(self, _: i16) -> Option<AddPartitionsToTxnResponse> {
        use add_partitions_to_txn_request::AddPartitionsToTxnTopic as Asked;
        use add_partitions_to_txn_response::{
            AddPartitionsToTxnPartitionResult as Partition, AddPartitionsToTxnResult, AddPartitionsToTxnTopicResult,
        };
        let topic = |asked: Asked, topic: &mut AddPartitionsToTxnTopicResult| {
            topic.name = asked.name;
            topic.results_by_partition = each(asked.partitions, |index, it: &mut Partition| it.partition_index = index);
        };
        Some(AddPartitionsToTxnResponse {
            results_by_transaction: each(self.transactions, |asked, it: &mut AddPartitionsToTxnResult| {
                (it.transactional_id, it.topic_results) = (asked.transactional_id, each(asked.topics, topic));
            }),
            results_by_topic_v3_and_below: each(self.v3_and_below_topics, topic),
            ..Default::default()
        })
    }

    fn spoil(mut reply: AddPartitionsToTxnResponse, _: i16, error_code: i16) -> Option<AddPartitionsToTxnResponse> {
        let topics = reply.results_by_transaction.iter_mut().flat_map(|transaction| &mut transaction.topic_results);
        let topics = topics.chain(&mut reply.results_by_topic_v3_and_below);
        all(topics.flat_map(|topic| &mut topic.results_by_partition), |it| it.partition_error_code = error_code)?;
        Some(reply)
    }
}

impl Refusable for WriteTxnMarkersRequest {
    fn outline(self, _: i16) -> Option<WriteTxnMarkersResponse> {
        use write_txn_markers_response::{
            WritableTxnMarkerPartitionResult as Partition, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
        };
        let markers = each(self.markers, |asked, marker: &mut WritableTxnMarkerResult| {
            marker.producer_id = asked.producer_id;
            marker.topics = each(asked.topics, |asked, topic: &mut WritableTxnMarkerTopicResult| {
                topic.name = asked.name;
                topic.partitions =
                    each(asked.partition_indexes, |index, it: &mut Partition| it.partition_index = index);
            });
        });
        Some(WriteTxnMarkersResponse { markers, ..Default::default() })
    }

    fn spoil(mut reply: WriteTxnMarkersResponse, _: i16, error_code: i16) -> Option<WriteTxnMarkersResponse> {
        let topics = reply.markers.iter_mut().flat_map(|marker| &mut marker.topics);
        all(topics.flat_map(|topic| &mut topic.partitions), |it| it.error_code = error_code)?;
        Some(reply)
    }
}
