//! What an application hands to a producer.

use klamm_wire::Timestamp;
use klamm_wire::batch::RecordHeader;
use smallvec::SmallVec;

/// A record to send. It borrows its bytes, which [`Producer::send`](crate::Producer::send) copies into a batch.
///
/// A record without a value is a tombstone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Record<'a> {
    pub(super) topic: &'a str,
    pub(super) partition: Option<i32>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) key: Option<&'a [u8]>,
    pub(super) value: Option<&'a [u8]>,
    pub(super) headers: SmallVec<[RecordHeader<'a>; 4]>,
}

impl<'a> Record<'a> {
    /// A record for `topic`, with no key, value or headers.
    pub fn new(topic: &'a str) -> Self {
        Self { topic, partition: None, timestamp: None, key: None, value: None, headers: SmallVec::new() }
    }

    /// Records with equal keys go to the same partition.
    pub fn key(mut self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.key = Some(key.as_ref());
        self
    }

    /// Sets the payload.
    pub fn value(mut self, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.value = Some(value.as_ref());
        self
    }

    /// Adds a header. Names may repeat.
    pub fn header(mut self, name: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.headers.push(RecordHeader { key: name.as_bytes(), value: Some(value.as_ref()) });
        self
    }

    /// Adds a header whose value is null, which is not the same as empty.
    pub fn null_header(mut self, name: &'a str) -> Self {
        self.headers.push(RecordHeader { key: name.as_bytes(), value: None });
        self
    }

    /// Overrules the partitioner.
    pub fn partition(mut self, index: i32) -> Self {
        self.partition = Some(index);
        self
    }

    /// The default is the time of sending.
    pub fn timestamp(mut self, timestamp: Timestamp) -> Self {
        self.timestamp = Some(timestamp);
        self
    }
}
