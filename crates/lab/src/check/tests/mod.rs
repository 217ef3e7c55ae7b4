//! Each test runs a real cluster, sees that the checker is quiet, doctors the evidence, and sees it object.

mod excuses;
mod groups;
mod reads;
mod regions;
mod replicas;
mod transactions;

use std::path::Path;
use std::time::Duration;

use klamm_events::Event;
use klamm_wire::{NodeId, TopicPartition};

use super::Promise;
use crate::history::{Deed, Entry};
use crate::topology::DATA_FOLDER;
use crate::{Cluster, Topology};

/// Three brokers that notice a failure quickly, after `script`.
#[track_caller]
fn lab(script: &str) -> Cluster {
    let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() }
        .set("offsets.topic.num.partitions", 1)
        .set("transaction.state.log.num.partitions", 1)
        .set("group.initial.rebalance.delay.ms", 0);
    let mut cluster = Cluster::start(topology, 1).unwrap();
    play(&mut cluster, "wait until settled");
    play(&mut cluster, script);
    cluster
}

/// One action on each line. No promise may be broken afterwards.
#[track_caller]
fn play(cluster: &mut Cluster, script: &str) {
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let action = line.parse().unwrap_or_else(|error| panic!("{line}: {error}"));
        cluster.perform(&action).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
    assert_eq!(cluster.violations(), []);
}

fn broken(cluster: &Cluster) -> Vec<Promise> {
    let mut promises = Vec::from_iter(cluster.violations().iter().map(|violation| violation.promise));
    promises.dedup();
    promises
}

fn partition(name: &str) -> TopicPartition {
    TopicPartition::parse(name).unwrap()
}

fn now(cluster: &Cluster) -> Duration {
    cluster.sim().now().since_origin()
}

/// Spoils the checksum of a replica's last batch, so that its disk no longer holds it.
fn spoil_last_batch(cluster: &Cluster, broker: i32, partition: &str) {
    let (disk, folder) = (cluster.nodes[&NodeId(broker)].machine.disk(), Path::new(DATA_FOLDER).join(partition));
    let segments = disk.observe().list(&folder).unwrap().into_iter().filter(|entry| entry.name.ends_with(".log"));
    let bytes = |path: &Path| disk.observe().read(path).unwrap().unwrap();
    let file = segments.map(|entry| folder.join(entry.name)).filter(|path| !bytes(path).is_empty()).max().unwrap();
    let size: usize = klamm_wire::batch::batches(&bytes(&file)).map_while(Result::ok).map(|batch| batch.size()).sum();
    disk.flip_byte(&file, size as u64 - 1).unwrap();
}

fn doctor_history(cluster: &Cluster, change: impl FnOnce(&mut Vec<Entry>)) {
    let history = &mut cluster.ledger.lock().history;

    change(&mut history.entries);
}

fn doctor_deeds(cluster: &Cluster, change: impl FnMut(&mut Deed)) {
    doctor_history(cluster, |entries| entries.iter_mut().map(|entry| &mut entry.deed).for_each(change));
}

fn forge_deed(cluster: &Cluster, client: &str, deed: Deed) {
    doctor_history(cluster, |entries| entries.push(Entry { at: now(cluster), client: client.into(), deed }));
}

fn forge_event(cluster: &Cluster, node: Option<i32>, event: impl Into<Event>) {
    cluster.ledger.lock().witness.on_event(now(cluster), node.map(NodeId), &event.into());
}
