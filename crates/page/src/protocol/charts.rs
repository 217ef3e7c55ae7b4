//! Metrics over time, under Kafka's names.

use serde::Serialize;
use ts_rs::TS;

use super::Tone;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Chart {
    /// Such as `UnderReplicatedPartitions`.
    pub name: String,
    pub meaning: String,
    pub unit: String,
    /// Of its value at the cursor.
    pub tone: Tone,
    /// The time that its values span.
    pub from_ms: f64,
    pub to_ms: f64,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Series {
    /// Empty where a chart has only one.
    pub name: String,
    /// The highest value in each of equal stretches of the time that was asked for.
    pub values: Vec<Option<f64>>,
    pub at_cursor: Option<f64>,
}
