//! When nodes are punctuated.

use klamm_client::Timestamp;

use crate::topology::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Stream,
    Wall,
}

#[derive(Default)]
pub(crate) struct Timers {
    timers: Vec<Timer>,
    made: u64,
}

struct Timer {
    id: TimerId,
    node: NodeId,
    clock: Clock,
    interval_ms: i64,
    due: i64,
}

impl Timers {
    /// As in Java, a timer on stream time is due with the first record, and then at multiples of its interval.
    pub fn add(&mut self, node: NodeId, clock: Clock, interval_ms: i64, wall_time: Timestamp) -> TimerId {
        assert!(interval_ms > 0, "a timer's interval is positive");
        self.made += 1;
        let due = if clock == Clock::Stream { 0 } else { wall_time.0.saturating_add(interval_ms) };
        self.timers.push(Timer { id: TimerId(self.made), node, clock, interval_ms, due });
        TimerId(self.made)
    }

    pub fn cancel(&mut self, id: TimerId) {
        self.timers.retain(|timer| timer.id != id);
    }

    pub fn next_due(&self, clock: Clock) -> Option<Timestamp> {
        self.timers.iter().filter(|timer| timer.clock == clock).map(|timer| Timestamp(timer.due)).min()
    }

    /// The timer that has been due for longest. It fires once, however many intervals have passed.
    pub(super) fn take_due(&mut self, clock: Clock, now: Timestamp) -> Option<(NodeId, TimerId)> {
        let is_due = |timer: &&mut Timer| timer.clock == clock && timer.due <= now.0 && timer.due < i64::MAX;
        let timer = self.timers.iter_mut().filter(is_due).min_by_key(|timer| timer.due)?;
        timer.due = (now.0 - (now.0 - timer.due) % timer.interval_ms).saturating_add(timer.interval_ms);
        Some((timer.node, timer.id))
    }
}
