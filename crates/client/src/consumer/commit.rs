//! Sending commits. They go one at a time, so that the retry of an old one never overwrites a newer one.
//!
//! Each attempt speaks for the member as it stands then. That is safe because a member which has lost its partitions
//! has no generation until a poll has dropped them, and with them every commit that was waiting.

use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use super::member::Member;
use crate::cluster::{Limit, Positions};
use crate::{Error, ErrorCode};

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Owning,
    /// The partitions are let go, and the group's task waits for the commit.
    Parting,
}

/// The task for periodic commits.
pub(super) async fn run(shared: Arc<Shared>) {
    loop {
        shared.wake.committer.notified().await;
        let _turn = shared.committing.lock().await;
        let due = std::mem::take(&mut shared.state.lock().periodic_commit);
        // A failure is reported as an event.
        let _ = shared.send_commit(&due, Occasion::Owning, Limit { retries: 0, ..shared.limit() }).await;
    }
}

impl Shared {
    pub async fn commit(&self, positions: &Positions) -> Result<(), Error> {
        let _turn = self.committing.lock().await;
        self.state.lock().periodic_commit.clear();
        self.send_commit(positions, Occasion::Owning, self.limit()).await
    }

    /// Commits what the partitions that were let go had reached. A failure costs only a redelivery.
    pub async fn commit_parting(&self, patience: Duration) -> Result<(), Error> {
        if self.state.lock().parting_commit.is_empty() {
            return Ok(());
        }
        let _turn = self.committing.lock().await;
        let positions = self.state.lock().parting_commit.clone();
        let result = self.send_commit(&positions, Occasion::Parting, Limit::new("session.timeout.ms", patience)).await;
        self.state.lock().parting_commit.retain(|partition, position| positions.get(partition) != Some(position));
        result
    }

    async fn send_commit(&self, positions: &Positions, occasion: Occasion, limit: Limit) -> Result<(), Error> {
        if positions.is_empty() {
            return Ok(());
        }
        let coordinator = self.coordinator()?;
        let attempt = || async {
            let claim = {
                let state = self.state.lock();
                let last = state.member.as_ref().and_then(Member::last_claim).filter(|_| occasion == Occasion::Parting);
                last.map_or_else(|| state.claim(), Ok)?
            };
            let sender = (&claim, self.settings.group_instance_id.as_deref());
            let Err(error) = coordinator.commit(&self.cluster, sender, positions).await else { return Ok(()) };
            let mut state = self.state.lock();
            let (Some(member), Some(code)) = (&mut state.member, error.code()) else { return Err(error) };
            member.on_refused(&claim, code);
            // A member that keeps its partitions through a rebalance is about to learn its new generation.
            let is_behind = match code {
                ErrorCode::StaleMemberEpoch => true,
                ErrorCode::RebalanceInProgress | ErrorCode::IllegalGeneration => {
                    member.claim().is_ok_and(|latest| member.is_joining() || latest != claim)
                }
                _ => false,
            };
            Err(if is_behind && occasion == Occasion::Owning { error.made_retriable() } else { error })
        };
        let result = self.cluster.retry(limit, &format!("commit for {coordinator}"), attempt).await;
        self.state.lock().on_commit(positions, &result);
        self.wake.application.notify_one();
        result
    }
}
