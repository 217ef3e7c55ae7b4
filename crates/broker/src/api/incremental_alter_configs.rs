//! IncrementalAlterConfigs v0-1, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::incremental_alter_configs_request::AlterConfigsResource;
use klamm_wire::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use klamm_wire::messages::{IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse};

use super::alter_configs::{misaddressed, next_outcome};
use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let mut request: IncrementalAlterConfigsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let refusal =
            |asked: &AlterConfigsResource| misaddressed(relay.broker.id, asked.resource_type, &asked.resource_name);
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
        IncrementalAlterConfigsResponse { responses: asked.into_iter().map(respond).collect(), ..Default::default() }
    })
}
