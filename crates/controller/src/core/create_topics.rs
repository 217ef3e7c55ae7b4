//! CreateTopics, with Kafka's checks in Kafka's order. A refused topic changes nothing, and does not hinder the others.

use std::collections::BTreeMap;

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Partition, Record};
use klamm_settings::{Described, TopicSettings};
use klamm_wire::acl::{self, Operation};
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::messages::create_topics_response::{CreatableTopicConfigs, CreatableTopicResult};
use klamm_wire::messages::{CreateTopicsRequest, CreateTopicsResponse};
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, PartitionEpoch, TopicId, TopicName, text, topics};
use rand::RngExt;

use super::Core;
use super::admin::{Refused, refuse};
use super::placement::place;
use super::settings::Resource;

/// The most partitions that one request may create, as in Kafka.
pub(super) const MAX_PARTITIONS_PER_REQUEST: u64 = 10_000;
pub(super) const TOO_MANY_PARTITIONS: &str = "Excessively large number of partitions per request.";

impl Core {
    pub(super) fn create_topics(&mut self, request: &CreateTopicsRequest, access: &Access) -> CreateTopicsResponse {
        let is_excessive =
            request.topics.iter().map(|topic| self.partitions_asked(topic)).sum::<u64>() > MAX_PARTITIONS_PER_REQUEST;
        let mut mentions = BTreeMap::<&str, usize>::new();
        request.topics.iter().for_each(|topic| *mentions.entry(topic.name.as_str()).or_default() += 1);
        let mut results = Vec::new();
        for topic in &request.topics {
            let outcome = match mentions.remove(topic.name.as_str()) {
                None => continue,
                _ if is_excessive => refuse(ErrorCode::PolicyViolation, TOO_MANY_PARTITIONS),
                Some(1) => self.create_topic(topic, request.validate_only, access),
                Some(_) => refuse(ErrorCode::InvalidRequest, "Duplicate topic name."),
            };
            results.push(outcome.unwrap_or_else(|Refused(code, message)| CreatableTopicResult {
                name: topic.name.clone(),
                error_code: code.code(),
                error_message: Some(message.into()),
                configs: Some(Vec::new()),
                ..Default::default()
            }));
        }
        CreateTopicsResponse { topics: results, ..Default::default() }
    }

    fn partitions_asked(&self, topic: &CreatableTopic) -> u64 {
        match topic.num_partitions {
            _ if !topic.assignments.is_empty() => topic.assignments.len() as u64,
            -1 => self.settings.num_partitions as u64,
            count => count.max(0) as u64,
        }
    }

    fn create_topic(
        &mut self,
        topic: &CreatableTopic,
        is_trial: bool,
        access: &Access,
    ) -> Result<CreatableTopicResult, Refused> {
        let allowed = access.topic_or_cluster(Operation::Create, topic.name.as_str());
        allowed.or_else(|code| refuse(code, "Authorization failed."))?;
        self.check_new_name(topic.name.as_str())?;
        let configs = checked_configs(topic)?;
        let assignment = if topic.assignments.is_empty() { self.place(topic)? } else { self.check_assignment(topic)? };
        let id = TopicId::from_random(self.random.random());
        let (partitions, replication_factor) = (assignment.len() as i32, assignment[0].len() as i16);
        let mut result = CreatableTopicResult { name: topic.name.clone(), topic_id: id.into(), ..Default::default() };
        if access.allows(Operation::DescribeConfigs, acl::Resource::Topic, topic.name.as_str()) {
            (result.num_partitions, result.replication_factor) = (partitions, replication_factor);
            result.configs = Some(TopicSettings::describe(&self.settings, &configs).into_iter().map(listed).collect());
        } else {
            (result.topic_config_error_code, result.configs) =
                (ErrorCode::TopicAuthorizationFailed.code(), Some(Vec::new()));
        }
        if is_trial {
            return Ok(result);
        }
        let name = TopicName::from(&topic.name);
        self.write(Record::Topic { id, name: name.clone() });
        for (key, value) in configs {
            self.warn_if_ignored(&Resource::Topic(name.clone()), &key);
            self.write(Record::TopicConfig { topic: id, key, value: Some(value) });
        }
        for (index, replicas) in (0..).zip(assignment) {
            self.write(Record::Partition { topic: id, index, state: self.first_state(replicas) });
        }
        self.report(ControllerEvent::TopicCreated { topic: name, topic_id: id, partitions, replication_factor });
        Ok(result)
    }

    pub(super) fn first_state(&self, replicas: Vec<NodeId>) -> Partition {
        let isr: Vec<_> = replicas.iter().copied().filter(|&replica| self.is_active(replica)).collect();
        Partition {
            leader: Some(isr[0]),
            replicas,
            adding: Vec::new(),
            removing: Vec::new(),
            isr,
            elr: Vec::new(),
            last_known_elr: Vec::new(),
            leader_epoch: LeaderEpoch(0),
            partition_epoch: PartitionEpoch(0),
        }
    }

    fn check_new_name(&self, name: &str) -> Result<(), Refused> {
        if name == topics::CLUSTER_METADATA {
            return refuse(ErrorCode::InvalidRequest, format!("Creation of internal topic {name} is prohibited."));
        }
        topics::validate_name(name).or_else(|error| refuse(ErrorCode::InvalidTopicException, error))?;
        if self.image.topic(name).is_some() {
            return refuse(ErrorCode::TopicAlreadyExists, format!("Topic '{name}' already exists."));
        }
        if name.contains(['.', '_'])
            && let Some(other) = self.image.topics().find(|other| topics::names_collide(name, &other.name))
        {
            let message = format!("Topic '{name}' collides with existing topic: {}", other.name);
            return refuse(ErrorCode::InvalidTopicException, message);
        }
        Ok(())
    }

    fn place(&mut self, topic: &CreatableTopic) -> Result<Vec<Vec<NodeId>>, Refused> {
        let factor = match topic.replication_factor {
            -1 => self.settings.default_replication_factor,
            factor @ 1.. => factor,
            _ => {
                let message = "Replication factor must be larger than 0, or -1 to use the default value.";
                return refuse(ErrorCode::InvalidReplicationFactor, message);
            }
        };
        let partitions = self.partitions_asked(topic) as usize;
        if partitions == 0 {
            let message = "Number of partitions was set to an invalid non-positive value.";
            return refuse(ErrorCode::InvalidPartitions, message);
        }
        place(self.image.brokers(), partitions, factor as usize, self.random.random()).or_else(|cause| {
            let message = format!("Unable to replicate the partition {factor} time(s): {cause}");
            refuse(ErrorCode::InvalidReplicationFactor, message)
        })
    }

    fn check_assignment(&self, topic: &CreatableTopic) -> Result<Vec<Vec<NodeId>>, Refused> {
        let given = [("replication factor", topic.replication_factor.into()), ("numPartitions", topic.num_partitions)];
        if let Some((field, _)) = given.into_iter().find(|(_, value)| *value != -1) {
            let message = format!("A manual partition assignment was specified, but {field} was not set to -1.");
            return refuse(ErrorCode::InvalidRequest, message);
        }
        let invalid = |message| refuse(ErrorCode::InvalidReplicaAssignment, message);
        let mut partitions = BTreeMap::new();
        for assignment in &topic.assignments {
            let index = assignment.partition_index;
            if partitions.contains_key(&index) {
                return invalid(format!("Found multiple manual partition assignments for partition {index}"));
            }
            let factor = topic.assignments[0].broker_ids.len();
            partitions.insert(index, self.first_replicas(index, &assignment.broker_ids, factor)?);
        }
        if !(0..).zip(partitions.keys()).all(|(expected, index)| expected == *index) {
            return invalid("partitions should be a consecutive 0-based integer sequence".to_owned());
        }
        Ok(partitions.into_values().collect())
    }

    /// The replicas of a new partition, as its creator gave them.
    pub(super) fn first_replicas(&self, index: i32, brokers: &[i32], factor: usize) -> Result<Vec<NodeId>, Refused> {
        let replicas = self.checked_replicas(brokers)?;
        let flaw = if replicas.len() != factor {
            format!(
                "The manual partition assignment includes a partition with {} replica(s), but this is not consistent \
                 with previous partitions, which have {factor} replica(s).",
                replicas.len()
            )
        } else if !replicas.iter().any(|&id| self.is_active(id)) {
            format!(
                "All brokers specified in the manual partition assignment for partition {index} are fenced or in \
                 controlled shutdown."
            )
        } else {
            return Ok(replicas);
        };
        refuse(ErrorCode::InvalidReplicaAssignment, flaw)
    }

    pub(super) fn checked_replicas(&self, brokers: &[i32]) -> Result<Vec<NodeId>, Refused> {
        let mut sorted = brokers.to_vec();
        sorted.sort_unstable();
        let flaw = if sorted.is_empty() {
            "an empty replica list".to_owned()
        } else if let Some(unknown) = sorted.iter().find(|&&id| self.image.broker(NodeId(id)).is_none()) {
            format!("broker {unknown}, but no such broker is registered")
        } else if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            format!("the broker {} more than once", pair[0])
        } else {
            return Ok(brokers.iter().copied().map(NodeId).collect());
        };
        refuse(ErrorCode::InvalidReplicaAssignment, format!("The manual partition assignment includes {flaw}."))
    }
}

fn checked_configs(topic: &CreatableTopic) -> Result<BTreeMap<String, String>, Refused> {
    let mut configs = BTreeMap::new();
    for config in &topic.configs {
        let name = config.name.as_str();
        let Some(value) = &config.value else {
            return refuse(
                ErrorCode::InvalidConfig,
                format!("Null value not supported for topic configs: {name:.999}"),
            );
        };
        configs.insert(name.to_owned(), value.as_str().to_owned());
    }
    TopicSettings::validate(&configs).or_else(|error| refuse(ErrorCode::InvalidConfig, error))?;
    Ok(configs)
}

fn listed(config: Described) -> CreatableTopicConfigs {
    CreatableTopicConfigs {
        name: text(&config.name),
        value: config.value.map(Into::into),
        read_only: config.read_only,
        config_source: config.source as i8,
        is_sensitive: config.sensitive,
        ..Default::default()
    }
}
