//! The bound on open segment files, however many partitions there are.
//!
//! The cache holds a quarter of the process's limit. A file that leaves it stays open while a reader has a range of
//! it, so readers are held back once an eighth of the limit lingers that way. At worst the whole cache joins those,
//! which leaves three eighths for sockets.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use klamm_host::{File, FileHandle};
use parking_lot::Mutex;

use crate::cache::{Cache, Slot};

const MAX_CACHED: usize = 65_536;

pub(crate) struct OpenFiles {
    cache: Cache<File>,
    lingering: Mutex<Vec<Weak<dyn FileHandle>>>,
    max_lingering: usize,
    /// Spares fetches the lock while files are plenty.
    may_be_scarce: AtomicBool,
}

impl OpenFiles {
    pub fn within(limit: usize) -> Self {
        let cached = (limit / 4).clamp(2, MAX_CACHED);
        Self {
            cache: Cache::new(cached),
            lingering: Mutex::default(),
            max_lingering: cached / 2,
            may_be_scarce: AtomicBool::new(false),
        }
    }

    /// Keeps `file` open in `slot`, until others need the room.
    pub fn keep(&self, slot: &Arc<Slot<File>>, file: File) {
        for evicted in self.cache.fill(slot, file, 1).iter().filter(|file| Arc::strong_count(file) > 1) {
            let mut lingering = self.lingering.lock();
            lingering.push(Arc::downgrade(evicted));
            self.recount(&mut lingering);
        }
    }

    /// Whether a reader that can do without a range should.
    pub fn are_scarce(&self) -> bool {
        self.may_be_scarce.load(Ordering::Relaxed) && self.recount(&mut self.lingering.lock())
    }

    fn recount(&self, lingering: &mut Vec<Weak<dyn FileHandle>>) -> bool {
        if lingering.len() >= self.max_lingering {
            lingering.retain(|file| file.strong_count() > 0);
        }
        let are_scarce = lingering.len() >= self.max_lingering;
        self.may_be_scarce.store(are_scarce, Ordering::Relaxed);
        are_scarce
    }
}
