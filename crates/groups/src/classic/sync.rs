//! SyncGroup: the leader's assignment goes to the log, and then to the members.

use klamm_events::{GroupEvent, RebalanceReason};
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use super::roster::{Parked, Standing};
use super::{Checkpoint, ClassicGroup, Phase};
use crate::turn::Turn;
use crate::{Reply, SyncAssignment, Synced};

impl ClassicGroup {
    pub fn sync(&mut self, token: Token, sync: SyncAssignment, turn: &mut Turn<'_>) {
        if let Err(code) = self.admit_sync(&sync) {
            return turn.answer(token, Err(code));
        }
        let id = &sync.identity.member;
        self.roster.set_standing(id, Standing::Synced);
        if self.phase != Phase::Completing {
            self.roster.heard_from(id, turn.now);
            return turn.answer(token, Ok(self.synced(id)));
        }
        if let Some(superseded) = self.roster.park(id, Some(Parked::Sync(token))) {
            turn.answer(superseded.token(), Err(ErrorCode::RebalanceInProgress));
        }
        if self.is_leader(id) {
            self.roster.assign(sync.assignments);
            self.write_checkpoint(Checkpoint::Assignment, turn);
        }
    }

    fn admit_sync(&self, sync: &SyncAssignment) -> Result<(), ErrorCode> {
        self.verify(&sync.identity, sync.generation)?;
        if sync.protocol_type.as_ref().is_some_and(|claimed| *claimed != self.protocol_type)
            || (sync.protocol.is_some() && self.protocol.is_some() && sync.protocol != self.protocol)
        {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        if self.is_joining() { Err(ErrorCode::RebalanceInProgress) } else { Ok(()) }
    }

    pub(super) fn assignment_stored(&mut self, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        self.answer_syncs(outcome, turn);
        if outcome.is_err() {
            self.roster.assign(Vec::new());
            return self.rebalance(RebalanceReason::AssignmentNotStored, turn);
        }
        self.enter(Phase::Stable, self.deadline, turn);
        let (generation, members) = (self.generation, self.roster.count());
        turn.report(|group| GroupEvent::GroupStabilised { group, generation, members });
    }

    pub(super) fn answer_syncs(&mut self, outcome: Result<(), ErrorCode>, turn: &mut Turn<'_>) {
        for id in self.roster.ids_where(|member| matches!(member.parked, Some(Parked::Sync(_)))) {
            if let Some(parked) = self.roster.park(&id, None) {
                turn.answer(parked.token(), outcome.map(|()| self.synced(&id)));
            }
            self.roster.heard_from(&id, turn.now);
        }
    }

    fn synced(&self, id: &str) -> Reply {
        Reply::SyncAssignment(Synced {
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol_name(),
            assignment: self.roster.get(id).map(|member| member.assignment.clone()).unwrap_or_default(),
        })
    }
}
