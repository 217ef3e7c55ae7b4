//! The node of a table join. The old value of each result is the new value of the one before, and a row that goes is
//! deleted, so that what is subtracted downstream is what was added.
//!
//! The other side's store can be ahead of what that side has told the join: under the cache, or when one change reaches
//! both. Then the join cannot work its last result out from the stores, and remembers it until the next commit. At a
//! commit every change has been told, so for any other key the committed stores give that result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_client::Timestamp;

use super::table::StoreKeys;
use super::{Change, Lookup, Table};
use crate::serdes::{Field, Part};
use crate::store::Layout;
use crate::task::{Flow, Operator};
use crate::topology::{Graph, NodeId, StoreId};
use crate::{Datum, Error, Record};

pub(super) type Join<V, W, R> = dyn Fn(Option<&V>, Option<&W>) -> Option<R> + Send + Sync;

type Found<V> = Option<(V, Timestamp)>;

#[derive(Clone)]
pub(super) enum Arrival<K, V, W> {
    Left(Record<K, Change<V>>),
    Right(Record<K, Change<W>>),
}

#[derive(Clone)]
pub(super) struct Pairing<K, V, W, R> {
    left: Side<K, V>,
    right: Side<K, W>,
    join: Arc<Join<V, W, R>>,
    given: Given<K, R>,
}

#[derive(Clone)]
struct Side<K, V> {
    lookup: Lookup<K, V>,
    stands_alone: bool,
    sight: Sight,
    /// By key, the rows that it has told of since the last commit, unless its sight is clear.
    told: BTreeMap<Vec<u8>, Found<V>>,
}

/// Whether a side tells of each change that a look-up shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    Clear,
    /// A window can expire before the cache lets its change go.
    Fading,
    /// A look-up can show a row that a suppression is about to hold back.
    Suppressed,
}

#[derive(Clone)]
struct Given<K, R> {
    keys: StoreKeys<K>,
    /// Whether the sides can be ahead even without the cache.
    is_tangled: bool,
    /// By key, the last result since the last commit. Each stands for a change that counts as uncommitted in a store.
    results: BTreeMap<Vec<u8>, Option<R>>,
    key_bytes: Vec<u8>,
    scratch: Vec<u8>,
}

impl<K: Datum, V: Datum, W: Datum, R: Datum> Pairing<K, V, W, R> {
    pub fn new(
        graph: &Graph,
        keys: StoreKeys<K>,
        (left, right): (&Table<K, V>, &Table<K, W>),
        stands_alone: [bool; 2],
        join: Arc<Join<V, W, R>>,
    ) -> Self {
        let shares_a_store = !stores_upstream(graph, left.node).is_disjoint(&stores_upstream(graph, right.node));
        let (left, right) = (left.lookup.clone(), right.lookup.clone());
        let (left, right) = (Side::new(graph, left, stands_alone[0]), Side::new(graph, right, stands_alone[1]));
        let is_tangled = shares_a_store || left.sight == Sight::Suppressed || right.sight == Sight::Suppressed;
        let given = Given { keys, is_tangled, results: BTreeMap::new(), key_bytes: Vec::new(), scratch: Vec::new() };
        Self { left, right, join, given }
    }
}

fn stores_upstream(graph: &Graph, node: NodeId) -> BTreeSet<StoreId> {
    let (mut open, mut seen, mut stores) = (vec![node], vec![false; graph.nodes.len()], BTreeSet::new());
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut seen[node.0], true) {
            open.extend(&graph.nodes[node.0].parents);
            stores.extend(&graph.nodes[node.0].stores);
        }
    }
    stores
}

impl<K: Datum, V: Datum, W: Datum, R: Datum> Operator for Pairing<K, V, W, R> {
    type Input = Arrival<K, V, W>;

    fn receive(&mut self, arrival: Self::Input, flow: &mut Flow<'_>) -> Result<(), Error> {
        let Self { left, right, join, given } = self;
        match arrival {
            Arrival::Left(record) => given.pair(record, (left, right), |own, other| join(own, other), flow),
            Arrival::Right(record) => given.pair(record, (right, left), |own, other| join(other, own), flow),
        }
    }

    fn flush(&mut self, _: &mut Flow<'_>) -> Result<(), Error> {
        self.left.told.clear();
        self.right.told.clear();
        self.given.results.clear();
        Ok(())
    }
}

impl<K: Datum, R: Datum> Given<K, R> {
    fn pair<A: Datum, B: Datum>(
        &mut self,
        record: Record<K, Change<A>>,
        (own, other): (&mut Side<K, A>, &Side<K, B>),
        join: impl Fn(Option<&A>, Option<&B>) -> Option<R>,
        flow: &mut Flow<'_>,
    ) -> Result<(), Error> {
        let Record { key, value: Change { new, old }, timestamp, headers } = record;
        let Self { keys: (store, serde), is_tangled, results, key_bytes, scratch } = self;
        let may_be_ahead = flow.plan.policy.is_caching || *is_tangled;
        if may_be_ahead {
            key_bytes.clear();
            serde.write(Field { topic: flow.plan.changelog(*store), part: Part::Key }, &key, key_bytes)?;
            if own.sight != Sight::Clear {
                own.told.insert(key_bytes.clone(), new.clone().map(|new| (new, timestamp)));
            }
        }
        let partner = match may_be_ahead {
            true => other.partner((&key, key_bytes), scratch, flow)?,
            false => (other.lookup.find)(flow, &key, scratch)?,
        };
        let (partner, partner_time) = partner.unzip();
        let is_told = partner.is_some() || own.stands_alone && (new.is_some() || old.is_some());
        let is_inner = !own.stands_alone && !other.stands_alone;
        // If both rows of an inner join go at once, neither deletion finds a partner.
        let may_have_gone = may_be_ahead && is_inner && new.is_none();
        let is_old_wanted = Change::<R>::is_old_wanted(flow);
        if !is_told && !may_have_gone {
            return Ok(());
        }
        let new = join(new.as_ref(), partner.as_ref());
        let old = match may_be_ahead {
            true if is_old_wanted || is_inner => match results.insert(key_bytes.clone(), new.clone()) {
                Some(last) => last,
                None if is_old_wanted || !is_told => {
                    let (own, other) = (own.committed(&key, scratch, flow)?, other.committed(&key, scratch, flow)?);
                    join(own.as_ref().map(|row| &row.0), other.as_ref().map(|row| &row.0))
                }
                None => None,
            },
            false if is_old_wanted => join(old.as_ref(), partner.as_ref()),
            _ => None,
        };
        if !is_told && old.is_none() {
            return Ok(());
        }
        let timestamp = partner_time.map_or(timestamp, |time| time.max(timestamp));
        flow.forward(Record { key, value: Change { new, old }, timestamp, headers })
    }
}

impl<K: Datum, V: Datum> Side<K, V> {
    fn new(graph: &Graph, lookup: Lookup<K, V>, stands_alone: bool) -> Self {
        let stores = || lookup.stores.iter().map(|store| &graph.stores[store.0]);
        // Of the stores that a table is read from, only a suppression's is hidden from queries.
        let sight = if stores().any(|store| !store.is_queryable) {
            Sight::Suppressed
        } else if stores().any(|store| store.layout != Layout::Plain) {
            Sight::Fading
        } else {
            Sight::Clear
        };
        Self { lookup, stands_alone, sight, told: BTreeMap::new() }
    }

    /// The latest row that this side has told of, or is sure to tell of before the next commit.
    fn partner(
        &self,
        (key, bytes): (&K, &[u8]),
        scratch: &mut Vec<u8>,
        flow: &mut Flow<'_>,
    ) -> Result<Found<V>, Error> {
        if self.sight != Sight::Suppressed {
            let found = (self.lookup.find)(flow, key, scratch)?;
            if found.is_some() || self.sight == Sight::Clear {
                return Ok(found);
            }
        }
        self.told.get(bytes).cloned().map_or_else(|| self.committed(key, scratch, flow), Ok)
    }

    fn committed(&self, key: &K, scratch: &mut Vec<u8>, flow: &mut Flow<'_>) -> Result<Found<V>, Error> {
        let stores = &self.lookup.stores;
        let asides: Vec<_> = stores.iter().map(|&store| flow.store(store).0.set_aside()).collect();
        let found = (self.lookup.find)(flow, key, scratch);
        stores.iter().zip(asides).rev().for_each(|(&store, aside)| flow.store(store).0.put_back(aside));
        found
    }
}
