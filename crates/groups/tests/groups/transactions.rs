//! Offsets that wait for a transaction's marker.

use klamm_wire::ProducerId;
use klamm_wire::batch::Outcome;

use crate::consumer_driver::*;
use crate::driver::*;

fn within(producer: i64, commit: Commit) -> Commit {
    Commit { kind: CommitKind::InTransaction(ProducerId(producer)), ..commit }
}

fn end(producer: i64, outcome: Outcome) -> EndTransaction {
    EndTransaction { producer: ProducerId(producer), outcome }
}

/// Checks the offset of `orders-0` and whether another is pending, here and on a coordinator that takes over.
#[track_caller]
fn check(driver: &mut Driver, offset: Option<i64>, is_unstable: bool) {
    let fetch = FetchOffsets { partitions: Some(vec![position(0, 0).0]), ..fetch_all() };
    for found in [driver.call(fetch.clone()).unwrap(), driver.successor().call(fetch).unwrap()] {
        assert_eq!(found.committed.first().map(|(_, it)| it.position.offset.0), offset);
        assert_eq!(!found.unstable.is_empty(), is_unstable);
    }
}

#[test]
fn an_offset_counts_once_its_marker_is_in_the_log_whichever_coordinator_gets_that() {
    let mut driver = Driver::new();
    driver.call(within(1, commit(5))).unwrap();
    check(&mut driver, None, true);
    driver.call(end(1, Outcome::Abort)).unwrap();
    check(&mut driver, None, false);
    assert_eq!(driver.view(), None);

    driver.call(within(1, commit(6))).unwrap();
    let mut driver = driver.successor();
    driver.refusing_writes = true;
    assert_eq!(driver.call(end(1, Outcome::Commit)), Err(ErrorCode::CoordinatorNotAvailable));
    driver.refusing_writes = false;
    driver.call(end(2, Outcome::Commit)).unwrap();
    check(&mut driver, None, true);
    assert_eq!(driver.rests_on(end(1, Outcome::Commit)), driver.log_end());
    assert_eq!(driver.rests_on(fetch_all()), driver.log_end());
    check(&mut driver, Some(6), false);
    assert_eq!(driver.story(), ["group g committed orders-0 at 6"]);
}

#[test]
fn the_later_record_wins_whenever_its_transaction_ends() {
    let mut driver = Driver::new();
    for commit in [within(1, commit(1)), commit(2), within(2, commit(3)), within(3, commit(4))] {
        driver.call(commit).unwrap();
    }
    for (producer, offset) in [(1, 2), (3, 4), (2, 4)] {
        driver.call(end(producer, Outcome::Commit)).unwrap();
        check(&mut driver, Some(offset), producer != 2);
    }
}

#[test]
fn a_pending_offset_does_not_expire_but_goes_with_its_group() {
    let mut driver = Driver::new();
    driver.call(commit(1)).unwrap();
    driver.call(within(1, commit(2))).unwrap();
    driver.wait(RETENTION * 2);
    check(&mut driver, Some(1), true);
    driver.call(Delete { group: "g".into() }).unwrap();
    driver.call(end(1, Outcome::Commit)).unwrap();
    check(&mut driver, None, false);
}

#[test]
fn a_producer_that_names_a_member_is_fenced_with_it() {
    let mut driver = Driver::new();
    assert_eq!(driver.call(within(1, Commit { generation: 1, ..commit(1) })), Err(ErrorCode::IllegalGeneration));
    let [a] = driver.stable([join("a")]);
    let errors =
        [commit(1), a.commit(1), Commit { generation: 7, ..a.commit(1) }, Commit { generation: 1, ..commit(1) }]
            .map(|commit| driver.call(within(1, commit)).err());
    assert_eq!(errors, [None, None, Some(ErrorCode::IllegalGeneration), Some(ErrorCode::UnknownMemberId)]);

    let mut driver = with_orders(4);
    let [a, _] = pair(&mut driver, ["a", "b"].map(Consumer::new));
    let errors = [commit(1), a.commit(0, 2), a.commit(3, 2)].map(|commit| driver.call(within(1, commit)).err());
    assert_eq!(errors, [None, None, Some(ErrorCode::IllegalGeneration)]);
}
