//! A core: measures the byte rate of those who share a quota, and says how long they must wait.
//!
//! The rate is taken over the last `quota.window.num` windows, and never over fewer than all but one of them. So a
//! client that has been quiet may send that many windows' worth at once. The wait is the time after which its bytes,
//! spread over that much longer, would be at the quota. For a share of time, nanoseconds stand in for bytes.

use std::collections::VecDeque;
use std::time::Duration;

use klamm_host::Instant;

/// The most that a reply can say.
const LONGEST_THROTTLE_MS: u128 = i32::MAX as u128;

#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    pub count: u32,
    pub length: Duration,
}

impl Windows {
    /// For so long, bytes count.
    pub fn memory(self) -> Duration {
        self.length.saturating_mul(self.count)
    }

    /// What a quiet client may be sent at once.
    pub fn burst_bytes(self, bytes_per_second: u64) -> u64 {
        bytes_per_second.saturating_mul(self.length.as_secs() * u64::from(self.count - 1))
    }
}

#[derive(Debug, Default)]
pub(super) struct Meter {
    /// Oldest first, and at most one more than there are windows.
    samples: VecDeque<Sample>,
    bytes: u64,
    throttled_until: Option<Instant>,
}

#[derive(Debug)]
struct Sample {
    start: Instant,
    last: Instant,
    bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub wait: Duration,
    /// The bytes were not counted, and must not be sent.
    pub is_withheld: bool,
    /// Nobody had to wait for this meter lately.
    pub is_news: bool,
}

impl Meter {
    /// Counts bytes. `None` while they are within the quota.
    ///
    /// With `may_withhold`, bytes over the quota are taken back, unless they alone are more than all windows allow and
    /// what else is counted is within the quota: no wait would let them through, and Kafka would starve that consumer.
    pub fn record(
        &mut self,
        (bytes, may_withhold): (u64, bool),
        bytes_per_second: u64,
        windows: Windows,
        now: Instant,
    ) -> Option<Verdict> {
        self.advance(windows, now);
        let needed_ms = |bytes: u64| u128::from(bytes) * 1000 / u128::from(bytes_per_second.max(1));
        let wait_ms = needed_ms(self.bytes + bytes).saturating_sub(self.measured_over(windows, now).as_millis());
        let would_starve =
            self.bytes <= windows.burst_bytes(bytes_per_second) && needed_ms(bytes) >= windows.memory().as_millis();
        let is_withheld = wait_ms > 0 && may_withhold && !would_starve;
        if !is_withheld {
            self.add(bytes, windows, now);
        }
        (wait_ms > 0).then(|| {
            let wait = Duration::from_millis(wait_ms.min(LONGEST_THROTTLE_MS) as u64);
            let is_news = self.throttled_until.replace(now + wait).is_none_or(|end| now - end >= windows.memory());
            Verdict { wait, is_withheld, is_news }
        })
    }

    pub fn add(&mut self, bytes: u64, windows: Windows, now: Instant) {
        self.advance(windows, now);
        self.bytes += bytes;
        self.samples.back_mut().expect("there is one for now").bytes += bytes;
    }

    /// Whether a new meter would say the same.
    pub fn is_idle(&self, windows: Windows, now: Instant) -> bool {
        let last_moments = self.samples.back().map(|sample| sample.last).into_iter().chain(self.throttled_until);
        last_moments.max().is_none_or(|last| now - last >= windows.memory())
    }

    /// Forgets what is too old, and makes the last sample the one for `now`.
    fn advance(&mut self, windows: Windows, now: Instant) {
        while let Some(old) = self.samples.pop_front_if(|sample| now - sample.last >= windows.memory()) {
            self.bytes -= old.bytes;
        }
        match self.samples.back_mut() {
            Some(current) if now - current.start < windows.length => current.last = now,
            _ => self.samples.push_back(Sample { start: now, last: now, bytes: 0 }),
        }
        if self.samples.len() - 1 > windows.count as usize {
            self.bytes -= self.samples.pop_front().map_or(0, |old| old.bytes);
        }
    }

    /// Windows that are missing count as empty ones.
    fn measured_over(&self, windows: Windows, now: Instant) -> Duration {
        let elapsed = self.samples.front().map_or(Duration::ZERO, |oldest| now - oldest.start);
        let full = u32::try_from(elapsed.as_nanos() / windows.length.as_nanos()).unwrap_or(u32::MAX);
        elapsed.saturating_add(windows.length.saturating_mul((windows.count - 1).saturating_sub(full)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOWS: Windows = Windows { count: 11, length: Duration::from_secs(1) };

    fn at(milliseconds: u64) -> Instant {
        Instant::ORIGIN + Duration::from_millis(milliseconds)
    }

    #[test]
    fn a_burst_is_free_and_what_exceeds_it_is_waited_out() {
        let mut meter = Meter::default();
        let mut write = |time, bytes| meter.record((bytes, false), 1000, WINDOWS, at(time));
        let wait = |ms, is_news| Some(Verdict { wait: Duration::from_millis(ms), is_withheld: false, is_news });
        assert_eq!(write(0, 10_000), None);
        assert_eq!(write(0, 500), wait(500, true));
        assert_eq!(write(500, 2000), wait(2000, false));
        assert_eq!(write(11_499, 1), wait(1002, false));
        assert_eq!(write(11_500, 9000), None);
        assert_eq!(write(40_000, 12_000), wait(2000, true));
    }

    #[test]
    fn a_client_that_waits_as_told_gets_its_quota_and_keeps_few_samples() {
        for (size, may_withhold) in [(100, false), (3000, false), (100, true), (3000, true), (10_400, true)] {
            let (mut meter, mut now, mut passed) = (Meter::default(), at(0), 0);
            while now < at(1_000_000) {
                let verdict = meter.record((size, may_withhold), 1000, WINDOWS, now);
                passed += if verdict.is_some_and(|it| it.is_withheld) { 0 } else { size };
                now += verdict.map_or(Duration::from_millis(1), |it| it.wait);
                assert!(meter.samples.len() <= 12);
            }
            assert!((450_000..1_300_000).contains(&passed), "{passed} bytes in pieces of {size}");
            assert!(!meter.is_idle(WINDOWS, now) && meter.is_idle(WINDOWS, now + WINDOWS.memory()));
        }
    }

    #[test]
    fn a_reply_that_no_wait_would_fit_is_sent_though_others_poll() {
        let mut meter = Meter::default();
        let mut fetch = |time, bytes| meter.record((bytes, true), 1000, WINDOWS, at(time)).map(|it| it.is_withheld);
        assert_eq!(fetch(0, 20), None);
        assert_eq!(fetch(0, 50_000), Some(false));
        assert_eq!(fetch(5_000, 50_000), Some(true));
        assert_eq!(fetch(40_000, 20), None);
        assert_eq!(fetch(40_020, 50_000), Some(false));
    }
}
