//! Aggregating a stream by key and window.

use std::sync::Arc;

use super::aggregating::{Add, Aggregates, Aggregating, Merge, Scratch};
use super::shapes::Shape;
use super::{Sessions, Windowed, Windows, span};
use crate::dsl::{Lookup, Shelf};
use crate::{Datum, Grouped, Serde, Stream, Table, serdes};

/// A stream that is about to be aggregated in tumbling, hopping or sliding windows.
///
/// A result's time is the latest of its records'. A record is dropped if its key is null, and for each of its windows
/// that has closed. As in Java, only sliding windows drop a null value.
#[derive(Clone, Debug)]
#[must_use = "a grouping does nothing until it is aggregated"]
pub struct GroupedWindows<K, V> {
    stream: Stream<K, V>,
    shape: Shape,
}

/// A stream that is about to be aggregated in sessions.
///
/// A session's key has its start and end, so when it grows or merges, the old rows are deleted and a new one is made.
/// A result's time is its session's end. A record is dropped if its key is null, or if its session would be closed.
#[derive(Clone, Debug)]
#[must_use = "a grouping does nothing until it is aggregated"]
pub struct GroupedSessions<K, V> {
    stream: Stream<K, V>,
    shape: Shape,
}

impl<K: Datum, V: Datum> Grouped<K, V> {
    /// Aggregates each key's records window by window.
    pub fn windowed(&self, windows: Windows) -> GroupedWindows<K, V> {
        GroupedWindows { stream: self.stream.clone(), shape: windows.shape() }
    }

    /// Aggregates each key's records session by session.
    pub fn sessions(&self, sessions: Sessions) -> GroupedSessions<K, V> {
        GroupedSessions { stream: self.stream.clone(), shape: sessions.shape() }
    }
}

impl<K: Datum, V: Datum> GroupedWindows<K, V> {
    /// How many records each key has in each window.
    pub fn count(&self, store: &str) -> Table<Windowed<K>, i64> {
        self.stream.fold_windows(("windowed-count", store), self.shape, |_, _| serdes::i64(), counting(), None)
    }

    /// Combines the values of each key in each window. The first is taken as it is.
    pub fn reduce(&self, store: &str, combine: impl Fn(V, &V) -> V + Send + Sync + 'static) -> Table<Windowed<K>, V> {
        self.stream.fold_windows(("windowed-reduce", store), self.shape, Stream::value_serde, reducing(combine), None)
    }

    /// Adds the values of each key in each window to an aggregate, which starts as `initial` makes it.
    pub fn aggregate<A: Datum>(
        &self,
        store: &str,
        serde: Serde<A>,
        initial: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
    ) -> Table<Windowed<K>, A> {
        self.stream.fold_windows(("windowed-aggregate", store), self.shape, |_, _| serde, adding(initial, add), None)
    }
}

impl<K: Datum, V: Datum> GroupedSessions<K, V> {
    /// How many records each session has.
    pub fn count(&self, store: &str) -> Table<Windowed<K>, i64> {
        let merge: Merge<K, i64> = Arc::new(|_, total, count| total.unwrap_or(0) + count);
        self.stream.fold_windows(("session-count", store), self.shape, |_, _| serdes::i64(), counting(), Some(merge))
    }

    /// Combines the values of each session, and the results of sessions that merge.
    pub fn reduce(&self, store: &str, combine: impl Fn(V, &V) -> V + Send + Sync + 'static) -> Table<Windowed<K>, V> {
        let add = reducing(combine);
        let again = add.clone();
        let merge: Merge<K, V> = Arc::new(move |key, total, other| again(key, &other, total));
        self.stream.fold_windows(("session-reduce", store), self.shape, Stream::value_serde, add, Some(merge))
    }

    /// Adds the values of each session to an aggregate. For each record that starts as `initial` makes it, `merge`
    /// takes in the sessions that the record touches, earliest first, and `add` takes in the record.
    pub fn aggregate<A: Datum>(
        &self,
        store: &str,
        serde: Serde<A>,
        initial: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
        merge: impl Fn(&K, A, A) -> A + Send + Sync + 'static,
    ) -> Table<Windowed<K>, A> {
        let initial = Arc::new(initial);
        let first = initial.clone();
        let add = adding(move || first(), add);
        let merge: Merge<K, A> = Arc::new(move |key, total, other| merge(key, total.unwrap_or_else(&*initial), other));
        self.stream.fold_windows(("session-aggregate", store), self.shape, |_, _| serde, add, Some(merge))
    }
}

fn counting<K, V>() -> Add<K, V, i64> {
    Arc::new(|_, _, count| count.unwrap_or(0) + 1)
}

fn reducing<K, V: Datum>(combine: impl Fn(V, &V) -> V + Send + Sync + 'static) -> Add<K, V, V> {
    Arc::new(move |_, value, total| total.map_or_else(|| value.clone(), |total| combine(total, value)))
}

fn adding<K, V, A>(
    initial: impl Fn() -> A + Send + Sync + 'static,
    add: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
) -> Add<K, V, A> {
    Arc::new(move |key, value, total| add(key, value, total.unwrap_or_else(&initial)))
}

impl<K: Datum, V: Datum> Stream<K, V> {
    fn fold_windows<A: Datum>(
        &self,
        (operator, store): (&str, &str),
        shape: Shape,
        serde: impl FnOnce(&Self, &str) -> Serde<A>,
        add: Add<K, V, A>,
        merge: Option<Merge<K, A>>,
    ) -> Table<Windowed<K>, A> {
        let stream = self.partitioned(store);
        let name = self.graph.name(operator);
        let (key, value) = (stream.key_serde(&name), serde(&stream, &name));
        let mut graph = self.graph.borrow_mut();
        if let Some(mistake) = shape.mistake() {
            graph.refuse(&name, mistake);
        }
        let shelf = Shelf::new(&mut graph, store, shape.layout(), (key.clone(), value.clone()));
        graph.stores[shelf.store.0].closing = shape.closing();
        let operator = Aggregating {
            windows: Aggregates { shape, shelf: shelf.clone(), key_bytes: Vec::new() },
            input: stream.value.filter(Serde::is_nullable),
            add,
            merge,
            observed: graph.register(format!("{store} time"), -1),
            scratch: Scratch::default(),
        };
        let node = graph.processor(name, &[stream.node], &[shelf.store], move || operator.clone());
        let lookup = Lookup::new(vec![shelf.store], move |flow, windowed: &Windowed<K>, bytes| {
            let (has_key, start, end) =
                (shelf.write_key(flow, &windowed.key, bytes)?, windowed.start.0, windowed.end.0);
            let at = shape.key(bytes, start, end);
            if has_key && span(shape.layout(), at) == Some((start, end)) { shelf.get(flow, at) } else { Ok(None) }
        });
        Table { graph: self.graph.clone(), node, key: Some(shape.serde(key)), value: Some(value), lookup }
    }
}
