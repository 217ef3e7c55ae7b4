//! Compaction in whole clusters, with the test in the transaction coordinator's place.

mod absence;
mod audited;
mod internal;

use klamm_events::{Event, ReplicaEvent};
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord, Outcome, Producer};
use klamm_wire::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use klamm_wire::messages::*;
use klamm_wire::{NodeId, ProducerEpoch, ProducerId, Timestamp, TopicPartition, text};

use crate::harness::*;
use crate::protocol::Line;

const PRODUCER: i64 = 7;

fn eager_topology() -> Topology {
    let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() };
    topology.set("log.cleaner.backoff.ms", 500).set("log.roll.ms", 100).set("log.cleaner.delete.retention.ms", 1_000)
}

/// `orders-0` on brokers 1, 2 and 3, compacted whenever anything is dirty.
fn cluster() -> Lab {
    cluster_with(&[])
}

fn cluster_with(settings: &[(&str, &str)]) -> Lab {
    let topology = eager_topology().set("log.cleaner.min.cleanable.ratio", 0);
    let topology = settings.iter().fold(topology, |topology, (key, value)| topology.set(key, value));
    let mut lab = Lab::with(topology.set("transaction.partition.verification.enable", "false"));
    lab.act("create topic orders replicas=1,2,3 min.insync.replicas=1 cleanup.policy=compact");
    lab
}

fn orders() -> TopicPartition {
    TopicPartition::new("orders", 0)
}

/// `key=value`, or only `key` for a tombstone.
#[track_caller]
fn write_as(lab: &Lab, record: &str, by: Producer) {
    let line = Line::to(lab, lab.leader("orders-0"));
    let (key, value) = record.split_once('=').map_or((record, None), |(key, value)| (key, Some(value.as_bytes())));
    let mut builder = BatchBuilder::new(Codec::None);
    builder.push(&NewRecord { timestamp: Timestamp(line.now()), key: Some(key.as_bytes()), value, headers: &[] });
    let request = line.produce_request(11, 0, builder.finish(by).freeze());
    let reply = line.call(11, &ProduceRequest { transactional_id: by.transactional.then(|| text("t")), ..request });
    assert_eq!(reply.responses[0].partition_responses[0].error_code, 0);
}

#[track_caller]
fn write(lab: &Lab, record: &str) {
    write_as(lab, record, Producer::NONE);
}

#[track_caller]
fn write_in_transaction(lab: &Lab, base_sequence: i32, record: &str) {
    write_as(
        lab,
        record,
        Producer { id: ProducerId(PRODUCER), epoch: ProducerEpoch(1), base_sequence, transactional: true },
    );
}

#[track_caller]
fn end_transaction(lab: &Lab, outcome: Outcome) {
    let topics =
        vec![WritableTxnMarkerTopic { name: text("orders"), partition_indexes: vec![0], ..Default::default() }];
    let transaction_result = outcome == Outcome::Commit;
    let marker = WritableTxnMarker {
        producer_id: PRODUCER,
        producer_epoch: 1,
        transaction_result,
        topics,
        ..Default::default()
    };
    let request = WriteTxnMarkersRequest { markers: vec![marker], ..Default::default() };
    let reply = Line::to(lab, lab.leader("orders-0")).call(1, &request);
    assert_eq!(reply.markers[0].topics[0].partitions[0].error_code, 0);
}

/// Keeps segments rolling for several times `delete.retention.ms`.
fn churn(lab: &mut Lab) {
    for _ in 0..8 {
        write(lab, "z=");
        lab.act("wait 1s");
    }
}

/// What a `read_committed` consumer gets from one broker, with markers, and without the key `z`.
#[track_caller]
fn shown(lab: &Lab, broker: i32) -> String {
    let (line, mut words, mut from) = (Line::to(lab, broker), Vec::new(), 0);
    loop {
        let request = FetchRequest { isolation_level: 1, ..line.fetch_request(12, &[(0, from)]) };
        let data = line.call(12, &request).responses.remove(0).partitions.remove(0);
        assert_eq!(data.error_code, 0);
        if from == data.last_stable_offset {
            words.extend((from < data.high_watermark).then(|| "(open)".to_owned()));
            return words.join(" ");
        }
        let (mut aborted, records) = (data.aborted_transactions.unwrap(), data.records.unwrap());
        assert!(!records.is_empty(), "a consumer is stuck at offset {from}");
        for batch in batch::batches(&records).map(Result::unwrap) {
            from = batch.next_offset().0;
            let has_begun = |first_offset| first_offset < from;
            if let Some(marker) = batch.marker().unwrap() {
                aborted.retain(|transaction| !has_begun(transaction.first_offset));
                words.push(format!("({:?})", marker.outcome));
            } else if !(batch.is_transactional()
                && aborted.iter().any(|transaction| has_begun(transaction.first_offset)))
            {
                for record in
                    batch.records().unwrap().iter().map(Result::unwrap).filter(|record| record.key != Some(b"z"))
                {
                    let parts = [record.key, record.value].into_iter().flatten().map(String::from_utf8_lossy);
                    words.push(parts.collect::<Vec<_>>().join("="));
                }
            }
        }
    }
}

#[track_caller]
fn assert_all_show(lab: &Lab, expected: &str) {
    assert_eq!([1, 2, 3].map(|broker| shown(lab, broker)), [expected; 3]);
    lab.assert_promises_kept();
}

fn times_left_behind(lab: &Lab) -> usize {
    lab.events().iter().filter(|event| matches!(event, Event::Replica(ReplicaEvent::LeftBehind { .. }))).count()
}

#[test]
fn every_replica_ends_with_the_last_value_of_each_key() {
    let mut lab = cluster();
    ["a=1", "b=1", "a=2", "c=1", "c"].iter().for_each(|record| write(&lab, record));
    churn(&mut lab);
    assert_all_show(&lab, "b=1 a=2");
    lab.expect("lost is 0");
}

#[test]
fn a_consumer_gets_past_a_marker_that_ended_the_compacted_log() {
    let mut lab = cluster();
    write_in_transaction(&lab, 0, "a=1");
    write(&lab, "a=2");
    end_transaction(&lab, Outcome::Commit);
    let change = klamm_client::ConfigChange::set("max.compaction.lag.ms", 100);
    lab.run(lab.admin().alter_configs(klamm_client::ConfigResource::Topic("orders".into()), [change])).unwrap();
    lab.act("wait 5s");
    assert_all_show(&lab, "a=2 (Commit)");
    write_in_transaction(&lab, 1, "b=1");
    end_transaction(&lab, Outcome::Abort);
    churn(&mut lab);
    assert_all_show(&lab, "a=2");
    lab.add_consumer("reader", "orders", &[]);
    lab.act("wait until consumer reader caught-up");
}
