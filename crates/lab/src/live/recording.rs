//! The file that a live run is saved in. It is written as the run goes, so any whole entry may be its last.
//!
//! ```text
//! file  = "KLAMMRUN" version:u32 frame(Header) frame(Stamp, Entry)*
//! frame = length:u32 crc(length):u32 payload crc(payload):u32
//! ```
//!
//! Numbers are little-endian, checksums CRC-32C and payloads postcard. The length has a checksum of its own, so that
//! damage to it is not taken for a file that was cut short.

use std::io::{self, Read, Write};

use crc_fast::CrcAlgorithm;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Input, Session, Setup, Stamp};

const MAGIC: &[u8; 8] = b"KLAMMRUN";
const VERSION: u32 = 2;
/// More than a scenario, a testimony or a chunk of a connection takes.
const FRAME_BYTES: u32 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordingHeader {
    /// Names the program that made it. Only the same one is sure to repeat the run.
    pub build: String,
    pub setup: Setup,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Entry {
    Input(Input),
    /// The trace hash so far.
    Checkpoint(u64),
    /// The last trace hash.
    End(u64),
}

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("it is not a recording; `klamm lab --save FILE` makes one")]
    Foreign,
    #[error("it has format {0} and this build reads {VERSION}; replay it with the build that made it")]
    Version(u32),
    #[error("it ends before its run begins")]
    Empty,
    #[error("it is damaged in the entry at byte {0}; copy it again, as a binary file")]
    Damaged(u64),
    #[error("its lab does not start: {0}")]
    Setup(#[from] crate::LabError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Writes a recording. After an error it must not be used again.
pub struct Recorder<W> {
    output: W,
}

impl<W: Write> Recorder<W> {
    pub fn new(mut output: W, header: &RecordingHeader) -> io::Result<Self> {
        output.write_all(MAGIC)?;
        output.write_all(&VERSION.to_le_bytes())?;
        let mut recorder = Self { output };
        recorder.write(header)?;
        Ok(recorder)
    }

    /// Call it just before the session is given the input.
    pub fn input(&mut self, session: &Session, input: &Input) -> io::Result<()> {
        self.input_at(session.stamp(), input)
    }

    /// For an input that was given at `stamp`, since the last entry.
    pub fn input_at(&mut self, stamp: Stamp, input: &Input) -> io::Result<()> {
        self.write(&(stamp, Entry::Input(input.clone())))
    }

    /// Lets a replay tell whether it has kept to the run so far.
    pub fn checkpoint(&mut self, session: &Session) -> io::Result<()> {
        self.write(&(session.stamp(), Entry::Checkpoint(session.cluster().sim().trace_hash())))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    pub fn finish(mut self, session: &Session) -> io::Result<W> {
        self.write(&(session.stamp(), Entry::End(session.cluster().sim().trace_hash())))?;
        self.flush()?;
        Ok(self.output)
    }

    fn write(&mut self, value: &impl Serialize) -> io::Result<()> {
        let payload = postcard::to_stdvec(value).map_err(io::Error::other)?;
        let length = u32::try_from(payload.len()).ok().filter(|length| *length <= FRAME_BYTES);
        let length = length.ok_or_else(|| io::Error::other("an entry is too large"))?.to_le_bytes();
        [&length[..], &checksum(&length), &payload, &checksum(&payload)]
            .into_iter()
            .try_for_each(|part| self.output.write_all(part))
    }
}

/// Whether a file that begins like this is meant to be a recording. Eight bytes tell.
pub fn is_recording(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

pub(super) struct Reader<R> {
    input: R,
    position: u64,
}

impl<R: Read> Reader<R> {
    pub fn open(input: R) -> Result<(Self, RecordingHeader), RecordingError> {
        let mut reader = Self { input, position: 0 };
        if !reader.take(MAGIC.len() as u32)?.is_some_and(|start| is_recording(&start)) {
            return Err(RecordingError::Foreign);
        }
        match number(&reader.take(4)?.ok_or(RecordingError::Empty)?) {
            VERSION => {}
            other => return Err(RecordingError::Version(other)),
        }
        let header = reader.next()?.ok_or(RecordingError::Empty)?;
        Ok((reader, header))
    }

    /// `None` after the last whole entry.
    pub fn entry(&mut self) -> Result<Option<(Stamp, Entry)>, RecordingError> {
        self.next()
    }

    /// Fails if anything follows.
    pub fn end(&mut self) -> Result<(), RecordingError> {
        let position = self.position;
        self.take(1)?.map_or(Ok(()), |_| Err(RecordingError::Damaged(position)))
    }

    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, RecordingError> {
        let damaged = RecordingError::Damaged(self.position);
        let Some(prefix) = self.take(8)? else { return Ok(None) };
        let length = number(&prefix);
        if prefix[4..] != checksum(&prefix[..4]) || length > FRAME_BYTES {
            return Err(damaged);
        }
        let Some(rest) = self.take(length + 4)? else { return Ok(None) };
        let (payload, sum) = rest.split_at(length as usize);
        if sum != checksum(payload) {
            return Err(damaged);
        }
        postcard::from_bytes(payload).map(Some).map_err(|_| damaged)
    }

    /// `None` if fewer are left.
    fn take(&mut self, count: u32) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        self.position += self.input.by_ref().take(count.into()).read_to_end(&mut bytes)? as u64;
        Ok((bytes.len() == count as usize).then_some(bytes))
    }
}

fn number(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(*bytes.first_chunk().expect("four bytes were read"))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32).to_le_bytes()
}

/// A name for [`RecordingHeader::build`], from a program's version and its bytes.
pub fn build_identity(version: &str, mut program: impl Read) -> io::Result<String> {
    let mut digest = crc_fast::Digest::new(CrcAlgorithm::Crc64Nvme);
    io::copy(&mut program, &mut digest)?;
    Ok(format!("{version}+{:016x}", digest.finalize()))
}
