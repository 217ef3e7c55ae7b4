//! What a draft can do to a consumer-protocol group's members.

use std::sync::Arc;

use klamm_events::{Departure, GroupEvent, GroupLimit, GroupState, RebalanceReason};
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use super::member::Member;
use super::{Draft, Holding, Profile, Progress, Timer};
use crate::draft::{Next, Step};
use crate::holding::Course;
use crate::records::ConsumerRecord;
use crate::{Identity, JOIN_EPOCH, MemberId, Partitions, Refused, Reply};

impl Draft<'_, '_> {
    pub fn finish(mut self, reply: Option<(Token, Result<Reply, ErrorCode>)>) -> Step {
        if self.has_moved && self.group.state() == GroupState::Stable {
            let (generation, members) = (self.group.epoch, self.group.count());
            self.report(|group| GroupEvent::GroupStabilised { group, generation, members });
        }
        self.group.downgrade_at = self.group.can_downgrade(self.turn.settings).then_some(self.turn.now);
        self.into_step(Next::Consumers, reply)
    }

    pub(super) fn record(&mut self, record: ConsumerRecord) {
        self.has_moved |= matches!(record, ConsumerRecord::Holding(..));
        self.records.push(record.encode(&self.turn.group));
        self.group.apply(record);
    }

    pub(super) fn heard_from(&mut self, id: &MemberId) {
        self.group.heard_from(id, self.turn);
        self.heard_from = Some(id.clone());
    }

    /// Finds the member that a request claims to be.
    pub(super) fn verify(&self, identity: &Identity) -> Result<Member, Refused> {
        if let Some(instance) = &identity.instance {
            let unknown = || Refused::new(ErrorCode::UnknownMemberId, "The group has no member with this instance id.");
            if *self.group.instances.get(instance).ok_or_else(unknown)? != identity.member {
                return Err(Refused::new(
                    ErrorCode::FencedInstanceId,
                    "Another member has taken over this instance id.",
                ));
            }
        }
        let unknown = || Refused::new(ErrorCode::UnknownMemberId, "The group has no member with this id.");
        self.group.members.get(&identity.member).cloned().ok_or_else(unknown)
    }

    pub(super) fn check_room_for(&mut self, identity: &Identity) -> Result<(), Refused> {
        let limit = self.turn.settings.consumer.member_limit();
        let is_returning = identity.instance.as_ref().is_some_and(|it| self.group.instances.contains_key(it));
        if self.group.count() < limit || is_returning || self.group.members.contains_key(&identity.member) {
            return Ok(());
        }
        self.turn.report(|group| GroupEvent::GroupLimitReached { group, limit: GroupLimit::Members(limit) });
        Err(Refused::new(ErrorCode::GroupMaxSizeReached, format!("The group may have at most {limit} members.")))
    }

    /// Hands all that a static member had to its new member id.
    pub(super) fn replace(&mut self, old: &MemberId, new: &MemberId) {
        let Member { profile, holding } = self.group.members[old].clone();
        let target = self.group.targets.get(old).cloned().unwrap_or_default();
        let instance = profile.instance.clone().unwrap_or_default();
        let holding = Holding { epoch: JOIN_EPOCH, previous_epoch: JOIN_EPOCH, ..Holding::clone(&holding) };
        self.erase(old);
        self.record(ConsumerRecord::Profile(new.clone(), Some(profile)));
        self.record(ConsumerRecord::Target(new.clone(), Some(target)));
        self.record(ConsumerRecord::Holding(new.clone(), Some(Arc::new(holding))));
        self.report(|group| GroupEvent::MemberReplaced { group, instance, old: old.clone(), new: new.clone() });
    }

    /// Takes in what a member says of itself and what it holds, and moves it on by one step.
    pub(super) fn serve(&mut self, id: &MemberId, profile: Profile, owned: Option<&Partitions>) -> Result<(), Refused> {
        let before = self.group.members.get(id).map(|member| member.profile.clone());
        let is_resubscribed = match &before {
            Some(before) => before.topics != profile.topics || before.pattern != profile.pattern,
            None => !profile.topics.is_empty() || profile.pattern().is_some(),
        };
        if let Some(pattern) = profile.pattern().filter(|it| !self.group.matches.contains_key(*it)) {
            self.add_pattern(pattern)?;
        }
        if before.is_none() {
            let client_id = profile.client.id.clone();
            self.report(|group| GroupEvent::MemberJoined { group, member: id.clone(), client_id });
        }
        if before.as_deref() != Some(&profile) {
            self.record(ConsumerRecord::Profile(id.clone(), Some(Arc::new(profile))));
        }
        self.review(is_resubscribed.then(|| match before {
            Some(_) => RebalanceReason::MemberChanged { member: id.clone(), note: None },
            None => RebalanceReason::MemberJoined { member: id.clone() },
        }));
        self.retarget();
        if is_resubscribed || !self.group.members[id].holding.has_reached(self.group.target_epoch) {
            self.reconcile(id, owned);
        }
        self.heard_from(id);
        Ok(())
    }

    fn reconcile(&mut self, id: &MemberId, owned: Option<&Partitions>) {
        let Member { profile, holding } = self.group.members[id].clone();
        let target = self.group.targets.get(id).cloned().unwrap_or_default();
        let subscribed = self.group.topics_of(&profile, self.turn.image);
        let is_wanted = |(topic, _): &(_, i32)| subscribed.contains(topic);
        let course = Course { epoch: self.group.target_epoch, target: &target, is_wanted: &is_wanted, owned };
        let is_free = |partition: &_| self.group.owners.get(partition).is_none_or(|owner| owner == id);
        let Some(next) = holding.advanced(&course, is_free) else { return };
        if next.progress == Progress::Revoking && profile.classic.is_none() {
            self.group.timers.set(id, Timer::Revocation, self.turn.now + profile.rebalance_timeout);
        } else {
            self.group.timers.cancel(id, Timer::Revocation);
        }
        self.record(ConsumerRecord::Holding(id.clone(), Some(Arc::new(next))));
    }

    pub(super) fn remove(&mut self, id: &MemberId, departure: Departure) {
        self.erase(id);
        self.report(|group| GroupEvent::MemberRemoved { group, member: id.clone(), reason: departure.clone() });
        self.review(Some(RebalanceReason::MemberRemoved { member: id.clone(), departure }));
        if self.group.is_empty() {
            // The retention of the group's offsets runs from this time.
            self.record(ConsumerRecord::TargetEpoch(Some((self.group.target_epoch, self.turn.calendar))));
            let generation = self.group.epoch;
            self.report(|group| GroupEvent::GroupEmptied { group, generation });
        }
    }

    fn erase(&mut self, id: &MemberId) {
        self.record(ConsumerRecord::Holding(id.clone(), None));
        self.record(ConsumerRecord::Target(id.clone(), None));
        self.record(ConsumerRecord::Profile(id.clone(), None));
    }

    /// Removes the member whose time has run out first.
    pub fn expire(&mut self) {
        let Some((_, id, timer)) = self.group.timers.first().filter(|(at, ..)| *at <= self.turn.now).cloned() else {
            return;
        };
        let session_timeout = self.group.members[&id].profile.session_timeout(self.turn.session_timeout());
        self.remove(&id, timer.departure(session_timeout));
    }
}
