//! What every observer is given when a frame is taken, and the names that they share.

use std::time::Duration;

use klamm_events::View;
use klamm_lab::internal::{Cluster, Happening};

/// A place in a run. Frames count from 0, and several may have one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// The last frame at or before it.
    pub frame: u64,
    pub at: Duration,
}

/// The cluster as one frame is taken.
pub struct Shot<'a> {
    pub cluster: &'a Cluster,
    pub moment: Moment,
    /// Each with the name of its node or its client's machine.
    pub views: &'a [(String, View)],
    /// Since the last frame.
    pub happenings: &'a [Happening],
}

/// A time as the protocol has it.
pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// A time from the page, where anything that is no time counts as the start.
pub fn duration(milliseconds: f64) -> Duration {
    Duration::from_micros((milliseconds * 1000.0).round() as u64)
}

/// A client's id in the scene.
pub fn client_id(name: &str) -> String {
    format!("client {name}")
}

/// Whether a setting's value is a JAAS entry, which has passwords in it.
pub fn is_secret(value: &str) -> bool {
    value.contains("LoginModule")
}
