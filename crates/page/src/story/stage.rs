//! The clusters of a lab, each of which is explained from its own memory and under its own names.

use klamm_events::Event;
use klamm_lab::internal::Happening;

use super::causes::Inquiry;
use super::memory::Memory;
use super::mirrors;
use super::store::Line;
use crate::protocol::Scene;
use crate::scene::Part;
use crate::shot::Moment;

/// One frame. A cluster is known by its place, from 0.
pub struct Stage<'a> {
    pub whole: &'a Scene,
    /// Empty in a lab of one cluster.
    pub parts: &'a [Part],
}

impl<'a> Stage<'a> {
    pub fn clusters(&self) -> usize {
        self.parts.len().max(1)
    }

    pub fn name(&self, place: usize) -> Option<&'a str> {
        self.parts.get(place).map(|part| part.cluster.as_str())
    }

    pub fn scene(&self, place: usize) -> &'a Scene {
        self.parts.get(place).map_or(self.whole, |part| &part.scene)
    }

    pub fn place_of(&self, cluster: Option<&str>) -> usize {
        self.parts.iter().position(|part| Some(part.cluster.as_str()) == cluster).unwrap_or(0)
    }

    pub fn place_of_node(&self, node: &str) -> usize {
        self.parts.iter().position(|part| part.scene.nodes.contains_key(node)).unwrap_or(0)
    }

    /// A mirror's event belongs to the cluster in which its cause lies.
    pub fn place_of_event(&self, happening: &Happening) -> usize {
        match &happening.event {
            Event::Mirror(event) => self.place_of(mirrors::cluster_of(event, self.whole)),
            _ => self.place_of(happening.cluster),
        }
    }

    pub fn inquiry(&self, place: usize, memory: &'a Memory, moment: Moment) -> Inquiry<'a> {
        Inquiry { memory, scene: self.scene(place), whole: self.whole, cluster: self.name(place), moment }
    }

    /// A sentence that names things of one cluster says which.
    pub fn placed(&self, place: usize, text: String) -> String {
        placed(self.name(place), text)
    }

    /// Makes a cluster's line one of the lab's story.
    pub fn lifted(&self, place: usize, line: Line) -> Line {
        let cluster = self.name(place);
        Line {
            subjects: line.subjects.into_iter().map(|subject| self.whole.lifted(cluster, subject)).collect(),
            likeness: line.likeness.map(|likeness| likeness.wrapping_add((place as u64) << 48)),
            ..line
        }
    }
}

pub fn placed(cluster: Option<&str>, text: String) -> String {
    match cluster {
        Some(cluster) => format!("in {cluster}, {text}"),
        None => text,
    }
}
