//! When losing an acknowledged record is no fault of the cluster's.
//!
//! Kafka acknowledges without syncing. So a record is safe only while fewer than `min.insync.replicas` of its
//! partition's replicas have lost data since the ISR was last whole. Kills, pauses and network faults lose none.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_events::PartitionView;
use klamm_wire::{NodeId, TopicId};

use crate::Cluster;
use crate::cluster::Survey;

#[derive(Default)]
pub(crate) struct Budget(BTreeMap<(TopicId, i32), Account>);

#[derive(Default)]
struct Account {
    /// The replicas that have lost data since the ISR was last whole.
    damaged: BTreeSet<NodeId>,
    /// What was acknowledged up to this time may be lost. It is `Duration::MAX` until the ISR is whole again.
    excused_until: Option<Duration>,
}

impl Budget {
    /// A broker leaves every ISR before it serves again, so one that serves and is in the ISR has caught up.
    pub fn refill(&mut self, survey: &Survey, now: Duration) {
        for state in survey.partitions() {
            let is_whole = || state.replicas.iter().all(|id| state.isr.contains(id) && survey.is_serving(*id));
            if let Some(account) = self.0.get_mut(&key(state)).filter(|_| is_whole()) {
                account.damaged.clear();
                account.excused_until = account.excused_until.map(|until| until.min(now));
            }
        }
    }

    pub fn excused_until(&self, state: &PartitionView) -> Option<Duration> {
        self.0.get(&key(state))?.excused_until
    }
}

fn key(state: &PartitionView) -> (TopicId, i32) {
    (state.topic_id, state.partition.index)
}

impl Cluster {
    pub(crate) fn count_lost_data(&mut self, node: NodeId) {
        let survey = self.survey();
        for state in survey.partitions().filter(|state| state.replicas.contains(&node)) {
            let min_isr = self.topic_settings(&survey, state).min_insync_replicas;
            let account = self.budget.0.entry(key(state)).or_default();
            account.damaged.insert(node);
            if account.damaged.len() >= min_isr.min(state.replicas.len()) {
                account.excused_until = Some(Duration::MAX);
            }
        }
    }

    /// Whether so many replicas of some partition have lost data that it may lose acknowledged records.
    pub fn has_exceeded_fault_budget(&self) -> bool {
        self.budget.0.values().any(|account| account.excused_until.is_some())
    }
}
