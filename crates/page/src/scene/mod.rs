//! Draws the cluster's views together into one [`Scene`].

mod auditor;
mod clients;
mod coordinators;
mod faults;
mod groups;
mod names;
mod nodes;
mod partitions;
mod sight;
mod streams;
#[cfg(test)]
pub mod studio;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use klamm_events::ControllerView;

pub use faults::MESSAGE_HELD;
pub use names::{broker_id, machine_id};

use crate::protocol::{Badge, Scene, Table, Tone};
use crate::shot::Shot;
use crate::traffic::Traffic;
use sight::Sight;

/// The lab's only region.
const REGION: &str = "local";

/// Remembers what was last seen of things that have no view now, such as the replicas of a dead broker.
#[derive(Default)]
pub struct Camera {
    last: Scene,
    /// The newest that any controller has shown.
    metadata: Option<ControllerView>,
    faults: faults::Faults,
    clients: clients::Clients,
    group_homes: coordinators::Homes,
    transaction_homes: coordinators::Homes,
    stores: streams::Stores,
    auditor: auditor::Auditor,
}

impl Camera {
    /// Fills every table but the notices. Things that have not changed keep their `Arc`.
    pub fn capture(&mut self, shot: &Shot<'_>, traffic: &Traffic, diligence: Diligence) -> Scene {
        let sight = Sight::of(shot, traffic);
        let is_new = self.follow_metadata(&sight);
        self.faults.follow(shot.cluster);
        let (last, metadata) = (&self.last, self.metadata.as_ref());
        let mut scene = Scene {
            nodes: nodes::nodes(&sight, metadata, &self.faults, &last.nodes),
            topics: if is_new { partitions::topics(metadata, &last.topics) } else { last.topics.clone() },
            partitions: match is_new {
                true => partitions::partitions(&sight, metadata, &last.partitions),
                false => partitions::refreshed(&sight, metadata, &last.partitions),
            },
            ..Scene::default()
        };
        scene.groups = groups::groups(&sight, &scene, &mut self.group_homes, &last.groups);
        scene.transactions = groups::transactions(&sight, &scene, &mut self.transaction_homes, &last.transactions);
        scene.clients = self.clients.table(&sight, &scene.groups, &self.faults, &last.clients);
        self.stores.fill(&sight, &mut scene, last);
        scene.links = self.faults.links_in(&scene);
        self.auditor.fill(&sight, &mut scene, &last.totals, diligence);
        self.last = scene.clone();
        scene
    }

    /// Says whether there is newer metadata.
    fn follow_metadata(&mut self, sight: &Sight<'_>) -> bool {
        let Some(newest) = sight.controllers.values().max_by_key(|view| view.applied) else { return false };
        if self.metadata.as_ref().is_some_and(|known| known.applied >= newest.applied) {
            return false;
        }
        // What was last seen of a deleted topic says nothing of a new one with its name.
        for old in self.metadata.iter().flat_map(|known| &known.topics) {
            if !newest.topics.iter().any(|new| new.topic_id == old.topic_id) {
                self.last.partitions.retain(|_, partition| partition.topic != old.topic.as_str());
            }
        }
        let metadata = self.metadata.insert(ControllerView::clone(newest));
        metadata.partitions.sort_by_cached_key(|state| state.partition.to_string());
        true
    }
}

/// How much a frame may spend on the audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diligence {
    /// Nobody looks, so only a small audit is kept up.
    Unwatched,
    /// The larger the audit, the rarer.
    Watched,
    /// Time stands still, or a scenario has come to a step.
    Exact,
}

fn badge(label: impl Into<String>, tone: Tone, meaning: impl Into<String>) -> Badge {
    Badge { label: label.into(), meaning: meaning.into(), tone }
}

/// A table of these things, in which those that have not changed are shared with the last one.
fn table<T: PartialEq>(last: &Table<T>, things: impl IntoIterator<Item = T>, id: fn(&T) -> &String) -> Table<T> {
    let entry = |thing: T| {
        let kept = last.get(id(&thing)).filter(|old| ***old == thing).cloned();
        (id(&thing).clone(), kept.unwrap_or_else(|| Arc::new(thing)))
    };
    things.into_iter().map(entry).collect()
}
