//! One assigned partition: where the consumer is in it, what it has fetched, and what it must ask next.
//!
//! The position moves only when the application is given records, seeks, or is told of a reset. A reply counts only if
//! it answers the question that is still open, so one that was overtaken by a seek or a new leader is dropped.

use klamm_events::{ConsumerPartitionView, ResetReason};
use klamm_host::Instant;
use klamm_settings::OffsetReset;
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicId, TopicPartition};

use super::cursor::{Comparison, Cursor};
use super::fetched::Fetched;
use super::polled::ConsumedRecord;
use crate::cluster::Route;
use crate::{Error, ErrorKind, OffsetSpec, Position};

#[derive(Debug)]
pub(super) struct Reading {
    pub partition: TopicPartition,
    pub place: Place,
    pub route: Option<Route>,
    /// The follower that the leader has sent the consumer to, and until when that holds (KIP-392).
    pub follower: Option<(NodeId, Instant)>,
    /// The number of the job whose answer is awaited.
    pub asked: Option<u64>,
    /// With the number of the job that brought it.
    pub buffer: Option<(u64, Fetched)>,
    /// For the next poll to return.
    pub error: Option<Error>,
    /// Nothing is asked before the first poll, so that the application can seek first.
    pub is_started: bool,
    pub is_paused: bool,
    pub failures: u32,
    pub last_failure: Option<Error>,
    pub not_before: Instant,
    pub committed: Option<Offset>,
    pub high_watermark: Option<Offset>,
    /// The last stable offset for a consumer that reads only what is committed, and else the high watermark.
    pub end: Option<Offset>,
    /// The position or the end has changed since the last poll.
    pub has_progress: bool,
    topic_id: Option<TopicId>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Place {
    /// Wherever the group has committed.
    Committed,
    /// Wherever the leader says.
    Named(OffsetSpec, ResetReason),
    At(Cursor),
    /// Nowhere, until the application seeks. Every poll returns the error.
    Stuck(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Committed,
    Locate(OffsetSpec),
    /// Where this epoch ends.
    Check(LeaderEpoch),
    Fetch(Offset),
}

#[derive(Debug)]
pub(super) enum Answer {
    Committed(Option<Position>),
    Located(Option<Offset>),
    EpochEnd(LeaderEpoch, Offset),
    Records {
        fetched: Option<Fetched>,
        high_watermark: Option<Offset>,
        end: Option<Offset>,
    },
    /// The leader has a follower in the consumer's rack.
    Redirected(NodeId),
    OutOfRange,
}

/// A jump of the position, to be reported.
pub(super) type Jump = Option<(Offset, ResetReason)>;

impl Reading {
    pub fn new(partition: TopicPartition) -> Self {
        Self {
            partition,
            place: Place::Committed,
            route: None,
            follower: None,
            asked: None,
            buffer: None,
            error: None,
            is_started: false,
            is_paused: false,
            failures: 0,
            last_failure: None,
            not_before: Instant::ORIGIN,
            committed: None,
            high_watermark: None,
            end: None,
            has_progress: false,
            topic_id: None,
        }
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        if let Place::At(cursor) = &self.place { Some(cursor) } else { None }
    }

    /// The broker to fetch from.
    pub fn source(&self) -> Option<NodeId> {
        self.follower.map(|(follower, _)| follower).or(self.route.map(|route| route.leader))
    }

    pub fn move_to(&mut self, place: Place) {
        (self.place, self.asked, self.buffer, self.error) = (place, None, None, None);
        (self.failures, self.not_before) = (0, Instant::ORIGIN);
    }

    pub fn on_route(&mut self, route: Option<Route>, policy: OffsetReset) -> Jump {
        if std::mem::replace(&mut self.route, route) == route || self.place == Place::Committed {
            return None;
        }
        // The old leader may never answer.
        (self.asked, self.follower, self.not_before) = (None, None, Instant::ORIGIN);
        let id = route?.topic_id;
        let is_remade = self.topic_id.replace(id).is_some_and(|old| old != id);
        if is_remade { self.diverge(Some(Offset(0)), None, policy) } else { None }
    }

    /// What to ask, time aside. `Err` says that it takes newer metadata.
    pub fn question(&self) -> Result<Option<Question>, ()> {
        if !self.is_started || self.asked.is_some() || self.buffer.is_some() || self.error.is_some() {
            return Ok(None);
        }
        Ok(Some(match (&self.place, self.route) {
            (Place::Committed, _) => Question::Committed,
            (Place::Stuck(_), _) => return Ok(None),
            (Place::At(_), _) if self.is_paused => return Ok(None),
            (_, None) => return Err(()),
            (Place::Named(spec, _), _) => Question::Locate(*spec),
            // A leader from before the cursor's epoch would call the log truncated.
            (Place::At(cursor), Some(route)) if cursor.epoch > Some(route.epoch) => return Err(()),
            (Place::At(cursor), Some(route)) => {
                cursor.unchecked_epoch(route.epoch).map_or(Question::Fetch(cursor.offset), Question::Check)
            }
        }))
    }

    pub fn on_answer(&mut self, job: u64, answer: Answer, policy: OffsetReset) -> Jump {
        (self.failures, self.last_failure) = (0, None);
        let (partition, current) = (self.partition.clone(), self.route.map(|route| route.epoch));
        self.topic_id = self.route.map(|route| route.topic_id).or(self.topic_id);
        self.has_progress |= !matches!(answer, Answer::Records { end, .. } if end.is_none() || end == self.end);
        match (answer, &mut self.place) {
            (Answer::Committed(Some(Position { offset, leader_epoch, .. })), _) => {
                (self.place, self.committed) = (Place::At(Cursor::at(offset, leader_epoch)), Some(offset));
            }
            (Answer::Committed(None), _) => {
                let message = format!("{partition} has no committed offset");
                self.reset(policy, ResetReason::NoCommittedOffset, ErrorKind::NoOffset { partition }, message);
            }
            (Answer::Located(Some(offset)), &mut Place::Named(_, reason)) => {
                self.place = Place::At(Cursor::at(offset, None));
                return Some((offset, reason));
            }
            (Answer::Located(None), Place::Named(spec @ OffsetSpec::Time(_), _)) => *spec = OffsetSpec::Latest,
            (Answer::EpochEnd(epoch, end), Place::At(cursor)) => match cursor.compare(epoch, end) {
                Comparison::Agrees => cursor.checked_with = current,
                Comparison::DivergesAt(offset) => return self.diverge(Some(offset), Some(epoch), policy),
                Comparison::Unrelated => return self.diverge(None, None, policy),
            },
            (Answer::Records { fetched, high_watermark, end }, Place::At(cursor)) => {
                cursor.checked_with = current;
                self.buffer = fetched.map(|fetched| (job, fetched));
                self.high_watermark = high_watermark.or(self.high_watermark);
                self.end = end.or(self.end);
            }
            (Answer::OutOfRange, &mut Place::At(Cursor { offset: position, .. })) => {
                let message = format!("offset {position} is outside the log of {partition}");
                let kind = ErrorKind::OffsetOutOfRange { partition, position };
                self.reset(policy, ResetReason::OutOfRange { position }, kind, message);
            }
            _ => self.error = Some(Error::unanswered(partition)),
        }
        None
    }

    /// Records before the position are gone. Reading goes on where the logs part, so that no new record is missed.
    fn diverge(&mut self, at: Option<Offset>, epoch: Option<LeaderEpoch>, policy: OffsetReset) -> Jump {
        let (position, partition) = (self.cursor()?.offset, self.partition.clone());
        let reason = ResetReason::Truncated { position };
        if let Some(offset) = at.filter(|&at| policy != OffsetReset::None || at == position) {
            self.move_to(Place::At(Cursor::at(offset, epoch)));
            return (offset != position).then_some((offset, reason));
        }
        let message = format!("the log of {partition} was truncated below offset {position}");
        self.reset(policy, reason, ErrorKind::LogTruncated { partition, position, diverges_at: at }, message);
        None
    }

    fn reset(&mut self, policy: OffsetReset, reason: ResetReason, kind: ErrorKind, message: String) {
        self.move_to(match policy {
            OffsetReset::Earliest => Place::Named(OffsetSpec::Earliest, reason),
            OffsetReset::Latest => Place::Named(OffsetSpec::Latest, reason),
            OffsetReset::None => Place::Stuck(Error::new(kind, format!("{message}, and auto.offset.reset is none"))),
        });
    }

    pub fn take_error(&mut self) -> Option<Error> {
        if let Place::Stuck(error) = &self.place { Some(error.clone()) } else { self.error.take() }
    }

    /// Gives the application records, until `out` has `limit`.
    pub fn take(&mut self, out: &mut Vec<ConsumedRecord>, limit: usize) {
        let (Some((_, fetched)), Place::At(cursor)) = (&mut self.buffer, &mut self.place) else { return };
        let before = cursor.offset;
        let taken = fetched.take((&self.partition, cursor), out, limit);
        self.has_progress |= cursor.offset != before;
        if taken != Ok(true) {
            self.buffer = None;
        }
        if let Err(error) = taken {
            let message = format!("cannot read {} at offset {}: {error}; seek past it", self.partition, cursor.offset);
            self.error = Some(Error::new(ErrorKind::Corrupt, message));
        }
    }

    pub fn view(&self) -> ConsumerPartitionView {
        ConsumerPartitionView {
            partition: self.partition.clone(),
            position: self.cursor().map(|cursor| cursor.offset),
            leader_epoch: self.cursor().and_then(|cursor| cursor.epoch),
            committed: self.committed,
            high_watermark: self.high_watermark,
            paused: self.is_paused,
            buffered_bytes: self.buffer.as_ref().map_or(0, |(_, fetched)| fetched.unopened_bytes() as u64),
        }
    }
}
