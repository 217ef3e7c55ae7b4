//! The user data that members and their leader exchange in a rebalance.
//!
//! Each message is a version byte and then postcard. A later version may add fields at the end, which an earlier one
//! skips.

use klamm_client::{Address, Bytes};
use klamm_events::TaskId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

/// Not Java's `stream`, so that the coordinator keeps the two out of one group.
pub(super) const NAME: &str = "klamm-streams";
const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Id(u32, i32);

impl Id {
    pub fn of(task: &TaskId) -> Self {
        Self(task.subtopology, task.partition)
    }

    pub fn task(&self) -> TaskId {
        TaskId { subtopology: self.0, partition: self.1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Subscription {
    pub instance: u128,
    pub thread: u32,
    pub server: Option<Address>,
    /// What was last meant for this thread, even if it had to wait for it.
    pub active: Vec<Id>,
    /// For each task that the instance has stores of, the sum of their changelog offsets.
    pub offsets: Vec<(Id, i64)>,
    /// A coordinator rebalances for a member only if its subscription has changed.
    pub joins: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Assignment {
    Tasks {
        /// The thread runs those whose partitions it was given. The others come with the next rebalance.
        active: Vec<Id>,
        directory: Directory,
    },
    Refusal(Refusal, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Refusal {
    MissingTopic,
    NotCopartitioned,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Directory {
    /// Of the topics that are read.
    pub counts: Vec<(String, i32)>,
    pub instances: Vec<Resident>,
    /// The place of the receiver's instance.
    pub own: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Resident {
    pub server: Option<Address>,
    pub active: Vec<Id>,
    pub standby: Vec<Id>,
    /// The standbys that are to become active once they have caught up.
    pub warming: Vec<Id>,
}

impl Assignment {
    pub fn refusal(error: &Error) -> Self {
        let refusal = match error.kind() {
            ErrorKind::MissingTopic => Refusal::MissingTopic,
            ErrorKind::NotCopartitioned => Refusal::NotCopartitioned,
            _ => Refusal::Other,
        };
        Self::Refusal(refusal, error.to_string())
    }
}

impl Refusal {
    pub fn kind(self) -> ErrorKind {
        match self {
            Self::MissingTopic => ErrorKind::MissingTopic,
            Self::NotCopartitioned => ErrorKind::NotCopartitioned,
            Self::Other => ErrorKind::Cluster,
        }
    }
}

impl Directory {
    pub fn counts(&self, plan: &crate::task::Plan) -> super::counts::Counts {
        let count = |name: &str| self.counts.iter().find(|(known, _)| known == name).map_or(0, |(_, count)| *count);
        super::counts::Counts(plan.names.iter().map(|name| count(name)).collect())
    }
}

pub(super) fn encode(message: &impl Serialize) -> Bytes {
    postcard::to_extend(message, vec![VERSION]).expect("every part has a known length").into()
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (VERSION.., rest) = bytes.split_first().map(|(version, rest)| (*version, rest))? else { return None };
    postcard::take_from_bytes(rest).ok().map(|(message, _)| message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_version_is_read_and_a_cut_message_is_not() {
        let server = Some(Address::new("a", 80));
        let sent = Subscription { instance: 7, thread: 1, server, active: vec![Id(0, 3)], offsets: vec![], joins: 2 };
        let bytes = encode(&sent);
        assert_eq!(bytes[..], [1, 7, 1, 1, 1, b'a', 80, 1, 0, 6, 0, 2]);
        assert_eq!(decode(&[&[2], &bytes[1..], b"more"].concat()), Some(sent));
        assert!((0..bytes.len()).all(|length| decode::<Subscription>(&bytes[..length]).is_none()));
    }
}
