//! The transaction coordinator in whole clusters, through raw requests so that each error code is seen.

mod failover;
mod promises;
mod versions;

use std::time::Duration;

use klamm_events::{Event, TransactionEvent};
use klamm_rpc::Connection;
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord, Outcome, Producer};
use klamm_wire::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use klamm_wire::messages::fetch_response::PartitionData;
use klamm_wire::messages::offset_fetch_request::OffsetFetchRequestTopic;
use klamm_wire::messages::txn_offset_commit_request::{TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic};
use klamm_wire::messages::*;
use klamm_wire::{ErrorCode, KafkaString, ProducerEpoch, ProducerId, Request, Timestamp, text};

use crate::harness::{Lab, Topology};
use crate::protocol::Line;

const PATIENCE: Duration = Duration::from_secs(120);
/// Where every transactional id lives, and every group.
const STATE: &str = "__transaction_state-0";
const OFFSETS: &str = "__consumer_offsets-0";

fn one_broker() -> Lab {
    started(Topology { brokers: 1, controllers: 1, ..Topology::default() })
}

fn three_brokers() -> Lab {
    started(Topology { controllers: 1, fast_failover: true, ..Topology::default() })
}

/// A cluster with both internal topics, and `orders` with three partitions.
fn started(topology: Topology) -> Lab {
    let mut lab =
        Lab::with(topology.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1));
    lab.act("create topic orders partitions=3");
    for key_type in [0, 1] {
        lab.call(1, FindCoordinatorRequest { key_type, coordinator_keys: vec![text("any")], ..Default::default() });
    }
    lab.play("wait 1s \n wait until settled");
    lab
}

fn connect(lab: &Lab, broker: i32) -> Connection {
    lab.run(Connection::open(&lab.host("caller"), &lab.address(broker), "caller", PATIENCE)).unwrap()
}

/// To the leader of `partition`.
#[track_caller]
fn call_at<R: Request>(lab: &Lab, partition: &str, version: i16, request: &R) -> R::Response {
    let connection = connect(lab, lab.leader(partition));
    lab.run(connection.call_at(request, version, PATIENCE)).unwrap()
}

fn code(number: i16) -> ErrorCode {
    number.into()
}

fn events(lab: &Lab, since: u64) -> Vec<TransactionEvent> {
    let events = lab.events_since(since).into_iter().map(|happening| happening.event);
    events.filter_map(|event| if let Event::Transaction(event) = event { Some(event) } else { None }).collect()
}

fn init_request(id: &str) -> InitProducerIdRequest {
    InitProducerIdRequest { transactional_id: Some(text(id)), transaction_timeout_ms: 60_000, ..Default::default() }
}

fn topic(name: &str, partitions: &[i32]) -> AddPartitionsToTxnTopic {
    AddPartitionsToTxnTopic { name: text(name), partitions: partitions.to_vec(), ..Default::default() }
}

fn describe(lab: &Lab, id: &str) -> describe_transactions_response::TransactionState {
    let request = DescribeTransactionsRequest { transactional_ids: vec![text(id)], ..Default::default() };
    call_at(lab, STATE, 0, &request).transaction_states.remove(0)
}

/// A transactional producer that speaks one version of the protocol, and never retries.
#[derive(Clone)]
struct Writer {
    id: KafkaString,
    producer_id: i64,
    producer_epoch: i16,
    version: u8,
    sequences: [i32; 3],
}

impl Writer {
    #[track_caller]
    fn new(lab: &Lab, id: &str, version: u8) -> Self {
        let InitProducerIdResponse { error_code, producer_id, producer_epoch, .. } =
            call_at(lab, STATE, 5, &init_request(id));
        assert_eq!(code(error_code), ErrorCode::None);
        Self { id: text(id), producer_id, producer_epoch, version, sequences: [0; 3] }
    }

    fn add(&self, lab: &Lab, version: i16, topics: Vec<AddPartitionsToTxnTopic>) -> Vec<ErrorCode> {
        let request = AddPartitionsToTxnRequest {
            v3_and_below_transactional_id: self.id.clone(),
            v3_and_below_producer_id: self.producer_id,
            v3_and_below_producer_epoch: self.producer_epoch,
            v3_and_below_topics: topics,
            ..Default::default()
        };
        let topics = call_at(lab, STATE, version, &request).results_by_topic_v3_and_below;
        topics.iter().flat_map(|topic| &topic.results_by_partition).map(|it| code(it.partition_error_code)).collect()
    }

    fn add_offsets(&self, lab: &Lab, version: i16) -> ErrorCode {
        let Self { id: transactional_id, producer_id, producer_epoch, .. } = self.clone();
        let group_id = text("g");
        let request =
            AddOffsetsToTxnRequest { transactional_id, producer_id, producer_epoch, group_id, ..Default::default() };
        code(call_at(lab, STATE, version, &request).error_code)
    }

    /// One batch to a partition of `orders`, which it does not add first.
    fn produce(&mut self, lab: &Lab, index: usize, values: &[&str]) -> ErrorCode {
        let line = Line::to(lab, lab.leader(&format!("orders-{index}")));
        let (mut builder, timestamp) = (BatchBuilder::new(Codec::None), Timestamp(line.now()));
        for value in values {
            builder.push(&NewRecord { timestamp, key: None, value: Some(value.as_bytes()), headers: &[] });
        }
        let (id, epoch) = (ProducerId(self.producer_id), ProducerEpoch(self.producer_epoch));
        let records = builder.finish(Producer { id, epoch, base_sequence: self.sequences[index], transactional: true });
        let version = 10 + i16::from(self.version);
        let request = line.produce_request(version, index as i32, records.freeze());
        let reply = line.call(version, &ProduceRequest { transactional_id: Some(self.id.clone()), ..request });
        let error = code(reply.responses[0].partition_responses[0].error_code);
        if error == ErrorCode::None {
            self.sequences[index] += values.len() as i32;
        }
        error
    }

    #[track_caller]
    fn write(&mut self, lab: &Lab, index: usize, values: &[&str]) {
        if self.version == 1 {
            assert_eq!(self.add(lab, 3, vec![topic("orders", &[index as i32])]), [ErrorCode::None]);
        }
        assert_eq!(self.produce(lab, index, values), ErrorCode::None);
    }

    /// For group `g` and `orders-0`.
    #[track_caller]
    fn send_offset(&self, lab: &Lab, committed_offset: i64) {
        if self.version == 1 {
            assert_eq!(self.add_offsets(lab, 4), ErrorCode::None);
        }
        let partitions = vec![TxnOffsetCommitRequestPartition { committed_offset, ..Default::default() }];
        let request = TxnOffsetCommitRequest {
            transactional_id: self.id.clone(),
            group_id: text("g"),
            producer_id: self.producer_id,
            producer_epoch: self.producer_epoch,
            topics: vec![TxnOffsetCommitRequestTopic { name: text("orders"), partitions, ..Default::default() }],
            ..Default::default()
        };
        let reply = call_at(lab, OFFSETS, 3 + i16::from(self.version), &request);
        assert_eq!(code(reply.topics[0].partitions[0].error_code), ErrorCode::None);
    }

    fn end_request(&self, outcome: Outcome) -> EndTxnRequest {
        let Self { id: transactional_id, producer_id, producer_epoch, .. } = self.clone();
        let committed = outcome == Outcome::Commit;
        EndTxnRequest { transactional_id, producer_id, producer_epoch, committed, ..Default::default() }
    }

    fn end(&mut self, lab: &Lab, outcome: Outcome) -> ErrorCode {
        let reply = call_at(lab, STATE, 3 + i16::from(self.version), &self.end_request(outcome));
        if reply.producer_id >= 0 {
            (self.producer_id, self.producer_epoch, self.sequences) = (reply.producer_id, reply.producer_epoch, [0; 3]);
        }
        code(reply.error_code)
    }
}

/// All of a partition of `orders` that read_committed may have.
fn fetch_committed(lab: &Lab, index: i32) -> PartitionData {
    let line = Line::to(lab, lab.leader(&format!("orders-{index}")));
    let request = FetchRequest { isolation_level: 1, ..line.fetch_request(12, &[(index, 0)]) };
    line.call(12, &request).responses.remove(0).partitions.remove(0)
}

/// What a read_committed consumer makes of that. Nothing may be open.
#[track_caller]
fn committed(lab: &Lab, index: i32) -> Vec<String> {
    let data = fetch_committed(lab, index);
    assert_eq!((data.error_code, data.last_stable_offset), (0, data.high_watermark), "orders-{index} is not stable");
    let (aborted, mut hidden, mut values) = (data.aborted_transactions.unwrap(), Vec::new(), Vec::new());
    for batch in batch::batches(&data.records.unwrap()).map(Result::unwrap) {
        let producer = batch.producer_id().0;
        let starting = aborted.iter().filter(|aborted| aborted.first_offset == batch.base_offset().0);
        hidden.extend(starting.map(|aborted| aborted.producer_id));
        if batch.is_control() {
            hidden.retain(|hidden| *hidden != producer);
        } else if !hidden.contains(&producer) {
            let records = batch.records().unwrap();
            values.extend(records.iter().map(|it| String::from_utf8_lossy(it.unwrap().value.unwrap()).into_owned()));
        }
    }
    values
}

/// Of group `g` for `orders-0`. None may be pending.
#[track_caller]
fn stable_offset(lab: &Lab) -> i64 {
    let topic = OffsetFetchRequestTopic { name: text("orders"), partition_indexes: vec![0], ..Default::default() };
    let request = OffsetFetchRequest {
        group_id: text("g"),
        topics: Some(vec![topic]),
        require_stable: true,
        ..Default::default()
    };
    let found = call_at(lab, OFFSETS, 7, &request).topics.remove(0).partitions.remove(0);
    assert_eq!(code(found.error_code), ErrorCode::None);
    found.committed_offset
}
