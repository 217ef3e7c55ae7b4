//! What a listener does before, during and after a login.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_client::{AclFilter, ConfigChange, ConfigResource, NodeId, Operation, Resource};
use klamm_host::{Address, Outgoing, Stream};
use klamm_rpc::{LOGIN_TIME, RpcError};
use klamm_wire::messages::*;
use klamm_wire::sasl::Mechanism;
use klamm_wire::{ErrorCode, Request, frame, text};

use super::site::{CONTROLLER_PORT, MOMENT, PATIENCE, Site, login, login_with, node_jaas};

fn framed<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let mut out = BytesMut::new();
    frame::encode_request(&mut out, request, version, 0, None).unwrap();
    out.to_vec()
}

fn handshake(mechanism: &str, version: i16) -> Vec<u8> {
    framed(&with!(SaslHandshakeRequest { mechanism: text(mechanism) }), version)
}

fn authenticate(token: &'static [u8]) -> Vec<u8> {
    framed(&with!(SaslAuthenticateRequest { auth_bytes: Bytes::from_static(token) }), 1)
}

/// Sends all at once. Returns the replies without their sizes, and how long after that the broker hung up, if soon.
fn exchange(site: &Site, requests: &[Vec<u8>]) -> (Vec<Bytes>, Option<Duration>) {
    site.run(async {
        let stream: Stream = site.host.connect(&site.address).await.unwrap();
        stream.write(&mut Outgoing::from(Bytes::from(requests.concat()))).await.unwrap();
        let (sent, mut received, mut replies) = (site.host.now(), BytesMut::with_capacity(1 << 16), Vec::new());
        let closed = async { while stream.read(&mut received).await.is_ok_and(|read| read > 0) {} };
        let closed = site.host.timeout(2 * LOGIN_TIME, closed).await.ok().map(|()| site.host.now() - sent);
        while let Some(size) = received.first_chunk().copied().map(u32::from_be_bytes) {
            replies.push(received.split_to(4 + size as usize).split_off(4).freeze());
        }
        (replies, closed)
    })
}

/// Of a reply to SaslHandshake or SaslAuthenticate v1.
fn code(reply: &Bytes) -> ErrorCode {
    i16::from_be_bytes([reply[4], reply[5]]).into()
}

#[test]
fn a_wrong_password_and_an_unknown_user_get_the_same_answer_after_a_delay() {
    let site = Site::single(&[("connection.failed.authentication.delay.ms", "2000")]);
    let refusals = [("alice", "bob-secret"), ("mallory", "alice-secret")].map(|(user, password)| {
        let (login, began) = (login_with(Mechanism::Plain, user, password), site.host.now());
        let error = site.connect_to(&site.address, Some(&login)).err().unwrap();
        assert!(site.host.now() - began >= Duration::from_secs(2));
        error
    });
    assert!(matches!(refusals[0], RpcError::LoginRefused { code: ErrorCode::SaslAuthenticationFailed, .. }));
    assert_eq!(refusals[0], refusals[1]);
    site.expect_log("its login failed: the password of \"alice\" is wrong");
    site.expect_log("its login failed: no user has the name");
}

#[test]
fn what_follows_a_failed_login_is_not_carried_out() {
    let site = Site::single(&[]);
    let topic =
        with!(create_topics_request::CreatableTopic { name: text("t"), num_partitions: 1, replication_factor: 1 });
    let create = framed(&with!(CreateTopicsRequest { topics: vec![topic] }), 7);
    let right = || authenticate(b"\0admin\0admin-secret");
    for (requests, last) in [
        (vec![handshake("PLAIN", 1), authenticate(b"\0admin\0guess"), right()], ErrorCode::SaslAuthenticationFailed),
        (vec![handshake("PLAIN", 1), authenticate(b"admin\0bob\0bob-secret")], ErrorCode::SaslAuthenticationFailed),
        (vec![handshake("PLAIN", 1), authenticate(b"")], ErrorCode::SaslAuthenticationFailed),
        (vec![handshake("SCRAM-SHA-256", 1), handshake("PLAIN", 1), right()], ErrorCode::UnsupportedSaslMechanism),
        (vec![handshake("PLAIN", 1)], ErrorCode::None),
    ] {
        let (replies, closed) = exchange(&site, &[requests.concat(), create.clone()]);
        assert!(replies.len() <= 2 && closed.is_some_and(|after| after < 2 * MOMENT), "{replies:?} {closed:?}");
        assert_eq!(code(replies.last().unwrap()), last);
    }
    assert!(site.run(site.admin().list_topics()).unwrap().is_empty());
    let (replies, closed) = exchange(&site, &[handshake("PLAIN", 1), right(), create]);
    assert_eq!((replies.len(), closed, site.run(site.admin().list_topics()).unwrap().len()), (3, None, 1));
}

#[test]
fn after_the_first_version_of_the_handshake_the_token_comes_bare() {
    let site = Site::single(&[]);
    let bare = |token: &[u8]| [&(token.len() as u32).to_be_bytes(), token].concat();
    let metadata = framed(&MetadataRequest::default(), 1);
    let (replies, closed) = exchange(&site, &[handshake("PLAIN", 0), bare(b"\0bob\0bob-secret"), metadata.clone()]);
    assert_eq!((replies.len(), replies[1].len(), closed), (3, 0, None));
    let (replies, closed) = exchange(&site, &[handshake("PLAIN", 0), bare(b"\0bob\0guess"), metadata]);
    assert!(replies.len() == 1 && closed.is_some());
}

#[test]
fn a_connection_has_little_room_and_little_time_before_its_login() {
    let site = Site::single(&[("sasl.server.max.receive.size", "1000")]);
    let (_, closed) = exchange(&site, &[vec![0, 0, 3, 233, 0, 0]]);
    assert!(closed.is_some_and(|after| after < MOMENT));
    site.expect_log("a frame claims to be 1001 bytes long, and the limit is 1000");

    let (replies, closed) = exchange(&site, &vec![framed(&ApiVersionsRequest::default(), 0); 9]);
    assert!(replies.len() == 4 && closed.is_some_and(|after| after < MOMENT));

    for requests in [vec![], vec![handshake("PLAIN", 1), vec![0, 0, 0, 99]]] {
        let (_, closed) = exchange(&site, &requests);
        assert!(closed.is_some_and(|after| after.abs_diff(LOGIN_TIME) < MOMENT), "{closed:?}");
    }
    site.expect_log("it did not log in within 30s");
}

#[test]
fn a_second_login_changes_nothing() {
    let site = Site::single(&[]);
    let alice = site.connect("alice");
    let shaken = site.run(alice.call(&with!(SaslHandshakeRequest { mechanism: text("PLAIN") }), PATIENCE)).unwrap();
    let request = with!(SaslAuthenticateRequest { auth_bytes: login("admin").plain_token() });
    let codes = [shaken.error_code, site.run(alice.call(&request, PATIENCE)).unwrap().error_code];
    assert_eq!(codes.map(ErrorCode::from), [ErrorCode::IllegalSaslState; 2]);
    let denied = site.run(alice.call(&DescribeLogDirsRequest::default(), PATIENCE)).unwrap();
    assert_eq!(ErrorCode::from(denied.error_code), ErrorCode::ClusterAuthorizationFailed);
    site.expect_log("denied \"User:alice\" from app Describe on Cluster \"kafka-cluster\"");
}

#[test]
fn a_listener_without_logins_and_a_cluster_without_an_authorizer_say_so() {
    let protocols = ("listener.security.protocol.map", "SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT");
    let site = Site::single(&[protocols, ("authorizer.class.name", "")]);
    let error = site.connect_to(&Address::new("n1", CONTROLLER_PORT), Some(&login("alice"))).err().unwrap();
    assert!(error.to_string().ends_with("ILLEGAL_SASL_STATE: this listener does not use SASL"), "{error}");

    let (admin, any) = (site.admin(), AclFilter::any());
    let errors = [
        site.run(admin.create_acls([site.alice_may(Operation::All, Resource::Topic)])).err(),
        site.run(admin.describe_acls(&any)).err(),
        site.run(admin.delete_acls(&any)).err(),
    ];
    assert_eq!(errors.map(|error| error?.code()), [Some(klamm_client::ErrorCode::SecurityDisabled); 3]);
}

#[test]
fn no_password_is_logged_or_described_and_none_changes_while_running() {
    let site = Site::single(&[("sasl.jaas.config", &node_jaas("node", "node-secret"))]);
    let (admin, broker) = (site.admin(), || ConfigResource::Broker(NodeId(1)));
    let swapped = login_with(Mechanism::Plain, "alice-secret", "alice");
    let refused = site.connect_to(&site.address, Some(&swapped)).err().unwrap();
    let change = ConfigChange::set("listener.name.sasl_plaintext.plain.sasl.jaas.config", node_jaas("a", "new-secret"));
    let unchanged = site.run(admin.alter_configs(broker(), [change])).unwrap_err();
    assert!(unchanged.to_string().contains("only from a node's file"), "{unchanged}");
    let resources =
        vec![with!(describe_configs_request::DescribeConfigsResource { resource_type: 4, resource_name: text("1") })];
    let described = site.call("admin", &with!(DescribeConfigsRequest { resources, include_synonyms: true }));
    let all = format!("{refused:?} {unchanged:?} {described:?} {admin:?} {}", site.log());
    assert!(all.contains("User:admin;User:node") && !all.contains("-secret"), "{all}");
}
