//! One decision about one group: what it may know, and what it has yielded so far.

use std::time::Duration;

use klamm_events::GroupEvent;
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_shard::{Context, Effects, Record, Token};
use klamm_wire::{ErrorCode, ProducerId, Timestamp};

use crate::classic::Checkpoint;
use crate::draft::Step;
use crate::records::{GroupRecord, OffsetRecord};
use crate::removal::Erasure;
use crate::{Adjustable, EndTransaction, GroupId, Groups, Join, Reply, Settings, StreamsTerms};

/// How long a write that no client will repeat waits after the log has refused it.
pub(crate) const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Turn<'a> {
    pub group: GroupId,
    pub settings: &'a Settings,
    pub image: &'a Image,
    pub now: Instant,
    pub calendar: Timestamp,
    random: &'a mut dyn FnMut() -> u128,
    effects: Effects<Groups>,
}

/// A decision that is waiting to learn whether its records reached the log.
#[derive(Debug)]
pub struct Write(pub(crate) Waiting);

#[derive(Debug)]
pub(crate) enum Waiting {
    /// `replies` are from the first half of the decision, and rest on its records too.
    Group {
        group: GroupId,
        purpose: Purpose,
        replies: Vec<(Token, Result<Reply, ErrorCode>)>,
    },
    Marker(Token, EndTransaction),
}

#[derive(Debug)]
pub(crate) enum Purpose {
    Checkpoint(Checkpoint),
    Commit {
        token: Token,
        codes: Vec<ErrorCode>,
        records: Vec<OffsetRecord>,
        transaction: Option<ProducerId>,
    },
    DropOffsets(Vec<OffsetRecord>),
    Erase(Box<Erasure>),
    Step(Box<Step>),
    /// An empty consumer-protocol or streams group is deleted, so that this join can begin a classic one.
    MakeWay(Token, Box<Join>),
    Downgrade(Box<GroupRecord>),
}

impl<'a> Turn<'a> {
    pub fn new<'b: 'a>(group: GroupId, settings: &'a Settings, image: &'a Image, context: Context<'b>) -> Self {
        let Context { now, calendar, random } = context;
        Self { group, settings, image, now, calendar, random, effects: Effects::default() }
    }

    pub fn random(&mut self) -> u128 {
        (self.random)()
    }

    pub fn session_timeout(&self) -> Duration {
        session_timeout(&self.group, self.settings, self.image)
    }

    pub fn heartbeat_interval(&self) -> Duration {
        adjusted(self.settings.consumer.heartbeat_interval, "consumer.heartbeat.interval.ms", &self.group, self.image)
    }

    pub fn assignment_interval(&self) -> Duration {
        adjusted(self.settings.consumer.assignment_interval, "consumer.assignment.interval.ms", &self.group, self.image)
    }

    pub fn streams(&self) -> StreamsTerms {
        self.settings.streams.of(&self.group, self.image)
    }

    /// Whether less than `span` has passed. A time in the future is from a coordinator whose clock was ahead.
    pub fn is_within(&self, span: Duration, since: Timestamp) -> bool {
        u128::try_from(self.calendar.0.saturating_sub(since.0)).is_ok_and(|age_ms| age_ms < span.as_millis())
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
        let waiting = Waiting::Group { group: self.group.clone(), purpose, replies: Vec::new() };
        self.effects.write = Some((records, Write(waiting)));
    }

    pub fn finish(mut self) -> Effects<Groups> {
        if let Some((_, Write(Waiting::Group { replies, .. }))) = &mut self.effects.write {
            *replies = std::mem::take(&mut self.effects.replies);
        }
        self.effects
    }
}

/// The session of a group's consumer-protocol members.
pub(crate) fn session_timeout(group: &str, settings: &Settings, image: &Image) -> Duration {
    adjusted(settings.consumer.session_timeout, "consumer.session.timeout.ms", group, image)
}

fn adjusted(setting: Adjustable, key: &str, group: &str, image: &Image) -> Duration {
    setting.given(image.group_configs(group).and_then(|configs| configs.get(key)))
}
