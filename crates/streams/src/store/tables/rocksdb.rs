//! A tree on RocksDB. A spill is written without the write-ahead log and flushed at once, so the memtables are empty
//! between spills.

use std::path::{Path, PathBuf};

use klamm_client::{Bytes, Host};
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, BottommostLevelCompaction, Cache, CompactOptions, DB, DBCompressionType,
    ErrorKind, LogLevel, Options, ReadOptions, WriteBatch, WriteOptions,
};

use super::{ChangeRef, LEAST_TOMBSTONES, Library, Tree};
use crate::Error;
use crate::store::state_file::{damage, failure};
use crate::store::{Entries, KeyBytes};

/// A spill goes to the memtable in pieces of this size, to save a second copy of it.
const BATCH_BYTES: usize = 256 << 10;

pub(in crate::store) struct RocksDb(Options);

pub(in crate::store) struct RocksTree {
    database: DB,
    folder: PathBuf,
    /// Written since it was opened or purged.
    tombstones: u64,
}

impl Library for RocksDb {
    type Tree = RocksTree;

    fn new(cache_bytes: usize, open_files: usize) -> Self {
        // Indexes and filters are in small blocks that compete for the cache.
        let mut blocks = BlockBasedOptions::default();
        blocks.set_block_cache(&Cache::new_lru_cache(cache_bytes));
        blocks.set_bloom_filter(10.0, false);
        blocks.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        blocks.set_partition_filters(true);
        blocks.set_cache_index_and_filter_blocks(true);
        let mut options = Options::default();
        options.set_block_based_table_factory(&blocks);
        // RocksDB keeps ten of these for other files than tables.
        options.set_max_open_files(open_files as i32 + 10);
        options.set_max_file_opening_threads(1);
        options.set_level_zero_file_num_compaction_trigger(8);
        options.set_write_buffer_size(8 << 20);
        options.set_arena_block_size(64 << 10);
        options.set_compression_type(DBCompressionType::None);
        options.set_max_manifest_file_size(1 << 20);
        options.set_log_level(LogLevel::Warn);
        options.set_keep_log_file_num(2);
        options.set_max_log_file_size(1 << 20);
        options.set_stats_dump_period_sec(0);
        Self(options)
    }

    fn open(&self, _host: &Host, folder: &Path, is_new: bool) -> Result<RocksTree, Error> {
        let mut options = self.0.clone();
        options.create_if_missing(is_new);
        Ok(RocksTree {
            database: DB::open(&options, folder).map_err(judge(folder))?,
            folder: folder.to_owned(),
            tombstones: 0,
        })
    }
}

impl RocksTree {
    /// Merges everything once the tombstones outnumber the rows.
    fn purge(&mut self) -> Result<(), rocksdb::Error> {
        let rows = self.database.property_int_value("rocksdb.estimate-num-keys")?.unwrap_or(0);
        if self.tombstones > LEAST_TOMBSTONES.max(rows) {
            let mut options = CompactOptions::default();
            options.set_bottommost_level_compaction(BottommostLevelCompaction::ForceOptimized);
            self.database.compact_range_opt(None::<&[u8]>, None::<&[u8]>, &options);
            self.tombstones = 0;
        }
        Ok(())
    }
}

impl Tree for RocksTree {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        Ok(self.database.get_pinned(key).map_err(judge(&self.folder))?.map(|value| Bytes::copy_from_slice(&value)))
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        let mut options = ReadOptions::default();
        if let Some(to) = to {
            options.set_iterate_upper_bound(to);
        }
        let mut cursor = self.database.raw_iterator_opt(options);
        cursor.seek(from);
        let mut cursor = Some(cursor);
        Box::new(std::iter::from_fn(move || {
            let rows = cursor.as_mut()?;
            let Some((key, value)) = rows.item() else {
                return cursor.take()?.status().err().map(|error| Err(judge(&self.folder)(error)));
            };
            let row = (KeyBytes::from_slice(key), Bytes::copy_from_slice(value));
            rows.next();
            Some(Ok(row))
        }))
    }

    fn add<'a>(&mut self, changes: impl Iterator<Item = ChangeRef<'a>>) -> Result<(), Error> {
        let (mut batch, mut unlogged) = (WriteBatch::default(), WriteOptions::default());
        unlogged.disable_wal(true);
        for (key, value) in changes {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
            self.tombstones += u64::from(value.is_none());
            if batch.size_in_bytes() >= BATCH_BYTES {
                self.database.write_opt(std::mem::take(&mut batch), &unlogged).map_err(judge(&self.folder))?;
            }
        }
        let written = self.database.write_opt(batch, &unlogged).and_then(|()| self.database.flush());
        written.and_then(|()| self.purge()).map_err(judge(&self.folder))
    }
}

/// Tells a disk that fails from files that make no sense.
fn judge(folder: &Path) -> impl Fn(rocksdb::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::Corruption | ErrorKind::NotFound | ErrorKind::NotSupported | ErrorKind::InvalidArgument => {
            damage(folder, error)
        }
        ErrorKind::IOError if error.as_ref().contains("No such file") => damage(folder, error),
        _ => failure(folder, error),
    }
}
