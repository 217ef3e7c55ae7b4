//! Members with a `group.instance.id` (KIP-345).

use klamm_events::GroupState::{PreparingRebalance, Stable};

use crate::driver::*;

fn restart(driver: &mut Driver, join: Join) -> Seat {
    let instance = join.identity.instance.clone();
    let joining = driver.send(join);
    Seat { instance, ..driver.seat(joining) }
}

#[test]
fn a_restart_keeps_the_assignment_and_fences_the_old_process() {
    let mut driver = Driver::new();
    let [_, old] = driver.stable([static_join("a"), static_join("b")]);
    let new = restart(&mut driver, static_join("b"));
    assert_eq!(driver.story(), ["instance b returned to group g as b-3, which fences b-2"]);
    for driver in [&mut driver.successor(), &mut driver] {
        assert_eq!(driver.call(new.sync(&[])).unwrap().assignment, "b");
        assert_eq!(driver.call(old.heartbeat()), Err(ErrorCode::FencedInstanceId));
        assert_eq!(driver.call(old.commit(1)), Err(ErrorCode::FencedInstanceId));
        assert_eq!(driver.state(), (Stable, 2));
    }
}

#[test]
fn a_returning_leader_does_not_assign() {
    let mut driver = Driver::new();
    driver.stable([static_join("a"), static_join("b")]);
    let told = restart(&mut driver, static_join("a")).joined;
    assert!(told.skip_assignment && told.leader == told.member && told.members.len() == 2);
    let untold = restart(&mut driver, Join { can_skip_assignment: false, ..static_join("a") }).joined;
    assert!(!untold.skip_assignment && untold.leader != untold.member && untold.members.is_empty());
}

#[test]
fn a_replacement_that_the_log_refuses_fences_nobody() {
    let mut driver = Driver::new();
    let [a] = driver.stable([static_join("a")]);
    let before = driver.view();
    driver.refusing_writes = true;
    assert_eq!(driver.call(static_join("a")), Err(ErrorCode::CoordinatorNotAvailable));
    assert_eq!((driver.call(a.heartbeat()), driver.view()), (Ok(()), before));
}

#[test]
fn a_static_member_keeps_its_place_through_a_rebalance_that_it_misses() {
    let mut driver = Driver::new();
    driver.stable([Join { session_timeout: seconds(300), ..static_join("a") }]);
    let joining = driver.send(join("b"));
    driver.wait(REBALANCE);
    let b = driver.seat(joining).joined;
    assert_eq!((b.leader, b.members.len()), (b.member, 2));
}

#[test]
fn an_operator_removes_a_member_by_its_instance() {
    let mut driver = Driver::new();
    driver.stable([static_join("a"), static_join("b")]);
    let named =
        |member: &str, instance: &str| (Identity { member: member.into(), instance: Some(instance.into()) }, None);
    let leave = Leave { group: "g".into(), members: vec![named("", "a"), named("", "c"), named("wrong", "b")] };
    assert_eq!(driver.call(leave), Ok(vec![ErrorCode::None, ErrorCode::UnknownMemberId, ErrorCode::FencedInstanceId]));
    assert_eq!(driver.state(), (PreparingRebalance, 1));
}
