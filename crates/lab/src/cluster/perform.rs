//! Carries actions out. Each is begun at once, and then polled while time passes, by the cluster or by its owner.

use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use klamm_client::{Admin, NewTopic};
use klamm_events::Reporter;
use klamm_host::{Instant, Task};
use klamm_settings::AdminSettings;
use klamm_wire::NodeId;

use super::Cluster;
use crate::action::{Action, Condition, DEFAULT_TIMEOUT, Span, TopicPlan};
use crate::topology::node_name;
use crate::{LabError, limits, settings};

/// `perform` looks again after a tenth of the time that it has waited, within these bounds.
const SHORTEST_LOOK: Duration = Duration::from_millis(1);
const LONGEST_LOOK: Duration = Duration::from_millis(100);

/// An action that has begun. Dropping it abandons what is left of it.
#[must_use = "an action has taken effect only once `Cluster::poll` says so"]
pub struct Pending {
    awaited: Awaited,
    timeout: Duration,
    deadline: Instant,
}

/// The texts say what happened.
pub(crate) enum Awaited {
    Nothing(String),
    Deadline,
    Condition(Condition),
    Started(Vec<NodeId>, String),
    Stopped(NodeId),
    Task(Task<Result<String, String>>),
}

impl Cluster {
    /// Runs the simulation until the action has taken effect, and says what happened.
    pub fn perform(&mut self, action: &Action) -> Result<String, LabError> {
        let start = self.sim.now();
        let mut pending = self.begin(action)?;
        loop {
            if let Poll::Ready(outcome) = self.poll(&mut pending) {
                return outcome;
            }
            let now = self.sim.now();
            let next = pending.deadline.min(now + ((now - start) / 10).clamp(SHORTEST_LOOK, LONGEST_LOOK));
            while let Some(watcher) = &self.watcher
                && self.sim.step_by(next)
            {
                watcher(self);
            }
            self.sim.run_until(next);
        }
    }

    /// Lets no time pass.
    pub fn begin(&mut self, action: &Action) -> Result<Pending, LabError> {
        // Also keeps the metadata of a controller that the action may end.
        self.budget.refill(&self.survey(), self.sim.now().since_origin());
        let awaited = match action {
            Action::Process(change, target) => self.change_process(*change, self.resolve(target)?)?,
            Action::Isolate(target) => Awaited::Nothing(self.isolate(self.resolve(target)?)),
            Action::Cut(one, other) => Awaited::Nothing(self.cut(one, other)?),
            Action::Slow(endpoint, delay) => Awaited::Nothing(self.slow(endpoint, *delay)?),
            Action::Disk(fault, target) => Awaited::Nothing(self.break_disk(*fault, self.resolve(target)?)),
            Action::Disconnect(endpoint) => Awaited::Nothing(self.disconnect(endpoint)?),
            Action::DropReply(api) => {
                *self.ledger.lock().replies_to_drop.entry(api.code()).or_default() += 1;
                Awaited::Nothing(format!("the next {} reply to a client will be lost with its connection", api.name()))
            }
            Action::Heal => Awaited::Nothing(self.heal()),
            Action::Reset => self.reset(),
            Action::CreateTopic(plan) => self.create_topic(plan)?,
            Action::DeleteTopic(topic) => {
                let (admin, topic) = (self.admin(), topic.clone());
                Awaited::Task(self.host.spawn(async move {
                    admin.delete_topic(&topic).await.map_err(|error| error.to_string())?;
                    Ok(format!("topic {topic} is deleted"))
                }))
            }
            Action::Client(action) => self.begin_client(action)?,
            Action::Wait(_) => Awaited::Deadline,
            Action::WaitUntil { condition, .. } => {
                self.check_names(condition)?;
                Awaited::Condition(condition.clone())
            }
        };
        let timeout = match (action, &awaited) {
            (Action::Wait(timeout) | Action::WaitUntil { timeout, .. }, _) => *timeout,
            // A client's own timeouts bound its work.
            (_, Awaited::Task(_)) => limits::SIMULATED_TIME,
            _ => DEFAULT_TIMEOUT,
        };
        Ok(Pending { awaited, timeout, deadline: self.sim.now() + timeout })
    }

    /// Says what happened once the action has taken effect or failed. Lets no time pass.
    pub fn poll(&self, pending: &mut Pending) -> Poll<Result<String, LabError>> {
        let timeout = Span(pending.timeout);
        let is_late = self.sim.now() >= pending.deadline;
        let done = |outcome: Result<String, String>| Poll::Ready(outcome.map_err(LabError::Failed));
        let failure =
            |id: &NodeId| Some(format!("{} failed: {}", node_name(*id), self.nodes[id].status.get().failure?));
        let is_starting =
            |id: &&NodeId| self.nodes[*id].machine.is_running() && !self.nodes[*id].status.get().is_listening;
        let obstacle = match &mut pending.awaited {
            Awaited::Nothing(told) => return done(Ok(told.clone())),
            Awaited::Deadline if is_late => return done(Ok(format!("{timeout} passed"))),
            Awaited::Deadline => return Poll::Pending,
            Awaited::Condition(condition) => match self.verify(condition) {
                Ok(()) => return done(Ok(condition.to_string())),
                Err(instead) => instead,
            },
            Awaited::Started(ids, told) => match ids.iter().find(is_starting) {
                Some(id) => format!("{} is still starting", node_name(*id)),
                None => return done(ids.iter().find_map(failure).map_or_else(|| Ok(told.clone()), Err)),
            },
            Awaited::Stopped(id) if self.nodes[id].machine.is_running() => format!("{} still runs", node_name(*id)),
            Awaited::Stopped(id) => {
                return done(failure(id).map_or_else(|| Ok(format!("{} has stopped", node_name(*id))), Err));
            }
            Awaited::Task(task) => match task.now_or_never() {
                Some(outcome) => return done(outcome),
                None => "the client is still at work".to_owned(),
            },
        };
        if is_late { done(Err(format!("gave up after {timeout}: {obstacle}"))) } else { Poll::Pending }
    }

    fn create_topic(&mut self, plan: &TopicPlan) -> Result<Awaited, LabError> {
        let mut topic = NewTopic::new(plan.name.as_str());
        if plan.replicas.is_empty() {
            topic = plan.partitions.into_iter().fold(topic, NewTopic::partitions);
            topic = plan.replication_factor.into_iter().fold(topic, NewTopic::replication_factor);
        } else {
            plan.replicas.iter().try_for_each(|id| self.topology.broker(*id).map(drop)).map_err(LabError::Invalid)?;
            let partitions = plan.partitions.unwrap_or(self.nodes[&plan.replicas[0]].settings.num_partitions);
            topic = topic.assignment((0..partitions).map(|_| plan.replicas.clone()).collect());
        }
        for (key, value) in &plan.settings {
            settings::check_topic_setting(key, value).map_err(LabError::Invalid)?;
            topic = topic.set(key, value);
        }
        self.warnings.extend(settings::topic_warnings(&plan.settings));
        let (admin, name) = (self.admin(), plan.name.clone());
        Ok(Awaited::Task(self.host.spawn(async move {
            admin.create_topic(topic).await.map_err(|error| error.to_string())?;
            Ok(format!("topic {name} is created"))
        })))
    }

    /// Turns to the brokers that are up, so that an action does not spend its time on one that the user broke.
    pub(crate) fn admin(&self) -> Admin {
        let up = self.topology.broker_ids().filter(|id| self.nodes[id].is_up());
        let up: Vec<_> = up.map(|id| self.address(id)).collect();
        let settings = AdminSettings::new(if up.is_empty() { self.bootstrap() } else { up });
        Admin::new(&self.host, settings, Reporter::default())
    }
}
