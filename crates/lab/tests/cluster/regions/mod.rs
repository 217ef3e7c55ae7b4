//! Labs of several regions: two clusters with a mirror between them, and one cluster that is stretched.

mod failover;
mod files;
mod links;
mod mirrors;
mod mutual;
mod stretched;

use klamm_lab::internal::{ClientReport, LabError};

use crate::harness::{Lab, Topology};

fn topology(name: &str) -> Topology {
    let topology = Topology { fast_failover: true, ..Topology::named(name).unwrap() };
    topology.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1)
}

/// Every record is synced, so that translated offsets are exact.
fn two_clusters(name: &str) -> Topology {
    Topology { controllers: 1, ..topology(name) }.set("mirror.offset.lag.max", 0)
}

#[track_caller]
fn client(lab: &Lab, name: &str) -> ClientReport {
    lab.client_reports().into_iter().find(|report| report.plan.name == name).expect("no such client")
}

/// Of a partition in one of two clusters.
#[track_caller]
fn values(lab: &Lab, region: &str, partition: &str) -> Vec<String> {
    let cluster = lab.cluster_of(region).unwrap();
    let state = cluster.partitions().into_iter().find(|state| state.partition.to_string() == partition).unwrap();
    let records = cluster.log(state.leader.unwrap(), &state.partition);
    records.into_iter().map(|record| String::from_utf8_lossy(&record.value.unwrap()).into()).collect()
}

#[track_caller]
fn assert_refused(lab: &mut Lab, action: &str, advice: &str) {
    let (LabError::Invalid(error) | LabError::Failed(error)) = lab.attempt(action).expect_err(action);
    assert!(error.contains(advice), "{action}: {error}");
}
