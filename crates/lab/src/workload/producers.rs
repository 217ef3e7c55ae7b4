//! Simulated producers. Each numbers its records from 0: the key is `7` and the value `NAME 7`.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use klamm_client::{Error, Producer, Record};
use klamm_host::{Host, Latest, Task};
use klamm_wire::{TopicName, TopicPartition};

use super::action::Destination;
use super::{ClientKind, ClientPlan, DEFAULT_PRODUCER};
use crate::Cluster;
use crate::action::missing;
use crate::cluster::Awaited;
use crate::{LabError, limits, settings};

pub(super) struct Running {
    steady: Option<(TopicName, u32)>,
    sender: Sender,
    task: Option<Task>,
}

#[derive(Clone, Default)]
pub(super) struct Tally {
    numbered: u64,
    unanswered: u64,
    pub acknowledged: u64,
    pub failed: u64,
    /// If the latest record to be settled failed: Kafka's name for the error, or else a description.
    pub latest_error: Option<String>,
}

#[derive(Clone)]
struct Sender {
    name: Arc<str>,
    host: Host,
    producer: Producer,
    tally: Arc<Latest<Tally>>,
    /// By all the cluster's producers.
    sent: Arc<AtomicU64>,
}

impl Running {
    pub fn tally(&self) -> Tally {
        self.sender.tally.get()
    }
}

impl Sender {
    /// Queues the next record. The future is of its fate, which is tallied whether or not anyone waits for it.
    async fn send(&self, to: &Destination) -> Result<impl Future<Output = Result<(), Error>> + use<>, Error> {
        self.sent.fetch_add(1, Relaxed);
        let number = self.tally.update(|tally| {
            tally.numbered += 1;
            tally.numbered - 1
        });
        let (key, value) = (number.to_string(), format!("{} {number}", self.name));
        let record = to.partition.into_iter().fold(Record::new(&to.topic).key(&key).value(&value), Record::partition);
        let queued = self.producer.send(record).await;
        let delivery = queued.inspect_err(|error| self.tally.update(|tally| tally.fail(error)))?;
        self.tally.update(|tally| tally.unanswered += 1);
        let (tally, (tell, fate)) = (Arc::clone(&self.tally), tokio::sync::oneshot::channel());
        let settle = async move {
            let outcome = delivery.await.map(drop);
            tally.update(|tally| {
                tally.unanswered -= 1;
                match &outcome {
                    Ok(()) => (tally.acknowledged, tally.latest_error) = (tally.acknowledged + 1, None),
                    Err(error) => tally.fail(error),
                }
            });
            let _ = tell.send(outcome);
        };
        self.host.spawn(settle).detach();
        Ok(async { fate.await.expect("the task ends only with its process, and so with whoever waits") })
    }

    async fn send_steadily(self, topic: TopicName, rate: u32) {
        let (to, mut next) = (Destination { topic, partition: None }, self.host.now());
        while self.sent.load(Relaxed) < limits::RECORDS {
            drop(self.send(&to).await);
            next = self.host.now().max(next + Duration::from_secs(1) / rate);
            self.host.sleep_until(next).await;
        }
    }

    async fn send_and_wait(self, records: u32, to: Destination) -> String {
        let (mut fates, mut error, mut acknowledged) = (Vec::new(), None, 0);
        while fates.len() < records as usize && error.is_none() {
            match self.send(&to).await {
                Ok(fate) => fates.push(fate),
                Err(refusal) => error = Some(refusal),
            }
        }
        for fate in fates {
            match fate.await {
                Ok(()) => acknowledged += 1,
                Err(failure) => error = Some(failure),
            }
        }
        format!(
            "{acknowledged} of {records} acknowledged{}",
            error.map(|error| format!(": {error}")).unwrap_or_default()
        )
    }
}

impl Tally {
    fn fail(&mut self, error: &Error) {
        self.failed += 1;
        self.latest_error = Some(error.code().map_or_else(|| error.to_string(), |code| code.to_string()));
    }
}

impl Cluster {
    /// Starts a producer on a machine of its own.
    pub(super) fn add_producer(&mut self, plan: &ClientPlan) -> Result<(), LabError> {
        let steady = plan.topics().pop().zip(plan.get("rate").and_then(|rate| rate.parse().ok()));
        let (settings, warnings) = settings::producer(&plan.name, &plan.settings(), &self.bootstrap())?;
        self.warnings.extend(warnings);
        let host = self.client_host(&plan.name);
        let producer = Producer::new(&host, settings, self.reporter(&plan.name));
        let sent = Arc::clone(&self.workload.records_sent);
        let sender = Sender { name: plan.name.as_str().into(), host, producer, tally: Arc::default(), sent };
        self.workload.producers.insert(plan.name.clone(), Running { steady, sender, task: None });
        self.start_producer(&plan.name).map(drop)
    }

    /// Whether the producers have sent as many records as they may.
    pub(crate) fn is_out_of_records(&self) -> bool {
        self.workload.records_sent.load(Relaxed) >= limits::RECORDS
    }

    pub(super) fn producer(&self, name: &str) -> Result<&Running, String> {
        missing("producer", name, self.workload.producers.keys().map(String::as_str))
            .map(|()| &self.workload.producers[name])
    }

    fn producer_mut(&mut self, name: &str) -> Result<&mut Running, LabError> {
        self.producer(name).map_err(LabError::Invalid)?;
        Ok(self.workload.producers.get_mut(name).expect("it was just found"))
    }

    pub(super) fn start_producer(&mut self, name: &str) -> Result<Awaited, LabError> {
        let Running { steady, sender, task } = self.producer_mut(name)?;
        let Some((topic, rate)) = steady.clone() else {
            return Ok(Awaited::Nothing(format!("producer {name} has no rate, so it sends only when told to")));
        };
        let told = format!("producer {name} sends {rate} records a second to {topic}");
        task.get_or_insert_with(|| sender.host.spawn(sender.clone().send_steadily(topic, rate)));
        Ok(Awaited::Nothing(told))
    }

    pub(super) fn stop_producer(&mut self, name: &str) -> Result<Awaited, LabError> {
        let Running { sender, task, .. } = self.producer_mut(name)?;
        *task = None;
        let Sender { name, host, tally, .. } = sender.clone();
        Ok(Awaited::Task(host.spawn(async move {
            tally.wait_until(|tally| tally.unanswered == 0).await;
            let Tally { acknowledged, failed, .. } = tally.get();
            Ok(format!("producer {name} has stopped, with {acknowledged} records acknowledged and {failed} failed"))
        })))
    }

    pub(super) fn send(&mut self, records: u32, to: &Destination, from: Option<&str>) -> Result<Awaited, LabError> {
        if self.is_out_of_records() {
            return Err(LabError::Invalid(format!("a lab's producers send at most {} records", limits::RECORDS)));
        }
        // A slip in the name would otherwise create a topic.
        self.survey().named(&TopicPartition::new(to.topic.clone(), to.partition.unwrap_or(0)))?;
        if from.is_none() && !self.workload.producers.contains_key(DEFAULT_PRODUCER) {
            self.add_client(&ClientPlan::new(ClientKind::Producer, DEFAULT_PRODUCER, &[]))?;
        }
        let Running { sender, .. } = self.producer(from.unwrap_or(DEFAULT_PRODUCER)).map_err(LabError::Invalid)?;
        let work = sender.clone().send_and_wait(records, to.clone());
        Ok(Awaited::Task(sender.host.spawn(async { Ok(work.await) })))
    }
}
