//! Bounds on timers, so that no setting makes a run long or dense. Each change is told to the user.
//!
//! Of two timers that must stay in order, the shorter has the tighter bounds.

use std::time::Duration;

use super::reading::Reading;
use crate::action::Span;

/// The end of a setting's name, and its least and its greatest value in milliseconds. The first match counts.
const BOUNDS: [(&str, u64, u64); 21] = [
    ("max.session.timeout.ms", 500, u64::MAX),
    ("min.session.timeout.ms", 0, 60_000),
    ("session.timeout.ms", 500, 60_000),
    ("max.heartbeat.interval.ms", 100, u64::MAX),
    ("heartbeat.interval.ms", 100, 15_000),
    ("replica.lag.time.max.ms", 500, 60_000),
    ("replica.socket.timeout.ms", 100, 60_000),
    ("replica.fetch.wait.max.ms", 100, 5_000),
    ("fetch.max.wait.ms", 100, 5_000),
    ("quorum.election.timeout.ms", 200, 5_000),
    ("quorum.fetch.timeout.ms", 500, 10_000),
    ("request.timeout.ms", 0, 60_000),
    ("connection.setup.timeout.ms", 0, 30_000),
    ("delivery.timeout.ms", 0, 300_000),
    ("max.block.ms", 0, 300_000),
    ("linger.ms", 0, 5_000),
    ("backoff.ms", 20, 15_000),
    ("backoff.max.ms", 20, 15_000),
    ("rebalance.delay.ms", 0, 10_000),
    ("auto.commit.interval.ms", 100, 30_000),
    ("metadata.max.age.ms", 500, u64::MAX),
];

/// The timers of background chores, which cost time only when they are short.
const CHORES: [&str; 3] = ["check.interval.ms", "cleanup.interval.ms", "checkpoint.interval.ms"];
const SHORTEST_CHORE_MS: u64 = 1_000;

pub(super) fn bound_timers(reading: &mut Reading) {
    let chores = CHORES.map(|ending| (ending, SHORTEST_CHORE_MS, u64::MAX));
    for (key, value) in reading.values.clone().iter() {
        let bounds = BOUNDS.iter().chain(&chores).find(|(ending, ..)| key.ends_with(ending));
        let (Some((_, least, most)), Ok(given)) = (bounds, value.parse::<u64>()) else { continue };
        let bounded = given.clamp(*least, *most);
        if bounded != given {
            reading.values.set(&reading.values.origin(key).to_string(), key, bounded);
            let (key, span) = (reading.spelling(key), Span(Duration::from_millis(bounded)));
            let real = if bounded < given { "longer" } else { "shorter" };
            reading.notes.push(format!("{key} is scaled to {span} to keep the runs quick; real waits are {real}"));
        }
    }
}
