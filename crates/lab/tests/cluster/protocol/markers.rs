//! A partition's side of transactions, with the test in the coordinator's place.

use klamm_wire::messages::describe_producers_request::TopicRequest;
use klamm_wire::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use klamm_wire::{ProducerEpoch, ProducerId};

use super::*;

const COMMIT: bool = true;
const ABORT: bool = false;

fn unverified(topic_settings: &str) -> Lab {
    let mut lab = Lab::with(Topology::default().set("transaction.partition.verification.enable", "false"));
    lab.act(&format!("create topic orders replicas=1,2,3 {topic_settings}"));
    lab
}

fn in_transaction(line: &Line, id: i64, base_sequence: i32, value: &str) -> Bytes {
    let mut builder = BatchBuilder::new(Codec::None);
    builder.push(&NewRecord {
        timestamp: Timestamp(line.now()),
        value: Some(value.as_bytes()),
        ..NewRecord::default()
    });
    builder
        .finish(Producer { id: ProducerId(id), epoch: ProducerEpoch(1), base_sequence, transactional: true })
        .freeze()
}

#[track_caller]
fn write(line: &Line, id: i64, sequence: i32, value: &str) {
    let request = line.produce_request(11, 0, in_transaction(line, id, sequence, value));
    let reply = line.call(11, &ProduceRequest { transactional_id: Some(text("t")), ..request });
    assert_eq!(ErrorCode::from(reply.responses[0].partition_responses[0].error_code), ErrorCode::None);
}

fn marker(producer_id: i64, transaction_result: bool) -> WritableTxnMarker {
    let topics =
        vec![WritableTxnMarkerTopic { name: text("orders"), partition_indexes: vec![0], ..Default::default() }];
    WritableTxnMarker {
        producer_id,
        producer_epoch: 1,
        transaction_result,
        topics,
        coordinator_epoch: 4,
        ..Default::default()
    }
}

fn send(line: &Line, version: i16, marker: WritableTxnMarker) -> ErrorCode {
    let reply = line.call(version, &WriteTxnMarkersRequest { markers: vec![marker], ..Default::default() });
    reply.markers[0].topics[0].partitions[0].error_code.into()
}

/// The last stable offset, the end of the records given, and the aborted transactions.
fn read_committed(line: &Line, from: i64) -> (i64, i64, Vec<(i64, i64)>) {
    let request = FetchRequest { isolation_level: 1, ..line.fetch_request(12, &[(0, from)]) };
    let data = line.call(12, &request).responses.remove(0).partitions.remove(0);
    let end = batch::batches(data.records.as_ref().unwrap()).last().map_or(from, |last| last.unwrap().next_offset().0);
    let aborted =
        data.aborted_transactions.unwrap().iter().map(|found| (found.producer_id, found.first_offset)).collect();
    (data.last_stable_offset, end, aborted)
}

#[test]
fn every_replica_knows_what_is_open_and_what_was_aborted_after_any_restart() {
    for halt in ["stop", "kill", "wipe"] {
        let mut lab = unverified("");
        let line = Line::to(&lab, 1);
        write(&line, 7, 0, "aborted");
        write(&line, 8, 0, "committed");
        assert_eq!(read_committed(&line, 0), (0, 0, vec![]));
        assert_eq!(
            (send(&line, 1, marker(7, ABORT)), send(&line, 2, marker(8, COMMIT))),
            (ErrorCode::None, ErrorCode::None)
        );
        write(&line, 7, 1, "open");
        line.write(0, &["held back"]);
        drop(line);
        lab.play(&format!("{halt} broker 1 \n start broker 1 \n wait until settled \n wait 2s"));
        for broker in 1..=3 {
            let line = Line::to(&lab, broker);
            assert_eq!(read_committed(&line, 0), (4, 4, vec![(7, 0)]), "broker {broker} after {halt}");
            assert_eq!(read_committed(&line, 3), (4, 4, vec![]));
        }
    }
}

#[test]
fn a_marker_that_is_truncated_away_leaves_its_transaction_open() {
    let mut lab = unverified("");
    write(&Line::to(&lab, 1), 7, 0, "a");
    lab.play("wait 1s \n isolate broker 1");
    let line = Line::to(&lab, 1);
    let request = WriteTxnMarkersRequest { markers: vec![marker(7, ABORT)], ..Default::default() };
    let _unanswered = line.connection.call_at(&request, 1, LONG);
    lab.run(lab.host("caller").sleep(Duration::from_secs(1)));
    assert_eq!(read_committed(&Line::to(&lab, 1), 0), (0, 0, vec![]), "the marker is not replicated");
    drop(line);
    lab.play("wait until leader orders-0 is 2");
    Line::to(&lab, 2).write(0, &["takes the marker's offset"]);
    lab.play("heal \n wait until settled \n wait 2s");
    assert_eq!(read_committed(&Line::to(&lab, 1), 0), (0, 0, vec![]));
    assert_eq!(send(&Line::to(&lab, 2), 1, marker(7, COMMIT)), ErrorCode::None);
    lab.act("wait 2s");
    // A fetch reads one segment, and the truncation began a new one.
    let line = Line::to(&lab, 1);
    assert_eq!([0, 1].map(|from| read_committed(&line, from)), [(3, 1, vec![]), (3, 3, vec![])]);
}

#[test]
fn a_marker_is_refused_by_a_follower_and_from_an_old_epoch() {
    let lab = unverified("");
    let line = Line::to(&lab, 1);
    write(&line, 7, 0, "a");
    assert_eq!(send(&Line::to(&lab, 2), 1, marker(7, ABORT)), ErrorCode::NotLeaderOrFollower);
    assert_eq!(
        send(&line, 1, WritableTxnMarker { producer_epoch: 0, ..marker(7, ABORT) }),
        ErrorCode::InvalidProducerEpoch
    );
    assert_eq!(
        send(&line, 2, WritableTxnMarker { transaction_version: 2, ..marker(7, ABORT) }),
        ErrorCode::InvalidProducerEpoch
    );
    assert_eq!(send(&line, 1, marker(7, COMMIT)), ErrorCode::None);
    assert_eq!(
        send(&line, 1, WritableTxnMarker { coordinator_epoch: 3, ..marker(7, ABORT) }),
        ErrorCode::TransactionCoordinatorFenced
    );
    assert_eq!(read_committed(&line, 0), (2, 2, vec![]));
}

#[test]
fn a_transactional_batch_needs_a_transactional_id() {
    let lab = unverified("");
    let line = Line::to(&lab, 1);
    let reply = line.produce(11, 0, in_transaction(&line, 7, 0, "a"));
    assert_eq!(ErrorCode::from(reply.error_code), ErrorCode::TransactionalIdAuthorizationFailed);
}

#[test]
fn producers_are_described_with_their_open_transactions() {
    let lab = unverified("");
    let line = Line::to(&lab, 1);
    write(&line, 7, 0, "a");
    send(&line, 1, marker(7, COMMIT));
    write(&line, 8, 5, "b");
    let topics = vec![TopicRequest { name: text("orders"), partition_indexes: vec![0, 0, 9], ..Default::default() }];
    let partitions =
        line.call(0, &DescribeProducersRequest { topics, ..Default::default() }).topics.remove(0).partitions;
    let states = partitions[0].active_producers.iter();
    let found: Vec<_> = states
        .map(|it| (it.producer_id, it.last_sequence, it.coordinator_epoch, it.current_txn_start_offset))
        .collect();
    assert_eq!(found, [(7, 0, 4, -1), (8, 5, -1, 2)]);
    assert_eq!((partitions.len(), ErrorCode::from(partitions[1].error_code)), (2, ErrorCode::UnknownTopicOrPartition));
}

#[test]
fn a_slow_read_that_deletion_overtakes_never_gives_aborted_records_unmarked() {
    let mut lab = unverified("");
    let line = Line::to(&lab, 1);
    write(&line, 7, 0, "aborted");
    send(&line, 1, marker(7, ABORT));
    line.write(0, &["kept"]);
    drop(line);
    lab.play(
        "stop broker 1 \n start broker 1 \n wait until settled \n stop broker 2 \n wait until leader orders-0 is 1",
    );
    lab.sim().machine("broker-1").disk().set_delay(Duration::from_millis(50));
    let (reader, deleter) = (Line::to(&lab, 1), Line::to(&lab, 1));
    let request = FetchRequest { isolation_level: 1, ..reader.fetch_request(12, &[(0, 0)]) };
    let reply = reader.connection.call_at(&request, 12, LONG);
    lab.run(lab.host("caller").sleep(Duration::from_millis(10)));
    super::replicas::delete(&deleter, 2, 2);
    assert_eq!(fetched(&lab.run(reply).unwrap()), ["0:"]);
}
