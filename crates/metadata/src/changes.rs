//! What differs between two images, so that following the log costs in proportion to the change.

use std::collections::BTreeSet;

use imbl::ordmap::DiffItem;
use klamm_wire::{NodeId, TopicId};

use crate::{Image, Topic};

/// Names what was added, changed or removed. Look each up in the newer image: what is absent there was removed.
///
/// A topic that was deleted and made again under the same name appears under both of its ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub brokers: BTreeSet<NodeId>,
    /// Whether the dynamic settings of the cluster, or of any broker, differ.
    pub node_configs: bool,
    /// Created, removed, or with other configs (its own or the cluster's defaults).
    pub topics: BTreeSet<TopicId>,
    /// Includes every partition of a created or removed topic, but not those of a topic whose configs changed.
    pub partitions: BTreeSet<(TopicId, i32)>,
}

impl Changes {
    /// Skips whatever the two images share, so it is cheap when one was cloned from the other.
    pub fn between(old: &Image, new: &Image) -> Self {
        let mut changes = Self::default();
        changes.brokers.extend(old.brokers.diff(&new.brokers).map(key));
        if old.default_min_isr() != new.default_min_isr() || old.node_configs != new.node_configs {
            changes.add_node_configs(new);
        }
        for difference in old.topics.diff(&new.topics) {
            match difference {
                DiffItem::Add(_, topic) | DiffItem::Remove(_, topic) => changes.add_whole(topic),
                DiffItem::Update { old: (_, old), new: (_, new) } => {
                    if old.configs != new.configs {
                        changes.topics.insert(new.id);
                    }
                    changes.partitions.extend(old.partitions.diff(&new.partitions).map(|item| (new.id, key(item))));
                }
            }
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.brokers.is_empty() && !self.node_configs && self.topics.is_empty() && self.partitions.is_empty()
    }

    /// Any topic may inherit from them.
    pub(crate) fn add_node_configs(&mut self, image: &Image) {
        self.node_configs = true;
        self.topics.extend(image.topics.keys());
    }

    pub(crate) fn add_whole(&mut self, topic: &Topic) {
        self.topics.insert(topic.id);
        self.partitions.extend(topic.partitions().map(|(index, _)| (topic.id, index)));
    }
}

fn key<K: Copy, V>(item: DiffItem<'_, '_, K, V>) -> K {
    match item {
        DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. } => *key,
    }
}
