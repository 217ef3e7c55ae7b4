//! Answering fetches: what a fetcher has asked for ([`Session`]), and gathering it.
//!
//! A fetch session (KIP-227) belongs to its connection, so it needs no lock that others share and ends with it. A
//! client that reconnects is told that its session is not found, and opens another.

mod gather;
mod session;
mod visit;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use klamm_host::Host;
use klamm_wire::ErrorCode;
use klamm_wire::messages::FetchRequest;
use parking_lot::Mutex;

pub(crate) use gather::{Demand, gather};
use session::Session;

use crate::partition::{Inbox, Reader};

/// The most partitions in one session, and in one fetch.
const MAX_PARTITIONS: usize = 250_000;
const NO_SESSION: i32 = 0;
const OPENING_EPOCH: i32 = 0;
const CLOSING_EPOCH: i32 = -1;

/// How many more sessions the broker will keep. Without one, a client goes on sending full fetches.
pub(crate) struct SessionSlots(Arc<AtomicUsize>);

struct Slot(Arc<AtomicUsize>);

impl SessionSlots {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(AtomicUsize::new(count)))
    }

    fn take(&self) -> Option<Slot> {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(1)).ok()?;
        Some(Slot(self.0.clone()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// One connection's session, between its fetches.
#[derive(Default)]
pub(crate) struct Sessions {
    kept: Arc<Mutex<Option<Kept>>>,
    /// Of the last fetch, if that came from a follower.
    follower: Option<Arc<Inbox>>,
}

struct Kept {
    id: i32,
    next_epoch: i32,
    session: Session,
    _slot: Option<Slot>,
}

/// A session while a fetch uses it.
pub(crate) struct Lease {
    kept: Kept,
    is_incremental: bool,
    home: Arc<Mutex<Option<Kept>>>,
}

impl Sessions {
    /// Opens, goes on with or does without a session, as `request` says, and notes what it asks for.
    pub fn lease(
        &mut self,
        (request, version): (&FetchRequest, i16),
        reader: Reader,
        slots: &SessionSlots,
        host: &Host,
    ) -> Result<Lease, ErrorCode> {
        let mut home = self.kept.lock();
        let is_incremental = !matches!(request.session_epoch, OPENING_EPOCH | CLOSING_EPOCH);
        let mut kept = if is_incremental {
            let kept = home.as_ref().filter(|kept| kept.id == request.session_id);
            let kept = kept.ok_or(ErrorCode::FetchSessionIdNotFound)?;
            if kept.next_epoch != request.session_epoch {
                return Err(ErrorCode::InvalidFetchSessionEpoch);
            }
            home.take().expect("it was just found")
        } else {
            let is_opening = request.session_epoch == OPENING_EPOCH && !request.topics.is_empty();
            home.take_if(|kept| is_opening || kept.id == request.session_id);
            let slot = is_opening.then(|| slots.take()).flatten();
            let id = slot.as_ref().map_or(NO_SESSION, |_| 1 + host.random_below(i32::MAX as u64) as i32);
            Kept { id, next_epoch: OPENING_EPOCH, session: Session::new(version, reader), _slot: slot }
        };
        kept.next_epoch = kept.next_epoch.checked_add(1).unwrap_or(1);
        kept.session.update(request, version, reader)?;
        kept.session.inbox.set_hurried(false);
        self.follower = matches!(reader, Reader::Follower { .. }).then(|| kept.session.inbox.clone());
        Ok(Lease { kept, is_incremental, home: self.kept.clone() })
    }

    /// A follower that has new partitions to ask for sends any request behind its waiting fetch, which ends the wait.
    pub fn hurry_follower(&self) {
        self.follower.iter().for_each(|inbox| inbox.set_hurried(true));
    }
}

impl Lease {
    /// Gives the session back to its connection, and returns the id for the reply.
    fn end(self) -> i32 {
        // A session without partitions is closed, as in Kafka.
        let id = if self.kept.session.is_empty() { NO_SESSION } else { self.kept.id };
        if id != NO_SESSION {
            *self.home.lock() = Some(self.kept);
        }
        id
    }
}
