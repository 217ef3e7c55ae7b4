//! The real half of an outside client's connection. [`relay`](super::relay) is the simulated half.
//!
//! Each direction has a few chunks on their way at most, so a slow reader holds up its writer as it would over TCP.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Latest, Listener, Stream};
use klamm_wire::NodeId;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{sleep, timeout};

use super::driver::Input;
use super::relay::{CHUNKS_ON_THEIR_WAY, Change, make_room};
use super::requests::{self, Frames};

/// Further connections, to any broker, wait to be accepted.
const CONNECTIONS: usize = 4096;
/// A connection that sends no request header for this long is closed. It is Kafka's `connections.max.idle.ms`.
const FIRST_REQUEST_PATIENCE: Duration = Duration::from_secs(600);
/// A connection that is not being read cannot be seen to close, so one that stalls for this long is ended.
const STALL_PATIENCE: Duration = Duration::from_secs(120);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

pub struct Bridge {
    inputs: mpsc::Sender<Input>,
    /// Whether the simulated disks hold all that they may.
    is_full: Arc<Latest<bool>>,
    seats: Arc<Semaphore>,
    connections_made: AtomicU64,
}

impl Bridge {
    pub fn new(inputs: mpsc::Sender<Input>, is_full: Arc<Latest<bool>>) -> Arc<Self> {
        Arc::new(Self { inputs, is_full, seats: Arc::new(Semaphore::new(CONNECTIONS)), connections_made: 0.into() })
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
                if frames.begin_a_produce(&bytes) {
                    self.is_full.wait_until(|is_full| !is_full).await;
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
        let _ = self.inputs.send(Input::Connection(connection, change));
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
    make_room(received);
    stream.read(received).await.ok().filter(|count| *count > 0)
}
