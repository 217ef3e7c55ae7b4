//! The answering side of a connection.
//!
//! Requests take effect, and are answered, in the order in which they came. A request starts only when those before
//! it are answered, with one exception: appends may overlap the wait for earlier appends to be replicated. A peer
//! that does not read its replies is not read from.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use klamm_host::{Host, Instant, Outgoing, Stream};
use klamm_wire::RequestHeader;

use crate::budget::{FREE_BYTES, Room};
use crate::frames::{FrameError, Frames, REVIEW_INTERVAL};
use crate::{Incoming, LOGIN_TIME, Limits, Refusal, Reply, Service};

/// The most requests of one connection that can be waiting for their replies.
pub const MAX_OVERLAPPING_REQUESTS: usize = 256;
/// No request starts while this much waits to be sent.
const MAX_UNSENT_BYTES: usize = 64 << 10;
/// Reading stops once this much has arrived behind a request that may not start yet.
const MAX_READ_AHEAD_BYTES: usize = 4 << 10;

enum End {
    /// The peer left or fell silent, which is nobody's fault.
    Gone,
    Refused(Refusal),
}

impl From<FrameError> for End {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::Closed | FrameError::Io(_) => Self::Gone,
            _ => Self::Refused(Refusal(error.to_string())),
        }
    }
}

impl From<Refusal> for End {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(crate) struct Exchange<S> {
    host: Host,
    stream: Stream,
    limits: Limits,
    service: S,
    frames: Frames,
    /// A request that has arrived and may not start yet.
    queued: Option<Incoming>,
    /// Whether the service holds that request back.
    is_muted: bool,
    /// Whether the last request to start was too large to be forgotten about while it is carried out.
    is_last_large: bool,
    replies: VecDeque<Reply>,
    outgoing: Outgoing,
    opened: Instant,
    last_active: Instant,
    idle_timer: BoxFuture<'static, ()>,
    review_timer: Option<BoxFuture<'static, ()>>,
}

impl<S: Service> Exchange<S> {
    pub fn new(host: Host, stream: Stream, (limits, room): (Limits, Room), service: S) -> Self {
        let patience = if service.awaits_login() { limits.max_idle.min(LOGIN_TIME) } else { limits.max_idle };
        Self {
            opened: host.now(),
            last_active: host.now(),
            idle_timer: host.sleep(patience),
            host,
            stream,
            limits,
            service,
            review_timer: None,
            frames: Frames::new(room),
            queued: None,
            is_muted: false,
            is_last_large: false,
            replies: VecDeque::new(),
            outgoing: Outgoing::default(),
        }
    }

    pub async fn run(mut self) {
        let ended = poll_fn(|context| match self.advance(context) {
            Ok(()) => Poll::Pending,
            Err(end) => {
                // Requests before the bad one were carried out, so their replies go if they can.
                let _ = self.stream.poll_write(context, &mut self.outgoing);
                Poll::Ready(end)
            }
        });
        // A peer that hangs up before it is told is refused all the same.
        match (ended.await, self.replies.pop_back()) {
            (_, Some(Reply::Last(_, refusal))) | (End::Refused(refusal), _) => self.service.refused(&refusal),
            (End::Gone, _) => {}
        }
    }

    /// Does all that can be done without waiting. Replies to requests that arrived together leave together.
    fn advance(&mut self, context: &mut Context<'_>) -> Result<(), End> {
        let mut active = false;
        loop {
            while self.start_requests(context)? | self.finish_replies(context)? {}
            let unsent = self.outgoing.len();
            if unsent > 0
                && let Poll::Ready(Err(_)) = self.stream.poll_write(context, &mut self.outgoing)
            {
                return Err(End::Gone);
            }
            let wrote = self.outgoing.len() < unsent;
            active |= wrote;
            let is_in_progress = matches!(self.replies.back(), Some(Reply::Later(_)));
            self.frames.is_lent = self.queued.is_some() || is_in_progress && self.is_last_large;
            let is_reading = self.queued.is_none() && self.may_use_room(context);
            match self.queued {
                Some(_) if wrote => {}
                // Only a read tells that the peer has left. One that is muted may have left writes with acks=0 behind.
                Some(_)
                    if !self.is_muted
                        && self.frames.held() < MAX_READ_AHEAD_BYTES
                        && self.frames.poll_fill(context, &self.stream)?.is_ready() => {}
                None if is_reading && self.frames.poll_fill(context, &self.stream)?.is_ready() => active = true,
                _ => return self.review_buffer(context, is_reading).and_then(|()| self.check_idle(context, active)),
            }
        }
    }

    /// A muted connection would keep shared room for as long as its throttle lasts, so it reads only what needs none.
    fn may_use_room(&mut self, context: &mut Context<'_>) -> bool {
        let large = self.frames.large_key();
        self.frames.is_urgent = large.is_some_and(|key| self.service.is_urgent(key));
        if (large.is_some() || self.frames.is_charged()) && self.service.poll_unmuted(context).is_pending() {
            self.frames.rest();
            return large.is_none() && !self.frames.is_charged();
        }
        true
    }

    /// Starts every request that has arrived and may start, and says whether there was one.
    fn start_requests(&mut self, context: &mut Context<'_>) -> Result<bool, End> {
        let mut started = false;
        loop {
            let is_new = self.queued.is_none();
            let Some(request) = self.next_request()? else { return Ok(started) };
            self.is_muted = self.service.poll_unmuted(context).is_pending();
            if self.is_muted || !self.may_start(&request) {
                self.queued = Some(request);
                if is_new || started {
                    self.service.request_is_queued();
                }
                return Ok(started);
            }
            (started, self.is_last_large) = (true, request.body.len() > FREE_BYTES);
            match self.service.handle(request)? {
                Reply::Now(frame) if self.replies.is_empty() => self.outgoing.append(frame),
                Reply::Nothing => {}
                reply => self.replies.push_back(reply),
            }
        }
    }

    fn next_request(&mut self) -> Result<Option<Incoming>, End> {
        if let Some(request) = self.queued.take() {
            return Ok(Some(request));
        }
        let most = self.limits.max_frame_bytes;
        let frame = self.frames.take(|key| key.map_or(most, |key| self.service.max_frame_bytes(key).min(most)))?;
        Ok(match frame {
            Some(body) if self.service.awaits_bare_frame() => Some(Incoming { header: RequestHeader::default(), body }),
            frame => frame.map(Incoming::parse).transpose()?,
        })
    }

    fn may_start(&self, request: &Incoming) -> bool {
        self.outgoing.len() < MAX_UNSENT_BYTES
            && match self.replies.back() {
                None => true,
                Some(Reply::Later(_) | Reply::Last(..)) => false,
                Some(_) => self.replies.len() < MAX_OVERLAPPING_REQUESTS && self.service.overlaps(request.header.key),
            }
    }

    /// Moves the replies that are ready, in order, to `outgoing`, and says whether there was one.
    fn finish_replies(&mut self, context: &mut Context<'_>) -> Result<bool, End> {
        let waiting = self.replies.len();
        while let Some(reply) = self.replies.front_mut() {
            match reply {
                Reply::Nothing => {}
                Reply::Now(frame) => self.outgoing.append(std::mem::take(frame)),
                Reply::Later(future) | Reply::Settling(future) => match future.as_mut().poll(context) {
                    Poll::Ready(frame) => self.outgoing.append(frame?),
                    Poll::Pending => break,
                },
                Reply::Last(future, refusal) => {
                    let Poll::Ready(frame) = future.as_mut().poll(context) else { break };
                    self.outgoing.append(frame);
                    return Err(refusal.clone().into());
                }
            }
            self.replies.pop_front();
        }
        Ok(self.replies.len() < waiting)
    }

    fn review_buffer(&mut self, context: &mut Context<'_>, is_reading: bool) -> Result<(), End> {
        while self.frames.is_charged() {
            let timer = self.review_timer.get_or_insert_with(|| self.host.sleep(REVIEW_INTERVAL));
            if timer.as_mut().poll(context).is_pending() {
                break;
            }
            self.review_timer = None;
            self.frames.review(is_reading)?;
        }
        Ok(())
    }

    /// The timer is set anew only when it fires, which keeps it off the path of each request.
    fn check_idle(&mut self, context: &mut Context<'_>, active: bool) -> Result<(), End> {
        let now = self.host.now();
        if active || !self.replies.is_empty() {
            self.last_active = now;
        }
        while self.idle_timer.as_mut().poll(context).is_ready() {
            let mut deadline = self.last_active + self.limits.max_idle;
            if deadline <= now {
                return Err(End::Gone);
            }
            if self.service.awaits_login() {
                deadline = deadline.min(self.opened + LOGIN_TIME);
                if deadline <= now {
                    return Err(Refusal(format!("it did not log in within {LOGIN_TIME:?}")).into());
                }
            }
            self.idle_timer = self.host.sleep_until(deadline.max(self.host.now() + Duration::from_millis(1)));
        }
        Ok(())
    }
}
