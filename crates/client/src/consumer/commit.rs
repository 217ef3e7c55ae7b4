//! Sending commits. They go one at a time, so that the retry of an old one never overwrites a newer one.

use std::sync::Arc;

use super::Shared;
use super::state::Commit;
use crate::Error;
use crate::cluster::Limit;

/// The task for periodic commits.
pub(super) async fn run(shared: Arc<Shared>) {
    loop {
        shared.wake.committer.notified().await;
        let _turn = shared.committing.lock().await;
        let due = shared.state.lock().periodic_commit.take();
        if let Some(commit) = due {
            // A failure is reported as an event.
            let _ = shared.send_commit(&commit, Limit { retries: 0, ..shared.limit() }).await;
        }
    }
}

impl Shared {
    pub async fn commit(&self, commit: &Commit, limit: Limit) -> Result<(), Error> {
        let _turn = self.committing.lock().await;
        self.state.lock().periodic_commit = None;
        self.send_commit(commit, limit).await
    }

    async fn send_commit(&self, commit: &Commit, limit: Limit) -> Result<(), Error> {
        let coordinator = self.coordinator()?;
        if commit.positions.is_empty() {
            return Ok(());
        }
        let sender = (&commit.claim, self.settings.group_instance_id.as_deref());
        let attempt = || coordinator.commit(&self.cluster, sender, &commit.positions);
        let result = self.cluster.retry(limit, &format!("commit for {coordinator}"), attempt).await;
        self.state.lock().on_commit(commit, &result);
        self.wake.application.notify_one();
        result
    }
}
