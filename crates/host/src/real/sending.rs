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
const SCRATCH_BYTES: usize = 128 * 1024;
const SLICES_PER_CALL: usize = 128;

thread_local!(static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

enum Attempt {
    Sent(usize),
    /// The first chunk is not in the page cache.
    Cold(FileRange),
}

pub(super) struct Sender {
    runtime: Handle,
    warming: Option<JoinHandle<()>>,
    /// The next range was just read. It is not probed again, so that memory pressure cannot stop all progress.
    is_warm: bool,
}

impl Sender {
    pub fn new(runtime: Handle) -> Self {
        Self { runtime, warming: None, is_warm: false }
    }

    pub fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        socket: &TcpStream,
        outgoing: &mut Outgoing,
    ) -> Poll<io::Result<()>> {
        while !outgoing.is_empty() {
            if let Some(warming) = &mut self.warming {
                let outcome = ready!(Pin::new(warming).poll(context));
                (self.warming, self.is_warm) = (None, true);
                outcome?;
            }
            ready!(socket.poll_write_ready(context))?;
            let is_warm = std::mem::take(&mut self.is_warm);
            match socket.try_io(Interest::WRITABLE, || attempt(socket, outgoing, is_warm)) {
                Ok(Attempt::Sent(0)) => return Poll::Ready(Err(ErrorKind::UnexpectedEof.into())),
                Ok(Attempt::Sent(count)) => outgoing.advance(count),
                Ok(Attempt::Cold(range)) => {
                    self.warming = Some(self.runtime.spawn_blocking(move || range.prefetch()));
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
        Poll::Ready(Ok(()))
    }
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
        _ => SCRATCH.with_borrow_mut(|scratch| {
            if scratch.is_empty() {
                *scratch = vec![0; SCRATCH_BYTES];
            }
            send_gathered(socket, outgoing, scratch, is_warm)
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

/// Sends the buffers and small ranges at the front in one call.
fn send_gathered(
    socket: &TcpStream,
    outgoing: &Outgoing,
    mut scratch: &mut [u8],
    is_warm: bool,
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
    let flags = if length < outgoing.len() { MORE_FOLLOWS } else { SendFlags::empty() };
    Ok(Attempt::Sent(sendmsg(socket, &slices[..count], &mut SendAncillaryBuffer::default(), flags)?))
}
