//! Checks that the nodes, topics and clients that a scenario names exist, and that it stays within the limits.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{NodeId, TopicName, TopicPartition};

use super::yaml::{Entry, Read, fault};
use super::{Scenario, Step};
use crate::action::{Action, Condition, Count, Endpoint, Span, Target, TopicPlan, missing};
use crate::limits;
use crate::workload::Cast;

type Checked = Result<(), String>;

struct Known<'a> {
    scenario: &'a Scenario,
    /// With their partition counts, where the scenario gives them.
    topics: BTreeMap<&'a str, Option<i32>>,
    cast: Cast,
    waited: Duration,
}

pub(super) fn check(scenario: &Scenario, sections: &[Entry]) -> Read<()> {
    let at = |section: &str, name: &str| {
        let entries =
            sections.iter().filter(|entry| entry.key == section).flat_map(|entry| entry.table().unwrap_or(&[]));
        let line = entries.filter(|entry| entry.key == name).map(|entry| entry.line).next().unwrap_or(1);
        move |message: String| fault(line, message)
    };
    let mut known = Known { scenario, topics: BTreeMap::new(), cast: Cast::default(), waited: Duration::ZERO };
    for topic in &scenario.topics {
        known.create(topic).map_err(at("topics", &topic.name))?;
    }
    for client in &scenario.clients {
        let checked =
            known.cast.add(client).and_then(|()| client.topics().iter().try_for_each(|topic| known.topic(topic)));
        checked.map_err(at(&format!("{}s", client.kind), &client.name))?;
    }
    scenario.steps.iter().try_for_each(|(line, step)| {
        let checked = match step {
            Step::Do(action) | Step::Try(action) => known.action(action),
            Step::Expect(condition) => known.condition(condition),
            Step::Say(_) => Ok(()),
        };
        checked.map_err(|message| fault(*line, message))
    })
}

impl<'a> Known<'a> {
    fn action(&mut self, action: &'a Action) -> Checked {
        match action {
            Action::Process(_, target) | Action::Isolate(target) | Action::Disk(_, target) => self.target(target),
            Action::Cut(one, other) => self.endpoint(one).and_then(|()| self.endpoint(other)),
            Action::Slow(endpoint, _) | Action::Disconnect(endpoint) => self.endpoint(endpoint),
            Action::DropReply(_) | Action::Heal | Action::Reset => Ok(()),
            Action::CreateTopic(plan) => self.create(plan),
            Action::DeleteTopic(topic) => self.topic(topic),
            Action::Client(action) => {
                self.cast.action(action)?;
                action.partitions().iter().try_for_each(|partition| self.partition(partition))
            }
            Action::Wait(duration) => {
                self.waited += *duration;
                match self.waited > limits::SIMULATED_TIME {
                    true => Err(format!("a scenario lasts at most {}", Span(limits::SIMULATED_TIME))),
                    false => Ok(()),
                }
            }
            Action::WaitUntil { condition, .. } => self.condition(condition),
        }
    }

    fn condition(&self, condition: &Condition) -> Checked {
        match condition {
            Condition::Isr(partition, members) => self.partition(partition).and(self.brokers(members)),
            Condition::Leader(partition, leader) => self.partition(partition).and(self.brokers(leader.as_slice())),
            Condition::LeaderIsNot(partition, broker) => self.partition(partition).and(self.brokers(&[*broker])),
            Condition::Count(Count::HighWatermark(partition), _) => self.partition(partition),
            Condition::Count(Count::Audit(name @ ("skipped" | "redelivered")), _) if !self.cast.has_readers() => {
                Err(format!("`{name}` counts what consumers were given, and this scenario has no `consumers`"))
            }
            Condition::Settled | Condition::Count(Count::Audit(_), _) => Ok(()),
            Condition::Client(condition) => self.cast.condition(condition),
        }
    }

    fn create(&mut self, plan: &'a TopicPlan) -> Checked {
        let brokers = self.scenario.topology.brokers;
        if let Some(factor) = plan.replication_factor.filter(|factor| i64::from(*factor) > i64::from(brokers)) {
            return Err(format!("a replication factor of {factor} needs {factor} brokers, and there are {brokers}"));
        }
        self.topics.insert(&plan.name, plan.partitions);
        self.brokers(&plan.replicas)
    }

    fn target(&self, target: &Target) -> Checked {
        match target {
            Target::Broker(id) => self.brokers(&[*id]),
            Target::Controller(number) => self.scenario.topology.controller(*number).map(drop),
            Target::Leader(partition) | Target::Follower(partition) => self.partition(partition),
            Target::Coordinator(group) => self.cast.group(group),
            Target::ActiveController => Ok(()),
        }
    }

    fn endpoint(&self, endpoint: &Endpoint) -> Checked {
        match endpoint {
            Endpoint::Node(target) => self.target(target),
            Endpoint::Client(name) => self.cast.client(name),
        }
    }

    fn brokers(&self, ids: &[NodeId]) -> Checked {
        ids.iter().try_for_each(|id| self.scenario.topology.broker(*id).map(drop))
    }

    fn topic(&self, name: &TopicName) -> Checked {
        // The cluster makes its internal topics itself.
        if name.starts_with("__") { Ok(()) } else { missing("topic", name, self.topics.keys().copied()) }
    }

    fn partition(&self, partition: &TopicPartition) -> Checked {
        self.topic(&partition.topic)?;
        match self.topics.get(partition.topic.as_str()) {
            Some(Some(count)) if partition.index >= *count => {
                Err(format!("there is no partition {partition}; the last is {}-{}", partition.topic, count - 1))
            }
            _ => Ok(()),
        }
    }
}
