//! The active controller's decisions. Nothing here waits or touches the world.
//!
//! A request yields records and a reply. The records are applied at once to the core's own image, so that the next
//! request sees them, and are collected into a [`Proposal`]. The shell commits one proposal at a time, and only then
//! sends the replies and reports the events. If a commit fails, the shell throws the core away.

mod acls;
mod admin;
mod brokers;
mod configs;
mod create_partitions;
mod create_topics;
mod delete_topics;
mod elect_leaders;
mod election;
mod partitions;
mod placement;
mod quotas;
mod reassignments;
mod scram;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use klamm_events::{ControllerEvent, PartitionCause};
use klamm_host::{Flaws, Instant};
use klamm_metadata::{Batch, Changes, Image, Record};
use klamm_settings::NodeSettings;
use klamm_wire::{ClusterId, NodeId, Offset};
use rand_pcg::Pcg64Mcg;

use self::brokers::Session;

pub(crate) struct Core {
    /// The controller's own settings.
    properties: Arc<NodeSettings>,
    /// Those, with the dynamic ones of `image` on top.
    settings: Arc<NodeSettings>,
    /// What is committed, with the proposal applied. Its offset is the committed one.
    image: Image,
    proposal: Proposal,
    sessions: BTreeMap<NodeId, Session>,
    /// The latest admin requests that changed something, by their ids, newest first.
    answered: VecDeque<(u64, Bytes)>,
    next_rebalance: Instant,
    random: Pcg64Mcg,
    flaws: Flaws,
}

/// Records to commit as one entry, and the events that are true once they are committed.
#[derive(Debug, Default)]
pub(crate) struct Proposal {
    pub records: Vec<Record>,
    pub events: Vec<ControllerEvent>,
}

impl Core {
    /// Takes over from whichever controller was active before. `image` holds everything that it committed.
    pub fn activate(
        settings: Arc<NodeSettings>,
        image: Image,
        cluster_id: ClusterId,
        seed: u128,
        flaws: Flaws,
        now: Instant,
    ) -> Self {
        let mut core = Self {
            sessions: Session::presume_all(&image, now + settings.broker_session_timeout),
            next_rebalance: now + settings.leader_imbalance_check_interval,
            random: Pcg64Mcg::new(seed),
            proposal: Proposal::default(),
            answered: VecDeque::new(),
            properties: settings.clone(),
            settings,
            image,
            flaws,
        };
        if core.image.cluster_id().is_none() {
            core.write(Record::Cluster(cluster_id));
            core.report(ControllerEvent::ClusterFormed { cluster_id });
        }
        core.adopt_settings();
        core.elect_for_leaderless(PartitionCause::SettingsChanged);
        core
    }

    /// When [`Core::tick`] next has something to do.
    pub fn next_deadline(&self) -> Instant {
        let rebalance = self.settings.auto_leader_rebalance_enable.then_some(self.next_rebalance);
        self.sessions.values().map(|session| session.expires).chain(rebalance).min().unwrap_or(Instant::NEVER)
    }

    pub fn tick(&mut self, now: Instant) {
        self.expire_sessions(now);
        if self.settings.auto_leader_rebalance_enable && now >= self.next_rebalance {
            let is_done = self.elect_preferred_leaders();
            self.next_rebalance = if is_done { now + self.settings.leader_imbalance_check_interval } else { now };
        }
    }

    pub fn proposed_records(&self) -> usize {
        self.proposal.records.len()
    }

    pub fn take_proposal(&mut self) -> Proposal {
        std::mem::take(&mut self.proposal)
    }

    /// The records last taken were committed. Nothing was decided in between.
    pub fn committed(&mut self, offset: Offset) {
        assert_eq!(offset, self.image.offset().next(), "an entry slipped in before the controller's own");
        let nothing = Batch { offset, records: Vec::new() };
        self.image.apply_batch(&nothing, &mut Changes::default()).expect("an empty batch fits any image");
    }

    /// The offset at which everything decided so far is, or will be, committed.
    pub fn decided_offset(&self) -> Offset {
        self.image.offset() + i64::from(!self.proposal.records.is_empty())
    }

    fn write(&mut self, record: Record) {
        self.image.apply(&record, &mut Changes::default()).expect("the controller's own records fit its image");
        self.proposal.records.push(record);
    }

    fn report(&mut self, event: ControllerEvent) {
        self.proposal.events.push(event);
    }
}
