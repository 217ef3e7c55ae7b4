//! A topology under an application's id and settings: all that its tasks have in common.

use std::sync::Arc;

use klamm_client::{Host, TopicName};
use klamm_events::Reporter;
use klamm_settings::{OnPoison, StreamsSettings};
use klamm_wire::partitioner::Partitioner;
use parking_lot::RwLock;

use crate::poison::Handler;
use crate::serdes::{Errand, Field};
use crate::store::Store;
use crate::topology::{Graph, StoreId, TopicId};
use crate::{ErrorKind, Poison, Topology, Verdict};

pub(crate) struct Plan {
    pub topology: Topology,
    pub policy: Policy,
    /// By topic id. The dead-letter topic comes after those of the topology.
    pub names: Vec<TopicName>,
    /// By store id. A global store is here once it is open.
    pub globals: Vec<RwLock<Option<Store>>>,
    pub reporter: Reporter,
}

#[derive(Clone)]
pub(crate) struct Policy {
    pub handler: Handler,
    pub dead_letters: Option<TopicName>,
    /// Whether a table merges the updates of a key until the next commit.
    pub is_caching: bool,
    /// How long a task waits for an input that has nothing more. With `None` it does not even wait for one that has.
    pub idle_ms: Option<i64>,
    pub partitioner: Partitioner,
    /// The most that the producer takes.
    pub max_record_bytes: usize,
}

impl Policy {
    /// The application's own handler stands in for the three of the settings.
    pub fn of(settings: &StreamsSettings, handler: Option<Handler>) -> Self {
        let StreamsSettings { deserialization_handler, processing_handler, production_handler, .. } = *settings;
        let as_set = move |poison: &Poison<'_>| {
            let choice = match poison.error.kind() {
                ErrorKind::Deserialization => deserialization_handler,
                ErrorKind::Production => production_handler,
                _ => processing_handler,
            };
            if choice == OnPoison::Continue { Verdict::Continue } else { Verdict::Fail }
        };
        let producer = &settings.clients.producer;
        Self {
            handler: handler.unwrap_or_else(|| Arc::new(as_set)),
            dead_letters: settings.dead_letter_topic.as_deref().map(TopicName::from),
            is_caching: settings.statestore_cache_max_bytes > 0,
            idle_ms: settings.max_task_idle.map(|idle| idle.as_millis() as i64),
            partitioner: match producer.partitioner {
                klamm_settings::Partitioner::Murmur2 => Partitioner::Murmur2,
                klamm_settings::Partitioner::Crc32 => Partitioner::Crc32,
            },
            max_record_bytes: producer.max_request_size.min(producer.buffer_memory),
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        let (handler, partitioner) = (Arc::new(|_: &Poison<'_>| Verdict::Fail), Partitioner::default());
        Self { handler, dead_letters: None, is_caching: true, idle_ms: Some(0), partitioner, max_record_bytes: 1 << 20 }
    }
}

impl Plan {
    pub fn new(topology: Topology, application: &str, policy: Policy, reporter: Reporter) -> Self {
        let graph = &topology.0.graph;
        let names = graph.topics.iter().map(|topic| TopicName::from(topic.full_name(application).as_str()));
        let names = names.chain(policy.dead_letters.clone()).collect();
        let globals = graph.stores.iter().map(|_| RwLock::new(None)).collect();
        Self { topology, policy, names, globals, reporter }
    }

    pub fn graph(&self) -> &Graph {
        &self.topology.0.graph
    }

    pub fn name(&self, topic: TopicId) -> &TopicName {
        &self.names[topic.0]
    }

    pub fn changelog(&self, store: StoreId) -> &TopicName {
        self.name(self.graph().stores[store.0].changelog)
    }

    pub fn dead_letters(&self) -> Option<TopicId> {
        self.policy.dead_letters.as_ref().map(|_| TopicId(self.names.len() - 1))
    }

    /// What the serdes have to do before a task starts, in order.
    pub fn preparations(&self, host: &Host) -> Vec<Errand> {
        let topics = self.graph().topics.iter().zip(&self.names);
        let fields = topics.flat_map(|(spec, topic)| spec.fields.iter().map(move |field| (topic, field)));
        fields
            .filter_map(|(topic, it)| it.encoding.prepare(host, Field { topic, part: it.part }, it.is_written))
            .collect()
    }
}
