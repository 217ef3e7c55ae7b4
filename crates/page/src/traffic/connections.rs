//! Follows each frame along its connection, by its place in the stream, until it is read or lost.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::BytesMut;
use klamm_lab::internal::{Cluster, Direction, Stamp};
use klamm_sim::{ConnectionId, Obstacle, Passage, Side};
use klamm_wire::frame::SIZE_BYTES;

use super::Namer;
use super::aim::Recent;
use super::kept::{Fate, Kept, Party, Route, Stall, Strike};
use super::store::Store;
use super::talk::{Examined, Talk};
use super::tally::Tally;
use super::tap::{Frame, Sight, Sighting};
use crate::scene::machine_id;
use crate::shot::Moment;

#[derive(Default)]
pub struct Connections {
    open: BTreeMap<ConnectionId, Connection>,
    recent: Recent,
    next_number: u64,
}

/// The step that has just been taken, and where what it showed is put.
pub struct Step<'a> {
    pub cluster: &'a Cluster,
    pub before: Stamp,
    pub frame: u64,
    pub namer: &'a Namer,
    pub store: &'a mut Store,
    pub tally: &'a mut Tally,
    /// A message that is not routine was sent, or has ended.
    pub is_notable: bool,
}

struct Connection {
    route: Arc<Route>,
    talk: Talk,
    /// By the side that sends.
    pipes: [Pipe; 2],
}

/// One direction. The places count bytes from the start of the stream.
#[derive(Default)]
struct Pipe {
    written: u64,
    arrived: u64,
    read: u64,
    /// The number of each message with the place of its end. The network's window bounds these.
    flying: VecDeque<(u64, u64)>,
    unread: VecDeque<(u64, u64)>,
    /// Before the step in which the present frame began.
    begun: Option<Stamp>,
    obstacle: Option<Obstacle>,
    has_reader_left: bool,
}

impl Connections {
    pub fn follow(&mut self, Sighting { at, connection: id, sight }: Sighting, step: &mut Step<'_>) {
        if let Sight::Opened { client, server } = sight {
            let [asker, server] = [client, server].map(|machine| Party {
                id: machine_id(&machine).unwrap_or_default(),
                endpoint: step.cluster.endpoint_on(&machine),
                machine,
            });
            let is_of_mirror = step.cluster.is_mirror(&asker.machine);
            let cluster = step.cluster.name().and(step.cluster.region_of_machine(&server.machine));
            let route = Arc::new(Route { asker, server, cluster, is_of_mirror });
            if let Some(usage) = step.tally.usage_on(&route) {
                if usage.connections == 0 {
                    usage.entrance.clone_from(&route.server.machine);
                }
                usage.connections += 1;
            }
            self.open.insert(id, Connection { route, talk: Talk::default(), pipes: Default::default() });
            return;
        }
        let (Some(connection), moment) = (self.open.get_mut(&id), Moment { frame: step.frame, at }) else { return };
        let Connection { route, pipes, .. } = connection;
        match sight {
            Sight::Opened { .. } => {}
            Sight::Begun(from) => pipes[from as usize].begun = Some(step.before),
            Sight::Written(from, frame) => {
                let began = pipes[from as usize].begun.take().unwrap_or(step.before);
                let mut message = connection.write(from, frame, self.next_number, moment, step);
                message.aim = self.recent.aim_at(&message, began, step.before);
                self.next_number += 1;
                step.is_notable |= !message.is_routine;
                step.store.add(message);
            }
            Sight::Stalled(from, obstacle) => pipes[from as usize].stall(obstacle, moment, step.store),
            Sight::Arrived(from, length) => {
                let reader = if from == Side::Client { &route.server } else { &route.asker };
                pipes[from as usize].arrive(length, reader, moment, step);
            }
            Sight::Read(from, length) => {
                let pipe = &mut pipes[from as usize];
                pipe.read += length as u64;
                while let Some((number, _)) = pipe.unread.pop_front_if(|(_, end)| *end <= pipe.read) {
                    step.end(number, moment, Fate::Read);
                }
            }
            Sight::Lost(from, spared) => {
                let pipe = &mut pipes[from as usize];
                pipe.written = pipe.written.min(pipe.arrived + spared as u64);
                let spared = pipe.flying.partition_point(|(_, end)| *end <= pipe.written);
                pipe.flying.drain(spared..).for_each(|(number, _)| step.end(number, moment, Fate::Lost));
            }
            Sight::Left(side) => {
                let pipe = &mut pipes[side.other() as usize];
                pipe.has_reader_left = true;
                pipe.unread.drain(..).for_each(|(number, _)| step.end(number, moment, Fate::Lost));
                if side == Side::Client {
                    step.tally.usage_on(route).into_iter().for_each(|usage| usage.connections -= 1);
                }
            }
            Sight::Closed => {
                let left = pipes.iter().flat_map(|pipe| pipe.unread.iter().chain(&pipe.flying));
                left.for_each(|(number, _)| step.end(*number, moment, Fate::Lost));
                // A client that gave up before it was accepted was not seen to leave.
                if !pipes[Side::Server as usize].has_reader_left {
                    step.tally.usage_on(route).into_iter().for_each(|usage| usage.connections -= 1);
                }
                self.open.remove(&id);
            }
        }
    }
}

impl Step<'_> {
    fn end(&mut self, number: u64, moment: Moment, fate: Fate) {
        self.is_notable |= self.store.end(number, moment, fate);
    }
}

impl Connection {
    fn write(&mut self, from: Side, frame: Frame, number: u64, sent: Moment, step: &mut Step<'_>) -> Kept {
        let Frame { mut bytes, is_garbled, passage, due } = frame;
        let mut wire_length = if is_garbled { bytes.len() } else { SIZE_BYTES + bytes.len() };
        let mut length = wire_length;
        let strike = match passage {
            Passage::Pass => None,
            Passage::Break => Some(Strike::Dropped),
            Passage::Hold => Some(Strike::Held),
            Passage::Delay(_) => Some(Strike::Delayed),
            // The request is shown as its asker wrote it, and the reply as its asker will read it.
            Passage::Replace(other) => {
                wire_length = SIZE_BYTES + other.len();
                if from == Side::Server {
                    (bytes, length) = (BytesMut::from(&other[..]), wire_length);
                }
                Some(Strike::Failed)
            }
        };
        let (direction, examined) = match from {
            Side::Client if is_garbled => (Direction::Request, self.talk.on_garble(&bytes)),
            Side::Client => (Direction::Request, self.talk.on_request(bytes, number, &self.route, step)),
            Side::Server => (Direction::Reply, self.talk.on_reply(bytes, sent.at, &self.route, step)),
        };
        let Examined { key_and_version, is_routine, error, contents, request } = examined;
        if let Some(request) = request.and_then(|request| step.store.get_mut(request)) {
            request.counterpart = Some(number);
        }
        let pipe = &mut self.pipes[from as usize];
        let ahead = pipe.flying.back().and_then(|(ahead, _)| step.store.get(*ahead)?.stall);
        let stall = match strike {
            Some(Strike::Held | Strike::Delayed) => Some(Stall::Network(Obstacle::Gate)),
            _ => pipe.obstacle.map(Stall::Network).or(ahead.map(|(_, stall)| stall)),
        };
        pipe.written += wire_length as u64;
        pipe.flying.push_back((number, pipe.written));
        Kept {
            number,
            route: Arc::clone(&self.route),
            direction,
            key_and_version,
            is_routine: is_routine && strike.is_none(),
            error,
            length,
            contents,
            counterpart: request,
            aim: None,
            strike,
            sent,
            due,
            stall: stall.map(|stall| (sent, stall)),
            arrived: None,
            end: None,
            summary: OnceCell::new(),
        }
    }
}

impl Pipe {
    fn stall(&mut self, obstacle: Obstacle, moment: Moment, store: &mut Store) {
        self.obstacle = Some(obstacle);
        for (number, _) in &self.flying {
            if let Some(message) = store.get_mut(*number) {
                message.stall.get_or_insert((moment, Stall::Network(obstacle)));
            }
        }
    }

    fn arrive(&mut self, length: usize, reader: &Party, moment: Moment, step: &mut Step<'_>) {
        self.arrived += length as u64;
        self.obstacle = None;
        while let Some(entry @ (number, _)) = self.flying.pop_front_if(|(_, end)| *end <= self.arrived) {
            let Some(message) = step.store.get_mut(number) else { continue };
            if self.has_reader_left || (message.strike, message.direction) == (Some(Strike::Failed), Direction::Request)
            {
                step.end(number, moment, Fate::Lost);
                continue;
            }
            if step.cluster.sim().machine(&reader.machine).is_paused() {
                message.stall.get_or_insert((moment, Stall::Paused));
            } else {
                message.arrived = Some(moment);
            }
            self.unread.push_back(entry);
        }
    }
}
