use super::*;

#[test]
fn every_version_reads_the_same_log() {
    let lab = single();
    let line = Line::to(&lab, 1);
    line.write(0, &["a", "b"]);
    line.write(0, &["c"]);
    for version in FetchRequest::VERSIONS {
        let reply = line.call(version, &line.fetch_request(version, &[(0, 1), (1, 0), (2, 5), (9, 0)]));
        let expected = ["0: a b c", "1:", "2: OFFSET_OUT_OF_RANGE", "9: UNKNOWN_TOPIC_OR_PARTITION"];
        assert_eq!(fetched(&reply), expected, "v{version}");
        let first = &reply.responses[0].partitions[0];
        assert_eq!((first.high_watermark, first.last_stable_offset, first.preferred_read_replica), (3, 3, -1));
    }
}

#[test]
fn only_the_first_batch_of_a_reply_may_pass_its_limits() {
    let lab = single();
    let line = Line::to(&lab, 1);
    for (index, value) in [(1, "a"), (1, "b"), (2, "c")] {
        line.write(index, &[value]);
    }
    let request = FetchRequest { max_bytes: 10, ..line.fetch_request(12, &[(0, 0), (1, 0), (2, 0)]) };
    assert_eq!(fetched(&line.call(12, &request)), ["0:", "1: a", "2:"]);
}

#[test]
fn a_fetch_waits_for_its_minimum_and_no_longer() {
    let lab = single();
    let (reader, writer) = (Line::to(&lab, 1), Line::to(&lab, 1));
    let request = FetchRequest { min_bytes: 150, max_wait_ms: 60_000, ..reader.fetch_request(12, &[(0, 0), (1, 0)]) };
    let (started, reply) = (reader.now(), reader.connection.call_at(&request, 12, LONG));
    for (index, value) in [(0, "a"), (0, "b"), (1, "c")] {
        lab.run(lab.host("caller").sleep(Duration::from_secs(1)));
        writer.write(index, &[value]);
    }
    assert_eq!(fetched(&lab.run(reply).unwrap()), ["0: a b", "1: c"]);
    assert!(reader.now() - started < 4000);

    let request = FetchRequest { min_bytes: 150, max_wait_ms: 2000, ..reader.fetch_request(12, &[(1, 0)]) };
    let started = reader.now();
    assert_eq!(fetched(&reader.call(12, &request)), ["1: c"]);
    assert!((2000..2100).contains(&(reader.now() - started)));
}

#[test]
fn a_waiting_fetch_ends_when_its_topic_is_deleted() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let started = line.now();
    let reply =
        line.connection.call_at(&FetchRequest { max_wait_ms: 60_000, ..line.fetch_request(13, &[(0, 0)]) }, 13, LONG);
    lab.run(lab.admin().delete_topic("orders")).unwrap();
    assert_eq!(fetched(&lab.run(reply).unwrap()), ["0: NOT_LEADER_OR_FOLLOWER"]);
    assert!(line.now() - started < 5000);
    assert_eq!(fetched(&line.call(13, &line.fetch_request(13, &[(0, 0)]))), ["0: UNKNOWN_TOPIC_ID"]);
}

#[test]
fn a_follower_serves_consumers_from_version_11() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1,2,3");
    Line::to(&lab, 1).write(0, &["a"]);
    lab.act("wait 2s");
    let line = Line::to(&lab, 2);
    assert_eq!(fetched(&line.call(10, &line.fetch_request(10, &[(0, 0)]))), ["0: NOT_LEADER_OR_FOLLOWER"]);
    assert_eq!(fetched(&line.call(11, &line.fetch_request(11, &[(0, 0)]))), ["0: a"]);
}

#[test]
fn a_fetch_that_names_another_leader_epoch_is_refused() {
    let mut lab = Lab::new();
    lab.play("create topic orders replicas=1,2,3 \n stop broker 1 \n wait until leader orders-0 is 2");
    let (line, epoch) = (Line::to(&lab, 2), lab.partition("orders-0").leader_epoch.0);
    let in_epoch = |epoch| {
        let mut request = line.fetch_request(16, &[(0, 0)]);
        request.topics[0].partitions[0].current_leader_epoch = epoch;
        line.call(16, &request)
    };
    assert_eq!(fetched(&in_epoch(epoch)), ["0:"]);
    assert_eq!(fetched(&in_epoch(epoch + 1)), ["0: UNKNOWN_LEADER_EPOCH"]);
    let fenced = in_epoch(epoch - 1);
    assert_eq!(fetched(&fenced), ["0: FENCED_LEADER_EPOCH"]);
    let hint = &fenced.responses[0].partitions[0].current_leader;
    assert_eq!((hint.leader_id, hint.leader_epoch, fenced.node_endpoints.len()), (2, epoch, 1));
}

#[test]
fn a_new_topic_is_replicated_without_sitting_out_a_waiting_fetch() {
    let mut lab = Lab::with(Topology::default().set("replica.fetch.wait.max.ms", "20000"));
    lab.play("create topic idle replicas=1,2,3 \n wait 1s \n create topic orders replicas=1,2,3");
    let line = Line::to(&lab, 1);
    let started = line.now();
    line.write(0, &["a"]);
    assert!(line.now() - started < 1000);
}
