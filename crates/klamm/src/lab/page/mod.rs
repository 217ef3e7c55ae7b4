//! The page: its [`files`], the [`socket`] on which it speaks, and the [`private`] runs that it opens.

pub mod files;
mod private;
mod socket;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use axum::extract::WebSocketUpgrade;
use axum::response::Response;
use klamm_host::Host;
use klamm_page::protocol::{Notification, REQUEST_BYTES, Request};
use klamm_page::{Desk, ViewerId};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedSender;

use super::driver::Message;
use crate::journal;

const SOCKETS: usize = 64;
const READ_BUFFER_BYTES: usize = 16 * 1024;

/// What a viewer does at a desk.
pub enum Visit {
    /// The queue is bounded by the requests that the viewer's socket lets through.
    Joined(UnboundedSender<Notification>),
    Asked(Request),
    Left,
}

/// Those who look at one desk, and the way back to each.
#[derive(Default)]
pub struct Viewers(BTreeMap<ViewerId, UnboundedSender<Notification>>);

impl Viewers {
    pub fn attend(&mut self, desk: &mut Desk, viewer: ViewerId, visit: Visit) {
        match visit {
            Visit::Joined(to_page) => {
                self.0.insert(viewer, to_page);
                desk.join(viewer);
            }
            // The desk refuses a question that makes it panic, and the cluster is none the worse.
            Visit::Asked(request) if request.command.only_looks() => {
                journal::unwinding_on_panic(|| desk.receive(viewer, request));
            }
            Visit::Asked(request) => desk.receive(viewer, request),
            Visit::Left => {
                self.0.remove(&viewer);
                desk.leave(viewer);
            }
        }
    }

    pub fn notify(&self, desk: &mut Desk) {
        for (viewer, notification) in desk.take_notifications() {
            if let Some(to_page) = self.0.get(&viewer) {
                // A send fails if the viewer has left, which the desk is about to learn.
                let _ = to_page.send(notification);
            }
        }
    }
}

/// What all sockets share.
pub struct Lobby {
    real: Host,
    live: mpsc::Sender<Message>,
    sockets: Arc<Semaphore>,
    private_runs: Arc<Semaphore>,
    viewers_met: AtomicU64,
}

impl Lobby {
    pub fn new(real: Host, live: mpsc::Sender<Message>) -> Arc<Self> {
        let (sockets, private_runs) = (Semaphore::new(SOCKETS).into(), Semaphore::new(private::RUNS).into());
        Arc::new(Self { real, live, sockets, private_runs, viewers_met: 0.into() })
    }

    pub fn admit(self: &Arc<Self>, upgrade: WebSocketUpgrade) -> Result<Response, String> {
        let place = Arc::clone(&self.sockets).try_acquire_owned();
        let place = place.map_err(|_| format!("{SOCKETS} pages are connected; close one"))?;
        let lobby = Arc::clone(self);
        // Nothing can be read after a message that is over this limit. The margin lets a file that is merely too
        // large be refused on a socket that stays open.
        let upgrade = upgrade.max_message_size(2 * REQUEST_BYTES).max_frame_size(2 * REQUEST_BYTES);
        Ok(upgrade.read_buffer_size(READ_BUFFER_BYTES).on_upgrade(async move |stream| {
            socket::serve(stream, lobby).await;
            drop(place);
        }))
    }

    fn new_viewer(&self) -> ViewerId {
        self.viewers_met.fetch_add(1, Ordering::Relaxed)
    }
}
