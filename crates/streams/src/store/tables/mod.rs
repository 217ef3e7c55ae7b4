//! The engines for real disks. They are log-structured trees, one for each segment, used without their own journals:
//! the changelog is the journal.
//!
//! Committed changes gather in memory, and are *spilled* as sorted tables when the store has used its share of the
//! instance's memory. Then the [state file](super::state_file) gets the checkpoint. A segment expires by deleting its tree.

#[cfg(feature = "fjall")]
pub(super) mod fjall;
mod presence;
#[cfg(feature = "rocksdb")]
pub(super) mod rocksdb;
mod share;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, Host};
use klamm_host::Instant;
use serde::{Deserialize, Serialize};

use presence::Presence;
use share::{Pool, Share};

use super::folder::{Keeper, folders};
use super::sorted::{key_weight, overlay, span};
use super::state_file::{StateFile, failure};
use super::{Change, Checkpoint, Engine, Entries, KeyBytes};
use crate::Error;

/// A store that is being written spills at least this often, which bounds what is replayed after a crash.
const SPILL_INTERVAL: Duration = Duration::from_secs(30);
/// A queue's tables overlap no others, so they move down a tree unmerged and would keep their tombstones for ever. Hence
/// a tree that is mostly tombstones, and has more than this, is merged whole.
const LEAST_TOMBSTONES: u64 = 1_000;

/// A database library, with the block cache that all stores share.
pub(super) trait Library: Send + Sync + Sized + 'static {
    type Tree: Tree;

    /// Each tree may keep `open_files` tables open.
    fn new(cache_bytes: usize, open_files: usize) -> Self;

    /// The folder of a new tree does not exist yet. Any other must hold a tree, or it is damaged.
    fn open(&self, host: &Host, folder: &Path, is_new: bool) -> Result<Self::Tree, Error>;
}

pub(super) trait Tree: Send + Sync + 'static {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error>;

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_>;

    /// Durably. Keys ascend.
    fn add<'a>(&mut self, changes: impl Iterator<Item = ChangeRef<'a>>) -> Result<(), Error>;
}

type ChangeRef<'a> = (&'a KeyBytes, &'a Option<Bytes>);

/// The one frame of the state file.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    checkpoint: Option<Checkpoint>,
    /// So that a tree that has gone missing is noticed.
    segments: Vec<u64>,
}

struct Tables<L> {
    library: Arc<L>,
    recent: Arc<Pool>,
    filters: Arc<Pool>,
}

/// Half of the memory is for changes that are not spilled yet, a quarter for blocks, and a quarter for filters.
pub(super) fn keeper<L: Library>(host: &Host, memory_bytes: u64) -> Box<dyn Keeper> {
    let quarter = usize::try_from(memory_bytes).unwrap_or(usize::MAX) / 4;
    let library = Arc::new(L::new(quarter, (host.disk().open_file_limit() / 128).clamp(10, 256)));
    Box::new(Tables { library, recent: Pool::new(2 * quarter), filters: Pool::new(quarter) })
}

impl<L: Library> Keeper for Tables<L> {
    fn open(&self, file: StateFile, is_segmented: bool) -> Result<Box<dyn Engine>, Error> {
        let saved: Saved = file.read()?.map(|frames| frames.first).unwrap_or_default();
        // Any other tree has expired, or was made after the checkpoint.
        for name in folders(&file.host, file.folder())? {
            if name.parse().is_ok_and(|segment| !saved.segments.contains(&segment)) {
                file.remove_folder(&file.folder().join(name))?;
            }
        }
        let open = |number: u64| {
            let tree = self.library.open(&file.host, &tree_folder(&file, number), false)?;
            Ok((number, Segment { tree, presence: Presence::unknown() }))
        };
        Ok(Box::new(Spilling {
            library: self.library.clone(),
            segments: saved.segments.into_iter().map(open).collect::<Result<_, Error>>()?,
            spilled_at: file.host.now(),
            file,
            is_segmented,
            recent: BTreeMap::new(),
            share: self.recent.join(),
            filters: self.filters.clone(),
            checkpoint: saved.checkpoint.clone(),
            saved: saved.checkpoint,
        }))
    }

    fn checkpoint(&self, file: &StateFile) -> Result<Option<Checkpoint>, Error> {
        Ok(file.read::<Saved>()?.and_then(|frames| frames.first.checkpoint))
    }
}

struct Spilling<L: Library> {
    library: Arc<L>,
    file: StateFile,
    is_segmented: bool,
    /// Those that have been spilled to. A store that is not segmented has only segment 0.
    segments: BTreeMap<u64, Segment<L::Tree>>,
    /// The changes since the last spill.
    recent: BTreeMap<KeyBytes, Option<Bytes>>,
    /// Holds at least the weight of `recent`.
    share: Share,
    filters: Arc<Pool>,
    checkpoint: Option<Checkpoint>,
    /// The checkpoint that is on the disk.
    saved: Option<Checkpoint>,
    spilled_at: Instant,
}

struct Segment<T> {
    tree: T,
    presence: Presence,
}

impl<L: Library> Spilling<L> {
    fn spill(&mut self, changes: &[Change], checkpoint: Option<Checkpoint>) -> Result<(), Error> {
        let is_segmented = self.is_segmented;
        let mut rest = newest(self.recent.iter(), changes.iter().map(|(key, value)| (key, value))).peekable();
        while let Some(&(key, value)) = rest.peek() {
            let number = segment_of(key, is_segmented);
            if !self.segments.contains_key(&number) {
                if value.is_none() {
                    rest.next();
                    continue;
                }
                let segment = self.new_segment(number)?;
                self.segments.insert(number, segment);
            }
            let Segment { tree, presence } = self.segments.get_mut(&number).expect("it was just made");
            let rows = std::iter::from_fn(|| rest.next_if(|(key, _)| segment_of(key, is_segmented) == number));
            tree.add(rows.inspect(|(key, _)| presence.insert(key)))?;
        }
        drop(rest);
        self.recent.clear();
        self.share.hold(0);
        (self.saved, self.spilled_at) = (checkpoint, self.file.host.now());
        self.save()
    }

    fn save(&self) -> Result<(), Error> {
        let saved = Saved { checkpoint: self.saved.clone(), segments: self.segments.keys().copied().collect() };
        self.file.replace(&saved).map(drop)
    }

    fn new_segment(&self, number: u64) -> Result<Segment<L::Tree>, Error> {
        self.file.create_folder()?;
        let tree = self.library.open(&self.file.host, &tree_folder(&self.file, number), true)?;
        let folder = self.file.folder();
        self.file.host.disk().sync_folder(folder).map_err(|error| failure(folder, error))?;
        let previous = self.segments.values().next_back().map(|previous| &previous.presence);
        let presence = if self.is_segmented { Presence::empty(&self.filters, previous) } else { Presence::unknown() };
        Ok(Segment { tree, presence })
    }

    /// The tree that may hold a key, or any from it up to but without `to`.
    fn tree(&self, from: &[u8], to: &[u8]) -> Option<&L::Tree> {
        let segment = self.segments.get(&segment_of(from, self.is_segmented))?;
        segment.presence.may_hold(from, to).then_some(&segment.tree)
    }
}

impl<L: Library> Engine for Spilling<L> {
    fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint.clone()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        if let Some(value) = self.recent.get(key) {
            return Ok(value.clone());
        }
        self.tree(key, key).map_or(Ok(None), |tree| tree.get(key))
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        let recent = span(&self.recent, from, to);
        let Some(to) = to else {
            let (segments, from) = (self.segments.range(segment_of(from, self.is_segmented)..), from.to_vec());
            return Box::new(overlay(recent, segments.flat_map(move |(_, segment)| segment.tree.scan(&from, None))));
        };
        match self.tree(from, to).filter(|_| from < to) {
            Some(tree) => Box::new(overlay(recent, tree.scan(from, Some(to)))),
            None => Box::new(overlay(recent, std::iter::empty())),
        }
    }

    fn write(&mut self, changes: Vec<Change>, checkpoint: &Checkpoint) -> Result<(), Error> {
        let is_news = !changes.is_empty() || !self.recent.is_empty() || self.saved.as_ref() != Some(checkpoint);
        let mut bytes = self.share.held() + changes.iter().map(|(key, value)| weight(key, value)).sum::<usize>();
        if is_news && (self.file.host.now() >= self.spilled_at + SPILL_INTERVAL || !self.share.try_hold(bytes)) {
            self.spill(&changes, Some(checkpoint.clone()))?;
        } else if self.recent.is_empty() && changes.iter().all(|(_, value)| value.is_some()) {
            // A map is built from a sorted list without a search.
            self.recent = BTreeMap::from_iter(changes);
        } else {
            for (key, value) in changes {
                let own_weight = key_weight(&key);
                let replaced = if value.is_some() || self.tree(&key, &key).is_some() {
                    self.recent.insert(key, value)
                } else {
                    bytes -= own_weight;
                    self.recent.remove(&key)
                };
                bytes = bytes.saturating_sub(replaced.map_or(0, |old| own_weight + old.map_or(0, |old| old.len())));
            }
            self.share.hold(bytes);
        }
        self.checkpoint = Some(checkpoint.clone());
        Ok(())
    }

    fn expire(&mut self, segment: u64) -> Result<(), Error> {
        let mut bytes = self.share.held();
        while let Some(first) = self.recent.first_entry().filter(|first| segment_of(first.key(), true) < segment) {
            bytes = bytes.saturating_sub(weight(first.key(), first.get()));
            first.remove();
        }
        self.share.hold(bytes);
        if self.segments.range(..segment).next().is_none() {
            return Ok(());
        }
        let kept = self.segments.split_off(&segment);
        let expired: Vec<u64> = std::mem::replace(&mut self.segments, kept).into_keys().collect();
        self.save()?;
        expired.into_iter().try_for_each(|number| self.file.remove_folder(&tree_folder(&self.file, number)))
    }

    fn close(mut self: Box<Self>) -> Result<(), Error> {
        if self.recent.is_empty() && self.saved == self.checkpoint {
            return Ok(());
        }
        let checkpoint = self.checkpoint.clone();
        self.spill(&[], checkpoint)
    }
}

fn tree_folder(file: &StateFile, segment: u64) -> PathBuf {
    file.folder().join(segment.to_string())
}

fn segment_of(key: &[u8], is_segmented: bool) -> u64 {
    match key.first_chunk() {
        _ if !is_segmented => 0,
        Some(number) => u64::from_be_bytes(*number),
        None => u64::from_be_bytes(std::array::from_fn(|place| key.get(place).copied().unwrap_or(0))),
    }
}

fn weight(key: &KeyBytes, value: &Option<Bytes>) -> usize {
    key_weight(key) + value.as_ref().map_or(0, Bytes::len)
}

/// Merges two sorted runs of changes. For a key that is in both, the `newer` counts.
fn newest<'a>(
    older: impl Iterator<Item = ChangeRef<'a>>,
    newer: impl Iterator<Item = ChangeRef<'a>>,
) -> impl Iterator<Item = ChangeRef<'a>> {
    let (mut older, mut newer) = (older.peekable(), newer.peekable());
    std::iter::from_fn(move || match older.peek().zip(newer.peek()).map(|(old, new)| old.0.cmp(new.0)) {
        Some(Ordering::Less) => older.next(),
        Some(Ordering::Equal) => older.next().and(newer.next()),
        Some(Ordering::Greater) | None => newer.next().or_else(|| older.next()),
    })
}
