//! The mirror's machine, and the two clusters on either side of it.

use klamm_lab::internal::ProcessState;

use super::{assert_refused, two_clusters, values};
use crate::harness::{Lab, Topology};

fn mirrored(topology: Topology) -> Lab {
    let mut lab = Lab::with(topology);
    lab.play("create topic orders\n send 3 records to orders\n wait until mirror west->east lag is 0");
    lab
}

#[test]
fn each_cluster_has_its_own_nodes_events_and_records() {
    let lab = mirrored(two_clusters("active-passive"));
    assert_eq!(values(&lab, "east", "west.orders-0"), values(&lab, "west", "orders-0"));
    for happening in lab.events_since(0) {
        let region = lab.region_of_machine(&happening.source.replace(' ', "-"));
        assert!(region.is_some() && region == happening.cluster, "{happening}");
    }
    let east = lab.cluster_of("east").unwrap();
    let names = Vec::from_iter(east.own_node_reports().into_iter().map(|node| node.name));
    assert_eq!(names, ["broker 4", "broker 5", "broker 6", "controller 2"]);
    assert_eq!(lab.outside_clients(), [""; 0]);
    lab.assert_promises_kept();
}

#[test]
fn a_mirror_that_is_stopped_repeats_nothing_and_one_that_is_killed_does() {
    let mut lab = mirrored(two_clusters("active-passive").set("mirror.offset.flush.interval.ms", 600_000));
    lab.play("stop mirror west->east\n send 2 records to orders\n wait 2s\n expect records west.orders is 3 in east");
    assert_eq!(lab.mirror_reports()[0].process, ProcessState::Stopped);
    assert_refused(&mut lab, "wait until mirror west->east lag is 0 timeout 1s", "is down");
    lab.play(
        "start mirror west->east
        wait until mirror west->east lag is 0
        expect records west.orders is 5 in east
        kill mirror west->east
        reset
        wait until mirror west->east lag is 0
        expect records west.orders is 7 in east
        expect promises kept",
    );
}

#[test]
fn the_lag_counts_what_a_mirror_has_not_heard_of() {
    let mut lab = mirrored(two_clusters("active-passive"));
    for (fault, cure) in
        [("cut region west region east", "heal"), ("pause mirror west->east", "resume mirror west->east")]
    {
        lab.play(&format!("{fault}\n send 4 records to orders\n wait 1s\n expect mirror west->east lag is 4"));
        lab.play(&format!("{cure}\n wait until mirror west->east lag is 0"));
    }
    lab.expect("records west.orders is 11 in east");
}

#[test]
fn the_lag_is_not_zero_while_the_mirror_takes_a_log_for_the_one_that_it_knew() {
    let mut lab = mirrored(Topology { brokers: 1, ..two_clusters("active-passive") });
    let rewrite = "power-off broker 1\n start broker 1\n wait until settled\n send 1 record to orders";
    // The log is first shorter than the one that was copied, and then just as long.
    for (change, unnoticed, copies) in [
        (rewrite, "orders-0 was truncated", 4),
        (rewrite, "orders-0 was truncated", 5),
        ("delete topic orders\n create topic orders\n send 1 record to orders", "orders-0 was recreated", 6),
        ("delete topic west.orders in east", "the copy west.orders-0 was deleted", 1),
        ("delete topic west.orders in east\n create topic west.orders in east", "west.orders-0 was recreated", 1),
    ] {
        lab.play(&format!("wait 2s\n pause mirror west->east\n {change}"));
        assert_refused(&mut lab, "wait until mirror west->east lag is 0 timeout 10ms", unnoticed);
        lab.play("resume mirror west->east\n wait until mirror west->east lag is 0");
        lab.expect(&format!("records west.orders is {copies} in east"));
    }
}

#[test]
fn a_region_takes_its_clients_and_its_mirror_along() {
    let mut lab = mirrored(two_clusters("active-passive"));
    lab.act("add consumer report topic=west.orders auto.offset.reset=earliest session.timeout.ms=2000 heartbeat.interval.ms=500 in east");
    assert_eq!(lab.act("power-off region east"), "east has lost power: 4 nodes, 1 client, 1 mirror");
    lab.play("expect consumer report is killed\n expect settled in west\n send 1 record to orders");
    assert_refused(&mut lab, "wait until settled timeout 1s", "in east, no controller is active");
    lab.play("start region east\n wait until mirror west->east lag is 0\n wait until consumer report caught-up");
    lab.play(
        "restart region east\n wait until settled\n send 1 record to orders\n wait until mirror west->east lag is 0",
    );
    lab.play("wait until consumer report caught-up\n expect promises kept");
}

#[test]
fn one_cluster_does_not_need_the_controllers_of_the_other() {
    let mut lab = mirrored(Topology { combined: true, ..two_clusters("active-passive") });
    lab.play(
        "expect active controller is 4
        kill all controllers in west
        expect active controller is none
        create topic local in east
        send 1 record to local in east
        expect producer producer-east acknowledged 1 in east
        expect settled in east",
    );
}

#[test]
fn an_application_runs_in_the_second_cluster_with_the_registry_of_the_first() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    for topic in ["orders", "small-orders", "large-orders", "dead-orders"] {
        lab.act(&format!("create topic {topic} in east"));
    }
    lab.play(
        "add streams sorter app=orders region=east
        send 1 record to orders avro ann:250 in east
        wait until records small-orders is 1 in east
        fail over",
    );
    assert_eq!(lab.region_of_machine("registry"), Some("west"));
}
