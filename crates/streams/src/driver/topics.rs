//! The driver's topics, each with one partition.

use std::collections::{BTreeMap, VecDeque};

use klamm_client::{Bytes, ConsumedRecord, Offset, TopicName, TopicPartition};

use crate::Record;

pub(super) type Raw = Record<Option<Bytes>, Option<Bytes>>;

#[derive(Default)]
pub(super) struct Topics {
    topics: BTreeMap<TopicName, Topic>,
    /// Counts the records of all topics.
    appended: u64,
}

#[derive(Default)]
struct Topic {
    end: i64,
    /// What the topology has yet to read, with the count at which each was appended.
    unread: VecDeque<(u64, ConsumedRecord)>,
    /// What the topology wrote, and the test has yet to take.
    outputs: Vec<ConsumedRecord>,
}

impl Topics {
    /// Appends a record of the test's.
    pub fn feed(&mut self, name: TopicName, record: Raw) {
        let (order, topic, record) = self.append(name, record);
        topic.unread.push_back((order, record));
    }

    /// Appends a record of the topology's.
    pub fn write(&mut self, name: TopicName, record: Raw, is_read: bool) {
        let (order, topic, record) = self.append(name, record);
        topic.unread.extend(is_read.then(|| (order, record.clone())));
        topic.outputs.push(record);
    }

    pub fn outputs(&mut self, name: &TopicName) -> &mut Vec<ConsumedRecord> {
        &mut self.topics.entry(name.clone()).or_default().outputs
    }

    pub fn has_unread(&self) -> bool {
        self.topics.values().any(|topic| !topic.unread.is_empty())
    }

    /// Of the first unread record of each topic, the one with the lowest time, as a task chooses among its inputs.
    pub fn next_unread(&mut self) -> Option<ConsumedRecord> {
        let queues = self.topics.values_mut().map(|topic| &mut topic.unread).filter(|queue| !queue.is_empty());
        queues.min_by_key(|queue| (queue[0].1.timestamp, queue[0].0))?.pop_front().map(|(_, record)| record)
    }

    fn append(&mut self, name: TopicName, record: Raw) -> (u64, &mut Topic, ConsumedRecord) {
        let topic = self.topics.entry(name.clone()).or_default();
        let mut raw = ConsumedRecord::new(TopicPartition::new(name, 0), Offset(topic.end), record.timestamp);
        (raw.key, raw.value, raw.headers) = (record.key, record.value, record.headers);
        topic.end += 1;
        self.appended += 1;
        (self.appended, topic, raw)
    }
}
