//! Which keys a segment's tree may hold, so that most searches for a window that is not there need no disk.
//!
//! The trees' own filters serve only whole keys, and a join or a session asks for a key over a range of times.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::share::{Pool, Share};
use crate::store::layout::split_at_time;

/// With five bits for each, about one absent key in fifty passes a layer.
const KEYS_PER_WORD: usize = 6;
const LEAST_WORDS: usize = 1024;

/// `None` for a tree that may hold anything, such as one from before a restart.
pub(super) struct Presence(Option<Known>);

struct Known {
    latest: u64,
    /// Bloom filters of the application's keys, each as large as all before it. A key's bits lie in one word.
    layers: Vec<Box<[u64]>>,
    keys: usize,
    /// Once the pool refuses another layer, the last one just fills up.
    capacity: usize,
    share: Share,
}

impl Presence {
    pub fn unknown() -> Self {
        Self(None)
    }

    /// It expects about as many keys as the segment before it has.
    pub fn empty(pool: &Arc<Pool>, previous: Option<&Self>) -> Self {
        let expected = previous.and_then(|previous| previous.0.as_ref()).map_or(0, |previous| previous.keys);
        let mut known = Known { latest: 0, layers: Vec::new(), keys: 0, capacity: 0, share: pool.join() };
        Self(known.grow(expected + expected / 8).then_some(known))
    }

    pub fn insert(&mut self, key: &[u8]) {
        let Some((known, (head, time))) = self.0.as_mut().zip(split_at_time(key)) else { return self.0 = None };
        let hash = xxh3_64(head);
        known.latest = known.latest.max(time);
        if known.passes(hash) {
            return;
        }
        if known.keys == known.capacity {
            known.grow(known.keys);
        }
        let layer = known.layers.last_mut().expect("it is made with a layer");
        layer[word(hash, layer.len())] |= bits(hash);
        known.keys += 1;
    }

    /// Whether it may hold `from`, or a later key below `to`.
    pub fn may_hold(&self, from: &[u8], to: &[u8]) -> bool {
        match (&self.0, split_at_time(from)) {
            (Some(known), Some((head, time))) if to.starts_with(head) => {
                time <= known.latest && known.passes(xxh3_64(head))
            }
            _ => true,
        }
    }
}

impl Known {
    fn passes(&self, hash: u64) -> bool {
        let bits = bits(hash);
        self.layers.iter().any(|layer| layer[word(hash, layer.len())] & bits == bits)
    }

    /// Adds a layer for so many keys, or the largest that there is room for.
    fn grow(&mut self, keys: usize) -> bool {
        let sizes = std::iter::successors(Some((keys / KEYS_PER_WORD).max(LEAST_WORDS)), |words| Some(words / 2));
        let held = self.share.held();
        let Some(words) = sizes.take(4).find(|words| self.share.try_hold(held + 8 * words)) else { return false };
        self.layers.push(vec![0; words].into());
        self.capacity += words * KEYS_PER_WORD;
        true
    }
}

fn word(hash: u64, words: usize) -> usize {
    ((u128::from(hash) * words as u128) >> 64) as usize
}

fn bits(hash: u64) -> u64 {
    (0..5).fold(0, |bits, place| bits | 1 << (hash >> (6 * place) & 63))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Layout;

    #[test]
    fn it_knows_all_of_its_keys_and_few_others() {
        let key = |number: u32, time| Layout::bound(0, &number.to_be_bytes(), time);
        for (pool_bytes, most_mistakes) in [(1 << 20, 1_500), (4 << 10, 20_000), (0, 20_000)] {
            let mut presence = Presence::empty(&Pool::new(pool_bytes), None);
            (0..20_000).for_each(|number| presence.insert(&key(number, 7)));
            assert!((0..20_000).all(|number| presence.may_hold(&key(number, 7), &key(number, 8))));
            assert!(
                (20_000..40_000).filter(|number| presence.may_hold(&key(*number, 7), &key(*number, 8))).count()
                    <= most_mistakes
            );
            assert_eq!(presence.may_hold(&key(1, 8), &key(1, 9)), pool_bytes == 0);
        }
    }
}
