//! The ways in which the coordinator shares out partitions among the members of a consumer-protocol group.
//!
//! Each gives every partition of a subscribed topic to exactly one of its subscribers. Streams groups have [`sticky`].

mod range;
pub mod sticky;
mod uniform;

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::TopicId;

use crate::{Identity, Partitions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assignor {
    /// Evens out the number of partitions for each member, and moves few to get there.
    Uniform,
    /// Cuts each topic into runs, so that topics of the same size are cut alike and can be joined.
    Range,
}

pub struct Subscriber<'a> {
    pub identity: &'a Identity,
    pub topics: &'a BTreeSet<TopicId>,
    /// Its share of the last assignment, which may include partitions that are gone.
    pub had: &'a Partitions,
}

impl Assignor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
        }
    }

    /// A share for each subscriber, in their order. `sizes` has the number of partitions of each topic.
    pub fn assign(self, subscribers: &[Subscriber<'_>], sizes: &BTreeMap<TopicId, i32>) -> Vec<Partitions> {
        match self {
            Self::Uniform => uniform::assign(subscribers, sizes),
            Self::Range => range::assign(subscribers, sizes),
        }
    }
}

/// For each topic, the places of its subscribers, in the order given.
fn readers<'a>(
    subscribers: impl Iterator<Item = (usize, &'a Subscriber<'a>)>,
    is_wanted: impl Fn(&TopicId) -> bool,
) -> BTreeMap<TopicId, Vec<usize>> {
    let mut readers = BTreeMap::<TopicId, Vec<usize>>::new();
    for (place, subscriber) in subscribers {
        for topic in subscriber.topics.iter().filter(|topic| is_wanted(topic)) {
            readers.entry(*topic).or_default().push(place);
        }
    }
    readers
}
