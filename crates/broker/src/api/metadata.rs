//! Metadata v0-13.

use std::collections::BTreeSet;

use klamm_metadata::{Partition, Topic};
use klamm_rpc::Incoming;
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use klamm_wire::messages::{MetadataRequest, MetadataResponse};
use klamm_wire::{ErrorCode, NodeId, TopicId, text, topics};

use super::operations::{ON_CLUSTER, ON_TOPIC, if_asked};
use super::{Caller, Handled, reply_now};
use crate::snapshot::Snapshot;

const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 12;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (request, version): (MetadataRequest, _) = (incoming.decode()?, incoming.header.version);
    let snapshot = caller.broker.snapshot();
    let describer = Describer { caller, snapshot: &snapshot, request: &request, version };
    let response = match request.topics.as_ref().filter(|topics| version > 0 || !topics.is_empty()) {
        None => describer.respond(snapshot.image.topics().map(|topic| describer.topic(topic)).collect()),
        Some(asked) if version < FIRST_VERSION_WITH_TOPIC_IDS && asked.iter().any(lacks_name) => refuse(asked),
        Some(asked) => describer.respond(describer.asked_topics(asked)),
    };
    reply_now(&incoming, &response)
}

fn lacks_name(topic: &MetadataRequestTopic) -> bool {
    topic.name.is_none() || TopicId::from(topic.topic_id) != TopicId::NONE
}

fn refuse(asked: &[MetadataRequestTopic]) -> MetadataResponse {
    let refuse = |topic: &MetadataRequestTopic| MetadataResponseTopic {
        error_code: ErrorCode::InvalidRequest.code(),
        name: Some(topic.name.clone().unwrap_or_default()),
        topic_id: topic.topic_id,
        ..Default::default()
    };
    MetadataResponse { topics: asked.iter().map(refuse).collect(), ..Default::default() }
}

/// Clients send admin requests to "the controller", and any broker forwards those.
pub(super) fn any_broker(caller: &Caller, snapshot: &Snapshot) -> NodeId {
    let reachable = |id: &NodeId| snapshot.address(*id, &caller.listener).is_some();
    let live: Vec<NodeId> = snapshot.image.brokers().map(|broker| broker.id).filter(reachable).collect();
    live.get(caller.broker.host.random_below(live.len() as u64) as usize).copied().unwrap_or(NodeId::NONE)
}

struct Describer<'a> {
    caller: &'a Caller,
    snapshot: &'a Snapshot,
    request: &'a MetadataRequest,
    version: i16,
}

impl Describer<'_> {
    fn respond(&self, topics: Vec<MetadataResponseTopic>) -> MetadataResponse {
        let broker = |broker: &klamm_metadata::Broker| {
            let address = self.snapshot.address(broker.id, &self.caller.listener)?;
            let (host, port, rack) = (text(&address.host), address.port.into(), broker.rack.as_deref().map(text));
            Some(MetadataResponseBroker { node_id: broker.id.0, host, port, rack, ..Default::default() })
        };
        MetadataResponse {
            brokers: self.snapshot.image.brokers().filter_map(broker).collect(),
            cluster_id: self.snapshot.image.cluster_id().map(|id| id.to_string().into()),
            controller_id: any_broker(self.caller, self.snapshot).0,
            topics,
            cluster_authorized_operations: if_asked(self.request.include_cluster_authorized_operations, ON_CLUSTER),
            ..Default::default()
        }
    }

    /// Each topic once. If any is asked for by id, Kafka passes over the names.
    fn asked_topics(&self, asked: &[MetadataRequestTopic]) -> Vec<MetadataResponseTopic> {
        let ids: BTreeSet<TopicId> = asked.iter().map(|topic| topic.topic_id.into()).collect();
        if ids.iter().any(|&id| id != TopicId::NONE) {
            return ids.into_iter().filter(|&id| id != TopicId::NONE).map(|id| self.topic_with_id(id)).collect();
        }
        let mut seen = BTreeSet::new();
        let names = asked.iter().filter_map(|topic| topic.name.as_ref()).map(|name| name.as_str());
        names.filter(|name| seen.insert(*name)).map(|name| self.topic_named(name)).collect()
    }

    fn topic_with_id(&self, id: TopicId) -> MetadataResponseTopic {
        let (error_code, topic_id) = (ErrorCode::UnknownTopicId.code(), id.into());
        let unknown = || MetadataResponseTopic { error_code, name: None, topic_id, ..Default::default() };
        self.snapshot.image.topic_by_id(id).map_or_else(unknown, |topic| self.topic(topic))
    }

    fn topic_named(&self, name: &str) -> MetadataResponseTopic {
        if let Some(topic) = self.snapshot.image.topic(name) {
            return self.topic(topic);
        }
        let broker = &self.caller.broker;
        let is_valid = topics::validate_name(name).is_ok();
        if is_valid && self.request.allow_auto_topic_creation && broker.settings.auto_create_topics_enable {
            broker.auto_creator.want(name);
        }
        MetadataResponseTopic {
            error_code: if is_valid { ErrorCode::UnknownTopicOrPartition } else { ErrorCode::InvalidTopicException }
                .code(),
            name: Some(text(name)),
            is_internal: topics::is_internal(name),
            topic_authorized_operations: if_asked(self.request.include_topic_authorized_operations, ON_TOPIC),
            ..Default::default()
        }
    }

    fn topic(&self, topic: &Topic) -> MetadataResponseTopic {
        MetadataResponseTopic {
            name: Some((&topic.name).into()),
            topic_id: topic.id.into(),
            is_internal: topic.is_internal(),
            partitions: topic.partitions().map(|(index, state)| self.partition(index, state)).collect(),
            topic_authorized_operations: if_asked(self.request.include_topic_authorized_operations, ON_TOPIC),
            ..Default::default()
        }
    }

    fn partition(&self, partition_index: i32, state: &Partition) -> MetadataResponsePartition {
        let is_reachable = |id: NodeId| self.snapshot.address(id, &self.caller.listener).is_some();
        // Version 0 has no list of offline replicas, and leaves them out.
        let shown = |ids: &[NodeId]| -> Vec<i32> {
            ids.iter().filter(|&&id| self.version > 0 || is_reachable(id)).map(|id| id.0).collect()
        };
        let (leader, replica_nodes) = (state.leader.filter(|&id| is_reachable(id)), shown(&state.replicas));
        let error = match (leader, state.leader) {
            (Some(_), _) if replica_nodes.len() < state.replicas.len() => ErrorCode::ReplicaNotAvailable,
            (Some(_), _) => ErrorCode::None,
            (None, Some(_)) if self.version >= 6 => ErrorCode::ListenerNotFound,
            (None, _) => ErrorCode::LeaderNotAvailable,
        };
        MetadataResponsePartition {
            error_code: error.code(),
            partition_index,
            leader_id: leader.unwrap_or(NodeId::NONE).0,
            leader_epoch: state.leader_epoch.0,
            replica_nodes,
            isr_nodes: shown(&state.isr),
            offline_replicas: state.replicas.iter().filter(|&&id| !is_reachable(id)).map(|id| id.0).collect(),
            ..Default::default()
        }
    }
}
