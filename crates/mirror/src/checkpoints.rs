//! The translated offsets of groups, as they are in the checkpoints topic or are about to be.
//!
//! A checkpoint goes back only if its group does, or if the copy has lost what it points past.

use std::collections::BTreeMap;

use klamm_events::CheckpointView;
use klamm_wire::{Offset, TopicPartition};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    pub group: String,
    /// The copy.
    pub partition: TopicPartition,
    pub upstream: Offset,
    pub downstream: Offset,
    pub metadata: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Checkpoints {
    groups: BTreeMap<String, BTreeMap<TopicPartition, Entry>>,
}

#[derive(Clone, Debug)]
struct Entry {
    checkpoint: Checkpoint,
    is_written: bool,
    /// The group on the target is known to be at least as far.
    is_synced: bool,
}

impl Checkpoints {
    /// Takes in a record of the topic.
    pub fn load(&mut self, checkpoint: Checkpoint) {
        self.put(checkpoint, true);
    }

    /// Takes in a new translation, and says whether it is news.
    pub fn offer(&mut self, new: Checkpoint) -> bool {
        let old = self.groups.get(&new.group).and_then(|entries| entries.get(&new.partition));
        let is_news = old.is_none_or(|Entry { checkpoint: old, .. }| {
            new.upstream < old.upstream || new.downstream >= old.downstream && new != *old
        });
        if is_news {
            self.put(new, false);
        }
        is_news
    }

    /// The copy has lost everything from `end` on, and will get it again after that.
    pub fn lower(&mut self, partition: &TopicPartition, end: Offset) {
        for entry in self.groups.values_mut().filter_map(|entries| entries.get_mut(partition)) {
            entry.is_synced = false;
            if entry.checkpoint.downstream > end {
                (entry.checkpoint.downstream, entry.is_written) = (end, false);
            }
        }
    }

    /// How long the copy must once have been.
    pub fn furthest(&self, partition: &TopicPartition) -> Option<Offset> {
        self.groups.values().filter_map(|entries| Some(entries.get(partition)?.checkpoint.downstream)).max()
    }

    pub fn groups_of(&self, partition: &TopicPartition) -> Vec<String> {
        let groups = self.groups.iter().filter(|(_, entries)| entries.contains_key(partition));
        groups.map(|(group, _)| group.clone()).collect()
    }

    pub fn unwritten(&self) -> Vec<Checkpoint> {
        self.entries().filter(|entry| !entry.is_written).map(|entry| entry.checkpoint.clone()).collect()
    }

    /// Nothing has changed since [`Self::unwritten`].
    pub fn on_written(&mut self) {
        self.groups.values_mut().flat_map(BTreeMap::values_mut).for_each(|entry| entry.is_written = true);
    }

    pub fn unsynced_groups(&self) -> Vec<String> {
        let groups = self.groups.iter().filter(|(_, entries)| entries.values().any(|entry| !entry.is_synced));
        groups.map(|(group, _)| group.clone()).collect()
    }

    /// The checkpoints that would take a group forward from what it has `committed` on the target.
    pub fn ahead_of(&self, group: &str, committed: impl Fn(&TopicPartition) -> Option<Offset>) -> Vec<Checkpoint> {
        let checkpoints = self.groups.get(group).into_iter().flat_map(BTreeMap::values).map(|entry| &entry.checkpoint);
        checkpoints.filter(|it| Some(it.downstream) > committed(&it.partition)).cloned().collect()
    }

    /// The group is as far as its checkpoints, but for those that are `left`.
    pub fn on_synced(&mut self, group: &str, left: &[Checkpoint]) {
        for (partition, entry) in self.groups.get_mut(group).into_iter().flatten() {
            entry.is_synced = left.iter().all(|it| it.partition != *partition);
        }
    }

    /// Those that the target holds.
    pub fn view(&self) -> Vec<CheckpointView> {
        let view = |Entry { checkpoint: it, .. }: &Entry| CheckpointView {
            group: it.group.clone(),
            partition: it.partition.clone(),
            upstream: it.upstream,
            downstream: it.downstream,
        };
        self.entries().filter(|entry| entry.is_written).map(view).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.groups.values().flat_map(BTreeMap::values)
    }

    fn put(&mut self, checkpoint: Checkpoint, is_written: bool) {
        let entries = self.groups.entry(checkpoint.group.clone()).or_default();
        entries.insert(checkpoint.partition.clone(), Entry { checkpoint, is_written, is_synced: false });
    }
}
