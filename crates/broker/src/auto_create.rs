//! Creating topics on first use. As in Kafka, the request that asks is answered "unknown" at once, and tries again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use klamm_events::NodeEvent;
use klamm_groups::InternalTopic;
use klamm_host::Latest;
use klamm_settings::{NodeSettings, Source};
use klamm_wire::messages::CreateTopicsRequest;
use klamm_wire::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use klamm_wire::{ErrorCode, Request, TopicName, error_name, text, topics};

use crate::api::Relay;
use crate::broker::Broker;

/// Further names are passed over until these are done. Their clients ask again.
const MAX_WANTED: usize = 1000;

/// The latest refusals that are remembered.
const MAX_REFUSALS: usize = 1000;

#[derive(Default)]
pub(crate) struct AutoCreator {
    /// Each with what a streams group's topology says of it, if that is who wants it.
    wanted: Latest<BTreeMap<TopicName, Option<InternalTopic>>>,
    /// Why the last attempt at a topic failed, oldest first.
    refusals: Latest<VecDeque<(TopicName, String)>>,
}

impl AutoCreator {
    /// `name` must be a valid one. An internal topic gets the settings that its coordinator needs.
    pub fn want(&self, name: &str) {
        if self.wanted.read(|wanted| wanted.len() < MAX_WANTED && !wanted.contains_key(name)) {
            self.wanted.update(|wanted| _ = wanted.entry(name.into()).or_default());
        }
    }

    pub fn want_for_streams(&self, topic: &InternalTopic) {
        if self.wanted.read(|wanted| wanted.len() < MAX_WANTED && !matches!(wanted.get(&topic.name), Some(Some(_)))) {
            self.wanted.update(|wanted| wanted.insert(topic.name.clone(), Some(topic.clone())));
        }
    }

    pub fn refusal(&self, name: &TopicName) -> Option<String> {
        self.refusals.read(|refusals| refusals.iter().find(|(topic, _)| topic == name).map(|(_, cause)| cause.clone()))
    }

    /// Returns whether this is news.
    fn note(&self, name: &TopicName, refusal: Option<&String>) -> bool {
        let is_news = self.refusal(name).as_ref() != refusal;
        self.refusals.update(|refusals| {
            refusals.retain(|(topic, _)| topic != name);
            refusals.extend(refusal.map(|cause| (name.clone(), cause.clone())));
            refusals.drain(..refusals.len().saturating_sub(MAX_REFUSALS));
        });
        is_news
    }
}

pub(crate) async fn run(broker: Arc<Broker>) {
    // Whoever wanted a topic was allowed to create it, unless it is a coordinator's.
    let relay = Relay { broker: broker.clone(), client: None };
    loop {
        let names = broker.auto_creator.wanted.wait_for(|wanted| (!wanted.is_empty()).then(|| wanted.clone())).await;
        let plain = plain_topic(&broker.settings);
        let creatable = |(name, wish): (_, &Option<InternalTopic>)| match wish {
            Some(wish) => streams_topic(wish, &plain),
            None => topic(name, &plain, &broker.settings),
        };
        let topics = names.iter().map(creatable).collect();
        let timeout_ms = i32::try_from(broker.settings.request_timeout.as_millis()).unwrap_or(i32::MAX);
        let request = CreateTopicsRequest { topics, timeout_ms, ..Default::default() };
        let response = relay.forward(&request, *CreateTopicsRequest::VERSIONS.end(), timeout_ms).await;
        for result in response.map(|response| response.topics).unwrap_or_default() {
            let code = ErrorCode::from(result.error_code);
            let cause = result.error_message.map_or_else(|| error_name(code), |message| message.as_str().to_owned());
            let is_refused = !matches!(code, ErrorCode::None | ErrorCode::TopicAlreadyExists);
            let topic = TopicName::from(&result.name);
            // Clients ask several times a second.
            if broker.auto_creator.note(&topic, is_refused.then_some(&cause)) && is_refused {
                broker.reporter.report(NodeEvent::AutoCreationRefused { topic, cause });
            }
        }
        broker.auto_creator.wanted.update(|wanted| wanted.retain(|name, _| !names.contains_key(name)));
    }
}

/// A broker's own defaults count where they are set, and otherwise the controller's (KIP-1211).
fn plain_topic(settings: &NodeSettings) -> CreatableTopic {
    let described = settings.describe();
    let is_set = |name| described.iter().any(|setting| setting.name == name && setting.source != Source::Default);
    CreatableTopic {
        num_partitions: if is_set("num.partitions") { settings.num_partitions } else { -1 },
        replication_factor: if is_set("default.replication.factor") { settings.default_replication_factor } else { -1 },
        ..Default::default()
    }
}

fn config(name: &str, value: &str) -> CreatableTopicConfig {
    CreatableTopicConfig { name: text(name), value: Some(text(value)), ..Default::default() }
}

fn streams_topic(wish: &InternalTopic, plain: &CreatableTopic) -> CreatableTopic {
    let is_default = matches!(wish.replication_factor, 0 | -1);
    CreatableTopic {
        name: (&wish.name).into(),
        num_partitions: wish.partitions,
        replication_factor: if is_default { plain.replication_factor } else { wish.replication_factor },
        configs: wish.configs.iter().map(|(name, value)| config(name, value)).collect(),
        ..Default::default()
    }
}

fn topic(name: &TopicName, plain: &CreatableTopic, settings: &NodeSettings) -> CreatableTopic {
    match name.as_str() {
        topics::CONSUMER_OFFSETS => CreatableTopic {
            name: name.into(),
            num_partitions: settings.offsets_topic_num_partitions,
            replication_factor: settings.offsets_topic_replication_factor,
            configs: vec![
                config("cleanup.policy", "compact"),
                config("compression.type", "producer"),
                config("segment.bytes", &settings.offsets_topic_segment_bytes.to_string()),
            ],
            ..Default::default()
        },
        topics::TRANSACTION_STATE => CreatableTopic {
            name: name.into(),
            num_partitions: settings.transaction_state_log_num_partitions,
            replication_factor: settings.transaction_state_log_replication_factor,
            configs: vec![
                config("cleanup.policy", "compact"),
                config("compression.type", "uncompressed"),
                config("min.insync.replicas", &settings.transaction_state_log_min_isr.to_string()),
                config("segment.bytes", &settings.transaction_state_log_segment_bytes.to_string()),
                config("unclean.leader.election.enable", "false"),
            ],
            ..Default::default()
        },
        _ => CreatableTopic { name: name.into(), ..plain.clone() },
    }
}
