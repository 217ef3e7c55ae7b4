//! The table of figures, in Markdown, with a verdict on each goal.

use std::fmt;

use super::measure::Figures;
use super::statistics::{Spread, rounded};
use super::subject::Sample;
use super::workload::Workload;

/// A bound on the ratio of Klamm's median to Kafka's.
#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

const THROUGHPUT: Goal = Goal::AtLeast(1.0);
const MEMORY: Goal = Goal::AtMost(0.1);
const LAUNCH: Goal = Goal::AtMost(0.05);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    Missed,
    /// Kafka was not warm, which flatters Klamm.
    NotJudged,
}

/// Both servers' figures at one replication factor. A server that did not run has none.
pub struct Comparison {
    pub replicas: u8,
    pub klamm: Option<Figures>,
    pub kafka: Option<Figures>,
}

pub struct Row {
    pub label: String,
    pub klamm: Option<Spread>,
    pub kafka: Option<Spread>,
    pub goal: Option<Goal>,
    pub is_fair: bool,
}

pub const TABLE_HEAD: &str = "| Median (least to most) | Klamm | Kafka | Ratio | Goal |\n|---|---|---|---|---|";

impl Comparison {
    pub fn rows(&self, workloads: &[&Workload]) -> Vec<Row> {
        let is_warm = self.kafka.as_ref().is_some_and(|kafka| kafka.is_warm);
        let row = |label: &str, goal, is_fair, figure: &dyn Fn(&Figures) -> Spread| Row {
            label: format!("RF {}, {label}", self.replicas),
            klamm: self.klamm.as_ref().map(figure),
            kafka: self.kafka.as_ref().map(figure),
            goal,
            is_fair,
        };
        let mut rows = Vec::new();
        for (index, workload) in workloads.iter().enumerate() {
            let sampled = |unit: &str, goal, value: fn(&Sample) -> f64| {
                let figure = |figures: &Figures| Spread::of(figures.samples[index].iter().map(value));
                row(&format!("{}: {unit}", workload.name), goal, is_warm, &figure)
            };
            rows.extend([
                sampled("records/s", Some(THROUGHPUT), |sample| sample.records_per_second),
                sampled("brokers' CPU, µs a record", None, |sample| sample.broker_micros_per_record),
                sampled("generator's CPU, µs a record", None, |sample| sample.generator_micros_per_record),
            ]);
        }
        rows.extend([
            row("peak RSS of all nodes, MiB", Some(MEMORY), true, &|figures| Spread::of([figures.peak_rss_mib])),
            row("launch to first acknowledged write, s", Some(LAUNCH), true, &|figures| figures.launch_seconds),
        ]);
        rows
    }
}

impl Row {
    /// `None` if it has no goal, or only one server ran.
    pub fn verdict(&self) -> Option<Verdict> {
        let is_met = match (self.goal?, self.ratio()?) {
            (Goal::AtLeast(bound), ratio) => ratio >= bound,
            (Goal::AtMost(bound), ratio) => ratio <= bound,
        };
        Some(match (is_met, self.is_fair) {
            (false, _) => Verdict::Missed,
            (true, true) => Verdict::Met,
            (true, false) => Verdict::NotJudged,
        })
    }

    fn ratio(&self) -> Option<f64> {
        Some(self.klamm?.median / self.kafka?.median)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |spread: Spread| {
            let [least, median, most] = [spread.least, spread.median, spread.most].map(rounded);
            if least == most { median } else { format!("{median} ({least} to {most})") }
        };
        let [klamm, kafka] = [self.klamm, self.kafka].map(|spread| spread.map(cell).unwrap_or_default());
        let ratio = self.ratio().map(rounded).unwrap_or_default();
        let goal = match self.goal {
            Some(Goal::AtLeast(bound)) => format!("at least {bound}"),
            Some(Goal::AtMost(bound)) => format!("at most {bound}"),
            None => String::new(),
        };
        let verdict = match self.verdict() {
            Some(Verdict::Met) => ": met",
            Some(Verdict::Missed) => ": MISSED",
            Some(Verdict::NotJudged) => ": not judged, as the JVM was not warm",
            None => "",
        };
        write!(f, "| {} | {klamm} | {kafka} | {ratio} | {goal}{verdict} |", self.label)
    }
}

#[cfg(test)]
mod tests {
    use super::super::workload::WORKLOADS;
    use super::Verdict::{Met, Missed, NotJudged};
    use super::*;

    fn figures(records_per_second: f64, peak_rss_mib: f64, launch_seconds: f64, is_warm: bool) -> Option<Figures> {
        let sample = Sample { records_per_second, broker_micros_per_record: 1.0, generator_micros_per_record: 1.0 };
        Some(Figures {
            launch_seconds: Spread::of([launch_seconds]),
            samples: vec![vec![sample]],
            peak_rss_mib,
            is_warm,
        })
    }

    fn verdicts(klamm: Option<Figures>, kafka: Option<Figures>) -> Vec<Verdict> {
        Comparison { replicas: 1, klamm, kafka }.rows(&[&WORKLOADS[0]]).iter().filter_map(Row::verdict).collect()
    }

    #[test]
    fn each_goal_is_judged_in_its_own_direction() {
        let kafka = |is_warm| figures(1000.0, 1000.0, 20.0, is_warm);
        assert_eq!(verdicts(figures(1001.0, 99.0, 0.9, true), kafka(true)), [Met; 3]);
        assert_eq!(verdicts(figures(999.0, 101.0, 1.1, true), kafka(true)), [Missed; 3]);
        assert_eq!(verdicts(figures(1001.0, 99.0, 0.9, true), kafka(false)), [NotJudged, Met, Met]);
        assert_eq!(verdicts(figures(1001.0, 99.0, 0.9, true), None), []);
    }
}
