//! Kafka's metrics over time.

use std::time::Duration;

use crate::protocol::{Chart, Scene};
use crate::shot::{Moment, Shot};
use crate::traffic::Traffic;

#[derive(Default)]
pub struct Charts {}

impl Charts {
    pub fn observe(&mut self, shot: &Shot<'_>, scene: &Scene, traffic: &Traffic) {}

    pub fn charts(&self, from: Duration, to: Duration, points: u32, cursor: Moment) -> Vec<Chart> {
        Vec::new()
    }

    pub fn forget_before(&mut self, moment: Moment) {}
}
