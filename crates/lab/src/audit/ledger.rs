//! What was seen: every batch that a client sent and what the client heard back, what simulated consumers were
//! given, and the few events that the audit and the checker need.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_client::ConsumedRecord;
use klamm_events::{ControllerEvent, DeletionReason, ElectionKind, Event, LogEvent, PartitionCause, ReplicaEvent};
use klamm_wire::batch::{Header, Record, TimestampType, sequence_after};
use klamm_wire::{
    LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, Timestamp, TopicId, TopicName, TopicPartition,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::deliveries::Deliveries;

#[derive(Default)]
pub(crate) struct Ledger {
    pub history: crate::history::History,
    pub(super) attempts: Vec<Attempt>,
    /// The records in all attempts, and those that there was no room for.
    pub(super) remembered: u64,
    pub(super) forgotten: u64,
    pub(super) names: BTreeMap<TopicId, TopicName>,
    /// The topic that a name means to a broker.
    pub(super) ids: BTreeMap<(TopicName, NodeId), TopicId>,
    latest_ids: BTreeMap<TopicName, TopicId>,
    /// By partition, and then by group.
    pub(super) deliveries: BTreeMap<(TopicId, i32), BTreeMap<String, Deliveries>>,
    /// How far retention and DeleteRecords have reached on any replica.
    pub(super) expired: BTreeMap<TopicPartition, Offset>,
    /// How far clients have asked DeleteRecords to reach.
    pub(super) deletions_asked: BTreeMap<TopicPartition, Offset>,
    /// The partitions that a replica has compacted, whatever their policy is now.
    pub(super) compacted: BTreeSet<TopicPartition>,
    /// The partitions for which an administrator has asked for an unclean election, or allowed one that was due.
    pub forced: BTreeSet<(TopicId, i32)>,
    /// The brokers that took themselves for the leader in each epoch.
    pub leaders: BTreeMap<(TopicPartition, TopicId, LeaderEpoch), BTreeSet<NodeId>>,
    /// How many, by API key.
    pub replies_to_drop: BTreeMap<i16, u32>,
}

impl Ledger {
    pub fn on_event(&mut self, node: NodeId, event: &Event) {
        match event {
            Event::Replica(ReplicaEvent::BecameLeader { partition, topic_id, epoch, .. }) => {
                if self.names.insert(*topic_id, partition.topic.clone()).is_none() {
                    self.latest_ids.insert(partition.topic.clone(), *topic_id);
                }
                self.ids.insert((partition.topic.clone(), node), *topic_id);
                self.leaders.entry((partition.clone(), *topic_id, *epoch)).or_default().insert(node);
            }
            Event::Log(LogEvent::RecordsDeleted { partition, to, reason, .. }) => {
                let allowed = match reason {
                    DeletionReason::Age | DeletionReason::Size => *to,
                    DeletionReason::Requested => self.deletions_asked.get(partition).copied().unwrap_or_default(),
                    DeletionReason::FilesMissing => return,
                };
                let expired = self.expired.entry(partition.clone()).or_default();
                *expired = (*expired).max(allowed.min(*to));
            }
            Event::Controller(ControllerEvent::LeaderElected {
                partition,
                topic_id,
                election: ElectionKind::Unclean,
                cause: PartitionCause::AdminAsked | PartitionCause::SettingsChanged,
                ..
            }) => drop(self.forced.insert((*topic_id, partition.index))),
            Event::Log(LogEvent::Compacted { partition, .. }) => drop(self.compacted.insert(partition.clone())),
            _ => {}
        }
    }

    pub fn on_delivered(&mut self, group: &str, is_from_start: bool, record: &ConsumedRecord) {
        let Some(topic) = self.latest_ids.get(&record.partition.topic) else { return };
        let groups = self.deliveries.entry((*topic, record.partition.index)).or_default();
        let headers = record.headers.iter().flat_map(|header| [Some(header.name.as_bytes()), header.value.as_deref()]);
        let content = digest([record.key.as_deref(), record.value.as_deref()].into_iter().chain(headers));
        groups.entry(group.to_owned()).or_insert_with(|| Deliveries::new(is_from_start)).add(record.offset, content);
    }
}

impl Print {
    pub fn of(batch: &Header, record: &Record<'_>) -> Self {
        let headers = record.headers.iter().flat_map(|header| [Some(header.key), header.value]);
        let place = record.offset.0.wrapping_sub(batch.base_offset().0) as i32;
        let is_numbered = batch.base_sequence() >= 0 && place >= 0;
        Self {
            content: digest([record.key, record.value].into_iter().chain(headers)),
            key: record.key.map(|key| digest([Some(key)])),
            is_tombstone: record.value.is_none(),
            is_transactional: batch.is_transactional(),
            timestamp: (batch.timestamp_type() != TimestampType::LogAppendTime).then_some(record.timestamp),
            sequence: batch.producer_id().known().filter(|_| is_numbered).map(|producer| Sequence {
                producer,
                epoch: batch.producer_epoch(),
                number: sequence_after(batch.base_sequence(), place),
            }),
        }
    }
}

/// Tells null from empty, and one way of splitting bytes into parts from another.
pub(super) fn digest<'a>(parts: impl IntoIterator<Item = Option<&'a [u8]>>) -> u64 {
    parts
        .into_iter()
        .fold(0, |hash, part| xxh3_64_with_seed(part.unwrap_or_default(), hash) ^ u64::from(part.is_some()))
}

/// One sending of one batch. A retry is another attempt.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub topic: TopicKey,
    pub index: i32,
    /// Stands for the sender's machine and `client.id`.
    pub client: u64,
    pub connection: u64,
    pub broker: NodeId,
    pub acks: i16,
    /// The place of this attempt among all attempts.
    pub turn: usize,
    pub records: Vec<Print>,
    pub answer: Answer,
}

/// How a request names a topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TopicKey {
    Name(TopicName),
    Id(TopicId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// None reached the client, so far.
    None,
    Acknowledged {
        first: Offset,
        at: Duration,
        /// The topic that had the name at the time.
        topic: Option<TopicId>,
    },
    Failed {
        /// Whether the error says that nothing was appended. A timeout, for one, does not.
        is_refusal: bool,
        /// How many attempts had been made when the error arrived.
        before_turn: usize,
    },
}

/// What is kept of a record to recognise it by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Print {
    /// A hash of its key, value and headers.
    pub content: u64,
    pub key: Option<u64>,
    pub is_tombstone: bool,
    /// Compaction clears this in a committed record.
    pub is_transactional: bool,
    /// `None` where the broker has replaced the producer's.
    pub timestamp: Option<Timestamp>,
    pub sequence: Option<Sequence>,
}

/// An idempotent producer's number for a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sequence {
    pub producer: ProducerId,
    pub epoch: ProducerEpoch,
    pub number: i32,
}

/// A record in a replica's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stored {
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub print: Print,
}

impl Stored {
    pub fn apart_from_transaction(self) -> Self {
        Self { print: Print { is_transactional: false, ..self.print }, ..self }
    }
}
