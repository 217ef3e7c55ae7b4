//! What can be waited for and expected.

use std::fmt;
use std::str::FromStr;

use klamm_wire::{NodeId, TopicPartition};

use super::Ids;
use super::words::{ParseError, Parsed, Words, ids, number};
use crate::ClientCondition;

/// A statement about a cluster that holds or does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The ISR is this set, for the controller and for the leader if that runs. The ids are sorted.
    Isr(TopicPartition, Vec<NodeId>),
    /// The partition is led by this broker, or by none.
    Leader(TopicPartition, Option<NodeId>),
    /// A broker leads the partition, and it is not this one.
    LeaderIsNot(TopicPartition, NodeId),
    /// Every running broker serves, and every partition has a leader and all its running replicas in sync.
    Settled,
    Count(Count, Comparison),
    Client(ClientCondition),
}

/// A number that a condition can compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Count {
    /// One of [`Audit::COUNTS`](crate::Audit::COUNTS).
    Audit(&'static str),
    HighWatermark(TopicPartition),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Exactly(u64),
    AtLeast(u64),
    AtMost(u64),
}

impl Comparison {
    pub fn holds_for(self, value: u64) -> bool {
        match self {
            Self::Exactly(wanted) => value == wanted,
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
        }
    }

    pub(crate) fn read(words: &mut Words) -> Parsed<Self> {
        if !words.skip("at") {
            return words.number("a number, `at least N` or `at most N`").map(Self::Exactly);
        }
        let compare = if words.one_of(&["least", "most"])? == "least" { Self::AtLeast } else { Self::AtMost };
        words.number("a number").map(compare)
    }
}

impl Condition {
    pub(super) fn read(words: &mut Words) -> Parsed<Self> {
        if let Some(condition) = ClientCondition::read(words) {
            return condition.map(Self::Client);
        }
        let subjects = ["isr", "leader", "high-watermark", "settled"];
        match words.one_of(&[subjects.as_slice(), ClientCondition::SUBJECTS, &crate::Audit::COUNTS].concat())? {
            "settled" => Ok(Self::Settled),
            "isr" => {
                let partition = words.partition()?;
                words.one_of(&["is"])?;
                let read = |word: &str| if word == "none" { Some(vec![]) } else { ids(word) };
                let mut members = words.take("broker ids without spaces, such as 1,2, or `none`", read)?;
                members.sort();
                Ok(Self::Isr(partition, members))
            }
            "leader" => {
                let partition = words.partition()?;
                words.one_of(&["is"])?;
                if words.skip("not") {
                    return Ok(Self::LeaderIsNot(partition, NodeId(words.number("a broker's id")?)));
                }
                let read = |word: &str| if word == "none" { Some(None) } else { number(word).map(NodeId).map(Some) };
                Ok(Self::Leader(partition, words.take("a broker's id, `not ID` or `none`", read)?))
            }
            "high-watermark" => {
                let count = Count::HighWatermark(words.partition()?);
                words.one_of(&["is"])?;
                Ok(Self::Count(count, Comparison::read(words)?))
            }
            count => {
                words.one_of(&["is"])?;
                Ok(Self::Count(Count::Audit(count), Comparison::read(words)?))
            }
        }
    }
}

impl FromStr for Condition {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut words = Words::split(text)?;
        let condition = Self::read(&mut words)?;
        words.end().map(|()| condition)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Isr(partition, members) => write!(f, "isr {partition} is {}", Ids(members)),
            Self::Leader(partition, leader) => write!(f, "leader {partition} is {}", Ids(leader.as_slice())),
            Self::LeaderIsNot(partition, broker) => write!(f, "leader {partition} is not {broker}"),
            Self::Settled => f.write_str("settled"),
            Self::Count(count, comparison) => write!(f, "{count} {comparison}"),
            Self::Client(condition) => condition.fmt(f),
        }
    }
}

/// The words that come before the number.
impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Audit(name) => write!(f, "{name} is"),
            Self::HighWatermark(partition) => write!(f, "high-watermark {partition} is"),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(wanted) => wanted.fmt(f),
            Self::AtLeast(least) => write!(f, "at least {least}"),
            Self::AtMost(most) => write!(f, "at most {most}"),
        }
    }
}
