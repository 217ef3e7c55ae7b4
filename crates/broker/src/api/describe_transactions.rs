//! DescribeTransactions, version 0.
//!
//! Unlike Kafka: a reply lists a bounded number of partitions, and the ids beyond that get POLICY_VIOLATION.

use klamm_events::TransactionView;
use klamm_rpc::Incoming;
use klamm_transactions::Describe;
use klamm_wire::messages::describe_transactions_response::{TopicData, TransactionState};
use klamm_wire::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_later};
use crate::transactions::{ask, by_topic};

const MAX_PARTITIONS: usize = 500_000;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let broker = caller.broker.clone();
    let request: DescribeTransactionsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let (mut transaction_states, mut partitions) = (Vec::new(), 0);
        for transactional_id in request.transactional_ids {
            let id = transactional_id.as_str();
            let view = match partitions {
                ..MAX_PARTITIONS => ask(&broker, id, Describe { id: id.into() }).await,
                _ => Err(ErrorCode::PolicyViolation),
            };
            partitions += view.as_ref().map_or(0, |view| view.partitions.len());
            let refused = |code: ErrorCode| TransactionState { error_code: code.into(), ..Default::default() };
            transaction_states.push(TransactionState { transactional_id, ..view.map_or_else(refused, described) });
        }
        DescribeTransactionsResponse { transaction_states, ..Default::default() }
    })
}

fn described(view: TransactionView) -> TransactionState {
    let topics = by_topic(view.partitions.into_iter().map(|partition| (partition.topic, partition.index)));
    TransactionState {
        transaction_state: text(view.state),
        transaction_timeout_ms: view.timeout_ms,
        transaction_start_time_ms: view.began.0,
        producer_id: view.producer.0,
        producer_epoch: view.epoch.0,
        topics: topics.map(|(topic, partitions)| TopicData { topic, partitions, ..Default::default() }).collect(),
        ..Default::default()
    }
}
