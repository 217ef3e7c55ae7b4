//! Checks that the nodes, topics and clients that a scenario names exist, and that it stays within the limits.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{NodeId, TopicName, TopicPartition};

use super::yaml::{Entry, Read, fault};
use super::{Scenario, Step};
use crate::action::{Action, ClientKind, Condition, Count, Endpoint, Span, Target, TopicPlan, missing};
use crate::cluster::DEFAULT_PRODUCER;
use crate::limits;

type Checked = Result<(), String>;

struct Known<'a> {
    scenario: &'a Scenario,
    /// With their partition counts, where the scenario gives them.
    topics: BTreeMap<&'a str, Option<i32>>,
    producers: Vec<&'a str>,
    waited: Duration,
}

pub(super) fn check(scenario: &Scenario, sections: &[Entry]) -> Read<()> {
    let at = |section: &'static str, name: &str| {
        let entries =
            sections.iter().filter(|entry| entry.key == section).flat_map(|entry| entry.table().unwrap_or(&[]));
        let line = entries.filter(|entry| entry.key == name).map(|entry| entry.line).next().unwrap_or(1);
        move |message: String| fault(line, message)
    };
    let mut known = Known { scenario, topics: BTreeMap::new(), producers: vec![], waited: Duration::ZERO };
    for topic in &scenario.topics {
        known.create(topic).map_err(at("topics", &topic.name))?;
    }
    let mut clients = Vec::new();
    for producer in &scenario.producers {
        add_client(&mut clients, &producer.name).map_err(at("producers", &producer.name))?;
        producer
            .steady
            .iter()
            .try_for_each(|(topic, _)| known.topic(topic))
            .map_err(at("producers", &producer.name))?;
        known.producers.push(&producer.name);
    }
    for consumer in &scenario.consumers {
        add_client(&mut clients, &consumer.name).map_err(at("consumers", &consumer.name))?;
        consumer.topics.iter().try_for_each(|topic| known.topic(topic)).map_err(at("consumers", &consumer.name))?;
    }
    scenario.steps.iter().try_for_each(|(line, step)| {
        let checked = match step {
            Step::Do(action) => known.action(action),
            Step::Expect(condition) => known.condition(condition),
            Step::Say(_) => Ok(()),
        };
        checked.map_err(|message| fault(*line, message))
    })
}

fn add_client<'a>(clients: &mut Vec<&'a str>, name: &'a str) -> Checked {
    crate::cluster::check_client_name(name)?;
    if clients.contains(&name) {
        return Err(format!("a producer is already named {name:?}; give each client a name of its own"));
    }
    clients.push(name);
    if clients.len() > limits::CLIENTS {
        return Err(format!("a scenario has at most {} producers and consumers", limits::CLIENTS));
    }
    Ok(())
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
            Action::Send { to, producer, .. } => {
                match producer {
                    Some(name) => self.client(ClientKind::Producer, name)?,
                    None => self.producers.push(DEFAULT_PRODUCER),
                }
                self.partition(&TopicPartition::new(to.topic.clone(), to.partition.unwrap_or(0)))
            }
            Action::StartClient(kind, name) | Action::StopClient(kind, name) => self.client(*kind, name),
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
            Condition::Count(Count::Audit(name @ ("skipped" | "redelivered")), _)
                if self.scenario.consumers.is_empty() =>
            {
                Err(format!("`{name}` counts what consumers were given, and this scenario has no `consumers`"))
            }
            Condition::Settled | Condition::Count(Count::Audit(_), _) => Ok(()),
            Condition::Count(Count::Acknowledged { producer } | Count::Failed { producer }, _)
            | Condition::Refused { producer, .. } => self.client(ClientKind::Producer, producer),
            Condition::Count(Count::Received { consumer }, _) | Condition::CaughtUp { consumer } => {
                self.client(ClientKind::Consumer, consumer)
            }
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
            Target::Coordinator(group) => {
                missing("group", group, self.scenario.consumers.iter().map(|consumer| consumer.group()))
            }
            Target::ActiveController => Ok(()),
        }
    }

    fn endpoint(&self, endpoint: &Endpoint) -> Checked {
        match endpoint {
            Endpoint::Node(target) => self.target(target),
            Endpoint::Client(name) => missing("client", name, self.producers.iter().copied().chain(self.consumers())),
        }
    }

    fn client(&self, kind: ClientKind, name: &str) -> Checked {
        match kind {
            ClientKind::Producer => missing("producer", name, self.producers.iter().copied()),
            ClientKind::Consumer => missing("consumer", name, self.consumers()),
        }
    }

    fn consumers(&self) -> impl Iterator<Item = &'a str> {
        self.scenario.consumers.iter().map(|consumer| consumer.name.as_str())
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
