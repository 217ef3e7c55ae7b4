//! A thread's producer, and its transaction.
//!
//! Without transactions, a changelog record is held back until the results made before it are acknowledged. Otherwise a
//! crash could leave a store which says that a result is out, such as a window's last, while that result is lost.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_client::{Error, GroupMetadata, Offset, Position, Producer, Record, TopicPartition};
use klamm_host::Instant;
use klamm_settings::ProducerSettings;

use crate::runtime::Shared;
use crate::task::{Outbox, Outgoing, Placement, Plan};
use crate::topology::TopicKind;

/// So much of the changelogs is held back at most, beside one batch of work.
const HELD_BYTES: usize = 1 << 20;

pub(super) struct Output {
    shared: Arc<Shared>,
    settings: ProducerSettings,
    producer: Producer,
    phase: Phase,
    held: Outbox,
    /// When the held records are due.
    pub release_at: Instant,
    /// Whether a result was sent since all were last acknowledged.
    has_open_results: bool,
    /// How far the acknowledged records have taken each partition, since the last commit.
    ends: BTreeMap<TopicPartition, Offset>,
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
        let (held, ends) = Default::default();
        Self {
            shared: shared.clone(),
            settings,
            producer,
            phase,
            held,
            release_at: Instant::NEVER,
            has_open_results: false,
            ends,
        }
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
        if !self.shared.is_exactly_once() {
            self.hold_changes(outbox);
            self.has_open_results |= !outbox.records.is_empty();
        }
        self.produce(outbox).await?;
        let held_bytes = self.held.bytes.len() + self.held.records.len() * size_of::<Outgoing>();
        if held_bytes >= HELD_BYTES { self.release().await } else { Ok(()) }
    }

    fn hold_changes(&mut self, outbox: &mut Outbox) {
        let topics = &self.shared.plan.graph().topics;
        let is_change = |it: &mut Outgoing| topics.get(it.topic.0).is_some_and(|it| it.kind == TopicKind::Changelog);
        for change in outbox.records.extract_if(.., is_change) {
            let key = self.held.append(change.key.map(|range| &outbox.bytes[range]));
            let value = self.held.append(change.value.map(|range| &outbox.bytes[range]));
            self.held.records.push(Outgoing { key, value, ..change });
        }
        if self.release_at == Instant::NEVER && !self.held.records.is_empty() {
            self.release_at = self.shared.host.now() + self.settings.linger;
        }
    }

    /// Sends the changelog records that are held back.
    pub async fn release(&mut self) -> Result<(), Error> {
        self.release_at = Instant::NEVER;
        if self.has_open_results && !self.held.records.is_empty() {
            self.settle().await?;
        }
        let mut held = std::mem::take(&mut self.held);
        self.produce(&mut held).await?;
        self.held = held;
        Ok(())
    }

    async fn settle(&mut self) -> Result<(), Error> {
        self.producer.flush().await;
        let tally = self.producer.take_tally();
        self.has_open_results = false;
        self.ends.extend(tally.ends);
        tally.failure.map_or(Ok(()), Err)
    }

    async fn produce(&mut self, outbox: &mut Outbox) -> Result<(), Error> {
        if outbox.records.is_empty() {
            outbox.clear();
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
        self.release().await?;
        self.settle().await?;
        Ok(std::mem::take(&mut self.ends))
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
        (self.held, self.ends, self.release_at) = (Outbox::default(), BTreeMap::new(), Instant::NEVER);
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
