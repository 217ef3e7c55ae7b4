//! CreatePartitions v0-3, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::create_partitions_request::CreatePartitionsTopic;
use klamm_wire::messages::create_partitions_response::CreatePartitionsTopicResult;
use klamm_wire::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: CreatePartitionsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, request.timeout_ms).await.unwrap_or_else(|unanswered| {
            let result = |topic: CreatePartitionsTopic| CreatePartitionsTopicResult {
                name: topic.name,
                error_code: unanswered.code(),
                error_message: unanswered.message(),
                ..Default::default()
            };
            CreatePartitionsResponse { results: request.topics.into_iter().map(result).collect(), ..Default::default() }
        })
    })
}
