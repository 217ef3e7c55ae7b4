//! Running a topology in a test, with no broker.

mod builder;
mod stores;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, ConsumedRecord, Timestamp, TopicId, TopicName};
use klamm_events::TaskId;

pub use builder::TestDriverBuilder;
use topics::Topics;

use crate::serdes::{Field, Part};
use crate::store::{Memory, Store};
use crate::task::{Clock, Pause, Plan, Staged, Task};
use crate::{Error, ErrorKind, Poison, Record, Serde, Topology, Verdict};

/// How many records one call may cause to be read again, so that a loop in the topology ends the test.
const MAX_FED_BACK: usize = 1_000_000;

/// Runs a topology as if every topic had one partition. Each input is processed to the end, through every repartition
/// topic, and committed before the call returns.
///
/// A failure that would stop an instance stops the driver: its topics and stores can still be read, but it takes no
/// more input.
pub struct TestDriver {
    plan: Arc<Plan>,
    tasks: Vec<Task>,
    topics: Topics,
    wall_time: Timestamp,
    fed_back: usize,
    /// The records that global tables left out for their null keys.
    keyless: u64,
    failure: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Commit {
    AfterEach,
    Later,
}

impl TestDriver {
    /// With the default settings, under the application id `test`. The wall clock starts at 0.
    pub fn new(topology: &Topology) -> Result<Self, Error> {
        Self::builder(topology).start()
    }

    /// For other settings, or a handler of poison records.
    pub fn builder(topology: &Topology) -> TestDriverBuilder {
        TestDriverBuilder::new(topology)
    }

    fn start(plan: Plan) -> Result<Self, Error> {
        let plan = Arc::new(plan);
        let open = |store: usize| Store::new(&plan.graph().stores[store], 0, Box::<Memory>::default());
        for store in (0..plan.globals.len()).filter(|&store| plan.graph().stores[store].global.is_some()) {
            *plan.globals[store].write() = Some(open(store));
        }
        let tasks = (0..).zip(&plan.topology.0.subtopologies).map(|(subtopology, part)| {
            let stores = part.stores.iter().map(|&store| (store, open(store.0))).collect();
            let mut task = Task::new(plan.clone(), TaskId { subtopology, partition: 0 }, stores, |_| 1);
            task.start([], Timestamp(0)).map(|()| task)
        });
        let tasks = tasks.collect::<Result<_, _>>()?;
        let topics = Topics::default();
        let mut driver = Self { plan, tasks, topics, wall_time: Timestamp(0), fed_back: 0, keyless: 0, failure: None };
        driver.commit_all()?;
        Ok(driver)
    }

    /// Writes a record to a topic that the topology reads. Every commit empties the cache, so no result is merged.
    pub fn pipe<K, V>(
        &mut self,
        topic: &str,
        serdes: (&Serde<K>, &Serde<V>),
        record: Record<K, V>,
    ) -> Result<(), Error> {
        let (topic, record) = (self.readable(topic)?, to_bytes(topic, serdes, record)?);
        self.run(|driver| {
            driver.topics.feed(topic, record);
            driver.settle(Commit::AfterEach)
        })
    }

    /// Writes records with one commit after them all, so that the cache merges results as in a running instance.
    pub fn pipe_all<K, V>(
        &mut self,
        topic: &str,
        serdes: (&Serde<K>, &Serde<V>),
        records: impl IntoIterator<Item = Record<K, V>>,
    ) -> Result<(), Error> {
        let name = self.readable(topic)?;
        let records: Vec<_> = records.into_iter().map(|it| to_bytes(topic, serdes, it)).collect::<Result<_, _>>()?;
        self.run(|driver| {
            for record in records {
                driver.fed_back = 0;
                driver.topics.feed(name.clone(), record);
                driver.settle(Commit::Later)?;
            }
            driver.commit_all()
        })
    }

    /// Takes what the topology has written to a topic since the last call. Internal topics have their full names.
    pub fn take<K, V>(&mut self, topic: &str, serdes: (&Serde<K>, &Serde<V>)) -> Result<Vec<Record<K, V>>, Error> {
        let Some(topic) = self.plan.names.iter().find(|name| name.as_str() == topic) else {
            return Err(Error::new(ErrorKind::InvalidUse, format_args!("the topology has no topic {topic}")));
        };
        let read = |raw: &ConsumedRecord| {
            let key = serdes.0.read(Field { topic, part: Part::Key }, raw.key.as_ref())?;
            let value = serdes.1.read(Field { topic, part: Part::Value }, raw.value.as_ref())?;
            Ok(Record { key, value, timestamp: raw.timestamp, headers: raw.headers.clone() })
        };
        let outputs = self.topics.outputs(topic);
        let records = outputs.iter().map(read).collect::<Result<_, Error>>()?;
        outputs.clear();
        Ok(records)
    }

    /// Moves the wall clock, and punctuates by it.
    pub fn advance_wall_clock(&mut self, by: Duration) -> Result<(), Error> {
        self.run(|driver| {
            let by = i64::try_from(by.as_millis()).unwrap_or(i64::MAX);
            driver.wall_time.0 = driver.wall_time.0.saturating_add(by);
            for task in 0..driver.tasks.len() {
                let punctuated = driver.tasks[task].punctuate(Clock::Wall, driver.wall_time);
                driver.finish(task, punctuated, Commit::AfterEach)?;
            }
            driver.settle(Commit::AfterEach)
        })
    }

    /// How many records were left out, as too late or for a null key or value.
    pub fn dropped(&self) -> u64 {
        self.keyless + self.tasks.iter().map(|task| task.state.counts.dropped).sum::<u64>()
    }

    fn run(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone().within("the driver has stopped"));
        }
        self.fed_back = 0;
        work(self).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn readable(&self, topic: &str) -> Result<TopicName, Error> {
        let unread = || Error::new(ErrorKind::InvalidUse, format_args!("the topology does not read {topic}"));
        Some(TopicName::from(topic)).filter(|topic| self.is_read(topic)).ok_or_else(unread)
    }

    fn is_read(&self, topic: &TopicName) -> bool {
        self.global_copy(topic).is_some() || self.input(topic).is_some()
    }

    fn input(&self, topic: &TopicName) -> Option<(usize, usize)> {
        let place = |task: &Task| task.inputs.iter().position(|input| input.partition.topic == *topic);
        self.tasks.iter().enumerate().find_map(|(index, task)| Some((index, place(task)?)))
    }

    fn global_copy(&self, topic: &TopicName) -> Option<usize> {
        self.plan.graph().stores.iter().position(|it| it.global.is_some() && self.plan.name(it.changelog) == topic)
    }

    /// Processes until no topic has an unread record.
    fn settle(&mut self, commit: Commit) -> Result<(), Error> {
        while let Some(record) = self.topics.next_unread() {
            self.fed_back += 1;
            if self.fed_back > MAX_FED_BACK {
                let message = format!("the topology read its own output {MAX_FED_BACK} times");
                return Err(Error::new(ErrorKind::InvalidUse, message));
            }
            if let Some(store) = self.global_copy(&record.partition.topic) {
                self.keyless += u64::from(record.key.is_none());
                self.copy(store, &record)?;
            } else if let Some((task, input)) = self.input(&record.partition.topic) {
                self.tasks[task].inputs[input].queue.push_back(record);
                let stepped = self.tasks[task].step(self.wall_time).and_then(|pause| match pause {
                    Some(Pause::Errand(_)) => Err(needs_network()),
                    _ => Ok(()),
                });
                self.finish(task, stepped, commit)?;
            }
        }
        Ok(())
    }

    fn copy(&self, store: usize, record: &ConsumedRecord) -> Result<(), Error> {
        let spec = &self.plan.graph().stores[store];
        let (Some(check), Some(key)) = (&spec.global, &record.key) else { return Ok(()) };
        match check(&record.partition.topic, key, record.value.as_ref()) {
            Ok(Staged::Ready(())) => self.plan.globals[store].write().as_mut().map_or(Ok(()), |it| it.restore(record)),
            Ok(Staged::Needs(_)) => Err(needs_network()),
            Err(error) => {
                let poison = Poison { error: &error, node: &spec.name, record: Some(record) };
                match (self.plan.policy.handler)(&poison) {
                    Verdict::Continue => Ok(()),
                    Verdict::Fail => Err(error.within(format_args!("global table {} failed", spec.name))),
                }
            }
        }
    }

    /// What one task's cache lets go may fill that of another.
    fn commit_all(&mut self) -> Result<(), Error> {
        loop {
            (0..self.tasks.len()).try_for_each(|task| self.finish(task, Ok(()), Commit::AfterEach))?;
            if !self.topics.has_unread() {
                return Ok(());
            }
            self.settle(Commit::Later)?;
        }
    }

    /// Takes a task's output, also that before a failure, such as its dead letter.
    fn finish(&mut self, task: usize, worked: Result<(), Error>, commit: Commit) -> Result<(), Error> {
        let worked = worked.and_then(|()| if commit == Commit::Later { Ok(()) } else { self.tasks[task].flush() });
        let mut outbox = std::mem::take(&mut self.tasks[task].state.outbox);
        for outgoing in std::mem::take(&mut outbox.records) {
            let [key, value] = [&outgoing.key, &outgoing.value].map(|it| outbox.slice(it).map(Bytes::copy_from_slice));
            let (topic, timestamp) = (self.plan.name(outgoing.topic).clone(), outgoing.timestamp);
            let is_read = self.is_read(&topic);
            self.topics.write(topic, Record { key, value, timestamp, headers: outgoing.headers }, is_read);
        }
        worked?;
        let mut stores = self.tasks[task].state.stores.iter_mut().flatten().filter(|_| commit == Commit::AfterEach);
        stores.try_for_each(|store| store.commit(TopicId::default(), Vec::new()))
    }
}

impl std::fmt::Debug for TestDriver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TestDriver").finish_non_exhaustive()
    }
}

fn needs_network() -> Error {
    Error::new(ErrorKind::InvalidUse, "a serde needs the network; give it a registry in memory")
}

fn to_bytes<K, V>(topic: &str, serdes: (&Serde<K>, &Serde<V>), record: Record<K, V>) -> Result<topics::Raw, Error> {
    let key = write(serdes.0, Field { topic, part: Part::Key }, &record.key)?;
    let value = write(serdes.1, Field { topic, part: Part::Value }, &record.value)?;
    Ok(record.with_key(key).with_value(value))
}

fn write<T>(serde: &Serde<T>, field: Field<'_>, value: &T) -> Result<Option<Bytes>, Error> {
    let mut bytes = Vec::new();
    Ok(serde.write(field, value, &mut bytes)?.then(|| bytes.into()))
}
