//! Joining, syncing, leaving and timing out.

use klamm_events::GroupState::{CompletingRebalance, Empty, PreparingRebalance, Stable};

use klamm_shard::Shard;

use crate::driver::*;

#[test]
fn a_group_from_its_first_member_to_its_last() {
    let mut driver = Driver::new();
    let joining = driver.send(join("a"));
    driver.wait(seconds(3));
    let a = driver.seat(joining);
    driver.call(a.sync(&[(&a, "all")])).unwrap();

    let joining = driver.send(join("b"));
    assert_eq!(driver.call(a.heartbeat()), Err(ErrorCode::RebalanceInProgress));
    let rejoining = driver.send(a.rejoin());
    let (a, b) = (driver.seat(rejoining), driver.seat(joining));
    assert_eq!((a.joined.members.len(), b.joined.members.len()), (2, 0), "only the leader sees the members");
    let syncing = driver.send(b.sync(&[(&b, "a follower's wish")]));
    assert!(driver.is_waiting(&syncing));
    assert_eq!(driver.call(a.sync(&[(&b, "all")])).unwrap().assignment, "");
    assert_eq!(driver.reply(syncing).unwrap().assignment, "all");

    assert_eq!(driver.call(a.leave()), Ok(vec![ErrorCode::None]));
    driver.wait(SESSION);
    assert_eq!(
        driver.story(),
        [
            "member a-1 joined group g",
            "group g is rebalancing, because member a-1 joined",
            "group g formed generation 1 with 1 member, protocol range and leader a-1",
            "group g is stable in generation 1 with 1 member",
            "member b-2 joined group g",
            "group g is rebalancing, because member b-2 joined",
            "group g formed generation 2 with 2 members, protocol range and leader a-1",
            "group g is stable in generation 2 with 2 members",
            "group g lost member a-1, which left",
            "group g is rebalancing, because member a-1 left",
            "group g lost member b-2, which sent no heartbeat for 10000 ms",
            "group g is empty in generation 3",
        ]
    );
    driver.wait(SWEEP);
    assert_eq!(driver.groups.next_deadline(), None, "a group that is gone costs no timer");
}

#[test]
fn the_first_rebalance_waits_for_as_long_as_members_keep_coming() {
    let mut driver = Driver::new();
    let first = driver.send(join("a"));
    driver.wait(seconds(2));
    driver.send(join("b"));
    driver.wait(seconds(3));
    assert!(driver.is_waiting(&first));
    driver.wait(seconds(1));
    assert_eq!(driver.seat(first).joined.members.len(), 2);
}

#[test]
fn a_newer_client_is_given_its_id_before_it_counts_as_a_member() {
    let mut driver = Driver::new();
    let asking = Join { accepts_id_first: true, ..join("a") };
    let Ok(JoinOutcome::IdRequired(member)) = driver.call(asking.clone()) else { panic!("no id was offered") };
    assert_eq!(driver.state(), (Empty, 0));
    let joining = driver.send(Join { identity: Identity { member: member.clone(), instance: None }, ..asking });
    driver.wait(seconds(3));
    assert_eq!(driver.seat(joining).joined.member, member);
}

#[test]
fn an_unused_id_expires_and_leaves_no_group_behind() {
    let mut driver = Driver::new();
    let asking = Join { accepts_id_first: true, ..join("a") };
    let Ok(JoinOutcome::IdRequired(member)) = driver.call(asking.clone()) else { panic!("no id was offered") };
    driver.wait(SESSION);
    assert_eq!(driver.view(), None);
    let late = Join { identity: Identity { member, instance: None }, ..asking };
    assert_eq!(driver.call(late), Err(ErrorCode::UnknownMemberId));
}

#[test]
fn a_member_that_heartbeats_but_does_not_rejoin_is_dropped_at_the_rebalance_timeout() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    let joining = driver.send(join("b"));
    driver.wait_alive(REBALANCE - seconds(1), &[&a]);
    assert!(driver.is_waiting(&joining), "a parked member outlives its session timeout");
    driver.wait(seconds(1));
    let b = driver.seat(joining);
    assert_eq!((b.joined.leader, b.joined.members.len()), (b.joined.member, 1));
    assert_eq!(driver.call(a.heartbeat()), Err(ErrorCode::UnknownMemberId));
}

#[test]
fn without_a_rebalance_timeout_the_session_timeout_counts() {
    let mut driver = Driver::new();
    let [a] = driver.stable([Join { rebalance_timeout: None, ..join("a") }]);
    let joining = driver.send(Join { rebalance_timeout: None, ..join("b") });
    driver.wait_alive(SESSION - seconds(1), &[&a]);
    assert!(driver.is_waiting(&joining));
    driver.wait(seconds(1));
    assert_eq!(driver.seat(joining).joined.members.len(), 1);
}

#[test]
fn a_leader_that_never_assigns_is_dropped() {
    let mut driver = Driver::new();
    let (a, b) = (driver.send(join("a")), driver.send(join("b")));
    driver.wait(seconds(6));
    let (a, b) = (driver.seat(a), driver.seat(b));
    let syncing = driver.send(b.sync(&[]));
    assert_eq!(driver.state(), (CompletingRebalance, 2));
    driver.wait_alive(REBALANCE, &[&a]);
    assert_eq!(driver.reply(syncing), Err(ErrorCode::RebalanceInProgress));
    assert_eq!(driver.state(), (PreparingRebalance, 1));
}

#[test]
fn a_follower_that_repeats_its_join_starts_no_rebalance_but_a_change_or_the_leader_does() {
    let mut driver = Driver::new();
    let [a, b] = driver.stable([join("a"), join("b")]);
    assert_eq!(driver.call(b.rejoin()), Ok(JoinOutcome::Joined(b.joined.clone())));
    assert_eq!(driver.state(), (Stable, 2));

    for request in [a.rejoin(), Join { protocols: protocols(&["sticky", "range"]), ..b.rejoin() }] {
        let mut driver = driver.successor();
        driver.send(request);
        assert_eq!(driver.state(), (PreparingRebalance, 2));
    }
}

#[test]
fn the_protocol_is_the_favourite_of_most_among_those_that_all_offer() {
    let mut driver = Driver::new();
    let offering = |name, offers: &[&str]| Join { protocols: protocols(offers), ..join(name) };
    let [a, ..] = driver.stable([
        offering("a", &["range", "sticky"]),
        offering("b", &["own", "sticky", "range"]),
        offering("c", &["own", "sticky", "range"]),
    ]);
    assert_eq!(&*a.joined.protocol, "sticky");
}

#[test]
fn impossible_joins_are_refused_and_disturb_nobody() {
    let mut driver = Driver::new();
    driver.stable([join("a")]);
    let stranger = Identity { member: "stranger".into(), instance: None };
    for (request, code) in [
        (Join { session_timeout: seconds(5), ..join("b") }, ErrorCode::InvalidSessionTimeout),
        (Join { session_timeout: seconds(1801), ..join("b") }, ErrorCode::InvalidSessionTimeout),
        (Join { protocol_type: "connect".into(), ..join("b") }, ErrorCode::InconsistentGroupProtocol),
        (Join { protocols: protocols(&["other"]), ..join("b") }, ErrorCode::InconsistentGroupProtocol),
        (Join { group: "new".into(), protocols: Vec::new(), ..join("b") }, ErrorCode::InconsistentGroupProtocol),
        (Join { identity: stranger, ..join("b") }, ErrorCode::UnknownMemberId),
    ] {
        assert_eq!(driver.call(request), Err(code));
    }
    assert_eq!((driver.state(), driver.groups.views().len()), ((Stable, 1), 1));
}

#[test]
fn an_assignment_that_the_log_refuses_reaches_nobody() {
    let mut driver = Driver::new();
    let (a, b) = (driver.send(join("a")), driver.send(join("b")));
    driver.wait(seconds(6));
    let (a, b) = (driver.seat(a), driver.seat(b));
    let syncing = driver.send(b.sync(&[]));
    driver.refusing_writes = true;
    assert_eq!(driver.call(a.sync(&[(&b, "all")])), Err(ErrorCode::CoordinatorNotAvailable));
    assert_eq!(driver.reply(syncing), Err(ErrorCode::CoordinatorNotAvailable));
    assert_eq!(driver.call(b.sync(&[])), Err(ErrorCode::RebalanceInProgress));
}

#[test]
fn tools_see_the_protocol_only_while_the_group_is_stable() {
    let mut driver = Driver::new();
    assert_eq!(driver.call(Describe { group: "g".into() }).unwrap().unwrap_err().reason, "Group g not found.");
    driver.stable([join("a")]);
    let stable = driver.call(Describe { group: "g".into() }).unwrap().unwrap();
    assert_eq!((&*stable.protocol, &stable.members[0].assignment[..]), ("range", &b"a"[..]));
    driver.send(join("b"));
    let moving = driver.call(Describe { group: "g".into() }).unwrap().unwrap();
    assert_eq!((&*moving.protocol, &moving.members[0].assignment[..]), ("", &b"a"[..]));

    let mut listed = |states: &str, kinds: &str| {
        driver.call(List { states: [states.into()].into(), kinds: [kinds.into()].into() }).unwrap().len()
    };
    let counts = [
        listed("preparingrebalance", "classic"),
        listed("stable", "classic"),
        listed("preparingrebalance", "consumer"),
    ];
    assert_eq!(counts, [1, 0, 0]);
}
