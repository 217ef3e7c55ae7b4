//! Admin calls, without faults.

use klamm_client::{
    ConfigResource, ConfigSource, ErrorCode, ErrorKind, NewTopic, Offset, OffsetSpec, Outcome, Timestamp,
    TopicPartition,
};

use super::venue::{Venue, read};

#[test]
fn a_topic_is_created_described_and_deleted() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, name) = (venue.admin(), venue.name("topic"));
        let broker = admin.describe_cluster().await.unwrap().brokers.pop().unwrap().id;
        let topic = NewTopic::new(&name).assignment(vec![vec![broker]; 2]).set("retention.ms", 1234);
        let created = admin.create_topic(topic.clone()).await.unwrap();
        let places: Vec<_> = created.partitions.iter().map(|it| (it.index, it.leader, it.isr.clone())).collect();
        assert_eq!(places, [(0, Some(broker), vec![broker]), (1, Some(broker), vec![broker])]);
        assert_eq!(admin.describe_topic(&name).await.unwrap(), created);
        assert!(admin.list_topics().await.unwrap().contains(&*name));

        let settings = admin.describe_configs(ConfigResource::Topic(created.name.clone())).await.unwrap();
        let setting = |name: &str| (settings[name].value.as_deref().unwrap(), settings[name].source);
        assert_eq!(setting("retention.ms"), ("1234", ConfigSource::Topic));
        assert_eq!(setting("cleanup.policy"), ("delete", ConfigSource::Default));

        let error = admin.create_topic(topic.clone()).await.unwrap_err();
        assert_eq!((error.code(), error.outcome()), (Some(ErrorCode::TopicAlreadyExists), Outcome::Refused));
        admin.delete_topic(&name).await.unwrap();
        assert!(!admin.list_topics().await.unwrap().contains(&*name));
        assert_ne!(admin.create_topic(topic).await.unwrap().id, created.id);
    });
}

#[test]
fn a_refusal_comes_at_once_with_its_code() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, name) = (venue.admin(), venue.name("absent"));
        let (topic, absent) = (|| NewTopic::new(&name), ErrorCode::UnknownTopicOrPartition);
        for (error, code) in [
            (admin.create_topic(topic().replication_factor(99)).await.err(), ErrorCode::InvalidReplicationFactor),
            (admin.create_topic(topic().partitions(0)).await.err(), ErrorCode::InvalidPartitions),
            (admin.create_topic(topic().set("retention.ms", "long")).await.err(), ErrorCode::InvalidConfig),
            (admin.describe_topic(&name).await.err(), absent),
            (admin.delete_topic(&name).await.err(), absent),
            (admin.describe_configs(ConfigResource::Topic(name.as_str().into())).await.err(), absent),
            (admin.list_offsets([TopicPartition::new(&*name, 0)], OffsetSpec::Latest).await.err(), absent),
            (admin.describe_group(&name).await.err(), ErrorCode::GroupIdNotFound),
        ] {
            let error = error.unwrap();
            assert_eq!((error.kind(), error.code()), (&ErrorKind::Broker, Some(code)), "{error}");
            assert!(error.to_string().contains(&name), "{error}");
        }
    });
}

#[test]
fn each_broker_describes_its_own_settings() {
    let venue = Venue::new();
    venue.run(async {
        let admin = venue.admin();
        let cluster = admin.describe_cluster().await.unwrap();
        assert!(!cluster.id.is_empty() && !cluster.brokers.is_empty());
        for broker in cluster.brokers {
            let id =
                admin.describe_configs(ConfigResource::Broker(broker.id)).await.unwrap().remove("node.id").unwrap();
            assert_eq!((id.value, id.source), (Some(broker.id.to_string()), ConfigSource::File));
        }
    });
}

#[test]
fn offsets_are_listed_by_name_and_by_time() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, partition) = (venue.admin(), venue.filled(4).await);
        let time = |time| OffsetSpec::Time(Timestamp(time));
        let cases =
            [(OffsetSpec::Earliest, Some(0)), (OffsetSpec::Latest, Some(4)), (time(0), Some(0)), (time(1 << 60), None)];
        for (spec, expected) in cases {
            let listed = admin.list_offsets([partition.clone()], spec).await.unwrap();
            assert_eq!(listed.get(&partition).map(|listed| listed.offset.0), expected, "{spec:?}");
        }
    });
}

#[test]
fn a_group_is_listed_and_described_with_its_members_and_offsets() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, group, partition) = (venue.admin(), venue.name("group"), venue.filled(4).await);
        let mut member = venue.member(&[("client.id", "reader")]);
        member.subscribe([&*partition.topic]).unwrap();
        read(&mut member, 4).await;
        let described = admin.describe_group(&group).await.unwrap();
        assert_eq!([&described.state, &described.protocol_type, &described.assignor], ["Stable", "consumer", "range"]);
        let members: Vec<_> = described.members.iter().map(|it| (&*it.client_id, it.partitions.clone())).collect();
        assert_eq!(members, [("reader", vec![partition.clone()])]);

        member.close().await.unwrap();
        let listed = admin.list_groups().await.unwrap().into_iter().find(|listed| listed.id == group).unwrap();
        assert_eq!(listed.state, "Empty");
        assert_eq!(admin.group_offsets(&group).await.unwrap()[&partition].offset, Offset(4));
    });
}
