//! How far simulated time may go, given the real clocks.
//!
//! Time that the simulation could not keep up with is given up, not made up for. Nodes measure their timeouts in
//! simulated time, so to them an overloaded or sleeping computer only looks like a jump of the calendar.

use std::time::Duration;

use klamm_host::Instant;

/// The most that the simulation hurries through to catch up.
pub const MOST_LAG: Duration = Duration::from_millis(250);
/// How far the simulated calendar may be from the real one.
const CALENDAR_SLACK_MS: u64 = 50;
/// Less lost time than this is not worth telling.
const NOTABLE_LOSS: Duration = Duration::from_secs(2);
const REPORT_INTERVAL: Duration = Duration::from_secs(30);

/// One reading of the real clocks.
#[derive(Clone, Copy)]
pub struct RealTime {
    pub now: Instant,
    pub calendar_ms: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stride {
    /// The simulation should run up to here.
    pub target: Instant,
    /// What its calendar should be set to first.
    pub calendar_ms: Option<i64>,
    /// Real time that it has missed, if that should be told now.
    pub lost: Option<Duration>,
}

pub struct Pace {
    last_real: Instant,
    target: Instant,
    /// The simulated calendar at [`Instant::ORIGIN`].
    calendar_origin_ms: Option<i64>,
    untold_loss: Duration,
    quiet_until: Instant,
}

impl Pace {
    pub fn new(real: Instant, simulated: Instant) -> Self {
        Self {
            last_real: real,
            target: simulated,
            calendar_origin_ms: None,
            untold_loss: Duration::ZERO,
            quiet_until: real,
        }
    }

    pub fn stride(&mut self, real: RealTime, simulated: Instant) -> Stride {
        self.target = (self.target + (real.now - self.last_real)).min(simulated + MOST_LAG);
        self.last_real = real.now;

        // The monotonic clock stands still while a laptop sleeps, so only the calendar shows every kind of loss.
        let origin = real.calendar_ms - milliseconds(self.target);
        let mut calendar_ms = None;
        if self.calendar_origin_ms.is_none_or(|known| known.abs_diff(origin) > CALENDAR_SLACK_MS) {
            let jump = origin - self.calendar_origin_ms.replace(origin).unwrap_or(origin);
            self.untold_loss += Duration::from_millis(jump.try_into().unwrap_or(0));
            calendar_ms = Some(origin + milliseconds(simulated));
        }
        let lost = (self.untold_loss >= NOTABLE_LOSS && real.now >= self.quiet_until).then(|| {
            self.quiet_until = real.now + REPORT_INTERVAL;
            std::mem::take(&mut self.untold_loss)
        });
        Stride { target: self.target, calendar_ms, lost }
    }

    /// How long from `real` until the simulated `time` is due.
    pub fn time_until(&self, time: Instant, real: Instant) -> Duration {
        time - (self.target + (real - self.last_real))
    }
}

fn milliseconds(time: Instant) -> i64 {
    time.since_origin().as_millis() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_800_000_000_000;
    const HOUR: u64 = 3_600_000;

    fn at(ms: u64) -> Instant {
        Instant::ORIGIN + Duration::from_millis(ms)
    }

    fn real(monotonic_ms: u64, since_noon_ms: u64) -> RealTime {
        RealTime { now: at(monotonic_ms), calendar_ms: NOON + since_noon_ms as i64 }
    }

    /// A simulation that took five of its seconds to start.
    fn started() -> Pace {
        let mut pace = Pace::new(at(0), at(5_000));
        assert_eq!(
            pace.stride(real(0, 0), at(5_000)),
            Stride { target: at(5_000), calendar_ms: Some(NOON), lost: None }
        );
        pace
    }

    #[test]
    fn simulation_that_keeps_up_follows_the_real_clock() {
        let mut pace = started();
        assert_eq!(pace.stride(real(90, 90), at(5_000)), Stride { target: at(5_090), calendar_ms: None, lost: None });
        assert_eq!(pace.time_until(at(5_100), at(94)), Duration::from_millis(6));
        assert_eq!(pace.time_until(at(5_000), at(94)), Duration::ZERO);
    }

    #[test]
    fn stopped_process_skips_the_time_and_moves_only_the_calendar() {
        let stride = started().stride(real(HOUR, HOUR), at(5_000));
        assert_eq!(stride.target, at(5_000) + MOST_LAG);
        assert_eq!(stride.calendar_ms, Some(NOON + HOUR as i64 - 250));
        assert_eq!(stride.lost, Some(Duration::from_millis(HOUR) - MOST_LAG));
    }

    #[test]
    fn sleep_that_the_monotonic_clock_missed_is_noticed() {
        let stride = started().stride(real(10, HOUR + 10), at(5_000));
        let lost = Some(Duration::from_millis(HOUR));
        assert_eq!(stride, Stride { target: at(5_010), calendar_ms: Some(NOON + HOUR as i64), lost });
    }

    #[test]
    fn lasting_overload_is_told_now_and_then() {
        let mut pace = started();
        let at_half_speed = |tick: u64| pace.stride(real(tick * 100, tick * 100), at(5_000 + tick * 50)).lost;
        assert_eq!((1..=600).filter_map(at_half_speed).count(), 2);
    }
}
