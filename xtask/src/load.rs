//! An idempotent producer and a consumer that keep a topic busy, and the check of what they were told.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use klamm_client::{Admin, Consumer, NewTopic, OffsetSpec, Producer, Record};
use klamm_host::{Host, Task, real};
use klamm_wire::TopicPartition;
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use crate::cluster::Cluster;
use crate::secured::Settings;
use crate::wait_for;

pub const TOPIC: &str = "orders";
pub const PARTITIONS: usize = 3;

/// Each partition has its own writer, so that one which is stuck does not idle the others.
const UNACKNOWLEDGED_PER_PARTITION: usize = 2_000;
const RECORDS_PER_BURST: usize = 20;
const BURST_INTERVAL: Duration = Duration::from_millis(2);
const PATIENCE: Duration = Duration::from_secs(90);

/// Each partition is sent the numbers 0, 1, 2…, so with nothing lost, repeated or reordered a record's number is its
/// offset.
pub struct Load {
    progress: Arc<Progress>,
    writers: Vec<Task>,
    _reader: Task,
    client: Settings,
    host: Host,
    runtime: Runtime,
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
    /// `client` has `bootstrap.servers`, and whatever the cluster asks for. `topic` adds to the topic's settings.
    pub fn start(mut client: Settings, topic: &[(&str, &str)]) -> Result<Self> {
        client.push(("request.timeout.ms", "2000".to_owned()));
        let runtime = real::runtime()?;
        let (host, progress) = (real::host(runtime.handle().clone()), Arc::<Progress>::default());
        let new = NewTopic::new(TOPIC).partitions(PARTITIONS as i32).replication_factor(3);
        let usual = [("min.insync.replicas", "2"), ("internal.segment.bytes", "262144")];
        let new = usual.iter().chain(topic).fold(new, |new, (key, value)| new.set(key, value));
        runtime.block_on(Admin::builder(&host).set_all(client.clone()).build()?.create_topic(new))?;
        let producer = Producer::builder(&host).set_all(client.clone()).set("enable.idempotence", "true").build()?;
        let writer = |index| progress.watch(&host, write(host.clone(), producer.clone(), index, progress.clone()));
        let (writers, _reader) = ((0..PARTITIONS).map(writer).collect(), start_reader(&host, &client, &progress)?);
        Ok(Self { progress, writers, _reader, client, host, runtime })
    }

    /// Returns once every partition has acknowledged records that were not yet sent at the call.
    pub fn wait_for_new_writes(&self, cluster: &mut Cluster, when: &str) -> Result<()> {
        let sent = self.progress.acknowledged.lock().map(|count| count + UNACKNOWLEDGED_PER_PARTITION as i64);
        self.progress.wait(cluster, &format!("writes {when}"), || {
            self.progress.acknowledged.lock().iter().zip(sent).all(|(now, sent)| *now > sent)
        })
    }

    /// Stops writing, and gives the number of records. The consumer that ran all along must have read exactly what was
    /// acknowledged, and so must a new one, from where retention has `trimmed` the log to.
    pub fn finish(
        self,
        cluster: &mut Cluster,
        trimmed: impl FnOnce(&Admin) -> Result<[i64; PARTITIONS]>,
    ) -> Result<i64> {
        self.progress.is_ending.store(true, Ordering::SeqCst);
        self.progress.wait(cluster, "the last writes", || self.writers.iter().all(Task::is_finished))?;
        let (acknowledged, admin) =
            (*self.progress.acknowledged.lock(), Admin::builder(&self.host).set_all(self.client.clone()).build()?);
        let afresh = Arc::new(Progress { read: Mutex::new(trimmed(&admin)?), ..Progress::default() });
        let _reader = start_reader(&self.host, &self.client, &afresh)?;
        for progress in [&self.progress, &afresh] {
            let what = format!("a consumer to read {acknowledged:?} records");
            progress.wait(cluster, &what, || *progress.read.lock() == acknowledged)?;
        }
        let ends = self.runtime.block_on(offsets(&admin, OffsetSpec::Latest))?;
        ensure!(ends == acknowledged, "the logs end at {ends:?}, and {acknowledged:?} records were acknowledged");
        Ok(acknowledged.iter().sum())
    }
}

pub async fn offsets(admin: &Admin, spec: OffsetSpec) -> Result<[i64; PARTITIONS]> {
    let listed = admin.list_offsets(partitions(), spec).await?;
    Vec::from_iter(listed.values().map(|it| it.offset.0)).try_into().map_err(|_| anyhow!("a partition is missing"))
}

impl Progress {
    fn watch(self: &Arc<Self>, host: &Host, work: impl Future<Output = Result<()>> + Send + 'static) -> Task {
        let progress = self.clone();
        host.spawn(async move {
            if let Err(error) = work.await {
                progress.fault.lock().get_or_insert(format!("{error:#}"));
            }
        })
    }

    /// Fails as soon as a promise is broken, or a node exits by itself.
    fn wait(&self, cluster: &mut Cluster, what: &str, holds: impl Fn() -> bool) -> Result<()> {
        wait_for(what, PATIENCE, || {
            cluster.require_no_crash()?;
            let has_come = holds();
            self.fault.lock().clone().map_or(Ok(has_come.then_some(())), |fault| Err(anyhow!(fault)))
        })
    }
}

fn partitions() -> impl Iterator<Item = TopicPartition> {
    (0..PARTITIONS as i32).map(|index| TopicPartition::new(TOPIC, index))
}

fn value(partition: usize, number: i64) -> String {
    format!("{partition}-{number:.<60}")
}

async fn write(host: Host, producer: Producer, index: usize, progress: Arc<Progress>) -> Result<()> {
    let (mut deliveries, mut next) = (VecDeque::new(), 0);
    loop {
        let is_ending = progress.is_ending.load(Ordering::SeqCst);
        let may_stay = if is_ending { 0 } else { UNACKNOWLEDGED_PER_PARTITION - RECORDS_PER_BURST };
        for (number, delivery) in deliveries.drain(..deliveries.len().saturating_sub(may_stay)) {
            let receipt: klamm_client::Receipt = delivery.await?;
            let offset = receipt.offset.map(|offset| offset.0);
            ensure!(offset == Some(number), "record {number} of partition {index} was put at {offset:?}");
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

fn start_reader(host: &Host, client: &Settings, progress: &Arc<Progress>) -> Result<Task> {
    let consumer = Consumer::builder(host).set_all(client.clone()).set("auto.offset.reset", "earliest").build()?;
    Ok(progress.watch(host, read(consumer, progress.clone())))
}

async fn read(mut consumer: Consumer, progress: Arc<Progress>) -> Result<()> {
    consumer.assign(partitions())?;
    loop {
        for record in consumer.poll(Duration::from_secs(1)).await? {
            let index = record.partition.index as usize;
            let next = &mut progress.read.lock()[index];
            let is_due = record.offset.0 == *next && record.value.as_deref() == Some(value(index, *next).as_bytes());
            ensure!(is_due, "read {record:?} in place of record {next}");
            *next += 1;
        }
    }
}
