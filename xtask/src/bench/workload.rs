//! The loads that are measured. One more row in [`WORKLOADS`] is warmed, sampled, reported and judged like the rest.

use bytes::BytesMut;
use klamm_wire::Timestamp;
use klamm_wire::batch::{BatchBuilder, Codec, NewRecord, Producer};

/// Idempotent producers with acks=all, which send as fast as they are answered.
#[derive(Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: &'static str,
    pub record_bytes: usize,
    /// A batch takes as many records as fit, and at least one.
    pub batch_bytes: usize,
    pub partitions: usize,
    /// Each is a producer of its own, and writes to one partition.
    pub connections: usize,
    /// The requests of one connection that may wait for their replies.
    pub in_flight: usize,
}

const SMALL_RECORDS: Workload =
    Workload { name: "100B", record_bytes: 100, batch_bytes: 16 << 10, partitions: 6, connections: 6, in_flight: 5 };

pub const WORKLOADS: &[Workload] = &[SMALL_RECORDS, Workload { name: "1KiB", record_bytes: 1 << 10, ..SMALL_RECORDS }];

/// The write that ends the timing of a launch.
pub const FIRST_WRITE: Workload =
    Workload { name: "first", batch_bytes: 0, partitions: 1, connections: 1, ..SMALL_RECORDS };

impl Workload {
    /// Its one batch, which is sent again and again with a new sequence.
    pub fn batch(&self, producer: Producer, timestamp: Timestamp) -> BytesMut {
        let value: Vec<u8> = (b'a'..=b'z').cycle().take(self.record_bytes).collect();
        let record = NewRecord { timestamp, value: Some(&value), ..NewRecord::default() };
        let mut builder = BatchBuilder::new(Codec::None);
        while builder.is_empty() || builder.size_with(&record) <= self.batch_bytes {
            builder.push(&record);
        }
        builder.finish(producer)
    }
}
