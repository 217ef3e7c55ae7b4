//! Carrying leaders' ISR proposals to the controller, many in one request.

use std::sync::{Arc, Weak};
use std::time::Duration;

use klamm_controller::{AlterPartition, ControllerLink, IsrOutcome, IsrProposal, StaleBrokerEpoch};
use klamm_replica::{Proposal, Verdict};
use klamm_wire::ErrorCode;

use crate::broker::Broker;
use crate::partition::Partition;

const MAX_PROPOSALS_PER_REQUEST: usize = 2000;
/// After a refusal or a failure, so that the same proposal is not made again at once.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub(crate) async fn propose_isr_changes(broker: Arc<Broker>) {
    let (queue, link) = (&broker.surroundings.proposers, broker.controller.separate());
    loop {
        queue.wait_until(|queue| !queue.is_empty()).await;
        let next: Vec<_> = queue.update(|queue| queue.drain(..queue.len().min(MAX_PROPOSALS_PER_REQUEST)).collect());
        let with_proposal = |partition: Arc<Partition>| Some((partition.take_proposal()?, partition));
        let open: Vec<_> = next.iter().filter_map(Weak::upgrade).filter_map(with_proposal).collect();
        if open.is_empty() {
            continue;
        }
        let verdicts = ask(&broker, &link, &open).await;
        let all_committed = verdicts.iter().all(|verdict| matches!(verdict, Verdict::Committed { .. }));
        for ((proposal, partition), verdict) in open.into_iter().zip(verdicts) {
            partition.proposal_answered(&proposal, verdict);
        }
        if !all_committed {
            broker.host.sleep(RETRY_PAUSE).await;
        }
    }
}

/// One verdict for each proposal.
async fn ask(broker: &Broker, link: &ControllerLink, open: &[(Proposal, Arc<Partition>)]) -> Vec<Verdict> {
    let proposal = |(proposal, partition): &(Proposal, Arc<Partition>)| IsrProposal {
        topic: partition.topic_id,
        index: partition.name.index,
        leader_epoch: proposal.leader_epoch,
        partition_epoch: proposal.partition_epoch,
        isr: proposal.isr.clone(),
    };
    let request =
        AlterPartition { broker: broker.id, epoch: broker.epoch(), proposals: open.iter().map(proposal).collect() };
    let for_all = match link.call(&request, broker.settings.controller_quorum_request_timeout).await {
        Ok(Ok(outcomes)) if outcomes.len() == open.len() => return outcomes.into_iter().map(verdict).collect(),
        Ok(Err(StaleBrokerEpoch)) => Verdict::Refused(ErrorCode::StaleBrokerEpoch),
        Err(error) if !error.may_have_taken_effect() => Verdict::Refused(ErrorCode::NotController),
        Ok(Ok(_)) | Err(_) => Verdict::Unknown,
    };
    vec![for_all; open.len()]
}

fn verdict(outcome: IsrOutcome) -> Verdict {
    match outcome {
        Ok(state) => Verdict::Committed { partition_epoch: state.partition_epoch, isr: state.isr },
        Err(refused) => Verdict::Refused(refused.code()),
    }
}
