use std::path::Path;

use klamm_wire::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
use klamm_wire::messages::create_partitions_request::CreatePartitionsTopic;
use klamm_wire::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use klamm_wire::messages::elect_leaders_request::TopicPartitions;
use klamm_wire::messages::update_features_request::FeatureUpdateKey;

use super::*;

fn page(lab: &Lab, names: &[&str], limit: i32, cursor: Option<(&str, i32)>) -> String {
    let cursor =
        cursor.map(|(name, partition_index)| Cursor { topic_name: text(name), partition_index, ..Default::default() });
    let request = DescribeTopicPartitionsRequest {
        topics: names.iter().map(|name| TopicRequest { name: text(name), ..Default::default() }).collect(),
        response_partition_limit: limit,
        cursor: cursor.map(Box::new),
        ..Default::default()
    };
    let reply = lab.call(1, request);
    let topics = reply.topics.iter().map(|topic| {
        let (name, indexes) =
            (topic.name.as_ref().unwrap().as_str(), topic.partitions.iter().map(|p| p.partition_index));
        match topic.error_code {
            0 => format!("{name}{:?}", indexes.collect::<Vec<_>>()),
            code => format!("{name}:{}", klamm_wire::error_name(code.into())),
        }
    });
    let next = reply.next_cursor.map(|next| format!("next {}-{}", next.topic_name.as_str(), next.partition_index));
    topics.chain(next).collect::<Vec<_>>().join(" ")
}

#[test]
fn partitions_are_described_a_page_at_a_time() {
    let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() };
    let mut lab = Lab::with(topology.set("max.request.partition.size.limit", 4));
    lab.play("create topic b partitions=3 \n create topic a partitions=2");
    assert_eq!(page(&lab, &[], 2000, None), "a[0, 1] b[0, 1] next b-2");
    assert_eq!(page(&lab, &[], 2000, Some(("b", 2))), "b[2]");
    assert_eq!(page(&lab, &["b", "a"], 2, None), "a[0, 1] next b-0");
    assert_eq!(page(&lab, &["a"], -1, None), "a[0] next a-1");
    assert_eq!(page(&lab, &["a"], 9, Some(("a", i32::MAX))), "a[]");
    assert_eq!(page(&lab, &["c", "/"], 9, None), "/:INVALID_TOPIC_EXCEPTION c:UNKNOWN_TOPIC_OR_PARTITION");
    assert_eq!(page(&lab, &["a"], 9, Some(("b", 0))), "a:INVALID_REQUEST");
}

#[test]
fn eligible_replicas_are_described_until_their_broker_is_unregistered() {
    let mut lab = Lab::new();
    lab.play("create topic orders replicas=1,2 min.insync.replicas=2 \n stop broker 2");
    let state = || {
        let state = lab.call(1, DescribeTopicPartitionsRequest::default()).topics.remove(0).partitions.remove(0);
        [
            state.isr_nodes,
            state.eligible_leader_replicas.unwrap(),
            state.last_known_elr.unwrap(),
            state.offline_replicas,
        ]
    };
    assert_eq!(state(), [vec![1], vec![2], vec![], vec![2]]);
    assert_eq!(lab.call(1, UnregisterBrokerRequest { broker_id: 2, ..Default::default() }).error_code, 0);
    assert_eq!(state(), [vec![1], vec![], vec![2], vec![2]]);
    let cluster = lab.call(1, DescribeClusterRequest { include_fenced_brokers: true, ..Default::default() });
    assert_eq!(cluster.brokers.len(), 2);
    lab.play("start broker 2 \n wait until isr orders-0 is 1,2");
}

#[test]
fn a_topic_grows_at_every_version() {
    let lab = single();
    let line = Line::to(&lab, 1);
    for (version, count) in CreatePartitionsRequest::VERSIONS.zip(4..) {
        let topics = vec![CreatePartitionsTopic { name: text("orders"), count, ..Default::default() }];
        let request = CreatePartitionsRequest { topics, ..Default::default() };
        let codes = [(); 2].map(|()| ErrorCode::from(line.call(version, &request).results[0].error_code));
        assert_eq!(codes, [ErrorCode::None, ErrorCode::InvalidPartitions]);
        assert_eq!(line.write(count - 1, &["a"]), 0);
    }
}

#[test]
fn the_preferred_leader_is_elected_at_every_version_unless_there_is_no_quorum() {
    let mut lab = Lab::with(Topology { controllers: 1, ..Topology::default() });
    lab.act("create topic orders replicas=2,3");
    let topic = TopicPartitions { topic: text("orders"), partitions: vec![0], ..Default::default() };
    let request = ElectLeadersRequest { topic_partitions: Some(vec![topic]), timeout_ms: 2000, ..Default::default() };
    let elect = |lab: &Lab, version| {
        ErrorCode::from(
            Line::to(lab, 1).call(version, &request).replica_election_results[0].partition_result[0].error_code,
        )
    };
    for version in ElectLeadersRequest::VERSIONS {
        lab.play("stop broker 2 \n start broker 2 \n wait until settled \n expect leader orders-0 is 3");
        assert_eq!([elect(&lab, version), elect(&lab, version)], [ErrorCode::None, ErrorCode::ElectionNotNeeded]);
        lab.expect("leader orders-0 is 2");
    }
    lab.act("kill controller 1");
    ElectLeadersRequest::VERSIONS.for_each(|version| assert_eq!(elect(&lab, version), ErrorCode::RequestTimedOut));
}

#[test]
fn an_unclean_election_that_was_asked_for_loses_records_and_breaks_no_promise() {
    let mut lab = Lab::new();
    lab.play(
        "create topic orders replicas=2,3 min.insync.replicas=1
         send 5 records to orders
         stop broker 3
         send 2 records to orders
         stop broker 2
         start broker 3
         wait 10s
         expect leader orders-0 is none",
    );
    lab.call(1, ElectLeadersRequest { election_type: 1, topic_partitions: None, ..Default::default() });
    lab.play("start broker 2 \n wait until settled \n expect leader orders-0 is 3 \n expect lost is 2");
    lab.assert_promises_kept();
}

#[test]
fn the_quorum_shows_who_lags_and_since_when() {
    use describe_quorum_request::{PartitionData, TopicData};
    let mut lab = Lab::new();
    let ask = |lab: &Lab, version, name| {
        let topic =
            TopicData { topic_name: text(name), partitions: vec![PartitionData::default()], ..Default::default() };
        Line::to(lab, 1).call(version, &DescribeQuorumRequest { topics: vec![topic], ..Default::default() })
    };
    let leader = ask(&lab, 0, "__cluster_metadata").topics[0].partitions[0].clone();
    let victim = 1 + leader.current_voters.iter().position(|voter| voter.replica_id != leader.leader_id).unwrap();
    lab.act(&format!("kill controller {victim}"));
    lab.play("kill broker 3 \n wait 2s \n create topic orders replicas=1,2 \n wait 3s");
    for version in DescribeQuorumRequest::VERSIONS {
        let reply = ask(&lab, version, "__cluster_metadata");
        let (log, now) = (&reply.topics[0].partitions[0], lab.host("caller").calendar_ms());
        assert_eq!((log.leader_id, reply.nodes.len()), (leader.leader_id, if version == 2 { 3 } else { 0 }));
        assert_eq!((log.current_voters.len(), log.observers.len()), (3, 3));
        for (place, node) in (1..).zip(log.current_voters.iter().chain(&log.observers)) {
            let is_dead = place == victim || place == 6;
            assert_eq!(log.high_watermark - node.log_end_offset, i64::from(is_dead), "{node:?}");
            let expected = if is_dead { 5000..8000 } else { 0..1500 };
            assert!(version == 0 || expected.contains(&(now - node.last_caught_up_timestamp)), "{node:?} at {now}");
        }
        let unknown = ask(&lab, version, "orders").topics[0].partitions[0].error_code;
        assert_eq!(ErrorCode::from(unknown), ErrorCode::UnknownTopicOrPartition);
    }
}

#[test]
fn features_are_advertised_and_stay_at_their_levels() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let (client_software_name, client_software_version) = (text("test"), text("1"));
    let request = ApiVersionsRequest { client_software_name, client_software_version, ..Default::default() };
    for version in [3, 4] {
        let reply = line.call(version, &request);
        let transactions = reply.finalized_features.iter().find(|one| one.name.as_str() == "transaction.version");
        assert!(transactions.unwrap().max_version_level == 2 && reply.finalized_features_epoch >= 0);
    }
    for version in UpdateFeaturesRequest::VERSIONS {
        let update = |name, max_version_level| {
            let feature_updates =
                vec![FeatureUpdateKey { feature: text(name), max_version_level, ..Default::default() }];
            let reply = line.call(version, &UpdateFeaturesRequest { feature_updates, ..Default::default() });
            (ErrorCode::from(reply.error_code), reply.results.len())
        };
        assert_eq!(update("metadata.version", 30), (ErrorCode::None, usize::from(version < 2)));
        assert_eq!(update("transaction.version", 1), (ErrorCode::InvalidUpdateVersion, 0));
        assert_eq!(update("share.version", 1), (ErrorCode::InvalidUpdateVersion, 0));
    }
}

#[test]
fn a_replica_can_only_be_sent_to_the_folder_that_it_is_in() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let own = lab.call(1, DescribeLogDirsRequest::default()).results.remove(0).log_dir;
    let other = Path::new(own.as_str()).with_file_name("other");
    for version in AlterReplicaLogDirsRequest::VERSIONS {
        let send = |path: &str, index| {
            let topic = AlterReplicaLogDirTopic { name: text("orders"), partitions: vec![index], ..Default::default() };
            let dirs = vec![AlterReplicaLogDir { path: text(path), topics: vec![topic], ..Default::default() }];
            let reply = line.call(version, &AlterReplicaLogDirsRequest { dirs, ..Default::default() });
            ErrorCode::from(reply.results[0].partitions[0].error_code)
        };
        assert_eq!(send(own.as_str(), 0), ErrorCode::None);
        assert_eq!(send(own.as_str(), 3), ErrorCode::ReplicaNotAvailable);
        assert_eq!(send(other.to_str().unwrap(), 0), ErrorCode::LogDirNotFound);
    }
}
