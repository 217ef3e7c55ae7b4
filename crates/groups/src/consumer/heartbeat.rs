//! ConsumerGroupHeartbeat: joining, staying, pausing and leaving.

use std::sync::Arc;
use std::time::Duration;

use klamm_events::{Departure, GroupEvent};
use klamm_wire::{ErrorCode, TopicId};

use super::member::Member;
use super::{Draft, Held, Holding, Profile, Timer};
use crate::records::ConsumerRecord;
use crate::{
    ConsumerHeartbeat, Identity, Instructions, JOIN_EPOCH, LEAVE_EPOCH, MAX_STRING_BYTES, PAUSE_EPOCH, Refused,
    Settings,
};

impl Draft<'_, '_> {
    pub fn heartbeat(&mut self, mut request: ConsumerHeartbeat) -> Result<Instructions, Refused> {
        let Member { profile, holding } = match request.epoch {
            LEAVE_EPOCH | PAUSE_EPOCH => return self.leave(&request.identity, request.epoch),
            JOIN_EPOCH => self.admit(&mut request.identity)?,
            _ => self.verify_epoch(&request)?,
        };
        // A client repeats everything after an error, when it cannot know what it has missed.
        let is_full = request.rebalance_timeout.is_some()
            && request.owned.is_some()
            && (request.topics.is_some() || request.pattern.is_some());
        let before = Profile::clone(&profile);
        let profile = Profile {
            instance: request.identity.instance.or(before.instance),
            rack: request.rack.or(before.rack),
            client: request.client,
            topics: request.topics.map_or(before.topics, Arc::new),
            pattern: request.pattern.unwrap_or(before.pattern),
            rebalance_timeout: request.rebalance_timeout.unwrap_or(before.rebalance_timeout),
            assignor: request.assignor.or(before.assignor),
            classic: None,
        };
        if let Some(pattern) = profile.pattern() {
            self.lend_rights(pattern, request.access);
        }
        let id = request.identity.member;
        self.serve(&id, profile, request.owned.as_ref())?;

        let now = &self.group.members[&id].holding;
        let is_news = is_full || !(Arc::ptr_eq(now, &holding) || now.assigned.keys().eq(holding.assigned.keys()));
        let assignment = is_news.then(|| now.assigned.keys().copied().collect());
        Ok(Instructions {
            member: id,
            epoch: now.epoch,
            heartbeat_interval: self.turn.heartbeat_interval(),
            assignment,
        })
    }

    /// Returns what the group already has under the joining member's id.
    fn admit(&mut self, identity: &mut Identity) -> Result<Member, Refused> {
        if identity.member.is_empty() {
            // Kafka prints member ids and topic ids alike.
            identity.member = TopicId::from_random(self.turn.random()).to_string().into();
        }
        self.check_room_for(identity)?;
        let id = &identity.member;
        if let Some(old) = identity.instance.as_ref().and_then(|it| self.group.instances.get(it)).cloned() {
            let Member { profile, holding } = &self.group.members[&old];
            // A classic member cannot say that it is pausing.
            let is_released = holding.epoch == PAUSE_EPOCH || profile.classic.is_some();
            if old != *id && (!is_released || self.group.members.contains_key(id)) {
                let reason = "Another member has this instance id, and has not left.";
                return Err(Refused::new(ErrorCode::UnreleasedInstanceId, reason));
            }
            if is_released {
                self.replace(&old, id);
            }
        }
        Ok(self.group.members.get(id).cloned().unwrap_or_default())
    }

    fn verify_epoch(&mut self, request: &ConsumerHeartbeat) -> Result<Member, Refused> {
        self.check_room_for(&request.identity)?;
        let member = self.verify(&request.identity)?;
        member.holding.verify_epoch(request.epoch, request.owned.as_ref()).map(|()| member)
    }

    fn leave(&mut self, identity: &Identity, epoch: i32) -> Result<Instructions, Refused> {
        let (holding, id) = (self.verify(identity)?.holding, &identity.member);
        if epoch == PAUSE_EPOCH {
            // Its successor starts from epoch 0, and has held these all along.
            let assigned = holding.assigned.keys().map(|partition| (*partition, JOIN_EPOCH)).collect();
            let paused = Holding { epoch, assigned, revoking: Held::new(), ..*holding };
            self.record(ConsumerRecord::Holding(id.clone(), Some(Arc::new(paused))));
            self.group.timers.cancel(id, Timer::Revocation);
            self.report(|group| GroupEvent::MemberPaused { group, member: id.clone() });
        } else {
            self.remove(id, Departure::Left { note: None });
        }
        Ok(Instructions { member: id.clone(), epoch, heartbeat_interval: Duration::ZERO, assignment: None })
    }
}

/// Refuses what no group could accept.
pub(crate) fn check(request: &ConsumerHeartbeat, settings: &Settings) -> Result<(), Refused> {
    let Identity { member, instance } = &request.identity;
    let is_blank = |text: &Arc<str>| text.trim().is_empty();
    let joins = request.epoch == JOIN_EPOCH;
    let is_overlong = ([member, &request.client.id, &request.client.host].into_iter())
        .chain([instance, &request.rack, &request.pattern].into_iter().flatten())
        .map(|text| text.len())
        .chain(request.topics.iter().flatten().map(|topic| topic.len()))
        .any(|length| length > MAX_STRING_BYTES);
    let faults = [
        (is_blank(member) && (request.epoch > JOIN_EPOCH || request.epoch == LEAVE_EPOCH), "The member id is empty."),
        (is_blank(&request.group), "The group id is empty."),
        (instance.as_ref().is_some_and(is_blank), "The instance id is empty."),
        (request.rack.as_ref().is_some_and(is_blank), "The rack id is empty."),
        (joins && request.rebalance_timeout.is_none(), "A member that joins must give its rebalance timeout."),
        (
            joins && request.owned.as_ref().is_none_or(|it| !it.is_empty()),
            "A member that joins must list no partitions.",
        ),
        (joins && request.topics.is_none() && request.pattern.is_none(), "A member that joins must subscribe."),
        (request.epoch == PAUSE_EPOCH && instance.is_none(), "Only a member with an instance id can pause."),
        (request.epoch < PAUSE_EPOCH, "The member epoch is below -2."),
        (is_overlong, "An id or a name is longer than 32767 bytes."),
    ];
    if let Some((_, reason)) = faults.into_iter().find(|(is_at_fault, _)| *is_at_fault) {
        return Err(Refused::new(ErrorCode::InvalidRequest, reason));
    }
    let offered = || settings.consumer.assignors.iter().map(|assignor| assignor.name());
    match request.assignor.as_deref() {
        Some(wanted) if offered().all(|name| name != wanted) => {
            let offered = offered().collect::<Vec<_>>().join(", ");
            let reason = format!("The assignor {wanted:.255} is not among the broker's: {offered}.");
            Err(Refused::new(ErrorCode::UnsupportedAssignor, reason))
        }
        _ => Ok(()),
    }
}
