//! Moving a partition's replicas (KIP-455).
//!
//! The new replicas are added first, and copy the log like any follower. The old ones go in the change that finds the
//! new ones in the ISR, and only then does leadership move, if it must.

use klamm_events::{ControllerEvent, PartitionCause};
use klamm_metadata::{Partition, Topic};
use klamm_wire::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use klamm_wire::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use klamm_wire::messages::list_partition_reassignments_response::{
    OngoingPartitionReassignment, OngoingTopicReassignment,
};
use klamm_wire::messages::{
    AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse, ListPartitionReassignmentsRequest,
    ListPartitionReassignmentsResponse,
};
use klamm_wire::{ErrorCode, NodeId, TopicPartition};

use super::Core;
use super::admin::{Refused, check_partition_count, outcome_fields, refuse};
use super::election::Change;

impl Core {
    pub(super) fn alter_reassignments(
        &mut self,
        request: &AlterPartitionReassignmentsRequest,
    ) -> AlterPartitionReassignmentsResponse {
        let may_resize = request.allow_replication_factor_change;
        let admitted = check_partition_count(request.topics.iter().map(|topic| topic.partitions.len()).sum());
        let answer_topic = |topic: &ReassignableTopic| {
            let answer = |asked: &ReassignablePartition| {
                let (error_code, error_message) = outcome_fields(self.reassign(topic.name.as_str(), asked, may_resize));
                let partition_index = asked.partition_index;
                ReassignablePartitionResponse { partition_index, error_code, error_message, ..Default::default() }
            };
            let partitions = topic.partitions.iter().map(answer).collect();
            ReassignableTopicResponse { name: topic.name.clone(), partitions, ..Default::default() }
        };
        let responses = request.topics.iter().filter(|_| admitted.is_ok()).map(answer_topic).collect();
        let (error_code, error_message) = outcome_fields(admitted);
        AlterPartitionReassignmentsResponse {
            allow_replication_factor_change: may_resize,
            error_code,
            error_message,
            responses,
            ..Default::default()
        }
    }

    fn reassign(&mut self, name: &str, asked: &ReassignablePartition, may_resize: bool) -> Result<(), Refused> {
        let index = asked.partition_index;
        let Some(topic) = self.image.topic(name).cloned() else {
            return refuse(ErrorCode::UnknownTopicOrPartition, format!("Unable to find a topic named {name:.249}."));
        };
        let Some(state) = topic.partition(index) else {
            return refuse(ErrorCode::UnknownTopicOrPartition, format!("Unable to find partition {name}:{index}."));
        };
        let Some(target) = &asked.replicas else { return self.cancel(&topic, index, state) };
        let (previous, target) = (state.target(), self.checked_replicas(target)?);
        if !may_resize && previous.len() != target.len() {
            let message = format!("The replication factor is changed from {} to {}", previous.len(), target.len());
            return refuse(ErrorCode::InvalidReplicationFactor, message);
        }
        if target == previous {
            return Ok(());
        }
        let (mut adding, mut removing) = (state.adding.clone(), without(&state.replicas, &target));
        adding.extend(without(&target, &state.replicas));
        adding.sort();
        removing.sort();
        let change = Change::Replicas { replicas: [&target[..], &removing].concat(), adding, removing };
        let (partition, topic_id) = (TopicPartition::new(topic.name.clone(), index), topic.id);
        self.report(ControllerEvent::ReassignmentStarted { partition, topic_id, previous, target });
        let new = self.change(&topic, index, self.policy(&topic), &change, PartitionCause::Reassignment);
        if !new.is_being_reassigned() {
            self.report_end(&topic, index, new.replicas, false);
        }
        Ok(())
    }

    fn cancel(&mut self, topic: &Topic, index: i32, state: &Partition) -> Result<(), Refused> {
        if !state.is_being_reassigned() {
            return refuse(ErrorCode::NoReassignmentInProgress, "No partition reassignment is in progress.");
        }
        let (replicas, policy) = (without(&state.replicas, &state.adding), self.policy(topic));
        if without(&state.isr, &state.adding).is_empty() && !policy.allows_unclean {
            let message = format!(
                "Unable to revert partition assignment for {}:{index} because it would require an unclean leader \
                 election.",
                topic.name
            );
            return refuse(ErrorCode::InvalidReplicaAssignment, message);
        }
        self.change(topic, index, policy, &Change::settle_on(replicas.clone()), PartitionCause::Reassignment);
        self.report_end(topic, index, replicas, true);
        Ok(())
    }

    pub(super) fn report_end(&mut self, topic: &Topic, index: i32, replicas: Vec<NodeId>, cancelled: bool) {
        let partition = TopicPartition::new(topic.name.clone(), index);
        self.report(ControllerEvent::ReassignmentEnded { partition, topic_id: topic.id, replicas, cancelled });
    }

    pub(super) fn list_reassignments(
        &self,
        request: &ListPartitionReassignmentsRequest,
    ) -> ListPartitionReassignmentsResponse {
        let admitted = check_partition_count(request.topics.iter().flatten().map(|t| t.partition_indexes.len()).sum());
        let topics = match &request.topics {
            _ if admitted.is_err() => Vec::new(),
            None => self.image.topics().filter_map(|topic| ongoing(topic, 0..topic.partition_count())).collect(),
            Some(asked) => asked
                .iter()
                .filter_map(|one| ongoing(self.image.topic(one.name.as_str())?, one.partition_indexes.iter().copied()))
                .collect(),
        };
        let (error_code, error_message) = outcome_fields(admitted);
        ListPartitionReassignmentsResponse { error_code, error_message, topics, ..Default::default() }
    }
}

/// Whether the replicas that are to go may go now.
///
/// Kafka does not look at the minimum ISR here, and so may drop the second copy of what was committed.
pub(super) fn can_complete(state: &Partition, min_isr: usize) -> bool {
    if !state.is_being_reassigned() {
        return false;
    }
    let target = state.target();
    let behind = without(&target, &state.isr);
    let needed = match state.removing.len() {
        0 => 1,
        removed if removed > state.adding.len() => target.len(),
        _ => min_isr.min(target.len()),
    };
    target.len() - behind.len() >= needed && !behind.iter().any(|replica| state.adding.contains(replica))
}

fn ongoing(topic: &Topic, indexes: impl Iterator<Item = i32>) -> Option<OngoingTopicReassignment> {
    let ids = |nodes: &[NodeId]| nodes.iter().map(|node| node.0).collect();
    let describe = |partition_index| {
        let state = topic.partition(partition_index).filter(|state| state.is_being_reassigned())?;
        Some(OngoingPartitionReassignment {
            partition_index,
            replicas: ids(&state.replicas),
            adding_replicas: ids(&state.adding),
            removing_replicas: ids(&state.removing),
            ..Default::default()
        })
    };
    let partitions: Vec<_> = indexes.filter_map(describe).collect();
    let name = (&topic.name).into();
    (!partitions.is_empty()).then(|| OngoingTopicReassignment { name, partitions, ..Default::default() })
}

fn without(all: &[NodeId], dropped: &[NodeId]) -> Vec<NodeId> {
    all.iter().copied().filter(|replica| !dropped.contains(replica)).collect()
}
