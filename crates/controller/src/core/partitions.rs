//! Which partitions change when, and the records and events that say so.

use klamm_events::{ControllerEvent, PartitionCause};
use klamm_metadata::{Partition, Record, Topic};
use klamm_settings::TopicSettings;
use klamm_wire::{BrokerEpoch, NodeId, TopicPartition};

use super::Core;
use super::election::{Change, Circumstances, next_state};
use crate::protocol::{AlterPartition, IsrOutcome, IsrProposal, IsrRefused, StaleBrokerEpoch};

/// The most leaders that one round of rebalancing moves, as in Kafka.
const MAX_PREFERRED_ELECTIONS: usize = 1000;

/// The two settings of a topic that elections depend on.
#[derive(Clone, Copy)]
struct Policy {
    min_isr: usize,
    allows_unclean: bool,
}

impl Core {
    pub fn alter_partition(&mut self, request: AlterPartition) -> Result<Vec<IsrOutcome>, StaleBrokerEpoch> {
        self.registered(request.broker, request.epoch)?;
        Ok(request.proposals.iter().map(|proposal| self.alter_isr(request.broker, proposal)).collect())
    }

    fn alter_isr(&mut self, sender: NodeId, proposal: &IsrProposal) -> IsrOutcome {
        let topic = self.image.topic_by_id(proposal.topic).ok_or(IsrRefused::UnknownPartition)?.clone();
        let state = topic.partition(proposal.index).ok_or(IsrRefused::UnknownPartition)?;
        if proposal.leader_epoch != state.leader_epoch {
            return Err(IsrRefused::FencedLeaderEpoch);
        }
        if proposal.partition_epoch != state.partition_epoch {
            return Err(IsrRefused::InvalidUpdateVersion);
        }
        let isr: Vec<NodeId> = proposal.isr.iter().map(|(member, _)| *member).collect();
        let distinct_replicas = state.replicas.iter().filter(|replica| isr.contains(replica)).count();
        if state.leader != Some(sender) || !isr.contains(&sender) || distinct_replicas != isr.len() {
            return Err(IsrRefused::InvalidRequest);
        }
        for &(member, epoch) in &proposal.isr {
            // An older epoch means that the fetches which the leader saw came from a process that is gone (KIP-903).
            if !self.is_active(member) || (epoch != BrokerEpoch::NONE && self.registered(member, epoch).is_err()) {
                return Err(IsrRefused::IneligibleReplica(member));
            }
        }
        let (policy, cause) = (self.policy(&topic), PartitionCause::LeaderAsked(sender));
        Ok(self.change(&topic, proposal.index, policy, &Change::Isr(isr), cause))
    }

    pub(super) fn leads_anything(&self, broker: NodeId) -> bool {
        self.image.topics().flat_map(Topic::partitions).any(|(_, state)| state.leader == Some(broker))
    }

    pub(super) fn leave_isrs(&mut self, broker: NodeId, cause: PartitionCause) {
        self.change_where(|state| state.isr.contains(&broker), &Change::Leave(broker), cause);
    }

    pub(super) fn distrust_logs_of(&mut self, broker: NodeId) {
        let is_trusted = |state: &Partition| state.isr.contains(&broker) || state.elr.contains(&broker);
        self.change_where(is_trusted, &Change::Distrust(broker), PartitionCause::UncleanShutdown(broker));
    }

    pub(super) fn elect_for_leaderless(&mut self, cause: PartitionCause) {
        self.change_where(|state| state.leader.is_none(), &Change::Nothing, cause);
    }

    /// Says whether it got through all the partitions.
    pub(super) fn elect_preferred_leaders(&mut self) -> bool {
        let mut allowance = MAX_PREFERRED_ELECTIONS;
        let is_due = |state: &Partition| {
            let first = state.replicas[0];
            let is_due = allowance > 0 && state.leader != Some(first) && state.isr.contains(&first);
            allowance -= usize::from(is_due);
            is_due
        };
        self.change_where(is_due, &Change::PreferFirstReplica, PartitionCause::Rebalance);
        allowance > 0
    }

    pub(super) fn adopt_default_min_isr(&mut self) {
        let own = u32::try_from(self.settings.topic_defaults.min_insync_replicas).unwrap_or(u32::MAX);
        let configured = self.image.brokers().map(|broker| broker.min_isr).fold(own, u32::max);
        if configured != self.image.default_min_isr() {
            self.write(Record::DefaultMinIsr(configured));
            let has_eligible = |state: &Partition| !state.elr.is_empty() || !state.last_known_elr.is_empty();
            self.change_where(has_eligible, &Change::ForgetEligible, PartitionCause::SettingsChanged);
        }
    }

    fn change_where(&mut self, mut applies: impl FnMut(&Partition) -> bool, change: &Change, cause: PartitionCause) {
        let before = self.image.clone();
        for topic in before.topics() {
            let mut policy = None;
            for (index, _) in topic.partitions().filter(|(_, state)| applies(state)) {
                let policy = *policy.get_or_insert_with(|| self.policy(topic));
                self.change(topic, index, policy, change, cause);
            }
        }
    }

    fn change(
        &mut self,
        topic: &Topic,
        index: i32,
        policy: Policy,
        change: &Change,
        cause: PartitionCause,
    ) -> Partition {
        let old = topic.partition(index).expect("the caller found the partition");
        let log_end = |replica| {
            let told = self.sessions.get(&replica)?.log_ends.get(&(topic.id, index))?;
            (old.leader.is_none() && told.leader_epoch == old.leader_epoch).then_some((told.last_epoch, told.end))
        };
        let circumstances = Circumstances {
            min_isr: policy.min_isr.min(old.replicas.len()),
            allows_unclean: policy.allows_unclean,
            is_active: &|replica| self.is_active(replica),
            log_end: &log_end,
        };
        let (mut new, election) = next_state(old, change, &circumstances);
        // A leader proposes an unchanged ISR to void an earlier proposal whose outcome it never learnt.
        if new == *old && !matches!(change, Change::Isr(_)) {
            return new;
        }
        new.partition_epoch = old.partition_epoch.next();
        self.write(Record::Partition { topic: topic.id, index, state: new.clone() });

        let (topic_id, leader_epoch) = (topic.id, new.leader_epoch);
        let partition = TopicPartition::new(topic.name.clone(), index);
        if (&new.isr, &new.elr) != (&old.isr, &old.elr) {
            let (partition, previous, isr, elr) =
                (partition.clone(), old.isr.clone(), new.isr.clone(), new.elr.clone());
            self.report(ControllerEvent::IsrChanged { partition, topic_id, previous, isr, elr, cause });
        }
        match (old.leader, new.leader, election) {
            (previous, Some(leader), Some(election)) => self.report(ControllerEvent::LeaderElected {
                partition,
                topic_id,
                leader,
                previous,
                leader_epoch,
                election,
                cause,
            }),
            (Some(previous), None, _) => {
                self.report(ControllerEvent::PartitionOffline { partition, topic_id, previous, leader_epoch, cause });
            }
            _ => {}
        }
        new
    }

    fn policy(&self, topic: &Topic) -> Policy {
        let mut settings = TopicSettings::resolve(&self.settings, &topic.configs);
        if !topic.configs.contains_key("min.insync.replicas") {
            settings.min_insync_replicas = self.image.default_min_isr() as usize;
        }
        Policy { min_isr: settings.min_insync_replicas, allows_unclean: settings.unclean_leader_election_enable }
    }
}
