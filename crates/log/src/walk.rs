//! Hopping from batch to batch in a segment, around its damage.

use klamm_wire::Offset;
use klamm_wire::batch::Header;

use crate::error::{LogError, Result};
use crate::folder::{Era, Folder};
use crate::index::Entry;
use crate::scan::{Damage, Expected, NARROW_WINDOW, Scanner, Step, WIDE_WINDOW};
use crate::segment::{Hint, Segment};
use crate::summary::Summary;

pub(crate) struct Walk<'a> {
    folder: &'a Folder,
    era: Era,
    segment: &'a Segment,
    scanner: Scanner,
    damage: Vec<Damage>,
    /// The front of a segment that is not verified. Each batch there is checked, and none is jumped over.
    unverified: Option<Summary>,
    /// Where the walk stands.
    pub at: Entry,
}

impl<'a> Walk<'a> {
    /// Stands at the beginning of `segment`, after verifying it if nobody has.
    pub fn new(folder: &'a Folder, era: Era, segment: &'a Segment) -> Result<Self> {
        Self::with_window(folder, era, segment, NARROW_WINDOW)
    }

    /// The same, for a walk that reads the bytes of every batch.
    pub fn through_all(folder: &'a Folder, era: Era, segment: &'a Segment) -> Result<Self> {
        Self::with_window(folder, era, segment, WIDE_WINDOW)
    }

    /// For a thread that serves sockets. `None` if something would have to be loaded first, and each step fails where
    /// the page cache lacks it.
    pub fn without_waiting(folder: &'a Folder, era: Era, segment: &'a Segment) -> Option<Self> {
        let mut walk = segment.is_at_hand().then(|| Self::start(folder, era, segment, NARROW_WINDOW))?.ok()?;
        walk.scanner.may_wait = false;
        Some(walk)
    }

    /// Stands at a [hint](Segment::hint). A step that fails proves nothing, since the hint may be false.
    pub fn checking(folder: &'a Folder, era: Era, segment: &'a Segment, Hint { at, front }: Hint) -> Result<Self> {
        Ok(Self { at, unverified: Some(front), ..Self::start(folder, era, segment, WIDE_WINDOW)? })
    }

    fn with_window(folder: &'a Folder, era: Era, segment: &'a Segment, window_bytes: usize) -> Result<Self> {
        segment.verify(folder, era)?;
        Self::start(folder, era, segment, window_bytes)
    }

    fn start(folder: &'a Folder, era: Era, segment: &'a Segment, window_bytes: usize) -> Result<Self> {
        let scanner = segment.scanner(folder, segment.summary.size(), window_bytes)?;
        let (damage, at) = (segment.damage(), segment.summary.first_entry());
        Ok(Self { folder, era, segment, scanner, damage, unverified: None, at })
    }

    /// Moves forward to the last index entry for which `holds` is true.
    pub fn skip_while(&mut self, holds: impl Fn(&Entry) -> bool) -> Result<()> {
        let entry = match self.unverified {
            Some(_) => return Ok(()),
            None if self.scanner.may_wait => self.segment.seek(self.folder, self.era, holds)?,
            None => self.segment.seek_in_memory(holds).ok_or(LogError::Changed)?,
        };
        if entry.border.offset > self.at.border.offset {
            self.at = entry;
        }
        Ok(())
    }

    /// Moves forward to the batch, or the damage, that holds `offset`.
    pub fn skip_to(&mut self, offset: Offset) -> Result<()> {
        self.skip_while(|entry| entry.border.offset <= offset)?;
        while let Some(step) = self.peek()?
            && self.after(&step).border.offset <= offset
        {
            self.at = self.after(&step);
        }
        Ok(())
    }

    /// What lies where the walk stands. `None` at the end of the segment.
    pub fn peek(&mut self) -> Result<Option<Step>> {
        let at = self.at.border;
        if at.offset >= self.segment.end() {
            return Ok(None);
        }
        if let Some(damage) = self.next_damage().filter(|damage| damage.from.offset <= at.offset) {
            return Ok(Some(Step::Damage(damage)));
        }
        let header = match self.unverified.filter(|front| at.offset < front.end.offset) {
            Some(Summary { end, epochs, .. }) => self.scanner.sound_batch(at, Expected { end, epochs })?,
            None => self.scanner.header(at)?,
        };
        match header {
            Some(header) => Ok(Some(Step::Batch(header))),
            None => Err(self.segment.damaged(self.folder, at.offset, self.segment.end())),
        }
    }

    pub fn after(&self, step: &Step) -> Entry {
        match step {
            Step::Batch(batch) => self.at.after(batch),
            Step::Damage(damage) => Entry { border: damage.to, ..self.at },
        }
    }

    /// Moves past the next sound batch, if it ends by `below`.
    pub fn next_batch(&mut self, below: Offset) -> Result<Option<Header>> {
        while let Some(step) = self.peek()?
            && self.after(&step).border.offset <= below
        {
            self.at = self.after(&step);
            if let Step::Batch(batch) = step {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// The bytes of the batch that [`Self::next_batch`] just gave.
    pub fn bytes_of(&mut self, batch: &Header) -> Result<&[u8]> {
        Ok(self.scanner.bytes(self.at.border.position - batch.size() as u64, batch.size())?.unwrap_or_default())
    }

    /// The first damage that ends after where the walk stands.
    pub fn next_damage(&self) -> Option<Damage> {
        self.damage.get(self.damage.partition_point(|damage| damage.to.offset <= self.at.border.offset)).copied()
    }
}
