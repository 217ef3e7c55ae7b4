//! Cuts a byte stream into size-prefixed frames.
//!
//! The buffer grows with the bytes that have arrived, never with the size that a frame claims. A server's is charged to
//! its listener's [budget](crate::budget).

use std::io;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use klamm_host::Stream;

use crate::budget::{FREE_BYTES, Room};

const PREFIX_BYTES: usize = 4;
const SMALLEST_WINDOW: usize = 2 << 10;
/// Large enough to share a read among many batches, small enough to stay in a core's cache.
const LARGEST_WINDOW: usize = 256 << 10;
/// A buffer that one large frame has grown beyond this is given back.
const LARGEST_KEPT_BUFFER: usize = 4 << 20;
/// While it is charged, a buffer is reviewed this often.
pub(crate) const REVIEW_INTERVAL: Duration = Duration::from_secs(1);
/// For so many reviews a request may keep room that others wait for.
const MAX_STALLED_REVIEWS: u32 = 30;
/// For so many of them, its sender may send nothing.
const MAX_SILENT_REVIEWS: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrameError {
    #[error("closed by the other side")]
    Closed,
    #[error("closed in the middle of a frame")]
    CutShort,
    #[error("the other side speaks TLS, and this side does not; check the security protocol of both")]
    Tls,
    #[error("a frame claims to be {claimed} bytes long, and the limit is {limit}")]
    BadSize { claimed: i32, limit: usize },
    #[error("its request made others wait for memory for {:?}", REVIEW_INTERVAL * MAX_STALLED_REVIEWS)]
    Stalled,
    #[error("it sent no more of its request for {:?}, while others waited for memory", REVIEW_INTERVAL * MAX_SILENT_REVIEWS)]
    Silent,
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
    room: Room,
    /// The owner still has a frame, which keeps the allocation that it came in.
    pub(crate) is_lent: bool,
    /// The unfinished frame does not queue for room.
    pub(crate) is_urgent: bool,
    /// `None` if a frame was taken since the last.
    stalled_reviews: Option<u32>,
    silent_reviews: u32,
}

impl Frames {
    pub(crate) fn new(room: Room) -> Self {
        Self {
            buffer: BytesMut::new(),
            allocated: 0,
            window: SMALLEST_WINDOW,
            awaited: 0,
            room,
            is_lent: false,
            is_urgent: false,
            stalled_reviews: None,
            silent_reviews: 0,
        }
    }

    /// The next frame that has wholly arrived, without its prefix. `limit` is told the frame's first two bytes, which
    /// in a request are its API key, as soon as they are there.
    pub(crate) fn take(&mut self, limit: impl Fn(Option<i16>) -> usize) -> Result<Option<BytesMut>, FrameError> {
        self.awaited = 0;
        let Some((prefix, rest)) = self.buffer.split_first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
        let claimed = i32::from_be_bytes(*prefix);
        let limit = limit(rest.first_chunk().copied().map(i16::from_be_bytes));
        let size = usize::try_from(claimed).ok().filter(|&size| size <= limit);
        let size = size.ok_or_else(|| self.unless_tls(FrameError::BadSize { claimed, limit }))?;
        if rest.len() < size {
            self.awaited = PREFIX_BYTES + size;
            return Ok(None);
        }
        self.buffer.advance(PREFIX_BYTES);
        self.stalled_reviews = None;
        Ok(Some(self.buffer.split_to(size)))
    }

    /// The bytes that have arrived and not been taken.
    pub(crate) fn held(&self) -> usize {
        self.buffer.len()
    }

    /// The first two bytes of an unfinished frame that will need room.
    pub(crate) fn large_key(&self) -> Option<i16> {
        let key = self.buffer.get(PREFIX_BYTES..)?.first_chunk().filter(|_| self.awaited > FREE_BYTES)?;
        Some(i16::from_be_bytes(*key))
    }

    /// For an owner that will not read for a while.
    pub(crate) fn rest(&mut self) {
        self.room.stop_waiting();
        if self.buffer.is_empty() && !self.is_lent {
            self.give_back();
        }
    }

    /// Reads more bytes.
    pub(crate) fn poll_fill(&mut self, context: &mut Context<'_>, stream: &Stream) -> Poll<Result<(), FrameError>> {
        ready!(self.poll_make_room(context));
        self.room.stop_waiting();
        let room = self.spare();
        Poll::Ready(match ready!(stream.poll_read(context, &mut self.buffer))? {
            0 if self.buffer.is_empty() => Err(FrameError::Closed),
            0 => Err(self.unless_tls(FrameError::CutShort)),
            read => {
                self.silent_reviews = 0;
                if read == room && read >= self.window / 2 {
                    self.window = (self.window * 2).min(LARGEST_WINDOW);
                }
                Ok(())
            }
        })
    }

    /// The start of a TLS alert or handshake reads as a size of some 350 MB.
    fn unless_tls(&self, error: FrameError) -> FrameError {
        if matches!(self.buffer[..], [21 | 22, 3, ..]) { FrameError::Tls } else { error }
    }

    fn spare(&self) -> usize {
        self.buffer.capacity() - self.buffer.len()
    }

    /// Whether it must be [reviewed](Self::review).
    pub(crate) fn is_charged(&self) -> bool {
        self.room.is_charged()
    }

    /// Gives back a buffer that has gone unused. Unless the owner `is_reading`, silence is not the sender's fault.
    pub(crate) fn review(&mut self, is_reading: bool) -> Result<(), FrameError> {
        let is_in_the_way = self.room.is_wanted() && !self.room.is_waiting();
        self.silent_reviews = if is_in_the_way && is_reading && !self.is_lent { self.silent_reviews + 1 } else { 0 };
        match self.stalled_reviews {
            Some(_) if self.buffer.is_empty() && !self.is_lent => self.give_back(),
            _ if self.silent_reviews > MAX_SILENT_REVIEWS => return Err(FrameError::Silent),
            Some(MAX_STALLED_REVIEWS) if is_in_the_way => return Err(FrameError::Stalled),
            Some(count) if is_in_the_way => self.stalled_reviews = Some(count + 1),
            _ => self.stalled_reviews = Some(0),
        }
        Ok(())
    }

    fn give_back(&mut self) {
        (self.buffer, self.allocated, self.window) = (BytesMut::new(), 0, SMALLEST_WINDOW);
        self.room.shrink(0);
    }

    fn poll_make_room(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let held = self.buffer.len();
        if !self.is_lent {
            self.room.shrink(self.allocated);
            if held == 0 && (self.allocated > LARGEST_KEPT_BUFFER || self.room.overdraws() || self.room.is_wanted()) {
                self.give_back();
            }
        }
        let missing = self.awaited.saturating_sub(held);
        let wanted = missing.min(3 * held).max(self.window);
        let finishes_frame = missing > 0 && self.spare() >= missing;
        if self.spare() >= wanted / 2 || finishes_frame || self.buffer.try_reclaim(wanted) {
            return Poll::Ready(());
        }
        // What is charged for a frame that is lent cannot pay for another buffer too.
        let is_spent = self.is_lent && self.room.is_charged();
        let (ample, least) = (held + wanted + self.window / 2, self.least_useful_size());
        self.allocated = if !is_spent && !self.room.overdraws() && !self.room.is_waiting() && self.room.try_grow(ample)
        {
            ample
        } else if self.spare() > 0 {
            return Poll::Ready(());
        } else if is_spent && least > FREE_BYTES {
            return Poll::Pending;
        } else {
            ready!(self.room.poll_grow(context, least, self.is_urgent));
            least
        };
        let mut larger = BytesMut::with_capacity(self.allocated);
        larger.extend_from_slice(&self.buffer);
        self.buffer = larger;
        Poll::Ready(())
    }

    /// It never reaches past a large frame's end, so that all can be given back there. The last step is at least a
    /// fourfold one, which keeps the copy small.
    fn least_useful_size(&self) -> usize {
        let held = self.buffer.len();
        match self.awaited {
            _ if held <= FREE_BYTES - SMALLEST_WINDOW => FREE_BYTES,
            0 => held + SMALLEST_WINDOW,
            awaited if awaited <= 16 * held => awaited,
            _ => 4 * held,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(bytes: &[u8]) -> Frames {
        Frames { buffer: bytes.into(), ..Frames::new(Room::default()) }
    }

    #[test]
    fn a_claimed_size_allocates_nothing() {
        let mut frames = holding(&[6, 0, 0, 0, 0, 0]);
        assert!(frames.take(|_| 100 << 20).unwrap().is_none());
        assert!(frames.poll_make_room(&mut Context::from_waker(std::task::Waker::noop())).is_ready());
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
