//! TxnOffsetCommit at every version, and pending offsets through the loss of a coordinator.

use klamm_wire::messages::txn_offset_commit_request::{TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic};

use super::*;

const STATE: &str = "__transaction_state-0";

/// A transactional producer's id and epoch.
#[derive(Clone, Copy)]
struct Producer(i64, i16);

fn with_transactions(brokers: Topology) -> Lab {
    let mut lab =
        started(brokers.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1));
    lab.call(1, FindCoordinatorRequest { key_type: 1, coordinator_keys: vec![text("t")], ..Default::default() });
    lab.play("wait 1s \n wait until settled");
    lab
}

impl Producer {
    fn new(lab: &Lab) -> Self {
        let transactional_id = Some(text("t"));
        let request = InitProducerIdRequest { transactional_id, transaction_timeout_ms: 600_000, ..Default::default() };
        let reply = lab.call(lab.leader(STATE), request);
        assert_eq!(code(reply.error_code), ErrorCode::None);
        Self(reply.producer_id, reply.producer_epoch)
    }

    fn add_offsets(self, lab: &Lab) {
        let (Self(producer_id, producer_epoch), transactional_id, group_id) = (self, text("t"), text("g"));
        let request =
            AddOffsetsToTxnRequest { transactional_id, producer_id, producer_epoch, group_id, ..Default::default() };
        assert_eq!(code(lab.call(lab.leader(STATE), request).error_code), ErrorCode::None);
    }

    /// For `orders-0`, beside a partition that does not exist.
    fn commit(self, lab: &Lab, version: i16, committed_offset: i64) -> ErrorCode {
        let partition = |partition_index| TxnOffsetCommitRequestPartition {
            partition_index,
            committed_offset,
            ..Default::default()
        };
        let partitions = [9, 0].map(partition).into();
        let request = TxnOffsetCommitRequest {
            transactional_id: text("t"),
            group_id: text("g"),
            producer_id: self.0,
            producer_epoch: self.1,
            topics: vec![TxnOffsetCommitRequestTopic { name: text("orders"), partitions, ..Default::default() }],
            ..Default::default()
        };
        let partitions = call_at(lab, lab.leader(OFFSETS), version, &request).topics.remove(0).partitions;
        assert_eq!(code(partitions[0].error_code), ErrorCode::UnknownTopicOrPartition);
        code(partitions[1].error_code)
    }

    fn end(self, lab: &mut Lab, version: i16, committed: bool) {
        let (Self(producer_id, producer_epoch), transactional_id) = (self, text("t"));
        let request = EndTxnRequest { transactional_id, producer_id, producer_epoch, committed, ..Default::default() };
        assert_eq!(code(call_at(lab, lab.leader(STATE), version, &request).error_code), ErrorCode::None);
        lab.act("wait 1s");
    }
}

fn stable_offset(lab: &Lab) -> Result<i64, ErrorCode> {
    let topics =
        Some(vec![OffsetFetchRequestTopic { name: text("orders"), partition_indexes: vec![0], ..Default::default() }]);
    let request = OffsetFetchRequest { group_id: text("g"), topics, require_stable: true, ..Default::default() };
    let found = call_at(lab, lab.leader(OFFSETS), 7, &request).topics.remove(0).partitions.remove(0);
    if found.error_code == 0 { Ok(found.committed_offset) } else { Err(code(found.error_code)) }
}

#[test]
fn offsets_are_taken_only_inside_a_transaction_at_every_version() {
    let mut lab = with_transactions(Topology { brokers: 1, controllers: 1, ..Topology::default() });
    for version in TxnOffsetCommitRequest::VERSIONS {
        let (zombie, producer, offset) = (Producer::new(&lab), Producer::new(&lab), i64::from(version));
        assert_eq!(zombie.commit(&lab, version, 99), ErrorCode::InvalidProducerEpoch, "version {version}");
        if version < 5 {
            let refusal = if version < 4 { ErrorCode::InvalidTxnState } else { ErrorCode::TransactionAbortable };
            assert_eq!(producer.commit(&lab, version, 99), refusal);
            producer.add_offsets(&lab);
        }
        assert_eq!(producer.commit(&lab, version, offset), ErrorCode::None);
        assert_eq!(stable_offset(&lab), Err(ErrorCode::UnstableOffsetCommit));
        assert_eq!(Member::outside("g").committed(&lab, 1), Ok(offset - 1));
        producer.end(&mut lab, version, true);
        assert_ne!(producer.commit(&lab, version, 99), ErrorCode::None, "it came after its transaction's end");
        assert_eq!(stable_offset(&lab), Ok(offset));
    }
}

#[test]
fn a_new_coordinator_knows_which_offsets_are_pending_committed_and_aborted() {
    let mut lab = with_transactions(Topology { controllers: 1, ..Topology::default() });
    let fail_over = |lab: &mut Lab| {
        let old = lab.leader(OFFSETS);
        lab.play(&format!("stop broker {old} \n wait 1s \n start broker {old} \n wait until settled \n wait 1s"));
        assert_ne!(lab.leader(OFFSETS), old);
    };
    for (offset, commits) in [(5, true), (6, false)] {
        let producer = Producer::new(&lab);
        assert_eq!(producer.commit(&lab, 5, offset), ErrorCode::None);
        fail_over(&mut lab);
        assert_eq!(stable_offset(&lab), Err(ErrorCode::UnstableOffsetCommit));
        producer.end(&mut lab, 5, commits);
        assert_eq!(stable_offset(&lab), Ok(5));
        fail_over(&mut lab);
        assert_eq!(stable_offset(&lab), Ok(5));
    }
}
