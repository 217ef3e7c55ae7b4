//! What brokers ask of the active controller. [`ControllerLink`](crate::ControllerLink) sends these.
//!
//! No answer leaves a controller before everything that it rests on is committed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::Address;
use klamm_metadata::{Identity, Incarnation, Partition};
use klamm_rpc::Internal;
use klamm_wire::{
    BrokerEpoch, ClusterId, ErrorCode, LeaderEpoch, Message, NodeId, Offset, PartitionEpoch, ProducerId, Request,
    TopicId,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A request that only the active controller answers.
pub trait ControllerRequest: Internal<Reply = Result<Self::Answer, NotActive>> + Sync {
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    /// Whether a link may send it again after an attempt whose outcome is unknown.
    const REPEATABLE: bool;
}

/// The reply of a controller that is not the active one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotActive {
    /// Where the active controller is thought to be.
    pub hint: Option<Address>,
    /// The controller was deposed while it was committing the request.
    pub may_have_taken_effect: bool,
}

impl NotActive {
    pub(crate) const UNTOUCHED: Self = Self { hint: None, may_have_taken_effect: false };
}

macro_rules! requests {
    ($($key:literal v $version:literal: $request:ty => $answer:ty, repeatable: $repeatable:literal;)*) => {$(
        impl Internal for $request {
            const KEY: i16 = $key;
            const VERSION: i16 = $version;
            type Reply = Result<$answer, NotActive>;
        }

        impl ControllerRequest for $request {
            type Answer = $answer;
            const REPEATABLE: bool = $repeatable;
        }
    )*};
}

requests! {
    1000 v 0: RegisterBroker => Result<Registered, RegistrationRefused>, repeatable: true;
    1001 v 0: BrokerHeartbeat => Result<BrokerStatus, StaleBrokerEpoch>, repeatable: true;
    // The refusal of a second attempt would hide that the first may yet be committed.
    1002 v 0: AlterPartition => Result<Vec<IsrOutcome>, StaleBrokerEpoch>, repeatable: false;
    1003 v 0: AllocateProducerIds => Result<Range<ProducerId>, StaleBrokerEpoch>, repeatable: true;
    1004 v 0: FetchMetadata => MetadataUpdate, repeatable: true;
    1005 v 1: Forward => Forwarded, repeatable: true;
}

/// Registers a process as a fenced broker. The same incarnation gets the same epoch again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisterBroker {
    pub broker: NodeId,
    /// The cluster that the broker's folder belongs to, if any.
    pub cluster_id: Option<ClusterId>,
    pub incarnation: Incarnation,
    /// Advertised addresses, by listener name.
    pub listeners: BTreeMap<String, Address>,
    pub rack: Option<String>,
    /// The default `min.insync.replicas` in the broker's settings.
    pub min_isr: u32,
    /// The epoch that a clean stop saved. Without the right one, the broker leaves every ISR and ELR.
    pub clean_epoch: Option<BrokerEpoch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registered {
    /// Also the metadata offset that the broker must reach before it is unfenced.
    pub epoch: BrokerEpoch,
    pub cluster_id: ClusterId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum RegistrationRefused {
    #[error("the controllers belong to another cluster, {0}")]
    OtherCluster(ClusterId),
    #[error("another process holds this node id, and its session lasts for {expires_in:.1?} more")]
    IdInUse { expires_in: Duration },
}

/// The broker is not registered with this epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("the controller does not know this broker epoch")]
pub struct StaleBrokerEpoch;

/// Renews a broker's session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokerHeartbeat {
    pub broker: NodeId,
    pub epoch: BrokerEpoch,
    /// The offset of the image that the broker acts on.
    pub metadata_offset: Offset,
    pub wish: Wish,
    /// One for each partition that [`Partition::awaits_log_end_of`] this broker.
    pub log_ends: Vec<LogEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    /// It is still starting, and is not to be unfenced yet.
    Wait,
    Serve,
    /// Cannot be taken back within one epoch.
    ShutDown,
}

/// Where a replica's log ends, while its partition has no leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEnd {
    pub topic: TopicId,
    pub index: i32,
    /// The partition's leader epoch in the broker's image.
    pub leader_epoch: LeaderEpoch,
    /// The epoch of the last record; `LeaderEpoch::NONE` for an empty log.
    pub last_epoch: LeaderEpoch,
    pub end: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokerStatus {
    pub fenced: bool,
    /// It leads nothing, and every active broker has heard so.
    pub may_shut_down: bool,
}

/// A leader's proposals for new ISRs. They are answered one by one, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlterPartition {
    pub broker: NodeId,
    pub epoch: BrokerEpoch,
    pub proposals: Vec<IsrProposal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IsrProposal {
    pub topic: TopicId,
    pub index: i32,
    pub leader_epoch: LeaderEpoch,
    pub partition_epoch: PartitionEpoch,
    /// Each member with the epoch that it last fetched with. `BrokerEpoch::NONE` is not compared.
    pub isr: Vec<(NodeId, BrokerEpoch)>,
}

/// The committed state. An accepted proposal raises the partition epoch, even if the ISR stays as it is.
pub type IsrOutcome = Result<Partition, IsrRefused>;

/// In the order in which they are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum IsrRefused {
    #[error("there is no such partition")]
    UnknownPartition,
    #[error("the leader epoch is not the current one")]
    FencedLeaderEpoch,
    #[error("the partition epoch is not the current one")]
    InvalidUpdateVersion,
    #[error("the sender is not the leader, or the ISR is not a set of replicas that holds the leader")]
    InvalidRequest,
    #[error("broker {0} is fenced, shutting down, or registered with another epoch")]
    IneligibleReplica(NodeId),
}

impl IsrRefused {
    pub fn code(self) -> ErrorCode {
        match self {
            Self::UnknownPartition => ErrorCode::UnknownTopicId,
            Self::FencedLeaderEpoch => ErrorCode::FencedLeaderEpoch,
            Self::InvalidUpdateVersion => ErrorCode::InvalidUpdateVersion,
            Self::InvalidRequest => ErrorCode::InvalidRequest,
            Self::IneligibleReplica(_) => ErrorCode::IneligibleReplica,
        }
    }
}

/// Asks for a block of producer ids that nobody else will get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllocateProducerIds {
    pub broker: NodeId,
    pub epoch: BrokerEpoch,
}

/// A long poll for committed metadata. [`MetadataFeed`](crate::MetadataFeed) sends these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FetchMetadata {
    pub broker: NodeId,
    pub cluster_id: Option<ClusterId>,
    /// The offset that the broker has acted on.
    pub acted_on: Offset,
    /// The offset of the last entry that it has fetched.
    pub after: Offset,
    /// The snapshot that is being fetched, and how many of its bytes have arrived.
    pub resume: Option<(Offset, u64)>,
    pub max_wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum MetadataUpdate {
    /// The encoded records of the next entries; none if the wait ran out.
    Entries {
        entries: Vec<Bytes>,
        committed: Offset,
    },
    Snapshot(SnapshotPart),
    OtherCluster(ClusterId),
}

/// A stretch of the encoded records of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SnapshotPart {
    pub offset: Offset,
    pub position: u64,
    pub bytes: Bytes,
    pub is_last: bool,
}

/// What has settings, numbered as in Kafka's requests.
pub mod resource_type {
    use klamm_metadata::Access;
    use klamm_wire::ErrorCode;
    use klamm_wire::acl::Operation;

    pub const TOPIC: i8 = 2;
    pub const BROKER: i8 = 4;
    pub const BROKER_LOGGER: i8 = 8;
    pub const CLIENT_METRICS: i8 = 16;
    pub const GROUP: i8 = 32;

    /// The settings of all but topics and groups are the cluster's.
    pub fn authorize(access: &Access, operation: Operation, resource_type: i8, name: &str) -> Result<(), ErrorCode> {
        match resource_type {
            TOPIC => access.topic(operation, name),
            GROUP => access.group(operation, name),
            _ => access.cluster(operation),
        }
    }
}

/// The body of a Kafka admin request. [`ControllerLink::forward`](crate::ControllerLink::forward) sends these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Forward {
    pub api_key: i16,
    pub version: i16,
    pub body: Bytes,
    /// The client whose rights count. `None` for what a broker wants itself.
    pub client: Option<Identity>,
    /// Random, and the same in each attempt.
    pub id: u64,
}

impl Forward {
    /// The body of the response, or why the request could not be read.
    pub fn answer<R: Request>(self, decide: impl FnOnce(&R) -> R::Response) -> Result<Bytes, String> {
        let Self { version, mut body, .. } = self;
        if !R::VERSIONS.contains(&version) {
            return Err(format!("the controller does not have {} v{version}", R::KEY));
        }
        let response = decide(&R::decode(&mut body, version).map_err(|error| error.to_string())?);
        let mut out = BytesMut::new();
        response.encode(&mut out, version).map_err(|error| error.to_string())?;
        Ok(out.freeze())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Forwarded {
    /// The body of the response, or why the request could not be read.
    pub body: Result<Bytes, String>,
    pub offset: Offset,
}
