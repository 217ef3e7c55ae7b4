//! A stream with TLS around it. It holds at most one read from the network, and one piece that is on its way out.

use std::future::poll_fn;
use std::io::{self, BufRead, ErrorKind, Write};
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes, BytesMut};
use parking_lot::Mutex;
use rustls::Connection;
use tokio::runtime::Handle;

use super::{failure, subject};
use crate::real::sending::{Attempt, SCRATCH_BYTES, Warmer, send_gathered};
use crate::tls::{Secured, TlsError};
use crate::{Address, Outgoing, Socket, Stream};

const READ_BYTES: usize = 32 << 10;

struct TlsSocket {
    stream: Stream,
    state: Mutex<State>,
}

struct State {
    connection: Connection,
    /// From the network, and not yet given to `connection`.
    arrived: BytesMut,
    sealed: Outgoing,
    /// So many bytes at the front of the writer's queue are in `sealed`. They stay there until that is sent, since a
    /// writer whose queue is empty would not come back.
    covered: usize,
    has_read: bool,
    warmer: Warmer,
}

pub(super) async fn shake_hands(
    mut connection: Connection,
    stream: Stream,
    runtime: Handle,
) -> Result<Secured, TlsError> {
    connection.set_buffer_limit(Some(SCRATCH_BYTES));
    let (arrived, sealed, warmer) = (BytesMut::new(), Outgoing::default(), Warmer::new(runtime));
    let state = State { connection, arrived, sealed, covered: 0, has_read: false, warmer };
    let mut socket = TlsSocket { stream, state: Mutex::new(state) };
    let state = socket.state.get_mut();
    poll_fn(|context| state.poll_handshake(context, &socket.stream)).await.map_err(|error| match error.kind() {
        ErrorKind::InvalidData | ErrorKind::PermissionDenied => TlsError::Refused(error.to_string()),
        _ => TlsError::Lost(error.to_string()),
    })?;
    let certificate = state.connection.peer_certificates().and_then(<[_]>::first);
    let unreadable = || TlsError::Refused("the subject of its certificate cannot be read".to_owned());
    let subject = certificate.map(|der| subject::of(der).ok_or_else(unreadable)).transpose()?;
    Ok(Secured { stream: Stream::new(socket), subject })
}

impl State {
    fn poll_handshake(&mut self, context: &mut Context<'_>, stream: &Stream) -> Poll<io::Result<()>> {
        loop {
            ready!(self.poll_flush(context, stream))?;
            if !self.connection.is_handshaking() {
                return Poll::Ready(Ok(()));
            }
            if !ready!(self.poll_receive(context, stream))? {
                return Poll::Ready(Err(io::Error::new(ErrorKind::UnexpectedEof, "the other side closed it")));
            }
        }
    }

    /// Moves what has been decrypted to `buffer`. `None` if there is nothing yet, and 0 at the end.
    fn take_plain(&mut self, buffer: &mut BytesMut) -> Option<usize> {
        let mut reader = self.connection.reader();
        let plain = reader.fill_buf().ok()?;
        let count = plain.len().min(buffer.capacity() - buffer.len());
        buffer.extend_from_slice(&plain[..count]);
        reader.consume(count);
        self.has_read = true;
        Some(count)
    }

    /// Gives `connection` more bytes. False if the peer has closed.
    fn poll_receive(&mut self, context: &mut Context<'_>, stream: &Stream) -> Poll<io::Result<bool>> {
        if self.arrived.is_empty() {
            self.arrived.reserve(READ_BYTES);
            if ready!(stream.poll_read(context, &mut self.arrived))? == 0 {
                return Poll::Ready(Ok(false));
            }
        }
        let taken = self.connection.read_tls(&mut &self.arrived[..])?;
        self.arrived.advance(taken);
        self.connection.process_new_packets().map_err(|error| {
            let is_refusal = matches!(error, rustls::Error::AlertReceived(_)) && !self.has_read;
            let kind = if is_refusal { ErrorKind::PermissionDenied } else { ErrorKind::InvalidData };
            io::Error::new(kind, failure::explain(&error))
        })?;
        Poll::Ready(Ok(taken > 0))
    }

    fn poll_flush(&mut self, context: &mut Context<'_>, stream: &Stream) -> Poll<io::Result<()>> {
        loop {
            if !self.sealed.is_empty() {
                ready!(stream.poll_write(context, &mut self.sealed))?;
            }
            if !self.connection.wants_write() {
                return Poll::Ready(Ok(()));
            }
            // Each record adds some 22 bytes to its 16 KiB.
            let mut records = Vec::with_capacity(self.covered + self.covered / 256 + 64);
            self.connection.write_tls(&mut records)?;
            self.sealed.push(Bytes::from(records));
        }
    }
}

impl Socket for TlsSocket {
    fn poll_read(&self, context: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        let (state, before) = (&mut *self.state.lock(), buffer.len());
        loop {
            match state.take_plain(buffer) {
                Some(0) => break,
                Some(_) if buffer.len() == buffer.capacity() => break,
                Some(_) => {}
                None if buffer.len() > before && state.arrived.is_empty() => break,
                // Frames have sizes, so an end without TLS's own notice cannot cut one short unseen.
                None if !ready!(state.poll_receive(context, &self.stream))? => break,
                None => {}
            }
        }
        Poll::Ready(Ok(buffer.len() - before))
    }

    fn poll_write(&self, context: &mut Context<'_>, outgoing: &mut Outgoing) -> Poll<io::Result<()>> {
        let state = &mut *self.state.lock();
        loop {
            ready!(state.poll_flush(context, &self.stream))?;
            outgoing.advance(std::mem::take(&mut state.covered));
            if outgoing.is_empty() {
                return Poll::Ready(Ok(()));
            }
            ready!(state.warmer.poll_idle(context))?;
            let (is_warm, mut writer) = (state.warmer.take_warmth(), state.connection.writer());
            match send_gathered(outgoing, is_warm, |_| false, |slices, _| writer.write_vectored(slices))? {
                Attempt::Sent(0) => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                Attempt::Sent(count) => state.covered = count,
                Attempt::Cold(range) => state.warmer.warm(range),
            }
        }
    }

    fn peer(&self) -> Address {
        self.stream.peer()
    }
}

impl Drop for TlsSocket {
    /// Tells the peer why the handshake failed, or that this is the end, if that needs no wait.
    fn drop(&mut self) {
        let state = self.state.get_mut();
        state.connection.send_close_notify();
        let _ = state.poll_flush(&mut Context::from_waker(Waker::noop()), &self.stream);
    }
}
