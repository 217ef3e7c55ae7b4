//! Replaying a changelog in bulk. Nothing reads the store meanwhile, so its rows are sorted once, when they are committed.

use klamm_client::{ConsumedRecord, Timestamp};

use super::{Change, Store, sorted, stored_form};
use crate::Error;

impl Store {
    /// Like [`restore`](Self::restore), but reads see the record only after a commit, which comes before any other change.
    pub fn replay(&mut self, record: &ConsumedRecord) -> Result<(), Error> {
        self.gather(record.key.as_deref(), record.value.as_deref(), record.timestamp)
    }

    pub(super) fn gather(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, time: Timestamp) -> Result<(), Error> {
        let Some(key) = key.and_then(|key| self.layout.parse_changelog_key(key)) else { return Ok(()) };
        if self.admit(key)? {
            let key = self.layout.engine_key(key);
            self.uncommitted_bytes += sorted::key_weight(&key) + value.map_or(0, |value| value.len() + 8);
            self.replayed.push((key, value.map(|value| stored_form(value, time))));
        }
        Ok(())
    }
}

/// Each key's last change, in the order of the keys.
pub(super) fn settle(mut changes: Vec<Change>) -> Vec<Change> {
    // Most comparisons need only the first eight bytes in which keys can differ.
    let first = changes.first().map_or(&[][..], |(key, _)| key);
    let shared = |length, (key, _): &Change| first[..length].iter().zip(key).take_while(|(a, b)| a == b).count();
    let start = changes.iter().fold(first.len(), shared);
    let head = |key: &[u8]| u64::from_be_bytes(std::array::from_fn(|at| key.get(start + at).copied().unwrap_or(0)));
    let mut order: Vec<_> = changes.iter().enumerate().map(|(place, (key, _))| (head(key), place)).collect();
    let key = |place: usize| &changes[place].0;
    order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| key(a.1).cmp(key(b.1)).then(b.1.cmp(&a.1))));
    order.dedup_by(|older, last| older.0 == last.0 && key(older.1) == key(last.1));
    order.into_iter().map(|(_, place)| std::mem::take(&mut changes[place])).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;

    use super::*;

    #[test]
    fn changes_settle_as_in_a_map() {
        let keys = vec((proptest::sample::select(&[0, 3, 12][..]), vec(0..2_u8, 0..4)), 0..40);
        let outcome = proptest::test_runner::TestRunner::deterministic().run(&keys, |keys| {
            let change = |(place, (zeros, end)): (usize, (usize, Vec<u8>))| {
                (std::iter::repeat_n(0, zeros).chain(end).collect(), Some(place.to_string().into()))
            };
            let changes: Vec<Change> = keys.into_iter().enumerate().map(change).collect();
            let mut map = BTreeMap::new();
            map.extend(changes.clone());
            assert_eq!(settle(changes), Vec::from_iter(map));
            Ok(())
        });
        outcome.unwrap();
    }
}
