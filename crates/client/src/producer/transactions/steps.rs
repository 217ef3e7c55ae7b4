//! The requests of a transaction, one attempt at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use klamm_settings::ProducerSettings;
use klamm_wire::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use klamm_wire::messages::txn_offset_commit_request::{TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic};
use klamm_wire::messages::{
    AddOffsetsToTxnRequest, AddOffsetsToTxnResponse, AddPartitionsToTxnRequest, AddPartitionsToTxnResponse,
    EndTxnRequest, EndTxnResponse, InitProducerIdRequest, InitProducerIdResponse, TxnOffsetCommitRequest,
    TxnOffsetCommitResponse,
};
use klamm_wire::{LeaderEpoch, ProducerEpoch, ProducerId, TopicPartition, text};

use super::{Ending, Offsets};
use crate::cluster::{Cluster, Coordinator, Lane, by_topic, millis};
use crate::producer::sequence::Identity;
use crate::{Error, ErrorCode};

/// The level of the cluster's `transaction.version` (KIP-890). Brokers tell them apart by the versions of requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    /// The producer tells the coordinator of each partition before it writes there.
    One = 1,
    /// Leaders do that, and each transaction has an epoch of its own.
    Two = 2,
}

/// What the coordinator lets the producer write under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub identity: Identity,
    pub version: Version,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub ask: Ask,
    /// `None` only when asking for the first epoch.
    pub grant: Option<Grant>,
    /// The version to take with a new epoch, if the cluster has it.
    pub newest: Version,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ask {
    Epoch,
    AddPartitions(BTreeSet<TopicPartition>),
    AddGroup(String),
    CommitOffsets(Offsets),
    End(Ending),
}

/// The producer's own coordinator, and that of the group which it last sent offsets to.
#[derive(Default)]
pub(crate) struct Coordinators {
    own: Option<Arc<Coordinator>>,
    group: Option<Arc<Coordinator>>,
}

impl Coordinators {
    /// A step that succeeds gives the grant that holds after it.
    pub fn take(
        &mut self,
        cluster: Arc<Cluster>,
        settings: &ProducerSettings,
        step: Step,
    ) -> impl Future<Output = (Step, Result<Grant, Error>)> + use<> {
        let id = settings.transactional_id.as_deref().expect("only a transactional producer takes steps");
        let own = self.own.get_or_insert_with(|| Arc::new(Coordinator::of_transactions(id))).clone();
        let asked = match &step.ask {
            Ask::CommitOffsets(Offsets { group, .. }) => {
                self.group.take_if(|known| known.key.as_str() != group.group);
                self.group.get_or_insert_with(|| Arc::new(Coordinator::of_group(&group.group))).clone()
            }
            _ => own.clone(),
        };
        let timeout = settings.transaction_timeout;
        async move {
            let (cluster, own) = (&*cluster, &*own);
            let result = match (&step.ask, step.grant) {
                (Ask::Epoch, _) | (_, None) => new_epoch(cluster, own, &step, timeout).await,
                (Ask::AddPartitions(partitions), Some(grant)) => add_partitions(cluster, own, grant, partitions).await,
                (Ask::AddGroup(group), Some(grant)) => add_group(cluster, own, grant, group).await,
                (Ask::CommitOffsets(offsets), Some(grant)) => commit(cluster, (own, &asked), grant, offsets).await,
                (&Ask::End(ending), Some(grant)) => end(cluster, own, grant, ending).await,
            };
            (step, result)
        }
    }
}

async fn new_epoch(cluster: &Cluster, own: &Coordinator, step: &Step, timeout: Duration) -> Result<Grant, Error> {
    let (_, address) = own.find(cluster).await?;
    let connection = cluster.connect(&address, Lane::Coordinator).await.inspect_err(|_| own.forget(cluster))?;
    let mut features = connection.offered().finalized_features.iter();
    let has_second = features.any(|it| it.name.as_str() == "transaction.version" && it.max_version_level >= 2);
    let (old, version) = (step.grant, if has_second { step.newest } else { Version::One });
    // Naming the old epoch keeps a fenced producer from fencing its successor in turn (KIP-360).
    let request = InitProducerIdRequest {
        transactional_id: Some(own.key.clone()),
        transaction_timeout_ms: millis(timeout),
        producer_id: old.map_or(ProducerId::NONE, |old| old.identity.id).0,
        producer_epoch: old.map_or(ProducerEpoch::NONE, |old| old.identity.epoch).0,
        ..Default::default()
    };
    let read = |reply: InitProducerIdResponse| {
        Error::check(reply.error_code, own, None)?;
        Ok(Grant { identity: identity(reply.producer_id, reply.producer_epoch)?, version })
    };
    own.ask(cluster, &request, (4..=5, Duration::ZERO), read).await
}

async fn add_partitions(
    cluster: &Cluster,
    own: &Coordinator,
    grant: Grant,
    partitions: &BTreeSet<TopicPartition>,
) -> Result<Grant, Error> {
    let topics = by_topic(partitions.iter().map(|partition| (partition, partition.index)))
        .map(|(name, partitions)| AddPartitionsToTxnTopic { name, partitions, ..Default::default() });
    let request = AddPartitionsToTxnRequest {
        v3_and_below_transactional_id: own.key.clone(),
        v3_and_below_producer_id: grant.identity.id.0,
        v3_and_below_producer_epoch: grant.identity.epoch.0,
        v3_and_below_topics: topics.collect(),
        ..Default::default()
    };
    let read = |reply: AddPartitionsToTxnResponse| {
        let codes = reply.results_by_topic_v3_and_below.iter().flat_map(|topic| {
            let results = topic.results_by_partition.iter();
            results.map(|it| (TopicPartition::new(&topic.name, it.partition_index), it.partition_error_code))
        });
        check_all(codes.collect(), partitions.len(), own).map(|()| grant)
    };
    // Later versions are for brokers.
    own.ask(cluster, &request, (2..=3, Duration::ZERO), read).await
}

async fn add_group(cluster: &Cluster, own: &Coordinator, grant: Grant, group: &str) -> Result<Grant, Error> {
    let request = AddOffsetsToTxnRequest {
        transactional_id: own.key.clone(),
        producer_id: grant.identity.id.0,
        producer_epoch: grant.identity.epoch.0,
        group_id: text(group),
        ..Default::default()
    };
    let read = |reply: AddOffsetsToTxnResponse| Error::check(reply.error_code, own, None).map(|()| grant);
    own.ask(cluster, &request, (2..=4, Duration::ZERO), read).await
}

async fn commit(
    cluster: &Cluster,
    (own, coordinator): (&Coordinator, &Coordinator),
    grant: Grant,
    Offsets { positions, group }: &Offsets,
) -> Result<Grant, Error> {
    let entries = positions.iter().map(|(partition, position)| {
        let entry = TxnOffsetCommitRequestPartition {
            partition_index: partition.index,
            committed_offset: position.offset.0,
            committed_leader_epoch: position.leader_epoch.unwrap_or(LeaderEpoch::NONE).0,
            committed_metadata: Some(text(&position.metadata)),
            ..Default::default()
        };
        (partition, entry)
    });
    let topics = by_topic(entries).map(|(name, partitions)| TxnOffsetCommitRequestTopic {
        name,
        partitions,
        ..Default::default()
    });
    let request = TxnOffsetCommitRequest {
        transactional_id: own.key.clone(),
        group_id: coordinator.key.clone(),
        producer_id: grant.identity.id.0,
        producer_epoch: grant.identity.epoch.0,
        generation_id: group.claim.generation,
        member_id: text(&group.claim.member_id),
        group_instance_id: group.instance_id.as_deref().map(text),
        topics: topics.collect(),
        ..Default::default()
    };
    let read = |reply: TxnOffsetCommitResponse| {
        let codes = reply.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|it| (TopicPartition::new(&topic.name, it.partition_index), it.error_code))
        });
        check_all(codes.collect(), positions.len(), coordinator).map(|()| grant)
    };
    let versions = if grant.version == Version::Two { 5..=5 } else { 3..=4 };
    coordinator.ask(cluster, &request, (versions, Duration::ZERO), read).await
}

async fn end(cluster: &Cluster, own: &Coordinator, grant: Grant, ending: Ending) -> Result<Grant, Error> {
    let request = EndTxnRequest {
        transactional_id: own.key.clone(),
        producer_id: grant.identity.id.0,
        producer_epoch: grant.identity.epoch.0,
        committed: ending == Ending::Commit,
        ..Default::default()
    };
    let read = |reply: EndTxnResponse| {
        Error::check(reply.error_code, own, None)?;
        match grant.version {
            Version::One => Ok(grant),
            Version::Two => Ok(Grant { identity: identity(reply.producer_id, reply.producer_epoch)?, ..grant }),
        }
    };
    let versions = if grant.version == Version::Two { 5..=5 } else { 2..=4 };
    own.ask(cluster, &request, (versions, Duration::ZERO), read).await
}

fn identity(id: i64, epoch: i16) -> Result<Identity, Error> {
    let known = ProducerId(id).known().zip(ProducerEpoch(epoch).known());
    known.map(|(id, epoch)| Identity { id, epoch }).ok_or_else(|| Error::unanswered("a producer id and its epoch"))
}

fn check_all(mut codes: Vec<(TopicPartition, i16)>, asked: usize, coordinator: &Coordinator) -> Result<(), Error> {
    // These only say that another partition was at fault.
    codes.sort_by_key(|&(_, code)| code == ErrorCode::OperationNotAttempted.code());
    for (partition, code) in &codes {
        Error::check(*code, format_args!("{partition} in {coordinator}"), None)?;
    }
    if codes.len() < asked { Err(Error::unanswered("some partitions")) } else { Ok(()) }
}
