//! Follows records from one cluster of a lab to the other. The mirror is not asked.
//!
//! The source's wire shows what the mirror was served, and the target's wire and log what it wrote. [`matching`] pairs
//! the two in a [`lane`] for each partition. [`tally`] counts, and [`failovers`] says what moving the clients cost.

mod bookmarks;
mod failovers;
mod lane;
mod matching;
mod readers;
mod report;
mod route;
mod tally;
mod travels;

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

pub(crate) use bookmarks::Checkpoint;
pub(super) use failovers::{Aftermath, Settled};
pub(crate) use lane::{Carried, Lane, Original, Presence};
pub use report::{FailoverAudit, FailoverGroup, RecordSpan};
pub(crate) use route::Route;
pub(super) use route::root;
pub(super) use tally::{Traveller, rescue, tally};
pub use travels::Whereabouts;

use super::endings::Endings;
use super::ledger::{Haul, Ledger};
use super::{Case, Log};
use crate::Cluster;

/// All that the audit knows of one cluster.
pub(super) struct Side<'a> {
    pub cluster: &'a Cluster,
    pub ledger: &'a Ledger,
    pub endings: &'a Endings<'a>,
    /// In the order of their partitions.
    pub cases: Vec<Case<'a>>,
}

impl<'a> Side<'a> {
    pub fn name(&self) -> &'a str {
        self.cluster.name().unwrap_or_default()
    }

    pub fn case(&self, partition: &TopicPartition) -> Option<&Case<'a>> {
        self.cases.binary_search_by(|case| case.partition.cmp(partition)).ok().map(|place| &self.cases[place])
    }
}

/// A failover, between the sides with these numbers.
pub(crate) struct Handover {
    pub from: usize,
    pub to: usize,
    pub is_back: bool,
    pub began: Duration,
    /// Or the present moment.
    pub ended: Duration,
    pub has_ended: bool,
    /// Each group's offsets on the new cluster.
    pub given: Vec<(String, TopicPartition, Offset)>,
}

/// What has passed between the clusters. It is empty in a lab of one.
#[derive(Default)]
pub(crate) struct Crossing {
    pub routes: Vec<Route>,
    pub lanes: Vec<Lane>,
    pub handovers: Vec<Handover>,
}

/// What the checker needs to know of one cluster, beside the [`Crossing`].
#[derive(Default)]
pub(crate) struct Holdings {
    /// The leader's, or the best that a disk has.
    pub logs: BTreeMap<TopicPartition, Log>,
    /// The first record of each partition that no mirror wrote, with its writer.
    pub natives: BTreeMap<TopicPartition, (Offset, String)>,
    /// Those of the flow that leads to it. `Err` is the offset of a record that is no checkpoint.
    pub checkpoints: Vec<Result<Checkpoint, Offset>>,
}

impl Crossing {
    pub(super) fn of(lab: &Cluster, sides: &[Side<'_>]) -> Self {
        let number = |name: &str| sides.iter().position(|side| side.name() == name);
        let mut crossing = Self::default();
        for route in &sides[0].ledger.routes {
            let Some((from, to)) = number(&route.source).zip(number(&route.target)) else { continue };
            crossing.lanes.extend(lanes((crossing.routes.len(), route), sides, from, to));
            crossing.routes.push(route.clone());
        }
        crossing.handovers = lab.handovers(number);
        crossing
    }

    /// The lane by which a side's partition is copied, or would be.
    pub fn leaving(&self, side: usize, partition: &TopicPartition) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.from == side && lane.source == *partition)
    }

    pub fn reaching(&self, side: usize, partition: &TopicPartition) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.to == side && lane.target == *partition)
    }
}

/// One for each partition that is to be copied, that the mirror has read, or that it has written.
fn lanes((number, route): (usize, &Route), sides: &[Side<'_>], from: usize, to: usize) -> Vec<Lane> {
    let (source, target) = (&sides[from], &sides[to]);
    let mut hauls: BTreeMap<TopicPartition, Vec<&Haul>> = BTreeMap::new();
    for haul in &source.ledger.hauls {
        hauls.entry(TopicPartition::new(source.ledger.chronicle.name(&haul.topic), haul.index)).or_default().push(haul);
    }
    let mut ends: BTreeMap<TopicPartition, TopicPartition> = BTreeMap::new();
    for partition in source.cases.iter().map(|case| &case.partition).filter(|it| !route.owns(&it.topic)) {
        if route.expects(&partition.topic) || hauls.contains_key(partition) {
            let copy = TopicPartition::new(route.copy_name(&partition.topic).as_str(), partition.index);
            ends.insert(copy, partition.clone());
        }
    }
    for Case { partition, judged, .. } in target.cases.iter().filter(|case| !route.owns(&case.partition.topic)) {
        if !ends.contains_key(partition) && judged.trails.iter().any(|trail| trail.is_mirrors()) {
            let original = route.original_name(&partition.topic).unwrap_or_default();
            ends.insert(partition.clone(), TopicPartition::new(original, partition.index));
        }
    }
    let lane = |(copy, original): (TopicPartition, TopicPartition)| {
        let hauls = hauls.get(&original).map_or(&[][..], Vec::as_slice);
        let mut lane = Lane {
            route: number,
            from,
            to,
            is_expected: route.expects(&original.topic),
            source: original,
            target: copy,
            originals: Vec::new(),
            copies: Vec::new(),
            reaches: Vec::new(),
            by_trail: BTreeMap::new(),
        };
        lane.fill(source, target, hauls);
        lane
    };
    ends.into_iter().map(lane).collect()
}

impl Holdings {
    fn of(side: Side<'_>) -> Self {
        let routes = side.ledger.routes.iter().filter(|route| route.target == side.name());
        let checkpoints = routes.flat_map(|route| side.checkpoints(&route.checkpoints_topic)).collect();
        let mut holdings = Self { checkpoints, ..Self::default() };
        for case in side.cases {
            let (Some(log), judged) = case.remains() else { continue };
            let mut owned = log.records.iter().zip(&judged.owners);
            let native = owned.find_map(|(stored, owner)| {
                let client = &judged.trails[(*owner)?].sent.first.attempt.client;
                (!client.is_mirror).then(|| (stored.offset, client.name.to_string()))
            });
            holdings.natives.extend(native.map(|native| (case.partition.clone(), native)));
            holdings.logs.extend(case.log.or(case.buried.map(|(log, _)| log)).map(|log| (case.partition, log)));
        }
        holdings
    }
}

impl Cluster {
    /// Tells the ledgers what the lab's mirror is to do, before it first connects.
    pub(crate) fn note_routes(&self) {
        let (settings, flows) = (self.topology().mirror_settings(), self.mirror_config().map(|it| it.flows()));
        let flows = flows.into_iter().flatten();
        let routes =
            Vec::from_iter(flows.map(|it| Route::read(&settings, it.source(), it.target(), it.reads_committed())));
        self.clusters().for_each(|cluster| cluster.ledger.lock().routes.clone_from(&routes));
    }

    /// With the holdings of each cluster, or nothing in a lab of one.
    pub(crate) fn examine_crossing(&self) -> Option<(Crossing, Vec<Holdings>)> {
        self.clusters().nth(1)?;
        Some(self.with_sides(|_| true, |sides, crossing| (crossing, sides.into_iter().map(Holdings::of).collect())))
    }
}
