//! A topology while it is being written. Mistakes are kept until it is built, so that operators can be chained.

use std::fmt;
use std::sync::Arc;

use klamm_client::Timestamp;
use klamm_wire::topics::validate_name;

use super::{
    FieldUse, NodeId, NodeSpec, Parts, RegisterId, RegisterSpec, Role, StoreId, StoreSpec, TopicId, TopicKind,
    TopicSpec, Topology, split,
};
use crate::serdes::Part;
use crate::store::Layout;
use crate::task::{Operator, Reader, Timing, Writer};
use crate::{Datum, Error, ErrorKind, Serde};

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<NodeSpec>,
    pub topics: Vec<TopicSpec>,
    pub stores: Vec<StoreSpec>,
    pub registers: Vec<RegisterSpec>,
    /// Nodes whose inputs must be partitioned alike.
    pub joins: Vec<Vec<NodeId>>,
    mistakes: Vec<String>,
}

impl Graph {
    /// A name such as `filter-3`, for the next node or for a store or topic of it.
    pub fn fresh_name(&self, operator: &str) -> String {
        format!("{operator}-{}", self.nodes.len())
    }

    /// Makes the build fail.
    pub fn refuse(&mut self, node: &str, reason: impl fmt::Display) {
        self.mistakes.push(format!("node {node}: {reason}"));
    }

    pub fn external_topic(&mut self, name: &str) -> TopicId {
        let known = self.topics.iter().position(|it| it.kind == TopicKind::External && it.name == name);
        known.map_or_else(|| self.topic(name, TopicKind::External), TopicId)
    }

    pub fn topic(&mut self, name: &str, kind: TopicKind) -> TopicId {
        self.topics.push(TopicSpec { name: name.to_owned(), kind, fields: Vec::new() });
        TopicId(self.topics.len() - 1)
    }

    /// Has serdes prepared for a topic before a task uses them there.
    pub fn uses<K: Datum, V: Datum>(&mut self, topic: TopicId, (key, value): (&Serde<K>, &Serde<V>), is_written: bool) {
        let fields = [(Part::Key, key.encoding()), (Part::Value, value.encoding())];
        self.topics[topic.0].fields.extend(fields.map(|(part, encoding)| FieldUse { part, encoding, is_written }));
    }

    /// Its children receive `Record<K, V>`.
    pub fn source<K: Datum, V: Datum>(
        &mut self,
        name: String,
        topics: Vec<TopicId>,
        (key, value): (Serde<K>, Serde<V>),
        timing: Option<Timing<K, V>>,
    ) -> NodeId {
        topics.iter().for_each(|&topic| self.uses(topic, (&key, &value), false));
        let make = move || Box::new(Reader::new(key.clone(), value.clone(), timing.clone())) as _;
        self.node(name, Role::Source(topics, Box::new(make)), &[], &[])
    }

    /// Its parents must forward `O::Input`. `make` is called for each task.
    pub fn processor<O: Operator>(
        &mut self,
        name: String,
        parents: &[NodeId],
        stores: &[StoreId],
        make: impl Fn() -> O + Send + Sync + 'static,
    ) -> NodeId {
        self.node(name, Role::Processor(Box::new(move || Box::new(make()))), parents, stores)
    }

    /// Its parents must forward `Record<K, V>`.
    pub fn sink<K: Datum, V: Datum>(
        &mut self,
        name: String,
        parents: &[NodeId],
        topic: TopicId,
        (key, value): (Serde<K>, Serde<V>),
    ) -> NodeId {
        self.uses(topic, (&key, &value), true);
        let make = move || Box::new(Writer { topic, key: key.clone(), value: value.clone() }) as _;
        self.node(name, Role::Sink(topic, Box::new(make)), parents, &[])
    }

    /// A store of each task, with its changelog.
    pub fn store<K: Datum, V: Datum>(&mut self, name: &str, layout: Layout, serdes: (&Serde<K>, &Serde<V>)) -> StoreId {
        let changelog = self.topic(name, TopicKind::Changelog);
        self.uses(changelog, serdes, true);
        let (name, key, value) = (name.to_owned(), serdes.0.encoding(), serdes.1.encoding());
        self.stores.push(StoreSpec { name, layout, changelog, key, value, global: None, is_queryable: true });
        StoreId(self.stores.len() - 1)
    }

    /// A copy of a whole topic on each instance.
    pub fn global_store<K: Datum, V: Datum>(
        &mut self,
        name: &str,
        topic: &str,
        serdes: (Serde<K>, Serde<V>),
    ) -> StoreId {
        let changelog = self.external_topic(topic);
        self.uses(changelog, (&serdes.0, &serdes.1), false);
        let (name, key, value) = (name.to_owned(), serdes.0.encoding(), serdes.1.encoding());
        let reader = Reader::new(serdes.0, serdes.1.nullable(), None);
        let global = Some(Box::new(move |topic: &str, key: &_, value: Option<&_>| {
            Ok(reader.read(topic, Some(key), value)?.map(drop))
        }) as _);
        self.stores.push(StoreSpec { name, layout: Layout::Plain, changelog, key, value, global, is_queryable: true });
        StoreId(self.stores.len() - 1)
    }

    /// A register of the node that is added next.
    pub fn register(&mut self, name: String, initial: i64) -> RegisterId {
        self.registers.push(RegisterSpec { name, node: NodeId(self.nodes.len()), initial });
        RegisterId(self.registers.len() - 1)
    }

    fn node(&mut self, name: String, role: Role, parents: &[NodeId], stores: &[StoreId]) -> NodeId {
        let id = NodeId(self.nodes.len());
        parents.iter().for_each(|parent| self.nodes[parent.0].children.push(id));
        self.nodes.push(NodeSpec {
            name,
            role,
            parents: parents.to_vec(),
            children: Vec::new(),
            stores: stores.to_vec(),
        });
        id
    }

    pub fn build(mut self) -> Result<Topology, Error> {
        self.check_names();
        self.check_sources();
        if !self.mistakes.is_empty() {
            let message = format!("the topology is invalid: {}", self.mistakes.join("; "));
            return Err(Error::new(ErrorKind::InvalidTopology, message));
        }
        let subtopologies = split::subtopologies(&self);
        Ok(Topology(Arc::new(Parts { graph: self, subtopologies })))
    }

    fn check_names(&mut self) {
        let mut mistakes = Vec::new();
        for (place, node) in self.nodes.iter().enumerate() {
            if self.nodes[..place].iter().any(|other| other.name == node.name) {
                mistakes.push(format!("node {}: another node has this name", node.name));
            }
        }
        for (place, topic) in self.topics.iter().enumerate() {
            let user = self.user_of(TopicId(place));
            if let Err(reason) = validate_name(&topic.name) {
                mistakes.push(format!("{user}: {:?} cannot name a topic: {reason}", topic.name));
            }
            let is_twin = |other: &TopicSpec| other.full_name("") == topic.full_name("");
            if topic.kind != TopicKind::Changelog && self.topics[..place].iter().any(is_twin) {
                mistakes.push(format!("{user}: another repartition topic is named {}", topic.name));
            }
        }
        for (place, store) in self.stores.iter().enumerate() {
            if self.stores[..place].iter().any(|other| other.name == store.name) {
                mistakes.push(format!("{}: another store is named {}", self.user_of(store.changelog), store.name));
            }
        }
        self.mistakes.extend(mistakes);
    }

    fn check_sources(&mut self) {
        let copies = self.stores.iter().filter(|store| store.global.is_some());
        let mut readers: Vec<_> = copies.map(|it| (it.changelog, format!("global table {}", it.name))).collect();
        for node in &self.nodes {
            let Role::Source(topics, _) = &node.role else { continue };
            if topics.is_empty() {
                self.mistakes.push(format!("node {}: it reads no topic", node.name));
            }
            for &topic in topics {
                if let Some((_, other)) = readers.iter().find(|(read, _)| *read == topic) {
                    let topic = &self.topics[topic.0].name;
                    self.mistakes
                        .push(format!("node {}: {other} reads {topic} already; use that one twice", node.name));
                }
                readers.push((topic, format!("node {}", node.name)));
            }
        }
        if readers.is_empty() {
            self.mistakes.push("it reads no topic".to_owned());
        }
    }

    /// Names the first node that has to do with a topic.
    fn user_of(&self, topic: TopicId) -> String {
        let uses = |node: &&NodeSpec| match &node.role {
            Role::Source(topics, _) => topics.contains(&topic),
            Role::Sink(written, _) => *written == topic,
            Role::Processor(_) => node.stores.iter().any(|store| self.stores[store.0].changelog == topic),
        };
        let node = self.nodes.iter().find(uses).map(|node| format!("node {}", node.name));
        node.unwrap_or_else(|| format!("store {}", self.topics[topic.0].name))
    }
}
