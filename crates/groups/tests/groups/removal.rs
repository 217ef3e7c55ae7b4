//! Offsets and groups that are deleted, or expire.

use klamm_wire::TopicPartition;

use crate::consumer_driver::*;
use crate::driver::*;

fn delete() -> Delete {
    Delete { group: "g".into() }
}

fn delete_both() -> DeleteOffsets {
    DeleteOffsets { group: "g".into(), partitions: ["orders", "old"].map(|it| TopicPartition::new(it, 0)).into() }
}

/// A group with offsets for `orders`, which its members will read, and for `old`.
fn with_offsets() -> Driver {
    let mut driver = with_orders(1);
    let offsets = vec![position(0, 5), (TopicPartition::new("old", 0), position(0, 5).1)];
    driver.call(Commit { offsets, ..commit(0) }).unwrap();
    driver
}

#[test]
fn only_an_empty_group_is_deleted_and_nothing_of_it_survives_compaction() {
    let mut driver = with_orders(1);
    assert_eq!(driver.call(delete()), Err(ErrorCode::GroupIdNotFound));
    driver.call(Commit { offsets: (0..2000).map(|index| position(index, 1)).collect(), ..commit(0) }).unwrap();
    let [c] = driver.stable([join("c")]);
    assert_eq!(driver.call(delete()), Err(ErrorCode::NonEmptyGroup));
    driver.call(c.leave()).unwrap();
    let mut a = Consumer::new("a").by_pattern("o.*");
    a.beat(&mut driver).unwrap();
    assert_eq!(driver.call(delete()), Err(ErrorCode::NonEmptyGroup));
    a.leave(&mut driver, LEAVE_EPOCH).unwrap();

    driver.story();
    driver.refusing_writes = true;
    assert_eq!((driver.call(delete()), driver.offsets().len()), (Err(ErrorCode::CoordinatorNotAvailable), 2000));
    driver.refusing_writes = false;
    assert_eq!(driver.rests_on(delete()), driver.log_end());
    assert_eq!(driver.story(), ["group g lost 2000 offsets on request", "group g was deleted"]);
    assert_eq!((driver.view(), driver.successor().view()), (None, None));
    assert_eq!(driver.successor_after_compacting(driver.log.len()).log, []);
}

#[test]
fn the_offsets_of_a_topic_that_is_being_read_cannot_be_deleted() {
    assert_eq!(Driver::new().call(delete_both()), Err(ErrorCode::GroupIdNotFound));
    let (mut classic, mut modern, mut workers) = (with_offsets(), with_offsets(), with_offsets());
    classic.stable([Join { protocols: subscription(&[]), ..join("c") }]);
    Consumer::new("a").by_pattern("ord.*").beat(&mut modern).unwrap();
    for mut driver in [classic, modern] {
        assert_eq!(driver.call(delete_both()), Ok(vec![ErrorCode::GroupSubscribedToTopic, ErrorCode::None]));
        assert_eq!(driver.successor().offsets(), ["orders-0 at 5"]);
    }
    workers.stable([Join { protocol_type: "connect".into(), ..join("w") }]);
    assert_eq!(workers.call(delete_both()), Err(ErrorCode::NonEmptyGroup));
}

#[test]
fn offsets_outlive_their_last_reader_by_the_retention_and_then_the_group_goes() {
    for is_classic in [true, false] {
        let (mut driver, mut a) = (with_offsets(), Consumer::new("a"));
        let seat = is_classic.then(|| {
            driver.stable([Join { protocols: subscription(&[]), session_timeout: seconds(45), ..join("c") }])[0].clone()
        });
        for _ in 0..(RETENTION + SWEEP * 2).as_secs() / 40 {
            match &seat {
                Some(seat) => driver.call(seat.heartbeat()).unwrap(),
                None => drop(a.beat(&mut driver).unwrap()),
            }
            driver.wait(seconds(40));
        }
        assert_eq!(driver.offsets(), ["orders-0 at 5"]);

        driver.wait(RETENTION / 2);
        let mut driver = driver.successor();
        driver.wait(RETENTION / 2 - SWEEP);
        assert_eq!(driver.offsets(), ["orders-0 at 5"]);
        driver.wait(SWEEP * 2);
        assert_eq!(
            driver.story(),
            [
                "group g lost 1 offset after offsets.retention.minutes",
                "group g was removed, because it has neither members nor offsets"
            ]
        );
        assert_eq!(driver.successor().view(), None);
    }
}

#[test]
fn without_members_each_offset_expires_by_its_own_commit() {
    let mut driver = with_offsets();
    driver.call(Commit { retention_ms: Some(1000), offsets: vec![position(1, 6)], ..commit(0) }).unwrap();
    driver.wait(RETENTION / 2);
    assert_eq!(driver.offsets(), ["old-0 at 5", "orders-0 at 5"]);
    driver.call(commit(7)).unwrap();
    driver.wait(RETENTION / 2 + SWEEP);
    assert_eq!(driver.offsets(), ["orders-0 at 7"]);
}
