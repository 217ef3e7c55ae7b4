//! Openraft's runtime, on a [`Host`].
//!
//! Openraft asks for time, randomness and tasks through functions without a receiver. So everything that calls into
//! it runs inside a [`Scope`], which lends its host to the thread for the length of each poll.

mod channels;
mod scope;
mod watch;

use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use klamm_host::{Host, Instant, TimedOut};
use openraft_rt::AsyncRuntime;
use rand_pcg::Pcg64Mcg;
use tokio::sync::oneshot;

pub(crate) use self::scope::Scope;

#[derive(Debug)]
pub(crate) struct HostRuntime;

impl AsyncRuntime for HostRuntime {
    type JoinError = oneshot::error::RecvError;
    type JoinHandle<T: Send + 'static> = oneshot::Receiver<T>;
    type Sleep = BoxFuture<'static, ()>;
    type Instant = Moment;
    type TimeoutError = TimedOut;
    type Timeout<R, T: Future<Output = R> + Send> = Timeout<T>;
    type ThreadLocalRng = Pcg64Mcg;
    type Mpsc = channels::Channels;
    type Watch = watch::Watches;
    type Oneshot = channels::Channels;
    type Mutex<T: Send + 'static> = channels::Lock<T>;

    fn spawn<T>(future: T) -> oneshot::Receiver<T::Output>
    where
        T: Future + Send + 'static,
        T::Output: Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        Scope::with_current(Scope::clone).spawn(async move { drop(sender.send(future.await)) });
        result
    }

    fn sleep(duration: Duration) -> Self::Sleep {
        with_host(|host| host.sleep(duration))
    }

    fn sleep_until(deadline: Moment) -> Self::Sleep {
        with_host(|host| host.sleep_until(deadline.instant()))
    }

    fn timeout<R, F: Future<Output = R> + Send>(duration: Duration, future: F) -> Timeout<F> {
        Timeout { work: Box::pin(future), timer: Self::sleep(duration) }
    }

    fn timeout_at<R, F: Future<Output = R> + Send>(deadline: Moment, future: F) -> Timeout<F> {
        Timeout { work: Box::pin(future), timer: Self::sleep_until(deadline) }
    }

    /// A task that loses its result otherwise has ended with its scope, and then nobody is left to ask.
    fn is_panic(_: &Self::JoinError) -> bool {
        true
    }

    fn thread_rng() -> Pcg64Mcg {
        Pcg64Mcg::new(with_host(Host::random_u128))
    }

    fn new(_threads: usize) -> Self {
        Self
    }

    fn block_on<F: Future<Output = T>, T>(&mut self, _: F) -> T {
        unreachable!("only openraft's own tests block on a future")
    }

    fn spawn_blocking<F, T>(work: F) -> impl Future<Output = std::io::Result<T>> + Send
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        with_host(|host| host.blocking(|| Ok(work())))
    }
}

fn with_host<T>(work: impl FnOnce(&Host) -> T) -> T {
    Scope::with_current(|scope| work(scope.host()))
}

pub(crate) struct Timeout<F> {
    work: Pin<Box<F>>,
    timer: BoxFuture<'static, ()>,
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.work.as_mut().poll(context) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => self.timer.as_mut().poll(context).map(|()| Err(TimedOut)),
        }
    }
}

/// The host's clock, set ahead: that one starts at zero, and openraft counts back from the present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Instant);

impl Moment {
    const HEAD_START: Duration = Duration::from_secs(365 * 24 * 3600);

    pub fn instant(self) -> Instant {
        self.0 - Self::HEAD_START
    }
}

impl openraft_rt::Instant for Moment {
    fn now() -> Self {
        Self(with_host(Host::now) + Self::HEAD_START)
    }

    fn checked_add(&self, duration: Duration) -> Option<Self> {
        Some(*self + duration).filter(|later| *later - *self == duration)
    }

    fn checked_sub(&self, duration: Duration) -> Option<Self> {
        Some(*self - duration).filter(|earlier| *self - *earlier == duration)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Moment {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for Moment {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Moment {
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}

impl Sub for Moment {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}
