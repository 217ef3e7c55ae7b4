//! How the replicas of a compacted partition agree on which tombstones and markers may go.
//!
//! Each reports how far its own log is clean. Below the lowest report no replica holds a record that a tombstone or a
//! marker there still has to act on, and none can copy one from another. So that offset never has to move back.

use klamm_wire::cleaned::Cleaned;
use klamm_wire::{NodeId, Offset};

use crate::Replica;

#[derive(Clone, Debug, Default)]
pub(crate) struct Cleaning {
    /// How far this replica's log is clean.
    pub(crate) own: Offset,
    known: Cleaned,
    /// The largest [`Cleaned::everywhere`] that a leader has told, even past the end of the log.
    accepted: Offset,
    /// How far the last leader's own log had no use for tombstones and markers. What it sent from below that is clean.
    source_clean: Offset,
    /// Where the log last began anew.
    emptied_at: Offset,
}

impl Replica {
    /// What this replica's log has recorded.
    pub fn log_cleaned(&mut self, own: Offset, everywhere: Offset) {
        self.cleaning.own = own;
        self.cleaning.known.everywhere = self.cleaning.known.everywhere.max(everywhere);
    }

    /// What a follower said in the fetch that [`Self::follower_fetched`] has just taken.
    pub fn follower_cleaned(&mut self, id: NodeId, clean: Offset) {
        let followers = self.leadership.iter_mut().flat_map(|leadership| &mut leadership.followers);
        for follower in followers.filter(|follower| follower.id == id) {
            follower.clean = clean.min(follower.log_end().unwrap_or_default());
        }
    }

    /// A leader counts every assigned replica, in sync or not. One that has not reported holds everything back.
    pub fn cleaned(&mut self) -> Cleaned {
        let Cleaning { own, known, .. } = &mut self.cleaning;
        if let Some(leadership) = &self.leadership {
            let reports = leadership.followers.iter().map(|follower| follower.clean);
            known.everywhere = known.everywhere.max(reports.clone().fold(*own, Offset::min));
            known.furthest = reports.fold(*own, Offset::max);
        }
        *known
    }

    pub fn cleaned_for_followers(&mut self) -> Cleaned {
        Cleaned { by_leader: self.cleaning.own, ..self.cleaned() }
    }

    /// The leader's word, from an answer that was appended.
    pub fn learn_cleaned(&mut self, leaders: Cleaned) {
        let Cleaning { known, accepted, source_clean, .. } = &mut self.cleaning;
        *accepted = leaders.everywhere.max(*accepted);
        *source_clean = purgeable(leaders);
        *known = Cleaned { everywhere: known.everywhere.max(self.log_end.min(leaders.everywhere)), ..leaders };
    }

    /// Whether the others moved on without counting this replica, as while it was not assigned. Its records may then
    /// need tombstones and markers that it can no longer get. A copy that began later holds no such records, unless
    /// they came from a leader that had not been counted either.
    pub fn is_left_behind(&self, leaders: Cleaned) -> bool {
        let Cleaning { accepted, source_clean, emptied_at, .. } = self.cleaning;
        self.log_end != emptied_at
            && (leaders.everywhere > self.log_end.max(accepted) || purgeable(leaders) > self.log_end.max(source_clean))
    }
}

/// Below this, the leader may have removed tombstones and markers.
fn purgeable(leaders: Cleaned) -> Offset {
    leaders.everywhere.min(leaders.by_leader)
}

impl Cleaning {
    /// The log now runs from `start` to `end`.
    pub(crate) fn rewind(&mut self, start: Offset, end: Offset) {
        if start == end {
            *self = Self { emptied_at: end, ..Self::default() };
        }
        (self.own, self.known.everywhere) = (self.own.min(end), self.known.everywhere.min(end));
        (self.accepted, self.source_clean) = (self.accepted.min(end), self.source_clean.min(end));
    }
}
