use klamm_events::{Event, NodeEvent};
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::messages::describe_configs_request::DescribeConfigsResource;

use super::*;

#[test]
fn metadata_tells_of_a_dead_broker_at_every_version() {
    let mut lab = Lab::new();
    lab.play("create topic orders replicas=1,2,3 \n create topic lonely replicas=3 \n stop broker 3");
    let line = Line::to(&lab, 1);
    for version in MetadataRequest::VERSIONS {
        let reply = line.call(version, &metadata(&["orders", "lonely", "orders", "a/b"], true));
        assert_eq!(reply.brokers.iter().map(|broker| broker.node_id).collect::<Vec<_>>(), [1, 2]);
        let errors: Vec<ErrorCode> = reply.topics.iter().map(|topic| topic.error_code.into()).collect();
        assert_eq!(errors, [ErrorCode::None, ErrorCode::None, ErrorCode::InvalidTopicException]);
        let (orders, lonely) = (&reply.topics[0].partitions[0], &reply.topics[1].partitions[0]);
        assert_eq!((orders.leader_id, &orders.isr_nodes[..]), (1, &[1, 2][..]));
        assert_eq!(orders.replica_nodes.len(), if version == 0 { 2 } else { 3 });
        assert_eq!(orders.offline_replicas, if version >= 5 { vec![3] } else { vec![] });
        assert_eq!((lonely.leader_id, ErrorCode::from(lonely.error_code)), (-1, ErrorCode::LeaderNotAvailable));
    }
}

#[test]
fn metadata_finds_topics_by_id_from_version_12() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let by_id = |version, topic_id| {
        let topics = Some(vec![MetadataRequestTopic { topic_id, name: None, ..Default::default() }]);
        let request = MetadataRequest { topics, include_topic_authorized_operations: true, ..Default::default() };
        let topic = line.call(version, &request).topics.remove(0);
        (ErrorCode::from(topic.error_code), topic.partitions.len(), topic.topic_authorized_operations > 0)
    };
    assert_eq!(by_id(12, line.topic_id), (ErrorCode::None, 3, true));
    assert_eq!(by_id(12, KafkaUuid::from_parts(7, 7)), (ErrorCode::UnknownTopicId, 0, false));
    assert_eq!(by_id(11, line.topic_id), (ErrorCode::InvalidRequest, 0, false));
}

#[test]
fn a_topic_is_made_on_first_use_only_if_both_sides_allow_it() {
    for (broker_allows, client_allows) in [(true, true), (true, false), (false, true)] {
        let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("num.partitions", "4");
        let mut lab = Lab::with(topology.set("auto.create.topics.enable", broker_allows));
        let first = lab.call(1, metadata(&["fresh"], client_allows)).topics.remove(0);
        assert_eq!(ErrorCode::from(first.error_code), ErrorCode::UnknownTopicOrPartition);
        lab.act("wait 1s");
        let partitions = lab.call(1, metadata(&["fresh"], false)).topics[0].partitions.len();
        assert_eq!(partitions, if broker_allows && client_allows { 4 } else { 0 });
    }
}

#[test]
fn a_topic_that_cannot_be_made_on_first_use_is_reported_once() {
    let mut lab = Lab::with(
        Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("default.replication.factor", "3"),
    );
    for _ in 0..3 {
        lab.call(1, metadata(&["fresh"], true));
        lab.act("wait 1s");
    }
    let refusals =
        lab.events().into_iter().filter(|event| matches!(event, Event::Node(NodeEvent::AutoCreationRefused { .. })));
    assert_eq!(refusals.count(), 1);
}

fn create(name: &str) -> CreateTopicsRequest {
    let topic = CreatableTopic { name: text(name), num_partitions: 2, replication_factor: -1, ..Default::default() };
    CreateTopicsRequest { topics: vec![topic], timeout_ms: 3000, ..Default::default() }
}

fn delete(name: &str, version: i16) -> DeleteTopicsRequest {
    let request = DeleteTopicsRequest { timeout_ms: 3000, ..Default::default() };
    match version {
        ..6 => DeleteTopicsRequest { topic_names: vec![text(name)], ..request },
        _ => DeleteTopicsRequest {
            topics: vec![DeleteTopicState { name: Some(text(name)), ..Default::default() }],
            ..request
        },
    }
}

#[test]
fn the_broker_that_made_or_deleted_a_topic_knows_so_when_it_answers() {
    let lab = Lab::new();
    let line = Line::to(&lab, 2);
    for (creating, deleting) in CreateTopicsRequest::VERSIONS.zip(DeleteTopicsRequest::VERSIONS) {
        assert_eq!(line.call(creating, &create("brief")).topics[0].error_code, 0);
        assert_eq!(line.call(12, &metadata(&["brief"], false)).topics[0].partitions.len(), 2);
        assert_eq!(line.call(deleting, &delete("brief", deleting)).responses[0].error_code, 0);
        assert!(line.call(12, &metadata(&["brief"], false)).topics[0].partitions.is_empty());
    }
}

#[test]
fn a_topic_given_both_by_name_and_by_id_is_not_deleted() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let topic_id = line.call(7, &create("twice")).topics[0].topic_id;
    let mut request = delete("twice", 6);
    request.topics.insert(0, DeleteTopicState { topic_id, ..Default::default() });
    let codes: Vec<_> = line.call(6, &request).responses.iter().map(|result| result.error_code).collect();
    assert_eq!(codes, [ErrorCode::InvalidRequest.code()]);
    assert_eq!(line.call(12, &metadata(&["twice"], false)).topics[0].partitions.len(), 2);
}

#[test]
fn admin_requests_time_out_without_a_quorum() {
    let mut lab = single();
    lab.act("kill controller 1");
    let line = Line::to(&lab, 1);
    for (creating, deleting) in CreateTopicsRequest::VERSIONS.zip(DeleteTopicsRequest::VERSIONS) {
        assert_eq!(
            ErrorCode::from(line.call(creating, &create("new")).topics[0].error_code),
            ErrorCode::RequestTimedOut
        );
        let deleted = line.call(deleting, &delete("orders", deleting));
        assert_eq!(ErrorCode::from(deleted.responses[0].error_code), ErrorCode::RequestTimedOut);
    }
}

#[test]
fn configs_are_described_at_every_version() {
    let mut lab = single();
    lab.act("create topic brief retention.ms=1234");
    let line = Line::to(&lab, 1);
    let resource = |resource_type, name, key| DescribeConfigsResource {
        resource_type,
        resource_name: text(name),
        configuration_keys: Some(vec![text(key)]),
        ..Default::default()
    };
    let resources = vec![
        resource(2, "brief", "retention.ms"),
        resource(4, "1", "node.id"),
        resource(2, "absent", "retention.ms"),
        resource(4, "2", "node.id"),
    ];
    for version in DescribeConfigsRequest::VERSIONS {
        let (resources, include_documentation) = (resources.clone(), version >= 3);
        let request =
            DescribeConfigsRequest { resources, include_synonyms: true, include_documentation, ..Default::default() };
        let outcome = |result: describe_configs_response::DescribeConfigsResult| match &result.configs[..] {
            [only] => format!("{} from {}", only.value.as_ref().unwrap().as_str(), only.config_source),
            _ => klamm_wire::error_name(result.error_code.into()),
        };
        let outcomes: Vec<String> = line.call(version, &request).results.into_iter().map(outcome).collect();
        assert_eq!(outcomes, ["1234 from 1", "1 from 4", "UNKNOWN_TOPIC_OR_PARTITION", "INVALID_REQUEST"]);
    }
}

#[test]
fn the_cluster_is_described_with_fenced_brokers_only_on_request() {
    let mut lab = Lab::new();
    lab.act("stop broker 2");
    let line = Line::to(&lab, 1);
    let brokers = |version, include_fenced_brokers| {
        let reply = line.call(version, &DescribeClusterRequest { include_fenced_brokers, ..Default::default() });
        assert!([1, 3].contains(&reply.controller_id) && reply.cluster_id.as_str().len() == 22);
        reply.brokers.iter().map(|broker| (broker.broker_id, broker.is_fenced)).collect::<Vec<_>>()
    };
    for version in DescribeClusterRequest::VERSIONS {
        assert_eq!(brokers(version, false), [(1, false), (3, false)]);
    }
    assert_eq!(brokers(2, true), [(1, false), (2, true), (3, false)]);
    let wrong = line.call(1, &DescribeClusterRequest { endpoint_type: 2, ..Default::default() });
    assert_eq!(ErrorCode::from(wrong.error_code), ErrorCode::MismatchedEndpointType);
}

#[test]
fn a_resource_that_is_named_many_times_is_described_once() {
    let resource = DescribeConfigsResource { resource_type: 4, resource_name: text("1"), ..Default::default() };
    let reply = single().call(1, DescribeConfigsRequest { resources: vec![resource; 4000], ..Default::default() });
    assert_eq!(reply.results.len(), 1);
}

#[test]
fn a_client_that_leaves_with_a_request_queued_frees_its_connection() {
    let mut lab = Lab::with(Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("max.connections", "2"));
    lab.act("create topic orders");
    for _ in 0..4 {
        let line = Line::to(&lab, 1);
        let waiting = FetchRequest { max_wait_ms: i32::MAX, ..line.fetch_request(12, &[(0, 0)]) };
        let _calls = (line.connection.call_at(&waiting, 12, LONG), line.connection.call_at(&waiting, 12, LONG));
        lab.run(lab.host("caller").sleep(Duration::from_secs(1)));
        line.connection.close();
    }
    assert_eq!(Line::to(&lab, 1).write(0, &["a"]), 0);
}

#[test]
fn replicas_are_spread_over_the_racks_that_brokers_name() {
    let racks = ["a", "a", "b", "b", "c", "c"].map(String::from).into();
    let mut lab = Lab::with(Topology { brokers: 6, racks, ..Topology::default() });
    lab.act("create topic orders partitions=12");
    let reply = lab.call(1, metadata(&["orders"], false));
    let rack_of = |id: &i32| reply.brokers.iter().find(|broker| broker.node_id == *id).unwrap().rack.clone().unwrap();
    assert_eq!(reply.topics[0].partitions.len(), 12);
    for partition in &reply.topics[0].partitions {
        let mut racks: Vec<String> = partition.replica_nodes.iter().map(|id| rack_of(id).as_str().to_owned()).collect();
        racks.sort();
        assert_eq!(racks, ["a", "b", "c"]);
    }
}
