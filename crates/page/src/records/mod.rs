//! What each replica's log held, at every frame.

use klamm_lab::internal::Cluster;

use crate::protocol::{LogWindow, Reading, RecordPlace, RecordStory, Scene, Strip};
use crate::shot::{Moment, Shot};

pub struct Archive {}

impl Archive {
    /// It keeps about so many bytes.
    pub fn new(bytes: usize) -> Self {
        Self {}
    }

    /// Also corrects the scene's replicas that are down, by what their disks hold.
    pub fn observe(&mut self, shot: &Shot<'_>, scene: &mut Scene) {}

    /// `scene` is the one at `cursor`, and `cluster` is at the present. Partitions that it lacks are left out.
    pub fn strips(&self, cluster: &Cluster, scene: &Scene, cursor: Moment, windows: &[LogWindow]) -> Vec<Strip> {
        Vec::new()
    }

    pub fn reading(
        &self,
        cluster: &Cluster,
        scene: &Scene,
        cursor: Moment,
        partition: &str,
        count: u32,
    ) -> Result<Reading, String> {
        Err("not written yet".to_owned())
    }

    pub fn record(&self, cluster: &Cluster, place: &RecordPlace) -> Result<RecordStory, String> {
        Err("not written yet".to_owned())
    }

    pub fn forget_before(&mut self, moment: Moment) {}
}
