//! The times at which members are removed unless they act first.

use std::time::Duration;

use imbl::{OrdMap, OrdSet};
use klamm_events::Departure;
use klamm_host::Instant;

use crate::MemberId;

/// What a member must do in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Session,
    Revocation,
    /// A classic member that has been told of a rebalance must join.
    Join,
    /// A classic member that has joined must ask for its assignment.
    Sync,
}

impl Timer {
    /// Why the member is removed when this runs out.
    pub fn departure(self, session_timeout: Duration) -> Departure {
        match self {
            Self::Session => Departure::SessionExpired { timeout_ms: session_timeout.as_millis() as u64 },
            Self::Revocation => Departure::DidNotRevoke,
            Self::Join => Departure::DidNotRejoin,
            Self::Sync => Departure::DidNotSync,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timers {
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
