//! The broker's answers to requests made by hand, at every version.

mod cluster;
mod fetching;
mod markers;
mod offsets;
mod producing;
mod replicas;
mod sessions;

use std::time::Duration;

use bytes::Bytes;
use klamm_rpc::Connection;
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord, Producer};
use klamm_wire::messages::fetch_request::{FetchPartition, FetchTopic};
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};
use klamm_wire::messages::produce_response::PartitionProduceResponse;
use klamm_wire::messages::*;
use klamm_wire::{ErrorCode, KafkaString, KafkaUuid, Request, Timestamp, text};

use crate::harness::*;

const LONG: Duration = Duration::from_secs(300);

/// One broker, with a topic `orders` of three partitions.
pub fn single() -> Lab {
    let mut lab = Lab::with(Topology { brokers: 1, controllers: 1, ..Topology::default() });
    lab.act("create topic orders partitions=3");
    lab
}

/// A connection that waits for each reply, and knows the topic `orders`.
pub struct Line<'a> {
    pub lab: &'a Lab,
    pub connection: Connection,
    pub topic_id: KafkaUuid,
}

impl<'a> Line<'a> {
    pub fn to(lab: &'a Lab, broker: i32) -> Self {
        let connection = lab.run(Connection::open(&lab.host("caller"), &lab.address(broker), "caller", LONG)).unwrap();
        let mut line = Self { lab, connection, topic_id: KafkaUuid::default() };
        line.topic_id = line.call(12, &metadata(&["orders"], false)).topics[0].topic_id;
        line
    }

    #[track_caller]
    pub fn call<R: Request>(&self, version: i16, request: &R) -> R::Response {
        let reply = self.lab.run(self.connection.call_at(request, version, LONG));
        reply.unwrap_or_else(|error| panic!("{} v{version}: {error}", R::KEY))
    }

    pub fn now(&self) -> i64 {
        self.lab.host("caller").calendar_ms()
    }

    /// The name and the id, of which a version of Produce or Fetch carries one.
    fn topic(&self, version: i16) -> (KafkaString, KafkaUuid) {
        if version < 13 { (text("orders"), KafkaUuid::default()) } else { (text(""), self.topic_id) }
    }

    pub fn produce_request(&self, version: i16, index: i32, records: Bytes) -> ProduceRequest {
        let (name, topic_id) = self.topic(version);
        let partition_data = vec![PartitionProduceData { index, records: Some(records), ..Default::default() }];
        let topic_data = vec![TopicProduceData { name, topic_id, partition_data, ..Default::default() }];
        ProduceRequest { acks: -1, timeout_ms: 30_000, topic_data, ..Default::default() }
    }

    #[track_caller]
    pub fn produce(&self, version: i16, index: i32, records: Bytes) -> PartitionProduceResponse {
        self.call(version, &self.produce_request(version, index, records))
            .responses
            .remove(0)
            .partition_responses
            .remove(0)
    }

    /// Writes one batch, and returns its offset.
    #[track_caller]
    pub fn write(&self, index: i32, values: &[&str]) -> i64 {
        let reply = self.produce(12, index, batch_of(Codec::None, self.now(), values));
        assert_eq!(ErrorCode::from(reply.error_code), ErrorCode::None);
        reply.base_offset
    }

    /// Without a session, and without waiting. `from` holds partitions and their offsets.
    pub fn fetch_request(&self, version: i16, from: &[(i32, i64)]) -> FetchRequest {
        let (topic, topic_id) = self.topic(version);
        let partition = |&(partition, fetch_offset)| FetchPartition {
            partition,
            fetch_offset,
            partition_max_bytes: 1 << 20,
            ..Default::default()
        };
        let partitions: Vec<_> = from.iter().map(partition).collect();
        let topics = Vec::from_iter((!from.is_empty()).then(|| FetchTopic {
            topic,
            topic_id,
            partitions,
            ..Default::default()
        }));
        FetchRequest { min_bytes: 1, topics, ..Default::default() }
    }
}

pub fn batch_of(codec: Codec, time: i64, values: &[&str]) -> Bytes {
    let mut builder = BatchBuilder::new(codec);
    for value in values {
        builder.push(&NewRecord { timestamp: Timestamp(time), key: None, value: Some(value.as_bytes()), headers: &[] });
    }
    builder.finish(Producer::NONE).freeze()
}

pub fn metadata(names: &[&str], allow_auto_topic_creation: bool) -> MetadataRequest {
    let topics = names.iter().map(|name| MetadataRequestTopic { name: Some(text(name)), ..Default::default() });
    MetadataRequest { topics: Some(topics.collect()), allow_auto_topic_creation, ..Default::default() }
}

/// Each partition of a reply as `index: values` or `index: error`.
pub fn fetched(response: &FetchResponse) -> Vec<String> {
    let describe = |data: &fetch_response::PartitionData| {
        let mut words = vec![format!("{}:", data.partition_index)];
        for batch in batch::batches(data.records.as_ref().expect("records are never null")) {
            let records = batch.unwrap().records().unwrap();
            words.extend(records.iter().map(|record| String::from_utf8_lossy(record.unwrap().value.unwrap()).into()));
        }
        words.extend((data.error_code != 0).then(|| klamm_wire::error_name(data.error_code.into())));
        words.join(" ")
    };
    response.responses.iter().flat_map(|topic| &topic.partitions).map(describe).collect()
}
