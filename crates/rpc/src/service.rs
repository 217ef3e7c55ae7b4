//! What a server asks of the code that knows what requests mean.

use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use klamm_host::Outgoing;
use klamm_host::tls::Tls;
use klamm_wire::sasl::scram::{Credential, Hash};

use crate::{Incoming, Refusal};

/// What answers the requests of one connection.
pub trait Service: Send + 'static {
    /// An error closes the connection.
    fn handle(&mut self, request: Incoming) -> Result<Reply, Refusal>;

    /// A limit for one API, where it is below [`Limits::max_frame_bytes`](crate::Limits::max_frame_bytes).
    fn max_frame_bytes(&self, _key: i16) -> usize {
        usize::MAX
    }

    /// Whether a request of this API may start while earlier ones are [`Reply::Settling`].
    fn overlaps(&self, _key: i16) -> bool {
        false
    }

    /// Whether a large request of this API goes ahead of those that wait for memory.
    fn is_urgent(&self, _key: i16) -> bool {
        false
    }

    /// While this is pending the connection is muted (KIP-219): no request starts, and nothing more is read.
    fn poll_unmuted(&mut self, _context: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// A request has arrived that must wait for the reply in progress.
    fn request_is_queued(&mut self) {}

    /// The connection is being closed because of what the peer sent.
    fn refused(&mut self, _refusal: &Refusal) {}

    /// What the connection starts with, before any frame.
    fn tls(&self) -> Option<&Tls> {
        None
    }

    /// The peer has shown a trusted certificate. An error closes the connection.
    fn certified(&mut self, _subject: &str) -> Result<(), Refusal> {
        Ok(())
    }

    /// What a [`Gate`](crate::Gate) holds a login with SCRAM against.
    fn scram_credential(&self, _user: &str, _hash: Hash) -> Option<Credential> {
        None
    }

    /// A [`Gate`](crate::Gate) has let the peer in as `user`.
    fn logged_in(&mut self, _user: &str) {}

    /// While this holds, the connection lasts for at most [`LOGIN_TIME`](crate::LOGIN_TIME).
    fn awaits_login(&self) -> bool {
        false
    }

    /// Whether the next frame has no header.
    fn awaits_bare_frame(&self) -> bool {
        false
    }
}

pub enum Reply {
    /// The request has no reply.
    Nothing,
    Now(Outgoing),
    /// The request is still being carried out. The future is dropped if the connection closes.
    Later(BoxFuture<'static, Result<Outgoing, Refusal>>),
    /// The request has had its whole effect, and only waits to learn the outcome.
    Settling(BoxFuture<'static, Result<Outgoing, Refusal>>),
    /// The connection is closed behind this reply, and no other request starts.
    Last(BoxFuture<'static, Outgoing>, Refusal),
}

impl Reply {
    pub fn later(reply: impl Future<Output = Result<Outgoing, Refusal>> + Send + 'static) -> Self {
        Self::Later(Box::pin(reply))
    }
}
