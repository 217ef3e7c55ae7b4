use std::time::Duration;

use klamm_lab::internal::LabError;
use klamm_wire::{NodeId, TopicPartition};

use crate::harness::*;

fn lab() -> Lab {
    let mut lab = Lab::new();
    lab.act("create topic t replicas=1,2,3");
    lab
}

#[test]
fn records_have_the_keys_and_values_that_were_asked_for() {
    let mut lab = lab();
    lab.play(
        "add producer p topic=t rate=10 keys=2 size=6 tombstone-every=3
         wait 350ms
         stop producer p
         send 1 record to t key k value \"a b\" from p
         send 1 tombstone to t key k from p
         set producer p keys=0 size=
         send 1 record to t from p",
    );
    let text =
        |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or("-".into(), |it| String::from_utf8_lossy(it).into_owned());
    let log = lab.log(NodeId(1), &TopicPartition::new("t", 0));
    let log: Vec<_> = log.iter().map(|record| format!("{}={}", text(&record.key), text(&record.value))).collect();
    assert_eq!(log, ["0=p 0   ", "1=p 1   ", "0=-", "1=p 3   ", "k=a b", "k=-", "-=p 6"]);
}

#[test]
fn a_rate_changes_in_flight_and_a_setting_of_kafkas_takes_a_restart() {
    let mut lab = lab();
    lab.play("create topic u\nadd producer p topics=t,u rate=10\nwait 2s");
    assert_eq!(lab.act("set producer p rate=100"), "producer p goes on with the new settings");
    lab.play("wait 2s\nstop producer p\nexpect producer p is stopped\nexpect producer p got NONE");
    let sent = lab.producer_report("p").unwrap().acknowledged;
    assert!((205..=225).contains(&sent) && lab.values("u-0").len() as u64 == sent / 2, "{sent}");
    assert_eq!(
        lab.act("set producer p max.request.size=200 size=500"),
        "producer p has restarted with the new settings"
    );
    lab.play("expect producer p is stopped\nsend 1 record to t from p\nexpect producer p got record-too-large");
}

#[test]
fn a_killed_producer_takes_its_buffer_with_it_and_a_reset_brings_it_back() {
    let mut lab = lab();
    lab.play(
        "add producer p linger.ms=5000
         send 3 records to t from p without waiting
         kill producer p
         wait 10s
         expect producer p is killed
         expect high-watermark t-0 is 0",
    );
    assert!(matches!(lab.attempt("send 1 record to t from p"), Err(LabError::Failed(why)) if why.contains("start it")));
    lab.play("reset\nsend 1 record to t from p\nremove producer p\nadd producer p\nsend 1 record to t from p");
    assert_eq!(lab.values("t-0"), ["p 3", "p 4"]);
}

#[test]
fn a_paused_producer_sends_nothing_and_a_restart_loses_nothing() {
    let mut lab = lab();
    lab.play("add producer p topic=t rate=10 linger.ms=2000\nwait 450ms\nrestart producer p\npause producer p");
    assert_eq!(lab.values("t-0").len(), 5);
    lab.play("wait 10s\nexpect high-watermark t-0 is 5\nexpect producer p is paused");
    assert!(matches!(lab.attempt("stop producer p"), Err(LabError::Failed(_))));
    lab.play("resume producer p\nwait until high-watermark t-0 is at least 10");
}

#[test]
fn the_report_has_latencies_and_the_longest_stall() {
    let mut lab = lab();
    lab.play("add producer p topic=t rate=20\nwait 5s\nexpect producer p waiting at most 100ms");
    assert!(lab.producer_report("p").unwrap().longest_stall < Duration::from_millis(500));
    lab.play(
        "pause broker 1\nwait 3s\nexpect producer p waiting at least 2900ms\nresume broker 1\nwait 5s\nstop producer p",
    );
    let report = lab.producer_report("p").unwrap();
    assert_eq!((report.failed, report.unanswered, report.latencies.len() as u64), (0, 0, report.acknowledged));
    assert!((2900..3200).contains(&report.longest_stall.as_millis()), "{:?}", report.longest_stall);
    assert!(
        report.latency(0.5) < Some(Duration::from_millis(50)) && report.latency(0.99) > Some(Duration::from_secs(2))
    );
}

#[test]
fn sending_stops_at_the_limit_of_records_or_bytes() {
    for (records, bytes, expected) in [(25, u64::MAX, 25), (u64::MAX, 1000, 10)] {
        let mut lab = lab();
        lab.limit_workload(records, bytes);
        lab.play("add producer p topic=t rate=100 size=100 keys=0\nwait 5s");
        assert_eq!(lab.values("t-0").len(), expected);
        assert!(matches!(lab.attempt("send 1 record to t"), Err(LabError::Invalid(_))));
    }
}
