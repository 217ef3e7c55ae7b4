//! Who took itself for the leader of each partition in each epoch, until when, and how it came to.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_events::{ControllerEvent, ElectionKind, PartitionCause, PartitionView, ReplicaEvent};
use klamm_wire::{LeaderEpoch, NodeId, TopicId, TopicPartition};

use crate::check::{Promise, Violations};

/// For each partition. The oldest are forgotten.
const MOST_EPOCHS: usize = 1000;

#[derive(Default)]
pub(in crate::check) struct Leaders(BTreeMap<TopicPartition, BTreeMap<TopicId, Epochs>>);

type Epochs = BTreeMap<LeaderEpoch, Epoch>;

#[derive(Default)]
struct Epoch {
    start: Start,
    /// With the time at which it stood down or died.
    leader: Option<(NodeId, Option<Duration>)>,
}

/// How an epoch began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::check) enum Start {
    /// A controller reports a decision once it is committed, and may die or lose its office before that.
    #[default]
    Unreported,
    Harmless,
    Unclean {
        at: Duration,
        was_asked_for: bool,
    },
}

impl Leaders {
    pub fn on_replica(&mut self, at: Duration, node: NodeId, event: &ReplicaEvent, found: &mut Violations) {
        match event {
            ReplicaEvent::BecameFollower { partition, .. } => self.stand_down(at, node, partition),
            ReplicaEvent::BecameLeader { partition, topic_id, epoch, .. } => {
                self.stand_down(at, node, partition);
                let before = self.epoch(partition, *topic_id, *epoch).leader.replace((node, None));
                let rival = before.map(|(rival, _)| rival).filter(|rival| *rival != node);
                let case = |rival| format!("brokers {rival} and {node} each led epoch {epoch}");
                found.add(Promise::OneLeaderPerEpoch, partition, rival.map(case));
            }
            _ => {}
        }
    }

    pub fn on_controller(&mut self, at: Duration, event: &ControllerEvent) {
        match event {
            ControllerEvent::LeaderElected { partition, topic_id, leader_epoch, election, cause, .. } => {
                self.epoch(partition, *topic_id, *leader_epoch).start = match election {
                    ElectionKind::Unclean => Start::Unclean { at, was_asked_for: *cause == PartitionCause::AdminAsked },
                    _ => Start::Harmless,
                };
            }
            ControllerEvent::PartitionOffline { partition, topic_id, leader_epoch, .. } => {
                self.epoch(partition, *topic_id, *leader_epoch).start = Start::Harmless;
            }
            ControllerEvent::TopicDeleted { topic_id, .. } => self.0.retain(|_, topics| {
                topics.remove(topic_id);
                !topics.is_empty()
            }),
            _ => {}
        }
    }

    pub fn stand_down(&mut self, at: Duration, node: NodeId, partition: &TopicPartition) {
        self.0.get_mut(partition).into_iter().flat_map(BTreeMap::values_mut).for_each(|it| end_term(it, node, at));
    }

    pub fn on_down(&mut self, at: Duration, node: NodeId) {
        self.0.values_mut().flat_map(BTreeMap::values_mut).for_each(|epochs| end_term(epochs, node, at));
    }

    pub fn start_of(&self, state: &PartitionView, epoch: LeaderEpoch) -> Start {
        let find = |epoch| self.epochs(state)?.get(&epoch);
        let leader = |epoch| Some(find(epoch)?.leader?.0);
        match find(epoch).map(|epoch| epoch.start).unwrap_or_default() {
            // A reassignment begins an epoch without an election.
            Start::Unreported if leader(epoch).is_some() && leader(epoch) == leader(LeaderEpoch(epoch.0 - 1)) => {
                Start::Harmless
            }
            start => start,
        }
    }

    /// The leaders of the epochs before this one, each with the time at which it stood down, if it has.
    pub fn before(
        &self,
        state: &PartitionView,
        epoch: LeaderEpoch,
    ) -> impl Iterator<Item = (NodeId, Option<Duration>)> {
        self.epochs(state).into_iter().flat_map(move |epochs| epochs.range(..epoch)).filter_map(|(_, it)| it.leader)
    }

    /// The first epoch that `node` led and had not left by `at`.
    pub fn epoch_of(&self, state: &PartitionView, node: NodeId, at: Duration) -> Option<LeaderEpoch> {
        let leads = |it: &Epoch| it.leader.is_some_and(|(id, until)| id == node && until.is_none_or(|end| end >= at));
        self.epochs(state)?.iter().find(|(_, it)| leads(it)).map(|(epoch, _)| *epoch)
    }

    fn epochs(&self, state: &PartitionView) -> Option<&Epochs> {
        self.0.get(&state.partition)?.get(&state.topic_id)
    }

    fn epoch(&mut self, partition: &TopicPartition, topic: TopicId, epoch: LeaderEpoch) -> &mut Epoch {
        let epochs = self.0.entry(partition.clone()).or_default().entry(topic).or_default();
        if epochs.len() >= MOST_EPOCHS {
            epochs.pop_first();
        }
        epochs.entry(epoch).or_default()
    }
}

fn end_term(epochs: &mut Epochs, node: NodeId, at: Duration) {
    let terms = epochs.values_mut().filter_map(|epoch| epoch.leader.as_mut());
    terms.filter(|(leader, until)| *leader == node && until.is_none()).for_each(|(_, until)| *until = Some(at));
}
