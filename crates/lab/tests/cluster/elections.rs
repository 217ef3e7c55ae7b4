//! Who leads after a leader is gone.

use klamm_events::{ControllerEvent, ElectionKind, Event};
use klamm_wire::NodeId;

use crate::harness::*;
use crate::replication::{assert_replicas_hold, orders};

fn elections(lab: &Lab) -> Vec<(i32, ElectionKind)> {
    let elected = |event| match event {
        Event::Controller(ControllerEvent::LeaderElected { partition, leader, election, .. }) => {
            (partition.topic.as_str() == "orders").then_some((leader.0, election))
        }
        _ => None,
    };
    lab.events().into_iter().filter_map(elected).collect()
}

/// Broker 3 misses five committed records, and broker 2 leaves an ISR that then is too small.
fn with_one_replica_left(settings: &str) -> Lab {
    let mut lab = orders(Topology::default(), settings);
    lab.play(
        "stop broker 3
         send 5 records to orders
         stop broker 2
         wait until isr orders-0 is 1",
    );
    lab
}

#[test]
fn the_first_replica_in_sync_succeeds_a_dead_leader() {
    let mut lab = orders(Topology::default(), "");
    lab.play("kill broker 1\n send 5 records to orders\n expect isr orders-0 is 2,3\n reset\n wait until settled");
    assert_eq!(elections(&lab), [(2, ElectionKind::Clean)]);
    assert_replicas_hold(&lab, 15);
}

#[test]
fn a_replica_out_of_sync_is_passed_over_and_an_eligible_one_is_elected() {
    let mut lab = with_one_replica_left("");
    assert_eq!(lab.partition("orders-0").elr, [NodeId(2)]);
    lab.play(
        "wipe broker 1
         wait until leader orders-0 is none
         start broker 3
         wait 1m
         expect leader orders-0 is none
         expect pending is 15
         start broker 2
         wait until isr orders-0 is 2,3
         expect lost is 0
         start broker 1
         wait until settled",
    );
    assert_eq!(elections(&lab), [(2, ElectionKind::Eligible)]);
    assert_eq!(lab.partition("orders-0").elr, []);
    assert_replicas_hold(&lab, 15);
}

#[test]
fn an_unclean_election_trades_acknowledged_records_for_a_leader() {
    let mut lab = with_one_replica_left("unclean.leader.election.enable=true");
    lab.play(
        "kill broker 1
         start broker 3
         wait until leader orders-0 is 3
         expect lost is 5
         reset
         wait until settled",
    );
    assert_eq!(elections(&lab), [(3, ElectionKind::Unclean)]);
    assert_replicas_hold(&lab, 10);
}

#[test]
fn a_wiped_leader_is_not_elected_while_a_killed_replica_has_the_records() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "kill broker 3
         wait until isr orders-0 is 1,2
         send 5 records to orders
         kill broker 2
         wait until isr orders-0 is 1
         wipe broker 1
         start broker 1
         wait 1m
         expect leader orders-0 is none
         reset
         wait until settled",
    );
    assert_eq!(lab.leader("orders-0"), 2);
    assert_replicas_hold(&lab, 15);
}

#[test]
fn the_preferred_replica_leads_again_after_the_imbalance_check() {
    let mut lab = orders(Topology::default(), "");
    lab.add_producer("steady", Some(("orders", 2)), &[]);
    lab.play(
        "kill broker 1
         wait until leader orders-0 is 2
         start broker 1
         wait until settled
         expect leader orders-0 is 2
         wait until leader orders-0 is 1 timeout 6m
         wait 2s
         stop producer steady
         expect producer steady failed 0",
    );
    assert_eq!(elections(&lab), [(2, ElectionKind::Clean), (1, ElectionKind::Preferred)]);
    lab.assert_promises_kept();
}

#[test]
fn without_auto_rebalance_the_successor_stays() {
    let mut lab = orders(Topology::default().set("auto.leader.rebalance.enable", false), "");
    lab.play("stop broker 1\n start broker 1\n wait 6m\n expect settled\n expect leader orders-0 is 2");
}

#[test]
fn a_deposed_leader_acknowledges_nothing_with_acks_all() {
    for (fault, cure) in [("isolate broker 1", "heal"), ("pause broker 1", "resume broker 1")] {
        let mut lab = orders(Topology::default(), "");
        lab.add_producer("steady", Some(("orders", 10)), &[]);
        lab.play(&format!(
            "wait 1s
             {fault}
             wait until leader orders-0 is 2
             send 3 records to orders from hasty
             wait 40s
             {cure}
             wait until settled
             stop producer steady
             expect producer steady failed 0"
        ));
        lab.assert_promises_kept();
    }
}

#[test]
fn a_controlled_shutdown_hands_over_before_the_broker_exits() {
    let mut lab = orders(Topology::default(), "");
    lab.add_producer("steady", Some(("orders", 100)), &[]);
    lab.act("wait 1s");
    let start = lab.sim().now();
    lab.play("stop broker 1\n wait until isr orders-0 is 2,3\n send 1 record to orders");
    assert!((lab.sim().now() - start).as_secs() < 6, "nobody waits for a session to expire");
    lab.play("start broker 1\n wait until settled\n stop producer steady\n expect producer steady failed 0");
    let is_unclean =
        |event: &Event| matches!(event, Event::Controller(ControllerEvent::BrokerRegistered { unclean: true, .. }));
    assert!(!lab.events().iter().any(is_unclean));
    lab.assert_promises_kept();
}

#[test]
fn a_rolling_restart_fails_no_write() {
    for combined in [false, true] {
        let mut lab = Lab::with(Topology { combined, ..Topology::default() });
        lab.act("create topic orders partitions=6");
        lab.add_producer("steady", Some(("orders", 50)), &[]);
        lab.add_consumer("reader", "orders", &[]);
        for broker in 1..=3 {
            lab.play(&format!("wait 5s\n stop broker {broker}\n start broker {broker}\n wait until settled"));
        }
        lab.play("stop producer steady\n expect producer steady failed 0\n wait until consumer reader caught-up");
        let audit = lab.audit();
        assert_eq!((audit.delivered, audit.redelivered), (audit.acknowledged, 0));
        lab.assert_promises_kept();
    }
}
