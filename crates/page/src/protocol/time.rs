//! The cursor and the clock.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Place {
    Time {
        ms: f64,
    },
    /// Several frames may have one time.
    Frame {
        frame: u64,
    },
    Present,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Stride {
    /// To an entry of the story.
    Event,
    /// To the sending or the arrival of a message that is not routine.
    Message,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Clock {
    pub cursor_ms: f64,
    /// The last frame at or before the cursor.
    pub frame: u64,
    /// The oldest moment that is remembered.
    pub start_ms: f64,
    pub present_ms: f64,
    pub is_at_present: bool,
    /// Whether the cursor moves.
    pub is_playing: bool,
    pub speed: f64,
    /// Why the cluster's time cannot be paused, hurried or rewound now. The cursor can still look back.
    pub lock: Option<String>,
    /// Why the run cannot be rewound, whether by the lock or otherwise.
    pub no_rewind: Option<String>,
    /// Set while the run is being simulated again or ahead.
    pub work: Option<Work>,
    /// The actions that have begun and not ended.
    pub actions: Vec<String>,
    /// Changes whenever the story gains an entry, also one after the cursor.
    pub story_version: u64,
    /// Of the run up to the cursor's frame, in sixteen hexadecimal digits.
    pub trace_hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Work {
    pub label: String,
    /// From 0 to 1, if the end is known.
    pub share: Option<f64>,
}
