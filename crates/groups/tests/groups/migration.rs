//! Groups that change their protocol.

use bytes::Bytes;
use klamm_events::GroupState;

use crate::consumer_driver::*;
use crate::driver::*;

/// A classic group whose one member, `c`, has this assignment.
fn classic(driver: &mut Driver, owned: &[i32], share: Bytes) -> Seat {
    let joining = driver.send(Join { protocols: subscription(owned), ..join("c") });
    driver.wait(seconds(3));
    let seat = driver.seat(joining);
    driver.call(SyncAssignment { assignments: vec![(seat.joined.member.clone(), share)], ..seat.sync(&[]) }).unwrap();
    driver.story();
    seat
}

/// What a cooperative consumer does when it is told to rejoin.
#[track_caller]
fn rejoin(driver: &mut Driver, seat: &mut Seat, owned: &[i32]) -> Vec<i32> {
    assert_eq!(driver.call(seat.heartbeat()), Err(ErrorCode::RebalanceInProgress));
    let joining = driver.send(Join { protocols: subscription(owned), ..seat.rejoin() });
    *seat = driver.seat(joining);
    assigned(driver.call(seat.sync(&[])).unwrap())
}

#[test]
fn an_empty_group_takes_the_protocol_of_whoever_comes_and_keeps_its_offsets() {
    let mut driver = with_orders(1);
    driver.change_settings(|settings| settings.consumer.migration = Migration { upgrade: false, downgrade: false });
    driver.call(commit(5)).unwrap();
    let mut a = Consumer::new("a");
    a.beat(&mut driver).unwrap();
    assert_eq!(
        driver.call(Join { protocols: subscription(&[]), ..join("c") }),
        Err(ErrorCode::InconsistentGroupProtocol)
    );
    a.leave(&mut driver, LEAVE_EPOCH).unwrap();
    assert_eq!(driver.call(Join { protocols: vec![], ..join("c") }), Err(ErrorCode::InconsistentGroupProtocol));
    assert_eq!((driver.kind(), driver.successor().kind()), ("consumer", "consumer"));

    let c = classic(&mut driver, &[], assignment(&[0], None));
    assert_eq!((driver.kind(), driver.successor().kind()), ("classic", "classic"));
    let refused = driver.call(a.heartbeat()).unwrap().unwrap_err();
    assert!(refused.code == ErrorCode::GroupIdNotFound && refused.reason.contains("group.consumer.migration.policy"));
    driver.call(c.leave()).unwrap();
    assert_eq!(a.beat(&mut driver), Ok((2, vec![0])));
    assert_eq!(driver.successor().offsets(), ["orders-0 at 5"]);
}

#[test]
fn a_running_group_is_upgraded_and_downgraded_and_no_partition_is_shared_on_the_way() {
    let mut driver = with_orders(4);
    let (mut c, mut a) = (classic(&mut driver, &[], assignment(&[0, 1, 2, 3], None)), Consumer::new("a"));
    assert_eq!(a.beat(&mut driver), Ok((2, vec![])));
    assert_eq!(driver.story()[0], "group g now uses the consumer protocol");
    let mut driver = driver.successor();
    assert_eq!(driver.call(Commit { kind: CommitKind::WithGenerations, ..c.commit(5) }), Ok(vec![ErrorCode::None]));
    assert_eq!(rejoin(&mut driver, &mut c, &[0, 1, 2, 3]), [0, 1]);
    assert_eq!(a.beat(&mut driver), Ok((2, vec![])));
    assert_eq!(rejoin(&mut driver, &mut c, &[0, 1]), [0, 1]);
    assert_eq!((a.beat(&mut driver), driver.call(c.heartbeat())), (Ok((2, vec![2, 3])), Ok(())));
    assert_eq!(driver.consumers().members.iter().map(|it| it.is_classic).collect::<Vec<_>>(), [false, true]);

    a.leave(&mut driver, LEAVE_EPOCH).unwrap();
    driver.wait(seconds(1));
    assert_eq!(driver.story().last().unwrap(), "group g is rebalancing, because only classic members are left");
    let mut driver = driver.successor();
    driver.wait(seconds(1));
    assert_eq!((driver.kind(), driver.call(c.heartbeat())), ("classic", Err(ErrorCode::RebalanceInProgress)));
    let joining = driver.send(Join { protocols: subscription(&[0, 1]), ..c.rejoin() });
    assert_eq!(driver.seat(joining).joined.leader, c.joined.member);
}

#[test]
fn an_upgrade_waits_for_what_a_cooperative_member_has_yet_to_give_up_and_answers_parked_joins() {
    let mut driver = with_orders(4);
    classic(&mut driver, &[0, 1, 2, 3], assignment(&[0, 1], None));
    let parked = driver.send(Join { protocols: subscription(&[]), ..join("d") });
    assert_eq!(Consumer::new("a").beat(&mut driver), Ok((3, vec![])));
    assert_eq!(driver.reply(parked), Err(ErrorCode::RebalanceInProgress));
}

#[test]
fn a_classic_member_that_does_not_rejoin_is_removed() {
    let mut driver = with_orders(2);
    let (c, mut a) = (classic(&mut driver, &[], assignment(&[0, 1], None)), Consumer::new("a"));
    for _ in 0..2 {
        assert_eq!(a.beat(&mut driver), Ok((2, vec![])));
        driver.wait_alive(REBALANCE / 2, &[&c]);
    }
    assert_eq!(a.beat(&mut driver), Ok((3, vec![0, 1])));
}

#[test]
fn a_group_whose_assignor_passes_data_of_its_own_stays_classic() {
    let mut driver = with_orders(1);
    classic(&mut driver, &[], assignment(&[0], Some("tasks".into())));
    assert_eq!(Consumer::new("a").beat(&mut driver), Err(ErrorCode::GroupIdNotFound));
    assert_eq!((driver.kind(), driver.state(), driver.story()), ("classic", (GroupState::Stable, 1), vec![]));
}
