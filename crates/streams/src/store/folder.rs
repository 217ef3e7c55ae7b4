//! The stores of an instance: a locked folder, with `<task>/<store>` or `global/<store>` for each.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use klamm_client::{Bytes, Host};
use klamm_events::TaskId;
use klamm_host::FolderLock;
use parking_lot::Mutex;

use super::state_file::{StateFile, failure};
use super::{Change, Checkpoint, Engine, Engines, Entries, Memory, StoreName, logged};
use crate::{Error, ErrorKind};

const GLOBAL: &str = "global";

/// The numbers are in the stores' files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EngineKind {
    Fjall = 1,
    RocksDb = 2,
    Host = 3,
    Memory = 4,
}

/// How one kind of engine keeps a store.
pub(super) trait Keeper: Send + Sync {
    fn open(&self, file: StateFile, is_segmented: bool) -> Result<Box<dyn Engine>, Error>;

    /// Of a store that is not open.
    fn checkpoint(&self, file: &StateFile) -> Result<Option<Checkpoint>, Error>;
}

/// The folder stays locked until the result and all of its engines are dropped. Stores in memory do not touch it.
///
/// On fjall and RocksDB, all the stores share `memory_bytes`. The other two hold every row in memory.
#[cfg_attr(not(any(feature = "fjall", feature = "rocksdb")), allow(unused_variables))]
pub(crate) fn open_engines(
    host: &Host,
    kind: EngineKind,
    folder: &Path,
    memory_bytes: u64,
) -> Result<Arc<dyn Engines>, Error> {
    // Files of a library's own would escape a simulated disk's faults, and outlive the run.
    let kind = if kind == EngineKind::Memory || host.disk().is_real() { kind } else { EngineKind::Host };
    let keeper: Option<Box<dyn Keeper>> = match kind {
        EngineKind::Memory => None,
        EngineKind::Host => Some(Box::new(logged::Logs)),
        #[cfg(feature = "fjall")]
        EngineKind::Fjall => Some(super::tables::keeper::<super::tables::fjall::Fjall>(host, memory_bytes)),
        #[cfg(not(feature = "fjall"))]
        EngineKind::Fjall => return Err(not_built("fjall")),
        #[cfg(feature = "rocksdb")]
        EngineKind::RocksDb => Some(super::tables::keeper::<super::tables::rocksdb::RocksDb>(host, memory_bytes)),
        #[cfg(not(feature = "rocksdb"))]
        EngineKind::RocksDb => return Err(not_built("rocksdb")),
    };
    let disk = keeper.map(|keeper| lock(host, folder).map(|lock| (keeper, lock))).transpose()?;
    let shared = Shared { host: host.clone(), kind, path: folder.to_owned(), disk, open: Mutex::default() };
    Ok(Arc::new(Folder(Arc::new(shared))))
}

#[cfg(not(all(feature = "fjall", feature = "rocksdb")))]
fn not_built(engine: &str) -> Error {
    let message = format!("default.dsl.store is {engine}, but klamm-streams was built without its feature `{engine}`");
    Error::new(ErrorKind::InvalidSettings, message)
}

fn lock(host: &Host, folder: &Path) -> Result<FolderLock, Error> {
    let locked = host.disk().create_folder_durably(folder).and_then(|()| host.disk().lock_folder(folder));
    locked.map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock => {
            let message = format!("another instance is using {}: give each its own state.dir", folder.display());
            Error::new(ErrorKind::Store, message)
        }
        _ => failure(folder, error),
    })
}

struct Folder(Arc<Shared>);

struct Shared {
    host: Host,
    kind: EngineKind,
    path: PathBuf,
    disk: Option<(Box<dyn Keeper>, FolderLock)>,
    /// An open store may be ahead of its files.
    open: Mutex<BTreeMap<StoreName, Option<Checkpoint>>>,
}

impl Shared {
    fn file(&self, name: &StoreName) -> StateFile {
        let task = name.task.map_or(GLOBAL.to_owned(), |task| task.to_string());
        StateFile::new(&self.host, self.kind, self.path.join(task).join(&name.store))
    }
}

/// The names of the folders in one, which need not exist.
pub(super) fn folders(host: &Host, path: &Path) -> Result<Vec<String>, Error> {
    match host.disk().list(path) {
        Ok(entries) => Ok(entries.into_iter().filter(|entry| entry.is_folder).map(|entry| entry.name).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(failure(path, error)),
    }
}

impl Engines for Folder {
    fn open(&self, name: &StoreName, is_segmented: bool) -> Result<Box<dyn Engine>, Error> {
        let claim = Claim::new(&self.0, name)?;
        let engine = match &self.0.disk {
            Some((keeper, _)) => keeper.open(self.0.file(name), is_segmented)?,
            None => Box::new(Memory::default()),
        };
        claim.publish(engine.checkpoint());
        Ok(Box::new(Claimed { engine, failure: None, claim }))
    }

    fn remove(&self, name: &StoreName) -> Result<(), Error> {
        let _claim = Claim::new(&self.0, name)?;
        self.0.disk.as_ref().map_or(Ok(()), |_| self.0.file(name).remove_store())
    }

    fn list(&self) -> Result<Vec<(StoreName, Option<Checkpoint>)>, Error> {
        let mut stores = self.0.open.lock().clone();
        if let Some((keeper, _)) = &self.0.disk {
            for folder in folders(&self.0.host, &self.0.path)? {
                let task = parse_task(&folder);
                if task.is_none() && folder != GLOBAL {
                    continue;
                }
                for store in folders(&self.0.host, &self.0.path.join(folder))? {
                    let read = |name: &StoreName| keeper.checkpoint(&self.0.file(name)).ok().flatten();
                    stores.entry(StoreName { task, store }).or_insert_with_key(read);
                }
            }
        }
        Ok(stores.into_iter().collect())
    }
}

fn parse_task(name: &str) -> Option<TaskId> {
    let (subtopology, partition) = name.split_once('_')?;
    let task = TaskId { subtopology: subtopology.parse().ok()?, partition: partition.parse().ok()? };
    (task.to_string() == name).then_some(task)
}

/// The sole right to a store's files.
struct Claim {
    shared: Arc<Shared>,
    name: StoreName,
}

impl Claim {
    fn new(shared: &Arc<Shared>, name: &StoreName) -> Result<Self, Error> {
        let mut open = shared.open.lock();
        if open.contains_key(name) {
            let message = format!("the store in {} is still open", shared.file(name).folder().display());
            return Err(Error::new(ErrorKind::Store, message));
        }
        open.insert(name.clone(), None);
        Ok(Self { shared: shared.clone(), name: name.clone() })
    }

    fn publish(&self, checkpoint: Option<Checkpoint>) {
        *self.shared.open.lock().get_mut(&self.name).expect("a claim is listed") = checkpoint;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shared.open.lock().remove(&self.name);
    }
}

struct Claimed {
    engine: Box<dyn Engine>,
    /// A later checkpoint would cover up the changes that a failed write lost.
    failure: Option<Error>,
    /// Last, so that the engine's files are closed when it ends.
    claim: Claim,
}

impl Claimed {
    fn change(&mut self, change: impl FnOnce(&mut dyn Engine) -> Result<(), Error>) -> Result<(), Error> {
        if self.failure.is_none() {
            self.failure = change(&mut *self.engine).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Engine for Claimed {
    fn checkpoint(&self) -> Option<Checkpoint> {
        self.engine.checkpoint()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        self.engine.get(key)
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        self.engine.scan(from, to)
    }

    fn write(&mut self, changes: Vec<Change>, checkpoint: &Checkpoint) -> Result<(), Error> {
        self.change(|engine| engine.write(changes, checkpoint))?;
        self.claim.publish(Some(checkpoint.clone()));
        Ok(())
    }

    fn expire(&mut self, segment: u64) -> Result<(), Error> {
        self.change(|engine| engine.expire(segment))
    }

    fn close(self: Box<Self>) -> Result<(), Error> {
        match self.failure {
            Some(failure) => Err(failure),
            None => self.engine.close(),
        }
    }
}
