//! Ordered byte streams between hosts.

use std::future::poll_fn;
use std::str::FromStr;
use std::task::{Context, Poll};
use std::{fmt, io};

use bytes::BytesMut;
use serde::{Deserialize, Serialize};

use crate::Outgoing;

/// A host name or IP address, and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    /// An IPv6 address has no brackets here.
    pub host: String,
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not of the form host:port")]
pub struct InvalidAddress(String);

impl Address {
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let invalid = || InvalidAddress(text.to_owned());
        let (host, port) = text.rsplit_once(':').ok_or_else(invalid)?;
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        if !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:%".contains(c)) {
            return Err(invalid());
        }
        Ok(Self::new(host, port.parse().map_err(|_| invalid())?))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// A machine's side of a [`Stream`]. At most one task reads, and one writes.
pub trait Socket: Send + Sync {
    /// Appends to `buffer`, within the spare capacity that it must have. Zero bytes means that the peer has closed.
    fn poll_read(&self, context: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>>;
    /// Sends from the front of `outgoing` until it is empty. A stale [`FileRange`](crate::FileRange) is an error.
    fn poll_write(&self, context: &mut Context<'_>, outgoing: &mut Outgoing) -> Poll<io::Result<()>>;
    fn peer(&self) -> Address;
}

/// One connection. Dropping it closes it.
pub struct Stream(Box<dyn Socket>);

impl Stream {
    pub fn new(socket: impl Socket + 'static) -> Self {
        Self(Box::new(socket))
    }

    /// See [`Socket::poll_read`]. Dropping the future loses nothing.
    pub async fn read(&self, buffer: &mut BytesMut) -> io::Result<usize> {
        poll_fn(|context| self.poll_read(context, buffer)).await
    }

    /// Sends all of `outgoing`. If the future is dropped, `outgoing` holds what was not sent.
    pub async fn write(&self, outgoing: &mut Outgoing) -> io::Result<()> {
        poll_fn(|context| self.poll_write(context, outgoing)).await
    }

    pub fn poll_read(&self, context: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        assert!(buffer.capacity() > buffer.len(), "a read needs room");
        self.0.poll_read(context, buffer)
    }

    pub fn poll_write(&self, context: &mut Context<'_>, outgoing: &mut Outgoing) -> Poll<io::Result<()>> {
        self.0.poll_write(context, outgoing)
    }

    pub fn peer(&self) -> Address {
        self.0.peer()
    }
}

/// A machine's side of a [`Listener`].
pub trait Acceptor: Send + Sync {
    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<io::Result<Stream>>;
    fn address(&self) -> Address;
}

/// A bound port. Connections queue until they are accepted; dropping the listener refuses new ones.
pub struct Listener(Box<dyn Acceptor>);

impl Listener {
    pub fn new(acceptor: impl Acceptor + 'static) -> Self {
        Self(Box::new(acceptor))
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        poll_fn(|context| self.0.poll_accept(context)).await
    }

    pub fn address(&self) -> Address {
        self.0.address()
    }
}
