//! What flows through a topology.

use klamm_client::{Header, Timestamp};

/// Anything that can be a key or a value. It is cloned where a stream forks.
pub trait Datum: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Datum for T {}

/// A typed record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<K, V> {
    /// Decides the partition, and which records are grouped or joined.
    pub key: K,
    /// The payload.
    pub value: V,
    /// Event time.
    pub timestamp: Timestamp,
    /// Passed on from record to record.
    pub headers: Vec<Header>,
}

impl<K, V> Record<K, V> {
    /// A record without headers.
    pub fn new(key: K, value: V, timestamp: Timestamp) -> Self {
        Self { key, value, timestamp, headers: Vec::new() }
    }

    /// The same record with another key.
    pub fn with_key<Key>(self, key: Key) -> Record<Key, V> {
        Record { key, value: self.value, timestamp: self.timestamp, headers: self.headers }
    }

    /// The same record with another value.
    pub fn with_value<Value>(self, value: Value) -> Record<K, Value> {
        Record { key: self.key, value, timestamp: self.timestamp, headers: self.headers }
    }
}
