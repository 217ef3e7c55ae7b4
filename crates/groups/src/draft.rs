//! A decision in the making: a copy of a group, changed only by the records that would store the change.

use klamm_events::GroupEvent;
use klamm_shard::{Record, Token};
use klamm_wire::ErrorCode;

use crate::consumer::ConsumerGroup;
use crate::streams::StreamsGroup;
use crate::turn::Turn;
use crate::{GroupId, MemberId, Reply};

pub(crate) struct Draft<'t, 'a, G> {
    pub group: G,
    pub turn: &'t mut Turn<'a>,
    pub records: Vec<Record>,
    events: Vec<GroupEvent>,
    pub heard_from: Option<MemberId>,
    /// Whether a member's holding has changed.
    pub has_moved: bool,
}

/// A finished draft. It takes effect if its records reach the log.
#[derive(Debug)]
pub(crate) struct Step {
    pub next: Next,
    pub records: Vec<Record>,
    pub events: Vec<GroupEvent>,
    pub heard_from: Option<MemberId>,
    pub reply: Option<(Token, Result<Reply, ErrorCode>)>,
}

#[derive(Debug)]
pub(crate) enum Next {
    Consumers(Box<ConsumerGroup>),
    Streams(Box<StreamsGroup>),
}

impl<'t, 'a, G> Draft<'t, 'a, G> {
    pub fn of(group: G, turn: &'t mut Turn<'a>) -> Self {
        Self { group, turn, records: Vec::new(), events: Vec::new(), heard_from: None, has_moved: false }
    }

    /// Begins a group in the place of one of another protocol, which `tombstones` delete.
    pub fn converting(to: &'static str, tombstones: Vec<Record>, turn: &'t mut Turn<'a>) -> Self
    where
        G: Default,
    {
        let mut draft = Self { records: tombstones, ..Self::of(G::default(), turn) };
        draft.report(|group| GroupEvent::GroupConverted { group, to });
        draft
    }

    pub fn report(&mut self, event: impl FnOnce(GroupId) -> GroupEvent) {
        self.events.push(event(self.turn.group.clone()));
    }

    pub fn into_step(self, kind: fn(Box<G>) -> Next, reply: Option<(Token, Result<Reply, ErrorCode>)>) -> Step {
        let Self { group, records, events, heard_from, .. } = self;
        Step { next: kind(Box::new(group)), records, events, heard_from, reply }
    }
}
