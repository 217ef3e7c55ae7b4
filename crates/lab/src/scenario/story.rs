//! What a run of a scenario has to tell.

use std::fmt;
use std::time::Duration;

use klamm_events::{ClientEvent, ControllerEvent, Event, Severity};
use klamm_wire::topics::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use serde::Serialize;

use crate::{Audit, Happening, Violation};

/// A step tells this many of its events, and counts the rest.
const EVENTS_PER_STEP: usize = 12;

/// The outcome of a scenario. `Display` tells it as a story.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub scenario: String,
    pub title: String,
    pub about: String,
    pub seed: u64,
    /// Every step succeeded, and the checker found no broken promise.
    pub passed: bool,
    /// Sixteen hexadecimal digits, equal whenever build, scenario and seed are.
    pub trace_hash: String,
    pub simulated_ms: u64,
    pub audit: Audit,
    pub violations: Vec<Violation>,
    pub warnings: Vec<String>,
    pub story: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Line {
    pub at_ms: u64,
    pub kind: Told,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Told {
    Narration,
    Action,
    /// What the cluster did, or what came of an action.
    Event,
    /// An expectation or an awaited condition that holds.
    Met,
    Failure,
}

impl Report {
    /// The story's last line.
    pub fn verdict(&self) -> String {
        let (verdict, seconds) = (if self.passed { "passed" } else { "FAILED" }, self.simulated_ms as f64 / 1000.0);
        format!("{} {verdict}: seed {}, {seconds:.1}s simulated, trace {}", self.scenario, self.seed, self.trace_hash)
    }
}

impl Line {
    pub(super) fn new(at: Duration, kind: Told, text: impl ToString) -> Self {
        Self { at_ms: at.as_millis() as u64, kind, text: text.to_string() }
    }
}

/// The lines for the events of one step.
pub(super) fn tell(events: &[Happening]) -> Vec<Line> {
    let line = |happening: &Happening| {
        let text = match happening.event {
            Event::Client(_) => happening.event.to_string(),
            _ => format!("{}: {}", happening.source, happening.event),
        };
        Line::new(happening.at, Told::Event, text)
    };
    // Every failover touches dozens of the cluster's own partitions, which are not what a story is about.
    let mut lines: Vec<Line> = events.iter().filter(|happening| matters(&happening.event)).map(line).collect();
    lines.retain(|line| !line.text.contains(CONSUMER_OFFSETS) && !line.text.contains(TRANSACTION_STATE));
    if let Some([_, .., last]) = lines.get(EVENTS_PER_STEP..) {
        let rest = Line { text: format!("and {} more events", lines.len() - EVENTS_PER_STEP), ..last.clone() };
        lines.truncate(EVENTS_PER_STEP);
        lines.push(rest);
    }
    lines
}

fn matters(event: &Event) -> bool {
    let is_routine = matches!(
        event,
        Event::Client(ClientEvent::SendRetried { .. }) | Event::Controller(ControllerEvent::BrokerUnfenced { .. })
    );
    event.severity() >= Severity::Notice && !is_routine
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.kind {
            Told::Narration => return write!(f, "\n{}", self.text),
            Told::Action => ">",
            Told::Event => "   ",
            Told::Met => "ok:",
            Told::Failure => "FAILED:",
        };
        write!(f, "{:>7.1}s  {mark} {}", self.at_ms as f64 / 1000.0, self.text)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for paragraph in [&self.title, &self.about].into_iter().filter(|text| !text.is_empty()) {
            writeln!(f, "{paragraph}\n")?;
        }
        self.story.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "\nRecords: {}", self.audit)?;
        self.violations.iter().try_for_each(|violation| writeln!(f, "FAILED: {violation}"))?;
        f.write_str(&self.verdict())
    }
}
