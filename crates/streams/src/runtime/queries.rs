//! Interactive queries: reading a store from outside its tasks, and finding the instance that has a key.

use std::ops::Range;
use std::sync::Arc;

use klamm_client::{Address, Bytes, Timestamp};
use klamm_events::{TaskId, TaskRole};

use super::Shared;
use super::protocol::Id;
use super::slot::Slot;
use crate::serdes::{Field, Part};
use crate::store::{Entry, Key, Layout, Store};
use crate::topology::StoreId;
use crate::windows::window_view;
use crate::{Datum, Error, ErrorKind, Serde};

/// Reads one store of a running instance. It sees changes before they are committed. Cloning is cheap.
///
/// While a task moves or restores, queries for its keys fail with [`ErrorKind::Unavailable`]. If the instance is
/// dropped without being closed, this keeps its stores open and their folder locked.
pub struct Queries<K, V> {
    shared: Arc<Shared>,
    store: StoreId,
    /// `None` for a global store.
    subtopology: Option<u32>,
    key: Serde<K>,
    value: Serde<V>,
}

/// What an instance knows about a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    /// This instance has the key's partition.
    Here(T),
    /// Ask the instance that has this `application.server`.
    Elsewhere(Address),
}

/// One row of a store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredRow<K, V> {
    /// Without its window.
    pub key: K,
    /// The latest value.
    pub value: V,
    /// The time of the record that set it.
    pub timestamp: Timestamp,
    /// The start and the end of its window or session.
    pub window: Option<Range<Timestamp>>,
}

impl<K: Datum, V: Datum> Queries<K, V> {
    pub(super) fn new(shared: &Arc<Shared>, name: &str, key: Serde<K>, value: Serde<V>) -> Result<Self, Error> {
        let (stores, parts) = (&shared.plan.graph().stores, &shared.plan.topology.0.subtopologies);
        let found = stores.iter().position(|it| it.name == name && it.is_queryable).map(StoreId).and_then(|store| {
            let subtopology = parts.iter().position(|part| part.stores.contains(&store)).map(|place| place as u32);
            (subtopology.is_some() || stores[store.0].global.is_some()).then_some((store, subtopology))
        });
        let unknown = || Error::new(ErrorKind::InvalidUse, format_args!("the topology has no store {name:?} to query"));
        let (store, subtopology) = found.ok_or_else(unknown)?;
        Ok(Self { shared: shared.clone(), store, subtopology, key, value })
    }

    /// The value of a key, in a store without windows.
    pub async fn get(&self, key: &K) -> Result<Answer<Option<V>>, Error> {
        self.require_windows(false, "use `windows`")?;
        let read = |this: &Self, store: &Store, key: &[u8]| {
            store
                .get(Key::Plain(key))?
                .map(|row| this.value.read(this.field(Part::Value), Some(&row.value)))
                .transpose()
        };
        self.about(key, read).await
    }

    /// The windows of a key that start from `from` to `to`, both included, in that order. Sessions go by their end.
    pub async fn windows(
        &self,
        key: &K,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Answer<Vec<StoredRow<K, V>>>, Error> {
        self.require_windows(true, "use `get`")?;
        self.about(key, move |this, store, key| store.between(key, from.0, to.0).map(|it| this.row(&it?)).collect())
            .await
    }

    /// Up to `limit` rows of the tasks that this instance runs now, task by task.
    pub async fn local_rows(&self, limit: usize) -> Result<Vec<StoredRow<K, V>>, Error> {
        self.require_open()?;
        let this = self.clone();
        let read = move |shared: &Shared| {
            let first =
                |store: &Store, limit| store.all().take(limit).map(|it| this.row(&it?)).collect::<Result<Vec<_>, _>>();
            let Some(subtopology) = this.subtopology else { return this.read_global(|store| first(store, limit)) };
            let slots: Vec<_> =
                shared.slots.lock().values().filter(|it| it.id.subtopology == subtopology).cloned().collect();
            let mut rows = Vec::new();
            for slot in slots {
                rows.extend(this.read_task(&slot, |store| first(store, limit - rows.len()))?.into_iter().flatten());
            }
            Ok(rows)
        };
        self.shared.blocking(read).await
    }

    async fn about<T: Send + 'static>(
        &self,
        key: &K,
        read: impl FnOnce(&Self, &Store, &[u8]) -> Result<T, Error> + Send + 'static,
    ) -> Result<Answer<T>, Error> {
        self.require_open()?;
        let (this, mut bytes) = (self.clone(), Vec::new());
        if !self.key.write(self.field(Part::Key), key, &mut bytes)? {
            return Err(Error::new(ErrorKind::InvalidUse, "a store has no null key"));
        }
        let Some(subtopology) = self.subtopology else {
            return self
                .shared
                .blocking(move |_| this.read_global(|it| read(&this, it, &bytes)))
                .await
                .map(Answer::Here);
        };
        let task = match self.locate(subtopology, &bytes)? {
            Answer::Here(task) => task,
            Answer::Elsewhere(address) => return Ok(Answer::Elsewhere(address)),
        };
        let read = move |shared: &Shared| {
            let slot = shared.slots.lock().get(&task).cloned();
            let found = slot.map(|slot| this.read_task(&slot, |store| read(&this, store, &bytes))).transpose()?;
            found.flatten().ok_or_else(|| unavailable(format_args!("task {task} is not running yet")))
        };
        self.shared.blocking(read).await.map(Answer::Here)
    }

    fn locate(&self, subtopology: u32, key: &[u8]) -> Result<Answer<TaskId>, Error> {
        let (plan, directory) = (&self.shared.plan, self.shared.directory.lock());
        let tasks = directory.counts(plan).width(&plan.topology.0.subtopologies[subtopology as usize]);
        if tasks <= 0 {
            return Err(unavailable("the instance has not joined its group yet"));
        }
        let task = TaskId { subtopology, partition: plan.policy.partitioner.partition(key, tasks) };
        match (0..).zip(&directory.instances).find(|(_, instance)| instance.active.contains(&Id::of(&task))) {
            Some((place, _)) if place == directory.own => Ok(Answer::Here(task)),
            Some((_, instance)) => match &instance.server {
                // The instance's last process is still in the group.
                server if *server == self.shared.settings.application_server && server.is_some() => {
                    Err(unavailable(format_args!("task {task} is about to move")))
                }
                Some(server) => Ok(Answer::Elsewhere(server.clone())),
                None => {
                    Err(unavailable(format_args!("task {task} runs on an instance that has no application.server")))
                }
            },
            None => Err(unavailable(format_args!("task {task} has no instance"))),
        }
    }

    /// `None` unless the task is running here.
    fn read_task<T>(&self, slot: &Slot, read: impl FnOnce(&Store) -> Result<T, Error>) -> Result<Option<T>, Error> {
        let content = slot.content.lock();
        let is_active = slot.status.lock().role == Some(TaskRole::Active);
        content.store(self.store).filter(|_| is_active).map(read).transpose().map_err(|error| {
            rebuilding(error, |error| {
                slot.mark_damaged(error);
                self.shared.alarms[slot.status.lock().thread as usize].notify_one();
            })
        })
    }

    fn read_global<T>(&self, read: impl FnOnce(&Store) -> Result<T, Error>) -> Result<T, Error> {
        let Shared { globals, plan, .. } = &*self.shared;
        let _held = globals.hold()?;
        let result = read(plan.globals[self.store.0].read().as_ref().expect("the global stores are held"));
        result.map_err(|error| rebuilding(error, |error| globals.mark_damaged(self.store, error)))
    }

    fn row(&self, entry: &Entry) -> Result<StoredRow<K, V>, Error> {
        let spec = &self.shared.plan.graph().stores[self.store.0];
        Ok(StoredRow {
            key: self.key.read(self.field(Part::Key), Some(&Bytes::copy_from_slice(entry.key().bytes())))?,
            value: self.value.read(self.field(Part::Value), Some(&entry.row.value))?,
            timestamp: entry.row.timestamp,
            window: window_view(spec, entry.key()).map(|window| window.start..window.end),
        })
    }

    fn field(&self, part: Part) -> Field<'_> {
        Field { topic: self.shared.plan.changelog(self.store), part }
    }

    fn require_open(&self) -> Result<(), Error> {
        let has_ended = self.shared.standing.read(|standing| standing.has_ended());
        if has_ended { Err(Error::new(ErrorKind::InvalidUse, "the instance has stopped")) } else { Ok(()) }
    }

    fn require_windows(&self, is_needed: bool, instead: &str) -> Result<(), Error> {
        let spec = &self.shared.plan.graph().stores[self.store.0];
        if (spec.layout != Layout::Plain) == is_needed {
            return Ok(());
        }
        let has = if is_needed { "no windows" } else { "windows" };
        Err(Error::new(ErrorKind::InvalidUse, format_args!("the store {} has {has}: {instead}", spec.name)))
    }
}

fn unavailable(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, reason)
}

/// Has a damaged store rebuilt, after which the query can be asked again.
fn rebuilding(error: Error, rebuild: impl FnOnce(&Error)) -> Error {
    if error.kind() != ErrorKind::DamagedStore {
        return error;
    }
    rebuild(&error);
    unavailable(format_args!("the store is being rebuilt: {error}"))
}

impl<K, V> Clone for Queries<K, V> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), key: self.key.clone(), value: self.value.clone(), ..*self }
    }
}

impl<K, V> std::fmt::Debug for Queries<K, V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Queries").field(&self.shared.plan.graph().stores[self.store.0].name).finish()
    }
}
