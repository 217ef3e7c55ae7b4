//! `active-active`: each region owns a prefix, and has a read-only copy of the other's.

use super::{client, two_clusters, values};
use crate::harness::Lab;

const BOTH: &str = "topic=west.orders,east.orders commit=after auto.offset.reset=earliest";

fn both_regions() -> Lab {
    let mut lab = Lab::with(two_clusters("active-active"));
    lab.play(
        "create topic west.orders
        create topic east.orders in east
        send 3 records to west.orders in west
        send 2 records to east.orders in east
        wait until mirror west->east lag is 0
        wait until mirror east->west lag is 0",
    );
    lab
}

#[track_caller]
fn assert_copy_is_read_only(lab: &mut Lab, topic: &str, region: &str) {
    lab.act(&format!("send 1 record to {topic} in {region}"));
    lab.expect(&format!("producer producer-{region} got TOPIC_AUTHORIZATION_FAILED"));
}

#[test]
fn only_the_mirror_writes_to_a_copy() {
    let mut lab = both_regions();
    assert_copy_is_read_only(&mut lab, "west.orders", "east");
    assert_copy_is_read_only(&mut lab, "east.orders", "west");
    for (partition, count) in [("west.orders-0", 3), ("east.orders-0", 2)] {
        assert_eq!(values(&lab, "west", partition).len(), count);
        assert_eq!(values(&lab, "west", partition), values(&lab, "east", partition));
    }
    lab.assert_promises_kept();
}

#[test]
fn a_region_that_was_wiped_gets_its_copy_and_its_acls_again() {
    let mut lab = both_regions();
    lab.play("wipe region east\n wait 5s\n reset\n wait until settled\n wait until records west.orders is 3 in east");
    assert_copy_is_read_only(&mut lab, "west.orders", "east");
}

#[test]
fn clients_that_fail_over_write_under_the_other_prefix() {
    let mut lab = both_regions();
    lab.play(&format!(
        "add producer shop topic=east.orders rate=0 in east
        add consumer billing {BOTH} in east
        wait until mirror east->west checkpoint billing east.orders-0 is 2
        kill region east
        fail over to west
        wait until consumer billing caught-up"
    ));
    // No checkpoint leads from a copy back to its original.
    lab.expect("consumer billing received 8");
    assert_eq!(client(&lab, "shop").outputs, ["west.orders".into()]);
    assert_eq!(client(&lab, "producer-east").region, Some("east"));
    lab.play("set producer shop rate=10\n wait until producer shop acknowledged at least 1\n reset\n wait until settled\n fail back");
    let shop = client(&lab, "shop");
    assert_eq!((shop.outputs, shop.rate), (vec!["east.orders".into()], 10));
    lab.play("wait until records east.orders is at least 3 in west\n expect promises kept");
}

#[test]
fn a_group_of_both_regions_keeps_its_offsets_in_each() {
    let mut lab = both_regions();
    lab.play(&format!(
        "add consumer ada {BOTH} group.id=billing
        add consumer ben {BOTH} group.id=billing in east
        wait until consumer ben caught-up
        stop consumer ben
        send 4 records to west.orders in west
        wait until mirror west->east checkpoint billing west.orders-0 is 7
        fail over
        wait until consumer ada caught-up
        expect consumer ada received 13"
    ));
}
