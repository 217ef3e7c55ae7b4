//! The cluster as a broker last heard of it, with its own replicas.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use klamm_host::Address;
use klamm_metadata::{Access, Image, Topic};
use klamm_settings::NodeSettings;
use klamm_wire::acl::Operation;
use klamm_wire::{CurrentLeader, ErrorCode, NodeEndpoint, NodeId, TopicId, TopicKey, text};

use crate::partition::Partition;

/// A topic's id, and a partition's index in it.
pub(crate) type PartitionKey = (TopicId, i32);

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub image: Image,
    /// The broker's own, with what `image` says on top.
    pub settings: Arc<NodeSettings>,
    /// Every partition of `image` that has a replica on this broker, unless its folder is taken by something else.
    pub partitions: OrdMap<PartitionKey, Arc<Partition>>,
    /// Those of them for which the controller cannot elect a leader until it hears where this broker's log ends.
    pub awaited_logs: OrdSet<PartitionKey>,
}

impl Snapshot {
    pub fn empty(settings: &NodeSettings) -> Self {
        let (image, partitions, awaited_logs) = Default::default();
        Self { image, settings: Arc::new(settings.clone()), partitions, awaited_logs }
    }

    pub fn topic(&self, key: &TopicKey) -> Result<&Topic, ErrorCode> {
        match key {
            TopicKey::Name(name) => self.image.topic(name.as_str()).ok_or(ErrorCode::UnknownTopicOrPartition),
            TopicKey::Id(id) => self.image.topic_by_id(*id).ok_or(ErrorCode::UnknownTopicId),
        }
    }

    /// A name is refused whether or not it exists, and an id that names nothing is only unknown.
    #[inline]
    pub fn authorize(&self, access: &Access, operation: Operation, key: &TopicKey) -> Result<(), ErrorCode> {
        match key {
            _ if access.is_unlimited() => Ok(()),
            TopicKey::Name(name) => access.topic(operation, name.as_str()),
            TopicKey::Id(_) => access.topic(operation, &self.topic(key)?.name),
        }
    }

    /// This broker's replica, or what to tell a client that asked for it here.
    pub fn partition(&self, key: &TopicKey, index: i32) -> Result<&Arc<Partition>, ErrorCode> {
        self.partition_of(self.topic(key)?, index)
    }

    pub fn partition_named(&self, topic: &str, index: i32) -> Result<&Arc<Partition>, ErrorCode> {
        self.partition_of(self.image.topic(topic).ok_or(ErrorCode::UnknownTopicOrPartition)?, index)
    }

    fn partition_of(&self, topic: &Topic, index: i32) -> Result<&Arc<Partition>, ErrorCode> {
        self.available(&(topic.id, index)).map_err(|error| match topic.partition(index) {
            Some(state) if state.leader == Some(self.settings.node_id) => ErrorCode::KafkaStorageError,
            Some(_) => error,
            None => ErrorCode::UnknownTopicOrPartition,
        })
    }

    /// A replica whose lock is not held for slow work.
    pub fn available(&self, key: &PartitionKey) -> Result<&Arc<Partition>, ErrorCode> {
        self.partitions.get(key).filter(|partition| !partition.is_being_cut()).ok_or(ErrorCode::NotLeaderOrFollower)
    }

    pub fn all_available(&self) -> impl Iterator<Item = &Arc<Partition>> {
        self.partitions.values().filter(|partition| !partition.is_being_cut())
    }

    /// Where clients of `listener` find a broker, unless it is fenced.
    pub fn address(&self, broker: NodeId, listener: &str) -> Option<&Address> {
        self.image.broker(broker).filter(|broker| !broker.fenced)?.listeners.get(listener)
    }

    /// For a client that got `error`: who leads now (KIP-951). Adds that broker's address to `endpoints`.
    pub fn redirect(
        &self,
        (key, index): (&TopicKey, i32),
        error: ErrorCode,
        listener: &str,
        endpoints: &mut Vec<NodeEndpoint>,
    ) -> Option<CurrentLeader> {
        if !matches!(error, ErrorCode::NotLeaderOrFollower | ErrorCode::FencedLeaderEpoch) {
            return None;
        }
        let partition = self.topic(key).ok()?.partition(index)?;
        let id = partition.leader?;
        let address = self.address(id, listener)?;
        if endpoints.iter().all(|endpoint| endpoint.id != id) {
            let rack = self.image.broker(id)?.rack.as_deref().map(text);
            endpoints.push(NodeEndpoint { id, host: text(&address.host), port: address.port, rack });
        }
        Some(CurrentLeader { id, epoch: partition.leader_epoch })
    }
}
