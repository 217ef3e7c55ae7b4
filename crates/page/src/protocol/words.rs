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
    /// In a lab of two, the first.
    Cluster,
    /// By its id in the scene, as are the others.
    Node(String),
    Topic(String),
    Client(String),
    /// The cluster of a region.
    Region(String),
    Mirror(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SettingSheet {
    pub title: String,
    pub note: String,
    /// Those that are set here come first, and then the others that differ from the default.
    pub rows: Vec<SettingRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SettingRow {
    pub name: String,
    pub meaning: String,
    /// Empty if it has none, as is the default.
    pub value: String,
    /// Kafka's.
    pub default: String,
    /// Empty unless it takes only these.
    pub choices: Vec<String>,
    pub suggestions: Vec<String>,
    /// Where the value of a changed setting comes from.
    pub origin: Option<String>,
    pub is_changed: bool,
    /// It is set in this very scope, and so can be taken back.
    pub is_own: bool,
    /// Why it cannot be changed here.
    pub lock: Option<String>,
}

/// What the user has put into one field of a [`Draft`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Entered {
    pub field: String,
    pub value: String,
}

/// A form filled in. Which fields it has depends on what was entered into those before.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Draft {
    pub pattern: String,
    pub fields: Vec<DraftField>,
    pub text: String,
    /// Why the text is no action.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct DraftField {
    pub id: String,
    pub kind: DraftFieldKind,
    pub label: String,
    pub value: String,
    pub choices: Vec<DraftChoice>,
    /// Each optional part, and each `KEY=VALUE`, has a line to itself.
    pub starts_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum DraftFieldKind {
    /// A word of the form, which cannot be changed.
    Fixed,
    /// One of its choices.
    Choice,
    /// Any text. Its choices are suggestions.
    Free,
    /// Whether the part that its label names is there: `on` or `off`.
    Switch,
    /// The key of a `KEY=VALUE`, whose value is the next field. An empty one adds nothing, and has no such field.
    Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct DraftChoice {
    pub value: String,
    pub meaning: String,
}
