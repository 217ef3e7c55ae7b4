//! What a mirror and a failover promise, judged from both clusters' wires and logs.
//!
//! The mirror's events and views are only ever held against it.

mod copies;
mod gaps;
mod translations;

use std::fmt;

use klamm_wire::TopicPartition;

use super::budget::Excuse;
use super::evidence::Partition;
use super::{Evidence, Violations};
use crate::audit::{Crossing, Holdings, Lane, Route};

/// One cluster.
#[derive(Clone, Copy)]
pub(super) struct Shore<'a> {
    pub evidence: &'a Evidence<'a>,
    pub holdings: &'a Holdings,
}

/// A partition and its copy.
struct Pair<'a> {
    route: &'a Route,
    lane: &'a Lane,
    source: Shore<'a>,
    target: Shore<'a>,
}

pub(super) fn check(crossing: &Crossing, shores: &[Shore<'_>], found: &mut Violations) {
    let pair = |lane| Pair::of(crossing, shores, lane);
    shores.iter().for_each(|shore| copies::check_writers(*shore, found));
    // The rest reason from what did not happen, so they need the whole past.
    if !shores.iter().all(|shore| shore.evidence.is_complete()) {
        return;
    }
    for pair in crossing.lanes.iter().map(pair) {
        copies::check(&pair, found);
        gaps::check(&pair, found);
    }
    translations::check_checkpoints(crossing, shores, found);
    translations::check_failovers(crossing, shores, found);
}

impl<'a> Shore<'a> {
    fn name(self) -> &'a str {
        self.evidence.cluster.name().unwrap_or_default()
    }

    /// With the log that a disk holds, if no running broker leads it.
    fn partition(self, name: &TopicPartition) -> Option<Partition<'a>> {
        Some(Partition { log: self.holdings.logs.get(name), ..*self.evidence.partitions.get(name)? })
    }

    fn excuse(self, name: &TopicPartition) -> Excuse {
        self.evidence.partitions.get(name).map(|partition| partition.excuse).unwrap_or_default()
    }

    /// Whether the offsets of a partition may have been used twice.
    fn has_lost(self, name: &TopicPartition) -> bool {
        self.excuse(name).0.is_some() || self.evidence.named(name).is_none()
    }
}

impl<'a> Pair<'a> {
    fn of(crossing: &'a Crossing, shores: &[Shore<'a>], lane: &'a Lane) -> Self {
        Self { route: &crossing.routes[lane.route], lane, source: shores[lane.from], target: shores[lane.to] }
    }
}

/// The copy.
impl fmt::Display for Pair<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.lane.target, self.route.target)
    }
}
