//! The results of an assessment, as its JSON has them.

use std::time::Duration;

use serde::Serialize;

use super::harm::Harm;
use super::reading::Reading;
use super::{Concern, ConfigFile, FaultClass, Party};
use crate::Requirement;

/// `Display` prints it in 100 columns.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    pub(super) inputs: Vec<Reading>,
    pub(super) cluster: Shape,
    pub(super) latency: Latency,
    pub rows: Vec<AssessmentRow>,
}

/// What was simulated, after defaults and scaling.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Shape {
    pub brokers: u64,
    pub combined: bool,
    pub rack_aware: bool,
    pub partitions: u64,
    pub replication_factor: u64,
    pub min_insync_replicas: u64,
    pub acks: &'static str,
    pub idempotent: bool,
    pub transactional: bool,
}

/// From `send` to its acknowledgement, while nothing fails.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Latency {
    pub median_ms: f64,
    pub longest_ms: f64,
    pub records: usize,
    pub network_one_way_ms: f64,
    pub disk_sync_ms: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct AssessmentRow {
    pub fault: FaultClass,
    /// Whether requirements are held against this row.
    pub single_fault: bool,
    pub cells: Vec<AssessmentCell>,
    pub longest_producer_wait_ms: f64,
    pub longest_consumer_wait_ms: f64,
    /// Promises that Klamm itself broke in these runs.
    pub violations: Vec<String>,
    /// With those that tried fixes.
    pub runs: usize,
    pub simulated_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct AssessmentCell {
    pub side: Party,
    pub concern: Concern,
    pub runs: usize,
    pub bad_runs: usize,
    /// The worst run. `None` if no run found anything, which is no proof.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    pub harm: Harm,
    pub records: u64,
    /// How the fault was staged.
    pub staging: String,
    pub seed: u64,
    /// A name for the scenario's file, and its text.
    pub file: String,
    pub scenario: String,
    /// `None` after a [survey](super::Assessor::survey).
    pub fix: Option<Remedy>,
    /// Among the trials of its class.
    #[serde(skip)]
    pub(super) place: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Remedy {
    /// With the changes, all the runs of the class found nothing in this cell, or only what `remains`.
    Confirmed {
        changes: Vec<SettingChange>,
        runs: usize,
        /// The acknowledgement latency with them.
        median_ms: f64,
        /// What those runs found in cells that were clean before.
        brings: Vec<Harm>,
        remains: Option<Remainder>,
    },
    /// The harm remained with all of these.
    NoneFound { tried: Vec<SettingChange> },
    /// The class had used up its share of simulated time.
    NotSought,
}

/// A milder harm that a fix leaves in its cell, with the records that it befell in the worst run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Remainder {
    pub harm: Harm,
    pub records: u64,
}

/// A line for one of the files, in its dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SettingChange {
    pub file: ConfigFile,
    pub key: &'static str,
    pub value: &'static str,
}

impl Assessment {
    /// Each bad cell, in the order of the table.
    pub fn findings(&self) -> impl Iterator<Item = (&AssessmentRow, &AssessmentCell, &Evidence)> {
        let cells = self.rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row, cell)));
        cells.filter_map(|(row, cell)| Some((row, cell, cell.evidence.as_ref()?)))
    }

    /// The faults of one node or one link that broke a requirement.
    pub fn breaking(&self, requirement: Requirement) -> Vec<FaultClass> {
        let breaks = self.findings().filter(|(row, _, it)| row.single_fault && it.harm.breaks() == Some(requirement));
        breaks.map(|(row, ..)| row.fault).collect()
    }
}

impl AssessmentRow {
    /// The worst run of a cell, if it is a bad one.
    pub fn evidence(&self, side: Party, concern: Concern) -> Option<&Evidence> {
        self.cells.iter().find(|cell| (cell.side, cell.concern) == (side, concern))?.evidence.as_ref()
    }
}

impl Latency {
    /// `latencies` are in rising order.
    pub fn of(latencies: &[Duration], network: Duration, disk: Duration) -> Self {
        Self {
            median_ms: milliseconds(latencies.get(latencies.len() / 2).copied().unwrap_or_default()),
            longest_ms: milliseconds(latencies.last().copied().unwrap_or_default()),
            records: latencies.len(),
            network_one_way_ms: milliseconds(network),
            disk_sync_ms: milliseconds(disk),
        }
    }
}

/// To a tenth.
pub(super) fn milliseconds(time: Duration) -> f64 {
    ((time.as_micros() + 50) / 100) as f64 / 10.0
}
