//! One thing in the scene, described, with what can be done to it.

use serde::Serialize;
use ts_rs::TS;

use super::{Badge, Fact, RecordLink, SettingScope, Subject, Tone};

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub title: String,
    /// What such a thing is, for a newcomer.
    pub about: String,
    pub badges: Vec<Badge>,
    pub facts: Vec<Fact>,
    /// Each with its name.
    pub related: Vec<(String, Subject)>,
    /// Of a failover: the records that it left behind, and the like.
    pub records: Vec<RecordLink>,
    /// For the whole cluster: what is worth trying next, the best first.
    pub offers: Vec<Offer>,
    pub settings: Option<SettingScope>,
}

/// A button.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub label: String,
    pub meaning: String,
    /// The heading that it stands under, such as `Process` or `Transaction`.
    pub section: String,
    pub tone: Tone,
    /// To take one after another.
    pub actions: Vec<String>,
    /// False for one that keeps its place while it makes no sense, such as a commit without a transaction.
    pub is_enabled: bool,
}
