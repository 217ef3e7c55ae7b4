//! The one reader and writer of the topic in this process.
//!
//! Any number of registries may share a topic, and none is a leader. Each change is a transaction under one
//! `transactional.id`, so a registry that writes fences the others. It commits only if, up to the offset at which its
//! first record landed, the topic holds nothing that its decision had not seen. After any failure it takes the id anew,
//! which settles the transaction in doubt, and decides again from what the topic then says.

use std::time::Duration;

use klamm_client::{
    Admin, Builder, ConsumedRecord, Consumer, Error, ErrorKind, Offset, OffsetSpec, Producer, TopicPartition,
};
use klamm_host::{Host, Instant};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Job, READ_PATIENCE, Settings, Shared, topic};
use crate::core::{Call, Code, Failure, Record, State};

const CLIENT_ID: &str = "registry";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// For each step of a start, and for each record that it reads.
const START_PATIENCE: Duration = Duration::from_secs(30);
/// For one attempt at a write. A registry that dies in mid-write holds up the others' reads for about as long.
const ATTEMPT_PATIENCE: Duration = Duration::from_secs(10);
/// A poll does not return for a transaction's marker, though the position passes it.
const LOOK: Duration = Duration::from_millis(5);
const LONGEST_LOOK: Duration = Duration::from_millis(250);

pub(super) struct Keeper {
    host: Host,
    settings: Settings,
    partition: TopicPartition,
    admin: Admin,
    consumer: Consumer,
    /// Only while all that it did has gone well.
    producer: Option<Producer>,
    state: Shared,
    /// The state, until it has caught up for the first time.
    loading: Option<State>,
    records_read: u64,
    doubt: Option<Doubt>,
}

/// A commit that has been asked for, during one write.
struct Doubt {
    /// Of its first record. Readers see it only if the commit went through.
    offset: Offset,
    was_read: bool,
    reply: Value,
}

/// Why an attempt came to nothing, or to something unknown.
struct Setback(String);

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

fn connected<Client>(builder: Builder<Client>, settings: &Settings) -> Builder<Client> {
    builder
        .set_all(settings.security.iter())
        .set("bootstrap.servers", &settings.bootstrap_servers)
        .set("client.id", CLIENT_ID)
        .set("request.timeout.ms", REQUEST_TIMEOUT.as_millis())
}

impl Keeper {
    pub async fn start(host: &Host, settings: &Settings, state: Shared) -> Result<Self, String> {
        let admin = connected(Admin::builder(host), settings).set("default.api.timeout.ms", START_PATIENCE.as_millis());
        let admin = admin.build().map_err(|error| error.to_string())?;
        topic::ensure(&admin, &settings.topic).await?;
        let consumer = connected(Consumer::builder(host), settings)
            .set("isolation.level", "read_committed")
            .set("auto.offset.reset", "none")
            .set("allow.auto.create.topics", false);
        let mut keeper = Self {
            host: host.clone(),
            settings: settings.clone(),
            partition: TopicPartition::new(settings.topic.as_str(), 0),
            admin,
            consumer: consumer.build().map_err(|error| error.to_string())?,
            producer: None,
            state,
            loading: None,
            records_read: 0,
            doubt: None,
        };
        let loaded = keeper.load().await;
        loaded.map(|()| keeper).map_err(|Setback(cause)| format!("cannot read the topic {}: {cause}", settings.topic))
    }

    async fn load(&mut self) -> Result<(), Setback> {
        self.consumer.assign([self.partition.clone()])?;
        self.start_over()?;
        loop {
            let before = self.records_read;
            match self.host.clone().timeout(START_PATIENCE, self.catch_up()).await {
                Ok(outcome) => return outcome,
                Err(_) if self.records_read > before => {}
                Err(_) => return Err(Setback(format!("nothing came for {START_PATIENCE:?}"))),
            }
        }
    }

    pub async fn work(mut self, mut jobs: mpsc::Receiver<Job>) {
        let mut batch = Vec::new();
        while jobs.recv_many(&mut batch, super::QUEUED_JOBS).await > 0 {
            // One look at the topic does for every reader that was waiting before it.
            let mut caught_up = None;
            for job in batch.drain(..) {
                match job {
                    Job::CatchUp(caller) if !caller.is_closed() => {
                        if caught_up.is_none() {
                            caught_up = Some(self.refresh().await);
                        }
                        drop(caught_up.clone().map(|outcome| caller.send(outcome)));
                    }
                    Job::Write(call, deadline, caller) if !caller.is_closed() => {
                        drop(caller.send(self.write(&call, deadline).await));
                    }
                    _ => {}
                }
            }
        }
    }

    async fn refresh(&mut self) -> Result<Value, Failure> {
        match self.host.clone().timeout(READ_PATIENCE, self.catch_up()).await {
            Ok(Ok(())) => Ok(Value::Null),
            Ok(Err(Setback(cause))) => Err(Code::Store.because(format_args!("Cannot read the schemas: {cause}"))),
            Err(_) => Err(Code::Timeout.because(format_args!("Cannot read the schemas within {READ_PATIENCE:?}"))),
        }
    }

    async fn write(&mut self, call: &Call, deadline: Instant) -> Result<Value, Failure> {
        let (host, mut cause, mut backoff_ms) = (self.host.clone(), "the cluster did not answer".to_owned(), 20);
        self.doubt = None;
        while host.now() < deadline {
            let limit = deadline.min(host.now() + ATTEMPT_PATIENCE);
            match host.timeout_at(limit, self.attempt(call)).await {
                Ok(Ok(outcome)) => return outcome,
                Ok(Err(Setback(latest))) => cause = latest,
                Err(_) => {}
            }
            // Registries that fence each other must fall out of step.
            host.sleep(Duration::from_millis(host.random_below(backoff_ms))).await;
            backoff_ms = (backoff_ms * 2).min(2000);
        }
        (self.settings.warn)(format!("a change to the schemas was given up: {cause}"));
        let fate = if self.doubt.is_some() { "may or may not have been made" } else { "was not made" };
        Err(Code::Timeout.because(format_args!("The change {fate}; it is safe to ask again: {cause}")))
    }

    async fn attempt(&mut self, call: &Call) -> Result<Result<Value, Failure>, Setback> {
        // If this attempt fails or is dropped, the producer goes with it.
        let producer = match self.producer.take() {
            Some(producer) => producer,
            None => self.take_the_pen().await?,
        };
        if let Some(Doubt { offset, .. }) = self.doubt {
            self.read_up_to(offset.next()).await?;
        }
        if let Some(Doubt { was_read: true, reply, .. }) = self.doubt.take() {
            self.producer = Some(producer);
            return Ok(Ok(reply));
        }
        self.catch_up().await?;
        let decided = self.state.read().as_ref().map(|state| state.decide(call));
        let decision = match decided.ok_or_else(|| Setback("the schemas are being read again".to_owned()))? {
            Ok(decision) if !decision.records.is_empty() => decision,
            outcome => {
                self.producer = Some(producer);
                return Ok(outcome.map(|decision| decision.reply));
            }
        };
        let seen = self.records_read;
        let first = self.send(&producer, &decision.records).await?;
        self.read_up_to(first).await?;
        if self.records_read != seen {
            producer.abort_transaction().await?;
            return Err(Setback("another registry wrote first".to_owned()));
        }
        self.doubt = Some(Doubt { offset: first, was_read: false, reply: decision.reply.clone() });
        producer.commit_transaction().await?;
        self.producer = Some(producer);
        // So that its own next read sees it, even if the cluster is then out of reach.
        let _ = self.host.clone().timeout(READ_PATIENCE, self.read_up_to(first.next())).await;
        Ok(Ok(decision.reply))
    }

    /// Fences whoever wrote last, and ends its transaction.
    async fn take_the_pen(&mut self) -> Result<Producer, Error> {
        let producer = connected(Producer::builder(&self.host), &self.settings)
            .set("transactional.id", format_args!("registry-{}", self.settings.topic))
            .set("transaction.timeout.ms", ATTEMPT_PATIENCE.as_millis())
            .set("linger.ms", 0)
            .build()?;
        producer.init_transactions().await.map(|()| producer)
    }

    /// Opens a transaction, and gives the offset of its first record.
    async fn send(&mut self, producer: &Producer, records: &[Record]) -> Result<Offset, Setback> {
        producer.begin_transaction()?;
        let mut first = None;
        for (key, value) in records.iter().map(Record::encode) {
            let tombstone = klamm_client::Record::new(&self.settings.topic).partition(0).key(&key);
            let record = value.iter().fold(tombstone, |record, value| record.value(value));
            first.get_or_insert(producer.send(record).await?);
        }
        let receipt = first.expect("a change has a record").await?;
        Ok(receipt.offset.expect("a transaction's records are acknowledged"))
    }

    async fn catch_up(&mut self) -> Result<(), Setback> {
        let ends = self.admin.list_offsets([self.partition.clone()], OffsetSpec::Latest).await?;
        let end = ends.get(&self.partition).ok_or_else(|| Setback("the topic's end is unknown".to_owned()))?;
        self.read_up_to(end.offset).await?;
        if let Some(state) = self.loading.take() {
            *self.state.write() = Some(state);
        }
        Ok(())
    }

    /// Applies what is committed before `end`, and perhaps more. It is safe to cancel.
    async fn read_up_to(&mut self, end: Offset) -> Result<(), Setback> {
        let mut look = Duration::ZERO;
        loop {
            let polled = match self.consumer.poll(look).await {
                Err(error)
                    if matches!(error.kind(), ErrorKind::LogTruncated { .. } | ErrorKind::OffsetOutOfRange { .. }) =>
                {
                    (self.settings.warn)(format!("the schemas are read again from the start: {error}"));
                    self.start_over()?;
                    return Err(error.into());
                }
                polled => polled?,
            };
            polled.records.iter().for_each(|raw| self.apply(raw));
            if self.consumer.position(&self.partition).await?.offset >= end {
                return Ok(());
            }
            look = (look * 2).clamp(LOOK, LONGEST_LOOK);
        }
    }

    fn apply(&mut self, raw: &ConsumedRecord) {
        self.records_read += 1;
        if let Some(doubt) = &mut self.doubt {
            doubt.was_read |= doubt.offset == raw.offset;
        }
        let mut shared = self.state.write();
        let state = self.loading.as_mut().or(shared.as_mut()).expect("the state is in one of its two places");
        match Record::decode(raw.key.as_deref().unwrap_or_default(), raw.value.as_deref()) {
            Ok(record) => record.into_iter().for_each(|record| state.apply(record)),
            Err(cause) => {
                (self.settings.warn)(format!("{} at offset {} is passed over: {cause}", self.partition, raw.offset))
            }
        }
    }

    fn start_over(&mut self) -> Result<(), Error> {
        let mut state = self.state.write().take().or(self.loading.take()).unwrap_or_default();
        state.clear();
        self.loading = Some(state);
        self.consumer.seek_to(&self.partition, OffsetSpec::Earliest)
    }
}
