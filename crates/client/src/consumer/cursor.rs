//! A position, with what it takes to notice that the log behind it has changed (KIP-320).

use klamm_wire::{LeaderEpoch, Offset};

use crate::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    pub offset: Offset,
    /// The epoch of the record before `offset`.
    pub epoch: Option<LeaderEpoch>,
    /// The first offset that this consumer read in `epoch`.
    epoch_start: Option<Offset>,
    /// The leader of this epoch is known to have what was read.
    pub checked_with: Option<LeaderEpoch>,
}

/// How a leader's log compares with what was read.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Agrees,
    DivergesAt(Offset),
    /// The leader knows nothing of the cursor's epoch or any before it.
    Unrelated,
}

impl Cursor {
    pub fn at(offset: Offset, epoch: Option<LeaderEpoch>) -> Self {
        Self { offset, epoch, epoch_start: None, checked_with: None }
    }

    /// Moves past the offsets from `first` up to `next`, which were written in `epoch`.
    pub fn pass(&mut self, first: Offset, next: Offset, epoch: Option<LeaderEpoch>) {
        if epoch != self.epoch || self.epoch_start.is_none() {
            (self.epoch, self.epoch_start) = (epoch, Some(first));
        }
        self.offset = next;
    }

    /// The epoch to ask the leader of `current` about, before reading on.
    pub fn unchecked_epoch(&self, current: LeaderEpoch) -> Option<LeaderEpoch> {
        self.epoch.filter(|_| self.checked_with != Some(current))
    }

    /// Takes in the latest epoch of the leader's that is no later than the cursor's, and where that ends.
    pub fn compare(&self, epoch: LeaderEpoch, end: Offset) -> Comparison {
        if epoch.known().is_none() || end.known().is_none() {
            return Comparison::Unrelated;
        }
        // A leader that never had the cursor's epoch has none of the records that were read in it.
        let foreign_from = self.epoch_start.filter(|_| Some(epoch) < self.epoch);
        match foreign_from.map_or(end, |start| start.min(end)) {
            shared if shared < self.offset => Comparison::DivergesAt(shared),
            _ => Comparison::Agrees,
        }
    }

    pub fn position(&self) -> Position {
        Position { offset: self.offset, leader_epoch: self.epoch, metadata: String::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_diverges_where_the_last_shared_epoch_ends() {
        // Offsets 0 to 4 were read in epoch 0, and 5 to 7 in epoch 2.
        let mut cursor = Cursor::at(Offset(0), None);
        cursor.pass(Offset(0), Offset(5), Some(LeaderEpoch(0)));
        cursor.pass(Offset(5), Offset(8), Some(LeaderEpoch(2)));
        let compare = |epoch, end| cursor.compare(LeaderEpoch(epoch), Offset(end));
        assert_eq!([compare(2, 8), compare(2, 20)], [Comparison::Agrees, Comparison::Agrees]);
        assert_eq!(compare(2, 6), Comparison::DivergesAt(Offset(6)));
        assert_eq!(compare(0, 3), Comparison::DivergesAt(Offset(3)));
        assert_eq!(compare(0, 20), Comparison::DivergesAt(Offset(5)));
        assert_eq!(compare(-1, -1), Comparison::Unrelated);
    }
}
