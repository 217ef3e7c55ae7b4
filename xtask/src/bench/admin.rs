//! The requests around a sample: making, finding, checking and deleting its topic. None of them retries.

use anyhow::{Context, Result, ensure};
use klamm_wire::batch::Producer;
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::metadata_response::MetadataResponsePartition;
use klamm_wire::messages::{
    CreateTopicsRequest, DeleteTopicsRequest, InitProducerIdRequest, ListOffsetsRequest, MetadataRequest,
};
use klamm_wire::{ErrorCode, KafkaUuid, ProducerEpoch, ProducerId, text};

use super::link::{Link, REQUEST_TIMEOUT_MS, only, require_no_error};

/// Where a partition is served.
pub struct Route {
    pub topic_id: KafkaUuid,
    pub index: i32,
    pub leader_port: u16,
    pub in_sync_replicas: usize,
}

impl Link {
    /// A topic that exists is no error, since an attempt that seemed to fail may have made it.
    pub fn create_topic(&mut self, name: &str, partitions: usize, replicas: u8) -> Result<()> {
        let topic = CreatableTopic {
            name: text(name),
            num_partitions: partitions.try_into()?,
            replication_factor: replicas.into(),
            ..Default::default()
        };
        let request = CreateTopicsRequest { topics: vec![topic], timeout_ms: REQUEST_TIMEOUT_MS, ..Default::default() };
        let code = only(self.call(&request)?.topics)?.error_code;
        if code == ErrorCode::TopicAlreadyExists.code() { Ok(()) } else { require_no_error(code) }
    }

    pub fn delete_topic(&mut self, name: &str) -> Result<()> {
        let topic = DeleteTopicState { name: Some(text(name)), ..Default::default() };
        let request = DeleteTopicsRequest { topics: vec![topic], timeout_ms: REQUEST_TIMEOUT_MS, ..Default::default() };
        require_no_error(only(self.call(&request)?.responses)?.error_code)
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
        let granted = self.call(&InitProducerIdRequest { transaction_timeout_ms: i32::MAX, ..Default::default() })?;
        require_no_error(granted.error_code)?;
        let (id, epoch) = (ProducerId(granted.producer_id), ProducerEpoch(granted.producer_epoch));
        Ok(Producer { id, epoch, base_sequence: 0, transactional: false })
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
