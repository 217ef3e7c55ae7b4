//! The ISR, the high watermark and truncation.

use klamm_events::{Event, ReplicaEvent};
use klamm_wire::{NodeId, Offset};

use crate::harness::*;

/// `orders-0` on brokers 1, 2 and 3, with ten committed records, and a producer with `acks=1` named `hasty`.
pub fn orders(topology: Topology, settings: &str) -> Lab {
    let mut lab = Lab::with(topology);
    lab.act(&format!("create topic orders replicas=1,2,3 {settings}"));
    lab.act("wait until settled");
    lab.add_producer("hasty", None, &[("acks", "1")]);
    assert_eq!(lab.act("send 10 records to orders"), "10 of 10 acknowledged");
    lab
}

fn truncations(lab: &Lab) -> Vec<(Offset, Offset)> {
    let cut = |event| match event {
        Event::Replica(ReplicaEvent::Truncated { from, old_end, .. }) => Some((old_end, from)),
        _ => None,
    };
    lab.events().into_iter().filter_map(cut).collect()
}

#[track_caller]
pub fn assert_replicas_hold(lab: &Lab, records: usize) {
    let partition = lab.partition("orders-0");
    let leaders = lab.log(partition.leader.unwrap(), &partition.partition);
    assert_eq!(leaders.len(), records);
    for replica in partition.replicas {
        assert_eq!(lab.log(replica, &partition.partition), leaders, "on broker {replica}");
    }
    lab.assert_promises_kept();
}

#[test]
fn an_acknowledged_record_is_on_every_replica() {
    assert_replicas_hold(&orders(Topology::default(), ""), 10);
}

#[test]
fn a_lagging_follower_leaves_the_isr_after_the_lag_limit_and_returns_once_caught_up() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "cut broker 1 broker 3
         send 5 records to orders from hasty
         wait 25s
         expect isr orders-0 is 1,2,3
         expect high-watermark orders-0 is 10
         wait until isr orders-0 is 1,2 timeout 21s
         wait until high-watermark orders-0 is 15 timeout 1s
         heal
         wait until isr orders-0 is 1,2,3",
    );
    assert_eq!(lab.partition("orders-0").leader_epoch.0, 0, "an ISR change keeps the leader epoch");
    assert_replicas_hold(&lab, 15);
}

#[test]
fn a_silent_follower_that_misses_nothing_stays_in_the_isr() {
    let mut lab = orders(Topology::default(), "");
    lab.play("cut broker 1 broker 3\n wait 2m\n expect isr orders-0 is 1,2,3");
}

#[test]
fn a_dead_follower_leaves_the_isr_when_it_is_fenced() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "kill broker 3
         wait 6s
         expect isr orders-0 is 1,2,3
         wait until isr orders-0 is 1,2 timeout 5s
         send 5 records to orders
         start broker 3
         wait until isr orders-0 is 1,2,3",
    );
    assert_replicas_hold(&lab, 15);
}

#[test]
fn acks_all_waits_for_the_whole_isr_and_not_for_its_minimum() {
    let mut lab = orders(Topology::default(), "");
    lab.add_producer("brief", None, &[("retries", "0"), ("request.timeout.ms", "3000")]);
    lab.act("cut broker 1 broker 3");
    assert!(lab.act("send 1 record to orders from brief").starts_with("0 of 1"));
    assert_eq!(lab.values_on(2, "orders-0").len(), 11, "two replicas hold it");
    assert_eq!((lab.audit().unknown, lab.audit().refused), (1, 0));
}

#[test]
fn the_high_watermark_freezes_below_min_isr() {
    let mut lab = orders(Topology::default(), "");
    lab.add_producer("impatient", None, &[("retries", "0")]);
    lab.add_consumer("reader", "orders", &[]);
    lab.play(
        "wait until consumer reader caught-up
         kill broker 2
         kill broker 3
         wait until isr orders-0 is 1
         send 1 record to orders from impatient
         expect producer impatient got NOT_ENOUGH_REPLICAS
         send 5 records to orders from hasty
         expect producer hasty acknowledged 5
         wait 1m
         expect high-watermark orders-0 is 10
         expect consumer reader received 10
         start broker 2
         wait until high-watermark orders-0 is 15
         wait until consumer reader caught-up
         expect delivered is 15
         expect refused is 1",
    );
    lab.assert_promises_kept();
}

#[test]
fn min_isr_is_capped_at_the_replica_count() {
    let mut lab = Lab::new();
    lab.act("create topic solo replicas=2 min.insync.replicas=3");
    assert_eq!(lab.act("send 3 records to solo"), "3 of 3 acknowledged");
}

#[test]
fn a_returning_leader_cuts_what_its_successor_never_had() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "isolate broker 1
         send 3 records to orders from hasty
         kill broker 1
         disconnect broker 2
         disconnect broker 3
         wait until leader orders-0 is 2
         send 5 records to orders
         reset
         wait until settled",
    );
    assert_eq!(truncations(&lab), [(Offset(13), Offset(10))]);
    assert_replicas_hold(&lab, 15);
    let audit = lab.audit();
    assert_eq!((audit.acknowledged, audit.lost), (18, 3), "acks=1 promises nothing");
    assert!(audit.findings[0].offsets == [10] && audit.findings[0].story.contains("by broker 1"), "{audit}");
}

#[test]
fn records_above_the_high_watermark_survive_a_failover() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "cut broker 1 broker 3
         send 3 records to orders from hasty
         wait 1s
         expect high-watermark orders-0 is 10
         kill broker 1
         wait until leader orders-0 is 2
         wait until high-watermark orders-0 is 13
         reset
         wait until settled",
    );
    assert_eq!(truncations(&lab), []);
    assert_replicas_hold(&lab, 13);
}

#[test]
fn a_follower_that_is_ahead_of_the_new_leader_cuts_back_to_it() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "cut broker 1 broker 2
         send 3 records to orders from hasty
         wait 1s
         kill broker 1
         wait until leader orders-0 is 2
         send 1 record to orders
         expect high-watermark orders-0 is 11",
    );
    assert_eq!(truncations(&lab), [(Offset(13), Offset(10))]);
    assert_eq!(lab.values_on(3, "orders-0"), lab.values_on(2, "orders-0"));
}

/// The logs are equally long, so only their epochs show that they differ (KIP-279).
#[test]
fn logs_that_parted_over_several_epochs_meet_again() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1,2 min.insync.replicas=1 unclean.leader.election.enable=true");
    lab.act("send 2 records to orders");
    for (leader, other) in [(1, 2), (2, 1), (1, 2), (2, 1)] {
        lab.play(&format!(
            "kill broker {other}
             start broker {leader}
             wait until isr orders-0 is {leader}
             send 2 records to orders"
        ));
    }
    lab.play("reset\n wait until settled");
    assert_eq!(lab.partition("orders-0").leader, Some(NodeId(2)));
    assert_replicas_hold(&lab, 6);
}

#[test]
fn a_wiped_follower_copies_the_whole_log() {
    let mut lab = orders(Topology::default(), "");
    lab.play("wipe broker 2\n start broker 2\n wait until settled");
    assert_replicas_hold(&lab, 10);
}

#[test]
fn a_follower_behind_the_leaders_start_begins_again_there() {
    let topology = Topology::default().set("log.retention.check.interval.ms", 1000);
    let mut lab = orders(topology, "retention.ms=30000 segment.ms=5000");
    lab.play(
        "stop broker 3
         send 5 records to orders
         wait 1m
         send 2 records to orders
         start broker 3
         wait until settled
         expect lost is 0",
    );
    let has_restarted = |event: &Event| matches!(event, Event::Replica(ReplicaEvent::Restarted { at: Offset(15), .. }));
    assert!(lab.events().iter().any(has_restarted));
    assert_eq!(lab.values_on(3, "orders-0"), ["producer 15", "producer 16"]);
    lab.assert_promises_kept();
}
