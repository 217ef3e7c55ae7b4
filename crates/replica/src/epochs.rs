//! Which leader wrote which part of a log (KIP-101).
//!
//! Two replicas that hold a record of the same epoch at the same offset agree on everything before it, so this
//! history is all that a follower needs to find where it diverged from its leader.

use klamm_wire::{LeaderEpoch, Offset};
use serde::{Deserialize, Serialize};

/// The first offset of each leader epoch. Epochs and offsets both rise strictly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochHistory {
    starts: Vec<(LeaderEpoch, Offset)>,
}

/// An epoch, and the offset after its last record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochEnd {
    pub epoch: LeaderEpoch,
    pub end: Offset,
}

impl EpochHistory {
    /// Notes that `epoch` writes at `offset`, the end of the log. An epoch that wrote nothing is forgotten.
    pub fn assign(&mut self, epoch: LeaderEpoch, offset: Offset) {
        if epoch.known().is_none() {
            return;
        }
        while self.starts.pop_if(|&mut (latest, start)| latest > epoch || start >= offset).is_some() {}
        if self.latest() != Some(epoch) {
            self.starts.push((epoch, offset));
        }
    }

    pub fn latest(&self) -> Option<LeaderEpoch> {
        self.starts.last().map(|&(epoch, _)| epoch)
    }

    pub fn start_of(&self, epoch: LeaderEpoch) -> Option<Offset> {
        let found = self.starts.binary_search_by_key(&epoch, |&(epoch, _)| epoch).ok()?;
        Some(self.starts[found].1)
    }

    pub fn epoch_of(&self, offset: Offset) -> Option<LeaderEpoch> {
        let later = self.starts.partition_point(|&(_, start)| start <= offset);
        self.starts[..later].last().map(|&(epoch, _)| epoch)
    }

    /// The largest epoch that is not above `requested`, and where it ends. An epoch from before the history ends
    /// where the history begins. `None` for an epoch from after it.
    pub fn end_of(&self, requested: LeaderEpoch, log_end: Offset) -> Option<EpochEnd> {
        if requested.known()? == self.latest()? {
            return Some(EpochEnd { epoch: requested, end: log_end });
        }
        let later = self.starts.partition_point(|&(epoch, _)| epoch <= requested);
        let &(_, end) = self.starts.get(later)?;
        Some(EpochEnd { epoch: self.starts[..later].last().map_or(requested, |&(epoch, _)| epoch), end })
    }

    /// Forgets the epochs that begin at or after `end`.
    pub fn truncate_end(&mut self, end: Offset) {
        self.starts.retain(|&(_, start)| start < end);
    }

    /// Forgets what lies before `start`. The epoch that holds `start` now begins there.
    pub fn truncate_start(&mut self, start: Offset) {
        if let Some(holder) = self.starts.iter().rposition(|&(_, first)| first <= start) {
            self.starts.drain(..holder);
            self.starts[0].1 = start;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(starts: &[(i32, i64)]) -> EpochHistory {
        let mut history = EpochHistory::default();
        starts.iter().for_each(|&(epoch, offset)| history.assign(LeaderEpoch(epoch), Offset(offset)));
        history
    }

    #[test]
    fn an_epoch_ends_where_the_next_known_one_begins() {
        let history = history(&[(2, 10), (2, 15), (4, 20), (7, 30)]);
        let end_of = |epoch| history.end_of(LeaderEpoch(epoch), Offset(35)).map(|found| (found.epoch.0, found.end.0));
        assert_eq!([-1, 8].map(end_of), [None, None]);
        assert_eq!([1, 2, 3, 4, 6, 7].map(end_of), [(1, 10), (2, 20), (2, 20), (4, 30), (4, 30), (7, 35)].map(Some));
        assert_eq!(EpochHistory::default().end_of(LeaderEpoch(0), Offset(0)), None);
    }

    #[test]
    fn an_offset_belongs_to_the_last_epoch_that_began_by_then() {
        let history = history(&[(2, 10), (4, 20)]);
        let epoch_of = |offset| history.epoch_of(Offset(offset)).map(|epoch| epoch.0);
        assert_eq!([9, 10, 19, 20].map(epoch_of), [None, Some(2), Some(2), Some(4)]);
        assert_eq!([3, 4].map(|epoch| history.start_of(LeaderEpoch(epoch))), [None, Some(Offset(20))]);
    }

    #[test]
    fn an_epoch_that_wrote_nothing_gives_way() {
        assert_eq!(history(&[(1, 0), (2, 5), (3, 5)]).starts, history(&[(1, 0), (3, 5)]).starts);
        assert_eq!(history(&[(1, 0), (5, 5), (1, 5)]).starts, [(LeaderEpoch(1), Offset(0))]);
        assert_eq!(history(&[(-1, 0)]).latest(), None);
    }

    #[test]
    fn truncation_keeps_the_epochs_of_the_records_that_stay() {
        let mut cut = history(&[(1, 0), (2, 10), (3, 20), (4, 30)]);
        cut.truncate_end(Offset(30));
        cut.truncate_start(Offset(15));
        assert_eq!(cut, history(&[(2, 15), (3, 20)]));
        cut.truncate_start(Offset(3));
        assert_eq!(cut, history(&[(2, 15), (3, 20)]));
    }
}
