//! The facts that the controller commits.
//!
//! Records are stored and sent by the position of their variant and the order of their fields. So new variants go at
//! the end, and a variant never changes: what it lacks becomes a variant of its own.

use klamm_wire::acl::Acl;
use klamm_wire::quota::{QuotaEntity, QuotaKind};
use klamm_wire::sasl::scram::{Credential, Hash};
use klamm_wire::{ClusterId, NodeId, Offset, ProducerId, TopicId, TopicName};
use serde::{Deserialize, Serialize};

use crate::{Broker, InvalidRecord, Partition};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Cluster(ClusterId),
    /// Replaces any earlier registration with the same id.
    Broker(Broker),
    BrokerState {
        id: NodeId,
        fenced: bool,
        shutting_down: bool,
    },
    Topic {
        id: TopicId,
        name: TopicName,
    },
    /// Sets one override, or removes it.
    TopicConfig {
        topic: TopicId,
        key: String,
        value: Option<String>,
    },
    /// Replaces a partition's state, or adds the topic's next partition.
    Partition {
        topic: TopicId,
        index: i32,
        state: Partition,
    },
    RemoveTopic(TopicId),
    /// Every producer id below this one has been handed to some broker.
    NextProducerId(ProducerId),
    /// See [`Image::default_min_isr`](crate::Image::default_min_isr).
    DefaultMinIsr(u32),
    /// Sets one dynamic setting, or removes it.
    Config {
        owner: ConfigOwner,
        key: String,
        value: Option<String>,
    },
    RemoveBroker(NodeId),
    Acl(Acl),
    RemoveAcl(Acl),
    /// Sets one client quota, or removes it.
    Quota {
        entity: QuotaEntity,
        kind: QuotaKind,
        rate: Option<u64>,
    },
    /// Sets a user's password for one mechanism, or removes it.
    ScramCredential {
        user: String,
        hash: Hash,
        credential: Option<Credential>,
    },
}

/// What has dynamic settings, besides topics. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ConfigOwner {
    /// The defaults of all brokers.
    Cluster,
    Broker(NodeId),
    Group(String),
}

/// One entry of the metadata log. Nobody sees some of its records without the others. It may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub offset: Offset,
    pub records: Vec<Record>,
}

impl Batch {
    /// The form in which a batch's records are stored and sent.
    pub fn encode(records: &[Record]) -> Vec<u8> {
        postcard::to_stdvec(records).expect("records suit postcard")
    }

    /// No bytes at all stand for no records.
    pub fn decode(offset: Offset, bytes: &[u8]) -> Result<Self, InvalidRecord> {
        let records = if bytes.is_empty() { Ok(Vec::new()) } else { postcard::from_bytes(bytes) };
        Ok(Self { offset, records: records.map_err(|_| InvalidRecord::Undecodable(offset))? })
    }
}
