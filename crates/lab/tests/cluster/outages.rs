//! Controllers that are gone, disks that fail, and power that goes.

use klamm_events::{Event, NodeEvent};
use klamm_sim::Failing;

use crate::harness::*;
use crate::replication::{assert_replicas_hold, orders};

#[test]
fn brokers_serve_while_the_quorum_is_down() {
    let mut lab = orders(Topology::default(), "");
    lab.add_consumer("reader", "orders", &[]);
    lab.play(
        "wait until consumer reader caught-up\n kill controller 1\n kill controller 2\n kill controller 3\n wait 5m",
    );
    lab.add_producer("newcomer", None, &[]);
    lab.add_consumer("latecomer", "orders", &[]);
    lab.play(
        "send 5 records to orders
         send 5 records to orders from newcomer
         wait until consumer reader received 20
         wait until consumer latecomer received 20",
    );
    assert!(lab.attempt("create topic more").is_err());
    lab.play("reset\n wait until settled\n create topic others\n expect isr orders-0 is 1,2,3");
    assert_eq!(lab.partition("orders-0").leader_epoch.0, 0, "the returning quorum fences nobody");
    assert_replicas_hold(&lab, 20);
}

#[test]
fn without_a_quorum_the_isr_cannot_shrink_so_writes_time_out() {
    let mut lab = orders(Topology { combined: true, ..Topology::default() }, "");
    lab.add_producer("impatient", None, &[("retries", "0")]);
    lab.play(
        "kill broker 2
         kill broker 3
         wait 1m
         expect isr orders-0 is 1,2,3
         send 1 record to orders from impatient
         expect producer impatient failed 1
         expect unknown is 1
         expect refused is 0",
    );
}

#[test]
fn a_new_active_controller_carries_on_the_failover() {
    let mut lab = orders(Topology::default(), "");
    lab.play(
        "kill broker 1\n wait 5s\n kill active controller\n send 5 records to orders\n reset\n wait until settled",
    );
    assert_replicas_hold(&lab, 15);
}

#[test]
fn a_full_or_failing_disk_never_acknowledges() {
    for fault in ["fill", "fail"] {
        for acks in ["1", "all"] {
            let mut lab = Lab::new();
            lab.add_producer("impatient", None, &[("retries", "0"), ("acks", acks)]);
            lab.play(&format!(
                "create topic solo replicas=1
                 send 3 records to solo from impatient
                 {fault} disk broker 1
                 send 3 records to solo from impatient
                 expect producer impatient acknowledged 3
                 wait 1s
                 reset
                 wait until settled
                 send 1 record to solo
                 expect producer producer acknowledged 1"
            ));
            assert_eq!(lab.values("solo-0"), ["impatient 0", "impatient 1", "impatient 2", "producer 0"]);
            lab.assert_promises_kept();
        }
    }
}

#[test]
fn a_failed_sync_is_not_acknowledged_when_every_write_must_be_synced() {
    let mut lab = Lab::new();
    lab.add_producer("impatient", None, &[("retries", "0")]);
    lab.play("create topic solo replicas=1 flush.messages=1\n send 1 record to solo from impatient");
    lab.sim().machine("broker-1").disk().set_failing(Failing::Syncs);
    lab.play("send 1 record to solo from impatient\n expect producer impatient acknowledged 1");
}

#[test]
fn writes_go_on_when_one_replicas_disk_is_full() {
    for (victim, rest) in [(1, "2,3"), (3, "1,2")] {
        let mut lab = orders(Topology::default(), "");
        lab.act(&format!("fill disk broker {victim}"));
        assert_eq!(lab.act("send 5 records to orders"), "5 of 5 acknowledged");
        lab.expect(&format!("isr orders-0 is {rest}"));
        assert!(lab.events().iter().any(|event| matches!(event, Event::Node(NodeEvent::Failed { .. }))));
        lab.play("reset\n wait until settled");
        assert_replicas_hold(&lab, 15);
    }
}

const BLACKOUT: &str = "power-off broker 1\n power-off broker 2\n power-off broker 3
    power-off controller 1\n power-off controller 2\n power-off controller 3\n reset\n wait until settled";

#[test]
fn synced_records_survive_a_blackout() {
    let mut lab = orders(Topology::default(), "flush.messages=1");
    lab.play(BLACKOUT);
    lab.expect("lost is 0");
    assert_replicas_hold(&lab, 10);
}

#[test]
fn a_blackout_may_lose_unsynced_records_and_the_audit_counts_them() {
    let lost_with = |seed| {
        let mut lab = Lab::seeded(Topology::default(), seed);
        lab.act("create topic orders");
        (0..10).for_each(|_| drop(lab.act("send 1 record to orders")));
        lab.play(BLACKOUT);
        assert_eq!(lab.audit().lost, 10 - lab.values("orders-0").len() as u64);
        lab.assert_promises_kept();
        lab.audit().lost
    };
    assert!((1..=10).any(|seed| lost_with(seed) > 0));
}

#[test]
fn the_checker_objects_to_a_loss_that_no_action_excuses() {
    let mut lab = orders(Topology::default(), "");
    // Behind the cluster's back, so that the checker knows of no lost disk.
    (1..=3).for_each(|broker| lab.sim().machine(&format!("broker-{broker}")).wipe());
    lab.play("reset\n wait until settled");
    let violations = lab.violations();
    assert_eq!(
        Vec::from_iter(violations.iter().map(|found| (found.promise, found.cases))),
        [(klamm_lab::internal::Promise::NoLoss, 10)]
    );
}

#[test]
fn the_checker_objects_to_replicas_that_differ() {
    let lab = orders(Topology::default(), "");
    lab.sim().machine("broker-3").disk().flip_byte("/data/orders-0/00000000000000000000.log".as_ref(), 70).unwrap();
    assert_eq!(
        Vec::from_iter(lab.violations().iter().map(|found| found.promise)),
        [klamm_lab::internal::Promise::ReplicasAgree]
    );
}

#[test]
fn thousands_of_partitions_fail_over_with_few_open_files() {
    let mut lab = Lab::new();
    for broker in 1..=3 {
        lab.act(&format!("stop broker {broker}"));
        lab.sim().machine(&format!("broker-{broker}")).disk().set_open_file_limit(512);
    }
    lab.play(
        "reset
         wait until settled
         create topic wide partitions=3000
         wait until settled
         send 6000 records to wide
         kill broker 1
         send 6000 records to wide
         start broker 1
         wait until settled
         expect acknowledged is 12000
         expect pending is 0",
    );
    lab.assert_promises_kept();
}
