//! One value over time, in bounded room. Thinning blurs when an old peak was, and never lowers it.

use std::time::Duration;

use crate::shot::Moment;

const MOST_STEPS: usize = 4096;
/// The newest steps are never thinned.
const KEPT_EXACT: usize = MOST_STEPS / 4;
const FINEST_GRAIN_MS: u128 = 100;

#[derive(Default)]
pub struct Track {
    steps: Vec<Step>,
}

/// A change of the value, or several that were thinned into one.
#[derive(Clone, Copy)]
struct Step {
    first: Moment,
    last: Moment,
    /// The highest from the first change to the last.
    peak: Option<f32>,
    /// From the last change on.
    value: Option<f32>,
}

impl Track {
    pub fn note(&mut self, moment: Moment, value: Option<f64>) {
        let value = value.map(|value| value as f32);
        if self.steps.last().is_some_and(|last| last.value == value) {
            return;
        }
        if self.steps.len() == MOST_STEPS {
            self.thin();
        }
        self.steps.push(Step { first: moment, last: moment, peak: value, value });
    }

    /// Since when it has had no value.
    pub fn end(&self) -> Option<Moment> {
        self.steps.last().filter(|step| step.value.is_none()).map(|step| step.last)
    }

    pub fn at(&self, cursor: Moment) -> Option<f64> {
        let step = self.steps[..self.steps.partition_point(|step| step.first.frame <= cursor.frame)].last()?;
        if cursor.frame < step.last.frame { step.peak } else { step.value }.map(f64::from)
    }

    /// The highest value in each of so many equal stretches. Those after the present have none.
    pub fn peaks(&self, from: Duration, to: Duration, count: u32, present: Duration) -> Vec<Option<f64>> {
        let width = (to - from) / count;
        let peak = |place: u32| {
            let (start, is_last) = (from + width * place, place + 1 == count);
            let before = self.steps.partition_point(|step| step.first.at < start);
            let carried = self.steps[..before].last().map(|it| if it.last.at >= start { it.peak } else { it.value });
            let is_within = |step: &&Step| if is_last { step.first.at <= to } else { step.first.at < start + width };
            let within = self.steps[before..].iter().take_while(is_within).map(|step| step.peak);
            within.fold(carried.flatten(), higher).filter(|_| start <= present).map(f64::from)
        };
        (0..count).map(peak).collect()
    }

    /// Keeps the step that is in force at that moment.
    pub fn forget_before(&mut self, moment: Moment) {
        let begun = self.steps.partition_point(|step| step.first.frame <= moment.frame);
        self.steps.drain(..begun.saturating_sub(1));
    }

    /// Joins the older steps that begin in the same stretch of time, with stretches just long enough to make room.
    fn thin(&mut self) {
        let recent = self.steps.split_off(MOST_STEPS - KEPT_EXACT);
        let mut grain_ms = FINEST_GRAIN_MS;
        while self.steps.len() > MOST_STEPS / 2 {
            self.steps.dedup_by(|next, kept| {
                let is_joined = next.first.at.as_millis() / grain_ms == kept.first.at.as_millis() / grain_ms;
                if is_joined {
                    *kept = Step { first: kept.first, peak: higher(kept.peak, next.peak), ..*next };
                }
                is_joined
            });
            grain_ms *= 2;
        }
        self.steps.extend(recent);
    }
}

fn higher(one: Option<f32>, other: Option<f32>) -> Option<f32> {
    if other > one { other } else { one }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moment(frame: u64) -> Moment {
        Moment { frame, at: Duration::from_millis(100 * frame) }
    }

    #[test]
    fn a_spike_of_one_frame_outlasts_all_thinning() {
        let mut track = Track::default();
        for frame in 0..100_000 {
            track.note(moment(frame), Some(if frame == 1234 { 99.0 } else { (frame % 2) as f64 }));
        }
        let end = moment(100_000).at;
        let peaks = track.peaks(Duration::ZERO, end, 100, end);
        assert!(track.steps.len() <= MOST_STEPS);
        assert_eq!(peaks[..3], [Some(1.0), Some(99.0), Some(1.0)]);
        assert_eq!([99_998, 99_999].map(|frame| track.at(moment(frame))), [Some(0.0), Some(1.0)]);
    }

    #[test]
    fn there_is_no_value_before_the_start_in_a_gap_or_after_the_present() {
        let mut track = Track::default();
        for (frame, value) in [(15, Some(3.0)), (25, None), (45, Some(1.0))] {
            track.note(moment(frame), value);
        }
        let peaks = track.peaks(Duration::ZERO, moment(70).at, 7, moment(55).at);
        assert_eq!(peaks, [None, Some(3.0), Some(3.0), None, Some(1.0), Some(1.0), None]);
        track.forget_before(moment(50));
        assert_eq!([20, 50].map(|frame| track.at(moment(frame))), [None, Some(1.0)]);
    }
}
