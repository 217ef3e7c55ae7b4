//! A leader's two duties: how far the log is committed, and who is in sync.

use klamm_events::ReplicaEvent;
use klamm_host::Instant;
use klamm_wire::{BrokerEpoch, ErrorCode, NodeId, Offset};

use crate::progress::Progress;
use crate::proposal::OpenProposal;
use crate::{Assignment, FollowerFetch, Proposal, Replica, Verdict};

/// What lasts for one leader epoch.
#[derive(Clone, Debug)]
pub(crate) struct Leadership {
    /// Where the log ended when the epoch began. Earlier leaders may have committed anything below it.
    pub(crate) epoch_start: Offset,
    pub(crate) followers: Vec<Progress>,
    pub(crate) open: Option<OpenProposal>,
}

impl Leadership {
    pub(crate) fn new(epoch_start: Offset) -> Self {
        Self { epoch_start, followers: Vec::new(), open: None }
    }

    /// Tracks exactly the other replicas of `assignment`.
    pub(crate) fn track(&mut self, me: NodeId, assignment: &Assignment, now: Instant) {
        self.followers.retain(|follower| assignment.member(follower.id).is_some());
        for member in &assignment.replicas {
            if member.id != me && self.followers.iter().all(|follower| follower.id != member.id) {
                self.followers.push(Progress::new(member.id, assignment.isr.contains(&member.id), now));
            }
        }
    }

    pub(crate) fn joining(&self) -> Option<NodeId> {
        self.open.as_ref()?.joining
    }
}

impl Replica {
    /// Takes a follower's fetch as its receipt. The caller has checked that the follower's log has not diverged.
    pub fn follower_fetched(&mut self, fetch: FollowerFetch, now: Instant) -> Result<(), ErrorCode> {
        let leadership = self.leadership.as_mut().ok_or(ErrorCode::NotLeaderOrFollower)?;
        let follower = leadership.followers.iter_mut().find(|follower| follower.id == fetch.follower);
        // The follower may have heard of a reassignment before we have.
        let follower = follower.ok_or(ErrorCode::UnknownLeaderEpoch)?;
        let registered = self.assignment.member(fetch.follower).map(|member| member.epoch);
        let newest = registered.max(follower.fetch.and_then(|last| last.broker_epoch));
        if fetch.broker_epoch.is_some() && fetch.broker_epoch < newest {
            // It was sent by a process that has died since, and says nothing of the disk of the one that runs now.
            return Err(ErrorCode::NotLeaderOrFollower);
        }
        if fetch.offset > self.log_end {
            return Err(ErrorCode::OffsetOutOfRange);
        }
        follower.record(fetch, self.log_end, now);
        self.advance_high_watermark(now);
        self.propose_joining(fetch.follower);
        Ok(())
    }

    /// Asks to drop the followers that have been behind for longer than the lag limit.
    pub fn check_lag(&mut self, now: Instant) {
        // A lagging replica outside the ISR stops holding the high watermark back by time alone.
        self.advance_high_watermark(now);
        let Some(leadership @ Leadership { open: None, .. }) = &self.leadership else { return };
        let Assignment { isr, max_lag, .. } = &self.assignment;
        let behind = leadership.followers.iter().filter(|f| !f.is_caught_up(self.log_end, *max_lag, now));
        let lagging: Vec<NodeId> = behind.map(|follower| follower.id).filter(|id| isr.contains(id)).collect();
        if !lagging.is_empty() {
            let remaining: Vec<NodeId> = isr.iter().copied().filter(|id| !lagging.contains(id)).collect();
            self.events.push(ReplicaEvent::IsrShrinkProposed {
                partition: self.name.clone(),
                lagging,
                limit: *max_lag,
            });
            self.propose(&remaining, None);
        }
    }

    pub fn has_proposal(&self) -> bool {
        self.leadership.as_ref().and_then(|leadership| leadership.open.as_ref()).is_some_and(|open| open.due)
    }

    /// The change to send to the controller. The caller owes a call of [`Self::proposal_answered`].
    pub fn take_proposal(&mut self) -> Option<Proposal> {
        let open = self.leadership.as_mut()?.open.as_mut()?;
        std::mem::take(&mut open.due).then(|| open.proposal.clone())
    }

    pub fn proposal_answered(&mut self, proposal: &Proposal, verdict: Verdict, now: Instant) {
        let Some(leadership) = &mut self.leadership else { return };
        // The metadata log may have brought the answer first.
        let Some(open) = leadership.open.as_mut().filter(|open| open.proposal == *proposal) else { return };
        if let Verdict::Refused(code) = verdict
            && code != ErrorCode::NotController
        {
            self.events.push(ReplicaEvent::IsrChangeRefused { partition: self.name.clone(), code: code.code() });
        }
        match verdict {
            Verdict::Committed { partition_epoch, isr } => {
                self.assign(Assignment { partition_epoch, isr, ..self.assignment.clone() }, now);
            }
            Verdict::Unknown => (open.due, open.in_doubt) = (true, true),
            Verdict::Refused(ErrorCode::IneligibleReplica) if open.in_doubt => {
                // The unanswered attempt could still be accepted, and add a replica that we no longer wait for.
                // Committing the ISR as it is raises the partition epoch, which voids that attempt.
                let joining = open.joining;
                self.propose(&self.assignment.isr.clone(), joining).in_doubt = true;
            }
            Verdict::Refused(ErrorCode::IneligibleReplica) => {
                leadership.open = None;
                self.advance_high_watermark(now);
            }
            Verdict::Refused(ErrorCode::StaleBrokerEpoch | ErrorCode::NotController) => open.due = true,
            // The controller knows something that we do not. The proposal stays open until the metadata log tells us.
            Verdict::Refused(_) => {}
        }
    }

    /// Where a request to delete records moves the log start: to `asked`, or without it to the high watermark.
    /// What is not committed cannot be deleted, since the next leader may hold other records there.
    pub fn deletion_point(&self, asked: Option<Offset>) -> Result<Offset, ErrorCode> {
        let offset = asked.unwrap_or(self.high_watermark);
        (Offset(0)..=self.high_watermark).contains(&offset).then_some(offset).ok_or(ErrorCode::OffsetOutOfRange)
    }

    /// The lowest log start among the live replicas: everything below it is gone from all of them.
    pub fn low_watermark(&self, own_start: Offset) -> Option<Offset> {
        let followers = self.leadership.as_ref()?.followers.iter();
        let live = followers.filter(|follower| self.assignment.member(follower.id).is_some_and(|m| m.active));
        let starts = live.map(|follower| follower.fetch.map_or(Offset::NONE, |fetch| fetch.log_start));
        Some(starts.fold(own_start, Offset::min))
    }

    /// The in-sync follower that a consumer at `offset` should read from instead: the furthest of those that are
    /// `nearby`, unless the leader is (KIP-392).
    pub fn read_replica(&self, offset: Offset, is_nearby: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let followers = self.leadership.as_ref().filter(|_| !is_nearby(self.me))?.followers.iter();
        let holders =
            followers.filter_map(|f| f.fetch).filter(|fetch| (fetch.log_start..=fetch.offset).contains(&offset));
        let nearby = holders.filter(|fetch| self.assignment.isr.contains(&fetch.follower) && is_nearby(fetch.follower));
        nearby.max_by_key(|fetch| fetch.offset).map(|fetch| fetch.follower)
    }

    pub(crate) fn advance_high_watermark(&mut self, now: Instant) {
        let Some(leadership) = &self.leadership else { return };
        // Replicas that left an ISR this small can still be elected (KIP-966), so nothing may commit without them.
        if self.assignment.is_under_min_isr() {
            return;
        }
        let counts = |follower: &&Progress| {
            // A replica that we asked to add may already be electable. One that keeps up is waited for too, or a
            // busy leader would run ahead of it for ever.
            self.assignment.isr.contains(&follower.id)
                || leadership.joining() == Some(follower.id)
                || self.is_eligible(follower) && follower.is_caught_up(self.log_end, self.assignment.max_lag, now)
        };
        let ends = leadership.followers.iter().filter(counts).map(|f| f.log_end().unwrap_or(Offset::NONE));
        self.high_watermark = self.high_watermark.max(ends.fold(self.stored_end, Offset::min));
    }

    pub(crate) fn propose_joining(&mut self, id: NodeId) {
        let Some(leadership @ Leadership { open: None, .. }) = &self.leadership else { return };
        if self.assignment.isr.contains(&id) {
            return;
        }
        let needed = self.high_watermark.max(leadership.epoch_start);
        let ready = |f: &Progress| f.id == id && f.log_end() >= Some(needed) && self.is_eligible(f);
        if leadership.followers.iter().any(ready) {
            self.events.push(ReplicaEvent::IsrExpansionProposed { partition: self.name.clone(), follower: id });
            self.propose(&[&self.assignment.isr[..], &[id]].concat(), Some(id));
        }
    }

    /// Whether the process that last fetched is one that the controller would let into the ISR.
    fn is_eligible(&self, follower: &Progress) -> bool {
        let (Some(member), Some(fetch)) = (self.assignment.member(follower.id), follower.fetch) else { return false };
        member.active && fetch.broker_epoch.is_none_or(|epoch| epoch == member.epoch)
    }

    fn propose(&mut self, isr: &[NodeId], joining: Option<NodeId>) -> &mut OpenProposal {
        let Assignment { leader_epoch, partition_epoch, .. } = self.assignment;
        let epoch_of = |id| self.assignment.member(id).map_or(BrokerEpoch::NONE, |member| member.epoch);
        let proposal =
            Proposal { leader_epoch, partition_epoch, isr: isr.iter().map(|&id| (id, epoch_of(id))).collect() };
        let leadership = self.leadership.as_mut().expect("only a leader proposes");
        leadership.open.insert(OpenProposal { proposal, joining, due: true, in_doubt: false })
    }
}
