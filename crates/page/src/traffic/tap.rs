//! Cuts the network's streams into frames while a step runs, and queues what it sees until the step is over.
//!
//! Frames are copied. Sharing a writer's bytes would pin its whole buffer, and could change how it reuses that.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::BytesMut;
use klamm_sim::{ConnectionId, Network, Obstacle, Passage, Side, Transit};
use klamm_wire::frame::SIZE_BYTES;

use crate::scene::machine_id;

/// More than any node accepts. A stream that claims a larger frame is no longer followed.
const LARGEST_FRAME: usize = 256 << 20;
/// What a frame's size is believed for, before its bytes have come.
const MOST_RESERVED: usize = 1 << 20;
/// What is shown of a stream that is not made of frames.
const GARBLE_BYTES: usize = 64;

pub struct Sighting {
    pub at: Duration,
    pub connection: ConnectionId,
    pub sight: Sight,
}

/// As [`Transit`], with frames in place of bytes.
pub enum Sight {
    Opened {
        client: String,
        server: String,
    },
    /// A frame has begun, and is not whole yet.
    Begun(Side),
    Written(Side, Frame),
    Stalled(Side, Obstacle),
    Arrived(Side, usize),
    Read(Side, usize),
    Lost(Side, usize),
    Left(Side),
    Closed,
}

pub struct Frame {
    /// Without its size, unless it is garbled.
    pub bytes: BytesMut,
    /// These are the first bytes of something that is no frame.
    pub is_garbled: bool,
    pub passage: Passage,
    pub due: Duration,
}

#[derive(Default)]
pub struct Tap {
    /// Spares the steps in which nothing passed the lock.
    has_news: AtomicBool,
    sightings: Mutex<Vec<Sighting>>,
}

impl Tap {
    /// Leaves out the connections of the lab's own machine, and those between clients, which speak HTTP.
    pub fn on(network: &Network) -> Arc<Self> {
        let tap = Arc::<Self>::default();
        let (shared, mut streams) = (Arc::clone(&tap), BTreeMap::<ConnectionId, [Stream; 2]>::new());
        network.observe(move |now, connection, transit| {
            let is_node = |name| machine_id(name).is_some_and(|id| !id.starts_with("client "));
            if matches!(transit, Transit::Opened { client, server } if machine_id(client).is_some() && is_node(server))
            {
                streams.insert(connection, Default::default());
            }
            let Some(both) = streams.get_mut(&connection) else { return };
            let mut sightings = shared.sightings.lock().unwrap_or_else(PoisonError::into_inner);
            let mut see = |sight| sightings.push(Sighting { at: now.since_origin(), connection, sight });
            match transit {
                Transit::Opened { client, server } => {
                    see(Sight::Opened { client: client.into(), server: server.into() })
                }
                Transit::Written { from, bytes, passage, due } => {
                    let due = due.since_origin();
                    let is_begun = both[from as usize].feed(bytes, |bytes, is_garbled| {
                        see(Sight::Written(from, Frame { bytes, is_garbled, passage: passage.clone(), due }));
                    });
                    if is_begun {
                        see(Sight::Begun(from));
                    }
                }
                Transit::Stalled { from, obstacle } => see(Sight::Stalled(from, obstacle)),
                Transit::Arrived { from, length } => see(Sight::Arrived(from, length)),
                Transit::Read { from, length } => see(Sight::Read(from, length)),
                Transit::Lost { from, spared } => see(Sight::Lost(from, spared)),
                Transit::Left { side } => see(Sight::Left(side)),
                Transit::Closed => {
                    streams.remove(&connection);
                    see(Sight::Closed);
                }
            }
            shared.has_news.store(true, Relaxed);
        });
        tap
    }

    pub fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    /// Swaps the queue for an empty one.
    pub fn take(&self, into: &mut Vec<Sighting>) {
        self.has_news.store(false, Relaxed);
        std::mem::swap(into, &mut self.sightings.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// One direction of a connection.
#[derive(Default)]
struct Stream {
    size: [u8; SIZE_BYTES],
    /// How much of `size` has come.
    size_bytes: usize,
    frame: BytesMut,
    is_garbled: bool,
}

impl Stream {
    /// Gives `take` each frame that `bytes` end, and says whether they begin one that they do not end.
    fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(BytesMut, bool)) -> bool {
        let mut is_begun = false;
        while !bytes.is_empty() && !self.is_garbled {
            is_begun = self.size_bytes == 0;
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(SIZE_BYTES - self.size_bytes));
            self.size[self.size_bytes..][..part.len()].copy_from_slice(part);
            self.size_bytes += part.len();
            if self.size_bytes < SIZE_BYTES {
                break;
            }
            let size = u32::from_be_bytes(self.size) as usize;
            if size > LARGEST_FRAME {
                self.is_garbled = true;
                take(self.size.iter().chain(bytes).take(GARBLE_BYTES).collect(), true);
                return false;
            }
            if !part.is_empty() {
                self.frame = BytesMut::with_capacity(size.min(MOST_RESERVED));
            }
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(size - self.frame.len()));
            self.frame.extend_from_slice(part);
            if self.frame.len() == size {
                (self.size_bytes, is_begun) = (0, false);
                take(std::mem::take(&mut self.frame), false);
            }
        }
        is_begun
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_whole_however_the_stream_is_cut() {
        let bytes = b"\0\0\0\x03one\0\0\0\0\0\0\0\x05threeGET \0\0\0\x01x";
        for size in 1..=bytes.len() {
            let (mut stream, mut frames) = (Stream::default(), Vec::new());
            for chunk in bytes.chunks(size) {
                stream.feed(chunk, |frame, is_garbled| frames.push((frame, is_garbled)));
            }
            let (garble, is_garbled) = frames.pop().unwrap();
            assert!(is_garbled && garble.starts_with(b"GET "));
            assert_eq!(frames, ["one", "", "three"].map(|text| (text.into(), false)), "in chunks of {size}");
        }
    }
}
