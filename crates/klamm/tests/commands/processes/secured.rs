//! The registry, the mirror and Streams on clusters that ask for TLS and a login, each with just its own rights.

use std::fs;
use std::time::Duration;

use klamm_client::Operation::{All, Read, Write};
use klamm_client::Resource::{Group, Topic, TransactionalId};
use klamm_client::{Acl, Consumer, NewTopic, Operation, Pattern, Producer, Record, Resource, TopicPartition};
use klamm_streams::serdes::Registry;
use klamm_streams::{Streams, TopologyBuilder, serdes};
use tempfile::TempDir;
use xtask::secured::{self, Settings, file};

use super::Servers;
use crate::{Running, finish, klamm};

const SMALL: &[(&str, &str)] = &[
    ("offsets.topic.num.partitions", "1"),
    ("transaction.state.log.num.partitions", "1"),
    ("group.initial.rebalance.delay.ms", "0"),
];

/// The user `app`, with rights on all names that start so.
fn admit(servers: &Servers, rights: &[(Operation, Resource, &str)]) -> Settings {
    let acls = rights.iter().map(|&(may, on, name)| Acl::allow("User:app", may, on, Pattern::prefixed(name)));
    servers.run(servers.admin().set_scram_password("app", "SCRAM-SHA-256", Some("app-secret"))).unwrap();
    servers.run(servers.admin().create_acls(acls)).unwrap();
    secured::client("app", "app-secret")
}

fn lines(prefix: &str, settings: &Settings) -> String {
    settings.iter().map(|(key, value)| format!("{prefix}{key}={value}\n")).collect()
}

fn send(servers: &Servers, topic: &str) {
    servers.create(NewTopic::new(topic));
    let producer = servers.client(Producer::builder).build().unwrap();
    servers.run(async { producer.send(Record::new(topic).key("k").value("coffee")).await?.await }).unwrap();
}

fn first_value(servers: &Servers, topic: &str) -> String {
    let consumer = servers.client(Consumer::builder).set("auto.offset.reset", "earliest");
    let mut consumer =
        consumer.set("isolation.level", "read_committed").set("allow.auto.create.topics", false).build().unwrap();
    consumer.assign([TopicPartition::new(topic, 0)]).unwrap();
    servers.run(async {
        loop {
            if let Some(record) = consumer.poll(Duration::from_secs(1)).await.unwrap().into_iter().next() {
                return String::from_utf8_lossy(&record.value.unwrap()).into_owned();
            }
        }
    })
}

#[test]
fn the_registry_logs_in_and_serves_only_those_with_a_certificate() {
    let (servers, folder) = (Servers::secured(1, SMALL), TempDir::new().unwrap());
    let login = admit(&servers, &[(All, Topic, "_schemas"), (Write, TransactionalId, "registry-_schemas")]);
    let trust = ("ssl.truststore.location", file("authority.pem"));
    let https =
        vec![("ssl.keystore.location", file("node.pem")), trust.clone(), ("ssl.client.auth", "required".into())];
    fs::write(folder.path().join("https"), lines("", &https)).unwrap();
    let command = |login: &Settings| {
        fs::write(folder.path().join("login"), lines("", login)).unwrap();
        let mut command = klamm();
        command.current_dir(folder.path()).args(["registry", "--bootstrap-server", &servers.cluster.bootstrap()]);
        command.args(["--port", "0", "--command-config", "login", "--https", "https"]);
        command
    };
    let (code, _, said) = finish(&mut command(&secured::client("app", "wrong-secret")));
    assert!(code == 2 && said.contains("SASL_AUTHENTICATION_FAILED") && !said.contains("-secret"), "{said}");

    let mut registry = Running::start(&mut command(&login));
    let url = registry.line_with("is ready").rsplit_once(' ').unwrap().1.to_owned();
    let register = |settings: Settings| {
        let client = Registry::with_tls(&servers.host, &url, settings).unwrap();
        servers.run(client.register("orders-value", r#""string""#))
    };
    assert_eq!(register(vec![trust.clone(), ("ssl.keystore.location", file("carol.pem"))]), Ok(1));
    for (settings, words) in [
        (vec![trust], "CertificateRequired"),
        (vec![("ssl.truststore.location", file("stranger.pem"))], "not signed by"),
    ] {
        let error = register(settings).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("out of reach"), "{error}");
    }
    assert!(xtask::watch::get(&format!("{}/subjects", url.replace("https", "http"))).is_err());
}

#[test]
fn the_mirror_logs_in_to_both_clusters_and_shows_its_lag() {
    let ([west, east], folder) = ([(); 2].map(|()| Servers::secured(1, SMALL)), TempDir::new().unwrap());
    send(&west, "orders");
    let example = super::mirror::example(&west.cluster.bootstrap(), &east.cluster.bootstrap());
    let command = |more: &str| {
        let text = format!("{example}{}{}{more}", lines("west.", &west.security), lines("east.", &east.security));
        fs::write(folder.path().join("mm2.properties"), text).unwrap();
        let mut command = klamm();
        command.current_dir(folder.path()).args(["mirror", "mm2.properties", "--http", "0"]);
        command
    };
    let (code, _, said) = finish(command("east.ssl.truststore.location=absent.pem").arg("--check"));
    assert!(code == 2 && said.contains("for cluster east, ssl.truststore.location: \"absent.pem\""), "{said}");

    let (_, _, said) =
        finish(command("east.ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIGHunter2\n").arg("--check"));
    assert!(said.contains("this line") && !said.contains("Hunter2"), "{said}");

    let mut mirror = Running::start(&mut command(""));
    let url = mirror.line_with("serves metrics on").rsplit_once(' ').unwrap().1.to_owned();
    assert_eq!(first_value(&east, "west.orders"), "coffee");
    let lag = || xtask::watch::sum(&xtask::watch::get(&url).ok()?.1, "klamm_mirror_lag_offsets");
    xtask::wait_for("no lag", super::PATIENCE, || Ok(lag().filter(|lag| *lag == 0.0))).unwrap();
}

#[test]
fn streams_logs_in_with_each_of_its_clients() {
    let servers = Servers::secured(1, SMALL);
    send(&servers, "orders");
    servers.create(NewTopic::new("last"));
    let own = [(All, Topic, "keeper"), (Read, Group, "keeper"), (Write, TransactionalId, "keeper")];
    let login = admit(&servers, &[&own[..], &[(Read, Topic, "orders"), (Write, Topic, "last")]].concat());
    let builder = TopologyBuilder::new();
    let orders = builder.stream("orders", serdes::string(), serdes::string());
    orders.group_by_key().reduce("kept", |_, last: &String| last.clone()).to_stream().to("last");
    let streams = Streams::builder(&servers.host, &builder.build().unwrap()).set_all(servers.settings()).set_all(login);
    let streams = streams.set_all([
        ("application.id", "keeper"),
        ("processing.guarantee", "exactly_once_v2"),
        ("default.dsl.store", "memory"),
    ]);
    let error = streams.clone().set("restore.consumer.ssl.truststore.location", "absent.pem").start().unwrap_err();
    assert!(error.to_string().contains("absent.pem"), "{error}");
    let _running = streams.start().unwrap();
    assert_eq!(first_value(&servers, "last"), "coffee");
}
