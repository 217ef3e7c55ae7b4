//! Plays a scenario on a cluster.
//!
//! An expectation that does not hold is told, and the play goes on. An action that fails ends it, since the steps
//! after it would no longer mean what their writer meant.

use super::story::{Line, Report, Told, tell};
use super::{Scenario, Step};
use crate::action::{Action, Condition, DEFAULT_TIMEOUT, Span};
use crate::{Cluster, LabError, limits};

impl Scenario {
    /// A step that fails gives a report that has not passed; an error means that the scenario could not be played.
    pub fn run(&self, seed: u64) -> Result<Report, LabError> {
        self.run_on(&mut Cluster::start(self.topology.clone(), seed)?)
    }

    /// `cluster` has just been started from this scenario's topology.
    pub fn run_on(&self, cluster: &mut Cluster) -> Result<Report, LabError> {
        self.set_up(cluster)?;
        let mut story = Vec::new();
        for (line, step) in &self.steps {
            let place = format!("{}:{line}", self.name);
            let now = cluster.sim().now().since_origin();
            match step {
                Step::Say(text) => story.push(Line::new(now, Told::Narration, text)),
                Step::Expect(condition) => story.push(match cluster.verify(condition) {
                    Ok(()) => Line::new(now, Told::Met, condition),
                    Err(instead) => {
                        Line::new(now, Told::Failure, format!("{place}: expected {condition}, but {instead}"))
                    }
                }),
                Step::Do(action) => match perform(cluster, action, &mut story) {
                    Ok(()) => {
                        check_limits(cluster).map_err(|excess| LabError::Invalid(format!("{place}: {excess}")))?
                    }
                    Err(LabError::Invalid(cause)) => return Err(LabError::Invalid(format!("{place}: {cause}"))),
                    Err(LabError::Failed(cause)) => {
                        let text = format!("{place}: {action}: {cause}");
                        story.push(Line::new(cluster.sim().now().since_origin(), Told::Failure, text));
                        break;
                    }
                },
            }
        }
        let violations = cluster.violations();
        Ok(Report {
            scenario: self.name.clone(),
            title: self.title.clone(),
            about: self.about.clone(),
            seed: cluster.sim().seed(),
            passed: violations.is_empty() && story.iter().all(|line| line.kind != Told::Failure),
            trace_hash: format!("{:016x}", cluster.sim().trace_hash()),
            simulated_ms: cluster.sim().now().since_origin().as_millis() as u64,
            audit: cluster.audit(),
            violations,
            warnings: cluster.warnings(),
            story,
        })
    }

    /// Waits for the cluster, creates the topics and starts the clients.
    pub fn set_up(&self, cluster: &mut Cluster) -> Result<(), LabError> {
        let settle = Action::WaitUntil { condition: Condition::Settled, timeout: DEFAULT_TIMEOUT };
        let creations = self.topics.iter().cloned().map(Action::CreateTopic);
        for action in [settle.clone()].into_iter().chain(creations).chain([settle]) {
            cluster.perform(&action).map_err(|error| LabError::Invalid(format!("{}: {action}: {error}", self.name)))?;
        }
        let of = |client: &str, error| LabError::Invalid(format!("{}: {client}: {error}", self.name));
        self.producers.iter().try_for_each(|plan| cluster.add_producer(plan).map_err(|error| of(&plan.name, error)))?;
        self.consumers.iter().try_for_each(|plan| cluster.add_consumer(plan).map_err(|error| of(&plan.name, error)))
    }
}

fn perform(cluster: &mut Cluster, action: &Action, story: &mut Vec<Line>) -> Result<(), LabError> {
    let first_event = cluster.event_count();
    if !matches!(action, Action::WaitUntil { .. }) {
        story.push(Line::new(cluster.sim().now().since_origin(), Told::Action, action));
    }
    let outcome = cluster.perform(action);
    story.extend(tell(&cluster.events_since(first_event)));
    let (now, outcome) = (cluster.sim().now().since_origin(), outcome?);
    match action {
        Action::Wait(_) => {}
        Action::WaitUntil { .. } => story.push(Line::new(now, Told::Met, outcome)),
        _ => story.push(Line::new(now, Told::Event, outcome)),
    }
    Ok(())
}

fn check_limits(cluster: &Cluster) -> Result<(), String> {
    if cluster.sim().now().since_origin() > limits::SIMULATED_TIME {
        return Err(format!("a scenario lasts at most {}", Span(limits::SIMULATED_TIME)));
    }
    if cluster.is_out_of_records() {
        return Err(format!("a scenario sends fewer than {} records; lower a rate", limits::RECORDS));
    }
    Ok(())
}
