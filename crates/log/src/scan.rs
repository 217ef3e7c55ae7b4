//! Reading a segment file batch by batch, trusting nothing in it.
//!
//! Memory stays within one window, whatever length a damaged header claims.

use std::io::ErrorKind;
use std::path::PathBuf;

use crc_fast::{CrcAlgorithm, Digest};
use klamm_host::File;
use klamm_wire::batch::{HEADER_SIZE, Header};
use klamm_wire::{LeaderEpoch, Offset};

use crate::error::{Context, Result};
use crate::index::Border;

/// For reading every byte.
pub(crate) const WIDE_WINDOW: usize = 256 << 10;
/// For hopping from header to header.
pub(crate) const NARROW_WINDOW: usize = 4 << 10;
/// No log reaches this offset, and arithmetic below it cannot overflow.
pub(crate) const OFFSET_LIMIT: Offset = Offset(i64::MAX / 2);
/// The base offset, the length, the leader epoch, the magic byte and the checksum itself come before this.
const CHECKSUM_COVERS_FROM: u64 = 21;

pub(crate) struct Scanner {
    /// A missing file reads as an empty one.
    file: Option<File>,
    path: PathBuf,
    size: u64,
    window: Vec<u8>,
    window_position: u64,
    window_bytes: usize,
    /// Without it, a read that would wait for the disk fails.
    pub may_wait: bool,
}

/// What is known about the batches of a stretch.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    pub end: Border,
    pub epochs: Option<(LeaderEpoch, LeaderEpoch)>,
}

/// A stretch of a segment that does not hold what was written there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Damage {
    pub from: Border,
    pub to: Border,
}

pub(crate) enum Step {
    Batch(Header),
    Damage(Damage),
}

impl Scanner {
    /// Never reads past `size`, which the file must have.
    pub fn new(file: Option<File>, path: PathBuf, size: u64, window_bytes: usize) -> Self {
        Self { file, path, size, window: Vec::new(), window_position: 0, window_bytes, may_wait: true }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// `None` past the end.
    pub fn bytes(&mut self, position: u64, length: usize) -> Result<Option<&[u8]>> {
        let end = position + length as u64;
        let Some(file) = self.file.as_ref().filter(|_| end <= self.size) else { return Ok(None) };
        if position < self.window_position || end > self.window_position + self.window.len() as u64 {
            self.window.resize((self.size - position).min(self.window_bytes.max(length) as u64) as usize, 0);
            self.window_position = position;
            let outcome = match self.may_wait {
                true => file.read_at(position, &mut self.window),
                false if file.read_if_cached(position, &mut self.window) => Ok(()),
                false => Err(ErrorKind::WouldBlock.into()),
            };
            outcome.inspect_err(|_| self.window.clear()).during("read", &self.path)?;
        }
        Ok(Some(&self.window[(position - self.window_position) as usize..][..length]))
    }

    /// The header at `at`, if it is one that could follow there and its batch fits the file.
    pub fn header(&mut self, at: Border) -> Result<Option<Header>> {
        let size = self.size;
        let header = self.bytes(at.position, HEADER_SIZE)?.and_then(|bytes| Header::parse(bytes).ok());
        Ok(header.filter(|header| follows(header, at.offset) && at.position + header.size() as u64 <= size))
    }

    /// The batch at `at`, if all of it checks out.
    pub fn sound_batch(&mut self, at: Border, expected: Expected) -> Result<Option<Header>> {
        let Some(header) = self.header(at)? else { return Ok(None) };
        let after = at.after(&header);
        let fits = after.offset <= expected.end.offset
            && after.position <= expected.end.position
            && expected.epochs.is_none_or(|(lowest, highest)| (lowest..=highest).contains(&header.leader_epoch()));
        if !fits || !self.checksum_holds(at.position, &header)? {
            return Ok(None);
        }
        // The checksum leaves the base offset out. If damage made this gap, the next batch seems to go back.
        let overlaps_next = header.base_offset() > at.offset
            && self
                .header(Border { offset: at.offset, ..after })?
                .is_some_and(|next| next.base_offset() < after.offset);
        Ok((!overlaps_next).then_some(header))
    }

    fn checksum_holds(&mut self, position: u64, header: &Header) -> Result<bool> {
        let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
        let end = position + header.size() as u64;
        for from in (position + CHECKSUM_COVERS_FROM..end).step_by(NARROW_WINDOW * 4) {
            let length = (end - from).min(NARROW_WINDOW as u64 * 4) as usize;
            digest.update(self.bytes(from, length)?.unwrap_or_default());
        }
        Ok(digest.finalize() == u64::from(header.crc()))
    }

    /// What lies at `at`, in a stretch that was synced and so must hold every offset up to its end.
    pub fn step(&mut self, at: Border, expected: Expected) -> Result<Step> {
        Ok(match self.sound_batch(at, expected)? {
            Some(header) => Step::Batch(header),
            None => Step::Damage(Damage { from: at, to: self.resume_after(at, expected)?.unwrap_or(expected.end) }),
        })
    }

    /// Finds the first sound batch after a damaged one.
    fn resume_after(&mut self, damaged: Border, expected: Expected) -> Result<Option<Border>> {
        let earliest = damaged.offset.next();
        let length = self.bytes(damaged.position + 8, 4)?.and_then(|bytes| bytes.try_into().ok());
        let claimed_end = length.map(|length| damaged.position + 12 + u64::from(u32::from_be_bytes(length)));
        // A record's value may itself be a batch, so the damaged length is believed first if it leads anywhere.
        let limit = expected.end.position.min(self.size);
        for position in claimed_end.into_iter().chain(damaged.position + 1..limit) {
            let Some(header) = self.header(Border { offset: earliest, position })? else { continue };
            let at = Border { offset: header.base_offset(), position };
            let after = at.after(&header);
            let is_in_line = Some(position) == claimed_end || after.position == limit || self.header(after)?.is_some();
            if is_in_line && self.sound_batch(Border { offset: earliest, position }, expected)?.is_some() {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}

/// Whether a batch may come after one that ends at `end`.
pub(crate) fn follows(batch: &Header, end: Offset) -> bool {
    (end..OFFSET_LIMIT).contains(&batch.base_offset()) && batch.last_offset() >= batch.base_offset()
}
