//! Sequence numbers, by which a leader drops a batch that it already has and refuses one that comes too early.

use klamm_wire::batch::sequence_after;
use klamm_wire::{ProducerEpoch, ProducerId};

use crate::Outcome;

/// How many of a producer's batches a partition remembers. A retry of an older one would look out of order.
const REMEMBERED_BATCHES: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub id: ProducerId,
    pub epoch: ProducerEpoch,
}

impl Identity {
    /// Without transactions a producer raises its epoch by itself. `None` means that it needs a new id.
    pub fn bumped(self) -> Option<Self> {
        (self.epoch.0 < i16::MAX - 1).then(|| Self { epoch: self.epoch.next(), ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub identity: Identity,
    pub base_sequence: i32,
    /// How many batches came before this one under `identity`.
    ordinal: u64,
}

impl Stamp {
    /// For the rest of a batch that is split after so many records.
    pub fn after(self, records: u32) -> Self {
        Self { base_sequence: sequence_after(self.base_sequence, records.cast_signed()), ..self }
    }
}

/// One partition's numbering under one identity.
#[derive(Debug)]
pub(super) struct Sequence {
    pub identity: Identity,
    pub next: i32,
    stamped: u64,
    /// The present leader is known to hold state for us. One that holds none takes any number, even out of order.
    pub is_confirmed: bool,
    /// A numbered batch was given up, with this outcome.
    pub gap: Option<Outcome>,
    /// No batch that is still queued can get in under these numbers.
    pub is_void: bool,
}

impl Sequence {
    pub fn new(identity: Identity) -> Self {
        Self { identity, next: 0, stamped: 0, is_confirmed: false, gap: None, is_void: false }
    }

    pub fn stamp(&mut self, records: u32) -> Stamp {
        let stamp = Stamp { identity: self.identity, base_sequence: self.next, ordinal: self.stamped };
        self.next = sequence_after(self.next, records.cast_signed());
        self.stamped += 1;
        stamp
    }

    /// Whether a new batch may leave while `oldest` is unanswered.
    pub fn may_follow(&self, oldest: Stamp) -> bool {
        self.is_confirmed && self.gap.is_none() && self.stamped - oldest.ordinal < REMEMBERED_BATCHES
    }

    pub fn leave_gap(&mut self, outcome: Outcome) {
        if self.gap != Some(Outcome::Unknown) {
            self.gap = Some(outcome);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Identity = Identity { id: ProducerId(7), epoch: ProducerEpoch(0) };

    #[test]
    fn numbers_wrap_to_zero() {
        let mut sequence = Sequence { next: i32::MAX - 1, ..Sequence::new(FIRST) };
        assert_eq!([1, 3, 1].map(|records| sequence.stamp(records).base_sequence), [i32::MAX - 1, i32::MAX, 2]);
    }

    #[test]
    fn the_last_epoch_calls_for_a_new_id() {
        assert_eq!(FIRST.bumped().map(|identity| identity.epoch), Some(ProducerEpoch(1)));
        assert_eq!(Identity { epoch: ProducerEpoch(i16::MAX - 1), ..FIRST }.bumped(), None);
    }
}
