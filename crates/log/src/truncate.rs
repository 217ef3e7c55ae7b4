//! Taking records back: cutting the end of a log, emptying it, deleting it.
//!
//! No byte that a socket may hold is overwritten or zeroed. The log goes on in a new file at the cut, and the
//! segment before it keeps a dead tail until that is trimmed much later.
//!
//! An empty file first declares what is about to happen. If the process dies, recovery does the same steps again.

use klamm_host::Open;
use klamm_replica::Producers;
use klamm_wire::Offset;

use crate::Log;
use crate::error::{LogError, Result};
use crate::folder::{Durable, Folder};
use crate::mark::Mark;
use crate::names::Name;
use crate::segment::Segment;
use crate::snapshot::{Derived, Snapshot, marker_in};
use crate::tail::Tail;
use crate::walk::Walk;

impl Log {
    /// Removes the batch that holds `offset` and all later ones, durably, and returns the new end.
    /// Slow, unless `offset` is at or past the end.
    pub fn truncate_to(&mut self, offset: Offset) -> Result<Offset> {
        self.folder.check_in_service()?;
        if offset >= self.end_offset() {
            self.derived.epochs.truncate_end(offset);
            return Ok(self.end_offset());
        }
        self.cancel_compaction();
        if offset <= self.start {
            return self.restart_at(offset).map(|()| self.end_offset());
        }
        let (folder, place) = (self.folder.clone(), self.place_of(offset));
        let mut walk = Walk::new(&folder, folder.era(), &self.segments[place])?;
        walk.skip_to(offset)?;
        let (cut, end) = (walk.at, walk.at.border.offset);
        if end <= self.start {
            return self.restart_at(end).map(|()| end);
        }
        let mut kept = self.segments[..place].to_vec();
        if end > self.segments[place].base() {
            kept.push(self.segments[place].shortened(&folder, folder.era(), cut)?);
        }
        let mut derived = Derived { producers: self.producers_at(&kept, end)?, ..self.derived.clone() };
        derived.aborted.truncate_end(end);
        derived.epochs.truncate_end(end);
        self.rebuild(Name::Cut(end), end, kept, derived).map(|()| end)
    }

    /// Empties the log, durably. It goes on at `offset`, which may lie anywhere. Slow.
    pub fn restart_at(&mut self, offset: Offset) -> Result<()> {
        self.cancel_compaction();
        let offset = offset.max(Offset(0));
        self.rebuild(Name::Restart(offset), offset, Vec::new(), Derived::starting_at(offset))
    }

    /// Removes the log's folder. Readers that hold a range can finish. Slow.
    pub fn delete(&mut self) -> Result<()> {
        let _durable = self.folder.durable.lock();
        self.folder.leave_service();
        self.folder.store.remove(&self.folder.partition, self.topic_id)
    }

    /// The producer state as it was when the log was `kept`, and ended at `end`.
    fn producers_at(&self, kept: &[Segment], end: Offset) -> Result<Producers> {
        if !self.derived.producers.changed_since(end) {
            return Ok(self.derived.producers.clone());
        }
        let (folder, first) = (&*self.folder, kept[0].base());
        let snapshot = Snapshot::load(folder, &folder.names()?, |offset| (first..=end).contains(&offset))?;
        let (from, mut producers) = match snapshot {
            Some(snapshot) => (snapshot.mark().offset, snapshot.derived.producers),
            None => (first, Producers::starting_at(first)),
        };
        for segment in kept.iter().filter(|segment| segment.end() > from) {
            let mut walk = Walk::new(folder, folder.era(), segment)?;
            walk.skip_to(from)?;
            while let Some(batch) = walk.next_batch(end)? {
                let marker = if batch.is_control() { marker_in(walk.bytes_of(&batch)?) } else { None };
                producers.apply(&batch, marker, folder.calendar());
            }
        }
        Ok(producers)
    }

    /// Makes the log `kept`, followed by an empty segment at `end`.
    fn rebuild(&mut self, intent: Name, end: Offset, mut kept: Vec<Segment>, derived: Derived) -> Result<()> {
        let folder = self.folder.clone();
        let mut durable = folder.durable.lock();
        folder.check_in_service()?;
        if !kept.is_empty() {
            self.clear_debris()?;
            durable.record_start(&folder, self.start)?;
            durable.sync_segments(&folder, &kept, end)?;
        }
        folder.sync_names(&mut durable, self.active().base())?;

        // From here on, the files may no longer be what the log remembers.
        folder.end_era();
        self.segments[self.place_of(if kept.is_empty() { Offset(0) } else { end })..]
            .iter()
            .for_each(Segment::end_generation);
        let fail = |cause: &LogError| folder.fail(cause);
        let carried_out = folder.carry_out(intent).inspect_err(fail)?;
        let active = Segment::create(&folder, end, self.segment_bytes()).inspect_err(fail)?;

        if kept.is_empty() {
            self.start = end;
            folder.retired.lock().clear();
        }
        self.cleanliness.truncate_end(if kept.is_empty() { Offset(0) } else { end });
        self.tail = Tail::at(active.summary.end);
        *durable = Durable { named_through: Some(end), start: self.start, swaps: durable.swaps, ..carried_out };
        kept.push(active);
        folder.keep_from(kept[0].base());
        (self.segments, self.derived, self.has_debris) = (kept, derived, false);
        (self.flushed, self.truncated_at) = (self.flushed.min(end), folder.store.host().now());
        self.flush_now(&mut durable)
    }
}

impl Folder {
    /// Brings the files in line with a [`Name::Cut`] or a [`Name::Restart`]. Doing it twice is harmless.
    /// The records that stay must be synced already.
    pub(crate) fn carry_out(&self, intent: Name) -> Result<Durable> {
        let (end, keeps_records) = match intent {
            Name::Cut(end) => (end, true),
            Name::Restart(end) => (end, false),
            _ => unreachable!("{intent} declares nothing"),
        };
        self.open(intent, Open::OrCreate)?;
        self.sync()?;
        self.remove_where(|name| match name {
            Name::Segment(offset) | Name::Index(offset) | Name::Snapshot(offset) => !keeps_records || offset >= end,
            Name::Start(_) | Name::Clean(_) | Name::CleanEverywhere(_) => !keeps_records,
            Name::Synced => true,
            Name::Topic(_) | Name::Draft(_) | Name::Swap(_) | Name::Cut(_) | Name::Restart(_) => false,
        })?;
        for name in self.names()? {
            match name {
                Name::Clean(offset) if offset > end => self.rename(name, Name::Clean(end))?,
                Name::CleanEverywhere(offset) if offset > end => self.rename(name, Name::CleanEverywhere(end))?,
                _ => {}
            }
        }
        self.open(Name::Segment(end), Open::New)?;
        if !keeps_records {
            self.open(Name::Start(end), Open::New)?;
        }
        // Without a mark, the next recovery would take damage before the cut for a torn write.
        let mut durable = Durable { synced: Mark::at_base(end), ..Durable::default() };
        self.tolerate(durable.record_mark(self, true));
        self.sync()?;
        self.remove(intent)?;
        self.sync().map(|()| durable)
    }
}
