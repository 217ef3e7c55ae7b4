//! The lists of replicas whose copying is throttled (KIP-73).

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_wire::NodeId;

use crate::setting::{Setting, items};
use crate::typed::Typed;

/// Written as `partition:broker` pairs, or as `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThrottledReplicas {
    All,
    Only(Arc<BTreeSet<(i32, NodeId)>>),
}

impl ThrottledReplicas {
    pub fn covers(&self, partition_index: i32, broker: NodeId) -> bool {
        match self {
            Self::All => true,
            Self::Only(replicas) => replicas.contains(&(partition_index, broker)),
        }
    }

    /// The list in its usual spelling, or why it is invalid.
    pub(crate) fn check(name: &str, list: &str) -> Result<String, String> {
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_pair = |item: &str| item.split_once(':').is_some_and(|(index, id)| is_number(index) && is_number(id));
        let spelt = items(list).collect::<Vec<_>>().join(",");
        if spelt == "*" || items(list).all(is_pair) {
            return Ok(spelt);
        }
        Err(format!(
            "{name} must be the literal '*' or a list of replicas in the following format: \
             [partitionId]:[brokerId],[partitionId]:[brokerId],..."
        ))
    }
}

impl Typed for ThrottledReplicas {
    fn read(text: &str, _: &Setting) -> Result<Self, String> {
        // A number too large to parse names no replica.
        let pair = |item: &str| {
            let (index, broker) = item.split_once(':')?;
            Some((index.parse().ok()?, NodeId(broker.parse().ok()?)))
        };
        Ok(if text == "*" { Self::All } else { Self::Only(Arc::new(items(text).filter_map(pair).collect())) })
    }
}
