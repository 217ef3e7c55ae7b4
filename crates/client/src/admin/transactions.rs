//! Transactional ids, as their coordinators see them.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse, ListTransactionsRequest};
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp, TopicPartition};

use super::Admin;
use crate::Error;
use crate::cluster::Coordinator;

/// One transactional id in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionListing {
    /// Its `transactional.id`.
    pub id: String,
    /// What its records carry.
    pub producer_id: ProducerId,
    /// Kafka's name for its state, such as `Ongoing` or `CompleteCommit`.
    pub state: String,
}

/// The latest transaction of a transactional id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionDescription {
    /// Kafka's name for its state, such as `Ongoing` or `CompleteCommit`.
    pub state: String,
    /// What its records carry.
    pub producer_id: ProducerId,
    /// A producer with an older one is fenced.
    pub producer_epoch: ProducerEpoch,
    /// The producer's `transaction.timeout.ms`.
    pub timeout: Duration,
    /// `None` before the first transaction.
    pub started: Option<Timestamp>,
    /// Those that have yet to be told how it ends, in order.
    pub partitions: Vec<TopicPartition>,
}

impl Admin {
    /// The transactional ids of all live brokers, in order.
    pub async fn list_transactions(&self) -> Result<Vec<TransactionListing>, Error> {
        let request = ListTransactionsRequest::default();
        let attempt = || async {
            let mut listed = BTreeMap::new();
            for (broker, reply) in self.ask_all(&request, 0..=2).await? {
                Error::check(reply.error_code, format_args!("the transactions of broker {broker}"), None)?;
                for it in reply.transaction_states {
                    let (id, state) = (it.transactional_id.to_string(), it.transaction_state.to_string());
                    listed
                        .insert(id.clone(), TransactionListing { id, producer_id: ProducerId(it.producer_id), state });
                }
            }
            Ok(listed.into_values().collect())
        };
        self.cluster.retry(self.limit, "list transactions", attempt).await
    }

    /// An id that no producer has used is `TRANSACTIONAL_ID_NOT_FOUND`.
    pub async fn describe_transaction(&self, transactional_id: &str) -> Result<TransactionDescription, Error> {
        let coordinator = Coordinator::of_transactions(transactional_id);
        let request =
            DescribeTransactionsRequest { transactional_ids: vec![coordinator.key.clone()], ..Default::default() };
        let read = |reply: DescribeTransactionsResponse| {
            let found = reply.transaction_states.first().ok_or_else(|| Error::unanswered(&coordinator))?;
            Error::check(found.error_code, &coordinator, None)?;
            let topics = found.topics.iter();
            let mut partitions: Vec<_> = topics
                .flat_map(|it| it.partitions.iter().map(|&index| TopicPartition::new(&it.topic, index)))
                .collect();
            partitions.sort();
            Ok(TransactionDescription {
                state: found.transaction_state.to_string(),
                producer_id: ProducerId(found.producer_id),
                producer_epoch: ProducerEpoch(found.producer_epoch),
                timeout: Duration::from_millis(found.transaction_timeout_ms.max(0) as u64),
                started: Timestamp(found.transaction_start_time_ms).known(),
                partitions,
            })
        };
        let attempt = || coordinator.ask(&self.cluster, &request, (0..=0, Duration::ZERO), read);
        self.cluster.retry(self.limit, &format!("describe {coordinator}"), attempt).await
    }
}
