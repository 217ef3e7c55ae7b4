//! What the broker makes of its disk: syncing by the clock, and damage.

use std::path::Path;

use klamm_events::{Event, LogEvent, ReplicaEvent, View};

use crate::harness::*;
use crate::protocol::{Line, fetched, single};

fn flushed(lab: &Lab, topic: &str) -> i64 {
    let of_topic = |(_, view)| match view {
        View::Replica(replica) if replica.partition.topic.as_str() == topic => Some(replica.log.flushed.0),
        _ => None,
    };
    lab.views().into_iter().find_map(of_topic).unwrap()
}

#[test]
fn flush_ms_syncs_each_record_once_it_has_waited_that_long() {
    let mut lab = single();
    lab.play("create topic timed flush.ms=5000 \n create topic lazy \n send 1 record to lazy");
    for round in 0..2 {
        lab.play("send 3 records to timed \n wait 4s");
        assert_eq!(flushed(&lab, "timed"), round * 3);
        lab.act("wait 2s");
        assert_eq!(flushed(&lab, "timed"), round * 3 + 3);
    }
    assert_eq!(flushed(&lab, "lazy"), 0);
}

#[test]
fn damage_from_before_a_start_is_reported_and_reaches_neither_consumers_nor_followers() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1,2 min.insync.replicas=1");
    for value in ["a", "b", "c"] {
        Line::to(&lab, 1).write(0, &[value]);
    }
    lab.play("stop broker 2 \n stop broker 1 \n wipe broker 2");
    let (segment, in_second_batch) = (Path::new("/data/orders-0/00000000000000000000.log"), 136);
    lab.sim().machine("broker-1").disk().flip_byte(segment, in_second_batch).unwrap();
    lab.play(
        "start broker 1 \n wait until leader orders-0 is 1 \n start broker 2 \n wait 30s \n expect isr orders-0 is 1",
    );

    let line = Line::to(&lab, 1);
    let from = |offset| fetched(&line.call(12, &line.fetch_request(12, &[(0, offset)]))).remove(0);
    assert_eq!([from(0), from(1), from(2)], ["0: a", "0: CORRUPT_MESSAGE", "0: c"]);
    assert_eq!(lab.values_on(2, "orders-0"), ["a"]);
    let count = |is_it: fn(&Event) -> bool| lab.events().into_iter().filter(is_it).count();
    assert_eq!(count(|event| matches!(event, Event::Log(LogEvent::DamageFound { .. }))), 1);
    assert_eq!(count(|event| matches!(event, Event::Replica(ReplicaEvent::ReplicationFailed { .. }))), 1);
}
