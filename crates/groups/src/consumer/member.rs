//! One member: what it asks for, and what it holds.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use klamm_wire::{ErrorCode, TopicId, TopicName};

use crate::{Client, InstanceId, Protocol};

pub(crate) type Held = crate::holding::Held<(TopicId, i32)>;
pub(crate) type Holding = crate::holding::Holding<(TopicId, i32)>;

#[derive(Clone, Debug, Default)]
pub(super) struct Member {
    pub profile: Arc<Profile>,
    pub holding: Arc<Holding>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Profile {
    pub instance: Option<InstanceId>,
    pub rack: Option<Arc<str>>,
    pub client: Client,
    pub topics: Arc<BTreeSet<TopicName>>,
    /// Empty if it has none.
    pub pattern: Arc<str>,
    pub rebalance_timeout: Duration,
    pub assignor: Option<Arc<str>>,
    /// Present for a member that speaks the classic protocol.
    pub classic: Option<ClassicProfile>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassicProfile {
    pub session_timeout: Duration,
    /// Most preferred first.
    pub protocols: Vec<Protocol>,
}

impl Member {
    /// The error for an epoch that is not the member's.
    pub fn stale(&self) -> ErrorCode {
        if self.profile.classic.is_some() { ErrorCode::IllegalGeneration } else { ErrorCode::StaleMemberEpoch }
    }
}

impl Profile {
    pub fn pattern(&self) -> Option<&Arc<str>> {
        Some(&self.pattern).filter(|pattern| !pattern.is_empty())
    }

    /// A classic member chooses its own.
    pub fn session_timeout(&self, of_group: Duration) -> Duration {
        self.classic.as_ref().map_or(of_group, |classic| classic.session_timeout)
    }
}
