//! The four files, put together as the cluster and the two clients of a scenario.

use std::time::Duration;

use klamm_settings::{ConsumerSettings, NodeSettings, ProducerSettings, Properties, SettingsError, TopicSettings};

use super::reading::{OFFSET_STORE, PARTITIONS, REPLICAS, Reading};
use super::report::Shape;
use super::{CONSUMER, ConfigFile, ConfigFiles, Dialect, PRODUCER, TOPIC, scaling};
use crate::action::Span;
use crate::{Draft, Table};

/// Partitions fail independently, so one for each broker shows what a thousand would.
const MOST_PARTITIONS: u64 = 3;
const MOST_REPLICAS: u64 = 5;
const LAB_REPLICAS: u64 = 3;
const LAB_MIN_ISR: u64 = 2;
pub(super) const MIN_ISR: &str = "min.insync.replicas";
pub(super) const OFFSETS_REPLICAS: &str = "offsets.topic.replication.factor";
pub(super) const TRANSACTIONS_REPLICAS: &str = "transaction.state.log.replication.factor";

pub(super) const NETWORK_LATENCY: Duration = Duration::from_millis(1);
pub(super) const DISK_LATENCY: Duration = Duration::from_millis(4);
/// Records a second, but for the moments around a fault.
pub(super) const QUIET_RATE: u32 = 5;
const TRANSACTION_RECORDS: u32 = 5;

pub(super) struct Setup {
    pub files: ConfigFiles,
    /// In the order of [`ConfigFile::ALL`].
    pub readings: [Reading; 4],
    pub node: NodeSettings,
    pub topic: TopicSettings,
    pub producer: ProducerSettings,
    pub consumer: ConsumerSettings,
    pub brokers: u64,
    pub partitions: u64,
    pub replicas: u64,
    pub min_isr: u64,
    pub is_combined: bool,
    pub has_racks: bool,
    pub is_transactional: bool,
    /// A word of the simulated consumer's `commit`.
    pub commit: &'static str,
}

impl Setup {
    pub fn read(files: ConfigFiles) -> Result<Self, SettingsError> {
        let [server, topic, producer, consumer] =
            ConfigFile::ALL.map(|role| Reading::of(role, files.properties[role as usize].as_ref(), files.dialect));
        let mut readings = [server?, topic?, producer?, consumer?];
        // What Kafka would refuse is refused here too, though scaling might hide it.
        typed(&readings)?;
        readings.iter_mut().for_each(scaling::bound_timers);
        let [server, topic, _, consumer] = &mut readings;

        let partitions = topic.number(PARTITIONS).or(server.number(PARTITIONS)).unwrap_or(1);
        let partitions = topic.at_most(MOST_PARTITIONS, partitions, "partitions");
        let replicas = topic.number(REPLICAS).or(server.number(REPLICAS));
        let min_isr = topic.number(MIN_ISR).or(server.number(MIN_ISR));
        for (given, name, default) in [(replicas, REPLICAS, LAB_REPLICAS), (min_isr, MIN_ISR, LAB_MIN_ISR)] {
            if given.is_none() && server.file.is_some() {
                server
                    .notes
                    .push(format!("no file sets {name}, so it is the lab's {default}. Kafka's own default is 1"));
            }
        }
        let replicas = topic.at_most(MOST_REPLICAS, replicas.unwrap_or(LAB_REPLICAS), "replicas");
        let mut brokers = replicas.max(LAB_REPLICAS);
        for key in [OFFSETS_REPLICAS, TRANSACTIONS_REPLICAS] {
            if let Some(given) = server.number(key) {
                let scaled = server.at_most(MOST_REPLICAS, given, &format!("replicas of {key}"));
                server.values.set(&server.values.origin(key).to_string(), key, scaled);
                brokers = brokers.max(scaled);
            }
        }
        let commit = commit_style(consumer);
        let roles = server.values.get("process.roles").unwrap_or_default();
        let is_combined = roles.contains("broker") && roles.contains("controller");
        let has_racks = server.used("broker.rack").is_some();

        let (node, producer, consumer) = typed(&readings)?;
        let overrides = own_table(&readings[ConfigFile::Topic as usize]).into_iter().collect();
        Ok(Self {
            files,
            readings,
            topic: TopicSettings::resolve(&node, &overrides),
            is_transactional: producer.transactional_id.is_some(),
            min_isr: min_isr.unwrap_or(LAB_MIN_ISR),
            node,
            producer,
            consumer,
            brokers,
            partitions,
            replicas,
            is_combined,
            has_racks,
            commit,
        })
    }

    pub fn reading(&self, role: ConfigFile) -> &Reading {
        &self.readings[role as usize]
    }

    /// A scenario without steps.
    pub fn draft(&self) -> Draft {
        let mut draft = Draft::default();
        put(&mut draft.cluster, "brokers", self.brokers);
        if self.is_combined {
            put(&mut draft.cluster, "combined", true);
        }
        put(&mut draft.cluster, "latency", Span(NETWORK_LATENCY));
        put(&mut draft.cluster, "disk-latency", Span(DISK_LATENCY));
        let [mut settings, mut topic, mut producer, mut consumer] = self.readings.each_ref().map(own_table);
        // One group and one transactional id use one partition each.
        put(&mut settings, "offsets.topic.num.partitions", 1);
        put(&mut topic, "partitions", self.partitions);
        put(&mut topic, "replication-factor", self.replicas);
        put(&mut producer, "topic", TOPIC);
        put(&mut producer, "rate", QUIET_RATE);
        if self.is_transactional {
            put(&mut settings, "transaction.state.log.num.partitions", 1);
            put(&mut producer, "transaction-size", TRANSACTION_RECORDS);
        }
        // `commit` says it for the simulated consumer.
        consumer.shift_remove("enable.auto.commit");
        put(&mut consumer, "topic", TOPIC);
        put(&mut consumer, "commit", self.commit);
        draft.settings = settings;
        draft.topics.insert(TOPIC.to_owned(), topic);
        draft.producers.insert(PRODUCER.to_owned(), producer);
        draft.consumers.insert(CONSUMER.to_owned(), consumer);
        draft
    }

    pub fn shape(&self) -> Shape {
        Shape {
            brokers: self.brokers,
            combined: self.is_combined,
            rack_aware: self.has_racks,
            partitions: self.partitions,
            replication_factor: self.replicas,
            min_insync_replicas: self.min_isr,
            acks: ["all", "0", "1"][(self.producer.acks as i16 + 1) as usize],
            idempotent: self.producer.enable_idempotence,
            transactional: self.is_transactional,
        }
    }
}

impl Reading {
    fn at_most(&mut self, most: u64, given: u64, what: &str) -> u64 {
        if given > most {
            self.notes.push(format!("{given} {what} are scaled to {most} to keep the runs quick"));
        }
        given.min(most)
    }
}

pub(super) fn put(table: &mut Table, key: &str, value: impl ToString) {
    table.insert(key.to_owned(), value.to_string());
}

/// Without the keys that shape the cluster and the topic.
fn own_table(reading: &Reading) -> Table {
    let own = reading.values.iter().filter(|(key, _)| ![PARTITIONS, REPLICAS, "process.roles"].contains(key));
    own.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// No file says when an app commits by itself, so it is taken to do it right.
fn commit_style(consumer: &mut Reading) -> &'static str {
    let (style, note) = match (consumer.values.get("enable.auto.commit"), consumer.used(OFFSET_STORE)) {
        (Some("false"), _) => ("after", "the app is taken to commit after it has processed each poll"),
        _ if consumer.dialect == Some(Dialect::Java) => {
            ("auto", "the app is taken to process each poll before the next")
        }
        (_, Some("false")) => ("auto", "the app is taken to store each offset after it has processed the record"),
        _ => ("background", "librdkafka commits in the background whatever it has handed to the app"),
    };
    consumer.notes.push(note.to_owned());
    style
}

fn typed(readings: &[Reading; 4]) -> Result<(NodeSettings, ProducerSettings, ConsumerSettings), SettingsError> {
    let [server, _, producer, consumer] = readings;
    let mut node = NodeSettings::standalone_properties();
    node.extend(&server.values);
    node.set("the lab", "process.roles", "broker,controller");
    let client = |reading: &Reading| -> Properties {
        let mut properties = reading.values.clone();
        properties.set("the lab", "bootstrap.servers", "unused:0");
        properties.set("the lab", "group.id", CONSUMER);
        properties
    };
    Ok((
        NodeSettings::from_properties(&node)?.0,
        ProducerSettings::from_properties(&client(producer))?.0,
        ConsumerSettings::from_properties(&client(consumer))?.0,
    ))
}
