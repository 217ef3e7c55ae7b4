//! Describes one thing in a scene, and offers the actions that fit it.

use crate::protocol::{Inspection, Scene, Subject};

pub fn inspect(scene: &Scene, subject: &Subject) -> Result<Inspection, String> {
    Err("not written yet".to_owned())
}
