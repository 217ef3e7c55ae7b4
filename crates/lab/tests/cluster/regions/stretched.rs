//! One cluster over several regions.

use klamm_lab::internal::LabError;

use super::{assert_refused, topology};
use crate::harness::{Lab, Topology};

#[test]
fn a_write_crosses_regions_and_survives_the_loss_of_one() {
    let mut lab = Lab::with(topology("stretched"));
    let racks = Vec::from_iter(lab.node_reports().into_iter().filter_map(|node| node.rack));
    assert_eq!(racks, ["west", "east", "north"]);
    lab.play("create topic orders replicas=1,2,3\n add producer shop in west\n add producer far in east");
    for (name, round_trips) in [("shop", 1), ("far", 2)] {
        lab.play(&format!("send 1 record to orders from {name}\n").repeat(3));
        assert_eq!(lab.producer_report(name).unwrap().latencies[0].as_millis() / 60, round_trips);
    }
    lab.play(
        "power-off region west
        expect producer shop is killed
        send 1 record to orders from far
        wait until settled
        expect records orders is 7
        kill follower orders-0 in north
        wait until isr orders-0 is 2
        expect promises kept",
    );
}

#[test]
fn two_sites_outlive_one_only_with_a_tie_breaker() {
    for (regions, survives) in [(vec![], true), (vec!["west", "west", "east"], false)] {
        let controller_regions = regions.into_iter().map(str::to_owned).collect();
        let mut lab = Lab::with(Topology { controller_regions, ..topology("two-sites") });
        lab.play("create topic orders replicas=1,2,3,4\n kill region west");
        let outcome = lab.attempt("wait until isr orders-0 is 2,4 timeout 20s");
        assert!(matches!((survives, &outcome), (true, Ok(_)) | (false, Err(LabError::Failed(_)))), "{outcome:?}");
    }
}

#[test]
fn a_new_broker_goes_to_the_next_site_unless_it_names_one() {
    let mut lab = Lab::with(topology("two-sites"));
    lab.play("add broker\n add broker in west\n add broker rack=north\n wait until settled");
    let racks = Vec::from_iter(lab.node_reports().into_iter().filter_map(|node| node.rack));
    assert_eq!(racks[4..], ["west", "west", "north"]);
    assert_refused(&mut lab, "add broker rack=a", "there is no region \"a\"");
    assert_refused(&mut lab, "fail over", "a stretched cluster has no standby");
    assert_refused(&mut lab, "create topic t in east", "remove `in east`");
}
