//! Memory that the stores of an instance take from one pool.

use std::sync::Arc;

use parking_lot::Mutex;

pub(super) struct Pool {
    limit: usize,
    use_now: Mutex<Use>,
}

#[derive(Default)]
struct Use {
    bytes: usize,
    /// The shares that are not empty.
    holders: usize,
}

/// It gives its bytes back when it is dropped.
pub(super) struct Share {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Pool {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, use_now: Mutex::default() })
    }

    pub fn join(self: &Arc<Self>) -> Share {
        Share { pool: self.clone(), bytes: 0 }
    }
}

impl Share {
    pub fn held(&self) -> usize {
        self.bytes
    }

    /// Grows to `bytes` in all if the pool has room, and that is at most twice an equal part. Shares that fill and
    /// empty in turn are half full on average, so this uses the pool well and lets none crowd the others out.
    pub fn try_hold(&mut self, bytes: usize) -> bool {
        let mut now = self.pool.use_now.lock();
        let holders = now.holders + usize::from(self.bytes == 0);
        let fits = now.bytes - self.bytes + bytes <= self.pool.limit && bytes / 2 <= self.pool.limit / holders;
        if fits {
            now.change(&mut self.bytes, bytes);
        }
        fits
    }

    /// Shrinks to `bytes`.
    pub fn hold(&mut self, bytes: usize) {
        assert!(bytes <= self.bytes, "a share grows only if the pool has room");
        self.pool.use_now.lock().change(&mut self.bytes, bytes);
    }
}

impl Use {
    fn change(&mut self, share: &mut usize, bytes: usize) {
        self.holders = self.holders + usize::from(bytes > 0) - usize::from(*share > 0);
        self.bytes = self.bytes + bytes - std::mem::replace(share, bytes);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.hold(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_stay_within_the_pool_and_leave_room_for_each_other() {
        let pool = Pool::new(100);
        let [mut a, mut b, mut c, mut d] = std::array::from_fn(|_| pool.join());
        assert!(a.try_hold(100) && !b.try_hold(1));
        drop(a);
        assert!(b.try_hold(1) && c.try_hold(1));
        assert!(!d.try_hold(70) && d.try_hold(60));
        assert!(!b.try_hold(40) && b.try_hold(39));
    }
}
