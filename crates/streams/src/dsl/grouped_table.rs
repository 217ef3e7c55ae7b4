//! Aggregating a table by other keys: a row's old value is subtracted from its group, and its new one is added.
//!
//! Changes cross a repartition topic. A value there ends with a byte that tells its form: 0 after an old value, 1 after
//! a new one, and 2 after the new one's length in four big-endian bytes, the new one and the old one.

use std::fmt;
use std::sync::Arc;

use klamm_client::{Bytes, Host};

use super::{Change, Stream, Table};
use crate::error::Cause;
use crate::serdes::{Encoding, Errand, Field, Format, Unread};
use crate::{Datum, Record, Serde, serdes};

/// A table that is about to be aggregated by other keys. A group that loses its last row keeps its aggregate, such as
/// a count of 0, unless that is null.
#[derive(Clone)]
#[must_use = "a grouping does nothing until it is aggregated"]
pub struct GroupedTable<K, V> {
    changes: Stream<K, Change<V>>,
    value: Serde<V>,
}

impl<K: Datum, V: Datum> Table<K, V> {
    /// Puts each row in the group of a new key, with a new value. A row with a null for either is in no group.
    ///
    /// A row that stays in its group changes the aggregate once. One that moves leaves its old group first.
    pub fn group_by<Key: Datum + PartialEq, Value: Datum>(
        &self,
        key: Serde<Key>,
        value: Serde<Value>,
        select: impl Fn(&K, V) -> (Key, Value) + Send + Sync + 'static,
    ) -> GroupedTable<Key, Value> {
        self.graph.borrow_mut().want_exact_old_values(self.node);
        let nulls = (key.clone(), value.clone());
        let select = Arc::new(move |key: &K, value: Option<V>| {
            Some(select(key, value?)).filter(|(key, value)| !nulls.0.is_null(key) && !nulls.1.is_null(value))
        });
        let node = self.graph.step(self.graph.name("table-group-by"), &[self.node], &[], move |record, flow| {
            let Record::<K, Change<V>> { key, value, timestamp, headers } = record;
            let mut send = |key: Key, new: Option<Value>, old, headers| {
                flow.forward(Record { key, value: Change { new, old }, timestamp, headers })
            };
            match (select(&key, value.new), select(&key, value.old)) {
                (Some(new), Some(old)) if new.0 == old.0 => send(old.0, Some(new.1), Some(old.1), headers),
                (new, old) => {
                    old.map_or(Ok(()), |(key, old)| send(key, None, Some(old), headers.clone()))?;
                    new.map_or(Ok(()), |(key, new)| send(key, Some(new), None, headers))
                }
            }
        });
        let (graph, changes) = (self.graph.clone(), Serde(Arc::new(Changes(value.clone()))));
        let changes = Stream { graph, node, key: Some(key), value: Some(changes), needs_repartition: true };
        GroupedTable { changes, value }
    }
}

impl<K: Datum, V: Datum> GroupedTable<K, V> {
    /// How many rows each group has.
    pub fn count(&self, store: &str) -> Table<K, i64> {
        let add = |_: &K, _, count: Option<i64>| count.unwrap_or(0) + 1;
        self.fold(("table-count", store), serdes::i64(), add, |_, _, count| count - 1)
    }

    /// Combines the values of each group. Both functions get the total, and then a value.
    pub fn reduce(
        &self,
        store: &str,
        add: impl Fn(V, &V) -> V + Send + Sync + 'static,
        subtract: impl Fn(V, &V) -> V + Send + Sync + 'static,
    ) -> Table<K, V> {
        let add = move |_: &K, value, total: Option<V>| match total {
            Some(total) => add(total, &value),
            None => value,
        };
        self.fold(("table-reduce", store), self.value.clone(), add, move |_, value, total| subtract(total, value))
    }

    /// Adds the values of each group to an aggregate, which starts as `initial` makes it, and subtracts those that leave.
    pub fn aggregate<A: Datum>(
        &self,
        store: &str,
        serde: Serde<A>,
        initial: impl Fn() -> A + Send + Sync + 'static,
        add: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
        subtract: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
    ) -> Table<K, A> {
        let add = move |key: &K, value, total: Option<A>| add(key, &value, total.unwrap_or_else(&initial));
        self.fold(("table-aggregate", store), serde, add, subtract)
    }

    fn fold<A: Datum>(
        &self,
        names: (&str, &str),
        serde: Serde<A>,
        add: impl Fn(&K, V, Option<A>) -> A + Send + Sync + 'static,
        subtract: impl Fn(&K, &V, A) -> A + Send + Sync + 'static,
    ) -> Table<K, A> {
        let nulls = serde.clone();
        let apply = move |key: &K, change: Change<V>, total: Option<A>| {
            let rest = match change.old {
                Some(old) => total.map(|total| subtract(key, &old, total)).filter(|rest| !nulls.is_null(rest)),
                None => total,
            };
            match change.new {
                Some(new) => Some(add(key, new, rest)),
                None => rest,
            }
        };
        self.changes.fold(names, |_, _| serde, || None, apply)
    }
}

impl<K, V> fmt::Debug for GroupedTable<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GroupedTable").field(&self.changes).finish()
    }
}

const OLD: u8 = 0;
const NEW: u8 = 1;
const BOTH: u8 = 2;

struct Changes<V>(Serde<V>);

impl<V> Encoding for Changes<V> {
    fn prepare(&self, host: &Host, field: Field<'_>, is_written: bool) -> Option<Errand> {
        self.0.0.prepare(host, field, is_written)
    }
}

impl<V> Format<Change<V>> for Changes<V> {
    fn write(&self, field: Field<'_>, change: &Change<V>, out: &mut Vec<u8>) -> Result<(), Cause> {
        let (last, form) = match (&change.new, &change.old) {
            (Some(new), Some(old)) => {
                let start = out.len() + 4;
                out.resize(start, 0);
                self.0.0.write(field, new, out)?;
                let length = u32::try_from(out.len() - start)?;
                out[start - 4..start].copy_from_slice(&length.to_be_bytes());
                (old, BOTH)
            }
            (Some(new), None) => (new, NEW),
            (None, Some(old)) => (old, OLD),
            (None, None) => return Err("a change has neither an old nor a new value".into()),
        };
        self.0.0.write(field, last, out)?;
        out.push(form);
        Ok(())
    }

    fn read(&self, field: Field<'_>, bytes: &Bytes) -> Result<Change<V>, Unread> {
        let invalid = || Unread::Invalid("it is not a change of a table".into());
        let read = |part: &[u8]| self.0.0.read(field, &bytes.slice_ref(part)).map(Some);
        match bytes.split_last().ok_or_else(invalid)? {
            (&OLD, old) => Ok(Change { new: None, old: read(old)? }),
            (&NEW, new) => Ok(Change::to(read(new)?)),
            (&BOTH, both) => {
                let (length, both) = both.split_first_chunk().ok_or_else(invalid)?;
                let (new, old) = both.split_at_checked(u32::from_be_bytes(*length) as usize).ok_or_else(invalid)?;
                Ok(Change { new: read(new)?, old: read(old)? })
            }
            _ => Err(invalid()),
        }
    }
}
