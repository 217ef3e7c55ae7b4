//! Transactions as a coordinator on `__transaction_state`, and the errands that go with it: writing markers to the
//! partitions' leaders, and asking a coordinator on behalf of a leader. `klamm-transactions` makes the decisions.

mod enlist;
mod markers;
mod outbox;
mod peers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_settings::NodeSettings;
use klamm_shard::Call;
use klamm_transactions::{Settings, Transactions};
use klamm_wire::{ErrorCode, KafkaString, TopicName, topics};

pub(crate) use enlist::{Enlist, enlist, enlist_here};
pub(crate) use peers::Peers;

use crate::broker::Broker;
use crate::coordinator::{self, Coordinator, Hosted};

impl Hosted for Transactions {
    const TOPIC: &'static str = topics::TRANSACTION_STATE;

    fn coordinator(broker: &Broker) -> &Coordinator<Self> {
        &broker.transactions
    }

    fn empty(settings: &NodeSettings) -> Self {
        Self::new(Settings {
            abort_interval: settings.transaction_abort_timed_out_transaction_cleanup_interval,
            id_expiration: settings.transactional_id_expiration,
            expiry_interval: settings.transaction_remove_expired_transaction_cleanup_interval,
            marker_wait: settings.add_partitions_to_txn_retry_backoff_max,
        })
    }

    fn load_bytes(settings: &NodeSettings) -> usize {
        settings.transaction_state_log_load_buffer_size
    }

    /// Half, so that whoever asked hears of the trouble before it gives the connection up.
    fn commit_timeout(settings: &NodeSettings) -> Duration {
        settings.request_timeout / 2
    }

    /// A deleted topic stays in its transactions. It is the marker sender that passes it over.
    fn metadata_changed(&mut self, _: &Image, _: Instant) {}
}

pub(crate) async fn run(broker: Arc<Broker>) {
    let (outbox, posts) = outbox::Outbox::new();
    let _dispatcher = broker.host.spawn(outbox::dispatch(broker.clone(), posts));
    let _senders = broker.host.spawn(markers::supervise(broker.clone(), outbox));
    coordinator::run::<Transactions>(broker).await;
}

/// Puts a request to this broker's shard for a transactional id. After an error it may or may not have taken effect.
pub(crate) async fn ask<C: Call<Transactions>>(broker: &Broker, id: &str, request: C) -> Result<C::Reply, ErrorCode> {
    if id.is_empty() {
        return Err(ErrorCode::InvalidRequest);
    }
    coordinator::ask(broker, id, request).await
}

/// `code` for a request of `version`, given the version of its API that brought PRODUCER_FENCED (KIP-588).
pub(crate) fn code_at(code: ErrorCode, version: i16, knows_fenced_from: i16) -> i16 {
    match code {
        ErrorCode::ProducerFenced if version < knows_fenced_from => ErrorCode::InvalidProducerEpoch.code(),
        _ => code.code(),
    }
}

/// Groups items by the topics that they come with, in the order of the names.
pub(crate) fn by_topic<T>(
    items: impl IntoIterator<Item = (TopicName, T)>,
) -> impl Iterator<Item = (KafkaString, Vec<T>)> {
    let mut topics = BTreeMap::<_, Vec<T>>::new();
    for (topic, item) in items {
        topics.entry(topic).or_default().push(item);
    }
    topics.into_iter().map(|(topic, items)| ((&topic).into(), items))
}
