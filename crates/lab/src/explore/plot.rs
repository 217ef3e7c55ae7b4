//! One run of the search: a scenario with faults, the calm after them, and what went wrong in it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use klamm_wire::TopicPartition;
use klamm_wire::topics::TRANSACTION_STATE;

use super::branches::Branches;
use super::calm::{self, Demand};
use crate::check::CANNOT_TELL;
use crate::scenario::panic_message;
use crate::{Cluster, Draft, DraftStep, Failure, FailureKind, LabError, Report, Requirement, Telling};

/// The step that asks the checker in the middle of a run.
pub(super) const CHECK: &str = "promises kept";

/// A scenario that the explorer made up.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// All but the calm, which follows from what is here. So no step that is taken away can make a demand unfair.
    pub(super) storm: Draft,
    pub(super) calm: Calm,
    pub(super) requirements: Vec<Requirement>,
}

/// How much is demanded after the storm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Calm {
    None,
    /// A log that transactions depend on has lost data, with an excuse.
    WithoutTransactions,
    Whole,
}

/// How a plot went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    pub find: Option<Find>,
    /// Whether neither lost disks nor an unclean election would have excused the loss of an acknowledged record.
    pub is_within_budget: bool,
    pub branches: Branches,
    pub simulated_ms: u64,
    pub acknowledged: u64,
    pub trace_hash: String,
}

/// Something that must not happen, and a plot that ends when it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Find {
    pub symptom: Symptom,
    pub detail: String,
    pub plot: Plot,
}

/// What two finds share if they are taken for the same bug.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom {
    /// A promise such as `no-loss`; a requirement such as `required-no-loss`; `sequential-model`; `no-progress`; or
    /// `panic`.
    pub kind: String,
    /// The demand that went unmet, or a panic's message without its numbers.
    variety: String,
}

impl Plot {
    /// Seeds the simulator.
    pub fn seed(&self) -> u64 {
        self.storm.seed.unwrap_or_default()
    }

    /// The scenario, whose `Display` is the file that `klamm run` plays to the same trace.
    pub fn draft(&self) -> Draft {
        let mut draft = self.storm.clone();
        draft.steps.extend(self.ending().into_iter().map(|(_, step)| step));
        draft
    }

    /// An error means that the plot makes no sense, and says nothing about the cluster.
    pub fn play(&self) -> Result<Trial, LabError> {
        // The player catches a panic in a step. This is for one while the cluster is examined or taken down.
        catch_unwind(AssertUnwindSafe(|| self.play_unguarded())).unwrap_or_else(|panic| {
            Ok(Trial { find: Some(self.clone().panicked(panic_message(&*panic))), ..Trial::default() })
        })
    }

    fn play_unguarded(&self) -> Result<Trial, LabError> {
        let name = format!("seed {}", self.seed());
        let scenario = self.draft().scenario(&name).map_err(|error| LabError::Invalid(error.to_string()))?;
        let mut cluster = Cluster::start(scenario.topology.clone(), self.seed())?;
        let report = scenario.play(&mut cluster, Telling::Silent)?;
        let mut branches = Branches::of_run(cluster.events_since(0).iter().map(|happening| &happening.event));
        branches.count_crossings(&report.audit);
        match &report.failure {
            None if self.ending().iter().any(|(demand, _)| matches!(demand, Demand::MatchesModel)) => {
                branches.reach(super::branches::MODEL_AGREED);
            }
            Some(failure) if failure.text.contains(CANNOT_TELL) => {
                branches.reach(super::branches::MODEL_COULD_NOT_TELL);
            }
            _ => {}
        }
        let is_within_budget = !cluster.has_exceeded_fault_budget() && !cluster.has_had_unclean_election();
        Ok(Trial {
            find: self.judge(&report, &cluster)?,
            is_within_budget,
            branches,
            simulated_ms: report.simulated_ms,
            acknowledged: report.audit.acknowledged,
            trace_hash: report.trace_hash,
        })
    }

    fn ending(&self) -> Vec<(Demand, DraftStep)> {
        if self.calm == Calm::None {
            return self.requirements.iter().flat_map(|it| calm::require(&self.storm, *it)).collect();
        }
        let mut steps = calm::after(&self.storm, &self.requirements);
        let needs_transactions = |demand| matches!(demand, Demand::EndsTransactions | Demand::DecidesRecords);
        steps.retain(|(demand, _)| self.calm == Calm::Whole || !needs_transactions(*demand));
        steps
    }

    fn judge(&self, report: &Report, cluster: &Cluster) -> Result<Option<Find>, LabError> {
        let steps = self.draft().steps;
        let place = report.failure.as_ref().and_then(|failure| failure.step);
        let mut played = steps.clone();
        match (&report.failure, place) {
            (Some(Failure { kind: FailureKind::Panic, text, .. }), _) => {
                return Ok(Some(self.cut(&steps[..place.map_or(steps.len(), |place| place + 1)]).panicked(text)));
            }
            // What was broken on the way may have been mended since, so the run is played again up to there.
            (Some(failure), Some(place)) if steps[place] == DraftStep::Expect(CHECK.to_owned()) => {
                let find = self.cut(&steps[..place]).play()?.find;
                return find.map(Some).ok_or_else(|| LabError::Failed(format!("only once: {}", failure.text)));
            }
            (Some(Failure { kind: FailureKind::Action, .. }), Some(place)) => {
                played.truncate(place);
                played.extend(action_of(&steps[place]).map(|action| DraftStep::Try(action.to_owned())));
            }
            _ => {}
        }
        if let Some(violation) = report.violations.first() {
            return Ok(Some(self.cut(&played).found(kebab_case(&violation.promise), String::new(), violation)));
        }
        let Some(Failure { text, .. }) = &report.failure else { return Ok(None) };
        let in_ending = place.and_then(|place| place.checked_sub(self.storm.steps.len()));
        Ok(match in_ending.map(|place| self.ending()[place].0) {
            None => return Err(LabError::Failed(text.clone())),
            // It is the last demand, so no other is let off with it.
            Some(Demand::CopiesAll) if !cluster.excused_partitions().is_empty() => None,
            Some(Demand::EndsTransactions)
                if cluster.excused_partitions().iter().any(|lossy| explains(lossy, text)) =>
            {
                Self { calm: Calm::WithoutTransactions, ..self.clone() }.play()?.find
            }
            Some(Demand::MatchesModel) if text.contains(CANNOT_TELL) => None,
            Some(Demand::MatchesModel) => Some(self.clone().found("sequential-model", String::new(), text)),
            Some(Demand::Meets(asked)) => Some(self.clone().found(format!("required-{asked}"), String::new(), text)),
            Some(demand) => Some(self.clone().found("no-progress", format!("{demand:?}"), text)),
        })
    }

    /// Checks change no trace, and are left out.
    fn cut(&self, steps: &[DraftStep]) -> Self {
        let steps = steps.iter().filter(|step| !matches!(step, DraftStep::Expect(_))).cloned().collect();
        Self { storm: Draft { steps, ..self.storm.clone() }, calm: Calm::None, requirements: Vec::new() }
    }

    fn panicked(self, text: &str) -> Find {
        // The simulator puts machine, time and seed before the message.
        let message = text.split_once("): ").map_or(text, |(_, message)| message);
        let variety = message.lines().next().unwrap_or_default().replace(char::is_numeric, "");
        self.found("panic", variety, text)
    }

    fn found(self, kind: impl ToString, variety: String, detail: impl ToString) -> Find {
        Find { symptom: Symptom { kind: kind.to_string(), variety }, detail: detail.to_string(), plot: self }
    }
}

/// A coordinator that has lost its log no longer knows what it has to end, and a partition can lose a marker.
fn explains(lossy: &TopicPartition, failure: &str) -> bool {
    lossy.topic.as_str() == TRANSACTION_STATE || failure.contains(&format!(" {lossy} "))
}

pub(super) fn action_of(step: &DraftStep) -> Option<&str> {
    match step {
        DraftStep::Do(action) | DraftStep::Try(action) => Some(action),
        DraftStep::Say(_) | DraftStep::Expect(_) => None,
    }
}

fn kebab_case(name: &impl serde::Serialize) -> String {
    serde_json::to_string(name).expect("a name is JSON").trim_matches('"').to_owned()
}

impl Find {
    /// The plot's scenario, with a title and an `about` that say what breaks.
    pub fn draft(&self) -> Draft {
        let detail = self.detail.replace(char::is_control, " ");
        let about = format!(
            "{}. Found by `klamm explore`. The seed is only sure to show it on the build that found it.",
            detail.trim_end_matches('.')
        );
        Draft { title: format!("{}: {}", self.plot.storm.title, self.symptom.kind), about, ..self.plot.draft() }
    }
}

impl fmt::Display for Find {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.symptom.kind, self.detail)
    }
}
