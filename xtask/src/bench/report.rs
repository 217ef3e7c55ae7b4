//! The table of figures, in Markdown, with a verdict on each goal.

use std::fmt;

use super::statistics::{Spread, rounded};

/// A bound on the ratio of Klamm's median to the other's.
#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    Missed,
    /// Kafka was not warm, or Klamm seemed to cost nothing. Either flatters Klamm.
    NotJudged,
}

pub struct Row {
    pub label: String,
    pub klamm: Option<Spread>,
    pub other: Option<Spread>,
    pub goal: Option<Goal>,
    pub is_fair: bool,
}

/// `other` names what Klamm is compared with.
pub fn print(other: &str, rows: &[Row]) {
    println!("\n| Median (least to most) | Klamm | {other} | Ratio | Goal |\n|---|---|---|---|---|");
    rows.iter().for_each(|row| println!("{row}"));
}

impl Row {
    /// `None` if it has no goal, or only one server ran.
    pub fn verdict(&self) -> Option<Verdict> {
        let is_met = match (self.goal?, self.ratio()?) {
            (Goal::AtLeast(bound), ratio) => ratio >= bound,
            (Goal::AtMost(bound), ratio) => ratio <= bound,
        };
        // A cost that is found by subtraction can drown in noise.
        Some(match (is_met, self.is_fair && self.klamm?.median > 0.0) {
            (false, _) => Verdict::Missed,
            (true, true) => Verdict::Met,
            (true, false) => Verdict::NotJudged,
        })
    }

    fn ratio(&self) -> Option<f64> {
        Some(self.klamm?.median / self.other?.median)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |spread: Spread| {
            let [least, median, most] = [spread.least, spread.median, spread.most].map(rounded);
            if least == most { median } else { format!("{median} ({least} to {most})") }
        };
        let [klamm, other] = [self.klamm, self.other].map(|spread| spread.map(cell).unwrap_or_default());
        let ratio = self.ratio().map(rounded).unwrap_or_default();
        let goal = match self.goal {
            Some(Goal::AtLeast(bound)) => format!("at least {bound}"),
            Some(Goal::AtMost(bound)) => format!("at most {bound}"),
            None => String::new(),
        };
        let verdict = match self.verdict() {
            Some(Verdict::Met) => ": met",
            Some(Verdict::Missed) => ": MISSED",
            Some(Verdict::NotJudged) => ": not judged",
            None => "",
        };
        write!(f, "| {} | {klamm} | {other} | {ratio} | {goal}{verdict} |", self.label)
    }
}
