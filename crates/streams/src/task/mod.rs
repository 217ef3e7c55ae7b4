//! The core: one sub-topology on one partition number. It is given records and the time, and fills an [`Outbox`].
//!
//! After any error a task is dropped, its stores are rolled back, and a new one starts from the last commit.

mod ends;
mod flow;
mod outbox;
mod plan;
mod progress;
mod timers;

use std::collections::VecDeque;
use std::sync::Arc;

use klamm_client::{ConsumedRecord, Host, Position, Timestamp, TopicPartition};
use klamm_events::{StreamsEvent, TaskCounts, TaskId};

pub(crate) use ends::{Reader, Source, Staged, Timing, Writer};
use flow::Call;
pub(crate) use flow::{Flow, Node, Operator, State};
pub(crate) use outbox::{Outbox, Outgoing, Placement};
pub(crate) use plan::{Plan, Policy};
pub(crate) use timers::{Clock, TimerId};

use crate::Error;
use crate::serdes::{Errand, Part};
use crate::store::Store;
use crate::topology::{NodeId, Role, StoreId, TopicId};

pub(crate) struct Task {
    plan: Arc<Plan>,
    pub state: State,
    pub inputs: Vec<Input>,
    nodes: Vec<Option<Box<dyn Node>>>,
    /// Since when it has waited for an input that has nothing more.
    idle_since: Option<Timestamp>,
}

pub(crate) struct Input {
    pub topic: TopicId,
    pub partition: TopicPartition,
    pub queue: VecDeque<ConsumedRecord>,
    /// Whether the partition has records that are not queued yet, or may have.
    pub has_lag: bool,
    /// Just past the last record that is dealt with.
    pub done: Option<Position>,
    /// How many partitions the topic has, if keys have to be where the partitioner would put them.
    checked_against: Option<i32>,
    node: NodeId,
    source: Box<dyn Source>,
    /// The time of the first queued record, once it is staged.
    head: Option<Timestamp>,
}

/// Why [`Task::step`] did no work.
pub(crate) enum Pause {
    /// It needs a record, or to hear that an input has no lag. With a time, it goes on by then at the latest.
    Input(Option<Timestamp>),
    /// A serde needs this done.
    Errand(Box<dyn FnOnce(&Host) -> Errand + Send>),
}

impl Task {
    /// `partitions` tells how many a source topic has. One that has too few for this task is no input of it.
    pub fn new(
        plan: Arc<Plan>,
        id: TaskId,
        stores: Vec<(StoreId, Store)>,
        partitions: impl Fn(TopicId) -> i32,
    ) -> Self {
        let (graph, part) = (plan.graph(), &plan.topology.0.subtopologies[id.subtopology as usize]);
        let mut nodes: Vec<_> = graph.nodes.iter().map(|_| None).collect();
        let mut inputs = Vec::new();
        for &node in &part.nodes {
            match &graph.nodes[node.0].role {
                Role::Processor(make) | Role::Sink(_, make) => nodes[node.0] = Some(make()),
                Role::Source(topics, make) => {
                    inputs.extend(topics.iter().filter(|&&topic| id.partition < partitions(topic)).map(|&topic| {
                        Input {
                            topic,
                            partition: TopicPartition::new(plan.name(topic).clone(), id.partition),
                            queue: VecDeque::new(),
                            has_lag: true,
                            done: None,
                            checked_against: (!part.stores.is_empty()).then(|| partitions(topic)),
                            node,
                            source: make(),
                            head: None,
                        }
                    }));
                }
            }
        }
        let mut state = State {
            id,
            stores: graph.stores.iter().map(|_| None).collect(),
            registers: graph.registers.iter().map(|register| register.initial).collect(),
            outbox: Outbox::default(),
            timers: timers::Timers::default(),
            stream_time: None,
            wall_time: Timestamp(0),
            origin: None,
            counts: TaskCounts::default(),
        };
        stores.into_iter().for_each(|(id, store)| state.stores[id.0] = Some(store));
        Self { plan, state, inputs, nodes, idle_since: None }
    }

    /// Call once, when the stores are restored, with the notes that were committed for its inputs.
    pub fn start<'a>(&mut self, notes: impl IntoIterator<Item = &'a str>, now: Timestamp) -> Result<(), Error> {
        notes.into_iter().for_each(|note| progress::read(&self.plan, &mut self.state, note));
        self.state.wall_time = now;
        (0..self.nodes.len()).rev().try_for_each(|node| self.call(NodeId(node), Call::Start))
    }

    /// Processes the queued record with the lowest time, and punctuates by stream time.
    pub fn step(&mut self, now: Timestamp) -> Result<Option<Pause>, Error> {
        self.state.wall_time = now;
        for place in 0..self.inputs.len() {
            if let Some(pause) = self.stage(place)? {
                return Ok(Some(pause));
            }
        }
        let heads = self.inputs.iter().enumerate().filter_map(|(place, input)| Some((input.head?, place)));
        let Some((time, place)) = heads.min() else {
            self.idle_since = None;
            return Ok(Some(Pause::Input(None)));
        };
        if let Some(pause) = self.wait_for_empty_inputs(now) {
            return Ok(Some(pause));
        }
        self.state.stream_time = self.state.stream_time.max(Some(time));
        self.deal_with_head(place, |source, flow| source.emit(flow))?;
        self.state.counts.processed += 1;
        self.punctuate(Clock::Stream, self.state.stream_time.unwrap_or(time)).map(|()| None)
    }

    /// Fires the timers of a clock that are due.
    pub fn punctuate(&mut self, clock: Clock, now: Timestamp) -> Result<(), Error> {
        if clock == Clock::Wall {
            self.state.wall_time = now;
        }
        while let Some((node, timer)) = self.state.timers.take_due(clock, now) {
            self.call(node, Call::Punctuate(timer, now))?;
        }
        Ok(())
    }

    /// Empties the caches into the outbox, as is needed before a commit.
    pub fn flush(&mut self) -> Result<(), Error> {
        (0..self.nodes.len()).try_for_each(|node| self.call(NodeId(node), Call::Flush))
    }

    /// To be committed with the position of each input.
    pub fn note(&self) -> String {
        progress::write(&self.plan, &self.state)
    }

    pub fn into_stores(self) -> Vec<(StoreId, Store)> {
        self.state.stores.into_iter().enumerate().filter_map(|(id, store)| Some((StoreId(id), store?))).collect()
    }

    fn call(&mut self, node: NodeId, call: Call<'_>) -> Result<(), Error> {
        Flow { plan: &self.plan, state: &mut self.state, node, nodes: &mut self.nodes }.call(node, call)
    }

    /// Reads the first queued record of an input, and gets rid of poison on the way.
    fn stage(&mut self, place: usize) -> Result<Option<Pause>, Error> {
        loop {
            let input = &mut self.inputs[place];
            let Some(record) = input.queue.front().filter(|_| input.head.is_none()) else { return Ok(None) };
            match input.source.stage(record) {
                Ok(Staged::Ready(time)) => input.head = Some(time),
                Ok(Staged::Needs(errand)) => return Ok(Some(Pause::Errand(errand))),
                Err(error) => self.deal_with_head(place, |_, flow| flow.judge(error))?,
            }
        }
    }

    fn deal_with_head(
        &mut self,
        place: usize,
        deal: impl FnOnce(&mut dyn Source, &mut Flow<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { plan, state, nodes, inputs, .. } = self;
        let input = &mut inputs[place];
        let record = input.queue.pop_front().expect("the input has a head");
        check_place(plan, state, &record, input.topic, input.checked_against);
        let next = record.next_position();
        (input.head, state.origin) = (None, Some(record));
        deal(&mut *input.source, &mut Flow { plan, state, node: input.node, nodes })?;
        (input.done, state.origin) = (Some(next), None);
        Ok(())
    }

    /// An empty input may be about to get an earlier record than the others have (KIP-695).
    fn wait_for_empty_inputs(&mut self, now: Timestamp) -> Option<Pause> {
        let idle_ms = self.plan.policy.idle_ms?;
        let mut empty = self.inputs.iter().filter(|input| input.head.is_none()).peekable();
        let is_any_empty = empty.peek().is_some();
        let is_any_behind = empty.any(|input| input.has_lag);
        if !is_any_empty || is_any_behind {
            self.idle_since = None;
            return is_any_behind.then_some(Pause::Input(None));
        }
        let until = Timestamp(self.idle_since.get_or_insert(now).0.saturating_add(idle_ms));
        (idle_ms > 0 && now < until).then_some(Pause::Input(Some(until)))
    }
}

/// A key in another partition than its own meets neither its partner in a join nor a query.
fn check_place(plan: &Plan, state: &mut State, record: &ConsumedRecord, topic: TopicId, partitions: Option<i32>) {
    let (Some(key), Some(partitions @ 2..)) = (&record.key, partitions) else { return };
    let fields = plan.graph().topics[topic.0].fields.iter();
    let suffix = fields.filter(|it| it.part == Part::Key).map(|it| it.encoding.unpartitioned_suffix()).next();
    let key = &key[..key.len().saturating_sub(suffix.unwrap_or(0))];
    let expected = plan.policy.partitioner.partition(key, partitions);
    if expected != record.partition.index {
        state.counts.misplaced += 1;
        let others =
            [klamm_wire::partitioner::Partitioner::Murmur2, klamm_wire::partitioner::Partitioner::Crc32].into_iter();
        plan.reporter.report(StreamsEvent::KeyMisplaced {
            task: state.id,
            record: (record.partition.clone(), record.offset),
            key: String::from_utf8_lossy(&key[..key.len().min(64)]).into_owned(),
            expected,
            is_by_other_partitioner: others
                .map(|it| it.partition(key, partitions))
                .any(|it| it == record.partition.index),
            count: state.counts.misplaced,
        });
    }
}
