//! Deleting a log's oldest records on request, and waiting until every live replica has.

use std::sync::Arc;

use klamm_wire::{ErrorCode, LeaderEpoch, Offset};
use tokio::sync::oneshot;

use super::{Partition, State, push_pruning};

type Answer = oneshot::Sender<Result<Offset, ErrorCode>>;

/// Who waits for the low watermark to reach an offset.
#[derive(Default)]
pub(super) struct Deleters(Vec<(Offset, Answer)>);

impl Partition {
    /// Moves the log start to `offset`, or without one to the high watermark, at once. The future gives the low
    /// watermark when that has followed, and has no timeout of its own.
    pub fn delete_records(
        self: &Arc<Self>,
        offset: Option<Offset>,
    ) -> Result<impl Future<Output = Result<Offset, ErrorCode>> + use<>, ErrorCode> {
        let (answer, answered) = oneshot::channel();
        let cleanup = self.decide(|state, _| {
            state.replica.check_leader(LeaderEpoch::NONE)?;
            let policy = state.log.settings().cleanup_policy;
            if policy.compact && !policy.delete {
                return Err(ErrorCode::PolicyViolation);
            }
            let offset = state.replica.deletion_point(offset)?;
            push_pruning(&mut state.deleters.0, (offset, answer), |(_, answer)| !answer.is_closed());
            Ok(state.log.advance_start(offset))
        })?;
        let made_durable = cleanup.map(|job| self.surroundings.host.blocking(move || job.run()));
        Ok(async move {
            if let Some(made_durable) = made_durable {
                made_durable.await.map_err(|error| error.code())?;
            }
            answered.await.unwrap_or(Err(ErrorCode::NotLeaderOrFollower))
        })
    }

    pub fn low_watermark(&self) -> Option<Offset> {
        let state = self.state.lock();
        state.replica.low_watermark(state.log.start_offset())
    }
}

impl State {
    pub(super) fn settle_deleters(&mut self) {
        if self.deleters.0.is_empty() {
            return;
        }
        let reached = self.replica.low_watermark(self.log.start_offset());
        for (_, answer) in self.deleters.0.extract_if(.., |(offset, _)| reached.is_none_or(|low| low >= *offset)) {
            let _ = answer.send(reached.ok_or(ErrorCode::NotLeaderOrFollower));
        }
    }
}
