//! One partition's share of a fetch, turned into records a batch at a time.

use std::collections::BTreeSet;

use bytes::{Buf, Bytes};
use klamm_wire::batch::{Batch, BatchError, Outcome, Records};
use klamm_wire::{LeaderEpoch, Offset, ProducerId, TopicPartition};

use super::cursor::Cursor;
use super::polled::{ConsumedRecord, Header};

#[derive(Debug)]
pub(super) struct Fetched {
    /// The batches that have not been opened.
    rest: Bytes,
    /// What is left of the open batch.
    records: std::vec::IntoIter<ConsumedRecord>,
    /// Where the open batch ends, which after compaction may be past its last record.
    end: Option<(Offset, Option<LeaderEpoch>)>,
    /// The first offsets of aborted transactions that lie ahead, last first.
    aborted: Vec<(Offset, ProducerId)>,
    /// The producers whose present transaction is aborted.
    aborting: BTreeSet<ProducerId>,
    check_crcs: bool,
}

impl Fetched {
    pub fn new(batches: Bytes, mut aborted: Vec<(Offset, ProducerId)>, check_crcs: bool) -> Self {
        aborted.sort_by(|one, other| other.cmp(one));
        Self { rest: batches, records: Default::default(), end: None, aborted, aborting: BTreeSet::new(), check_crcs }
    }

    pub fn unopened_bytes(&self) -> usize {
        self.rest.len()
    }

    /// Moves records to `out` until it has `limit`, and the cursor past them. Says whether anything is left. A damaged
    /// batch gives none of its records, and the cursor stays before it.
    pub fn take(
        &mut self,
        (partition, cursor): (&TopicPartition, &mut Cursor),
        out: &mut Vec<ConsumedRecord>,
        limit: usize,
    ) -> Result<bool, BatchError> {
        loop {
            for record in self.records.by_ref().take(limit.saturating_sub(out.len())) {
                cursor.pass(record.offset, record.offset.next(), record.leader_epoch);
                out.push(record);
            }
            if self.records.len() > 0 {
                return Ok(true);
            }
            if let Some((end, epoch)) = self.end.take().filter(|&(end, _)| end > cursor.offset) {
                cursor.pass(cursor.offset, end, epoch);
            }
            let bytes = self.rest.clone();
            let batch = match Batch::parse(&bytes) {
                // A fetch may end in the middle of a batch.
                Err(BatchError::Truncated { .. }) => return Ok(false),
                _ if out.len() >= limit => return Ok(true),
                parsed => parsed?,
            };
            self.open(batch, partition, cursor.offset)?;
            self.rest.advance(batch.size());
        }
    }

    fn open(&mut self, batch: Batch<'_>, partition: &TopicPartition, from: Offset) -> Result<(), BatchError> {
        if self.check_crcs {
            batch.check_crc()?;
        }
        let leader_epoch = batch.leader_epoch().known();
        // The checksum does not cover the base offset.
        let end = batch.base_offset().0.checked_add(i64::from(batch.last_offset_delta()) + 1).map(Offset);
        let end = end.ok_or(BatchError::Record { index: 0, reason: "its offset is too large" })?;
        while let Some((_, producer)) = self.aborted.pop_if(|(first, _)| *first < end) {
            self.aborting.insert(producer);
        }
        if batch.is_control() {
            if batch.marker()?.is_some_and(|marker| marker.outcome == Outcome::Abort) {
                self.aborting.remove(&batch.producer_id());
            }
        } else if !(batch.is_transactional() && self.aborting.contains(&batch.producer_id())) {
            let (stored, mut records) = (Records::shared(&self.rest)?, Vec::new());
            let share = |part: Option<&[u8]>| part.map(|part| stored.share(part));
            for (index, record) in (0..).zip(&stored) {
                let record = record?;
                if record.offset >= end {
                    return Err(BatchError::Record { index, reason: "its offset is past the end of the batch" });
                }
                if record.offset < from {
                    continue;
                }
                let headers = (record.headers.iter())
                    .map(|it| Header { name: String::from_utf8_lossy(it.key).into_owned(), value: share(it.value) });
                records.push(ConsumedRecord {
                    partition: partition.clone(),
                    offset: record.offset,
                    leader_epoch,
                    timestamp: record.timestamp,
                    key: share(record.key),
                    value: share(record.value),
                    headers: headers.collect(),
                });
            }
            self.records = records.into_iter();
        }
        self.end = Some((end, leader_epoch));
        Ok(())
    }
}
