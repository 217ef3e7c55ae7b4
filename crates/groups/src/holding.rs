//! What a member holds, and its next step towards the target. `K` is a partition, or a task in a role.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::ErrorCode;

use crate::Refused;

/// Each with the member epoch in which it was assigned.
pub(crate) type Held<K> = BTreeMap<K, i32>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Holding<K> {
    pub epoch: i32,
    /// Still accepted from a member that missed the reply with the present one.
    pub previous_epoch: i32,
    pub progress: Progress,
    pub assigned: Held<K>,
    /// It has been told to give these up. Nobody else gets them until it says that it has.
    pub revoking: Held<K>,
}

/// The numbers are those in a consumer-protocol group's records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It holds all that the target of its epoch gives it.
    #[default]
    Stable = 0,
    /// It stays in its epoch until it has given up `revoking`.
    Revoking = 1,
    /// It is in the target's epoch, and waits for some that others still hold.
    Awaiting = 2,
}

/// Where a member is headed, and what it has said.
pub(crate) struct Course<'a, K> {
    pub epoch: i32,
    pub target: &'a BTreeSet<K>,
    /// False for the partitions of a topic that the member no longer subscribes to.
    pub is_wanted: &'a dyn Fn(&K) -> bool,
    /// `None` if the member did not say, and so may hold anything that it was given.
    pub owned: Option<&'a BTreeSet<K>>,
}

impl<K> Default for Holding<K> {
    fn default() -> Self {
        Self { epoch: 0, previous_epoch: 0, progress: Progress::Stable, assigned: Held::new(), revoking: Held::new() }
    }
}

impl<K: Ord + Clone> Holding<K> {
    pub fn all(&self) -> impl Iterator<Item = &K> {
        self.assigned.keys().chain(self.revoking.keys())
    }

    pub fn since(&self, key: &K) -> Option<i32> {
        self.assigned.get(key).or_else(|| self.revoking.get(key)).copied()
    }

    pub fn has_reached(&self, target_epoch: i32) -> bool {
        self.progress == Progress::Stable && self.epoch == target_epoch
    }

    /// Fences a heartbeat from another epoch, unless its member has only missed the last reply.
    pub fn verify_epoch(&self, epoch: i32, owned: Option<&BTreeSet<K>>) -> Result<(), Refused> {
        let missed_reply = || {
            (epoch < self.epoch && epoch == self.previous_epoch)
                && owned.is_some_and(|owned| owned.iter().all(|it| self.assigned.contains_key(it)))
        };
        if epoch == self.epoch || missed_reply() {
            return Ok(());
        }
        let reason = format!("The member's epoch is {}, not {epoch}. Give up all partitions and rejoin.", self.epoch);
        Err(Refused::new(ErrorCode::FencedMemberEpoch, reason))
    }

    /// Whether a commit from `epoch` counts. An older epoch is good for what has been held since then (KIP-1251).
    pub fn covers(&self, epoch: i32, mut keys: impl Iterator<Item = Option<K>>) -> bool {
        let has_held = |key: Option<K>| key.and_then(|key| self.since(&key)).is_some_and(|since| since <= epoch);
        epoch == self.epoch || (epoch < self.epoch && keys.all(has_held))
    }

    /// The next step, if there is one. `is_free` tells whether no other member stands in the way.
    pub fn advanced(&self, course: &Course<'_, K>, is_free: impl Fn(&K) -> bool) -> Option<Self> {
        let Course { epoch, target, is_wanted, owned } = *course;
        let still_owns =
            |held: &Held<K>| !held.is_empty() && owned.is_none_or(|owned| held.keys().any(|it| owned.contains(it)));
        let is_behind = still_owns(&self.revoking);
        // A member that is behind is not told of a newer target, but still loses the topics that it has dropped.
        let stays = |(key, _): &(K, i32)| is_wanted(key) && (is_behind || target.contains(key));
        let (mut assigned, mut revoking): (Held<K>, Held<K>) = self.assigned.clone().into_iter().partition(stays);
        if revoking.is_empty() && (is_behind || self.has_reached(epoch)) {
            return None;
        }
        if is_behind {
            revoking.extend(self.revoking.clone());
        }

        let previous_epoch = self.epoch;
        let next = if still_owns(&revoking) {
            Self { epoch: self.epoch, previous_epoch, progress: Progress::Revoking, assigned, revoking }
        } else {
            let missing = target.iter().filter(|it| is_wanted(it) && !assigned.contains_key(it));
            let (free, taken): (Vec<K>, Vec<K>) = missing.cloned().partition(is_free);
            assigned.extend(free.into_iter().map(|key| (key, epoch)));
            let progress = if taken.is_empty() { Progress::Stable } else { Progress::Awaiting };
            Self { epoch, previous_epoch, progress, assigned, revoking: Held::new() }
        };
        (next != *self).then_some(next)
    }
}
