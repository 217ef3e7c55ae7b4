//! One page's WebSocket. It looks at one run at a time, and at none until it has opened one.
//!
//! Requests are taken in order, so those that follow an `Open` reach the run that it opened. Nothing is read while a
//! notification waits to be written, and each answers a request: a page that does not read makes no queue grow.

use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use axum::extract::ws::{Message as Frame, WebSocket};
use klamm_page::ViewerId;
use klamm_page::protocol::{Answer, Command, Notification, Opening, REQUEST_BYTES, Request};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Lobby, Visit, private};
use crate::lab::driver::Message;

const UNANSWERED_REQUESTS: usize = 128;
/// For all but `Open`, of which only one is under way at a time.
const SMALL_REQUEST_BYTES: usize = 64 * 1024;
/// A silent page is pinged after this long, and given up after twice that, as is one that reads nothing.
const PATIENCE: Duration = Duration::from_secs(30);

struct Socket {
    stream: WebSocket,
    lobby: Arc<Lobby>,
    /// Or else why there is none.
    seat: Result<Seat, &'static str>,
    /// Ids, which a page may repeat.
    unanswered: Vec<u32>,
    awaits_update: bool,
    /// Shared by its private runs, so that it can go from one to the next when all places are taken.
    private_place: Weak<OwnedSemaphorePermit>,
}

/// A viewer at a desk, who leaves when this is dropped.
struct Seat {
    way: Way,
    notifications: UnboundedReceiver<Notification>,
    /// Every lab counts its takes from 1, and a page that reconnects must not mistake one for that of the last lab.
    first_take: u32,
}

enum Way {
    Live(mpsc::Sender<Message>, ViewerId),
    Private(mpsc::Sender<Visit>),
}

/// Returns once the page has gone.
pub async fn serve(stream: WebSocket, lobby: Arc<Lobby>) {
    let (seat, unanswered, private_place) = (Err("no run is open"), Vec::new(), Weak::new());
    Socket { stream, lobby, seat, unanswered, awaits_update: false, private_place }.converse().await;
}

impl Socket {
    async fn converse(&mut self) -> Option<()> {
        let (mut deadline, mut has_pinged) = (Instant::now() + PATIENCE, false);
        loop {
            tokio::select! {
                biased;
                Some(notification) = async { Some(self.seat.as_mut().ok()?.hear().await) } => match notification {
                    Some(notification) => self.pass_on(notification).await?,
                    None => self.leave(private::CRASHED).await?,
                },
                frame = self.stream.recv() => {
                    match frame? {
                        Ok(Frame::Text(text)) => self.take(&text).await?,
                        Ok(Frame::Binary(_)) => self.refuse(0, "a request must be a text message").await?,
                        Ok(Frame::Ping(_) | Frame::Pong(_) | Frame::Close(_)) => {}
                        Err(error) => return self.refuse(0, format!("the request cannot be read: {error}")).await,
                    }
                    (deadline, has_pinged) = (Instant::now() + PATIENCE, false);
                }
                () = sleep_until(deadline) => {
                    (!has_pinged).then_some(())?;
                    self.write(Frame::Ping(Default::default())).await?;
                    (deadline, has_pinged) = (Instant::now() + PATIENCE, true);
                }
            }
        }
    }

    async fn take(&mut self, text: &str) -> Option<()> {
        let Request { id, command } = match read(text) {
            Ok(request) => request,
            Err(reason) => return self.refuse(id_in(text), reason).await,
        };
        match (command, &self.seat) {
            (Command::Open { opening }, _) => return self.open(id, opening).await,
            // The update that is on its way answers it, or else the first of the run that is opened next.
            (Command::Next, seat) if self.awaits_update || seat.is_err() => {}
            (Command::Next, Ok(seat)) => {
                self.awaits_update = true;
                seat.way.send(Visit::Asked(Request { id, command: Command::Next }));
            }
            (_, &Err(reason)) => return self.refuse(id, reason).await,
            _ if self.unanswered.len() == UNANSWERED_REQUESTS => {
                return self.refuse(id, format!("{UNANSWERED_REQUESTS} requests are under way; try again")).await;
            }
            (command, Ok(seat)) => {
                self.unanswered.push(id);
                seat.way.send(Visit::Asked(Request { id, command }));
            }
        }
        Some(())
    }

    async fn open(&mut self, id: u32, opening: Opening) -> Option<()> {
        let way = match opening {
            Opening::Live => Way::Live(self.lobby.live.clone(), self.lobby.new_viewer()),
            opening => match self.open_private(opening).await {
                Ok(visits) => Way::Private(visits),
                Err(reason) => return self.refuse(id, reason).await,
            },
        };
        // Taken before the last is left, so that the live lab does not think itself deserted in between.
        let (to_page, notifications) = unbounded_channel();
        way.send(Visit::Joined(to_page));
        let seat = Seat { way, notifications, first_take: self.lobby.real.random_below(1 << 32) as u32 };
        self.leave("another run has been opened").await?;
        self.seat = Ok(seat);
        // A desk sends a newcomer its first update unasked.
        self.awaits_update = true;
        self.send(&Notification::Answered { id, answer: Answer::Done }).await
    }

    async fn open_private(&mut self, opening: Opening) -> Result<mpsc::Sender<Visit>, String> {
        let new_place = || Arc::clone(&self.lobby.private_runs).try_acquire_owned().ok().map(Arc::new);
        let place = self.private_place.upgrade().or_else(new_place).ok_or_else(|| {
            format!("this lab already holds {} private runs; close a tab that shows one", private::RUNS)
        })?;
        self.private_place = Arc::downgrade(&place);
        private::open(opening, place).await
    }

    async fn leave(&mut self, reason: &'static str) -> Option<()> {
        self.seat = Err(reason);
        for id in std::mem::take(&mut self.unanswered) {
            self.refuse(id, reason).await?;
        }
        Some(())
    }

    async fn pass_on(&mut self, notification: Notification) -> Option<()> {
        match &notification {
            Notification::Update { .. } => self.awaits_update = false,
            Notification::Answered { id, .. } | Notification::Refused { id, .. } => {
                self.unanswered.iter().position(|asked| asked == id).map(|place| self.unanswered.remove(place));
            }
        }
        self.send(&notification).await
    }

    async fn refuse(&mut self, id: u32, reason: impl Into<String>) -> Option<()> {
        self.send(&Notification::Refused { id, reason: reason.into() }).await
    }

    async fn send(&mut self, notification: &Notification) -> Option<()> {
        self.write(Frame::text(serde_json::to_string(notification).expect("the protocol is JSON"))).await
    }

    async fn write(&mut self, frame: Frame) -> Option<()> {
        timeout(2 * PATIENCE, self.stream.send(frame)).await.ok()?.ok()
    }
}

impl Seat {
    /// `None` if the desk is gone.
    async fn hear(&mut self) -> Option<Notification> {
        let mut notification = self.notifications.recv().await?;
        if let Notification::Update { update } = &mut notification {
            update.run.take = update.run.take.wrapping_add(self.first_take);
        }
        Some(notification)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.way.send(Visit::Left);
    }
}

impl Way {
    /// That a desk has gone shows in the end of its notifications.
    fn send(&self, visit: Visit) {
        match self {
            Self::Live(messages, viewer) => drop(messages.send(Message::Page(*viewer, visit))),
            Self::Private(visits) => drop(visits.send(visit)),
        }
    }
}

fn read(text: &str) -> Result<Request, String> {
    let fits = |most: usize| {
        let excess = || format!("the request has {} bytes, and may have {most}", text.len());
        (text.len() <= most).then_some(()).ok_or_else(excess)
    };
    fits(REQUEST_BYTES)?;
    let request: Request =
        serde_json::from_str(text).map_err(|error| format!("the request cannot be read: {error}"))?;
    if !matches!(request.command, Command::Open { .. }) {
        fits(SMALL_REQUEST_BYTES)?;
    }
    Ok(request)
}

/// 0 if not even that can be read. With it, the page knows which of its requests to give up.
fn id_in(text: &str) -> u32 {
    #[derive(Deserialize)]
    struct Numbered {
        id: u32,
    }
    serde_json::from_str(text).map_or(0, |Numbered { id }| id)
}
