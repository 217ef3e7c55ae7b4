use std::sync::Arc;

use klamm_events::ReplicaEvent;

use super::*;
use crate::check::Violations;
use crate::check::replicas::check_high_watermarks;

#[test]
fn a_follower_must_hold_the_markers_too() {
    let cluster = lab("create topic orders replicas=1,2,3
         add producer app transactional.id=t
         begin transaction app
         send 1 records to orders from app
         commit transaction app
         wait 1s");
    spoil_last_batch(&cluster, 3, "orders-0");
    assert_eq!(broken(&cluster), [Promise::ReplicasAgree]);
}

#[test]
fn a_replica_that_is_behind_may_not_be_electable() {
    let cluster =
        lab("create topic orders replicas=1,2,3\n cut broker 1 broker 3\n send 1 records to orders\n wait 1s");
    let mut survey = cluster.survey();
    Arc::make_mut(survey.metadata.as_mut().unwrap()).partitions[0].elr.push(NodeId(3));
    let mut found = Violations::default();
    check_high_watermarks(&survey, &mut found);
    assert_eq!(found.promises(), [Promise::HighWatermark]);
}

#[test]
fn an_epoch_has_one_leader() {
    let cluster = lab("create topic orders replicas=1,2,3\n send 1 records to orders");
    let state = cluster.partitions().remove(0);
    let (partition, topic_id, epoch) = (state.partition, state.topic_id, state.leader_epoch);
    let claim = ReplicaEvent::BecameLeader { partition, topic_id, epoch, log_end: Default::default() };
    forge_event(&cluster, Some(1), claim.clone());
    assert_eq!(broken(&cluster), []);
    forge_event(&cluster, Some(2), claim);
    assert_eq!(broken(&cluster), [Promise::OneLeaderPerEpoch]);
}

/// A sole replica with one batch from each of two sendings, whose file then holds the batches in `order`.
fn rewritten(settings: &str, order: &[usize]) -> Vec<Promise> {
    let mut cluster = lab(&format!(
        "create topic orders replicas=1
         add producer app {settings}
         send 1 records to orders from app
         send 1 records to orders from app
         kill broker 1"
    ));
    let machine = cluster.nodes[&NodeId(1)].machine.clone();
    let editor = machine.boot();
    let file = Path::new(DATA_FOLDER).join("orders-0/00000000000000000000.log");
    let bytes = editor.disk().read(&file).unwrap().unwrap();
    let (first, second) = bytes.split_at(klamm_wire::batch::Header::parse(&bytes).unwrap().size());
    let mut forged = Vec::new();
    for (offset, batch) in (0..).zip(order) {
        let mut batch = [first, second][*batch].to_vec();
        klamm_wire::batch::stamp(&mut batch, klamm_wire::Offset(offset), Default::default());
        forged.extend(batch);
    }
    editor.disk().replace(&file, &forged).unwrap();
    machine.kill();
    ["start broker 1", "wait until settled"].iter().for_each(|it| drop(cluster.perform(&it.parse().unwrap()).unwrap()));
    broken(&cluster)
}

#[test]
fn an_idempotent_producers_records_are_there_once_and_in_order() {
    assert_eq!(rewritten("", &[0, 1]), []);
    assert_eq!(rewritten("", &[0, 1, 0]), [Promise::NoDuplicates]);
    assert_eq!(rewritten("", &[1, 0]), [Promise::NoLoss, Promise::InOrder]);
}

#[test]
fn a_copy_that_no_sending_explains_is_a_stranger() {
    assert_eq!(rewritten("enable.idempotence=false acks=1", &[0, 0]), [Promise::NoStrangers]);
}

#[test]
fn a_retry_without_idempotence_may_be_written_twice() {
    let cluster = lab("create topic orders
         add producer app enable.idempotence=false
         drop next produce reply
         send 1 records to orders from app");
    assert_eq!(cluster.audit().duplicated, 1);
}

#[test]
fn a_transaction_stays_decided_when_the_high_watermark_goes_back_below_its_marker() {
    // The high watermark is saved before the marker, and the log's snapshot after it.
    let cluster = lab("create topic orders replicas=1,2 min.insync.replicas=2 internal.segment.bytes=200
         add producer app transactional.id=t
         begin transaction app
         send 1 records to orders from app
         wait 6s
         commit transaction app
         wait 100ms
         send 1 records to orders
         send 1 records to orders
         wait 500ms
         cut broker 1 broker 2
         kill all brokers
         start all nodes
         wait 5s");
    // Had the marker, at offset 1, never been committed, the last stable offset would be too high.
    cluster.ledger.lock().witness.committed.values_mut().for_each(|committed| committed.0 = 1);
    assert_eq!(broken(&cluster), [Promise::ReadCommitted]);
}
