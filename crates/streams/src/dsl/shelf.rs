//! A store with its types, and how a table's changes go through it: at once, or merged in the cache until a commit.

use klamm_client::{Bytes, Timestamp};
use klamm_events::DropReason;

use super::Change;
use crate::serdes::{Field, Part};
use crate::store::{Key, Layout, Row};
use crate::task::Flow;
use crate::topology::{Graph, StoreId};
use crate::{Datum, Error, Record, Serde};

#[derive(Clone)]
pub(crate) struct Shelf<K, V> {
    pub store: StoreId,
    pub key: Serde<K>,
    pub value: Serde<V>,
    /// Reused from one write to the next.
    value_bytes: Vec<u8>,
}

impl<K: Datum, V: Datum> Shelf<K, V> {
    /// Adds a store of each task to the graph.
    pub fn new(graph: &mut Graph, name: &str, layout: Layout, (key, value): (Serde<K>, Serde<V>)) -> Self {
        Self::of(graph.store(name, layout, (&key, &value)), (key, value))
    }

    pub fn of(store: StoreId, (key, value): (Serde<K>, Serde<V>)) -> Self {
        Self { store, key, value, value_bytes: Vec::new() }
    }

    /// Replaces `bytes` with the key's, and says `false` if it is null.
    pub fn write_key(&self, flow: &Flow<'_>, key: &K, bytes: &mut Vec<u8>) -> Result<bool, Error> {
        bytes.clear();
        self.key.write(self.field(flow, Part::Key), key, bytes)
    }

    pub fn read_key(&self, flow: &Flow<'_>, bytes: &Bytes) -> Result<K, Error> {
        self.key.read(self.field(flow, Part::Key), Some(bytes))
    }

    pub fn read_value(&self, flow: &Flow<'_>, row: &Row) -> Result<V, Error> {
        self.value.read(self.field(flow, Part::Value), Some(&row.value))
    }

    pub fn row(&self, flow: &Flow<'_>, at: Key<'_>) -> Result<Option<Row>, Error> {
        flow.read(self.store, |store| store.get(at))
    }

    pub fn get(&self, flow: &Flow<'_>, at: Key<'_>) -> Result<Option<(V, Timestamp)>, Error> {
        self.row(flow, at)?.map(|row| Ok((self.read_value(flow, &row)?, row.timestamp))).transpose()
    }

    /// Reads a plain store. `bytes` is scratch.
    pub fn find(&self, flow: &Flow<'_>, key: &K, bytes: &mut Vec<u8>) -> Result<Option<(V, Timestamp)>, Error> {
        if self.write_key(flow, key, bytes)? { self.get(flow, Key::Plain(bytes)) } else { Ok(None) }
    }

    /// Sets or deletes a row and logs that, past the cache. Nothing is forwarded.
    pub fn put(&mut self, flow: &mut Flow<'_>, at: Key<'_>, value: Option<&V>, time: Timestamp) -> Result<(), Error> {
        let has_value = self.write_value(flow, value)?;
        let (store, outbox) = flow.store(self.store);
        store.put(at, has_value.then_some(&self.value_bytes[..]), time, outbox)
    }

    /// Changes a row of a table from `old` to the record's new value, where a null deletes. The record is forwarded now,
    /// or with a cache is merged with others until [`flush`](Self::flush).
    ///
    /// If a node downstream wants old values, and the record has none, it gets that of `old`.
    pub fn update<Out: Datum>(
        &mut self,
        flow: &mut Flow<'_>,
        at: Key<'_>,
        old: Option<Row>,
        mut record: Record<Out, Change<V>>,
    ) -> Result<(), Error> {
        let change = &mut record.value;
        if flow.plan.policy.is_caching {
            let value = self.write_value(flow, change.new.as_ref())?.then_some(&self.value_bytes[..]);
            return flow.store(self.store).0.cache(at, (value, old), record.timestamp, record.headers);
        }
        change.new.take_if(|new| self.value.is_null(new));
        change.old.take_if(|old| self.value.is_null(old));
        if change.old.is_none() {
            change.old = self.old_value(flow, old.as_ref())?;
        }
        self.put(flow, at, change.new.as_ref(), record.timestamp)?;
        flow.forward(record)
    }

    /// Forwards the cached changes. `table_key` makes the table's key of a row's place and the application's key.
    pub fn flush<Out: Datum>(&self, flow: &mut Flow<'_>, table_key: impl Fn(Key<'_>, K) -> Out) -> Result<(), Error> {
        let (store, outbox) = flow.store(self.store);
        let changes = store.drain(outbox);
        if flow.children().is_empty() {
            return Ok(());
        }
        for mut changed in changes {
            let headers = std::mem::take(&mut changed.headers);
            let read = || {
                let key = self.read_key(flow, &Bytes::copy_from_slice(changed.key().bytes()))?;
                let new = changed.new.as_ref().map(|row| self.read_value(flow, row)).transpose()?;
                let value = Change { new, old: self.old_value(flow, changed.old.as_ref())? };
                Ok(Record { key: table_key(changed.key(), key), value, timestamp: changed.timestamp, headers })
            };
            // One unreadable row must not take the changes after it along.
            match read() {
                Ok(record) => flow.forward(record)?,
                Err(error) => flow.judge(error)?,
            }
        }
        Ok(())
    }

    fn old_value(&self, flow: &Flow<'_>, old: Option<&Row>) -> Result<Option<V>, Error> {
        old.filter(|_| Change::<V>::is_old_wanted(flow)).map(|row| self.read_value(flow, row)).transpose()
    }

    fn write_value(&mut self, flow: &Flow<'_>, value: Option<&V>) -> Result<bool, Error> {
        self.value_bytes.clear();
        let field = self.field(flow, Part::Value);
        value.map_or(Ok(false), |value| self.value.write(field, value, &mut self.value_bytes))
    }

    fn field<'a>(&self, flow: &Flow<'a>, part: Part) -> Field<'a> {
        Field { topic: flow.plan.changelog(self.store), part }
    }
}

/// Whether a key or value is null, in which case the record is counted as dropped. Only a serde can tell.
pub(crate) fn is_left_out<T>(flow: &mut Flow<'_>, serde: Option<&Serde<T>>, datum: &T, reason: DropReason) -> bool {
    let is_null = serde.is_some_and(|serde| serde.is_null(datum));
    if is_null {
        flow.dropped(reason);
    }
    is_null
}
