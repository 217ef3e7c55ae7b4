//! The [`Host`] handle, and the [`Machine`] behind it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use crate::tls::{Handshaker, TlsError, TlsSettings};
use crate::{Address, Disk, Flaws, Instant, Listener, Stream, Task};

/// What a real or a simulated machine provides. Everything else calls [`Host`].
pub trait Machine: Send + Sync + 'static {
    fn now(&self) -> Instant;
    fn calendar_ms(&self) -> i64;
    fn random(&self) -> u64;
    /// Bytes that nobody can guess from earlier ones, except in a simulation.
    fn unguessable(&self) -> [u8; 24] {
        std::array::from_fn(|_| self.random() as u8)
    }
    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()>;
    /// Runs `task` until it ends or the process does.
    fn spawn(&self, task: BoxFuture<'static, ()>);
    /// Starts `work` away from the threads that serve sockets. It runs even if the future is dropped.
    fn offload(&self, work: Box<dyn FnOnce() + Send>) -> BoxFuture<'static, ()>;
    fn listen(&self, address: &Address) -> BoxFuture<'static, io::Result<Listener>>;
    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Stream>>;
    /// Reads the keys and certificates that `settings` name.
    fn tls(&self, _settings: &TlsSettings) -> Result<Arc<dyn Handshaker>, TlsError> {
        Err(TlsError::Unusable(
            "security.protocol: a simulated machine has no TLS; use PLAINTEXT or SASL_PLAINTEXT".to_owned(),
        ))
    }
    fn disk(&self) -> &dyn Disk;
    fn flaws(&self) -> Flaws {
        Flaws::default()
    }
}

/// One process's view of the world. Cloning is cheap.
#[derive(Clone)]
pub struct Host(Arc<dyn Machine>);

/// A deadline passed before the work was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("timed out")]
pub struct TimedOut;

impl Host {
    pub fn new(machine: Arc<dyn Machine>) -> Self {
        Self(machine)
    }

    /// The monotonic clock, for timeouts and intervals.
    pub fn now(&self) -> Instant {
        self.0.now()
    }

    /// Milliseconds since 1970. It may jump, and it differs between machines.
    pub fn calendar_ms(&self) -> i64 {
        self.0.calendar_ms()
    }

    pub fn random(&self) -> u64 {
        self.0.random()
    }

    /// A number in `0..bound`.
    pub fn random_below(&self, bound: u64) -> u64 {
        ((u128::from(self.random()) * u128::from(bound)) >> 64) as u64
    }

    /// Enough randomness for an id that never repeats.
    pub fn random_u128(&self) -> u128 {
        u128::from(self.random()) << 64 | u128::from(self.random())
    }

    /// For a nonce or a salt.
    pub fn unguessable(&self) -> [u8; 24] {
        self.0.unguessable()
    }

    pub fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.sleep_until(self.now() + duration)
    }

    pub fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        self.0.sleep_until(deadline)
    }

    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T, TimedOut> {
        self.timeout_at(self.now() + limit, work).await
    }

    /// Work that is ready at once wins over the deadline, and costs no timer.
    pub async fn timeout_at<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Result<T, TimedOut> {
        tokio::select! {
            biased;
            result = work => Ok(result),
            () = async { self.sleep_until(deadline).await } => Err(TimedOut),
        }
    }

    /// Starts a task, which stops when the returned handle is dropped.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Task<T> {
        let (task, runner) = Task::new(work);
        self.0.spawn(runner);
        task
    }

    /// Starts slow synchronous work (an fsync, a cold read) away from the threads that serve sockets.
    /// The work runs to its end even if the future is dropped.
    pub fn blocking<T, W>(&self, work: W) -> impl Future<Output = T> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce() -> T + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let finished = self.0.offload(Box::new(move || drop(sender.send(work()))));
        async move {
            finished.await;
            match result.await {
                Ok(result) => result,
                // The process is ending, and this task with it.
                Err(_) => std::future::pending().await,
            }
        }
    }

    /// Port 0 picks a free port; [`Listener::address`] tells which. An empty host means every interface.
    pub async fn listen(&self, address: &Address) -> io::Result<Listener> {
        self.0.listen(address).await
    }

    /// Has no timeout of its own: a cut network may never answer.
    pub async fn connect(&self, address: &Address) -> io::Result<Stream> {
        self.0.connect(address).await
    }

    pub(crate) fn tls(&self, settings: &TlsSettings) -> Result<Arc<dyn Handshaker>, TlsError> {
        self.0.tls(settings)
    }

    pub fn disk(&self) -> &dyn Disk {
        self.0.disk()
    }

    /// None, outside a simulation.
    pub fn flaws(&self) -> Flaws {
        self.0.flaws()
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Host")
    }
}
