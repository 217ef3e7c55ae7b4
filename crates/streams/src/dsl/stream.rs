//! A stream, and the operators that keep no state.

use std::fmt;
use std::sync::Arc;

use super::{Draft, Grouped, Table};
use crate::task::Flow;
use crate::topology::NodeId;
use crate::{Datum, Error, Record, Serde};

/// Records that each stand for themselves. Using a stream twice forks it, and each branch gets every record in turn.
///
/// A stream keeps its serdes while its types stay. After an operator that changes one, give the new serde with
/// [`with_key_serde`](Self::with_key_serde) or [`with_value_serde`](Self::with_value_serde) if a topic or store follows.
#[derive(Clone)]
#[must_use = "a stream does nothing until an operator uses it"]
pub struct Stream<K, V> {
    pub(crate) graph: Draft,
    pub(crate) node: NodeId,
    pub(crate) key: Option<Serde<K>>,
    pub(crate) value: Option<Serde<V>>,
    /// Whether its keys may have changed since they were partitioned.
    pub(crate) needs_repartition: bool,
}

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Keeps the records that pass the test.
    pub fn filter(&self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        self.at(self.then(
            "filter",
            move |record, flow| {
                if keep(&record.key, &record.value) { flow.forward(record) } else { Ok(()) }
            },
        ))
    }

    /// Changes keys and values. A grouping or join that follows repartitions first.
    pub fn map<Key: Datum, Value: Datum>(
        &self,
        change: impl Fn(K, V) -> (Key, Value) + Send + Sync + 'static,
    ) -> Stream<Key, Value> {
        self.with_new_keys(self.then("map", move |Record { key, value, timestamp, headers }, flow| {
            let (key, value) = change(key, value);
            flow.forward(Record { key, value, timestamp, headers })
        }))
    }

    /// Changes values.
    pub fn map_values<Value: Datum>(&self, change: impl Fn(V) -> Value + Send + Sync + 'static) -> Stream<K, Value> {
        self.with_new_values(self.then("map-values", move |Record { key, value, timestamp, headers }, flow| {
            flow.forward(Record { key, value: change(value), timestamp, headers })
        }))
    }

    /// Changes values. An error makes the record poison.
    pub fn try_map_values<Value: Datum, Cause: fmt::Display>(
        &self,
        change: impl Fn(V) -> Result<Value, Cause> + Send + Sync + 'static,
    ) -> Stream<K, Value> {
        self.with_new_values(self.then("try-map-values", move |Record { key, value, timestamp, headers }, flow| {
            flow.forward(Record { key, value: change(value).map_err(Error::processing)?, timestamp, headers })
        }))
    }

    /// Changes values, and leaves out the records for which there is none.
    pub fn filter_map<Value: Datum>(
        &self,
        change: impl Fn(&K, V) -> Option<Value> + Send + Sync + 'static,
    ) -> Stream<K, Value> {
        self.with_new_values(self.then("filter-map", move |Record { key, value, timestamp, headers }, flow| {
            change(&key, value).map_or(Ok(()), |value| flow.forward(Record { key, value, timestamp, headers }))
        }))
    }

    /// Makes any number of records of each. A grouping or join that follows repartitions first.
    pub fn flat_map<Key: Datum, Value: Datum, Pairs: IntoIterator<Item = (Key, Value)>>(
        &self,
        expand: impl Fn(K, V) -> Pairs + Send + Sync + 'static,
    ) -> Stream<Key, Value> {
        self.with_new_keys(self.then("flat-map", move |Record { key, value, timestamp, headers }, flow| {
            (expand(key, value).into_iter())
                .try_for_each(|(key, value)| flow.forward(Record { key, value, timestamp, headers: headers.clone() }))
        }))
    }

    /// Makes any number of records of each, all with its key.
    pub fn flat_map_values<Value: Datum, Values: IntoIterator<Item = Value>>(
        &self,
        expand: impl Fn(V) -> Values + Send + Sync + 'static,
    ) -> Stream<K, Value> {
        self.with_new_values(self.then("flat-map-values", move |Record { key, value, timestamp, headers }, flow| {
            let mut values = expand(value).into_iter();
            let Some(mut value) = values.next() else { return Ok(()) };
            for next in values {
                let value = std::mem::replace(&mut value, next);
                flow.forward(Record { key: key.clone(), value, timestamp, headers: headers.clone() })?;
            }
            flow.forward(Record { key, value, timestamp, headers })
        }))
    }

    /// Changes keys. A grouping or join that follows repartitions first.
    pub fn select_key<Key: Datum>(&self, select: impl Fn(&K, &V) -> Key + Send + Sync + 'static) -> Stream<Key, V> {
        let node = self.then("select-key", move |record, flow| {
            let key = select(&record.key, &record.value);
            flow.forward(record.with_key(key))
        });
        Stream { value: self.value.clone(), ..self.with_new_keys(node) }
    }

    /// Looks at each record and passes it on. After a crash it sees again the records that were not committed.
    pub fn inspect(&self, look: impl Fn(&K, &V) + Send + Sync + 'static) -> Self {
        self.at(self.then("inspect", move |record, flow| {
            look(&record.key, &record.value);
            flow.forward(record)
        }))
    }

    /// Ends the stream in a function. After a crash it sees again the records that were not committed.
    pub fn for_each(&self, take: impl Fn(K, V) + Send + Sync + 'static) {
        self.then("for-each", move |record, _| {
            take(record.key, record.value);
            Ok(())
        });
    }

    /// The records of both streams. It has this one's serdes, or else the other's.
    pub fn merge(&self, other: &Self) -> Self {
        let name = self.graph.name("merge");
        if !self.graph.admits(&name, &other.graph) {
            return self.clone();
        }
        Self {
            graph: self.graph.clone(),
            node: self.pass(name, &[self.node, other.node]),
            key: self.key.clone().or_else(|| other.key.clone()),
            value: self.value.clone().or_else(|| other.value.clone()),
            needs_repartition: self.needs_repartition || other.needs_repartition,
        }
    }

    /// Splits the stream into the records that pass the test, and the others.
    pub fn branch(&self, test: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> (Self, Self) {
        let fork = self.then("branch", move |record, flow| {
            flow.forward_to(flow.children()[usize::from(!test(&record.key, &record.value))], record)
        });
        let side = |name| self.at(self.pass(self.graph.name(name), &[fork]));
        (side("branch-yes"), side("branch-no"))
    }

    /// Writes the records to a topic, which has to exist.
    pub fn to(&self, topic: &str) {
        let name = self.graph.name("sink");
        let serdes = self.serdes(&name);
        let mut graph = self.graph.borrow_mut();
        let topic = graph.external_topic(topic);
        graph.sink(name, &[self.node], topic, serdes);
    }

    /// The latest value of each key, kept in `store`. A null value deletes, and a null key is dropped.
    pub fn to_table(&self, store: &str) -> Table<K, V> {
        let stream = self.partitioned(store);
        let name = self.graph.name("to-table");
        let serdes = stream.serdes(&name);
        Table::kept(&self.graph, (name, stream.node), store, serdes, |key: K, value: V| Some((key, Some(value))))
    }

    /// Groups the records by the keys that they have.
    pub fn group_by_key(&self) -> Grouped<K, V> {
        Grouped { stream: self.clone() }
    }

    /// Groups the records by new keys, through a repartition topic that is named after the aggregate's store.
    pub fn group_by<Key: Datum>(
        &self,
        key: Serde<Key>,
        select: impl Fn(&K, &V) -> Key + Send + Sync + 'static,
    ) -> Grouped<Key, V> {
        self.select_key(select).with_key_serde(key).group_by_key()
    }

    /// The same stream, with the serde for its keys. The serde also tells which keys are null.
    pub fn with_key_serde(&self, serde: Serde<K>) -> Self {
        Self { key: Some(serde), ..self.clone() }
    }

    /// The same stream, with the serde for its values. The serde also tells which values are null.
    pub fn with_value_serde(&self, serde: Serde<V>) -> Self {
        Self { value: Some(serde), ..self.clone() }
    }

    /// Names the node that gives this stream, for descriptions, errors and dead letters.
    pub fn named(&self, name: &str) -> Self {
        self.graph.borrow_mut().rename(self.node, name);
        self.clone()
    }

    /// For the node of that name, which fails the build if there is none.
    pub(crate) fn key_serde(&self, node: &str) -> Serde<K> {
        self.graph.needed(node, self.node, "key", self.key.as_ref())
    }

    pub(crate) fn value_serde(&self, node: &str) -> Serde<V> {
        self.graph.needed(node, self.node, "value", self.value.as_ref())
    }

    pub(crate) fn serdes(&self, node: &str) -> (Serde<K>, Serde<V>) {
        (self.key_serde(node), self.value_serde(node))
    }

    /// Adds a child that keeps no state.
    pub(crate) fn then(
        &self,
        operator: &str,
        receive: impl Fn(Record<K, V>, &mut Flow<'_>) -> Result<(), Error> + Send + Sync + 'static,
    ) -> NodeId {
        let receive = Arc::new(receive);
        self.graph.step(self.graph.name(operator), &[self.node], &[], move |record, flow| receive(record, flow))
    }

    /// The stream of a node downstream that keeps keys and values.
    pub(crate) fn at(&self, node: NodeId) -> Self {
        Self { node, ..self.clone() }
    }

    pub(crate) fn with_new_values<Value>(&self, node: NodeId) -> Stream<K, Value> {
        let (graph, key) = (self.graph.clone(), self.key.clone());
        Stream { graph, node, key, value: None, needs_repartition: self.needs_repartition }
    }

    pub(crate) fn with_new_keys<Key, Value>(&self, node: NodeId) -> Stream<Key, Value> {
        Stream { graph: self.graph.clone(), node, key: None, value: None, needs_repartition: true }
    }

    fn pass(&self, name: String, parents: &[NodeId]) -> NodeId {
        self.graph.step(name, parents, &[], |record: Record<K, V>, flow| flow.forward(record))
    }
}

impl<K, V> fmt::Debug for Stream<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.graph.borrow().nodes[self.node.0].name).finish()
    }
}
