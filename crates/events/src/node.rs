//! What a node reports.

use std::fmt;

use serde::Serialize;

use crate::Severity;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum NodeEvent {}

impl NodeEvent {
    pub fn severity(&self) -> Severity {
        match *self {}
    }
}

impl fmt::Display for NodeEvent {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BrokerView {}
