//! Asking leaders for offsets by name or by time: ListOffsets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_host::Address;
use klamm_settings::IsolationLevel;
use klamm_wire::messages::ListOffsetsRequest;
use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::{LeaderEpoch, NodeId, Offset, Timestamp, TopicPartition};

use super::{Cluster, Lane, Limit, Metadata, by_topic, millis};
use crate::{Error, ErrorCode, ListedOffset, OffsetSpec};

type Questions = BTreeMap<TopicPartition, (LeaderEpoch, OffsetSpec)>;
/// `None` where no record is late enough.
type Answers = BTreeMap<TopicPartition, Result<Option<ListedOffset>, Error>>;

impl Cluster {
    /// One attempt, with one leader.
    pub async fn ask_offsets(
        &self,
        leader: &Address,
        questions: &Questions,
        isolation: IsolationLevel,
    ) -> Result<Answers, Error> {
        let entry = |index, &(epoch, spec): &(LeaderEpoch, OffsetSpec)| ListOffsetsPartition {
            partition_index: index,
            current_leader_epoch: epoch.0,
            timestamp: match spec {
                OffsetSpec::Earliest => -2,
                OffsetSpec::Latest => -1,
                OffsetSpec::Time(time) => time.0.max(0),
            },
            ..Default::default()
        };
        let topics = by_topic(questions.iter().map(|(partition, asked)| (partition, entry(partition.index, asked))))
            .map(|(name, partitions)| ListOffsetsTopic { name, partitions, ..Default::default() })
            .collect();
        let request = ListOffsetsRequest {
            replica_id: NodeId::NONE.0,
            isolation_level: isolation as i8,
            topics,
            timeout_ms: millis(self.settings.request_timeout),
            ..Default::default()
        };
        let reply = self.call((leader, Lane::Control), &request, 5..=11, Duration::ZERO).await?;
        let mut answers = Answers::new();
        for topic in &reply.topics {
            for answer in &topic.partitions {
                let partition = TopicPartition::new(&topic.name, answer.partition_index);
                let timestamp = Timestamp(answer.timestamp).known();
                let listed = Offset(answer.offset).known().map(|offset| ListedOffset { offset, timestamp });
                let result = Error::check(answer.error_code, &partition, None).map(|()| listed);
                answers.insert(partition, result);
            }
        }
        Ok(answers)
    }

    /// Leaves out a partition that has no record late enough. One that does not exist is an error at once.
    pub async fn list_offsets(
        &self,
        partitions: &BTreeSet<TopicPartition>,
        (spec, isolation): (OffsetSpec, IsolationLevel),
        limit: Limit,
    ) -> Result<BTreeMap<TopicPartition, ListedOffset>, Error> {
        let topics = partitions.iter().map(|partition| partition.topic.clone()).collect();
        let attempt = || async {
            let (metadata, _) = Metadata::default().updated(&self.describe(Some(&topics)).await?, 0);
            let mut leaders = BTreeMap::<NodeId, Questions>::new();
            for partition in partitions {
                let route =
                    metadata.route(partition).ok_or_else(|| final_if_absent(metadata.why_unrouted(partition)))?;
                leaders.entry(route.leader).or_default().insert(partition.clone(), (route.epoch, spec));
            }
            let calls = leaders.iter().map(|(id, asked)| self.ask_offsets(&metadata.brokers[id], asked, isolation));
            let mut answers: Answers = try_join_all(calls).await?.into_iter().flatten().collect();
            let mut listed = BTreeMap::new();
            for partition in partitions {
                let answer = answers.remove(partition).ok_or_else(|| Error::unanswered(partition))??;
                listed.extend(answer.map(|answer| (partition.clone(), answer)));
            }
            Ok(listed)
        };
        self.retry(limit, "list offsets", attempt).await
    }
}

/// A question about something that does not exist is answered, not retried.
pub(crate) fn final_if_absent(error: Error) -> Error {
    if error.code() == Some(ErrorCode::UnknownTopicOrPartition) { error.made_final() } else { error }
}
