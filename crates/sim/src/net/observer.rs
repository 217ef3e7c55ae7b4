//! What becomes of the bytes on a connection, for an observer that follows them all the way. Watching changes nothing.

use klamm_host::Instant;

use super::wires::{Packet, Pipe, Wires};
use super::{ConnectionId, Passage, Side};
use crate::world::World;

/// One step in the life of a connection or of its bytes. Only one that is `Opened` carries any, and is `Closed`.
///
/// Bytes are lent as a slice. Sharing them would keep their writer from reusing its buffer, which the trace can show.
#[derive(Clone, Copy, Debug)]
pub enum Transit<'a> {
    /// With the names of the machines.
    Opened { client: &'a str, server: &'a str },
    /// A process wrote these. If they end a frame that a gate has judged, `passage` is what becomes of that frame.
    Written { from: Side, bytes: &'a [u8], passage: &'a Passage, due: Instant },
    /// What is on its way cannot arrive for now.
    Stalled { from: Side, obstacle: Obstacle },
    /// So many bytes have reached the other machine. A frame that was replaced has the length of its replacement.
    Arrived { from: Side, length: usize },
    /// The process there has read so many.
    Read { from: Side, length: usize },
    /// What was on its way is gone, but for the first `spared` bytes.
    Lost { from: Side, spared: usize },
    /// This end has let go, and reads no more.
    Left { side: Side },
    /// Both ends have let go.
    Closed,
}

/// Why bytes stand still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A gate keeps a frame back.
    Gate,
    Cut,
    Severed,
    /// The machine that they go to has none.
    Power,
}

pub(crate) type Observer = Box<dyn FnMut(Instant, ConnectionId, Transit<'_>) + Send>;

impl Packet {
    pub fn length(&self) -> usize {
        match self {
            Self::Data(bytes) | Self::Late { bytes, .. } => bytes.len(),
            _ => 0,
        }
    }
}

impl Wires {
    pub(super) fn report(&mut self, world: &World, id: ConnectionId, transit: Transit<'_>) {
        if let Some(observer) = &mut self.observer {
            observer(world.now(), id, transit);
        }
    }

    /// To be called once the bytes are on their way.
    pub(super) fn report_written(&mut self, world: &World, pipe @ (id, from): Pipe, bytes: &[u8], passage: &Passage) {
        if self.observer.is_some() {
            let due = self.end(pipe).in_flight.back().map_or(world.now(), |(arrival, _)| *arrival);
            self.report(world, id, Transit::Written { from, bytes, passage, due });
        }
    }

    pub(super) fn report_loss(&mut self, world: &World, pipe @ (id, from): Pipe) {
        if self.observer.is_some() {
            let spared = self.end(pipe).in_flight.iter().map(|(_, packet)| packet.length()).sum();
            self.report(world, id, Transit::Lost { from, spared });
        }
    }
}
