//! Writing while brokers and connections fail.

use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_client::{ErrorCode, ErrorKind, NewTopic, Offset, Outcome, Record};

use super::lab;
use crate::client::venue::write;

#[test]
fn a_lost_reply_makes_a_duplicate_only_without_idempotence() {
    for (idempotence, expected) in [("true", &["0", "1"][..]), ("false", &["0", "1", "1"])] {
        let (mut lab, orders) = lab(1, "");
        let producer = lab.producer("app", &[("enable.idempotence", idempotence)]);
        lab.run(write(&producer, &orders, 0..1));
        lab.act("drop next produce reply");
        let receipts = lab.run(write(&producer, &orders, 1..2));
        assert_eq!(lab.values("orders-0"), expected);
        assert_eq!(receipts[0].offset, Some(Offset(expected.len() as i64 - 1)));
    }
}

#[test]
fn a_steady_stream_is_written_once_and_in_order_through_any_failure_of_its_leader() {
    let faults = ["kill", "stop", "pause", "isolate", "disconnect"];
    for (seed, fault) in (1..).zip(faults) {
        let (mut lab, _) = lab(seed, "");
        let (host, producer) = (lab.host("app"), lab.producer("app", &[("batch.size", "100"), ("linger.ms", "0")]));
        let stream = lab.host("app").spawn(async move {
            let mut deliveries = Vec::new();
            for number in 0..2000 {
                deliveries.push(producer.send(Record::new("orders").value(&number.to_string())).await.unwrap());
                host.sleep(Duration::from_micros(500)).await;
            }
            try_join_all(deliveries).await
        });
        lab.play(&format!("wait 500ms \n {fault} leader orders-0"));
        let receipts = lab.run(stream).unwrap_or_else(|error| panic!("{fault}: {error}"));
        assert!(receipts.iter().map(|receipt| receipt.offset.unwrap().0).eq(0..2000), "{fault}");
        lab.play("reset \n wait until settled");
        assert_eq!(lab.values("orders-0"), Vec::from_iter((0..2000).map(|number| number.to_string())), "{fault}");
    }
}

#[test]
fn records_that_expire_name_the_cause_and_later_ones_get_through() {
    let (mut lab, orders) = lab(1, "min.insync.replicas=3");
    let producer = lab.producer("app", &[("request.timeout.ms", "2000"), ("delivery.timeout.ms", "5000")]);
    lab.run(write(&producer, &orders, 0..1));
    lab.play("stop broker 3 \n wait until isr orders-0 is 1,2");
    let error = lab.run(async { producer.send(Record::new("orders").value("refused")).await?.await }).unwrap_err();
    let expected = (&ErrorKind::TimedOut, Some(ErrorCode::NotEnoughReplicas), Outcome::Refused);
    assert_eq!((error.kind(), error.code(), error.outcome()), expected, "{error}");
    lab.play("start broker 3 \n wait until settled");
    lab.run(write(&producer, &orders, 1..3));
    assert_eq!(lab.values("orders-0"), ["0", "1", "2"]);
}

#[test]
fn a_silent_leader_fills_the_buffer_and_leaves_what_was_sent_in_doubt() {
    let (mut lab, orders) = lab(1, "");
    let producer = lab.producer("app", &[("buffer.memory", "100"), ("batch.size", "0"), ("max.block.ms", "1000")]);
    lab.run(write(&producer, &orders, 0..1));
    lab.act("cut client app broker 1");
    lab.run(async {
        let delivery = producer.send(Record::new("orders").value("1")).await.unwrap();
        let full = producer.send(Record::new("orders").value("2")).await.unwrap_err();
        assert_eq!((full.kind(), full.outcome()), (&ErrorKind::BufferFull, Outcome::Refused));
        let expired = delivery.await.unwrap_err();
        assert_eq!((expired.kind(), expired.outcome()), (&ErrorKind::TimedOut, Outcome::Unknown));
    });
}

#[test]
fn a_client_that_starts_while_the_cluster_is_down_says_so_and_then_finds_it() {
    let (mut lab, orders) = lab(1, "");
    lab.play("kill broker 1 \n kill broker 2 \n kill broker 3");
    let producer = lab.producer("app", &[]);
    let error = lab.run(producer.send(Record::new("orders"))).unwrap_err();
    assert!(error.to_string().contains("max.block.ms=60000; the last failure was: could not connect to"), "{error}");
    lab.play("start broker 2 \n start broker 3 \n start broker 1");
    assert_eq!(lab.run(write(&producer, &orders, 0..1))[0].offset, Some(Offset(0)));
}

#[test]
fn a_creation_whose_reply_was_lost_is_not_called_refused() {
    let (mut lab, _) = lab(1, "");
    lab.act("drop next create-topics reply");
    let admin = lab.admin();
    let error = lab.run(admin.create_topic(NewTopic::new("new"))).unwrap_err();
    assert_eq!((error.code(), error.outcome()), (Some(ErrorCode::TopicAlreadyExists), Outcome::Unknown));
}
