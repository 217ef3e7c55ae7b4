//! Help with writing actions, and with settings.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct FormGroup {
    pub name: String,
    pub forms: Vec<Form>,
}

/// One way to write an action.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Form {
    pub pattern: String,
    pub example: String,
    pub meaning: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Completion {
    pub candidates: Vec<Candidate>,
    /// Why the text is no action as it stands.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub label: String,
    pub meaning: String,
    /// The whole text once it is chosen.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", content = "id", rename_all = "camelCase")]
pub enum SettingScope {
    Cluster,
    /// By its id in the scene, as are the others.
    Node(String),
    Topic(String),
    Client(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SettingSheet {
    pub title: String,
    pub rows: Vec<SettingRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SettingRow {
    pub name: String,
    pub meaning: String,
    pub value: String,
    pub default: String,
    /// Empty unless it takes only these.
    pub choices: Vec<String>,
    /// Why it cannot be changed here.
    pub lock: Option<String>,
}
