//! Deleting records, describing logs, throttles, and reading from a follower.

use klamm_wire::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use klamm_wire::messages::describe_log_dirs_request::DescribableLogDirTopic;

use super::*;

pub fn delete(line: &Line, version: i16, offset: i64) -> (ErrorCode, i64) {
    let partitions = vec![DeleteRecordsPartition { offset, ..Default::default() }];
    let topics = vec![DeleteRecordsTopic { name: text("orders"), partitions, ..Default::default() }];
    let reply = line.call(version, &DeleteRecordsRequest { topics, timeout_ms: 1000, ..Default::default() });
    (reply.topics[0].partitions[0].error_code.into(), reply.topics[0].partitions[0].low_watermark)
}

#[test]
fn deleted_records_are_gone_from_every_live_replica_before_the_reply() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1,2,3");
    let line = Line::to(&lab, 1);
    line.write(0, &["a", "b", "c", "d", "e", "f"]);
    for version in DeleteRecordsRequest::VERSIONS {
        assert_eq!(delete(&line, version, i64::from(version) + 1), (ErrorCode::None, i64::from(version) + 1));
    }
    assert_eq!(delete(&line, 2, 1), (ErrorCode::None, 3));
    assert_eq!([7, -2].map(|offset| delete(&line, 2, offset)), [(ErrorCode::OffsetOutOfRange, -1); 2]);
    let follower = Line::to(&lab, 3);
    assert_eq!(delete(&follower, 2, 4), (ErrorCode::NotLeaderOrFollower, -1));
    assert_eq!(fetched(&follower.call(12, &follower.fetch_request(12, &[(0, 2)]))), ["0: OFFSET_OUT_OF_RANGE"]);
    drop((line, follower));

    // The log now starts inside a batch, which a new copy takes whole.
    lab.play("wipe broker 2 \n start broker 2 \n wait until settled \n pause broker 3");
    assert_eq!(delete(&Line::to(&lab, 1), 2, -1), (ErrorCode::RequestTimedOut, 3));
}

#[test]
fn records_of_a_topic_that_is_only_compacted_cannot_be_deleted() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1 cleanup.policy=compact");
    assert_eq!(delete(&Line::to(&lab, 1), 2, 0), (ErrorCode::PolicyViolation, -1));
}

#[test]
fn the_data_folder_is_described_with_the_size_of_each_log() {
    let lab = single();
    let line = Line::to(&lab, 1);
    line.write(1, &["a"]);
    let size = batch_of(Codec::None, 0, &["a"]).len() as i64;
    let one = vec![DescribableLogDirTopic { topic: text("orders"), partitions: vec![1, 9], ..Default::default() }];
    for version in DescribeLogDirsRequest::VERSIONS {
        let sizes = |topics| {
            let folder = line.call(version, &DescribeLogDirsRequest { topics, ..Default::default() }).results.remove(0);
            assert_eq!(folder.log_dir.as_str(), "/data");
            folder.topics[0].partitions.iter().map(|log| (log.partition_index, log.partition_size)).collect::<Vec<_>>()
        };
        assert_eq!(sizes(None), [(0, 0), (1, size), (2, 0)]);
        assert_eq!(sizes(Some(one.clone())), [(1, size)]);
    }
}

/// The seconds that a wiped replica takes to copy 100 kB.
fn time_to_copy(side: &str, replicas: &str) -> u64 {
    let mut lab = Lab::with(Topology::default().set(&format!("{side}.replication.throttled.rate"), 5000));
    lab.act(&format!("create topic orders replicas=1,2,3 {side}.replication.throttled.replicas={replicas}"));
    let line = Line::to(&lab, 1);
    let started = line.now();
    (0..50).for_each(|_| _ = line.write(0, &[&"x".repeat(2000)]));
    assert!(line.now() - started < 2000, "replicas that are in sync are never held");
    drop(line);
    lab.play("stop broker 2 \n wipe broker 2 \n wait 30s \n start broker 2");
    let started = lab.sim().now();
    lab.act("wait until isr orders-0 is 1,2,3 timeout 2m");
    (lab.sim().now() - started).as_secs()
}

#[test]
fn either_throttle_slows_the_replicas_that_it_names_while_they_catch_up() {
    for (side, replicas) in [("leader", "0:1"), ("follower", "0:2"), ("follower", "*")] {
        let seconds = time_to_copy(side, replicas);
        assert!((15..=25).contains(&seconds), "{side} {replicas}: {seconds} s");
    }
    assert!(time_to_copy("leader", "0:2") < 3 && time_to_copy("follower", "0:1") < 3);
}

fn in_racks(selector: Option<&str>) -> Lab {
    let topology = Topology { racks: ["a", "b", "c"].map(String::from).into(), ..Topology::default() };
    let mut lab =
        Lab::with(selector.into_iter().fold(topology, |topology, class| topology.set("replica.selector.class", class)));
    lab.act("create topic orders replicas=1,2,3");
    Line::to(&lab, 1).write(0, &["a"]);
    lab
}

fn sent_to(lab: &Lab, rack: &str) -> (i32, Vec<String>) {
    let line = Line::to(lab, 1);
    let reply = line.call(12, &FetchRequest { rack_id: text(rack), ..line.fetch_request(12, &[(0, 0)]) });
    (reply.responses[0].partitions[0].preferred_read_replica, fetched(&reply))
}

#[test]
fn a_consumer_is_sent_to_an_in_sync_follower_in_its_rack() {
    let served = (-1, vec!["0: a".to_owned()]);
    assert_eq!(sent_to(&in_racks(None), "b"), served);
    let mut lab = in_racks(Some("org.apache.kafka.common.replica.RackAwareReplicaSelector"));
    assert_eq!(sent_to(&lab, "b"), (2, vec!["0:".to_owned()]));
    assert_eq!(
        [sent_to(&lab, "a"), sent_to(&lab, "elsewhere"), sent_to(&lab, "")],
        [served.clone(), served.clone(), served.clone()]
    );

    let nearby = Line::to(&lab, 2);
    let waiting = FetchRequest { max_wait_ms: 60_000, ..nearby.fetch_request(12, &[(0, 1)]) };
    let (started, reply) = (nearby.now(), nearby.connection.call_at(&waiting, 12, LONG));
    Line::to(&lab, 1).write(0, &["b"]);
    assert_eq!(fetched(&lab.run(reply).unwrap()), ["0: b"]);
    assert!(nearby.now() - started < 100, "the follower hears of the high watermark at once");
    drop(nearby);

    lab.act("stop broker 2");
    assert_eq!(sent_to(&lab, "b").0, -1);
}

#[test]
fn a_request_to_delete_from_too_many_partitions_deletes_nothing() {
    let lab = single();
    let line = Line::to(&lab, 1);
    line.write(0, &["a"]);
    let partitions = vec![DeleteRecordsPartition { offset: 1, ..Default::default() }; 100_001];
    let topics = vec![DeleteRecordsTopic { name: text("orders"), partitions, ..Default::default() }];
    let reply = line.call(2, &DeleteRecordsRequest { topics, ..Default::default() });
    assert!(reply.topics[0].partitions.iter().all(|it| ErrorCode::from(it.error_code) == ErrorCode::InvalidRequest));
    assert_eq!(fetched(&line.call(12, &line.fetch_request(12, &[(0, 0)]))), ["0: a"]);
}
