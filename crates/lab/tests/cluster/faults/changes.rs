//! What an administrator does to brokers, topics and settings.

use std::time::Duration;

use klamm_client::ConfigResource;
use klamm_host::Address;
use klamm_lab::internal::{LabError, Target};
use klamm_wire::NodeId;

use crate::faults::machines::{fast, shop};
use crate::harness::*;

#[test]
fn a_broker_is_replaced_without_loss() {
    let mut lab = shop(fast(), &[]);
    lab.play(
        "add broker
         wait until settled
         expect broker 4 is unfenced
         reassign orders-0 to 4,2,3
         wait until replicas orders-0 is 2,3,4
         expect leader orders-0 is 4",
    );
    assert_eq!(lab.act("remove broker 1"), "broker 1 is removed, and held no replica");
    lab.play("reset\n wait until settled\n expect broker 1 is unregistered\n send 1 record to orders from shop");
    lab.play("expect acknowledged is 2\n expect log-end orders-0 on broker 4 is 2\n expect promises kept");
    assert!(
        matches!(lab.attempt("start broker 1"), Err(LabError::Invalid(why)) if why.contains("the brokers are 2,3,4"))
    );
}

#[test]
fn the_replicas_of_a_removed_broker_stay_offline_until_they_are_reassigned() {
    let mut lab = shop(fast(), &[]);
    assert!(lab.act("remove broker 1").ends_with("offline until reassigned: orders-0"));
    lab.play("wait until settled\n expect replicas orders-0 is 1,2,3\n expect isr orders-0 is 2,3");
    lab.play("add broker\n wait until settled\n reassign orders-0 to 2,3,4\n wait until isr orders-0 is 2,3,4");
}

#[test]
fn a_new_broker_has_a_rack_and_an_outside_address_and_meets_the_faults_in_force() {
    let outside = (1..=3).map(|port| Address::new("outside", port)).collect();
    let mut lab = Lab::with(Topology { racks: vec!["a".into(), "b".into()], outside, ..fast() });
    assert!(matches!(lab.attempt("add broker"), Err(LabError::Invalid(why)) if why.contains("no address")));
    (4..=5).for_each(|port| lab.offer_outside_address(Address::new("outside", port)));
    lab.play("add broker rack=c\n wait until settled\n isolate all controllers\n add broker\n wait 5s");
    lab.play("expect broker 5 is unregistered\n heal\n wait until settled");
    let brokers = lab.run(lab.admin().describe_cluster()).unwrap().brokers;
    assert_eq!(Vec::from_iter(brokers.iter().flat_map(|broker| broker.rack.as_deref())), ["a", "b", "a", "c", "a"]);
    assert_eq!(lab.resolve(&Target::Rack("c".into())), Ok(NodeId(4)));
}

#[test]
fn a_move_that_cannot_finish_is_cancelled() {
    let mut lab = shop(Topology { brokers: 4, ..fast() }, &[]);
    lab.play("cut broker 4 broker 1\n reassign orders-0 to 1,2,4\n wait 5s\n expect replicas orders-0 is 1,2,3,4");
    lab.play("cancel reassignment orders-0\n wait until replicas orders-0 is 1,2,3 timeout 1s");
}

#[test]
fn elections_move_leadership() {
    let mut lab = shop(fast(), &[]);
    lab.play(
        "restart broker 1
         wait until settled
         expect leader orders-0 is 2
         elect preferred leader orders-0
         wait until leader orders-0 is 1 timeout 1s
         stop broker 3
         send 1 record to orders from shop
         stop broker 2
         wait until elr orders-0 is 2
         kill broker 1
         start broker 3
         wait until leader orders-0 is none
         wait until broker 3 is unfenced
         elect unclean leader orders-0
         wait until leader orders-0 is 3 timeout 1s
         expect lost is 1
         expect promises kept",
    );
}

#[test]
fn topics_grow_and_shed_records_and_take_new_settings() {
    let mut lab = shop(fast(), &[]);
    lab.play(
        "grow topic orders to 3 partitions
         send 9 records to orders partition 2
         delete records orders-2 before 5
         expect log-start orders-2 is 5
         expect lost is 0
         set topic orders max.message.bytes=1
         wait until settled
         send 1 record to orders from shop
         expect producer shop got MESSAGE_TOO_LARGE
         set cluster log.retention.ms=1000000
         set broker 2 log.retention.ms=2000000
         wait until settled",
    );
    for (broker, wanted) in [(1, "1000000"), (2, "2000000")] {
        let settings = lab.run(lab.admin().describe_configs(ConfigResource::Broker(NodeId(broker)))).unwrap();
        assert_eq!(settings["log.retention.ms"].value.as_deref(), Some(wanted));
    }
}

#[test]
fn an_administrator_gives_up_on_a_broken_cluster_in_time() {
    let mut lab = shop(fast(), &[]);
    let changes =
        ["create topic more", "reassign orders-0 to 2,1", "set cluster log.retention.ms=5", "remove broker 3"];
    for (damage, seconds) in [("kill all controllers", 100), ("pause all brokers", 0)] {
        lab.act(damage);
        for change in &changes[..if seconds > 0 { 4 } else { 3 }] {
            let start = lab.sim().now();
            assert!(matches!(lab.attempt(change), Err(LabError::Failed(_))), "{change}");
            assert!(lab.sim().now() - start <= Duration::from_secs(seconds), "{change}");
        }
    }
    lab.play("reset\n wait until settled\n remove broker 3\n expect broker 3 is unregistered\n remove broker 3");
}
