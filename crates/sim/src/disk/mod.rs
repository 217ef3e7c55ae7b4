//! The simulated disk: a page cache over a platter, with exactly the promises of [`klamm_host::Disk`].
//!
//! Nothing is written back unasked, so whatever a program has not synced stays at risk for as long as it likes.

mod contents;
mod image;
mod mount;
mod tree;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use image::{FileImage, Mishaps};
use klamm_host::Disk;
pub(crate) use mount::Mount;
use parking_lot::Mutex;

use crate::dice::Dice;
use crate::process::Life;
use tree::Tree;

const DEFAULT_OPEN_FILE_LIMIT: usize = 65_536;
const CACHED_OPERATION_TIME: Duration = Duration::from_micros(5);
/// One in so many reads that may not wait finds nothing in the page cache.
const CACHE_MISS_ODDS: u64 = 32;
/// The most that the seed adds to the time of a sync.
const SYNC_JITTER: Duration = Duration::from_micros(1500);

/// Which operations of a broken disk fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Failing {
    #[default]
    Nothing,
    Syncs,
    /// Syncs, and whatever changes a file or a name.
    Writes,
    Everything,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Read,
    Write,
    Sync,
}

/// A machine's disk, seen from outside. Cloning is cheap.
#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<Drive>>);

struct Drive {
    tree: Tree,
    dice: Dice,
    used_bytes: u64,
    capacity_bytes: Option<u64>,
    failing: Failing,
    /// Whether what was not synced may reach the platter by itself.
    writes_back: bool,
    delay: Duration,
    sync_time: Duration,
    busy_time: Duration,
    operations: u64,
    /// The value of `operations` at which the power goes.
    power_cut_at: Option<u64>,
    open_files: usize,
    open_file_limit: usize,
    mishaps: Mishaps,
}

impl Drive {
    /// Counts an operation, and decides whether it may happen.
    fn begin(&mut self, life: &Life, operation: Operation) -> io::Result<()> {
        life.check()?;
        if self.power_cut_at.take_if(|at| *at == self.operations).is_some() {
            life.end();
            return Err(io::Error::other("the power is gone"));
        }
        self.operations += 1;
        self.busy_time += self.delay + CACHED_OPERATION_TIME;
        if operation == Operation::Sync {
            self.busy_time += self.sync_time + self.dice.up_to(SYNC_JITTER);
        }
        self.check_health(operation)
    }

    fn check_health(&self, operation: Operation) -> io::Result<()> {
        let fails = match self.failing {
            Failing::Nothing => false,
            Failing::Syncs => operation == Operation::Sync,
            Failing::Writes => operation != Operation::Read,
            Failing::Everything => true,
        };
        if fails { Err(io::Error::other("input/output error")) } else { Ok(()) }
    }

    /// A slow disk must not be got around, and on any other both outcomes are to be met.
    fn misses_cache(&mut self) -> bool {
        !self.delay.is_zero() || self.dice.one_in(CACHE_MISS_ODDS)
    }

    fn free_bytes(&self) -> u64 {
        self.capacity_bytes.unwrap_or(u64::MAX).saturating_sub(self.used_bytes)
    }
}

impl SimDisk {
    pub const DEFAULT_SYNC_TIME: Duration = Duration::from_micros(500);

    pub(crate) fn new(dice: Dice) -> Self {
        Self(Arc::new(Mutex::new(Drive {
            tree: Tree::default(),
            dice,
            used_bytes: 0,
            capacity_bytes: None,
            failing: Failing::Nothing,
            writes_back: true,
            delay: Duration::ZERO,
            sync_time: Self::DEFAULT_SYNC_TIME,
            busy_time: Duration::ZERO,
            operations: 0,
            power_cut_at: None,
            open_files: 0,
            open_file_limit: DEFAULT_OPEN_FILE_LIMIT,
            mishaps: Mishaps::default(),
        })))
    }

    /// A write that would take more than this keeps what fits, and fails with `StorageFull`.
    pub fn set_capacity_bytes(&self, capacity: Option<u64>) {
        self.0.lock().capacity_bytes = capacity;
    }

    /// The sum of the sizes of all files that have a name.
    pub fn used_bytes(&self) -> u64 {
        self.0.lock().used_bytes
    }

    /// The least time that a sync takes.
    pub fn set_sync_time(&self, time: Duration) {
        self.0.lock().sync_time = time;
    }

    /// Without writeback, a power loss drops all that was not synced, and leaves nothing to chance.
    pub fn set_writeback(&self, writes_back: bool) {
        self.0.lock().writes_back = writes_back;
    }

    pub fn set_failing(&self, failing: Failing) {
        self.0.lock().failing = failing;
    }

    /// Makes offloaded work last this much longer for each of its disk operations.
    pub fn set_delay(&self, delay: Duration) {
        self.0.lock().delay = delay;
    }

    /// How many calls processes have made on this disk and its files.
    pub fn operations(&self) -> u64 {
        self.0.lock().operations
    }

    /// Lets `operations` more succeed and cuts the power at the next, which fails like all later ones. A running
    /// simulation then powers the machine off; a synchronous test just boots it again.
    pub fn cut_power_after(&self, operations: u64) {
        let mut drive = self.0.lock();
        drive.power_cut_at = Some(drive.operations.saturating_add(operations));
    }

    /// Inverts one byte of a file, in the cache and on the platter.
    pub fn flip_byte(&self, path: &Path, position: u64) -> io::Result<()> {
        let file = self.0.lock().tree.file(path)?;
        let contents = &mut file.lock().contents;
        if position >= contents.len() as u64 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        contents.flip(position as usize);
        Ok(())
    }

    /// How many files the current process has open.
    pub fn open_files(&self) -> usize {
        self.0.lock().open_files
    }

    /// Opening a file beyond this many fails.
    pub fn set_open_file_limit(&self, limit: usize) {
        self.0.lock().open_file_limit = limit;
    }

    /// Whether a power loss now could lose anything: bytes of a file, or a name.
    pub fn has_unsynced_bytes(&self) -> bool {
        let tree = &self.0.lock().tree;
        tree.has_unsynced_names() || tree.files().iter().any(|file| file.lock().contents.is_dirty())
    }

    /// The disk for an observer, who can only read. It works while the machine is down, meets no fault and changes
    /// no count.
    pub fn observe(&self) -> Box<dyn Disk> {
        Box::new(Mount { disk: self.clone(), life: None })
    }

    pub(crate) fn mount(&self, life: Life) -> Mount {
        self.0.lock().open_files = 0;
        Mount { disk: self.clone(), life: Some(life) }
    }

    pub(crate) fn busy_time(&self) -> Duration {
        self.0.lock().busy_time
    }

    /// Returns whether anything was lost.
    pub(crate) fn lose_power(&self) -> bool {
        let drive = &mut *self.0.lock();
        let mut has_lost = drive.tree.lose_power(&mut drive.dice, drive.writes_back);
        (drive.used_bytes, drive.power_cut_at) = (0, None);
        drive.mishaps.power_cuts += 1;
        for file in drive.tree.files() {
            let mut file = file.lock();
            file.is_removed = false;
            has_lost |= file.contents.lose_power(&mut drive.dice, drive.writes_back);
            drive.used_bytes += file.contents.len() as u64;
        }
        has_lost
    }

    pub(crate) fn wipe(&self) {
        let mut drive = self.0.lock();
        (drive.tree, drive.used_bytes) = (Tree::default(), 0);
        drive.mishaps.wipes += 1;
    }
}
