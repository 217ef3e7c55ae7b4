//! Loopback ports that stay free while their node is down.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the range that systems give to outgoing connections.
const CANDIDATES: Range<u16> = 10_000..30_000;

/// A free TCP port. It prints as `127.0.0.1:number`.
#[derive(Debug)]
pub struct Port {
    pub number: u16,
    /// Holding the UDP port of the same number keeps other runs from choosing this one.
    _claim: UdpSocket,
}

impl Port {
    pub fn free() -> Result<Self> {
        let random = RandomState::new();
        let claim = |attempt: u32| {
            let number = CANDIDATES.start + (random.hash_one(attempt) % CANDIDATES.len() as u64) as u16;
            let _claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok().map(|_| Self { number, _claim })
        };
        (0..1_000).find_map(claim).context("no free port on 127.0.0.1")
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "127.0.0.1:{}", self.number)
    }
}
