//! The stores that processors use. A handle only names a store: its rows are reached through a task's [`Context`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_client::Timestamp;

use super::{Context, Shelf, Stream};
use crate::serdes::{Field, Part};
use crate::store::{Entry, Key, Layout, Store};
use crate::task::Flow;
use crate::topology::{Graph, StoreId};
use crate::{Datum, Error, ErrorKind, Serde};

/// A [`KeyValueStore`], [`WindowStore`] or [`GlobalTable`], for [`Stream::process`] to connect.
pub trait StateStore {
    #[doc(hidden)]
    fn identity(&self) -> &Identity;
}

/// It cannot be named outside, which seals [`StateStore`].
#[derive(Clone)]
pub struct Identity {
    name: Arc<str>,
    store: StoreId,
    builder: Arc<()>,
}

/// A value for each key, in each task. Every change goes to the changelog, past the cache. Cloning is cheap.
#[derive(Clone)]
pub struct KeyValueStore<K, V>(Handle<K, V>);

/// A value for each key and window start, in each task. Old windows expire. Cloning is cheap.
#[derive(Clone)]
pub struct WindowStore<K, V>(Handle<K, V>);

/// A whole topic as a table, on every instance. It follows its topic as fast as it can, not in step with event time.
#[derive(Clone)]
pub struct GlobalTable<K, V>(pub(super) Handle<K, V>);

#[derive(Clone)]
pub(super) struct Handle<K, V> {
    identity: Identity,
    pub shelf: Shelf<K, V>,
}

impl<K: Datum, V: Datum> KeyValueStore<K, V> {
    pub(super) fn new(graph: &mut Graph, name: &str, serdes: (Serde<K>, Serde<V>)) -> Self {
        let shelf = Shelf::new(graph, name, Layout::Plain, serdes);
        Self(Handle::new(graph, name, shelf))
    }

    /// The value of a key.
    pub fn get<A, B>(&self, context: &mut Context<'_, A, B>, key: &K) -> Result<Option<V>, Error> {
        self.0.get(context, key, None)
    }

    /// Sets the value of a key. A null value deletes, and a null key is an error.
    pub fn put<A, B>(&self, context: &mut Context<'_, A, B>, key: &K, value: &V) -> Result<(), Error> {
        self.0.put(context, key, None, Some(value))
    }

    /// Deletes a key, if it is there.
    pub fn delete<A, B>(&self, context: &mut Context<'_, A, B>, key: &K) -> Result<(), Error> {
        self.0.put(context, key, None, None)
    }

    /// Every row, in the order of the keys' bytes.
    pub fn all<'a, A, B>(
        &'a self,
        context: &'a Context<'_, A, B>,
    ) -> Result<impl Iterator<Item = Result<(K, V), Error>>, Error> {
        let flow = &context.flow;
        Ok(self.0.own(flow)?.all().map(|entry| self.0.pair(flow, &entry?)))
    }

    /// The rows from `from` up to and with `to`, in the order of the keys' bytes.
    pub fn range<'a, A, B>(
        &'a self,
        context: &'a Context<'_, A, B>,
        from: &K,
        to: &K,
    ) -> Result<impl Iterator<Item = Result<(K, V), Error>> + use<'a, K, V, A, B>, Error> {
        let (flow, mut first, mut end): (&'a Flow<'a>, _, _) = (&context.flow, Vec::new(), Vec::new());
        let store = self.0.own(flow)?;
        self.0.write_key(flow, from, &mut first)?;
        self.0.write_key(flow, to, &mut end)?;
        end.push(0);
        Ok(store.range(&first, Some(&end)).map(|entry| self.0.pair(flow, &entry?)))
    }
}

impl<K: Datum, V: Datum> WindowStore<K, V> {
    pub(super) fn new(
        graph: &mut Graph,
        name: &str,
        serdes: (Serde<K>, Serde<V>),
        size: Duration,
        retention: Duration,
    ) -> Self {
        let [size_ms, retention_ms] = [size, retention].map(|it| i64::try_from(it.as_millis()).unwrap_or(i64::MAX));
        if size_ms == 0 || retention_ms < size_ms {
            graph.refuse_store(name, "its windows last at least 1 ms, and its retention at least one window");
        }
        let shelf = Shelf::new(graph, name, Layout::Windows { size_ms, retention_ms, has_duplicates: false }, serdes);
        Self(Handle::new(graph, name, shelf))
    }

    /// The value of a key in the window that starts then.
    pub fn get<A, B>(&self, context: &mut Context<'_, A, B>, key: &K, start: Timestamp) -> Result<Option<V>, Error> {
        self.0.get(context, key, Some(start))
    }

    /// Sets the value of a key in a window, unless that has expired. A null value deletes, and a null key is an error.
    pub fn put<A, B>(
        &self,
        context: &mut Context<'_, A, B>,
        key: &K,
        start: Timestamp,
        value: &V,
    ) -> Result<(), Error> {
        self.0.put(context, key, Some(start), Some(value))
    }

    /// Deletes a key from a window, if it is there.
    pub fn delete<A, B>(&self, context: &mut Context<'_, A, B>, key: &K, start: Timestamp) -> Result<(), Error> {
        self.0.put(context, key, Some(start), None)
    }

    /// The windows of a key that start from `from` up to and with `to`, each with its start, earliest first.
    pub fn windows<A, B>(
        &self,
        context: &mut Context<'_, A, B>,
        key: &K,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Vec<(Timestamp, V)>, Error> {
        let (flow, bytes) = (&context.flow, &mut context.scratch.key);
        let store = self.0.own(flow)?;
        self.0.write_key(flow, key, bytes)?;
        let read = |entry: Entry| Ok((start_of(&entry), self.0.shelf.read_value(flow, &entry.row)?));
        store.between(bytes, from.0, to.0).map(|entry| read(entry?)).collect()
    }

    /// Every row that has not expired, with its window's start. The windows of a key come earliest first.
    pub fn all<'a, A, B>(
        &'a self,
        context: &'a Context<'_, A, B>,
    ) -> Result<impl Iterator<Item = Result<(K, Timestamp, V), Error>>, Error> {
        let flow = &context.flow;
        Ok(self.0.own(flow)?.all().map(|entry| {
            let entry = entry?;
            self.0.pair(flow, &entry).map(|(key, value)| (key, start_of(&entry), value))
        }))
    }
}

impl<K: Datum, V: Datum> GlobalTable<K, V> {
    pub(super) fn new(graph: &mut Graph, topic: &str, name: &str, serdes: (Serde<K>, Serde<V>)) -> Self {
        let shelf = Shelf::of(graph.global_store(name, topic, serdes.clone()), serdes);
        Self(Handle::new(graph, name, shelf))
    }

    /// The value of a key, for a processor that is connected to this table.
    pub fn get<A, B>(&self, context: &mut Context<'_, A, B>, key: &K) -> Result<Option<V>, Error> {
        self.0.get(context, key, None)
    }
}

impl<K: Datum, V: Datum> Handle<K, V> {
    fn new(graph: &Graph, name: &str, shelf: Shelf<K, V>) -> Self {
        Self { identity: Identity { name: name.into(), store: shelf.store, builder: graph.identity.clone() }, shelf }
    }

    fn get<A, B>(
        &self,
        context: &mut Context<'_, A, B>,
        key: &K,
        start: Option<Timestamp>,
    ) -> Result<Option<V>, Error> {
        let (flow, bytes) = (&context.flow, &mut context.scratch.key);
        self.check(flow)?;
        if !self.shelf.write_key(flow, key, bytes)? {
            return Ok(None);
        }
        Ok(self.shelf.get(flow, place(bytes, start))?.map(|(value, _)| value))
    }

    fn put<A, B>(
        &self,
        context: &mut Context<'_, A, B>,
        key: &K,
        start: Option<Timestamp>,
        value: Option<&V>,
    ) -> Result<(), Error> {
        let Context { flow, time, scratch, .. } = context;
        self.check(flow)?;
        if let Some(start) = start.filter(|start| start.0 < 0) {
            return Err(Error::processing(format_args!("a window of {} cannot start at {start}", self.identity.name)));
        }
        self.write_key(flow, key, &mut scratch.key)?;
        scratch.value.clear();
        let field = Field { topic: flow.plan.changelog(self.shelf.store), part: Part::Value };
        let has_value = value.map_or(Ok(false), |value| self.shelf.value.write(field, value, &mut scratch.value))?;
        let (store, outbox) = flow.store(self.shelf.store);
        store.put(place(&scratch.key, start), has_value.then_some(&scratch.value[..]), *time, outbox)
    }

    fn write_key(&self, flow: &Flow<'_>, key: &K, bytes: &mut Vec<u8>) -> Result<(), Error> {
        match self.shelf.write_key(flow, key, bytes)? {
            true => Ok(()),
            false => Err(Error::processing(format_args!("store {} takes no null key", self.identity.name))),
        }
    }

    fn pair(&self, flow: &Flow<'_>, entry: &Entry) -> Result<(K, V), Error> {
        Ok((self.shelf.read_key(flow, &entry.key_bytes())?, self.shelf.read_value(flow, &entry.row)?))
    }

    /// A store of the task itself, which needs no lock.
    fn own<'a>(&self, flow: &'a Flow<'_>) -> Result<&'a Store, Error> {
        self.check(flow)?;
        Ok(flow.state.stores[self.shelf.store.0].as_ref().expect("a node's stores are open"))
    }

    fn check(&self, flow: &Flow<'_>) -> Result<(), Error> {
        let (Identity { name, store, builder }, graph) = (&self.identity, flow.plan.graph());
        if Arc::ptr_eq(builder, &graph.identity) && graph.nodes[flow.node.0].stores.contains(store) {
            return Ok(());
        }
        let message = format!("node {}: store {name} is not connected to it; list it in `process`", flow.node_name());
        Err(Error::new(ErrorKind::InvalidUse, message))
    }
}

fn place(key: &[u8], start: Option<Timestamp>) -> Key<'_> {
    start.map_or(Key::Plain(key), |start| Key::Window { key, start: start.0, sequence: 0 })
}

fn start_of(entry: &Entry) -> Timestamp {
    Timestamp(entry.key().time().expect("a window has a start"))
}

impl<K: Datum, V: Datum> Stream<K, V> {
    /// The ids of the stores that the node of that name may use. One of another builder fails the build.
    pub(super) fn connect(&self, node: &str, stores: &[&dyn StateStore]) -> Vec<StoreId> {
        let (mut graph, mut ids) = (self.graph.borrow_mut(), Vec::new());
        for Identity { name, store, builder } in stores.iter().map(|store| store.identity()) {
            if !Arc::ptr_eq(builder, &graph.identity) {
                graph.refuse(node, format_args!("store {name} comes from another builder"));
            } else if !ids.contains(store) {
                ids.push(*store);
            }
        }
        ids
    }
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        impl<K, V> StateStore for $name<K, V> {
            fn identity(&self) -> &Identity {
                &self.0.identity
            }
        }

        impl<K, V> fmt::Debug for $name<K, V> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0.identity.name).finish()
            }
        }
    )*};
}

handles!(KeyValueStore, WindowStore, GlobalTable);
