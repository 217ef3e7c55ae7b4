//! What a transaction coordinator reports.

use std::fmt;
use std::sync::Arc;

use klamm_wire::batch::Outcome;
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp, TopicPartition};
use serde::Serialize;

use crate::Severity;

/// `id` is a transactional id. Clients choose those, so they are always written quoted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum TransactionEvent {
    TransactionalIdGranted {
        id: Arc<str>,
        producer: ProducerId,
        epoch: ProducerEpoch,
    },
    TransactionBegan {
        id: Arc<str>,
        producer: ProducerId,
        epoch: ProducerEpoch,
    },
    /// The decision is in the coordinator's log, and its markers follow.
    TransactionDecided {
        id: Arc<str>,
        reason: Ending,
        partitions: u64,
    },
    /// Every partition has the marker.
    TransactionCompleted {
        id: Arc<str>,
        outcome: Outcome,
    },
    /// A new coordinator found a decision whose markers may not all be written.
    TransactionResumed {
        id: Arc<str>,
        outcome: Outcome,
    },
    ZombieRefused {
        id: Arc<str>,
        epoch: ProducerEpoch,
        current: ProducerEpoch,
    },
    ProducerIdReplaced {
        id: Arc<str>,
        old: ProducerId,
        new: ProducerId,
    },
    TransactionalIdExpired {
        id: Arc<str>,
    },
    TransactionLimitReached {
        id: Arc<str>,
        limit: &'static str,
    },
    /// Reported once for each marker, which is sent until it is written.
    MarkerDelayed {
        id: Arc<str>,
        partition: TopicPartition,
        cause: String,
    },
    MarkerSkipped {
        id: Arc<str>,
        partition: TopicPartition,
        cause: &'static str,
    },
}

/// Why a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Committed,
    Aborted,
    /// Its transactional id was initialised again.
    Fenced,
    TimedOut,
}

/// One transactional id, and its latest transaction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TransactionView {
    pub id: Arc<str>,
    pub producer: ProducerId,
    pub epoch: ProducerEpoch,
    /// Kafka's name, such as `PrepareCommit`.
    pub state: &'static str,
    pub timeout_ms: i32,
    /// `Timestamp::NONE` before the producer's first transaction.
    pub began: Timestamp,
    /// Once the transaction is decided, only those that still lack the marker.
    pub partitions: Vec<TopicPartition>,
}

impl TransactionEvent {
    pub fn severity(&self) -> Severity {
        match self {
            Self::TransactionalIdGranted { .. }
            | Self::TransactionBegan { .. }
            | Self::TransactionDecided { reason: Ending::Committed | Ending::Aborted, .. }
            | Self::TransactionCompleted { .. }
            | Self::TransactionalIdExpired { .. } => Severity::Detail,
            Self::TransactionDecided { .. }
            | Self::TransactionResumed { .. }
            | Self::ZombieRefused { .. }
            | Self::ProducerIdReplaced { .. }
            | Self::MarkerDelayed { .. }
            | Self::MarkerSkipped { .. } => Severity::Notice,
            Self::TransactionLimitReached { .. } => Severity::Warning,
        }
    }
}

impl fmt::Display for TransactionEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = |outcome: &Outcome| if *outcome == Outcome::Commit { "commit" } else { "abort" };
        match self {
            Self::TransactionalIdGranted { id, producer, epoch } => {
                write!(f, "transactional id {id:?} belongs to producer {producer} in epoch {epoch}")
            }
            Self::TransactionBegan { id, epoch, .. } => write!(f, "{id:?} began a transaction in epoch {epoch}"),
            Self::TransactionDecided { id, reason, partitions } => {
                let (verb, cause) = match reason {
                    Ending::Committed => ("commits", "its producer asked"),
                    Ending::Aborted => ("aborts", "its producer asked"),
                    Ending::Fenced => ("aborts", "the id was initialised again"),
                    Ending::TimedOut => ("aborts", "it outlasted transaction.timeout.ms"),
                };
                let plural = if *partitions == 1 { "" } else { "s" };
                write!(f, "{verb} the transaction of {id:?} on {partitions} partition{plural}, because {cause}")
            }
            Self::TransactionCompleted { id, outcome } => write!(f, "the {} of {id:?} is complete", noun(outcome)),
            Self::TransactionResumed { id, outcome } => {
                write!(f, "carries on the {} of {id:?}, which an earlier coordinator began", noun(outcome))
            }
            Self::ZombieRefused { id, epoch, current } => {
                write!(f, "refused epoch {epoch} of {id:?}, which is now in epoch {current}")
            }
            Self::ProducerIdReplaced { id, old, new } => {
                write!(f, "{id:?} goes on as producer {new}, because producer {old} has run out of epochs")
            }
            Self::TransactionalIdExpired { id } => {
                write!(f, "forgot {id:?}, which was unused for transactional.id.expiration.ms")
            }
            Self::TransactionLimitReached { id, limit } => write!(f, "refused {id:?} at the limit on {limit}"),
            Self::MarkerDelayed { id, partition, cause } => {
                write!(f, "cannot write the marker of {id:?} to {partition} yet, and keeps trying: {cause}")
            }
            Self::MarkerSkipped { id, partition, cause } => {
                write!(f, "writes no marker of {id:?} to {partition}, because {cause}")
            }
        }
    }
}
