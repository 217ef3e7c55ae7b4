//! The simulated network: ordered byte streams between machines, and the faults between them.
//!
//! Bytes are never lost or reordered within a connection. They are late, stall while their link is cut, or end with
//! a reset. A writer waits once a window of its bytes is unread.

mod faults;
mod gate;
mod observer;
mod socket;
mod tap;
mod wires;

use std::sync::Arc;
use std::time::Duration;

pub use gate::{Frame, Gate, Opening, Passage};
use klamm_host::Instant;
pub use observer::{Obstacle, Transit};
pub(crate) use socket::{connect, listen};
pub use tap::{ConnectionId, Side, Traffic};
pub(crate) use wires::{MachineId, Pipe, Wires};

use crate::SimMachine;
use crate::world::World;

/// How the network behaves where no fault is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conditions {
    /// The least time that bytes take from one machine to another.
    pub latency: Duration,
    /// What comes on top of `latency` between machines at different [sites](Network::place).
    pub distance: Duration,
    /// The most that the seed adds to `latency`.
    pub jitter: Duration,
    /// How much a connection holds unread in one direction.
    pub window_bytes: usize,
    /// Whether a read sometimes returns only a part of what has arrived.
    pub short_reads: bool,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            latency: Duration::from_micros(100),
            distance: Duration::ZERO,
            jitter: Duration::from_micros(200),
            window_bytes: 512 * 1024,
            short_reads: true,
        }
    }
}

/// What is wrong with the way from one machine to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    pub is_cut: bool,
    pub delay: Duration,
    /// The rate of each connection.
    pub bytes_per_second: Option<u64>,
}

/// A handle on the network. Cloning is cheap, and it may be used inside a task.
#[derive(Clone)]
pub struct Network(Arc<World>);

impl Network {
    pub(crate) fn new(world: &Arc<World>) -> Self {
        Self(Arc::clone(world))
    }

    pub fn set_conditions(&self, conditions: Conditions) {
        assert!(conditions.window_bytes > 0, "nothing passes through an empty window");
        self.0.wires.lock().conditions = conditions;
    }

    /// Puts a machine at a site. One that is at none is near every other.
    pub fn place(&self, machine: &SimMachine, site: u32) {
        self.0.wires.lock().kernels[machine.id()].site = Some(site);
    }

    pub fn link(&self, from: &SimMachine, to: &SimMachine) -> Link {
        self.0.wires.lock().link(from.id(), to.id())
    }

    /// Sets one direction. Bytes that a cut held back flow again once it is gone.
    pub fn set_link(&self, from: &SimMachine, to: &SimMachine, link: Link) {
        self.0.wires.lock().set_link(&self.0, from.id(), to.id(), link);
    }

    pub fn cut_one_way(&self, from: &SimMachine, to: &SimMachine) {
        self.set_link(from, to, Link { is_cut: true, ..self.link(from, to) });
    }

    pub fn cut(&self, one: &SimMachine, other: &SimMachine) {
        self.cut_one_way(one, other);
        self.cut_one_way(other, one);
    }

    /// Delays both directions by `delay` each.
    pub fn slow(&self, one: &SimMachine, other: &SimMachine, delay: Duration) {
        self.set_link(one, other, Link { delay, ..self.link(one, other) });
        self.set_link(other, one, Link { delay, ..self.link(other, one) });
    }

    pub fn heal(&self, one: &SimMachine, other: &SimMachine) {
        self.set_link(one, other, Link::default());
        self.set_link(other, one, Link::default());
    }

    /// Mends every link, and resets the connections that were severed.
    pub fn heal_all(&self) {
        self.0.wires.lock().heal_all(&self.0);
    }

    /// Lets all that is on its way arrive as if it had been sent now over a sound link.
    pub fn hurry(&self) {
        self.0.wires.lock().hurry(&self.0);
    }

    /// Resets every connection between two machines, as [`reset`](Self::reset) does.
    pub fn reset_between(&self, one: &SimMachine, other: &SimMachine) {
        let pairs = [[one.id(), other.id()], [other.id(), one.id()]];
        let mut wires = self.0.wires.lock();
        for id in wires.connections_where(|ends| pairs.contains(&[ends[0].machine, ends[1].machine])) {
            wires.reset(&self.0, id);
        }
    }

    /// Resets one connection at once. Bytes on their way are lost, unless a gate has kept them back from the server.
    pub fn reset(&self, connection: ConnectionId) {
        self.0.wires.lock().reset(&self.0, connection);
    }

    /// Makes the open connections between this machine and others fall silent, and tells neither end. New ones work.
    pub fn sever(&self, machine: &SimMachine) {
        for ends in self.0.wires.lock().connections.values_mut() {
            if (ends[0].machine == machine.id()) != (ends[1].machine == machine.id()) {
                ends.iter_mut().for_each(|end| end.is_severed = true);
            }
        }
    }

    /// Has `gate` judge every frame that begins from now on, in place of any earlier one, until it is spent.
    pub fn set_gate(&self, gate: impl Gate + 'static) {
        self.0.wires.lock().gate = Some(Box::new(gate));
    }

    /// The frames that a gate has had held, and that can still arrive.
    pub fn held_frames(&self) -> usize {
        self.0.wires.lock().count_withheld()
    }

    /// Lets every held frame go on, and says how many there were.
    pub fn release(&self) -> usize {
        self.0.wires.lock().release_withheld(&self.0)
    }

    /// The connections of which at least one end is still held.
    pub fn connection_count(&self) -> usize {
        self.0.wires.lock().connections.len()
    }

    /// Shows all traffic from now on to `tap`, in place of any earlier one. It runs while the network is locked, so
    /// it must not use a `Network`, a `SimMachine` or a socket.
    pub fn tap(&self, tap: impl FnMut(Instant, ConnectionId, Traffic<'_>) + Send + 'static) {
        self.0.wires.lock().tap = Some(Box::new(tap));
    }

    /// Tells `observer` what becomes of all bytes from now on, in place of any earlier one. It is independent of the
    /// [`tap`](Self::tap), and under the same restrictions.
    pub fn observe(&self, observer: impl FnMut(Instant, ConnectionId, Transit<'_>) + Send + 'static) {
        self.0.wires.lock().observer = Some(Box::new(observer));
    }
}
