//! The state that the records add up to.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use klamm_wire::sasl::scram::{Credential, Hash};
use klamm_wire::{ClusterId, NodeId, Offset, ProducerId, TopicId, TopicName};

use crate::{Acls, Batch, Broker, Changes, ConfigOwner, Partition, Quotas, Record, Topic};

type Configs = BTreeMap<String, String>;

/// The cluster as of one offset of the metadata log. Clones share their memory, so cloning takes constant time, and
/// applying a record to a clone logarithmic time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    offset: Offset,
    cluster_id: Option<ClusterId>,
    next_producer_id: ProducerId,
    default_min_isr: u32,
    pub(crate) brokers: OrdMap<NodeId, Arc<Broker>>,
    pub(crate) topics: OrdMap<TopicId, Arc<Topic>>,
    topic_ids: OrdMap<TopicName, TopicId>,
    /// By broker, and the cluster's under `None`. Here and in `group_configs`, no entry is empty.
    pub(crate) node_configs: OrdMap<Option<NodeId>, Arc<Configs>>,
    group_configs: OrdMap<String, Arc<Configs>>,
    acls: Acls,
    quotas: Quotas,
    scram_credentials: OrdMap<(String, Hash), Credential>,
}

/// A record cannot be read, or does not fit the image because the two come from different histories.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRecord {
    #[error("a metadata record names broker {0}, which is not registered")]
    UnknownBroker(NodeId),
    #[error("a metadata record names topic {0}, which does not exist")]
    UnknownTopic(TopicId),
    #[error("a metadata record creates topic {:?}, whose name or id is taken", .0.as_str())]
    TopicExists(TopicName),
    #[error("a metadata record names partition {1} of topic {0}, which would leave a gap")]
    PartitionGap(TopicId, i32),
    #[error("the metadata records at offset {0} do not decode; a newer Klamm may have written them")]
    Undecodable(Offset),
}

impl Default for Image {
    fn default() -> Self {
        Self {
            offset: Offset::NONE,
            cluster_id: None,
            next_producer_id: ProducerId(0),
            default_min_isr: 1,
            brokers: OrdMap::new(),
            topics: OrdMap::new(),
            topic_ids: OrdMap::new(),
            node_configs: OrdMap::new(),
            group_configs: OrdMap::new(),
            acls: Acls::default(),
            quotas: Quotas::default(),
            scram_credentials: OrdMap::new(),
        }
    }
}

impl Image {
    /// The offset of the last batch applied; `Offset::NONE` before the first.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    pub fn cluster_id(&self) -> Option<ClusterId> {
        self.cluster_id
    }

    pub fn next_producer_id(&self) -> ProducerId {
        self.next_producer_id
    }

    /// The `min.insync.replicas` of topics that do not set it: the cluster's dynamic default, or else the highest in
    /// the settings of the active controller and the brokers. They must all go by one value. A leader with a lower one
    /// would commit records that eligible replicas lack, and a controller with a lower one would pass over replicas
    /// that hold them all.
    pub fn default_min_isr(&self) -> u32 {
        self.default_min_isr
    }

    /// The dynamic settings that were given to `owner`.
    pub fn configs(&self, owner: &ConfigOwner) -> &BTreeMap<String, String> {
        static NONE: Configs = BTreeMap::new();
        let configs = match owner {
            ConfigOwner::Cluster => self.node_configs.get(&None),
            ConfigOwner::Broker(id) => self.node_configs.get(&Some(*id)),
            ConfigOwner::Group(id) => self.group_configs.get(id),
        };
        configs.map_or(&NONE, Arc::as_ref)
    }

    /// The dynamic defaults of all brokers. As in Kafka, `min.insync.replicas` is always among them.
    pub fn cluster_defaults(&self) -> BTreeMap<String, String> {
        let mut defaults = self.configs(&ConfigOwner::Cluster).clone();
        defaults.insert("min.insync.replicas".to_owned(), self.default_min_isr.to_string());
        defaults
    }

    pub fn group_configs(&self, group: &str) -> Option<&BTreeMap<String, String>> {
        self.group_configs.get(group).map(Arc::as_ref)
    }

    /// The groups that override a setting, in order.
    pub fn configured_groups(&self) -> impl ExactSizeIterator<Item = &String> {
        self.group_configs.keys()
    }

    pub fn acls(&self) -> &Acls {
        &self.acls
    }

    pub fn quotas(&self) -> &Quotas {
        &self.quotas
    }

    pub fn scram_credential(&self, user: &str, hash: Hash) -> Option<&Credential> {
        self.scram_credentials.get(&(user.to_owned(), hash))
    }

    /// In order of user.
    pub fn scram_credentials(&self) -> impl ExactSizeIterator<Item = (&str, Hash, &Credential)> {
        self.scram_credentials.iter().map(|((user, hash), credential)| (user.as_str(), *hash, credential))
    }

    pub fn broker(&self, id: NodeId) -> Option<&Broker> {
        self.brokers.get(&id).map(Arc::as_ref)
    }

    /// Every registered broker, fenced or not, in order of id.
    pub fn brokers(&self) -> impl Iterator<Item = &Broker> {
        self.brokers.values().map(Arc::as_ref)
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        self.topic_by_id(*self.topic_ids.get(name)?)
    }

    pub fn topic_by_id(&self, id: TopicId) -> Option<&Topic> {
        self.topics.get(&id).map(Arc::as_ref)
    }

    /// In order of name.
    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.topic_ids.values().map(|id| self.topics[id].as_ref())
    }

    pub fn partition(&self, topic: TopicId, index: i32) -> Option<&Partition> {
        self.topic_by_id(topic)?.partition(index)
    }

    /// Applies a batch, and adds what it touched to `changes`. After an error the image holds a part of the batch.
    pub fn apply_batch(&mut self, batch: &Batch, changes: &mut Changes) -> Result<(), InvalidRecord> {
        batch.records.iter().try_for_each(|record| self.apply(record, changes))?;
        self.offset = batch.offset;
        Ok(())
    }

    /// Applies one record, and leaves the offset as it is. A refused record changes nothing.
    pub fn apply(&mut self, record: &Record, changes: &mut Changes) -> Result<(), InvalidRecord> {
        match record {
            Record::Cluster(id) => self.cluster_id = Some(*id),
            Record::Broker(broker) => {
                self.brokers.insert(broker.id, Arc::new(broker.clone()));
                changes.brokers.insert(broker.id);
            }
            Record::BrokerState { id, fenced, shutting_down } => {
                let broker = Arc::make_mut(self.brokers.get_mut(id).ok_or(InvalidRecord::UnknownBroker(*id))?);
                (broker.fenced, broker.shutting_down) = (*fenced, *shutting_down);
                changes.brokers.insert(*id);
            }
            Record::Topic { id, name } => {
                if self.topics.contains_key(id) || self.topic_ids.contains_key(name) {
                    return Err(InvalidRecord::TopicExists(name.clone()));
                }
                let topic = Topic { id: *id, name: name.clone(), configs: Arc::default(), partitions: OrdMap::new() };
                self.topics.insert(*id, Arc::new(topic));
                self.topic_ids.insert(name.clone(), *id);
                changes.topics.insert(*id);
            }
            Record::TopicConfig { topic, key, value } => {
                let configs = Arc::make_mut(&mut self.topic_mut(*topic)?.configs);
                match value {
                    Some(value) => configs.insert(key.clone(), value.clone()),
                    None => configs.remove(key),
                };
                changes.topics.insert(*topic);
            }
            Record::Partition { topic: id, index, state } => {
                let topic = self.topic_mut(*id)?;
                if !(0..=topic.partition_count()).contains(index) {
                    return Err(InvalidRecord::PartitionGap(*id, *index));
                }
                topic.partitions.insert(*index, Arc::new(state.clone()));
                changes.partitions.insert((*id, *index));
            }
            Record::RemoveTopic(id) => {
                let topic = self.topics.remove(id).ok_or(InvalidRecord::UnknownTopic(*id))?;
                self.topic_ids.remove(&topic.name);
                changes.add_whole(&topic);
            }
            Record::NextProducerId(id) => self.next_producer_id = *id,
            Record::DefaultMinIsr(count) => {
                self.default_min_isr = *count;
                changes.add_node_configs(self);
            }
            Record::Config { owner, key, value } => {
                match owner {
                    ConfigOwner::Cluster => configure(&mut self.node_configs, None, key, value),
                    ConfigOwner::Broker(id) => configure(&mut self.node_configs, Some(*id), key, value),
                    ConfigOwner::Group(id) => configure(&mut self.group_configs, id.clone(), key, value),
                }
                if !matches!(owner, ConfigOwner::Group(_)) {
                    changes.add_node_configs(self);
                }
            }
            Record::Acl(acl) => self.acls.set(acl, true),
            Record::RemoveAcl(acl) => self.acls.set(acl, false),
            Record::Quota { entity, kind, rate } => self.quotas.set(entity, *kind, *rate),
            Record::ScramCredential { user, hash, credential } => {
                match credential {
                    Some(credential) => self.scram_credentials.insert((user.clone(), *hash), credential.clone()),
                    None => self.scram_credentials.remove(&(user.clone(), *hash)),
                };
            }
            Record::RemoveBroker(id) => {
                self.brokers.remove(id).ok_or(InvalidRecord::UnknownBroker(*id))?;
                changes.brokers.insert(*id);
            }
        }
        Ok(())
    }

    /// The one batch that turns an empty image into this one.
    pub fn snapshot(&self) -> Batch {
        let mut records = Vec::from_iter(self.cluster_id.map(Record::Cluster));
        records.push(Record::NextProducerId(self.next_producer_id));
        records.push(Record::DefaultMinIsr(self.default_min_isr));
        records.extend(self.brokers().cloned().map(Record::Broker));
        records.extend(self.acls.iter().cloned().map(Record::Acl));
        for (entity, rates) in self.quotas.iter() {
            for (&kind, &rate) in rates {
                records.push(Record::Quota { entity: entity.clone(), kind, rate: Some(rate) });
            }
        }
        for (user, hash, credential) in self.scram_credentials() {
            records.push(Record::ScramCredential { user: user.to_owned(), hash, credential: Some(credential.clone()) });
        }
        let nodes = self.node_configs.keys().map(|id| id.map_or(ConfigOwner::Cluster, ConfigOwner::Broker));
        for owner in nodes.chain(self.group_configs.keys().cloned().map(ConfigOwner::Group)) {
            for (key, value) in self.configs(&owner) {
                records.push(Record::Config { owner: owner.clone(), key: key.clone(), value: Some(value.clone()) });
            }
        }
        for topic in self.topics() {
            records.push(Record::Topic { id: topic.id, name: topic.name.clone() });
            for (key, value) in topic.configs.iter() {
                records.push(Record::TopicConfig { topic: topic.id, key: key.clone(), value: Some(value.clone()) });
            }
            for (index, state) in topic.partitions() {
                records.push(Record::Partition { topic: topic.id, index, state: state.clone() });
            }
        }
        Batch { offset: self.offset, records }
    }

    pub fn from_snapshot(snapshot: &Batch) -> Result<Self, InvalidRecord> {
        let mut image = Self::default();
        image.apply_batch(snapshot, &mut Changes::default())?;
        Ok(image)
    }

    fn topic_mut(&mut self, id: TopicId) -> Result<&mut Topic, InvalidRecord> {
        self.topics.get_mut(&id).map(Arc::make_mut).ok_or(InvalidRecord::UnknownTopic(id))
    }
}

fn configure<K: Ord + Clone>(owners: &mut OrdMap<K, Arc<Configs>>, owner: K, key: &str, value: &Option<String>) {
    let mut configs = Arc::unwrap_or_clone(owners.remove(&owner).unwrap_or_default());
    match value {
        Some(value) => configs.insert(key.to_owned(), value.clone()),
        None => configs.remove(key),
    };
    if !configs.is_empty() {
        owners.insert(owner, Arc::new(configs));
    }
}
