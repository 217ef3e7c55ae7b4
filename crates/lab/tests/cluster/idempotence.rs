//! A record whose reply is lost is sent again, and must be stored once, whichever broker gets the second copy.

use std::task::Poll;
use std::time::Duration;

use crate::harness::*;
use crate::replication::orders;

/// Stores one more record, loses its reply, and takes `actions` before the producer can send it again.
fn resend_after(lab: &mut Lab, producer: &str, actions: &str) {
    let stored = lab.values("orders-0").len();
    lab.act("drop next produce reply");
    let mut sending = lab.begin(&format!("send 1 record to orders from {producer}").parse().unwrap()).unwrap();
    lab.act(&format!("wait until high-watermark orders-0 is {}", stored + 1));
    lab.act("wait 1ms");
    for broker in lab.topology().broker_ids() {
        lab.act(&format!("cut client {producer} broker {broker}"));
    }
    assert_eq!(lab.audit().unknown, 1);
    lab.play(actions);
    lab.act("heal");
    let mut outcome = Poll::Pending;
    let is_done = || {
        outcome = lab.poll(&mut sending);
        outcome.is_ready()
    };
    lab.sim().run_until_true(Duration::from_secs(120), is_done).unwrap();
    assert_eq!(outcome, Poll::Ready(Ok("1 of 1 acknowledged".to_owned())));
}

#[track_caller]
fn check_stored_once(settings: &str, actions: &str) {
    let mut lab = orders(Topology::default(), settings);
    resend_after(&mut lab, "producer", actions);
    lab.act("send 1 record to orders");
    assert_eq!(lab.values("orders-0"), (0..12).map(|number| format!("producer {number}")).collect::<Vec<_>>());
    lab.assert_promises_kept();
}

#[test]
fn without_idempotence_a_lost_reply_makes_a_duplicate() {
    let mut lab = orders(Topology::default(), "");
    lab.add_producer("plain", None, &[("enable.idempotence", "false")]);
    resend_after(&mut lab, "plain", "");
    assert_eq!(lab.values("orders-0")[10..], ["plain 0", "plain 0"]);
    assert_eq!((lab.audit().acknowledged, lab.audit().duplicated), (11, 1));
    lab.assert_promises_kept();
}

#[test]
fn the_same_leader_knows_a_resend() {
    check_stored_once("", "");
}

#[test]
fn a_new_leader_knows_a_resend() {
    check_stored_once("", "kill broker 1\n wait until leader orders-0 is 2");
}

#[test]
fn a_resend_is_known_after_every_broker_was_killed() {
    check_stored_once(
        "",
        "kill broker 1\n kill broker 2\n kill broker 3\n start broker 1\n start broker 2\n start broker 3\n wait until settled",
    );
}

#[test]
fn a_resend_is_known_after_every_broker_stopped_cleanly() {
    check_stored_once(
        "",
        "stop broker 1\n stop broker 2\n stop broker 3\n start broker 1\n start broker 2\n start broker 3\n wait until settled",
    );
}

#[test]
fn a_replica_rebuilt_from_an_empty_disk_knows_a_resend() {
    check_stored_once(
        "",
        "wipe broker 2\n start broker 2\n wait until settled\n stop broker 1\n wait until leader orders-0 is 2",
    );
}

#[test]
fn no_producer_id_is_given_out_twice_across_restarts() {
    let mut lab = orders(Topology::default(), "");
    for round in 0..3 {
        for node in ["broker", "controller"] {
            (1..=3).for_each(|number| drop(lab.act(&format!("kill {node} {number}"))));
        }
        lab.play("reset\n wait until settled");
        // With a reused id, the first record would be taken for a resend of another producer's.
        lab.add_producer(&format!("new{round}"), None, &[]);
        lab.act(&format!("send 10 records to orders from new{round}"));
    }
    assert_eq!(lab.values("orders-0").len(), 40);
    lab.assert_promises_kept();
}
