//! Finding a place in a segment that nobody has verified, so that a fetch after a start need not wait for all of it.
//!
//! The index that an earlier process left only says where to begin. Every batch from there on is checked before it is
//! served, and whatever does not fit leads to the whole segment being verified.

use std::sync::Arc;

use klamm_wire::Offset;

use super::Segment;
use crate::cache::Slot;
use crate::error::Result;
use crate::folder::Folder;
use crate::formats;
use crate::index::{Border, Entry, Index};
use crate::names::Name;
use crate::summary::Summary;

/// Once single reads have checked so many times a segment's unverified bytes, verifying those for good is cheaper.
const MOST_PASSES: u64 = 2;
/// A segment of fewer index intervals is verified in no time.
const LEAST_HINTED_INTERVALS: u64 = 8;

#[derive(Clone, Copy)]
pub(crate) struct Hint {
    pub at: Entry,
    /// What nobody has verified.
    pub front: Summary,
}

impl Segment {
    /// Where to start looking for `offset`, for a read that checks its `bytes` itself. `None` if the segment is
    /// verified, or had better be.
    pub fn hint(&self, folder: &Folder, offset: Offset, bytes: u64) -> Option<Hint> {
        let is_before = |entry: &Entry| entry.border.offset <= offset;
        let contents = self.shared.contents.lock();
        let is_worth_it = |front: &Summary| bytes < front.size() && contents.checked_bytes < MOST_PASSES * front.size();
        let front = contents.unverified.filter(is_worth_it)?;
        if is_before(&front.last_entry()) {
            return Some(Hint { at: contents.index.last_where(is_before).unwrap_or(front.last_entry()), front });
        }
        drop(contents);
        Some(Hint { at: self.hints(folder, front)?.last_where(is_before).unwrap_or(front.first_entry()), front })
    }

    pub fn count_checked(&self, bytes: u64) {
        self.shared.contents.lock().checked_bytes += bytes;
    }

    fn hints(&self, folder: &Folder, front: Summary) -> Option<Arc<Index>> {
        let slot = self.shared.contents.lock().hints.get_or_insert_with(Slot::empty).clone();
        slot.get().or_else(|| {
            let path = folder.path_of(Name::Index(self.base()));
            let bytes = folder.disk().read(&path).ok()??;
            let (end, index) = formats::decode::<(Border, Index)>(formats::INDEX, &bytes, &path).ok()?.ok()?;
            let index = (end == front.end && self.has_names()).then(|| Arc::new(index))?;
            folder.store.indexes().fill(&slot, index.clone(), index.memory_bytes());
            Some(index)
        })
    }

    /// Leaves what is known of the index for the next process, unless it is in its file already. The segment is
    /// synced, and the caller holds [`Folder::durable`].
    pub fn leave_hints(&self, folder: &Folder) -> Result<()> {
        let contents = self.shared.contents.lock();
        let is_small = self.summary.size() < LEAST_HINTED_INTERVALS * self.shared.index_interval;
        let has_grown = contents.unverified.is_none_or(|front| front.end != self.summary.end);
        if is_small || !has_grown || contents.stored_index.is_some() || !self.has_names() {
            return Ok(());
        }
        let (front, mut index) = (contents.unverified, contents.index.clone());
        drop(contents);
        match front.map(|front| (front, self.hints(folder, front))) {
            Some((_, Some(hints))) => index.prepend(Index::clone(&hints)),
            Some((front, None)) if front.size() >= LEAST_HINTED_INTERVALS * self.shared.index_interval => return Ok(()),
            _ => {}
        }
        folder.write(Name::Index(self.base()), &formats::INDEX.seal(&(self.summary.end, index)))
    }
}
