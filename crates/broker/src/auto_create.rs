//! Creating topics on first use. As in Kafka, the request that asks is answered "unknown" at once, and tries again.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_events::NodeEvent;
use klamm_host::Latest;
use klamm_settings::{NodeSettings, Source};
use klamm_wire::messages::CreateTopicsRequest;
use klamm_wire::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use klamm_wire::{ErrorCode, Request, TopicName, error_name, text, topics};

use crate::api::forward;
use crate::broker::Broker;

/// Further names are passed over until these are done. Their clients ask again.
const MAX_WANTED: usize = 1000;

#[derive(Default)]
pub(crate) struct AutoCreator(Latest<BTreeSet<TopicName>>);

impl AutoCreator {
    /// `name` must be a valid one. An internal topic gets the settings that its coordinator needs.
    pub fn want(&self, name: &str) {
        if self.0.read(|wanted| wanted.len() < MAX_WANTED && !wanted.contains(name)) {
            self.0.update(|wanted| wanted.insert(name.into()));
        }
    }
}

pub(crate) async fn run(broker: Arc<Broker>) {
    let mut last_refusal = None;
    loop {
        let names = broker.auto_creator.0.wait_for(|wanted| (!wanted.is_empty()).then(|| wanted.clone())).await;
        let plain = plain_topic(&broker.settings);
        let topics = names.iter().map(|name| topic(name, &plain, &broker.settings)).collect();
        let timeout_ms = i32::try_from(broker.settings.request_timeout.as_millis()).unwrap_or(i32::MAX);
        let request = CreateTopicsRequest { topics, timeout_ms, ..Default::default() };
        let response = forward(&broker, &request, *CreateTopicsRequest::VERSIONS.end(), timeout_ms).await;
        for result in response.map(|response| response.topics).unwrap_or_default() {
            let code = ErrorCode::from(result.error_code);
            let cause = result.error_message.map_or_else(|| error_name(code), |message| message.as_str().to_owned());
            let refusal = Some(NodeEvent::AutoCreationRefused { topic: (&result.name).into(), cause });
            // Clients ask several times a second.
            if !matches!(code, ErrorCode::None | ErrorCode::TopicAlreadyExists) && refusal != last_refusal {
                last_refusal = refusal;
                last_refusal.iter().for_each(|refusal| broker.reporter.report(refusal.clone()));
            }
        }
        broker.auto_creator.0.update(|wanted| wanted.retain(|name| !names.contains(name)));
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

fn topic(name: &TopicName, plain: &CreatableTopic, settings: &NodeSettings) -> CreatableTopic {
    let config =
        |name, value: &str| CreatableTopicConfig { name: text(name), value: Some(text(value)), ..Default::default() };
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
