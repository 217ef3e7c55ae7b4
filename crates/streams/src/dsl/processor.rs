//! The processor API: the application's own nodes, with stores and timers.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use klamm_client::{ConsumedRecord, Timestamp};

use super::{StateStore, Stream};
use crate::task::{self, Flow, Operator, TimerId};
use crate::{Datum, Error, ErrorKind, Record};

/// A node of the application's own, which takes records of `K` and `V`. Add it with [`Stream::process`].
///
/// Each task has its own, made anew after a rebalance or a failure, so whatever has to last belongs in a store. To
/// refuse a record, return [`Error::processing`]; what was stored or forwarded before then stays.
pub trait Processor<K, V>: Send + 'static {
    /// The keys that it forwards.
    type Key: Datum;
    /// The values that it forwards.
    type Value: Datum;

    /// Runs before the first record, when the stores are restored. An error stops the instance.
    fn start(&mut self, _context: &mut Context<'_, Self::Key, Self::Value>) -> Result<(), Error> {
        Ok(())
    }

    /// Takes one record.
    fn process(&mut self, record: Record<K, V>, context: &mut Context<'_, Self::Key, Self::Value>)
    -> Result<(), Error>;

    /// A timer of [`Context::schedule`] is due, and its clock reads `time`.
    fn punctuate(
        &mut self,
        _timer: Timer,
        _time: Timestamp,
        _context: &mut Context<'_, Self::Key, Self::Value>,
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// What a [`Processor`] that forwards `K` and `V` can reach of its task.
pub struct Context<'a, K, V> {
    pub(super) flow: Flow<'a>,
    /// That of the record or the punctuation, which rows get when they are put.
    pub(super) time: Timestamp,
    pub(super) scratch: &'a mut Scratch,
    output: PhantomData<fn(K, V)>,
}

/// Reused for the keys and values of stores.
#[derive(Default)]
pub(super) struct Scratch {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// The time that a timer goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// The highest timestamp that the task has met, which moves only with records. A timer is due after the first
    /// record, and then at multiples of its interval.
    Stream,
    /// The host's calendar. A timer is first due one interval after it is set.
    Wall,
}

/// Tells the timers of a processor apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer(TimerId);

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Passes the records to a [`Processor`] that may use `stores`. `make` is called for each task.
    ///
    /// The input is not repartitioned. The output counts as re-keyed, unless [`assume_partitioned`] follows.
    ///
    /// [`assume_partitioned`]: Self::assume_partitioned
    pub fn process<P: Processor<K, V>>(
        &self,
        stores: &[&dyn StateStore],
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Stream<P::Key, P::Value> {
        let name = self.graph.name("process");
        let stores = self.connect(&name, stores);
        let make = move || Hosted { processor: make(), scratch: Scratch::default(), input: PhantomData };
        let node = self.graph.borrow_mut().processor(name, &[self.node], &stores, make);
        self.with_new_keys(node)
    }
}

impl<'a, K: Datum, V: Datum> Context<'a, K, V> {
    /// Sends a record downstream, and returns when all that follows from it in this task is done. Pass an error on.
    pub fn forward(&mut self, record: Record<K, V>) -> Result<(), Error> {
        if record.timestamp.0 < 0 {
            return Err(Error::processing(format_args!("a record's time cannot be {}", record.timestamp)));
        }
        self.flow.forward(record)
    }

    /// Has [`Processor::punctuate`] called once in each interval, of at least a millisecond. Missed ones are skipped.
    pub fn schedule(&mut self, clock: Clock, interval: Duration) -> Result<Timer, Error> {
        let interval_ms = i64::try_from(interval.as_millis()).unwrap_or(i64::MAX);
        if interval_ms == 0 {
            let message = format!("node {}: a timer's interval is at least 1 ms", self.flow.node_name());
            return Err(Error::new(ErrorKind::InvalidUse, message));
        }
        let clock = if clock == Clock::Stream { task::Clock::Stream } else { task::Clock::Wall };
        let state = &mut *self.flow.state;
        Ok(Timer(state.timers.add(self.flow.node, clock, interval_ms, state.wall_time)))
    }

    /// Stops a timer, also from its own punctuation.
    pub fn cancel(&mut self, timer: Timer) {
        self.flow.state.timers.cancel(timer.0);
    }

    /// The input that led here as it was read, with its topic, partition and offset. Punctuation has none, nor has a
    /// result that waited in the cache.
    pub fn origin(&self) -> Option<&ConsumedRecord> {
        self.flow.state.origin.as_ref()
    }

    /// The partition number of the task.
    pub fn partition(&self) -> i32 {
        self.flow.state.id.partition
    }

    /// The highest timestamp that the task has met, if it has met any.
    pub fn stream_time(&self) -> Option<Timestamp> {
        self.flow.state.stream_time
    }

    /// The host's calendar time, as the task last read it.
    pub fn wall_time(&self) -> Timestamp {
        self.flow.state.wall_time
    }

    fn new(flow: &'a mut Flow<'_>, time: Timestamp, scratch: &'a mut Scratch) -> Self {
        Self { flow: flow.reborrow(), time, scratch, output: PhantomData }
    }
}

impl<K, V> fmt::Debug for Context<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("node", &self.flow.node_name()).finish_non_exhaustive()
    }
}

struct Hosted<P, K, V> {
    processor: P,
    scratch: Scratch,
    input: PhantomData<fn(K, V)>,
}

impl<K: Datum, V: Datum, P: Processor<K, V>> Operator for Hosted<P, K, V> {
    type Input = Record<K, V>;

    fn start(&mut self, flow: &mut Flow<'_>) -> Result<(), Error> {
        let time = flow.state.stream_time.unwrap_or(Timestamp(0));
        self.processor.start(&mut Context::new(flow, time, &mut self.scratch))
    }

    fn receive(&mut self, record: Record<K, V>, flow: &mut Flow<'_>) -> Result<(), Error> {
        let mut context = Context::new(flow, record.timestamp, &mut self.scratch);
        self.processor.process(record, &mut context)
    }

    fn punctuate(&mut self, timer: TimerId, time: Timestamp, flow: &mut Flow<'_>) -> Result<(), Error> {
        self.processor.punctuate(Timer(timer), time, &mut Context::new(flow, time, &mut self.scratch))
    }
}
