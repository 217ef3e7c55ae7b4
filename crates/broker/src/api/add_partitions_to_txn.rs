//! AddPartitionsToTxn, versions 0 to 5. Producers send versions up to 3. The later ones are for leaders, which add or
//! verify on behalf of many producers at once.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_transactions::{Producer, Version};
use klamm_wire::acl::Operation;
use klamm_wire::messages::add_partitions_to_txn_request::AddPartitionsToTxnTransaction;
use klamm_wire::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnResult, AddPartitionsToTxnTopicResult,
};
use klamm_wire::messages::{AddPartitionsToTxnRequest, AddPartitionsToTxnResponse};
use klamm_wire::{ApiKey, ErrorCode, TopicName, TopicPartition, topics};

use super::{Caller, Handled, reply_later};
use crate::broker::Broker;
use crate::transactions::{Enlist, by_topic, code_at, enlist_here};

const KNOWS_FENCED: i16 = 2;
const FROM_LEADERS: i16 = 4;
/// The transactions of one request that are worked on at once.
const MAX_AT_ONCE: usize = 256;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, version) = (caller.broker.clone(), incoming.header.version);
    let access =
        if version >= FROM_LEADERS { caller.access_as_broker(ApiKey::AddPartitionsToTxn) } else { caller.access() };
    let request: AddPartitionsToTxnRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        if version >= FROM_LEADERS {
            if let Err(code) = access.cluster(Operation::ClusterAction) {
                return AddPartitionsToTxnResponse { error_code: code.into(), ..Default::default() };
            }
            // The leader has judged the producers.
            let unlimited = Access::default();
            let results =
                stream::iter(request.transactions).map(|transaction| add(&broker, &unlimited, transaction, version));
            let results_by_transaction = results.buffered(MAX_AT_ONCE).collect().await;
            return AddPartitionsToTxnResponse { results_by_transaction, ..Default::default() };
        }
        let transaction = AddPartitionsToTxnTransaction {
            transactional_id: request.v3_and_below_transactional_id,
            producer_id: request.v3_and_below_producer_id,
            producer_epoch: request.v3_and_below_producer_epoch,
            topics: request.v3_and_below_topics,
            ..Default::default()
        };
        let results_by_topic_v3_and_below = add(&broker, &access, transaction, version).await.topic_results;
        AddPartitionsToTxnResponse { results_by_topic_v3_and_below, ..Default::default() }
    })
}

async fn add(
    broker: &Broker,
    access: &Access,
    transaction: AddPartitionsToTxnTransaction,
    version: i16,
) -> AddPartitionsToTxnResult {
    let mut named = BTreeSet::new();
    for topic in &transaction.topics {
        let name = TopicName::from(&topic.name);
        named.extend(topic.partitions.iter().map(|&index| TopicPartition::new(name.clone(), index)));
    }
    let is_forbidden = |partition: &TopicPartition| match partition.topic.as_str() {
        // It takes no markers, so the transaction could never be completed.
        topics::TRANSACTION_STATE => true,
        name => version < FROM_LEADERS && topics::is_internal(name) || access.topic(Operation::Write, name).is_err(),
    };
    let codes = if let Err(code) = access.transactional_id(Operation::Write, transaction.transactional_id.as_str()) {
        vec![code; named.len()]
    } else if named.iter().any(is_forbidden) {
        let snapshot = broker.snapshot();
        let code = |named: &TopicPartition| match snapshot
            .image
            .topic(&named.topic)
            .and_then(|it| it.partition(named.index))
        {
            _ if is_forbidden(named) => ErrorCode::TopicAuthorizationFailed,
            Some(_) => ErrorCode::OperationNotAttempted,
            None => ErrorCode::UnknownTopicOrPartition,
        };
        named.iter().map(code).collect()
    } else {
        let producer = Producer::new(transaction.producer_id, transaction.producer_epoch);
        let how = if transaction.verify_only { Enlist::Verify } else { Enlist::Add };
        let protocol = if version >= FROM_LEADERS { Version::Two } else { Version::One };
        let id = transaction.transactional_id.as_str();
        enlist_here(broker, id, producer, named.iter().cloned().collect(), how, protocol).await
    };
    let result = |(TopicPartition { topic, index }, code)| {
        let partition_error_code = code_at(code, version, KNOWS_FENCED);
        (
            topic,
            AddPartitionsToTxnPartitionResult { partition_index: index, partition_error_code, ..Default::default() },
        )
    };
    let topic_results = by_topic(named.into_iter().zip(codes).map(result))
        .map(|(name, results_by_partition)| AddPartitionsToTxnTopicResult {
            name,
            results_by_partition,
            ..Default::default()
        })
        .collect();
    AddPartitionsToTxnResult { transactional_id: transaction.transactional_id, topic_results, ..Default::default() }
}
