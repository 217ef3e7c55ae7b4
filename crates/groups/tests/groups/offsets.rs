//! Committing, fetching and dropping offsets.

use klamm_wire::{Offset, TopicId};

use crate::driver::*;

#[test]
fn an_offset_comes_back_with_its_note_and_a_note_that_is_too_long_fails_alone() {
    let mut driver = Driver::new();
    let (partition, wordy) = position(1, 9);
    let offsets = vec![position(0, 5), (partition.clone(), Position { metadata: "x".repeat(4097).into(), ..wordy })];
    let codes = driver.call(Commit { offsets, ..commit(0) });
    assert_eq!(codes, Ok(vec![ErrorCode::None, ErrorCode::OffsetMetadataTooLarge]));
    let found = driver.call(FetchOffsets { partitions: Some(vec![partition, position(0, 0).0]), ..fetch_all() });
    let found: Vec<_> = found.unwrap().committed.into_iter().map(|(partition, it)| (partition, it.position)).collect();
    assert_eq!(found, [position(0, 5)]);
}

#[test]
fn only_the_current_generation_commits() {
    let mut driver = Driver::new();
    assert_eq!(driver.call(Commit { generation: 1, ..commit(1) }), Err(ErrorCode::GroupIdNotFound));
    let [a] = driver.stable([join("a")]);
    assert_eq!(driver.call(commit(1)), Err(ErrorCode::UnknownMemberId));
    assert_eq!(driver.story(), ["group g refused a commit by  with UNKNOWN_MEMBER_ID"]);

    driver.send(join("b"));
    assert_eq!(driver.call(a.commit(2)), Ok(vec![ErrorCode::None]), "work can be saved before it is given up");
    let rejoining = driver.send(a.rejoin());
    let rejoined = driver.seat(rejoining);
    assert_eq!(driver.call(a.commit(3)), Err(ErrorCode::IllegalGeneration));
    assert_eq!(driver.call(rejoined.commit(4)), Err(ErrorCode::RebalanceInProgress));
    assert_eq!(driver.offsets(), ["orders-0 at 2"]);
}

#[test]
fn a_refused_write_changes_nothing_and_later_commits_are_accepted() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    driver.call(a.commit(1)).unwrap();
    driver.refusing_writes = true;
    assert_eq!(driver.call(a.commit(2)), Err(ErrorCode::CoordinatorNotAvailable));
    assert_eq!(driver.offsets(), ["orders-0 at 1"]);
    driver.refusing_writes = false;
    driver.call(a.commit(3)).unwrap();
    assert_eq!(driver.offsets(), ["orders-0 at 3"]);
}

#[test]
fn a_reply_rests_on_the_writes_of_its_own_group_and_a_heartbeat_on_none() {
    let mut driver = Driver::new();
    let [a] = driver.stable([join("a")]);
    assert_eq!(driver.rests_on(a.commit(1)), Offset(2));
    assert_eq!(driver.rests_on(Commit { group: "other".into(), ..commit(1) }), Offset(3));
    assert_eq!(driver.rests_on(fetch_all()), Offset(2));
    assert_eq!(driver.rests_on(a.sync(&[])), Offset(2));
    assert_eq!(driver.rests_on(List::default()), Offset(3));
    assert_eq!(driver.rests_on(a.heartbeat()), Offset(0));
}

#[test]
fn the_offsets_of_a_deleted_topic_are_dropped_even_if_the_first_try_fails() {
    let mut driver = Driver::new();
    driver.call(Commit { offsets: (0..10_000).map(|index| position(index, 1)).collect(), ..commit(0) }).unwrap();
    driver.groups.topics_changed(|_| Some(ORDERS), driver.now);
    driver.wait(seconds(5));
    assert_eq!(driver.offsets().len(), 10_000);

    driver.story();
    driver.refusing_writes = true;
    driver.groups.topics_changed(|_| None, driver.now);
    driver.wait(seconds(5));
    driver.refusing_writes = false;
    driver.wait(seconds(1));
    assert_eq!(driver.story(), ["group g dropped its offsets for orders, because the topic was deleted"]);
    assert_eq!((driver.view(), driver.successor().view()), (None, None));
    assert_eq!(driver.rests_on(fetch_all()), driver.log_end());
}

#[test]
fn offsets_for_a_new_topic_of_the_same_name_stay() {
    let mut driver = Driver::new();
    let (partition, old) = position(1, 2);
    let offsets = vec![position(0, 9), (partition, Position { topic_id: TopicId(8), ..old })];
    driver.call(Commit { offsets, ..commit(0) }).unwrap();
    let mut driver = driver.successor();
    driver.groups.topics_changed(|_| Some(TopicId(8)), driver.now);
    driver.wait(seconds(1));
    assert_eq!(driver.offsets(), ["orders-1 at 2"]);
}
