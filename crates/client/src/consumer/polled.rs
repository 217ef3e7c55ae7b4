//! What a consumer hands to an application.

use bytes::Bytes;
use klamm_wire::{LeaderEpoch, Offset, Timestamp, TopicPartition};

use crate::Position;

/// The result of one [`poll`](crate::Consumer::poll). It holds records or a rebalance, or neither if time ran out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Polled {
    /// In offset order within each partition.
    pub records: Vec<ConsumedRecord>,
    /// Given only to a consumer that has subscribed.
    pub rebalance: Option<Rebalance>,
}

/// A change in the partitions that a member of a group reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rebalance {
    /// A rebalance is over, and adds these, which may be none. The consumer may seek before the next poll gives their
    /// first records.
    Assigned(Vec<TopicPartition>),
    /// These are the consumer's until the next poll: finish their records and commit.
    Revoking(Vec<TopicPartition>),
    /// The consumer fell out of its group. Others may be reading these already, and it is too late to commit.
    Lost(Vec<TopicPartition>),
}

/// A record as it was read. Its bytes share the buffer that they were fetched into.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumedRecord {
    /// Where it is stored.
    pub partition: TopicPartition,
    /// Its place in the partition.
    pub offset: Offset,
    /// The epoch of the leader that wrote it.
    pub leader_epoch: Option<LeaderEpoch>,
    /// The producer's time, or the broker's if the topic uses `LogAppendTime`.
    pub timestamp: Timestamp,
    /// `None` is not the same as empty.
    pub key: Option<Bytes>,
    /// `None` in a tombstone.
    pub value: Option<Bytes>,
    /// In the order of writing. Names may repeat.
    pub headers: Vec<Header>,
}

/// One header of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// Bytes that are not UTF-8 are replaced.
    pub name: String,
    /// `None` is not the same as empty.
    pub value: Option<Bytes>,
}

impl Header {
    /// A header to pass on with a record.
    pub fn new(name: impl Into<String>, value: Option<Bytes>) -> Self {
        Self { name: name.into(), value }
    }
}

impl ConsumedRecord {
    /// For Klamm's own crates, which run without a broker in tests.
    #[doc(hidden)]
    pub fn new(partition: TopicPartition, offset: Offset, timestamp: Timestamp) -> Self {
        Self { partition, offset, leader_epoch: None, timestamp, key: None, value: None, headers: Vec::new() }
    }

    /// The value of the last header of that name.
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        self.headers.iter().rfind(|header| header.name == name)?.value.as_deref()
    }

    /// What to commit once this record is processed.
    pub fn next_position(&self) -> Position {
        Position { offset: self.offset.next(), leader_epoch: self.leader_epoch, metadata: String::new() }
    }
}

impl IntoIterator for Polled {
    type Item = ConsumedRecord;
    type IntoIter = std::vec::IntoIter<ConsumedRecord>;

    fn into_iter(self) -> Self::IntoIter {
        self.records.into_iter()
    }
}
