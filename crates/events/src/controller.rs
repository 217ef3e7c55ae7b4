//! What a controller reports. Decisions are reported by the active controller, once they are committed.

use std::fmt;
use std::path::PathBuf;

use klamm_wire::quota::QuotaKind;
use klamm_wire::{BrokerEpoch, ClusterId, LeaderEpoch, NodeId, Offset, TopicId, TopicName, TopicPartition};
use serde::Serialize;

use crate::{Listed, Severity};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ControllerEvent {
    ClusterFormed {
        cluster_id: ClusterId,
    },
    ControllerActivated {
        term: u64,
    },
    ControllerDeactivated {
        term: u64,
        reason: DeactivationReason,
    },
    /// This controller cannot take part until it has heard from more of the others.
    WaitingForVoters {
        empty_disk: bool,
        /// Addresses, each with what is wrong there.
        missing: Vec<String>,
    },
    /// This controller found its disk empty in a cluster that has a history.
    VoterRejoining {
        target: Offset,
    },
    VoterCaughtUp {
        offset: Offset,
    },
    MetadataTailCut {
        file: PathBuf,
        bytes: u64,
    },
    MetadataSnapshotWritten {
        offset: Offset,
        bytes: u64,
    },
    /// This controller caught up by snapshot, since the leader no longer held the entries that it lacked.
    MetadataSnapshotInstalled {
        offset: Offset,
        bytes: u64,
    },
    BrokerRegistered {
        broker: NodeId,
        epoch: BrokerEpoch,
        /// It was registered before, and cannot show that it stopped cleanly.
        unclean: bool,
    },
    BrokerUnfenced {
        broker: NodeId,
    },
    BrokerShuttingDown {
        broker: NodeId,
    },
    BrokerFenced {
        broker: NodeId,
        reason: FencingReason,
    },
    BrokerUnregistered {
        broker: NodeId,
    },
    ConfigChanged {
        /// Such as "topic orders" or "all brokers".
        resource: String,
        key: String,
        /// `None` if it was removed. A secret is not shown.
        value: Option<String>,
    },
    /// It was stored, and has no effect.
    ConfigIgnored {
        resource: String,
        key: String,
        reason: String,
    },
    AclCreated {
        acl: String,
    },
    AclDeleted {
        acl: String,
    },
    /// A client quota was set, or removed.
    QuotaChanged {
        entity: String,
        quota: QuotaKind,
        /// See [`QuotaKind`].
        rate: Option<u64>,
    },
    /// A user's password was set, or removed.
    ScramCredentialChanged {
        user: String,
        mechanism: String,
        is_set: bool,
    },
    TopicCreated {
        topic: TopicName,
        topic_id: TopicId,
        partitions: i32,
        replication_factor: i16,
    },
    TopicDeleted {
        topic: TopicName,
        topic_id: TopicId,
    },
    PartitionsAdded {
        topic: TopicName,
        topic_id: TopicId,
        previous: i32,
        partitions: i32,
    },
    ReassignmentStarted {
        partition: TopicPartition,
        topic_id: TopicId,
        previous: Vec<NodeId>,
        target: Vec<NodeId>,
    },
    ReassignmentEnded {
        partition: TopicPartition,
        topic_id: TopicId,
        replicas: Vec<NodeId>,
        cancelled: bool,
    },
    LeaderElected {
        partition: TopicPartition,
        topic_id: TopicId,
        leader: NodeId,
        previous: Option<NodeId>,
        leader_epoch: LeaderEpoch,
        election: ElectionKind,
        cause: PartitionCause,
    },
    PartitionOffline {
        partition: TopicPartition,
        topic_id: TopicId,
        previous: NodeId,
        leader_epoch: LeaderEpoch,
        cause: PartitionCause,
    },
    /// The ISR or the ELR changed.
    IsrChanged {
        partition: TopicPartition,
        topic_id: TopicId,
        previous: Vec<NodeId>,
        isr: Vec<NodeId>,
        elr: Vec<NodeId>,
        cause: PartitionCause,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DeactivationReason {
    NewElection,
    QuorumSilent,
    Stopping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FencingReason {
    SessionExpired,
    ShutDown,
    /// A new process registered under its id.
    Replaced,
    Unregistered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ElectionKind {
    /// From the ISR.
    Clean,
    /// The first replica, from the ISR.
    Preferred,
    /// From the ELR.
    Eligible,
    /// The last leader, which may have lost unsynced records.
    LastKnownLeader,
    /// Several replicas were eligible until they all shut down uncleanly, and this one has the most left.
    BestLog,
    /// Any live replica.
    Unclean,
}

/// Why the controller changed a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "broker", rename_all = "snake_case")]
pub enum PartitionCause {
    BrokerFenced(NodeId),
    BrokerUnfenced(NodeId),
    BrokerShuttingDown(NodeId),
    UncleanShutdown(NodeId),
    LeaderAsked(NodeId),
    LogEndReported(NodeId),
    Rebalance,
    Reassignment,
    AdminAsked,
    SettingsChanged,
}

impl ControllerEvent {
    pub fn severity(&self) -> Severity {
        use ElectionKind::{BestLog, LastKnownLeader, Unclean};
        match self {
            Self::MetadataSnapshotWritten { .. } => Severity::Detail,
            Self::ControllerDeactivated { reason: DeactivationReason::QuorumSilent, .. }
            | Self::WaitingForVoters { .. }
            | Self::ConfigIgnored { .. }
            | Self::VoterRejoining { .. }
            | Self::MetadataTailCut { .. }
            | Self::BrokerFenced { reason: FencingReason::SessionExpired, .. }
            | Self::LeaderElected { election: BestLog | LastKnownLeader | Unclean, .. } => Severity::Warning,
            Self::PartitionOffline { cause, .. } if !matches!(cause, PartitionCause::BrokerShuttingDown(_)) => {
                Severity::Warning
            }
            _ => Severity::Notice,
        }
    }
}

impl fmt::Display for ControllerEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AclCreated { acl } => write!(f, "created the ACL to {acl}"),
            Self::AclDeleted { acl } => write!(f, "deleted the ACL to {acl}"),
            Self::QuotaChanged { entity, quota, rate: Some(rate) } => {
                write!(f, "set the {} of {entity} to {}", quota.key(), quota.show(*rate))
            }
            Self::ScramCredentialChanged { user, mechanism, is_set } => {
                write!(f, "{} the {mechanism} password of user {user:?}", if *is_set { "set" } else { "removed" })
            }
            Self::QuotaChanged { entity, quota, .. } => write!(f, "removed the {} of {entity}", quota.key()),
            Self::ClusterFormed { cluster_id } => write!(f, "formed cluster {cluster_id}"),
            Self::ControllerActivated { term } => write!(f, "became the active controller in term {term}"),
            Self::ControllerDeactivated { term, reason } => {
                let reason = match reason {
                    DeactivationReason::NewElection => "there is a new election",
                    DeactivationReason::QuorumSilent => "a majority of the controllers does not answer",
                    DeactivationReason::Stopping => "it is stopping",
                };
                write!(f, "is no longer the active controller of term {term}, because {reason}")
            }
            Self::WaitingForVoters { empty_disk: true, missing } => {
                write!(f, "has an empty disk, so it waits for every other controller: {}", Listed(missing))
            }
            Self::WaitingForVoters { empty_disk: false, missing } => {
                write!(f, "waits for a majority of the controllers: {}", Listed(missing))
            }
            Self::VoterRejoining { target } => {
                write!(f, "has an empty disk, and will not vote until it holds metadata offset {target}")
            }
            Self::VoterCaughtUp { offset } => write!(f, "caught up to metadata offset {offset}, and votes again"),
            Self::MetadataTailCut { file, bytes } => write!(f, "cut {bytes} unsynced bytes from the end of {file:?}"),
            Self::MetadataSnapshotWritten { offset, bytes } => {
                write!(f, "wrote a metadata snapshot of {bytes} bytes at offset {offset}")
            }
            Self::MetadataSnapshotInstalled { offset, bytes } => {
                write!(f, "caught up to metadata offset {offset} by a snapshot of {bytes} bytes")
            }
            Self::BrokerRegistered { broker, epoch, unclean } => {
                let after = if *unclean { ", after an unclean shutdown" } else { "" };
                write!(f, "registered broker {broker} with epoch {epoch}{after}")
            }
            Self::BrokerUnfenced { broker } => write!(f, "unfenced broker {broker}, which has caught up"),
            Self::BrokerShuttingDown { broker } => write!(f, "began the controlled shutdown of broker {broker}"),
            Self::BrokerFenced { broker, reason } => {
                let reason = match reason {
                    FencingReason::SessionExpired => "its heartbeats stopped",
                    FencingReason::ShutDown => "it is shutting down",
                    FencingReason::Replaced => "a new process took its place",
                    FencingReason::Unregistered => "it is being unregistered",
                };
                write!(f, "fenced broker {broker}, because {reason}")
            }
            Self::BrokerUnregistered { broker } => write!(f, "unregistered broker {broker}"),
            Self::ConfigChanged { resource, key, value: Some(value) } => {
                write!(f, "set {} of {resource} to {value:?}", key.escape_debug())
            }
            Self::ConfigChanged { resource, key, value: None } => {
                write!(f, "removed {} from {resource}", key.escape_debug())
            }
            Self::ConfigIgnored { resource, key, reason } => {
                write!(f, "stored {} of {resource}, which has no effect: {reason}", key.escape_debug())
            }
            Self::PartitionsAdded { topic, previous, partitions, .. } => {
                write!(f, "grew topic {topic} from {previous} to {partitions} partitions")
            }
            Self::ReassignmentStarted { partition, previous, target, .. } => {
                write!(f, "began to move {partition} from {} to {}", Listed(previous), Listed(target))
            }
            Self::ReassignmentEnded { partition, replicas, cancelled, .. } => {
                let how = if *cancelled { "cancelled" } else { "completed" };
                write!(f, "{how} the move of {partition}, which is now on {}", Listed(replicas))
            }
            Self::TopicCreated { topic, partitions, replication_factor, .. } => {
                let plural = if *partitions == 1 { "" } else { "s" };
                write!(f, "created topic {topic} with {partitions} partition{plural}")?;
                write!(f, " and replication factor {replication_factor}")
            }
            Self::TopicDeleted { topic, .. } => write!(f, "deleted topic {topic}"),
            Self::LeaderElected { partition, leader, leader_epoch, election, cause, .. } => {
                let how = match election {
                    ElectionKind::Clean => "from the ISR",
                    ElectionKind::Preferred => "the preferred replica",
                    ElectionKind::Eligible => "an eligible replica outside the ISR",
                    ElectionKind::LastKnownLeader => "the last known leader, which may have lost records",
                    ElectionKind::BestLog => "the best log among replicas that all shut down uncleanly",
                    ElectionKind::Unclean => "in an unclean election, which may lose records",
                };
                write!(
                    f,
                    "elected broker {leader} ({how}) to lead {partition} in epoch {leader_epoch}, because {cause}"
                )
            }
            Self::PartitionOffline { partition, cause, .. } => {
                write!(f, "left {partition} without a leader, because {cause} and no other replica may lead")
            }
            Self::IsrChanged { partition, previous, isr, elr, cause, .. } if previous == isr => {
                write!(f, "changed the ELR of {partition} to {}, because {cause}", Listed(elr))
            }
            Self::IsrChanged { partition, previous, isr, elr, cause, .. } => {
                write!(f, "changed the ISR of {partition} from {} to {}", Listed(previous), Listed(isr))?;
                if !elr.is_empty() {
                    write!(f, " (still eligible: {})", Listed(elr))?;
                }
                write!(f, ", because {cause}")
            }
        }
    }
}

impl fmt::Display for PartitionCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BrokerFenced(broker) => write!(f, "broker {broker} was fenced"),
            Self::BrokerUnfenced(broker) => write!(f, "broker {broker} was unfenced"),
            Self::BrokerShuttingDown(broker) => write!(f, "broker {broker} is shutting down"),
            Self::UncleanShutdown(broker) => write!(f, "broker {broker} came back from an unclean shutdown"),
            Self::LeaderAsked(broker) => write!(f, "its leader, broker {broker}, asked"),
            Self::LogEndReported(broker) => write!(f, "broker {broker} told where its log ends"),
            Self::Rebalance => f.write_str("leadership is being rebalanced"),
            Self::Reassignment => f.write_str("its replicas were reassigned"),
            Self::AdminAsked => f.write_str("an administrator asked"),
            Self::SettingsChanged => f.write_str("the settings changed"),
        }
    }
}
