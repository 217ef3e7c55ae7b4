//! Sending buffers and file ranges with few system calls, and without waiting for a disk.
//!
//! A large range goes from the page cache to the socket. A small one is cheaper to read, because it then leaves in
//! one call and one packet with the buffers around it. A range that is not cached is first read on the blocking pool.

use std::cell::RefCell;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::net::{SendAncillaryBuffer, SendFlags, sendmsg};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::page_cache::{self, MORE_FOLLOWS};
use crate::{Chunk, FileRange, Outgoing};

const SMALL_RANGE_BYTES: usize = 16 * 1024;
/// The most of a large range that is probed, warmed and sent in one go.
const PIECE_BYTES: usize = 1024 * 1024;
pub(super) const SCRATCH_BYTES: usize = 128 * 1024;
const SLICES_PER_CALL: usize = 128;

thread_local!(static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

pub(super) enum Attempt {
    Sent(usize),
    /// The first chunk is not in the page cache.
    Cold(FileRange),
}

/// Brings a range into the page cache, on the blocking pool.
pub(super) struct Warmer {
    runtime: Handle,
    warming: Option<JoinHandle<()>>,
    is_warm: bool,
}

impl Warmer {
    pub fn new(runtime: Handle) -> Self {
        Self { runtime, warming: None, is_warm: false }
    }

    pub fn warm(&mut self, range: FileRange) {
        self.warming = Some(self.runtime.spawn_blocking(move || range.prefetch()));
    }

    pub fn poll_idle(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(warming) = &mut self.warming {
            let outcome = ready!(Pin::new(warming).poll(context));
            (self.warming, self.is_warm) = (None, true);
            outcome?;
        }
        Poll::Ready(Ok(()))
    }

    /// Whether the next range was just read. It is not probed again, so that memory pressure cannot stop all progress.
    pub fn take_warmth(&mut self) -> bool {
        std::mem::take(&mut self.is_warm)
    }
}

pub(super) fn poll_send(
    context: &mut Context<'_>,
    socket: &TcpStream,
    warmer: &mut Warmer,
    outgoing: &mut Outgoing,
) -> Poll<io::Result<()>> {
    while !outgoing.is_empty() {
        ready!(warmer.poll_idle(context))?;
        ready!(socket.poll_write_ready(context))?;
        let is_warm = warmer.take_warmth();
        match socket.try_io(Interest::WRITABLE, || attempt(socket, outgoing, is_warm)) {
            Ok(Attempt::Sent(0)) => return Poll::Ready(Err(ErrorKind::UnexpectedEof.into())),
            Ok(Attempt::Sent(count)) => outgoing.advance(count),
            Ok(Attempt::Cold(range)) => warmer.warm(range),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Poll::Ready(Err(error)),
        }
    }
    Poll::Ready(Ok(()))
}

fn goes_directly(range: &FileRange) -> bool {
    range.length > SMALL_RANGE_BYTES && page_cache::can_send_directly(&range.file)
}

fn first_piece(range: &FileRange) -> FileRange {
    FileRange { length: range.length.min(PIECE_BYTES), ..range.clone() }
}

fn attempt(socket: &TcpStream, outgoing: &Outgoing, is_warm: bool) -> io::Result<Attempt> {
    match outgoing.chunks().next() {
        Some(Chunk::File(range)) if goes_directly(range) => send_large(socket, range, is_warm),
        _ => send_gathered(outgoing, is_warm, goes_directly, |slices, length| {
            let flags = if length < outgoing.len() { MORE_FOLLOWS } else { SendFlags::empty() };
            Ok(sendmsg(socket, slices, &mut SendAncillaryBuffer::default(), flags)?)
        }),
    }
}

fn send_large(socket: &TcpStream, range: &FileRange, is_warm: bool) -> io::Result<Attempt> {
    range.check()?;
    let length = range.length.min(PIECE_BYTES);
    // Pages come and go in runs, so the two ends speak for the middle.
    let is_cached = |offset: usize| page_cache::read_unless_cold(&range.file, range.position + offset as u64, &mut [0]);
    if !(is_warm || is_cached(0)? && is_cached(length - 1)?) {
        return Ok(Attempt::Cold(first_piece(range)));
    }
    let count = page_cache::send_directly(socket, &range.file, range.position, length)?;
    // A truncation during the call must fail the write before the rest of the reply completes it.
    range.check().map(|()| Attempt::Sent(count))
}

/// Gives `send` the buffers and ranges at the front, and their length, up to the first range that `goes_directly`.
pub(super) fn send_gathered(
    outgoing: &Outgoing,
    is_warm: bool,
    goes_directly: fn(&FileRange) -> bool,
    send: impl FnOnce(&[IoSlice<'_>], usize) -> io::Result<usize>,
) -> io::Result<Attempt> {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.resize(SCRATCH_BYTES, 0);
        gather_into(scratch, outgoing, is_warm, goes_directly, send)
    })
}

fn gather_into(
    mut scratch: &mut [u8],
    outgoing: &Outgoing,
    is_warm: bool,
    goes_directly: fn(&FileRange) -> bool,
    send: impl FnOnce(&[IoSlice<'_>], usize) -> io::Result<usize>,
) -> io::Result<Attempt> {
    let mut slices = [IoSlice::new(&[]); SLICES_PER_CALL];
    let (mut count, mut length) = (0, 0);
    for chunk in outgoing.chunks().take(SLICES_PER_CALL) {
        let bytes: &[u8] = match chunk {
            Chunk::Bytes(bytes) => bytes,
            Chunk::File(range) if goes_directly(range) || scratch.is_empty() => break,
            Chunk::File(range) => {
                let (copy, rest) = scratch.split_at_mut(range.length.min(scratch.len()));
                scratch = rest;
                let outcome = match count {
                    0 if is_warm => range.file.read_at(range.position, copy).map(|()| true),
                    _ => page_cache::read_unless_cold(&range.file, range.position, copy),
                };
                match range.check().and(outcome)? {
                    true => copy,
                    false if count == 0 => return Ok(Attempt::Cold(first_piece(range))),
                    false => break,
                }
            }
        };
        slices[count] = IoSlice::new(bytes);
        (count, length) = (count + 1, length + bytes.len());
        if bytes.len() < chunk.len() {
            break;
        }
    }
    send(&slices[..count], length).map(Attempt::Sent)
}
