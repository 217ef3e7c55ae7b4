//! A thread's producer, and its transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_client::{Error, GroupMetadata, Offset, Position, Producer, Record, TopicPartition};
use klamm_settings::ProducerSettings;

use crate::runtime::Shared;
use crate::task::{Outbox, Outgoing, Placement, Plan};

pub(super) struct Output {
    shared: Arc<Shared>,
    settings: ProducerSettings,
    producer: Producer,
    phase: Phase,
}

/// Without transactions it is always `Ready`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    Ready,
    Open,
}

impl Output {
    pub fn new(shared: &Arc<Shared>, client_id: String, transactional_id: String) -> Self {
        let mut settings = shared.settings.clients.producer.clone();
        settings.client_id = client_id;
        settings.transactional_id = shared.is_exactly_once().then_some(transactional_id);
        let producer = Producer::new(&shared.host, settings.clone(), shared.plan.reporter.clone());
        let phase = if shared.is_exactly_once() { Phase::New } else { Phase::Ready };
        Self { shared: shared.clone(), settings, producer, phase }
    }

    pub fn is_ready(&self) -> bool {
        self.phase != Phase::New
    }

    /// Fences the last producer of this name, and has its transaction ended one way or the other.
    pub async fn prepare(&mut self) -> Result<(), Error> {
        self.producer.init_transactions().await?;
        self.phase = Phase::Ready;
        Ok(())
    }

    fn begin(&mut self) -> Result<(), Error> {
        if self.phase == Phase::Ready && self.shared.is_exactly_once() {
            self.producer.begin_transaction()?;
            self.phase = Phase::Open;
        }
        Ok(())
    }

    pub async fn send(&mut self, outbox: &mut Outbox) -> Result<(), Error> {
        if outbox.records.is_empty() {
            return Ok(());
        }
        self.begin()?;
        let (plan, mut counts) = (&*self.shared.plan, BTreeMap::new());
        for outgoing in &mut outbox.records {
            let (Placement::ByPrefix(length), Some(key)) = (outgoing.placement, &outgoing.key) else { continue };
            let count = match counts.get(&outgoing.topic) {
                Some(&count) => count,
                None => self.producer.partition_count(plan.name(outgoing.topic)).await?,
            };
            counts.insert(outgoing.topic, count);
            let prefix = &outbox.bytes[key.start..key.start + length];
            outgoing.placement = Placement::At(plan.policy.partitioner.partition(prefix, count));
        }
        let mut rest = &outbox.records[..];
        loop {
            let taken = self.producer.send_at_once(rest.iter().map(|outgoing| record(plan, outbox, outgoing)));
            let Some((held_up, later)) = rest[taken..].split_first() else { break };
            drop(self.producer.send(record(plan, outbox, held_up)).await?);
            rest = later;
        }
        outbox.clear();
        Ok(())
    }

    /// Waits until every record is acknowledged, and says how far that took each partition.
    pub async fn flush(&mut self) -> Result<BTreeMap<TopicPartition, Offset>, Error> {
        self.producer.flush().await;
        let tally = self.producer.take_tally();
        tally.failure.map_or(Ok(tally.ends), Err)
    }

    pub async fn commit(
        &mut self,
        positions: &BTreeMap<TopicPartition, Position>,
        group: &GroupMetadata,
    ) -> Result<(), Error> {
        self.begin()?;
        self.producer.send_offsets(positions.clone(), group).await?;
        self.producer.commit_transaction().await?;
        self.phase = Phase::Ready;
        Ok(())
    }

    /// Afterwards no record of the open work can still count, unless the group's offsets say that it was committed.
    pub async fn abandon(&mut self) {
        let is_sound = match self.phase {
            Phase::New => false,
            Phase::Ready => {
                // A record that arrived after the restore would take a store's changelog back in time.
                self.producer.flush().await;
                true
            }
            // This fails if the producer is fenced, or the outcome of a commit is unknown.
            Phase::Open => self.producer.abort_transaction().await.is_ok(),
        };
        self.producer.take_tally();
        self.phase = if is_sound { Phase::Ready } else { Phase::New };
        if !is_sound {
            self.producer = Producer::new(&self.shared.host, self.settings.clone(), self.shared.plan.reporter.clone());
        }
    }

    pub async fn close(&self) {
        self.producer.close().await;
    }
}

fn record<'a>(plan: &'a Plan, outbox: &'a Outbox, outgoing: &'a Outgoing) -> Record<'a> {
    let mut record =
        Record::new(plan.name(outgoing.topic)).timestamp(outgoing.timestamp.max(klamm_client::Timestamp(0)));
    if let Some(key) = outbox.slice(&outgoing.key) {
        record = record.key(key);
    }
    if let Some(value) = outbox.slice(&outgoing.value) {
        record = record.value(value);
    }
    if let Placement::At(partition) = outgoing.placement {
        record = record.partition(partition);
    }
    outgoing.headers.iter().fold(record, |record, header| match &header.value {
        Some(value) => record.header(&header.name, value),
        None => record.null_header(&header.name),
    })
}
