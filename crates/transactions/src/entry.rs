//! All that is durable about one transactional id.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_events::TransactionView;
use klamm_wire::batch::Outcome;
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp, TopicPartition};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub producer: Producer,
    /// The id that ran out of epochs, until its successor is put to use.
    pub previous_id: ProducerId,
    /// The epoch that the holder had before, with which it may repeat a request whose reply was lost.
    pub last_epoch: ProducerEpoch,
    pub timeout_ms: i32,
    pub state: State,
    pub version: Version,
    pub partitions: BTreeSet<TopicPartition>,
    pub began: Timestamp,
    pub updated: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: ProducerEpoch,
}

impl Producer {
    pub const NONE: Self = Self { id: ProducerId::NONE, epoch: ProducerEpoch::NONE };
    /// The highest epoch that a producer is given. The one above is kept for the markers that fence it.
    pub const LAST_EPOCH: ProducerEpoch = ProducerEpoch(i16::MAX - 1);

    pub fn new(id: i64, epoch: i16) -> Self {
        Self { id: ProducerId(id), epoch: ProducerEpoch(epoch) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Empty,
    Ongoing,
    Prepare(Outcome),
    Complete(Outcome),
}

impl State {
    /// In the order of their numbers in the log.
    pub(crate) const ALL: [Self; 6] = [
        Self::Empty,
        Self::Ongoing,
        Self::Prepare(Outcome::Commit),
        Self::Prepare(Outcome::Abort),
        Self::Complete(Outcome::Commit),
        Self::Complete(Outcome::Abort),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::Ongoing => "Ongoing",
            Self::Prepare(Outcome::Commit) => "PrepareCommit",
            Self::Prepare(Outcome::Abort) => "PrepareAbort",
            Self::Complete(Outcome::Commit) => "CompleteCommit",
            Self::Complete(Outcome::Abort) => "CompleteAbort",
        }
    }

    /// Whether Kafka has a state of this name. It passes through two more, which it never stores.
    pub fn is_name(name: &str) -> bool {
        Self::ALL.iter().any(|state| state.name() == name) || matches!(name, "Dead" | "PrepareEpochFence")
    }
}

/// The version of the protocol. In the second, each commit and abort raises the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    One,
    Two,
}

impl Version {
    /// As records and WriteTxnMarkers have it. Kafka tells 0 from 1 only by the format of its log.
    pub fn level(self) -> i8 {
        match self {
            Self::One => 0,
            Self::Two => 2,
        }
    }
}

impl Entry {
    /// Whether the markers of its transaction take the one epoch that no producer may have.
    pub(crate) fn needs_successor(&self) -> bool {
        self.producer.epoch > Producer::LAST_EPOCH
    }

    pub(crate) fn view(&self, id: &Arc<str>) -> TransactionView {
        TransactionView {
            id: id.clone(),
            producer: self.producer.id,
            epoch: self.producer.epoch,
            state: self.state.name(),
            timeout_ms: self.timeout_ms,
            began: self.began,
            partitions: self.partitions.iter().cloned().collect(),
        }
    }
}
