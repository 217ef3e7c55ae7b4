//! A consumer's standing in its group, under any of the three protocols. It joins only from inside a poll, and only
//! after the application has been told what it has to give up or has lost.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use klamm_host::Instant;
use klamm_wire::{TopicName, TopicPartition};

use super::assignor::PartitionCounts;
use super::share::{Change, Partitions, Share};
use crate::cluster::Claim;
use crate::{Error, ErrorCode, ErrorKind};

#[derive(Debug)]
pub(super) struct Member {
    pub protocol: Protocol,
    pub subscription: Subscription,
    /// In a classic group, empty until the coordinator has given one.
    pub id: String,
    /// The member epoch, in a consumer group.
    pub generation: Option<i32>,
    /// For a classic group's leader: every topic of the group, and the partition counts that it dealt from.
    pub dealt_from: Option<(BTreeSet<TopicName>, PartitionCounts)>,
    pub share: Share,
    /// What the leader of a classic group sent with the last share.
    pub user_data: Bytes,
    /// A consumer group's coordinator should hear from the member without waiting for the next heartbeat.
    pub has_news: bool,
    phase: Phase,
    /// The application has been given a share, which may be empty, and has not given it up as a whole.
    is_assigned: bool,
    /// Why the share was lost, until a poll has announced that.
    loss: Option<String>,
    /// `None` during a poll.
    last_poll: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    /// Classic: every member gives up everything before it rejoins.
    Eager,
    /// Classic: members read on while they rejoin, give up what has to move, and rejoin once more (KIP-429).
    Cooperative,
    /// The coordinator deals, and tells each member in the replies to its heartbeats (KIP-848).
    Consumer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Subscription {
    Topics(BTreeSet<TopicName>),
    /// Matched by the coordinator.
    Pattern(String),
}

#[derive(Debug, PartialEq)]
enum Phase {
    /// Joins at the next poll.
    Outside,
    Joining,
    Inside,
    /// Still has its place, and rejoins once its share has settled.
    Outdated,
    Failed(Error),
}

/// What a poll has to do about the group.
#[derive(Debug, PartialEq)]
pub(super) enum Turn {
    Change(Change),
    AnnounceLoss(String),
    Join,
    Fail(Error),
}

impl Subscription {
    /// Empty for a pattern.
    pub fn topics(&self) -> BTreeSet<TopicName> {
        if let Self::Topics(topics) = self { topics.clone() } else { BTreeSet::new() }
    }

    fn may_cover(&self, partition: &TopicPartition) -> bool {
        if let Self::Topics(topics) = self { topics.contains(&partition.topic) } else { true }
    }
}

impl Member {
    pub fn new(protocol: Protocol, subscription: Subscription, id: String) -> Self {
        Self {
            protocol,
            subscription,
            id,
            generation: None,
            dealt_from: None,
            share: Share::default(),
            user_data: Bytes::new(),
            has_news: false,
            phase: Phase::Outside,
            is_assigned: false,
            loss: None,
            last_poll: None,
        }
    }

    /// Takes one step, from inside a poll.
    pub fn turn(&mut self) -> Option<Turn> {
        if let Some(reason) = self.loss.take() {
            return Some(Turn::AnnounceLoss(reason));
        }
        if let Some(change) = self.share.change() {
            self.is_assigned |= matches!(change, Change::TakeUp(_));
            if matches!(change, Change::LetGo(_)) {
                self.rejoin("it has let partitions go");
            }
            return Some(Turn::Change(change));
        }
        let (next, turn) = match &self.phase {
            Phase::Joining | Phase::Inside => return None,
            Phase::Outside | Phase::Outdated => (Phase::Joining, Turn::Join),
            Phase::Failed(error) => (Phase::Outside, Turn::Fail(error.clone())),
        };
        self.is_assigned &= self.protocol != Protocol::Eager;
        (self.phase, self.has_news) = (next, true);
        Some(turn)
    }

    pub fn enter_poll(&mut self) {
        self.last_poll = None;
    }

    pub fn leave_poll(&mut self, now: Instant) {
        self.last_poll = Some(now);
    }

    /// When a member that holds a place must give it up, unless the application polls.
    pub fn poll_deadline(&self, max_poll_interval: Duration) -> Instant {
        self.last_poll.filter(|_| self.holds_a_place()).map_or(Instant::NEVER, |last| last + max_poll_interval)
    }

    pub fn is_joining(&self) -> bool {
        self.phase == Phase::Joining
    }

    /// Whether the coordinator expects heartbeats.
    pub fn holds_a_place(&self) -> bool {
        matches!(self.phase, Phase::Inside | Phase::Outdated)
    }

    /// The generation, even after its partitions are let go.
    pub fn last_claim(&self) -> Option<Claim> {
        self.generation.map(|generation| Claim { member_id: self.id.clone(), generation })
    }

    /// The right to commit, which a member has only while the application owns its partitions.
    pub fn claim(&self) -> Result<Claim, Error> {
        self.last_claim().filter(|_| self.is_assigned).ok_or_else(|| {
            let reason = self.loss.as_deref().unwrap_or("it is waiting for an assignment");
            Error::new(ErrorKind::NotAMember, format!("the consumer owns no partitions, since {reason}"))
        })
    }

    pub fn subscribe(&mut self, subscription: Subscription) {
        if subscription != self.subscription {
            let reason = "the subscription changed";
            self.share.keep_only(|partition| subscription.may_cover(partition), reason);
            self.subscription = subscription;
            self.rejoin(reason);
        }
    }

    /// Ends the joining of a classic group, in which the member asked for `subscription`.
    pub fn on_joined(&mut self, subscription: &Subscription, mut partitions: Partitions) {
        if !self.is_joining() {
            return;
        }
        let is_wanted = *subscription == self.subscription && partitions.iter().all(|it| subscription.may_cover(it));
        partitions.retain(|partition| self.subscription.may_cover(partition));
        self.phase = Phase::Inside;
        self.share.grant(partitions);
        if !is_wanted {
            self.rejoin("the subscription changed");
        }
    }

    /// Takes in a consumer group's answer to a heartbeat that was sent in `sent_epoch`.
    pub fn on_heartbeat(&mut self, sent_epoch: i32, epoch: i32, assignment: Option<Partitions>) {
        if self.generation.unwrap_or(0) != sent_epoch || !(self.is_joining() || self.holds_a_place()) {
            return;
        }
        (self.generation, self.phase) = (Some(epoch), Phase::Inside);
        let Some(mut partitions) = assignment else { return };
        partitions.retain(|partition| self.subscription.may_cover(partition));
        if partitions != self.share.expected() || !self.is_assigned {
            let held = self.share.held();
            self.share.grant(partitions);
            self.has_news |= held != self.share.held();
        }
    }

    /// A failure that trying again will not mend.
    pub fn on_failed(&mut self, error: Error) {
        self.expel(&format!("its group refused it with {error}"));
        self.phase = Phase::Failed(error);
    }

    pub fn rejoin(&mut self, reason: &str) {
        if self.protocol == Protocol::Consumer {
            self.has_news = true;
        } else if self.phase == Phase::Inside {
            self.phase = Phase::Outdated;
            if self.protocol == Protocol::Eager {
                self.share.give_all_back(reason);
            }
        }
    }

    /// Takes in the error that a heartbeat or a commit got. One from an earlier generation says nothing of this one,
    /// and a member that is joining learns its standing from the join.
    pub fn on_refused(&mut self, claim: &Claim, code: ErrorCode) {
        if self.last_claim().as_ref() == Some(claim) && !self.is_joining() {
            self.on_turned_away(code);
        }
    }

    pub fn on_turned_away(&mut self, code: ErrorCode) {
        match code {
            ErrorCode::RebalanceInProgress => self.rejoin("the group is rebalancing"),
            ErrorCode::IllegalGeneration => self.expel("the group moved on to a new generation without it"),
            ErrorCode::FencedMemberEpoch => self.expel("the coordinator has fenced its epoch"),
            // The id is kept, so that rejoining fails instead of pushing the other consumer out in turn.
            ErrorCode::FencedInstanceId => self.expel("another consumer has taken its group.instance.id"),
            ErrorCode::GroupAuthorizationFailed => self.expel("it may no longer use the group"),
            ErrorCode::UnknownMemberId => drop(self.leave("the coordinator no longer knows it")),
            _ => {}
        }
    }

    /// Gives the member's place up, and returns the id to leave with.
    pub fn leave(&mut self, reason: &str) -> String {
        self.expel(reason);
        if self.protocol == Protocol::Consumer { self.id.clone() } else { std::mem::take(&mut self.id) }
    }

    fn expel(&mut self, reason: &str) {
        if std::mem::take(&mut self.is_assigned) {
            self.loss = Some(reason.to_owned());
        }
        (self.generation, self.share, self.phase) = (None, Share::default(), Phase::Outside);
    }
}
