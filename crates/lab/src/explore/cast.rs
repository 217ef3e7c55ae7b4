//! What a scenario has that a fault or a demand can name.

use std::str::FromStr;

use super::plot::action_of;
use crate::{Action, ClientAction, ClientKind, ClientPlan, Draft, FlowName, Region, Scenario, Table, Topology};

pub(super) struct Cast {
    /// Only its layout, its number of brokers and its mirror are the scenario's.
    pub shape: Topology,
    pub flows: Vec<FlowName>,
    /// Those that exist from the first step to the last.
    pub topics: Vec<Topic>,
    /// What the mirror makes of those.
    pub copies: Vec<Topic>,
    /// Likewise.
    pub clients: Vec<ClientPlan>,
    /// The clients that a step adds, and none removes.
    pub latecomers: Vec<ClientPlan>,
}

#[derive(Clone)]
pub(super) struct Topic {
    pub name: String,
    /// `None` in a lab of one cluster.
    pub cluster: Option<Region>,
    /// Of a copy, the topic that it is made from.
    pub original: Option<String>,
    pub partitions: u32,
    pub replicas: u32,
    pub min_isr: u32,
}

impl Cast {
    pub fn of(draft: &Draft) -> Self {
        let Draft { settings, .. } = draft;
        let mut shape = draft.cluster.get("topology").and_then(|name| Topology::named(name).ok()).unwrap_or_default();
        shape.brokers = value(&draft.cluster, "brokers").unwrap_or(shape.brokers);
        shape.mirror = Vec::from_iter(draft.mirror.clone());
        let usual_replicas = shape.replicas();
        let topic = |(name, keys): (&String, &Table)| Topic {
            name: name.clone(),
            cluster: cluster_named(&shape, keys.get(REGION).map(String::as_str)),
            original: None,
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
        let (topics, clients) = (draft.topics.iter().map(topic).collect(), clients.collect());
        let mut cast = Self { shape, flows: vec![], topics, copies: vec![], clients, latecomers: vec![] };
        for action in draft.steps.iter().filter_map(action_of).filter_map(|action| action.parse().ok()) {
            let (region, action) = match action {
                Action::In(region, action) => (cast.shape.region(&region).ok(), *action),
                action => (None, action),
            };
            match action {
                Action::DeleteTopic(name) => cast.topics.retain(|topic| topic.name != name.as_str()),
                Action::Client(ClientAction::Add(plan)) => cast.latecomers.push(plan.placed(region)),
                Action::Client(ClientAction::Remove(_, name)) => {
                    cast.clients.retain(|client| client.name != name);
                    cast.latecomers.retain(|client| client.name != name);
                }
                _ => {}
            }
        }
        cast.follow_flows(draft);
        cast
    }

    /// The cluster that a client starts in.
    pub fn home_of(&self, client: &ClientPlan) -> Option<Region> {
        cluster_named(&self.shape, client.get(REGION))
    }

    fn follow_flows(&mut self, draft: &Draft) {
        let Ok(Some(config)) = self.shape.mirror_config() else { return };
        self.flows = config.flows().iter().map(FlowName::of).collect();
        for flow in config.flows() {
            let is_copied = |topic: &&Topic| topic.cluster == Some(flow.source()) && flow.copies(&topic.name);
            self.copies.extend(self.topics.iter().filter(is_copied).map(|topic| Topic {
                name: flow.remote_name(&topic.name),
                cluster: cluster_named(&self.shape, Some(flow.target())),
                original: Some(topic.name.clone()),
                partitions: topic.partitions,
                replicas: value(&draft.mirror, "replication.factor").unwrap_or(self.shape.replicas()),
                min_isr: value(&draft.settings, MIN_ISR).unwrap_or(2),
            }));
        }
    }
}

fn cluster_named(shape: &Topology, region: Option<&str>) -> Option<Region> {
    shape.cluster_in(region.and_then(|name| shape.region(name).ok()))
}

impl Scenario {
    /// Whether it has a client that reads once its steps are over.
    #[doc(hidden)]
    pub fn has_readers(&self) -> bool {
        let Cast { clients, latecomers, .. } = Cast::of(&self.draft());
        clients.iter().chain(&latecomers).any(|client| client.kind != ClientKind::Producer)
    }
}

const REGION: &str = "region";
pub(super) const MIN_ISR: &str = "min.insync.replicas";
pub(super) const TRANSACTIONAL_ID: &str = "transactional.id";

pub(super) fn value<T: FromStr>(table: &Table, key: &str) -> Option<T> {
    table.get(key)?.parse().ok()
}
