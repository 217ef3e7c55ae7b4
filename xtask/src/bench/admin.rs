//! The requests around a sample: making, finding, checking and deleting its topic. None of them retries.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use klamm_wire::batch::Producer;
use klamm_wire::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::metadata_response::MetadataResponsePartition;
use klamm_wire::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};
use klamm_wire::messages::{
    CreateTopicsRequest, DeleteTopicsRequest, FindCoordinatorRequest, InitProducerIdRequest, ListOffsetsRequest,
    MetadataRequest, OffsetCommitRequest, ProduceRequest, ProduceResponse,
};
use klamm_wire::{ErrorCode, KafkaString, KafkaUuid, ProducerEpoch, ProducerId, text};

use super::link::{Link, REQUEST_TIMEOUT_MS, only, require_no_error};
use super::subject::Topic;

/// Where a partition is served.
#[derive(Default)]
pub struct Route {
    pub topic_id: KafkaUuid,
    pub index: i32,
    pub leader_port: u16,
    pub in_sync_replicas: usize,
}

impl Link {
    /// A topic that exists is no error, since an attempt that seemed to fail may have made it.
    pub fn create_topic(
        &mut self,
        name: &str,
        (partitions, replicas): (usize, u8),
        settings: &[(&str, &str)],
    ) -> Result<()> {
        let config =
            |&(key, value)| CreatableTopicConfig { name: text(key), value: Some(text(value)), ..Default::default() };
        let topic = CreatableTopic {
            name: text(name),
            num_partitions: partitions.try_into()?,
            replication_factor: replicas.into(),
            configs: settings.iter().map(config).collect(),
            ..Default::default()
        };
        let request = CreateTopicsRequest { topics: vec![topic], timeout_ms: REQUEST_TIMEOUT_MS, ..Default::default() };
        let code = only(self.call(&request)?.topics)?.error_code;
        if code == ErrorCode::TopicAlreadyExists.code() { Ok(()) } else { require_no_error(code) }
    }

    /// Likewise, a topic that is gone is no error.
    pub fn delete_topic(&mut self, name: &str) -> Result<()> {
        let topic = DeleteTopicState { name: Some(text(name)), ..Default::default() };
        let request = DeleteTopicsRequest { topics: vec![topic], timeout_ms: REQUEST_TIMEOUT_MS, ..Default::default() };
        let code = only(self.call(&request)?.responses)?.error_code;
        if code == ErrorCode::UnknownTopicOrPartition.code() { Ok(()) } else { require_no_error(code) }
    }

    /// In the order of the partitions. It is an error if one of them has no leader.
    pub fn routes(&mut self, name: &str, partitions: usize) -> Result<Vec<Route>> {
        let topics = Some(vec![MetadataRequestTopic { name: Some(text(name)), ..Default::default() }]);
        let metadata =
            self.call(&MetadataRequest { topics, allow_auto_topic_creation: false, ..Default::default() })?;
        let mut topic = only(metadata.topics)?;
        require_no_error(topic.error_code)?;
        ensure!(topic.partitions.len() == partitions, "{name} has {} partitions", topic.partitions.len());
        topic.partitions.sort_by_key(|partition| partition.partition_index);
        let route = |partition: &MetadataResponsePartition| {
            let index = partition.partition_index;
            let leader = metadata.brokers.iter().find(|broker| broker.node_id == partition.leader_id);
            let leader_port = leader.with_context(|| format!("{name}-{index} has no leader"))?.port.try_into()?;
            Ok(Route { topic_id: topic.topic_id, index, leader_port, in_sync_replicas: partition.isr_nodes.len() })
        };
        topic.partitions.iter().map(route).collect()
    }

    pub fn new_producer(&mut self) -> Result<Producer> {
        self.init_producer(None)
    }

    /// With a transactional id, ask its coordinator.
    pub fn init_producer(&mut self, transactional_id: Option<KafkaString>) -> Result<Producer> {
        let transactional = transactional_id.is_some();
        let request = InitProducerIdRequest { transactional_id, transaction_timeout_ms: 60_000, ..Default::default() };
        let granted = self.call(&request)?;
        require_no_error(granted.error_code)?;
        let (id, epoch) = (ProducerId(granted.producer_id), ProducerEpoch(granted.producer_epoch));
        Ok(Producer { id, epoch, base_sequence: 0, transactional })
    }

    /// Its port.
    pub fn transaction_coordinator(&mut self, id: &KafkaString) -> Result<u16> {
        self.coordinator(1, id)
    }

    fn coordinator(&mut self, key_type: i8, key: &KafkaString) -> Result<u16> {
        let request = FindCoordinatorRequest { key_type, coordinator_keys: vec![key.clone()], ..Default::default() };
        let found = only(self.call(&request)?.coordinators)?;
        require_no_error(found.error_code)?;
        Ok(found.port.try_into()?)
    }

    /// For the first partitions of `topic`, without being a member. The cluster must have one broker.
    pub fn commit(&mut self, group: &str, topic: &Topic, offsets: &[i64]) -> Result<()> {
        let group_id = text(group);
        self.coordinator(0, &group_id)?;
        let partition = |(partition_index, &committed_offset)| OffsetCommitRequestPartition {
            partition_index,
            committed_offset,
            ..Default::default()
        };
        let (topic_id, partitions) = (topic.routes[0].topic_id, (0..).zip(offsets).map(partition).collect());
        let topics = vec![OffsetCommitRequestTopic { topic_id, partitions, ..Default::default() }];
        let answers = only(self.call(&OffsetCommitRequest { group_id, topics, ..Default::default() })?.topics)?;
        answers.partitions.iter().try_for_each(|answer| require_no_error(answer.error_code))
    }

    /// The end of what consumers can read. Ask the leader.
    pub fn end_offset(&mut self, name: &str, index: i32) -> Result<i64> {
        const LATEST: i64 = -1;
        let partitions = vec![ListOffsetsPartition { partition_index: index, timestamp: LATEST, ..Default::default() }];
        let topics = vec![ListOffsetsTopic { name: text(name), partitions, ..Default::default() }];
        let request =
            ListOffsetsRequest { replica_id: -1, topics, timeout_ms: REQUEST_TIMEOUT_MS, ..Default::default() };
        let partition = only(only(self.call(&request)?.topics)?.partitions)?;
        require_no_error(partition.error_code).map(|()| partition.offset)
    }
}

/// With acks=all.
pub fn produce_request<'a>(batches: impl IntoIterator<Item = (&'a Route, Bytes)>) -> ProduceRequest {
    let mut topic_data = Vec::<TopicProduceData>::new();
    for (&Route { topic_id, index, .. }, batch) in batches {
        if topic_data.last().is_none_or(|last| last.topic_id != topic_id) {
            topic_data.push(TopicProduceData { topic_id, ..Default::default() });
        }
        let partition = PartitionProduceData { index, records: Some(batch), ..Default::default() };
        topic_data.last_mut().expect("it has this topic").partition_data.push(partition);
    }
    ProduceRequest { acks: -1, timeout_ms: REQUEST_TIMEOUT_MS, topic_data, ..Default::default() }
}

/// The first error among its partitions. A reply without any is no acknowledgement.
pub fn outcome_of(response: &ProduceResponse) -> i16 {
    let codes = response.responses.iter().flat_map(|topic| &topic.partition_responses).map(|it| it.error_code);
    codes.min_by_key(|code| *code == ErrorCode::None.code()).unwrap_or(ErrorCode::UnknownServerError.code())
}
