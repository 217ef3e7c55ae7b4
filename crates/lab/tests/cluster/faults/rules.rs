//! Rules that strike one request or reply.

use std::time::Duration;

use klamm_events::Event;
use klamm_lab::internal::Pending;

use crate::faults::machines::{fast, shop, time_of};
use crate::harness::*;

const NO_RETRY: [(&str, &str); 2] = [("enable.idempotence", "false"), ("retries", "0")];
const SEND: &str = "send 1 record to orders from shop";

fn begin(lab: &mut Lab, action: &str) -> Pending {
    lab.begin(&action.parse().unwrap()).unwrap()
}

/// A broker other than the transactions' coordinator, and replicas that it leads.
fn away_from_the_coordinator(lab: &Lab) -> (i32, &'static str) {
    if lab.holds(&"leader __transaction_state-0 is 2".parse().unwrap()) { (3, "3,1,2") } else { (2, "2,3,1") }
}

#[test]
fn a_struck_request_is_not_stored_and_a_struck_reply_is() {
    let cases = [
        ("drop next produce request", 1, "unknown is 1"),
        ("drop next produce reply", 2, "unknown is 1"),
        ("fail next produce request with NOT_ENOUGH_REPLICAS", 1, "refused is 1"),
        ("fail next produce request with MESSAGE_TOO_LARGE", 1, "producer shop got MESSAGE_TOO_LARGE"),
        ("fail next produce reply with REQUEST_TIMED_OUT", 2, "unknown is 1"),
    ];
    for (rule, stored, outcome) in cases {
        let mut lab = shop(fast(), &NO_RETRY);
        lab.play(&format!("{rule}\n {SEND}\n expect {outcome}\n expect log-end orders-0 is {stored}"));
        lab.play(&format!("{SEND}\n expect acknowledged is 2\n expect intercepted is 1\n expect promises kept"));
    }
}

#[test]
fn a_rule_counts_only_the_messages_between_its_ends() {
    let mut lab = shop(fast(), &NO_RETRY);
    lab.add_producer("other", None, &NO_RETRY);
    lab.play("drop 2nd produce request from client shop\n drop next produce request to broker 2");
    lab.play(&format!("send 1 record to orders from other\n {SEND}\n expect intercepted is 0\n {SEND}\n {SEND}"));
    assert_eq!(lab.values("orders-0"), ["shop 0", "other 0", "shop 1", "shop 3"]);
    let told: Vec<String> = lab.interceptions().into_iter().map(|it| it.told).collect();
    assert_eq!(told, ["the produce request from client shop to broker 1 is lost with its connection"]);
}

#[test]
fn rules_that_are_due_together_take_turns_and_heal_withdraws_the_rest() {
    let mut lab = shop(fast(), &[("enable.idempotence", "false")]);
    lab.play(&format!("drop next produce reply\n drop next produce reply\n hold 4th produce reply\n {SEND}"));
    lab.play(&format!("expect log-end orders-0 is 4\n heal\n {SEND}\n expect intercepted is 2"));
}

#[test]
fn a_failed_request_keeps_its_place_among_pipelined_ones() {
    let mut lab = shop(fast(), &[("batch.size", "1"), ("linger.ms", "0")]);
    lab.play("fail 3rd produce request with NOT_LEADER_OR_FOLLOWER\n send 10 records to orders from shop");
    assert_eq!(lab.values("orders-0"), Vec::from_iter((0..=10).map(|number| format!("shop {number}"))));
    lab.play("expect intercepted is 1\n expect promises kept");
}

#[test]
fn a_delay_strikes_one_message_even_the_reply_to_a_fetch_that_already_waits() {
    let mut lab = shop(Topology::default(), &[]);
    lab.act("delay next fetch reply to broker 2 by 2s");
    assert!(time_of(&mut lab, SEND) >= Duration::from_secs(2));
    assert!(time_of(&mut lab, SEND) < Duration::from_secs(1));
}

#[test]
fn a_held_write_lands_after_its_producer_has_given_up_or_died() {
    let patience = [("request.timeout.ms", "500"), ("delivery.timeout.ms", "1000")];
    let endings: [fn(&mut Lab); 4] = [
        |lab| drop(lab.act("wait until producer shop failed 1")),
        |lab| drop(lab.act("disconnect client shop")),
        |lab| lab.sim().machine("shop").kill(),
        |lab| _ = lab.sim().machine("shop").power_off(),
    ];
    for end in endings {
        let mut lab = shop(fast(), &[NO_RETRY, patience].concat());
        lab.act("hold next produce request");
        let _sending = begin(&mut lab, SEND);
        lab.act("wait until held is 1");
        end(&mut lab);
        lab.play("wait 5s\n send 1 record to orders\n release\n wait until high-watermark orders-0 is 3 timeout 1s");
        assert_eq!(lab.values("orders-0"), ["shop 0", "producer 0", "shop 1"]);
        lab.play("expect held is 0\n expect promises kept");
    }
}

#[test]
fn a_late_write_of_a_dead_producer_has_time_to_be_verified_and_is_refused_after_its_transaction() {
    for (meanwhile, end) in [("wait 1s", 2), ("restart producer shop\n wait 5s", 1)] {
        let mut lab = Lab::with(fast());
        lab.add_producer("shop", None, &[("transactional.id", "t")]);
        lab.play("create topic first\n send 1 record to first");
        let (_, replicas) = away_from_the_coordinator(&lab);
        lab.play(&format!(
            "create topic orders replicas={replicas}
             send 1 record to orders
             begin transaction shop
             hold next produce request from client shop
             {SEND} without waiting
             wait until held is 1
             kill producer shop
             {meanwhile}
             release
             wait 1s
             expect log-end orders-0 is {end}
             expect last-stable-offset orders-0 is 1"
        ));
    }
}

#[test]
fn a_held_commit_ends_the_transaction_of_a_dead_producer_and_a_held_marker_keeps_it_open() {
    let mut lab = shop(fast(), &[]);
    let producer = lab.producer("teller", &[("transactional.id", "t")]);
    lab.run(producer.init_transactions()).unwrap();
    // A coordinator writes its own markers without a request.
    let (far, replicas) = away_from_the_coordinator(&lab);
    lab.play(&format!("create topic out replicas=1,2,3\n create topic far replicas={replicas}"));
    lab.run(async {
        producer.begin_transaction().unwrap();
        for topic in ["out", "far"] {
            producer.send(klamm_client::Record::new(topic).value("x")).await.unwrap();
        }
    });
    lab.act("hold next end-txn request to transaction-coordinator t");
    lab.act(&format!("hold next write-txn-markers request to broker {far}"));
    assert!(lab.sim().block_on(Duration::from_secs(1), producer.commit_transaction()).is_err());
    lab.sim().machine("teller").kill();
    lab.play("wait 1s\n expect held is 1\n expect last-stable-offset out-0 is 0\n release");
    lab.play(
        "wait until last-stable-offset out-0 is 2 timeout 1s\n wait 100ms\n expect held is 1\n expect last-stable-offset far-0 is 0",
    );
    assert!(!lab.holds(&"stable".parse().unwrap()));
    lab.play("heal\n wait until stable timeout 1s");
}

#[test]
fn the_isr_change_of_a_dead_leader_reaches_the_controller_which_refuses_it_once_it_is_stale() {
    for (meanwhile, isr) in [("wait 100ms", "1,2"), ("wait until leader orders-0 is 2", "2,3")] {
        let mut lab = shop(fast(), &[]);
        lab.play("hold next alter-partition request from broker 1\n cut broker 1 broker 3");
        let _sending = begin(&mut lab, SEND);
        lab.play(&format!("wait until held is 1\n kill broker 1\n {meanwhile}\n expect held is 1"));
        lab.play(&format!("release\n wait 100ms\n expect isr orders-0 is {isr}"));
    }
}

#[test]
fn the_cluster_outlives_a_rule_on_each_request_between_nodes() {
    let mut lab = shop(fast(), &[]);
    let rules = [
        "fail next broker-registration request with NOT_CONTROLLER",
        "fail next broker-heartbeat reply with NOT_CONTROLLER",
        "fail next metadata-fetch request with NOT_CONTROLLER",
        "fail next alter-partition request with INELIGIBLE_REPLICA",
        "fail next allocate-producer-ids request with STALE_BROKER_EPOCH",
        "fail next fetch request from all brokers with FENCED_LEADER_EPOCH",
        "drop next quorum-append reply",
        "delay next vote request by 50ms",
    ];
    lab.play(&rules.join("\n"));
    lab.play("kill active controller\n wait 3s\n restart all brokers\n wait until settled\n send 1 record to orders");
    lab.play(&format!("expect intercepted is {}\n expect acknowledged is 2\n expect promises kept", rules.len()));
    let undecodable = |event: &Event| event.to_string().contains("malformed");
    assert!(!lab.events().iter().any(undecodable));
}

#[test]
fn a_consumer_rides_out_an_error_for_each_of_its_requests() {
    let mut lab = shop(fast(), &[]);
    let rules = [
        "metadata reply with LEADER_NOT_AVAILABLE",
        "find-coordinator request with COORDINATOR_NOT_AVAILABLE",
        "join-group request with NOT_COORDINATOR",
        "sync-group reply with REBALANCE_IN_PROGRESS",
        "offset-fetch request with COORDINATOR_LOAD_IN_PROGRESS",
        "list-offsets request with OFFSET_NOT_AVAILABLE",
        "fetch reply with NOT_LEADER_OR_FOLLOWER",
        "heartbeat request with REBALANCE_IN_PROGRESS",
        "offset-commit request with NOT_COORDINATOR",
    ];
    rules.iter().for_each(|rule| drop(lab.act(&format!("fail next {rule}"))));
    lab.expect("committed billing orders-0 is none");
    lab.add_consumer("billing", "orders", &[]);
    lab.play(&format!("wait until committed billing orders-0 is 1\n wait until intercepted is {}", rules.len()));
    assert!(!lab.holds(&"committed billing orders-0 is none".parse().unwrap()));
}

#[test]
fn a_rule_that_never_strikes_leaves_the_records_as_they_were() {
    let mut lab = shop(fast(), &[]);
    lab.play("hold next end-txn request\n send 5000 records to orders from shop\n expect acknowledged is 5001");
    lab.play("expect intercepted is 0\n expect promises kept");
}
