//! A topology with its types erased: which nodes, topics and stores there are, and how they hang together.
//!
//! Operators add to a [`Graph`], which is then checked and cut into sub-topologies. Ids are places in its lists.

mod checks;
mod describe;
mod graph;
mod split;

use std::sync::Arc;

use klamm_client::Bytes;

pub(crate) use graph::Graph;

use crate::Error;
use crate::serdes::{Encoding, Part};
use crate::store::Layout;
use crate::task::{Node, Source};

/// What an application does with its records, checked and ready to run. Cloning is cheap.
#[derive(Clone)]
pub struct Topology(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub graph: Graph,
    /// Numbered by their first nodes.
    pub subtopologies: Vec<Subtopology>,
}

/// Nodes that pass records or share stores. It has a task for each partition of its widest source.
#[derive(Debug, Default)]
pub(crate) struct Subtopology {
    /// Parents come before their children.
    pub nodes: Vec<NodeId>,
    pub sources: Vec<(TopicId, NodeId)>,
    /// Without the global ones.
    pub stores: Vec<StoreId>,
    pub registers: Vec<RegisterId>,
    /// Sets of source topics whose partitions have to line up.
    pub copartitioned: Vec<Vec<TopicId>>,
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(pub usize);
    )*};
}

ids! {
    NodeId;
    TopicId;
    StoreId;
    /// A number of one task that is committed with its offsets, such as the latest time that an operator has seen.
    /// So an operator decides after a crash as it would have without one.
    RegisterId;
}

#[derive(Clone)]
pub(crate) struct NodeSpec {
    pub name: String,
    pub role: Role,
    pub parents: Vec<NodeId>,
    /// In the order in which they get each record.
    pub children: Vec<NodeId>,
    pub stores: Vec<StoreId>,
    /// Whether a node downstream needs the old values in a table's changes.
    pub sends_old_values: bool,
    /// Whether a node downstream subtracts them, so that each must be a row that was really there.
    pub feeds_totals: bool,
    /// Whether a left or outer join is downstream, for which a repartition has to keep null keys (KIP-962).
    pub sends_null_keys: bool,
}

pub(crate) type Make<T> = Arc<dyn Fn() -> Box<T> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Role {
    Source(Vec<TopicId>, Make<dyn Source>),
    Processor(Make<dyn Node>),
    Sink(TopicId, Make<dyn Node>),
}

#[derive(Clone)]
pub(crate) struct TopicSpec {
    /// That of an internal topic lacks the application's id and the suffix.
    pub name: String,
    pub kind: TopicKind,
    pub fields: Vec<FieldUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TopicKind {
    External,
    Repartition { partitions: Option<i32> },
    Changelog,
}

/// A serde that has to be prepared for a topic.
#[derive(Clone)]
pub(crate) struct FieldUse {
    pub part: Part,
    pub encoding: Arc<dyn Encoding>,
    pub is_written: bool,
}

#[derive(Clone)]
pub(crate) struct StoreSpec {
    pub name: String,
    pub layout: Layout,
    /// For a global store this is the topic that it copies.
    pub changelog: TopicId,
    pub key: Arc<dyn Encoding>,
    pub value: Arc<dyn Encoding>,
    /// A global store holds every partition, on each instance, and takes only the records that pass this check.
    pub global: Option<Check>,
    /// Whether its keys and values are the application's own, so that queries can read it.
    pub is_queryable: bool,
    pub closing: crate::windows::Closing,
}

/// Reads a key and a value of a topic, to see whether they can be.
pub(crate) type Check =
    Arc<dyn Fn(&str, &Bytes, Option<&Bytes>) -> Result<crate::task::Staged<()>, Error> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct RegisterSpec {
    /// Names it in commits, so that it outlives a change of the topology.
    pub name: String,
    pub node: NodeId,
    pub initial: i64,
}

impl TopicSpec {
    pub fn full_name(&self, application: &str) -> String {
        match self.kind {
            TopicKind::External => self.name.clone(),
            TopicKind::Repartition { .. } => format!("{application}-{}-repartition", self.name),
            TopicKind::Changelog => format!("{application}-{}-changelog", self.name),
        }
    }
}

impl std::fmt::Debug for Topology {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.graph.nodes.iter().map(|node| &node.name)).finish()
    }
}
