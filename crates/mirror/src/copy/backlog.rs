//! One partition's share of a fetch, packed into batches for the target. No record costs an allocation.

use std::collections::BTreeSet;

use bytes::{Buf, Bytes};
use klamm_wire::batch::{Batch, BatchBuilder, BatchError, Codec, HEADER_SIZE, NewRecord, Outcome, Records};
use klamm_wire::{Offset, ProducerId};

use crate::formats::LARGEST_OFFSET;
use crate::progress::{Cursor, Manifest};

#[derive(Debug)]
pub(crate) struct Backlog {
    /// From the first batch that is not wholly packed. It may end in a part of one.
    rest: Bytes,
    /// The records of that batch, once they have been checked and decompressed.
    open: Option<Records<'static>>,
    /// About how large they are, if they were compressed.
    inflated: usize,
    /// How much the flow had fetched when `rest` came, while that is a part of the whole reply and keeps it in memory.
    shared_since: Option<u64>,
    /// Where the aborted transactions ahead begin, last first.
    aborted: Vec<(Offset, ProducerId)>,
    /// The producers whose present transaction is aborted.
    aborting: BTreeSet<ProducerId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    /// Before compression. A batch's first record may exceed it.
    pub most_bytes: usize,
    pub codec: Codec,
    pub checks_crcs: bool,
    pub offset_lag_max: i64,
}

struct Packer {
    packing: Packing,
    builder: BatchBuilder,
    manifest: Manifest,
    last_sync: Offset,
}

impl Backlog {
    /// `None` unless there is a whole batch, or a damaged one.
    pub fn new(batches: Bytes, mut aborted: Vec<(Offset, ProducerId)>) -> Option<Self> {
        aborted.sort_by(|one, other| other.cmp(one));
        let (open, inflated, shared_since, aborting) = Default::default();
        let backlog = Self { rest: batches, open, inflated, shared_since, aborted, aborting };
        (!backlog.is_spent()).then_some(backlog)
    }

    pub fn size(&self) -> usize {
        self.rest.len()
    }

    /// The memory that a half packed batch takes beside [`Self::size`].
    pub fn inflated(&self) -> usize {
        self.inflated
    }

    /// Notes how many bytes the flow has fetched by now.
    pub fn on_fetched(&mut self, fetched: u64) {
        self.shared_since = Some(fetched);
    }

    /// Lets go of its reply, if that came before the flow had fetched so much.
    pub fn detach_if_before(&mut self, fetched: u64) {
        if self.shared_since.take_if(|since| *since < fetched).is_some() {
            self.rest = Bytes::copy_from_slice(&self.rest);
            self.open.take_if(|_| self.inflated == 0);
        }
    }

    pub fn is_spent(&self) -> bool {
        matches!(Batch::parse(&self.rest), Err(BatchError::Truncated { .. }))
    }

    /// The next batch, which is empty if nothing on the way is to be copied. Damage ends a batch, and is the error of
    /// the call after that.
    pub fn pack(
        &mut self,
        from: Cursor,
        last_sync: Offset,
        packing: Packing,
    ) -> Result<(BatchBuilder, Manifest), BatchError> {
        let builder = BatchBuilder::with_capacity(packing.codec, packing.most_bytes.min(self.size() + HEADER_SIZE));
        let mut packer =
            Packer { packing, builder, manifest: Manifest { end: from, ..Manifest::default() }, last_sync };
        while !self.is_spent() {
            match self.pack_batch(&mut packer) {
                Ok(true) => {}
                Err(error) if packer.manifest.end == from => return Err(error),
                Ok(false) | Err(_) => break,
            }
        }
        Ok((packer.builder, packer.manifest))
    }

    /// Says whether the source's batch is done with.
    fn pack_batch(&mut self, packer: &mut Packer) -> Result<bool, BatchError> {
        let batch = Batch::parse(&self.rest)?;
        let end = Cursor { offset: batch.next_offset(), epoch: batch.leader_epoch().known() };
        if !packer.builder.is_empty() && end.epoch != packer.manifest.end.epoch {
            return Ok(false);
        }
        if self.open.is_none() && packer.packing.checks_crcs {
            batch.check_crc()?;
        }
        // The checksum does not cover the base offset.
        if end.offset.0 > LARGEST_OFFSET {
            return Err(BatchError::Record { index: 0, reason: "its offset is too large" });
        }
        while let Some((_, producer)) = self.aborted.pop_if(|(first, _)| *first < end.offset) {
            self.aborting.insert(producer);
        }
        if batch.is_control() {
            if batch.marker()?.is_some_and(|marker| marker.outcome == Outcome::Abort) {
                self.aborting.remove(&batch.producer_id());
            }
        } else if !(batch.is_transactional() && self.aborting.contains(&batch.producer_id())) {
            let records = self.open.take().map_or_else(|| Records::shared(&self.rest), Ok)?;
            let inflated = std::mem::take(&mut self.inflated);
            if !packer.take(&records, end)? {
                let is_new = inflated == 0 && batch.codec()? != Codec::None;
                self.inflated = if is_new { size_of_records(&records) } else { inflated };
                self.open = Some(records);
                return Ok(false);
            }
        }
        if end.offset > packer.manifest.end.offset {
            packer.manifest.end = end;
        }
        self.rest.advance(batch.size());
        Ok(true)
    }
}

fn size_of_records(records: &Records<'_>) -> usize {
    const LEAST: usize = 7;
    let length = |part: Option<&[u8]>| part.map_or(0, <[u8]>::len);
    let sizes = records.iter().flatten().map(|record| {
        let headers = record.headers.iter().map(|header| 2 + header.key.len() + length(header.value));
        LEAST + length(record.key) + length(record.value) + headers.sum::<usize>()
    });
    sizes.sum()
}

impl Packer {
    /// Says whether there was room for all that were left.
    fn take(&mut self, records: &Records<'_>, end: Cursor) -> Result<bool, BatchError> {
        let Self { packing, builder, manifest, last_sync } = self;
        let mut headers = Vec::new();
        for (index, record) in (0..).zip(records) {
            let record = record?;
            if record.offset < manifest.end.offset {
                continue;
            }
            if record.offset >= end.offset {
                return Err(BatchError::Record { index, reason: "its offset is past the end of the batch" });
            }
            headers.clear();
            headers.extend(record.headers.iter());
            let copy =
                NewRecord { timestamp: record.timestamp, key: record.key, value: record.value, headers: &headers };
            if builder.is_empty() {
                manifest.span = (record.offset, record.offset);
            } else if builder.size_with(&copy) > packing.most_bytes {
                return Ok(false);
            }
            if record.offset - manifest.span.1 > 1 || record.offset - *last_sync > packing.offset_lag_max {
                manifest.due.push((manifest.records, record.offset));
                *last_sync = record.offset;
            }
            builder.push(&copy);
            (manifest.records, manifest.span.1) = (manifest.records + 1, record.offset);
            manifest.end = Cursor { offset: record.offset.next(), epoch: end.epoch };
        }
        Ok(true)
    }
}
