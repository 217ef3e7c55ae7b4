//! What happened and why, from the cluster's own events.

use std::time::Duration;

use klamm_lab::internal::Happening;

use crate::protocol::{Entry, Mark, Scene, StoryFilter};
use crate::shot::{Moment, Shot};
use crate::traffic::Refusal;

#[derive(Default)]
pub struct Story {}

/// Whether an event deserves a frame of its own.
pub fn is_notable(happening: &Happening) -> bool {
    happening.event.severity() > klamm_events::Severity::Detail
}

impl Story {
    /// An action has begun, whoever took it. `moment` is that of the frame that will show it, and `before` the last scene.
    pub fn action_begun(&mut self, moment: Moment, action: &str, before: &Scene) {}

    /// With what happened, or why it failed.
    pub fn action_ended(&mut self, moment: Moment, action: &str, outcome: Result<&str, &str>) {}

    /// Also fills the scene's notices.
    pub fn observe(&mut self, shot: &Shot<'_>, refusals: Vec<Refusal>, scene: &mut Scene) {}

    /// Changes whenever an entry is added or grows.
    pub fn version(&self) -> u64 {
        0
    }

    pub fn entries(&self, filter: &StoryFilter, cursor: Moment) -> Vec<Entry> {
        Vec::new()
    }

    pub fn marks(&self, from: Duration, to: Duration, places: u32) -> Vec<Mark> {
        Vec::new()
    }

    /// The nearest frame after or before the cursor's that has an entry which is no detail.
    pub fn neighbour(&self, cursor: Moment, is_backwards: bool) -> Option<u64> {
        None
    }

    pub fn forget_before(&mut self, moment: Moment) {}
}
