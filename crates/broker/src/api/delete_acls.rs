//! DeleteAcls v1-3, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::delete_acls_response::DeleteAclsFilterResult;
use klamm_wire::messages::{DeleteAclsRequest, DeleteAclsResponse};

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: DeleteAclsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| {
            let (error_code, error_message) = (unanswered.code(), unanswered.message());
            let result = DeleteAclsFilterResult { error_code, error_message, ..Default::default() };
            DeleteAclsResponse { filter_results: vec![result; request.filters.len()], ..Default::default() }
        })
    })
}
