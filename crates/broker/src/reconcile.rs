//! Following the metadata log, and making the broker's replicas match it.
//!
//! Replicas that exist hear of a change first. Slow work (removing and opening logs) comes next, and the snapshot is
//! published last, so a partition that a snapshot gives this broker is always there to be used.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_controller::MetadataFeed;
use klamm_events::NodeEvent;
use klamm_host::Task;
use klamm_log::{HighWatermarks, Log, LogError, LogStore};
use klamm_metadata::{Changes, ConfigOwner, Image, Topic};
use klamm_replica::{Assignment, Member};
use klamm_settings::TopicSettings;
use klamm_wire::{BrokerEpoch, Offset, TopicId, TopicPartition};
use tokio::sync::oneshot;

use crate::NodeError;
use crate::broker::Broker;
use crate::partition::{Partition, on_disk_threads};
use crate::replication::Fetchers;
use crate::snapshot::{PartitionKey, Snapshot};

/// Keeps a feed that fails at once from spinning.
const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct Reconciler {
    stop: oneshot::Sender<()>,
    task: Task,
}

impl Reconciler {
    pub async fn start(broker: Arc<Broker>, store: LogStore) -> Result<Self, NodeError> {
        let (for_load, reporter) = (store.clone(), broker.reporter.clone());
        let saved_watermarks = broker.host.blocking(move || for_load.load_high_watermarks(&reporter)).await?;
        let (stop, stopped) = oneshot::channel();
        let fetchers = Fetchers::new(broker.clone());
        let work = Work { broker: broker.clone(), store, saved_watermarks, fetchers, settings: BTreeMap::new() };
        Ok(Self { stop, task: broker.host.spawn(work.run(stopped)) })
    }

    /// Lets the change in hand finish, so that every open log is in the last snapshot. Ends all fetching.
    pub async fn stop(self) {
        drop(self.stop);
        self.task.await;
    }
}

struct Work {
    broker: Arc<Broker>,
    store: LogStore,
    saved_watermarks: HighWatermarks,
    fetchers: Fetchers,
    /// Of the topics that have a replica here.
    settings: BTreeMap<TopicId, Arc<TopicSettings>>,
}

impl Work {
    async fn run(mut self, mut stopped: oneshot::Receiver<()>) {
        let broker = self.broker.clone();
        let mut feed = MetadataFeed::new(broker.controller.clone());
        loop {
            let next = tokio::select! {
                biased;
                _ = &mut stopped => return,
                next = feed.next() => next,
            };
            match next {
                // An older image may name this broker as a leader, which was true of an earlier process.
                Ok((image, _)) if image.offset() < Offset(broker.epoch().0) => {}
                Ok((image, changes)) => {
                    if let Err(error) = self.apply(image, changes).await {
                        return broker.failure.set(error);
                    }
                }
                // Heartbeats report a lost quorum.
                Err(_) => broker.host.sleep(RETRY_PAUSE).await,
            }
        }
    }

    async fn apply(&mut self, image: Image, mut changes: Changes) -> Result<(), NodeError> {
        let broker = self.broker.clone();
        if image.broker(broker.id).is_none_or(|me| me.epoch != broker.epoch()) {
            return Err(NodeError::Replaced(broker.id));
        }
        let mut next = Snapshot::clone(&broker.snapshot());
        if next.image.offset().known().is_none() {
            changes = Changes { node_configs: true, ..Changes::between(&next.image, &image) };
            self.remove_strays(&image).await?;
        }
        self.settings.retain(|topic, _| !changes.topics.contains(topic));
        if changes.node_configs {
            let own = image.configs(&ConfigOwner::Broker(broker.id));
            next.settings = Arc::new(broker.settings.with_dynamic(&image.cluster_defaults(), own));
            self.fetchers.lanes_per_leader = next.settings.num_replica_fetchers;
        }
        if broker.settings.security.authorizer.is_none() && next.image.acls().count() == 0 && image.acls().count() > 0 {
            broker.reporter.report(NodeEvent::AclsIgnored);
        }
        next.image = image;

        let (mut gone, mut new) = (Vec::new(), Vec::new());
        for key in touched(&next, changes) {
            let state = next.image.partition(key.0, key.1).filter(|state| state.replicas.contains(&broker.id));
            match state.is_some_and(|state| state.awaits_log_end_of(broker.id)) {
                true => next.awaited_logs.insert(key),
                false => next.awaited_logs.remove(&key),
            };
            if let Some(partition) = next.partitions.get(&key) {
                partition.wait_out_cut().await;
            }
            match (next.partitions.get(&key), state) {
                (Some(partition), Some(_)) => self.assign(&next, partition),
                (Some(partition), None) => {
                    partition.retire();
                    self.fetchers.follow(partition, None);
                    gone.extend(next.partitions.remove(&key));
                }
                (None, Some(_)) => new.push(key),
                (None, None) => {}
            }
        }
        // A new topic may need the folder of a deleted one.
        on_disk_threads(&broker.host, gone, |partition| partition.delete()).await?;
        for partition in self.open(&next, new).await? {
            self.assign(&next, &partition);
            next.partitions.insert(partition.key(), partition);
        }
        broker.publish(next);
        Ok(())
    }

    /// Removes the logs of partitions that were deleted or moved while this broker was down.
    async fn remove_strays(&self, image: &Image) -> Result<(), NodeError> {
        let (store, image, broker) = (self.store.clone(), image.clone(), self.broker.clone());
        let remove = move || {
            for (partition, id) in store.list()? {
                if image.partition(id, partition.index).is_none_or(|state| !state.replicas.contains(&broker.id)) {
                    store.remove(&partition, id)?;
                    broker.reporter.report(NodeEvent::PartitionRemoved { partition });
                }
            }
            Ok(())
        };
        self.broker.host.blocking(remove).await
    }

    async fn open(&mut self, next: &Snapshot, keys: Vec<PartitionKey>) -> Result<Vec<Arc<Partition>>, NodeError> {
        let plan = |key @ (id, index): PartitionKey| {
            let topic = next.image.topic_by_id(id).expect("the partition is in the image");
            let watermark = self.saved_watermarks.remove(&key).unwrap_or_default();
            (TopicPartition::new(topic.name.clone(), index), id, self.settings_of(next, topic), watermark)
        };
        let plans = keys.into_iter().map(plan).collect();
        let (store, broker) = (self.store.clone(), self.broker.clone());
        let open = move |(name, id, settings, watermark): (TopicPartition, TopicId, _, Offset)| {
            let mut log = match Log::open(&store, name.clone(), id, settings, broker.reporter.clone()) {
                // Where the disk ignores case, a client could otherwise stop the broker by naming a topic.
                Err(error @ LogError::Foreign { .. }) => {
                    broker.reporter.report(NodeEvent::PartitionOffline { partition: name, cause: error.to_string() });
                    return Ok(None);
                }
                opened => opened?,
            };
            // A killed process may have left records in the page cache that `flush.messages` wants on disk.
            if let Some(job) = log.flush().filter(|_| log.must_flush()) {
                log.finish_flush(job.run())?;
            }
            Ok(Some(Partition::new(broker.id, name, id, log, watermark, broker.surroundings.clone())))
        };
        Ok(on_disk_threads(&self.broker.host, plans, open).await?.into_iter().flatten().collect())
    }

    fn assign(&mut self, next: &Snapshot, partition: &Arc<Partition>) {
        let image = &next.image;
        let topic = image.topic_by_id(partition.topic_id).expect("the partition is in the image");
        let state = topic.partition(partition.name.index).expect("the partition is in the image");
        let settings = self.settings_of(next, topic);
        let member = |&id| match image.broker(id) {
            Some(broker) => Member { id, epoch: broker.epoch, active: broker.is_active() },
            None => Member { id, epoch: BrokerEpoch::NONE, active: false },
        };
        let assignment = Assignment {
            leader: state.leader,
            leader_epoch: state.leader_epoch,
            partition_epoch: state.partition_epoch,
            replicas: state.replicas.iter().map(member).collect(),
            isr: state.isr.clone(),
            min_isr: settings.min_insync_replicas,
            max_lag: self.broker.settings.replica_lag_time_max,
        };
        partition.assign(assignment, settings);
        let leader = state.leader.filter(|&leader| leader != self.broker.id).and_then(|leader| image.broker(leader));
        self.fetchers.follow(partition, leader.map(|leader| (leader, state.leader_epoch)));
    }

    fn settings_of(&mut self, next: &Snapshot, topic: &Topic) -> Arc<TopicSettings> {
        let resolve = || Arc::new(TopicSettings::resolve(&next.settings, &topic.configs));
        self.settings.entry(topic.id).or_insert_with(resolve).clone()
    }
}

/// The partitions that `changes` may matter to.
fn touched(snapshot: &Snapshot, changes: Changes) -> BTreeSet<PartitionKey> {
    let mut keys = changes.partitions;
    if changes.brokers.is_empty() {
        for &topic in &changes.topics {
            keys.extend(snapshot.partitions.range((topic, 0)..=(topic, i32::MAX)).map(|(key, _)| key));
        }
    } else {
        keys.extend(snapshot.partitions.keys());
    }
    keys
}
