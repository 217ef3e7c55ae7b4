//! The stated limits, and the filters of a listing.

use std::sync::Arc;

use klamm_transactions::*;
use klamm_wire::{ProducerId, Timestamp, TopicPartition};

use crate::driver::{Driver, idle};

#[test]
fn a_full_shard_refuses_new_ids_until_old_ones_expire() {
    let length = 32_000;
    let record = |number| encode(&format!("{number:0length$}"), Some(&idle(Producer::new(3, 0))));
    let mut driver = Driver::loading((0..MAX_ID_BYTES / length).map(record).collect());
    let mut init = |id: String| {
        driver.ask("init", Init { id: id.into(), timeout_ms: 1, held: None, fresh: Some(ProducerId(7)) });
        driver.take_seen().pop().unwrap()
    };
    assert_eq!(init("x".repeat(length)), "init: PolicyViolation");
    assert_eq!(init("0".repeat(length)), "init: 3/1");
    assert_eq!(init("x".repeat(40_000)), "init: InvalidRequest");
    driver.step("wait 1000000");
    driver.ask("init", Init { id: "x".repeat(length).into(), timeout_ms: 1, held: None, fresh: Some(ProducerId(7)) });
    assert_eq!(driver.take_seen(), ["[Empty 7/0]", "init: 7/0"]);
}

#[test]
fn a_transaction_stops_growing_while_its_record_still_fits() {
    let mut driver = Driver::loading(Vec::new());
    driver.step("init");
    let mut add = |topics: std::ops::Range<usize>| {
        let partitions = topics.map(|topic| TopicPartition::new(&*format!("{topic:0249}"), 0)).collect();
        driver.ask("add", Add { id: "t".into(), producer: Producer::new(7, 0), partitions, version: Version::Two });
        driver.take_seen().pop().unwrap()
    };
    assert_eq!(add(0..2000), "add: ok");
    assert_eq!(add(2000..2100), "add: PolicyViolation");
    driver.step("commit v2 7/0");
    assert_eq!(driver.decisions[0].partitions.len(), 2000);
    assert!(driver.log.iter().all(|record| record.value.as_ref().unwrap().len() <= MAX_PARTITION_BYTES));
}

#[test]
fn only_so_many_requests_wait_for_markers() {
    let mut driver = Driver::loading(Vec::new());
    driver.step("init");
    driver.step("abort v2 7/0");
    (0..MAX_PARKED_REQUESTS).for_each(|_| driver.play("add v2 7/1 a-0"));
    driver.play("add v2 7/1 a-0 => add: ConcurrentTransactions");
    assert_eq!(driver.step("marked").matches("add: ok").count(), MAX_PARKED_REQUESTS);
}

#[test]
fn a_listing_keeps_the_ids_that_pass_every_filter() {
    let open = |id, began| Entry { state: State::Ongoing, began: Timestamp(began), ..idle(Producer::new(id, 0)) };
    let entries = [("idle", idle(Producer::new(1, 0))), ("new", open(2, 999_000)), ("old", open(3, 990_000))];
    let mut driver = Driver::loading(entries.iter().map(|(id, entry)| encode(id, Some(entry))).collect());
    let mut list = |filter: List| {
        driver.ask("list", filter);
        driver.take_seen().concat()
    };
    let ongoing = List { states: Arc::new(["Ongoing".to_owned()].into()), ..List::default() };
    assert_eq!(list(List::default()), "list: idle new old");
    assert_eq!(list(ongoing.clone()), "list: new old");
    assert_eq!(list(List { began_over_ms_ago: Some(1000), ..ongoing.clone() }), "list: old");
    assert_eq!(list(List { producers: Arc::new([ProducerId(1), ProducerId(2)].into()), ..ongoing }), "list: new");
}
