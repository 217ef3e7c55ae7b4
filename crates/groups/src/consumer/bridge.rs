//! Classic members of a consumer-protocol group, while an application moves from one protocol to the other.
//!
//! Such a member's generation is its member epoch. A heartbeat tells it to rejoin when it has a step to take, the join
//! takes the step, and the sync tells it the result. It never leads, and never waits for another member.

use std::sync::Arc;

use klamm_events::Departure;
use klamm_wire::ErrorCode;
use klamm_wire::consumer_protocol::PROTOCOL_TYPE;

use super::convert::{encode_assignment, profile_of};
use super::member::Member;
use super::{ClassicProfile, Draft, Progress, Timer};
use crate::classic::{check, new_member_id};
use crate::{
    Heartbeat, Identity, Join, JoinOutcome, Joined, Leave, MAX_STRING_BYTES, MemberId, Protocol, Reply, SyncAssignment,
    Synced,
};

impl Draft<'_, '_> {
    pub fn classic_join(&mut self, mut join: Join) -> Result<JoinOutcome, ErrorCode> {
        check(&mut join, self.turn)?;
        let migration = self.turn.settings.consumer.migration;
        if !migration.upgrade && !migration.downgrade {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        self.check_room_for(&join.identity).map_err(|refused| refused.code)?;
        if *join.protocol_type != *PROTOCOL_TYPE || !join.protocols.iter().any(|it| self.group.all_offer(&it.name)) {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        let Identity { member: mut id, instance } = join.identity.clone();
        let (protocol, is_new) = (join.protocols[0].name.clone(), id.is_empty());
        if id.len() > MAX_STRING_BYTES {
            return Err(ErrorCode::UnknownMemberId);
        } else if is_new {
            id = new_member_id(instance.as_deref().unwrap_or(&join.client.id), self.turn.random());
        } else if instance.is_some() {
            self.verify(&join.identity).map_err(|refused| refused.code)?;
        }
        if is_new && instance.is_none() && join.accepts_id_first {
            return Ok(JoinOutcome::IdRequired(id));
        }

        let rebalance_timeout = join.rebalance_timeout.unwrap_or(join.session_timeout);
        let classic = ClassicProfile { session_timeout: join.session_timeout, protocols: join.protocols };
        let (mut profile, owned) = profile_of(classic, join.client, rebalance_timeout, self.turn.image)
            .ok_or(ErrorCode::InconsistentGroupProtocol)?;
        if let Some(old) = instance.as_ref().filter(|_| is_new).and_then(|it| self.group.instances.get(it)).cloned() {
            self.replace(&old, &id);
        }
        profile.instance = instance.or_else(|| self.group.members.get(&id)?.profile.instance.clone());
        self.serve(&id, profile, Some(&owned)).map_err(|refused| refused.code)?;
        self.group.timers.cancel(&id, Timer::Join);
        self.group.timers.set(&id, Timer::Sync, self.turn.now + rebalance_timeout);
        Ok(JoinOutcome::Joined(Joined {
            generation: self.group.members[&id].holding.epoch,
            member: id,
            protocol_type: join.protocol_type,
            protocol,
            leader: MemberId::default(),
            skip_assignment: false,
            members: Vec::new(),
        }))
    }

    pub fn classic_sync(&mut self, sync: &SyncAssignment) -> Result<Reply, ErrorCode> {
        let (Member { holding, .. }, protocol) = self.verify_classic(&sync.identity, sync.generation)?;
        if sync.protocol_type.as_deref().is_some_and(|claimed| claimed != PROTOCOL_TYPE)
            || sync.protocol.as_ref().is_some_and(|claimed| *claimed != protocol.name)
        {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        let id = &sync.identity.member;
        // A member that is to give up partitions learns which from this reply.
        if holding.epoch != self.group.target_epoch && holding.progress != Progress::Revoking {
            return Err(self.ask_to_rejoin(id));
        }
        self.group.timers.cancel(id, Timer::Sync);
        self.heard_from(id);
        let assignment = encode_assignment(holding.assigned.keys(), &protocol, self.turn.image);
        Ok(Reply::SyncAssignment(Synced { protocol_type: PROTOCOL_TYPE.into(), protocol: protocol.name, assignment }))
    }

    pub fn classic_heartbeat(&mut self, heartbeat: &Heartbeat) -> Result<Reply, ErrorCode> {
        let (Member { holding, .. }, _) = self.verify_classic(&heartbeat.identity, heartbeat.generation)?;
        let id = &heartbeat.identity.member;
        self.heard_from(id);
        // There may be no other kind of member left to prompt these.
        self.review(None);
        self.retarget();
        let is_held_up = || {
            let mut target = self.group.targets.get(id).into_iter().flat_map(|target| target.iter());
            target.any(|partition| self.group.owners.get(partition).is_some_and(|owner| owner != id))
        };
        let has_step = match holding.progress {
            _ if holding.epoch != self.group.target_epoch => true,
            Progress::Stable => false,
            Progress::Revoking => true,
            Progress::Awaiting => !is_held_up(),
        };
        if has_step { Err(self.ask_to_rejoin(id)) } else { Ok(Reply::Heartbeat(())) }
    }

    /// LeaveGroup is also how an operator removes a member of either kind.
    pub fn classic_leave(&mut self, leave: Leave) -> Reply {
        let mut remove = |(mut identity, note): (Identity, _)| {
            if let Some(instance) = identity.instance.as_ref().filter(|_| identity.member.is_empty()) {
                identity.member = self.group.instances.get(instance).cloned().unwrap_or_default();
            }
            self.verify(&identity).map(|_| self.remove(&identity.member, Departure::Left { note }))
        };
        Reply::Leave(
            leave.members.into_iter().map(|it| remove(it).map_or_else(|it| it.code, |()| ErrorCode::None)).collect(),
        )
    }

    /// The member, and the protocol that it was told the group speaks.
    fn verify_classic(&self, identity: &Identity, generation: i32) -> Result<(Member, Protocol), ErrorCode> {
        let member = self.verify(identity).map_err(|refused| refused.code)?;
        let protocols = member.profile.classic.as_ref().map(|classic| &classic.protocols);
        let protocol = protocols.and_then(|it| it.first()).ok_or(ErrorCode::UnknownMemberId)?.clone();
        if generation == member.holding.epoch { Ok((member, protocol)) } else { Err(ErrorCode::IllegalGeneration) }
    }

    fn ask_to_rejoin(&mut self, id: &MemberId) -> ErrorCode {
        let profile = Arc::clone(&self.group.members[id].profile);
        self.group.timers.set_unless_running(id, Timer::Join, self.turn.now + profile.rebalance_timeout);
        ErrorCode::RebalanceInProgress
    }
}
