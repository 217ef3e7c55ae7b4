//! One member: what it asks for, what it holds, and its next step towards the target.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_wire::{ErrorCode, TopicId, TopicName};

use crate::{Client, InstanceId, Partitions, Protocol};

/// Partitions, each with the member epoch in which it was assigned.
pub(crate) type Held = BTreeMap<(TopicId, i32), i32>;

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

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Holding {
    pub epoch: i32,
    /// Still accepted from a member that missed the reply with the present one.
    pub previous_epoch: i32,
    pub progress: Progress,
    pub assigned: Held,
    /// It has been told to give these up. Nobody else gets them until it says that it has.
    pub revoking: Held,
}

/// The numbers are those in the records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It holds all that the target of its epoch gives it.
    #[default]
    Stable = 0,
    /// It stays in its epoch until it has given up `revoking`.
    Revoking = 1,
    /// It is in the target's epoch, and waits for partitions that others still hold.
    Awaiting = 2,
}

/// Where a member is headed, and what it has said.
pub(super) struct Course<'a> {
    pub epoch: i32,
    pub target: &'a Partitions,
    pub subscribed: &'a BTreeSet<TopicId>,
    /// `None` if the member did not say, and so may hold anything that it was given.
    pub owned: Option<&'a Partitions>,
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

impl Holding {
    pub fn partitions(&self) -> impl Iterator<Item = &(TopicId, i32)> {
        self.assigned.keys().chain(self.revoking.keys())
    }

    pub fn since(&self, partition: &(TopicId, i32)) -> Option<i32> {
        self.assigned.get(partition).or_else(|| self.revoking.get(partition)).copied()
    }

    pub fn has_reached(&self, target_epoch: i32) -> bool {
        self.progress == Progress::Stable && self.epoch == target_epoch
    }

    /// The next step, if there is one. `is_free` tells whether no other member holds a partition.
    pub(super) fn advanced(&self, course: &Course<'_>, is_free: impl Fn(&(TopicId, i32)) -> bool) -> Option<Self> {
        let still_owns =
            |held: &Held| !held.is_empty() && course.owned.is_none_or(|owned| held.keys().any(|it| owned.contains(it)));
        let is_subscribed = |(topic, _): &(TopicId, i32)| course.subscribed.contains(topic);
        let is_behind = still_owns(&self.revoking);
        // A member that is behind is not told of a newer target, but still loses the topics that it has dropped.
        let stays = |partition: &_| is_subscribed(partition) && (is_behind || course.target.contains(partition));
        let (mut assigned, mut revoking): (Held, Held) = self.assigned.iter().partition(|(it, _)| stays(it));
        if revoking.is_empty() && (is_behind || self.has_reached(course.epoch)) {
            return None;
        }
        if is_behind {
            revoking.extend(&self.revoking);
        }

        let previous_epoch = self.epoch;
        let next = if still_owns(&revoking) {
            Self { epoch: self.epoch, previous_epoch, progress: Progress::Revoking, assigned, revoking }
        } else {
            let missing = course.target.iter().filter(|it| is_subscribed(it) && !assigned.contains_key(it));
            let (free, taken): (Partitions, Partitions) = missing.copied().partition(is_free);
            assigned.extend(free.into_iter().map(|partition| (partition, course.epoch)));
            let progress = if taken.is_empty() { Progress::Stable } else { Progress::Awaiting };
            Self { epoch: course.epoch, previous_epoch, progress, assigned, revoking: Held::new() }
        };
        (next != *self).then_some(next)
    }
}
