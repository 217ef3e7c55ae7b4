//! What can go wrong for an app, and the cell of the table that each kind of harm belongs to.

use std::fmt;

use serde::Serialize;

use crate::Requirement;

/// The two halves of a record's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    /// From `send` into the log.
    Producer,
    /// From the log to the end of the app's work.
    Consumer,
}

/// A column of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Concern {
    Loss,
    Duplicates,
    Order,
    Availability,
}

/// The log alone decides the order, so the consumer has no such cell.
pub(super) const CELLS: [(Party, Concern); 7] = [
    (Party::Producer, Concern::Loss),
    (Party::Producer, Concern::Duplicates),
    (Party::Producer, Concern::Order),
    (Party::Producer, Concern::Availability),
    (Party::Consumer, Concern::Loss),
    (Party::Consumer, Concern::Duplicates),
    (Party::Consumer, Concern::Availability),
];

/// Within a cell, the graver comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    Lost,
    Dropped,
    Duplicated,
    Reordered,
    GaveUp,
    Blocked,
    Failed,
    Skipped,
    ReadAborted,
    Redelivered,
    Stalled,
}

impl Harm {
    /// Those that the audit counts, under its names.
    pub(super) const AUDITED: [(Self, &str); 7] = [
        (Self::Lost, "lost"),
        (Self::Dropped, "dropped"),
        (Self::Duplicated, "duplicated"),
        (Self::Reordered, "reordered"),
        (Self::Skipped, "skipped"),
        (Self::ReadAborted, "read-aborted"),
        (Self::Redelivered, "redelivered"),
    ];

    pub(super) fn cell(self) -> (Party, Concern) {
        match self {
            Self::Lost | Self::Dropped => (Party::Producer, Concern::Loss),
            Self::Duplicated => (Party::Producer, Concern::Duplicates),
            Self::Reordered => (Party::Producer, Concern::Order),
            Self::GaveUp | Self::Blocked | Self::Failed => (Party::Producer, Concern::Availability),
            Self::Skipped => (Party::Consumer, Concern::Loss),
            Self::ReadAborted | Self::Redelivered => (Party::Consumer, Concern::Duplicates),
            Self::Stalled => (Party::Consumer, Concern::Availability),
        }
    }

    /// What a fix of this harm should clear, along with all that is graver in the cell. The best result comes first.
    pub(super) fn aims(self) -> Vec<Self> {
        match self {
            Self::Lost => vec![Self::Dropped],
            Self::GaveUp => vec![Self::Failed, Self::Blocked, Self::GaveUp],
            Self::Blocked => vec![Self::Failed, Self::Blocked],
            _ => vec![self],
        }
    }

    /// For a cell of the table.
    pub(super) fn label(self, records: u64) -> String {
        let word = match self {
            Self::GaveUp => return "FATAL".to_owned(),
            Self::Blocked | Self::Stalled => return "DOWN".to_owned(),
            Self::Lost | Self::Dropped => "LOST",
            Self::Duplicated => "TWICE",
            Self::Reordered => "LATE",
            Self::Failed => "FAILED",
            Self::Skipped => "SKIPPED",
            Self::ReadAborted => "ABORTED",
            Self::Redelivered => "AGAIN",
        };
        format!("{records} {word}")
    }

    pub(super) fn meaning(self) -> &'static str {
        match self {
            Self::Lost => "Acknowledged records are lost",
            Self::Dropped => "Records that the app was told were sent are in no log",
            Self::Duplicated => "Records are written twice",
            Self::Reordered => "Records are written behind later ones",
            Self::GaveUp => "The producer gets a fatal error, and the app must make a new one",
            Self::Blocked => "The producer cannot write",
            Self::Failed => "Sends fail, and the app is told",
            Self::Skipped => "The consumer never processes records that the log holds",
            Self::ReadAborted => "The consumer processes records of aborted transactions",
            Self::Redelivered => "The consumer processes records again",
            Self::Stalled => "The consumer cannot read",
        }
    }

    /// Processing again is what at-least-once delivery means, and breaks none.
    pub(super) fn breaks(self) -> Option<Requirement> {
        match self {
            Self::Lost | Self::Dropped => Some(Requirement::NoLoss),
            Self::Duplicated => Some(Requirement::NoDuplicates),
            Self::Reordered => Some(Requirement::InOrder),
            Self::Skipped => Some(Requirement::NoSkips),
            _ => None,
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["producer", "consumer"][*self as usize])
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["loss", "duplicates", "order", "availability"][*self as usize])
    }
}
