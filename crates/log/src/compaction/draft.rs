//! The file that is to replace some segments, while it is being written.

use klamm_host::File;
use klamm_wire::Timestamp;
use klamm_wire::batch::Header;

use super::swap::Licence;
use crate::error::{Context, Result};
use crate::index::Index;
use crate::names::Name;
use crate::scan::WIDE_WINDOW;
use crate::segment::Segment;
use crate::summary::Summary;

pub(super) struct Draft<'a> {
    licence: &'a Licence,
    sources: &'a [Segment],
    summary: Summary,
    index: Index,
    index_interval: u64,
    /// `None` for as long as the draft is the same as the front of its first source.
    file: Option<File>,
    /// The end of the draft, which is not in the file yet.
    buffer: Vec<u8>,
}

impl<'a> Draft<'a> {
    pub fn new(licence: &'a Licence, sources: &'a [Segment], segment_bytes: u64) -> Self {
        let (summary, index_interval) = (Summary::empty(sources[0].base()), Index::interval(segment_bytes));
        Self { licence, sources, summary, index: Index::default(), index_interval, file: None, buffer: Vec::new() }
    }

    /// From here on the draft differs from its first source, so it needs a file.
    pub fn diverge(&mut self) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let (folder, source) = (&*self.licence.folder, &self.sources[0]);
        let (file, path) = (self.licence.create_draft(source.base())?, folder.path_of(Name::Draft(source.base())));
        let mut scanner = source.scanner(folder, self.summary.size(), 0)?;
        for position in (0..self.summary.size()).step_by(WIDE_WINDOW) {
            let length = (self.summary.size() - position).min(WIDE_WINDOW as u64) as usize;
            let bytes = scanner.bytes(position, length)?;
            let bytes = bytes.ok_or_else(|| source.damaged(folder, source.base(), source.end()))?;
            file.write_at(position, bytes).during("write", &path)?;
        }
        self.file = Some(file);
        Ok(())
    }

    pub fn push(&mut self, batch: &[u8]) -> Result<()> {
        let header = Header::parse(batch).expect("a draft is given whole batches");
        self.summary.add(&header, Timestamp::NONE);
        self.index.offer(self.summary.last_entry(), self.index_interval);
        if self.file.is_some() {
            self.buffer.extend_from_slice(batch);
        }
        if self.buffer.len() >= WIDE_WINDOW { self.write_buffer() } else { Ok(()) }
    }

    /// The segment that the synced draft holds. `None` if nothing has changed.
    pub fn finish(mut self) -> Result<Option<Segment>> {
        self.write_buffer()?;
        let Some(file) = &self.file else { return Ok(None) };
        file.sync().during("sync", &self.licence.folder.path_of(Name::Draft(self.summary.base)))?;
        let (first, last) = (self.sources[0].summary, self.sources[self.sources.len() - 1].summary);
        assert_eq!(self.summary.end.offset, last.end.offset, "compaction moved the end of a segment");
        let summary = Summary { first_written: first.first_written, last_written: last.last_written, ..self.summary };
        Ok(Some(Segment::rewritten(summary, self.index, self.index_interval)))
    }

    fn write_buffer(&mut self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let path = self.licence.folder.path_of(Name::Draft(self.summary.base));
        file.write_at(self.summary.size() - self.buffer.len() as u64, &self.buffer).during("write", &path)?;
        self.buffer.clear();
        Ok(())
    }
}
