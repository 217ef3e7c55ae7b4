//! What a node reports of itself.

use std::collections::BTreeMap;
use std::fmt;

use klamm_wire::acl::{Operation, Resource};
use klamm_wire::quota::QuotaKind;
use klamm_wire::{BrokerEpoch, NodeId, Offset, TopicName, TopicPartition};
use serde::Serialize;

use crate::Severity;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum NodeEvent {
    /// Registering has been tried for a while, and goes on.
    WaitingToRegister {
        cause: String,
    },
    Serving {
        epoch: BrokerEpoch,
        partitions: usize,
    },
    QuorumLost {
        cause: String,
    },
    QuorumFound,
    HandingOver,
    /// The controller did not confirm that leadership has moved, so the broker stops without that.
    HandOverFailed,
    Stopped,
    /// The node could not start or go on, and its process ends.
    Failed {
        cause: String,
    },
    ConnectionRefused {
        peer: String,
        cause: String,
    },
    LeaderUnreachable {
        leader: NodeId,
        cause: String,
    },
    PartitionRemoved {
        partition: TopicPartition,
    },
    ReadFailed {
        partition: TopicPartition,
        cause: String,
    },
    PartitionOffline {
        partition: TopicPartition,
        cause: String,
    },
    CleanupFailed {
        cause: String,
    },
    AutoCreationRefused {
        topic: TopicName,
        cause: String,
    },
    /// The first thing in a request that the ACLs did not allow.
    AccessDenied {
        principal: String,
        host: String,
        operation: Operation,
        resource: Resource,
        name: String,
    },
    /// A request that only brokers send came in on another listener than theirs.
    InternalRequestRefused {
        peer: String,
        listener: String,
        api: &'static str,
    },
    /// The cluster has ACLs, and a node that judges requests has no authorizer.
    AclsIgnored,
    /// A client went over a quota that had not held anybody back for all the time that rates are measured over.
    ClientThrottled {
        client: String,
        user: String,
        /// Whom the quota is set for, as the controller has said it.
        entity: String,
        quota: QuotaKind,
        /// See [`QuotaKind`].
        rate: u64,
        throttle_ms: u64,
    },
}

impl NodeEvent {
    pub fn severity(&self) -> Severity {
        match self {
            Self::PartitionRemoved { .. } | Self::LeaderUnreachable { .. } => Severity::Detail,
            Self::Serving { .. }
            | Self::QuorumFound
            | Self::HandingOver
            | Self::Stopped
            | Self::ClientThrottled { .. }
            | Self::AccessDenied { .. } => Severity::Notice,
            Self::WaitingToRegister { .. }
            | Self::QuorumLost { .. }
            | Self::HandOverFailed
            | Self::CleanupFailed { .. }
            | Self::AutoCreationRefused { .. }
            | Self::AclsIgnored
            | Self::InternalRequestRefused { .. }
            | Self::ConnectionRefused { .. } => Severity::Warning,
            Self::Failed { .. } | Self::ReadFailed { .. } | Self::PartitionOffline { .. } => Severity::Error,
        }
    }
}

impl fmt::Display for NodeEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitingToRegister { cause } => write!(f, "cannot register yet: {cause}"),
            Self::Serving { epoch, partitions } => {
                write!(f, "serves clients, in broker epoch {epoch} and with {partitions} partition(s)")
            }
            Self::QuorumLost { cause } => {
                write!(f, "cannot reach an active controller, and serves on with what it knows: {cause}")
            }
            Self::QuorumFound => f.write_str("reaches an active controller again"),
            Self::HandingOver => f.write_str("is stopping, and asks the controller to move its leaderships first"),
            Self::HandOverFailed => f.write_str("stops without handing over: no controller confirmed it in time"),
            Self::Stopped => f.write_str("has stopped, with every log synced"),
            Self::Failed { cause } => write!(f, "cannot go on, and exits: {cause}"),
            Self::ConnectionRefused { peer, cause } => write!(f, "closed the connection from {peer}: {cause}"),
            Self::LeaderUnreachable { leader, cause } => write!(f, "cannot fetch from broker {leader}: {cause}"),
            Self::PartitionRemoved { partition } => write!(f, "removed its copy of {partition}"),
            Self::PartitionOffline { partition, cause } => write!(f, "leaves {partition} offline: {cause}"),
            Self::CleanupFailed { cause } => write!(f, "cannot remove old segments, and will try again: {cause}"),
            Self::AutoCreationRefused { topic, cause } => write!(f, "cannot create {topic} on first use: {cause}"),
            Self::InternalRequestRefused { peer, listener, api } => write!(
                f,
                "refused a broker's {api} from {peer} on listener {listener}: only the inter-broker listener takes it"
            ),
            Self::AclsIgnored => f.write_str(
                "ignores the cluster's ACLs and allows every request, since its authorizer.class.name is not set",
            ),
            Self::AccessDenied { principal, host, operation, resource, name } => {
                write!(f, "denied {principal:?} from {host} {operation:?} on {resource:?} {name:?}")
            }
            Self::ClientThrottled { client, user, quota, rate, throttle_ms, .. } => write!(
                f,
                "throttles client {client:?} of user {user:?}, first for {throttle_ms} ms: \
                 it is over the {} of {}",
                quota.key(),
                quota.show(*rate)
            ),
            Self::ReadFailed { partition, cause } => write!(f, "cannot read {partition}: {cause}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BrokerView {
    pub id: NodeId,
    pub epoch: BrokerEpoch,
    /// Whether it answers clients.
    pub serving: bool,
    /// How far it has followed the metadata log.
    pub metadata_offset: Offset,
    /// Every broker that it knows of, and whether that one is unfenced.
    pub brokers: BTreeMap<NodeId, bool>,
}
