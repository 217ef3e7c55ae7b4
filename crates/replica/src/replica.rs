//! One broker's part in one partition.
//!
//! A [`Replica`] holds no records. It is told how the log grows and what the controller has decided, and says who
//! may write, what is committed and when a write may be acknowledged.

use std::cmp::Ordering;

use klamm_events::{FollowerView, LogView, ReplicaEvent, ReplicaView};
use klamm_host::Instant;
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset, TopicId, TopicPartition};

use crate::Assignment;
use crate::cleaning::Cleaning;
use crate::leader::Leadership;

/// What a write waits for before it is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acks {
    /// The leader has it, on disk if `flush.messages` says so. Writes with acks=0 are admitted alike.
    Leader,
    /// It is below the high watermark.
    All,
}

#[derive(Clone, Debug)]
pub struct Replica {
    pub(crate) me: NodeId,
    pub(crate) name: TopicPartition,
    topic_id: TopicId,
    pub(crate) assignment: Assignment,
    pub(crate) leadership: Option<Leadership>,
    pub(crate) log_end: Offset,
    /// How far this replica vouches for its log: `log_end`, except while `flush.messages` awaits an fsync.
    pub(crate) stored_end: Offset,
    /// The log must be synced up to here before `stored_end` may follow `log_end` again.
    pub(crate) flush_owed: Option<Offset>,
    pub(crate) high_watermark: Offset,
    pub(crate) cleaning: Cleaning,
    pub(crate) events: Vec<ReplicaEvent>,
}

impl Replica {
    /// `high_watermark` is the last one saved, which may be past a log that a crash has shortened.
    pub fn new(me: NodeId, name: TopicPartition, topic_id: TopicId, log_end: Offset, high_watermark: Offset) -> Self {
        Self {
            me,
            name,
            topic_id,
            assignment: Assignment::UNKNOWN,
            leadership: None,
            log_end,
            stored_end: log_end,
            flush_owed: None,
            high_watermark: high_watermark.min(log_end),
            cleaning: Cleaning::default(),
            events: Vec::new(),
        }
    }

    pub fn is_leader(&self) -> bool {
        self.leadership.is_some()
    }

    pub fn me(&self) -> NodeId {
        self.me
    }

    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// The epoch in which this replica leads, if it does.
    pub fn leading_epoch(&self) -> Option<LeaderEpoch> {
        self.is_leader().then_some(self.assignment.leader_epoch)
    }

    pub fn high_watermark(&self) -> Offset {
        self.high_watermark
    }

    pub fn owes_flush(&self) -> bool {
        self.flush_owed.is_some()
    }

    /// What has happened since the last call.
    pub fn take_events(&mut self) -> Vec<ReplicaEvent> {
        std::mem::take(&mut self.events)
    }

    /// Adopts the controller's decision.
    pub fn assign(&mut self, mut new: Assignment, now: Instant) {
        let old = &self.assignment;
        if new.partition_epoch < old.partition_epoch {
            // The answer to our own proposal has overtaken the metadata log.
            (new.partition_epoch, new.isr) = (old.partition_epoch, old.isr.clone());
        }
        let was_frozen = self.is_leader() && old.is_under_min_isr();
        let (partition, epoch) = (self.name.clone(), new.leader_epoch);
        if new.leader_epoch != old.leader_epoch || new.leader != old.leader {
            self.leadership = (new.leader == Some(self.me)).then(|| Leadership::new(self.log_end));
            self.events.push(match self.leadership {
                Some(_) => {
                    ReplicaEvent::BecameLeader { partition, topic_id: self.topic_id, epoch, log_end: self.log_end }
                }
                None => ReplicaEvent::BecameFollower { partition, epoch, leader: new.leader },
            });
        }
        self.assignment = new;
        let Some(leadership) = &mut self.leadership else { return };
        leadership.open.take_if(|open| open.proposal.partition_epoch < self.assignment.partition_epoch);
        leadership.track(self.me, &self.assignment, now);
        self.advance_high_watermark(now);
        self.report_freeze(was_frozen);
    }

    fn report_freeze(&mut self, was_frozen: bool) {
        let (partition, assignment) = (self.name.clone(), &self.assignment);
        match (was_frozen, assignment.is_under_min_isr()) {
            (false, true) => self.events.push(ReplicaEvent::UnderMinIsr {
                partition,
                isr: assignment.isr.clone(),
                min_isr: assignment.effective_min_isr(),
                high_watermark: self.high_watermark,
            }),
            (true, false) => self.events.push(ReplicaEvent::BackAtMinIsr { partition, isr: assignment.isr.clone() }),
            _ => {}
        }
    }

    /// The partition has been deleted or moved away, or the broker is stopping.
    pub fn retire(&mut self) {
        (self.leadership, self.assignment.leader) = (None, None);
    }

    /// Checks the leader epoch that a request names, if it names one.
    pub fn check_epoch(&self, claimed: LeaderEpoch) -> Result<(), ErrorCode> {
        match claimed.known().map(|claimed| claimed.cmp(&self.assignment.leader_epoch)) {
            Some(Ordering::Less) => Err(ErrorCode::FencedLeaderEpoch),
            Some(Ordering::Greater) => Err(ErrorCode::UnknownLeaderEpoch),
            Some(Ordering::Equal) | None => Ok(()),
        }
    }

    /// Checks a request that only the leader may answer.
    pub fn check_leader(&self, claimed: LeaderEpoch) -> Result<LeaderEpoch, ErrorCode> {
        self.check_epoch(claimed)?;
        self.leading_epoch().ok_or(ErrorCode::NotLeaderOrFollower)
    }

    /// A new leader's high watermark may trail one that consumers have already seen (KIP-207).
    pub fn is_high_watermark_current(&self) -> bool {
        self.leadership.as_ref().is_some_and(|leadership| self.high_watermark >= leadership.epoch_start)
    }

    /// Whether a write may be appended, and with which epoch.
    pub fn admit(&self, acks: Acks) -> Result<LeaderEpoch, ErrorCode> {
        let epoch = self.check_leader(LeaderEpoch::NONE)?;
        if acks == Acks::All && self.assignment.is_under_min_isr() {
            return Err(ErrorCode::NotEnoughReplicas);
        }
        Ok(epoch)
    }

    /// The fate of a write that ends at `end`, once it has one. The caller asks again after every change, so a write
    /// never outlives the leadership that admitted it.
    pub fn outcome(&self, end: Offset, acks: Acks) -> Option<Result<(), ErrorCode>> {
        let Some(leadership) = &self.leadership else { return Some(Err(ErrorCode::NotLeaderOrFollower)) };
        match acks {
            Acks::Leader => (self.stored_end >= end).then_some(Ok(())),
            Acks::All if self.high_watermark < end => None,
            Acks::All => {
                let holders = self.assignment.isr.len() + usize::from(leadership.joining().is_some());
                let enough = holders >= self.assignment.effective_min_isr();
                Some(if enough { Ok(()) } else { Err(ErrorCode::NotEnoughReplicasAfterAppend) })
            }
        }
    }

    /// The log now ends at `end`. With `must_flush`, the new records count only once they are synced.
    pub fn appended(&mut self, end: Offset, must_flush: bool, now: Instant) {
        assert!(end >= self.log_end, "an append shortened the log");
        self.log_end = end;
        if must_flush {
            self.flush_owed = Some(end);
        } else if self.flush_owed.is_none() {
            self.stored_end = end;
            self.advance_high_watermark(now);
        }
    }

    /// Everything below `synced` is on disk.
    pub fn flushed(&mut self, synced: Offset, now: Instant) {
        self.flush_owed.take_if(|owed| *owed <= synced);
        self.stored_end = if self.flush_owed.is_some() { self.stored_end.max(synced) } else { self.log_end };
        self.advance_high_watermark(now);
    }

    pub fn view(&self, log: LogView, last_stable: Offset) -> ReplicaView {
        let followers = self.leadership.iter().flat_map(|leadership| &leadership.followers);
        ReplicaView {
            partition: self.name.clone(),
            topic_id: self.topic_id,
            leader: self.assignment.leader,
            leader_epoch: self.assignment.leader_epoch,
            replicas: self.assignment.replicas.iter().map(|member| member.id).collect(),
            isr: self.assignment.isr.clone(),
            min_isr: self.assignment.effective_min_isr(),
            high_watermark: self.high_watermark,
            last_stable,
            followers: followers
                .map(|follower| FollowerView { id: follower.id, log_end: follower.log_end() })
                .collect(),
            log,
        }
    }
}
