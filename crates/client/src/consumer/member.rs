//! A consumer's standing in a classic group, with eager rebalancing.
//!
//! Partitions change hands only inside `poll`, and a member rejoins only after the application has been told of the
//! revocation and has polled again. So what it commits in between is committed before anyone else reads on.

use std::collections::BTreeSet;
use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::{ErrorCode, TopicName, TopicPartition};

use super::assignor::PartitionCounts;
use crate::cluster::Claim;
use crate::{Error, ErrorKind};

#[derive(Debug)]
pub(super) struct Member {
    pub topics: BTreeSet<TopicName>,
    /// Empty until the coordinator has given one.
    pub id: String,
    pub generation: Option<i32>,
    /// For the group's leader: every topic of the group, and the partition counts that it dealt from.
    pub dealt_from: Option<(BTreeSet<TopicName>, PartitionCounts)>,
    phase: Phase,
    /// `None` during a poll.
    last_poll: Option<Instant>,
}

#[derive(Debug, PartialEq)]
enum Phase {
    /// Owns nothing, and joins at the next poll.
    Outside,
    Joining,
    /// The group has dealt, and the next poll takes these up.
    Granted(Vec<TopicPartition>),
    Stable,
    /// The next poll announces the revocation.
    Outdated(String),
    /// The next poll lets go.
    Revoking,
    /// The next poll announces the loss.
    Expelled(String),
    Failed(Error),
}

/// What a poll has to do about the group.
#[derive(Debug, PartialEq)]
pub(super) enum Turn {
    TakeUp(Vec<TopicPartition>),
    AnnounceRevocation(String),
    /// Commit if that is automatic, and drop the partitions.
    LetGo,
    AnnounceLoss(String),
    Join,
    Fail(Error),
}

impl Member {
    pub fn new(topics: BTreeSet<TopicName>) -> Self {
        Self { topics, id: String::new(), generation: None, dealt_from: None, phase: Phase::Outside, last_poll: None }
    }

    /// Takes one step, from inside a poll.
    pub fn turn(&mut self) -> Option<Turn> {
        let (next, turn) = match &mut self.phase {
            Phase::Joining | Phase::Stable => return None,
            Phase::Outside => (Phase::Joining, Turn::Join),
            Phase::Granted(partitions) => (Phase::Stable, Turn::TakeUp(std::mem::take(partitions))),
            Phase::Outdated(reason) => (Phase::Revoking, Turn::AnnounceRevocation(std::mem::take(reason))),
            Phase::Revoking => (Phase::Outside, Turn::LetGo),
            Phase::Expelled(reason) => (Phase::Outside, Turn::AnnounceLoss(std::mem::take(reason))),
            Phase::Failed(error) => (Phase::Outside, Turn::Fail(error.clone())),
        };
        self.phase = next;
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
        matches!(self.phase, Phase::Granted(_) | Phase::Stable | Phase::Outdated(_) | Phase::Revoking)
    }

    /// The generation, even after its partitions are let go.
    pub fn last_claim(&self) -> Option<Claim> {
        self.generation.map(|generation| Claim { member_id: self.id.clone(), generation })
    }

    /// The right to commit, which a member has only while the application owns its partitions.
    pub fn claim(&self) -> Result<Claim, Error> {
        let reason = match (&self.phase, self.last_claim()) {
            (Phase::Stable | Phase::Outdated(_) | Phase::Revoking, Some(claim)) => return Ok(claim),
            (Phase::Expelled(reason), _) => reason,
            _ => "it is waiting for an assignment",
        };
        Err(Error::new(ErrorKind::NotAMember, format!("the consumer owns no partitions, since {reason}")))
    }

    /// `topics` is what the member subscribed to when it joined.
    pub fn on_joined(&mut self, generation: i32, topics: &BTreeSet<TopicName>, partitions: Vec<TopicPartition>) {
        self.generation = Some(generation);
        let is_wanted = *topics == self.topics && partitions.iter().all(|it| topics.contains(&it.topic));
        self.phase = if is_wanted { Phase::Granted(partitions) } else { Phase::Outside };
    }

    /// A failure that trying again will not mend.
    pub fn on_join_failed(&mut self, error: Error) {
        self.phase = Phase::Failed(error);
    }

    pub fn rejoin(&mut self, reason: &str) {
        match self.phase {
            Phase::Granted(_) => self.phase = Phase::Outside,
            Phase::Stable => self.phase = Phase::Outdated(reason.to_owned()),
            _ => {}
        }
    }

    /// Takes in the error that a heartbeat or a commit got. One from an earlier generation says nothing of this one.
    pub fn on_refused(&mut self, claim: &Claim, code: ErrorCode) {
        if self.last_claim().as_ref() != Some(claim) {
            return;
        }
        match code {
            ErrorCode::RebalanceInProgress => self.rejoin("the group is rebalancing"),
            ErrorCode::IllegalGeneration => self.expel("the group moved on to a new generation without it"),
            // The id is kept, so that rejoining fails instead of pushing the other consumer out in turn.
            ErrorCode::FencedInstanceId => self.expel("another consumer has taken its group.instance.id"),
            ErrorCode::GroupAuthorizationFailed => self.expel("it may no longer use the group"),
            ErrorCode::UnknownMemberId => {
                self.id.clear();
                self.expel("the coordinator no longer knows it");
            }
            _ => {}
        }
    }

    /// Gives the member's place up, and returns the id to leave with.
    pub fn leave(&mut self, reason: &str) -> String {
        self.expel(reason);
        std::mem::take(&mut self.id)
    }

    fn expel(&mut self, reason: &str) {
        self.generation = None;
        match self.phase {
            Phase::Granted(_) => self.phase = Phase::Outside,
            Phase::Stable | Phase::Outdated(_) | Phase::Revoking => self.phase = Phase::Expelled(reason.to_owned()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted() -> Member {
        let mut member = Member::new(["t".into()].into());
        assert_eq!(member.turn(), Some(Turn::Join));
        member.id = "m".to_owned();
        member.on_joined(3, &member.topics.clone(), vec![TopicPartition::new("t", 0)]);
        member
    }

    fn stable() -> (Member, Claim) {
        let mut member = granted();
        assert_eq!(member.turn(), Some(Turn::TakeUp(vec![TopicPartition::new("t", 0)])));
        let claim = member.claim().unwrap();
        (member, claim)
    }

    #[test]
    fn the_application_can_commit_between_hearing_of_a_revocation_and_its_next_poll() {
        let (mut member, claim) = stable();
        member.on_refused(&claim, ErrorCode::RebalanceInProgress);
        assert!(matches!(member.turn(), Some(Turn::AnnounceRevocation(_))));
        assert_eq!((member.claim(), member.is_joining(), member.holds_a_place()), (Ok(claim), false, true));
        assert_eq!([member.turn(), member.turn(), member.turn()], [Some(Turn::LetGo), Some(Turn::Join), None]);
        assert!(member.claim().is_err());
    }

    #[test]
    fn an_expelled_member_cannot_commit_and_does_not_hand_over() {
        let (mut member, claim) = stable();
        member.on_refused(&claim, ErrorCode::UnknownMemberId);
        assert_eq!(member.claim().unwrap_err().kind(), &ErrorKind::NotAMember);
        assert!(matches!(member.turn(), Some(Turn::AnnounceLoss(_))));
        assert_eq!((member.turn(), member.id.as_str()), (Some(Turn::Join), ""));
    }

    #[test]
    fn a_refusal_from_an_earlier_generation_is_ignored() {
        let (mut member, claim) = stable();
        member.on_refused(&Claim { generation: 2, ..claim }, ErrorCode::IllegalGeneration);
        assert_eq!(member.turn(), None);
    }

    #[test]
    fn an_assignment_that_is_outdated_before_the_next_poll_is_never_taken_up() {
        let mut member = granted();
        member.rejoin("the subscription changed");
        assert_eq!(member.turn(), Some(Turn::Join));
        member.on_joined(4, &["other".into()].into(), vec![TopicPartition::new("other", 0)]);
        assert_eq!(member.turn(), Some(Turn::Join));
    }

    #[test]
    fn only_time_between_polls_counts_against_the_member() {
        let (mut member, _) = stable();
        let limit = Duration::from_secs(5);
        member.leave_poll(Instant::ORIGIN);
        assert_eq!(member.poll_deadline(limit), Instant::ORIGIN + limit);
        member.enter_poll();
        assert_eq!(member.poll_deadline(limit), Instant::NEVER);
    }
}
