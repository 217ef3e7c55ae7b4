//! Where else one record is: its original, and its copies.

use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::{Crossing, Lane, Original, Side};

/// A place that holds a record, or held it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    pub cluster: String,
    pub partition: TopicPartition,
    pub offset: Offset,
    /// When an original was first served to the mirror, or a copy arrived.
    pub at: Duration,
}

impl Crossing {
    /// The original that a side's trail, at this offset, is or was made from.
    pub(in crate::audit) fn original_of(
        &self,
        side: usize,
        partition: &TopicPartition,
        trail: usize,
        offset: Offset,
    ) -> Option<(&Lane, &Original)> {
        let copied = self.reaching(side, partition).and_then(|lane| Some((lane, lane.original_of(trail)?)));
        copied.or_else(|| {
            let lane = self.leaving(side, partition)?;
            Some((lane, lane.originals_of(trail).find(|original| original.offset == offset)?))
        })
    }
}

impl Lane {
    /// Of an original, and of the copies that the target holds.
    pub(in crate::audit) fn whereabouts(
        &self,
        original: &Original,
        sides: &[Side<'_>],
    ) -> (Whereabouts, Vec<Whereabouts>) {
        let place = |side: usize, partition: &TopicPartition, offset, at| Whereabouts {
            cluster: sides[side].name().to_owned(),
            partition: partition.clone(),
            offset,
            at,
        };
        let copies = self.held(original).filter_map(|it| Some(place(self.to, &self.target, it.offset?, it.arrived_at)));
        (place(self.from, &self.source, original.offset, original.served_at), copies.collect())
    }
}
