//! When each id next needs attention without being asked: to time out, to expire, or to try a refused write again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
use klamm_shard::Context;

use crate::{Entry, Settings, State};

#[derive(Default)]
pub(crate) struct Timers {
    by_id: BTreeMap<Arc<str>, Instant>,
    by_time: BTreeSet<(Instant, Arc<str>)>,
}

impl Timers {
    /// Sets the timer that the entry's state calls for.
    pub fn follow(&mut self, id: &Arc<str>, entry: &Entry, settings: &Settings, context: &Context<'_>) {
        let (since, limit, interval) = match entry.state {
            State::Prepare(_) => return self.clear(id),
            State::Ongoing => (entry.began, millis(entry.timeout_ms.into()), settings.abort_interval),
            State::Empty | State::Complete(_) => (entry.updated, settings.id_expiration, settings.expiry_interval),
        };
        // An earlier coordinator's clock may have been ahead of this one.
        let due = context.now + limit.saturating_sub(millis(context.calendar.0.saturating_sub(since.0)));
        // Kafka looks only once in an interval, and applications have come to live on that slack.
        let interval = interval.as_millis().max(1);
        let rounded = due.since_origin().as_nanos().div_ceil(interval * 1_000_000) * interval;
        self.set(id, Instant::ORIGIN + millis(rounded.try_into().unwrap_or(i64::MAX)));
    }

    pub fn set(&mut self, id: &Arc<str>, at: Instant) {
        self.clear(id);
        self.by_id.insert(id.clone(), at);
        self.by_time.insert((at, id.clone()));
    }

    pub fn clear(&mut self, id: &Arc<str>) {
        if let Some(at) = self.by_id.remove(id) {
            self.by_time.remove(&(at, id.clone()));
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.by_time.first().map(|(at, _)| *at)
    }

    /// The ids whose time has come, the earliest first.
    pub fn due(&self, now: Instant) -> impl Iterator<Item = &Arc<str>> {
        self.by_time.iter().take_while(move |(at, _)| *at <= now).map(|(_, id)| id)
    }
}

/// A negative time is none.
fn millis(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.try_into().unwrap_or(0))
}
