//! The last offset of each key, in bounded memory.
//!
//! A key is known by a 128-bit hash with a random seed. With 2^23 keys in the map, a lookup mistakes one key for
//! another with a chance of 2^-105.

use klamm_wire::Offset;
use xxhash_rust::xxh3::xxh3_128_with_seed;

const FIRST_SLOTS: usize = 256;

/// An open-addressing table that is at most three quarters full.
pub(super) struct Keys {
    slots: Vec<Slot>,
    used: usize,
    max_slots: usize,
    seed: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    /// Two halves, since a `u128` would be padded.
    hash: [u64; 2],
    offset: Offset,
}

const VACANT: Slot = Slot { hash: [0; 2], offset: Offset::NONE };

impl Keys {
    pub fn new(max_bytes: u64, seed: u64) -> Self {
        // While it grows, the table before it takes up to half as much again.
        let max_slots = usize::try_from(max_bytes / 3 * 2).unwrap_or(usize::MAX) / size_of::<Slot>();
        Self { slots: Vec::new(), used: 0, max_slots, seed }
    }

    /// An empty map takes any batch, or compaction could not get past it.
    pub fn has_room_for(&self, keys: usize) -> bool {
        self.used == 0 || self.used.saturating_add(keys) <= capacity(self.max_slots)
    }

    /// Offsets must come in rising order.
    pub fn insert(&mut self, key: &[u8], offset: Offset) {
        if self.used >= capacity(self.slots.len()) {
            self.grow();
        }
        let hash = self.hash(key);
        let place = self.place_of(hash);
        self.used += usize::from(self.slots[place].offset == Offset::NONE);
        self.slots[place] = Slot { hash, offset };
    }

    pub fn is_superseded(&self, key: &[u8], offset: Offset) -> bool {
        self.used > 0 && self.slots[self.place_of(self.hash(key))].offset > offset
    }

    fn hash(&self, key: &[u8]) -> [u64; 2] {
        let hash = xxh3_128_with_seed(key, self.seed);
        [(hash >> 64) as u64, hash as u64]
    }

    /// The slot that holds `hash`, or the vacant one where it belongs.
    fn place_of(&self, hash: [u64; 2]) -> usize {
        let mut place = ((u128::from(hash[0]) * self.slots.len() as u128) >> 64) as usize;
        while self.slots[place].offset != Offset::NONE && self.slots[place].hash != hash {
            place = if place + 1 == self.slots.len() { 0 } else { place + 1 };
        }
        place
    }

    fn grow(&mut self) {
        let doubled = (self.slots.len() * 2).max(FIRST_SLOTS);
        let is_last_step = self.slots.len() < self.max_slots && doubled > self.max_slots / 2;
        let length = if is_last_step { self.max_slots.max(4) } else { doubled };
        for slot in std::mem::replace(&mut self.slots, vec![VACANT; length]) {
            if slot.offset != Offset::NONE {
                let place = self.place_of(slot.hash);
                self.slots[place] = slot;
            }
        }
    }
}

fn capacity(slots: usize) -> usize {
    slots / 4 * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_map_starts_small_and_stays_within_its_bytes() {
        let (max_bytes, mut count) = (200_000, 0i64);
        let mut keys = Keys::new(max_bytes as u64, 1);
        while keys.has_room_for(1) {
            let before = keys.slots.len();
            keys.insert(&count.to_be_bytes(), Offset(count));
            let at_once = keys.slots.len() + if keys.slots.len() == before { 0 } else { before };
            assert!(at_once * size_of::<Slot>() <= max_bytes);
            assert!(keys.slots.len() <= FIRST_SLOTS.max(keys.used * 6));
            count += 1;
        }
        assert_eq!(count as usize, max_bytes / 48 / 3 * 3);
        for number in 0..count {
            let verdicts = [number - 1, number].map(|offset| keys.is_superseded(&number.to_be_bytes(), Offset(offset)));
            assert_eq!(verdicts, [true, false]);
        }
        assert!(!keys.is_superseded(b"stranger", Offset(0)));
    }

    #[test]
    fn a_map_with_no_memory_still_takes_one_batch() {
        for max_bytes in [0, 40, 200] {
            let mut keys = Keys::new(max_bytes, 1);
            assert!(keys.has_room_for(1_000));
            (0..1_000i64).for_each(|number| keys.insert(&number.to_be_bytes(), Offset(number + 1)));
            assert!(!keys.has_room_for(1));
            assert!((0..1_000i64).all(|number| keys.is_superseded(&number.to_be_bytes(), Offset(number))));
        }
    }
}
