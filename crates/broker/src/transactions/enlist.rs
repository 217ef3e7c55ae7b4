//! Making sure that partitions are part of a transaction, before anything is written to them in it (KIP-890).

use std::collections::BTreeMap;

use klamm_metadata::Image;
use klamm_shard::partition_for;
use klamm_transactions::{Add, Producer, Verify, Version};
use klamm_wire::messages::AddPartitionsToTxnRequest;
use klamm_wire::messages::add_partitions_to_txn_request::{AddPartitionsToTxnTopic, AddPartitionsToTxnTransaction};
use klamm_wire::topics::TRANSACTION_STATE;
use klamm_wire::{ErrorCode, NodeId, ProducerEpoch, ProducerId, TopicPartition, text};

use super::{ask, by_topic};
use crate::broker::Broker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Enlist {
    /// Version 1: the producer has added them itself. One that is missing gets TRANSACTION_ABORTABLE.
    Verify,
    /// Version 2: the leader adds them, after a short wait for the previous transaction's markers if need be.
    Add,
}

/// The coordinator's code for each partition, wherever it is; COORDINATOR_NOT_AVAILABLE if it cannot be reached.
pub(crate) async fn enlist(
    broker: &Broker,
    transactional_id: &str,
    (id, epoch): (ProducerId, ProducerEpoch),
    partitions: Vec<TopicPartition>,
    how: Enlist,
) -> Vec<ErrorCode> {
    let (producer, count) = (Producer { id, epoch }, partitions.len());
    let coordinator = coordinator_of(&broker.snapshot().image, transactional_id);
    let codes = match coordinator {
        Some(node) if node == broker.id => {
            Some(enlist_here(broker, transactional_id, producer, partitions, how, Version::Two).await)
        }
        Some(node) => tokio::select! {
            biased;
            codes = enlist_at(broker, node, transactional_id, producer, &partitions, how) => codes,
            () = broker.wait_until(|now| coordinator_of(&now.image, transactional_id) != coordinator) => {
                broker.transaction_peers.forget_idle(node);
                None
            }
        },
        None => None,
    };
    codes.unwrap_or_else(|| vec![ErrorCode::CoordinatorNotAvailable; count])
}

/// As the coordinator. If a partition does not exist, none is added.
pub(crate) async fn enlist_here(
    broker: &Broker,
    id: &str,
    producer: Producer,
    partitions: Vec<TopicPartition>,
    how: Enlist,
    version: Version,
) -> Vec<ErrorCode> {
    // The marker sender counts on this: a partition that the coordinator does not know has been deleted.
    let exists: Vec<bool> = {
        let snapshot = broker.snapshot();
        let find = |named: &TopicPartition| snapshot.image.topic(&named.topic)?.partition(named.index).map(drop);
        partitions.iter().map(|partition| find(partition).is_some()).collect()
    };
    if exists.contains(&false) {
        let code = |exists| if exists { ErrorCode::OperationNotAttempted } else { ErrorCode::UnknownTopicOrPartition };
        return exists.into_iter().map(code).collect();
    }
    let count = partitions.len();
    let included = match how {
        Enlist::Verify => ask(broker, id, Verify { id: id.into(), producer, partitions }).await,
        Enlist::Add => ask(broker, id, Add { id: id.into(), producer, partitions, version }).await.map(|()| exists),
    };
    let code = |is_included| if is_included { ErrorCode::None } else { ErrorCode::TransactionAbortable };
    included.map_or_else(|error| vec![error; count], |included| included.into_iter().map(code).collect())
}

async fn enlist_at(
    broker: &Broker,
    node: NodeId,
    id: &str,
    producer: Producer,
    partitions: &[TopicPartition],
    how: Enlist,
) -> Option<Vec<ErrorCode>> {
    let topics = by_topic(partitions.iter().map(|partition| (partition.topic.clone(), partition.index)));
    let transaction = AddPartitionsToTxnTransaction {
        transactional_id: text(id),
        producer_id: producer.id.0,
        producer_epoch: producer.epoch.0,
        verify_only: how == Enlist::Verify,
        topics: topics
            .map(|(name, partitions)| AddPartitionsToTxnTopic { name, partitions, ..Default::default() })
            .collect(),
        ..Default::default()
    };
    let request = AddPartitionsToTxnRequest { transactions: vec![transaction], ..Default::default() };
    let response = broker.transaction_peers.call(broker, node, &request).await.ok()?;
    let mut codes = BTreeMap::new();
    for topic in &response.results_by_transaction.first()?.topic_results {
        for result in &topic.results_by_partition {
            codes.insert((topic.name.as_str(), result.partition_index), ErrorCode::from(result.partition_error_code));
        }
    }
    partitions.iter().map(|partition| codes.get(&(partition.topic.as_str(), partition.index)).copied()).collect()
}

fn coordinator_of(image: &Image, transactional_id: &str) -> Option<NodeId> {
    let topic = image.topic(TRANSACTION_STATE)?;
    topic.partition(partition_for(transactional_id, topic.partition_count()))?.leader
}
