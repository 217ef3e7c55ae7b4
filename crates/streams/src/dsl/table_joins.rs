//! Joining two tables by key. The result has no store: a change of either side looks up the other.

use std::sync::Arc;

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
        if !graph.admits(&graph.name(operator), &other.graph) {
            return Table { graph, node: self.node, key, value: None, lookup: Lookup::new(vec![], |_, _, _| Ok(None)) };
        }
        let join = Arc::new(join);
        let (forth, back) = (join.clone(), join.clone());
        let sides = [
            self.side(&format!("{operator}-left"), other, stands_alone[0], move |own, other| forth(own, other)),
            other.side(&format!("{operator}-right"), self, stands_alone[1], move |own, other| back(other, own)),
        ];
        let node = graph.step(graph.name(operator), &sides, &[], |it: Record<K, Change<R>>, flow| flow.forward(it));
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
        Table { graph, node, key, value: None, lookup }
    }

    fn side<W: Datum, R: Datum>(
        &self,
        operator: &str,
        other: &Table<K, W>,
        stands_alone: bool,
        join: impl Fn(Option<&V>, Option<&W>) -> Option<R> + Clone + Send + Sync + 'static,
    ) -> NodeId {
        if stands_alone {
            self.want_old_values();
        }
        let (find, mut bytes) = (other.lookup.find.clone(), Vec::new());
        self.graph.step(self.graph.name(operator), &[self.node], &other.lookup.stores, move |record, flow| {
            let Record::<K, Change<V>> { key, value: Change { new, old }, timestamp, headers } = record;
            let (partner, partner_time) = find(flow, &key, &mut bytes)?.unzip();
            if partner.is_none() && !(stands_alone && (new.is_some() || old.is_some())) {
                return Ok(());
            }
            let new = join(new.as_ref(), partner.as_ref());
            let old = if Change::<R>::is_old_wanted(flow) { join(old.as_ref(), partner.as_ref()) } else { None };
            let timestamp = partner_time.map_or(timestamp, |time| time.max(timestamp));
            flow.forward(Record { key, value: Change { new, old }, timestamp, headers })
        })
    }
}
