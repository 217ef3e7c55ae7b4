//! How a follower keeps its log a prefix of its leader's: it says where its log ends and in which epoch, and the
//! leader either sends what follows or says where the two logs part (KIP-101, KIP-595).

use klamm_events::ReplicaEvent;
use klamm_wire::cleaned::Cleaned;
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset};

use crate::{EpochEnd, EpochHistory, Replica};

/// Where a follower stood when it fetched. A reply counts only while it still stands there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub leader: NodeId,
    pub leader_epoch: LeaderEpoch,
    pub offset: Offset,
    /// The epoch of the last record held.
    pub last_epoch: Option<LeaderEpoch>,
    pub log_start: Offset,
    /// How far its log is compacted.
    pub clean: Offset,
}

/// A leader's answer for one partition.
#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub error: ErrorCode,
    pub diverging: Option<EpochEnd>,
    pub log_start: Offset,
    /// The base offset of the first batch sent.
    pub first_offset: Option<Offset>,
    pub cleaned: Cleaned,
}

/// What a follower does with an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Append the batches, if there are any, then call [`Replica::learn_high_watermark`] and
    /// [`Replica::learn_cleaned`].
    Append,
    TruncateTo(Offset),
    /// Empty the log, and go on from this offset.
    RestartAt(Offset),
    /// Ask again after a while.
    Wait,
}

/// Where a fetcher's log parts from this one, if its `last_epoch` and `offset` show that it does.
pub fn divergence(
    epochs: &EpochHistory,
    log_end: Offset,
    last_epoch: LeaderEpoch,
    offset: Offset,
) -> Result<Option<EpochEnd>, ErrorCode> {
    let ours = epochs.end_of(last_epoch, log_end).ok_or(ErrorCode::OffsetOutOfRange)?;
    Ok((ours.epoch < last_epoch || ours.end < offset).then_some(ours))
}

impl Replica {
    /// `None` unless this replica has a leader to follow.
    pub fn position(&self, epochs: &EpochHistory, log_start: Offset) -> Option<Position> {
        Some(Position {
            leader: self.assignment.leader.filter(|&leader| leader != self.me)?,
            leader_epoch: self.assignment.leader_epoch,
            offset: self.log_end,
            last_epoch: epochs.epoch_of(self.log_end + -1).filter(|_| log_start < self.log_end),
            log_start,
            clean: self.cleaning.own,
        })
    }

    /// Whether a reply to a fetch from `asked` still counts.
    pub fn stands_at(&self, asked: &Position) -> bool {
        let now = (self.assignment.leader, self.assignment.leader_epoch, self.log_end);
        now == (Some(asked.leader), asked.leader_epoch, asked.offset)
    }

    /// Judges the answer to a fetch from `asked`, where this replica must still stand.
    pub fn step(&self, asked: &Position, answer: &Answer, epochs: &EpochHistory) -> Step {
        assert!(self.stands_at(asked), "a stale answer was not dropped");
        match *answer {
            // A log that overlaps the leader's is told where it diverges, so this one has nothing to keep.
            Answer { error: ErrorCode::OffsetOutOfRange, log_start, .. } if log_start.known().is_some() => {
                Step::RestartAt(log_start)
            }
            Answer { error, .. } if error != ErrorCode::None => Step::Wait,
            Answer { diverging: Some(theirs), .. } => {
                let ours = epochs.end_of(theirs.epoch, self.log_end).map_or(self.log_end, |ours| ours.end);
                Step::TruncateTo(theirs.end.min(ours))
            }
            Answer { cleaned, log_start, .. } if self.is_left_behind(cleaned) => Step::RestartAt(log_start),
            // The log start lies inside a batch, and batches are copied whole.
            Answer { first_offset: Some(first), .. } if first < self.log_end => match asked.last_epoch {
                None => Step::RestartAt(first),
                Some(_) => Step::TruncateTo(first),
            },
            Answer { .. } => Step::Append,
        }
    }

    /// The leader's high watermark, from an answer that showed no divergence.
    pub fn learn_high_watermark(&mut self, leaders: Offset) {
        self.high_watermark = self.high_watermark.max(leaders.min(self.log_end));
    }

    /// `step` has cut or emptied the log, which now runs from `start` to `end`.
    pub fn rewound(&mut self, asked: &Position, step: Step, start: Offset, end: Offset) {
        assert!(self.stands_at(asked), "only a follower truncates, and only for its present leader");
        let (partition, leader, old_end) = (self.name.clone(), asked.leader, self.log_end);
        self.events.push(match step {
            Step::RestartAt(at) => ReplicaEvent::Restarted { partition, leader, at, old_end },
            _ => ReplicaEvent::Truncated { partition, leader, from: end, old_end, high_watermark: self.high_watermark },
        });
        self.log_end = end;
        self.cleaning.rewind(start, end);
        self.stored_end = self.stored_end.clamp(start, end);
        self.flush_owed = self.flush_owed.map(|owed| owed.min(end));
        self.high_watermark = self.high_watermark.clamp(start, end);
    }
}
