//! The contract between a coordinator's core and the runtime that gives it a replicated log.
//!
//! A [`Shard`] is the state of one partition of an internal topic, for one leader epoch. The runtime replays the log
//! into it, starts it, and then feeds it one input at a time. The runtime promises:
//!
//! - When an input yields a write, its records are appended as one batch or not at all, and [`Shard::appended`] is
//!   the very next input. So a shard changes durable state only for records that are in the log, and never has to
//!   take any back. A write that is slow to replicate is still in the log.
//! - A reply leaves only once the high watermark has reached [`Effects::rests_on`].
//!
//! The shard promises to answer every token exactly once, for as long as it is driven.

use bytes::Bytes;
use klamm_events::{Event, View};
use klamm_host::Instant;
use klamm_wire::batch::Outcome;
use klamm_wire::{ErrorCode, Offset, ProducerId, Timestamp};

/// Names a request until it is answered, which may be in a later decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(pub u64);

/// All that a shard knows of the world.
pub struct Context<'a> {
    pub now: Instant,
    pub calendar: Timestamp,
    pub random: &'a mut dyn FnMut() -> u128,
}

/// A record of the internal topic. One without a value deletes its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: Bytes,
    pub value: Option<Bytes>,
}

/// A record of a known type that cannot be read. Loading stops, since skipping it could move a group backwards.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnreadableRecord {
    #[error("the record ends in the middle of a field")]
    Truncated,
    #[error("the record holds a string that is null, too long or not UTF-8")]
    BadString,
    #[error("the record's value has version {0}, which this release does not know")]
    UnknownVersion(i16),
    #[error("the record holds state {0}, which this release does not know")]
    UnknownState(i8),
}

/// What one decision asks of the runtime.
#[must_use]
pub struct Effects<S: Shard> {
    pub write: Option<(Vec<Record>, S::Write)>,
    pub replies: Vec<(Token, Result<S::Reply, ErrorCode>)>,
    /// The replies may reveal any record below this offset.
    pub rests_on: Offset,
    pub events: Vec<Event>,
}

impl<S: Shard> Default for Effects<S> {
    fn default() -> Self {
        Self { write: None, replies: Vec::new(), rests_on: Offset(0), events: Vec::new() }
    }
}

pub trait Shard: Sized + Send + 'static {
    type Request: Send;
    type Reply: Send;
    /// What the shard needs to finish a decision once it knows the fate of its records.
    type Write: Send;

    /// Takes in the next record of the log. Only before [`Shard::start`].
    fn replay(&mut self, record: &Record) -> Result<(), UnreadableRecord>;

    /// The same, for a record of a transaction whose marker comes later, or is yet to be written.
    fn replay_transactional(&mut self, _producer: ProducerId, record: &Record) -> Result<(), UnreadableRecord> {
        self.replay(record)
    }

    /// Compaction may have left none of the transaction's records.
    fn replay_marker(&mut self, _producer: ProducerId, _outcome: Outcome) {}

    /// The whole log has been replayed and is committed. Timeouts run from now.
    fn start(&mut self, now: Instant);

    fn handle(&mut self, token: Token, request: Self::Request, context: Context<'_>) -> Effects<Self>;

    /// `outcome` is the offset after the records, or the error for those who were waiting on them.
    fn appended(
        &mut self,
        write: Self::Write,
        outcome: Result<Offset, ErrorCode>,
        context: Context<'_>,
    ) -> Effects<Self>;

    /// When [`Shard::expire`] next has something to do.
    fn next_deadline(&self) -> Option<Instant>;

    /// Acts on the earliest deadline, if it has passed.
    fn expire(&mut self, context: Context<'_>) -> Effects<Self>;

    fn views(&self) -> Vec<View>;
}

/// One kind of request, which knows the kind of its reply.
pub trait Call<S: Shard>: Into<S::Request> {
    type Reply;

    /// Panics on the reply to another kind of request.
    fn reply(reply: S::Reply) -> Self::Reply;
}
