//! Trying again until a call succeeds, fails for good or runs out of time.

use std::time::Duration;

use super::Cluster;
use crate::backoff::Backoff;
use crate::{Error, Outcome};

/// The bounds of a call, with the setting to blame when its time is up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub setting: &'static str,
    pub time: Duration,
    pub retries: u32,
}

impl Limit {
    pub fn new(setting: &'static str, time: Duration) -> Self {
        Self { setting, time, retries: u32::MAX }
    }
}

impl Cluster {
    /// `doing` completes "could not". The outcome of an error covers every attempt.
    pub async fn retry<T, Attempt: Future<Output = Result<T, Error>>>(
        &self,
        limit: Limit,
        doing: &str,
        mut attempt: impl FnMut() -> Attempt,
    ) -> Result<T, Error> {
        let host = &self.host;
        let (deadline, backoff) = (host.now() + limit.time, Backoff::of_retries(&self.settings));
        let (mut failures, mut last, mut is_unknown) = (0u32, None, false);
        loop {
            let error = match host.timeout_at(deadline, attempt()).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => error,
                Err(_) => {
                    is_unknown = true;
                    break;
                }
            };
            is_unknown |= error.outcome() == Outcome::Unknown;
            failures = failures.saturating_add(1);
            if !error.is_retriable() || failures > limit.retries {
                return Err(error.with_unknown_outcome(is_unknown));
            }
            last = Some(error);
            self.move_on();
            let retry_at = host.now() + backoff.after(failures, host.random());
            host.sleep_until(retry_at.min(deadline)).await;
            if retry_at >= deadline {
                break;
            }
        }
        Err(Error::timed_out(doing, limit.setting, limit.time, last.as_ref()).with_unknown_outcome(is_unknown))
    }

    /// Lets the next [`Self::ask_any`] choose its broker afresh.
    pub fn move_on(&self) {
        self.links.lock().move_on();
    }
}
