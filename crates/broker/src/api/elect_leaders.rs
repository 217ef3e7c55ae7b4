//! ElectLeaders v0-2, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::elect_leaders_request::TopicPartitions;
use klamm_wire::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use klamm_wire::messages::{ElectLeadersRequest, ElectLeadersResponse};

use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: ElectLeadersRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, request.timeout_ms).await.unwrap_or_else(|unanswered| {
            let error_code = unanswered.code();
            let partition = |partition_id| PartitionResult { partition_id, error_code, ..Default::default() };
            let result = |asked: TopicPartitions| ReplicaElectionResult {
                topic: asked.topic,
                partition_result: asked.partitions.into_iter().map(partition).collect(),
                ..Default::default()
            };
            ElectLeadersResponse {
                error_code: if version >= 1 { error_code } else { 0 },
                replica_election_results: request.topic_partitions.into_iter().flatten().map(result).collect(),
                ..Default::default()
            }
        })
    })
}
