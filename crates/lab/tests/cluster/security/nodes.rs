//! Nodes log in to each other, need ClusterAction, and keep their ACLs.

use std::fmt::Write as _;

use bytes::{Bytes, BytesMut};
use klamm_client::Operation::*;
use klamm_client::Resource::{Cluster, Topic};
use klamm_client::{Acl, AclFilter, Consumer, NewTopic, NodeId, Pattern, Producer, Record};
use klamm_controller::AllocateProducerIds;
use klamm_host::{Address, Outgoing};
use klamm_rpc::RpcError;
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::*;
use klamm_wire::{BrokerEpoch, ErrorCode, RequestHeader, frame, text};

use super::site::{BROKER_PORT, CONTROLLER_PORT, MOMENT, PATIENCE, Site, login, node_jaas};

const FOR_CONTROLLERS: &str = "listener.name.controller.plain.sasl.jaas.config";

fn describe_at(site: &Site, broker: i32, user: &str, stem: &str) -> ErrorCode {
    let connection = site.connect_to(&Address::new(format!("n{broker}"), BROKER_PORT), Some(&login(user))).unwrap();
    let topics = Some(vec![with!(MetadataRequestTopic { name: Some(text(&site.name(stem))) })]);
    site.run(connection.call(&with!(MetadataRequest { topics }), PATIENCE)).unwrap().topics[0].error_code.into()
}

#[test]
fn transactions_are_replicated_and_survive_losses_when_every_listener_asks_for_a_login() {
    let site = Site::running(&[1, 2, 3], &[101, 102, 103], &[("min.insync.replicas", "2")]);
    let (admin, topic) = (site.admin(), site.name("orders"));
    site.run(admin.create_topic(NewTopic::new(&topic).partitions(3))).unwrap();
    let producer = site.client(Producer::builder, "admin").set("transactional.id", "id").build().unwrap();
    site.run(producer.init_transactions()).unwrap();
    let write = || {
        site.run(async {
            producer.begin_transaction()?;
            for index in 0..3 {
                producer.send(Record::new(&topic).partition(index).value("a")).await?;
            }
            producer.commit_transaction().await
        })
    };
    write().unwrap();
    assert!(site.run(admin.describe_topic(&topic)).unwrap().partitions.iter().all(|it| it.isr.len() == 3));
    site.kill(101);
    site.kill(3);
    site.sim().run_for(200 * MOMENT);
    write().unwrap();

    let consumer = site.client(Consumer::builder, "admin").set("isolation.level", "read_committed");
    let mut consumer = consumer.set("group.id", "g").set("auto.offset.reset", "earliest").build().unwrap();
    consumer.subscribe([&topic]).unwrap();
    let mut read = 0;
    while read < 6 {
        read += site.run(consumer.poll(PATIENCE)).unwrap().records.len();
    }
    assert!(!site.log().contains("denied") && !site.log().contains("login"), "{}", site.log());
}

#[test]
fn a_broker_with_the_wrong_password_or_without_cluster_action_cannot_join() {
    let site = Site::planned(&[1, 2, 3], &[1]);
    site.start(1, &[]);
    site.start(2, &[(FOR_CONTROLLERS, &node_jaas("node", "guess"))]);
    site.start(3, &[(FOR_CONTROLLERS, &node_jaas("bob", "bob-secret"))]);
    assert_eq!([1, 2, 3].map(|id| site.becomes_ready(id)), [true, false, false]);
    site.expect_log("n1:9093 refused the login with SASL_AUTHENTICATION_FAILED");
    site.expect_log("\"User:bob\" lacks ClusterAction on the cluster");

    site.kill(3);
    site.set_acls([Acl::allow("User:bob", ClusterAction, Cluster, site.everything(Cluster))]);
    site.start(3, &[(FOR_CONTROLLERS, &node_jaas("bob", "bob-secret"))]);
    assert!(site.becomes_ready(3));
}

#[test]
fn a_follower_without_cluster_action_gets_no_records_and_says_so() {
    let site = Site::planned(&[1, 2], &[1]);
    site.start(1, &[]);
    site.start(2, &[("listener.name.sasl_plaintext.plain.sasl.jaas.config", &node_jaas("bob", "bob-secret"))]);
    assert!(site.becomes_ready(1) && site.becomes_ready(2));
    site.set_acls([Acl::allow("User:bob", All, Topic, Pattern::literal("*"))]);
    site.run(site.admin().create_topic(NewTopic::new("orders").assignment(vec![vec![NodeId(1), NodeId(2)]]))).unwrap();
    site.sim().run_for(600 * MOMENT);
    site.expect_log("it answers TOPIC_AUTHORIZATION_FAILED");
    site.expect_log("denied \"User:bob\" from n2 ClusterAction on Cluster");
    assert_eq!(site.run(site.admin().describe_topic("orders")).unwrap().partitions[0].isr, [NodeId(1)]);
}

#[test]
fn a_controller_answers_no_internal_request_before_a_login_or_without_cluster_action() {
    let site = Site::single(&[]);
    site.set_acls([Describe, Alter].map(|operation| site.alice_may(operation, Cluster)));
    let address = Address::new("n1", CONTROLLER_PORT);
    let allocate = |user: Option<&str>| {
        let connection = site.connect_to(&address, user.map(login).as_ref()).unwrap();
        site.run(connection.call_internal(&AllocateProducerIds { broker: NodeId(1), epoch: BrokerEpoch(0) }, PATIENCE))
    };
    assert!(matches!(
        [allocate(None), allocate(Some("alice"))],
        [Err(RpcError::Lost { .. }), Err(RpcError::Lost { .. })]
    ));
    assert!(allocate(Some("node")).is_ok());

    let refusals =
        || site.log().lines().filter(|line| line.starts_with("closed") && line.contains("lacks ClusterAction")).count();
    for key in (1000..=1005).chain(1010..=1014) {
        let mut out = BytesMut::new();
        frame::encode_request(&mut out, &with!(SaslHandshakeRequest { mechanism: text("PLAIN") }), 1, 0, None).unwrap();
        let request = with!(SaslAuthenticateRequest { auth_bytes: login("alice").plain_token() });
        frame::encode_request(&mut out, &request, 1, 0, None).unwrap();
        // Zeros are a valid message of each kind.
        let header = with!(RequestHeader { key, version: (key == 1005).into() });
        frame::encode_request_with(&mut out, &header, |out| out.write_str(&"\0".repeat(64))).unwrap();
        let before = refusals();
        site.run(async {
            let stream = site.host.connect(&address).await.unwrap();
            stream.write(&mut Outgoing::from(Bytes::from(out))).await.unwrap();
            while stream.read(&mut BytesMut::with_capacity(100)).await.is_ok_and(|read| read > 0) {}
        });
        assert_eq!(refusals(), before + 1, "key {key}: {}", site.log());
    }
}

#[test]
fn a_node_without_an_authorizer_warns_once_the_cluster_has_acls() {
    let (site, without) = (Site::planned(&[1, 2], &[101]), [("authorizer.class.name", "")]);
    let warnings = || site.log().matches("ignores the cluster's ACLs").count();
    site.start(101, &[]);
    site.start(1, &[]);
    site.start(2, &without);
    assert!(site.becomes_ready(1) && site.becomes_ready(2));
    assert_eq!(warnings(), 0);

    site.set_acls([site.alice_may(Read, Topic)]);
    site.create_topic("orders");
    site.sim().run_for(10 * MOMENT);
    assert_eq!(warnings(), 1);

    site.kill(101);
    site.start(101, &without);
    site.sim().run_for(100 * MOMENT);
    assert_eq!(warnings(), 2);
}

#[test]
fn acls_outlast_snapshots_and_restarts_and_a_broker_serves_only_once_it_knows_them() {
    let settings =
        [("allow.everyone.if.no.acl.found", "true"), ("metadata.log.max.record.bytes.between.snapshots", "300")];
    let site = Site::running(&[1, 2], &[101], &settings);
    let _ = ["guarded", "open", "reopened"].map(|stem| site.create_topic(stem));
    let for_bob = |stem: &str| Acl::allow("User:bob", Read, Topic, Pattern::prefixed(site.name(stem)));
    let admin = site.admin();
    site.run(admin.create_acls([for_bob("guarded"), for_bob("reopened")])).unwrap();
    site.run(admin.delete_acls(&AclFilter::from(&for_bob("reopened")))).unwrap();
    (0..20).for_each(|number| _ = site.create_topic(&format!("filler{number}")));
    site.expect_log("MetadataSnapshotWritten");

    [101, 1, 2].into_iter().for_each(|id| site.kill(id));
    site.start(2, &settings);
    let early = async {
        let address = Address::new("n2", BROKER_PORT);
        let alice = klamm_settings::Credentials { tls: None, login: Some(login("alice")) };
        klamm_rpc::Connection::open_as(&site.host, &address, ("early", &alice), 50 * MOMENT).await.is_ok()
    };
    assert!(!site.run(early), "a broker that has no metadata has answered");
    site.start(101, &settings);
    // Asked before the broker is ready, so this is its first answer.
    assert_eq!(describe_at(&site, 2, "alice", "guarded"), ErrorCode::TopicAuthorizationFailed);
    let others = [("bob", "guarded"), ("alice", "open"), ("alice", "reopened")];
    assert_eq!(others.map(|(user, stem)| describe_at(&site, 2, user, stem)), [ErrorCode::None; 3]);
}
