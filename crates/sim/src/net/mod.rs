//! The simulated network: ordered byte streams between machines, and the faults between them.
//!
//! Bytes are never lost or reordered within a connection. They are late, stall while their link is cut, or end with
//! a reset. A writer waits once a window of its bytes is unread.

mod socket;
mod tap;
mod wires;

use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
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

    pub fn heal_all(&self) {
        self.0.wires.lock().heal_all(&self.0);
    }

    /// Resets every connection between two machines at once. Bytes on their way are lost.
    pub fn reset_between(&self, one: &SimMachine, other: &SimMachine) {
        let pairs = [[one.id(), other.id()], [other.id(), one.id()]];
        self.0.wires.lock().reset_where(|_, machines| pairs.contains(&machines));
    }

    /// Resets one connection at once. Bytes on their way are lost.
    pub fn reset(&self, connection: ConnectionId) {
        self.0.wires.lock().reset_where(|id, _| id == connection);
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
}
