//! CreateAcls v1-3, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::create_acls_response::AclCreationResult;
use klamm_wire::messages::{CreateAclsRequest, CreateAclsResponse};

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: CreateAclsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| {
            let (error_code, error_message) = (unanswered.code(), unanswered.message());
            let result = AclCreationResult { error_code, error_message, ..Default::default() };
            CreateAclsResponse { results: vec![result; request.creations.len()], ..Default::default() }
        })
    })
}
