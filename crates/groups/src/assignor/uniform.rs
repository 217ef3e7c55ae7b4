//! The uniform assignor: members keep what they had, the rest goes to the least loaded, and then the most loaded give.
//!
//! In the end no member could hand a partition to one that has two fewer. When all subscribe to the same topics, that
//! takes the fewest moves possible.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Bound;

use klamm_wire::TopicId;

use super::{Subscriber, readers};
use crate::Partitions;

/// What one member has so far.
#[derive(Clone, Default)]
struct Share {
    /// No list is empty.
    topics: BTreeMap<TopicId, Vec<i32>>,
    load: u32,
    last_given: TopicId,
}

pub(super) fn assign(subscribers: &[Subscriber<'_>], sizes: &BTreeMap<TopicId, i32>) -> Vec<Partitions> {
    let mut shares = vec![Share::default(); subscribers.len()];
    let mut free: BTreeMap<TopicId, BTreeSet<i32>> =
        sizes.iter().map(|(topic, size)| (*topic, (0..*size).collect())).collect();
    for (subscriber, share) in subscribers.iter().zip(&mut shares) {
        for &(topic, index) in subscriber.had.iter().filter(|(topic, _)| subscriber.topics.contains(topic)) {
            if free.get_mut(&topic).is_some_and(|free| free.remove(&index)) {
                share.add(topic, index);
            }
        }
    }
    free.retain(|_, indexes| !indexes.is_empty());
    deal(subscribers, &free, &mut shares);
    while even_out(subscribers, &mut shares) {}

    let flatten = |(topic, indexes): (TopicId, Vec<i32>)| indexes.into_iter().map(move |index| (topic, index));
    shares.into_iter().map(|share| share.topics.into_iter().flat_map(flatten).collect()).collect()
}

/// Topics with few subscribers go first, as the others leave more room to make up for them.
fn deal(subscribers: &[Subscriber<'_>], free: &BTreeMap<TopicId, BTreeSet<i32>>, shares: &mut [Share]) {
    let mut topics: Vec<_> = readers(subscribers.iter().enumerate(), |it| free.contains_key(it)).into_iter().collect();
    topics.sort_by_key(|(_, places)| places.len());
    for (topic, places) in topics {
        let mut lightest: BinaryHeap<_> = places.into_iter().map(|it| Reverse((shares[it].load, it))).collect();
        for &index in &free[&topic] {
            let Some(mut top) = lightest.peek_mut() else { break };
            let Reverse((load, place)) = &mut *top;
            shares[*place].add(topic, index);
            *load += 1;
        }
    }
}

/// Lets each member give for as long as it can, the most loaded first. Returns whether any did. Each move lowers the
/// sum of the squared loads, so repeating this comes to an end.
fn even_out(subscribers: &[Subscriber<'_>], shares: &mut [Share]) -> bool {
    let mut by_load: BTreeSet<(u32, usize)> = shares.iter().map(|share| share.load).zip(0..).collect();
    let mut givers = by_load.clone();
    let mut has_moved = false;
    while let Some((load, giver)) = givers.pop_last() {
        let mut lighter = by_load.iter().take_while(|(other, _)| other + 1 < load);
        let found = lighter.find_map(|&(load, it)| Some((load, it, shares[giver].next_among(subscribers[it].topics)?)));
        let Some((taker_load, taker, topic)) = found else { continue };
        let index = shares[giver].give(topic);
        shares[taker].add(topic, index);
        by_load.remove(&(load, giver));
        by_load.insert((load - 1, giver));
        givers.insert((load - 1, giver));
        for set in [&mut by_load, &mut givers] {
            if set.remove(&(taker_load, taker)) {
                set.insert((taker_load + 1, taker));
            }
        }
        has_moved = true;
    }
    has_moved
}

impl Share {
    fn add(&mut self, topic: TopicId, index: i32) {
        self.topics.entry(topic).or_default().push(index);
        self.load += 1;
    }

    /// Goes round the topics, so that a busy one does not end up with a single member.
    fn next_among(&self, wanted: &BTreeSet<TopicId>) -> Option<TopicId> {
        let later = self.topics.range((Bound::Excluded(self.last_given), Bound::Unbounded));
        later.chain(self.topics.range(..=self.last_given)).map(|(topic, _)| *topic).find(|it| wanted.contains(it))
    }

    fn give(&mut self, topic: TopicId) -> i32 {
        let mut indexes = self.topics.remove(&topic).unwrap_or_default();
        let index = indexes.pop().expect("the topic was found in this share");
        if !indexes.is_empty() {
            self.topics.insert(topic, indexes);
        }
        (self.load, self.last_given) = (self.load - 1, topic);
        index
    }
}
