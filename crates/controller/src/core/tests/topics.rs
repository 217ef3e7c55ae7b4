use std::collections::BTreeSet;

use klamm_wire::messages::DeleteTopicsRequest;
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::{ErrorCode, TopicId};

use super::*;

#[test]
fn a_bad_topic_gets_kafkas_error_and_changes_nothing() {
    use ErrorCode::*;
    let mut story = Story::new(3);
    story.create(topic("a.b", 1, 1));
    story.lose(3);
    let before = story.image.clone();
    let mut with_gap = assigned("t", &[&[1], &[2]]);
    with_gap.assignments[1].partition_index = 2;
    let mut with_null = configured(topic("t", 1, 1), &[("retention.ms", "")]);
    with_null.configs[0].value = Option::None;
    for (topic, code, words) in [
        (topic("a.b", 1, 1), TopicAlreadyExists, "already exists"),
        (topic("a_b", 1, 1), InvalidTopicException, "collides"),
        (topic("../a", 1, 1), InvalidTopicException, "characters"),
        (topic("__cluster_metadata", 1, 1), InvalidRequest, "prohibited"),
        (topic("t", 0, 1), InvalidPartitions, "non-positive"),
        (topic("t", -2, 1), InvalidPartitions, "non-positive"),
        (topic("t", i32::MAX, 1), PolicyViolation, "Excessively"),
        (topic("t", 1, 0), InvalidReplicationFactor, "larger than 0"),
        (topic("t", 1, 4), InvalidReplicationFactor, "only 3 broker(s)"),
        (configured(topic("t", 1, 1), &[("retention.mss", "1")]), InvalidConfig, "retention.mss"),
        (with_null, InvalidConfig, "Null value"),
        (CreatableTopic { num_partitions: 1, ..assigned("t", &[&[1]]) }, InvalidRequest, "numPartitions"),
        (assigned("t", &[&[]]), InvalidReplicaAssignment, "empty"),
        (assigned("t", &[&[9]]), InvalidReplicaAssignment, "no such broker"),
        (assigned("t", &[&[1, 1]]), InvalidReplicaAssignment, "more than once"),
        (assigned("t", &[&[1, 2], &[1]]), InvalidReplicaAssignment, "not consistent"),
        (assigned("t", &[&[3]]), InvalidReplicaAssignment, "fenced"),
        (with_gap, InvalidReplicaAssignment, "consecutive"),
    ] {
        let result = story.create(topic);
        let message = result.error_message.unwrap();
        assert_eq!(ErrorCode::from(result.error_code), code, "{message:?}");
        assert!(message.as_str().contains(words), "{message:?}");
    }
    assert_eq!(story.image, before);
}

#[test]
fn each_topic_of_a_request_has_its_own_fate_and_a_trial_has_none() {
    let mut story = Story::with(2, &[("num.partitions", "4"), ("default.replication.factor", "2")]);
    let topics =
        vec![topic("twice", 1, 1), configured(topic("good", -1, -1), &[("retention.ms", "5")]), topic("twice", 1, 1)];
    for validate_only in [true, false] {
        let request = CreateTopicsRequest { topics: topics.clone(), validate_only, ..Default::default() };
        let [twice, good] = &story.ask(|core, _| core.create_topics(&request, &Default::default())).topics[..] else {
            panic!("two results")
        };
        assert_eq!((twice.error_code, good.error_code), (ErrorCode::InvalidRequest.code(), 0));
        assert_eq!((good.num_partitions, good.replication_factor), (4, 2));
        let retention = good.configs.iter().flatten().find(|config| config.name.as_str() == "retention.ms").unwrap();
        assert_eq!((&retention.value, retention.config_source), (&Some(text("5")), 1));
        assert_eq!(story.image.topics().count(), usize::from(!validate_only));
    }
}

#[test]
fn replicas_are_spread_over_racks_and_brokers() {
    let mut story = Story::new(0);
    for id in 0..6 {
        let request = RegisterBroker { rack: Some(format!("rack-{}", id / 2)), ..story.new_process(id) };
        story.register(request).unwrap();
        story.resume(id);
    }
    story.create(topic("orders", 60, 3));
    let (mut leaders, mut replicas) = ([0; 6], [0; 6]);
    for (_, partition) in story.image.topic("orders").unwrap().partitions() {
        assert_eq!(partition.replicas.iter().map(|id| id.0 / 2).collect::<BTreeSet<_>>().len(), 3);
        leaders[partition.leader.unwrap().0 as usize] += 1;
        partition.replicas.iter().for_each(|id| replicas[id.0 as usize] += 1);
    }
    assert_eq!(leaders, [10; 6]);
    assert!(replicas.iter().all(|count| (28..=32).contains(count)), "{replicas:?}");
}

#[test]
fn a_fenced_broker_gets_replicas_if_need_be_but_is_in_no_isr() {
    let mut story = Story::new(2);
    story.lose(1);
    story.create(topic("orders", 1, 2));
    assert_eq!(story.partition().replicas, [NodeId(2), NodeId(1)]);
    story.expect("leader 2; ISR 2; ELR none");
}

fn delete(story: &mut Story, topics: &[(Option<&str>, TopicId)]) -> Vec<ErrorCode> {
    let state = |(name, id): &(Option<&str>, TopicId)| DeleteTopicState {
        name: name.map(text),
        topic_id: (*id).into(),
        ..Default::default()
    };
    let request = DeleteTopicsRequest { topics: topics.iter().map(state).collect(), ..Default::default() };
    story
        .ask(|core, _| core.delete_topics(&request, 6, &Default::default()))
        .responses
        .iter()
        .map(|result| result.error_code.into())
        .collect()
}

#[test]
fn topics_are_deleted_by_name_or_by_id() {
    use ErrorCode::{InvalidRequest, UnknownTopicId, UnknownTopicOrPartition};
    let mut story = Story::new(1);
    let [a, _, c] = ["a", "b", "c"].map(|name| TopicId::from(story.create(topic(name, 1, 1)).topic_id));
    let named = |name| (Some(name), TopicId::NONE);
    let senseless = [(None, TopicId::NONE), (Some("c"), c), named("c"), named("c"), named("x"), (None, TopicId(9))];
    assert_eq!(
        delete(&mut story, &senseless),
        [InvalidRequest, InvalidRequest, InvalidRequest, UnknownTopicOrPartition, UnknownTopicId]
    );
    assert_eq!(delete(&mut story, &[(None, a), named("a"), named("b")]), [InvalidRequest, ErrorCode::None]);
    assert_eq!(delete(&mut story, &[(None, a)]), [ErrorCode::None]);
    assert_eq!(story.image.topics().map(|topic| topic.id).collect::<Vec<_>>(), [c]);
    assert_ne!(TopicId::from(story.create(topic("a", 1, 1)).topic_id), a);

    story.fail_over(&[("delete.topic.enable", "false")]);
    assert_eq!(delete(&mut story, &[named("c")]), [ErrorCode::TopicDeletionDisabled]);
}
