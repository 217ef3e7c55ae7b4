//! Joining two streams within a window.

use std::sync::Arc;

use super::pairing::{Half, Join, Joiner, Pairing, Sided};
use super::unmatched::{self, Side, Unmatched};
use super::{Closing, JoinWindow, Shown, queue};
use crate::store::Layout;
use crate::topology::{Graph, StoreId};
use crate::{Datum, Record, Serde, Stream, serdes};

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Gives a result for each pair of records, one of each stream, with equal keys and times that the window allows.
    /// Its time is the later of the two. Records with a null key or value are dropped.
    ///
    /// The streams have to be co-partitioned, and one whose keys may have changed is repartitioned. `name` names the
    /// node, and starts the names of its stores and topics.
    pub fn join<Other: Datum, R: Datum>(
        &self,
        name: &str,
        other: &Stream<K, Other>,
        window: JoinWindow,
        joiner: impl Fn(&V, &Other) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        let joiner = move |a: Option<&V>, b: Option<&Other>| joiner(a.expect(PRESENT), b.expect(PRESENT));
        self.pair(name, other, window, (false, false), Box::new(joiner))
    }

    /// Like [`join`](Self::join), and a record of this stream that meets no partner gives a result of its own, with its
    /// own time. That waits until later records have closed its window, unless its key is null.
    pub fn left_join<Other: Datum, R: Datum>(
        &self,
        name: &str,
        other: &Stream<K, Other>,
        window: JoinWindow,
        joiner: impl Fn(&V, Option<&Other>) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.pair(name, other, window, (true, false), Box::new(move |a, b| joiner(a.expect(PRESENT), b)))
    }

    /// Like [`left_join`](Self::left_join), for the records of both streams.
    pub fn outer_join<Other: Datum, R: Datum>(
        &self,
        name: &str,
        other: &Stream<K, Other>,
        window: JoinWindow,
        joiner: impl Fn(Option<&V>, Option<&Other>) -> R + Send + Sync + 'static,
    ) -> Stream<K, R> {
        self.pair(name, other, window, (true, true), Box::new(joiner))
    }

    fn pair<Other: Datum, R: Datum>(
        &self,
        name: &str,
        other: &Stream<K, Other>,
        window: JoinWindow,
        (keeps_left, keeps_right): (bool, bool),
        joiner: Joiner<V, Other, R>,
    ) -> Stream<K, R> {
        if !self.graph.admits(name, &other.graph) {
            return self.with_new_values(self.node);
        }
        let (left_name, right_name) = (format!("{name}-left"), format!("{name}-right"));
        let (left, right) = (self.partitioned(&left_name), other.partitioned(&right_name));
        let key = self.graph.needed(name, left.node, "key", left.key.as_ref().or(right.key.as_ref()));
        let (left_value, right_value) = (left.value_serde(name), right.value_serde(name));
        let parents = [
            self.graph.step(left_name.clone(), &[left.node], &[], |record: Record<K, V>, flow| {
                flow.forward(Sided::<K, V, Other>::Left(record))
            }),
            self.graph.step(right_name.clone(), &[right.node], &[], |record: Record<K, Other>, flow| {
                flow.forward(Sided::<K, V, Other>::Right(record))
            }),
        ];

        let ([before, after, grace], graph) = (window.millis(), &mut *self.graph.borrow_mut());
        let retention = before + after + grace;
        if retention == 0 {
            graph.refuse(name, "its window and grace add up to less than 1 ms, so it would keep no record");
        }
        let left_store = recent(graph, &left_name, (&key, &left_value), [before, after, grace]);
        let right_store = recent(graph, &right_name, (&key, &right_value), [after, before, grace]);
        let unmatched = keeps_left.then(|| {
            (waiting(graph, &format!("{name}-unmatched"), &key), graph.register(format!("{name} alarm"), i64::MAX))
        });
        let join = Arc::new(Join {
            key: key.clone(),
            left: Half { side: Side::Left, store: left_store, value: left_value, reach: after, is_kept: keeps_left },
            right: Half {
                side: Side::Right,
                store: right_store,
                value: right_value,
                reach: before,
                is_kept: keeps_right,
            },
            joiner,
            observed: graph.register(format!("{name} time"), -1),
            sequence: graph.register(format!("{name} sequence"), 0),
            retention,
        });
        let stores: Vec<_> = [left_store, right_store].into_iter().chain(unmatched.map(|(store, _)| store)).collect();
        let node = graph.processor(name.to_owned(), &parents, &stores, move || {
            let patience = [before + grace, after + grace];
            Pairing::new(join.clone(), unmatched.map(|(store, alarm)| Unmatched::new(store, alarm, patience)))
        });
        graph.joins.push(parents.to_vec());
        if keeps_left {
            graph.want_null_keys(node);
        }
        Stream { graph: self.graph.clone(), node, key: Some(key), value: None, needs_repartition: false }
    }
}

const PRESENT: &str = "a side that the join needs is there";

/// The store of one side, whose partners may be `earlier` or `later`.
fn recent<K: Datum, V: Datum>(
    graph: &mut Graph,
    name: &str,
    serdes: (&Serde<K>, &Serde<V>),
    [earlier, later, grace]: [i64; 3],
) -> StoreId {
    let layout = Layout::Windows { size_ms: later, retention_ms: earlier + later + grace, has_duplicates: true };
    let store = graph.store(name, layout, serdes);
    let spec = &mut graph.stores[store.0];
    (spec.closing, spec.is_queryable) = (Closing { lead: earlier, open: 1, grace, settling: None }, false);
    store
}

/// The store of the records that have no partner yet. Its bytes are written as for the sides' stores.
fn waiting<K: Datum>(graph: &mut Graph, name: &str, key: &Serde<K>) -> StoreId {
    let store = graph.store(name, Layout::Plain, (&serdes::bytes(), &serdes::bytes()));
    let key = key.encoding();
    let show = move |bytes: &[u8]| {
        let (time, tail) = queue::parts(bytes).ok()?;
        let side = if bytes[0] == Side::Left as u8 { "left" } else { "right" };
        Some(format!("{}@{time} ({side})", key.show(&unmatched::unescape(tail)?)))
    };
    let spec = &mut graph.stores[store.0];
    (spec.key, spec.is_queryable) = (Arc::new(Shown(show)), false);
    store
}
