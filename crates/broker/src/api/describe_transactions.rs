//! DescribeTransactions, version 0.
//!
//! Unlike Kafka: a reply lists a bounded number of partitions, and the ids beyond that get POLICY_VIOLATION.

use klamm_events::TransactionView;
use klamm_metadata::Access;
use klamm_rpc::Incoming;
use klamm_transactions::Describe;
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::messages::describe_transactions_response::{TopicData, TransactionState};
use klamm_wire::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_later};
use crate::transactions::{ask, by_topic};

const MAX_PARTITIONS: usize = 500_000;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, access) = (caller.broker.clone(), caller.access());
    let request: DescribeTransactionsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        let (mut transaction_states, mut partitions) = (Vec::new(), 0);
        for transactional_id in request.transactional_ids {
            let id = transactional_id.as_str();
            let view = match access.transactional_id(Operation::Describe, id) {
                Err(code) => Err(code),
                Ok(()) if partitions < MAX_PARTITIONS => ask(&broker, id, Describe { id: id.into() }).await,
                Ok(()) => Err(ErrorCode::PolicyViolation),
            };
            partitions += view.as_ref().map_or(0, |view| view.partitions.len());
            let refused = |code: ErrorCode| TransactionState { error_code: code.into(), ..Default::default() };
            let state = view.map_or_else(refused, |view| described(view, &access));
            transaction_states.push(TransactionState { transactional_id, ..state });
        }
        DescribeTransactionsResponse { transaction_states, ..Default::default() }
    })
}

fn described(view: TransactionView, access: &Access) -> TransactionState {
    let visible =
        view.partitions.into_iter().filter(|it| access.allows(Operation::Describe, Resource::Topic, &it.topic));
    let topics = by_topic(visible.map(|partition| (partition.topic, partition.index)));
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
