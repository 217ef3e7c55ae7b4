//! Where one task's stores are while the instance has them, so that they change hands without being reopened.

use std::sync::Arc;

use klamm_client::{Offset, TopicId, TopicPartition};
use klamm_events::{TaskId, TaskRole};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::keeper::Order;
use super::probe::Shown;
use crate::store::Store;
use crate::task::Task;
use crate::topology::StoreId;

/// Lock `content` before `status`, and only where blocking is allowed.
pub(super) struct Slot {
    pub id: TaskId,
    pub content: Mutex<Content>,
    pub status: Mutex<Status>,
}

/// A running task has its stores.
#[derive(Default)]
pub(super) struct Content {
    pub task: Option<Task>,
    pub stores: Vec<(StoreId, Store)>,
}

#[derive(Default)]
pub(super) struct Status {
    /// `None` while the stores only wait to be needed or removed.
    pub role: Option<TaskRole>,
    pub thread: u32,
    /// In the order of the sub-topology's stores.
    pub logs: Vec<Log>,
    /// Why the stores have to be rebuilt before their next use.
    pub damage: Option<String>,
}

/// How a store stands to its changelog.
#[derive(Clone)]
pub(super) struct Log {
    pub store: StoreId,
    pub partition: TopicPartition,
    pub topic: TopicId,
    /// The store has everything before this.
    pub offset: Offset,
    pub end: Option<Offset>,
    pub shown: Shown,
}

/// The sole right to run a task on this instance. Dropping it gives the stores back to the keeper, which forgets what
/// was not committed.
pub(super) struct Lease {
    pub slot: Arc<Slot>,
    pub keeper: mpsc::UnboundedSender<Order>,
}

impl Slot {
    pub fn new(id: TaskId) -> Arc<Self> {
        Arc::new(Self { id, content: Mutex::default(), status: Mutex::default() })
    }

    pub fn offset_sum(&self) -> Option<i64> {
        self.status.lock().logs.iter().map(|log| log.offset.0).reduce(i64::saturating_add)
    }

    pub fn mark_damaged(&self, reason: impl ToString) {
        self.status.lock().damage.get_or_insert_with(|| reason.to_string());
    }
}

impl Content {
    pub fn store(&self, id: StoreId) -> Option<&Store> {
        match &self.task {
            Some(task) => task.state.stores[id.0].as_ref(),
            None => self.stores.iter().find(|(known, _)| *known == id).map(|(_, store)| store),
        }
    }

    /// Ends the task, if there is one. The stores are as of their last commit.
    pub fn take_stores(&mut self) -> Vec<(StoreId, Store)> {
        let mut stores = self.task.take().map_or_else(|| std::mem::take(&mut self.stores), Task::into_stores);
        stores.iter_mut().for_each(|(_, store)| store.roll_back());
        stores
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.slot.status.lock().role = None;
        let _ = self.keeper.send(Order::Return(self.slot.id));
    }
}
