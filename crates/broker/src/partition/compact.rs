//! Compacting one replica's log, a step at a time and without its lock.

use std::sync::Arc;

use klamm_log::LogError;
use klamm_wire::Timestamp;

use super::{Partition, State};

impl Partition {
    pub fn is_compacted(&self) -> bool {
        self.rules.lock().keys_required
    }

    /// Compacts the log if that is due, and says whether it is now clean further than before.
    pub async fn compact(self: &Arc<Self>, key_bytes: u64) -> Result<bool, LogError> {
        let host = &self.surroundings.host;
        self.wait_out_cut().await;
        let (job, was_clean) = self.decide(|State { replica, log, .. }, _| {
            let (last_stable, now) = (log.last_stable(replica.high_watermark()), Timestamp(host.calendar_ms()));
            (log.compaction(last_stable, replica.cleaned(), key_bytes, now), log.clean_offset())
        });
        let Some(mut job) = job else { return Ok(false) };
        loop {
            let step = move || job.step().map(|has_more| has_more.then_some(job));
            let outcome = host.blocking(step).await;
            self.wait_out_cut().await;
            let (clean, has_failed) = self.decide(|State { replica, log, is_retired, .. }, _| {
                log.adopt_compaction();
                replica.log_cleaned(log.clean_offset(), log.clean_everywhere());
                (log.clean_offset(), !log.is_in_service() && !*is_retired)
            });
            job = match outcome {
                Ok(Some(job)) => job,
                Ok(None) | Err(LogError::Changed) => return Ok(clean > was_clean),
                Err(error) if has_failed => {
                    self.surroundings.write_failed(error);
                    return Ok(false);
                }
                Err(error) => return Err(error),
            };
        }
    }
}
