//! Where a topology starts: its sources and its stores.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_client::Timestamp;

use super::{Draft, GlobalTable, KeyValueStore, Stream, Table, WindowStore};
use crate::task::Timing;
use crate::{Datum, Error, Record, Serde, Topology};

/// Collects operators into a [`Topology`]. No call fails: every mistake is reported by [`build`](Self::build).
#[derive(Default)]
pub struct TopologyBuilder {
    graph: Draft,
}

impl TopologyBuilder {
    /// An empty topology.
    pub fn new() -> Self {
        Self::default()
    }

    /// The records of a topic, with their own timestamps as event time.
    pub fn stream<K: Datum, V: Datum>(&self, topic: &str, key: Serde<K>, value: Serde<V>) -> Stream<K, V> {
        self.source(topic, key, value, None)
    }

    /// The records of a topic, with the event time that `time` finds in each. A negative time makes a record poison.
    pub fn timed_stream<K: Datum, V: Datum>(
        &self,
        topic: &str,
        key: Serde<K>,
        value: Serde<V>,
        time: impl Fn(&Record<K, V>) -> Timestamp + Send + Sync + 'static,
    ) -> Stream<K, V> {
        self.source(topic, key, value, Some(Arc::new(time)))
    }

    /// The latest value of each key of a topic, kept in `store`. A null value deletes, and a null key is dropped.
    pub fn table<K: Datum, V: Datum>(&self, topic: &str, store: &str, key: Serde<K>, value: Serde<V>) -> Table<K, V> {
        let source = self.source(topic, key.clone().nullable(), value.clone().nullable(), None);
        let row = |key: Option<K>, value: Option<V>| Some((key?, value));
        Table::kept(&self.graph, (self.graph.name("table"), source.node), store, (key, value), row)
    }

    /// A table that every instance holds in full, so that a stream can look up any key without a repartition.
    pub fn global_table<K: Datum, V: Datum>(
        &self,
        topic: &str,
        store: &str,
        key: Serde<K>,
        value: Serde<V>,
    ) -> GlobalTable<K, V> {
        GlobalTable::new(&mut self.graph.borrow_mut(), topic, store, (key, value))
    }

    /// A store for processors. Connect it to them in [`Stream::process`].
    pub fn key_value_store<K: Datum, V: Datum>(
        &self,
        name: &str,
        key: Serde<K>,
        value: Serde<V>,
    ) -> KeyValueStore<K, V> {
        KeyValueStore::new(&mut self.graph.borrow_mut(), name, (key, value))
    }

    /// A store for processors, with a row for each key and window start. A row is kept while its start is less than
    /// `retention` behind the latest one in the store.
    pub fn window_store<K: Datum, V: Datum>(
        &self,
        name: &str,
        key: Serde<K>,
        value: Serde<V>,
        size: Duration,
        retention: Duration,
    ) -> WindowStore<K, V> {
        WindowStore::new(&mut self.graph.borrow_mut(), name, (key, value), size, retention)
    }

    /// Checks what has been written so far. The error lists every mistake with its node.
    pub fn build(&self) -> Result<Topology, Error> {
        self.graph.borrow().clone().build()
    }

    fn source<K: Datum, V: Datum>(
        &self,
        topic: &str,
        key: Serde<K>,
        value: Serde<V>,
        timing: Option<Timing<K, V>>,
    ) -> Stream<K, V> {
        let mut graph = self.graph.borrow_mut();
        let (name, topic) = (graph.fresh_name("source"), graph.external_topic(topic));
        let node = graph.source(name, vec![topic], (key.clone(), value.clone()), timing);
        Stream { graph: self.graph.clone(), node, key: Some(key), value: Some(value), needs_repartition: false }
    }
}

impl fmt::Debug for TopologyBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.graph.borrow().nodes.iter().map(|node| &node.name)).finish()
    }
}
