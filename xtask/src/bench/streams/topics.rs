//! A workload's topics: writing the inputs, reading the output, and clearing up between passes.

use std::time::Duration;

use anyhow::{Result, ensure};
use klamm_client::{Admin, Consumer, Host, NewTopic, OffsetSpec, Producer, Record, Timestamp, TopicPartition};

use super::workload::{APPLICATION, CHANGELOG, Digest, Output, Topology, Workload};

const PARTITIONS: i32 = 4;
const INPUTS: [&str; 3] = ["left", "right", CHANGELOG];
const OUTPUT: &str = "out";

pub struct Topics {
    pub bootstrap: String,
    host: Host,
    admin: Admin,
}

impl Topics {
    pub fn new(host: Host, bootstrap: String) -> Result<Self> {
        Ok(Self { admin: Admin::builder(&host).set("bootstrap.servers", &bootstrap).build()?, host, bootstrap })
    }

    /// Replaces the inputs of the last workload.
    pub async fn fill(&self, workload: Workload, origin_ms: u64) -> Result<()> {
        self.delete_all_but(&[]).await?;
        for topic in INPUTS.into_iter().filter(|topic| *topic != CHANGELOG || workload.topology == Topology::LookUp) {
            self.create(topic, PARTITIONS).await?;
        }
        let builder = Producer::builder(&self.host).set("bootstrap.servers", &self.bootstrap);
        let producer = builder.set("linger.ms", 100).build()?;
        for input in workload.inputs(origin_ms) {
            let time = Timestamp(input.time_ms.cast_signed());
            // A record that got lost would show in the output.
            drop(producer.send(Record::new(input.topic).key(&input.key).value(&input.value).timestamp(time)).await?);
        }
        producer.close().await;
        Ok(())
    }

    /// Takes away what the last pass left, so that the next one starts from the first record.
    pub async fn reset(&self) -> Result<()> {
        self.delete_all_but(&INPUTS).await?;
        if self.admin.list_groups().await?.iter().any(|group| group.id == APPLICATION) {
            self.admin.delete_group(APPLICATION).await?;
        }
        self.create(OUTPUT, PARTITIONS).await
    }

    pub async fn output(&self, workload: &Workload) -> Result<Digest> {
        let builder = Consumer::builder(&self.host).set("bootstrap.servers", &self.bootstrap);
        let mut consumer = builder.set("auto.offset.reset", "earliest").set("max.poll.records", 10_000).build()?;
        consumer.assign((0..PARTITIONS).map(|index| TopicPartition::new(OUTPUT, index)))?;
        let ends = consumer.list_offsets(consumer.assignment(), OffsetSpec::Latest).await?;
        let mut unread: i64 = ends.values().map(|end| end.offset.0).sum();
        let mut output = Output::new(workload);
        while unread > 0 {
            let records = consumer.poll(Duration::from_secs(30)).await?.records;
            ensure!(!records.is_empty(), "{unread} records of the output cannot be read");
            unread -= records.len() as i64;
            for record in &records {
                output.add(record.key.as_deref().unwrap_or_default(), record.value.as_deref().unwrap_or_default());
            }
        }
        Ok(output.digest())
    }

    pub async fn create(&self, topic: &str, partitions: i32) -> Result<()> {
        self.admin.create_topic(NewTopic::new(topic).partitions(partitions)).await?;
        Ok(())
    }

    pub async fn delete_all_but(&self, kept: &[&str]) -> Result<()> {
        for topic in self.admin.list_topics().await? {
            if !topic.as_str().starts_with("__") && !kept.contains(&topic.as_str()) {
                self.admin.delete_topic(topic.as_str()).await?;
            }
        }
        Ok(())
    }
}
