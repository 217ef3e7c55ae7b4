//! DescribeQuorum v0-2, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::{DescribeQuorumRequest, DescribeQuorumResponse};

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: DescribeQuorumRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| DescribeQuorumResponse {
            error_code: unanswered.code(),
            error_message: unanswered.message(),
            ..Default::default()
        })
    })
}
