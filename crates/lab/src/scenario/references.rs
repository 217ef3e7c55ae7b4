//! Checks that the nodes, topics and clients that a scenario names exist, and that it stays within the limits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::{TopicName, TopicPartition};

use super::yaml::{Entry, Read, fault};
use super::{Scenario, Step};
use crate::action::{Action, Condition, Count, Endpoint, Resource, Span, Target, TopicPlan, missing};
use crate::workload::Cast;
use crate::{Topology, limits};

type Checked = Result<(), String>;

struct Known<'a> {
    /// As the steps so far have left it.
    topology: Topology,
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
    let topology = scenario.topology.clone();
    let mut known = Known { topology, topics: BTreeMap::new(), cast: Cast::default(), waited: Duration::ZERO };
    for topic in &scenario.topics {
        known.create(topic).map_err(at("topics", &topic.name))?;
    }
    for client in &scenario.clients {
        let checked =
            known.cast.add(client).and_then(|()| client.topics().iter().try_for_each(|topic| known.topic(topic)));
        checked.map_err(at(&client.kind.section(), &client.name))?;
    }
    let mut certain: BTreeSet<&TopicName> = scenario.topics.iter().map(|topic| &topic.name).collect();
    scenario.steps.iter().try_for_each(|(line, step)| {
        if let Step::Do(Action::DeleteTopic(topic)) | Step::Try(Action::DeleteTopic(topic)) = step {
            certain.remove(topic);
        }
        let checked = match step {
            Step::Do(Action::CreateTopic(plan)) if !certain.insert(&plan.name) => {
                Err(format!("topic {} exists by then; remove this step, or write it after `try:`", plan.name))
            }
            Step::Do(action) | Step::Try(action) => known.action(action),
            Step::Expect(condition) => known.condition(condition),
            Step::Say(_) => Ok(()),
        };
        checked.map_err(|message| fault(*line, message))
    })
}

impl<'a> Known<'a> {
    fn action(&mut self, action: &'a Action) -> Checked {
        action.ends().iter().try_for_each(|end| self.endpoint(end))?;
        action.partition().into_iter().try_for_each(|partition| self.partition(partition))?;
        self.topology.check_change(action)?;
        match action {
            Action::Cut(one, other) | Action::CutOneWay(one, other) | Action::SlowLink(one, other, _) => {
                self.link(one, other)
            }
            Action::Isolate(target) => match self.topology.nodes_of(target)? {
                Some(ids) if ids.len() == self.topology.node_ids().count() => {
                    Err(format!("there is no node beside {target}; use `cut`"))
                }
                _ => Ok(()),
            },
            Action::AddBroker { rack } => self.topology.add_broker(rack.as_deref(), None).map(drop),
            Action::RemoveBroker(id) => self.topology.remove_broker(*id),
            Action::CreateTopic(plan) => self.create(plan),
            Action::DeleteTopic(topic) | Action::Set(Resource::Topic(topic), _) => self.topic(topic),
            Action::GrowTopic(topic, total) => self.grow(topic, *total),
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
            _ => Ok(()),
        }
    }

    fn condition(&self, condition: &Condition) -> Checked {
        condition.partition().into_iter().try_for_each(|partition| self.partition(partition))?;
        match condition {
            Condition::Count(Count::Audit(name @ ("skipped" | "redelivered")), _) if !self.cast.has_readers() => {
                Err(format!("`{name}` counts what consumers were given, and this scenario has no `consumers`"))
            }
            Condition::Count(Count::Committed(group, _), _) | Condition::NothingCommitted(group, _) => {
                self.cast.group(group)
            }
            Condition::Client(condition) => self.cast.condition(condition),
            _ => self.topology.check_condition(condition),
        }
    }

    fn create(&mut self, plan: &'a TopicPlan) -> Checked {
        self.topics.insert(&plan.name, plan.partitions);
        self.topology.check_change(&Action::CreateTopic(plan.clone()))
    }

    fn grow(&mut self, topic: &'a TopicName, total: i32) -> Checked {
        if topic.starts_with("__") {
            return Err(format!("{topic} cannot grow, since its coordinators would lose track of their state"));
        }
        self.topic(topic)?;
        match self.topics.insert(topic, Some(total)).flatten() {
            Some(count) if total <= count => {
                Err(format!("topic {topic} has {count} partitions, and can only get more"))
            }
            _ => Ok(()),
        }
    }

    fn link(&self, one: &Endpoint, other: &Endpoint) -> Checked {
        let is_several = |target: &Target| matches!(self.topology.nodes_of(target), Ok(Some(ids)) if ids.len() > 1);
        match one {
            Endpoint::Node(target) if is_several(target) => Ok(()),
            _ if one == other => Err(format!("both ends of the link are {one}")),
            _ => Ok(()),
        }
    }

    fn endpoint(&self, endpoint: &Endpoint) -> Checked {
        match endpoint {
            Endpoint::Client(name) if name == crate::REGISTRY_CLIENT => Ok(()),
            Endpoint::Client(name) => self.cast.client(name),
            Endpoint::Node(Target::Leader(partition) | Target::Follower(partition)) => self.partition(partition),
            Endpoint::Node(Target::Coordinator(group)) => self.cast.group(group),
            Endpoint::Node(Target::TransactionCoordinator(id)) => self.cast.transactional_id(id),
            Endpoint::Node(target) => self.topology.nodes_of(target).map(drop),
        }
    }

    fn topic(&self, name: &TopicName) -> Checked {
        // The cluster makes its internal topics itself, and so does a Streams application.
        if name.starts_with("__") || self.cast.may_make(name) {
            Ok(())
        } else {
            missing("topic", name, self.topics.keys().copied())
        }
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
