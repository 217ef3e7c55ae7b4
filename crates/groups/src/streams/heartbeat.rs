//! StreamsGroupHeartbeat: joining, staying and leaving, and removing the members whose time has run out.

use std::sync::Arc;

use klamm_events::{Departure, GroupEvent, GroupLimit, GroupState, RebalanceReason};
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use super::{Draft, Member};
use crate::draft::{Next, Step};
use crate::holding::{Course, Progress};
use crate::records::StreamsRecord;
use crate::timers::Timer;
use crate::{
    JOIN_EPOCH, LEAVE_EPOCH, MemberId, Refused, Reply, Status, StatusCode, StreamsHeartbeat, StreamsInstructions,
    StreamsProfile, Tasks, Topology,
};

impl Draft<'_, '_> {
    pub fn heartbeat(&mut self, mut request: StreamsHeartbeat) -> Result<StreamsInstructions, Refused> {
        let id = request.member.clone();
        let known = self.group.members.get(&id).cloned();
        match (request.epoch, &known) {
            (JOIN_EPOCH, Some(_)) => {}
            (JOIN_EPOCH, None) => self.admit(&request)?,
            (_, None) => return Err(Refused::new(ErrorCode::UnknownMemberId, "The group has no member with this id.")),
            (LEAVE_EPOCH, Some(_)) => {
                self.note_shutdown(&request);
                self.remove(&id, Departure::Left { note: None });
                return Ok(StreamsInstructions { epoch: LEAVE_EPOCH, ..StreamsInstructions::default() });
            }
            (epoch, Some(member)) => member.holding.verify_epoch(epoch, request.owned.as_ref())?,
        }
        self.note_shutdown(&request);
        let topology_epoch = request.topology.take().map(|topology| self.adopt(topology)).transpose()?;
        let Member { profile: before, holding: held } = known.clone().unwrap_or_default();
        let profile = StreamsProfile {
            rack: request.rack.or(before.rack.clone()),
            client: request.client,
            rebalance_timeout: request.rebalance_timeout.unwrap_or(before.rebalance_timeout),
            topology_epoch: topology_epoch.unwrap_or(before.topology_epoch),
            process: request.process.unwrap_or(before.process.clone()),
            endpoint: request.endpoint.or(before.endpoint.clone().filter(|_| request.epoch != JOIN_EPOCH)),
            tags: request.tags.unwrap_or_else(|| before.tags.clone()),
        };
        let reason = match known {
            None => Some(RebalanceReason::MemberJoined { member: id.clone() }),
            Some(_) => (profile != *before).then(|| RebalanceReason::MemberChanged { member: id.clone(), note: None }),
        };
        if reason.is_some() {
            self.record(StreamsRecord::Profile(id.clone(), Some(Arc::new(profile))));
        }
        self.review(reason);
        request.owned.iter().try_for_each(|owned| self.check_owned(owned, &id))?;
        let delay = self.retarget();
        self.reconcile(&id, request.owned.as_ref());
        self.group.heard_from(&id, self.turn);
        self.heard_from = Some(id.clone());

        let (layout, now) = (self.layout(), &self.group.members[&id].holding);
        // A member that lists other tasks than it is meant to may have missed a reply.
        let is_news = request.epoch == JOIN_EPOCH
            || request.owned.is_some_and(|owned| !now.assigned.keys().eq(&owned))
            || !(Arc::ptr_eq(now, &held) || now.assigned.keys().eq(held.assigned.keys()));
        let endpoints_epoch = self.group.endpoints_epoch();
        let statuses = [self.staleness(&id), delay, layout.obstacle.clone(), self.shutdown()];
        Ok(StreamsInstructions {
            epoch: now.epoch,
            heartbeat_interval: self.turn.streams().heartbeat_interval,
            statuses: statuses.into_iter().flatten().collect(),
            assignment: is_news.then(|| now.assigned.keys().cloned().collect()),
            endpoints_epoch,
            endpoints: (request.endpoints_epoch != endpoints_epoch).then(|| self.group.endpoints(self.turn.image)),
            missing_topics: layout.missing.clone(),
        })
    }

    fn admit(&mut self, request: &StreamsHeartbeat) -> Result<(), Refused> {
        let limit = self.turn.settings.streams.member_limit();
        if self.group.count() >= limit {
            self.turn.report(|group| GroupEvent::GroupLimitReached { group, limit: GroupLimit::Members(limit) });
            let reason = format!("The group may have at most {limit} members.");
            return Err(Refused::new(ErrorCode::GroupMaxSizeReached, reason));
        }
        if self.group.is_empty() {
            self.group.gathers_until = self.turn.now + self.turn.streams().initial_rebalance_delay;
        }
        let (member, client_id) = (request.member.clone(), request.client.id.clone());
        self.report(|group| GroupEvent::MemberJoined { group, member, client_id });
        Ok(())
    }

    /// The first topology becomes the group's. A member with an older epoch is let in, and told that it is stale.
    fn adopt(&mut self, topology: Topology) -> Result<i32, Refused> {
        let epoch = topology.epoch;
        match &self.group.topology {
            None => self.record(StreamsRecord::Topology(Some(Arc::new(topology)))),
            Some(ours) if epoch < ours.epoch || **ours == topology => {}
            Some(_) => {
                let reason = "Topology updates are not supported. Delete the group, or use another application.id.";
                return Err(Refused::new(ErrorCode::InvalidRequest, reason));
            }
        }
        Ok(epoch)
    }

    /// A member may still list a task that it was given before its topics shrank.
    fn check_owned(&self, owned: &Tasks, id: &MemberId) -> Result<(), Refused> {
        let (layout, holding) = (self.layout(), &self.group.members[id].holding);
        let exists = |(subtopology, index): &(Arc<str>, i32)| {
            let place = layout.work.binary_search_by(|work| work.subtopology.cmp(subtopology));
            place.is_ok_and(|place| (0..layout.work[place].tasks).contains(index))
        };
        match owned.iter().find(|it| layout.obstacle.is_none() && !exists(&it.0) && holding.since(it).is_none()) {
            Some(((subtopology, index), _)) => {
                let reason = format!("The topology has no task {subtopology:.255}_{index}.");
                Err(Refused::new(ErrorCode::InvalidRequest, reason))
            }
            None => Ok(()),
        }
    }

    fn reconcile(&mut self, id: &MemberId, owned: Option<&Tasks>) {
        let Member { profile, holding } = self.group.members[id].clone();
        if holding.has_reached(self.group.target_epoch) {
            return;
        }
        let target = self.group.targets.get(id).cloned().unwrap_or_default();
        let course = Course { epoch: self.group.target_epoch, target: &target, is_wanted: &|_| true, owned };
        let Some(next) = holding.advanced(&course, |task| self.group.is_free(task, id)) else { return };
        if next.progress == Progress::Revoking {
            self.group.timers.set(id, Timer::Revocation, self.turn.now + profile.rebalance_timeout);
        } else {
            self.group.timers.cancel(id, Timer::Revocation);
        }
        self.record(StreamsRecord::Holding(id.clone(), Some(Arc::new(next))));
    }

    fn note_shutdown(&mut self, request: &StreamsHeartbeat) {
        if request.shutdown && self.group.shutdown_by.is_none() {
            self.group.shutdown_by = Some(request.member.clone());
            self.report(|group| GroupEvent::ShutdownRequested { group, member: request.member.clone() });
        }
    }

    fn shutdown(&self) -> Option<Status> {
        let detail = format!(
            "Member {:.255} failed, and asks the whole application to shut down.",
            self.group.shutdown_by.as_ref()?
        );
        Some(Status { code: StatusCode::ShutdownApplication, detail })
    }

    fn staleness(&self, id: &MemberId) -> Option<Status> {
        let (theirs, ours) = (self.group.members[id].profile.topology_epoch, self.group.topology.as_ref()?.epoch);
        let detail = || format!("The member's topology has epoch {theirs}, and the group's has {ours}.");
        (theirs < ours).then(|| Status { code: StatusCode::StaleTopology, detail: detail() })
    }

    /// Removes the member whose time has run out first.
    pub fn expire(&mut self) {
        if let Some((_, id, timer)) = self.group.timers.first().filter(|(at, ..)| *at <= self.turn.now).cloned() {
            self.remove(&id, timer.departure(self.turn.streams().session_timeout));
        }
    }

    fn remove(&mut self, id: &MemberId, departure: Departure) {
        self.record(StreamsRecord::Holding(id.clone(), None));
        self.record(StreamsRecord::Target(id.clone(), None));
        self.record(StreamsRecord::Profile(id.clone(), None));
        self.report(|group| GroupEvent::MemberRemoved { group, member: id.clone(), reason: departure.clone() });
        self.review(Some(RebalanceReason::MemberRemoved { member: id.clone(), departure }));
        if self.group.is_empty() {
            self.group.shutdown_by = None;
            // The retention of the group's offsets runs from this time.
            self.record(StreamsRecord::TargetEpoch(Some((self.group.target_epoch, self.turn.calendar))));
            let generation = self.group.epoch;
            self.report(|group| GroupEvent::GroupEmptied { group, generation });
        }
    }

    pub(super) fn record(&mut self, record: StreamsRecord) {
        self.has_moved |= matches!(record, StreamsRecord::Holding(..));
        self.records.push(record.encode(&self.turn.group));
        self.group.apply(record);
    }

    pub fn finish(mut self, reply: Option<(Token, Result<Reply, ErrorCode>)>) -> Step {
        if self.has_moved && self.group.state() == GroupState::Stable {
            let (generation, members) = (self.group.epoch, self.group.count());
            self.report(|group| GroupEvent::GroupStabilised { group, generation, members });
        }
        self.into_step(Next::Streams, reply)
    }
}
