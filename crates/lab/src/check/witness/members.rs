//! Who belonged to each group when, in its coordinators' words, and who held which partition, in its members'.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{ClientEvent, GroupEvent};
use klamm_wire::{NodeId, TopicPartition};

#[derive(Default)]
pub(in crate::check) struct Members {
    groups: BTreeMap<Arc<str>, Group>,
    /// When each broker became the coordinator of each partition of an internal topic.
    loads: BTreeMap<(TopicPartition, NodeId), Vec<Duration>>,
}

#[derive(Default)]
struct Group {
    /// In order, each with the coordinator that made it.
    changes: Vec<(Duration, NodeId, Change)>,
    /// The `client.id` of each member.
    clients: BTreeMap<Arc<str>, Arc<str>>,
    /// The clients that were removed, and have not joined again. They may not know it yet.
    removed: BTreeSet<Arc<str>>,
    /// The static clients that have missed a generation, and which. What they were given before it may have moved on.
    absent: BTreeMap<Arc<str>, i32>,
    holders: BTreeMap<TopicPartition, Holder>,
    overlaps: Vec<Overlap>,
    offsets_removed: Vec<Duration>,
}

enum Change {
    Joined(Arc<str>),
    Removed(Arc<str>),
    Generation(i32),
    /// The group was deleted or changed its protocol, so its generations count anew.
    Renumbered,
}

#[derive(Clone)]
pub(in crate::check) struct Holder {
    pub client: String,
    pub since: Duration,
}

/// A member was given a partition that another had not let go of.
pub(in crate::check) struct Overlap {
    pub partition: TopicPartition,
    pub first: Holder,
    pub second: Holder,
}

impl Members {
    pub fn on_loaded(&mut self, at: Duration, node: NodeId, partition: &TopicPartition) {
        self.loads.entry((partition.clone(), node)).or_default().push(at);
    }

    /// Returns whether it kept anything.
    pub fn on_group(&mut self, at: Duration, node: NodeId, event: &GroupEvent) -> bool {
        let (name, change) = match event {
            GroupEvent::MemberJoined { group, member, client_id } => {
                self.group(group).clients.insert(member.clone(), client_id.clone());
                self.group(group).removed.remove(client_id);
                self.group(group).absent.remove(client_id);
                (group, Change::Joined(member.clone()))
            }
            // A static member that had left for a while may come back under the same id.
            GroupEvent::MemberReplaced { group, old, new, .. } if old == new => {
                self.group(group).remove(old);
                (group, Change::Joined(new.clone()))
            }
            GroupEvent::MemberReplaced { group, old, new, .. } => {
                self.group(group).remove(old);
                self.group(group).changes.push((at, node, Change::Joined(new.clone())));
                (group, Change::Removed(old.clone()))
            }
            GroupEvent::MemberRemoved { group, member, .. } => {
                self.group(group).remove(member);
                (group, Change::Removed(member.clone()))
            }
            // It reads no more, so what it was asked to give up is handed on at once.
            GroupEvent::MemberPaused { group, member } => {
                self.group(group).remove(member);
                return false;
            }
            GroupEvent::MemberAbsent { group, member, generation } => {
                self.group(group).pass_over(member, *generation);
                return false;
            }
            GroupEvent::GenerationFormed { group, generation, .. } => (group, Change::Generation(*generation)),
            GroupEvent::GroupConverted { group, .. } => (group, Change::Renumbered),
            GroupEvent::GroupRemoved { group, .. } => {
                self.group(group).offsets_removed.push(at);
                (group, Change::Renumbered)
            }
            GroupEvent::OffsetsRemoved { group, .. } | GroupEvent::OffsetsDropped { group, .. } => {
                self.group(group).offsets_removed.push(at);
                return true;
            }
            _ => return false,
        };
        self.group(name).changes.push((at, node, change));
        true
    }

    /// Returns how many facts it kept.
    pub fn on_client(&mut self, at: Duration, event: &ClientEvent) -> usize {
        match event {
            ClientEvent::PartitionsAssigned { client, group, generation, partitions } => {
                let holder = Holder { client: client.clone(), since: at };
                self.group(group).assign(&holder, *generation, partitions);
                partitions.len()
            }
            ClientEvent::PartitionsRevoked { client, group, partitions, .. }
            | ClientEvent::PartitionsLost { client, group, partitions, .. } => {
                let holders = &mut self.group(group).holders;
                holders.retain(|partition, holder| holder.client != *client || !partitions.contains(partition));
                0
            }
            _ => 0,
        }
    }

    pub fn overlaps(&self) -> impl Iterator<Item = (&str, &[Overlap])> {
        self.groups.iter().map(|(name, group)| (&**name, group.overlaps.as_slice()))
    }

    /// When a coordinator deleted or expired some of the group's offsets.
    pub fn offsets_removed(&self, group: &str) -> &[Duration] {
        self.groups.get(group).map_or(&[], |group| &group.offsets_removed)
    }

    /// Why `broker` had to refuse this member, at any moment `during` a request. What an earlier coordinator decided
    /// does not count, since it may not have been replicated.
    pub fn staleness(
        &self,
        (group, member, generation): (&str, &str, i32),
        (partition, broker): (TopicPartition, NodeId),
        during: RangeInclusive<Duration>,
    ) -> Option<String> {
        let changes = &self.groups.get(group)?.changes;
        let loaded = self.loads.get(&(partition, broker))?.iter().rfind(|at| *at <= during.end())?;
        let in_term = changes[..changes.partition_point(|(at, ..)| at <= during.end())].iter().rev();
        let mut has_joined_since = false;
        for (at, _, change) in in_term.take_while(|(at, ..)| at > loaded).filter(|(_, node, _)| *node == broker) {
            let is_earlier = at < during.start();
            match change {
                Change::Renumbered => return None,
                Change::Joined(joined) => has_joined_since |= **joined == *member,
                Change::Removed(removed) if is_earlier && !has_joined_since && **removed == *member => {
                    return Some(format!("it was removed at {}", crate::check::Moment(*at)));
                }
                Change::Generation(formed) if is_earlier && *formed > generation => {
                    return Some(format!("generation {formed} was formed at {}", crate::check::Moment(*at)));
                }
                Change::Generation(_) if is_earlier => return None,
                _ => {}
            }
        }
        None
    }

    fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.into()).or_default()
    }
}

impl Group {
    fn remove(&mut self, member: &str) {
        match self.clients.get(member) {
            Some(client) => drop(self.removed.insert(client.clone())),
            // It replaced a static member, and nobody has said whose it is.
            None => {
                self.removed.extend(self.clients.values().cloned());
                self.holders.clear();
            }
        }
        self.holders.retain(|_, holder| !self.removed.contains(holder.client.as_str()));
    }

    fn pass_over(&mut self, member: &str, generation: i32) {
        if let Some(client) = self.clients.get(member) {
            self.absent.insert(client.clone(), generation);
            self.holders.retain(|_, holder| *holder.client != **client);
        }
    }

    fn assign(&mut self, holder: &Holder, generation: i32, partitions: &[TopicPartition]) {
        let client = holder.client.as_str();
        let is_outdated = self.absent.get(client).is_some_and(|missed| generation < *missed);
        if is_outdated || self.removed.contains(client) || !self.clients.values().any(|known| **known == *client) {
            return;
        }
        for partition in partitions {
            let rival = self.holders.insert(partition.clone(), holder.clone()).filter(|first| first.client != client);
            let overlap = |first| Overlap { partition: partition.clone(), first, second: holder.clone() };
            self.overlaps.extend(rival.map(overlap));
        }
    }
}
