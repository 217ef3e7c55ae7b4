//! The cluster's own topics shrink, and their coordinators load the same state from what is left.

use klamm_wire::Offset;
use klamm_wire::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};

use super::*;

const WRITES: i16 = 60;

fn cluster_of(topic: &str, key_type: i8) -> (Lab, String) {
    let topology =
        eager_topology().set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1);
    let mut lab = Lab::with(topology);
    lab.act("create topic orders");
    lab.call(1, FindCoordinatorRequest { key_type, coordinator_keys: vec![text("id")], ..Default::default() });
    lab.play("wait 2s \n wait until settled");
    (lab, format!("{topic}-0"))
}

/// Checks that every replica has shrunk, and has the partition led by one that copied it afterwards.
fn move_to_a_new_copy(lab: &mut Lab, partition: &str) {
    lab.act("wait 3s");
    let sizes = [1, 2, 3].map(|broker| lab.values_on(broker, partition).len());
    assert!(sizes.iter().all(|size| (1..10).contains(size)), "the replicas hold {sizes:?} records");
    for broker in 1..=3 {
        lab.play(&format!(
            "wipe broker {broker} \n wait 10s \n start broker {broker} \n wait until settled \n wait 2s"
        ));
    }
}

#[test]
fn committed_offsets_shrink_to_the_latest() {
    let (mut lab, partition) = cluster_of("__consumer_offsets", 0);
    for committed_offset in 1..=WRITES.into() {
        let partitions = vec![OffsetCommitRequestPartition { committed_offset, ..Default::default() }];
        let topics = vec![OffsetCommitRequestTopic { name: text("orders"), partitions, ..Default::default() }];
        let request = OffsetCommitRequest {
            group_id: text("id"),
            generation_id_or_member_epoch: -1,
            topics,
            ..Default::default()
        };
        assert_eq!(Line::to(&lab, lab.leader(&partition)).call(9, &request).topics[0].partitions[0].error_code, 0);
        lab.act("wait 50ms");
    }
    move_to_a_new_copy(&mut lab, &partition);
    assert_eq!(lab.run(lab.admin().group_offsets("id")).unwrap()[&orders()].offset, Offset(WRITES.into()));
}

#[test]
fn transaction_state_shrinks_to_the_latest() {
    let (mut lab, partition) = cluster_of("__transaction_state", 1);
    let next_epoch = |lab: &Lab| {
        let request = InitProducerIdRequest {
            transactional_id: Some(text("id")),
            transaction_timeout_ms: 60_000,
            ..Default::default()
        };
        let reply = Line::to(lab, lab.leader(&partition)).call(4, &request);
        assert_eq!(reply.error_code, 0);
        reply.producer_epoch
    };
    for epoch in 0..WRITES {
        assert_eq!(next_epoch(&lab), epoch);
        lab.act("wait 50ms");
    }
    move_to_a_new_copy(&mut lab, &partition);
    assert_eq!(next_epoch(&lab), WRITES);
}
