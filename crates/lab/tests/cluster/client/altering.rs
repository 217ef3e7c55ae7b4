//! Admin calls that change things, without faults.

use klamm_client::{ConfigChange, ConfigResource, Election, ErrorCode, NewTopic, Offset, OffsetSpec, TopicPartition};

use super::venue::{MOMENT, Venue, numbers, read};

#[test]
fn settings_are_changed_together_or_not_at_all() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, topic) = (venue.admin(), venue.topic(1, &[("segment.ms", "99999")]).await);
        let (topic, group) = (ConfigResource::Topic(topic.as_str().into()), ConfigResource::Group(venue.name("group")));
        let wrong = [ConfigChange::set("max.message.bytes", 777), ConfigChange::set("retention.ms", "long")];
        let error = admin.alter_configs(topic.clone(), wrong).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::InvalidConfig));
        let changes = [
            ConfigChange::set("retention.ms", 1234),
            ConfigChange::append("cleanup.policy", "compact"),
            ConfigChange::delete("segment.ms"),
        ];
        admin.alter_configs(topic.clone(), changes).await.unwrap();
        admin.alter_configs(group.clone(), [ConfigChange::set("consumer.session.timeout.ms", 50000)]).await.unwrap();
        let shows = async |resource: &ConfigResource, expected: &[(&str, &str)]| loop {
            let settings = admin.describe_configs(resource.clone()).await.unwrap();
            if expected.iter().all(|&(name, value)| settings[name].value.as_deref() == Some(value)) {
                break;
            }
            venue.host.sleep(MOMENT).await;
        };
        shows(&group, &[("consumer.session.timeout.ms", "50000")]).await;
        shows(&topic, &[("retention.ms", "1234"), ("cleanup.policy", "delete,compact")]).await;
        admin.alter_configs(topic.clone(), [ConfigChange::subtract("cleanup.policy", "delete")]).await.unwrap();
        shows(&topic, &[("cleanup.policy", "compact"), ("segment.ms", "604800000"), ("max.message.bytes", "1048588")])
            .await;
    });
}

#[test]
fn a_topic_grows_and_never_shrinks() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, topic) = (venue.admin(), venue.topic(1, &[]).await);
        assert_eq!(admin.create_partitions(&topic, 3).await.unwrap().partitions.len(), 3);
        assert_eq!(admin.create_partitions(&topic, 2).await.unwrap_err().code(), Some(ErrorCode::InvalidPartitions));
        let error = admin.create_partitions(&venue.name("absent"), 2).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::UnknownTopicOrPartition));
    });
}

#[test]
fn deleted_records_are_no_longer_read() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, partition) = (venue.admin(), venue.filled(5).await);
        assert_eq!(admin.delete_records([(partition.clone(), Offset(3))]).await.unwrap()[&partition], Offset(3));
        let error = admin.delete_records([(partition.clone(), Offset(6))]).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::OffsetOutOfRange));
        let starts = admin.list_offsets([partition.clone()], OffsetSpec::Earliest).await.unwrap();
        assert_eq!(starts[&partition].offset, Offset(3));
        let mut consumer = venue.consumer(&[]);
        consumer.assign([partition]).unwrap();
        assert_eq!(numbers(&read(&mut consumer, 2).await), [3, 4]);
    });
}

#[test]
fn a_partition_moves_and_its_preferred_replica_takes_the_lead() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, partition) = (venue.admin(), TopicPartition::new(&*venue.name("topic"), 0));
        let brokers: Vec<_> = admin.describe_cluster().await.unwrap().brokers.iter().map(|it| it.id).collect();
        admin.create_topic(NewTopic::new(&partition.topic).assignment(vec![vec![brokers[0]]])).await.unwrap();
        assert!(!admin.elect_leader(&partition, Election::Preferred).await.unwrap());
        let error = admin.cancel_reassignment(&partition).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::NoReassignmentInProgress));
        let error = admin.reassign(&partition, &[brokers[0]; 2]).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::InvalidReplicaAssignment));

        let target: Vec<_> = brokers.iter().rev().copied().collect();
        admin.reassign(&partition, &target).await.unwrap();
        while let Some(moving) = admin.list_reassignments().await.unwrap().remove(&partition) {
            assert_eq!((moving.adding.len(), moving.removing), (brokers.len() - 1, vec![]));
            venue.host.sleep(MOMENT).await;
        }
        admin.elect_leader(&partition, Election::Preferred).await.unwrap();
        loop {
            let place = admin.describe_topic(&partition.topic).await.unwrap().partitions.remove(0);
            if place.replicas == target && place.leader == Some(target[0]) {
                break;
            }
            venue.host.sleep(MOMENT).await;
        }
    });
}

#[test]
fn offsets_and_groups_are_changed_only_while_no_member_uses_them() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, group, partition) = (venue.admin(), venue.name("group"), venue.filled(5).await);
        admin.alter_group_offsets(&group, [(partition.clone(), Offset(3))]).await.unwrap();
        let mut member = venue.member(&[]);
        member.subscribe([&*partition.topic]).unwrap();
        assert_eq!(numbers(&read(&mut member, 2).await), [3, 4]);
        for (result, code) in [
            (admin.alter_group_offsets(&group, [(partition.clone(), Offset(0))]).await, ErrorCode::UnknownMemberId),
            (admin.delete_group_offsets(&group, [partition.clone()]).await, ErrorCode::GroupSubscribedToTopic),
            (admin.delete_group(&group).await, ErrorCode::NonEmptyGroup),
        ] {
            assert_eq!(result.unwrap_err().code(), Some(code));
        }
        member.close().await.unwrap();
        admin.delete_group_offsets(&group, [partition]).await.unwrap();
        assert_eq!(admin.group_offsets(&group).await.unwrap(), [].into());
        admin.delete_group(&group).await.unwrap();
        assert_eq!(admin.delete_group(&group).await.unwrap_err().code(), Some(ErrorCode::GroupIdNotFound));
    });
}
