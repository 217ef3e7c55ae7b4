//! One topic's queues, and the choice among them.

use klamm_settings::{Partitioner, ProducerSettings};
use klamm_wire::batch::NewRecord;
use klamm_wire::{TopicName, TopicPartition, partitioner};

use super::queue::Queue;
use crate::cluster::Metadata;

pub(super) struct Topic {
    name: TopicName,
    /// By partition index. A queue outlives its partition, so that its sequence never starts again unnoticed.
    pub queues: Vec<Queue>,
    /// 0 while the topic is unknown.
    pub partitions: usize,
    /// Where records without a key go for now, and how many bytes have gone there (KIP-794).
    sticky: Option<(usize, usize)>,
}

impl Topic {
    pub fn new(name: TopicName) -> Self {
        Self { name, queues: Vec::new(), partitions: 0, sticky: None }
    }

    pub fn update(&mut self, metadata: &Metadata) {
        let count = metadata.partition_count(&self.name).unwrap_or(0);
        let added = (self.queues.len() as i32..count).map(|index| TopicPartition::new(self.name.clone(), index));
        self.queues.extend(added.map(Queue::new));
        self.partitions = count as usize;
        for queue in &mut self.queues {
            queue.route = metadata.route(&queue.partition);
        }
    }

    /// The partition of a record with this key, unless it counts as having none.
    pub fn by_key(&self, key: Option<&[u8]>, settings: &ProducerSettings) -> Option<usize> {
        let (hash, key) = match settings.partitioner {
            Partitioner::Murmur2 => (partitioner::Partitioner::Murmur2, key?),
            Partitioner::Crc32 => (partitioner::Partitioner::Crc32, key.filter(|key| !key.is_empty())?),
        };
        Some(hash.partition(key, self.partitions as i32) as usize)
    }

    /// The partition of a record without a key, and whether a batch was left behind as full. The choice changes
    /// after about `batch_size` bytes, preferably where a batch ends.
    pub fn sticky(&mut self, record: &NewRecord<'_>, batch_size: usize, random: impl FnOnce() -> u64) -> (usize, bool) {
        let mut has_left_batch = false;
        if let Some((at, sent)) = self.sticky.filter(|&(at, _)| at < self.partitions) {
            let newest = self.queues[at].batches.back_mut();
            let has_room = newest.as_ref().is_some_and(|batch| batch.size_with(record).is_some());
            let size = record.value.map_or(0, <[u8]>::len) + RECORD_OVERHEAD;
            if sent == 0 || sent + size <= batch_size || has_room && sent < batch_size.saturating_mul(2) {
                return (at, false);
            }
            has_left_batch = newest.is_some_and(|batch| !std::mem::replace(&mut batch.is_due, true));
        }
        let all = 0..self.partitions;
        let mut choices: Vec<usize> = all.clone().filter(|&at| self.queues[at].route.is_some()).collect();
        if choices.is_empty() {
            choices.extend(all);
        }
        let at = choices[(random() % choices.len() as u64) as usize];
        self.sticky = Some((at, 0));
        (at, has_left_batch)
    }

    pub fn count_sticky(&mut self, bytes: usize) {
        if let Some((_, sent)) = &mut self.sticky {
            *sent += bytes;
        }
    }
}

/// The most that a record takes beside its key, value and headers.
const RECORD_OVERHEAD: usize = 21;
