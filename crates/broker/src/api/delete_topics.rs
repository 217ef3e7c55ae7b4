//! DeleteTopics v1-6, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::TopicId;
use klamm_wire::messages::delete_topics_response::DeletableTopicResult;
use klamm_wire::messages::{DeleteTopicsRequest, DeleteTopicsResponse};

use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: DeleteTopicsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, request.timeout_ms).await.unwrap_or_else(|unanswered| {
            let named = request.topic_names.into_iter().map(|name| (Some(name), TopicId::NONE.into()));
            let asked = named.chain(request.topics.into_iter().map(|topic| (topic.name, topic.topic_id)));
            let result = |(name, topic_id)| DeletableTopicResult {
                name,
                topic_id,
                error_code: unanswered.code(),
                error_message: unanswered.message(),
                ..Default::default()
            };
            DeleteTopicsResponse { responses: asked.map(result).collect(), ..Default::default() }
        })
    })
}
