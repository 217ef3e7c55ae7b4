//! An engine that keeps nothing over a restart.

use std::collections::BTreeMap;
use std::ops::Bound;

use klamm_client::Bytes;

use super::{Checkpoint, Engine, Entries};
use crate::Error;

#[derive(Default)]
pub(crate) struct Memory {
    rows: BTreeMap<Bytes, Bytes>,
    checkpoint: Option<Checkpoint>,
}

/// The entries from `from` up to but without `to`, which may be the lower of the two.
pub(super) fn span<'a, V>(
    map: &'a BTreeMap<Bytes, V>,
    from: &[u8],
    to: Option<&[u8]>,
) -> std::collections::btree_map::Range<'a, Bytes, V> {
    map.range::<[u8], _>((Bound::Included(from), to.map_or(Bound::Unbounded, |to| Bound::Excluded(to.max(from)))))
}

impl Engine for Memory {
    fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint.clone()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        Ok(self.rows.get(key).cloned())
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        Box::new(span(&self.rows, from, to).map(|(key, value)| Ok((key.clone(), value.clone()))))
    }

    fn write(&mut self, changes: Vec<(Bytes, Option<Bytes>)>, checkpoint: &Checkpoint) -> Result<(), Error> {
        for (key, value) in changes {
            match value {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
        self.checkpoint = Some(checkpoint.clone());
        Ok(())
    }

    fn expire(&mut self, segment: u64) -> Result<(), Error> {
        self.rows = self.rows.split_off(&segment.to_be_bytes()[..]);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}
