//! One segment file, with its index and what is known of its damage.
//!
//! A [`Segment`] is a value: a job that clones one sees the segment as it was, however the log grows meanwhile.
//! Bytes from before this start are verified once, by the first job that needs them all. That also builds their
//! index, so an index file is only ever trusted by the process that wrote or compared it. Until then it gives [`hints`].

mod hints;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use klamm_events::LogEvent;
use klamm_host::{File, FileRange, Generation, Open};
use klamm_wire::Offset;
use parking_lot::Mutex;

pub(crate) use self::hints::Hint;
use crate::cache::Slot;
use crate::error::{Context, LogError, Result, if_present};
use crate::folder::{Era, Folder};
use crate::formats;
use crate::index::{Border, Entry, Index};
use crate::names::Name;
use crate::scan::{Damage, Expected, Scanner, Step, WIDE_WINDOW};
use crate::summary::Summary;

/// A look ahead that misses the page cache restarts the kernel's readahead, which triples the cost of catching up.
const READS_PRESUMED_COLD: u8 = 32;

#[derive(Clone)]
pub(crate) struct Segment {
    pub summary: Summary,
    shared: Arc<Shared>,
}

struct Shared {
    file: Arc<Slot<File>>,
    /// Set before compaction gives the segment's names to other files.
    nameless: OnceLock<File>,
    generation: Generation,
    index_interval: u64,
    /// Held only for moments, since appends take it.
    contents: Mutex<Contents>,
    /// Held while the file is verified or its index loaded, so that jobs wait for each other's work.
    loading: Mutex<()>,
}

#[derive(Default)]
struct Contents {
    /// The front of the file, if nobody has read it since this start. `index` and `damage` cover only the rest.
    unverified: Option<Summary>,
    damage: Vec<Damage>,
    index: Index,
    /// Set once the index has moved to its file.
    stored_index: Option<Arc<Slot<Arc<Index>>>>,
    /// What an earlier process wrote about the unverified front.
    hints: Option<Arc<Slot<Arc<Index>>>>,
    /// How much has been checked for one read only.
    checked_bytes: u64,
    /// How many more reads go to a disk thread without a look at the page cache.
    presumed_cold: u8,
}

impl Segment {
    /// Takes `summary` on trust until the file is first read.
    pub fn new(summary: Summary, segment_bytes: u64) -> Self {
        let contents = Contents { unverified: (!summary.is_empty()).then_some(summary), ..Contents::default() };
        Self::with(summary, contents, Index::interval(segment_bytes))
    }

    fn with(summary: Summary, contents: Contents, index_interval: u64) -> Self {
        let (file, nameless, generation) = (Slot::empty(), OnceLock::new(), Generation::default());
        let shared = Shared {
            file,
            nameless,
            generation,
            index_interval,
            contents: Mutex::new(contents),
            loading: Mutex::new(()),
        };
        Self { summary, shared: Arc::new(shared) }
    }

    /// A segment that compaction has just written.
    pub fn rewritten(summary: Summary, index: Index, index_interval: u64) -> Self {
        Self::with(summary, Contents { index, ..Contents::default() }, index_interval)
    }

    pub fn create(folder: &Folder, base: Offset, segment_bytes: u64) -> Result<Self> {
        let segment = Self::new(Summary::empty(base), segment_bytes);
        let file = folder.open(Name::Segment(base), Open::OrCreate)?;
        folder.store.files().keep(&segment.shared.file, file);
        Ok(segment)
    }

    pub fn base(&self) -> Offset {
        self.summary.base
    }

    pub fn end(&self) -> Offset {
        self.summary.end.offset
    }

    pub fn path(&self, folder: &Folder) -> PathBuf {
        folder.path_of(Name::Segment(self.base()))
    }

    pub fn file(&self, folder: &Folder) -> Result<File> {
        if let Some(file) = self.shared.file.get() {
            return Ok(file);
        }
        let opened = folder.open(Name::Segment(self.base()), Open::Existing);
        // Asked only now, since the name may have changed hands while it was being opened.
        if let Some(file) = self.shared.nameless.get() {
            return Ok(file.clone());
        }
        let file = opened?;
        folder.store.files().keep(&self.shared.file, file.clone());
        Ok(file)
    }

    /// Keeps the file open for as long as anyone has this segment, which from now on leaves its names alone.
    /// The caller holds [`Folder::durable`].
    pub fn outlive_name(&self, folder: &Folder) -> Result<()> {
        let _ = self.shared.nameless.set(self.file(folder)?);
        Ok(())
    }

    fn has_names(&self) -> bool {
        self.shared.nameless.get().is_none()
    }

    /// `None` if there is nothing between the borders.
    pub fn range(&self, folder: &Folder, from: Border, to: Border) -> Result<Option<FileRange>> {
        if from.position == to.position {
            return Ok(None);
        }
        let (position, length) = (from.position, (to.position - from.position) as usize);
        Ok(Some(FileRange { file: self.file(folder)?, position, length, generation: self.shared.generation.clone() }))
    }

    /// Makes every range of this segment stale.
    pub fn end_generation(&self) {
        self.shared.generation.end();
    }

    /// Reads at most `limit` bytes of the file, which may be shorter or missing.
    pub fn scanner(&self, folder: &Folder, limit: u64, window_bytes: usize) -> Result<Scanner> {
        let (file, path) = (if_present(self.file(folder))?, self.path(folder));
        let size = file.as_ref().map_or(Ok(0), |file| file.size()).during("measure", &path)?;
        Ok(Scanner::new(file, path, size.min(limit), window_bytes))
    }

    /// Offers the end of the segment to the index.
    pub fn index_end(&self) {
        self.shared.contents.lock().index.offer(self.summary.last_entry(), self.shared.index_interval);
    }

    /// Extends the segment over damage that recovery found at its end.
    pub fn add_damage(&mut self, folder: &Folder, damage: Damage) {
        self.summary.end = damage.to;
        // Otherwise a segment with no sound batch would have no age, and retention would drop it at once.
        self.summary.last_written = folder.calendar();
        self.shared.contents.lock().damage.push(damage);
        self.report(folder, damage);
    }

    /// The damage in a verified segment, in order.
    pub fn damage(&self) -> Vec<Damage> {
        self.shared.contents.lock().damage.clone()
    }

    pub fn damaged(&self, folder: &Folder, from: Offset, resume: Offset) -> LogError {
        LogError::Damaged { path: self.path(folder), from, resume }
    }

    fn report(&self, folder: &Folder, Damage { from, to }: Damage) {
        let (partition, file) = (folder.partition.clone(), self.path(folder).display().to_string());
        let position = from.position;
        folder.reporter.report(LogEvent::DamageFound { partition, file, position, from: from.offset, to: to.offset });
    }

    /// Reads whatever nobody has read since this start.
    pub fn verify(&self, folder: &Folder, era: Era) -> Result<()> {
        let _loading = self.shared.loading.lock();
        let Some(front) = self.shared.contents.lock().unverified else { return Ok(()) };
        let (index, damage) = self.survey(folder, era, front)?;
        damage.iter().for_each(|&damage| self.report(folder, damage));
        let mut contents = self.shared.contents.lock();
        (contents.unverified, contents.hints) = (None, None);
        contents.index.prepend(index);
        contents.damage.splice(..0, damage);
        Ok(())
    }

    fn survey(&self, folder: &Folder, era: Era, known: Summary) -> Result<(Index, Vec<Damage>)> {
        let mut scanner = self.scanner(folder, known.size(), WIDE_WINDOW)?;
        let (mut index, mut found, mut at) = (Index::default(), Vec::new(), known.first_entry());
        while at.border.offset < known.end.offset {
            match scanner.step(at.border, Expected { end: known.end, epochs: known.epochs })? {
                Step::Batch(batch) => at = at.after(&batch),
                Step::Damage(damage) => {
                    found.push(damage);
                    at.border = damage.to;
                }
            }
            index.offer(at, self.shared.index_interval);
        }
        // A file that truncation or retention took away is not a damaged one.
        folder.check_era(era)?;
        folder.check_kept(self.base())?;
        Ok((index, found))
    }

    /// Lets `look` see the index of a verified segment.
    fn with_index<R>(&self, folder: &Folder, era: Era, look: impl FnOnce(&Index) -> R) -> Result<R> {
        let contents = self.shared.contents.lock();
        let Some(slot) = contents.stored_index.clone() else { return Ok(look(&contents.index)) };
        drop(contents);
        let _loading = self.shared.loading.lock();
        if let Some(index) = slot.get() {
            return Ok(look(&index));
        }
        let path = folder.path_of(Name::Index(self.base()));
        let index = match formats::load::<(Border, Index)>(formats::INDEX, folder.disk(), &path, &folder.reporter)? {
            // A job from before the roll sees less of the segment than the stored index covers.
            Some((end, index)) if end.offset >= self.end() && self.has_names() => Arc::new(index),
            _ => return self.rebuild_index(folder, era).map(|index| look(&index)),
        };
        // After a truncation, the name may belong to the index of other batches.
        folder.check_era(era)?;
        folder.store.indexes().fill(&slot, index.clone(), index.memory_bytes());
        Ok(look(&index))
    }

    fn rebuild_index(&self, folder: &Folder, era: Era) -> Result<Index> {
        let (index, _) = self.survey(folder, era, self.summary)?;
        let mut contents = self.shared.contents.lock();
        (contents.index, contents.stored_index) = (index.clone(), None);
        Ok(index)
    }

    /// The last entry of a verified segment's index for which `holds` is true, or else the segment's beginning.
    pub fn seek(&self, folder: &Folder, era: Era, holds: impl Fn(&Entry) -> bool) -> Result<Entry> {
        let within = |entry: &Entry| entry.border.offset <= self.end() && holds(entry);
        Ok(self.with_index(folder, era, |index| index.last_where(within))?.unwrap_or(self.summary.first_entry()))
    }

    /// Like [`Self::seek`], unless the index would have to be loaded.
    pub fn seek_in_memory(&self, holds: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let within = |entry: &Entry| entry.border.offset <= self.end() && holds(entry);
        let contents = self.shared.contents.lock();
        let entry = match &contents.stored_index {
            Some(slot) => slot.get()?.last_where(within),
            None => contents.index.last_where(within),
        };
        Some(entry.unwrap_or(self.summary.first_entry()))
    }

    /// Whether it is open, verified and sound, with its index in memory, and no read has lately missed the page cache.
    pub fn is_at_hand(&self) -> bool {
        let Contents { unverified, damage, stored_index, presumed_cold, .. } = &mut *self.shared.contents.lock();
        if *presumed_cold > 0 {
            *presumed_cold -= 1;
            return false;
        }
        let has_index = stored_index.as_ref().is_none_or(|slot| slot.get().is_some());
        unverified.is_none() && damage.is_empty() && has_index && self.shared.file.get().is_some()
    }

    pub fn note_cache_miss(&self) {
        self.shared.contents.lock().presumed_cold = READS_PRESUMED_COLD;
    }

    /// Whether the whole index is known, and takes up memory that nothing bounds.
    pub fn holds_index(&self) -> bool {
        let contents = self.shared.contents.lock();
        contents.unverified.is_none() && contents.stored_index.is_none()
    }

    /// Moves the index of a finished segment to its file. The caller holds [`Folder::durable`].
    pub fn store_index(&self, folder: &Folder) -> Result<()> {
        if !self.holds_index() || !self.has_names() {
            return Ok(());
        }
        let (name, index) = (Name::Index(self.base()), self.shared.contents.lock().index.clone());
        let (stored, path) = ((self.summary.end, index), folder.path_of(name));
        if formats::load(formats::INDEX, folder.disk(), &path, &folder.reporter)?.as_ref() != Some(&stored) {
            folder.write(name, &formats::INDEX.seal(&stored))?;
        }
        let mut contents = self.shared.contents.lock();
        (contents.index, contents.stored_index) = (Index::default(), Some(Slot::empty()));
        Ok(())
    }

    /// The part of a verified segment before `cut`, as a segment of a new generation.
    pub fn shortened(&self, folder: &Folder, era: Era, cut: Entry) -> Result<Self> {
        let end = cut.border;
        let has_dead_tail = self.summary.has_dead_tail || end != self.summary.end;
        let summary = Summary { end, max_timestamp: cut.max_timestamp, has_dead_tail, ..self.summary };
        let index = self.with_index(folder, era, |index| index.up_to(end.offset))?;
        let damage = self.damage().into_iter().filter(|damage| damage.to.offset <= end.offset).collect();
        Ok(Self::with(summary, Contents { index, damage, ..Contents::default() }, self.shared.index_interval))
    }

    /// Gives back the bytes after the end of the segment.
    pub fn trim(&self, folder: &Folder) -> Result<()> {
        let (Some(file), path) = (if_present(self.file(folder))?, self.path(folder)) else { return Ok(()) };
        if file.size().during("measure", &path)? > self.summary.size() {
            file.truncate(self.summary.size()).during("trim", &path)?;
        }
        Ok(())
    }
}
