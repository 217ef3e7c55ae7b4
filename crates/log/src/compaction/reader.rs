//! Reading a segment for compaction, which stops at damage: that may hide another record's tombstone or marker.

use klamm_wire::Offset;
use klamm_wire::batch::{Batch, BatchError, Header};

use super::swap::Licence;
use crate::error::Result;
use crate::segment::Segment;
use crate::walk::Walk;

pub(super) struct Reader<'a> {
    licence: &'a Licence,
    segment: &'a Segment,
    pub walk: Walk<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(licence: &'a Licence, segment: &'a Segment) -> Result<Self> {
        let walk = Walk::through_all(&licence.folder, licence.era, segment)?;
        match walk.next_damage() {
            Some(damage) => Err(segment.damaged(&licence.folder, damage.from.offset, damage.to.offset)),
            None => Ok(Self { licence, segment, walk }),
        }
    }

    pub fn next_header(&mut self, below: Offset) -> Result<Option<Header>> {
        self.licence.check()?;
        let header = self.walk.next_batch(below)?;
        // A batch that reaches past its segment was damaged after the segment was verified.
        let at = self.walk.at.border.offset;
        if header.is_none() && at < self.segment.end() && below >= self.segment.end() || at > self.segment.end() {
            return Err(self.segment.damaged(&self.licence.folder, at.min(self.segment.end()), self.segment.end()));
        }
        Ok(header)
    }

    /// The bytes of the batch that [`Self::next_header`] just gave, and what `look` makes of it.
    pub fn with_batch<T>(
        &mut self,
        header: &Header,
        look: impl FnOnce(&Batch<'_>) -> std::result::Result<T, BatchError>,
    ) -> Result<(&[u8], T)> {
        let bytes = self.walk.bytes_of(header)?;
        // A batch that is remade gets a new checksum, which would hide damage.
        let seen = Batch::parse(bytes).and_then(|batch| batch.check_crc().and_then(|()| look(&batch)));
        let damaged = |_| self.segment.damaged(&self.licence.folder, header.base_offset(), header.next_offset());
        Ok((bytes, seen.map_err(damaged)?))
    }
}
