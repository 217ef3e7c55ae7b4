//! The classic membership protocol: members join, one of them shares out the work, and the rest fetch their share.
//!
//! As in Kafka, the log holds a checkpoint of the group: one when an assignment is accepted, when a static member is
//! replaced, and when the last member goes. A rebalance in progress lives in memory alone, and a new coordinator
//! starts from the last checkpoint. No member learns of an assignment that is not in the log.

mod join;
mod rebalance;
mod roster;
mod show;
mod sync;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use join::{check, new_member_id};
use klamm_events::{Departure, GroupEvent, RebalanceReason};
use klamm_host::Instant;
use klamm_shard::Token;
use klamm_wire::{ErrorCode, Timestamp};
use roster::{Member, Roster, Standing};

use crate::records::{GroupRecord, MemberRecord};
use crate::turn::{RETRY_DELAY, Turn};
use crate::{Heartbeat, Identity, Leave, MemberId, Protocol, Reply, Settings};

#[derive(Debug, Default)]
pub(crate) struct ClassicGroup {
    phase: Phase,
    /// When the phase has gone on for long enough. Each phase says what happens then.
    deadline: Option<Instant>,
    changed_at: Timestamp,
    generation: i32,
    /// Empty until the first member joins, and kept when the last one goes.
    protocol_type: Arc<str>,
    protocol: Option<Arc<str>>,
    leader: Option<MemberId>,
    roster: Roster,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    /// At the deadline, a checkpoint that the log refused is tried again.
    #[default]
    Empty,
    /// The first rebalance of an empty group, which waits for more members even when all have joined (KIP-134).
    /// At the deadline it waits again if there were `newcomers`, for at most `remaining` in all.
    Gathering { remaining: Duration, newcomers: bool },
    /// Joins are parked. At the deadline, the group goes on without those that are missing.
    Preparing,
    /// Syncs are parked until the leader's comes. At the deadline, members that have sent none are removed.
    Completing,
    /// The deadline of `Completing` runs on.
    Stable,
    /// Stable, but loaded without a leader or with more members than are now allowed. At the deadline it rebalances.
    Overdue,
}

/// Why a checkpoint is being written.
#[derive(Debug)]
pub(crate) enum Checkpoint {
    Assignment,
    Emptiness,
    Replacement(Box<join::Replacement>),
}

impl ClassicGroup {
    pub fn restored(record: GroupRecord) -> Self {
        let mut roster = Roster::default();
        for member in record.members {
            let name = record.protocol.clone().unwrap_or_default();
            roster.insert(Member {
                identity: member.identity,
                client: member.client,
                session_timeout: member.session_timeout,
                rebalance_timeout: member.rebalance_timeout,
                protocols: vec![Protocol { name, metadata: member.subscription }],
                assignment: member.assignment,
                parked: None,
                standing: Standing::Synced,
            });
        }
        let GroupRecord { protocol_type, generation, protocol, leader, changed_at, .. } = record;
        let phase = if roster.count() == 0 { Phase::Empty } else { Phase::Stable };
        Self { phase, deadline: None, changed_at, generation, protocol_type, protocol, leader, roster }
    }

    /// Gives each restored member a whole session in which to find its new coordinator.
    pub fn start(&mut self, now: Instant, settings: &Settings) {
        for id in self.roster.ids_where(|_| true) {
            self.roster.heard_from(&id, now);
        }
        if self.roster.count() > settings.member_limit() || (self.phase == Phase::Stable && self.leader.is_none()) {
            (self.phase, self.deadline) = (Phase::Overdue, Some(now));
        }
    }

    pub fn is_vacant(&self) -> bool {
        self.phase == Phase::Empty && self.generation == 0 && self.roster.pending_count() == 0
    }

    /// Whether member ids have been handed out that may yet be used.
    pub fn expects_members(&self) -> bool {
        self.roster.pending_count() > 0
    }

    /// Sends those who wait back to join again, since the group now speaks the consumer protocol.
    pub fn dissolve(self, turn: &mut Turn<'_>) {
        for parked in self.roster.iter().filter_map(|member| member.parked) {
            turn.answer(parked.token(), Err(ErrorCode::RebalanceInProgress));
        }
    }

    fn enter(&mut self, phase: Phase, deadline: Option<Instant>, turn: &Turn<'_>) {
        (self.phase, self.deadline, self.changed_at) = (phase, deadline, turn.calendar);
    }

    fn is_joining(&self) -> bool {
        matches!(self.phase, Phase::Gathering { .. } | Phase::Preparing)
    }

    fn is_leader(&self, id: &str) -> bool {
        self.leader.as_deref() == Some(id)
    }

    fn protocol_name(&self) -> Arc<str> {
        self.protocol.clone().unwrap_or_default()
    }

    fn verify(&self, identity: &Identity, generation: i32) -> Result<(), ErrorCode> {
        self.roster.verify(identity)?;
        if generation == self.generation { Ok(()) } else { Err(ErrorCode::IllegalGeneration) }
    }

    pub fn heartbeat(&mut self, token: Token, heartbeat: &Heartbeat, turn: &mut Turn<'_>) {
        let reply = self.verify(&heartbeat.identity, heartbeat.generation).and_then(|()| {
            self.roster.heard_from(&heartbeat.identity.member, turn.now);
            if self.is_joining() { Err(ErrorCode::RebalanceInProgress) } else { Ok(Reply::Heartbeat(())) }
        });
        turn.answer(token, reply);
    }

    /// Members may commit while joins are collected, so that they can save their work before they give it up.
    pub fn admit_commit(&mut self, identity: &Identity, generation: i32, now: Instant) -> Result<(), ErrorCode> {
        if generation < 0 && self.phase == Phase::Empty {
            return Ok(());
        }
        self.verify(identity, generation)?;
        if self.phase == Phase::Completing {
            return Err(ErrorCode::RebalanceInProgress);
        }
        self.roster.heard_from(&identity.member, now);
        Ok(())
    }

    /// A producer need not say for which member it commits (KIP-447), and a rebalance does not hold it up.
    pub fn admit_transactional_commit(&self, identity: &Identity, generation: i32) -> Result<(), ErrorCode> {
        if generation < 0 && (self.phase == Phase::Empty || *identity == Identity::default()) {
            return Ok(());
        }
        self.verify(identity, generation)
    }

    pub fn leave(&mut self, token: Token, leave: Leave, turn: &mut Turn<'_>) {
        let mut reason = None;
        let mut codes = Vec::new();
        for (identity, note) in leave.members {
            let found = self.find_leaver(identity);
            codes.push(found.as_ref().err().copied().unwrap_or(ErrorCode::None));
            if let Ok(id) = found {
                reason.get_or_insert(self.remove(&id, Departure::Left { note }, turn));
            }
        }
        turn.answer(token, Ok(Reply::Leave(codes)));
        if let Some(reason) = reason {
            self.after_removal(reason, turn);
        }
    }

    fn find_leaver(&self, identity: Identity) -> Result<MemberId, ErrorCode> {
        match &identity.instance {
            Some(instance) if identity.member.is_empty() => {
                self.roster.holder_of(instance).cloned().ok_or(ErrorCode::UnknownMemberId)
            }
            _ if self.roster.is_pending(&identity.member) => Ok(identity.member),
            _ => self.roster.verify(&identity).map(|member| member.identity.member.clone()),
        }
    }

    /// Removes a member or a pending id, and returns that as a reason for [`Self::after_removal`].
    fn remove(&mut self, id: &MemberId, departure: Departure, turn: &mut Turn<'_>) -> RebalanceReason {
        if let Some(member) = self.roster.remove(id) {
            if let Some(parked) = member.parked {
                turn.answer(parked.token(), Err(ErrorCode::UnknownMemberId));
            }
            turn.report(|group| GroupEvent::MemberRemoved { group, member: id.clone(), reason: departure.clone() });
            self.leader.take_if(|leader| leader == id);
        }
        RebalanceReason::MemberRemoved { member: id.clone(), departure }
    }

    fn after_removal(&mut self, reason: RebalanceReason, turn: &mut Turn<'_>) {
        if self.phase != Phase::Empty {
            self.rebalance(reason, turn);
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline.into_iter().chain(self.roster.next_expiry().map(|(at, _)| *at)).min()
    }

    /// Acts on the earliest deadline.
    pub fn expire(&mut self, turn: &mut Turn<'_>) {
        match self.roster.next_expiry().cloned() {
            Some((at, id)) if self.deadline.is_none_or(|deadline| at < deadline) => self.session_expired(&id, turn),
            _ => self.phase_expired(turn),
        }
    }

    fn session_expired(&mut self, id: &MemberId, turn: &mut Turn<'_>) {
        let departure = match self.roster.get(id) {
            None => {
                self.roster.remove(id);
                return self.complete_join_if_ready(turn);
            }
            Some(member) if member.standing == Standing::New => Departure::JoinExpired,
            // A client sends no heartbeats while it waits. Its session starts again when it is answered.
            Some(member) if member.parked.is_some() => return self.roster.set_expiry(id, None),
            Some(member) => Departure::SessionExpired { timeout_ms: member.session_timeout.as_millis() as u64 },
        };
        let reason = self.remove(id, departure, turn);
        self.after_removal(reason, turn);
    }

    fn write_checkpoint(&self, checkpoint: Checkpoint, turn: &mut Turn<'_>) {
        let protocol = self.protocol_name();
        let members = self.roster.iter().map(|member| MemberRecord {
            identity: member.identity.clone(),
            client: member.client.clone(),
            rebalance_timeout: member.rebalance_timeout,
            session_timeout: member.session_timeout,
            subscription: member.metadata(&protocol),
            assignment: member.assignment.clone(),
        });
        let record = GroupRecord {
            protocol_type: self.protocol_type.clone(),
            generation: self.generation,
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            changed_at: self.changed_at,
            members: members.collect(),
        };
        turn.write_checkpoint(&record, checkpoint);
    }

    pub fn checkpointed(&mut self, checkpoint: Checkpoint, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        match checkpoint {
            Checkpoint::Assignment => self.assignment_stored(outcome, turn),
            Checkpoint::Replacement(replacement) => self.replacement_stored(*replacement, outcome, turn),
            Checkpoint::Emptiness => self.deadline = outcome.is_err().then(|| turn.now + RETRY_DELAY),
        }
    }
}
