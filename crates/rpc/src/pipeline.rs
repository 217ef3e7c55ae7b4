//! The task behind a [`Connection`](crate::Connection): it sends what callers have queued, and hands each reply to
//! the oldest caller. Any failure, a timeout included, ends the connection and fails every call on it.
//!
//! On an idle connection the caller itself writes a small request, which saves waking the task.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use klamm_host::{Address, Host, Instant, Latest, Outgoing, Stream};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::RpcError;
use crate::budget::Room;
use crate::frames::{FrameError, Frames};

/// The most calls that can be waiting for a reply on one connection.
const MAX_CALLS: usize = 1024;
/// Kafka sets no limit on a reply. This one is far above any fetch, and a claimed size allocates nothing.
const MAX_REPLY_BYTES: usize = 1 << 30;
/// A larger request is left to the task, so that its caller can go on meanwhile.
const MAX_DIRECT_BYTES: usize = 32 << 10;

pub(crate) type Answer = oneshot::Receiver<Result<Bytes, RpcError>>;

struct Call {
    correlation_id: i32,
    timeout: Duration,
    deadline: Instant,
    caller: oneshot::Sender<Result<Bytes, RpcError>>,
}

#[derive(Default)]
struct Queue {
    unsent: Outgoing,
    /// Calls that wait for their replies.
    calls: VecDeque<Call>,
    /// Requests without a reply, which wait to be written.
    notices: Vec<Call>,
    /// The task's, once it has run.
    driver: Option<(Waker, Weak<Stream>)>,
    /// When the task will look at the deadlines unasked.
    alarm: Option<Instant>,
}

pub(crate) struct Pipeline {
    pub(crate) host: Host,
    pub(crate) address: Address,
    /// Why the connection ended. It is set with `queue` locked, so no call slips in afterwards.
    pub(crate) failure: Latest<Option<RpcError>>,
    queue: Mutex<Queue>,
}

impl Pipeline {
    pub(crate) fn new(host: Host, address: Address) -> Arc<Self> {
        Arc::new(Self { host, address, failure: Latest::default(), queue: Mutex::default() })
    }

    /// Queues a whole frame. With no correlation id it has no reply, and is answered with nothing once written.
    pub(crate) fn send(
        &self,
        frame: Bytes,
        correlation_id: Option<i32>,
        timeout: Duration,
    ) -> Result<Answer, RpcError> {
        let (caller, answer) = oneshot::channel();
        let deadline = self.host.now() + timeout;
        let call = Call { correlation_id: correlation_id.unwrap_or(-1), timeout, deadline, caller };
        let mut queue = self.queue.lock();
        if let Some(failure) = self.failure.get() {
            return Err(self.not_sent(failure));
        }
        if queue.calls.len() + queue.notices.len() >= MAX_CALLS {
            return Err(self.not_sent(format_args!("{MAX_CALLS} requests are already waiting")));
        }
        let Queue { unsent, calls, notices, driver, alarm } = &mut *queue;
        let is_direct =
            calls.is_empty() && notices.is_empty() && correlation_id.is_some() && frame.len() <= MAX_DIRECT_BYTES;
        unsent.push(frame);
        match correlation_id {
            Some(_) => calls.push_back(call),
            None => notices.push(call),
        }
        let Some((waker, stream)) = driver else { return Ok(answer) };
        if is_direct && let Some(stream) = stream.upgrade() {
            // What is left is for the task, which meets any failure again.
            let _ = stream.poll_write(&mut Context::from_waker(waker), unsent);
        }
        if !unsent.is_empty() || alarm.is_none_or(|alarm| alarm > deadline) {
            waker.wake_by_ref();
        }
        Ok(answer)
    }

    pub(crate) fn in_flight(&self) -> usize {
        let queue = self.queue.lock();
        queue.calls.len() + queue.notices.len()
    }

    pub(crate) fn extend_deadlines(&self, by: Duration) {
        self.queue.lock().calls.iter_mut().for_each(|call| call.deadline += by);
    }

    pub(crate) fn not_sent(&self, cause: impl ToString) -> RpcError {
        RpcError::NotSent { address: self.address.clone(), cause: cause.to_string() }
    }

    pub(crate) fn lost(&self, cause: impl ToString) -> RpcError {
        RpcError::Lost { address: self.address.clone(), cause: cause.to_string() }
    }

    /// Ends the connection. Only the first reason is kept.
    pub(crate) fn fail(&self, error: RpcError) {
        let mut queue = self.queue.lock();
        let error = self.failure.update(|failure| failure.get_or_insert(error).clone());
        let Queue { calls, notices, driver, .. } = std::mem::take(&mut *queue);
        drop(queue);
        for call in calls.into_iter().chain(notices) {
            let _ = call.caller.send(Err(error.clone()));
        }
        driver.into_iter().for_each(|(waker, _)| waker.wake());
    }

    pub(crate) async fn run(self: Arc<Self>, stream: Stream, has_tls: bool) {
        let mut driver = Driver {
            pipeline: &self,
            stream: Arc::new(stream),
            has_tls,
            frames: Frames::new(Room::default()),
            outgoing: Outgoing::default(),
            timer: None,
        };
        let ended = poll_fn(|context| driver.advance(context).err().map_or(Poll::Pending, Poll::Ready));
        self.fail(ended.await);
    }
}

struct Driver<'a> {
    pipeline: &'a Pipeline,
    stream: Arc<Stream>,
    has_tls: bool,
    frames: Frames,
    outgoing: Outgoing,
    /// Set for no later than the earliest deadline, and set anew only when it fires.
    timer: Option<(Instant, BoxFuture<'static, ()>)>,
}

impl Driver<'_> {
    fn advance(&mut self, context: &mut Context<'_>) -> Result<(), RpcError> {
        self.write(context)?;
        self.read(context)?;
        self.check_deadlines(context)
    }

    fn write(&mut self, context: &mut Context<'_>) -> Result<(), RpcError> {
        let pipeline = self.pipeline;
        let notices = {
            let mut queue = pipeline.queue.lock();
            pipeline.failure.get().map_or(Ok(()), Err)?;
            // A task's waker stays the same.
            queue.driver.get_or_insert_with(|| (context.waker().clone(), Arc::downgrade(&self.stream)));
            self.outgoing.take_from(&mut queue.unsent);
            queue.notices.len()
        };
        if !self.outgoing.is_empty()
            && let Poll::Ready(Err(error)) = self.stream.poll_write(context, &mut self.outgoing)
        {
            return Err(pipeline.lost(error));
        }
        if notices > 0 && self.outgoing.is_empty() {
            let mut queue = pipeline.queue.lock();
            let written = notices.min(queue.notices.len());
            for notice in queue.notices.drain(..written) {
                let _ = notice.caller.send(Ok(Bytes::new()));
            }
        }
        Ok(())
    }

    fn read(&mut self, context: &mut Context<'_>) -> Result<(), RpcError> {
        let pipeline = self.pipeline;
        let broken = |error| match error {
            FrameError::Io(error) if error.kind() == io::ErrorKind::PermissionDenied && self.has_tls => {
                RpcError::TlsRefused { address: pipeline.address.clone(), cause: error.to_string() }
            }
            error => pipeline.lost(error),
        };
        while self.frames.poll_fill(context, &self.stream).map_err(broken)?.is_ready() {
            while let Some(frame) = self.frames.take(|_| MAX_REPLY_BYTES).map_err(|error| pipeline.lost(error))? {
                let answers = |call: &mut Call| frame.starts_with(&call.correlation_id.to_be_bytes());
                let call = pipeline.queue.lock().calls.pop_front_if(answers);
                let call = call.ok_or_else(|| pipeline.lost("a reply does not belong to the oldest request"))?;
                let _ = call.caller.send(Ok(frame.freeze()));
            }
        }
        Ok(())
    }

    fn check_deadlines(&mut self, context: &mut Context<'_>) -> Result<(), RpcError> {
        let Pipeline { host, address, queue, .. } = self.pipeline;
        let mut queue = queue.lock();
        let earliest = queue.calls.iter().chain(&queue.notices).map(|call| (call.deadline, call.timeout)).min();
        loop {
            if let Some((deadline, _)) = earliest
                && self.timer.as_ref().is_none_or(|(due, _)| *due > deadline)
            {
                self.timer = Some((deadline, host.sleep_until(deadline)));
            }
            queue.alarm = self.timer.as_ref().map(|(due, _)| *due);
            let fired = self.timer.take_if(|(_, timer)| timer.as_mut().poll(context).is_ready());
            match (fired, earliest) {
                (None, _) => return Ok(()),
                (Some((due, _)), Some((deadline, after))) if due == deadline => {
                    return Err(RpcError::TimedOut { address: address.clone(), after });
                }
                (Some(_), _) => {}
            }
        }
    }
}
