//! One group's committed offsets. They change only by applying records that are in the log.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::GroupEvent;
use klamm_host::Instant;
use klamm_wire::{ErrorCode, TopicId, TopicName, TopicPartition};

use crate::Committed;
use crate::records::OffsetRecord;
use crate::turn::{Purpose, RETRY_DELAY, Turn};

/// Keeps a batch of tombstones well below the default `max.message.bytes`.
const TOMBSTONE_BATCH_BYTES: usize = 128 << 10;
/// More than a tombstone needs besides its group id and topic name.
const TOMBSTONE_OVERHEAD_BYTES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Offsets {
    committed: BTreeMap<TopicPartition, Committed>,
    /// Topics whose offsets are still to be dropped, from `drop_at` on.
    deleted: BTreeSet<(TopicName, TopicId)>,
    drop_at: Instant,
}

impl Offsets {
    pub fn is_empty(&self) -> bool {
        self.committed.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&TopicPartition, &Committed)> {
        self.committed.iter()
    }

    pub fn apply(&mut self, record: OffsetRecord) {
        match record.value {
            Some(committed) => self.committed.insert(record.partition, committed),
            None => self.committed.remove(&record.partition),
        };
    }

    pub fn fetch(&self, partitions: Option<Vec<TopicPartition>>) -> Vec<(TopicPartition, Committed)> {
        let owned = |(partition, committed): (&TopicPartition, &Committed)| (partition.clone(), committed.clone());
        match partitions {
            Some(wanted) => wanted.iter().filter_map(|each| self.committed.get_key_value(each)).map(owned).collect(),
            None => self.iter().map(owned).collect(),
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
        let batch = TOMBSTONE_BATCH_BYTES / (turn.group.len() + topic.len() + TOMBSTONE_OVERHEAD_BYTES);
        let records: Vec<_> = (self.stale(&topic, id).take(batch))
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
        records.into_iter().for_each(|record| self.apply(record));
        if let Some((topic, id)) = self.deleted.first().cloned()
            && self.stale(&topic, id).next().is_none()
        {
            self.deleted.pop_first();
            turn.report(|group| GroupEvent::OffsetsDropped { group, topic });
        }
    }

    fn stale(&self, topic: &TopicName, id: TopicId) -> impl Iterator<Item = &TopicPartition> {
        let all = TopicPartition::new(topic.clone(), i32::MIN)..=TopicPartition::new(topic.clone(), i32::MAX);
        self.committed.range(all).filter(move |(_, it)| it.position.topic_id == id).map(|(partition, _)| partition)
    }
}
