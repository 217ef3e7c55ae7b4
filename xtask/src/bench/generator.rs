//! The load generator. It shares its cores with the brokers, so a request costs it one checksum and one write.

use std::ops::Range;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use bytes::BytesMut;
use klamm_wire::Timestamp;
use klamm_wire::batch::{Header, Producer, resequence, sequence_after};
use klamm_wire::messages::ProduceRequest;
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};

use super::admin::Route;
use super::link::{Link, REQUEST_TIMEOUT_MS, encode, only, require_no_error};
use super::workload::Workload;

/// One producer, with its connection to one partition's leader.
pub struct Writer {
    link: Link,
    producer: Producer,
    /// A whole request, in which only the batch's sequence and checksum ever change.
    frame: BytesMut,
    batch: Range<usize>,
    records_per_batch: i32,
    in_flight: usize,
    pub partition: i32,
    pub acknowledged_records: i64,
}

impl Writer {
    /// Connects and writes one batch. Trying again with the same `producer` cannot write it twice.
    pub fn open(workload: &Workload, route: &Route, producer: Producer) -> Result<Self> {
        let now = Timestamp(SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?);
        let batch = workload.batch(producer, now).freeze();
        let partition = PartitionProduceData { index: route.index, records: Some(batch.clone()), ..Default::default() };
        let topic =
            TopicProduceData { topic_id: route.topic_id, partition_data: vec![partition], ..Default::default() };
        let topic_data = vec![topic];
        let frame =
            encode(&ProduceRequest { acks: -1, timeout_ms: REQUEST_TIMEOUT_MS, topic_data, ..Default::default() })?;
        let start = frame.windows(batch.len()).position(|bytes| bytes == batch).expect("a request holds its batch");
        let mut writer = Self {
            link: Link::open(route.leader_port)?,
            producer,
            frame,
            batch: start..start + batch.len(),
            records_per_batch: Header::parse(&batch)?.record_count(),
            in_flight: workload.in_flight,
            partition: route.index,
            acknowledged_records: 0,
        };
        writer.send()?;
        writer.receive()?;
        Ok(writer)
    }

    /// Sends until `deadline` or `max_bytes`, then waits for every reply. Any error in a reply is a failure.
    fn run(&mut self, deadline: Instant, max_bytes: usize) -> Result<()> {
        let mut waiting = 0;
        for _ in (0..max_bytes / self.batch.len()).take_while(|_| Instant::now() < deadline) {
            self.send()?;
            waiting += 1;
            if waiting == self.in_flight {
                self.receive()?;
                waiting -= 1;
            }
        }
        (0..waiting).try_for_each(|_| self.receive())
    }

    fn send(&mut self) -> Result<()> {
        resequence(&mut self.frame[self.batch.clone()], self.producer);
        self.producer.base_sequence = sequence_after(self.producer.base_sequence, self.records_per_batch);
        self.link.send(&self.frame)
    }

    fn receive(&mut self) -> Result<()> {
        let topic = only(self.link.receive::<ProduceRequest>()?.responses)?;
        require_no_error(only(topic.partition_responses)?.error_code)?;
        self.acknowledged_records += i64::from(self.records_per_batch);
        Ok(())
    }
}

/// Runs each writer on a thread, until `deadline` or its share of `max_bytes`. Returns the records acknowledged.
pub fn drive(writers: &mut [Writer], deadline: Instant, max_bytes: usize) -> Result<i64> {
    let share = max_bytes / writers.len();
    let run = |writer: &mut Writer| {
        let before = writer.acknowledged_records;
        writer.run(deadline, share).with_context(|| format!("writing to partition {}", writer.partition))?;
        Ok(writer.acknowledged_records - before)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = writers.iter_mut().map(|writer| scope.spawn(move || run(writer))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a writer does not panic")).sum()
    })
}
