//! Passing a record from node to node, depth first, and what a node can reach meanwhile.

use std::any::Any;

use klamm_client::{ConsumedRecord, Timestamp};
use klamm_events::{DropReason, StreamsEvent, TaskCounts, TaskId};

use super::outbox::{Outgoing, Placement};
use super::timers::{TimerId, Timers};
use super::{Outbox, Plan};
use crate::poison::{Poison, explanation};
use crate::store::Store;
use crate::topology::{NodeId, RegisterId, StoreId};
use crate::{Error, Verdict};

/// One node of one task. It is made anew after every failure, so what has to last belongs in a store or a register.
pub(crate) trait Operator: Send + 'static {
    type Input: 'static;

    /// Its stores are restored, and its children have started.
    fn start(&mut self, _flow: &mut Flow<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn receive(&mut self, input: Self::Input, flow: &mut Flow<'_>) -> Result<(), Error>;

    fn punctuate(&mut self, _timer: TimerId, _time: Timestamp, _flow: &mut Flow<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// A commit is next: drain the store's cache, and forward its changes. Parents are flushed first.
    fn flush(&mut self, _flow: &mut Flow<'_>) -> Result<(), Error> {
        Ok(())
    }
}

/// An [`Operator`] of any input.
pub(crate) trait Node: Send {
    fn on(&mut self, call: Call<'_>, flow: &mut Flow<'_>) -> Result<(), Error>;
}

pub(crate) enum Call<'a> {
    Start,
    /// An `Option` of the input, for the node to take.
    Receive(&'a mut dyn Any),
    Punctuate(TimerId, Timestamp),
    Flush,
}

impl<O: Operator> Node for O {
    fn on(&mut self, call: Call<'_>, flow: &mut Flow<'_>) -> Result<(), Error> {
        match call {
            Call::Start => self.start(flow),
            Call::Receive(input) => {
                let input = input.downcast_mut::<Option<O::Input>>().and_then(Option::take);
                self.receive(input.expect("a node's parents forward its type of input"), flow)
            }
            Call::Punctuate(timer, time) => self.punctuate(timer, time, flow),
            Call::Flush => self.flush(flow),
        }
    }
}

/// What the nodes of a task share.
pub(crate) struct State {
    pub id: TaskId,
    /// By store id.
    pub stores: Vec<Option<Store>>,
    /// By register id.
    pub registers: Vec<i64>,
    pub outbox: Outbox,
    pub timers: Timers,
    /// The highest timestamp that the task has met.
    pub stream_time: Option<Timestamp>,
    pub wall_time: Timestamp,
    /// The input that is being processed.
    pub origin: Option<ConsumedRecord>,
    pub counts: TaskCounts,
}

/// A task, as one of its nodes sees it.
pub(crate) struct Flow<'a> {
    pub plan: &'a Plan,
    pub state: &'a mut State,
    pub node: NodeId,
    /// By node id. A node is taken out while it runs.
    pub(super) nodes: &'a mut [Option<Box<dyn Node>>],
}

impl<'a> Flow<'a> {
    /// Gives every child the item, and returns when all that follows from it is done.
    pub fn forward<T: Clone + 'static>(&mut self, item: T) -> Result<(), Error> {
        let Some((&last, others)) = self.children().split_last() else { return Ok(()) };
        others.iter().try_for_each(|&child| self.forward_to(child, item.clone()))?;
        self.forward_to(last, item)
    }

    pub fn forward_to<T: 'static>(&mut self, child: NodeId, item: T) -> Result<(), Error> {
        self.call(child, Call::Receive(&mut Some(item)))
    }

    pub fn reborrow(&mut self) -> Flow<'_> {
        Flow { plan: self.plan, state: self.state, node: self.node, nodes: self.nodes }
    }

    pub fn children(&self) -> &'a [NodeId] {
        &self.plan.graph().nodes[self.node.0].children
    }

    pub fn node_name(&self) -> &'a str {
        &self.plan.graph().nodes[self.node.0].name
    }

    /// Reads a store of the task, or a global one.
    pub fn read<T>(&self, store: StoreId, read: impl FnOnce(&Store) -> T) -> T {
        match &self.state.stores[store.0] {
            Some(store) => read(store),
            None => read(self.plan.globals[store.0].read().as_ref().expect("a node's stores are open")),
        }
    }

    /// A store of the task, and where its changes are logged.
    pub fn store(&mut self, store: StoreId) -> (&mut Store, &mut Outbox) {
        (self.state.stores[store.0].as_mut().expect("a node's stores are open"), &mut self.state.outbox)
    }

    pub fn register(&mut self, register: RegisterId) -> &mut i64 {
        &mut self.state.registers[register.0]
    }

    /// Counts and reports a record that this node leaves out.
    pub fn dropped(&mut self, reason: DropReason) {
        let (node, counts) = (self.node_name().into(), &mut self.state.counts);
        counts.dropped += 1;
        counts.late += u64::from(matches!(reason, DropReason::Late { .. }));
        let (task, count) = (self.state.id, counts.dropped);
        let record = self.state.origin.as_ref().map(|record| (record.partition.clone(), record.offset));
        self.plan.reporter.report(StreamsEvent::RecordDropped { task, node, record, reason, count });
    }

    /// Lets the handler decide about a failure of this node, if it is one record's fault. `Ok` means to go on.
    pub fn judge(&mut self, error: Error) -> Result<(), Error> {
        if !error.is_poison() {
            return Err(error);
        }
        let State { id, origin, outbox, counts, wall_time, .. } = &mut *self.state;
        let node = &self.plan.graph().nodes[self.node.0].name;
        let poison = Poison { error: &error, node, record: origin.as_ref() };
        let verdict = (self.plan.policy.handler)(&poison);
        if let Some(topic) = self.plan.dead_letters() {
            let key = outbox.append(poison.record.and_then(|record| record.key.as_deref()));
            let value = outbox.append(poison.record.and_then(|record| record.value.as_deref()));
            let timestamp = poison.record.and_then(|record| record.timestamp.known()).unwrap_or(*wall_time);
            let own = poison.record.into_iter().flat_map(|record| record.headers.clone());
            let headers = own.chain(explanation(&poison)).collect();
            let mut letter = Outgoing { topic, placement: Placement::ByKey, timestamp, key, value, headers };
            // The explanation still says where the input is.
            if letter.size() > self.plan.policy.max_record_bytes {
                (letter.key, letter.value, letter.headers) = (None, None, explanation(&poison));
            }
            outbox.records.push(letter);
            counts.dead_letters += 1;
        }
        let record = poison.record.map(|record| (record.partition.clone(), record.offset));
        if verdict == Verdict::Fail {
            let input =
                record.map_or(String::new(), |(partition, offset)| format!(" on offset {offset} of {partition}"));
            return Err(error.within(format_args!("node {node} of task {id} failed{input}")).judged());
        }
        counts.poisoned += 1;
        self.plan.reporter.report(StreamsEvent::PoisonSkipped {
            task: *id,
            node: node.as_str().into(),
            record,
            cause: error.to_string(),
            dead_letters: self.plan.policy.dead_letters.clone(),
            count: counts.poisoned,
        });
        Ok(())
    }

    pub(super) fn call(&mut self, id: NodeId, call: Call<'_>) -> Result<(), Error> {
        let Some(mut node) = self.nodes[id.0].take() else { return Ok(()) };
        let caller = std::mem::replace(&mut self.node, id);
        let may_be_poison = !matches!(call, Call::Start);
        let result = node.on(call, self).or_else(|error| if may_be_poison { self.judge(error) } else { Err(error) });
        (self.node, self.nodes[id.0]) = (caller, Some(node));
        result
    }
}
