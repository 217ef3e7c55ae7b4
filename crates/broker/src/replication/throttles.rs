//! The broker's two replication throttles: one on what it sends as a leader, one on what it fetches as a follower.

use std::time::Duration;

use klamm_host::Instant;
use klamm_replica::Throttle;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Throttles {
    pub leader: Mutex<Throttle>,
    pub follower: Mutex<Throttle>,
}

/// A throttle that has a rate. Without one, no lock is taken.
#[derive(Clone, Copy)]
pub(crate) struct Quota<'a> {
    throttle: &'a Mutex<Throttle>,
    pub bytes_per_second: u64,
}

/// What a throttle means for one replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Throttling {
    None,
    /// It is in sync, and holding it back would cost the ISR a member.
    Counted,
    Held,
}

impl<'a> Quota<'a> {
    pub fn of(throttle: &'a Mutex<Throttle>, rate: Option<u64>) -> Option<Self> {
        rate.map(|bytes_per_second| Self { throttle, bytes_per_second })
    }

    pub fn record(self, bytes: usize, now: Instant) {
        self.throttle.lock().record(bytes, self.bytes_per_second, now);
    }

    pub fn wait(self, now: Instant) -> Option<Duration> {
        self.throttle.lock().wait(self.bytes_per_second, now)
    }
}
