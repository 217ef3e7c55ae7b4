//! InitProducerId v0-5, for idempotent producers. Each call gets a new id.

use std::time::Duration;

use klamm_rpc::Incoming;
use klamm_wire::messages::{InitProducerIdRequest, InitProducerIdResponse};
use klamm_wire::{ErrorCode, ProducerEpoch, ProducerId};

use super::{Caller, Handled, reply_later};

/// How long a request waits for the controller to hand out more ids, before the client is told to ask again.
const STOCK_WAIT: Duration = Duration::from_secs(1);

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let broker = caller.broker.clone();
    let request: InitProducerIdRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let outcome = match request.transactional_id {
            _ if (request.producer_id == -1) != (request.producer_epoch == -1) => Err(ErrorCode::InvalidRequest),
            Some(_) => Err(ErrorCode::UnsupportedVersion),
            None => {
                let taken = broker.host.timeout(STOCK_WAIT, broker.producer_ids.take()).await;
                taken.or(Err(ErrorCode::CoordinatorLoadInProgress))
            }
        };
        let (id, epoch) = outcome.map_or((ProducerId::NONE, ProducerEpoch::NONE), |id| (id, ProducerEpoch(0)));
        let error_code = outcome.err().unwrap_or(ErrorCode::None).code();
        InitProducerIdResponse { error_code, producer_id: id.0, producer_epoch: epoch.0, ..Default::default() }
    })
}
