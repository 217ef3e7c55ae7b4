//! Holds an audit to what a user requires.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Audit, FailoverAudit};
use crate::action::suggestion;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Requirement {
    /// Nothing is lost, or dropped with `acks=0`.
    NoLoss,
    NoDuplicates,
    InOrder,
    NoSkips,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Met,
    Broken(String),
    /// Nothing is known to be broken, but the evidence is empty, pending, deleted or forgotten, or records are left behind.
    Unknown(String),
}

impl Requirement {
    pub const ALL: [Self; 4] = [Self::NoLoss, Self::NoDuplicates, Self::InOrder, Self::NoSkips];

    pub fn name(self) -> &'static str {
        match self {
            Self::NoLoss => "no-loss",
            Self::NoDuplicates => "no-duplicates",
            Self::InOrder => "in-order",
            Self::NoSkips => "no-skips",
        }
    }

    /// Those of [`Audit::COUNTS`] that break it.
    fn counts(self) -> &'static [&'static str] {
        match self {
            Self::NoLoss => &["lost", "dropped"],
            Self::NoDuplicates => &["duplicated", "mirrored-twice", "looped"],
            Self::InOrder => &["reordered"],
            Self::NoSkips => &["skipped"],
        }
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = Self::ALL.map(Self::name);
        Self::ALL.into_iter().find(|known| known.name() == text).ok_or_else(|| {
            let advice = suggestion(text, names).map(|name| format!("; did you mean {name:?}?"));
            format!("{text:?} is not one of the requirements {}{}", names.join(", "), advice.unwrap_or_default())
        })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Audit {
    /// What is known to be broken is broken, whatever else is pending or forgotten.
    pub fn meets(&self, requirements: &[Requirement]) -> Verdict {
        let required = Requirement::ALL.into_iter().filter(|requirement| requirements.contains(requirement));
        let broken: Vec<String> = required.filter_map(|requirement| self.breach(requirement)).collect();
        if !broken.is_empty() {
            return Verdict::Broken(broken.join("; "));
        }
        self.doubt(requirements).map_or(Verdict::Met, Verdict::Unknown)
    }

    fn breach(&self, requirement: Requirement) -> Option<String> {
        let counts = requirement.counts().iter().filter(|name| self.count(name) > 0);
        let counts: Vec<String> = counts.map(|name| format!("{} {name}", self.count(name))).collect();
        (!counts.is_empty()).then(|| format!("{requirement} is broken: {}", counts.join(" and ")))
    }

    fn doubt(&self, requirements: &[Requirement]) -> Option<String> {
        let latest = self.failovers.last().filter(|_| requirements.contains(&Requirement::NoLoss));
        let stranding = latest.filter(|failover| failover.stranded() > 0).map(|failover| {
            let (count, FailoverAudit { from, to, .. }) = (failover.stranded(), failover);
            format!(
                "{count} of the acknowledged records were left behind in {from}, and the clients are in {to}; let a \
                 mirror copy them, or move the clients back, and ask again"
            )
        });
        Some(match self {
            _ if requirements.is_empty() => return None,
            Self { forgotten_before_ms: Some(_), forgotten, .. } => format!(
                "the audit has forgotten its oldest evidence ({forgotten} sendings); start a new lab, or give it more \
                 --memory"
            ),
            _ if stranding.is_some() => return stranding,
            Self { pending: pending @ 1.., .. } => format!(
                "{pending} of the records are pending, in an open transaction, on their way or in a partition without \
                 a leader; heal the cluster, let it settle and ask again"
            ),
            Self { sent: 0, .. } => "no record was sent; check the client's bootstrap.servers, and the topic".into(),
            Self { deleted: deleted @ 1.., .. } => format!(
                "{deleted} of the records went to a topic that has been deleted, and their fate with it; audit before \
                 the deletion, or name a topic that still exists with --topic"
            ),
            Self { kept: 0, sent, .. } => {
                format!("none of the {sent} records was written for good to a topic that still exists")
            }
            Self { identified: 0, unidentified: 1.., .. } if requirements.contains(&Requirement::NoDuplicates) => {
                "no record has the id that --record-id names, so an application's resends cannot be seen; name a \
                 place where the records keep one"
                    .into()
            }
            Self { delivered: 0, .. } if requirements.contains(&Requirement::NoSkips) => {
                "no group is known to have processed a record; let it commit, or post its testimony".into()
            }
            _ => return None,
        })
    }
}
