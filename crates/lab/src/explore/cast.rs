//! What a scenario has that a fault or a demand can name.

use std::str::FromStr;

use super::plot::action_of;
use crate::{Action, ClientAction, ClientKind, ClientPlan, Draft, Scenario, Table};

pub(super) struct Cast {
    /// Those that exist from the first step to the last.
    pub topics: Vec<Topic>,
    /// Likewise.
    pub clients: Vec<ClientPlan>,
    /// The clients that a step adds, and none removes.
    pub latecomers: Vec<ClientPlan>,
}

#[derive(Clone)]
pub(super) struct Topic {
    pub name: String,
    pub partitions: u32,
    pub replicas: u32,
    pub min_isr: u32,
}

impl Cast {
    pub fn of(draft: &Draft) -> Self {
        let Draft { settings, .. } = draft;
        let usual_replicas = value(&draft.cluster, "brokers").unwrap_or(3).min(3);
        let topic = |(name, keys): (&String, &Table)| Topic {
            name: name.clone(),
            partitions: value(keys, "partitions").or(value(settings, "num.partitions")).unwrap_or(1),
            replicas: (keys.get("replicas").map(|ids| ids.split(',').count() as u32))
                .or(value(keys, "replication-factor"))
                .or(value(settings, "default.replication.factor"))
                .unwrap_or(usual_replicas),
            min_isr: value(keys, MIN_ISR).or(value(settings, MIN_ISR)).unwrap_or(2),
        };
        let clients =
            ClientKind::ALL.into_iter().zip([&draft.producers, &draft.consumers, &draft.processors, &draft.streams]);
        let clients = clients.flat_map(|(kind, section)| {
            section.clone().into_iter().map(move |(name, keys)| ClientPlan { kind, name, keys: Vec::from_iter(keys) })
        });
        let mut cast =
            Self { topics: draft.topics.iter().map(topic).collect(), clients: clients.collect(), latecomers: vec![] };
        for action in draft.steps.iter().filter_map(action_of).filter_map(|action| action.parse().ok()) {
            match action {
                Action::DeleteTopic(name) => cast.topics.retain(|topic| topic.name != name.as_str()),
                Action::Client(ClientAction::Add(plan)) => cast.latecomers.push(plan),
                Action::Client(ClientAction::Remove(_, name)) => {
                    cast.clients.retain(|client| client.name != name);
                    cast.latecomers.retain(|client| client.name != name);
                }
                _ => {}
            }
        }
        cast
    }
}

impl Scenario {
    /// Whether it has a client that reads once its steps are over.
    #[doc(hidden)]
    pub fn has_readers(&self) -> bool {
        let Cast { clients, latecomers, .. } = Cast::of(&self.draft());
        clients.iter().chain(&latecomers).any(|client| client.kind != ClientKind::Producer)
    }
}

pub(super) const MIN_ISR: &str = "min.insync.replicas";
pub(super) const TRANSACTIONAL_ID: &str = "transactional.id";

pub(super) fn value<T: FromStr>(table: &Table, key: &str) -> Option<T> {
    table.get(key)?.parse().ok()
}
