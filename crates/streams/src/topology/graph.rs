//! A topology while it is being written. Mistakes are kept until it is built, so that operators can be chained.

use std::fmt;
use std::sync::Arc;

use super::{
    FieldUse, NodeId, NodeSpec, Parts, RegisterId, RegisterSpec, Role, StoreId, StoreSpec, TopicId, TopicKind,
    TopicSpec, Topology, checks, split,
};
use crate::serdes::Part;
use crate::store::Layout;
use crate::task::{Operator, Reader, Timing, Writer};
use crate::{Datum, Error, ErrorKind, Serde};

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<NodeSpec>,
    pub topics: Vec<TopicSpec>,
    pub stores: Vec<StoreSpec>,
    pub registers: Vec<RegisterSpec>,
    /// Nodes whose inputs must be partitioned alike.
    pub joins: Vec<Vec<NodeId>>,
    /// Tells the stores of one builder from those of another.
    pub identity: Arc<()>,
    /// Each with what it is about, such as `node filter-3`.
    mistakes: Vec<(String, String)>,
}

impl Graph {
    /// A name such as `filter-3`, for the next node or for a store or topic of it.
    pub fn fresh_name(&self, operator: &str) -> String {
        format!("{operator}-{}", self.nodes.len())
    }

    /// Makes the build fail.
    pub fn refuse(&mut self, node: &str, reason: impl fmt::Display) {
        self.mistakes.push((format!("node {node}"), reason.to_string()));
    }

    pub fn refuse_store(&mut self, store: &str, reason: impl fmt::Display) {
        self.mistakes.push((format!("store {store}"), reason.to_string()));
    }

    pub fn rename(&mut self, node: NodeId, name: &str) {
        let old = format!("node {}", std::mem::replace(&mut self.nodes[node.0].name, name.to_owned()));
        self.mistakes.iter_mut().filter(|(about, _)| *about == old).for_each(|it| it.0 = format!("node {name}"));
    }

    /// Has the changes that a table's node forwards carry their old values.
    pub fn want_old_values(&mut self, node: NodeId) {
        let mut open = vec![node];
        while let Some(node) = open.pop() {
            let node = &mut self.nodes[node.0];
            if !std::mem::replace(&mut node.sends_old_values, true) {
                open.extend(&node.parents);
            }
        }
    }

    /// Like [`want_old_values`](Self::want_old_values), for a node that subtracts them.
    pub fn want_exact_old_values(&mut self, node: NodeId) {
        self.want_old_values(node);
        let mut open = vec![node];
        while let Some(node) = open.pop() {
            let node = &mut self.nodes[node.0];
            if !std::mem::replace(&mut node.feeds_totals, true) {
                open.extend(&node.parents);
            }
        }
    }

    /// Has every repartition upstream of a left or outer join keep null keys.
    pub fn want_null_keys(&mut self, join: NodeId) {
        let mut open = vec![join];
        while let Some(node) = open.pop() {
            if std::mem::replace(&mut self.nodes[node.0].sends_null_keys, true) {
                continue;
            }
            open.extend(&self.nodes[node.0].parents);
            let Role::Source(topics, _) = &self.nodes[node.0].role else { continue };
            let is_internal = |topic: &TopicId| self.topics[topic.0].kind != TopicKind::External;
            let feeds =
                |node: &NodeSpec| matches!(&node.role, Role::Sink(it, _) if topics.contains(it) && is_internal(it));
            open.extend((0..self.nodes.len()).filter(|&place| feeds(&self.nodes[place])).map(NodeId));
        }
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
        self.node(name, Role::Source(topics, Arc::new(make)), &[], &[])
    }

    /// Its parents must forward `O::Input`. `make` is called for each task.
    pub fn processor<O: Operator>(
        &mut self,
        name: String,
        parents: &[NodeId],
        stores: &[StoreId],
        make: impl Fn() -> O + Send + Sync + 'static,
    ) -> NodeId {
        self.node(name, Role::Processor(Arc::new(move || Box::new(make()))), parents, stores)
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
        self.node(name, Role::Sink(topic, Arc::new(make)), parents, &[])
    }

    /// A store of each task, with its changelog.
    pub fn store<K: Datum, V: Datum>(&mut self, name: &str, layout: Layout, serdes: (&Serde<K>, &Serde<V>)) -> StoreId {
        let changelog = self.topic(name, TopicKind::Changelog);
        self.uses(changelog, serdes, true);
        let (name, key, value) = (name.to_owned(), serdes.0.encoding(), serdes.1.encoding());
        let closing = Default::default();
        self.stores.push(StoreSpec { name, layout, changelog, key, value, global: None, is_queryable: true, closing });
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
        // A look-up writes its key, which a serde may have to prepare for.
        let fields = [(Part::Key, serdes.0.encoding(), true), (Part::Value, serdes.1.encoding(), false)];
        let fields = fields.map(|(part, encoding, is_written)| FieldUse { part, encoding, is_written });
        self.topics[changelog.0].fields.extend(fields);
        let (name, key, value) = (name.to_owned(), serdes.0.encoding(), serdes.1.encoding());
        let reader = Reader::new(serdes.0, serdes.1.nullable(), None);
        let global = Some(Arc::new(move |topic: &str, key: &_, value: Option<&_>| {
            Ok(reader.read(topic, Some(key), value)?.map(drop))
        }) as _);
        let (layout, closing) = (Layout::Plain, Default::default());
        self.stores.push(StoreSpec { name, layout, changelog, key, value, global, is_queryable: true, closing });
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
            sends_old_values: false,
            feeds_totals: false,
            sends_null_keys: false,
        });
        id
    }

    pub fn build(self) -> Result<Topology, Error> {
        let mistakes = self.mistakes.iter().map(|(about, reason)| format!("{about}: {reason}"));
        let mistakes: Vec<_> = mistakes.chain(checks::mistakes(&self)).collect();
        if !mistakes.is_empty() {
            let message = format!("the topology is invalid: {}", mistakes.join("; "));
            return Err(Error::new(ErrorKind::InvalidTopology, message));
        }
        let subtopologies = split::subtopologies(&self);
        Ok(Topology(Arc::new(Parts { graph: self, subtopologies })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::serdes;

    #[test]
    fn the_key_serde_of_a_global_store_is_prepared_for_writing() {
        let mut graph = Graph::default();
        graph.global_store("rates", "rates", (serdes::string(), serdes::i64()));
        let uses = graph.topics[0].fields.iter().map(|field| (field.part == Part::Key, field.is_written));
        assert_eq!(Vec::from_iter(uses), [(true, true), (false, false)]);
    }
}
