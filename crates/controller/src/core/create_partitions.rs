//! CreatePartitions. Unlike in Kafka, an internal topic cannot grow.

use std::collections::BTreeMap;

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Record, Topic};
use klamm_wire::acl::Operation;
use klamm_wire::messages::create_partitions_request::{CreatePartitionsAssignment, CreatePartitionsTopic};
use klamm_wire::messages::create_partitions_response::CreatePartitionsTopicResult;
use klamm_wire::messages::{CreatePartitionsRequest, CreatePartitionsResponse};
use klamm_wire::{ErrorCode, NodeId};
use rand::RngExt;

use super::Core;
use super::admin::{Refused, denied, outcome_fields, refuse};
use super::create_topics::{MAX_PARTITIONS_PER_REQUEST, TOO_MANY_PARTITIONS};
use super::placement::place;

impl Core {
    pub(super) fn create_partitions(
        &mut self,
        request: &CreatePartitionsRequest,
        access: &Access,
    ) -> CreatePartitionsResponse {
        let mut mentions = BTreeMap::<&str, usize>::new();
        request.topics.iter().for_each(|topic| *mentions.entry(topic.name.as_str()).or_default() += 1);
        let (mut results, mut allowance) = (Vec::new(), MAX_PARTITIONS_PER_REQUEST);
        for asked in &request.topics {
            let (error_code, error_message) = outcome_fields(match mentions.remove(asked.name.as_str()) {
                None => continue,
                Some(1) => (access.topic(Operation::Alter, asked.name.as_str()).map_err(denied))
                    .and_then(|()| self.grow(asked, request.validate_only, &mut allowance)),
                Some(_) => refuse(ErrorCode::InvalidRequest, "Duplicate topic name."),
            });
            let name = asked.name.clone();
            results.push(CreatePartitionsTopicResult { name, error_code, error_message, ..Default::default() });
        }
        CreatePartitionsResponse { results, ..Default::default() }
    }

    fn grow(&mut self, asked: &CreatePartitionsTopic, is_trial: bool, allowance: &mut u64) -> Result<(), Refused> {
        let Some(topic) = self.image.topic(asked.name.as_str()).cloned() else {
            return refuse(ErrorCode::UnknownTopicOrPartition, "This server does not host this topic-partition.");
        };
        let (name, previous, partitions) = (topic.name.clone(), topic.partition_count(), asked.count);
        if partitions == previous {
            return refuse(ErrorCode::InvalidPartitions, format!("Topic already has {previous} partition(s)."));
        }
        if partitions < previous {
            let message = format!(
                "The topic {name} currently has {previous} partition(s); {partitions} would not be an increase."
            );
            return refuse(ErrorCode::InvalidPartitions, message);
        }
        if topic.is_internal() {
            let message =
                format!("{name} cannot grow: its coordinators would look for their state in the wrong place.");
            return refuse(ErrorCode::InvalidRequest, message);
        }
        let added = (partitions - previous) as usize;
        let Some(left) = allowance.checked_sub(added as u64) else {
            return refuse(ErrorCode::PolicyViolation, TOO_MANY_PARTITIONS);
        };
        let assignment = self.assign_added(&topic, added, asked.assignments.as_deref())?;
        *allowance = left;
        if !is_trial {
            for (index, replicas) in (previous..).zip(assignment) {
                self.write(Record::Partition { topic: topic.id, index, state: self.first_state(replicas) });
            }
            self.report(ControllerEvent::PartitionsAdded { topic: name, topic_id: topic.id, previous, partitions });
        }
        Ok(())
    }

    fn assign_added(
        &mut self,
        topic: &Topic,
        added: usize,
        given: Option<&[CreatePartitionsAssignment]>,
    ) -> Result<Vec<Vec<NodeId>>, Refused> {
        let factor = topic.partition(0).expect("a topic has a partition").target().len();
        let Some(given) = given else {
            let placed = place(self.image.brokers(), added, factor, self.random.random());
            return placed.or_else(|cause| refuse(ErrorCode::InvalidReplicationFactor, cause));
        };
        if given.len() != added {
            let message = format!(
                "Attempted to add {added} additional partition(s), but only {} assignment(s) were specified.",
                given.len()
            );
            return refuse(ErrorCode::InvalidReplicaAssignment, message);
        }
        let indexed = (topic.partition_count()..).zip(given);
        indexed.map(|(index, assignment)| self.first_replicas(index, &assignment.broker_ids, factor)).collect()
    }
}
