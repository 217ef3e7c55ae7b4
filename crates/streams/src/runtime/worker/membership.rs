//! Taking tasks up and letting them go.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use klamm_client::{Offset, OffsetSpec, Position, TopicPartition};
use klamm_events::{StreamsEvent, TaskId};
use klamm_host::Instant;
use tokio::sync::oneshot;

use super::{Active, Worker};
use crate::runtime::keeper::{Claim, Order};
use crate::runtime::protocol::{self, Assignment, Id};
use crate::runtime::slot::Lease;
use crate::runtime::trouble::Trouble;
use crate::topology::TopicKind;
use crate::{Error, ErrorKind};

pub(super) struct Owned {
    inputs: BTreeSet<TopicPartition>,
    /// What this thread knows to be committed.
    pub committed: BTreeMap<TopicPartition, Offset>,
    /// The claim that is under way, with its number.
    claim: Option<(u64, klamm_host::Task)>,
}

/// The end of a claim: the task's stores, and the offsets that they go with.
pub(super) struct Arrival {
    task: TaskId,
    claim: u64,
    outcome: Result<(Lease, BTreeMap<TopicPartition, Position>), Error>,
}

impl Worker {
    pub(super) async fn on_assigned(&mut self) -> Result<(), Trouble> {
        let shared = self.shared.clone();
        (self.assigned_at, self.rebalance_at) = (shared.host.now(), Instant::NEVER);
        let mut partitions = BTreeSet::from_iter(self.consumer.assignment());
        self.first_read.retain(|partition, _| partitions.contains(partition));
        let data = self.consumer.assignment_data();
        let (active, directory) = match protocol::decode(&data) {
            Some(Assignment::Tasks { active, directory }) => (active, directory),
            Some(Assignment::Refusal(refusal, message)) => return Err(Error::new(refusal.kind(), message).into()),
            // A static member can inherit a place that was never dealt anything.
            None if data.is_empty() && partitions.is_empty() => {
                self.ask_for_rebalance();
                return Ok(());
            }
            None => {
                return Err(Error::new(ErrorKind::Cluster, "the group's leader sent an unreadable assignment").into());
            }
        };
        self.counts = directory.counts(&shared.plan);
        let mut granted =
            BTreeMap::from_iter(active.iter().map(|id| (id.task(), self.counts.inputs(&shared.plan, id.task()))));
        let is_foreign = granted.values().any(BTreeSet::is_empty);
        granted.retain(|_, inputs| inputs.is_subset(&partitions));
        partitions.retain(|partition| !granted.values().any(|inputs| inputs.contains(partition)));
        if is_foreign || !partitions.is_empty() {
            let message = "the group's leader runs a topology with other tasks; stop all instances before changing it";
            return Err(Error::new(ErrorKind::InvalidTopology, message).into());
        }

        let own = directory.instances.get(directory.own as usize).cloned().unwrap_or_default();
        // A static member inherits the assignment of its last process, which may have had another address.
        if own.server != shared.settings.application_server {
            self.ask_for_rebalance();
        }
        let (thread, standby) = (self.thread as u32 + 1, own.standby.iter().map(Id::task).collect());
        let tasks = granted.keys().copied().collect();
        shared.report(|instance| StreamsEvent::TasksAssigned { instance, thread, active: tasks, standby });
        shared.order(Order::Keep(own));
        (*shared.directory.lock(), self.expected) = (directory, Some(active.len()));
        *self.member.active.lock() = active;

        // A task whose source has gained a partition starts anew.
        let is_changed = |(task, owned): (&TaskId, &Owned)| granted.get(task) != Some(&owned.inputs);
        let changed: Vec<_> = self.owned.iter().filter(|&it| is_changed(it)).map(|(task, _)| *task).collect();
        let released = self.release(changed).await;
        for (task, inputs) in granted {
            if let Entry::Vacant(entry) = self.owned.entry(task) {
                entry.insert(Owned { inputs, committed: BTreeMap::new(), claim: None });
                self.claim(task)?;
            }
        }
        released
    }

    pub(super) async fn on_revoking(&mut self, partitions: &[TopicPartition]) -> Result<(), Trouble> {
        let is_revoked = |owned: &Owned| partitions.iter().any(|partition| owned.inputs.contains(partition));
        self.expected = None;
        self.release(self.owned.iter().filter(|(_, owned)| is_revoked(owned)).map(|(task, _)| *task).collect()).await
    }

    pub(super) async fn on_lost(&mut self) {
        self.expected = None;
        self.shared.order(Order::Lose(self.member.active.lock().drain(..).map(|id| id.task()).collect()));
        self.owned.clear();
        self.first_read.clear();
        self.give_up("it has fallen out of its group".to_owned()).await;
    }

    pub(super) fn ask_for_rebalance(&mut self) {
        self.rebalance_at = Instant::NEVER;
        self.member.insist();
        self.consumer.enforce_rebalance();
    }

    /// A transaction is the whole thread's, so every task is committed. After a failure the tasks are no longer owned,
    /// and stop with the others.
    async fn release(&mut self, tasks: Vec<TaskId>) -> Result<(), Trouble> {
        let needs_commit = self.running.iter().any(|active| active.is_dirty && tasks.contains(&active.id()));
        let committed = if needs_commit { self.commit().await } else { Ok(()) };
        self.owned.retain(|task, _| !tasks.contains(task));
        committed?;
        self.running.retain(|active| !tasks.contains(&active.id()));
        Ok(())
    }

    /// Has the keeper restore an owned task, once no transaction can change its offsets any more.
    pub(super) fn claim(&mut self, task: TaskId) -> Result<(), Error> {
        let Some(owned) = self.owned.get_mut(&task) else { return Ok(()) };
        owned.inputs.iter().try_for_each(|partition| self.consumer.pause(partition))?;
        self.claims += 1;
        let (shared, arrivals, claim) = (self.shared.clone(), self.arrivals.0.clone(), self.claims);
        let (thread, known) = (self.thread as u32, owned.committed.clone());
        let (offsets, inputs) = (self.consumer.stable_offsets(), owned.inputs.clone());
        let claiming = self.shared.host.spawn(async move {
            shared.globals.loaded().await;
            let attempt = || async {
                let committed = offsets(inputs.clone()).await?;
                // A coordinator that has been deposed without knowing it answers with what it had then.
                match known.iter().find(|&(it, offset)| committed.get(it).is_none_or(|it| it.offset < *offset)) {
                    Some((partition, offset)) => {
                        Err(Trouble::Passing(format!("{partition} was committed at {offset}")))
                    }
                    None => Ok(committed),
                }
            };
            let outcome = match shared.persist(format!("read the offsets of task {task}"), attempt).await {
                Ok(committed) => {
                    let (reply, lease) = oneshot::channel();
                    let notes = committed.values().map(|position| position.metadata.clone()).collect();
                    shared.order(Order::Claim(task, Claim { thread, notes, reply }));
                    let Ok(lease) = lease.await else { return };
                    // The stores may hold rows in a schema that another instance has brought in since the start.
                    let has_stores = shared.subtopology(task).is_some_and(|part| !part.stores.is_empty());
                    let prepared = if has_stores { shared.prepare_serdes().await } else { Ok(()) };
                    prepared.map(|()| (lease, committed))
                }
                Err(error) => Err(error),
            };
            drop(arrivals.send(Arrival { task, claim, outcome }));
        });
        owned.claim = Some((claim, claiming));
        Ok(())
    }

    pub(super) async fn start(&mut self, Arrival { task, claim, outcome }: Arrival) -> Result<(), Trouble> {
        let Some(owned) = self.owned.get_mut(&task) else { return Ok(()) };
        if owned.claim.take_if(|(number, _)| *number == claim).is_none() {
            return Ok(());
        }
        let (lease, committed) = outcome?;
        let (plan, counts) = (self.shared.plan.clone(), self.counts.clone());
        for partition in &owned.inputs {
            let place = plan.names.iter().position(|name| *name == partition.topic).expect("the topology reads it");
            match committed.get(partition).cloned().or(self.first_read.get(partition).map(|&offset| offset.into())) {
                Some(position) => self.consumer.seek(partition, position)?,
                // Whatever `auto.offset.reset` says, results on their way must not be skipped.
                None if plan.graph().topics[place].kind != TopicKind::External => {
                    self.consumer.seek_to(partition, OffsetSpec::Earliest)?;
                }
                None => {}
            }
            self.consumer.resume(partition)?;
        }
        owned.committed = committed.iter().map(|(partition, position)| (partition.clone(), position.offset)).collect();
        let active = self.shared.blocking(move |shared| Ok(Active::new(lease, shared, &counts, committed))).await?;
        let place = self.running.partition_point(|other| other.id() < task);
        self.running.insert(place, active);
        self.work(move |active| active.id() == task, Active::start).await
    }
}
