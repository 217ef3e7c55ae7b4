//! Klamm's own clients on the real host, called from plain tests.

use klamm_client::{Consumer, Delivery, Error, Producer, Receipt, Record};
use klamm_events::Reporter;
use klamm_host::{Host, real};
use klamm_settings::{ConsumerSettings, ProducerSettings, Properties};
use klamm_wire::TopicPartition;
use tokio::runtime::Runtime;

use crate::running::PATIENCE;

pub struct Clients {
    runtime: Runtime,
    pub host: Host,
    bootstrap: String,
}

impl Clients {
    pub fn of(bootstrap: &str) -> Self {
        let runtime = real::runtime().unwrap();
        Self { host: real::host(runtime.handle().clone()), runtime, bootstrap: bootstrap.to_owned() }
    }

    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(self.host.timeout(PATIENCE, work)).expect("the clients get their answers")
    }

    pub fn producer(&self, settings: &[(&str, &str)]) -> Producer {
        let (settings, _) = ProducerSettings::from_properties(&self.properties(settings)).unwrap();
        Producer::new(&self.host, settings, Reporter::default())
    }

    /// Hands a record for partition 0 to the producer, without waiting for the answer.
    pub fn send(&self, producer: &Producer, topic: &str, value: &str) -> Delivery {
        self.finish(producer.send(Record::new(topic).partition(0).value(value))).unwrap()
    }

    pub fn write(&self, producer: &Producer, topic: &str, value: &str) -> Result<Receipt, Error> {
        self.finish(self.send(producer, topic, value))
    }

    /// Reads partition 0 from its start, until it has given at least `count` values.
    pub fn read(&self, topic: &str, count: usize) -> Vec<String> {
        let properties = self.properties(&[("auto.offset.reset", "earliest")]);
        let (settings, _) = ConsumerSettings::from_properties(&properties).unwrap();
        let mut consumer = Consumer::new(&self.host, settings, Reporter::default());
        consumer.assign([TopicPartition::new(topic, 0)]).unwrap();
        let mut values = Vec::new();
        while values.len() < count {
            let records = self.finish(consumer.poll(2 * PATIENCE)).unwrap().records;
            values.extend(records.into_iter().map(|record| String::from_utf8(record.value.unwrap().into()).unwrap()));
        }
        values
    }

    fn properties(&self, settings: &[(&str, &str)]) -> Properties {
        let bootstrap = ("bootstrap.servers", self.bootstrap.as_str());
        Properties::from_pairs("the test", settings.iter().copied().chain([bootstrap]))
    }
}
