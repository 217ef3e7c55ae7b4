//! The contract that both hosts keep, and the faults and determinism of the simulated one.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod contract;
mod determinism;
mod disk;
mod gates;
mod network;
mod processes;

use std::io;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Address, Host, Listener, Stream};
use klamm_sim::{Sim, SimMachine};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Bytes in which a shift or a swap shows.
fn pattern(length: usize) -> Vec<u8> {
    (0..length as u32).map(|position| (position.wrapping_mul(2_654_435_761) >> 24) as u8 | 1).collect()
}

async fn send(stream: &Stream, bytes: &[u8]) -> io::Result<()> {
    stream.write(&mut Bytes::copy_from_slice(bytes).into()).await
}

/// Reads until `length` bytes have come or the peer has closed.
async fn receive(stream: &Stream, length: usize) -> io::Result<Vec<u8>> {
    let mut buffer = BytesMut::with_capacity(length);
    while buffer.len() < length && stream.read(&mut buffer).await? > 0 {}
    Ok(buffer.to_vec())
}

struct End {
    machine: SimMachine,
    host: Host,
    stream: Stream,
}

/// Two machines with a connection between them.
struct Pair {
    sim: Sim,
    client: End,
    server: End,
    listener: Listener,
}

impl Pair {
    fn new() -> Self {
        Self::inside(Sim::new(1))
    }

    fn inside(sim: Sim) -> Self {
        let (client, server) = (sim.machine("client"), sim.machine("server"));
        let (client_host, server_host) = (client.boot(), server.boot());
        let connecting = async {
            let listener = server_host.listen(&Address::new("", 9092)).await.unwrap();
            let near = client_host.connect(&listener.address()).await.unwrap();
            (near, listener.accept().await.unwrap(), listener)
        };
        let (near, far, listener) = sim.block_on(SECOND, connecting).unwrap();
        let client = End { machine: client, host: client_host, stream: near };
        Self { sim, client, server: End { machine: server, host: server_host, stream: far }, listener }
    }

    fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.sim.block_on(MINUTE, work).expect("the work ends")
    }

    fn hangs<T>(&self, work: impl Future<Output = T>) -> bool {
        self.sim.block_on(MINUTE, work).is_err()
    }
}
