//! The real half of an outside client's connection. The session holds the simulated half.
//!
//! Each direction has a few chunks on their way at most, so a slow reader holds up its writer as it would over TCP.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Listener, Stream};
use klamm_lab::internal::{CHUNKS_ON_THEIR_WAY, Input};
use klamm_wire::NodeId;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::driver::Message;
use super::memory::Bar;
use super::requests::{self, Frames};

const CHUNK_BYTES: usize = 64 * 1024;
/// A connection that sends no request header for this long is closed. It is Kafka's `connections.max.idle.ms`.
const FIRST_REQUEST_PATIENCE: Duration = Duration::from_secs(600);
/// A connection that is not being read cannot be seen to close, so one that stalls for this long is ended.
const STALL_PATIENCE: Duration = Duration::from_secs(120);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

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

/// The driver's hold on each connection that the session has not hung up on.
#[derive(Default)]
pub struct Connections(BTreeMap<u64, (UnboundedSender<Bytes>, VecDeque<OwnedSemaphorePermit>)>);

impl Connections {
    /// Keeps the real part of a change, and gives the part that the session sees.
    pub fn note(&mut self, connection: u64, change: Change) -> Input {
        match change {
            Change::Opened { client, broker, to_client } => {
                self.0.insert(connection, (to_client, VecDeque::new()));
                Input::Opened { connection, client, broker: broker.0 }
            }
            Change::Received { bytes, place } => {
                if let Some((_, places)) = self.0.get_mut(&connection) {
                    places.push_back(place);
                }
                Input::Received { connection, bytes }
            }
            Change::Written => Input::Written { connection },
            Change::Closed => {
                self.0.remove(&connection);
                Input::Closed { connection }
            }
        }
    }

    pub fn reply(&self, connection: u64, bytes: Bytes) {
        // A send fails if the client has gone, which the session is about to learn.
        let _ = self.0.get(&connection).map(|(to_client, _)| to_client.send(bytes));
    }

    pub fn make_room(&mut self, connection: u64) {
        self.0.get_mut(&connection).and_then(|(_, places)| places.pop_front());
    }

    /// The replies so far are still written.
    pub fn hang_up(&mut self, connection: u64) {
        self.0.remove(&connection);
    }
}

pub struct Bridge {
    messages: mpsc::Sender<Message>,
    bar: Bar,
    /// Further connections, to any broker, wait to be accepted.
    seats: Arc<Semaphore>,
    connections_made: AtomicU64,
}

impl Bridge {
    pub fn new(messages: mpsc::Sender<Message>, bar: Bar, seats: usize) -> Arc<Self> {
        Arc::new(Self { messages, bar, seats: Arc::new(Semaphore::new(seats)), connections_made: 0.into() })
    }

    pub async fn serve(self: Arc<Self>, broker: NodeId, listener: Listener) {
        loop {
            // Accepting fails for want of files or memory, and then works again once a connection has closed.
            let Ok(stream) = listener.accept().await else {
                sleep(ACCEPT_BACKOFF).await;
                continue;
            };
            let Ok(seat) = Arc::clone(&self.seats).acquire_owned().await else { return };
            let bridge = Arc::clone(&self);
            tokio::spawn(async move {
                bridge.carry(broker, &stream).await;
                drop(seat);
            });
        }
    }

    async fn carry(&self, broker: NodeId, stream: &Stream) {
        // Faults name a client by its id, so which simulated machine it speaks from is known only from its first words.
        let mut received = BytesMut::new();
        let Ok(Some(client)) = timeout(FIRST_REQUEST_PATIENCE, read_client_id(stream, &mut received)).await else {
            return;
        };
        let connection = self.connections_made.fetch_add(1, Ordering::Relaxed);
        let (to_client, replies) = unbounded_channel();
        self.tell(connection, Change::Opened { client, broker, to_client });
        tokio::select! {
            biased;
            _ = self.carry_replies(connection, stream, replies) => {}
            _ = self.carry_requests(connection, stream, received) => {}
        }
        self.tell(connection, Change::Closed);
    }

    async fn carry_requests(&self, connection: u64, stream: &Stream, mut received: BytesMut) -> Option<()> {
        let room = Arc::new(Semaphore::new(CHUNKS_ON_THEIR_WAY));
        let mut frames = Frames::default();
        loop {
            let bytes = received.split().freeze();
            let admission = async {
                // Everything else still passes, so that data can be read and topics deleted.
                if let Some(growth) = frames.growth(&bytes) {
                    self.bar.wait_until(|bar| bar.is_none_or(|bar| growth < bar)).await;
                }
                Arc::clone(&room).acquire_owned().await.ok()
            };
            let place = timeout(STALL_PATIENCE, admission).await.ok()??;
            self.tell(connection, Change::Received { bytes, place });
            read_more(stream, &mut received).await?;
        }
    }

    async fn carry_replies(
        &self,
        connection: u64,
        stream: &Stream,
        mut replies: UnboundedReceiver<Bytes>,
    ) -> Option<()> {
        loop {
            stream.write(&mut replies.recv().await?.into()).await.ok()?;
            self.tell(connection, Change::Written);
        }
    }

    fn tell(&self, connection: u64, change: Change) {
        // The queue closes only when the lab ends.
        let _ = self.messages.send(Message::Connection(connection, change));
    }
}

async fn read_client_id(stream: &Stream, received: &mut BytesMut) -> Option<String> {
    loop {
        read_more(stream, received).await?;
        if let Some(id) = requests::client_id(received) {
            return Some(id.to_owned());
        }
    }
}

/// `None` once the client has gone.
async fn read_more(stream: &Stream, received: &mut BytesMut) -> Option<usize> {
    // Small reads share one allocation.
    if received.capacity() - received.len() < CHUNK_BYTES / 16 {
        received.reserve(CHUNK_BYTES);
    }
    stream.read(received).await.ok().filter(|count| *count > 0)
}
