//! Creating, deleting and describing topics.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig};
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::messages::{CreateTopicsRequest, DeleteTopicsRequest};
use klamm_wire::{LeaderEpoch, NodeId, TopicId, TopicName, text};

use super::Admin;
use crate::cluster::{Limit, final_if_absent, millis, topic_name};
use crate::{Error, ErrorCode};

/// A topic to create. What is left out takes the brokers' defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewTopic {
    name: String,
    partitions: Option<i32>,
    replication_factor: Option<i16>,
    assignment: Vec<Vec<NodeId>>,
    settings: BTreeMap<String, String>,
}

/// A topic as one broker sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopicDescription {
    /// Its name.
    pub name: TopicName,
    /// Tells it from an earlier topic of that name.
    pub id: TopicId,
    /// Whether the cluster keeps its own state in it.
    pub is_internal: bool,
    /// By index.
    pub partitions: Vec<PartitionDescription>,
}

/// Where one partition lives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionDescription {
    /// Its number within the topic.
    pub index: i32,
    /// `None` while it is offline.
    pub leader: Option<NodeId>,
    /// Rises each time a leader is chosen.
    pub leader_epoch: Option<LeaderEpoch>,
    /// The preferred leader comes first.
    pub replicas: Vec<NodeId>,
    /// The replicas that are in sync.
    pub isr: Vec<NodeId>,
}

impl NewTopic {
    /// A topic with the brokers' defaults.
    pub fn new(name: &str) -> Self {
        let (assignment, settings) = Default::default();
        Self { name: name.to_owned(), partitions: None, replication_factor: None, assignment, settings }
    }

    /// The default is the brokers' `num.partitions`.
    pub fn partitions(self, count: i32) -> Self {
        Self { partitions: Some(count), ..self }
    }

    /// The default is the brokers' `default.replication.factor`.
    pub fn replication_factor(self, replicas: i16) -> Self {
        Self { replication_factor: Some(replicas), ..self }
    }

    /// The replicas of each partition, preferred leader first. It stands in for the two counts.
    pub fn assignment(self, assignment: Vec<Vec<NodeId>>) -> Self {
        Self { assignment, ..self }
    }

    /// Sets one of the topic's settings, such as `retention.ms`.
    pub fn set(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.settings.insert(name.to_string(), value.to_string());
        self
    }

    fn to_message(&self) -> CreatableTopic {
        let assignments = (0..).zip(&self.assignment).map(|(partition_index, replicas)| {
            let broker_ids = replicas.iter().map(|replica| replica.0).collect();
            CreatableReplicaAssignment { partition_index, broker_ids, ..Default::default() }
        });
        let configs = (self.settings.iter())
            .map(|(name, value)| CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value))));
        CreatableTopic {
            name: text(&self.name),
            num_partitions: self.partitions.unwrap_or(-1),
            replication_factor: self.replication_factor.unwrap_or(-1),
            assignments: assignments.collect(),
            configs: configs.collect(),
            ..Default::default()
        }
    }
}

impl Admin {
    /// Creates a topic, and waits until each of its partitions has a leader.
    ///
    /// `TOPIC_ALREADY_EXISTS` with [`Outcome::Unknown`](crate::Outcome::Unknown) means that an earlier attempt of
    /// this very call may have created it.
    pub async fn create_topic(&self, topic: NewTopic) -> Result<TopicDescription, Error> {
        let (name, since) = (topic_name(&topic.name)?, self.cluster.host.now());
        let subject = format!("topic {:?}", topic.name);
        let request =
            CreateTopicsRequest { topics: vec![topic.to_message()], timeout_ms: self.patience(), ..Default::default() };
        let create = || async {
            let reply = self.cluster.ask_any(&request, 7..=7).await?;
            let result = reply.topics.first().ok_or_else(|| Error::unanswered(&subject))?;
            Error::check(result.error_code, &subject, result.error_message.as_ref())?;
            Ok(TopicId::from(result.topic_id))
        };
        let id = self.cluster.retry(self.limit, &format!("create {subject}"), create).await?;
        let await_leaders = || async {
            match self.try_describe_topic(&name).await? {
                topic if topic.id == id && topic.partitions.iter().all(|it| it.leader.is_some()) => Ok(topic),
                _ => Err(Error::broker(ErrorCode::LeaderNotAvailable, &subject, None)),
            }
        };
        let doing = format!("find the leaders of the new {subject}");
        self.cluster.retry(self.rest(since), &doing, await_leaders).await.map_err(|it| it.with_unknown_outcome(true))
    }

    /// Deletes a topic with its records, and waits until it is no longer listed.
    pub async fn delete_topic(&self, name: &str) -> Result<(), Error> {
        let (name, subject, since) = (topic_name(name)?, format!("topic {name:?}"), self.cluster.host.now());
        let topics = vec![DeleteTopicState::default().with_name(Some((&name).into()))];
        let request = DeleteTopicsRequest { topics, timeout_ms: self.patience(), ..Default::default() };
        let delete = || async {
            let reply = self.cluster.ask_any(&request, 6..=6).await?;
            let result = reply.responses.first().ok_or_else(|| Error::unanswered(&subject))?;
            Error::check(result.error_code, &subject, result.error_message.as_ref()).map_err(final_if_absent)?;
            Ok(TopicId::from(result.topic_id))
        };
        let id = self.cluster.retry(self.limit, &format!("delete {subject}"), delete).await?;
        let await_absence = || async {
            match self.try_describe_topic(&name).await {
                Ok(topic) if topic.id == id => Err(Error::broker(ErrorCode::RequestTimedOut, &subject, None)),
                Err(error) if error.code() != Some(ErrorCode::UnknownTopicOrPartition) => Err(error),
                _ => Ok(()),
            }
        };
        let doing = format!("see the deleted {subject} go");
        self.cluster.retry(self.rest(since), &doing, await_absence).await.map_err(|it| it.with_unknown_outcome(true))
    }

    /// The names of all topics but the internal ones.
    pub async fn list_topics(&self) -> Result<BTreeSet<TopicName>, Error> {
        let reply = self.cluster.retry(self.limit, "list topics", || self.cluster.describe(None)).await?;
        let topics = reply.topics.iter().filter(|topic| !topic.is_internal);
        Ok(topics.filter_map(|topic| topic.name.as_ref().map(TopicName::from)).collect())
    }

    /// A topic's partitions, with their leaders and replicas.
    pub async fn describe_topic(&self, name: &str) -> Result<TopicDescription, Error> {
        let (name, doing) = (topic_name(name)?, format!("describe topic {name:?}"));
        let attempt = || async { self.try_describe_topic(&name).await.map_err(final_if_absent) };
        self.cluster.retry(self.limit, &doing, attempt).await
    }

    pub(super) async fn try_describe_topic(&self, name: &TopicName) -> Result<TopicDescription, Error> {
        let reply = self.cluster.describe(Some(&BTreeSet::from([name.clone()]))).await?;
        let topic = reply.topics.first().ok_or_else(|| Error::unanswered(name))?;
        Error::check(topic.error_code, format_args!("topic {:?}", name.as_str()), None)?;
        let nodes = |ids: &[i32]| ids.iter().copied().map(NodeId).collect();
        let partitions = topic.partitions.iter().map(|partition| PartitionDescription {
            index: partition.partition_index,
            leader: NodeId(partition.leader_id).known(),
            leader_epoch: LeaderEpoch(partition.leader_epoch).known(),
            replicas: nodes(&partition.replica_nodes),
            isr: nodes(&partition.isr_nodes),
        });
        let mut partitions: Vec<_> = partitions.collect();
        partitions.sort_by_key(|partition| partition.index);
        Ok(TopicDescription {
            name: name.clone(),
            id: topic.topic_id.into(),
            is_internal: topic.is_internal,
            partitions,
        })
    }

    /// How long the controller may take, such that its answer still arrives within `request.timeout.ms`.
    pub(super) fn patience(&self) -> i32 {
        millis(self.cluster.settings.request_timeout / 10 * 9).max(1)
    }

    /// What is left of a call's time. Waiting for a change to show is no retry of it.
    pub(super) fn rest(&self, since: klamm_host::Instant) -> Limit {
        Limit::new(self.limit.setting, since + self.limit.time - self.cluster.host.now())
    }
}
