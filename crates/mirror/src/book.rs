//! One of the mirror's own compacted topics: creating it, writing to it, and reading it from start to end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use klamm_client::{
    Admin, ConsumedRecord, Consumer, ErrorCode, NewTopic, Offset, OffsetSpec, Producer, Record, TopicPartition,
};
use klamm_events::Reporter;
use klamm_host::Host;
use klamm_settings::{ClientSettings, ConsumerSettings, IsolationLevel, OffsetReset, ProducerSettings};

use crate::Error;
use crate::config::{Clients, OwnTopic};
use crate::formats::Entry;

/// The clients for one cluster's books. Clones share them.
#[derive(Clone)]
pub(crate) struct Office {
    pub admin: Admin,
    producer: Producer,
}

pub(crate) struct Book {
    pub topic: OwnTopic,
    office: Office,
    exists: AtomicBool,
}

impl Office {
    pub fn new(host: &Host, clients: &Clients) -> Self {
        let client = clients.producer.client.clone();
        let settings = ProducerSettings { client, ..ProducerSettings::new(clients.producer.bootstrap_servers.clone()) };
        let admin = Admin::new(host, clients.admin.clone(), Reporter::default());
        Self { admin, producer: Producer::new(host, settings, Reporter::default()) }
    }

    pub fn book(&self, topic: &OwnTopic) -> Book {
        Book { topic: topic.clone(), office: self.clone(), exists: AtomicBool::new(false) }
    }
}

impl Book {
    /// Creates the topic unless it exists, and gives its number of partitions.
    pub async fn open(&self) -> Result<i32, Error> {
        let (admin, OwnTopic { name, partitions, replication_factor, setting }) = (&self.office.admin, &self.topic);
        let topic = match admin.describe_topic(name).await {
            Err(error) if error.code() == Some(ErrorCode::UnknownTopicOrPartition) => {
                let topic =
                    NewTopic::new(name).partitions((*partitions).into()).replication_factor(*replication_factor);
                match admin.create_topic(topic.set("cleanup.policy", "compact")).await {
                    Err(error) if error.code() == Some(ErrorCode::TopicAlreadyExists) => {
                        admin.describe_topic(name).await
                    }
                    Err(error) if error.code() == Some(ErrorCode::InvalidReplicationFactor) => {
                        return Err(Error(format!("{error}; {setting} is {replication_factor}")));
                    }
                    created => created,
                }
            }
            described => described,
        }?;
        self.exists.store(true, Ordering::Relaxed);
        Ok(topic.partitions.len() as i32)
    }

    /// Waits until all are acknowledged. Without a `partition`, their keys choose.
    pub async fn write(&self, partition: Option<i32>, entries: Vec<Entry>) -> Result<(), Error> {
        let written = async {
            let mut deliveries = Vec::new();
            for (key, value) in entries {
                if !self.exists.load(Ordering::Relaxed) {
                    self.open().await?;
                }
                let record = Record::new(&self.topic.name).key(&key).value(&value);
                let record = partition.into_iter().fold(record, Record::partition);
                deliveries.push(self.office.producer.send(record).await?);
            }
            for delivery in deliveries {
                delivery.await?;
            }
            Ok(())
        };
        written.await.inspect_err(|_| self.exists.store(false, Ordering::Relaxed))
    }
}

/// Shows `visit` every committed record that the first `partitions` of a topic hold now.
pub(crate) async fn read(
    host: &Host,
    client: &ClientSettings,
    (topic, partitions): (&str, i32),
    mut visit: impl FnMut(&ConsumedRecord),
) -> Result<(), ReadError> {
    let settings = ConsumerSettings {
        client: client.clone(),
        auto_offset_reset: OffsetReset::Earliest,
        isolation_level: IsolationLevel::ReadCommitted,
        allow_auto_create_topics: false,
        ..ConsumerSettings::new(client.bootstrap_servers.clone())
    };
    let limit = settings.default_api_timeout;
    let mut consumer = Consumer::new(host, settings, Reporter::default());
    let partitions = (0..partitions).map(|index| TopicPartition::new(topic, index));
    let mut ends = consumer.list_offsets(partitions, OffsetSpec::Latest).await?;
    ends.retain(|_, end| end.offset > Offset(0));
    consumer.assign(ends.keys().cloned())?;
    let mut deadline = host.now() + limit;
    while !ends.is_empty() {
        for record in consumer.poll(Duration::from_millis(200)).await? {
            visit(&record);
            deadline = host.now() + limit;
        }
        let positions = consumer.positions();
        ends.retain(|partition, end| positions.get(partition).is_none_or(|position| position.offset < end.offset));
        if let Some(partition) = ends.keys().next().filter(|_| deadline <= host.now()) {
            return Err(ReadError::Other(Error(format!("{partition} gave no record for {} s", limit.as_secs()))));
        }
    }
    Ok(())
}

pub(crate) enum ReadError {
    Absent(Error),
    Other(Error),
}

impl From<klamm_client::Error> for ReadError {
    fn from(error: klamm_client::Error) -> Self {
        match error.code() {
            Some(ErrorCode::UnknownTopicOrPartition) => Self::Absent(error.into()),
            _ => Self::Other(error.into()),
        }
    }
}

impl From<ReadError> for Error {
    fn from((ReadError::Absent(error) | ReadError::Other(error)): ReadError) -> Self {
        error
    }
}
