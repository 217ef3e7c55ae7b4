//! One decision about one group: what it may know, and what it has yielded so far.

use std::time::Duration;

use klamm_events::GroupEvent;
use klamm_host::Instant;
use klamm_wire::{ErrorCode, Timestamp};

use crate::classic::Checkpoint;
use crate::records::{GroupRecord, OffsetRecord};
use crate::shard::{Context, Effects, Record, Token};
use crate::{GroupId, Groups, Reply, Settings};

/// How long a write that no client will repeat waits after the log has refused it.
pub(crate) const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Turn<'a> {
    pub group: GroupId,
    pub settings: &'a Settings,
    pub now: Instant,
    pub calendar: Timestamp,
    random: &'a mut dyn FnMut() -> u128,
    effects: Effects<Groups>,
}

/// A decision that is waiting to learn whether its records reached the log.
#[derive(Debug)]
pub struct Write {
    pub(crate) group: GroupId,
    pub(crate) purpose: Purpose,
    /// Replies from the first half of the decision, which rest on its records too.
    pub(crate) replies: Vec<(Token, Result<Reply, ErrorCode>)>,
}

#[derive(Debug)]
pub(crate) enum Purpose {
    Checkpoint(Checkpoint),
    Commit { token: Token, codes: Vec<ErrorCode>, records: Vec<OffsetRecord> },
    DropOffsets(Vec<OffsetRecord>),
}

impl<'a> Turn<'a> {
    pub fn new<'b: 'a>(group: GroupId, settings: &'a Settings, context: Context<'b>) -> Self {
        let Context { now, calendar, random } = context;
        Self { group, settings, now, calendar, random, effects: Effects::default() }
    }

    pub fn random(&mut self) -> u128 {
        (self.random)()
    }

    pub fn answer(&mut self, token: Token, reply: Result<Reply, ErrorCode>) {
        self.effects.replies.push((token, reply));
    }

    pub fn report(&mut self, event: impl FnOnce(GroupId) -> GroupEvent) {
        self.effects.events.push(event(self.group.clone()).into());
    }

    pub fn write_checkpoint(&mut self, record: &GroupRecord, checkpoint: Checkpoint) {
        self.write(vec![record.encode(&self.group)], Purpose::Checkpoint(checkpoint));
    }

    pub fn write(&mut self, records: Vec<Record>, purpose: Purpose) {
        assert!(self.effects.write.is_none(), "a decision wrote twice");
        self.effects.write = Some((records, Write { group: self.group.clone(), purpose, replies: Vec::new() }));
    }

    pub fn finish(mut self) -> Effects<Groups> {
        if let Some((_, write)) = &mut self.effects.write {
            write.replies = std::mem::take(&mut self.effects.replies);
        }
        self.effects
    }
}
