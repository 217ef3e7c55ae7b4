//! What a process holds of the network: sockets and listeners. Those of a dead process fail, and close nothing.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::{Bytes, BytesMut};
use klamm_host::{Acceptor, Address, Chunk, FileRange, Listener, Outgoing, Socket, Stream};
use xxhash_rust::xxh3::xxh3_64;

use super::wires::{Packet, Pipe, Port, wake};
use super::{Side, Traffic, Transit};
use crate::process::Process;

/// One read in this many is short.
const SHORT_READ_ODDS: u64 = 16;

pub(crate) fn listen(process: Arc<Process>, address: &Address) -> io::Result<Listener> {
    process.life.check()?;
    let machine = process.machine.id();
    let mut wires = process.machine.world().wires.lock();
    if wires.resolve(machine, &address.host) != Some(machine) {
        return Err(ErrorKind::AddrNotAvailable.into());
    }
    let kernel = &mut wires.kernels[machine];
    let port = if address.port == 0 { kernel.free_port() } else { Some(address.port) };
    let port = port.filter(|port| !kernel.ports.contains_key(port)).ok_or(ErrorKind::AddrInUse)?;
    kernel.ports.insert(port, Port::default());
    drop(wires);
    Ok(Listener::new(SimListener { process, port }))
}

pub(crate) async fn connect(process: Arc<Process>, address: Address) -> io::Result<Stream> {
    process.life.check()?;
    let (world, from) = (process.machine.world(), process.machine.id());
    let socket = {
        let mut wires = world.wires.lock();
        let unknown = || io::Error::new(ErrorKind::NotFound, format!("no machine is named {:?}", address.host));
        let to = wires.resolve(from, &address.host).ok_or_else(unknown)?;
        let pipe = (wires.dial(world, from, to, address.port), Side::Client);
        SimSocket { process: Arc::clone(&process), pipe, peer: wires.address(to, address.port) }
    };
    poll_fn(|context| socket.poll_established(context)).await?;
    Ok(Stream::new(socket))
}

fn wait<T>(waiter: &mut Option<Waker>, context: &Context<'_>) -> Poll<T> {
    match waiter {
        Some(waker) => waker.clone_from(context.waker()),
        None => *waiter = Some(context.waker().clone()),
    }
    Poll::Pending
}

struct SimListener {
    process: Arc<Process>,
    port: u16,
}

impl Acceptor for SimListener {
    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<io::Result<Stream>> {
        self.process.life.check()?;
        let mut wires = self.process.machine.world().wires.lock();
        let port = wires.kernels[self.process.machine.id()].ports.get_mut(&self.port).expect("a listener has its port");
        let Some(id) = port.queue.pop_front() else { return wait(&mut port.acceptor, context) };
        let client = wires.end((id, Side::Client));
        let (machine, port) = (client.machine, client.port);
        let peer = wires.address(machine, port);
        Poll::Ready(Ok(Stream::new(SimSocket { process: Arc::clone(&self.process), pipe: (id, Side::Server), peer })))
    }

    fn address(&self) -> Address {
        Address::new(self.process.machine.name(), self.port)
    }
}

impl Drop for SimListener {
    fn drop(&mut self) {
        if self.process.life.has_ended() {
            return;
        }
        let world = self.process.machine.world();
        let mut wires = world.wires.lock();
        let port = wires.kernels[self.process.machine.id()].ports.remove(&self.port);
        for id in port.into_iter().flat_map(|port| port.queue) {
            wires.release(world, (id, Side::Server), Some(Packet::Reset));
        }
    }
}

struct SimSocket {
    process: Arc<Process>,
    pipe: Pipe,
    peer: Address,
}

impl SimSocket {
    fn poll_established(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.process.life.check()?;
        let mut wires = self.process.machine.world().wires.lock();
        let end = wires.end(self.pipe);
        match end.failure {
            _ if end.is_established => Poll::Ready(Ok(())),
            Some(kind) => Poll::Ready(Err(kind.into())),
            None => wait(&mut end.writer, context),
        }
    }
}

impl Socket for SimSocket {
    fn poll_read(&self, context: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        self.process.life.check()?;
        let world = self.process.machine.world();
        let mut wires = world.wires.lock();
        let end = wires.end(self.pipe);
        let Some(first_length) = end.inbox.front().map(Bytes::len) else {
            return match end.failure {
                _ if end.peer_has_closed => Poll::Ready(Ok(0)),
                Some(kind) => Poll::Ready(Err(kind.into())),
                None => wait(&mut end.reader, context),
            };
        };
        let mut wanted = buffer.capacity() - buffer.len();
        if wires.conditions.short_reads && wires.dice.one_in(SHORT_READ_ODDS) {
            wanted = wanted.min(1 + wires.dice.index(first_length));
        }
        let (id, from) = (self.pipe.0, self.pipe.1.other());
        let mut read = 0;
        while read < wanted {
            let inbox = &mut wires.end(self.pipe).inbox;
            let Some(mut bytes) = inbox.pop_front() else { break };
            if bytes.len() > wanted - read {
                inbox.push_front(bytes.split_off(wanted - read));
            }
            buffer.extend_from_slice(&bytes);
            read += bytes.len();
            wires.show(world, id, Traffic::Delivered { from, bytes: &bytes });
        }
        wires.report(world, id, Transit::Read { from, length: read });
        let sender = wires.end((id, from));
        sender.unread_bytes -= read;
        wake(&mut sender.writer);
        Poll::Ready(Ok(read))
    }

    fn poll_write(&self, context: &mut Context<'_>, outgoing: &mut Outgoing) -> Poll<io::Result<()>> {
        self.process.life.check()?;
        let world = self.process.machine.world();
        let mut wires = world.wires.lock();
        let (window, mut jitter) = (wires.conditions.window_bytes, None);
        loop {
            let Some(chunk) = outgoing.chunks().next() else { return Poll::Ready(Ok(())) };
            let end = wires.end(self.pipe);
            if let Some(kind) = end.failure {
                return Poll::Ready(Err(kind.into()));
            }
            let length = chunk.len().min(window.saturating_sub(end.unread_bytes));
            let bytes = match chunk {
                _ if length == 0 => return wait(&mut end.writer, context),
                Chunk::Bytes(bytes) => bytes.slice(..length),
                Chunk::File(range) => FileRange { length, ..range.clone() }.read()?,
            };
            outgoing.advance(length);
            world.record(xxh3_64(&bytes));
            wires.show(world, self.pipe.0, Traffic::Sent { from: self.pipe.1, bytes: &bytes });
            let jitter = *jitter.get_or_insert_with(|| wires.jitter());
            wires.write(world, self.pipe, bytes, jitter);
        }
    }

    fn peer(&self) -> Address {
        self.peer.clone()
    }
}

impl Drop for SimSocket {
    fn drop(&mut self) {
        if self.process.life.has_ended() {
            return;
        }
        let world = self.process.machine.world();
        let mut wires = world.wires.lock();
        // As in TCP, closing with unread bytes tells the peer that they were lost.
        let farewell = if wires.end(self.pipe).inbox.is_empty() { Packet::Close } else { Packet::Reset };
        wires.release(world, self.pipe, Some(farewell));
    }
}
