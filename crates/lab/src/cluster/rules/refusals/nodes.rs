//! Errors for what brokers ask of the controller, whose replies have a typed refusal in place of an error code.

use bytes::{BufMut, BytesMut};
use klamm_controller::{AlterPartition, IsrOutcome, IsrRefused, NotActive, StaleBrokerEpoch};
use klamm_wire::{ErrorCode, NodeId, RequestHeader, frame};

use crate::action::{Direction, InternalApi};

/// A refusal is written alike whatever the answer would have been, so this serves for every such request.
type Reply = Result<Result<Vec<IsrOutcome>, StaleBrokerEpoch>, NotActive>;

fn isr_refusals(ineligible: NodeId) -> [IsrRefused; 3] {
    [IsrRefused::FencedLeaderEpoch, IsrRefused::InvalidUpdateVersion, IsrRefused::IneligibleReplica(ineligible)]
}

/// Only a deposed controller refuses what it may have done.
pub(super) fn errors(api: InternalApi, direction: Direction) -> Vec<ErrorCode> {
    let mut errors = vec![ErrorCode::NotController];
    match (api, direction) {
        (InternalApi::QuorumAppend | InternalApi::Vote, _) => errors.clear(),
        (InternalApi::BrokerRegistration | InternalApi::MetadataFetch, _) | (_, Direction::Reply) => {}
        (InternalApi::BrokerHeartbeat | InternalApi::AllocateProducerIds, _) => {
            errors.push(ErrorCode::StaleBrokerEpoch)
        }
        (InternalApi::AlterPartition, _) => {
            errors.push(ErrorCode::StaleBrokerEpoch);
            errors.extend(isr_refusals(NodeId::default()).map(IsrRefused::code));
        }
    }
    errors
}

/// `error` is one of [`errors`].
pub(super) fn forge(
    api: InternalApi,
    direction: Direction,
    header: &RequestHeader,
    body: &[u8],
    error: ErrorCode,
) -> Option<BytesMut> {
    let reply: Reply = match (error, api) {
        (ErrorCode::NotController, _) => {
            Err(NotActive { hint: None, may_have_taken_effect: direction == Direction::Reply })
        }
        (ErrorCode::StaleBrokerEpoch, _) => Ok(Err(StaleBrokerEpoch)),
        (_, InternalApi::AlterPartition) => {
            let request: AlterPartition = postcard::from_bytes(body).ok()?;
            let refusals = request.proposals.iter().map(|proposal| {
                isr_refusals(proposal.isr.last()?.0).into_iter().find(|refusal| refusal.code() == error).map(Err)
            });
            Ok(Ok(refusals.collect::<Option<_>>()?))
        }
        _ => return None,
    };
    let mut out = BytesMut::new();
    frame::encode_response_with(&mut out, header, |out| postcard::to_io(&reply, out.writer()).map(drop)).ok()?;
    Some(out)
}
