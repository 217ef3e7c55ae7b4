//! Reading while brokers, connections and other members fail.

use std::time::Duration;

use klamm_client::{ErrorKind, Offset, TopicPartition};

use super::lab;
use crate::client::venue::{numbers, read, write};
use crate::harness::{Lab, Topology};

const MEMBER: [(&str, &str); 3] = [("group.id", "g"), ("auto.offset.reset", "earliest"), ("max.poll.records", "5")];

#[test]
fn a_member_reads_and_commits_on_through_the_failure_of_its_leader_or_coordinator() {
    let faults = ["kill leader orders-0", "pause leader orders-0", "kill coordinator g", "pause coordinator g"];
    for (seed, fault) in (1..).zip(faults) {
        let (mut lab, orders) = lab(seed, "");
        let (producer, mut member) = (lab.producer("writer", &[]), lab.consumer("reader", &MEMBER));
        member.subscribe(["orders"]).unwrap();
        lab.run(write(&producer, &orders, 0..10));
        let mut records = lab.run(read(&mut member, 5));
        lab.act(fault);
        lab.run(async {
            write(&producer, &orders, 10..20).await;
            records.extend(read(&mut member, 15).await);
            member.commit().await.unwrap_or_else(|error| panic!("{fault}: {error}"));
            assert_eq!(member.committed([orders.clone()]).await.unwrap()[&orders].offset, Offset(20));
        });
        assert_eq!(numbers(&records), Vec::from_iter(0..20), "{fault}");
    }
}

#[test]
fn a_lost_reply_to_any_request_only_delays_a_member() {
    let apis = ["metadata", "find-coordinator", "join-group", "sync-group", "offset-fetch", "list-offsets", "fetch"];
    for api in apis.into_iter().chain(["heartbeat", "offset-commit"]) {
        let (mut lab, orders) = lab(1, "");
        lab.run(write(&lab.producer("writer", &[]), &orders, 0..5));
        lab.act(&format!("drop next {api} reply"));
        let mut member = lab.consumer("reader", &MEMBER);
        member.subscribe(["orders"]).unwrap();
        lab.run(async {
            assert_eq!(numbers(&read(&mut member, 5).await), [0, 1, 2, 3, 4], "{api}");
            member.commit().await.unwrap_or_else(|error| panic!("{api}: {error}"));
            assert_eq!(member.poll(Duration::from_secs(90)).await, Ok(Default::default()), "{api}");
        });
    }
}

#[test]
fn after_an_unclean_election_a_consumer_goes_back_to_where_the_logs_part() {
    let (mut lab, orders) = lab(1, "min.insync.replicas=1 unclean.leader.election.enable=true");
    let producer = lab.producer("writer", &[]);
    let [mut lenient, mut strict] = ["latest", "none"].map(|policy| {
        let mut consumer = lab.consumer(policy, &[("auto.offset.reset", policy)]);
        consumer.assign([orders.clone()]).unwrap();
        consumer.seek(&orders, Offset(0)).unwrap();
        consumer
    });
    lab.run(write(&producer, &orders, 0..3));
    lab.play("stop broker 2 \n stop broker 3 \n wait until isr orders-0 is 1");
    lab.run(write(&producer, &orders, 3..6));
    lab.run(async { tokio::join!(read(&mut lenient, 6), read(&mut strict, 6)) });
    lab.play("kill broker 1 \n start broker 2 \n wait until leader orders-0 is 2 timeout 400s");
    // The new log grows past the consumers' position, so only the epochs can tell.
    lab.run(write(&lab.producer("second-writer", &[]), &orders, 10..15));

    assert_eq!(numbers(&lab.run(read(&mut lenient, 5))), [10, 11, 12, 13, 14]);
    let error = lab.run(strict.poll(Duration::from_secs(60))).unwrap_err();
    let is_expected =
        matches!(error.kind(), ErrorKind::LogTruncated { position: Offset(6), diverges_at: Some(Offset(3)), .. });
    assert!(is_expected, "{error}");
}

#[test]
fn a_topic_that_is_made_anew_is_read_from_its_start() {
    let (mut lab, orders) = lab(1, "");
    let (producer, mut consumer) =
        (lab.producer("writer", &[]), lab.consumer("reader", &[("allow.auto.create.topics", "false")]));
    consumer.assign([orders.clone()]).unwrap();
    consumer.seek(&orders, Offset(0)).unwrap();
    lab.run(write(&producer, &orders, 0..3));
    lab.run(read(&mut consumer, 3));
    lab.play("delete topic orders \n create topic orders partitions=1");
    lab.run(write(&producer, &orders, 10..15));
    assert_eq!(numbers(&lab.run(read(&mut consumer, 5))), [10, 11, 12, 13, 14]);
}

#[test]
fn a_consumer_reads_from_the_follower_in_its_rack_while_that_runs() {
    let topology = Topology { controllers: 1, racks: ["a", "b", "c"].map(String::from).into(), ..Topology::default() };
    let selector = "org.apache.kafka.common.replica.RackAwareReplicaSelector";
    let mut lab = Lab::with(topology.set("replica.selector.class", selector));
    lab.play("create topic orders partitions=1 replicas=1,2,3 \n wait 1s");
    let (orders, producer) = (TopicPartition::new("orders", 0), lab.producer("writer", &[]));
    let mut consumer = lab.consumer("reader", &[("client.rack", "c"), ("auto.offset.reset", "earliest")]);
    consumer.assign([orders.clone()]).unwrap();
    lab.run(write(&producer, &orders, 0..2));
    assert_eq!(numbers(&lab.run(read(&mut consumer, 2))), [0, 1]);
    lab.act("cut client reader broker 1");
    lab.run(write(&producer, &orders, 2..4));
    assert_eq!(numbers(&lab.run(consumer.poll(Duration::from_secs(2))).unwrap().records), [2, 3]);
    lab.play("heal \n kill broker 3");
    lab.run(write(&producer, &orders, 4..6));
    assert_eq!(numbers(&lab.run(read(&mut consumer, 2))), [4, 5]);
}
