//! What a coordinator and its groups report.

use std::fmt;
use std::sync::Arc;

use klamm_wire::{LeaderEpoch, TopicName, TopicPartition};
use serde::Serialize;

use crate::{CommittedView, Severity};

/// Group and member ids are chosen by clients, so they are always written quoted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum GroupEvent {
    /// The partition's log has been read and is committed, so requests are served.
    CoordinatorLoaded {
        partition: TopicPartition,
        epoch: LeaderEpoch,
        records: u64,
    },
    CoordinatorLoadFailed {
        partition: TopicPartition,
        cause: String,
    },
    CoordinatorResigned {
        partition: TopicPartition,
        epoch: LeaderEpoch,
    },
    CoordinatorWriteRefused {
        partition: TopicPartition,
        cause: String,
    },
    MemberJoined {
        group: Arc<str>,
        member: Arc<str>,
        client_id: Arc<str>,
    },
    /// A static member came back under a new member id, and its old one is fenced.
    MemberReplaced {
        group: Arc<str>,
        instance: Arc<str>,
        old: Arc<str>,
        new: Arc<str>,
    },
    MemberRemoved {
        group: Arc<str>,
        member: Arc<str>,
        reason: Departure,
    },
    RebalanceBegan {
        group: Arc<str>,
        reason: RebalanceReason,
    },
    /// The joins have been answered, and the leader's assignment is awaited.
    GenerationFormed {
        group: Arc<str>,
        generation: i32,
        protocol: Arc<str>,
        leader: Arc<str>,
        members: u32,
    },
    GroupStabilised {
        group: Arc<str>,
        generation: i32,
        members: u32,
    },
    GroupEmptied {
        group: Arc<str>,
        generation: i32,
    },
    /// The coordinator has shared out the partitions or tasks of a group. Members move there one by one.
    TargetAssigned {
        group: Arc<str>,
        epoch: i32,
        assignor: &'static str,
        members: u32,
    },
    /// A static member has left for a while. Its partitions wait for it until its session ends.
    MemberPaused {
        group: Arc<str>,
        member: Arc<str>,
    },
    /// A classic group has formed `generation` without hearing from a static member, which keeps its place.
    MemberAbsent {
        group: Arc<str>,
        member: Arc<str>,
        generation: i32,
    },
    /// A streams group gets no tasks until its topics are as its topology needs them.
    TopologyNotReady {
        group: Arc<str>,
        cause: String,
    },
    /// Every member of a streams group is told to stop, until the group is empty.
    ShutdownRequested {
        group: Arc<str>,
        member: Arc<str>,
    },
    /// `to` is `classic`, `consumer` or `streams`.
    GroupConverted {
        group: Arc<str>,
        to: &'static str,
    },
    GroupRemoved {
        group: Arc<str>,
        cause: Removal,
    },
    OffsetsRemoved {
        group: Arc<str>,
        count: u64,
        cause: Removal,
    },
    /// The offsets are in the leader's log. The client hears of it once they are replicated.
    OffsetsCommitted {
        group: Arc<str>,
        offsets: Vec<CommittedView>,
    },
    CommitRefused {
        group: Arc<str>,
        member: Arc<str>,
        error: String,
    },
    /// The topic was deleted.
    OffsetsDropped {
        group: Arc<str>,
        topic: TopicName,
    },
    GroupLimitReached {
        group: Arc<str>,
        limit: GroupLimit,
    },
}

/// Why a group or an offset is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    Requested,
    Expired,
}

/// Why a member is no longer in its group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Departure {
    /// `note` is the client's own explanation (KIP-800).
    Left {
        note: Option<String>,
    },
    SessionExpired {
        timeout_ms: u64,
    },
    DidNotRejoin,
    DidNotSync,
    /// It kept partitions that it had been told to give up.
    DidNotRevoke,
    /// Its first join was still waiting when the client must have given up on it.
    JoinExpired,
    GroupFull,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RebalanceReason {
    MemberJoined {
        member: Arc<str>,
    },
    MemberRemoved {
        member: Arc<str>,
        departure: Departure,
    },
    /// Its protocols differ from before: a new subscription, or the second round of a cooperative rebalance.
    MemberChanged {
        member: Arc<str>,
        note: Option<String>,
    },
    LeaderRejoined {
        member: Arc<str>,
        note: Option<String>,
    },
    /// A static member came back, and the assignment that exists or is being made cannot serve it.
    MemberReplaced {
        member: Arc<str>,
    },
    AssignmentNotStored,
    /// The group was loaded with more members than `group.max.size` now allows.
    Oversized,
    /// A topic that it reads was created, deleted or given more partitions.
    TopicsChanged,
    /// A streams group is to keep another number of standbys.
    StandbysChanged,
    /// Its last member of the consumer protocol has gone, so its members assign for themselves again.
    Downgraded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupLimit {
    Groups(u32),
    Members(u32),
}

impl GroupEvent {
    pub fn severity(&self) -> Severity {
        match self {
            Self::CoordinatorLoaded { .. }
            | Self::CoordinatorResigned { .. }
            | Self::MemberJoined { .. }
            | Self::GenerationFormed { .. }
            | Self::TargetAssigned { .. }
            | Self::CommitRefused { .. }
            | Self::OffsetsCommitted { .. } => Severity::Detail,
            Self::MemberReplaced { .. }
            | Self::MemberRemoved { .. }
            | Self::RebalanceBegan { .. }
            | Self::GroupStabilised { .. }
            | Self::GroupEmptied { .. }
            | Self::MemberPaused { .. }
            | Self::MemberAbsent { .. }
            | Self::TopologyNotReady { .. }
            | Self::GroupConverted { .. }
            | Self::GroupRemoved { .. }
            | Self::OffsetsRemoved { .. }
            | Self::OffsetsDropped { .. } => Severity::Notice,
            Self::CoordinatorWriteRefused { .. } | Self::GroupLimitReached { .. } | Self::ShutdownRequested { .. } => {
                Severity::Warning
            }
            Self::CoordinatorLoadFailed { .. } => Severity::Error,
        }
    }
}

impl fmt::Display for GroupEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CoordinatorLoaded { partition, epoch, records } => {
                write!(f, "coordinates {partition} in epoch {epoch}, after loading {}", Counted(*records, "record"))
            }
            Self::CoordinatorLoadFailed { partition, cause } => {
                write!(f, "cannot load {partition} to coordinate it, and will try again: {cause}")
            }
            Self::CoordinatorResigned { partition, epoch } => {
                write!(f, "stopped coordinating {partition}, because epoch {epoch} is over")
            }
            Self::CoordinatorWriteRefused { partition, cause } => {
                write!(f, "the coordinator cannot write to {partition}: {cause}")
            }
            Self::MemberJoined { group, member, .. } => write!(f, "member {member:?} joined group {group:?}"),
            Self::MemberReplaced { group, instance, old, new } => {
                write!(f, "instance {instance:?} returned to group {group:?} as {new:?}, which fences {old:?}")
            }
            Self::MemberRemoved { group, member, reason } => {
                write!(f, "group {group:?} lost member {member:?}, which {reason}")
            }
            Self::RebalanceBegan { group, reason } => write!(f, "group {group:?} is rebalancing, because {reason}"),
            Self::GenerationFormed { group, generation, protocol, leader, members } => write!(
                f,
                "group {group:?} formed generation {generation} with {}, protocol {protocol:?} and leader {leader:?}",
                Counted((*members).into(), "member")
            ),
            Self::GroupStabilised { group, generation, members } => {
                let members = Counted((*members).into(), "member");
                write!(f, "group {group:?} is stable in generation {generation} with {members}")
            }
            Self::GroupEmptied { group, generation } => {
                write!(f, "group {group:?} is empty in generation {generation}")
            }
            Self::TargetAssigned { group, epoch, assignor, members } => {
                let members = Counted((*members).into(), "member");
                write!(f, "group {group:?} has a {assignor} assignment for {members} in epoch {epoch}")
            }
            Self::MemberAbsent { group, member, generation } => {
                write!(f, "static member {member:?} missed generation {generation} of group {group:?}, and stays in it")
            }
            Self::MemberPaused { group, member } => {
                write!(f, "static member {member:?} left group {group:?} for a while, and keeps its partitions")
            }
            Self::TopologyNotReady { group, cause } => write!(f, "group {group:?} gets no tasks for now: {cause}"),
            Self::ShutdownRequested { group, member } => {
                write!(f, "member {member:?} asked all of group {group:?} to shut down")
            }
            Self::GroupConverted { group, to } => write!(f, "group {group:?} now uses the {to} protocol"),
            Self::GroupRemoved { group, cause: Removal::Requested } => write!(f, "group {group:?} was deleted"),
            Self::GroupRemoved { group, cause: Removal::Expired } => {
                write!(f, "group {group:?} was removed, because it has neither members nor offsets")
            }
            Self::OffsetsRemoved { group, count, cause } => {
                let why = if *cause == Removal::Expired { "after offsets.retention.minutes" } else { "on request" };
                write!(f, "group {group:?} lost {} {why}", Counted(*count, "offset"))
            }
            Self::OffsetsCommitted { group, offsets } => {
                write!(f, "group {group:?} committed {}", crate::Listed(offsets))
            }
            Self::CommitRefused { group, member, error } => {
                write!(f, "group {group:?} refused a commit by {member:?} with {error}")
            }
            Self::OffsetsDropped { group, topic } => {
                write!(f, "group {group:?} dropped its offsets for {topic}, because the topic was deleted")
            }
            Self::GroupLimitReached { group, limit: GroupLimit::Groups(limit) } => {
                write!(f, "group {group:?} cannot be created, because its partition already holds {limit} groups")
            }
            Self::GroupLimitReached { group, limit: GroupLimit::Members(limit) } => {
                write!(f, "group {group:?} turned a member away, because it may have at most {limit}")
            }
        }
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Left { note } => write!(f, "left{}", Noted(note)),
            Self::SessionExpired { timeout_ms } => write!(f, "sent no heartbeat for {timeout_ms} ms"),
            Self::DidNotRejoin => f.write_str("did not rejoin within the rebalance timeout"),
            Self::DidNotSync => f.write_str("did not sync within the rebalance timeout"),
            Self::DidNotRevoke => f.write_str("did not give up partitions within the rebalance timeout"),
            Self::JoinExpired => f.write_str("waited too long for its first rebalance"),
            Self::GroupFull => f.write_str("rejoined when the group was full"),
        }
    }
}

impl fmt::Display for RebalanceReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MemberJoined { member } => write!(f, "member {member:?} joined"),
            Self::MemberRemoved { member, departure } => write!(f, "member {member:?} {departure}"),
            Self::MemberChanged { member, note } => {
                write!(f, "member {member:?} changed its subscription{}", Noted(note))
            }
            Self::LeaderRejoined { member, note } => write!(f, "its leader {member:?} rejoined{}", Noted(note)),
            Self::MemberReplaced { member } => write!(f, "a static member returned as {member:?}"),
            Self::AssignmentNotStored => f.write_str("its assignment could not be stored"),
            Self::TopicsChanged => f.write_str("its topics have changed"),
            Self::StandbysChanged => f.write_str("its number of standbys has changed"),
            Self::Downgraded => f.write_str("only classic members are left"),
            Self::Oversized => f.write_str("it has more members than group.max.size"),
        }
    }
}

struct Noted<'a>(&'a Option<String>);

impl fmt::Display for Noted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |note| write!(f, " ({note:?})"))
    }
}

struct Counted(u64, &'static str);

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}
