//! The simulated half of an outside client's connection.
//!
//! Each client id has a simulated machine, and each of its connections a task there. Its bytes therefore cross the
//! simulated network like anyone's, and meet the same faults. The machine is in no region: each connection is
//! as near to its broker as one from that broker's own region, and no fault between regions strikes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Address, Host, Stream};
use klamm_wire::NodeId;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Semaphore, oneshot};

use super::Output;
use crate::Cluster;

/// What actions call an outside client that gives no id, or one that could not be typed.
pub const ANONYMOUS_CLIENT: &str = "anonymous";
/// In each direction of one connection. This is what bounds the queues between its two halves.
pub const CHUNKS_ON_THEIR_WAY: usize = 4;
const CHUNK_BYTES: usize = 64 * 1024;
/// A machine lasts as long as the lab, so ids beyond this many share that of the anonymous clients.
const NAMED_CLIENTS: usize = 1000;
/// How long the last bytes of a client that has gone may wait for a cut to heal.
const LINGER: Duration = Duration::from_secs(30);

/// What the session and its tasks have for the world outside.
pub(super) type Outbox = Arc<Mutex<Vec<Output>>>;

/// Word of a connection that is not open is ignored.
#[derive(Default)]
pub(super) struct Relays {
    open: BTreeMap<u64, Relay>,
    clients: BTreeSet<String>,
}

struct Relay {
    to_broker: UnboundedSender<Bytes>,
    room_for_replies: Arc<Semaphore>,
    /// Dropping it tells the task that the client has gone.
    _presence: oneshot::Sender<()>,
}

/// Hangs up when it is dropped, however its task ends.
struct Caller {
    connection: u64,
    outbox: Outbox,
}

impl Relays {
    pub fn open(&mut self, connection: u64, client: &str, broker: NodeId, cluster: &Cluster, outbox: &Outbox) {
        let has_name = self.clients.len() < NAMED_CLIENTS || self.clients.contains(client);
        let client = if has_name { client } else { ANONYMOUS_CLIENT };
        // A real `klamm mirror` calls itself what the lab's own does.
        let client = &if cluster.is_mirror(client) { format!("outside-{client}") } else { client.to_owned() };
        let caller = Caller { connection, outbox: Arc::clone(outbox) };
        self.open
            .insert(connection, Relay::start(cluster.outside_host(client), cluster.outside_address(broker), caller));
        if self.clients.insert(client.to_owned()) {
            outbox.lock().push(Output::Met { client: client.to_owned() });
        }
    }

    pub fn receive(&self, connection: u64, bytes: Bytes) {
        // A send fails if the broker has closed, which the real half is about to learn.
        let _ = self.open.get(&connection).map(|relay| relay.to_broker.send(bytes));
    }

    pub fn make_room_for_a_reply(&self, connection: u64) {
        if let Some(relay) = self.open.get(&connection) {
            relay.room_for_replies.add_permits(1);
        }
    }

    pub fn close(&mut self, connection: u64) {
        self.open.remove(&connection);
    }
}

impl Relay {
    fn start(host: Host, broker: Address, caller: Caller) -> Self {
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
                    () = caller.carry_replies(&stream, &room) => {}
                    () = caller.carry_requests(&stream, requests) => {}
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

impl Caller {
    /// Ends when the client has gone and all that it sent is on its way.
    async fn carry_requests(&self, stream: &Stream, mut requests: UnboundedReceiver<Bytes>) {
        while let Some(bytes) = requests.recv().await {
            // After a failure, the replies that came before it are still to be read. Reading then meets it too.
            let _ = stream.write(&mut bytes.into()).await;
            self.outbox.lock().push(Output::Taken { connection: self.connection });
        }
    }

    /// Ends when the broker has closed.
    async fn carry_replies(&self, stream: &Stream, room: &Semaphore) {
        let mut received = BytesMut::new();
        while let Ok(place) = room.acquire().await {
            place.forget();
            // How much a read takes is part of the trace, so it must not depend on whether the bytes of earlier reads
            // have been dropped, as it would with `reserve`. Small reads share one allocation.
            if received.capacity() < CHUNK_BYTES / 16 {
                received = BytesMut::with_capacity(CHUNK_BYTES);
            }
            let Ok(1..) = stream.read(&mut received).await else { return };
            self.outbox.lock().push(Output::Reply { connection: self.connection, bytes: received.split().freeze() });
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.outbox.lock().push(Output::Hangup { connection: self.connection });
    }
}
