//! Turns a growing total into a rate.

use std::collections::VecDeque;
use std::time::Duration;

const WINDOW: Duration = Duration::from_secs(1);
/// Readings that are closer than this share a place, which bounds them at 100.
const GRAIN_MS: u128 = 10;

/// Kafka's own rates are averages over a minute, which would hide most of what a lesson is about.
#[derive(Default)]
pub struct Meter {
    /// Those in the window, and one before it.
    readings: VecDeque<(Duration, u64)>,
}

impl Meter {
    pub fn total(&self) -> u64 {
        self.readings.back().map_or(0, |(_, total)| *total)
    }

    /// By how much the total has grown in the last second.
    pub fn rate(&mut self, now: Duration, total: u64) -> f64 {
        if self.readings.is_empty() {
            self.readings.push_back((Duration::ZERO, 0));
        } else if self.readings.len() > 1 {
            self.readings.pop_back_if(|(at, _)| at.as_millis() / GRAIN_MS == now.as_millis() / GRAIN_MS);
        }
        self.readings.push_back((now, total));
        let start = now.saturating_sub(WINDOW);
        while self.readings.len() > 2 && self.readings[1].0 <= start {
            self.readings.pop_front();
        }
        let ((from, before), (to, after)) = (self.readings[0], self.readings[1]);
        let share = if start > from { (start - from).div_duration_f64(to - from) } else { 0.0 };
        let at_start = before as f64 + share * (after as f64 - before as f64);
        (total as f64 - at_start).round().max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_stream_has_its_rate_however_the_frames_fall() {
        let (mut meter, mut ms) = (Meter::default(), 0);
        for gap in [100, 3, 0, 97, 250, 1, 3000].into_iter().cycle().take(70) {
            ms += gap;
            let rate = meter.rate(Duration::from_millis(ms), ms * 50);
            assert_eq!(rate, (ms.min(1000) * 50) as f64, "at {ms} ms");
        }
    }

    #[test]
    fn one_event_shows_at_once_and_for_a_second() {
        let mut meter = Meter::default();
        let readings = [(1900, 0), (2000, 1), (2800, 1), (3000, 1)];
        assert_eq!(readings.map(|(ms, total)| meter.rate(Duration::from_millis(ms), total)), [0.0, 1.0, 1.0, 0.0]);
    }
}
