//! Joining two tables by key. The result has no store: a change of either side looks up the other.

use std::sync::Arc;

use super::table_pairing::{Arrival, Join, Pairing};
use super::{Change, Lookup, Table};
use crate::topology::NodeId;
use crate::{Datum, Record};

impl<K: Datum, V: Datum> Table<K, V> {
    /// A row for each key that both tables have, with the later of their times.
    ///
    /// The topics of both sides must be partitioned alike. The result is not stored, so `join` also runs for old values
    /// and whenever another join reads a row.
    #[must_use]
    pub fn join<W: Datum, R: Datum>(
        &self,
        other: &Table<K, W>,
        join: impl Fn(&V, &W) -> R + Send + Sync + 'static,
    ) -> Table<K, R> {
        self.joined("table-join", other, [false, false], move |left, right| Some(join(left?, right?)))
    }

    /// Like [`join`](Self::join), with a row for each key of this table.
    #[must_use]
    pub fn left_join<W: Datum, R: Datum>(
        &self,
        other: &Table<K, W>,
        join: impl Fn(&V, Option<&W>) -> R + Send + Sync + 'static,
    ) -> Table<K, R> {
        self.joined("table-left-join", other, [true, false], move |left, right| Some(join(left?, right)))
    }

    /// Like [`join`](Self::join), with a row for each key of either table.
    #[must_use]
    pub fn outer_join<W: Datum, R: Datum>(
        &self,
        other: &Table<K, W>,
        join: impl Fn(Option<&V>, Option<&W>) -> R + Send + Sync + 'static,
    ) -> Table<K, R> {
        let join =
            move |left: Option<&V>, right: Option<&W>| (left.is_some() || right.is_some()).then(|| join(left, right));
        self.joined("table-outer-join", other, [true, true], join)
    }

    /// `stands_alone` says for each side whether its row makes a result without the other's.
    fn joined<W: Datum, R: Datum>(
        &self,
        operator: &str,
        other: &Table<K, W>,
        stands_alone: [bool; 2],
        join: impl Fn(Option<&V>, Option<&W>) -> Option<R> + Send + Sync + 'static,
    ) -> Table<K, R> {
        let (graph, key) = (self.graph.clone(), self.key.clone().or_else(|| other.key.clone()));
        let is_admitted = graph.admits(&graph.name(operator), &other.graph);
        let Some(keys) = self.store_keys().filter(|_| is_admitted) else {
            return Table { graph, node: self.node, key, value: None, lookup: Lookup::new(vec![], |_, _, _| Ok(None)) };
        };
        let sides = [
            self.side(&format!("{operator}-left"), other, stands_alone[0], Arrival::<K, V, W>::Left),
            other.side(&format!("{operator}-right"), self, stands_alone[1], Arrival::<K, V, W>::Right),
        ];
        let join: Arc<Join<V, W, R>> = Arc::new(join);
        let pairing = Pairing::new(&graph.borrow(), keys.clone(), (self, other), stands_alone, join.clone());
        let name = graph.name(operator);
        let node = graph.borrow_mut().processor(name, &sides, &[], move || pairing.clone());
        graph.borrow_mut().joins.push(sides.to_vec());

        let mut stores = [&self.lookup.stores[..], &other.lookup.stores].concat();
        stores.sort_unstable();
        stores.dedup();
        let (find_left, find_right) = (self.lookup.find.clone(), other.lookup.find.clone());
        let lookup = Lookup::new(stores, move |flow, key, bytes| {
            let (left, left_time) = find_left(flow, key, bytes)?.unzip();
            let (right, right_time) = find_right(flow, key, bytes)?.unzip();
            Ok(join(left.as_ref(), right.as_ref()).zip(left_time.max(right_time)))
        });
        Table { graph, node, key, value: None, lookup: Lookup { keys: Some(keys), ..lookup } }
    }

    /// Adds the node that marks this table's changes as those of one side, and connects it to the other's stores.
    fn side<W: Datum, Marked: Clone + 'static>(
        &self,
        operator: &str,
        other: &Table<K, W>,
        stands_alone: bool,
        mark: fn(Record<K, Change<V>>) -> Marked,
    ) -> NodeId {
        if stands_alone {
            self.want_old_values();
        }
        let name = self.graph.name(operator);
        self.graph.step(name, &[self.node], &other.lookup.stores, move |record, flow| flow.forward(mark(record)))
    }
}
