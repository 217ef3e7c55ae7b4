//! What a leader knows of one follower.

use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::{BrokerEpoch, NodeId, Offset};

/// A follower's fetch, as its leader sees it. Fetching from an offset says that everything before it is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FollowerFetch {
    pub follower: NodeId,
    /// Fetch carries this from version 15.
    pub broker_epoch: Option<BrokerEpoch>,
    pub offset: Offset,
    pub log_start: Offset,
}

#[derive(Clone, Debug)]
pub(crate) struct Progress {
    pub(crate) id: NodeId,
    /// The latest fetch in this leader epoch.
    pub(crate) fetch: Option<FollowerFetch>,
    /// How far it said then that it has compacted.
    pub(crate) clean: Offset,
    /// When that fetch came, and where the leader's log ended then.
    fetched_at: Option<(Instant, Offset)>,
    caught_up_at: Option<Instant>,
}

impl Progress {
    /// A member of the ISR starts with the whole lag limit ahead of it.
    pub(crate) fn new(id: NodeId, in_sync: bool, now: Instant) -> Self {
        Self { id, fetch: None, clean: Offset(0), fetched_at: None, caught_up_at: in_sync.then_some(now) }
    }

    pub(crate) fn log_end(&self) -> Option<Offset> {
        self.fetch.map(|fetch| fetch.offset)
    }

    pub(crate) fn record(&mut self, fetch: FollowerFetch, leader_end: Offset, now: Instant) {
        // Under steady writes a follower never reaches the very end, so reaching the end of last time counts too.
        let reached = [Some((now, leader_end)), self.fetched_at].into_iter().flatten();
        let caught_up_at = reached.filter(|&(_, end)| fetch.offset >= end).map(|(time, _)| time).max();
        self.caught_up_at = self.caught_up_at.max(caught_up_at);
        self.fetched_at = Some((now, leader_end));
        self.fetch = Some(fetch);
    }

    pub(crate) fn is_caught_up(&self, leader_end: Offset, max_lag: Duration, now: Instant) -> bool {
        self.log_end() == Some(leader_end) || self.caught_up_at.is_some_and(|time| now - time <= max_lag)
    }
}
