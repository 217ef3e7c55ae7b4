//! The members of a streams group: how tasks move, who is fenced, and what else a heartbeat tells.

use klamm_events::GroupState;
use klamm_wire::ProducerId;

use crate::consumer_driver::Consumer;
use crate::driver::*;
use crate::streams_driver::*;

#[test]
fn a_task_moves_once_its_owner_has_given_it_up() {
    let mut driver = with_topics(4);
    let [mut a, mut b] = two_threads(&mut driver);
    assert_eq!((driver.state(), driver.kind()), ((GroupState::Stable, 2), "streams"));
    assert_eq!(driver.story().last().unwrap(), "group g is stable in generation 3 with 2 members");
    assert_eq!(driver.view().unwrap().members[1].assigned, [position(2, 0).0, position(3, 0).0]);
    let written = driver.log_end();
    a.expect(&mut driver, "3: 0_0 0_1");
    assert_eq!((&a.told.assignment, driver.log_end()), (&None, written));

    assert_eq!(a.leave(&mut driver).unwrap(), "-1: ");
    b.expect(&mut driver, "4: 0_0 0_1 0_2 0_3");
}

#[test]
fn standbys_go_to_other_processes_and_take_over() {
    let mut driver = with_topics(3);
    driver.set_for_group("streams.num.standby.replicas", "1");
    let mut threads = ["a", "b", "c"].map(Thread::new);
    threads[0].expect(&mut driver, "2: 0_0 0_1 0_2");
    let settle = |threads: &mut [Thread], driver: &mut Driver| {
        (0..4).for_each(|_| threads.iter_mut().for_each(|thread| drop(thread.beat(driver).unwrap())));
        assert_eq!(driver.state().0, GroupState::Stable);
    };
    settle(&mut threads, &mut driver);
    let (task, _) = threads[2].held.iter().find(|(_, role)| *role == Role::Active).unwrap().clone();
    let heir = threads.iter().position(|thread| thread.held.contains(&(task.clone(), Role::Standby))).unwrap();
    threads[2].leave(&mut driver).unwrap();
    settle(&mut threads[..2], &mut driver);
    assert!(threads[heir].held.contains(&(task, Role::Active)));
    assert_eq!((threads[0].held.len(), threads[1].held.len()), (3, 3));

    driver.set_for_group("streams.num.standby.replicas", "0");
    settle(&mut threads[..2], &mut driver);
    assert_eq!(threads[0].held.len() + threads[1].held.len(), 3);
}

#[test]
fn only_the_present_epoch_or_a_missed_reply_passes_the_fence() {
    let mut driver = with_topics(4);
    let [a, _] = two_threads(&mut driver);
    let from = |epoch, held: &Tasks| Thread {
        request: StreamsHeartbeat { epoch, ..a.request.clone() },
        held: held.clone(),
        ..a.clone()
    };
    let more = (0..3).map(|index| (("0".into(), index), Role::Active)).collect();
    for (epoch, held) in [(4, &a.held), (1, &a.held), (2, &more)] {
        assert_eq!(from(epoch, held).beat(&mut driver), Err(ErrorCode::FencedMemberEpoch));
    }
    from(2, &Tasks::new()).expect(&mut driver, "3: 0_0 0_1");
    from(JOIN_EPOCH, &Tasks::new()).expect(&mut driver, "3: 0_0 0_1");
    assert_eq!(from(3, &[(("0".into(), 4), Role::Active)].into()).beat(&mut driver), Err(ErrorCode::InvalidRequest));
    assert_eq!(Thread::new("c").leave(&mut driver), Err(ErrorCode::UnknownMemberId));
}

#[test]
fn a_member_that_is_silent_or_keeps_its_tasks_is_removed_even_by_the_next_coordinator() {
    let mut driver = with_topics(2);
    let (mut a, mut b) = (Thread::new("a"), Thread::new("b"));
    a.expect(&mut driver, "2: 0_0 0_1");
    b.expect(&mut driver, "3: ");
    let stubborn = a.heartbeat();
    a.expect(&mut driver, "2: 0_0");
    let mut driver = driver.successor();
    for _ in 0..2 {
        driver.call(stubborn.clone()).unwrap().unwrap();
        b.expect(&mut driver, "3: ");
        driver.wait(REBALANCE / 2);
    }
    assert_eq!(
        driver.story()[0],
        "group g lost member a, which did not give up partitions within the rebalance timeout"
    );
    b.expect(&mut driver, "4: 0_0 0_1");
    driver.wait(seconds(45));
    assert_eq!(driver.state(), (GroupState::Empty, 0));
}

#[test]
fn an_assignment_waits_for_the_initial_delay_and_the_interval() {
    let mut driver = with_topics(2);
    driver.set_for_group("streams.initial.rebalance.delay.ms", "3000");
    driver.set_for_group("streams.assignment.interval.ms", "1000");
    let (mut a, mut b) = (Thread::new("a"), Thread::new("b"));
    a.expect(&mut driver, "1: ");
    b.expect(&mut driver, "1: ");
    assert_eq!((b.statuses(), driver.state().0), (vec![StatusCode::AssignmentDelayed], GroupState::Assigning));
    driver.wait(seconds(3));
    a.expect(&mut driver, "3: 0_0");
    b.leave(&mut driver).unwrap();
    a.expect(&mut driver, "3: 0_0");
    assert_eq!(a.statuses(), [StatusCode::AssignmentDelayed]);
    driver.wait(seconds(1));
    a.expect(&mut driver, "4: 0_0 0_1");
    assert_eq!(a.statuses(), []);
}

#[test]
fn a_request_to_shut_down_reaches_everyone_until_the_group_is_empty() {
    let mut driver = with_topics(4);
    let [mut a, mut b] = two_threads(&mut driver);
    a.request.shutdown = true;
    a.leave(&mut driver).unwrap();
    b.beat(&mut driver).unwrap();
    assert_eq!(b.statuses(), [StatusCode::ShutdownApplication]);
    b.leave(&mut driver).unwrap();
    b.beat(&mut driver).unwrap();
    assert_eq!(b.statuses(), []);
}

#[test]
fn endpoints_are_told_when_they_change_and_not_again_after_a_failover() {
    let mut driver = with_topics(2);
    let [mut a, mut b] = ["a", "b"].map(|name| {
        let mut thread = Thread::new(name);
        thread.request.endpoint = Some(Endpoint { host: name.into(), port: 50_000 });
        thread
    });
    (0..3).for_each(|_| drop((a.beat(&mut driver), b.beat(&mut driver))));
    a.beat(&mut driver).unwrap();
    let at = |thread: &Thread, index| {
        (thread.request.endpoint.clone().unwrap(), [(position(index, 0).0, Role::Active)].into())
    };
    let endpoints = Some([at(&a, 0), at(&b, 1)].into());
    a.request.endpoints_epoch = -1;
    a.beat(&mut driver).unwrap();
    assert_eq!(a.told.endpoints, endpoints);

    let mut driver = driver.successor();
    a.beat(&mut driver).unwrap();
    assert_eq!(a.told.endpoints, None);
    b.leave(&mut driver).unwrap();
    a.beat(&mut driver).unwrap();
    assert_eq!(a.told.endpoints.unwrap().into_values().map(|held| held.len()).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_commit_from_an_older_epoch_counts_only_for_tasks_held_since_then() {
    let mut driver = with_topics(4);
    let [a, b] = two_threads(&mut driver);
    let mut driver = driver.successor();
    let (stale, producer) = (Err(ErrorCode::StaleMemberEpoch), CommitKind::InTransaction(ProducerId(1)));
    let cases = [
        (a.commit(0, 3), Ok(())),
        (a.commit(0, 2), Ok(())),
        (a.commit(2, 2), stale),
        (b.commit(2, 2), stale),
        (a.commit(0, 4), stale),
        (commit(1), Err(ErrorCode::UnknownMemberId)),
        (Commit { kind: CommitKind::WithGenerations, ..a.commit(0, 3) }, Err(ErrorCode::UnsupportedVersion)),
        (Commit { kind: producer, ..a.commit(0, 2) }, Ok(())),
        (Commit { kind: producer, ..a.commit(2, 2) }, Err(ErrorCode::IllegalGeneration)),
    ];
    for (commit, outcome) in cases {
        assert_eq!(driver.call(commit.clone()).map(drop), outcome, "{commit:?}");
    }
    let mut fetch = |epoch| driver.call(FetchOffsets { member: Some(("a".into(), epoch)), ..fetch_all() }).map(drop);
    assert_eq!((fetch(3), fetch(2)), (Ok(()), stale));
}

#[test]
fn offsets_stay_while_the_topology_reads_them_and_the_group_goes_when_they_expire() {
    let mut driver = with_topics(1);
    let mut a = Thread::new("a");
    a.expect(&mut driver, "2: 0_0");
    driver.call(a.commit(0, 2)).unwrap();
    let partitions = vec![position(0, 0).0];
    assert_eq!(
        driver.call(DeleteOffsets { group: "g".into(), partitions }),
        Ok(vec![ErrorCode::GroupSubscribedToTopic])
    );
    assert_eq!(driver.call(Delete { group: "g".into() }), Err(ErrorCode::NonEmptyGroup));
    a.leave(&mut driver).unwrap();
    driver.wait(RETENTION - SWEEP);
    assert_eq!(driver.offsets(), ["orders-0 at 1"]);
    driver.wait(SWEEP * 2);
    assert!(driver.view().is_none() && driver.successor().view().is_none());
    assert!(driver.successor_after_compacting(driver.log.len()).log.is_empty(), "every key has its tombstone");
}

#[test]
fn only_an_empty_group_changes_between_the_classic_and_the_streams_protocol() {
    let mut driver = with_topics(1);
    let (mut thread, mut consumer) = (Thread::new("a"), Consumer::new("c"));
    let [seat] = driver.stable([join("x")]);
    driver.call(seat.commit(5)).unwrap();
    assert_eq!(thread.beat(&mut driver), Err(ErrorCode::GroupIdNotFound));
    driver.call(seat.leave()).unwrap();

    thread.expect(&mut driver, "2: 0_0");
    assert_eq!(consumer.beat(&mut driver), Err(ErrorCode::GroupIdNotFound));
    assert_eq!(driver.call(join("x")), Err(ErrorCode::InconsistentGroupProtocol));
    assert_eq!(driver.call(seat.heartbeat()), Err(ErrorCode::UnknownMemberId));
    assert_eq!(driver.call(seat.leave()), Ok(vec![ErrorCode::UnknownMemberId]));
    thread.leave(&mut driver).unwrap();
    assert_eq!((driver.successor().kind(), consumer.beat(&mut driver)), ("streams", Err(ErrorCode::GroupIdNotFound)));

    driver.stable([join("x")]);
    assert_eq!((driver.successor().kind(), driver.offsets()), ("classic", vec!["orders-0 at 5".to_owned()]));
}

#[test]
fn a_full_group_and_a_refused_write_change_nothing() {
    let mut driver = with_topics(4);
    let [mut a, _] = two_threads(&mut driver);
    let before = driver.streams();
    driver.refusing_writes = true;
    assert_eq!(Thread::new("c").beat(&mut driver), Err(ErrorCode::CoordinatorNotAvailable));
    a.expect(&mut driver, "3: 0_0 0_1");
    driver.change_settings(|settings| settings.streams.max_size = 2);
    assert_eq!(Thread::new("c").beat(&mut driver), Err(ErrorCode::GroupMaxSizeReached));
    assert_eq!(driver.streams(), before);
}
