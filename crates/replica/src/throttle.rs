//! The limit on the bytes that a broker sends or fetches for replicas that are catching up (KIP-73).

use std::time::Duration;

use klamm_host::Instant;

/// Time that went unused counts for this long.
const BURST: Duration = Duration::from_secs(1);
/// In-sync replicas count but are never held, and their traffic is forgotten after this long.
const MEMORY: Duration = Duration::from_secs(10);

/// A bucket of bytes. The rate comes with each call, so a new one applies at once, to the debt too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throttle {
    /// Negative while there is credit.
    debt_bytes: f64,
    at: Instant,
}

impl Throttle {
    pub fn record(&mut self, bytes: usize, bytes_per_second: u64, now: Instant) {
        let most = (bytes_per_second as f64 * MEMORY.as_secs_f64()).max(bytes as f64);
        let debt = self.debt(bytes_per_second, now);
        *self = Self { debt_bytes: (debt + bytes as f64).min(most.max(debt)), at: now };
    }

    /// How long until more may move. `None` if it may now.
    pub fn wait(&self, bytes_per_second: u64, now: Instant) -> Option<Duration> {
        let debt = self.debt(bytes_per_second, now);
        (debt > 0.0).then(|| Duration::try_from_secs_f64(debt / bytes_per_second as f64).unwrap_or(Duration::MAX))
    }

    fn debt(&self, bytes_per_second: u64, now: Instant) -> f64 {
        let rate = bytes_per_second as f64;
        (self.debt_bytes - rate * (now - self.at).as_secs_f64()).max(-rate * BURST.as_secs_f64())
    }
}
