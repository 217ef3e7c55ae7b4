//! Work for the coordinators and the listeners: numbered transactions, a group that reads them, and clients that come
//! and go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use klamm_client::{Admin, Consumer, ErrorKind, Host, NewTopic, Offset, Producer, Record};
use klamm_host::{Task, real};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use xtask::secured::Settings;
use xtask::wait_for;

const TOPIC: &str = "ledger";
const PAUSE: Duration = Duration::from_millis(50);

pub struct Ledger {
    shared: Arc<Shared>,
    writer: Task,
    _others: [Task; 2],
    _runtime: Runtime,
}

struct Shared {
    host: Host,
    client: Settings,
    committed: AtomicU64,
    read: AtomicU64,
    is_ending: AtomicBool,
    fault: Mutex<Option<String>>,
}

impl Ledger {
    pub fn start(client: Settings) -> Result<Self> {
        let _runtime = real::runtime()?;
        let host = real::host(_runtime.handle().clone());
        let topic = NewTopic::new(TOPIC).replication_factor(3).set("min.insync.replicas", 2);
        _runtime.block_on(Admin::builder(&host).set_all(client.clone()).build()?.create_topic(topic))?;
        let (committed, read, is_ending, fault) = Default::default();
        let shared = Arc::new(Shared { host, client, committed, read, is_ending, fault });
        let _others = [shared.watch(shared.clone().read()), shared.watch(shared.clone().come_and_go())];
        Ok(Self { writer: shared.watch(shared.clone().write()), shared, _others, _runtime })
    }

    pub fn check(&self) -> Result<()> {
        self.shared.fault.lock().clone().map_or(Ok(()), |fault| Err(anyhow!(fault)))
    }

    /// Gives the number of transactions, once all have been read.
    pub fn finish(self) -> Result<u64> {
        self.shared.is_ending.store(true, SeqCst);
        wait_for("the group to read every transaction", Duration::from_secs(90), || {
            let (has_ended, committed) = (self.writer.is_finished(), self.shared.committed.load(SeqCst));
            self.check().map(|()| (has_ended && self.shared.read.load(SeqCst) == committed).then_some(committed))
        })
    }
}

impl Shared {
    fn watch(self: &Arc<Self>, work: impl Future<Output = Result<()>> + Send + 'static) -> Task {
        let shared = self.clone();
        self.host.spawn(async move {
            if let Err(error) = work.await {
                shared.fault.lock().get_or_insert(format!("{error:#}"));
            }
        })
    }

    /// Every tenth is aborted on purpose, and its number used again.
    async fn write(self: Arc<Self>) -> Result<()> {
        let producer =
            Producer::builder(&self.host).set_all(self.client.clone()).set("transactional.id", TOPIC).build()?;
        producer.init_transactions().await?;
        for attempt in (0u64..).take_while(|_| !self.is_ending.load(SeqCst)) {
            producer.begin_transaction()?;
            producer.send(Record::new(TOPIC).value(&self.committed.load(SeqCst).to_be_bytes())).await?.await?;
            match if attempt % 10 == 0 { None } else { Some(producer.commit_transaction().await) } {
                Some(Ok(())) => drop(self.committed.fetch_add(1, SeqCst)),
                Some(Err(error)) if *error.kind() != ErrorKind::MustAbort => return Err(error.into()),
                _ => producer.abort_transaction().await?,
            }
            self.host.sleep(PAUSE).await;
        }
        Ok(())
    }

    async fn read(self: Arc<Self>) -> Result<()> {
        let settings = [("group.id", TOPIC), ("isolation.level", "read_committed"), ("auto.offset.reset", "earliest")];
        let consumer = Consumer::builder(&self.host).set_all(self.client.clone()).set_all(settings);
        let (mut consumer, mut last) = (consumer.set("auto.commit.interval.ms", 100).build()?, Offset::NONE);
        consumer.subscribe([TOPIC])?;
        loop {
            // After a rebalance, a group reads again from its last commit.
            for record in consumer.poll(Duration::from_secs(1)).await? {
                if record.offset > last {
                    let due = self.read.fetch_add(1, SeqCst);
                    ensure!(record.value.as_deref() == Some(&due.to_be_bytes()), "read {record:?} in place of {due}");
                    last = record.offset;
                }
            }
        }
    }

    async fn come_and_go(self: Arc<Self>) -> Result<()> {
        loop {
            Admin::builder(&self.host).set_all(self.client.clone()).build()?.describe_topic(TOPIC).await?;
            self.host.sleep(10 * PAUSE).await;
        }
    }
}
