//! What a replica does besides reading and writing: flushing, minding its ISR, retention, and closing.

use std::sync::Arc;
use std::time::Duration;

use klamm_controller::LogEnd;
use klamm_events::NodeEvent;
use klamm_host::Instant;
use klamm_log::{Cleanup, LogError};
use klamm_replica::{Proposal, Verdict};
use klamm_wire::{LeaderEpoch, Offset, Timestamp};

use super::{Partition, State};

/// Far longer than a coordinator is waited for.
const VERIFICATION_LIFE: Duration = Duration::from_secs(600);

impl Partition {
    /// Has a task flush the log when that is due. Appends that come while one sync runs share the next.
    pub(super) fn schedule_flush(self: &Arc<Self>, state: &mut State) {
        let due = if state.replica.owes_flush() { Some(Instant::ORIGIN) } else { state.log.flush_due() };
        let Some(due) = due.filter(|&due| due < state.flush_at && !state.is_retired && state.log.is_in_service())
        else {
            return;
        };
        let (host, partition) = (self.surroundings.host.clone(), Arc::downgrade(self));
        (state.flush_at, state.flushers) = (due, state.flushers + 1);
        let number = state.flushers;
        state.flusher = Some(self.surroundings.host.spawn(async move {
            if due > host.now() {
                host.sleep_until(due).await;
            }
            let Some(partition) = partition.upgrade() else { return };
            partition.wait_out_cut().await;
            if partition.begin_flusher(number) && partition.flush().await {
                partition.decide(|state, _| state.flush_at = Instant::NEVER);
            }
        }));
    }

    /// From here on nothing replaces the flusher, unless something already has.
    fn begin_flusher(&self, number: u64) -> bool {
        let mut state = self.state.lock();
        if state.flushers == number {
            state.flush_at = Instant::ORIGIN;
        }
        state.flushers == number
    }

    /// Syncs what has been appended so far, and says whether that worked.
    pub async fn flush(self: &Arc<Self>) -> bool {
        let _turn = self.flush_turn.lock().await;
        self.wait_out_cut().await;
        let job = self.state.lock().log.flush();
        let flushed = match job {
            Some(job) => Some(self.surroundings.host.blocking(move || job.run()).await),
            None => None,
        };
        self.wait_out_cut().await;
        self.decide(|state, now| {
            if state.is_retired {
                return false;
            }
            if let Some(Err(error)) = flushed.map(|flushed| state.log.finish_flush(flushed)) {
                self.surroundings.write_failed(error);
                return false;
            }
            state.replica.flushed(state.log.flushed_offset(), now);
            state.turns += 1;
            true
        })
    }

    pub fn check_lag(self: &Arc<Self>) {
        self.decide(|state, now| state.replica.check_lag(now));
    }

    pub fn take_proposal(&self) -> Option<Proposal> {
        let mut state = self.state.lock();
        state.is_proposal_queued = false;
        state.replica.take_proposal()
    }

    pub fn proposal_answered(self: &Arc<Self>, proposal: &Proposal, verdict: Verdict) {
        self.decide(|state, now| {
            state.replica.proposal_answered(proposal, verdict, now);
            state.turns += 1;
        });
    }

    /// `None` once the partition has a leader, since the end may then move.
    pub fn log_end(&self) -> Option<LogEnd> {
        let State { replica, log, .. } = &*self.state.lock();
        let end = log.end_offset();
        replica.assignment().leader.is_none().then(|| LogEnd {
            topic: self.topic_id,
            index: self.name.index,
            leader_epoch: replica.assignment().leader_epoch,
            last_epoch: log.epochs().epoch_of(end + -1).unwrap_or(LeaderEpoch::NONE),
            end,
        })
    }

    /// `None` for a sole replica and for an empty log.
    pub fn watermark_to_save(&self) -> Option<Offset> {
        let replica = &self.state.lock().replica;
        Some(replica.high_watermark()).filter(|&offset| offset > Offset(0) && replica.assignment().replicas.len() > 1)
    }

    pub fn apply_retention(self: &Arc<Self>) -> Option<Cleanup> {
        let calendar = Timestamp(self.surroundings.host.calendar_ms());
        self.decide(|state, _| state.log.apply_retention(state.replica.high_watermark(), calendar))
    }

    pub fn expire_producers(&self, after: Duration) {
        let (host, mut state) = (&self.surroundings.host, self.state.lock());
        state.log.expire_producers(Timestamp(host.calendar_ms()), after);
        state.verifications.expire(host.now(), after.min(VERIFICATION_LIFE));
    }

    /// Slow.
    pub fn close(self: &Arc<Self>) -> Result<(), LogError> {
        self.retire();
        self.state.lock().log.close()
    }

    /// Slow.
    pub fn delete(self: &Arc<Self>) -> Result<(), LogError> {
        self.retire();
        self.state.lock().log.delete()?;
        self.surroundings.reporter.report(NodeEvent::PartitionRemoved { partition: self.name.clone() });
        Ok(())
    }
}
