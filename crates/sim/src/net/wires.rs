//! The state of the network: ports, connections and the packets on their way.
//!
//! Handshakes, data, closes and resets all queue in the same ordered pipe, so one cut stalls them all alike.

use std::collections::{BTreeMap, VecDeque};
use std::io::ErrorKind;
use std::task::Waker;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use klamm_host::{Address, Instant};
use rustc_hash::FxBuildHasher;

use super::gate::{Framing, Gate};
use super::observer::Observer;
use super::tap::Tap;
use super::{Conditions, ConnectionId, Link, Obstacle, Side, Traffic, Transit};
use crate::agenda::Due;
use crate::dice::Dice;
use crate::world::World;

const LOOPBACK_LATENCY: Duration = Duration::from_micros(10);
/// Connections beyond this many that wait to be accepted are refused.
const BACKLOG: usize = 4096;
const FIRST_FREE_PORT: u16 = 32768;
/// How long after a late frame its receiver learns that the sender has gone, so that it has time to act on the frame.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) type MachineId = usize;

/// One direction of a connection, named by the side that sends.
pub(crate) type Pipe = (ConnectionId, Side);

pub(super) enum Packet {
    Connect,
    Accept,
    Data(Bytes),
    /// A frame that a gate has kept back.
    Late {
        bytes: Bytes,
        delay: Duration,
        is_withheld: bool,
    },
    /// Stands where a gate has taken a frame out, and resets both ends.
    Break,
    Close,
    Reset,
}

impl Packet {
    pub fn is_withheld(&self) -> bool {
        matches!(self, Self::Late { is_withheld: true, .. })
    }
}

/// One side of a connection, with the packets that it has sent.
#[derive(Default)]
pub(super) struct End {
    pub machine: MachineId,
    pub port: u16,
    /// A process or a listener's queue has this end.
    pub is_held: bool,
    pub is_established: bool,
    pub peer_has_closed: bool,
    pub failure: Option<ErrorKind>,
    pub inbox: VecDeque<Bytes>,
    /// Bytes that this end has sent and the other has not read.
    pub unread_bytes: usize,
    pub reader: Option<Waker>,
    pub writer: Option<Waker>,
    pub framing: Framing,
    pub in_flight: VecDeque<(Instant, Packet)>,
    /// The first packet in flight waits for a cut to heal, for power or for its release, and is not on the agenda.
    pub is_stalled: bool,
    /// Nothing that this end sends arrives.
    pub is_severed: bool,
}

impl End {
    pub fn fail(&mut self, kind: ErrorKind) {
        self.failure.get_or_insert(kind);
        wake(&mut self.reader);
        wake(&mut self.writer);
    }
}

pub(super) fn wake(waiter: &mut Option<Waker>) {
    if let Some(waker) = waiter.take() {
        waker.wake();
    }
}

#[derive(Default)]
pub(super) struct Port {
    pub queue: VecDeque<ConnectionId>,
    pub acceptor: Option<Waker>,
}

pub(super) struct Kernel {
    pub name: String,
    pub site: Option<u32>,
    has_power: bool,
    pub ports: BTreeMap<u16, Port>,
    ports_given: u16,
}

impl Conditions {
    /// The least time that bytes take between the ends of a connection, if they are on two machines.
    pub(super) fn latency_between(&self, kernels: &[Kernel], ends: &[End; 2]) -> Duration {
        match (kernels[ends[0].machine].site, kernels[ends[1].machine].site) {
            (Some(one), Some(other)) if one != other => self.latency + self.distance,
            _ => self.latency,
        }
    }
}

impl Kernel {
    pub fn free_port(&mut self) -> Option<u16> {
        (0..FIRST_FREE_PORT).find_map(|_| {
            let port = FIRST_FREE_PORT + self.ports_given;
            self.ports_given = (self.ports_given + 1) % FIRST_FREE_PORT;
            (!self.ports.contains_key(&port)).then_some(port)
        })
    }
}

pub(crate) struct Wires {
    pub(super) conditions: Conditions,
    pub(super) dice: Dice,
    pub(super) kernels: Vec<Kernel>,
    pub(super) connections: IndexMap<ConnectionId, Box<[End; 2]>, FxBuildHasher>,
    pub tap: Option<Tap>,
    pub observer: Option<Observer>,
    pub gate: Option<Box<dyn Gate>>,
    pub(super) links: BTreeMap<(MachineId, MachineId), Link>,
    connections_made: u64,
}

impl Wires {
    pub fn new(dice: Dice) -> Self {
        Self {
            conditions: Conditions::default(),
            dice,
            kernels: Vec::new(),
            connections: IndexMap::default(),
            tap: None,
            observer: None,
            gate: None,
            links: BTreeMap::new(),
            connections_made: 0,
        }
    }

    pub fn add_machine(&mut self, name: &str) -> MachineId {
        let name = name.to_owned();
        self.kernels.push(Kernel { name, site: None, has_power: true, ports: BTreeMap::new(), ports_given: 0 });
        self.kernels.len() - 1
    }

    pub(super) fn resolve(&self, asker: MachineId, host: &str) -> Option<MachineId> {
        let is_local = || ["", "localhost", "127.0.0.1", "::1", "0.0.0.0", "::"].contains(&host).then_some(asker);
        self.kernels.iter().position(|kernel| kernel.name == host).or_else(is_local)
    }

    pub(super) fn address(&self, machine: MachineId, port: u16) -> Address {
        Address::new(&self.kernels[machine].name, port)
    }

    pub(super) fn end(&mut self, (id, side): Pipe) -> &mut End {
        &mut self.connections.get_mut(&id).expect("a connection lasts while an end is held")[side as usize]
    }

    pub(super) fn show(&mut self, world: &World, id: ConnectionId, traffic: Traffic<'_>) {
        if let Some(tap) = &mut self.tap {
            tap(world.now(), id, traffic);
        }
    }

    pub(super) fn dial(&mut self, world: &World, from: MachineId, to: MachineId, port: u16) -> ConnectionId {
        self.connections_made += 1;
        let id = ConnectionId(self.connections_made);
        let client_port = self.kernels[from].free_port().unwrap_or_default();
        let client = End { machine: from, port: client_port, is_held: true, ..End::default() };
        self.connections.insert(id, Box::new([client, End { machine: to, port, ..End::default() }]));
        self.send(world, (id, Side::Client), Packet::Connect, Duration::ZERO);
        id
    }

    /// A seeded addition to the latency, shared by the packets of one write.
    pub(super) fn jitter(&mut self) -> Duration {
        self.dice.up_to(self.conditions.jitter)
    }

    pub(super) fn send(&mut self, world: &World, pipe @ (id, side): Pipe, packet: Packet, jitter: Duration) {
        let Some(ends) = self.connections.get_mut(&id) else { return };
        let route = (ends[side as usize].machine, ends[side.other() as usize].machine);
        let link = self.links.get(&route).copied().unwrap_or_default();
        let latency = match route.0 == route.1 {
            true => LOOPBACK_LATENCY,
            false => self.conditions.latency_between(&self.kernels, ends) + jitter,
        };
        let (length, delay) = match &packet {
            Packet::Data(bytes) => (bytes.len(), link.delay),
            Packet::Late { bytes, delay, .. } => (bytes.len(), link.delay + *delay),
            _ => (0, link.delay),
        };
        let End { in_flight, unread_bytes, .. } = &mut ends[side as usize];
        *unread_bytes += length;
        let mut arrival = world.now() + latency + delay;
        if let Some((previous, _)) = in_flight.back() {
            arrival = arrival.max(*previous);
        }
        if let Some(rate) = link.bytes_per_second {
            arrival += Duration::from_nanos(length as u64 * 1_000_000_000 / rate.max(1));
        }
        if in_flight.is_empty() {
            world.agenda.lock().add(arrival, Due::Arrival(pipe));
        }
        in_flight.push_back((arrival, packet));
    }

    /// Hands over the packets of `pipe` whose time has come.
    pub fn arrive(&mut self, world: &World, pipe @ (id, side): Pipe) {
        while let Some(ends) = self.connections.get_mut(&id) {
            let to = ends[side.other() as usize].machine;
            let sender = &mut ends[side as usize];
            let Some(&(arrival, ref first)) = sender.in_flight.front() else { return };
            if arrival > world.now() {
                world.agenda.lock().add(arrival, Due::Arrival(pipe));
                return;
            }
            let is_cut = self.links.get(&(sender.machine, to)).is_some_and(|link| link.is_cut);
            let obstacle = match () {
                () if first.is_withheld() => Some(Obstacle::Gate),
                () if is_cut => Some(Obstacle::Cut),
                () if sender.is_severed => Some(Obstacle::Severed),
                () => (!self.kernels[to].has_power).then_some(Obstacle::Power),
            };
            sender.is_stalled = obstacle.is_some();
            if let Some(obstacle) = obstacle {
                return self.report(world, id, Transit::Stalled { from: side, obstacle });
            }
            let Some((_, packet)) = sender.in_flight.pop_front() else { return };
            if matches!(packet, Packet::Late { .. }) {
                let is_farewell = |packet: &Packet| matches!(packet, Packet::Close | Packet::Reset);
                for (arrival, _) in sender.in_flight.iter_mut().filter(|(_, packet)| is_farewell(packet)) {
                    *arrival = (world.now() + LINGER).max(*arrival);
                }
            }
            if let length @ 1.. = packet.length() {
                self.report(world, id, Transit::Arrived { from: side, length });
            }
            self.receive(world, (id, side.other()), packet);
        }
    }

    fn receive(&mut self, world: &World, at: Pipe, packet: Packet) {
        let end = self.end(at);
        match packet {
            Packet::Connect => self.answer(world, at.0),
            Packet::Break => {
                self.end((at.0, at.1.other())).in_flight.clear();
                self.reset(world, at.0);
            }
            Packet::Accept | Packet::Data(_) | Packet::Late { .. } if !end.is_held => {
                if end.failure.replace(ErrorKind::ConnectionReset).is_none() {
                    self.send(world, at, Packet::Reset, Duration::ZERO);
                }
            }
            Packet::Accept => {
                end.is_established = true;
                wake(&mut end.writer);
            }
            Packet::Data(bytes) | Packet::Late { bytes, .. } => {
                end.inbox.push_back(bytes);
                wake(&mut end.reader);
            }
            Packet::Close => {
                end.peer_has_closed = true;
                wake(&mut end.reader);
            }
            Packet::Reset if end.is_established => end.fail(ErrorKind::ConnectionReset),
            Packet::Reset => end.fail(ErrorKind::ConnectionRefused),
        }
    }

    fn answer(&mut self, world: &World, id: ConnectionId) {
        let [client, server] = [Side::Client, Side::Server].map(|side| {
            let end = self.end((id, side));
            (end.machine, end.port)
        });
        let jitter = self.jitter();
        let port = self.kernels[server.0].ports.get_mut(&server.1).filter(|port| port.queue.len() < BACKLOG);
        let Some(port) = port else { return self.send(world, (id, Side::Server), Packet::Reset, jitter) };
        port.queue.push_back(id);
        wake(&mut port.acceptor);
        let end = self.end((id, Side::Server));
        (end.is_held, end.is_established) = (true, true);
        self.send(world, (id, Side::Server), Packet::Accept, jitter);
        let (client, server) = (self.address(client.0, client.1), self.address(server.0, server.1));
        self.show(world, id, Traffic::Opened { client: &client, server: &server });
        self.report(world, id, Transit::Opened { client: &client.host, server: &server.host });
    }

    /// Lets go of one end, with a last packet for the peer unless the power is gone.
    pub(super) fn release(&mut self, world: &World, pipe @ (id, side): Pipe, farewell: Option<Packet>) {
        let end = self.end(pipe);
        end.is_held = false;
        end.inbox.clear();
        wake(&mut end.reader);
        wake(&mut end.writer);
        if farewell.is_none() {
            end.lose_all_but_late();
            self.report_loss(world, pipe);
        }
        self.report(world, id, Transit::Left { side });
        if self.end((id, side.other())).is_held {
            if let Some(packet) = farewell {
                self.send(world, pipe, packet, Duration::ZERO);
            }
        } else if self.connections.swap_remove(&id).is_some_and(|ends| ends[Side::Server as usize].is_established) {
            self.show(world, id, Traffic::Closed);
            self.report(world, id, Transit::Closed);
            self.gate.take_if(|gate| {
                gate.closed(id);
                gate.is_spent()
            });
        }
    }

    fn release_all_of(&mut self, world: &World, machine: MachineId, farewell: fn() -> Option<Packet>) {
        self.kernels[machine].ports.clear();
        let ends =
            self.connections.iter().flat_map(|(id, ends)| ends.iter().zip([(*id, Side::Client), (*id, Side::Server)]));
        let held: Vec<Pipe> =
            ends.filter(|(end, _)| end.machine == machine && end.is_held).map(|(_, pipe)| pipe).collect();
        for pipe in held {
            self.release(world, pipe, farewell());
        }
    }

    pub fn reset_all_of(&mut self, world: &World, machine: MachineId) {
        self.release_all_of(world, machine, || Some(Packet::Reset));
    }

    pub fn power_off(&mut self, world: &World, machine: MachineId) {
        self.kernels[machine].has_power = false;
        self.release_all_of(world, machine, || None);
    }

    pub fn power_on(&mut self, world: &World, machine: MachineId) {
        if !std::mem::replace(&mut self.kernels[machine].has_power, true) {
            self.retry_stalled(world);
        }
    }
}
