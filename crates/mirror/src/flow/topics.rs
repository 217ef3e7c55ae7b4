//! Finding the source's topics, and giving each a copy with as many partitions and the same configs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use klamm_client::{ConfigChange, ConfigResource, ConfigSource, ErrorCode, Link, NewTopic};
use klamm_events::MirrorEvent;
use klamm_host::Instant;
use klamm_wire::{TopicId, TopicName};

use super::{RETRY, Shared, sum_up};
use crate::Error;
use crate::copy::Side;

/// How many topics are worked on at a time.
const AT_ONCE: usize = 8;
/// Set on a copy to let a record through, so the source's default must not take it away again.
const SIZE_LIMIT: &str = "max.message.bytes";
/// Longer than it takes to tell that a whole cluster does not answer.
const LISTING_PATIENCE: Duration = Duration::from_secs(30);

type Listing = BTreeMap<TopicName, (TopicId, i32)>;

/// Looks every `refresh.topics.interval.seconds`, and when a topic goes missing. Ends only if the flow must not run.
pub(super) async fn find(shared: Arc<Shared>) -> Error {
    let Shared { host, flow, troubles, wake, .. } = &*shared;
    let creating = format!("create topics on {}", flow.target());
    let mut first: Option<Listing> = None;
    loop {
        let (mut originals, copies) = list_both(&shared, first.is_none()).await;
        let (started, is_first) = (host.now(), first.is_none());
        originals.retain(|topic, (_, partitions)| *partitions > 0 && flow.copies(topic));
        let first = first.get_or_insert_with(|| originals.clone());
        originals.retain(|topic, _| flow.find_topics_every.is_some() || first.contains_key(topic));
        if let Some(error) = circle_in_one_cluster(&shared, &originals, &copies) {
            return error;
        }
        for side in [Side::Source, Side::Target] {
            forget_doubted(&shared, side).await;
        }
        take_in(&shared, &originals);
        let provisions =
            originals.into_iter().map(|(topic, (_, partitions))| provide(&shared, topic, partitions, &copies));
        let outcomes: Vec<_> = stream::iter(Vec::from_iter(provisions)).buffer_unordered(AT_ONCE).collect().await;
        let has_failed = troubles.settle(&creating, sum_up(outcomes)).is_none();
        if is_first {
            wake.configs.notify_one();
        }
        let next = flow.find_topics_every.map_or(Instant::NEVER, |every| started + every);
        host.sleep_until(if has_failed { host.now() + RETRY } else { next.min(started + RETRY) }).await;
        if !has_failed {
            let _ = host.timeout_at(next, wake.finder.notified()).await;
        }
    }
}

/// Tries until both clusters have answered.
async fn list_both(shared: &Shared, is_first: bool) -> (Listing, Listing) {
    const SUBJECT: &str = "list the clusters' topics";
    let Shared { host, troubles, .. } = shared;
    let tell_from = host.now() + LISTING_PATIENCE;
    loop {
        match futures_util::future::try_join(list(&shared.from), list(&shared.to)).await {
            Ok(listings) => {
                troubles.clear(SUBJECT);
                return listings;
            }
            Err(cause) if host.now() >= tell_from && !troubles.has_other_than(SUBJECT) => {
                troubles.raise(SUBJECT, cause);
            }
            Err(_) => {}
        }
        if is_first {
            recall(shared);
        }
        host.sleep(Duration::from_secs(1)).await;
    }
}

/// Why a cluster does not answer is told once its routes have failed for a while, which a refused login does not repeat
/// by itself.
async fn list(link: &Link) -> Result<Listing, klamm_client::Error> {
    link.topics().await.inspect_err(|_| link.refresh())
}

fn recall(shared: &Shared) {
    let (mut copying, checkpoints) = (shared.copying.lock(), shared.checkpoints.lock());
    if copying.recall(&shared.flow, &checkpoints) {
        shared.to.watch(copying.topics(Side::Target));
        shared.wake.copier.notify_one();
    }
}

/// Two aliases can stand for one cluster, which no reading of the file can show.
fn circle_in_one_cluster(shared: &Shared, originals: &Listing, copies: &Listing) -> Option<Error> {
    let flow = &shared.flow;
    let is_on_both = |topic, id| id != TopicId::NONE && copies.get::<TopicName>(topic).is_some_and(|it| it.0 == id);
    let (topic, _) =
        originals.iter().find(|&(topic, it)| is_on_both(topic, it.0) && flow.copies(&flow.remote_name(topic)))?;
    Some(Error(format!(
        "the flow {} would copy in a circle: {} and {} are one cluster, and the copy of {topic}, {}, would be copied \
         again. Check their bootstrap.servers",
        flow.name,
        flow.source(),
        flow.target(),
        flow.remote_name(topic),
    )))
}

/// A link never goes back to an earlier epoch, unless it has stopped watching the topic in between.
async fn forget_doubted(shared: &Shared, side: Side) {
    let (link, doubted) = (shared.link(side), shared.copying.lock().take_doubted(side));
    if doubted.is_empty() {
        return;
    }
    link.watch(&shared.copying.lock().topics(side) - &doubted);
    // The first reply may be to a request that had already left.
    for _ in 0..2 {
        let routes = link.routes();
        link.refresh();
        link.changed(&routes).await;
    }
}

fn take_in(shared: &Shared, originals: &Listing) {
    let (mut copying, checkpoints) = (shared.copying.lock(), shared.checkpoints.lock());
    for (topic, &(_, partitions)) in originals {
        copying.list(topic, &shared.flow.remote_name(topic).as_str().into(), partitions, &checkpoints);
    }
    copying.unlist(|topic| originals.get(topic).map_or(0, |&(_, partitions)| partitions));
    [Side::Source, Side::Target].into_iter().for_each(|side| shared.link(side).watch(copying.topics(side)));
    shared.wake.copier.notify_one();
}

async fn provide(shared: &Shared, topic: TopicName, partitions: i32, copies: &Listing) -> Result<(), Error> {
    let (flow, admin, name) = (&shared.flow, &shared.target.admin, shared.flow.remote_name(&topic));
    let outcome = match copies.get(name.as_str()) {
        Some(&(_, has)) if has >= partitions => return Ok(()),
        Some(_) => admin.create_partitions(&name, partitions).await,
        None => {
            let copy = NewTopic::new(&name).partitions(partitions).replication_factor(flow.replication_factor);
            let Some(configs) = wanted_configs(shared, &topic).await? else { return Ok(()) };
            admin.create_topic(configs.into_iter().fold(copy, |copy, (name, value)| copy.set(name, value))).await
        }
    };
    shared.to.refresh();
    let Err(error) = outcome else { return Ok(()) };
    Err(Error(match error.code() {
        // The broker that listed the target's topics lagged.
        Some(ErrorCode::TopicAlreadyExists | ErrorCode::InvalidPartitions) => return Ok(()),
        Some(ErrorCode::InvalidReplicationFactor) => {
            format!("{error}; replication.factor is {}", flow.replication_factor)
        }
        Some(ErrorCode::InvalidConfig) => format!("{error}; config.properties.exclude leaves a config out"),
        _ => error.to_string(),
    }))
}

/// `None` if the topic is gone.
async fn wanted_configs(shared: &Shared, topic: &TopicName) -> Result<Option<BTreeMap<String, String>>, Error> {
    let flow = &shared.flow;
    let configs = match shared.source.admin.describe_configs(ConfigResource::Topic(topic.clone())).await {
        Err(error) if error.code() == Some(ErrorCode::UnknownTopicOrPartition) => return Ok(None),
        configs => configs?,
    };
    let wanted = configs.into_iter().filter(|(name, entry)| {
        let is_chosen = entry.source == ConfigSource::Topic || flow.copies_default_configs;
        is_chosen && !entry.is_read_only && !flow.excluded_configs.matches(name)
    });
    Ok(Some(wanted.filter_map(|(name, entry)| Some((name, entry.value?))).collect()))
}

/// Syncs after the first search, every `sync.topic.configs.interval.seconds`, and when a record is refused.
pub(super) async fn sync_configs(shared: Arc<Shared>) {
    let Some(every) = shared.flow.sync_configs_every else { return };
    let subject = format!("sync topic configs to {}", shared.flow.target());
    loop {
        let _ = shared.host.timeout(every, shared.wake.configs.notified()).await;
        let topics = shared.copying.lock().topics(Side::Source);
        let outcomes = stream::iter(topics).map(|topic| sync_topic(&shared, topic)).buffer_unordered(AT_ONCE);
        shared.troubles.settle(&subject, sum_up(outcomes.collect().await));
    }
}

async fn sync_topic(shared: &Shared, topic: TopicName) -> Result<(), Error> {
    let (flow, admin, copy) = (&shared.flow, &shared.target.admin, TopicName::from(&*shared.flow.remote_name(&topic)));
    let Some(wanted) = wanted_configs(shared, &topic).await? else { return Ok(()) };
    let mut present = match admin.describe_configs(ConfigResource::Topic(copy.clone())).await {
        Err(error) if error.code() == Some(ErrorCode::UnknownTopicOrPartition) => return Ok(()),
        configs => configs?,
    };
    present.retain(|name, entry| entry.source == ConfigSource::Topic && !flow.excluded_configs.matches(name));
    let differing =
        wanted.iter().filter(|&(name, value)| present.get(name).and_then(|it| it.value.as_ref()) != Some(value));
    let surplus = present.keys().filter(|name| !wanted.contains_key(*name) && *name != SIZE_LIMIT);
    let (names, changes): (Vec<_>, Vec<_>) = differing
        .map(|(name, value)| (name.clone(), ConfigChange::set(name, value)))
        .chain(surplus.map(|name| (name.clone(), ConfigChange::delete(name))))
        .unzip();
    if !changes.is_empty() {
        admin.alter_configs(ConfigResource::Topic(copy.clone()), changes).await?;
        shared.reporter.report(MirrorEvent::TopicConfigsSynced { flow: flow.name.clone(), copy, names });
    }
    Ok(())
}
