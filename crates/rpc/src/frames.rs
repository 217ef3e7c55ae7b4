//! Cuts a byte stream into size-prefixed frames.
//!
//! The buffer grows with the bytes that have arrived, never with the size that a frame claims.

use std::io;
use std::task::{Context, Poll};

use bytes::{Buf, BytesMut};
use klamm_host::Stream;

const PREFIX_BYTES: usize = 4;
const SMALLEST_WINDOW: usize = 2 << 10;
/// Large enough to share a read among many batches, small enough to stay in a core's cache.
const LARGEST_WINDOW: usize = 256 << 10;
/// A buffer that one large frame has grown beyond this is given back.
const LARGEST_KEPT_BUFFER: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrameError {
    #[error("closed by the other side")]
    Closed,
    #[error("closed in the middle of a frame")]
    CutShort,
    #[error("a frame claims to be {claimed} bytes long, and the limit is {limit}")]
    BadSize { claimed: i32, limit: usize },
    #[error("{0}")]
    Io(#[from] io::Error),
}

pub(crate) struct Frames {
    buffer: BytesMut,
    /// The size of the allocation behind `buffer`.
    allocated: usize,
    /// How much to offer to a read. It doubles whenever a read fills it.
    window: usize,
    /// The size of the unfinished frame, with its prefix, if that is known.
    awaited: usize,
}

impl Frames {
    pub(crate) fn new() -> Self {
        Self { buffer: BytesMut::new(), allocated: 0, window: SMALLEST_WINDOW, awaited: 0 }
    }

    /// The next frame that has wholly arrived, without its prefix. `limit` is told the frame's first two bytes, which
    /// in a request are its API key, as soon as they are there.
    pub(crate) fn take(&mut self, limit: impl Fn(Option<i16>) -> usize) -> Result<Option<BytesMut>, FrameError> {
        self.awaited = 0;
        let Some((prefix, rest)) = self.buffer.split_first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
        let claimed = i32::from_be_bytes(*prefix);
        let limit = limit(rest.first_chunk().copied().map(i16::from_be_bytes));
        let size = usize::try_from(claimed).ok().filter(|&size| size <= limit);
        let size = size.ok_or(FrameError::BadSize { claimed, limit })?;
        if rest.len() < size {
            self.awaited = PREFIX_BYTES + size;
            return Ok(None);
        }
        self.buffer.advance(PREFIX_BYTES);
        Ok(Some(self.buffer.split_to(size)))
    }

    /// The bytes that have arrived and not been taken.
    pub(crate) fn held(&self) -> usize {
        self.buffer.len()
    }

    /// Reads more bytes.
    pub(crate) fn poll_fill(&mut self, context: &mut Context<'_>, stream: &Stream) -> Poll<Result<(), FrameError>> {
        self.make_room();
        let room = self.spare();
        Poll::Ready(match std::task::ready!(stream.poll_read(context, &mut self.buffer))? {
            0 if self.buffer.is_empty() => Err(FrameError::Closed),
            0 => Err(FrameError::CutShort),
            read => {
                if read == room && read >= self.window / 2 {
                    self.window = (self.window * 2).min(LARGEST_WINDOW);
                }
                Ok(())
            }
        })
    }

    fn spare(&self) -> usize {
        self.buffer.capacity() - self.buffer.len()
    }

    fn make_room(&mut self) {
        let held = self.buffer.len();
        let missing = self.awaited.saturating_sub(held);
        if held == 0 && self.allocated > LARGEST_KEPT_BUFFER {
            (self.buffer, self.allocated) = (BytesMut::new(), 0);
        }
        let wanted = missing.min(3 * held).max(self.window);
        let finishes_frame = missing > 0 && self.spare() >= missing;
        if self.spare() >= wanted / 2 || finishes_frame || self.buffer.try_reclaim(wanted) {
            return;
        }
        self.allocated = held + wanted + self.window / 2;
        let mut larger = BytesMut::with_capacity(self.allocated);
        larger.extend_from_slice(&self.buffer);
        self.buffer = larger;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(bytes: &[u8]) -> Frames {
        Frames { buffer: bytes.into(), ..Frames::new() }
    }

    #[test]
    fn a_claimed_size_allocates_nothing() {
        let mut frames = holding(&[6, 0, 0, 0, 0, 0]);
        assert!(frames.take(|_| 100 << 20).unwrap().is_none());
        frames.make_room();
        assert!(frames.buffer.capacity() < 2 * SMALLEST_WINDOW);
    }

    #[test]
    fn the_limit_of_an_api_applies_before_its_body_arrives() {
        let limit = |key| if key == Some(3) { 10 } else { 100 };
        assert!(holding(&[0, 0, 0, 11, 0]).take(limit).unwrap().is_none());
        assert!(matches!(holding(&[0, 0, 0, 11, 0, 3]).take(limit), Err(FrameError::BadSize { limit: 10, .. })));
        assert!(matches!(holding(&[255; 4]).take(limit), Err(FrameError::BadSize { claimed: -1, .. })));
    }
}
