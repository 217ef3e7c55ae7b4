//! Which records a log holds behind one that was sent later.

use std::collections::BTreeMap;

use crate::audit::identity::{Place, Stream};

/// Takes records in the order of the log, and gives each that was overtaken with the one that overtook it.
pub(in crate::audit) fn overtaken<T: Copy>(
    records: impl Iterator<Item = (Stream, Place, T)>,
) -> impl Iterator<Item = (T, T)> {
    let mut latest: BTreeMap<Stream, (Place, T)> = BTreeMap::new();
    records.filter_map(move |(stream, place, record)| match latest.get(&stream) {
        Some(&(later, other)) if later > place => Some((record, other)),
        _ => latest.insert(stream, (place, record)).and(None),
    })
}
