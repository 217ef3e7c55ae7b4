//! The simulated half of an outside client's connection. [`bridge`](super::bridge) is the real half.
//!
//! Each client id has a simulated machine, and each of its connections a task there. Its bytes therefore cross the
//! simulated network like anyone's, and meet the same faults. These tasks are woken only from the simulation's thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Address, Host, Stream};
use klamm_lab::Cluster;
use klamm_wire::NodeId;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::requests::ANONYMOUS;
use super::terminal::Terminal;

/// In each direction of one connection. This is what bounds the queues between the two halves.
pub const CHUNKS_ON_THEIR_WAY: usize = 4;
const CHUNK_BYTES: usize = 64 * 1024;
/// A machine lasts as long as the lab, so ids beyond this many share that of the anonymous clients.
const NAMED_CLIENTS: usize = 1000;
/// How long the last bytes of a client that has gone may wait for a cut to heal.
const LINGER: Duration = Duration::from_secs(30);

/// What happened to a real connection.
pub enum Change {
    /// Dropping `to_client` closes it.
    Opened {
        client: String,
        broker: NodeId,
        to_client: UnboundedSender<Bytes>,
    },
    /// Dropping `place` lets the next chunk come.
    Received {
        bytes: Bytes,
        place: OwnedSemaphorePermit,
    },
    /// One chunk has left for the client.
    Written,
    Closed,
}

type Request = (Bytes, OwnedSemaphorePermit);

struct Relay {
    to_broker: UnboundedSender<Request>,
    room_for_replies: Arc<Semaphore>,
    /// Dropping it tells the task that the client has gone.
    _presence: oneshot::Sender<()>,
}

#[derive(Default)]
pub struct Relays {
    open: BTreeMap<u64, Relay>,
    clients: BTreeSet<String>,
}

impl Relays {
    pub fn apply(&mut self, connection: u64, change: Change, cluster: &Cluster, terminal: &Terminal) {
        match change {
            Change::Opened { client, broker, to_client } => {
                let has_name = self.clients.len() < NAMED_CLIENTS || self.clients.contains(&client);
                let client = if has_name { client } else { ANONYMOUS.to_owned() };
                let relay = Relay::start(cluster.client_host(&client), cluster.outside_address(broker), to_client);
                self.open.insert(connection, relay);
                if self.clients.insert(client.clone()) {
                    terminal.note(cluster.sim().now(), format_args!("meets a new client, {client:?}"));
                }
            }
            // A send fails if the broker has closed, which the real half is about to learn.
            Change::Received { bytes, place } => drop(self.open[&connection].to_broker.send((bytes, place))),
            Change::Written => self.open[&connection].room_for_replies.add_permits(1),
            Change::Closed => drop(self.open.remove(&connection)),
        }
    }
}

impl Relay {
    fn start(host: Host, broker: Address, to_client: UnboundedSender<Bytes>) -> Self {
        let (to_broker, requests) = unbounded_channel();
        let (presence, departure) = oneshot::channel();
        let room_for_replies = Arc::new(Semaphore::new(CHUNKS_ON_THEIR_WAY));
        let room = Arc::clone(&room_for_replies);
        let machine = host.clone();
        let task = async move {
            let carry = async {
                let Ok(stream) = host.connect(&broker).await else { return };
                tokio::select! {
                    biased;
                    () = carry_replies(&stream, &room, &to_client) => {}
                    () = carry_requests(&stream, requests) => {}
                }
            };
            let give_up = async {
                let _ = departure.await;
                host.sleep(LINGER).await;
            };
            tokio::select! {
                biased;
                () = carry => {}
                () = give_up => {}
            }
        };
        machine.spawn(task).detach();
        Self { to_broker, room_for_replies, _presence: presence }
    }
}

/// Ends when the client has gone and all that it sent is on its way.
async fn carry_requests(stream: &Stream, mut requests: UnboundedReceiver<Request>) {
    while let Some((bytes, _place)) = requests.recv().await {
        // After a failure, the replies that came before it are still to be read. Reading then meets it too.
        let _ = stream.write(&mut bytes.into()).await;
    }
}

/// Ends when the broker has closed.
async fn carry_replies(stream: &Stream, room: &Semaphore, to_client: &UnboundedSender<Bytes>) {
    let mut received = BytesMut::new();
    while let Ok(place) = room.acquire().await {
        place.forget();
        make_room(&mut received);
        let Ok(1..) = stream.read(&mut received).await else { return };
        let _ = to_client.send(received.split().freeze());
    }
}

/// Readies a buffer for one read of about a chunk. Small reads share one allocation.
pub fn make_room(buffer: &mut BytesMut) {
    if buffer.capacity() - buffer.len() < CHUNK_BYTES / 16 {
        buffer.reserve(CHUNK_BYTES);
    }
}
