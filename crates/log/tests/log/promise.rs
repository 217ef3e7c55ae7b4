//! What a log may look like after a crash.

use klamm_log::Log;
use klamm_wire::Offset;

use crate::harness::{header, read_all};

#[derive(Clone, Debug, Default)]
pub struct Promise {
    /// Those before the start too.
    pub batches: Vec<Vec<u8>>,
    pub start: Offset,
    pub durable_start: Offset,
    pub flushed: Offset,
    pub end: Offset,
}

impl Promise {
    pub fn between(&self, start: Offset, end: Offset) -> Vec<Vec<u8>> {
        let is_inside = |batch: &&Vec<u8>| header(batch).next_offset() > start && header(batch).base_offset() < end;
        self.batches.iter().filter(is_inside).filter(|_| start < end).cloned().collect()
    }

    pub fn is_kept_by(&self, log: &Log) -> bool {
        let (start, end) = (log.start_offset(), log.end_offset());
        (self.durable_start..=self.start).contains(&start)
            && (self.flushed..=self.end).contains(&end)
            && read_all(log) == self.between(start, end)
    }

    pub fn cut_at(&self, offset: Offset) -> Self {
        let holder = self.batches.iter().map(|batch| header(batch)).find(|batch| batch.next_offset() > offset);
        let end = if offset <= self.start { offset } else { holder.map_or(self.end, |batch| batch.base_offset()) };
        if end <= self.start {
            return Self::empty_at(end);
        }
        Self { batches: self.between(Offset(0), end), start: self.start, durable_start: self.start, flushed: end, end }
    }

    pub fn empty_at(end: Offset) -> Self {
        Self { batches: Vec::new(), start: end, durable_start: end, flushed: end, end }
    }
}
