//! EndTxn, versions 0 to 5. It is answered once the decision is replicated, and the markers follow.

use klamm_rpc::Incoming;
use klamm_transactions::{End, Producer, Version};
use klamm_wire::acl::Operation;
use klamm_wire::batch::Outcome;
use klamm_wire::messages::{EndTxnRequest, EndTxnResponse};

use super::{Caller, Handled, reply_later};
use crate::transactions::{ask, code_at};

const KNOWS_FENCED: i16 = 2;
/// From this version, each end raises the epoch, and the reply has the new one (KIP-890).
const RAISES_EPOCH: i16 = 5;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access, version) = (caller.broker.clone(), caller.access(), incoming.header.version);
    let request: EndTxnRequest = incoming.decode()?;
    let end = End {
        id: request.transactional_id.as_str().into(),
        producer: Producer::new(request.producer_id, request.producer_epoch),
        outcome: if request.committed { Outcome::Commit } else { Outcome::Abort },
        version: if version >= RAISES_EPOCH { Version::Two } else { Version::One },
    };
    reply_later(&incoming, async move {
        let id = request.transactional_id.as_str();
        let outcome = match access.transactional_id(Operation::Write, id) {
            Ok(()) => ask(&broker, id, end).await,
            Err(code) => Err(code),
        };
        let Producer { id, epoch } = outcome.ok().filter(|_| version >= RAISES_EPOCH).unwrap_or(Producer::NONE);
        let error_code = outcome.err().map_or(0, |code| code_at(code, version, KNOWS_FENCED));
        EndTxnResponse { error_code, producer_id: id.0, producer_epoch: epoch.0, ..Default::default() }
    })
}
