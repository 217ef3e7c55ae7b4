//! How a classic group's leader deals partitions out. Members are taken in the order of their ids.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::{TopicName, TopicPartition};

use super::sticky;

/// By member id.
pub(super) type Applicants = BTreeMap<String, Applicant>;
/// The number of partitions of each topic that exists.
pub(super) type PartitionCounts = BTreeMap<TopicName, i32>;

/// What a member says when it joins.
#[derive(Debug, Default)]
pub(super) struct Applicant {
    pub topics: BTreeSet<TopicName>,
    /// What it is still reading.
    pub owned: BTreeSet<TopicPartition>,
    /// The last that it was in, or -1.
    pub generation: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Assignor {
    /// Each topic is cut into runs, and the first members get the longer ones.
    Range,
    /// The partitions of all topics are dealt out in turn.
    RoundRobin,
    /// Members keep what they have, as far as balance allows.
    CooperativeSticky,
}

impl Assignor {
    pub fn of(setting: klamm_settings::Assignor) -> Self {
        match setting {
            klamm_settings::Assignor::Range => Self::Range,
            klamm_settings::Assignor::RoundRobin => Self::RoundRobin,
            klamm_settings::Assignor::CooperativeSticky => Self::CooperativeSticky,
        }
    }

    /// The name in the group protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::RoundRobin => "roundrobin",
            Self::CooperativeSticky => "cooperative-sticky",
        }
    }

    /// Every member is in the result, even if it gets nothing.
    pub fn assign(self, members: &Applicants, counts: &PartitionCounts) -> BTreeMap<String, Vec<TopicPartition>> {
        let applicants: Vec<_> = members.values().collect();
        let shares = match self {
            Self::Range => in_runs(&applicants, counts),
            Self::RoundRobin => in_turn(&applicants, counts),
            Self::CooperativeSticky => sticky::assign(&applicants, counts),
        };
        members.keys().cloned().zip(shares).collect()
    }
}

fn in_runs(members: &[&Applicant], counts: &PartitionCounts) -> Vec<Vec<TopicPartition>> {
    let mut shares = vec![Vec::new(); members.len()];
    for (readers, mut partitions) in topics(members, counts) {
        let (each, left_over) = (partitions.len() / readers.len(), partitions.len() % readers.len());
        for (rank, &reader) in readers.iter().enumerate() {
            shares[reader].extend(partitions.by_ref().take(each + usize::from(rank < left_over)));
        }
    }
    shares
}

fn in_turn(members: &[&Applicant], counts: &PartitionCounts) -> Vec<Vec<TopicPartition>> {
    let (mut shares, mut next_in_turn) = (vec![Vec::new(); members.len()], 0);
    for (readers, partitions) in topics(members, counts) {
        for partition in partitions {
            let reader = readers[readers.partition_point(|&reader| reader < next_in_turn) % readers.len()];
            shares[reader].push(partition);
            next_in_turn = reader + 1;
        }
    }
    shares
}

/// The readers and the partitions of each topic that has a reader.
fn topics(
    members: &[&Applicant],
    counts: &PartitionCounts,
) -> impl Iterator<Item = (Vec<usize>, impl ExactSizeIterator<Item = TopicPartition>)> {
    counts.iter().filter_map(|(topic, &count)| {
        let readers: Vec<_> = (0..members.len()).filter(|&member| members[member].topics.contains(topic)).collect();
        (!readers.is_empty()).then(|| (readers, (0..count).map(|index| TopicPartition::new(topic.clone(), index))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(assignor: Assignor, members: &[&[&str]], counts: &[(&str, i32)], expected: &[&str]) {
        let topics = |topics: &[&str]| topics.iter().map(|&topic| topic.into()).collect();
        let members = members
            .iter()
            .enumerate()
            .map(|(at, names)| (format!("m{at}"), Applicant { topics: topics(names), ..Default::default() }))
            .collect();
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
