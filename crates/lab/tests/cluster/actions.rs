//! The actions and audit counts that the tests of replication do not reach.

use std::time::Duration;

use klamm_events::View;
use klamm_lab::internal::LabError;

use crate::harness::*;
use crate::replication::orders;

#[test]
fn the_coordinator_of_a_group_is_the_broker_that_holds_it() {
    let mut lab = orders(Topology::default(), "");
    assert!(matches!(lab.attempt("kill coordinator a"), Err(LabError::Failed(_))));
    for group in ["a", "b", "c", "a-name-whose-hash-overflows"] {
        lab.add_consumer(group, "orders", &[]);
        lab.act(&format!("wait until consumer {group} caught-up"));
        let holds = |(_, view): &(String, View)| matches!(view, View::Group(view) if &*view.group == group);
        let (holder, _) = lab.views().into_iter().find(holds).unwrap();
        assert_eq!(holder, format!("broker {}", lab.coordinator(group)));
    }
}

#[test]
fn a_delay_holds_for_later_clients_too_and_ends_with_heal() {
    let mut lab = orders(Topology::default(), "");
    lab.act("slow broker 1 500ms");
    lab.add_producer("later", None, &[("acks", "1")]);
    lab.act("send 1 record to orders from later");
    let time_to_send = |lab: &mut Lab| {
        let start = lab.sim().now();
        lab.act("send 1 record to orders from later");
        lab.sim().now() - start
    };
    assert!(time_to_send(&mut lab) >= Duration::from_secs(1));
    lab.act("heal");
    assert!(time_to_send(&mut lab) < Duration::from_millis(500));
}

#[test]
fn a_consumer_that_stops_without_committing_is_given_its_records_again() {
    for (commits, redelivered) in [("true", 0), ("false", 10)] {
        let mut lab = orders(Topology::default(), "");
        lab.add_consumer("reader", "orders", &[("enable.auto.commit", commits)]);
        lab.play(&format!(
            "wait until consumer reader caught-up
             stop consumer reader
             send 5 records to orders
             start consumer reader
             wait until consumer reader caught-up
             expect delivered is 15
             expect redelivered is {redelivered}"
        ));
    }
}

#[test]
fn a_topic_that_is_deleted_and_made_again_has_lost_nothing() {
    let mut lab = orders(Topology::default(), "");
    lab.play("delete topic orders\n create topic orders\n send 2 records to orders from hasty");
    lab.play("expect acknowledged is 12\n expect lost is 0");
    assert_eq!(lab.values("orders-0"), ["hasty 0", "hasty 1"]);
    lab.assert_promises_kept();
}

#[test]
fn an_action_on_what_does_not_exist_is_refused_and_changes_nothing() {
    let mut lab = orders(Topology::default(), "");
    let trace = lab.sim().trace_hash();
    let cases = [
        ("kill broker 4", "the brokers are 1 to 3"),
        ("kill controller 4", "the controllers are 1 to 3"),
        ("kill leader order-0", "did you mean \"orders\"?"),
        ("send 1 record to orders partition 1", "there is no partition orders-1"),
        ("cut client hastey broker 1", "did you mean \"hasty\"?"),
        ("cut broker 1 leader orders-0", "both ends of the link are broker 1"),
        ("create topic more replicas=1,9", "there is no broker 9"),
        ("wait until consumer nobody caught-up", "there are no consumers"),
    ];
    for (action, advice) in cases {
        let outcome = lab.attempt(action);
        assert!(matches!(&outcome, Err(LabError::Invalid(why)) if why.contains(advice)), "{action}: {outcome:?}");
    }
    assert_eq!(lab.sim().trace_hash(), trace);
}

#[test]
fn no_loss_cannot_be_expected_of_a_partition_without_a_leader() {
    let mut lab = Lab::new();
    lab.play(
        "create topic orders replicas=1,2,3\n send 3 records to orders\n kill broker 1\n expect lost is at least 0",
    );
    let instead = lab.verify(&"lost is 0".parse().unwrap()).unwrap_err();
    assert!(instead.contains("no running broker leads orders-0, so its records are pending"), "{instead}");
    lab.play("wait until settled\n expect lost is 0");
}

#[test]
fn a_wait_that_fails_names_the_likely_slip() {
    let mut lab = Lab::new();
    lab.play("create topic orders\n send 3 records to orders\n add consumer late topic=orders");
    let mut failure = |wait: &str| lab.attempt(&format!("wait until {wait} timeout 10s")).unwrap_err().to_string();
    assert!(failure("acknowledged is 2").contains("`at least 2` would hold"));
    assert!(failure("consumer late received 3").contains("auto.offset.reset: earliest"));
}
