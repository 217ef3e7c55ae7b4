//! UnregisterBroker v0, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::{UnregisterBrokerRequest, UnregisterBrokerResponse};

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: UnregisterBrokerRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| UnregisterBrokerResponse {
            error_code: unanswered.code(),
            error_message: unanswered.message(),
            ..Default::default()
        })
    })
}
