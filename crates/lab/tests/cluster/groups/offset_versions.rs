//! Committing and fetching offsets, at every version.

use klamm_wire::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use klamm_wire::{KafkaUuid, TopicId};

use super::*;

/// A partition's index, offset, leader epoch, note and error.
type Fetched = (i32, i64, i32, String, ErrorCode);

/// Any topic but `orders` gets an id that nothing has.
fn id_of(lab: &Lab, topic: &str) -> KafkaUuid {
    if topic == "orders" { lab.partition("orders-0").topic_id.into() } else { TopicId(99).into() }
}

fn topic(lab: &Lab, name: &str, offsets: &[(i32, i64, &str)]) -> OffsetCommitRequestTopic {
    let partition = |&(partition_index, committed_offset, note): &(i32, i64, &str)| OffsetCommitRequestPartition {
        partition_index,
        committed_offset,
        committed_leader_epoch: 4,
        committed_metadata: Some(text(note)),
        ..Default::default()
    };
    let partitions = offsets.iter().map(partition).collect();
    OffsetCommitRequestTopic { name: text(name), topic_id: id_of(lab, name), partitions, ..Default::default() }
}

fn commit(lab: &Lab, version: i16, request: &OffsetCommitRequest) -> Vec<ErrorCode> {
    let response = call_at(lab, 1, version, request);
    response.topics.iter().flat_map(|topic| &topic.partitions).map(|partition| code(partition.error_code)).collect()
}

fn fetch(lab: &Lab, broker: i32, version: i16, wanted: Option<(&str, &[i32])>) -> Result<Vec<Fetched>, ErrorCode> {
    macro_rules! partitions {
        ($group:expr) => {{
            let partitions = $group.topics.iter().flat_map(|topic| &topic.partitions).map(|it| {
                let note = it.metadata.as_ref().unwrap().as_str().to_owned();
                (it.partition_index, it.committed_offset, it.committed_leader_epoch, note, code(it.error_code))
            });
            if $group.error_code == 0 { Ok(partitions.collect()) } else { Err(code($group.error_code)) }
        }};
    }
    if version < 8 {
        let topics = wanted.map(|(name, indexes)| {
            vec![OffsetFetchRequestTopic { name: text(name), partition_indexes: indexes.into(), ..Default::default() }]
        });
        let response =
            call_at(lab, broker, version, &OffsetFetchRequest { group_id: text("g"), topics, ..Default::default() });
        return partitions!(response);
    }
    let topics = wanted.map(|(name, indexes)| {
        let (topic_id, partition_indexes) = (id_of(lab, name), indexes.into());
        vec![OffsetFetchRequestTopics { name: text(name), topic_id, partition_indexes, ..Default::default() }]
    });
    let groups = vec![OffsetFetchRequestGroup { group_id: text("g"), topics, ..Default::default() }; 2];
    let response = call_at(lab, broker, version, &OffsetFetchRequest { groups, ..Default::default() });
    let [group] = response.groups.try_into().unwrap();
    if version >= 10 && wanted.is_none() {
        assert!(group.topics.iter().all(|topic| topic.topic_id == id_of(lab, "orders")));
    }
    partitions!(group)
}

fn nothing(index: i32, error: ErrorCode) -> Fetched {
    (index, -1, -1, String::new(), error)
}

#[test]
fn offset_commit() {
    let lab = one_broker();
    let long = "x".repeat(4097);
    for version in OffsetCommitRequest::VERSIONS {
        let offset = 100 + i64::from(version);
        let orders = topic(&lab, "orders", &[(9, 1, ""), (1, 1, &long), (0, offset, "note")]);
        let topics = vec![topic(&lab, "absent", &[(0, 1, "")]), orders];
        let absent = if version >= 10 { ErrorCode::UnknownTopicId } else { ErrorCode::UnknownTopicOrPartition };
        assert_eq!(
            commit(&lab, version, &Member::outside("g").commit_request(topics)),
            [absent, ErrorCode::UnknownTopicOrPartition, ErrorCode::OffsetMetadataTooLarge, ErrorCode::None]
        );
        let epoch = if version >= 6 { 4 } else { -1 };
        assert_eq!(fetch(&lab, 1, 9, None), Ok(vec![(0, offset, epoch, "note".into(), ErrorCode::None)]));

        let lost = Member { generation: 3, ..Member::outside("never") };
        let missing = if version >= 9 { ErrorCode::GroupIdNotFound } else { ErrorCode::IllegalGeneration };
        assert_eq!(commit(&lab, version, &lost.commit_request(vec![topic(&lab, "orders", &[(0, 1, "")])])), [missing]);
    }
}

#[test]
fn offset_fetch() {
    let lab = one_broker();
    commit(&lab, 9, &Member::outside("g").commit_request(vec![topic(&lab, "orders", &[(0, 7, "note")])]));
    for version in OffsetFetchRequest::VERSIONS {
        let found = (0, 7, if version >= 5 { 4 } else { -1 }, "note".to_owned(), ErrorCode::None);
        let both = vec![nothing(1, ErrorCode::None), found.clone()];
        assert_eq!(fetch(&lab, 1, version, Some(("orders", &[1, 0, 0]))), Ok(both));
        let absent = if version >= 10 { ErrorCode::UnknownTopicId } else { ErrorCode::None };
        assert_eq!(fetch(&lab, 1, version, Some(("absent", &[0]))), Ok(vec![nothing(0, absent)]));
        if version >= 2 {
            assert_eq!(fetch(&lab, 1, version, None), Ok(vec![found]));
        }
    }
}

#[test]
fn the_wrong_broker_says_so_wherever_each_version_has_room() {
    let lab = three_brokers();
    let wrong = lab.coordinator("g") % 3 + 1;
    for version in OffsetFetchRequest::VERSIONS {
        let error = ErrorCode::NotCoordinator;
        let expected = if version >= 2 { Err(error) } else { Ok(vec![nothing(0, error)]) };
        assert_eq!(fetch(&lab, wrong, version, Some(("orders", &[0]))), expected);
    }
    assert_eq!(Member::outside("g").commit(&lab, wrong, 1), ErrorCode::NotCoordinator);
    assert_eq!(code(lab.call(wrong, join_request("g")).error_code), ErrorCode::NotCoordinator);
}

#[test]
fn a_topic_that_is_made_again_starts_without_offsets() {
    let mut lab = one_broker();
    let member = Member::outside("g");
    assert_eq!(member.commit(&lab, 1, 7), ErrorCode::None);
    lab.play("delete topic orders \n create topic orders");
    assert_eq!(member.committed(&lab, 1), Ok(-1));
    assert!(lab.call(1, ListGroupsRequest::default()).groups.is_empty(), "nothing was left of the group");
}

#[test]
fn a_commit_too_large_for_the_log_fails_whole_and_the_next_succeeds() {
    let lab = one_broker();
    let (member, note) = (Member::outside("g"), "x".repeat(4000));
    let request = member.commit_request(vec![topic(&lab, "orders", &[(0, 1, note.as_str()); 300])]);
    assert_eq!(commit(&lab, 9, &request), [ErrorCode::UnknownServerError; 300]);
    assert_eq!(member.committed(&lab, 1), Ok(-1));
    assert_eq!((member.commit(&lab, 1, 2), member.committed(&lab, 1)), (ErrorCode::None, Ok(2)));
}
