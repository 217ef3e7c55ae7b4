//! What waits to be sent on a stream: shared buffers and ranges of files, so that nothing is copied on the way.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::{Buf, Bytes};

use crate::File;

/// A stretch of a file's life in which its bytes keep their meaning. The owner ends it when it truncates.
#[derive(Clone, Debug, Default)]
pub struct Generation(Arc<AtomicBool>);

impl Generation {
    pub fn end(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Bytes of a file that are read only when they are sent. The range keeps its file open.
#[derive(Clone)]
pub struct FileRange {
    pub file: File,
    pub position: u64,
    pub length: usize,
    pub generation: Generation,
}

impl FileRange {
    /// Fails if the file was truncated after the range was chosen.
    pub fn check(&self) -> io::Result<()> {
        if self.generation.has_ended() {
            return Err(io::Error::other("the file was truncated while a part of it was being read"));
        }
        Ok(())
    }

    /// See [`FileHandle::prefetch`](crate::FileHandle::prefetch).
    pub fn prefetch(&self) {
        self.file.prefetch(self.position, self.length);
    }

    /// Copies the range into memory.
    pub fn read(&self) -> io::Result<Bytes> {
        let mut bytes = vec![0; self.length];
        let outcome = self.file.read_at(self.position, &mut bytes);
        self.check().and(outcome).map(|()| bytes.into())
    }
}

impl std::fmt::Debug for FileRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes at {}", self.length, self.position)
    }
}

#[derive(Clone, Debug)]
pub enum Chunk {
    Bytes(Bytes),
    File(FileRange),
}

impl Chunk {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::File(range) => range.length,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl From<Bytes> for Chunk {
    fn from(bytes: Bytes) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<FileRange> for Chunk {
    fn from(range: FileRange) -> Self {
        Self::File(range)
    }
}

/// A queue of chunks, none of them empty.
#[derive(Debug, Default)]
pub struct Outgoing {
    chunks: VecDeque<Chunk>,
    length: usize,
}

impl Outgoing {
    pub fn push(&mut self, chunk: impl Into<Chunk>) {
        let chunk = chunk.into();
        if !chunk.is_empty() {
            self.length += chunk.len();
            self.chunks.push_back(chunk);
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.take_from(&mut other);
    }

    /// Leaves `other` empty, with its memory.
    pub fn take_from(&mut self, other: &mut Self) {
        self.length += std::mem::take(&mut other.length);
        self.chunks.append(&mut other.chunks);
    }

    /// The number of bytes still to send.
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn chunks(&self) -> impl ExactSizeIterator<Item = &Chunk> {
        self.chunks.iter()
    }

    /// Forgets the first `sent` bytes.
    pub fn advance(&mut self, mut sent: usize) {
        self.length -= sent;
        while let Some(whole) = self.chunks.pop_front_if(|chunk| chunk.len() <= sent) {
            sent -= whole.len();
        }
        match self.chunks.front_mut() {
            Some(Chunk::Bytes(bytes)) => bytes.advance(sent),
            Some(Chunk::File(range)) => {
                range.position += sent as u64;
                range.length -= sent;
            }
            None => {}
        }
    }
}

impl From<Bytes> for Outgoing {
    fn from(bytes: Bytes) -> Self {
        let mut outgoing = Self::default();
        outgoing.push(bytes);
        outgoing
    }
}
