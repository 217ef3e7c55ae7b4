//! What was seen: what clients sent and what they heard back, and the events that explain it. Nothing here judges.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::PartitionView;
use klamm_wire::{ErrorCode, NodeId, Offset, ProducerEpoch, ProducerId, TopicId, TopicName, TopicPartition};

use super::chronicle::Chronicle;
use super::crossing::Route;
use super::label::{Label, RecordId};
use super::memory::{Memory, Tail};
use super::print::{Print, Session, Stored};
use super::testimony::Statement;
use crate::check::Witness;
use crate::history::History;

/// Every list is in the order in which its entries were made.
#[derive(Default)]
pub(crate) struct Ledger {
    pub history: History,
    pub witness: Witness,
    pub(super) attempts: Tail<Attempt>,
    pub commits: Tail<Commit>,
    pub endings: Tail<Ending>,
    pub lookups: Tail<Lookup>,
    pub(super) servings: Tail<Serving>,
    pub(super) hauls: Tail<Haul>,
    pub(super) statements: Tail<Statement>,
    /// The outside clients that have spoken for each group, each with the last time that it did.
    pub(super) members: BTreeMap<Arc<str>, BTreeMap<u64, Duration>>,
    /// The names of the clients that write the history.
    pub(super) simulated: BTreeSet<Arc<str>>,
    /// Those of the whole lab.
    pub routes: Vec<Route>,
    pub(super) chronicle: Chronicle,
    /// How far retention and DeleteRecords have reached on any replica.
    pub expired: BTreeMap<TopicPartition, Offset>,
    /// How far clients have asked DeleteRecords to reach.
    pub(super) deletions_asked: BTreeMap<TopicPartition, Offset>,
    /// The partitions that a replica has compacted, whatever their policy is now.
    pub(super) compacted: BTreeSet<TopicPartition>,
    pub(super) record_id: Option<RecordId>,
    pub(super) memory: Memory,
    /// The sendings of a record that there is no room for any more.
    pub forgotten: u64,
    /// The entries of every list before this time are gone.
    pub forgotten_before: Option<Duration>,
}

impl Ledger {
    /// Whether a mirror keeps a topic of this name for itself.
    pub(super) fn is_mirrors_topic(&self, topic: &str) -> bool {
        self.routes.iter().any(|route| route.owns(topic))
    }

    /// One past the highest offset of a partition that was acknowledged by this time.
    pub fn acknowledged_by(&self, state: &PartitionView, by: Duration) -> Option<Offset> {
        let end = |attempt: &Attempt| match attempt.answer {
            Answer::Acknowledged { first, at, topic } if at <= by && topic == Some(state.topic_id) => {
                (attempt.index == state.partition.index).then_some(first + attempt.records.len() as i64)
            }
            _ => None,
        };
        self.attempts.iter().filter_map(end).max()
    }

    /// When a fault was last set or ended.
    pub fn last_fault(&self) -> Duration {
        self.chronicle.acts.last().map_or(Duration::ZERO, |act| act.at)
    }
}

/// The sender of a request.
#[derive(Debug, Default)]
pub(crate) struct Client {
    /// A simulated client's name, or else its `client.id`, fit to be shown.
    pub name: Arc<str>,
    /// Stands for its machine and `client.id`. Several processes from outside may share one.
    pub key: u64,
    pub is_simulated: bool,
    /// Whether it is the lab's own mirror, which is no application.
    pub is_mirror: bool,
}

/// One sending of one batch. A retry is another attempt.
#[derive(Clone, Debug)]
pub(super) struct Attempt {
    pub topic: TopicKey,
    pub index: i32,
    pub client: Arc<Client>,
    pub connection: u64,
    pub broker: NodeId,
    pub acks: i16,
    /// The place of this attempt among all attempts.
    pub turn: usize,
    pub at: Duration,
    pub records: Vec<Print>,
    /// One for each record.
    pub labels: Vec<Label>,
    pub journey: Journey,
    pub answer: Answer,
}

impl Attempt {
    pub fn may_be_stored(&self) -> bool {
        match self.answer {
            Answer::Acknowledged { .. } => true,
            _ => matches!(self.journey, Journey::Read(_)) && !self.is_refused(),
        }
    }

    /// Whether its client was told that nothing was appended. A timeout, for one, does not say that.
    pub fn is_refused(&self) -> bool {
        matches!(self.answer, Answer::Failed { code, .. } if !matches!(
            code,
            ErrorCode::RequestTimedOut
                | ErrorCode::NotEnoughReplicasAfterAppend
                | ErrorCode::NotLeaderOrFollower
                | ErrorCode::KafkaStorageError
                | ErrorCode::UnknownServerError
        ))
    }
}

/// How a request names a topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TopicKey {
    Name(TopicName),
    Id(TopicId),
}

/// Whether a request has reached the broker's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Journey {
    OnItsWay,
    Read(Duration),
    NeverRead,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// None reached the client, so far.
    None,
    Acknowledged {
        first: Offset,
        at: Duration,
        /// The topic that had the name at the time.
        topic: Option<TopicId>,
    },
    Failed {
        code: ErrorCode,
        at: Duration,
        /// How many attempts had been made when the error arrived.
        before_turn: usize,
    },
}

/// When a client read an answer, and its error code.
pub(crate) type Reply = Option<(Duration, i16)>;

/// One partition of an OffsetCommit or a TxnOffsetCommit.
#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub client: Arc<Client>,
    pub broker: NodeId,
    pub group: Arc<str>,
    pub member: Arc<str>,
    pub generation: i32,
    pub partition: TopicPartition,
    pub offset: Offset,
    pub transactional_id: Option<Arc<str>>,
    pub transaction: Option<Session>,
    pub at: Duration,
    pub reply: Reply,
}

/// An EndTxn.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub client: Arc<Client>,
    pub transactional_id: Arc<str>,
    pub producer: ProducerId,
    pub epoch: ProducerEpoch,
    pub is_commit: bool,
    pub version: i16,
    /// How many attempts had been made when it was sent.
    pub before_turn: usize,
    pub at: Duration,
    pub reply: Reply,
}

/// One partition of an OffsetFetch that was answered without an error.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub broker: NodeId,
    pub group: Arc<str>,
    pub partition: TopicPartition,
    pub offset: Option<Offset>,
    /// Whether the client asked to wait for open transactions.
    pub is_stable: bool,
    pub at: Duration,
    pub answered_at: Duration,
}

/// The offsets `from..to` of one partition, in a Fetch reply that an outside client has read.
#[derive(Clone, Debug)]
pub(super) struct Serving {
    pub client: Arc<Client>,
    pub connection: u64,
    pub partition: TopicPartition,
    pub from: Offset,
    pub to: Offset,
    pub reads_committed: bool,
    pub at: Duration,
}

/// One partition of a Fetch reply that the mirror has read.
#[derive(Clone, Debug)]
pub(super) struct Haul {
    pub topic: TopicKey,
    pub index: i32,
    /// From the offset that was asked for. Each has the timestamp that a consumer is given.
    pub records: Vec<Stored>,
    pub to: Offset,
    pub reads_committed: bool,
    pub asked_at: Duration,
    pub at: Duration,
}
