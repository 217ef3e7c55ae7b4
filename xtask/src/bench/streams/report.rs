//! The tables, and whether the goals are met.

use super::app::{Pass, Sample};
use super::workload::{SMALL_MEMORY_BYTES, Workload};

const LEAST_RATE_RATIO: f64 = 2.0;
const MOST_MEMORY_RATIO: f64 = 0.2;
/// From the first tenth of a run, by which the state is three times the cap, to its peak.
const MOST_RSS_GROWTH: f64 = 1.25;
const MOST_DISK_LEFT: f64 = 0.1;

#[derive(Default)]
pub struct Report {
    comparisons: Vec<String>,
    courses: Vec<String>,
    pub has_missed: bool,
}

impl Report {
    /// Each side has its passes, or none if it did not run.
    pub fn compare(&mut self, workload: &Workload, sides: [&[Pass]; 2]) {
        let rates = sides.map(|passes| passes.iter().map(|pass| rate(workload, pass) / 1e3).reduce(f64::max));
        let memories = sides.map(|passes| passes.first().map(|pass| pass.peak_rss_mib));
        let name = workload.name;
        self.row(format!("{name}: thousand records a CPU second"), rates, "at least 2", |it| it >= LEAST_RATE_RATIO);
        self.row(format!("{name}: peak RSS, MiB"), memories, "at most 0.2", |it| it <= MOST_MEMORY_RATIO);
    }

    pub fn follow(&mut self, workload: &Workload, samples: &[Sample]) {
        let tenths = |read: fn(&Sample) -> f64| -> [f64; 10] {
            std::array::from_fn(|tenth| {
                let start = samples.len() * tenth / 10;
                samples[start..(samples.len() * (tenth + 1) / 10).max(start + 1)].iter().map(read).fold(0.0, f64::max)
            })
        };
        let peak = |tenths: [f64; 10]| tenths.into_iter().fold(0.0, f64::max);
        let (rss, disk, last) = (tenths(|it| it.rss_mib), tenths(|it| it.disk_mib), samples[samples.len() - 1]);
        let is_flat = peak(rss) <= MOST_RSS_GROWTH * rss[0];
        let has_shrunk = last.disk_mib <= MOST_DISK_LEFT * peak(disk);
        let rows = [("RSS", rss, last.rss_mib, "flat", is_flat), ("disk", disk, last.disk_mib, "shrinks", has_shrunk)];
        for (what, tenths, end, goal, is_met) in rows {
            let (cells, verdict) = (tenths.map(|mib| format!("{mib:.0}")).join(" "), self.verdict(is_met));
            self.courses.push(format!("| {}: {what}, MiB | {cells} | {end:.0} | {goal}: {verdict} |", workload.name));
        }
    }

    pub fn print(&self) {
        if !self.comparisons.is_empty() {
            println!("\n| | Klamm | Java | Ratio | Goal |\n|---|---|---|---|---|\n{}", self.comparisons.join("\n"));
        }
        if !self.courses.is_empty() {
            println!("\nKlamm with {} MiB for its stores:\n", SMALL_MEMORY_BYTES >> 20);
            println!("| | The most in each tenth of the run | At the end | Goal |\n|---|---|---|---|");
            println!("{}", self.courses.join("\n"));
        }
    }

    fn row(&mut self, name: String, figures: [Option<f64>; 2], goal: &str, is_met: impl Fn(f64) -> bool) {
        let judged = match figures {
            [Some(klamm), Some(java)] => {
                format!("{:.2} | {goal}: {}", klamm / java, self.verdict(is_met(klamm / java)))
            }
            _ => "|".to_owned(),
        };
        let [klamm, java] = figures.map(|figure| figure.map_or(String::new(), |figure| format!("{figure:.0}")));
        self.comparisons.push(format!("| {name} | {klamm} | {java} | {judged} |"));
    }

    fn verdict(&mut self, is_met: bool) -> &'static str {
        self.has_missed |= !is_met;
        if is_met { "met" } else { "MISSED" }
    }
}

/// Records a CPU second. The system counts CPU time in hundredths of a second.
pub fn rate(workload: &Workload, pass: &Pass) -> f64 {
    workload.records() as f64 / pass.cpu.as_secs_f64().max(0.01)
}
