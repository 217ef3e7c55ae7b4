//! The envelope of everything on disk that is not a segment: a whole file, or each entry of an appended one.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | `KLAM` |
//! | 4 | CRC-32C of the format's name |
//! | 2 | the format's version |
//! | 4 | the payload's length |
//! | 4 | CRC-32C of the payload |
//! | 4 | CRC-32C of the 18 bytes above |
//!
//! The header has a checksum of its own, so damage never passes for a newer version or for a torn write.

use bytes::{Buf, BufMut, Bytes};
use serde::{Deserialize, Serialize};

use crate::primitives::crc32c;

/// What the envelope adds to a payload.
pub const HEADER_SIZE: usize = 22;
const MAGIC: &[u8; 4] = b"KLAM";

/// A kind of file. Raise the version whenever its contents change shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub version: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredError {
    /// The bytes end early, as after a write that was cut short.
    #[error("the {name} data ends early")]
    Truncated { name: &'static str },
    #[error("the {name} data is damaged: {reason}")]
    Damaged { name: &'static str, reason: String },
    #[error("the {name} data has format version {found}, and this Klamm reads up to {supported}: run a newer Klamm")]
    Newer { name: &'static str, found: u16, supported: u16 },
}

impl StoredError {
    /// Whether the data is sound, and must be left alone for the release that wrote it.
    pub fn is_newer(&self) -> bool {
        matches!(self, Self::Newer { .. })
    }
}

/// The checked contents of one envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    name: &'static str,
    /// The version that it was written in, which may be older than the format's.
    pub version: u16,
    pub payload: &'a [u8],
}

impl<'a> Entry<'a> {
    /// The value that [`Format::seal`] was given.
    pub fn value<T: Deserialize<'a>>(&self) -> Result<T, StoredError> {
        match postcard::take_from_bytes(self.payload) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(damaged(self.name, "bytes follow its value")),
            Err(error) => Err(damaged(self.name, &format!("its value does not decode ({error})"))),
        }
    }

    /// The bytes that it takes on disk.
    pub fn size(&self) -> usize {
        HEADER_SIZE + self.payload.len()
    }
}

impl Format {
    /// # Panics
    /// If postcard cannot write the type, as with `#[serde(flatten)]`.
    pub fn seal<T: Serialize + ?Sized>(&self, value: &T) -> Bytes {
        let sealed = postcard::to_extend(value, vec![0; HEADER_SIZE]).expect("stored types suit postcard");
        self.fill_header(sealed)
    }

    pub fn seal_bytes(&self, payload: &[u8]) -> Bytes {
        self.fill_header([&[0; HEADER_SIZE], payload].concat())
    }

    /// The value of a file that is one envelope. To read an older version as its own type, use [`Self::open_bytes`].
    pub fn open<'a, T: Deserialize<'a>>(&self, file: &'a [u8]) -> Result<T, StoredError> {
        self.open_bytes(file)?.value()
    }

    /// The contents of a file that is one envelope.
    pub fn open_bytes<'a>(&self, file: &'a [u8]) -> Result<Entry<'a>, StoredError> {
        let entry = self.open_first(file)?;
        if entry.size() < file.len() {
            return Err(damaged(self.name, "bytes follow its end"));
        }
        Ok(entry)
    }

    /// The envelopes of an appended file, up to and including the first error.
    pub fn entries<'a>(&self, file: &'a [u8]) -> Entries<'a> {
        Entries { format: *self, file, position: 0, failed: false }
    }

    fn fill_header(&self, mut sealed: Vec<u8>) -> Bytes {
        let (header, payload) = sealed.split_at_mut(HEADER_SIZE);
        let (fields, checksum) = header.split_at_mut(HEADER_SIZE - 4);
        let mut out = &mut *fields;
        out.put_slice(MAGIC);
        out.put_u32(crc32c(self.name.as_bytes()));
        out.put_u16(self.version);
        out.put_u32(payload.len().try_into().expect("a stored value is smaller than 4 GiB"));
        out.put_u32(crc32c(payload));
        checksum.copy_from_slice(&crc32c(fields).to_be_bytes());
        sealed.into()
    }

    fn open_first<'a>(&self, bytes: &'a [u8]) -> Result<Entry<'a>, StoredError> {
        let name = self.name;
        if bytes.iter().zip(MAGIC).any(|(found, expected)| found != expected) {
            return Err(damaged(name, "it does not start as Klamm's files do"));
        }
        let (header, rest) = bytes.split_at_checked(HEADER_SIZE).ok_or(StoredError::Truncated { name })?;
        let mut fields = &header[MAGIC.len()..];
        let (kind, version, length, payload_crc) =
            (fields.get_u32(), fields.get_u16(), fields.get_u32(), fields.get_u32());
        if fields.get_u32() != crc32c(&header[..HEADER_SIZE - 4]) {
            return Err(damaged(name, "its header's checksum is wrong"));
        }
        if kind != crc32c(name.as_bytes()) {
            return Err(damaged(name, "it is another kind of file"));
        }
        if version > self.version {
            return Err(StoredError::Newer { name, found: version, supported: self.version });
        }
        let payload = rest.get(..length as usize).ok_or(StoredError::Truncated { name })?;
        if payload_crc != crc32c(payload) {
            return Err(damaged(name, "its checksum is wrong"));
        }
        Ok(Entry { name, version, payload })
    }
}

fn damaged(name: &'static str, reason: &str) -> StoredError {
    StoredError::Damaged { name, reason: reason.to_owned() }
}

/// See [`Format::entries`].
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    format: Format,
    file: &'a [u8],
    position: usize,
    failed: bool,
}

impl Entries<'_> {
    /// The end of the last sound entry: where to cut a torn tail.
    pub fn position(&self) -> usize {
        self.position
    }

    /// After an error, whether a sound entry lies further on. In a file that is synced after each entry, that tells
    /// damage in the middle from a torn tail.
    pub fn sound_entry_follows(&self) -> bool {
        (self.position + 1..self.file.len())
            .map(|start| &self.file[start..])
            .any(|rest| rest.starts_with(MAGIC) && self.format.open_first(rest).is_ok())
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<Entry<'a>, StoredError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed || self.position == self.file.len() {
            return None;
        }
        let entry = self.format.open_first(&self.file[self.position..]);
        match &entry {
            Ok(entry) => self.position += entry.size(),
            Err(_) => self.failed = true,
        }
        Some(entry)
    }
}
