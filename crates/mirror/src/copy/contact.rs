//! One partition's dealings with its leader in one cluster: one question at a time, and a pause after a failure.

use std::time::Duration;

use klamm_client::Lead;
use klamm_host::Instant;
use klamm_settings::ClientSettings;

/// A failure that passes sooner, such as a change of leader, is no news.
pub(crate) const GRACE: Duration = Duration::from_secs(3);
/// How long an answer may be overdue before that is told.
const SILENCE: Duration = Duration::from_secs(10);
/// A cluster that stays in an earlier epoch than one that was seen does not lag. It has been put back from a backup.
const DOUBT: Duration = Duration::from_secs(15);

#[derive(Debug, Default)]
pub(super) struct Contact {
    pub lead: Option<Lead>,
    /// The job whose answer counts, and when that is due.
    pub asked: Option<(u64, Instant)>,
    pub not_before: Instant,
    /// Since when the cluster has answered with nothing but an epoch that is too early.
    pub behind_since: Option<Instant>,
    failures: u32,
    /// Since when it has failed, and why it last did.
    hindrance: Option<(Instant, String)>,
}

impl Contact {
    /// Says whether the lead is another. The old leader may never answer, so it is waited for no longer.
    pub fn follow(&mut self, lead: Option<Lead>) -> bool {
        let is_other = std::mem::replace(&mut self.lead, lead) != lead;
        if is_other {
            (self.asked, self.not_before, self.behind_since) = (None, Instant::ORIGIN, None);
        }
        is_other
    }

    pub fn is_ready(&self, now: Instant) -> bool {
        self.asked.is_none() && self.not_before <= now
    }

    /// Notes that the cluster is in too early an epoch, and says whether that is to be believed by now.
    pub fn stays_behind(&mut self, now: Instant) -> bool {
        *self.behind_since.get_or_insert(now) + DOUBT <= now
    }

    /// Takes in whether the leader does not know the lead's epoch. Says whether the lead is to be forgotten.
    pub fn doubts_lead(&mut self, is_unknown_epoch: bool, now: Instant) -> bool {
        self.behind_since.take_if(|_| !is_unknown_epoch);
        is_unknown_epoch && self.stays_behind(now)
    }

    pub fn fail(&mut self, cause: impl ToString, now: Instant, settings: &ClientSettings) {
        let pause = settings.retry_backoff.saturating_mul(1 << self.failures.min(20)).min(settings.retry_backoff_max);
        self.not_before = now + pause.max(Duration::from_millis(10));
        self.failures = self.failures.saturating_add(1);
        self.hindrance = Some((self.hindrance.take().map_or(now, |(since, _)| since), cause.to_string()));
    }

    pub fn succeed(&mut self) {
        (self.failures, self.hindrance) = (0, None);
    }

    pub fn trouble(&self, now: Instant) -> Option<String> {
        let lasting =
            self.hindrance.as_ref().filter(|(since, _)| *since + GRACE <= now).map(|(_, cause)| cause.clone());
        let silent = self.lead.filter(|_| self.asked.is_some_and(|(_, due)| due + SILENCE <= now));
        lasting.or_else(|| silent.map(|lead| format!("broker {} does not answer", lead.leader)))
    }
}
