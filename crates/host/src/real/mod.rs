//! The host made of real clocks, threads, sockets and disks, on Unix.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod disk;
mod net;
mod page_cache;
mod sending;
mod tls;

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use disk::raise_open_file_limit;
use futures_util::future::BoxFuture;
use rand::Rng;
use rand_pcg::Pcg64Mcg;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::tls::{Handshaker, TlsError, TlsSettings};
use crate::{Address, Disk, Host, Instant, Listener, Machine, Stream};

/// Offloaded work beyond this many at once waits its turn.
const BLOCKING_THREADS: usize = 32;
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(10);

/// A runtime with a thread for each core, and a bounded pool for offloaded work that starts empty.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .enable_all()
        .thread_name("klamm")
        .max_blocking_threads(BLOCKING_THREADS)
        .thread_keep_alive(IDLE_THREAD_LIFE)
        .build()
}

/// This machine. Its tasks, timers and sockets live on `runtime`, and it may be used from any thread.
pub fn host(runtime: Handle) -> Host {
    Host::new(Arc::new(RealMachine { runtime, origin: std::time::Instant::now() }))
}

struct RealMachine {
    runtime: Handle,
    origin: std::time::Instant,
}

impl RealMachine {
    /// Tokio finds its runtime through the current thread, which may be anyone's.
    fn within_runtime<T>(&self, work: impl Future<Output = T> + Send + 'static) -> BoxFuture<'static, T> {
        let runtime = self.runtime.clone();
        Box::pin(async move {
            let mut work = pin!(work);
            poll_fn(|context| {
                let _entered = runtime.enter();
                work.as_mut().poll(context)
            })
            .await
        })
    }
}

fn from_the_system<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

fn seeded_by_the_system() -> Pcg64Mcg {
    Pcg64Mcg::new(u128::from_le_bytes(from_the_system()))
}

impl Machine for RealMachine {
    fn now(&self) -> Instant {
        Instant::ORIGIN + self.origin.elapsed()
    }

    fn calendar_ms(&self) -> i64 {
        match SystemTime::now().duration_since(SystemTime::UNIX_EPOCH) {
            Ok(since) => since.as_millis() as i64,
            Err(before) => -(before.duration().as_millis() as i64),
        }
    }

    fn random(&self) -> u64 {
        thread_local!(static GENERATOR: RefCell<Pcg64Mcg> = RefCell::new(seeded_by_the_system()));
        GENERATOR.with_borrow_mut(Rng::next_u64)
    }

    fn unguessable(&self) -> [u8; 24] {
        from_the_system()
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        // Tokio's timer would round even a deadline that has just passed up to its next millisecond.
        if deadline <= self.now() {
            return Box::pin(tokio::task::coop::consume_budget());
        }
        match self.origin.checked_add(deadline.since_origin()).filter(|_| deadline != Instant::NEVER) {
            Some(deadline) => {
                let _entered = self.runtime.enter();
                Box::pin(tokio::time::sleep_until(deadline.into()))
            }
            None => Box::pin(std::future::pending()),
        }
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.runtime.spawn(task);
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) -> BoxFuture<'static, ()> {
        let finished = self.runtime.spawn_blocking(work);
        Box::pin(async {
            if let Err(Ok(panic)) = finished.await.map_err(tokio::task::JoinError::try_into_panic) {
                std::panic::resume_unwind(panic);
            }
        })
    }

    fn listen(&self, address: &Address) -> BoxFuture<'static, io::Result<Listener>> {
        self.within_runtime(net::listen(address.clone()))
    }

    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Stream>> {
        self.within_runtime(net::connect(address.clone()))
    }

    fn tls(&self, settings: &TlsSettings) -> Result<Arc<dyn Handshaker>, TlsError> {
        Ok(Arc::new(tls::Configured::new(settings, self.runtime.clone()).map_err(TlsError::Unusable)?))
    }

    fn disk(&self) -> &dyn Disk {
        &disk::RealDisk
    }
}
