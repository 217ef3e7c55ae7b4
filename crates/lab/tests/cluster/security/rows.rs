//! For each API, a request and the rights that it needs.

use klamm_client::Operation::*;
use klamm_client::Resource::{Cluster, Group, Topic, TransactionalId};
use klamm_wire::batch::{BatchBuilder, Codec, NewRecord, Producer};
use klamm_wire::messages::*;
use klamm_wire::{ErrorCode, KafkaString, ProducerEpoch, ProducerId, text};

use super::row::{Row, Scene, Sign};

/// Those that destroy come last.
pub fn rows(scene: &Scene) -> Vec<Row> {
    [records, cluster, configs, transactions, groups, topics].into_iter().flat_map(|part| part(scene)).collect()
}

fn produce(scene: &Scene, version: i16, producer: Producer) -> ProduceRequest {
    use produce_request::*;
    let mut batch = BatchBuilder::new(Codec::None);
    batch.push(&NewRecord { timestamp: scene.now, key: None, value: Some(b"value"), headers: &[] });
    let partition_data = vec![with!(PartitionProduceData { records: Some(batch.finish(producer).freeze()) })];
    let (name, topic_id) = scene.key(version >= 13);
    let topic_data = vec![with!(TopicProduceData { name, topic_id, partition_data })];
    let transactional_id = producer.transactional.then(|| scene.id());
    with!(ProduceRequest { acks: -1, timeout_ms: 1000, topic_data, transactional_id })
}

fn fetch(scene: &Scene, version: i16) -> FetchRequest {
    use fetch_request::*;
    let (topic, topic_id) = scene.key(version >= 13);
    let partitions = vec![with!(FetchPartition { partition_max_bytes: 1000 })];
    with!(FetchRequest { topics: vec![with!(FetchTopic { topic, topic_id, partitions })] })
}

fn records(s: &Scene) -> Vec<Row> {
    let follower = s.row(&[(ClusterAction, Cluster)], |s, v| match v {
        ..15 => FetchRequest { replica_id: 7, ..fetch(s, v) },
        _ => FetchRequest { replica_state: with!(fetch_request::ReplicaState { replica_id: 7 }), ..fetch(s, v) },
    });
    vec![
        s.row(&[(Write, Topic)], |s, v| produce(s, v, Producer::NONE)),
        s.row(&[(Write, TransactionalId), (Write, Topic)], |s, v| {
            produce(
                s,
                v,
                Producer { id: ProducerId(7), epoch: ProducerEpoch(0), base_sequence: 0, transactional: true },
            )
        }),
        s.row(&[(Read, Topic)], fetch),
        Row { sign: Sign::OtherCode(ErrorCode::TopicAuthorizationFailed), ..follower },
        s.row(&[(Describe, Topic)], |s, _| {
            use list_offsets_request::*;
            let partitions = vec![with!(ListOffsetsPartition { timestamp: -1 })];
            let topics = vec![with!(ListOffsetsTopic { name: s.topic(), partitions })];
            with!(ListOffsetsRequest { replica_id: -1, topics })
        }),
        s.row(&[(Describe, Topic)], |s, _| {
            use offset_for_leader_epoch_request::*;
            let topics = vec![with!(OffsetForLeaderTopic { topic: s.topic(), partitions: vec![Default::default()] })];
            with!(OffsetForLeaderEpochRequest { topics })
        }),
        s.row(&[(Read, Topic)], |s, _| {
            let topic = with!(describe_producers_request::TopicRequest { name: s.topic(), partition_indexes: vec![0] });
            with!(DescribeProducersRequest { topics: vec![topic] })
        }),
        s.row(&[(Delete, Topic)], |s, _| {
            use delete_records_request::*;
            let partitions = vec![with!(DeleteRecordsPartition { offset: 1 })];
            let topics = vec![with!(DeleteRecordsTopic { name: s.topic(), partitions })];
            with!(DeleteRecordsRequest { topics, timeout_ms: 1000 })
        }),
    ]
}

fn cluster(s: &Scene) -> Vec<Row> {
    const ANY: i8 = 1;
    vec![
        s.row(&[], |_, _| {
            with!(ApiVersionsRequest { client_software_name: text("a"), client_software_version: text("1") })
        }),
        s.row(&[], |_, _| DescribeClusterRequest::default()),
        s.row(&[(Describe, Cluster)], |_, _| {
            use describe_quorum_request::*;
            let topic =
                with!(TopicData { topic_name: text("__cluster_metadata"), partitions: vec![Default::default()] });
            with!(DescribeQuorumRequest { topics: vec![topic] })
        }),
        s.row(&[(Describe, Cluster)], |_, _| DescribeLogDirsRequest::default()).at(1..=2).hiding(s.topic()),
        s.row(&[(Describe, Cluster)], |_, _| DescribeLogDirsRequest::default()).at(3..=5),
        s.row(&[(Alter, Cluster)], |s, _| {
            use alter_replica_log_dirs_request::*;
            let topics = vec![with!(AlterReplicaLogDirTopic { name: s.topic(), partitions: vec![0] })];
            with!(AlterReplicaLogDirsRequest { dirs: vec![with!(AlterReplicaLogDir { path: text("/none"), topics })] })
        }),
        s.row(&[(Alter, Cluster)], |s, _| {
            let topic = with!(elect_leaders_request::TopicPartitions { topic: s.topic(), partitions: vec![0] });
            with!(ElectLeadersRequest { topic_partitions: Some(vec![topic]) })
        }),
        s.row(&[(Alter, Cluster)], |_, _| AlterPartitionReassignmentsRequest::default()),
        s.row(&[(Describe, Cluster)], |_, _| ListPartitionReassignmentsRequest::default()),
        s.row(&[(Alter, Cluster)], |_, _| {
            let update =
                with!(update_features_request::FeatureUpdateKey { feature: text("none"), max_version_level: 1 });
            with!(UpdateFeaturesRequest { feature_updates: vec![update] })
        }),
        s.row(&[(Alter, Cluster)], |_, _| with!(UnregisterBrokerRequest { broker_id: 77 })),
        s.row(&[(Describe, Cluster)], |_, _| {
            with!(DescribeAclsRequest { resource_type_filter: ANY, operation: ANY, permission_type: ANY })
        }),
        s.row(&[(Alter, Cluster)], |s, _| {
            let (resource_name, principal, host) = (s.topic(), text("User:bob"), text("*"));
            let (resource_type, operation, permission_type) = (Topic as i8, Read as i8, 3);
            let creation = with!(create_acls_request::AclCreation {
                resource_type,
                resource_name,
                principal,
                host,
                operation,
                permission_type
            });
            with!(CreateAclsRequest { creations: vec![creation] })
        }),
        s.row(&[(Alter, Cluster)], |_, _| {
            use delete_acls_request::*;
            let filter =
                with!(DeleteAclsFilter { resource_type_filter: Topic as i8, operation: ANY, permission_type: ANY });
            with!(DeleteAclsRequest { filters: vec![filter] })
        }),
    ]
}

fn configs(s: &Scene) -> Vec<Row> {
    fn describe(resource_type: i8, resource_name: KafkaString) -> DescribeConfigsRequest {
        let resource = with!(describe_configs_request::DescribeConfigsResource { resource_type, resource_name });
        with!(DescribeConfigsRequest { resources: vec![resource] })
    }
    fn replace(resource_type: i8, resource_name: KafkaString, key: &str) -> AlterConfigsRequest {
        use alter_configs_request::*;
        let configs = vec![with!(AlterableConfig { name: text(key), value: Some(text("50000")) })];
        let resources = vec![with!(AlterConfigsResource { resource_type, resource_name, configs })];
        with!(AlterConfigsRequest { resources, validate_only: resource_type != 2 })
    }
    fn change(resource_type: i8, resource_name: KafkaString, key: &str) -> IncrementalAlterConfigsRequest {
        use incremental_alter_configs_request::*;
        let configs = vec![with!(AlterableConfig { name: text(key), value: Some(text("55000")) })];
        let resources = vec![with!(AlterConfigsResource { resource_type, resource_name, configs })];
        with!(IncrementalAlterConfigsRequest { resources, validate_only: resource_type != 2 })
    }
    vec![
        s.row(&[(DescribeConfigs, Topic)], |s, _| describe(2, s.topic())),
        s.row(&[(DescribeConfigs, Cluster)], |_, _| describe(4, text("1"))),
        s.row(&[(DescribeConfigs, Group)], |s, _| describe(32, s.group())),
        s.row(&[(AlterConfigs, Topic)], |s, _| replace(2, s.topic(), "delete.retention.ms")),
        s.row(&[(AlterConfigs, Cluster)], |_, _| replace(4, text("1"), "max.connections")),
        s.row(&[(AlterConfigs, Group)], |s, _| replace(32, s.group(), "consumer.session.timeout.ms")),
        s.row(&[(AlterConfigs, Topic)], |s, _| change(2, s.topic(), "delete.retention.ms")),
        s.row(&[(AlterConfigs, Cluster)], |_, _| change(4, text(""), "max.connections")),
        s.row(&[(AlterConfigs, Group)], |s, _| change(32, s.group(), "consumer.session.timeout.ms")),
        s.row(&[(DescribeConfigs, Cluster)], |_, _| ListConfigResourcesRequest::default()),
        s.row(&[(DescribeConfigs, Cluster)], |_, _| DescribeClientQuotasRequest::default()),
        s.row(&[(AlterConfigs, Cluster)], |s, _| {
            use alter_client_quotas_request::*;
            let entity = vec![with!(EntityData { entity_type: text("user"), entity_name: Some(s.name("user")) })];
            let ops = vec![with!(OpData { key: text("producer_byte_rate"), value: 1000.0 })];
            with!(AlterClientQuotasRequest { entries: vec![with!(EntryData { entity, ops })] })
        }),
        s.row(&[(Describe, Cluster)], |_, _| DescribeUserScramCredentialsRequest::default()),
        s.row(&[(Alter, Cluster)], |s, _| {
            use alter_user_scram_credentials_request::ScramCredentialUpsertion;
            let (name, salt, salted_password) = (s.name("user"), vec![1].into(), vec![2; 32].into());
            let new = with!(ScramCredentialUpsertion { name, mechanism: 1, iterations: 4096, salt, salted_password });
            with!(AlterUserScramCredentialsRequest { upsertions: vec![new] })
        }),
    ]
}

fn find(key_type: i8, key: KafkaString, version: i16) -> FindCoordinatorRequest {
    match version {
        ..4 => with!(FindCoordinatorRequest { key_type, key }),
        _ => with!(FindCoordinatorRequest { key_type, coordinator_keys: vec![key] }),
    }
}

fn transactions(s: &Scene) -> Vec<Row> {
    use add_partitions_to_txn_request::*;
    fn added(s: &Scene) -> Vec<AddPartitionsToTxnTopic> {
        vec![with!(AddPartitionsToTxnTopic { name: s.topic(), partitions: vec![0] })]
    }
    let markers = s.row(&[(ClusterAction, Cluster)], |s, _| {
        use write_txn_markers_request::*;
        let topics = vec![with!(WritableTxnMarkerTopic { name: s.topic(), partition_indexes: vec![0] })];
        with!(WriteTxnMarkersRequest { markers: vec![with!(WritableTxnMarker { producer_id: 9, topics })] })
    });
    vec![
        s.row(&[(Describe, TransactionalId)], |s, v| find(1, s.id(), v)).at(1..=6),
        s.row(&[(IdempotentWrite, Cluster)], |_, _| InitProducerIdRequest::default()),
        s.row(&[(Write, TransactionalId)], |s, _| {
            with!(InitProducerIdRequest { transactional_id: Some(s.id()), transaction_timeout_ms: 60_000 })
        }),
        s.row(&[(Write, TransactionalId), (Write, Topic)], |s, _| {
            with!(AddPartitionsToTxnRequest { v3_and_below_transactional_id: s.id(), v3_and_below_topics: added(s) })
        })
        .at(0..=3),
        s.row(&[(ClusterAction, Cluster)], |s, _| {
            let transaction = with!(AddPartitionsToTxnTransaction { transactional_id: s.id(), topics: added(s) });
            with!(AddPartitionsToTxnRequest { transactions: vec![transaction] })
        })
        .at(4..=5),
        s.row(&[(Write, TransactionalId), (Read, Group)], |s, _| {
            with!(AddOffsetsToTxnRequest { transactional_id: s.id(), group_id: s.group() })
        }),
        s.row(&[(Write, TransactionalId), (Read, Group), (Read, Topic)], |s, _| {
            use txn_offset_commit_request::*;
            let topics =
                vec![with!(TxnOffsetCommitRequestTopic { name: s.topic(), partitions: vec![Default::default()] })];
            with!(TxnOffsetCommitRequest { transactional_id: s.id(), group_id: s.group(), topics })
        }),
        s.row(&[(Write, TransactionalId)], |s, _| with!(EndTxnRequest { transactional_id: s.id() })),
        Row { stand_in: Some(Alter), ..markers },
        s.row(&[(Describe, TransactionalId)], |s, _| {
            with!(DescribeTransactionsRequest { transactional_ids: vec![s.id()] })
        }),
        s.row(&[(Describe, TransactionalId)], |_, _| ListTransactionsRequest::default()).hiding(s.name("known-id")),
    ]
}

fn groups(s: &Scene) -> Vec<Row> {
    vec![
        s.row(&[(Describe, Group)], |s, v| find(0, s.group(), v)),
        s.row(&[(Describe, Group)], |_, _| ListGroupsRequest::default()).hiding(s.group()),
        s.row(&[(Describe, Group)], |s, _| with!(DescribeGroupsRequest { groups: vec![s.group()] })),
        s.row(&[(Describe, Group)], |s, _| with!(ConsumerGroupDescribeRequest { group_ids: vec![s.group()] })),
        s.row(&[(Describe, Group)], |s, _| with!(StreamsGroupDescribeRequest { group_ids: vec![s.group()] })),
        s.row(&[(Read, Group)], |s, _| {
            let protocols = vec![with!(join_group_request::JoinGroupRequestProtocol { name: text("range") })];
            let (group_id, protocol_type) = (s.name("classic"), text("other"));
            with!(JoinGroupRequest { group_id, protocol_type, protocols, session_timeout_ms: 10_000 })
        }),
        s.row(&[(Read, Group)], |s, _| {
            with!(SyncGroupRequest {
                group_id: s.group(),
                protocol_type: Some(text("a")),
                protocol_name: Some(text("b"))
            })
        }),
        s.row(&[(Read, Group)], |s, _| with!(HeartbeatRequest { group_id: s.group() })),
        s.row(&[(Read, Group)], |s, _| with!(LeaveGroupRequest { group_id: s.group() })),
        s.row(&[(Read, Group), (Describe, Topic)], |s, _| {
            with!(ConsumerGroupHeartbeatRequest {
                group_id: s.name("consumers"),
                member_id: text("m"),
                rebalance_timeout_ms: 10_000,
                subscribed_topic_names: Some(vec![s.topic()]),
                topic_partitions: Some(Vec::new()),
            })
        }),
        s.row(&[(Read, Group), (Describe, Topic)], |s, _| streams_join(s.name("streams"), s.topic(), None)),
        s.row(&[(Read, Group), (Read, Topic)], |s, v| {
            use offset_commit_request::*;
            let ((name, topic_id), partitions) = (s.key(v >= 10), vec![Default::default()]);
            let topics = vec![with!(OffsetCommitRequestTopic { name, topic_id, partitions })];
            with!(OffsetCommitRequest { group_id: s.group(), topics })
        }),
        s.row(&[(Describe, Group), (Describe, Topic)], |s, v| {
            use offset_fetch_request::*;
            let ((name, topic_id), partition_indexes, group_id) = (s.key(v >= 10), vec![0], s.group());
            if v < 8 {
                let topics = Some(vec![with!(OffsetFetchRequestTopic { name, partition_indexes })]);
                return with!(OffsetFetchRequest { group_id, topics });
            }
            let topics = Some(vec![with!(OffsetFetchRequestTopics { name, topic_id, partition_indexes })]);
            with!(OffsetFetchRequest { groups: vec![with!(OffsetFetchRequestGroup { group_id, topics })] })
        }),
        s.row(&[(Delete, Group), (Read, Topic)], |s, _| {
            use offset_delete_request::*;
            let topics =
                vec![with!(OffsetDeleteRequestTopic { name: s.topic(), partitions: vec![Default::default()] })];
            with!(OffsetDeleteRequest { group_id: s.group(), topics })
        }),
        s.row(&[(Delete, Group)], |s, _| with!(DeleteGroupsRequest { groups_names: vec![s.group()] })),
    ]
}

pub fn streams_join(
    group_id: KafkaString,
    source: KafkaString,
    changelog: Option<KafkaString>,
) -> StreamsGroupHeartbeatRequest {
    use streams_group_heartbeat_request::*;
    let state_changelog_topics = Vec::from_iter(changelog.map(|name| with!(TopicInfo { name })));
    let subtopology =
        with!(Subtopology { subtopology_id: text("0"), source_topics: vec![source], state_changelog_topics });
    with!(StreamsGroupHeartbeatRequest {
        group_id,
        member_id: text("m"),
        process_id: Some(text("p")),
        rebalance_timeout_ms: 10_000,
        topology: Some(Box::new(with!(Topology { subtopologies: vec![subtopology] }))),
        active_tasks: Some(Vec::new()),
        standby_tasks: Some(Vec::new()),
        warmup_tasks: Some(Vec::new()),
    })
}

fn topics(s: &Scene) -> Vec<Row> {
    use delete_topics_request::DeleteTopicState;
    use metadata_request::MetadataRequestTopic;
    vec![
        s.row(&[(Describe, Topic)], |s, _| {
            with!(MetadataRequest { topics: Some(vec![with!(MetadataRequestTopic { name: Some(s.topic()) })]) })
        }),
        s.row(&[(Describe, Topic)], |s, _| {
            with!(MetadataRequest { topics: Some(vec![with!(MetadataRequestTopic { topic_id: s.topic_id })]) })
        })
        .at(12..=13),
        s.row(&[(Describe, Topic)], |_, _| MetadataRequest::default()).at(1..=13).hiding(s.topic()),
        s.row(&[(Describe, Topic)], |s, _| {
            let topics = vec![with!(describe_topic_partitions_request::TopicRequest { name: s.topic() })];
            with!(DescribeTopicPartitionsRequest { topics })
        }),
        s.row(&[(Describe, Topic)], |_, _| DescribeTopicPartitionsRequest::default()).hiding(s.topic()),
        s.row(&[(Create, Topic), (DescribeConfigs, Topic)], |s, _| {
            let topic = with!(create_topics_request::CreatableTopic {
                name: s.name("new"),
                num_partitions: 1,
                replication_factor: 1
            });
            with!(CreateTopicsRequest { topics: vec![topic], validate_only: true })
        }),
        s.row(&[(Alter, Topic)], |s, _| {
            let topic = with!(create_partitions_request::CreatePartitionsTopic { name: s.topic(), count: 2 });
            with!(CreatePartitionsRequest { topics: vec![topic], timeout_ms: 10_000 })
        }),
        s.row(&[(Delete, Topic)], |s, v| match v {
            ..6 => with!(DeleteTopicsRequest { topic_names: vec![s.name("doomed")], timeout_ms: 10_000 }),
            _ => with!(DeleteTopicsRequest {
                topics: vec![with!(DeleteTopicState { name: Some(s.name("doomed")) })],
                timeout_ms: 10_000
            }),
        }),
        s.row(&[(Delete, Topic)], |s, _| {
            with!(DeleteTopicsRequest {
                topics: vec![with!(DeleteTopicState { topic_id: s.topic_id })],
                timeout_ms: 10_000
            })
        })
        .at(6..=6),
        // Kafka takes a second handshake for the start of a new login.
        s.row(&[], |_, _| SaslAuthenticateRequest::default()),
        s.row(&[], |_, _| with!(SaslHandshakeRequest { mechanism: text("PLAIN") })),
    ]
}
