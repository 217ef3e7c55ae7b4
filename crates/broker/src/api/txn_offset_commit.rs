//! TxnOffsetCommit, versions 0 to 5: offsets that count only if their transaction commits.
//!
//! Up to version 4 the producer has added the group's partition to its transaction, and the broker verifies that. From
//! version 5 the broker adds it (KIP-890).

use klamm_groups::{Commit, CommitKind, Position};
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::txn_offset_commit_request::TxnOffsetCommitRequestPartition;
use klamm_wire::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use klamm_wire::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, ProducerEpoch, ProducerId, TopicPartition};

use super::group_fields::{identity, owned};
use super::{Caller, Handled, reply_later, reply_now};
use crate::coordinator::commit_in_transaction;
use crate::transactions::Enlist;

/// Older clients do not try again after COORDINATOR_LOAD_IN_PROGRESS.
const KNOWS_LOADING: i16 = 2;
const KNOWS_ABORTABLE: i16 = 4;
const BROKER_ADDS: i16 = 5;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: TxnOffsetCommitRequest = incoming.decode()?;
    let (snapshot, version) = (caller.broker.snapshot(), incoming.header.version);
    let access = caller.access();
    let allowed = (access.transactional_id(Operation::Write, request.transactional_id.as_str()))
        .and_then(|()| access.group(Operation::Read, request.group_id.as_str()));
    let (mut response, mut offsets) = (TxnOffsetCommitResponse::default(), Vec::new());
    for wanted in &request.topics {
        let refusal = allowed.and_then(|()| access.topic(Operation::Read, wanted.name.as_str())).err();
        let topic = snapshot.image.topic(wanted.name.as_str()).filter(|_| refusal.is_none());
        let answer = |partition: &TxnOffsetCommitRequestPartition| {
            let partition_index = partition.partition_index;
            let topic = topic.filter(|topic| topic.partition(partition_index).is_some());
            offsets.extend(topic.map(|topic| {
                let position = Position {
                    topic_id: topic.id,
                    offset: Offset(partition.committed_offset),
                    leader_epoch: LeaderEpoch(partition.committed_leader_epoch),
                    metadata: partition.committed_metadata.as_ref().map(owned).unwrap_or_default(),
                };
                (TopicPartition::new(topic.name.clone(), partition_index), position)
            }));
            let error_code =
                topic.map_or(refusal.unwrap_or(ErrorCode::UnknownTopicOrPartition), |_| ErrorCode::None).into();
            TxnOffsetCommitResponsePartition { partition_index, error_code, ..Default::default() }
        };
        let (name, partitions) = (wanted.name.clone(), wanted.partitions.iter().map(answer).collect());
        response.topics.push(TxnOffsetCommitResponseTopic { name, partitions, ..Default::default() });
    }
    if offsets.is_empty() {
        return reply_now(&incoming, &response);
    }

    let (broker, count) = (caller.broker.clone(), offsets.len());
    let producer = (ProducerId(request.producer_id), ProducerEpoch(request.producer_epoch));
    let commit = Commit {
        group: owned(&request.group_id),
        identity: identity(&request.member_id, &request.group_instance_id),
        generation: request.generation_id,
        kind: CommitKind::InTransaction(producer.0),
        retention_ms: None,
        offsets,
    };
    let how = if version >= BROKER_ADDS { Enlist::Add } else { Enlist::Verify };
    reply_later(&incoming, async move {
        let outcome = if commit.group.is_empty() {
            Err(ErrorCode::InvalidGroupId)
        } else if producer.0.known().is_none() {
            Err(ErrorCode::InvalidProducerIdMapping)
        } else if producer.1.known().is_none() {
            Err(ErrorCode::InvalidProducerEpoch)
        } else {
            commit_in_transaction(&broker, request.transactional_id.as_str(), producer, how, commit).await
        };
        let codes = outcome.unwrap_or_else(|code| vec![known_at(version, code); count]);
        let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        for (partition, code) in partitions.filter(|partition| partition.error_code == 0).zip(codes) {
            partition.error_code = code.into();
        }
        response
    })
}

fn known_at(version: i16, code: ErrorCode) -> ErrorCode {
    match code {
        ErrorCode::ProducerFenced => ErrorCode::InvalidProducerEpoch,
        ErrorCode::TransactionAbortable if version < KNOWS_ABORTABLE => ErrorCode::InvalidTxnState,
        ErrorCode::CoordinatorLoadInProgress if version < KNOWS_LOADING => ErrorCode::CoordinatorNotAvailable,
        code => code,
    }
}
