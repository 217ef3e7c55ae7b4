//! Adding partitions, moving them and their leadership, and trimming their logs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_wire::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use klamm_wire::messages::create_partitions_request::CreatePartitionsTopic;
use klamm_wire::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use klamm_wire::messages::elect_leaders_request::TopicPartitions;
use klamm_wire::messages::{
    AlterPartitionReassignmentsRequest, CreatePartitionsRequest, DeleteRecordsRequest, ElectLeadersRequest,
    ListPartitionReassignmentsRequest,
};
use klamm_wire::{NodeId, Offset, TopicPartition};

use super::{Admin, TopicDescription};
use crate::cluster::{Lane, Metadata, Positions, by_topic, checked_positions, final_if_absent, topic_name};
use crate::{Error, ErrorCode};

/// Which replica an election may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Election {
    /// The first of the assignment, if it is in sync.
    Preferred = 0,
    /// Any that is running, for a partition without a leader. Acknowledged records may be lost.
    Unclean = 1,
}

/// A partition on its way to other brokers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reassignment {
    /// The old and the new together.
    pub replicas: Vec<NodeId>,
    /// Those that it did not have before.
    pub adding: Vec<NodeId>,
    /// Those that go once the others are in sync.
    pub removing: Vec<NodeId>,
}

impl Admin {
    /// Grows a topic to `total` partitions, and waits until the new ones have leaders. Keys then hash differently.
    pub async fn create_partitions(&self, topic: &str, total: i32) -> Result<TopicDescription, Error> {
        let (name, subject, since) = (topic_name(topic)?, format!("topic {topic:?}"), self.cluster.host.now());
        let topics = vec![CreatePartitionsTopic { name: (&name).into(), count: total, ..Default::default() }];
        let request = CreatePartitionsRequest { topics, timeout_ms: self.patience(), ..Default::default() };
        let grow = || async {
            let reply = self.cluster.ask_any(&request, 2..=3).await?;
            let result = reply.results.first().ok_or_else(|| Error::unanswered(&subject))?;
            Error::check(result.error_code, &subject, result.error_message.as_ref()).map_err(final_if_absent)
        };
        self.cluster.retry(self.limit, &format!("add partitions to {subject}"), grow).await?;
        let await_leaders = || async {
            match self.try_describe_topic(&name).await? {
                topic if topic.partitions.iter().any(|last| last.index == total - 1 && last.leader.is_some()) => {
                    Ok(topic)
                }
                _ => Err(Error::broker(ErrorCode::LeaderNotAvailable, &subject, None)),
            }
        };
        let doing = format!("find the new partitions of {subject}");
        self.cluster.retry(self.rest(since), &doing, await_leaders).await.map_err(|it| it.with_unknown_outcome(true))
    }

    /// Deletes the records before these offsets, and returns where each log now starts.
    pub async fn delete_records(
        &self,
        before: impl IntoIterator<Item = (TopicPartition, Offset)>,
    ) -> Result<BTreeMap<TopicPartition, Offset>, Error> {
        let before = checked_positions(before)?;
        let topics: BTreeSet<_> = before.keys().map(|partition| partition.topic.clone()).collect();
        let attempt = || async {
            let (metadata, _) = Metadata::default().updated(&self.cluster.describe(Some(&topics)).await?, 0);
            let mut leaders = BTreeMap::<NodeId, Positions>::new();
            for (partition, position) in &before {
                let route =
                    metadata.route(partition).ok_or_else(|| final_if_absent(metadata.why_unrouted(partition)))?;
                leaders.entry(route.leader).or_default().insert(partition.clone(), position.clone());
            }
            let calls =
                leaders.iter().map(|(leader, before)| self.delete_records_at(&metadata.brokers[leader], before));
            let starts = try_join_all(calls).await.map_err(|error| error.with_unknown_outcome(before.len() > 1))?;
            Ok(starts.into_iter().flatten().collect())
        };
        self.cluster.retry(self.limit, "delete records", attempt).await
    }

    async fn delete_records_at(
        &self,
        leader: &klamm_host::Address,
        before: &Positions,
    ) -> Result<BTreeMap<TopicPartition, Offset>, Error> {
        let entries = before.iter().map(|(partition, position)| {
            let (partition_index, offset) = (partition.index, position.offset.0);
            (partition, DeleteRecordsPartition { partition_index, offset, ..Default::default() })
        });
        let topics =
            by_topic(entries).map(|(name, partitions)| DeleteRecordsTopic { name, partitions, ..Default::default() });
        let request =
            DeleteRecordsRequest { topics: topics.collect(), timeout_ms: self.patience(), ..Default::default() };
        let reply = self.cluster.call((leader, Lane::Records), &request, 1..=2, Duration::ZERO).await?;
        let mut starts = BTreeMap::new();
        for topic in &reply.topics {
            for result in &topic.partitions {
                let partition = TopicPartition::new(&topic.name, result.partition_index);
                Error::check(result.error_code, &partition, None)?;
                starts.insert(partition, Offset(result.low_watermark));
            }
        }
        if starts.len() < before.len() { Err(Error::unanswered("some partitions")) } else { Ok(starts) }
    }

    /// Returns `false` if the partition had such a leader already.
    pub async fn elect_leader(&self, partition: &TopicPartition, election: Election) -> Result<bool, Error> {
        let (topic, partitions) = ((&topic_name(&partition.topic)?).into(), vec![partition.index]);
        let request = ElectLeadersRequest {
            election_type: election as i8,
            topic_partitions: Some(vec![TopicPartitions { topic, partitions, ..Default::default() }]),
            timeout_ms: self.patience(),
            ..Default::default()
        };
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 1..=2).await?;
            Error::check(reply.error_code, partition, None)?;
            let result = reply.replica_election_results.first().and_then(|topic| topic.partition_result.first());
            let result = result.ok_or_else(|| Error::unanswered(partition))?;
            if result.error_code == ErrorCode::ElectionNotNeeded.code() {
                return Ok(false);
            }
            Error::check(result.error_code, partition, result.error_message.as_ref()).map_err(final_if_absent)?;
            Ok(true)
        };
        self.cluster.retry(self.limit, &format!("elect a leader for {partition}"), attempt).await
    }

    /// Starts to move a partition to these replicas, preferred leader first. It is done when
    /// [`list_reassignments`](Self::list_reassignments) no longer has it.
    pub async fn reassign(&self, partition: &TopicPartition, replicas: &[NodeId]) -> Result<(), Error> {
        self.alter_reassignment(partition, Some(replicas.iter().map(|replica| replica.0).collect())).await
    }

    /// Takes a partition that is being moved back to its old replicas.
    pub async fn cancel_reassignment(&self, partition: &TopicPartition) -> Result<(), Error> {
        self.alter_reassignment(partition, None).await
    }

    async fn alter_reassignment(&self, partition: &TopicPartition, replicas: Option<Vec<i32>>) -> Result<(), Error> {
        let name = (&topic_name(&partition.topic)?).into();
        let partitions =
            vec![ReassignablePartition { partition_index: partition.index, replicas, ..Default::default() }];
        let request = AlterPartitionReassignmentsRequest {
            topics: vec![ReassignableTopic { name, partitions, ..Default::default() }],
            timeout_ms: self.patience(),
            ..Default::default()
        };
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 0..=1).await?;
            Error::check(reply.error_code, partition, reply.error_message.as_ref())?;
            let result = reply.responses.first().and_then(|topic| topic.partitions.first());
            let result = result.ok_or_else(|| Error::unanswered(partition))?;
            Error::check(result.error_code, partition, result.error_message.as_ref()).map_err(final_if_absent)
        };
        self.cluster.retry(self.limit, &format!("reassign {partition}"), attempt).await
    }

    /// The partitions that are being moved.
    pub async fn list_reassignments(&self) -> Result<BTreeMap<TopicPartition, Reassignment>, Error> {
        let request = ListPartitionReassignmentsRequest { timeout_ms: self.patience(), ..Default::default() };
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 0..=0).await?;
            Error::check(reply.error_code, "the reassignments", reply.error_message.as_ref())?;
            let nodes = |ids: &[i32]| ids.iter().copied().map(NodeId).collect();
            let moves = reply.topics.iter().flat_map(|topic| {
                topic.partitions.iter().map(move |it| {
                    let (adding, removing) = (nodes(&it.adding_replicas), nodes(&it.removing_replicas));
                    let reassignment = Reassignment { replicas: nodes(&it.replicas), adding, removing };
                    (TopicPartition::new(&topic.name, it.partition_index), reassignment)
                })
            });
            Ok(moves.collect())
        };
        self.cluster.retry(self.limit, "list reassignments", attempt).await
    }
}
