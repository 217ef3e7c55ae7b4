//! AlterConfigs v0-2 and IncrementalAlterConfigs v0-1, which the controller answers. The first replaces all of a
//! resource's dynamic settings.

use klamm_controller::resource_type::BROKER;
use klamm_rpc::Incoming;
use klamm_wire::messages::{
    AlterConfigsRequest, AlterConfigsResponse, IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse,
};
use klamm_wire::{ErrorCode, KafkaString, NodeId};

use super::forwarding::{NO_TIMEOUT, Unanswered};
use super::{Caller, Handled, reply_later};

/// An error code and its message.
type Outcome = (i16, Option<KafkaString>);

/// The two APIs have the same fields, in types of their own.
macro_rules! handler {
    ($name:ident: $request:ident in $asked:ident, $response:ident in $answered:ident) => {
        pub(super) fn $name(caller: &mut Caller, incoming: Incoming) -> Handled {
            use klamm_wire::messages::$answered::AlterConfigsResourceResponse;
            use klamm_wire::messages::$asked::AlterConfigsResource;

            let (relay, version) = (caller.relay(), incoming.header.version);
            let mut request: $request = incoming.decode()?;
            reply_later(&incoming, async move {
                let me = relay.broker.id;
                let refusal = |it: &AlterConfigsResource| misaddressed(me, it.resource_type, &it.resource_name);
                let asked = request.resources.clone();
                request.resources.retain(|resource| refusal(resource).is_none());
                let mut answers = relay
                    .forward(&request, version, NO_TIMEOUT)
                    .await
                    .map(|response| response.responses.into_iter().map(|one| (one.error_code, one.error_message)));
                let respond = |resource: AlterConfigsResource| {
                    let (error_code, error_message) = refusal(&resource).unwrap_or_else(|| next_outcome(&mut answers));
                    let AlterConfigsResource { resource_type, resource_name, .. } = resource;
                    AlterConfigsResourceResponse {
                        resource_type,
                        resource_name,
                        error_code,
                        error_message,
                        ..Default::default()
                    }
                };
                $response { responses: asked.into_iter().map(respond).collect(), ..Default::default() }
            })
        }
    };
}

handler!(handle: AlterConfigsRequest in alter_configs_request, AlterConfigsResponse in alter_configs_response);
handler!(
    handle_incremental: IncrementalAlterConfigsRequest in incremental_alter_configs_request,
    IncrementalAlterConfigsResponse in incremental_alter_configs_response
);

/// As in Kafka, the settings of one broker are changed only through that broker.
fn misaddressed(me: NodeId, resource_type: i8, name: &KafkaString) -> Option<Outcome> {
    let other = name.as_str().parse::<i32>().ok().filter(|&id| resource_type == BROKER && id != me.0)?;
    let message = format!("Unexpected broker id, expected {me}, but received {other}");
    Some((ErrorCode::InvalidRequest.code(), Some(message.into())))
}

/// The controller answers each resource that it is sent, in order.
fn next_outcome(answers: &mut Result<impl Iterator<Item = Outcome>, Unanswered>) -> Outcome {
    match answers {
        Ok(outcomes) => outcomes.next().unwrap_or((ErrorCode::UnknownServerError.code(), None)),
        Err(unanswered) => (unanswered.code(), unanswered.message()),
    }
}
