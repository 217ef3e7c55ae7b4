//! What a new coordinator makes of the log.

use klamm_events::GroupState::{Empty, PreparingRebalance, Stable};

use crate::driver::*;

#[test]
fn members_carry_on_without_a_rebalance_and_the_silent_get_one_session() {
    let mut driver = Driver::new();
    let [a, _] = driver.stable([join("a"), join("b")]);
    driver.call(a.commit(5)).unwrap();
    let mut next = driver.successor();
    assert_eq!(next.view(), driver.view());
    next.wait_alive(SESSION - seconds(1), &[&a]);
    assert_eq!(next.state(), (Stable, 2));
    next.wait(seconds(1));
    assert_eq!(next.state(), (PreparingRebalance, 1));
}

#[test]
fn a_rebalance_in_progress_starts_again_from_the_last_assignment() {
    let mut driver = Driver::new();
    let [old] = driver.stable([join("a")]);
    let (b, a) = (driver.send(join("b")), driver.send(old.rejoin()));
    let (b, a) = (driver.seat(b), driver.seat(a));
    let mut next = driver.successor();
    assert_eq!(next.call(a.sync(&[])), Err(ErrorCode::IllegalGeneration));
    assert_eq!(next.call(b.sync(&[])), Err(ErrorCode::UnknownMemberId));
    assert_eq!(next.call(old.heartbeat()), Ok(()));
}

#[test]
fn emptiness_reaches_the_log_once_the_log_takes_writes_again() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    driver.refusing_writes = true;
    driver.call(a.leave()).unwrap();
    driver.wait(seconds(3));
    assert_eq!(driver.successor().state(), (Stable, 1));
    driver.refusing_writes = false;
    driver.wait(seconds(1));
    assert_eq!(driver.successor().state(), (Empty, 0));
}

#[test]
fn a_group_loaded_under_a_lower_size_limit_shrinks_to_the_first_who_rejoin() {
    let mut driver = Driver::new();
    let [a, b, c] = driver.stable([join("a"), join("b"), join("c")]);
    let mut next = Driver::loaded(Settings { group_max_size: 2, ..settings() }, driver.log);
    next.wait(seconds(1));
    let (first, _) = (next.send(c.rejoin()), next.send(b.rejoin()));
    assert_eq!(next.call(a.rejoin()), Err(ErrorCode::GroupMaxSizeReached));
    assert_eq!((next.seat(first).joined.generation, next.state().1), (2, 2));
}
