//! CreateTopics v2-7, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::messages::create_topics_response::CreatableTopicResult;
use klamm_wire::messages::{CreateTopicsRequest, CreateTopicsResponse};

use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: CreateTopicsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, request.timeout_ms).await.unwrap_or_else(|unanswered| {
            let result = |topic: CreatableTopic| CreatableTopicResult {
                name: topic.name,
                error_code: unanswered.code(),
                error_message: unanswered.message(),
                ..Default::default()
            };
            CreateTopicsResponse { topics: request.topics.into_iter().map(result).collect(), ..Default::default() }
        })
    })
}
