use super::*;

#[test]
fn every_version_appends_to_the_same_log() {
    let lab = single();
    let line = Line::to(&lab, 1);
    for (offset, version) in (0..).zip(ProduceRequest::VERSIONS) {
        let reply = line.produce(version, 0, batch_of(Codec::None, line.now(), &["a"]));
        assert_eq!((reply.error_code, reply.base_offset, reply.log_append_time_ms), (0, offset, -1), "v{version}");
        let missing = line.produce(version, 7, batch_of(Codec::None, line.now(), &["a"]));
        assert_eq!(ErrorCode::from(missing.error_code), ErrorCode::UnknownTopicOrPartition, "v{version}");
    }
}

#[test]
fn zstd_needs_version_7() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let code =
        |version| ErrorCode::from(line.produce(version, 0, batch_of(Codec::Zstd, line.now(), &["a"])).error_code);
    assert_eq!((code(6), code(7)), (ErrorCode::UnsupportedCompressionType, ErrorCode::None));
}

#[test]
fn a_topic_may_impose_its_codec_and_its_clock() {
    let mut lab = Lab::with(Topology { brokers: 1, controllers: 1, ..Topology::default() });
    lab.act("create topic orders compression.type=gzip message.timestamp.type=LogAppendTime");
    let line = Line::to(&lab, 1);
    let before = line.now();
    let appended_at = line.produce(12, 0, batch_of(Codec::Lz4, 5, &["a", "b"])).log_append_time_ms;
    assert!((before..=line.now()).contains(&appended_at));
    let reply = line.call(12, &line.fetch_request(12, &[(0, 0)]));
    let header = batch::Header::parse(reply.responses[0].partitions[0].records.as_ref().unwrap()).unwrap();
    assert_eq!((header.codec().unwrap(), header.max_timestamp().0), (Codec::Gzip, appended_at));
    assert_eq!(fetched(&reply), ["0: a b"]);
}

#[test]
fn a_follower_says_who_leads() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=2,3");
    for broker in [1, 3] {
        let line = Line::to(&lab, broker);
        let reply = line.call(13, &line.produce_request(13, 0, batch_of(Codec::None, line.now(), &["a"])));
        let answer = &reply.responses[0].partition_responses[0];
        assert_eq!(
            (ErrorCode::from(answer.error_code), answer.current_leader.leader_id),
            (ErrorCode::NotLeaderOrFollower, 2)
        );
        assert_eq!(reply.node_endpoints[0].host.as_str(), lab.address(2).host);
    }
}

#[test]
fn a_write_with_acks_0_that_fails_closes_the_connection() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let send = |index| {
        let request =
            ProduceRequest { acks: 0, ..line.produce_request(12, index, batch_of(Codec::None, line.now(), &["a"])) };
        lab.run(line.connection.send_unanswered(&request, 12, LONG)).unwrap();
    };
    send(0);
    assert_eq!(line.write(0, &["b"]), 1);
    send(7);
    lab.run(line.connection.closed());
    assert_eq!(lab.values("orders-0"), ["a", "b"]);
}

#[test]
fn writes_that_wait_for_followers_do_not_hold_up_the_appends_behind_them() {
    let mut lab = Lab::new();
    lab.play("create topic orders replicas=1,2,3 \n pause broker 3");
    let line = Line::to(&lab, 1);
    let request = |value| line.produce_request(12, 0, batch_of(Codec::None, line.now(), &[value]));
    let calls = ["a", "b", "c"].map(|value| line.connection.call_at(&request(value), 12, LONG));
    lab.run(lab.host("caller").sleep(Duration::from_secs(1)));
    assert_eq!(lab.values("orders-0"), ["a", "b", "c"]);
    let offsets = calls.map(|call| lab.run(call).unwrap().responses[0].partition_responses[0].base_offset);
    assert_eq!(offsets, [0, 1, 2]);
}

#[test]
fn producer_ids_are_never_given_twice_and_outlast_the_quorum() {
    let mut lab = Lab::with(Topology { brokers: 2, controllers: 1, ..Topology::default() });
    let mut ids = std::collections::BTreeSet::new();
    let mut take = |lab: &Lab, broker, count| {
        let line = Line::to(lab, broker);
        for version in InitProducerIdRequest::VERSIONS.cycle().take(count) {
            let reply = line.call(version, &InitProducerIdRequest::default());
            assert_eq!((reply.error_code, reply.producer_epoch), (0, 0));
            assert!(ids.insert(reply.producer_id));
        }
    };
    take(&lab, 1, 1500);
    take(&lab, 2, 10);
    lab.play("kill broker 1 \n start broker 1 \n wait until settled \n kill controller 1");
    take(&lab, 1, 100);
}
