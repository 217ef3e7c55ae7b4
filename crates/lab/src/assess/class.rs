//! The classes of fault, and their names.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// A row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultClass {
    BrokerKilled,
    RollingRestart,
    NetworkSplit,
    LostReply,
    RefusedRequest,
    DiskLost,
    ConsumerCrash,
    /// Only for a transactional producer. Another loses what it holds, whatever its settings.
    ProducerCrash,
    SplitThenCrash,
    RackLost,
    PowerLoss,
}

impl FaultClass {
    pub const ALL: [Self; 11] = [
        Self::BrokerKilled,
        Self::RollingRestart,
        Self::NetworkSplit,
        Self::LostReply,
        Self::RefusedRequest,
        Self::DiskLost,
        Self::ConsumerCrash,
        Self::ProducerCrash,
        Self::SplitThenCrash,
        Self::RackLost,
        Self::PowerLoss,
    ];

    /// Whether it is the fault of one node, one process or one link at a time.
    pub fn is_single(self) -> bool {
        self < Self::SplitThenCrash
    }

    /// As in JSON, on the command line and in the names of files.
    pub(super) fn id(self) -> String {
        serde_json::to_value(self).ok().and_then(|id| id.as_str().map(str::to_owned)).expect("a class is a word")
    }
}

impl FromStr for FaultClass {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|class| class.id() == id);
        known.ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::id).join(", ")))
    }
}

impl fmt::Display for FaultClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::BrokerKilled => "one broker killed",
            Self::RollingRestart => "a rolling restart",
            Self::NetworkSplit => "a network split",
            Self::LostReply => "a lost reply",
            Self::RefusedRequest => "a refused request",
            Self::DiskLost => "one broker's disk lost",
            Self::ConsumerCrash => "a consumer crash",
            Self::ProducerCrash => "a producer crash",
            Self::SplitThenCrash => "a split, then a crash",
            Self::RackLost => "a rack lost",
            Self::PowerLoss => "power loss everywhere",
        })
    }
}
