//! When losing an acknowledged record is no fault of the cluster's.
//!
//! Kafka acknowledges without syncing. So a record is safe only while fewer than `min.insync.replicas` of its
//! partition's replicas have lost data since the ISR was last whole. Kills, pauses and network faults lose none.
//!
//! An unclean election excuses what was sent until the earlier leaders stood down, if it was allowed or asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_events::PartitionView;
use klamm_wire::{LeaderEpoch, NodeId, TopicId, TopicPartition};

use super::witness::{Start, Witness};
use crate::Cluster;
use crate::cluster::Survey;

#[derive(Clone, Default)]
pub(crate) struct Budget {
    accounts: BTreeMap<(TopicId, i32), Account>,
    /// As the witness had it at the last look.
    unclean_changes: u64,
    /// Once every controller's disk was empty, topic ids, producer ids and epochs mean something else.
    pub has_lost_metadata: bool,
}

/// What was sent up to this time may be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Excuse(pub Option<Duration>);

#[derive(Clone, Default)]
struct Account {
    /// The replicas that have lost data since the ISR was last whole.
    damaged: BTreeSet<NodeId>,
    /// The fewest copies that an acknowledgement has stood for since then.
    fewest_copies: Option<usize>,
    /// It lasts for ever until the ISR is whole again.
    overdraft: Excuse,
    /// The latest unclean election that excuses anything.
    unclean: Option<(LeaderEpoch, Duration)>,
    last_epoch: LeaderEpoch,
    allowed_unclean: bool,
    was_unclean_requested: bool,
}

impl Excuse {
    pub fn covers(self, sent_at: Duration) -> bool {
        self.0.is_some_and(|until| sent_at <= until)
    }
}

impl Account {
    fn settle(&mut self, copies: usize, is_whole: bool, now: Duration) {
        let fewest = self.fewest_copies.map_or(copies, |fewest| fewest.min(copies));
        self.fewest_copies = Some(if is_whole { copies } else { fewest });
        if self.damaged.len() >= fewest.max(1) {
            self.overdraft = Excuse(Some(Duration::MAX));
        }
        if is_whole {
            self.damaged.clear();
            self.overdraft = self.overdraft.min(Excuse(Some(now)));
        }
    }

    /// `is_allowed` is whether the settings may have allowed an unclean election since the last look.
    fn note_epoch(&mut self, epoch: LeaderEpoch, start: Start, is_allowed: bool, now: Duration) {
        match start {
            Start::Unclean { at, was_asked_for } if is_allowed || was_asked_for => self.unclean = Some((epoch, at)),
            Start::Unreported if is_allowed || self.was_unclean_requested => self.unclean = Some((epoch, now)),
            _ => {}
        }
        self.last_epoch = epoch;
    }
}

impl Budget {
    fn account(&mut self, state: &PartitionView) -> &mut Account {
        self.accounts.entry((state.topic_id, state.partition.index)).or_default()
    }

    pub(super) fn excuse(&self, cluster: &Cluster, witness: &Witness, state: &PartitionView) -> Excuse {
        if self.has_lost_metadata {
            return Excuse(Some(Duration::MAX));
        }
        let Some(account) = self.accounts.get(&(state.topic_id, state.partition.index)) else { return Excuse(None) };
        // A leader that is cut off goes on acknowledging, and only learns later that it was replaced.
        let stood_down = |(node, until): (NodeId, Option<Duration>)| {
            until.unwrap_or(if cluster.is_up(node) { Duration::MAX } else { cluster.sim().now().since_origin() })
        };
        let until = |(epoch, at)| witness.leaders.before(state, epoch).map(stood_down).fold(at, Duration::max);
        account.overdraft.max(Excuse(account.unclean.map(until)))
    }
}

impl Cluster {
    /// Takes note of how things stand, before an action changes them.
    pub(crate) fn before_action(&mut self) {
        // This also keeps the metadata of a controller that the action may end.
        let survey = self.survey();
        self.budget = self.budget_now(&survey);
        let witness = &mut self.ledger.lock().witness;
        for node in self.nodes.keys().filter(|node| !self.is_up(**node)) {
            witness.leaders.on_down(self.sim().now().since_origin(), *node);
        }
        super::replicas::note_committed(&survey, witness);
        super::replicas::check_high_watermarks(&survey, &mut witness.noticed);
    }

    pub(crate) fn count_lost_data(&mut self, node: NodeId) {
        let survey = self.survey();
        for state in survey.partitions().filter(|state| state.replicas.contains(&node)) {
            self.budget.account(state).damaged.insert(node);
        }
        let controllers = Vec::from_iter(self.own_topology().controller_ids());
        if controllers.contains(&node) && controllers.iter().all(|id| self.nodes[id].machine.disk().used_bytes() == 0) {
            self.budget.has_lost_metadata = true;
            let mut ledger = self.ledger.lock();
            for state in survey.partitions() {
                ledger.witness.deleted_topics.insert(state.partition.topic.clone());
                ledger.on_razed(self.sim().now().since_origin(), state);
            }
        }
    }

    pub(crate) fn note_unclean_request(&mut self, partition: &TopicPartition) {
        if let Some(state) = self.survey().partition(partition) {
            self.budget.account(state).was_unclean_requested = true;
        }
    }

    /// Whether so many replicas of some partition have lost data that it may have lost acknowledged records.
    pub fn has_exceeded_fault_budget(&self) -> bool {
        self.clusters().any(|cluster| cluster.budget.has_lost_metadata)
            || self.has_account(|account| account.overdraft.0.is_some())
    }

    /// Whether an unclean election, allowed or asked for, excuses a loss in some partition.
    pub fn has_had_unclean_election(&self) -> bool {
        self.has_account(|account| account.unclean.is_some())
    }

    fn has_account(&self, is_wanted: impl Fn(&Account) -> bool) -> bool {
        self.clusters().any(|cluster| cluster.budget_now(&cluster.survey()).accounts.values().any(&is_wanted))
    }

    /// The partitions, of either cluster, in which one of those excuses a loss.
    pub(crate) fn excused_partitions(&self) -> Vec<TopicPartition> {
        self.clusters().flat_map(Self::own_excused_partitions).collect()
    }

    fn own_excused_partitions(&self) -> Vec<TopicPartition> {
        let survey = self.survey();
        let mut budget = self.budget_now(&survey);
        let is_excused = |state: &&PartitionView| {
            let account = budget.account(state);
            self.budget.has_lost_metadata || account.overdraft.0.is_some() || account.unclean.is_some()
        };
        survey.partitions().filter(is_excused).map(|state| state.partition.clone()).collect()
    }

    /// The budget, with all that has happened since the last action began.
    pub(super) fn budget_now(&self, survey: &Survey) -> Budget {
        let (mut budget, now) = (self.budget.clone(), self.sim().now().since_origin());
        let witness = &self.ledger.lock().witness;
        let was_changed = std::mem::replace(&mut budget.unclean_changes, witness.unclean_changes);
        let was_changed = was_changed != witness.unclean_changes;
        let mut topics = BTreeMap::new();
        for state in survey.partitions() {
            let settings = topics.entry(state.topic_id).or_insert_with(|| self.topic_settings(survey, state));
            let account = budget.account(state);
            // A broker leaves every ISR before it serves again, so one that serves and is in the ISR has caught up.
            let is_whole = state.replicas.iter().all(|id| state.isr.contains(id) && survey.is_serving(*id));
            account.settle(settings.min_insync_replicas.min(state.replicas.len()), is_whole, now);

            let allows = settings.unclean_leader_election_enable;
            let is_allowed = std::mem::replace(&mut account.allowed_unclean, allows) || allows;
            for epoch in (account.last_epoch.0.max(0) + 1..=state.leader_epoch.0).map(LeaderEpoch) {
                let start = witness.leaders.start_of(state, epoch);
                // The setting may have been switched on and off again between two looks.
                account.note_epoch(epoch, start, is_allowed || was_changed && start != Start::Unreported, now);
            }
        }
        budget
    }

    fn is_up(&self, node: NodeId) -> bool {
        self.nodes.get(&node).is_some_and(|node| node.machine.is_running())
    }
}
