//! The marker sender: for each shard, a task that asks for its decisions and sees their markers written.
//!
//! A shard's reply rests on the commit of its log, so a decision that arrives here can no longer be lost. A marker is
//! sent again until its partition has replicated it or is deleted. There is at most one decision for each id.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use klamm_events::TransactionEvent;
use klamm_host::Task;
use klamm_shard::Call;
use klamm_transactions::{Decision, Marked, NextDecisions, Transactions};
use klamm_wire::topics::TRANSACTION_STATE;
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset, TopicId, TopicPartition, error_name};

use super::outbox::{Outbox, Stamp};
use crate::broker::Broker;
use crate::coordinator;
use crate::snapshot::Snapshot;

/// After a failure, the pause doubles between these. A change of leader cuts it short.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How long written markers wait for the rest of their transaction's, before the shard hears of them anyway.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

/// Keeps one sender for each term in which this broker is a coordinator.
pub(super) async fn supervise(broker: Arc<Broker>, outbox: Outbox) {
    let mut senders = BTreeMap::<(TopicId, i32, LeaderEpoch), Task>::new();
    let mut seen = Offset::NONE;
    loop {
        let snapshot = broker.wait_for(|now| (now.image.offset() != seen).then(|| now.clone())).await;
        seen = snapshot.image.offset();
        let mut before = std::mem::take(&mut senders);
        let Some(topic) = snapshot.image.topic(TRANSACTION_STATE) else { continue };
        for (index, state) in topic.partitions().filter(|(_, state)| state.leader == Some(broker.id)) {
            let (term, epoch) = ((topic.id, index, state.leader_epoch), state.leader_epoch);
            let start =
                || broker.host.spawn(Sender { broker: broker.clone(), outbox: outbox.clone(), index, epoch }.run());
            senders.insert(term, before.remove(&term).unwrap_or_else(start));
        }
    }
}

struct Sender {
    broker: Arc<Broker>,
    outbox: Outbox,
    index: i32,
    epoch: LeaderEpoch,
}

impl Sender {
    async fn run(self) {
        let (mut after, mut deliveries) = (0, FuturesUnordered::new());
        loop {
            let mut next = pin!(self.ask(NextDecisions { after }));
            let decisions = loop {
                tokio::select! {
                    biased;
                    decisions = &mut next => break decisions,
                    Some(()) = deliveries.next() => {}
                }
            };
            for decision in decisions {
                after = decision.number;
                deliveries.push(self.deliver(decision));
            }
        }
    }

    /// Asks until the shard answers. The end of the term ends this task.
    async fn ask<C: Call<Transactions> + Clone>(&self, request: C) -> C::Reply {
        let mut pause = FIRST_PAUSE;
        loop {
            match coordinator::ask_at(&self.broker, self.index, self.epoch, request.clone()).await {
                Ok(reply) => return reply,
                Err(_) => self.pause(&mut pause).await,
            }
        }
    }

    async fn pause(&self, pause: &mut Duration) {
        self.broker.host.sleep(*pause).await;
        *pause = LONGEST_PAUSE.min(*pause * 2);
    }

    async fn deliver(&self, decision: Decision) {
        let Decision { number, producer, outcome, version, .. } = decision;
        let stamp = Stamp { producer, outcome, version, coordinator_epoch: self.epoch };
        let write = |partition| self.write(&decision.id, stamp, partition);
        let mut writes: FuturesUnordered<_> = decision.partitions.into_iter().map(write).collect();
        loop {
            let mut partitions = Vec::from_iter(writes.next().await);
            let rest = async {
                while let Some(partition) = writes.next().await {
                    partitions.push(partition);
                }
            };
            let is_last = self.broker.host.timeout(PROGRESS_DELAY, rest).await.is_ok();
            let mut successor = None;
            if is_last && decision.needs_successor {
                successor = Some(self.broker.producer_ids.take().await);
            }
            self.ask(Marked { number, partitions, successor }).await;
            if is_last {
                return;
            }
        }
    }

    /// Returns the partition once it needs the marker no longer.
    async fn write(&self, id: &Arc<str>, stamp: Stamp, partition: TopicPartition) -> TopicPartition {
        let (broker, mut is_reported) = (&self.broker, false);
        let cause = loop {
            let known = leader_of(&broker.snapshot(), &partition);
            let Some(leader) = known else { break "the partition has been deleted" };
            let attempts = async {
                let mut pause = FIRST_PAUSE;
                loop {
                    let outcome = match leader {
                        Some(leader) => self.outbox.post(leader, stamp, partition.clone()).await,
                        None => Err("it has no leader".to_owned()),
                    };
                    let cause = match outcome {
                        Ok(code @ (ErrorCode::None | ErrorCode::InvalidProducerEpoch)) => return code,
                        Ok(code) => error_name(code),
                        Err(cause) => cause,
                    };
                    if !std::mem::replace(&mut is_reported, true) {
                        let (id, partition) = (id.clone(), partition.clone());
                        broker.reporter.report(TransactionEvent::MarkerDelayed { id, partition, cause });
                    }
                    match leader {
                        Some(_) => self.pause(&mut pause).await,
                        None => std::future::pending().await,
                    }
                }
            };
            tokio::select! {
                biased;
                code = attempts => match code {
                    ErrorCode::None => return partition,
                    // No attempt could ever succeed, and the id would be of no use until the next failover.
                    _ => break "the partition has seen a later epoch of the producer",
                },
                // Not for a new epoch alone: the attempt that is given up could still land, in the next transaction.
                () = broker.wait_until(|now| leader_of(now, &partition) != known) => {}
            }
        };
        broker.reporter.report(TransactionEvent::MarkerSkipped { id: id.clone(), partition: partition.clone(), cause });
        partition
    }
}

/// `None` if there is no such partition.
fn leader_of(snapshot: &Snapshot, partition: &TopicPartition) -> Option<Option<NodeId>> {
    Some(snapshot.image.topic(&partition.topic)?.partition(partition.index)?.leader)
}
