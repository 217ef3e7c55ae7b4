//! OffsetForLeaderEpoch v2-4, with which a consumer learns whether the log was cut behind its position.

use klamm_metadata::Access;
use klamm_replica::EpochEnd;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
use klamm_wire::messages::offset_for_leader_epoch_response::{EpochEndOffset, OffsetForLeaderTopicResult};
use klamm_wire::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, Offset};

use super::{Caller, Handled, reply_now};
use crate::snapshot::Snapshot;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: OffsetForLeaderEpochRequest = incoming.decode()?;
    let (snapshot, access) = (caller.broker.snapshot(), caller.access());
    let result = |topic: OffsetForLeaderTopic| OffsetForLeaderTopicResult {
        partitions: topic
            .partitions
            .iter()
            .map(|asked| answer(&snapshot, &access, topic.topic.as_str(), asked))
            .collect(),
        topic: topic.topic,
        ..Default::default()
    };
    let topics = request.topics.into_iter().map(result).collect();
    reply_now(&incoming, &OffsetForLeaderEpochResponse { topics, ..Default::default() })
}

fn answer(snapshot: &Snapshot, access: &Access, topic: &str, asked: &OffsetForLeaderPartition) -> EpochEndOffset {
    let (claimed, epoch) = (LeaderEpoch(asked.current_leader_epoch), LeaderEpoch(asked.leader_epoch));
    let allowed = if access.allows_on_cluster(Operation::ClusterAction) {
        Ok(())
    } else {
        access.topic(Operation::Describe, topic)
    };
    let partition = allowed.and_then(|()| snapshot.partition_named(topic, asked.partition));
    let outcome = partition.and_then(|found| found.end_of_epoch(claimed, epoch));
    let found = outcome.ok().flatten().unwrap_or(EpochEnd { epoch: LeaderEpoch::NONE, end: Offset::NONE });
    EpochEndOffset {
        error_code: outcome.err().unwrap_or(ErrorCode::None).code(),
        partition: asked.partition,
        leader_epoch: found.epoch.0,
        end_offset: found.end.0,
        ..Default::default()
    }
}
