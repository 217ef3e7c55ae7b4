//! Which gaps in a log compaction explains. An aborted or open record supersedes nothing, and deletes nothing.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::Offset;

use super::print::{Print, Status, Stored};

/// What decides which records one compacted log may lack.
pub(crate) struct Compaction {
    /// The offset of the last readable record of each key that the log holds.
    held: BTreeMap<u64, Offset>,
    /// The last offset at which each key may have been deleted.
    deleted: BTreeMap<u64, Offset>,
    /// The records that may have gone for being aborted.
    aborted: BTreeSet<Offset>,
}

impl Compaction {
    /// Of one replica's log, as far as the `other` replica's tells. That one may lack a marker yet.
    pub fn beside(other: &[Stored], log: &[Stored]) -> Self {
        let written = other.iter().filter(|record| record.status != Status::Aborted);
        let aborted = other.iter().filter(|record| !record.status.is_readable()).map(|record| record.offset).collect();
        Self { aborted, ..Self::new(written.map(|record| (record.offset, &record.print)), log) }
    }

    /// `written` is all that may have taken effect in the log, whether or not it is still there.
    pub(super) fn new<'a>(written: impl Iterator<Item = (Offset, &'a Print)>, log: &[Stored]) -> Self {
        let readable = log.iter().filter(|record| record.status.is_readable());
        let held = readable.filter_map(|record| Some((record.print.key?, record.offset))).collect();
        let mut deleted = BTreeMap::new();
        for (key, offset) in written.filter_map(|(offset, it)| Some((it.key.filter(|_| it.is_tombstone)?, offset))) {
            let last = deleted.entry(key).or_insert(offset);
            *last = offset.max(*last);
        }
        Self { held, deleted, aborted: BTreeSet::new() }
    }

    /// Whether the log may lack this record. A tombstone may not go while a value that it deleted is there.
    pub fn explains(&self, offset: Offset, print: &Print) -> bool {
        let Some(key) = print.key else { return true };
        let held = self.held.get(&key);
        let is_superseded = held.is_some_and(|&last| last > offset);
        let is_deleted = self.deleted.get(&key).is_some_and(|&last| last >= offset);
        self.aborted.contains(&offset) || is_superseded || is_deleted && (!print.is_tombstone || held.is_none())
    }
}
