//! Keeping the group's epoch in step with its topics and settings, and the target assignment in step with the epoch.

use std::sync::Arc;

use klamm_events::{GroupEvent, RebalanceReason};

use super::{Draft, Layout};
use crate::assignor::sticky::{self, Worker};
use crate::consumer::{FIRST_EPOCH, hash};
use crate::records::{Basis, StreamsRecord};
use crate::{Status, StatusCode, Subtopology};

impl Draft<'_, '_> {
    /// Raises the group's epoch if there is a reason, or if what the assignment rests on has changed.
    pub(super) fn review(&mut self, reason: Option<RebalanceReason>) {
        let (image, topology) = (self.turn.image, self.group.topology.clone().unwrap_or_default());
        if self.group.metadata_seen.replace(image.offset()) == Some(image.offset()) && reason.is_none() {
            return;
        }
        let topics = topology.subtopologies.iter().flat_map(Subtopology::topics).filter_map(|name| image.topic(name));
        let topics_hash = hash(&topics.map(|topic| (topic.id, topic.partition_count())).collect());
        if self.group.layout.as_ref().is_none_or(|(hash, _)| *hash != topics_hash) {
            let layout = Layout::of(&topology, image);
            if let Some(obstacle) = layout.obstacle.as_ref().filter(|it| self.layout().obstacle.as_ref() != Some(it)) {
                self.report(|group| GroupEvent::TopologyNotReady { group, cause: obstacle.detail.clone() });
            }
            self.group.layout = Some((topics_hash, Arc::new(layout)));
        }
        let ready_topology = self.layout().obstacle.is_none().then_some(topology.epoch);
        let basis = Basis { topics_hash, ready_topology, standbys: self.turn.streams().standbys };
        let change = match self.group.basis {
            before if before == basis => None,
            before if before.standbys != basis.standbys => Some(RebalanceReason::StandbysChanged),
            _ => Some(RebalanceReason::TopicsChanged),
        };
        let Some(reason) = reason.or(change) else { return };
        self.record(StreamsRecord::Epoch(Some((self.group.epoch.checked_add(1).unwrap_or(FIRST_EPOCH), basis))));
        if !self.group.is_empty() {
            self.report(|group| GroupEvent::RebalanceBegan { group, reason });
        }
    }

    /// As of the last review.
    pub(super) fn layout(&self) -> Arc<Layout> {
        self.group.layout.as_ref().map(|(_, layout)| layout.clone()).unwrap_or_default()
    }

    /// Makes a new target if the last is out of date, or else says why that has to wait.
    pub(super) fn retarget(&mut self) -> Option<Status> {
        let delayed = |why| Some(Status { code: StatusCode::AssignmentDelayed, detail: format!("Assignment {why}.") });
        let (epoch, interval) = (self.group.epoch, self.turn.streams().assignment_interval);
        if self.group.target_epoch == epoch {
            return None;
        } else if self.turn.now < self.group.gathers_until {
            return delayed("delayed due to the configured initial rebalance delay");
        } else if !self.group.targets.is_empty() && self.turn.is_within(interval, self.group.target_at) {
            return delayed("delayed due to the configured assignment interval");
        }
        let (members, targets, nothing) = (self.group.members.clone(), self.group.targets.clone(), Arc::default());
        let workers: Vec<_> = (members.iter())
            .map(|(id, member)| Worker { process: &member.profile.process, had: targets.get(id).unwrap_or(&nothing) })
            .collect();
        for (id, share) in members.keys().zip(sticky::assign(&workers, &self.layout().work, self.group.basis.standbys))
        {
            if targets.get(id).is_none_or(|before| **before != share) {
                self.record(StreamsRecord::Target(id.clone(), Some(Arc::new(share))));
            }
        }
        self.record(StreamsRecord::TargetEpoch(Some((epoch, self.turn.calendar))));
        let members = self.group.count();
        self.report(|group| GroupEvent::TargetAssigned { group, epoch, assignor: sticky::NAME, members });
        None
    }
}
