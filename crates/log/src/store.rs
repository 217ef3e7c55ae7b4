//! The data folder: which partitions it holds, and what all their logs share.
//!
//! A folder is ours only if it is named like a partition and holds a `.topic` file. Nothing else is listed or removed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use klamm_events::Reporter;
use klamm_host::{Disk, Entry, Host, Open};
use klamm_wire::{Offset, TopicId, TopicPartition};

use crate::cache::Cache;
use crate::error::{Context, LogError, Result, if_present};
use crate::formats;
use crate::index::Index;
use crate::names::Name;
use crate::open_files::OpenFiles;

const MAX_LOADED_INDEX_BYTES: usize = 32 << 20;
const HIGH_WATERMARKS_FILE: &str = "high-watermarks.klamm";
const DELETED_SUFFIX: &str = ".klamm-deleted";

/// By topic id and partition index, so that a topic never inherits from an earlier one of the same name.
pub type HighWatermarks = BTreeMap<(TopicId, i32), Offset>;

/// One data folder. Cloning is cheap, and every other method is slow.
#[derive(Clone)]
pub struct LogStore(Arc<Shared>);

struct Shared {
    host: Host,
    root: PathBuf,
    files: OpenFiles,
    indexes: Cache<Arc<Index>>,
}

impl LogStore {
    /// Finishes any removal that a crash interrupted. The caller must hold the folder's lock.
    pub fn open(host: Host, root: &Path) -> Result<Self> {
        let files = OpenFiles::within(host.disk().open_file_limit());
        let indexes = Cache::new(MAX_LOADED_INDEX_BYTES);
        let store = Self(Arc::new(Shared { host, root: root.to_owned(), files, indexes }));
        store.disk().create_folder_durably(root).during("create", root)?;
        for entry in store.entries(root)? {
            if entry.is_folder && entry.name.ends_with(DELETED_SUFFIX) {
                store.finish_removal(&root.join(entry.name))?;
            }
        }
        Ok(store)
    }

    /// The partitions that have a folder here.
    pub fn list(&self) -> Result<Vec<(TopicPartition, TopicId)>> {
        let mut found = Vec::new();
        for entry in self.entries(self.root())? {
            if let Some(partition) = TopicPartition::parse(&entry.name).filter(|_| entry.is_folder) {
                let entries = if_present(self.entries(&self.root().join(entry.name)))?;
                found.extend(owner(&entries.unwrap_or_default()).map(|id| (partition, id)));
            }
        }
        Ok(found)
    }

    /// Removes the folder of a log that is not open, if it belongs to this topic. A crash leaves all of it or none.
    pub fn remove(&self, partition: &TopicPartition, id: TopicId) -> Result<()> {
        let path = self.path_of(partition)?;
        if if_present(self.entries(&path))?.is_none_or(|entries| owner(&entries) != Some(id)) {
            return Ok(());
        }
        // The longest topic name leaves no room for a suffix.
        let grave = self.root().join(format!("{:032x}.{}{DELETED_SUFFIX}", id.0, partition.index));
        if_present(self.disk().remove_folder(&grave).during("remove", &grave))?;
        self.disk().rename(&path, &grave).during("rename", &path)?;
        self.finish_removal(&grave)
    }

    fn finish_removal(&self, grave: &Path) -> Result<()> {
        // Otherwise a power loss could bring the folder back under its old name, with half of its files.
        self.sync_root()?;
        self.disk().remove_folder(grave).during("remove", grave)
    }

    /// Replaces the checkpoint durably. Calls must not overlap.
    pub fn save_high_watermarks(&self, watermarks: &HighWatermarks) -> Result<()> {
        let path = self.root().join(HIGH_WATERMARKS_FILE);
        self.disk().replace(&path, &formats::HIGH_WATERMARKS.seal(watermarks)).during("write", &path)
    }

    /// A missing or damaged checkpoint is an empty one, since a low high watermark is always safe.
    pub fn load_high_watermarks(&self, reporter: &Reporter) -> Result<HighWatermarks> {
        let path = self.root().join(HIGH_WATERMARKS_FILE);
        Ok(formats::load(formats::HIGH_WATERMARKS, self.disk(), &path, reporter)?.unwrap_or_default())
    }

    /// Makes the partition's folder this topic's. Returns its path, and whether it was so already.
    pub(crate) fn claim(&self, partition: &TopicPartition, id: TopicId) -> Result<(PathBuf, bool)> {
        let path = self.path_of(partition)?;
        if let Some(entries) = if_present(self.entries(&path))? {
            match owner(&entries) {
                Some(found) if found == id => return self.check_format(&path, id).map(|()| (path, true)),
                Some(older) => self.remove_older(partition, older, &path)?,
                None => self.remove_unfinished(&path, &entries)?,
            }
        }
        self.disk().create_folder(&path).during("create", &path)?;
        let marker = path.join(Name::Topic(id).to_string());
        let file = self.disk().open(&marker, Open::New).during("create", &marker)?;
        file.write_at(0, &formats::TOPIC.seal(&(partition, id))).during("write", &marker)?;
        Ok((path, false))
    }

    /// The `.topic` file is never synced and may be torn. Only its name and its version count.
    fn check_format(&self, folder: &Path, id: TopicId) -> Result<()> {
        let path = folder.join(Name::Topic(id).to_string());
        let bytes = self.disk().read(&path).during("read", &path)?.unwrap_or_default();
        formats::decode::<(TopicPartition, TopicId)>(formats::TOPIC, &bytes, &path).map(drop)
    }

    fn remove_older(&self, partition: &TopicPartition, older: TopicId, path: &Path) -> Result<()> {
        // Where the file system ignores case, `Orders-0` finds the folder of `orders-0`, which is a living topic.
        let name = partition.to_string();
        if !self.entries(self.root())?.iter().any(|entry| entry.name == name) {
            return Err(LogError::Foreign { path: path.to_owned() });
        }
        self.check_format(path, older)?;
        self.remove(partition, older)
    }

    /// A power loss before the first sync of a folder may take its `.topic` file and leave its segments.
    fn remove_unfinished(&self, path: &Path, entries: &[Entry]) -> Result<()> {
        let could_precede_sync =
            |entry: &Entry| matches!(Name::parse(&entry.name), Some(Name::Segment(_) | Name::Index(_)));
        if !entries.iter().all(could_precede_sync) {
            return Err(LogError::Foreign { path: path.to_owned() });
        }
        self.disk().remove_folder(path).during("remove", path)?;
        self.sync_root()
    }

    fn path_of(&self, partition: &TopicPartition) -> Result<PathBuf> {
        let name = partition.to_string();
        let path = self.root().join(&name);
        if path.file_name().is_some_and(|last| *last == *name) { Ok(path) } else { Err(LogError::Foreign { path }) }
    }

    pub(crate) fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        self.disk().list(folder).during("list", folder)
    }

    pub(crate) fn sync_root(&self) -> Result<()> {
        self.disk().sync_folder(self.root()).during("sync", self.root())
    }

    fn root(&self) -> &Path {
        &self.0.root
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn disk(&self) -> &dyn Disk {
        self.0.host.disk()
    }

    pub(crate) fn files(&self) -> &OpenFiles {
        &self.0.files
    }

    pub(crate) fn indexes(&self) -> &Cache<Arc<Index>> {
        &self.0.indexes
    }
}

fn owner(entries: &[Entry]) -> Option<TopicId> {
    entries.iter().find_map(|entry| match Name::parse(&entry.name)? {
        Name::Topic(id) => Some(id),
        _ => None,
    })
}
