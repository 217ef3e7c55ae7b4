//! One group's offsets: those that count, and those that wait for their transaction. They change only by applying
//! records that are in the log.
//!
//! Of two records for a partition, the later one in the log wins, whenever their transactions end. So a compacted log
//! gives the same offsets as the whole one.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::{CommittedView, GroupEvent};
use klamm_host::Instant;
use klamm_wire::batch::Outcome;
use klamm_wire::{ErrorCode, ProducerId, TopicId, TopicName, TopicPartition};

use crate::records::OffsetRecord;
use crate::turn::{Purpose, RETRY_DELAY, Turn};
use crate::{Committed, Fetched};

/// Keeps a batch of tombstones well below the default `max.message.bytes`.
const TOMBSTONE_BATCH_BYTES: usize = 128 << 10;
/// More than a tombstone needs besides its group id: the longest topic name, and the record's own fields.
const TOMBSTONE_BYTES: usize = 249 + 32;

#[derive(Debug, Default)]
pub(crate) struct Offsets {
    committed: BTreeMap<TopicPartition, Entry>,
    /// No inner map is empty.
    pending: BTreeMap<ProducerId, BTreeMap<TopicPartition, Entry>>,
    applied: u64,
    /// Topics whose offsets are still to be dropped, from `drop_at` on.
    deleted: BTreeSet<(TopicName, TopicId)>,
    drop_at: Instant,
}

#[derive(Debug)]
struct Entry {
    value: Committed,
    /// Its place among the group's records.
    order: u64,
}

impl Offsets {
    pub fn is_empty(&self) -> bool {
        self.committed.is_empty() && self.pending.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&TopicPartition, &Committed)> {
        self.committed.iter().map(|(partition, entry)| (partition, &entry.value))
    }

    /// The partitions with an offset of either kind.
    pub fn partitions(&self) -> BTreeSet<TopicPartition> {
        self.pending.values().chain([&self.committed]).flat_map(BTreeMap::keys).cloned().collect()
    }

    pub fn has(&self, partition: &TopicPartition) -> bool {
        self.committed.contains_key(partition) || self.is_pending(partition)
    }

    pub fn is_pending(&self, partition: &TopicPartition) -> bool {
        self.pending.values().any(|offsets| offsets.contains_key(partition))
    }

    pub fn apply(&mut self, OffsetRecord { partition, value }: OffsetRecord, transaction: Option<ProducerId>) {
        let Some(value) = value else {
            self.committed.remove(&partition);
            return self.pending.retain(|_, offsets| {
                offsets.remove(&partition);
                !offsets.is_empty()
            });
        };
        self.applied += 1;
        let offsets = match transaction {
            Some(producer) => self.pending.entry(producer).or_default(),
            None => &mut self.committed,
        };
        offsets.insert(partition, Entry { value, order: self.applied });
    }

    /// Returns the offsets that now count.
    pub fn end_transaction(&mut self, producer: ProducerId, outcome: Outcome) -> Vec<(TopicPartition, Committed)> {
        let offsets = self.pending.remove(&producer).filter(|_| outcome == Outcome::Commit);
        let mut counted = Vec::new();
        for (partition, entry) in offsets.into_iter().flatten() {
            if self.committed.get(&partition).is_none_or(|present| present.order < entry.order) {
                counted.push((partition.clone(), entry.value.clone()));
                self.committed.insert(partition, entry);
            }
        }
        counted
    }

    pub fn fetch(&self, partitions: Option<Vec<TopicPartition>>) -> Fetched {
        let wanted = partitions.unwrap_or_else(|| self.committed.keys().cloned().collect());
        let found =
            |partition: &TopicPartition| Some((partition.clone(), self.committed.get(partition)?.value.clone()));
        Fetched {
            committed: wanted.iter().filter_map(found).collect(),
            unstable: wanted.into_iter().filter(|partition| self.is_pending(partition)).collect(),
        }
    }

    pub fn topic_deleted(&mut self, topic: (TopicName, TopicId), now: Instant) {
        self.deleted.insert(topic);
        self.drop_at = now;
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        (!self.deleted.is_empty()).then_some(self.drop_at)
    }

    /// Writes one batch of tombstones. Offsets for a newer topic of the same name stay.
    pub fn drop_deleted(&mut self, turn: &mut Turn<'_>) {
        let Some((topic, id)) = self.deleted.first().cloned() else { return };
        let records: Vec<_> = (self.stale(&topic, id).take(tombstones_per_batch(&turn.group)))
            .map(|partition| OffsetRecord { partition: partition.clone(), value: None })
            .collect();
        if records.is_empty() {
            self.deleted.pop_first();
        } else {
            let encoded = records.iter().map(|record| record.encode(&turn.group)).collect();
            turn.write(encoded, Purpose::DropOffsets(records));
        }
    }

    pub fn dropped(&mut self, records: Vec<OffsetRecord>, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        if outcome.is_err() {
            self.drop_at = turn.now + RETRY_DELAY;
            return;
        }
        records.into_iter().for_each(|record| self.apply(record, None));
        if let Some((topic, id)) = self.deleted.first().cloned()
            && self.stale(&topic, id).next().is_none()
        {
            self.deleted.pop_first();
            turn.report(|group| GroupEvent::OffsetsDropped { group, topic });
        }
    }

    /// A tombstone would also take a pending offset with it, which may be for the newer topic.
    fn stale(&self, topic: &TopicName, id: TopicId) -> impl Iterator<Item = &TopicPartition> {
        let all = TopicPartition::new(topic.clone(), i32::MIN)..=TopicPartition::new(topic.clone(), i32::MAX);
        (self.committed.range(all))
            .filter(move |(partition, entry)| entry.value.position.topic_id == id && !self.is_pending(partition))
            .map(|(partition, _)| partition)
    }
}

pub(crate) fn tombstones_per_batch(group: &str) -> usize {
    TOMBSTONE_BATCH_BYTES / (group.len() + TOMBSTONE_BYTES)
}

pub(crate) fn shown((partition, committed): (&TopicPartition, &Committed)) -> CommittedView {
    CommittedView { partition: partition.clone(), offset: committed.position.offset }
}
