//! A node refuses a data folder that is not its own, and changes nothing in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use klamm_client::NewTopic;
use klamm_wire::stored::Format;
use tempfile::TempDir;
use xtask::cluster::{Controllers, FIRST_CONTROLLER, Node};

use super::Servers;
use crate::finish;

/// Everything in a folder, with its bytes and the time of its last change.
fn contents(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = if path.is_dir() {
            all.extend(contents(&path));
            Vec::new()
        } else {
            fs::read(&path).unwrap()
        };
        all.insert(path.clone(), (bytes, path.metadata().unwrap().modified().unwrap()));
    }
    all
}

#[track_caller]
fn check_refused(node: &Node, folder: &Path, reason: &str) {
    let before = contents(folder);
    let (code, _, said) = finish(node.command().args(["--override", &format!("log.dirs={}", folder.display())]));
    let error = said.lines().find(|line| line.starts_with("error: ")).unwrap_or_default();
    assert!(code == 2 && error.contains(reason) && error.contains(folder.to_str().unwrap()), "{code}: {said}");
    let after = contents(folder);
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(changed.is_empty(), "it changed {changed:?}");
}

/// A running cluster of one broker that holds a partition.
fn used(controllers: Controllers) -> Servers {
    let servers = Servers::start(1, controllers, &[]);
    servers.create(NewTopic::new("orders"));
    servers
}

fn stopped(servers: &mut Servers, id: i32) -> PathBuf {
    assert!(servers.node(id).stop().unwrap().success());
    servers.node(id).data()
}

#[test]
fn one_that_is_in_use() {
    let (mut owner, mut other) = (used(Controllers::Combined), Servers::prepare(1, Controllers::Combined, &[]));
    owner.node(1).pause().unwrap();
    check_refused(other.node(1), &owner.node(1).data(), "is in use");
}

#[test]
fn one_of_another_node() {
    let (mut owner, mut other) = (used(Controllers::Combined), Servers::prepare(2, Controllers::Combined, &[]));
    check_refused(other.node(2), &stopped(&mut owner, 1), "belongs to node 1, and this is node 2");
}

#[test]
fn one_of_a_broker_in_another_cluster() {
    let (mut owner, mut other) = (used(Controllers::Separate(1)), used(Controllers::Separate(1)));
    stopped(&mut other, 1);
    check_refused(other.node(1), &stopped(&mut owner, 1), "another cluster");
}

#[test]
fn one_of_a_controller_in_another_cluster() {
    let (mut owner, mut other) = (used(Controllers::Separate(3)), used(Controllers::Separate(3)));
    stopped(&mut other, FIRST_CONTROLLER);
    check_refused(other.node(FIRST_CONTROLLER), &stopped(&mut owner, FIRST_CONTROLLER), "another cluster");
    other.create(NewTopic::new("unharmed"));
    other.cluster.require_no_crash().unwrap();
}

#[test]
fn one_that_apache_kafka_has_formatted() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("meta.properties"), "version=1\nnode.id=1\ncluster.id=S2xhbW1SZWZlcmVuY2UwMQ\n")
        .unwrap();
    check_refused(Servers::prepare(1, Controllers::Combined, &[]).node(1), folder.path(), "Apache Kafka's data");
}

#[test]
fn one_that_a_newer_klamm_wrote() {
    let mut servers = used(Controllers::Combined);
    let folder = stopped(&mut servers, 1);
    let newer = Format { name: "node identity", version: u16::MAX };
    fs::write(folder.join("node.klamm"), newer.seal_bytes(b"of a shape that nobody knows yet")).unwrap();
    check_refused(servers.node(1), &folder, "run a newer Klamm");
}

#[test]
fn one_whose_partitions_have_no_known_owner() {
    let mut servers = used(Controllers::Combined);
    let folder = stopped(&mut servers, 1);
    fs::remove_file(folder.join("node.klamm")).unwrap();
    check_refused(servers.node(1), &folder, "says whose it is");
}

#[test]
fn a_partition_whose_folder_is_taken_stays_offline_while_the_others_are_served() {
    let mut servers = used(Controllers::Combined);
    let taken = servers.node(1).data().join("taken-0");
    fs::create_dir(&taken).unwrap();
    fs::write(taken.join("notes.txt"), "not Klamm's").unwrap();
    let before = contents(&taken);
    servers.create(NewTopic::new("taken"));
    servers.create(NewTopic::new("later"));
    assert!(super::output(servers.node(1)).contains("leaves taken-0 offline"));
    assert!(servers.node(1).data().join("later-0").exists());
    assert_eq!(contents(&taken), before);
}
