//! Real TCP connections.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use parking_lot::Mutex;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::runtime::Handle;

use super::sending::{self, Warmer};
use crate::{Acceptor, Address, Listener, Outgoing, Socket, Stream};

/// The kernel lowers this to its own limit.
const BACKLOG: u32 = 4096;

pub(super) async fn listen(address: Address) -> io::Result<Listener> {
    let mut candidates: Vec<SocketAddr> = if address.host.is_empty() {
        vec![(Ipv6Addr::UNSPECIFIED, address.port).into(), (Ipv4Addr::UNSPECIFIED, address.port).into()]
    } else {
        let mut found: Vec<_> = lookup_host((address.host.as_str(), address.port)).await?.collect();
        // Java binds `localhost` to 127.0.0.1, which is where its clients look.
        found.sort_by_key(SocketAddr::is_ipv6);
        found
    };
    let last = candidates.pop().ok_or(ErrorKind::AddrNotAvailable)?;
    // A taken port is an answer. Any other failure may only mean that this kind of address is not in use here.
    let is_answer = |outcome: &io::Result<_>| outcome.as_ref().err().is_none_or(|e| e.kind() == ErrorKind::AddrInUse);
    let listener = candidates.into_iter().map(bind).find(is_answer).unwrap_or_else(|| bind(last))?;
    Ok(Listener::new(RealListener { address: named(listener.local_addr()?), listener, runtime: Handle::current() }))
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    if address.is_ipv6() {
        rustix::net::sockopt::set_ipv6_v6only(&socket, false)?;
    }
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn connect(address: Address) -> io::Result<Stream> {
    let host = if address.host.is_empty() { "localhost" } else { &address.host };
    let stream = TcpStream::connect((host, address.port)).await?;
    let peer = stream.peer_addr()?;
    // Dialling a free local port can be given that very port, and then holds it against its rightful server.
    if stream.local_addr()? == peer {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    RealSocket::open(stream, peer)
}

fn named(address: SocketAddr) -> Address {
    Address::new(address.ip().to_canonical().to_string(), address.port())
}

struct RealListener {
    listener: TcpListener,
    address: Address,
    runtime: Handle,
}

impl Acceptor for RealListener {
    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<io::Result<Stream>> {
        let _entered = self.runtime.enter();
        loop {
            // A connection that died while it waited is no fault of the listener's.
            match ready!(self.listener.poll_accept(context)).map(|(stream, peer)| RealSocket::open(stream, peer)) {
                Ok(Ok(stream)) => return Poll::Ready(Ok(stream)),
                Err(error) if error.kind() != ErrorKind::ConnectionAborted => return Poll::Ready(Err(error)),
                Ok(Err(_)) | Err(_) => {}
            }
        }
    }

    fn address(&self) -> Address {
        self.address.clone()
    }
}

struct RealSocket {
    stream: TcpStream,
    peer: SocketAddr,
    warmer: Mutex<Warmer>,
}

impl RealSocket {
    fn open(stream: TcpStream, peer: SocketAddr) -> io::Result<Stream> {
        stream.set_nodelay(true)?;
        // Without it, a connection whose peer lost power is held for ever.
        rustix::net::sockopt::set_socket_keepalive(&stream, true)?;
        Ok(Stream::new(Self { stream, peer, warmer: Mutex::new(Warmer::new(Handle::current())) }))
    }
}

impl Socket for RealSocket {
    fn poll_read(&self, context: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        let room = buffer.capacity() - buffer.len();
        loop {
            ready!(self.stream.poll_read_ready(context))?;
            let mut count = 0;
            let outcome = self.stream.try_io(Interest::READABLE, || {
                count = self.stream.try_read_buf(buffer)?;
                // A short read has emptied the socket. Saying so saves the call that would find that out.
                if (1..room).contains(&count) { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
            });
            match outcome {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Poll::Ready(Err(error)),
                Err(_) if count == 0 => {}
                _ => return Poll::Ready(Ok(count)),
            }
        }
    }

    fn poll_write(&self, context: &mut Context<'_>, outgoing: &mut Outgoing) -> Poll<io::Result<()>> {
        sending::poll_send(context, &self.stream, &mut self.warmer.lock(), outgoing)
    }

    fn peer(&self) -> Address {
        named(self.peer)
    }
}
