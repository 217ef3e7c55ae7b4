//! What a partition knows of transactions: which hold readers back, and which were aborted.

use std::collections::{BTreeSet, VecDeque};

use klamm_wire::{Offset, ProducerId};
use serde::{Deserialize, Serialize};

/// The transactions whose fate a `read_committed` reader may not know yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Undecided {
    /// Where each open one begins.
    open: BTreeSet<Offset>,
    /// Where each ended one begins, and its marker, in the order of the markers, until that is committed.
    ending: VecDeque<(Offset, Offset)>,
}

impl Undecided {
    pub fn begin(&mut self, first: Offset) {
        self.open.insert(first);
    }

    pub fn end(&mut self, first: Offset, marker: Offset) {
        self.open.remove(&first);
        self.ending.push_back((first, marker));
    }

    pub fn first_open(&self) -> Option<Offset> {
        self.open.first().copied()
    }

    pub fn last_stable(&self, high_watermark: Offset) -> Offset {
        let ending = self.ending.iter().rev().take_while(|(_, marker)| *marker >= high_watermark);
        ending.map(|(first, _)| *first).chain(self.first_open()).fold(high_watermark, Offset::min)
    }

    pub fn settle(&mut self, high_watermark: Offset) {
        while self.ending.pop_front_if(|(_, marker)| *marker < high_watermark).is_some() {}
    }
}

/// A transaction whose records readers must drop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aborted {
    pub producer: ProducerId,
    pub first_offset: Offset,
    pub marker_offset: Offset,
    /// No transaction that is aborted later begins below this.
    pub(crate) later_begin_at: Offset,
}

/// A log's aborted transactions, in the order of their markers. Each takes 32 bytes for as long as its marker is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AbortedIndex(VecDeque<Aborted>);

impl AbortedIndex {
    pub fn push(&mut self, aborted: Aborted) {
        self.0.push_back(aborted);
    }

    /// Those that overlap `from..to`.
    pub fn between(&self, from: Offset, to: Offset) -> impl Iterator<Item = &Aborted> {
        let candidates = self.0.range(self.0.partition_point(|aborted| aborted.marker_offset < from)..);
        let mut may_overlap = from < to;
        candidates
            .take_while(move |aborted| std::mem::replace(&mut may_overlap, aborted.later_begin_at < to))
            .filter(move |aborted| aborted.first_offset < to)
    }

    pub fn truncate_start(&mut self, start: Offset) {
        self.0.drain(..self.0.partition_point(|aborted| aborted.marker_offset < start));
    }

    pub fn truncate_end(&mut self, end: Offset) {
        self.0.truncate(self.0.partition_point(|aborted| aborted.marker_offset < end));
    }

    /// An entry must not outlive its marker: a reader would go on dropping that producer's records.
    pub fn retain(&mut self, keep: impl FnMut(&Aborted) -> bool) {
        self.0.retain(keep);
    }
}
