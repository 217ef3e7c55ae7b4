//! Draws the cluster's views together into one [`Scene`].

use crate::protocol::Scene;
use crate::shot::Shot;
use crate::traffic::Traffic;

/// Remembers what was last seen of things that have no view now, such as the replicas of a dead broker.
#[derive(Default)]
pub struct Camera {}

impl Camera {
    /// Fills every table but the notices. Things that have not changed keep their `Arc`.
    pub fn capture(&mut self, shot: &Shot<'_>, traffic: &Traffic, diligence: Diligence) -> Scene {
        Scene::default()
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
