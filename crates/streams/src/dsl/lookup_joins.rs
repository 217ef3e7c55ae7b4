//! Joins in which a stream's record looks up a row. A change of the table gives no result.

use std::sync::Arc;

use klamm_events::DropReason;

use super::{GlobalTable, Stream, Table, is_left_out};
use crate::task::Flow;
use crate::topology::{NodeId, StoreId};
use crate::{Datum, Error, Record, Serde};

/// What a record found.
enum Found<T> {
    Row(T),
    Nothing,
    NullKey,
}

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Joins each record with its key's row, if there is one. Null keys and values are dropped.
    ///
    /// The topics of both sides must be partitioned alike. A stream whose keys have changed is repartitioned first.
    pub fn join_table<T: Datum, R: Datum>(
        &self,
        table: &Table<K, T>,
        join: impl Fn(&V, &T) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.with_table("join-table", table, false, move |value, row| Some(join(value, row?)))
    }

    /// Like [`join_table`](Self::join_table), but a record without a row, or with a null key, is joined with `None`.
    pub fn left_join_table<T: Datum, R: Datum>(
        &self,
        table: &Table<K, T>,
        join: impl Fn(&V, Option<&T>) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.with_table("left-join-table", table, true, move |value, row| Some(join(value, row)))
    }

    /// Joins each record with the row of the key that `select` gives, if there is one. Null values are dropped, and so
    /// are records for which it gives a null.
    pub fn join_global<Key: Datum, T: Datum, R: Datum>(
        &self,
        table: &GlobalTable<Key, T>,
        select: impl Fn(&K, &V) -> Key + Send + Sync + 'static,
        join: impl Fn(&V, &T) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.with_global("join-global", table, false, select, move |value, row| Some(join(value, row?)))
    }

    /// Like [`join_global`](Self::join_global), but a record without a row is joined with `None`.
    pub fn left_join_global<Key: Datum, T: Datum, R: Datum>(
        &self,
        table: &GlobalTable<Key, T>,
        select: impl Fn(&K, &V) -> Key + Send + Sync + 'static,
        join: impl Fn(&V, Option<&T>) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.with_global("left-join-global", table, true, select, move |value, row| Some(join(value, row)))
    }

    fn with_table<T: Datum, R: Datum>(
        &self,
        operator: &str,
        table: &Table<K, T>,
        is_left: bool,
        join: impl Fn(&V, Option<&T>) -> Option<R> + Send + Sync + 'static,
    ) -> Stream<K, R> {
        if !self.graph.admits(&self.graph.name(operator), &table.graph) {
            return self.with_new_values(self.node);
        }
        let keyed = Self { key: self.key.clone().or_else(|| table.key.clone()), ..self.clone() };
        let stream = keyed.partitioned(&self.graph.name(operator));
        let (nulls, find) = (stream.key.clone().filter(Serde::is_nullable), table.lookup.find.clone());
        let look = move |flow: &Flow<'_>, record: &Record<K, V>, bytes: &mut Vec<u8>| {
            if nulls.as_ref().is_some_and(|serde| serde.is_null(&record.key)) {
                return Ok(Found::NullKey);
            }
            Ok(find(flow, &record.key, bytes)?.map_or(Found::Nothing, |(row, _)| Found::Row(row)))
        };
        let node = stream.look_up(operator, &table.lookup.stores, is_left, look, join);
        self.graph.borrow_mut().joins.push(vec![node, table.node]);
        stream.with_new_values(node)
    }

    fn with_global<Key: Datum, T: Datum, R: Datum>(
        &self,
        operator: &str,
        table: &GlobalTable<Key, T>,
        is_left: bool,
        select: impl Fn(&K, &V) -> Key + Send + Sync + 'static,
        join: impl Fn(&V, Option<&T>) -> Option<R> + Send + Sync + 'static,
    ) -> Stream<K, R> {
        let stores = self.connect(&self.graph.name(operator), &[table]);
        let shelf = table.0.shelf.clone();
        let look = move |flow: &Flow<'_>, record: &Record<K, V>, bytes: &mut Vec<u8>| {
            let key = select(&record.key, &record.value);
            if shelf.key.is_null(&key) {
                return Ok(Found::NullKey);
            }
            Ok(shelf.find(flow, &key, bytes)?.map_or(Found::Nothing, |(row, _)| Found::Row(row)))
        };
        self.with_new_values(self.look_up(operator, &stores, is_left, look, join))
    }

    fn look_up<T: Datum, R: Datum>(
        &self,
        operator: &str,
        stores: &[StoreId],
        is_left: bool,
        look: impl Fn(&Flow<'_>, &Record<K, V>, &mut Vec<u8>) -> Result<Found<T>, Error> + Send + Sync + 'static,
        join: impl Fn(&V, Option<&T>) -> Option<R> + Send + Sync + 'static,
    ) -> NodeId {
        let (shared, mut bytes) = (Arc::new((look, join)), Vec::new());
        let nulls = self.value.clone().filter(Serde::is_nullable);
        let node =
            self.graph.step(self.graph.name(operator), &[self.node], stores, move |record: Record<K, V>, flow| {
                let (look, join) = &*shared;
                if is_left_out(flow, nulls.as_ref(), &record.value, DropReason::NullValue) {
                    return Ok(());
                }
                let joined = match look(flow, &record, &mut bytes)? {
                    Found::Row(row) => join(&record.value, Some(&row)),
                    Found::NullKey if !is_left => {
                        flow.dropped(DropReason::NullKey);
                        None
                    }
                    Found::Nothing | Found::NullKey => join(&record.value, None),
                };
                joined.map_or(Ok(()), |joined| flow.forward(record.with_value(joined)))
            });
        if is_left {
            self.graph.borrow_mut().want_null_keys(node);
        }
        node
    }
}
