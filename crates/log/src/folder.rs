//! One partition's folder: the part of a log that it shares with its jobs.
//!
//! Whoever changes what is durable holds [`Folder::durable`], so flushes, cleanups, truncations and the swaps of
//! compaction never interleave. Appends and reads of the tail never take that lock.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};

use klamm_events::{LogEvent, Reporter};
use klamm_host::{Disk, File, Instant, Open};
use klamm_wire::{Offset, Timestamp, TopicPartition};
use parking_lot::Mutex;

use crate::LogStore;
use crate::error::{Context, LogError, Result, if_present};
use crate::mark::Mark;
use crate::names::Name;
use crate::segment::Segment;

pub(crate) struct Folder {
    pub store: LogStore,
    pub partition: TopicPartition,
    pub reporter: Reporter,
    pub durable: Mutex<Durable>,
    /// Segments that have left the log, but would come back after a crash. Oldest first.
    pub retired: Mutex<Vec<Segment>>,
    path: PathBuf,
    era: AtomicU64,
    /// The base of the oldest segment that is still part of the log.
    first_kept: AtomicI64,
    in_service: AtomicBool,
}

/// What is known to survive a power loss.
#[derive(Default)]
pub(crate) struct Durable {
    pub synced: Mark,
    /// When the record of `synced` was itself last synced, and what it said.
    pub mark_synced: Option<(Instant, Mark)>,
    /// The newest segment whose name is durable. `None` until the folder's own name is.
    pub named_through: Option<Offset>,
    pub start: Offset,
    /// The offset of the newest snapshot.
    pub snapshot: Offset,
    /// How many segments compaction has rewritten since the log was opened.
    pub swaps: u64,
}

/// A stretch of a log's life in which its offsets and file names keep their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Era(u64);

impl Folder {
    pub fn new(store: LogStore, path: PathBuf, partition: TopicPartition, reporter: Reporter) -> Self {
        Self {
            store,
            partition,
            reporter,
            durable: Mutex::default(),
            retired: Mutex::default(),
            path,
            era: AtomicU64::new(0),
            first_kept: AtomicI64::new(0),
            in_service: AtomicBool::new(true),
        }
    }

    pub fn era(&self) -> Era {
        Era(self.era.load(Ordering::SeqCst))
    }

    /// Makes every job that is under way stale.
    pub fn end_era(&self) {
        self.era.fetch_add(1, Ordering::SeqCst);
    }

    pub fn check_era(&self, era: Era) -> Result<()> {
        if self.era() == era { Ok(()) } else { Err(LogError::Changed) }
    }

    pub fn keep_from(&self, base: Offset) {
        self.first_kept.store(base.0, Ordering::SeqCst);
    }

    /// Fails for a segment that retention has dropped.
    pub fn check_kept(&self, base: Offset) -> Result<()> {
        if base.0 >= self.first_kept.load(Ordering::SeqCst) { Ok(()) } else { Err(LogError::Changed) }
    }

    pub fn check_in_service(&self) -> Result<()> {
        if self.is_in_service() { Ok(()) } else { Err(LogError::OutOfService { path: self.path.clone() }) }
    }

    pub fn is_in_service(&self) -> bool {
        self.in_service.load(Ordering::SeqCst)
    }

    pub fn leave_service(&self) {
        self.in_service.store(false, Ordering::SeqCst);
        self.end_era();
    }

    /// For a failure after which memory and disk may disagree.
    pub fn fail(&self, cause: &LogError) {
        if self.is_in_service() {
            self.leave_service();
            self.reporter.report(LogEvent::LogFailed { partition: self.partition.clone(), cause: cause.to_string() });
        }
    }

    /// For work that only saves time later.
    pub fn tolerate(&self, outcome: Result<()>) {
        if let Err(cause) = outcome {
            let partition = self.partition.clone();
            self.reporter.report(LogEvent::UpkeepFailed { partition, cause: cause.to_string() });
        }
    }

    pub fn calendar(&self) -> Timestamp {
        Timestamp(self.store.host().calendar_ms())
    }

    pub fn disk(&self) -> &dyn Disk {
        self.store.disk()
    }

    pub fn path_of(&self, name: Name) -> PathBuf {
        self.path.join(name.to_string())
    }

    /// Our files, by kind and then by offset.
    pub fn names(&self) -> Result<Vec<Name>> {
        let entries = self.store.entries(&self.path)?;
        let mut names: Vec<Name> = entries.iter().filter_map(|entry| Name::parse(&entry.name)).collect();
        names.sort();
        Ok(names)
    }

    pub fn open(&self, name: Name, how: Open) -> Result<File> {
        let path = self.path_of(name);
        self.disk().open(&path, how).during("open", &path)
    }

    /// Writes a file that can be rebuilt, so it is not synced.
    pub fn write(&self, name: Name, contents: &[u8]) -> Result<()> {
        let file = self.open(name, Open::OrCreate)?;
        let written = file.truncate(0).and_then(|()| file.write_at(0, contents));
        if written.is_err() {
            self.remove(name)?;
        }
        written.during("write", &self.path_of(name))
    }

    pub fn remove(&self, name: Name) -> Result<()> {
        let path = self.path_of(name);
        if_present(self.disk().remove_file(&path).during("remove", &path)).map(drop)
    }

    pub fn rename(&self, from: Name, to: Name) -> Result<()> {
        let path = self.path_of(from);
        self.disk().rename(&path, &self.path_of(to)).during("rename", &path)
    }

    pub fn remove_where(&self, is_unwanted: impl Fn(Name) -> bool) -> Result<()> {
        self.names()?.into_iter().filter(|&name| is_unwanted(name)).try_for_each(|name| self.remove(name))
    }

    pub fn sync(&self) -> Result<()> {
        self.disk().sync_folder(&self.path).during("sync", &self.path)
    }

    /// Makes the names of the folder, and of its segments up to `newest`, durable.
    pub fn sync_names(&self, durable: &mut Durable, newest: Offset) -> Result<()> {
        if durable.named_through < Some(newest) {
            self.sync()?;
            if durable.named_through.is_none() {
                self.store.sync_root()?;
            }
            durable.named_through = Some(newest);
        }
        Ok(())
    }
}
