//! From one generation to the next: collecting joins, and the deadline of each phase.

use klamm_events::{Departure, GroupEvent, RebalanceReason};
use klamm_wire::ErrorCode;

use super::roster::Standing;
use super::{Checkpoint, ClassicGroup, Phase};
use crate::turn::{RETRY_DELAY, Turn};

impl ClassicGroup {
    /// Begins a rebalance for this reason, or moves along the one that is already collecting joins.
    pub(super) fn rebalance(&mut self, reason: RebalanceReason, turn: &mut Turn<'_>) {
        if !self.is_joining() {
            turn.report(|group| GroupEvent::RebalanceBegan { group, reason });
            let timeout = self.roster.rebalance_timeout();
            if self.phase == Phase::Empty {
                let delay = turn.settings.group_initial_rebalance_delay;
                let gathering = Phase::Gathering { remaining: timeout.saturating_sub(delay), newcomers: false };
                self.enter(gathering, Some(turn.now + delay), turn);
            } else {
                self.answer_syncs(Err(ErrorCode::RebalanceInProgress), turn);
                self.enter(Phase::Preparing, Some(turn.now + timeout), turn);
            }
        }
        self.complete_join_if_ready(turn);
    }

    pub(super) fn complete_join_if_ready(&mut self, turn: &mut Turn<'_>) {
        if self.phase == Phase::Preparing && self.roster.all_joined() {
            self.complete_join(turn);
        }
    }

    pub(super) fn phase_expired(&mut self, turn: &mut Turn<'_>) {
        self.deadline = None;
        match self.phase {
            Phase::Empty => self.write_checkpoint(Checkpoint::Emptiness, turn),
            Phase::Gathering { remaining, newcomers: true } if !remaining.is_zero() => {
                let delay = turn.settings.group_initial_rebalance_delay.min(remaining);
                self.phase = Phase::Gathering { remaining: remaining - delay, newcomers: false };
                self.deadline = Some(turn.now + delay);
            }
            Phase::Gathering { .. } | Phase::Preparing => self.complete_join(turn),
            Phase::Completing | Phase::Stable => {
                let mut reason = None;
                for id in self.roster.ids_where(|member| member.standing == Standing::Unsynced) {
                    reason.get_or_insert(self.remove(&id, Departure::DidNotSync, turn));
                }
                if let Some(reason) = reason {
                    self.rebalance(reason, turn);
                }
            }
            Phase::Overdue if self.leader.is_none() => self.rebalance(RebalanceReason::Downgraded, turn),
            Phase::Overdue => self.rebalance(RebalanceReason::Oversized, turn),
        }
    }

    fn complete_join(&mut self, turn: &mut Turn<'_>) {
        // A static member keeps its place for as long as its session lasts, even if it misses a rebalance.
        for id in self.roster.ids_where(|member| !member.has_joined() && member.identity.instance.is_none()) {
            self.remove(&id, Departure::DidNotRejoin, turn);
        }
        if self.roster.count() == 0 {
            (self.generation, self.protocol, self.leader) = (self.next_generation(), None, None);
            self.enter(Phase::Empty, None, turn);
            turn.report(|group| GroupEvent::GroupEmptied { group, generation: self.generation });
            return self.write_checkpoint(Checkpoint::Emptiness, turn);
        }

        let timeout = self.roster.rebalance_timeout();
        let present = self.leader.as_ref().and_then(|leader| self.roster.get(leader));
        let Some(leader) = present.into_iter().chain(self.roster.iter()).find(|member| member.has_joined()) else {
            // Only absent static members are left. Their timeout may be zero, which must not make this spin.
            let wait = timeout.max(RETRY_DELAY);
            return self.enter(Phase::Preparing, Some(turn.now + wait), turn);
        };
        let leader = leader.identity.member.clone();
        let protocol = self.roster.elect_protocol(&leader).expect("only members that share a protocol are let in");
        (self.generation, self.protocol) = (self.next_generation(), Some(protocol.clone()));
        self.leader = Some(leader.clone());
        self.enter(Phase::Completing, Some(turn.now + timeout), turn);
        let (generation, members) = (self.generation, self.roster.count());
        turn.report(|group| GroupEvent::GenerationFormed { group, generation, protocol, leader, members });
        for member in self.roster.ids_where(|member| !member.has_joined()) {
            turn.report(|group| GroupEvent::MemberAbsent { group, member, generation });
        }

        for id in self.roster.ids_where(|_| true) {
            if let Some(parked) = self.roster.park(&id, None) {
                turn.answer(parked.token(), Ok(self.joined(&id).into()));
            }
            self.roster.set_standing(&id, Standing::Unsynced);
            self.roster.heard_from(&id, turn.now);
        }
    }

    /// Negative generations mean "none" on the wire, and 0 is a group that never had one.
    fn next_generation(&self) -> i32 {
        self.generation.checked_add(1).unwrap_or(1)
    }
}
