//! Helps to write actions, and shows settings.

use klamm_lab::internal::Cluster;

use crate::protocol::{Completion, FormGroup, Scene, SettingScope, SettingSheet};

pub fn forms() -> Vec<FormGroup> {
    Vec::new()
}

pub fn complete(scene: &Scene, text: &str) -> Completion {
    Completion { candidates: Vec::new(), obstacle: None }
}

/// As of the present.
pub fn settings(cluster: &Cluster, scope: &SettingScope) -> Result<SettingSheet, String> {
    Err("not written yet".to_owned())
}

/// The action that changes one setting.
pub fn setting_action(cluster: &Cluster, scope: &SettingScope, name: &str, value: &str) -> Result<String, String> {
    Err("not written yet".to_owned())
}
