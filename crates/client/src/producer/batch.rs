//! One batch, from its first record to its verdict.

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use klamm_host::Instant;
use klamm_wire::batch::{self, BatchBuilder, Codec, NewRecord, RecordHeader};
use tokio::sync::oneshot;

use super::delivery::{Ticket, Verdict};
use super::sequence::Stamp;
use crate::Error;

pub(super) struct Batch {
    pub id: u64,
    pub created: Instant,
    pub records: u32,
    /// Its share of `buffer.memory`, which is also the most that it holds.
    pub reserved: usize,
    /// `None` while a request has it.
    pub body: Option<Body>,
    /// It waits no longer for more records.
    pub is_due: bool,
    pub not_before: Instant,
    pub attempts: u32,
    pub stamp: Option<Stamp>,
    /// An earlier attempt has an unknown outcome.
    pub may_be_written: bool,
    pub last_failure: Option<Error>,
    pub ticket: Ticket,
    verdict: oneshot::Sender<Verdict>,
}

pub(super) enum Body {
    Open(BatchBuilder),
    Sealed(Bytes),
}

impl Batch {
    pub fn new(id: u64, builder: BatchBuilder, reserved: usize, created: Instant) -> Self {
        let (verdict, ticket) = oneshot::channel();
        Self {
            id,
            created,
            records: builder.record_count().cast_unsigned(),
            reserved,
            body: Some(Body::Open(builder)),
            is_due: false,
            not_before: created,
            attempts: 0,
            stamp: None,
            may_be_written: false,
            last_failure: None,
            ticket: ticket.shared(),
            verdict,
        }
    }

    /// The size with `record`, if the batch is open and has room for it.
    pub fn size_with(&self, record: &NewRecord<'_>) -> Option<usize> {
        let Some(Body::Open(builder)) = &self.body else { return None };
        Some(builder.size_with(record)).filter(|&size| size <= self.reserved)
    }

    /// Returns by how much the batch grew, if it took the record.
    pub fn push(&mut self, record: &NewRecord<'_>) -> Option<usize> {
        let size = self.size_with(record)?;
        let Some(Body::Open(builder)) = &mut self.body else { return None };
        let growth = size - builder.size();
        builder.push(record);
        self.records += 1;
        Some(growth)
    }

    pub fn size(&self) -> usize {
        match &self.body {
            Some(Body::Open(builder)) => builder.size(),
            Some(Body::Sealed(bytes)) => bytes.len(),
            None => 0,
        }
    }

    pub fn settle(self, verdict: Verdict) {
        let _ = self.verdict.send(verdict);
    }

    /// Two batches without stamps that hold this one's records, unless it has only one.
    pub fn halves(&self, first_id: u64, codec: Codec) -> Option<[Self; 2]> {
        let (Some(Body::Sealed(bytes)), 2..) = (&self.body, self.records) else { return None };
        let records = batch::Batch::parse(bytes).ok()?.records().ok()?;
        let mut builders = [BatchBuilder::new(codec), BatchBuilder::new(codec)];
        for (index, record) in (0..).zip(&records) {
            let batch::Record { timestamp, key, value, headers, .. } = record.ok()?;
            let headers: Vec<RecordHeader<'_>> = headers.iter().collect();
            builders[usize::from(index >= self.records / 2)].push(&NewRecord {
                timestamp,
                key,
                value,
                headers: &headers,
            });
        }
        let [first, second] = builders;
        let half = |id, builder, reserved| Self { is_due: true, ..Self::new(id, builder, reserved, self.created) };
        Some([half(first_id, first, self.reserved / 2), half(first_id + 1, second, self.reserved.div_ceil(2))])
    }
}

impl Body {
    /// The bytes to send. Compression happens here, once, and away from the producer's lock.
    pub fn seal(self, stamp: Option<Stamp>, transactional: bool) -> Bytes {
        let producer = stamp.map_or(batch::Producer::NONE, |stamp| batch::Producer {
            id: stamp.identity.id,
            epoch: stamp.identity.epoch,
            base_sequence: stamp.base_sequence,
            transactional,
        });
        match self {
            Self::Open(builder) => builder.finish(producer).freeze(),
            Self::Sealed(bytes) => {
                let mut bytes = BytesMut::from(bytes);
                batch::resequence(&mut bytes, producer);
                bytes.freeze()
            }
        }
    }
}
