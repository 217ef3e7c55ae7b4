//! Which ACLs allow what, and the answers that are more than yes or no.

use klamm_client::Operation::{self, *};
use klamm_client::Resource::{Cluster, Group, Topic};
use klamm_client::{Acl, AclFilter, Consumer, ErrorCode, NewTopic, Offset, Pattern, Producer, Record, TopicPartition};
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::metadata_response::MetadataResponseTopic;
use klamm_wire::messages::*;
use klamm_wire::text;

use super::rows::streams_join;
use super::site::{ALICE, MOMENT, PATIENCE, Site};

fn describe(site: &Site, stem: &str, allow_auto_topic_creation: bool) -> MetadataResponseTopic {
    let topics = Some(vec![with!(MetadataRequestTopic { name: Some(text(&site.name(stem))) })]);
    let request =
        with!(MetadataRequest { topics, allow_auto_topic_creation, include_topic_authorized_operations: true });
    site.call("alice", &request).topics.remove(0)
}

fn bits(operations: &[Operation]) -> i32 {
    operations.iter().map(|&operation| 1 << operation as i8).sum()
}

fn exists(site: &Site, stem: &str) -> bool {
    site.run(site.host.sleep(10 * MOMENT));
    site.run(site.admin().list_topics()).unwrap().contains(site.name(stem).as_str())
}

#[test]
fn patterns_hosts_denials_and_implied_rights() {
    let site = Site::anywhere();
    site.create_topic("orders");
    let own_host = if site.address.host == "n1" { "app" } else { &site.address.host };
    let (whole, start) = (|| Pattern::literal(site.name("orders")), || Pattern::prefixed(site.name("or")));
    let allow = |operation, pattern| Acl::allow(ALICE, operation, Topic, pattern);
    let deny = |operation, pattern| Acl::deny(ALICE, operation, Topic, pattern);
    let cases: [(Vec<Acl>, &[Operation]); 16] = [
        (vec![], &[]),
        (vec![allow(Read, whole())], &[Read, Describe]),
        (vec![allow(Write, start())], &[Write, Describe]),
        (vec![allow(Delete, Pattern::literal("*"))], &[Delete, Describe]),
        (vec![allow(Alter, whole()), allow(AlterConfigs, start())], &[Alter, Describe, AlterConfigs, DescribeConfigs]),
        (vec![allow(Create, whole()), allow(DescribeConfigs, whole())], &[]),
        (vec![allow(All, Pattern::literal(site.name("or"))), allow(All, Pattern::prefixed("*"))], &[]),
        (vec![allow(All, Pattern::prefixed(site.name("orders2"))), Acl::allow(ALICE, All, Group, whole())], &[]),
        (vec![Acl::allow("User:*", Describe, Topic, whole())], &[Describe]),
        (vec![Acl::allow("User:bob", All, Topic, whole()), Acl::allow("Group:alice", All, Topic, whole())], &[]),
        (
            vec![allow(Read, whole()).from_host(own_host), allow(Write, whole()).from_host("10.9.8.7")],
            &[Read, Describe],
        ),
        (
            vec![allow(All, whole()), deny(Write, start()), deny(AlterConfigs, start())],
            &[Read, Create, Delete, Alter, Describe, DescribeConfigs],
        ),
        (vec![allow(Read, whole()), deny(Read, whole())], &[Describe]),
        (vec![allow(Read, whole()), Acl::deny("User:*", Describe, Topic, Pattern::literal("*"))], &[]),
        (vec![allow(Read, whole()), deny(All, start()).from_host("10.9.8.7")], &[Read, Describe]),
        (vec![allow(Read, whole()), deny(All, start()).from_host(own_host)], &[]),
    ];
    for (acls, expected) in cases {
        site.set_acls(acls.clone());
        let topic = describe(&site, "orders", false);
        let allowed = if topic.error_code == 0 { topic.topic_authorized_operations } else { 0 };
        assert_eq!(allowed, bits(expected), "{acls:?}");
    }
    site.set_acls([Acl::deny("User:*", All, Topic, whole())]);
    assert!(exists(&site, "orders"), "no ACL binds a super user");
}

#[test]
fn the_operations_on_the_cluster_and_on_a_group_are_the_callers_own() {
    let site = Site::anywhere();
    site.create_topic("orders");
    let positions = [(TopicPartition::new(&*site.name("orders"), 0), Offset(0))];
    site.run(site.admin().alter_group_offsets(&site.name("group"), positions)).unwrap();
    let on_cluster = || {
        let request = with!(DescribeClusterRequest { include_cluster_authorized_operations: true });
        site.call("alice", &request).cluster_authorized_operations
    };
    site.set_acls([site.alice_may(Create, Cluster), site.alice_may(Read, Group)]);
    assert_eq!(on_cluster(), 0);
    let request =
        with!(DescribeGroupsRequest { groups: vec![text(&site.name("group"))], include_authorized_operations: true });
    assert_eq!(site.call("alice", &request).groups[0].authorized_operations, bits(&[Read, Describe]));
    let request = with!(OffsetFetchRequest {
        groups: vec![with!(offset_fetch_request::OffsetFetchRequestGroup { group_id: text(&site.name("group")) })]
    });
    let all_offsets = |user| site.call(user, &request).groups.remove(0).topics.len();
    assert_eq!((all_offsets("alice"), all_offsets("admin")), (0, 1));

    site.set_acls([site.alice_may(Alter, Cluster)]);
    assert_eq!(on_cluster(), bits(&[Alter, Describe]));
    let listed = site.call("alice", &ListGroupsRequest::default()).groups;
    assert!(listed.iter().any(|group| group.group_id.as_str() == site.name("group")));
}

#[test]
fn a_topic_is_created_on_first_use_only_for_who_may_create_it() {
    let site = Site::anywhere();
    let code = |stem, may_create| ErrorCode::from(describe(&site, stem, may_create).error_code);
    site.set_acls([site.alice_may(Create, Topic)]);
    assert_eq!(code("a", true), ErrorCode::TopicAuthorizationFailed);
    site.set_acls([site.alice_may(Write, Topic)]);
    assert_eq!(
        [code("a", true), code("a", false)],
        [ErrorCode::TopicAuthorizationFailed, ErrorCode::UnknownTopicOrPartition]
    );
    assert!(!exists(&site, "a"));
    for (stem, resource) in [("b", Topic), ("c", Cluster)] {
        site.set_acls([site.alice_may(Write, Topic), site.alice_may(Create, resource)]);
        assert_eq!(code(stem, true), ErrorCode::UnknownTopicOrPartition);
        assert!(exists(&site, stem));
    }
}

#[test]
fn a_streams_group_gets_its_internal_topics_only_if_its_member_may_create_them() {
    let site = Site::anywhere();
    site.create_topic("source");
    let name = |stem| text(&site.name(stem));
    let member = [site.alice_may(Read, Group), site.alice_may(Describe, Topic)];
    let join = |group| {
        let request = streams_join(name(group), name("source"), Some(name("changelog")));
        site.call("admin", &with!(FindCoordinatorRequest { coordinator_keys: vec![name(group)] }));
        site.run(site.host.sleep(10 * MOMENT));
        site.call("alice", &request)
    };
    site.set_acls(member.clone());
    let reply = join("first");
    assert_eq!(reply.error_code, 0);
    assert!(format!("{:?}", reply.status).contains("authorized to"), "{reply:?}");
    assert!(!exists(&site, "changelog"));
    site.set_acls(member.into_iter().chain([site.alice_may(Create, Topic)]));
    assert_eq!(join("second").error_code, 0);
    assert!(exists(&site, "changelog"));

    site.set_acls([site.alice_may(Describe, Group)]);
    let described = site.call("alice", &with!(StreamsGroupDescribeRequest { group_ids: vec![name("second")] }));
    assert_eq!(ErrorCode::from(described.groups[0].error_code), ErrorCode::TopicAuthorizationFailed);
    assert!(!format!("{described:?}").contains("source\""));
}

#[test]
fn deleting_tells_that_a_topic_is_absent_only_to_who_may_describe_it() {
    let site = Site::anywhere();
    site.create_topic("present");
    let delete = |stem| {
        let topics = vec![with!(delete_topics_request::DeleteTopicState { name: Some(text(&site.name(stem))) })];
        ErrorCode::from(
            site.call("alice", &with!(DeleteTopicsRequest { topics, timeout_ms: 10_000 })).responses[0].error_code,
        )
    };
    site.set_acls([]);
    assert_eq!([delete("present"), delete("absent")], [ErrorCode::TopicAuthorizationFailed; 2]);
    site.set_acls([site.alice_may(Describe, Topic)]);
    assert_eq!(
        [delete("present"), delete("absent")],
        [ErrorCode::TopicAuthorizationFailed, ErrorCode::UnknownTopicOrPartition]
    );
    site.set_acls([site.alice_may(Delete, Cluster)]);
    assert_eq!(delete("present"), ErrorCode::None);
}

#[test]
fn writing_to_any_topic_is_enough_for_a_producer_id() {
    let site = Site::anywhere();
    let topic = |stem: &str| Pattern::literal(site.name(stem));
    let (allow, deny) = (|it| Acl::allow(ALICE, Write, Topic, it), |it| Acl::deny(ALICE, Write, Topic, it));
    for (acls, is_allowed) in [
        (vec![allow(topic("a"))], true),
        (vec![allow(topic("a")), deny(site.everything(Topic))], false),
        (vec![allow(site.everything(Topic)), deny(topic(""))], true),
        (vec![allow(topic("a")), deny(Pattern::literal("*"))], false),
        (vec![site.alice_may(Read, Topic)], false),
    ] {
        site.set_acls(acls.clone());
        let code = ErrorCode::from(site.call("alice", &InitProducerIdRequest::default()).error_code);
        assert_eq!(code != ErrorCode::ClusterAuthorizationFailed, is_allowed, "{acls:?}");
    }
}

#[test]
fn a_fetch_session_does_not_outlast_its_right() {
    let site = Site::anywhere();
    let (topic_id, alice) = (site.create_topic("orders"), site.connect("alice"));
    site.set_acls([site.alice_may(Read, Topic)]);
    let partitions = vec![with!(fetch_request::FetchPartition { partition_max_bytes: 1000 })];
    let topics = vec![with!(fetch_request::FetchTopic { topic_id, partitions })];
    let opened = site.run(alice.call(&with!(FetchRequest { topics, session_epoch: 0 }), PATIENCE)).unwrap();
    assert!(opened.session_id != 0 && opened.responses[0].partitions[0].error_code == 0);

    site.set_acls([]);
    let producer = site.client(Producer::builder, "admin").build().unwrap();
    site.run(async { producer.send(Record::new(&site.name("orders")).value("private")).await?.await }).unwrap();
    let request = with!(FetchRequest { session_id: opened.session_id, session_epoch: 1 });
    let answer = site.run(alice.call(&request, PATIENCE)).unwrap().responses.remove(0).partitions.remove(0);
    assert_eq!(ErrorCode::from(answer.error_code), ErrorCode::TopicAuthorizationFailed);
    assert!(answer.records.unwrap_or_default().is_empty());
}

#[test]
fn a_pattern_matches_only_the_topics_that_its_member_may_describe() {
    let site = Site::anywhere();
    let ids = ["open", "closed"].map(|stem| site.create_topic(stem));
    let read = |stem| Acl::allow(ALICE, Read, Topic, Pattern::literal(site.name(stem)));
    site.set_acls([site.alice_may(Read, Group), read("open")]);
    let consumer = site.client(Consumer::builder, "alice").set("group.protocol", "consumer");
    let mut consumer = consumer.set("group.id", site.name("group")).build().unwrap();
    consumer.subscribe_pattern(&site.name(".*")).unwrap();
    site.run(async {
        while consumer.assignment().is_empty() {
            consumer.poll(MOMENT).await.unwrap();
        }
    });
    let describe =
        |user| site.call(user, &with!(ConsumerGroupDescribeRequest { group_ids: vec![text(&site.name("group"))] }));
    let target = describe("admin").groups.remove(0).members.remove(0).target_assignment.topic_partitions;
    assert_eq!(target.iter().map(|topic| topic.topic_id).collect::<Vec<_>>(), ids[..1]);

    site.set_acls([
        site.alice_may(Read, Group),
        read("open"),
        Acl::allow("User:bob", Describe, Group, site.everything(Group)),
    ]);
    let codes = ["alice", "bob"].map(|user| ErrorCode::from(describe(user).groups[0].error_code));
    assert_eq!(codes, [ErrorCode::None, ErrorCode::TopicAuthorizationFailed]);
}

#[test]
fn filters_select_acls_and_bad_ones_are_refused() {
    let site = Site::anywhere();
    let admin = site.admin();
    let acls = [
        Acl::allow(ALICE, Read, Topic, Pattern::literal("*")),
        Acl::allow(ALICE, Read, Topic, Pattern::literal("orders")),
        Acl::deny("User:bob", Write, Topic, Pattern::literal("orders")).from_host("10.0.0.1"),
        Acl::allow(ALICE, Read, Topic, Pattern::prefixed("or")),
        Acl::allow(ALICE, Read, Topic, Pattern::prefixed("orders-")),
        Acl::allow("User:*", All, Group, Pattern::literal("orders")),
    ];
    site.set_acls(acls.clone());
    site.run(admin.create_acls([acls[0].clone(), acls[0].clone()])).unwrap();
    let chosen = |places: &[usize]| places.iter().map(|&place| acls[place].clone()).collect::<Vec<_>>();
    for (filter, expected) in [
        (AclFilter::any(), &[0, 1, 2, 3, 4, 5][..]),
        (AclFilter::any().covering(Topic, "orders"), &[0, 1, 2, 3]),
        (AclFilter::any().pattern(Topic, &Pattern::literal("orders")), &[1, 2]),
        (AclFilter::any().pattern(Topic, &Pattern::prefixed("orders")), &[]),
        (AclFilter::any().principal("User:bob"), &[2]),
        (AclFilter::from(&acls[3]), &[3]),
    ] {
        assert_eq!(site.run(admin.describe_acls(&filter)).unwrap(), chosen(expected), "{filter:?}");
    }
    let filter = AclFilter::any().covering(Topic, "orders").principal(ALICE);
    assert_eq!(site.run(admin.delete_acls(&filter)).unwrap(), chosen(&[0, 1, 3]));
    assert_eq!(site.run(admin.delete_acls(&AclFilter::any())).unwrap(), chosen(&[2, 4, 5]));

    for (acl, words) in [
        (Acl::allow("alice", Read, Topic, Pattern::literal("a")), "Could not parse principal"),
        (Acl::allow(ALICE, Read, Topic, Pattern::literal("")), "empty resource name"),
        (Acl::allow(ALICE, Alter, Cluster, Pattern::literal("mine")), "kafka-cluster"),
    ] {
        let error = site.run(admin.create_acls([acl])).unwrap_err();
        assert!(error.code() == Some(ErrorCode::InvalidRequest) && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn creating_a_topic_needs_no_right_to_read_its_settings() {
    let site = Site::anywhere();
    site.set_acls([site.alice_may(Create, Cluster), site.alice_may(Describe, Topic)]);
    let alice = site.client(klamm_client::Admin::builder, "alice").build().unwrap();
    let created = site.run(alice.create_topic(NewTopic::new(&site.name("orders")).partitions(2))).unwrap();
    assert_eq!(created.partitions.len(), 2);
}
