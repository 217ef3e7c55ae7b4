//! A value that tasks can wait on. Tokio's `watch` does the same, but wakes its waiters in random order.

use parking_lot::RwLock;
use tokio::sync::Notify;

/// The most recent value of something. Waiters may miss values in between.
#[derive(Debug, Default)]
pub struct Latest<T> {
    value: RwLock<T>,
    changed: Notify,
}

impl<T> Latest<T> {
    pub fn new(value: T) -> Self {
        Self { value: RwLock::new(value), changed: Notify::new() }
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.value.read().clone()
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.value.read())
    }

    pub fn set(&self, value: T) {
        self.update(|old| std::mem::replace(old, value));
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.write());
        self.changed.notify_waiters();
        result
    }

    /// Waits until `pick` finds something in the value, which may be at once.
    pub async fn wait_for<R>(&self, mut pick: impl FnMut(&T) -> Option<R>) -> R {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = self.read(&mut pick) {
                return found;
            }
            changed.await;
        }
    }

    pub async fn wait_until(&self, mut holds: impl FnMut(&T) -> bool) {
        self.wait_for(|value| holds(value).then_some(())).await;
    }
}
