//! Aggregating a stream by key.

use std::fmt;
use std::sync::Arc;

use klamm_events::DropReason;

use super::{Change, Shelf, Stream, Table, is_left_out};
use crate::store::{Key, Layout};
use crate::task::{Flow, Operator};
use crate::{Datum, Error, Record, Serde, serdes};

/// A stream that is about to be aggregated. Records with a null key or value are dropped.
///
/// A result's time is the latest of its records'. A null result deletes the row, so the next record starts it anew.
#[derive(Clone)]
#[must_use = "a grouping does nothing until it is aggregated"]
pub struct Grouped<K, V> {
    pub(crate) stream: Stream<K, V>,
}

impl<K: Datum, V: Datum> Grouped<K, V> {
    /// How many records each key has had.
    pub fn count(&self, store: &str) -> Table<K, i64> {
        let add = |_: &K, _, count: Option<i64>| count.unwrap_or(0) + 1;
        self.stream.fold(("count", store), |_, _| serdes::i64(), || Some(0), add)
    }

    /// Combines the values of each key. The first is taken as it is.
    pub fn reduce(&self, store: &str, combine: impl Fn(V, &V) -> V + Send + Sync + 'static) -> Table<K, V> {
        let add = move |_: &K, value, total: Option<V>| match total {
            Some(total) => combine(total, &value),
            None => value,
        };
        self.stream.fold(("reduce", store), Stream::value_serde, || None, add)
    }

    /// Adds the values of each key to an aggregate, which starts as `initial` makes it.
    pub fn aggregate<A: Datum>(
        &self,
        store: &str,
        serde: Serde<A>,
        initial: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
    ) -> Table<K, A> {
        let initial = Arc::new(initial);
        let first = initial.clone();
        let add = move |key: &K, value, total: Option<A>| add(key, &value, total.unwrap_or_else(&*initial));
        self.stream.fold(("aggregate", store), |_, _| serde, move || Some(first()), add)
    }
}

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Repartitions if need be, and keeps what `add` makes of each value and its key's row. Without the cache, the
    /// first change of a row has `before_first` as its old value, as in Java, unless that would be subtracted.
    pub(super) fn fold<A: Datum, New: Into<Option<A>>>(
        &self,
        (operator, store): (&str, &str),
        serde: impl FnOnce(&Self, &str) -> Serde<A>,
        before_first: impl Fn() -> Option<A> + Send + Sync + 'static,
        add: impl Fn(&K, V, Option<A>) -> New + Send + Sync + 'static,
    ) -> Table<K, A> {
        let stream = self.partitioned(store);
        let name = self.graph.name(operator);
        let serdes = (stream.key_serde(&name), serde(&stream, &name));
        let shelf = Shelf::new(&mut self.graph.borrow_mut(), store, Layout::Plain, serdes);
        let fold = Fold {
            shelf: shelf.clone(),
            input: stream.value.clone().filter(Serde::is_nullable),
            before_first: Arc::new(before_first),
            add: Arc::new(move |key: &K, value, total| add(key, value, total).into()),
            key_bytes: Vec::new(),
        };
        let node = self.graph.borrow_mut().processor(name, &[stream.node], &[shelf.store], move || fold.clone());
        Table::on_shelf(&self.graph, node, shelf)
    }
}

impl<K, V> fmt::Debug for Grouped<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Grouped").field(&self.stream).finish()
    }
}

type Add<K, V, A> = dyn Fn(&K, V, Option<A>) -> Option<A> + Send + Sync;

#[derive(Clone)]
struct Fold<K, V, A> {
    shelf: Shelf<K, A>,
    input: Option<Serde<V>>,
    before_first: Arc<dyn Fn() -> Option<A> + Send + Sync>,
    add: Arc<Add<K, V, A>>,
    key_bytes: Vec<u8>,
}

impl<K: Datum, V: Datum, A: Datum> Operator for Fold<K, V, A> {
    type Input = Record<K, V>;

    fn receive(&mut self, record: Record<K, V>, flow: &mut Flow<'_>) -> Result<(), Error> {
        let Record { key, value, mut timestamp, headers } = record;
        if !self.shelf.write_key(flow, &key, &mut self.key_bytes)? {
            flow.dropped(DropReason::NullKey);
            return Ok(());
        }
        if is_left_out(flow, self.input.as_ref(), &value, DropReason::NullValue) {
            return Ok(());
        }
        let (at, is_caching) = (Key::Plain(&self.key_bytes), flow.plan.policy.is_caching);
        let row = self.shelf.row(flow, at)?;
        let total = row.as_ref().map(|row| self.shelf.read_value(flow, row)).transpose()?;
        let new = (self.add)(&key, value, total).filter(|new| !self.shelf.value.is_null(new));
        // A deletion has no row to hold a time, so it leaves Java's cache with that of its record.
        if let Some(row) = row.as_ref().filter(|_| new.is_some() || !is_caching) {
            timestamp = timestamp.max(row.timestamp);
        }
        let is_first = row.is_none() && !is_caching && Change::<A>::is_old_wanted(flow);
        let old =
            if is_first && !flow.plan.graph().nodes[flow.node.0].feeds_totals { (self.before_first)() } else { None };
        self.shelf.update(flow, at, row, Record { key, value: Change { new, old }, timestamp, headers })
    }

    fn flush(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.shelf.flush(flow, |_, key| key)
    }
}
