//! A bound on things that can be loaded again: open files and indexes.
//!
//! Each thing lives in a slot that its owner holds, so a hit takes no lock that other owners share. Eviction
//! approximates "least recently used" by giving a second chance to slots that were read since their last turn.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(crate) struct Cache<T> {
    capacity: usize,
    queue: Mutex<Queue<T>>,
}

struct Queue<T> {
    slots: VecDeque<(Weak<Slot<T>>, usize)>,
    weight: usize,
}

pub(crate) struct Slot<T>(Mutex<Option<Held<T>>>);

struct Held<T> {
    value: T,
    was_used: bool,
}

impl<T: Clone> Slot<T> {
    pub fn empty() -> Arc<Self> {
        Arc::new(Self(Mutex::new(None)))
    }

    pub fn get(&self) -> Option<T> {
        let mut held = self.0.lock();
        let held = held.as_mut()?;
        held.was_used = true;
        Some(held.value.clone())
    }
}

impl<T> Cache<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, queue: Mutex::new(Queue { slots: VecDeque::new(), weight: 0 }) }
    }

    /// Fills `slot`, and empties others to make room. Returns what those held, since closing a file can be too slow
    /// to do under the lock.
    pub fn fill(&self, slot: &Arc<Slot<T>>, value: T, weight: usize) -> Vec<T> {
        if slot.0.lock().replace(Held { value, was_used: false }).is_some() {
            return Vec::new();
        }
        let mut evicted = Vec::new();
        let mut queue = self.queue.lock();
        let mut second_chances = queue.slots.len();
        while queue.weight + weight > self.capacity
            && let Some((candidate, its_weight)) = queue.slots.pop_front()
        {
            if let Some(owner) = candidate.upgrade() {
                let mut held = owner.0.lock();
                if second_chances > 0 && held.as_mut().is_some_and(|held| std::mem::take(&mut held.was_used)) {
                    second_chances -= 1;
                    queue.slots.push_back((candidate, its_weight));
                    continue;
                }
                evicted.extend(held.take().map(|held| held.value));
            }
            queue.weight -= its_weight;
        }
        queue.slots.push_back((Arc::downgrade(slot), weight));
        queue.weight += weight;
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_outlives_what_was_not() {
        let cache = Cache::new(3);
        let slots = [(); 5].map(|()| Slot::empty());
        assert!((0..3).all(|n| cache.fill(&slots[n], n, 1).is_empty()));
        assert_eq!(slots[0].get(), Some(0));
        assert_eq!(cache.fill(&slots[3], 3, 2), [1, 2]);
        assert_eq!(slots.each_ref().map(|slot| slot.get()), [Some(0), None, None, Some(3), None]);
        cache.fill(&slots[4], 4, 3);
        assert_eq!(slots.each_ref().map(|slot| slot.get()), [None, None, None, None, Some(4)]);
    }
}
