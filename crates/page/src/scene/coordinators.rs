//! Which broker's word counts for a group or a transactional id, and whether one that no broker shows still exists.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_lab::internal::home_index;
use klamm_wire::NodeId;

use crate::protocol::{Partition, ReplicaRole, Scene};

/// A coordinator that has led for so long without showing something does not have it.
const LOADING: Duration = Duration::from_secs(5);

/// Of one internal topic.
#[derive(Default)]
pub struct Homes {
    /// For each partition that a running broker leads: the leader epoch, and since when it has.
    reigns: BTreeMap<i32, (i32, Duration)>,
}

/// What the coordinators show at one moment.
pub struct Census<'a, V> {
    /// By name, each with its coordinator.
    pub shown: BTreeMap<&'a str, (NodeId, &'a V)>,
    /// For each partition, whether its leader has had the time to load it.
    are_loaded: Vec<bool>,
}

impl Homes {
    pub fn census<'a, V>(
        &mut self,
        scene: &Scene,
        topic: &str,
        now: Duration,
        views: &[(NodeId, &'a V)],
        name: fn(&V) -> &str,
    ) -> Census<'a, V> {
        let count = scene.topics.get(topic).map_or(0, |topic| topic.partitions as usize);
        let mut leaders = vec![None; count];
        let mut reigns = BTreeMap::new();
        let is_led = |it: &Partition| it.leading().is_some_and(|leader| leader.role == ReplicaRole::Leader);
        for partition in scene.partitions.values().filter(|it| it.topic == topic && is_led(it)) {
            let reign = self.reigns.get(&partition.index).filter(|(epoch, _)| *epoch == partition.leader_epoch);
            reigns.insert(partition.index, reign.copied().unwrap_or((partition.leader_epoch, now)));
            leaders[partition.index as usize] = partition.leader;
        }
        self.reigns = reigns;
        let is_rightful = |(broker, view): &&(NodeId, &V)| {
            home_index(name(view), count).is_some_and(|index| leaders[index] == Some(broker.0))
        };
        let is_loaded = |index| self.reigns.get(&index).is_some_and(|(_, since)| now >= *since + LOADING);
        Census {
            shown: views.iter().filter(is_rightful).map(|&(broker, view)| (name(view), (broker, view))).collect(),
            are_loaded: (0..count as i32).map(is_loaded).collect(),
        }
    }
}

impl<V> Census<'_, V> {
    /// Whether something that was shown before only lacks a coordinator, and has not been deleted.
    pub fn is_orphan(&self, name: &str) -> bool {
        let home = home_index(name, self.are_loaded.len());
        !self.shown.contains_key(name) && home.is_some_and(|index| !self.are_loaded[index])
    }
}
