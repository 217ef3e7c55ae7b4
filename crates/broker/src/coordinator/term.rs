//! This broker's leadership of one internal partition in one epoch. Nothing is written or confirmed after its end.

use std::sync::Arc;

use klamm_metadata::Topic;
use klamm_replica::{Acks, Guard};
use klamm_shard::{Record, partition_for};
use klamm_wire::batch::{BatchBuilder, Codec, NewRecord, Producer};
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::partition::{Leadership, Origin, Partition, TxnMarker};
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub(super) struct Term {
    pub partition: Arc<Partition>,
    pub epoch: LeaderEpoch,
}

/// How the records of a decision go into the log.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    Plain,
    /// As part of this producer's transaction, unless that has ended since it was verified.
    Transactional(ProducerId, ProducerEpoch, Option<Guard>),
    /// The decision has no records, and this is written in their place.
    Marker(TxnMarker),
}

impl Term {
    /// Goes by the image, although the replica hears first: a shard must not begin with older metadata than its
    /// predecessor had, or it would take a new topic for a deleted one.
    fn of(me: NodeId, snapshot: &Snapshot, topic: &Topic, index: i32) -> Option<Self> {
        let epoch = topic.partition(index).filter(|state| state.leader == Some(me))?.leader_epoch;
        Some(Self { partition: snapshot.partitions.get(&(topic.id, index))?.clone(), epoch })
    }

    /// The term of the partition that holds `key`.
    pub fn holding(me: NodeId, snapshot: &Snapshot, topic: &str, key: &str) -> Option<Self> {
        let topic = snapshot.image.topic(topic)?;
        Self::of(me, snapshot, topic, partition_for(key, topic.partition_count()))
    }

    pub fn at(me: NodeId, snapshot: &Snapshot, topic: &str, index: i32) -> Option<Self> {
        Self::of(me, snapshot, snapshot.image.topic(topic)?, index)
    }

    pub fn all(me: NodeId, snapshot: &Snapshot, topic: &str) -> Vec<Self> {
        let Some(topic) = snapshot.image.topic(topic) else { return Vec::new() };
        (0..topic.partition_count()).filter_map(|index| Self::of(me, snapshot, topic, index)).collect()
    }

    pub fn index(&self) -> i32 {
        self.partition.name.index
    }

    pub fn leadership(&self) -> Result<Leadership, ErrorCode> {
        self.partition.leadership().filter(|now| now.epoch == self.epoch).ok_or(ErrorCode::NotCoordinator)
    }

    /// Writes one batch, and returns its end. After an error it is not in the log.
    pub fn append(&self, records: &[Record], framing: Framing, timestamp: Timestamp) -> Result<Offset, ErrorCode> {
        let mut batch = BatchBuilder::new(Codec::None);
        for Record { key, value } in records {
            batch.push(&NewRecord { timestamp, key: Some(key), value: value.as_deref(), headers: &[] });
        }
        let origin = Origin::Coordinator(self.epoch);
        let appended = match framing {
            Framing::Plain => self.partition.append(batch.finish(Producer::NONE), origin, Acks::All),
            Framing::Transactional(id, epoch, guard) => {
                let producer = Producer { id, epoch, base_sequence: 0, transactional: true };
                self.partition.append_transactional(batch.finish(producer), origin, Acks::All, guard)
            }
            Framing::Marker(marker) => {
                assert!(records.is_empty(), "a marker would take the place of records");
                self.partition.append_marker(marker, Some(self.epoch))
            }
        };
        appended.map(|appended| appended.end).map_err(|refusal| refusal.code)
    }

    /// Waits until everything below `end` is committed, or the term is over.
    pub async fn committed(&self, end: Offset) -> Result<(), ErrorCode> {
        match self.partition.commit_of(end).outcome().await {
            // The ISR may have shrunk since, but the high watermark only moves while it is large enough.
            Ok(()) | Err(ErrorCode::NotEnoughReplicasAfterAppend) => {}
            Err(_) => return Err(ErrorCode::NotCoordinator),
        }
        // In a later term, the same offsets may hold other records.
        self.leadership().map(drop)
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.partition, &other.partition) && self.epoch == other.epoch
    }
}
