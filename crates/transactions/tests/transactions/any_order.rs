//! Whatever is asked in whatever order, through refused writes and failovers, the promises hold.

use std::collections::BTreeMap;

use klamm_transactions::{Producer, State, Version, decode, encode};
use proptest::prelude::*;

use crate::driver::{Driver, idle};

/// `P` stands for the latest producer in the log, a few epochs back.
const STEPS: &[&str] = &[
    "init",
    "init P",
    "add v1 P a-0",
    "add v2 P a-1",
    "add v2 P b-0",
    "verify P a-0",
    "commit v1 P",
    "commit v2 P",
    "abort v1 P",
    "abort v2 P",
    "marked",
    "marked",
    "marked a-0",
    "wait 60",
    "wait 70000",
    "refuse",
    "accept",
    "accept",
    "failover",
];

proptest! {
    #[test]
    fn a_decision_is_final_and_every_request_is_answered(
        first_epoch in prop_oneof![Just(0), Just(32764)],
        steps in prop::collection::vec((prop::sample::select(STEPS), prop::sample::select(&[0, 0, 0, 1, 2][..])), 0..60),
    ) {
        let mut driver = Driver::loading(vec![encode("t", Some(&idle(Producer::new(3, first_epoch))))]);
        let entries = |driver: &Driver| Vec::from_iter(driver.log.iter().filter_map(|record| decode(record).unwrap()?.1));
        for (step, back) in steps {
            let Producer { id, epoch } = entries(&driver).pop().unwrap().producer;
            driver.step(&step.replace('P', &format!("{id}/{}", (epoch.0 - back).max(0))));
        }
        for step in ["accept", "wait 70000", "marked", "wait 200"] {
            driver.step(step);
        }
        prop_assert_eq!(Vec::from_iter(driver.waiting.values()), ["sender"]);

        let entries = entries(&driver);
        prop_assert!(matches!(entries.last().unwrap().state, State::Empty | State::Complete(_)));
        for (before, after) in entries.iter().zip(&entries[1..]) {
            prop_assert!((before.producer.id, before.producer.epoch) <= (after.producer.id, after.producer.epoch));
            prop_assert!(after.producer.epoch <= Producer::LAST_EPOCH || matches!(after.state, State::Prepare(_)));
            match before.state {
                State::Ongoing => prop_assert!(after.partitions.is_superset(&before.partitions)),
                State::Prepare(outcome) => prop_assert_eq!(after.state, State::Complete(outcome)),
                _ => prop_assert!(!matches!(after.state, State::Complete(_))),
            }
        }
        let mut markers = BTreeMap::new();
        for decision in driver.decisions.iter().filter(|decision| decision.version == Version::Two) {
            let said = (decision.outcome, &decision.partitions);
            prop_assert_eq!(*markers.entry((decision.producer.id, decision.producer.epoch)).or_insert(said), said);
        }
    }
}
