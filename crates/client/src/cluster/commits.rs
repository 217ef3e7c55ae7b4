//! Storing and reading a group's offsets: OffsetCommit and OffsetFetch, one attempt at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use klamm_wire::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use klamm_wire::messages::{OffsetCommitRequest, OffsetCommitResponse, OffsetFetchRequest, OffsetFetchResponse};
use klamm_wire::{LeaderEpoch, Offset, TopicPartition, text};

use super::{Cluster, Coordinator, by_topic, checked_partitions};
use crate::{Error, Position};

pub(crate) type Positions = BTreeMap<TopicPartition, Position>;

/// Who a commit claims to come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub member_id: String,
    pub generation: i32,
}

impl Claim {
    /// A consumer that assigns itself, which may commit only while the group has no members.
    pub const OUTSIDER: Self = Self { member_id: String::new(), generation: -1 };
}

/// A consumer's group and its standing there, from [`Consumer::group_metadata`](crate::Consumer::group_metadata).
/// With it, the group refuses offsets that a transaction sends for partitions that the consumer has lost (KIP-447).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupMetadata {
    pub(crate) group: String,
    pub(crate) claim: Claim,
    pub(crate) instance_id: Option<String>,
}

pub(crate) fn checked_position(position: Position) -> Result<Position, Error> {
    match position.offset.known() {
        Some(_) => Ok(position),
        None => Err(Error::invalid_use(format!("offset {} is negative", position.offset))),
    }
}

pub(crate) fn checked_positions(
    positions: impl IntoIterator<Item = (TopicPartition, impl Into<Position>)>,
) -> Result<Positions, Error> {
    let positions = positions.into_iter().map(|(partition, it)| Ok((partition, checked_position(it.into())?)));
    let positions = positions.collect::<Result<Positions, Error>>()?;
    checked_partitions(positions.keys().cloned())?;
    Ok(positions)
}

impl Coordinator {
    pub async fn commit(
        &self,
        cluster: &Cluster,
        (claim, instance_id): (&Claim, Option<&str>),
        positions: &Positions,
    ) -> Result<(), Error> {
        let entry = |partition: &TopicPartition, position: &Position| OffsetCommitRequestPartition {
            partition_index: partition.index,
            committed_offset: position.offset.0,
            committed_leader_epoch: position.leader_epoch.unwrap_or(LeaderEpoch::NONE).0,
            committed_metadata: Some(text(&position.metadata)),
            ..Default::default()
        };
        let topics = by_topic(positions.iter().map(|(partition, position)| (partition, entry(partition, position))))
            .map(|(name, partitions)| OffsetCommitRequestTopic { name, partitions, ..Default::default() })
            .collect();
        let request = OffsetCommitRequest {
            group_id: self.key.clone(),
            generation_id_or_member_epoch: claim.generation,
            member_id: text(&claim.member_id),
            group_instance_id: instance_id.filter(|_| *claim != Claim::OUTSIDER).map(text),
            topics,
            ..Default::default()
        };
        let read = |reply: OffsetCommitResponse| {
            let answers = reply.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it)));
            let is_partly_stored = answers.clone().any(|(_, answer)| answer.error_code == 0);
            for (topic, answer) in answers.clone() {
                let subject = format_args!("{}-{} in {self}", topic.name, answer.partition_index);
                Error::check(answer.error_code, subject, None)
                    .map_err(|it| it.with_unknown_outcome(is_partly_stored))?;
            }
            if answers.count() < positions.len() { Err(Error::unanswered("some partitions")) } else { Ok(()) }
        };
        self.ask(cluster, &request, (7..=9, Duration::ZERO), read).await
    }

    /// The offsets of these partitions, or of all. With `require_stable`, one that a transaction is about to replace is
    /// an error that passes.
    pub async fn committed(
        &self,
        cluster: &Cluster,
        partitions: Option<&BTreeSet<TopicPartition>>,
        require_stable: bool,
    ) -> Result<Positions, Error> {
        let topics = partitions.map(|partitions| {
            by_topic(partitions.iter().map(|partition| (partition, partition.index)))
                .map(|(name, indexes)| {
                    OffsetFetchRequestTopics::default().with_name(name).with_partition_indexes(indexes)
                })
                .collect()
        });
        let group = OffsetFetchRequestGroup { group_id: self.key.clone(), topics, ..Default::default() };
        let request = OffsetFetchRequest { groups: vec![group], require_stable, ..Default::default() };
        let read = |reply: OffsetFetchResponse| {
            let group = reply.groups.first().ok_or_else(|| Error::unanswered(self))?;
            Error::check(group.error_code, self, None)?;
            let (mut positions, mut answered) = (Positions::new(), 0);
            for topic in &group.topics {
                for answer in &topic.partitions {
                    let partition = TopicPartition::new(&topic.name, answer.partition_index);
                    Error::check(answer.error_code, format_args!("{partition} in {self}"), None)?;
                    answered += 1;
                    let Some(offset) = Offset(answer.committed_offset).known() else { continue };
                    let leader_epoch = LeaderEpoch(answer.committed_leader_epoch).known();
                    let metadata = answer.metadata.as_ref().map(ToString::to_string).unwrap_or_default();
                    positions.insert(partition, Position { offset, leader_epoch, metadata });
                }
            }
            // Silence taken for "no offset" would reset a consumer's position.
            if answered < partitions.map_or(0, BTreeSet::len) {
                return Err(Error::unanswered("some partitions"));
            }
            Ok(positions)
        };
        self.ask(cluster, &request, (8..=9, Duration::ZERO), read).await
    }
}
