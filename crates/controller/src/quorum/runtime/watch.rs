//! A watch channel that wakes its receivers in the order in which they began to wait. Tokio's does so at random.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use openraft_rt::watch::{RecvError, SendError, Watch, WatchReceiver, WatchSender};
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::Notify;

pub(crate) struct Watches;
pub(crate) struct Sender<T>(Arc<Channel<T>>);

pub(crate) struct Receiver<T> {
    channel: Arc<Channel<T>>,
    seen: u64,
}

struct Channel<T> {
    value: RwLock<T>,
    /// Rises only while `value` is locked for writing.
    version: AtomicU64,
    senders: AtomicUsize,
    changed: Notify,
}

impl Watch for Watches {
    type Sender<T: Send + Sync> = Sender<T>;
    type Receiver<T: Send + Sync> = Receiver<T>;
    type Ref<'a, T: Send + 'a> = RwLockReadGuard<'a, T>;

    fn channel<T: Send + Sync>(value: T) -> (Sender<T>, Receiver<T>) {
        let channel = Channel { value: value.into(), version: 0.into(), senders: 1.into(), changed: Notify::new() };
        let channel = Arc::new(channel);
        (Sender(channel.clone()), Receiver { channel, seen: 0 })
    }
}

impl<T: Send + Sync> WatchSender<Watches, T> for Sender<T> {
    /// Keeps the value for later subscribers, even if nobody listens now.
    fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.send_if_modified(|current| {
            *current = value;
            true
        });
        Ok(())
    }

    fn send_if_modified<F: FnOnce(&mut T) -> bool>(&self, modify: F) -> bool {
        let mut value = self.0.value.write();
        if !modify(&mut value) {
            return false;
        }
        self.0.version.fetch_add(1, SeqCst);
        drop(value);
        self.0.changed.notify_waiters();
        true
    }

    fn borrow_watched(&self) -> RwLockReadGuard<'_, T> {
        self.0.value.read()
    }

    fn subscribe(&self) -> Receiver<T> {
        Receiver { channel: self.0.clone(), seen: self.0.version.load(SeqCst) }
    }
}

impl<T: Send + Sync> WatchReceiver<Watches, T> for Receiver<T> {
    async fn changed(&mut self) -> Result<(), RecvError> {
        loop {
            let changed = self.channel.changed.notified();
            // Read first, so that a value sent just before the close is not missed.
            let is_closed = self.channel.senders.load(SeqCst) == 0;
            let version = self.channel.version.load(SeqCst);
            if std::mem::replace(&mut self.seen, version) != version {
                return Ok(());
            }
            if is_closed {
                return Err(RecvError(()));
            }
            changed.await;
        }
    }

    fn borrow_watched(&self) -> RwLockReadGuard<'_, T> {
        self.channel.value.read()
    }

    fn borrow_and_update(&mut self) -> RwLockReadGuard<'_, T> {
        let value = self.channel.value.read();
        self.seen = self.channel.version.load(SeqCst);
        value
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.0.senders.fetch_add(1, SeqCst);
        Self(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.0.senders.fetch_sub(1, SeqCst) == 1 {
            self.0.changed.notify_waiters();
        }
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self { channel: self.channel.clone(), seen: self.seen }
    }
}
