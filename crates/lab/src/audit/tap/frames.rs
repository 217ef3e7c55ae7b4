//! Cuts a byte stream into frames, and copies only those that are wanted.

use bytes::{Buf, BytesMut};
use klamm_wire::frame::SIZE_BYTES;

/// More than any broker accepts. A stream that claims a larger frame is no longer followed.
const LARGEST_FRAME: usize = 256 << 20;
/// Most are no larger, and then cost one allocation.
const USUAL_FRAME: usize = 512;

pub(super) enum Piece<'a> {
    /// The first bytes of a frame. The answer says whether the whole of it is wanted.
    Head(&'a [u8]),
    Whole(BytesMut),
}

/// `HEAD` bytes of each frame, after its size, tell whether it is wanted. No valid frame is shorter.
#[derive(Default)]
pub(super) struct Frames<const HEAD: usize> {
    buffer: BytesMut,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Head,
    /// This many more bytes.
    Keeping(usize),
    Skipping(usize),
    Garbled,
}

impl<const HEAD: usize> Frames<HEAD> {
    pub fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(Piece<'_>) -> bool) {
        loop {
            let wanted = match self.state {
                State::Head => SIZE_BYTES + HEAD - self.buffer.len(),
                State::Keeping(left) | State::Skipping(left) => left,
                State::Garbled => return,
            };
            let part;
            (part, bytes) = bytes.split_at(wanted.min(bytes.len()));
            if let State::Keeping(left) | State::Skipping(left) = &mut self.state {
                *left -= part.len();
            }
            if !matches!(self.state, State::Skipping(_)) {
                if self.buffer.capacity() == 0 {
                    self.buffer = BytesMut::with_capacity(USUAL_FRAME);
                }
                self.buffer.extend_from_slice(part);
            }
            if part.len() < wanted {
                return;
            }
            self.state = match self.state {
                State::Head => match self.buffer.get_u32() as usize {
                    size if !(HEAD..=LARGEST_FRAME).contains(&size) => State::Garbled,
                    size if take(Piece::Head(&self.buffer)) => State::Keeping(size - HEAD),
                    size => State::Skipping(size - HEAD),
                },
                State::Keeping(_) => {
                    take(Piece::Whole(std::mem::take(&mut self.buffer)));
                    State::Head
                }
                State::Skipping(_) | State::Garbled => {
                    self.buffer.clear();
                    State::Head
                }
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wanted_frames_come_out_whole_however_the_stream_is_cut() {
        let stream = b"\0\0\0\x03y12\0\0\0\x04n345\0\0\0\x01y\0\0\0\x01n\0\0\0\x02y6\xff\0\0\0y\0\0\0\x01y";
        for size in 1..=stream.len() {
            let (mut frames, mut whole) = (Frames::<1>::default(), Vec::new());
            for chunk in stream.chunks(size) {
                frames.feed(chunk, |piece| match piece {
                    Piece::Head(head) => head == b"y",
                    Piece::Whole(frame) => {
                        whole.push(frame);
                        true
                    }
                });
            }
            assert_eq!(whole, ["y12", "y", "y6"], "in chunks of {size}");
        }
    }
}
