//! What the checker remembers of the cluster's events, and the promises that it sees broken as they happen.

mod leaders;
mod members;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{ControllerEvent, Ending, Event, GroupEvent, LogEvent, MirrorEvent, NodeEvent, TransactionEvent};
use klamm_wire::{LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, TopicId, TopicName, TopicPartition};

pub(super) use leaders::{Leaders, Start};
pub(super) use members::Members;

use super::Violations;

/// Beyond this many facts about groups and transactions, the promises that rest on them are no longer judged.
pub(super) const MOST_FACTS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Witness {
    pub(super) leaders: Leaders,
    pub(super) members: Members,
    pub(super) transactors: BTreeMap<Arc<str>, Transactor>,
    /// The latest coordinator of each partition of an internal topic, and when it was ready.
    pub(super) loaded: BTreeMap<TopicPartition, (LeaderEpoch, Duration)>,
    /// These names may stand for several topics, which an application's history does not tell apart.
    pub(super) deleted_topics: BTreeSet<TopicName>,
    /// The partitions that a replica has compacted, whatever their policy is now.
    pub(super) compacted: BTreeSet<TopicPartition>,
    /// The highest high watermark that an action has found on any replica of each partition.
    pub(super) committed: BTreeMap<(TopicId, i32), Offset>,
    /// How often `unclean.leader.election.enable` was set or removed.
    pub(super) unclean_changes: u64,
    pub(super) is_verification_waived: bool,
    /// When ACLs were first and last created or deleted. The lab creates its own in one instant.
    acl_changes: Option<(Duration, Duration)>,
    /// For each flow: whether it was last heard to be running, and when it started without having stopped.
    mirrors: BTreeMap<Arc<str>, (bool, Vec<Duration>)>,
    /// What was broken at some moment, and may leave no trace.
    pub(super) noticed: Violations,
    facts: usize,
}

/// What coordinators have said of one transactional id.
#[derive(Default)]
pub(super) struct Transactor {
    pub last_active: Duration,
    pub last_completed: Option<Duration>,
    /// When each transaction began, and under which producer id and epoch.
    pub beginnings: Vec<(Duration, ProducerId, ProducerEpoch)>,
    /// The ends that a producer asked for, and whether each was a commit.
    pub decisions: Vec<(Duration, bool)>,
    /// A forgotten id fences nobody.
    pub has_expired: bool,
}

impl Transactor {
    /// When the first transaction after `loss` began whose epoch no partition can have seen before it.
    pub fn fresh_after(&self, loss: Duration) -> Option<Duration> {
        let (before, after) = self.beginnings.split_at(self.beginnings.partition_point(|(at, ..)| *at <= loss));
        // A marker may carry the epoch after its transaction's.
        let is_used = |id, epoch: ProducerEpoch| before.iter().any(|old| old.1 == id && epoch.0 - 1 <= old.2.0);
        after.iter().find(|(_, id, epoch)| !is_used(*id, *epoch)).map(|(at, ..)| *at)
    }
}

impl Witness {
    /// `node` is `None` for a client.
    pub fn on_event(&mut self, at: Duration, node: Option<NodeId>, event: &Event) {
        match (event, node) {
            (Event::Replica(event), Some(node)) => self.leaders.on_replica(at, node, event, &mut self.noticed),
            (Event::Node(NodeEvent::Stopped | NodeEvent::Failed { .. }), Some(node)) => self.leaders.on_down(at, node),
            (Event::Node(NodeEvent::PartitionRemoved { partition }), Some(node)) => {
                self.leaders.stand_down(at, node, partition);
            }
            (Event::Log(LogEvent::Compacted { partition, .. }), _) => drop(self.compacted.insert(partition.clone())),
            (Event::Controller(event), _) => self.on_controller(at, event),
            (Event::Group(GroupEvent::CoordinatorLoaded { partition, epoch, .. }), Some(node)) => {
                let loaded = self.loaded.entry(partition.clone()).or_insert((*epoch, at));
                *loaded = (*loaded).max((*epoch, at));
                if !self.is_full() {
                    self.facts += 1;
                    self.members.on_loaded(at, node, partition);
                }
            }
            _ if self.is_full() => {}
            (Event::Group(event), Some(node)) => self.facts += usize::from(self.members.on_group(at, node, event)),
            (Event::Client(event), _) => self.facts += self.members.on_client(at, event),
            (Event::Mirror(event), _) => self.on_mirror(at, event),
            (Event::Transaction(event), _) => self.on_transaction(at, event),
            _ => {}
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.facts >= MOST_FACTS
    }

    /// When a flow's mirror started after one that had not saved its positions and stopped.
    pub(super) fn mirror_crashes(&self, flow: &str) -> impl Iterator<Item = Duration> + use<'_> {
        self.mirrors.get(flow).into_iter().flat_map(|(_, starts)| starts).copied()
    }

    pub(super) fn has_other_acls(&self) -> bool {
        self.acl_changes.is_some_and(|(first, last)| first != last)
    }

    fn on_mirror(&mut self, at: Duration, event: &MirrorEvent) {
        let (MirrorEvent::FlowStarted { flow } | MirrorEvent::FlowStopped { flow }) = event else { return };
        let (is_running, starts) = self.mirrors.entry(flow.clone()).or_default();
        let is_start = matches!(event, MirrorEvent::FlowStarted { .. });
        if std::mem::replace(is_running, is_start) && is_start {
            starts.push(at);
            self.facts += 1;
        }
    }

    fn on_controller(&mut self, at: Duration, event: &ControllerEvent) {
        self.leaders.on_controller(at, event);
        match event {
            ControllerEvent::TopicDeleted { topic, .. } if !self.is_full() => {
                self.facts += usize::from(self.deleted_topics.insert(topic.clone()));
            }
            ControllerEvent::AclCreated { .. } | ControllerEvent::AclDeleted { .. } => {
                self.acl_changes.get_or_insert((at, at)).1 = at;
            }
            ControllerEvent::ConfigChanged { key, .. } => {
                self.unclean_changes += u64::from(key == "unclean.leader.election.enable");
                self.is_verification_waived |= key == "transaction.partition.verification.enable";
            }
            _ => {}
        }
    }

    fn on_transaction(&mut self, at: Duration, event: &TransactionEvent) {
        use TransactionEvent::{TransactionBegan, TransactionCompleted, TransactionDecided, TransactionalIdExpired};
        let (TransactionBegan { id, .. }
        | TransactionDecided { id, .. }
        | TransactionCompleted { id, .. }
        | TransactionalIdExpired { id }) = event
        else {
            return;
        };
        self.facts += usize::from(!self.transactors.contains_key(id));
        let transactor = self.transactors.entry(id.clone()).or_default();
        transactor.last_active = at;
        match event {
            TransactionDecided { reason: reason @ (Ending::Committed | Ending::Aborted), .. } => {
                self.facts += 1;
                transactor.decisions.push((at, *reason == Ending::Committed));
            }
            TransactionBegan { producer, epoch, .. } => {
                self.facts += 1;
                transactor.beginnings.push((at, *producer, *epoch));
            }
            TransactionCompleted { .. } => transactor.last_completed = Some(at),
            TransactionalIdExpired { .. } => transactor.has_expired = true,
            _ => {}
        }
    }
}
