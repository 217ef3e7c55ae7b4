//! The times at which members are removed unless they act first.

use imbl::{OrdMap, OrdSet};
use klamm_host::Instant;

use crate::MemberId;

/// What a member must do in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Session,
    Revocation,
    /// A classic member that has been told of a rebalance must join.
    Join,
    /// A classic member that has joined must ask for its assignment.
    Sync,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Timers {
    by_member: OrdMap<(MemberId, Timer), Instant>,
    by_time: OrdSet<(Instant, MemberId, Timer)>,
}

impl Timers {
    pub fn first(&self) -> Option<&(Instant, MemberId, Timer)> {
        self.by_time.get_min()
    }

    pub fn set(&mut self, member: &MemberId, timer: Timer, at: Instant) {
        self.cancel(member, timer);
        self.set_unless_running(member, timer, at);
    }

    pub fn set_unless_running(&mut self, member: &MemberId, timer: Timer, at: Instant) {
        let at = *self.by_member.entry((member.clone(), timer)).or_insert(at);
        self.by_time.insert((at, member.clone(), timer));
    }

    pub fn cancel(&mut self, member: &MemberId, timer: Timer) {
        if let Some(at) = self.by_member.remove(&(member.clone(), timer)) {
            self.by_time.remove(&(at, member.clone(), timer));
        }
    }

    pub fn cancel_all(&mut self, member: &MemberId) {
        for timer in [Timer::Session, Timer::Revocation, Timer::Join, Timer::Sync] {
            self.cancel(member, timer);
        }
    }
}
