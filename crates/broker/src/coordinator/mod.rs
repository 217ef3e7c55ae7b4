//! The runtime of coordinators: it gives each [`Shard`] a partition of an internal topic as its replicated log.
//!
//! For each partition that this broker leads, one task loads the log and then makes every decision. A request goes
//! to that task, and the reply comes back with the offset that it rests on. The request's own future waits for that
//! offset to be committed, so nothing durable depends on a client that may leave.
//!
//! A shard answers COORDINATOR_LOAD_IN_PROGRESS until all that earlier leaders wrote is committed. Apache Kafka
//! serves sooner, and can then deny an acknowledged commit, which resets a consumer.

mod groups;
mod load;
mod owner;
mod supervise;
mod term;

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_settings::NodeSettings;
use klamm_shard::{Call, Shard};
use klamm_wire::{ErrorCode, LeaderEpoch};
use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot};

pub(crate) use groups::{commit_in_transaction, complete_transaction};
use owner::Ask;
pub(crate) use supervise::run;
use term::{Framing, Term};

use crate::broker::Broker;
use crate::snapshot::Snapshot;

/// A kind of shard, and its place in the broker.
pub(crate) trait Hosted: Shard {
    const TOPIC: &'static str;

    fn coordinator(broker: &Broker) -> &Coordinator<Self>;

    fn empty(settings: &NodeSettings) -> Self;

    /// How much of the log is read at a time.
    fn load_bytes(settings: &NodeSettings) -> usize;

    /// How long a reply waits for its records to be replicated.
    fn commit_timeout(settings: &NodeSettings) -> Duration;

    /// Called before the shard starts, and whenever the metadata or the dynamic settings may have changed.
    fn configure(&mut self, _snapshot: &Snapshot) {}

    /// `image` is at least as new as any that a request in the log was checked against.
    fn metadata_changed(&mut self, image: &Image, now: Instant);
}

/// The way to the shards that are loaded, by partition.
pub(crate) struct Coordinator<S: Shard>(RwLock<BTreeMap<i32, Route<S>>>);

struct Route<S: Shard> {
    term: Term,
    queue: mpsc::Sender<Ask<S>>,
}

impl<S: Shard> Default for Coordinator<S> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

/// Puts a request to the shard that holds `key`. After an error it may or may not have taken effect.
pub(crate) async fn ask<S: Hosted, C: Call<S>>(broker: &Broker, key: &str, request: C) -> Result<C::Reply, ErrorCode> {
    let term = Term::holding(broker.id, &broker.snapshot(), S::TOPIC, key);
    ask_in(broker, term.ok_or(ErrorCode::NotCoordinator)?, request).await
}

/// Puts a request to the shard of one partition, if this broker leads that in exactly this epoch.
pub(crate) async fn ask_at<S: Hosted, C: Call<S>>(
    broker: &Broker,
    index: i32,
    epoch: LeaderEpoch,
    request: C,
) -> Result<C::Reply, ErrorCode> {
    let term = Term::at(broker.id, &broker.snapshot(), S::TOPIC, index);
    ask_in(broker, term.filter(|term| term.epoch == epoch).ok_or(ErrorCode::NotCoordinator)?, request).await
}

/// Puts a request to every shard that this broker leads.
pub(crate) async fn ask_all<S: Hosted, C: Call<S> + Clone>(
    broker: &Broker,
    request: C,
) -> Result<Vec<C::Reply>, ErrorCode> {
    let terms = Term::all(broker.id, &broker.snapshot(), S::TOPIC);
    let mut replies = Vec::new();
    for term in terms {
        match ask_in(broker, term, request.clone()).await {
            Err(ErrorCode::NotCoordinator) => {}
            reply => replies.push(reply?),
        }
    }
    Ok(replies)
}

async fn ask_in<S: Hosted, C: Call<S>>(broker: &Broker, term: Term, request: C) -> Result<C::Reply, ErrorCode> {
    ask_framed(broker, term, Framing::Plain, request).await
}

async fn ask_framed<S: Hosted, C: Call<S>>(
    broker: &Broker,
    term: Term,
    framing: Framing,
    request: C,
) -> Result<C::Reply, ErrorCode> {
    let queue = match S::coordinator(broker).0.read().get(&term.index()) {
        Some(route) if route.term == term => route.queue.clone(),
        _ => return Err(ErrorCode::CoordinatorLoadInProgress),
    };
    // A shard that resigns drops its queue, and with it every request that it holds.
    let (answer, answered) = oneshot::channel();
    queue.send(Ask { request: request.into(), framing, answer }).await.map_err(|_| ErrorCode::NotCoordinator)?;
    let (reply, rests_on) = answered.await.map_err(|_| ErrorCode::NotCoordinator)?;
    let committed = broker.host.timeout(S::commit_timeout(&broker.settings), term.committed(rests_on)).await;
    committed.unwrap_or(Err(ErrorCode::CoordinatorNotAvailable))?;
    reply.map(C::reply)
}
