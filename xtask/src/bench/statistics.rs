//! Summaries of noisy figures.

/// How many warm-up rounds make one side of the comparison.
const WINDOW: usize = 3;
/// Less than this is noise.
const LEAST_IMPROVEMENT: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    /// # Panics
    /// If there is no value.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1).expect("every figure is measured at least once");
        Self { least: values[0], median: values[last / 2].midpoint(values[last.div_ceil(2)]), most: values[last] }
    }
}

/// Whether the latest `costs` are no longer clearly below those before them.
pub fn has_stopped_falling(costs: &[f64]) -> bool {
    let mut windows = costs.rchunks_exact(WINDOW).map(|window| Spread::of(window.iter().copied()).median);
    windows.next().zip(windows.next()).is_some_and(|(latest, before)| latest > before * (1.0 - LEAST_IMPROVEMENT))
}

/// Three significant digits, with `k` or `M` for large values.
pub fn rounded(value: f64) -> String {
    let (value, suffix) = match value {
        1e6.. => (value / 1e6, " M"),
        1e4.. => (value / 1e3, " k"),
        _ => (value, ""),
    };
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).max(0.0) as usize } else { 0 };
    format!("{value:.decimals$}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(Spread::of([9.0, 1.0, 2.0]), Spread { least: 1.0, median: 2.0, most: 9.0 });
        assert_eq!(Spread::of([9.0, 1.0, 2.0, 4.0]).median, 3.0);
    }

    #[test]
    fn one_slow_round_does_not_end_a_warm_up() {
        assert!(!has_stopped_falling(&[5.0; 5]));
        assert!(!has_stopped_falling(&[9.0, 8.0, 7.0, 6.0, 5.0, 20.0]));
        assert!(has_stopped_falling(&[9.0, 8.0, 5.1, 4.9, 5.0, 5.0, 4.8, 4.9]));
    }

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!(
            [0.0312, 6.84, 2938.0, 267_400.0, 1_830_000.0].map(rounded),
            ["0.0312", "6.84", "2938", "267 k", "1.83 M"]
        );
    }
}
