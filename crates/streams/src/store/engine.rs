//! What keeps a store's committed bytes: an ordered map, and the place in the changelog that it has reached.

use klamm_client::{Bytes, Offset, TopicId};
use klamm_events::TaskId;
use serde::{Deserialize, Serialize};

use super::KeyBytes;
use crate::Error;

/// The stores of one instance, which share its folder and its memory.
pub(crate) trait Engines: Send + Sync {
    /// Opens a store, or makes an empty one. Only one [`Engine`] for it may be open at a time.
    ///
    /// Each key of a segmented store starts with eight bytes, the big-endian number of its segment.
    fn open(&self, name: &StoreName, is_segmented: bool) -> Result<Box<dyn Engine>, Error>;

    /// Deletes a store that is not open, damaged or not. It need not exist.
    fn remove(&self, name: &StoreName) -> Result<(), Error>;

    /// The stores that exist, open or not, in order. A damaged one has no checkpoint.
    fn list(&self) -> Result<Vec<(StoreName, Option<Checkpoint>)>, Error>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StoreName {
    /// `None` for a global store.
    pub task: Option<TaskId>,
    /// A legal topic name.
    pub store: String,
}

pub(crate) type Entries<'a> = Box<dyn Iterator<Item = Result<(KeyBytes, Bytes), Error>> + 'a>;

/// `None` deletes.
pub(crate) type Change = (KeyBytes, Option<Bytes>);

/// Only committed changes are written here, so repeating one does no harm. Hence the one promise: whatever stopped the
/// machine, the reopened engine holds all that was written up to the checkpoint that it reports, which may be an older
/// one. It may also hold later writes. Otherwise a call fails with `DamagedStore`.
pub(crate) trait Engine: Send + Sync {
    fn checkpoint(&self) -> Option<Checkpoint>;

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error>;

    /// From `from` up to but without `to`, in order. In a segmented store both lie in one segment, or the range is open.
    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_>;

    /// Keys ascend and are not empty. After a failure the engine takes no more writes until it is reopened.
    fn write(&mut self, changes: Vec<Change>, checkpoint: &Checkpoint) -> Result<(), Error>;

    /// The segments below this one are never used again, and have to leave the disk.
    fn expire(&mut self, segment: u64) -> Result<(), Error>;

    /// Makes the last checkpoint durable. Dropping an engine instead is like a crash.
    fn close(self: Box<Self>) -> Result<(), Error>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Tells the changelog from another of the same name.
    pub topic: TopicId,
    /// The next offset to restore. A task's store has one, and a global store one for each partition.
    pub offsets: Vec<Offset>,
    /// The latest time of any window that was stored.
    pub latest: i64,
}
