//! A simulated cluster or an outside one, and the steps that many tests share.

use std::time::Duration;

use klamm_client::{
    Admin, Builder, ConsumedRecord, Consumer, Host, NewTopic, Producer, Rebalance, Receipt, Record, TopicPartition,
};
use tokio::runtime::Runtime;

use crate::harness::{Lab, Topology};

const OUTSIDE: &str = "KLAMM_TEST_BOOTSTRAP";
/// The `transaction.version` that the outside cluster has, if it is not 2.
const OUTSIDE_VERSION: &str = "KLAMM_TEST_TRANSACTION_VERSION";
const PATIENCE: Duration = Duration::from_secs(120);
pub const MOMENT: Duration = Duration::from_millis(100);

pub struct Venue {
    pub host: Host,
    pub transaction_version: i16,
    bootstrap: String,
    /// Keeps one test's topics and groups apart from another's.
    suffix: String,
    world: World,
}

enum World {
    Simulated(Box<Lab>),
    Outside(Runtime),
}

impl Venue {
    pub fn new() -> Self {
        let (host, bootstrap, world) = match std::env::var(OUTSIDE) {
            Ok(bootstrap) => {
                let runtime = klamm_host::real::runtime().unwrap();
                (runtime.block_on(async { klamm_client::tokio_host() }), bootstrap, World::Outside(runtime))
            }
            Err(_) => {
                let lab = Lab::with(Topology { controllers: 1, ..Topology::default() });
                (lab.host("app"), lab.address(1).to_string(), World::Simulated(Box::new(lab)))
            }
        };
        Self { suffix: format!("{:08x}", host.random() >> 32), host, transaction_version: 2, bootstrap, world }
    }

    /// One for each version of transactions that can be had.
    pub fn for_transactions() -> impl Iterator<Item = Self> {
        let versions = match std::env::var(OUTSIDE) {
            Ok(_) => vec![std::env::var(OUTSIDE_VERSION).map_or(2, |version| version.parse().unwrap())],
            Err(_) => vec![2, 1],
        };
        versions.into_iter().map(|transaction_version| Self { transaction_version, ..Self::new() })
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let work = async { self.host.timeout(PATIENCE, work).await.expect("the test took too long") };
        match &self.world {
            World::Simulated(lab) => lab.run(work),
            World::Outside(runtime) => runtime.block_on(work),
        }
    }

    pub fn name(&self, stem: &str) -> String {
        format!("{stem}-{}", self.suffix)
    }

    pub fn admin(&self) -> Admin {
        self.settings(Admin::builder(&self.host), &[]).build().unwrap()
    }

    pub fn producer(&self, settings: &[(&str, &str)]) -> Producer {
        let producer = self.settings(Producer::builder(&self.host), settings).build().unwrap();
        if self.transaction_version == 1 && matches!(self.world, World::Simulated(_)) {
            producer.keep_to_transaction_version_1();
        }
        producer
    }

    /// It has no group, and starts at the earliest offset.
    pub fn consumer(&self, settings: &[(&str, &str)]) -> Consumer {
        let builder = Consumer::builder(&self.host).set("auto.offset.reset", "earliest").set("fetch.max.wait.ms", 100);
        self.settings(builder, settings).build().unwrap()
    }

    /// A consumer with the `group.id` that [`Self::name`] makes of `group`.
    pub fn member(&self, settings: &[(&str, &str)]) -> Consumer {
        let is_classic = !settings.contains(&("group.protocol", "consumer"));
        let heartbeat = is_classic.then_some(("heartbeat.interval.ms", "200"));
        self.consumer(&[&[("group.id", self.name("group").as_str())], heartbeat.as_slice(), settings].concat())
    }

    /// Returns its name.
    pub async fn topic(&self, partitions: i32, settings: &[(&str, &str)]) -> String {
        let name = self.name("topic");
        let topic = settings.iter().fold(NewTopic::new(&name), |topic, (key, value)| topic.set(key, value));
        self.admin().create_topic(topic.partitions(partitions)).await.unwrap();
        name
    }

    /// A topic whose one partition holds the numbers below `count`.
    pub async fn filled(&self, count: u32) -> TopicPartition {
        let partition = TopicPartition::new(&*self.topic(1, &[]).await, 0);
        write(&self.producer(&[]), &partition, 0..count).await;
        partition
    }

    fn settings<Client>(&self, builder: Builder<Client>, settings: &[(&str, &str)]) -> Builder<Client> {
        builder.set("bootstrap.servers", &self.bootstrap).set_all(settings.iter().copied())
    }
}

/// Sends these numbers as values, and waits until all are acknowledged.
pub async fn write(producer: &Producer, to: &TopicPartition, numbers: impl Iterator<Item = u32>) -> Vec<Receipt> {
    let mut deliveries = Vec::new();
    for number in numbers {
        let value = number.to_string();
        deliveries.push(producer.send(Record::new(&to.topic).partition(to.index).value(&value)).await.unwrap());
    }
    futures_util::future::try_join_all(deliveries).await.unwrap()
}

/// Polls until there are at least `count` records.
pub async fn read(consumer: &mut Consumer, count: usize) -> Vec<ConsumedRecord> {
    let mut records = Vec::new();
    while records.len() < count {
        records.extend(consumer.poll(MOMENT).await.unwrap());
    }
    records
}

pub fn numbers(records: &[ConsumedRecord]) -> Vec<u32> {
    records.iter().map(|record| str::from_utf8(record.value.as_ref().unwrap()).unwrap().parse().unwrap()).collect()
}

/// Polls until the next rebalance, before which there must be no record.
pub async fn rebalance(consumer: &mut Consumer) -> Rebalance {
    loop {
        let polled = consumer.poll(MOMENT).await.unwrap();
        assert_eq!(polled.records, []);
        if let Some(rebalance) = polled.rebalance {
            return rebalance;
        }
    }
}

/// Polls all members until they have these numbers of partitions, in any order. Returns what they read meanwhile.
pub async fn settle(members: &mut [&mut Consumer], shares: &[usize]) -> Vec<ConsumedRecord> {
    let mut records = Vec::new();
    loop {
        for member in &mut *members {
            records.extend(member.poll(MOMENT).await.unwrap());
        }
        let mut actual: Vec<_> = members.iter().map(|member| member.assignment().len()).collect();
        actual.sort();
        if actual == shares {
            return records;
        }
    }
}
