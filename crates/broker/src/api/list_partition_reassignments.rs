//! ListPartitionReassignments v0, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::{ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse};

use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: ListPartitionReassignmentsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, request.timeout_ms).await.unwrap_or_else(|unanswered| {
            ListPartitionReassignmentsResponse {
                error_code: unanswered.code(),
                error_message: unanswered.message(),
                ..Default::default()
            }
        })
    })
}
