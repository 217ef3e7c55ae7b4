//! A gate, which decides the passage of each frame: a length of four bytes, high byte first, and that many bytes.
//!
//! It stands between a writer and the wire. So a tap sees as sent what a process wrote, and as delivered what the gate
//! let through. While no gate is set, bytes are only counted, so that one can be set in the middle of a stream.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use klamm_host::Instant;

use super::wires::{Packet, Pipe, Wires};
use super::{ConnectionId, Side};
use crate::world::World;

const LENGTH_BYTES: usize = 4;
const OPENING_BYTES: usize = 8;
/// A larger frame passes unseen.
const LARGEST_FRAME: u64 = 128 << 20;
const OPENINGS_KEPT: usize = 256;

/// The first bytes of a frame, after its length.
pub type Opening = [u8; OPENING_BYTES];

/// It runs while the network is locked, so it must not use a `Network`, a `SimMachine` or a socket.
pub trait Gate: Send {
    fn judge(&mut self, now: Instant, frame: Frame<'_>) -> Passage;

    /// Both ends have let go.
    fn closed(&mut self, _connection: ConnectionId) {}

    /// A gate that has nothing more to do is taken away.
    fn is_spent(&self) -> bool;
}

/// A whole frame that a process has written.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub connection: ConnectionId,
    pub from: Side,
    /// The name of the machine that connected.
    pub client: &'a str,
    /// The name of the machine that accepted.
    pub server: &'a str,
    /// Without its length.
    pub bytes: &'a Bytes,
    /// Of the client's latest 256 frames, oldest first, even those from before the gate was set.
    pub client_openings: &'a VecDeque<Opening>,
}

/// What becomes of a frame. Those behind it in the stream never overtake it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passage {
    Pass,
    /// Until [`Network::release`](super::Network::release). It arrives even if its sender has closed or died.
    Hold,
    /// It arrives even if its sender has closed or died.
    Delay(Duration),
    /// The connection is reset at the moment when the frame would have arrived.
    Break,
    /// This frame, given without its length, goes in its place.
    Replace(Bytes),
}

/// Where one direction of a connection stands among its frames.
#[derive(Default)]
pub(super) struct Framing {
    head: [u8; LENGTH_BYTES + OPENING_BYTES],
    /// How much of the present frame has been written.
    written: u64,
    /// The present frame so far, if it began under a gate.
    kept: Option<BytesMut>,
    openings: VecDeque<Opening>,
}

impl Framing {
    /// With its length; unknown until that is whole.
    fn size(&self) -> Option<u64> {
        let length = self.head.first_chunk().filter(|_| self.written >= LENGTH_BYTES as u64)?;
        Some(LENGTH_BYTES as u64 + u64::from(u32::from_be_bytes(*length)))
    }

    /// Counts as many of `bytes` as belong to the present frame, and says how many and whether they end it.
    fn advance(&mut self, bytes: &[u8], keeps_openings: bool) -> (usize, bool) {
        let before = self.written;
        if let Some(room) = usize::try_from(before).ok().and_then(|place| self.head.get_mut(place..)) {
            let length = room.len().min(bytes.len());
            room[..length].copy_from_slice(&bytes[..length]);
        }
        self.written += bytes.len() as u64;
        let Some(size) = self.size().filter(|size| *size <= self.written) else { return (bytes.len(), false) };
        if keeps_openings && size >= self.head.len() as u64 {
            if self.openings.len() == OPENINGS_KEPT {
                self.openings.pop_front();
            }
            self.openings.extend(self.head.last_chunk());
        }
        self.written = 0;
        ((size - before) as usize, true)
    }
}

impl Wires {
    /// Sends what a process has written, by way of the gate if there is one.
    pub(super) fn write(&mut self, world: &World, pipe: Pipe, mut bytes: Bytes, jitter: Duration) {
        let is_client = pipe.1 == Side::Client;
        while !bytes.is_empty() {
            let is_gated = self.gate.is_some();
            let framing = &mut self.end(pipe).framing;
            if !is_gated && framing.kept.is_none() {
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    rest = &rest[framing.advance(rest, is_client).0..];
                }
                return self.pass(world, pipe, bytes, jitter);
            }
            if framing.written == 0 {
                framing.kept = Some(BytesMut::new());
            }
            let (length, is_whole) = framing.advance(&bytes, is_client);
            let part = bytes.split_to(length);
            let is_too_large = framing.size().is_some_and(|size| size > LARGEST_FRAME);
            let Some(kept) = &mut framing.kept else {
                self.pass(world, pipe, part, jitter);
                continue;
            };
            kept.extend_from_slice(&part);
            let mut passage = Passage::Pass;
            if let Some(kept) = framing.kept.take_if(|_| is_whole || is_too_large) {
                let frame = kept.freeze();
                if is_whole {
                    passage = self.judge(world, pipe, &frame);
                }
                self.let_through(world, pipe, frame, &passage, jitter);
            }
            self.report_written(world, pipe, &part, &passage);
        }
    }

    fn pass(&mut self, world: &World, pipe: Pipe, bytes: Bytes, jitter: Duration) {
        let observed = self.observer.is_some().then(|| bytes.clone());
        self.send(world, pipe, Packet::Data(bytes), jitter);
        if let Some(bytes) = observed {
            self.report_written(world, pipe, &bytes, &Passage::Pass);
        }
    }

    fn judge(&mut self, world: &World, (connection, from): Pipe, frame: &Bytes) -> Passage {
        let Some(gate) = &mut self.gate else { return Passage::Pass };
        let ends = &self.connections[&connection];
        let [client, server] = ends.each_ref().map(|end| self.kernels[end.machine].name.as_str());
        let (bytes, client_openings) = (&frame.slice(LENGTH_BYTES..), &ends[Side::Client as usize].framing.openings);
        let passage = gate.judge(world.now(), Frame { connection, from, client, server, bytes, client_openings });
        self.gate.take_if(|gate| gate.is_spent());
        passage
    }

    fn let_through(&mut self, world: &World, pipe: Pipe, bytes: Bytes, passage: &Passage, jitter: Duration) {
        let packet = match passage {
            Passage::Pass => Packet::Data(bytes),
            Passage::Hold => Packet::Late { bytes, delay: Duration::ZERO, is_withheld: true },
            Passage::Delay(delay) => Packet::Late { bytes, delay: *delay, is_withheld: false },
            Passage::Break => Packet::Break,
            Passage::Replace(other) => {
                let mut frame = BytesMut::with_capacity(LENGTH_BYTES + other.len());
                frame.put_u32(u32::try_from(other.len()).expect("a frame's length fits its four bytes"));
                frame.extend_from_slice(other);
                Packet::Data(frame.freeze())
            }
        };
        self.send(world, pipe, packet, jitter);
    }
}
