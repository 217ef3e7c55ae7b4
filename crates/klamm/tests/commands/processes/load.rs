//! An idempotent producer and a consumer that keep a topic busy, and the check of what they were told.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use klamm_client::{Consumer, NewTopic, Producer, Record};
use klamm_host::{Host, Task};
use klamm_wire::TopicPartition;
use parking_lot::Mutex;

use super::Servers;

pub const TOPIC: &str = "orders";
pub const PARTITIONS: usize = 3;

/// Each partition has its own writer, so that one which is stuck does not idle the others.
const UNACKNOWLEDGED_PER_PARTITION: usize = 2_000;
const RECORDS_PER_BURST: usize = 20;
const BURST_INTERVAL: Duration = Duration::from_millis(2);

/// Each partition is sent the numbers 0, 1, 2…, so with nothing lost, repeated or reordered a record's number is its
/// offset.
pub struct Load {
    progress: Arc<Progress>,
    writers: Vec<Task>,
    _reader: Task,
}

#[derive(Default)]
struct Progress {
    is_ending: AtomicBool,
    acknowledged: Mutex<[i64; PARTITIONS]>,
    read: Mutex<[i64; PARTITIONS]>,
    /// The first promise that was broken.
    fault: Mutex<Option<String>>,
}

impl Load {
    pub fn start(servers: &Servers) -> Self {
        let topic = NewTopic::new(TOPIC).partitions(PARTITIONS as i32).replication_factor(3);
        servers.create(topic.set("min.insync.replicas", "2").set("internal.segment.bytes", "262144"));
        let producer = Producer::builder(&servers.host)
            .set("bootstrap.servers", servers.cluster.bootstrap())
            .set("enable.idempotence", "true")
            .set("request.timeout.ms", "2000")
            .set("delivery.timeout.ms", "600000")
            .build()
            .unwrap();
        let (host, progress) = (&servers.host, Arc::<Progress>::default());
        let writer = |index| progress.watch(host, write(host.clone(), producer.clone(), index, progress.clone()));
        let writers = (0..PARTITIONS).map(writer).collect();
        Self { _reader: start_reader(servers, &progress), writers, progress }
    }

    /// Returns once every partition has acknowledged records that were not yet sent at the call.
    #[track_caller]
    pub fn wait_for_new_writes(&self, servers: &mut Servers, when: &str) {
        let sent = self.progress.acknowledged.lock().map(|count| count + UNACKNOWLEDGED_PER_PARTITION as i64);
        servers.wait_for(&format!("writes {when}"), |_| {
            self.progress.require_no_fault();
            self.progress.acknowledged.lock().iter().zip(sent).all(|(now, sent)| *now > sent).then_some(())
        });
    }

    /// Stops writing. The consumer that ran all along, and a new one, must each read exactly what was acknowledged.
    pub fn finish(self, servers: &mut Servers) {
        self.progress.is_ending.store(true, Ordering::SeqCst);
        self.writers.into_iter().for_each(|writer| servers.run(writer));
        let acknowledged = *self.progress.acknowledged.lock();
        let afresh = Arc::default();
        let _reader = start_reader(servers, &afresh);
        for progress in [&self.progress, &afresh] {
            servers.wait_for(&format!("a consumer to read {acknowledged:?} records"), |_| {
                progress.require_no_fault();
                (*progress.read.lock() == acknowledged).then_some(())
            });
        }
        let ends = servers.run(servers.admin().list_offsets(partitions(), klamm_client::OffsetSpec::Latest)).unwrap();
        assert_eq!(ends.values().map(|end| end.offset.0).collect::<Vec<_>>(), acknowledged);
    }
}

impl Progress {
    fn watch(self: &Arc<Self>, host: &Host, work: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> Task {
        let progress = self.clone();
        host.spawn(async move {
            if let Err(error) = work.await {
                progress.fault.lock().get_or_insert(format!("{error:#}"));
            }
        })
    }

    fn require_no_fault(&self) {
        assert_eq!(*self.fault.lock(), None);
    }
}

fn partitions() -> impl Iterator<Item = TopicPartition> {
    (0..PARTITIONS as i32).map(|index| TopicPartition::new(TOPIC, index))
}

fn value(partition: usize, number: i64) -> String {
    format!("{partition}-{number:.<60}")
}

async fn write(host: Host, producer: Producer, index: usize, progress: Arc<Progress>) -> anyhow::Result<()> {
    let (mut deliveries, mut next) = (VecDeque::new(), 0);
    loop {
        let is_ending = progress.is_ending.load(Ordering::SeqCst);
        let may_stay = if is_ending { 0 } else { UNACKNOWLEDGED_PER_PARTITION - RECORDS_PER_BURST };
        for (number, delivery) in deliveries.drain(..deliveries.len().saturating_sub(may_stay)) {
            let receipt: klamm_client::Receipt = delivery.await?;
            let offset = receipt.offset.map(|offset| offset.0);
            anyhow::ensure!(offset == Some(number), "record {number} of partition {index} was put at {offset:?}");
            progress.acknowledged.lock()[index] = number + 1;
        }
        if is_ending {
            return Ok(());
        }
        for _ in 0..RECORDS_PER_BURST {
            let value = value(index, next);
            deliveries
                .push_back((next, producer.send(Record::new(TOPIC).partition(index as i32).value(&value)).await?));
            next += 1;
        }
        host.sleep(BURST_INTERVAL).await;
    }
}

fn start_reader(servers: &Servers, progress: &Arc<Progress>) -> Task {
    let consumer = Consumer::builder(&servers.host)
        .set("bootstrap.servers", servers.cluster.bootstrap())
        .set("auto.offset.reset", "earliest")
        .set("request.timeout.ms", "2000")
        .build()
        .unwrap();
    progress.watch(&servers.host, read(consumer, progress.clone()))
}

async fn read(mut consumer: Consumer, progress: Arc<Progress>) -> anyhow::Result<()> {
    consumer.assign(partitions())?;
    loop {
        for record in consumer.poll(Duration::from_secs(1)).await? {
            let index = record.partition.index as usize;
            let next = &mut progress.read.lock()[index];
            let is_due = record.offset.0 == *next && record.value.as_deref() == Some(value(index, *next).as_bytes());
            anyhow::ensure!(is_due, "read {record:?} in place of record {next}");
            *next += 1;
        }
    }
}
