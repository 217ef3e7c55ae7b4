//! What can be asked of the groups, and the answers, free of protocol versions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_events::GroupState;
use klamm_shard::Call;
use klamm_wire::batch::Outcome;
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, ProducerId, Timestamp, TopicId, TopicPartition};

use crate::{
    ConsumerHeartbeat, ConsumersDescription, DescribeConsumers, DescribeStreams, Groups, Instructions, Refused,
    StreamsDescription, StreamsHeartbeat, StreamsInstructions,
};

pub type GroupId = Arc<str>;
/// Empty when the client has none.
pub type MemberId = Arc<str>;
/// `group.instance.id`: what a static member keeps over restarts (KIP-345).
pub type InstanceId = Arc<str>;

macro_rules! calls {
    ($($name:ident -> $reply:ty;)*) => {
        #[derive(Clone, Debug)]
        pub enum Request {
            $($name($name),)*
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Reply {
            $($name($reply),)*
        }

        $(impl From<$name> for Request {
            fn from(request: $name) -> Self {
                Self::$name(request)
            }
        }

        impl Call<Groups> for $name {
            type Reply = $reply;

            fn reply(reply: Reply) -> $reply {
                match reply {
                    Reply::$name(reply) => reply,
                    other => panic!("{} was answered with {other:?}", stringify!($name)),
                }
            }
        })*
    };
}

calls! {
    Join -> JoinOutcome;
    SyncAssignment -> Synced;
    Heartbeat -> ();
    Leave -> Vec<ErrorCode>;
    Commit -> Vec<ErrorCode>;
    EndTransaction -> ();
    FetchOffsets -> Fetched;
    Describe -> Result<Description, Refused>;
    ConsumerHeartbeat -> Result<Instructions, Refused>;
    DescribeConsumers -> Result<ConsumersDescription, Refused>;
    StreamsHeartbeat -> Result<StreamsInstructions, Refused>;
    DescribeStreams -> Result<StreamsDescription, Refused>;
    Delete -> ();
    DeleteOffsets -> Vec<ErrorCode>;
    List -> Vec<Listing>;
}

/// Who a request claims to come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub member: MemberId,
    pub instance: Option<InstanceId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Client {
    pub id: Arc<str>,
    pub host: Arc<str>,
}

/// One way of sharing out the work that a member can follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protocol {
    pub name: Arc<str>,
    pub metadata: Bytes,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub group: GroupId,
    pub identity: Identity,
    pub client: Client,
    pub session_timeout: Duration,
    /// The session timeout when absent.
    pub rebalance_timeout: Option<Duration>,
    pub protocol_type: Arc<str>,
    /// Most preferred first.
    pub protocols: Vec<Protocol>,
    pub note: Option<String>,
    /// The client can be told to come again with a member id (KIP-394; from version 4).
    pub accepts_id_first: bool,
    /// The client can be told that it leads but must not assign (KIP-814; from version 9).
    pub can_skip_assignment: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinOutcome {
    Joined(Joined),
    /// Join again, with this id.
    IdRequired(MemberId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Joined {
    pub member: MemberId,
    pub generation: i32,
    pub protocol_type: Arc<str>,
    pub protocol: Arc<str>,
    pub leader: MemberId,
    pub skip_assignment: bool,
    /// Each member with its metadata for the chosen protocol. Only the leader is told.
    pub members: Vec<(Identity, Bytes)>,
}

/// SyncGroup.
#[derive(Clone, Debug)]
pub struct SyncAssignment {
    pub group: GroupId,
    pub identity: Identity,
    pub generation: i32,
    pub protocol_type: Option<Arc<str>>,
    pub protocol: Option<Arc<str>>,
    /// Only the leader's count.
    pub assignments: Vec<(MemberId, Bytes)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Synced {
    pub protocol_type: Arc<str>,
    pub protocol: Arc<str>,
    pub assignment: Bytes,
}

#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub group: GroupId,
    pub identity: Identity,
    pub generation: i32,
}

/// Answered with one code for each member.
#[derive(Clone, Debug)]
pub struct Leave {
    pub group: GroupId,
    /// Each with the client's explanation. An operator names a static member by its instance alone.
    pub members: Vec<(Identity, Option<String>)>,
}

/// Answered with one code for each offset.
#[derive(Clone, Debug)]
pub struct Commit {
    pub group: GroupId,
    pub identity: Identity,
    /// Or member epoch. Negative from a client that only keeps its offsets here.
    pub generation: i32,
    pub kind: CommitKind,
    /// Up to version 4, a client may choose how long its offsets are kept.
    pub retention_ms: Option<i64>,
    /// The caller has checked that these partitions exist.
    pub offsets: Vec<(TopicPartition, Position)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitKind {
    /// OffsetCommit up to version 8, whose clients know only the classic protocol and its errors.
    WithGenerations,
    WithEpochs,
    /// The runtime writes the records as part of this producer's transaction.
    InTransaction(ProducerId),
}

impl Commit {
    /// Whether a group whose members have epochs takes it from anyone.
    pub(crate) fn needs_no_member(&self, is_group_empty: bool) -> bool {
        let is_anonymous = self.generation == -1 && self.identity == Identity::default();
        (self.generation < 0 && is_group_empty) || (is_anonymous && self.transaction().is_some())
    }

    pub(crate) fn transaction(&self) -> Option<ProducerId> {
        match self.kind {
            CommitKind::InTransaction(producer) => Some(producer),
            CommitKind::WithGenerations | CommitKind::WithEpochs => None,
        }
    }
}

/// It yields a write without records, for which the runtime appends the transaction's marker.
#[derive(Clone, Copy, Debug)]
pub struct EndTransaction {
    pub producer: ProducerId,
    pub outcome: Outcome,
}

/// How far a group has read a partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// [`TopicId::NONE`] when the record's version has no room for it.
    pub topic_id: TopicId,
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub metadata: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    pub position: Position,
    pub committed_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct FetchOffsets {
    pub group: GroupId,
    /// A member of the consumer or the streams protocol says who it is, and its epoch.
    pub member: Option<(MemberId, i32)>,
    /// `None` asks for all, in order.
    pub partitions: Option<Vec<TopicPartition>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    /// Those of the partitions that have an offset.
    pub committed: Vec<(TopicPartition, Committed)>,
    /// Those for which an open transaction holds another.
    pub unstable: BTreeSet<TopicPartition>,
}

/// Deletes a group without members, and its offsets.
#[derive(Clone, Debug)]
pub struct Delete {
    pub group: GroupId,
}

/// Answered with one code for each partition.
#[derive(Clone, Debug)]
pub struct DeleteOffsets {
    pub group: GroupId,
    pub partitions: Vec<TopicPartition>,
}

/// Describes a classic group.
#[derive(Clone, Debug)]
pub struct Describe {
    pub group: GroupId,
}

/// The protocol and the members' metadata are empty unless the group is stable.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub state: GroupState,
    pub protocol_type: Arc<str>,
    pub protocol: Arc<str>,
    pub members: Vec<DescribedMember>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedMember {
    pub identity: Identity,
    pub client: Client,
    pub metadata: Bytes,
    pub assignment: Bytes,
}

/// An empty filter lets everything through. Names are in lower case.
#[derive(Clone, Debug, Default)]
pub struct List {
    pub states: BTreeSet<String>,
    pub kinds: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub group: GroupId,
    pub protocol_type: Arc<str>,
    pub state: &'static str,
    pub kind: &'static str,
}
