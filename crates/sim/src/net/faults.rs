//! What breaks and mends links and connections.

use std::io::ErrorKind;
use std::time::Duration;

use super::wires::{End, MachineId, Packet, Wires};
use super::{ConnectionId, Link, Side};
use crate::agenda::Due;
use crate::world::World;

impl End {
    /// Loses what is on its way, but for a late frame and all before it. Says whether there is such a frame.
    pub(super) fn lose_all_but_late(&mut self) -> bool {
        let last = self.in_flight.iter().rposition(|(_, packet)| matches!(packet, Packet::Late { .. }));
        self.in_flight.truncate(last.map_or(0, |last| last + 1));
        self.is_stalled &= last.is_some();
        last.is_some()
    }
}

impl Wires {
    pub(super) fn connections_where(&self, chosen: impl Fn(&[End; 2]) -> bool) -> Vec<ConnectionId> {
        self.connections.iter().filter(|(_, ends)| chosen(ends)).map(|(id, _)| *id).collect()
    }

    /// Fails both ends at once. Only a server to which a late frame is on its way learns of it after that frame.
    pub(super) fn reset(&mut self, world: &World, id: ConnectionId) {
        let Some([client, server]) = self.connections.get_mut(&id).map(|ends| &mut **ends) else { return };
        server.in_flight.clear();
        client.fail(ErrorKind::ConnectionReset);
        (client.is_severed, server.is_severed) = (false, false);
        if client.lose_all_but_late() {
            self.send(world, (id, Side::Client), Packet::Reset, Duration::ZERO);
        } else {
            server.fail(ErrorKind::ConnectionReset);
        }
        self.report_loss(world, (id, Side::Client));
        self.report_loss(world, (id, Side::Server));
    }

    pub(super) fn link(&self, from: MachineId, to: MachineId) -> Link {
        self.links.get(&(from, to)).copied().unwrap_or_default()
    }

    pub(super) fn set_link(&mut self, world: &World, from: MachineId, to: MachineId, link: Link) {
        let old =
            if link == Link::default() { self.links.remove(&(from, to)) } else { self.links.insert((from, to), link) };
        if old.is_some_and(|old| old.is_cut) && !link.is_cut {
            self.retry_stalled(world);
        }
    }

    pub(super) fn heal_all(&mut self, world: &World) {
        self.links.clear();
        for id in self.connections_where(|ends| ends[0].is_severed) {
            self.reset(world, id);
        }
        self.retry_stalled(world);
    }

    pub(super) fn release_withheld(&mut self, world: &World) -> usize {
        let mut count = 0;
        let ends = self.connections.values_mut().flat_map(|ends| ends.iter_mut());
        for (_, packet) in ends.flat_map(|end| &mut end.in_flight) {
            if let Packet::Late { is_withheld, .. } = packet {
                count += usize::from(std::mem::take(is_withheld));
            }
        }
        if count > 0 {
            self.retry_stalled(world);
        }
        count
    }

    pub(super) fn count_withheld(&self) -> usize {
        let ends = self.connections.values().flat_map(|ends| ends.iter());
        ends.flat_map(|end| &end.in_flight).filter(|(_, packet)| packet.is_withheld()).count()
    }

    pub(super) fn hurry(&mut self, world: &World) {
        for (id, ends) in &mut self.connections {
            let latest = world.now() + self.conditions.latency_between(&self.kernels, ends) + self.conditions.jitter;
            for (end, side) in ends.iter_mut().zip([Side::Client, Side::Server]) {
                if end.in_flight.front().is_some_and(|(arrival, _)| *arrival > latest) {
                    world.agenda.lock().add(latest, Due::Arrival((*id, side)));
                }
                end.in_flight.iter_mut().for_each(|(arrival, _)| *arrival = latest.min(*arrival));
            }
        }
    }

    pub(super) fn retry_stalled(&mut self, world: &World) {
        for (id, ends) in &mut self.connections {
            let latency = self.conditions.latency_between(&self.kernels, ends);
            for (end, side) in ends.iter_mut().zip([Side::Client, Side::Server]) {
                if std::mem::take(&mut end.is_stalled) {
                    let time = world.now() + latency + self.dice.up_to(self.conditions.jitter);
                    world.agenda.lock().add(time, Due::Arrival((*id, side)));
                }
            }
        }
    }
}
