//! Running a topology in a test, with no broker.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, ConsumedRecord, Offset, Timestamp, TopicId, TopicName, TopicPartition};
use klamm_events::{Reporter, TaskId};

use crate::serdes::{Field, Part};
use crate::store::{Memory, Store};
use crate::task::{Clock, Pause, Plan, Policy, Task};
use crate::topology::TopicKind;
use crate::{Error, ErrorKind, Record, Serde, Topology};

/// How many records one input may cause to be read again, so that a loop in the topology ends the test.
const MAX_FED_BACK: usize = 1_000_000;

/// Runs a topology as if every topic had one partition. Each input is processed to the end, through every repartition
/// topic, and committed before the call returns.
pub struct TestDriver {
    plan: Arc<Plan>,
    tasks: Vec<Task>,
    wall_time: Timestamp,
    ends: BTreeMap<TopicName, Offset>,
    unprocessed: VecDeque<ConsumedRecord>,
    outputs: BTreeMap<TopicName, Vec<ConsumedRecord>>,
}

impl TestDriver {
    /// With the default settings, under the application id `test`. The wall clock starts at 0.
    pub fn new(topology: &Topology) -> Result<Self, Error> {
        Self::with_policy(topology, "test", Policy::default())
    }

    pub(crate) fn with_policy(topology: &Topology, application: &str, policy: Policy) -> Result<Self, Error> {
        let policy = Policy { idle_ms: None, ..policy };
        let plan = Arc::new(Plan::new(topology.clone(), application, policy, Reporter::default()));
        let open = |store: usize| Store::new(&plan.graph().stores[store], 0, Box::<Memory>::default());
        for store in (0..plan.globals.len()).filter(|&store| plan.graph().stores[store].global.is_some()) {
            *plan.globals[store].write() = Some(open(store));
        }
        let tasks = (0..).zip(&topology.0.subtopologies).map(|(subtopology, part)| {
            let stores = part.stores.iter().map(|&store| (store, open(store.0))).collect();
            let mut task = Task::new(plan.clone(), TaskId { subtopology, partition: 0 }, stores, |_| 1);
            task.start([], Timestamp(0)).map(|()| task)
        });
        let tasks = tasks.collect::<Result<_, _>>()?;
        let (ends, unprocessed, outputs) = Default::default();
        Ok(Self { plan, tasks, wall_time: Timestamp(0), ends, unprocessed, outputs })
    }

    /// Writes a record to a topic that the topology reads.
    pub fn pipe<K, V>(
        &mut self,
        topic: &str,
        serdes: (&Serde<K>, &Serde<V>),
        record: Record<K, V>,
    ) -> Result<(), Error> {
        fn write<T>(serde: &Serde<T>, field: Field<'_>, value: &T) -> Result<Option<Bytes>, Error> {
            let mut bytes = Vec::new();
            Ok(serde.write(field, value, &mut bytes)?.then(|| bytes.into()))
        }
        let topic = TopicName::from(topic);
        if !self.is_read(&topic) {
            return Err(Error::new(ErrorKind::InvalidUse, format_args!("the topology does not read {topic}")));
        }
        let key = write(serdes.0, Field { topic: &topic, part: Part::Key }, &record.key)?;
        let value = write(serdes.1, Field { topic: &topic, part: Part::Value }, &record.value)?;
        let record = self.append(topic, record.with_key(key).with_value(value));
        self.unprocessed.push_back(record);
        self.settle()
    }

    /// Takes what the topology has written to a topic since the last call.
    pub fn take<K, V>(&mut self, topic: &str, serdes: (&Serde<K>, &Serde<V>)) -> Result<Vec<Record<K, V>>, Error> {
        let Some(topic) = self.plan.names.iter().find(|name| name.as_str() == topic) else {
            return Err(Error::new(ErrorKind::InvalidUse, format_args!("the topology has no topic {topic}")));
        };
        let read = |raw: ConsumedRecord| {
            let key = serdes.0.read(Field { topic, part: Part::Key }, raw.key.as_ref())?;
            let value = serdes.1.read(Field { topic, part: Part::Value }, raw.value.as_ref())?;
            Ok(Record { key, value, timestamp: raw.timestamp, headers: raw.headers })
        };
        self.outputs.remove(topic).unwrap_or_default().into_iter().map(read).collect()
    }

    /// Moves the wall clock, and punctuates by it.
    pub fn advance_wall_clock(&mut self, by: Duration) -> Result<(), Error> {
        self.wall_time.0 = self.wall_time.0.saturating_add(i64::try_from(by.as_millis()).unwrap_or(i64::MAX));
        for task in 0..self.tasks.len() {
            let punctuated = self.tasks[task].punctuate(Clock::Wall, self.wall_time);
            self.commit(task, punctuated)?;
        }
        self.settle()
    }

    /// How many records were left out, as too late or for a null key or value.
    pub fn dropped(&self) -> u64 {
        self.tasks.iter().map(|task| task.state.counts.dropped).sum()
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

    fn append(&mut self, topic: TopicName, record: Record<Option<Bytes>, Option<Bytes>>) -> ConsumedRecord {
        let end = self.ends.entry(topic.clone()).or_insert(Offset(0));
        let offset = std::mem::replace(end, end.next());
        let mut raw = ConsumedRecord::new(TopicPartition::new(topic, 0), offset, record.timestamp);
        (raw.key, raw.value, raw.headers) = (record.key, record.value, record.headers);
        raw
    }

    fn settle(&mut self) -> Result<(), Error> {
        for _ in 0..MAX_FED_BACK {
            let Some(record) = self.unprocessed.pop_front() else { return Ok(()) };
            if let Some(store) = self.global_copy(&record.partition.topic) {
                self.plan.globals[store].write().as_mut().map_or(Ok(()), |store| store.restore(&record))?;
            } else if let Some((task, input)) = self.input(&record.partition.topic) {
                self.tasks[task].inputs[input].queue.push_back(record);
                let stepped = self.tasks[task].step(self.wall_time).and_then(|pause| match pause {
                    Some(Pause::Errand(_)) => Err(Error::new(ErrorKind::InvalidUse, "a serde needs the network")),
                    _ => Ok(()),
                });
                self.commit(task, stepped)?;
            }
        }
        Err(Error::new(ErrorKind::InvalidUse, format_args!("the topology read its own output {MAX_FED_BACK} times")))
    }

    fn commit(&mut self, task: usize, worked: Result<(), Error>) -> Result<(), Error> {
        let worked = worked.and_then(|()| self.tasks[task].flush());
        let mut outbox = std::mem::take(&mut self.tasks[task].state.outbox);
        for outgoing in std::mem::take(&mut outbox.records) {
            let [key, value] = [&outgoing.key, &outgoing.value].map(|it| outbox.slice(it).map(Bytes::copy_from_slice));
            let (timestamp, headers) = (outgoing.timestamp, outgoing.headers);
            let record = self.append(self.plan.name(outgoing.topic).clone(), Record { key, value, timestamp, headers });
            if self.is_read(&record.partition.topic) {
                self.unprocessed.push_back(record.clone());
            }
            self.outputs.entry(record.partition.topic.clone()).or_default().push(record);
        }
        worked?;
        self.tasks[task].state.stores.iter_mut().flatten().try_for_each(|it| it.commit(TopicId::default(), Vec::new()))
    }
}

impl std::fmt::Debug for TestDriver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TestDriver").finish_non_exhaustive()
    }
}
