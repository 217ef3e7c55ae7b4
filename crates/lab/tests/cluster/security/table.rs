//! Every API that a broker advertises: refused before a login, refused without each right that it needs, and served
//! with just those.

use std::collections::BTreeSet;

use klamm_client::{
    Acl, AclFilter, ConfigResource, Offset, OffsetSpec, Operation, Producer, Record, Resource, TopicPartition,
};
use klamm_rpc::{Connection, RpcError};
use klamm_wire::{ApiKey, ErrorCode};

use super::row::{Row, Scene, Sign};
use super::rows::rows;
use super::site::{ALICE, Site};

const DENIALS: [ErrorCode; 4] = [
    ErrorCode::TopicAuthorizationFailed,
    ErrorCode::GroupAuthorizationFailed,
    ErrorCode::ClusterAuthorizationFailed,
    ErrorCode::TransactionalIdAuthorizationFailed,
];

/// A topic with a record, a group with an offset, and a transactional id.
pub fn stage(site: &Site) -> Scene {
    let scene = Scene::new(site, site.create_topic("topic"));
    site.create_topic("doomed");
    let producer =
        site.client(Producer::builder, "admin").set("transactional.id", site.name("known-id")).build().unwrap();
    site.run(async {
        producer.init_transactions().await.unwrap();
        let plain = site.client(Producer::builder, "admin").build().unwrap();
        plain.send(Record::new(&site.name("topic")).value("first")).await.unwrap().await.unwrap();
        let positions = [(TopicPartition::new(&*site.name("topic"), 0), Offset(1))];
        site.admin().alter_group_offsets(&site.name("group"), positions).await.unwrap();
    });
    scene
}

/// All that the rows' requests could change.
pub fn state(site: &Site) -> String {
    let (admin, topic) = (site.admin(), site.name("topic"));
    site.run(async {
        let offsets = |spec| admin.list_offsets([TopicPartition::new(&*topic, 0)], spec);
        let ends = (offsets(OffsetSpec::Earliest).await.unwrap(), offsets(OffsetSpec::Latest).await.unwrap());
        let topics = (admin.list_topics().await.unwrap(), admin.describe_topic(&topic).await.unwrap());
        let configs = admin.describe_configs(ConfigResource::Topic(topic.as_str().into())).await.unwrap();
        let groups = (admin.list_groups().await.unwrap(), admin.group_offsets(&site.name("group")).await.unwrap());
        let quotas = (admin.list_quotas().await.unwrap(), admin.list_scram_users().await.unwrap());
        format!("{ends:?} {topics:?} {configs:?} {groups:?} {quotas:?} {:?}", admin.list_transactions().await.unwrap())
    })
}

/// Every error code anywhere in a reply.
fn codes(reply: &str) -> Vec<ErrorCode> {
    let number = |rest: &str| rest.split([',', ' ']).next().unwrap().parse::<i16>().unwrap();
    reply.split("error_code: ").skip(1).map(number).filter(|&code| code != 0).map(ErrorCode::from).collect()
}

pub fn ask(site: &Site, connection: &Connection, row: &Row, version: i16) -> String {
    site.run((row.ask)(connection, version)).unwrap_or_else(|error| panic!("{} v{version}: {error}", row.api))
}

fn code_of(resource: Resource) -> ErrorCode {
    DENIALS[[Resource::Topic, Resource::Group, Resource::Cluster].iter().position(|it| *it == resource).unwrap_or(3)]
}

/// What is wrong with a reply to a caller who lacks a right on `resource`.
pub fn flaw_in_refusal(row: &Row, version: i16, resource: Resource, reply: &str) -> Option<String> {
    let only = |code| !codes(reply).is_empty() && codes(reply).iter().all(|it| *it == code);
    let is_right = match &row.sign {
        Sign::Code => only(code_of(resource)),
        Sign::OtherCode(code) => only(*code),
        Sign::Hides(name) => !reply.contains(name.as_str()) && codes(reply).is_empty(),
    };
    (!is_right).then(|| format!("{} v{version} without its right on {resource:?}: {reply}", row.api))
}

#[test]
fn every_advertised_api_has_a_row() {
    let site = Site::single(&[]);
    let offered = site.connect("alice").offered().api_keys.iter().map(|api| api.api_key).collect::<Vec<_>>();
    let versions = |api: ApiKey| api.versions().map(move |version| (api, version));
    let advertised: BTreeSet<_> = offered.into_iter().flat_map(|key| versions(key.try_into().unwrap())).collect();
    let rows = rows(&Scene::new(&site, Default::default()));
    let listed = rows.iter().flat_map(|row| row.versions.clone().map(|version| (row.api, version))).collect();
    assert_eq!(advertised.symmetric_difference(&listed).collect::<Vec<_>>(), Vec::<&(ApiKey, i16)>::new());
}

#[test]
fn before_a_login_only_the_versions_and_the_handshake_are_answered() {
    let site = Site::anywhere();
    let (rows, before) = (rows(&stage(&site)), state(&site));
    for row in rows.iter().filter(|row| row.api != ApiKey::ApiVersions) {
        let connection = site.connect_to(&site.address, None).unwrap();
        match site.run((row.ask)(&connection, *row.versions.end())) {
            Ok(reply) => assert_eq!(row.api, ApiKey::SaslHandshake, "{reply}"),
            Err(error) => assert!(matches!(error, RpcError::Lost { .. }), "{}: {error}", row.api),
        }
    }
    assert_eq!(state(&site), before);
}

#[test]
fn each_api_needs_its_rights_and_no_others() {
    let site = Site::anywhere();
    let (rows, alice, mut flaws) = (rows(&stage(&site)), site.connect("alice"), Vec::new());
    let before = state(&site);

    site.set_acls([]);
    for row in &rows {
        for (version, (_, resource)) in row.versions.clone().filter_map(|version| Some((version, row.needs.first()?))) {
            flaws.extend(flaw_in_refusal(row, version, *resource, &ask(&site, &alice, row, version)));
        }
    }
    assert_eq!(site.run(site.admin().describe_acls(&AclFilter::any())).unwrap(), []);
    for row in &rows {
        for &(operation, resource) in &row.needs {
            let all = row.needs.iter().map(|&(_, resource)| site.alice_may(Operation::All, resource));
            let deny = |operation| Acl::deny(ALICE, operation, resource, site.everything(resource));
            site.set_acls(all.chain([operation].into_iter().chain(row.stand_in).map(deny)));
            let version = *row.versions.end();
            flaws.extend(flaw_in_refusal(row, version, resource, &ask(&site, &alice, row, version)));
        }
    }
    assert_eq!(state(&site), before, "a refused request has taken effect");

    for row in &rows {
        site.set_acls(row.needs.iter().map(|&(operation, resource)| site.alice_may(operation, resource)));
        let reply = ask(&site, &alice, row, *row.versions.end());
        let is_hidden = matches!(&row.sign, Sign::Hides(name) if !reply.contains(name.as_str()));
        if is_hidden || codes(&reply).iter().any(|code| DENIALS.contains(code)) {
            flaws.push(format!("{} with its rights: {reply}", row.api));
        }
    }
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
}
