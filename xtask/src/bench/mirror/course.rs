//! How much CPU a mirror had used as its copy grew, and the rates that follow from that.

use std::time::Duration;

use crate::bench::statistics::Spread;

/// The backlog is cut into so many equal stretches. The first half of them warm the mirror up.
const STRETCHES: u64 = 12;
/// A mirror whose last samples beat its first by more than this was not warm. The machine's noise is less.
const MOST_GAIN: f64 = 1.2;
/// The system counts CPU time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub records: u64,
    pub cpu: Duration,
    pub time: Duration,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub records_per_cpu_second: f64,
    pub records_per_second: f64,
}

/// One sample for each stretch after the warm-up. Stretches that passed between the same two points are one.
pub fn samples(points: &[Point], total: u64) -> Vec<Sample> {
    let border = |stretch| points.iter().position(|point| point.records >= total * stretch / STRETCHES);
    let mut borders: Vec<_> = (STRETCHES / 2..=STRETCHES).filter_map(border).collect();
    borders.dedup();
    if let [only] = borders[..] {
        borders.insert(0, only - 1);
    }
    let sample = |pair: &[usize]| {
        let (from, to) = (points[pair[0]], points[pair[1]]);
        let per_second = |spent: Duration| (to.records - from.records) as f64 / spent.as_secs_f64();
        Sample {
            records_per_cpu_second: per_second((to.cpu - from.cpu).max(TICK)),
            records_per_second: per_second(to.time - from.time),
        }
    };
    borders.windows(2).map(sample).collect()
}

pub fn is_warm(samples: &[Sample]) -> bool {
    let rate = |half: &[Sample]| Spread::of(half.iter().map(|sample| sample.records_per_cpu_second)).median;
    let (earlier, later) = samples.split_at(samples.len() / 2);
    !earlier.is_empty() && rate(later) <= MOST_GAIN * rate(earlier)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A hundred records in each stretch, which takes so many CPU seconds.
    fn course(costs: [u64; 12]) -> Vec<Sample> {
        let point = |passed: usize| {
            let cpu = Duration::from_secs(costs[..passed].iter().sum());
            Point { records: 100 * passed as u64, cpu, time: 2 * cpu }
        };
        samples(&(0..=12).map(point).collect::<Vec<_>>(), 1200)
    }

    #[test]
    fn only_the_second_half_counts_and_it_must_be_level() {
        let level = course([90, 50, 20, 9, 8, 7, 5, 4, 5, 5, 10, 4]);
        let rates: Vec<_> = level.iter().map(|sample| sample.records_per_cpu_second).collect();
        assert_eq!(rates, [20.0, 25.0, 20.0, 20.0, 10.0, 25.0]);
        assert!(is_warm(&level));
        assert!(!is_warm(&course([90, 50, 20, 19, 18, 17, 15, 13, 11, 9, 8, 7])));
    }
}
