//! Metadata v0-13.

use std::collections::BTreeSet;

use klamm_metadata::{Access, Partition, Topic};
use klamm_rpc::Incoming;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::metadata_request::MetadataRequestTopic;
use klamm_wire::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use klamm_wire::messages::{MetadataRequest, MetadataResponse};
use klamm_wire::{ErrorCode, NodeId, TopicId, text, topics};

use super::{Caller, Handled, operations, reply_now};
use crate::snapshot::Snapshot;

const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 12;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (request, version): (MetadataRequest, _) = (incoming.decode()?, incoming.header.version);
    let snapshot = caller.broker.snapshot();
    let describer = Describer { caller, access: caller.access(), snapshot: &snapshot, request: &request, version };
    let response = match request.topics.as_ref().filter(|topics| version > 0 || !topics.is_empty()) {
        None => describer.respond(describer.all_topics()),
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
    access: Access,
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
            cluster_authorized_operations: operations::on_cluster(
                self.request.include_cluster_authorized_operations,
                &self.access,
            ),
            ..Default::default()
        }
    }

    fn all_topics(&self) -> Vec<MetadataResponseTopic> {
        let is_visible = |topic: &&Topic| self.access.allows(Operation::Describe, Resource::Topic, &topic.name);
        self.snapshot.image.topics().filter(is_visible).map(|topic| self.topic(topic)).collect()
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
        let found = self.snapshot.image.topic_by_id(id).ok_or(ErrorCode::UnknownTopicId);
        match found.and_then(|topic| self.access.topic(Operation::Describe, &topic.name).map(|()| topic)) {
            Ok(topic) => self.topic(topic),
            Err(error) => MetadataResponseTopic {
                error_code: error.code(),
                name: None,
                topic_id: id.into(),
                ..Default::default()
            },
        }
    }

    fn topic_named(&self, name: &str) -> MetadataResponseTopic {
        let denied = |error: ErrorCode| MetadataResponseTopic {
            error_code: error.code(),
            name: Some(text(name)),
            ..Default::default()
        };
        if let Err(error) = self.access.topic(Operation::Describe, name) {
            return denied(error);
        }
        if let Some(topic) = self.snapshot.image.topic(name) {
            return self.topic(topic);
        }
        let broker = &self.caller.broker;
        let is_valid = topics::validate_name(name).is_ok();
        if is_valid && self.request.allow_auto_topic_creation && broker.settings.auto_create_topics_enable {
            if let Err(error) = self.access.topic_or_cluster(Operation::Create, name) {
                return denied(error);
            }
            broker.auto_creator.want(name);
        }
        MetadataResponseTopic {
            error_code: if is_valid { ErrorCode::UnknownTopicOrPartition } else { ErrorCode::InvalidTopicException }
                .code(),
            name: Some(text(name)),
            is_internal: topics::is_internal(name),
            topic_authorized_operations: self.operations(name),
            ..Default::default()
        }
    }

    fn topic(&self, topic: &Topic) -> MetadataResponseTopic {
        MetadataResponseTopic {
            name: Some((&topic.name).into()),
            topic_id: topic.id.into(),
            is_internal: topic.is_internal(),
            partitions: topic.partitions().map(|(index, state)| self.partition(index, state)).collect(),
            topic_authorized_operations: self.operations(&topic.name),
            ..Default::default()
        }
    }

    fn operations(&self, topic: &str) -> i32 {
        operations::on_topic(self.request.include_topic_authorized_operations, &self.access, topic)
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
