//! What one transaction holds, and which of it the coordinator has yet to hear of.

use std::collections::BTreeSet;

use klamm_wire::TopicPartition;

use super::{Ask, Version};
use crate::GroupMetadata;
use crate::cluster::Positions;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Offsets {
    pub positions: Positions,
    pub group: GroupMetadata,
}

#[derive(Debug, Default)]
pub(super) struct Open {
    pub partitions: BTreeSet<TopicPartition>,
    /// Those that the coordinator has confirmed, in version 1.
    pub added: BTreeSet<TopicPartition>,
    pub added_groups: BTreeSet<String>,
    /// Offsets that are not stored yet.
    pub offsets: Option<Offsets>,
    /// The coordinator may know of the transaction, so it takes a request to end it.
    pub may_be_known: bool,
    /// EndTxn has left, so it is too late for another ending.
    pub is_ending: bool,
    /// An attempt to end it had an unknown outcome.
    pub may_have_ended: bool,
    /// A request may still be on its way, or a sequence has a gap. The epoch must not serve another transaction.
    pub spoils_epoch: bool,
}

impl Open {
    /// What comes next for a transaction that may yet commit.
    pub fn next_ask(&self, version: Version) -> Option<Ask> {
        if version == Version::One && self.added.len() < self.partitions.len() {
            return Some(Ask::AddPartitions(self.partitions.difference(&self.added).cloned().collect()));
        }
        let offsets = self.offsets.as_ref()?;
        if version == Version::One && !self.added_groups.contains(&offsets.group.group) {
            return Some(Ask::AddGroup(offsets.group.group.clone()));
        }
        Some(Ask::CommitOffsets(offsets.clone()))
    }

    pub fn is_empty_for_coordinator(&self) -> bool {
        self.added.is_empty() && self.added_groups.is_empty()
    }
}
