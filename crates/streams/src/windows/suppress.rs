//! Holding back a table's changes until stream time has moved on.
//!
//! The store has two rows for each key that is held: its merged change, and its turn in a [`Queue`]. Both go through
//! the store's cache, so a change that comes and goes between two commits is never logged.

use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, Header, Timestamp};
use klamm_events::DropReason;
use serde::{Deserialize, Serialize};

use super::queue::{self, Queue, RowKey};
use super::{Shown, Windowed, field, observe, shapes};
use crate::dsl::{Change, Lookup, Shelf};
use crate::serdes::Part;
use crate::store::{Key, Layout, Row};
use crate::task::{Flow, Operator};
use crate::topology::{Graph, NodeId, RegisterId, StoreId};
use crate::{Datum, Error, Record, Table};

/// The first byte of a row's key.
const HELD: u8 = 0;
const TURNS: u8 = 1;

impl<K: Datum, V: Datum> Table<Windowed<K>, V> {
    /// Gives only the last change of each window, once a later result shows that the window has closed. Deletions are
    /// left out. Time moves only with records, so a task's last windows wait for the next one.
    ///
    /// It has to follow a windowed aggregate. `name` names the node and its store.
    #[must_use]
    pub fn suppress_until_closed(&self, name: &str) -> Self {
        let wait = settling(&self.graph.borrow(), self.node);
        if wait.is_none() {
            let reason =
                "it does not know when windows close; put it after a windowed aggregate, with no topic between";
            self.graph.borrow_mut().refuse(name, reason);
        }
        self.suppress(name, wait.unwrap_or(0), Some(|key| key.end))
    }
}

impl<K: Datum, V: Datum> Table<K, V> {
    /// Holds a key's change until stream time is `wait` past it, and then gives the key's latest. Later changes do not
    /// prolong the wait. `name` names the node and its store.
    #[must_use]
    pub fn suppress_for(&self, name: &str, wait: Duration) -> Self {
        self.suppress(name, shapes::millis(wait), None)
    }

    fn suppress(&self, name: &str, wait: i64, window_end: Option<fn(&K) -> Timestamp>) -> Self {
        self.want_old_values();
        let serdes = self.serdes(name);
        let graph = &mut *self.graph.borrow_mut();
        let shelf = Shelf::new(graph, name, Layout::Plain, serdes);
        hide(graph, shelf.store);
        let (own, observed) = (shelf.clone(), graph.register(format!("{name} time"), -1));
        let node = graph.processor(name.to_owned(), &[self.node], &[shelf.store], move || Suppress {
            shelf: own.clone(),
            turns: Queue::new(own.store, TURNS),
            wait,
            window_end,
            observed,
            bytes: Vec::new(),
            row: Vec::new(),
        });

        // A join sees a row as it was last given out.
        let (stores, find) = ([&self.lookup.stores[..], &[shelf.store]].concat(), self.lookup.find.clone());
        let lookup = Lookup::new(stores, move |flow, key, bytes| {
            let has_key = shelf.write_key(flow, key, bytes)?;
            let Some(row) = shelf.row(flow, Key::Plain(&held_key(bytes)))?.filter(|_| has_key) else {
                return find(flow, key, bytes);
            };
            Ok(read(&shelf, &row, Held::parse(&row.value)?.old, flow)?.map(|old| (old, Timestamp(-1))))
        });
        Self { node, lookup, ..self.clone() }
    }
}

/// How long after its end a window of this table can change.
fn settling(graph: &Graph, node: NodeId) -> Option<i64> {
    let (mut open, mut longest) = (vec![node], None);
    let mut seen = vec![false; graph.nodes.len()];
    while let Some(node) = open.pop() {
        let spec = &graph.nodes[node.0];
        match spec.stores.iter().filter_map(|store| graph.stores[store.0].closing.settling).max() {
            None if spec.parents.is_empty() => return None,
            None => open.extend(spec.parents.iter().filter(|parent| !std::mem::replace(&mut seen[parent.0], true))),
            own => longest = longest.max(own),
        }
    }
    longest
}

/// Keeps queries out of the store, and has its rows shown as what they mean.
fn hide(graph: &mut Graph, store: StoreId) {
    let spec = &mut graph.stores[store.0];
    let (key, value) = (spec.key.clone(), spec.value.clone());
    spec.is_queryable = false;
    spec.key = Arc::new(Shown(move |bytes: &[u8]| match bytes.split_first()? {
        (&HELD, own) => Some(key.show(own)),
        _ => queue::parts(bytes).ok().map(|(time, own)| format!("{} (waits from {time})", key.show(own))),
    }));
    spec.value = Arc::new(Shown(move |bytes: &[u8]| {
        Some(Held::parse(bytes).ok()?.new.map_or("(deleted)".to_owned(), |new| value.show(new)))
    }));
}

/// The changes of one key, merged. The row's time is that of the last.
#[derive(Serialize, Deserialize)]
struct Held<'a> {
    version: u8,
    /// The time of its turn, from which it waits.
    since: i64,
    #[serde(borrow)]
    old: Option<&'a [u8]>,
    new: Option<&'a [u8]>,
    headers: Vec<(&'a str, Option<&'a [u8]>)>,
}

impl<'a> Held<'a> {
    const VERSION: u8 = 1;

    fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        postcard::from_bytes(bytes).ok().filter(|held: &Self| held.version == Self::VERSION).ok_or_else(queue::damaged)
    }
}

fn held_key(key: &[u8]) -> RowKey {
    let mut bytes = RowKey::from_slice(&[HELD]);
    bytes.extend_from_slice(key);
    bytes
}

fn read<K, V>(shelf: &Shelf<K, V>, row: &Row, part: Option<&[u8]>, flow: &Flow<'_>) -> Result<Option<V>, Error> {
    let field = field(flow, shelf.store, Part::Value);
    part.map(|part| shelf.value.read(field, Some(&row.value.slice_ref(part)))).transpose()
}

struct Suppress<K, V> {
    shelf: Shelf<K, V>,
    turns: Queue,
    wait: i64,
    /// Without it a key waits from its first change.
    window_end: Option<fn(&K) -> Timestamp>,
    observed: RegisterId,
    bytes: Vec<u8>,
    row: Vec<u8>,
}

impl<K: Datum, V: Datum> Operator for Suppress<K, V> {
    type Input = Record<K, Change<V>>;

    fn receive(&mut self, record: Self::Input, flow: &mut Flow<'_>) -> Result<(), Error> {
        let released_until = *flow.register(self.observed) - self.wait;
        let now = observe(flow, self.observed, record.timestamp);
        self.hold(record, released_until, flow)?;
        self.release(now - self.wait, flow)
    }

    fn flush(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (store, outbox) = flow.store(self.shelf.store);
        store.drain(outbox);
        Ok(())
    }
}

impl<K: Datum, V: Datum> Suppress<K, V> {
    fn hold(&mut self, record: Record<K, Change<V>>, released_until: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        let (id, Record { key, value: change, timestamp, headers }) = (self.shelf.store, record);
        if !self.shelf.write_key(flow, &key, &mut self.bytes)? {
            flow.dropped(DropReason::NullKey);
            return Ok(());
        }
        let (key_length, place) = (self.bytes.len(), held_key(&self.bytes));
        let row = self.shelf.row(flow, Key::Plain(&place))?;
        let earlier = row.as_ref().map(|row| Held::parse(&row.value)).transpose()?;
        let mut append = |value: Option<&V>| {
            let (start, field) = (self.bytes.len(), field(flow, id, Part::Value));
            let has_value = value.map_or(Ok(false), |value| self.shelf.value.write(field, value, &mut self.bytes))?;
            Ok::<_, Error>(has_value.then_some(start..self.bytes.len()))
        };
        let (new, old) = (append(change.new.as_ref())?, append(change.old.as_ref().filter(|_| earlier.is_none()))?);
        let since = earlier.as_ref().map_or(self.window_end.map_or(timestamp, |end| end(&key)).0.max(0), |it| it.since);
        let held = Held {
            version: Held::VERSION,
            since,
            old: earlier.as_ref().map_or(old.map(|old| &self.bytes[old]), |earlier| earlier.old),
            new: new.map(|new| &self.bytes[new]),
            headers: headers.iter().map(|header| (header.name.as_str(), header.value.as_deref())).collect(),
        };
        self.row.clear();
        self.row = postcard::to_extend(&held, std::mem::take(&mut self.row)).map_err(Error::processing)?;

        // A row can be overdue only if at-least-once logged part of a commit, and may then have lost its turn.
        let store = flow.store(id).0;
        if earlier.is_none() || since <= released_until {
            let turn = self.turns.key(since, &self.bytes[..key_length]);

            store.cache(Key::Plain(&turn), (Some(&[]), row.clone()), timestamp, Vec::new())?;
            self.turns.expect(since);
        }
        store.cache(Key::Plain(&place), (Some(&self.row), row.clone()), timestamp, Vec::new())
    }

    /// Gives out the changes that wait from `until` or earlier.
    fn release(&mut self, until: i64, flow: &mut Flow<'_>) -> Result<(), Error> {
        if !self.turns.may_have_until(until) {
            return Ok(());
        }
        let mut cursor = self.turns.from(0);
        while cursor.peek(flow)?.is_some_and(|since| since <= until) {
            let turn = cursor.pop();
            let key = queue::parts(turn.key().bytes())?.1;
            let place = held_key(key);
            let (row, store) = (self.shelf.row(flow, Key::Plain(&place))?, flow.store(self.shelf.store).0);
            if let Some(row) = &row {
                store.cache(Key::Plain(&place), (None, Some(row.clone())), row.timestamp, Vec::new())?;
            }
            store.cache(turn.key(), (None, Some(turn.row.clone())), turn.row.timestamp, Vec::new())?;
            match row.map(|row| self.change(key, &row, flow)) {
                Some(Ok(record)) if record.value.new.is_some() || self.window_end.is_none() => flow.forward(record)?,
                Some(Err(error)) => flow.judge(error)?,
                _ => {}
            }
        }
        self.turns.advance_to(cursor.peek(flow)?);
        Ok(())
    }

    fn change(&self, key: &[u8], row: &Row, flow: &Flow<'_>) -> Result<Record<K, Change<V>>, Error> {
        let held = Held::parse(&row.value)?;
        let old = read(&self.shelf, row, held.old.filter(|_| Change::<V>::is_old_wanted(flow)), flow)?;
        let header = |(name, value): (&str, Option<&[u8]>)| Header::new(name, value.map(Bytes::copy_from_slice));
        Ok(Record {
            key: self.shelf.read_key(flow, &Bytes::copy_from_slice(key))?,
            value: Change { new: read(&self.shelf, row, held.new, flow)?, old },
            timestamp: row.timestamp,
            headers: held.headers.into_iter().map(header).collect(),
        })
    }
}
