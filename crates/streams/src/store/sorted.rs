//! Ordered maps of changes, and how they lie over older rows.

use std::cmp::Ordering;
use std::collections::{BTreeMap, btree_map};
use std::ops::Bound;

use klamm_client::Bytes;

use super::KeyBytes;
use crate::Error;

/// About what a map's nodes and the allocator need for each row, beside its bytes.
const ROW_OVERHEAD: usize = 160;

/// The memory that a key takes in a map, without its value.
pub(super) fn key_weight(key: &KeyBytes) -> usize {
    ROW_OVERHEAD + if key.spilled() { key.capacity() } else { 0 }
}

/// The entries from `from` up to but without `to`, which may be the lower of the two.
pub(super) fn span<'a, V>(
    map: &'a BTreeMap<KeyBytes, V>,
    from: &[u8],
    to: Option<&[u8]>,
) -> btree_map::Range<'a, KeyBytes, V> {
    map.range::<[u8], _>((Bound::Included(from), to.map_or(Bound::Unbounded, |to| Bound::Excluded(to.max(from)))))
}

/// The rows that are left when the `newer` changes are applied to the `older` rows.
pub(super) fn overlay<'a>(
    newer: impl Iterator<Item = (&'a KeyBytes, &'a Option<Bytes>)>,
    older: impl Iterator<Item = Result<(KeyBytes, Bytes), Error>>,
) -> impl Iterator<Item = Result<(KeyBytes, Bytes), Error>> {
    let (mut newer, mut older) = (newer.peekable(), older.peekable());
    std::iter::from_fn(move || {
        loop {
            let order = match (newer.peek(), older.peek()) {
                (Some((new, _)), Some(Ok((old, _)))) => new[..].cmp(old),
                (Some(_), None) => Ordering::Less,
                _ => Ordering::Greater,
            };
            match order {
                Ordering::Greater => return older.next(),
                Ordering::Equal => drop(older.next()),
                Ordering::Less => {}
            }
            if let (key, Some(value)) = newer.next()? {
                return Some(Ok((KeyBytes::from_slice(key), value.clone())));
            }
        }
    })
}
