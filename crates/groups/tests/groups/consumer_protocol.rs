//! Stories of the consumer protocol.

use klamm_events::GroupState;
use klamm_metadata::Record;
use klamm_wire::{Offset, TopicId};

use crate::consumer_driver::*;
use crate::driver::*;

fn a_and_b() -> [Consumer; 2] {
    ["a", "b"].map(Consumer::new)
}

#[test]
fn a_partition_moves_only_after_its_owner_has_given_it_up() {
    let mut driver = with_orders(4);
    let [mut a, mut b] = a_and_b();
    assert_eq!(a.beat(&mut driver), Ok((2, vec![0, 1, 2, 3])));
    driver.story();
    assert_eq!(b.beat(&mut driver), Ok((3, vec![])));
    assert_eq!(a.beat(&mut driver), Ok((2, vec![0, 1])), "it is told, but has not yet said that it obeyed");
    assert_eq!((b.beat(&mut driver), driver.state()), (Ok((3, vec![])), (GroupState::Reconciling, 2)));
    assert_eq!(a.beat(&mut driver), Ok((3, vec![0, 1])));
    assert_eq!(b.beat(&mut driver), Ok((3, vec![2, 3])));
    assert_eq!(
        driver.story(),
        [
            "member b joined group g",
            "group g is rebalancing, because member b joined",
            "group g has a uniform assignment for 2 members in epoch 3",
            "group g is stable in generation 3 with 2 members",
        ]
    );

    let (written, quiet) = (driver.log_end(), ConsumerHeartbeat { topics: None, ..a.request.clone() });
    assert_eq!((send(&mut driver, quiet).unwrap().assignment, driver.log_end()), (None, written));
    assert_eq!(b.leave(&mut driver, LEAVE_EPOCH), Ok(LEAVE_EPOCH));
    assert_eq!(driver.state(), (GroupState::Assigning, 1));
    assert_eq!(a.beat(&mut driver), Ok((4, vec![0, 1, 2, 3])));
}

#[test]
fn only_the_present_epoch_is_heard_or_the_last_from_a_member_that_missed_a_reply() {
    let mut driver = with_orders(4);
    let [a, _] = pair(&mut driver, a_and_b());
    let mut epoch_told = |epoch, owned: &[i32]| {
        let owned = Some(owned.iter().map(|index| (ORDERS, *index)).collect());
        send(&mut driver, ConsumerHeartbeat { epoch, owned, ..a.heartbeat() }).map(|told| told.epoch)
    };
    assert_eq!(epoch_told(2, &[0, 1]), Ok(3));
    for (epoch, owned) in [(2, &[0, 2]), (1, &[0, 1]), (4, &[0, 1])] {
        assert_eq!(epoch_told(epoch, owned), Err(ErrorCode::FencedMemberEpoch));
    }
}

#[test]
fn a_member_that_clings_to_a_partition_or_falls_silent_is_removed_also_by_a_new_coordinator() {
    let mut driver = with_orders(4);
    let [mut a, mut b] = a_and_b();
    a.beat(&mut driver).unwrap();
    b.beat(&mut driver).unwrap();
    send(&mut driver, a.heartbeat()).unwrap();
    let mut driver = driver.successor();
    for _ in 0..2 {
        send(&mut driver, a.heartbeat()).unwrap();
        assert_eq!(b.beat(&mut driver), Ok((3, vec![])));
        driver.wait(REBALANCE / 2);
    }
    assert_eq!(
        driver.story()[0],
        "group g lost member a, which did not give up partitions within the rebalance timeout"
    );
    assert_eq!(
        (a.beat(&mut driver), b.beat(&mut driver)),
        (Err(ErrorCode::UnknownMemberId), Ok((4, vec![0, 1, 2, 3])))
    );
    driver.story();
    driver.wait(seconds(45));
    let end = ["group g lost member b, which sent no heartbeat for 45000 ms", "group g is empty in generation 5"];
    assert_eq!(driver.story(), end);
}

#[test]
fn a_refused_write_changes_nothing_but_keeps_the_member_alive() {
    let mut driver = with_orders(4);
    let [mut a, _] = pair(&mut driver, a_and_b());
    let before = driver.consumers();
    driver.refusing_writes = true;
    a.request.topics = Some(["other".into()].into());
    for _ in 0..10 {
        assert_eq!(a.beat(&mut driver), Err(ErrorCode::CoordinatorNotAvailable));
        driver.wait(seconds(20));
    }
    assert_eq!((driver.consumers(), driver.story()), (before, vec![]));
    driver.refusing_writes = false;
    driver.wait(seconds(1));
    assert_eq!((driver.state().1, a.beat(&mut driver)), (1, Ok((3, vec![]))));
}

#[test]
fn a_static_member_that_pauses_hands_its_partitions_to_its_successor_without_a_rebalance() {
    let mut driver = with_orders(4);
    let [mut a, mut b] = pair(&mut driver, [Consumer::new("a").with_instance("pod"), Consumer::new("b")]);
    let (old, mut new) = (a.heartbeat(), Consumer::new("a2").with_instance("pod"));
    assert_eq!(new.beat(&mut driver), Err(ErrorCode::UnreleasedInstanceId));
    assert_eq!(a.leave(&mut driver, PAUSE_EPOCH), Ok(PAUSE_EPOCH));
    let mut driver = driver.successor();
    assert_eq!((b.beat(&mut driver), new.beat(&mut driver)), (Ok((3, vec![2, 3])), Ok((3, vec![0, 1]))));
    assert_eq!(send(&mut driver, old), Err(ErrorCode::FencedInstanceId));

    let operator = Identity { member: "".into(), instance: Some("pod".into()) };
    assert_eq!(driver.call(Leave { group: "g".into(), members: vec![(operator, None)] }), Ok(vec![ErrorCode::None]));
    assert_eq!(b.beat(&mut driver), Ok((4, vec![0, 1, 2, 3])));
}

#[test]
fn an_older_epoch_commits_only_what_the_member_has_held_since_then() {
    let mut driver = with_orders(4);
    let [mut a, mut b] = pair(&mut driver, a_and_b());
    b.leave(&mut driver, LEAVE_EPOCH).unwrap();
    assert_eq!(a.beat(&mut driver), Ok((4, vec![0, 1, 2, 3])));
    let mut driver = driver.successor();
    let stale = Some(ErrorCode::StaleMemberEpoch);
    for (index, epoch, error) in [(0, 2, None), (0, 1, stale), (2, 3, stale), (2, 4, None), (2, 5, stale)] {
        assert_eq!(driver.call(a.commit(index, epoch)).err(), error, "partition {index} in epoch {epoch}");
    }
    assert_eq!(driver.call(commit(1)), Err(ErrorCode::UnknownMemberId));
    let old = Commit { kind: CommitKind::WithGenerations, ..a.commit(0, 4) };
    assert_eq!(driver.call(old), Err(ErrorCode::UnsupportedVersion));

    let mut fetch =
        |member: &str, epoch| driver.call(FetchOffsets { member: Some((member.into(), epoch)), ..fetch_all() });
    let errors = [fetch("a", 4).err(), fetch("a", 3).err(), fetch("b", 3).err()];
    assert_eq!(errors, [None, stale, Some(ErrorCode::UnknownMemberId)]);
}

#[test]
fn a_pattern_follows_topics_as_they_come_grow_and_go() {
    let mut driver = with_orders(1);
    let mut a = Consumer::new("a").by_pattern(r"\Qlog.\E\w{1,200}");
    assert_eq!(a.beat(&mut driver), Ok((2, vec![])));
    driver.create("log.x", TopicId(8), 1);
    assert_eq!(a.beat(&mut driver), Ok((3, vec![0])));
    for (name, id) in [("log-x", 9), ("blog.x", 10), ("log.x.y", 11)] {
        driver.create(name, TopicId(id), 1);
    }
    let mut driver = driver.successor();
    assert_eq!(a.beat(&mut driver), Ok((3, vec![0])));
    driver.create("log.x", TopicId(8), 2);
    assert_eq!(a.beat(&mut driver), Ok((4, vec![0, 1])));
    driver.change_metadata(vec![Record::RemoveTopic(TopicId(8))]);
    assert_eq!((a.beat(&mut driver), a.beat(&mut driver)), (Ok((4, vec![])), Ok((5, vec![]))));
}

#[test]
fn a_groups_own_settings_count_within_the_brokers_bounds() {
    let mut driver = with_orders(4);
    driver.set_for_group("consumer.heartbeat.interval.ms", "2000");
    driver.set_for_group("consumer.session.timeout.ms", "1000");
    assert_eq!(send(&mut driver, Consumer::new("a").heartbeat()).unwrap().heartbeat_interval, seconds(2));
    let mut driver = driver.successor();
    driver.wait(seconds(29));
    assert_eq!(driver.state().1, 1);
    driver.wait(seconds(1));
    assert_eq!(driver.state(), (GroupState::Empty, 0));
}

#[test]
fn members_that_come_in_a_rush_share_one_assignment_by_the_assignor_that_most_ask_for() {
    let mut driver = with_orders(4);
    driver.set_for_group("consumer.assignment.interval.ms", "1000");
    let mut members = ["a", "b", "c"].map(Consumer::new);
    for (member, assignor) in members.iter_mut().zip(["uniform", "range", "range"]) {
        member.request.assignor = Some(assignor.into());
        assert_eq!(member.beat(&mut driver).unwrap().0, 2);
    }
    driver.story();
    driver.wait(seconds(1));
    assert_eq!(members[2].beat(&mut driver), Ok((4, vec![])));
    assert_eq!(driver.story(), ["group g has a range assignment for 3 members in epoch 4"]);
}

#[test]
fn a_bad_heartbeat_is_refused_and_leaves_no_trace() {
    let mut driver = with_orders(1);
    let good = Consumer::new("a").heartbeat();
    let pattern = |text: &str| ConsumerHeartbeat { pattern: Some(text.into()), ..good.clone() };
    let cases = [
        (ConsumerHeartbeat { rebalance_timeout: None, ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { topics: None, ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { owned: Some([(ORDERS, 0)].into()), ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { rack: Some(" ".into()), ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { epoch: PAUSE_EPOCH, ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { epoch: -3, ..good.clone() }, ErrorCode::InvalidRequest),
        (ConsumerHeartbeat { epoch: 1, ..good.clone() }, ErrorCode::GroupIdNotFound),
        (ConsumerHeartbeat { assignor: Some("sticky".into()), ..good.clone() }, ErrorCode::UnsupportedAssignor),
        (pattern(&"x".repeat(MAX_STRING_BYTES + 1)), ErrorCode::InvalidRequest),
        (pattern("a)(b"), ErrorCode::InvalidRegularExpression),
        (pattern("(a{1000}){1000}"), ErrorCode::InvalidRegularExpression),
    ];
    for (heartbeat, code) in cases {
        assert_eq!(send(&mut driver, heartbeat), Err(code));
    }
    assert_eq!((driver.view(), driver.log_end()), (None, Offset(0)));
}

#[test]
fn a_group_has_only_so_many_members_and_patterns() {
    let mut driver = with_orders(1);
    let mut join =
        |number: usize| Consumer::new(&format!("m{number}")).by_pattern(&format!("t{number}")).beat(&mut driver);
    assert!((0..MAX_PATTERNS).all(|number| join(number).is_ok()));
    assert_eq!(join(MAX_PATTERNS), Err(ErrorCode::InvalidRegularExpression));
    driver.change_settings(|settings| settings.consumer.max_size = MAX_PATTERNS as u32);
    assert_eq!(Consumer::new("late").beat(&mut driver), Err(ErrorCode::GroupMaxSizeReached));
    assert!(Consumer::new("m0").beat(&mut driver).is_ok());
}

#[test]
fn a_thousand_members_take_their_shares_from_one_that_held_everything() {
    let mut driver = with_orders(10_000);
    driver.set_for_group("consumer.assignment.interval.ms", "1000");
    let mut members: Vec<_> = (0..1000).map(|number| Consumer::new(&format!("m{number}"))).collect();
    for _ in 0..3 {
        members.iter_mut().for_each(|member| drop(member.beat(&mut driver).unwrap()));
        driver.wait(seconds(1));
    }
    assert_eq!(driver.state(), (GroupState::Stable, 1000));
    assert!(members.iter().all(|member| member.held.len() == 10));
}
