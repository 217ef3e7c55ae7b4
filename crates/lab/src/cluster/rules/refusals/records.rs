//! Errors for the requests about partitions and topics.

use bytes::Bytes;
use klamm_wire::ErrorCode;
use klamm_wire::messages::*;

use super::{Refusable, all, each};

impl Refusable for ProduceRequest {
    fn outline(self, _: i16) -> Option<ProduceResponse> {
        use produce_response::{PartitionProduceResponse, TopicProduceResponse};
        let responses = each(self.topic_data, |asked, topic: &mut TopicProduceResponse| {
            (topic.name, topic.topic_id) = (asked.name, asked.topic_id);
            topic.partition_responses =
                each(asked.partition_data, |asked, it: &mut PartitionProduceResponse| it.index = asked.index);
        });
        (self.acks != 0).then(|| ProduceResponse { responses, ..Default::default() })
    }

    fn spoil(mut reply: ProduceResponse, _: i16, error_code: i16) -> Option<ProduceResponse> {
        all(reply.responses.iter_mut().flat_map(|topic| &mut topic.partition_responses), |it| {
            (it.error_code, it.base_offset, it.log_append_time_ms) = (error_code, -1, -1);
        })?;
        Some(reply)
    }
}

impl Refusable for FetchRequest {
    fn outline(self, _: i16) -> Option<FetchResponse> {
        use fetch_response::{FetchableTopicResponse, PartitionData};
        let responses = each(self.topics, |asked, topic: &mut FetchableTopicResponse| {
            (topic.topic, topic.topic_id) = (asked.topic, asked.topic_id);
            topic.partitions =
                each(asked.partitions, |asked, it: &mut PartitionData| it.partition_index = asked.partition);
        });
        Some(FetchResponse { session_id: self.session_id, responses, ..Default::default() })
    }

    fn spoil(mut reply: FetchResponse, version: i16, error_code: i16) -> Option<FetchResponse> {
        use ErrorCode::{FetchSessionIdNotFound, FetchSessionTopicIdError, InvalidFetchSessionEpoch};
        if [FetchSessionIdNotFound, InvalidFetchSessionEpoch, FetchSessionTopicIdError].contains(&error_code.into()) {
            return (version >= 7).then(|| FetchResponse { error_code, ..Default::default() });
        }
        all(reply.responses.iter_mut().flat_map(|topic| &mut topic.partitions), |it| {
            *it = fetch_response::PartitionData {
                partition_index: it.partition_index,
                error_code,
                high_watermark: -1,
                records: Some(Bytes::new()),
                ..Default::default()
            };
        })?;
        Some(reply)
    }
}

impl Refusable for ListOffsetsRequest {
    fn outline(self, _: i16) -> Option<ListOffsetsResponse> {
        use list_offsets_response::{ListOffsetsPartitionResponse as Partition, ListOffsetsTopicResponse};
        let topics = each(self.topics, |asked, topic: &mut ListOffsetsTopicResponse| {
            topic.name = asked.name;
            topic.partitions =
                each(asked.partitions, |asked, it: &mut Partition| it.partition_index = asked.partition_index);
        });
        Some(ListOffsetsResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: ListOffsetsResponse, _: i16, error_code: i16) -> Option<ListOffsetsResponse> {
        all(reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions), |it| {
            (it.error_code, it.timestamp, it.offset, it.leader_epoch) = (error_code, -1, -1, -1);
        })?;
        Some(reply)
    }
}

impl Refusable for OffsetForLeaderEpochRequest {
    fn outline(self, _: i16) -> Option<OffsetForLeaderEpochResponse> {
        use offset_for_leader_epoch_response::{EpochEndOffset, OffsetForLeaderTopicResult};
        let topics = each(self.topics, |asked, topic: &mut OffsetForLeaderTopicResult| {
            topic.topic = asked.topic;
            topic.partitions = each(asked.partitions, |asked, it: &mut EpochEndOffset| it.partition = asked.partition);
        });
        Some(OffsetForLeaderEpochResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: Self::Response, _: i16, error_code: i16) -> Option<Self::Response> {
        all(reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions), |it| {
            (it.error_code, it.leader_epoch, it.end_offset) = (error_code, -1, -1);
        })?;
        Some(reply)
    }
}

impl Refusable for MetadataRequest {
    /// It lists no broker, as from one that has just started.
    fn outline(self, version: i16) -> Option<MetadataResponse> {
        let topics = each(self.topics?, |asked, topic: &mut metadata_response::MetadataResponseTopic| {
            topic.name = asked.name.or((version < 12).then(Default::default));
            topic.topic_id = asked.topic_id;
        });
        Some(MetadataResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: MetadataResponse, _: i16, error_code: i16) -> Option<MetadataResponse> {
        all(&mut reply.topics, |topic| (topic.error_code, topic.partitions) = (error_code, vec![]))?;
        Some(reply)
    }
}

impl Refusable for CreateTopicsRequest {
    fn outline(self, _: i16) -> Option<CreateTopicsResponse> {
        let topics = each(self.topics, |asked, topic: &mut create_topics_response::CreatableTopicResult| {
            topic.name = asked.name;
        });
        Some(CreateTopicsResponse { topics, ..Default::default() })
    }

    fn spoil(mut reply: CreateTopicsResponse, _: i16, error_code: i16) -> Option<CreateTopicsResponse> {
        all(&mut reply.topics, |topic| topic.error_code = error_code)?;
        Some(reply)
    }
}
