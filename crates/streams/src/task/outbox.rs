//! The records that a task has made, until they are handed to a producer.

use std::ops::Range;

use klamm_client::{Header, Timestamp};

use crate::store::Key;
use crate::topology::TopicId;

#[derive(Default)]
pub(crate) struct Outbox {
    /// Keys and values lie here end to end, so that a record needs no allocation.
    pub bytes: Vec<u8>,
    pub records: Vec<Outgoing>,
}

pub(crate) struct Outgoing {
    pub topic: TopicId,
    pub placement: Placement,
    pub timestamp: Timestamp,
    pub key: Option<Range<usize>>,
    pub value: Option<Range<usize>>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Where the producer puts its key.
    ByKey,
    /// Where the producer would put so many of its key's first bytes. The windows of one key stay together.
    ByPrefix(usize),
    At(i32),
}

impl Outgoing {
    /// The most that a batch of only this record takes.
    pub fn size(&self) -> usize {
        const BATCH_AND_RECORD: usize = 61 + 21;
        const HEADER: usize = 10;
        let header = |header: &Header| HEADER + header.name.len() + header.value.as_ref().map_or(0, |it| it.len());
        let length = |range: &Option<Range<usize>>| range.as_ref().map_or(0, Range::len);
        BATCH_AND_RECORD + length(&self.key) + length(&self.value) + self.headers.iter().map(header).sum::<usize>()
    }
}

impl Outbox {
    pub fn append(&mut self, bytes: Option<&[u8]>) -> Option<Range<usize>> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes?);
        Some(start..self.bytes.len())
    }

    pub fn log(
        &mut self,
        (topic, partition): (TopicId, i32),
        key: Key<'_>,
        value: Option<&[u8]>,
        timestamp: Timestamp,
    ) {
        let start = self.bytes.len();
        key.write(|part| self.bytes.extend_from_slice(part));
        let (key, value) = (Some(start..self.bytes.len()), self.append(value));
        let placement = Placement::At(partition);
        self.records.push(Outgoing { topic, placement, timestamp, key, value, headers: Vec::new() });
    }

    pub fn slice(&self, range: &Option<Range<usize>>) -> Option<&[u8]> {
        range.clone().map(|range| &self.bytes[range])
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
    }
}
