//! Seeing that the source topics exist, and that the internal ones are as the topology needs them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_client::{Admin, ConfigResource, ErrorCode, NewTopic};
use klamm_events::Listed;
use klamm_settings::CopartitionCheck;

use super::Shared;
use super::counts::Counts;
use super::trouble::Trouble;
use crate::store::Layout;
use crate::topology::{TopicId, TopicKind};
use crate::{Error, ErrorKind};

/// A broker may not have heard yet of a topic that was just created.
const LOOKS: u32 = 6;
const BETWEEN_LOOKS: Duration = Duration::from_millis(400);
const REPARTITION_SEGMENT_BYTES: u32 = 50 << 20;

/// `is_start` asks for the warnings that need giving only once.
pub(super) async fn prepare(shared: &Shared, admin: &Admin, is_start: bool) -> Result<Counts, Trouble> {
    let (plan, topics) = (&*shared.plan, &shared.plan.graph().topics);
    let counts = count_sources(shared, admin).await?.with_internal_topics(plan);
    if let Err(error) = counts.check_copartitioning(plan) {
        // Java checks only while it sizes repartition topics.
        let has_repartition = topics.iter().any(|topic| matches!(topic.kind, TopicKind::Repartition { .. }));
        if has_repartition || shared.settings.copartition_check == CopartitionCheck::Strict {
            return Err(error.into());
        }
        if is_start {
            shared.warn(format_args!("copartition.check=java lets this pass: {error}"));
        }
    }
    let internal = (0..topics.len()).map(TopicId).filter(|it| topics[it.0].kind != TopicKind::External);
    let needed = internal.filter(|&topic| counts.of(topic) > 0);
    try_join_all(needed.map(|topic| provide(shared, admin, topic, counts.of(topic), is_start))).await?;
    Ok(counts)
}

async fn count_sources(shared: &Shared, admin: &Admin) -> Result<Counts, Trouble> {
    let (plan, graph) = (&shared.plan, shared.plan.graph());
    let sources = plan.topology.0.subtopologies.iter().flat_map(|part| &part.sources).map(|&(topic, _)| topic);
    let copied = graph.stores.iter().filter(|store| store.global.is_some()).map(|store| store.changelog);
    let mut missing: BTreeSet<_> = sources.chain(copied).collect();
    missing.retain(|topic| graph.topics[topic.0].kind == TopicKind::External);
    let mut counts = Counts(vec![0; graph.topics.len()]);
    for look in 0..LOOKS {
        if look > 0 {
            shared.host.sleep(BETWEEN_LOOKS).await;
        }
        let found = try_join_all(missing.iter().map(|&topic| count(admin, plan.name(topic)))).await?;
        missing.iter().zip(found).for_each(|(topic, count)| counts.0[topic.0] = count.unwrap_or(0));
        missing.retain(|&topic| counts.of(topic) == 0);
        if missing.is_empty() {
            return Ok(counts);
        }
    }
    let names: Vec<_> = missing.into_iter().map(|topic| plan.name(topic)).collect();
    let message = format!("the topology reads topics that do not exist: {}; create them first", Listed(&names));
    Err(Error::new(ErrorKind::MissingTopic, message).into())
}

async fn count(admin: &Admin, name: &str) -> Result<Option<i32>, Trouble> {
    match admin.describe_topic(name).await {
        Ok(topic) => Ok(Some(topic.partitions.len() as i32)),
        Err(error) if error.code() == Some(ErrorCode::UnknownTopicOrPartition) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

async fn provide(shared: &Shared, admin: &Admin, topic: TopicId, needed: i32, is_start: bool) -> Result<(), Trouble> {
    let (name, wanted) = (shared.plan.name(topic), settings(shared, topic));
    let Some(found) = count(admin, name).await? else {
        let own = shared.settings.clients.topic.iter().map(|(key, value)| (key.as_str(), value.clone()));
        let mut new = wanted.into_iter().chain(own).fold(NewTopic::new(name), |new, (key, value)| new.set(key, value));
        if let Some(replicas) = shared.settings.replication_factor {
            new = new.replication_factor(replicas);
        }
        // If another instance was quicker, the next attempt checks its topic.
        return Ok(admin.create_topic(new.partitions(needed)).await.map(drop)?);
    };
    if found != needed {
        let message = format!(
            "the internal topic {name} has {found} partitions, but the topology needs {needed}; its keys would be in \
             the wrong ones, so reset the application or give it a new application.id"
        );
        return Err(Error::new(ErrorKind::NotCopartitioned, message).into());
    }
    let is_compacted = |policy: &str| policy.contains("compact");
    if is_start
        && !shared.settings.clients.topic.contains_key("cleanup.policy")
        && let Ok(configs) = admin.describe_configs(ConfigResource::Topic(name.clone())).await
        && let Some(policy) = configs.get("cleanup.policy").and_then(|entry| entry.value.as_deref())
        && let Some((_, expected)) = wanted.iter().find(|(key, _)| *key == "cleanup.policy")
        && is_compacted(policy) != is_compacted(expected)
    {
        shared.warn(format_args!("{name} has cleanup.policy={policy} and needs {expected}, so it may lose records"));
    }
    Ok(())
}

/// As Kafka Streams has them.
fn settings(shared: &Shared, topic: TopicId) -> Vec<(&'static str, String)> {
    let layout = shared.plan.graph().stores.iter().find(|store| store.changelog == topic).map(|store| store.layout);
    let policy = match layout {
        None | Some(Layout::Windows { has_duplicates: true, .. }) => "delete",
        Some(Layout::Plain) => "compact",
        Some(_) => "compact,delete",
    };
    let mut settings = vec![("cleanup.policy", policy.to_owned()), ("message.timestamp.type", "CreateTime".to_owned())];
    match layout.map(Layout::retention_ms) {
        None => {
            settings
                .extend([("retention.ms", "-1".to_owned()), ("segment.bytes", REPARTITION_SEGMENT_BYTES.to_string())]);
        }
        Some(Some(retention)) => {
            let extra = shared.settings.changelog_additional_retention.as_millis() as i64;
            settings.push(("retention.ms", retention.saturating_add(extra).to_string()));
        }
        Some(None) => {}
    }
    settings
}
