//! What the copying core asks of the two clusters, and what they answer.

use std::time::Duration;

use bytes::Bytes;
use klamm_client::{Error, Lead};
use klamm_wire::{LeaderEpoch, NodeId, Offset, ProducerEpoch, ProducerId, TopicPartition};

use super::backlog::Backlog;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Source,
    Target,
}

/// A kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Desk {
    Offsets(Side),
    EpochEnds,
    Fetch,
    Produce,
}

#[derive(Clone, Debug)]
pub(crate) enum Question {
    Start,
    End,
    EpochEnd(LeaderEpoch),
    Fetch(Offset),
    Write(Bytes),
}

#[derive(Debug)]
pub(crate) enum Answer {
    Offset(Offset),
    EpochEnd(Option<(LeaderEpoch, Offset)>),
    Records { backlog: Option<Backlog>, end: Option<Offset> },
    Written(Option<Offset>),
}

/// One request to one broker.
#[derive(Debug)]
pub(crate) struct Job {
    pub desk: Desk,
    pub broker: NodeId,
    pub asks: Vec<Ask>,
    /// How long the broker may hold a fetch.
    pub patience: Duration,
    pub(super) number: u64,
}

#[derive(Debug)]
pub(crate) struct Ask {
    /// The partition that is asked about, which on the target is the copy.
    pub partition: TopicPartition,
    pub lead: Lead,
    pub question: Question,
    pub(super) track: TopicPartition,
}

/// In the order of the job's asks.
pub(crate) type Answers = Vec<Result<Answer, Error>>;

pub(crate) type Identity = (ProducerId, ProducerEpoch);

impl Desk {
    pub fn side(self) -> Side {
        match self {
            Self::Offsets(side) => side,
            Self::EpochEnds | Self::Fetch => Side::Source,
            Self::Produce => Side::Target,
        }
    }
}
