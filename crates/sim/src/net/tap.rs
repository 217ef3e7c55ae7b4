//! What an observer of the network sees. Watching changes nothing.

use bytes::Bytes;
use klamm_host::{Address, Instant};

/// Names a connection. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// The end that connected.
    Client = 0,
    /// The end that accepted.
    Server = 1,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// One thing that happened on a connection. `Opened` comes first, and `Closed` last.
#[derive(Clone, Copy, Debug)]
pub enum Traffic<'a> {
    /// The server's kernel took the connection. The hosts are the names of the machines.
    Opened { client: &'a Address, server: &'a Address },
    /// A process wrote these bytes.
    Sent { from: Side, bytes: &'a Bytes },
    /// The process at the other end has read these bytes.
    Delivered { from: Side, bytes: &'a Bytes },
    /// Both ends have let go.
    Closed,
}

pub(crate) type Tap = Box<dyn FnMut(Instant, ConnectionId, Traffic<'_>) + Send>;
