//! UnregisterBroker v0, which the controller answers.

use klamm_rpc::Incoming;
use klamm_wire::messages::{UnregisterBrokerRequest, UnregisterBrokerResponse};

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, forward, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, version) = (caller.broker.clone(), incoming.header.version);
    let request: UnregisterBrokerRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        forward(&broker, &request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| UnregisterBrokerResponse {
            error_code: unanswered.code(),
            error_message: unanswered.message(),
            ..Default::default()
        })
    })
}
