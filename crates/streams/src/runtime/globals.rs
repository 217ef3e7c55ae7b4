//! Global stores: each is a copy of a whole topic, which is loaded before any task runs and followed from then on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Admin, ConsumedRecord, Consumer, ErrorKind as ClientError, Offset, OffsetSpec, TopicPartition};
use klamm_events::StreamsEvent;
use klamm_host::Latest;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::keeper::{Extent, Rebuilds, open_store};
use super::probe::Shown;
use super::trouble::Trouble;
use super::{Shared, Wanted};
use crate::store::{Engines, Store};
use crate::task::{Plan, Staged};
use crate::topology::StoreId;
use crate::{Error, ErrorKind, Poison, Verdict};

pub(super) struct Globals {
    /// The stores that cannot be read now, each with its damage if that is why.
    unready: Latest<BTreeMap<StoreId, Option<String>>>,
    /// Readers hold it, so that no store is taken away under them.
    gate: RwLock<()>,
    pub copies: Mutex<BTreeMap<StoreId, Copy>>,
}

/// The sums over a topic's partitions.
#[derive(Clone)]
pub(super) struct Copy {
    pub offset: Offset,
    pub end: Offset,
    pub shown: Shown,
}

pub(super) fn stores(plan: &Plan) -> impl Iterator<Item = StoreId> {
    (0..plan.globals.len()).filter(|&store| plan.graph().stores[store].global.is_some()).map(StoreId)
}

impl Globals {
    pub fn new(plan: &Plan) -> Self {
        let unready = Latest::new(stores(plan).map(|store| (store, None)).collect());
        Self { unready, gate: RwLock::default(), copies: Mutex::default() }
    }

    pub async fn loaded(&self) {
        self.unready.wait_until(BTreeMap::is_empty).await;
    }

    /// Every global store can be read while this is held.
    pub fn hold(&self) -> Result<RwLockReadGuard<'_, ()>, Error> {
        let held = self.gate.read();
        let is_ready = self.unready.read(BTreeMap::is_empty);
        is_ready.then_some(held).ok_or_else(|| Error::new(ErrorKind::Unavailable, "a global store is being loaded"))
    }

    pub fn mark_damaged(&self, store: StoreId, reason: impl ToString) {
        self.unready.update(|unready| _ = unready.entry(store).or_insert(Some(reason.to_string())));
    }

    /// Reads every row, to learn whether it was a global store in which a task met damage.
    pub fn find_damage(&self, plan: &Plan) -> bool {
        let damage = |store: StoreId| plan.globals[store.0].read().as_ref()?.all().find_map(Result::err);
        stores(plan).filter_map(|store| damage(store).map(|error| self.mark_damaged(store, error))).count() > 0
    }

    pub fn take_all(&self, plan: &Plan) -> Vec<Store> {
        stores(plan).filter_map(|store| self.take(plan, store)).collect()
    }

    fn take(&self, plan: &Plan, store: StoreId) -> Option<Store> {
        self.unready.update(|unready| unready.insert(store, None));
        let _alone = self.gate.write();
        plan.globals[store.0].write().take()
    }
}

pub(super) async fn run(
    shared: Arc<Shared>,
    engines: Arc<dyn Engines>,
    admin: Admin,
    store: StoreId,
) -> Result<(), Error> {
    let mut settings = shared.settings.clients.global_consumer.clone();
    settings.client_id = format!("{}-global-{}", shared.name, shared.plan.graph().stores[store.0].name);
    let mut consumer = Consumer::new(&shared.host, settings, shared.plan.reporter.clone());
    consumer.watch_progress();
    let mut follower = Follower { shared: shared.clone(), consumer, store, extents: Vec::new() };
    let (mut damage, mut rebuilds) = (None::<String>, Rebuilds::default());
    loop {
        let (topic, consumer) = (shared.plan.changelog(store), &follower.consumer);
        let survey = shared.persist(format!("find the ends of {topic}"), || survey(&admin, consumer, topic));
        let Some(extents) = shared.unless_stopping(survey).await.transpose()? else { return Ok(()) };
        follower.open(engines.clone(), extents, damage.take()).await?;
        let error = match follower.follow().await {
            Err(error) if error.kind() == ErrorKind::DamagedStore => error,
            ended => return ended,
        };
        rebuilds.allow(damage.insert(error.to_string()), shared.host.now())?;
        shared.globals.mark_damaged(store, error);
    }
}

async fn survey(admin: &Admin, consumer: &Consumer, topic: &str) -> Result<Vec<Extent>, Trouble> {
    let topic = admin.describe_topic(topic).await?;
    let partitions: BTreeSet<_> =
        topic.partitions.iter().map(|it| TopicPartition::new(topic.name.clone(), it.index)).collect();
    let starts = consumer.list_offsets(partitions.clone(), OffsetSpec::Earliest).await?;
    let ends = consumer.list_offsets(partitions.clone(), OffsetSpec::Latest).await?;
    let extents = partitions.into_iter().map(|partition| {
        Some(Extent {
            topic: topic.id,
            start: starts.get(&partition)?.offset,
            end: ends.get(&partition)?.offset,
            partition,
        })
    });
    extents.collect::<Option<_>>().ok_or_else(|| Trouble::Passing("a leader named no offset".to_owned()))
}

struct Follower {
    shared: Arc<Shared>,
    consumer: Consumer,
    store: StoreId,
    extents: Vec<Extent>,
}

impl Follower {
    async fn open(
        &mut self,
        engines: Arc<dyn Engines>,
        extents: Vec<Extent>,
        damage: Option<String>,
    ) -> Result<(), Error> {
        let (id, surveyed) = (self.store, extents.clone());
        let open = move |shared: &Shared| {
            let old = shared.globals.take(&shared.plan, id);
            let (store, from) = open_store((shared, &*engines), (None, id), old, &surveyed, damage.as_deref())?;
            *shared.plan.globals[id.0].write() = Some(store);
            shared.globals.copies.lock().remove(&id);
            Ok(from)
        };
        let from = self.shared.blocking(open).await?;
        self.consumer.assign([])?;
        self.consumer.assign(extents.iter().map(|extent| extent.partition.clone()))?;
        extents.iter().zip(from).try_for_each(|(extent, offset)| self.consumer.seek(&extent.partition, offset))?;
        self.extents = extents;
        Ok(())
    }

    /// Until the instance stops, or the store turns out damaged.
    async fn follow(&mut self) -> Result<(), Error> {
        let (shared, id) = (self.shared.clone(), self.store);
        let damaged = |reason| Error::new(ErrorKind::DamagedStore, reason);
        // `None` once it is loaded.
        let mut read = Some(0);
        loop {
            let is_there = self.extents.iter().zip(self.offsets()).all(|(extent, offset)| offset >= extent.end);
            if let Some(records) = read.take_if(|_| is_there) {
                let store = shared.plan.graph().stores[id.0].name.as_str().into();
                shared.report(|instance| StreamsEvent::GlobalStoreLoaded { instance, store, records });
                shared.globals.unready.update(|unready| unready.remove(&id));
            }
            let polled = tokio::select! {
                biased;
                () = shared.stopping() => return Ok(()),
                reason = shared.globals.unready.wait_for(|it| it.get(&id).cloned().flatten()) => return Err(damaged(reason)),
                polled = self.consumer.poll(Duration::MAX) => polled,
            };
            match polled {
                Ok(polled) => {
                    read = read.map(|read| read + polled.records.len() as u64);
                    self.apply(polled.records.into()).await?;
                }
                Err(error) => match (error.kind().clone(), Trouble::from(error)) {
                    (
                        ClientError::OffsetOutOfRange { partition, .. } | ClientError::LogTruncated { partition, .. },
                        _,
                    ) => {
                        return Err(damaged(format!("{partition} no longer holds what the store was made from")));
                    }
                    (_, Trouble::Fatal(error)) => return Err(error),
                    (_, Trouble::Passing(cause) | Trouble::Overtaken(cause)) => shared.warn(cause),
                },
            }
        }
    }

    fn offsets(&self) -> Vec<Offset> {
        let offset = |it: &Extent| self.consumer.progress(&it.partition).position.map_or(it.start, |it| it.offset);
        self.extents.iter().map(offset).collect()
    }

    async fn apply(&mut self, mut records: VecDeque<ConsumedRecord>) -> Result<(), Error> {
        let (shared, id, topic, offsets) = (&self.shared, self.store, self.extents[0].topic, self.offsets());
        let progress: Vec<_> = self.extents.iter().map(|it| (it.end, self.consumer.progress(&it.partition))).collect();
        let has_lag = progress.iter().any(|(_, it)| it.end.is_some() && it.has_lag());
        let end = Offset(progress.iter().map(|(end, it)| it.end.unwrap_or(*end).0).sum());
        let offset = Offset(offsets.iter().map(|offset| offset.0).sum());
        while !records.is_empty() {
            let errand;
            (records, errand) =
                shared.blocking(move |shared| restore(shared, id, &mut records).map(|it| (records, it))).await?;
            let Some(errand) = errand else { continue };
            match errand(&shared.host).await {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    shared.warn(error);
                    let pause = shared.host.sleep(shared.settings.clients.global_consumer.retry_backoff_max);
                    let Some(()) = shared.unless_stopping(pause).await else { return Ok(()) };
                }
                done => done?,
            }
        }
        let commit = move |shared: &Shared| {
            let mut store = shared.plan.globals[id.0].write();
            let is_due = |store: &&mut Store| !has_lag || store.uncommitted_bytes() >= shared.uncommitted_cap_bytes();
            store.as_mut().filter(is_due).map_or(Ok(()), |store| store.commit(topic, offsets))
        };
        shared.blocking(commit).await?;
        let mut copies = shared.globals.copies.lock();
        let copy = copies.entry(id).or_insert_with(|| Copy { offset, end, shown: Shown::default() });
        (copy.offset, copy.end) = (offset, end);
        Ok(())
    }
}

/// Takes the records that the store's serdes can read, up to one for which they need an errand.
fn restore(shared: &Shared, id: StoreId, records: &mut VecDeque<ConsumedRecord>) -> Result<Option<Wanted>, Error> {
    let spec = &shared.plan.graph().stores[id.0];
    let check = spec.global.as_ref().expect("the store is global");
    while let Some(record) = records.front() {
        let checked = record.key.as_ref().map(|key| check(&record.partition.topic, key, record.value.as_ref()));
        let restored = match checked {
            Some(Ok(Staged::Needs(errand))) => return Ok(Some(errand)),
            Some(Ok(Staged::Ready(()))) => {
                shared.plan.globals[id.0].write().as_mut().map_or(Ok(()), |it| it.restore(record))
            }
            Some(Err(error)) => Err(error),
            None => {
                shared.metrics.lock().dropped += 1;
                Ok(())
            }
        };
        if let Err(error) = restored {
            let poison = Poison { error: &error, node: &spec.name, record: Some(record) };
            let place = format!("offset {} of {}, for the global store {}", record.offset, record.partition, spec.name);
            if !error.is_poison() || (shared.plan.policy.handler)(&poison) == Verdict::Fail {
                return Err(error.within(place));
            }
            let count = {
                let mut metrics = shared.metrics.lock();
                metrics.poisoned += 1;
                metrics.poisoned
            };
            if count.is_power_of_two() {
                shared.warn(format_args!("skipped {place}: {error}"));
            }
        }
        records.pop_front();
    }
    Ok(None)
}
