//! What the consumer protocol (KIP-848) asks of the groups, and the answers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use klamm_events::GroupState;
use klamm_metadata::Access;
use klamm_wire::{ErrorCode, TopicId, TopicName};

use crate::{Client, GroupId, Identity, MemberId};

/// Each is a topic and an index in it.
pub type Partitions = BTreeSet<(TopicId, i32)>;

/// The member epoch with which a member joins.
pub const JOIN_EPOCH: i32 = 0;
/// The member epoch with which a member leaves.
pub const LEAVE_EPOCH: i32 = -1;
/// The member epoch with which a static member says that it will be back.
pub const PAUSE_EPOCH: i32 = -2;

/// ConsumerGroupHeartbeat. What is `None` has not changed since the member's last one.
#[derive(Clone, Debug, Default)]
pub struct ConsumerHeartbeat {
    pub group: GroupId,
    /// A member that joins without an id is given one.
    pub identity: Identity,
    pub epoch: i32,
    pub client: Client,
    pub rack: Option<Arc<str>>,
    pub rebalance_timeout: Option<Duration>,
    pub topics: Option<BTreeSet<TopicName>>,
    /// An empty one ends a subscription by pattern.
    pub pattern: Option<Arc<str>>,
    pub assignor: Option<Arc<str>>,
    pub owned: Option<Partitions>,
    /// Its pattern matches only the topics that it may describe.
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instructions {
    pub member: MemberId,
    pub epoch: i32,
    pub heartbeat_interval: Duration,
    /// All that the member may hold. `None` if it has been told already.
    pub assignment: Option<Partitions>,
}

/// An error with the reason for it, which clients show to their users.
#[derive(Clone, Debug, PartialEq)]
pub struct Refused {
    pub code: ErrorCode,
    pub reason: String,
}

impl Refused {
    pub fn new(code: ErrorCode, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }
}

/// ConsumerGroupDescribe.
#[derive(Clone, Debug)]
pub struct DescribeConsumers {
    pub group: GroupId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConsumersDescription {
    pub state: GroupState,
    pub epoch: i32,
    pub assignment_epoch: i32,
    pub assignor: &'static str,
    pub members: Vec<DescribedConsumer>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedConsumer {
    pub identity: Identity,
    pub client: Client,
    pub rack: Option<Arc<str>>,
    pub epoch: i32,
    pub topics: BTreeSet<TopicName>,
    /// Empty if it has none.
    pub pattern: Arc<str>,
    /// With those that it has yet to give up.
    pub assigned: Partitions,
    pub target: Partitions,
    pub is_classic: bool,
}
