//! Reading, moving and deleting a group's offsets from outside the group.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::TopicPartition;
use klamm_wire::messages::offset_delete_request::{OffsetDeleteRequestPartition, OffsetDeleteRequestTopic};
use klamm_wire::messages::{OffsetDeleteRequest, OffsetDeleteResponse};

use super::Admin;
use crate::cluster::{Claim, Coordinator, by_topic, checked_partitions, checked_positions, final_if_absent};
use crate::{Error, Position};

impl Admin {
    /// Everything that a group has committed. A group that does not exist has committed nothing.
    pub async fn group_offsets(&self, id: &str) -> Result<BTreeMap<TopicPartition, Position>, Error> {
        let coordinator = Coordinator::of_group(id);
        let attempt = || coordinator.committed(&self.cluster, None, false);
        self.cluster.retry(self.limit, &format!("read the offsets of {coordinator}"), attempt).await
    }

    /// Commits for a group, and creates it if need be. One that has members refuses with `UNKNOWN_MEMBER_ID`.
    pub async fn alter_group_offsets(
        &self,
        id: &str,
        positions: impl IntoIterator<Item = (TopicPartition, impl Into<Position>)>,
    ) -> Result<(), Error> {
        let (coordinator, positions, claim) =
            (Coordinator::of_group(id), checked_positions(positions)?, Claim::OUTSIDER);
        let attempt = || coordinator.commit(&self.cluster, (&claim, None), &positions);
        self.cluster.retry(self.limit, &format!("commit for {coordinator}"), attempt).await
    }

    /// Forgets what a group has committed there. A topic that a member reads is `GROUP_SUBSCRIBED_TO_TOPIC`.
    pub async fn delete_group_offsets(
        &self,
        id: &str,
        partitions: impl IntoIterator<Item = TopicPartition>,
    ) -> Result<(), Error> {
        let (coordinator, partitions) = (Coordinator::of_group(id), checked_partitions(partitions)?);
        let entry = |index| OffsetDeleteRequestPartition::default().with_partition_index(index);
        let topics = by_topic(partitions.iter().map(|partition| (partition, entry(partition.index))))
            .map(|(name, partitions)| OffsetDeleteRequestTopic { name, partitions, ..Default::default() })
            .collect();
        let request = OffsetDeleteRequest { group_id: coordinator.key.clone(), topics, ..Default::default() };
        let read = |reply: OffsetDeleteResponse| {
            Error::check(reply.error_code, &coordinator, None)?;
            let mut answers = reply.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it)));
            let is_partly_done = answers.clone().any(|(_, answer)| answer.error_code == 0);
            answers.try_for_each(|(topic, answer)| {
                let subject = format_args!("{}-{} in {coordinator}", topic.name, answer.partition_index);
                Error::check(answer.error_code, subject, None)
                    .map_err(|error| final_if_absent(error).with_unknown_outcome(is_partly_done))
            })
        };
        let attempt = || coordinator.ask(&self.cluster, &request, (0..=0, Duration::ZERO), read);
        self.cluster.retry(self.limit, &format!("delete offsets of {coordinator}"), attempt).await
    }
}
