//! Record batches in Kafka's format (magic 2), which are the same bytes on the wire and on disk.
//!
//! A batch is read through views and stamped in place. Nothing here panics on bad bytes, except the functions that
//! change a batch, which must be given one that parses.

mod builder;
mod control;
mod header;
mod records;
mod thin;
mod validate;
mod varint;

use std::ops::Deref;

pub use builder::{BatchBuilder, NewRecord, Producer, recompress, resequence};
pub use control::{Marker, Outcome};
pub use header::{HEADER_SIZE, Header, PREFIX_SIZE, TimestampType, sequence_after, set_log_append_time, stamp};
pub use records::{Headers, Record, RecordHeader, RecordIter, Records};
pub use thin::Thinning;
pub use validate::{MAX_RECORD_ERRORS, RecordError, Refusal, Rules, validate};

pub use crate::compression::Codec;
use crate::compression::DecompressError;

/// The most that one batch's records may decompress to.
pub const MAX_DECOMPRESSED_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("the batch ends early: it has {found} of {needed} bytes")]
    Truncated { needed: usize, found: usize },
    #[error("the batch's length, {0}, is too small for its header")]
    Length(i32),
    #[error("the batch has magic {0}, and only 2 is supported")]
    Magic(i8),
    #[error("the batch's checksum is {stored:#010x}, but its bytes give {computed:#010x}")]
    Checksum { stored: u32, computed: u32 },
    #[error("the batch has the unknown compression codec {0}")]
    Codec(u8),
    #[error(transparent)]
    Decompress(#[from] DecompressError),
    #[error("record {index} of the batch is malformed: {reason}")]
    Record { index: i32, reason: &'static str },
}

/// One whole batch, whose checksum may or may not be right. It has all the methods of its [`Header`].
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    header: Header,
    bytes: &'a [u8],
}

impl<'a> Batch<'a> {
    /// The batch at the front of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BatchError> {
        let header = Header::parse(bytes)?;
        let (needed, found) = (header.size(), bytes.len());
        Ok(Self { header, bytes: bytes.get(..needed).ok_or(BatchError::Truncated { needed, found })? })
    }

    pub fn header(&self) -> Header {
        self.header
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The checksum covers everything but the base offset, the length, the leader epoch and the magic.
    pub fn check_crc(&self) -> Result<(), BatchError> {
        let (stored, computed) = (self.crc(), header::compute_crc(self.bytes));
        if stored == computed { Ok(()) } else { Err(BatchError::Checksum { stored, computed }) }
    }

    fn body(&self) -> &'a [u8] {
        &self.bytes[HEADER_SIZE..]
    }
}

impl Deref for Batch<'_> {
    type Target = Header;

    fn deref(&self) -> &Header {
        &self.header
    }
}

impl std::fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(f)
    }
}

/// The whole batches in `bytes`, up to and including the first error. A partial batch at the end, which a fetch may
/// return, is no error: it is left in [`Batches::rest`].
pub fn batches(bytes: &[u8]) -> Batches<'_> {
    Batches { bytes, position: 0, failed: false }
}

#[derive(Clone, Debug)]
pub struct Batches<'a> {
    bytes: &'a [u8],
    position: usize,
    failed: bool,
}

impl<'a> Batches<'a> {
    /// The end of the last batch that was returned.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }
}

impl<'a> Iterator for Batches<'a> {
    type Item = Result<Batch<'a>, BatchError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let batch = Batch::parse(self.rest());
        match &batch {
            Ok(batch) => self.position += batch.size(),
            Err(BatchError::Truncated { .. }) => return None,
            Err(_) => self.failed = true,
        }
        Some(batch)
    }
}
