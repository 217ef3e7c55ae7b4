//! A host's [`Stream`], as hyper reads and writes it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use hyper::rt::{Read, ReadBufCursor, Write};
use klamm_host::{Outgoing, Stream};

const READ_BYTES: usize = 16 * 1024;

pub(crate) struct Socket {
    stream: Stream,
    /// Every read has all of it, since how much a read takes is part of a simulation's trace.
    received: BytesMut,
    handed_over: usize,
    unsent: Outgoing,
}

impl Socket {
    pub fn new(stream: Stream) -> Self {
        Self { stream, received: BytesMut::with_capacity(READ_BYTES), handed_over: 0, unsent: Outgoing::default() }
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.unsent.is_empty() { Poll::Ready(Ok(())) } else { self.stream.poll_write(context, &mut self.unsent) }
    }
}

impl Read for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, mut out: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.handed_over == this.received.len() {
            this.received.clear();
            this.handed_over = 0;
            ready!(this.stream.poll_read(context, &mut this.received))?;
        }
        let rest = &this.received[this.handed_over..];
        let count = rest.len().min(out.remaining());
        out.put_slice(&rest[..count]);
        this.handed_over += count;
        Poll::Ready(Ok(()))
    }
}

impl Write for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.poll_send(context))?;
        self.unsent.push(Bytes::copy_from_slice(bytes));
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send(context)
    }
}
