//! A tree on fjall: a database with one keyspace. Tables are ingested whole, which passes by the journal and the
//! memtables.
//!
//! The writer also merges them. So a store needs no thread, writes cannot outrun merging, and damage that a merge finds
//! is an ordinary error. That, and one cache for all databases, takes items that fjall leaves out of its manual.

use std::io;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fjall::compaction::Leveled;
use fjall::config::{CompressionPolicy, PartitioningPolicy, PinningPolicy};
use fjall::{AbstractTree, CompressionType, Database, Keyspace, KeyspaceCreateOptions, LsmError};
use klamm_client::{Bytes, Host};
use xxhash_rust::xxh3::xxh3_128;

use super::{ChangeRef, LEAST_TOMBSTONES, Library, Tree};
use crate::Error;
use crate::store::folder::folders;
use crate::store::state_file::{damage, failure};
use crate::store::{Entries, KeyBytes};

const KEYSPACE: &str = "rows";
/// Small, so that a merge is short.
const TABLE_BYTES: u64 = 4 << 20;
/// So many spills are merged at a time.
const SPILLS_TO_MERGE: u8 = 8;
/// Or so many, while nothing reads the tree, as in a restore.
const UNREAD_SPILLS_TO_MERGE: usize = 20;
/// After one spill. The rest wait for the next.
const MOST_MERGES: usize = 64;

pub(in crate::store) struct Fjall {
    /// Kept for its cache.
    shared: fjall::Config,
    open_files: usize,
}

pub(in crate::store) struct FjallTree {
    rows: Keyspace,
    database: Database,
    folder: PathBuf,
    /// Since the last spill.
    was_read: AtomicBool,
}

impl Library for Fjall {
    type Tree = FjallTree;

    fn new(cache_bytes: usize, open_files: usize) -> Self {
        Self { shared: Database::builder("/").cache_size(cache_bytes as u64).into_config(), open_files }
    }

    fn open(&self, host: &Host, folder: &Path, is_new: bool) -> Result<FjallTree, Error> {
        check_manifests(host, folder)?;
        let builder = Database::builder(folder).worker_threads_unchecked(0).max_cached_files(Some(self.open_files));
        let mut config = builder.into_config();
        config.cache = self.shared.cache.clone();
        // fjall panics at some kinds of damage.
        let opened = catch_unwind(AssertUnwindSafe(|| Database::open(config)));
        let database = opened.map_err(|_| damage(folder, "fjall cannot read it"))?.map_err(judge(folder))?;
        if !is_new && !database.keyspace_exists(KEYSPACE) {
            return Err(damage(folder, "its tables are missing"));
        }
        let rows = database.keyspace(KEYSPACE, options).map_err(judge(folder))?;
        Ok(FjallTree { rows, database, folder: folder.to_owned(), was_read: AtomicBool::new(false) })
    }
}

/// Indexes and filters are in small blocks that compete for the cache, so that memory does not grow with the tables.
fn options() -> KeyspaceCreateOptions {
    let merging = Leveled::default().with_l0_threshold(SPILLS_TO_MERGE).with_table_target_size(TABLE_BYTES);
    let compression = [CompressionType::None, CompressionType::None, CompressionType::Lz4];
    KeyspaceCreateOptions::default()
        .compaction_strategy(Arc::new(merging))
        .data_block_compression_policy(CompressionPolicy::new(compression))
        .index_block_partitioning_policy(PartitioningPolicy::all(true))
        .filter_block_partitioning_policy(PartitioningPolicy::all(true))
        .index_block_pinning_policy(PinningPolicy::all(false))
        .filter_block_pinning_policy(PinningPolicy::all(false))
}

/// A keyspace's file `current` has the number and the checksum of its list of tables, but fjall does not check them.
fn check_manifests(host: &Host, folder: &Path) -> Result<(), Error> {
    let (disk, keyspaces) = (host.disk(), folder.join("keyspaces"));
    let read = |path: PathBuf| disk.read(&path).map_err(|error| failure(&path, error));
    for name in folders(host, &keyspaces)? {
        let keyspace = keyspaces.join(name);
        let Some(current) = read(keyspace.join("current"))? else { continue };
        let (number, checksum) =
            current.split_first_chunk().ok_or_else(|| damage(&keyspace, "`current` is cut short"))?;
        let manifest = read(keyspace.join(format!("v{}", u64::from_le_bytes(*number))))?;
        if !manifest.is_some_and(|manifest| checksum.starts_with(&xxh3_128(&manifest).to_le_bytes())) {
            return Err(damage(&keyspace, "its list of tables fails its checksum"));
        }
    }
    Ok(())
}

impl FjallTree {
    fn ingest<'a>(&self, changes: impl Iterator<Item = ChangeRef<'a>>) -> fjall::Result<()> {
        let mut ingestion = self.rows.start_ingestion()?;
        for (key, value) in changes {
            match value {
                Some(value) => ingestion.write(&key[..], &value[..])?,
                None => ingestion.write_tombstone(&key[..])?,
            }
        }
        ingestion.finish()
    }

    /// Nobody reads meanwhile, so whatever is overwritten can go. Each merge takes a sequence number.
    fn merge(&mut self) -> fjall::Result<()> {
        let may_wait = !self.was_read.swap(false, Relaxed) && self.rows.tree.l0_run_count() < UNREAD_SPILLS_TO_MERGE;
        for _ in 0..if may_wait { 0 } else { MOST_MERGES } {
            let before = self.database.seqno();
            self.rows.tree.compact(self.rows.config.compaction_strategy.clone(), before + 1)?;
            if self.database.seqno() == before {
                break;
            }
        }
        let tree = &self.rows.tree;
        if tree.tombstone_count() > LEAST_TOMBSTONES.max(tree.approximate_len() as u64 / 2) {
            tree.major_compact(TABLE_BYTES, self.database.seqno() + 1)?;
        }
        Ok(())
    }
}

impl Tree for FjallTree {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        self.was_read.store(true, Relaxed);
        // A copy, since the value would keep its whole block in memory.
        Ok(self.rows.get(key).map_err(judge(&self.folder))?.map(|value| Bytes::copy_from_slice(&value)))
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        self.was_read.store(true, Relaxed);
        let from = if from.is_empty() { Bound::Unbounded } else { Bound::Included(from) };
        Box::new(self.rows.range::<&[u8], _>((from, to.map_or(Bound::Unbounded, Bound::Excluded))).map(|row| {
            let (key, value) = row.into_inner().map_err(judge(&self.folder))?;
            Ok((KeyBytes::from_slice(&key), Bytes::copy_from_slice(&value)))
        }))
    }

    fn add<'a>(&mut self, changes: impl Iterator<Item = ChangeRef<'a>>) -> Result<(), Error> {
        self.ingest(changes).and_then(|()| self.merge()).map_err(judge(&self.folder))
    }
}

/// Tells a disk that fails from files that make no sense.
fn judge(folder: &Path) -> impl Fn(fjall::Error) -> Error {
    use io::ErrorKind::{AlreadyExists, InvalidData, InvalidInput, NotFound, UnexpectedEof};
    move |error| match error {
        fjall::Error::Io(cause) | fjall::Error::Storage(LsmError::Io(cause)) => match cause.kind() {
            AlreadyExists | InvalidData | InvalidInput | NotFound | UnexpectedEof => damage(folder, cause),
            _ => failure(folder, cause),
        },
        fjall::Error::Locked => failure(folder, "another process has it open"),
        error => damage(folder, error),
    }
}
