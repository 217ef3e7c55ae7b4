//! The way between two regions.

use std::time::Duration;

use super::{assert_refused, two_clusters};
use crate::harness::Lab;
use klamm_wire::NodeId;

/// How many tens of milliseconds a client takes to connect to a broker, or `None` if it cannot within a second.
fn round_trip(lab: &Lab, client: &str, region: &'static str, broker: i32) -> Option<u128> {
    let (host, address, start) = (lab.client_host_in(client, Some(region)), lab.address(broker), lab.sim().now());
    let connected = lab.run(host.timeout(Duration::from_secs(1), host.connect(&address)));
    connected.ok().map(|connection| connection.map(|_| (lab.sim().now() - start).as_millis() / 10).unwrap())
}

#[test]
fn the_distance_holds_for_later_machines_adds_to_a_delay_and_outlives_heal() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    assert_eq!([1, 4].map(|broker| round_trip(&lab, "early", "west", broker)), [Some(0), Some(6)]);
    assert_eq!((lab.faulty_links(), lab.faulty_borders()), (vec![], vec![]));

    lab.play("slow region west region east 100ms\n add broker in east");
    assert_eq!([1, 4, 7].map(|broker| round_trip(&lab, "late", "west", broker)), [Some(0), Some(26), Some(26)]);
    lab.act("heal");
    assert_eq!([1, 7].map(|broker| round_trip(&lab, "late", "west", broker)), [Some(0), Some(6)]);
}

#[test]
fn a_cut_belongs_to_the_regions_and_not_to_the_machines_that_were_there() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    lab.client_host("mover");
    lab.act("isolate region west");
    assert_eq!(lab.faulty_borders().len(), 2);
    for (client, region, reach) in
        [("late", "west", [Some(0), None]), ("mover", "west", [Some(0), None]), ("mover", "east", [None, Some(0)])]
    {
        assert_eq!([1, 4].map(|broker| round_trip(&lab, client, region, broker)), reach, "{client} in {region}");
    }
    lab.play("wait 5s\n expect settled");
}

#[test]
fn healing_one_region_leaves_the_faults_of_the_others() {
    let mut lab = Lab::with(super::topology("stretched"));
    lab.play("isolate region west\n heal in east");
    assert_eq!([2, 3].map(|broker| round_trip(&lab, "late", "west", broker)), [Some(6), None]);
    lab.play("kill all brokers\n reset in east");
    let running =
        lab.node_reports().into_iter().filter(|node| node.process == klamm_lab::internal::ProcessState::Running);
    assert_eq!(Vec::from_iter(running.map(|node| node.id.0)), [2, 101, 102, 103]);
}

#[test]
fn brokers_come_and_go_in_both_clusters() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    assert_eq!(lab.act("add broker in east"), "broker 7 has started in east, and holds no replica yet");
    lab.play(
        "add broker
        wait until settled
        create topic orders replicas=8
        create topic local replicas=7,4 in east
        send 2 records to orders
        wait until records west.orders is 2 in east
        remove broker 4
        expect broker 4 is unregistered
        wait until isr local-0 is 7 in east",
    );
    let brokers =
        lab.clusters().map(|cluster| Vec::from_iter(cluster.own_topology().broker_ids().map(|NodeId(id)| id)));
    assert_eq!(Vec::from_iter(brokers), [vec![1, 2, 3, 8], vec![5, 6, 7]]);
    assert_refused(&mut lab, "reassign orders-0 to 7", "broker 7 is in east");
    assert_refused(&mut lab, "kill broker 7 in west", "broker 7 is in east, not in west");
}

#[test]
fn a_rule_strikes_in_its_region() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    lab.play("create topic orders\n wait until mirror west->east lag is 0\n hold next produce request in east");
    lab.play("send 1 record to orders\n wait until held is 1");
    assert_eq!(lab.interceptions()[0].from, "mirror-west-east");
}
