//! A table, and the operators that change it row by row.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use klamm_client::Timestamp;
use klamm_events::DropReason;

use super::{Draft, Shelf, Stream};
use crate::store::{Key, Layout};
use crate::task::{Flow, Operator};
use crate::topology::{NodeId, StoreId};
use crate::{Datum, Error, Record, Serde};

/// The latest value of each key. What flows from it are the changes of its rows.
///
/// With the cache, the changes that a key has in a store between two commits are merged into one.
#[derive(Clone)]
pub struct Table<K, V> {
    pub(crate) graph: Draft,
    pub(crate) node: NodeId,
    pub(crate) key: Option<Serde<K>>,
    pub(crate) value: Option<Serde<V>>,
    pub(crate) lookup: Lookup<K, V>,
}

/// What happened to a row. `None` means that there is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change<V> {
    pub new: Option<V>,
    /// Reliable only for a node that has called [`Table::want_old_values`], since it costs reads.
    pub old: Option<V>,
}

/// How a join reads a table's rows. One without a store of its own works them out from the stores upstream.
#[derive(Clone)]
pub(crate) struct Lookup<K, V> {
    /// A node that reads has to be connected to these.
    pub stores: Vec<StoreId>,
    pub find: Arc<Find<K, V>>,
    /// `None` if the table's own key serde is that of the last of the stores.
    pub(super) keys: Option<StoreKeys<K>>,
}

/// A store and its key serde, whose bytes tell a table's keys apart.
pub(super) type StoreKeys<K> = (StoreId, Serde<K>);

/// The vector is scratch.
type Find<K, V> = dyn Fn(&Flow<'_>, &K, &mut Vec<u8>) -> Result<Option<(V, Timestamp)>, Error> + Send + Sync;

impl<K: Datum, V: Datum> Table<K, V> {
    /// Keeps the rows that pass the test. A row that stops passing is deleted.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        self.want_old_values();
        let table = self.derive("table-filter", true, move |key, value| keep(key, &value).then_some(value));
        Self { value: self.value.clone(), ..table }
    }

    /// Changes values. The result is not stored, so `change` also runs for old values and whenever a join reads a row.
    #[must_use]
    pub fn map_values<Value: Datum>(&self, change: impl Fn(V) -> Value + Send + Sync + 'static) -> Table<K, Value> {
        self.derive("table-map-values", false, move |_, value| Some(change(value)))
    }

    /// Like [`map_values`](Self::map_values), with the key at hand. `None` deletes the row.
    #[must_use]
    pub fn filter_map<Value: Datum>(
        &self,
        change: impl Fn(&K, V) -> Option<Value> + Send + Sync + 'static,
    ) -> Table<K, Value> {
        self.derive("table-filter-map", false, change)
    }

    /// Keeps the rows in a store of their own, which queries can read.
    pub fn materialize(&self, store: &str) -> Self {
        let name = self.graph.name("materialize");
        let serdes = self.serdes(&name);
        Self::kept(&self.graph, (name, self.node), store, serdes, |key: K, change: Change<V>| Some((key, change.new)))
    }

    /// Each change as a record, with `None` for a deletion.
    pub fn to_stream(&self) -> Stream<K, Option<V>> {
        let node = self.graph.step(self.graph.name("to-stream"), &[self.node], &[], |record, flow| {
            let Record::<K, Change<V>> { key, value, timestamp, headers } = record;
            flow.forward(Record { key, value: value.new, timestamp, headers })
        });
        let (graph, key, value) = (self.graph.clone(), self.key.clone(), self.value.clone().map(Serde::nullable));
        Stream { graph, node, key, value, needs_repartition: false }
    }

    /// The same table, with the serde for its keys.
    #[must_use]
    pub fn with_key_serde(&self, serde: Serde<K>) -> Self {
        let lookup = Lookup { keys: self.store_keys(), ..self.lookup.clone() };
        Self { key: Some(serde), lookup, ..self.clone() }
    }

    /// The same table, with the serde for its values. A value that is null by this serde deletes its row.
    #[must_use]
    pub fn with_value_serde(&self, serde: Serde<V>) -> Self {
        let nulls = serde.clone();
        let table = match serde.is_nullable() {
            true => self.derive("delete-nulls", false, move |_, value| (!nulls.is_null(&value)).then_some(value)),
            false => self.clone(),
        };
        Self { value: Some(serde), ..table }
    }

    /// Names the node that gives this table, for descriptions, errors and dead letters.
    pub fn named(&self, name: &str) -> Self {
        self.graph.borrow_mut().rename(self.node, name);
        self.clone()
    }

    /// Has the changes of this table carry their old values.
    pub(crate) fn want_old_values(&self) {
        self.graph.borrow_mut().want_old_values(self.node);
    }

    /// `None` only in a topology that fails to build.
    pub(super) fn store_keys(&self) -> Option<StoreKeys<K>> {
        self.lookup.keys.clone().or_else(|| self.lookup.stores.last().copied().zip(self.key.clone()))
    }

    /// For the node of that name, which fails the build if one is missing.
    pub(crate) fn serdes(&self, node: &str) -> (Serde<K>, Serde<V>) {
        let key = self.graph.needed(node, self.node, "key", self.key.as_ref());
        (key, self.graph.needed(node, self.node, "value", self.value.as_ref()))
    }

    /// The table of a node that keeps its rows on a plain shelf.
    pub(crate) fn on_shelf(graph: &Draft, node: NodeId, shelf: Shelf<K, V>) -> Self {
        let (key, value, stores) = (Some(shelf.key.clone()), Some(shelf.value.clone()), vec![shelf.store]);
        let lookup = Lookup::new(stores, move |flow, key, bytes| shelf.find(flow, key, bytes));
        Self { graph: graph.clone(), node, key, value, lookup }
    }

    /// Adds a node that stores the rows that `row` makes of its parent's records. It gives `None` for a null key.
    pub(super) fn kept<InKey: Datum, InValue: Datum>(
        graph: &Draft,
        (name, parent): (String, NodeId),
        store: &str,
        serdes: (Serde<K>, Serde<V>),
        row: impl Fn(InKey, InValue) -> Option<(K, Option<V>)> + Copy + Send + Sync + 'static,
    ) -> Self {
        let shelf = Shelf::new(&mut graph.borrow_mut(), store, Layout::Plain, serdes);
        let own = shelf.clone();
        let make = move || Keep { shelf: own.clone(), row, key_bytes: Vec::new(), input: PhantomData };
        let node = graph.borrow_mut().processor(name, &[parent], &[shelf.store], make);
        Self::on_shelf(graph, node, shelf)
    }

    /// With `hides_absent`, a row that was not there and still is not causes no change.
    fn derive<Value: Datum>(
        &self,
        operator: &str,
        hides_absent: bool,
        change: impl Fn(&K, V) -> Option<Value> + Send + Sync + 'static,
    ) -> Table<K, Value> {
        let (change, find) = (Arc::new(change), self.lookup.find.clone());
        let own = change.clone();
        let node = self.graph.step(self.graph.name(operator), &[self.node], &[], move |record, flow| {
            let Record::<K, Change<V>> { key, value, timestamp, headers } = record;
            let new = value.new.and_then(|new| own(&key, new));
            let old = value.old.filter(|_| hides_absent || Change::<V>::is_old_wanted(flow));
            let old = old.and_then(|old| own(&key, old));
            if hides_absent && new.is_none() && old.is_none() {
                return Ok(());
            }
            flow.forward(Record { key, value: Change { new, old }, timestamp, headers })
        });
        let lookup = Lookup::new(self.lookup.stores.clone(), move |flow, key, bytes| {
            Ok(find(flow, key, bytes)?.and_then(|(value, time)| Some((change(key, value)?, time))))
        });
        let lookup = Lookup { keys: self.store_keys(), ..lookup };
        Table { graph: self.graph.clone(), node, key: self.key.clone(), value: None, lookup }
    }
}

impl<K, V> Lookup<K, V> {
    pub fn new(
        stores: Vec<StoreId>,
        find: impl Fn(&Flow<'_>, &K, &mut Vec<u8>) -> Result<Option<(V, Timestamp)>, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { stores, find: Arc::new(find), keys: None }
    }
}

impl<V> Change<V> {
    pub fn to(new: Option<V>) -> Self {
        Self { new, old: None }
    }

    /// Whether the running node has to fill in [`old`](Self::old).
    pub fn is_old_wanted(flow: &Flow<'_>) -> bool {
        flow.plan.graph().nodes[flow.node.0].sends_old_values
    }
}

impl<K, V> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.graph.borrow().nodes[self.node.0].name).finish()
    }
}

/// Stores each record as its key's row, whatever its time.
struct Keep<K, V, MakeRow, InKey, InValue> {
    shelf: Shelf<K, V>,
    row: MakeRow,
    key_bytes: Vec<u8>,
    input: PhantomData<fn(InKey, InValue)>,
}

impl<K: Datum, V: Datum, MakeRow, InKey: Datum, InValue: Datum> Operator for Keep<K, V, MakeRow, InKey, InValue>
where
    MakeRow: Fn(InKey, InValue) -> Option<(K, Option<V>)> + Send + 'static,
{
    type Input = Record<InKey, InValue>;

    fn receive(&mut self, record: Self::Input, flow: &mut Flow<'_>) -> Result<(), Error> {
        let Record { key, value, timestamp, headers } = record;
        let (key, new) = match (self.row)(key, value) {
            Some((key, new)) if self.shelf.write_key(flow, &key, &mut self.key_bytes)? => (key, new),
            _ => {
                flow.dropped(DropReason::NullKey);
                return Ok(());
            }
        };
        let at = Key::Plain(&self.key_bytes);
        let needs_old = flow.plan.policy.is_caching || Change::<V>::is_old_wanted(flow);
        let old = if needs_old { self.shelf.row(flow, at)? } else { None };
        self.shelf.update(flow, at, old, Record { key, value: Change::to(new), timestamp, headers })
    }

    fn flush(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.shelf.flush(flow, |_, key| key)
    }
}
