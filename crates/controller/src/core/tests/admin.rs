use klamm_wire::ErrorCode;
use klamm_wire::messages::create_partitions_request::{CreatePartitionsAssignment, CreatePartitionsTopic};
use klamm_wire::messages::elect_leaders_request::TopicPartitions;
use klamm_wire::messages::{CreatePartitionsRequest, ElectLeadersRequest, UnregisterBrokerRequest};

use super::*;

const PREFERRED: i8 = 0;
const UNCLEAN: i8 = 1;

fn grow(story: &mut Story, name: &str, count: i32, on: Option<&[&[i32]]>, validate_only: bool) -> ErrorCode {
    let assignment = |ids: &&[i32]| CreatePartitionsAssignment { broker_ids: ids.to_vec(), ..Default::default() };
    let assignments = on.map(|on| on.iter().map(assignment).collect());
    let topics = vec![CreatePartitionsTopic { name: text(name), count, assignments, ..Default::default() }];
    let request = CreatePartitionsRequest { topics, validate_only, ..Default::default() };
    story.ask(|core, _| core.create_partitions(&request, &Default::default())).results[0].error_code.into()
}

#[test]
fn a_topic_grows_by_partitions_like_its_first() {
    use ErrorCode::*;
    let mut story = Story::new(3);
    story.create(topic("orders", 2, 2));
    story.create(topic("__consumer_offsets", 2, 2));
    let before = story.image.clone();
    for (name, count, on, code) in [
        ("absent", 3, Option::None, UnknownTopicOrPartition),
        ("__consumer_offsets", 3, Option::None, InvalidRequest),
        ("orders", 2, Option::None, InvalidPartitions),
        ("orders", i32::MIN, Option::None, InvalidPartitions),
        ("orders", i32::MAX, Option::None, PolicyViolation),
        ("orders", 4, Some(&[&[1, 2][..]][..]), InvalidReplicaAssignment),
        ("orders", 4, Some(&[&[1, 2], &[3]]), InvalidReplicaAssignment),
        ("orders", 3, Some(&[&[1, 9]]), InvalidReplicaAssignment),
    ] {
        assert_eq!(grow(&mut story, name, count, on, false), code, "{name} {count} {on:?}");
    }
    assert_eq!(grow(&mut story, "orders", 3, Option::None, true), None);
    assert_eq!(story.image, before);

    assert_eq!(grow(&mut story, "orders", 3, Some(&[&[3, 1]]), false), None);
    assert_eq!(grow(&mut story, "orders", 6, Option::None, false), None);
    let orders = story.image.topic("orders").unwrap();
    assert_eq!(orders.partition(2).unwrap().replicas, [NodeId(3), NodeId(1)]);
    assert_eq!(orders.partitions().map(|(_, state)| state.isr.len()).collect::<Vec<_>>(), [2; 6]);
}

/// With no indexes, it asks for every partition of every topic.
fn elect(story: &mut Story, election_type: i8, indexes: &[i32]) -> Vec<ErrorCode> {
    let topic = TopicPartitions { topic: text("orders"), partitions: indexes.to_vec(), ..Default::default() };
    let topic_partitions = (!indexes.is_empty()).then(|| vec![topic]);
    let request = ElectLeadersRequest { election_type, topic_partitions, ..Default::default() };
    let results = story.ask(|core, _| core.elect_leaders(&request, 2, &Default::default())).replica_election_results;
    results.iter().flat_map(|topic| &topic.partition_result).map(|result| result.error_code.into()).collect()
}

#[test]
fn the_preferred_replica_is_elected_only_from_the_isr() {
    let mut story = Story::with_orders(&[]);
    assert_eq!(
        elect(&mut story, PREFERRED, &[0, 1]),
        [ErrorCode::ElectionNotNeeded, ErrorCode::UnknownTopicOrPartition]
    );
    assert_eq!(elect(&mut story, PREFERRED, &[]), []);
    assert_eq!(elect(&mut story, 7, &[0]), [ErrorCode::InvalidRequest]);
    story.lose(1);
    story.resume(1);
    assert_eq!(elect(&mut story, PREFERRED, &[0]), [ErrorCode::PreferredLeaderNotAvailable]);
    story.propose(2, story.proposal(&[2, 3, 1])).unwrap();
    assert_eq!(elect(&mut story, PREFERRED, &[]), [ErrorCode::None]);
    story.expect("leader 1; ISR 2, 3, 1; ELR none");
}

#[test]
fn an_unclean_election_needs_a_live_replica_and_no_leader() {
    let mut story = Story::with_only_a_stale_replica();
    assert_eq!(elect(&mut story, PREFERRED, &[0]), [ErrorCode::PreferredLeaderNotAvailable]);
    story.lose(3);
    assert_eq!(elect(&mut story, UNCLEAN, &[0]), [ErrorCode::EligibleLeadersNotAvailable]);
    story.resume(3);
    assert_eq!(elect(&mut story, UNCLEAN, &[0, 0]), [ErrorCode::None, ErrorCode::ElectionNotNeeded]);
    story.expect("leader 3; ISR 3; ELR none");
}

#[test]
fn a_broker_that_takes_the_id_of_an_unregistered_one_is_not_eligible() {
    let mut story = Story::with_only_a_stale_replica();
    let request = UnregisterBrokerRequest { broker_id: 1, ..Default::default() };
    let codes = [(); 2].map(|()| ErrorCode::from(story.ask(|core, _| core.unregister_broker(&request)).error_code));
    assert_eq!(codes, [ErrorCode::None, ErrorCode::BrokerIdNotRegistered]);
    story.start(1, None);
    story.expect("leader none; ISR none; ELR 2");
}
