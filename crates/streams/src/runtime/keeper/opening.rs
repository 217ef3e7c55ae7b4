//! Finding, opening and removing stores. One that cannot be a prefix of its changelog is made anew.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_client::{Offset, TopicPartition};
use klamm_events::{StreamsEvent, TaskId};
use klamm_host::Instant;

use super::{Extent, Keeper, Phase};
use crate::runtime::Shared;
use crate::runtime::slot::Log;
use crate::store::{Checkpoint, Engines, Store, StoreName};
use crate::topology::StoreId;
use crate::{Error, ErrorKind};

const MOST_REBUILDS: u32 = 8;
const REBUILDS_WITHIN: Duration = Duration::from_secs(600);

/// Keeps a disk that damages all it is given from causing restores without end.
#[derive(Default)]
pub(in crate::runtime) struct Rebuilds {
    count: u32,
    last: Instant,
}

impl Rebuilds {
    pub fn allow(&mut self, damage: &str, now: Instant) -> Result<(), Error> {
        *self = Self { count: if now - self.last < REBUILDS_WITHIN { self.count + 1 } else { 1 }, last: now };
        if self.count <= MOST_REBUILDS {
            return Ok(());
        }
        let message = format!("a store was rebuilt {MOST_REBUILDS} times, and is damaged again: {damage}");
        Err(Error::new(ErrorKind::Store, message))
    }
}

/// Gives the store, and where to restore it from in each of `extents`. `open` is the store, if it is open already.
pub(in crate::runtime) fn open_store(
    (shared, engines): (&Shared, &dyn Engines),
    (task, id): (Option<TaskId>, StoreId),
    open: Option<Store>,
    extents: &[Extent],
    damage: Option<&str>,
) -> Result<(Store, Vec<Offset>), Error> {
    let spec = &shared.plan.graph().stores[id.0];
    let name = StoreName { task, store: spec.name.clone() };
    let fresh = || {
        let engine = engines.open(&name, spec.layout.retention_ms().is_some())?;
        Ok::<_, Error>(Store::new(spec, task.map_or(0, |task| task.partition), engine))
    };
    let found = match damage {
        Some(damage) => {
            drop(open);
            Err(damage.to_owned())
        }
        None => match open.map_or_else(fresh, Ok) {
            Ok(store) => resume(store.checkpoint(), extents).map(|offsets| (store, offsets)),
            Err(error) if error.kind() == ErrorKind::DamagedStore => Err(error.to_string()),
            Err(error) => return Err(error),
        },
    };
    found.or_else(|reason| {
        shared.report(|instance| StreamsEvent::StoreRebuilt {
            instance,
            task,
            store: spec.name.as_str().into(),
            reason,
        });
        engines.remove(&name)?;
        Ok((fresh()?, extents.iter().map(|extent| extent.start).collect()))
    })
}

fn resume(checkpoint: Option<Checkpoint>, extents: &[Extent]) -> Result<Vec<Offset>, String> {
    let from = |(place, Extent { partition, topic, start, end }): (usize, &Extent)| {
        let Some(checkpoint) = &checkpoint else { return Ok(*start) };
        match checkpoint.offsets.get(place).unwrap_or(start) {
            _ if checkpoint.topic != *topic => Err(format!("it was made from another topic named {}", partition.topic)),
            offset if (start..=end).contains(&offset) => Ok(*offset),
            offset => Err(format!("it has got to offset {offset} of {partition}, which holds {start} to {end}")),
        }
    };
    extents.iter().enumerate().map(from).collect()
}

/// Every task that has a store on disk, with those of its stores that the topology knows.
pub(super) fn find_on_disk(shared: &Shared, engines: &dyn Engines) -> Result<BTreeMap<TaskId, Vec<Log>>, Error> {
    let mut tasks = BTreeMap::<_, Vec<_>>::new();
    for (name, checkpoint) in engines.list()? {
        let Some(task) = name.task else { continue };
        let mut stores = shared.subtopology(task).into_iter().flat_map(|part| part.stores.iter().copied());
        let store = stores.find(|store| shared.plan.graph().stores[store.0].name == name.store);
        tasks.entry(task).or_default().extend(store.zip(checkpoint).and_then(|(store, checkpoint)| {
            let partition = TopicPartition::new(shared.plan.changelog(store).clone(), task.partition);
            let offset = *checkpoint.offsets.first()?;
            Some(Log { store, partition, topic: checkpoint.topic, offset, end: None, shown: Default::default() })
        }));
    }
    Ok(tasks)
}

impl Keeper {
    /// Opens a task's stores, and has their changelogs read from their checkpoints.
    pub(super) async fn follow(&mut self, task: TaskId, extents: Vec<Extent>) -> Result<(), Error> {
        let (now, engines, kept) = (self.shared.host.now(), self.engines.clone(), self.kept(task));
        let (slot, ends) = (kept.slot.clone(), extents.iter().map(|extent| extent.end).collect());
        let damage = slot.status.lock().damage.take();
        damage.iter().try_for_each(|damage| kept.rebuilds.allow(damage, now))?;
        let open = move |shared: &Shared| {
            let mut content = slot.content.lock();
            let (mut open, mut logs) = (BTreeMap::from_iter(content.take_stores()), Vec::new());
            for (&id, extent) in shared.subtopology(task).into_iter().flat_map(|part| &part.stores).zip(extents) {
                let (extents, damage) = (std::slice::from_ref(&extent), damage.as_deref());
                let (store, from) =
                    open_store((shared, &*engines), (Some(task), id), open.remove(&id), extents, damage)?;
                content.stores.push((id, store));
                let Extent { partition, topic, end, .. } = extent;
                logs.push(Log {
                    store: id,
                    partition,
                    topic,
                    offset: from[0],
                    end: Some(end),
                    shown: Default::default(),
                });
            }
            slot.status.lock().logs = logs;
            Ok(())
        };
        self.shared.blocking(open).await?;
        self.kept(task).phase = Phase::Following(ends);
        Ok(())
    }

    pub(super) async fn remove(&mut self, task: TaskId) -> Result<(), Error> {
        let (engines, slot) = (self.engines.clone(), self.kept(task).slot.clone());
        self.tasks.remove(&task);
        self.shared.slots.lock().remove(&task);
        let remove = move |shared: &Shared| {
            let was_open = !slot.content.lock().take_stores().is_empty();
            let names: Vec<_> = engines.list()?.into_iter().filter(|(name, _)| name.task == Some(task)).collect();
            names.iter().try_for_each(|(name, _)| engines.remove(name))?;
            if was_open || !names.is_empty() {
                shared.report(|instance| StreamsEvent::StateRemoved { instance, task });
            }
            Ok(())
        };
        self.shared.blocking(remove).await
    }
}
