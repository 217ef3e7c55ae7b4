//! How a group's leader deals partitions out. Members are taken in the order of their ids.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::{TopicName, TopicPartition};

/// Each member's topics, by member id.
pub(super) type Subscriptions = BTreeMap<String, BTreeSet<TopicName>>;
/// The number of partitions of each topic that exists.
pub(super) type PartitionCounts = BTreeMap<TopicName, i32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Assignor {
    /// Each topic is cut into runs, and the first members get the longer ones.
    Range,
    /// The partitions of all topics are dealt out in turn.
    RoundRobin,
}

impl Assignor {
    /// `None` for a strategy that this client does not offer to its group.
    pub fn of(setting: klamm_settings::Assignor) -> Option<Self> {
        match setting {
            klamm_settings::Assignor::Range => Some(Self::Range),
            klamm_settings::Assignor::RoundRobin => Some(Self::RoundRobin),
            klamm_settings::Assignor::CooperativeSticky => None,
        }
    }

    /// The name in the group protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::RoundRobin => "roundrobin",
        }
    }

    /// Every member is in the result, even if it gets nothing.
    pub fn assign(self, members: &Subscriptions, counts: &PartitionCounts) -> BTreeMap<String, Vec<TopicPartition>> {
        let mut shares = vec![Vec::new(); members.len()];
        let mut next_in_turn = 0;
        for (topic, &count) in counts {
            let readers: Vec<usize> =
                (0..).zip(members.values()).filter(|(_, topics)| topics.contains(topic)).map(|(at, _)| at).collect();
            let Some(&first_reader) = readers.first() else { continue };
            let mut partitions = (0..count).map(|index| TopicPartition::new(topic.clone(), index));
            match self {
                Self::Range => {
                    let (each, left_over) = (partitions.len() / readers.len(), partitions.len() % readers.len());
                    for (rank, &reader) in readers.iter().enumerate() {
                        shares[reader].extend(partitions.by_ref().take(each + usize::from(rank < left_over)));
                    }
                }
                Self::RoundRobin => {
                    for partition in partitions {
                        let rank = readers.partition_point(|&reader| reader < next_in_turn);
                        let reader = readers.get(rank).copied().unwrap_or(first_reader);
                        shares[reader].push(partition);
                        next_in_turn = reader + 1;
                    }
                }
            }
        }
        members.keys().cloned().zip(shares).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(assignor: Assignor, members: &[&[&str]], counts: &[(&str, i32)], expected: &[&str]) {
        let topics = |topics: &[&str]| topics.iter().map(|&topic| topic.into()).collect();
        let members = members.iter().enumerate().map(|(at, names)| (format!("m{at}"), topics(names))).collect();
        let counts = counts.iter().map(|&(topic, count)| (topic.into(), count)).collect();
        let written = |share: &Vec<TopicPartition>| share.iter().map(|p| p.to_string()).collect::<Vec<_>>().join(" ");
        assert_eq!(assignor.assign(&members, &counts).values().map(written).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn range_gives_the_first_members_the_leftovers_of_every_topic() {
        check(Assignor::Range, &[&["a", "b"], &["a", "b"]], &[("a", 3), ("b", 3)], &["a-0 a-1 b-0 b-1", "a-2 b-2"]);
        check(Assignor::Range, &[&["a"], &["a"], &["a"]], &[("a", 2)], &["a-0", "a-1", ""]);
    }

    #[test]
    fn round_robin_carries_its_turn_across_topics() {
        let both: &[&str] = &["a", "b"];
        check(Assignor::RoundRobin, &[both, both], &[("a", 3), ("b", 3)], &["a-0 a-2 b-1", "a-1 b-0 b-2"]);
    }

    #[test]
    fn a_member_gets_only_topics_that_it_asked_for_and_that_exist() {
        let members: &[&[&str]] = &[&["a", "missing"], &["a", "b"], &["a", "b", "c"]];
        let counts = [("a", 1), ("b", 2), ("c", 3), ("unwanted", 1)];
        check(Assignor::RoundRobin, members, &counts, &["a-0", "b-0", "b-1 c-0 c-1 c-2"]);
        check(Assignor::Range, members, &counts, &["a-0", "b-0", "b-1 c-0 c-1 c-2"]);
    }
}
