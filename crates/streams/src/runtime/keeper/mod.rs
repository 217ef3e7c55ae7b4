//! Holds the stores of the tasks that no thread runs, and keeps those that are wanted up with their changelogs.
//!
//! A task is lent only once its stores have reached the changelogs' ends, as they were looked up after the claim. A
//! thread claims only after the group's offsets were stable, so the previous owner's last commit lies below those ends.

mod opening;
mod replay;
mod survey;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Admin, Consumer, Offset, Polled};
use klamm_events::{StreamsEvent, TaskId, TaskRole};
use klamm_host::Instant;
use tokio::sync::{mpsc, oneshot};

pub(super) use opening::{Rebuilds, open_store};
pub(super) use survey::{Extent, ends_note};

use super::Shared;
use super::protocol::{Id, Resident};
use super::slot::{Lease, Log, Slot};
use crate::Error;
use crate::store::Engines;

pub(super) enum Order {
    /// The instance's part of the latest assignment.
    Keep(Resident),
    /// A thread has fallen out of the group with these.
    Lose(Vec<TaskId>),
    Claim(TaskId, Claim),
    Return(TaskId),
    /// The answer to the survey of that number.
    Surveyed(TaskId, u64, Result<Vec<Extent>, Error>),
}

pub(super) struct Claim {
    pub thread: u32,
    /// As committed with the task's offsets.
    pub notes: Vec<String>,
    pub reply: oneshot::Sender<Lease>,
}

pub(super) struct Keeper {
    shared: Arc<Shared>,
    engines: Arc<dyn Engines>,
    admin: Admin,
    /// `None` until a changelog has to be read.
    consumer: Option<Consumer>,
    tasks: BTreeMap<TaskId, Kept>,
    surveys: u64,
    /// Nothing is removed while the instance does not know its tasks.
    is_assigned: bool,
}

struct Kept {
    slot: Arc<Slot>,
    want: Want,
    phase: Phase,
    /// More than one only while a thread has yet to hear that it has lost the task.
    claims: VecDeque<Claim>,
    unneeded_since: Option<Instant>,
    /// Since it was wanted as active.
    replayed: u64,
    rebuilds: Rebuilds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    Nothing,
    Standby,
    Warming,
    Active,
}

enum Phase {
    Resting,
    Surveying {
        number: u64,
        _task: klamm_host::Task,
    },
    /// With the ends that the survey found.
    Following(Vec<Offset>),
    Lent,
}

impl Kept {
    fn is_awaited(&self) -> bool {
        self.want == Want::Active || !self.claims.is_empty()
    }

    /// Judged by the latest ends, as the group's leader will.
    fn is_warm(&self, acceptable_lag: u64) -> bool {
        let behind = |log: &Log| log.end.map_or(0, |end| (end.0 - log.offset.0).max(0).cast_unsigned());
        matches!(self.phase, Phase::Following(_))
            && self.slot.status.lock().logs.iter().map(behind).sum::<u64>() <= acceptable_lag
    }

    /// Behind the ends that the survey found.
    fn lag(&self) -> Option<u64> {
        let Phase::Following(ends) = &self.phase else { return None };
        Some(self.slot.status.lock().logs.iter().zip(ends).map(|(log, end)| (end.0 - log.offset.0).max(0) as u64).sum())
    }
}

impl Keeper {
    /// Finds the stores that an earlier run has left.
    pub async fn new(shared: &Arc<Shared>, engines: Arc<dyn Engines>, admin: Admin) -> Result<Self, Error> {
        let listed = engines.clone();
        let found = shared.blocking(move |shared| opening::find_on_disk(shared, &*listed)).await?;
        let (shared, tasks) = (shared.clone(), BTreeMap::new());
        let mut keeper = Self { shared, engines, admin, consumer: None, tasks, surveys: 0, is_assigned: false };
        found.into_iter().for_each(|(task, logs)| keeper.kept(task).slot.status.lock().logs = logs);
        Ok(keeper)
    }

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) -> Result<(), Error> {
        let shared = self.shared.clone();
        loop {
            let next_removal = self.tend().await?;
            tokio::select! {
                biased;
                () = shared.stopping() => return Ok(()),
                Some(order) = orders.recv() => self.obey(order).await?,
                polled = poll(&mut self.consumer) => self.on_polled(polled).await?,
                () = shared.sleep_until(next_removal) => {}
            }
        }
    }

    fn kept(&mut self, task: TaskId) -> &mut Kept {
        self.tasks.entry(task).or_insert_with(|| Kept {
            slot: self.shared.slots.lock().entry(task).or_insert_with(|| Slot::new(task)).clone(),
            want: Want::Nothing,
            phase: Phase::Resting,
            claims: VecDeque::new(),
            unneeded_since: None,
            replayed: 0,
            rebuilds: Rebuilds::default(),
        })
    }

    async fn obey(&mut self, order: Order) -> Result<(), Error> {
        match order {
            Order::Keep(Resident { active, standby, warming, .. }) => {
                self.is_assigned = true;
                self.tasks.values_mut().for_each(|kept| kept.want = Want::Nothing);
                for (tasks, want) in [(standby, Want::Standby), (warming, Want::Warming), (active, Want::Active)] {
                    tasks.iter().map(Id::task).for_each(|task| self.kept(task).want = want);
                }
            }
            Order::Lose(tasks) => {
                self.is_assigned = false;
                tasks.into_iter().for_each(|task| self.kept(task).want = Want::Nothing);
            }
            Order::Claim(task, claim) => {
                let kept = self.kept(task);
                kept.claims.push_back(claim);
                if !matches!(kept.phase, Phase::Lent) {
                    kept.phase = Phase::Resting;
                }
            }
            Order::Return(task) => self.rest(task).await?,
            Order::Surveyed(task, answered, extents) => {
                let phase = self.tasks.get(&task).map(|kept| &kept.phase);
                if matches!(phase, Some(Phase::Surveying { number, .. }) if *number == answered) {
                    self.follow(task, extents?).await?;
                }
            }
        }
        Ok(())
    }

    /// Moves every task on as far as it can go, and says when the next stores are due for removal.
    async fn tend(&mut self) -> Result<Instant, Error> {
        let mut next_removal = Instant::NEVER;
        for task in Vec::from_iter(self.tasks.keys().copied()) {
            let shared = self.shared.clone();
            let has_stores = shared.subtopology(task).is_some_and(|part| !part.stores.is_empty());
            let (is_assigned, kept) = (self.is_assigned, self.kept(task));
            kept.claims.retain(|claim| !claim.reply.is_closed());
            if matches!(kept.phase, Phase::Lent) {
                continue;
            }
            let (is_claimed, is_needed) = (!kept.claims.is_empty(), kept.is_awaited() || kept.want != Want::Nothing);
            let role = if kept.is_awaited() { TaskRole::Restoring } else { TaskRole::Standby };
            kept.slot.status.lock().role = is_needed.then_some(role);
            kept.unneeded_since = (!is_needed).then(|| kept.unneeded_since.unwrap_or_else(|| shared.host.now()));
            kept.replayed *= u64::from(kept.is_awaited());
            if kept.want == Want::Warming && kept.is_warm(shared.settings.acceptable_recovery_lag) {
                kept.want = Want::Standby;
                shared.rebalance_wish.notify_one();
            }
            let removal =
                kept.unneeded_since.filter(|_| is_assigned).map(|it| it + shared.settings.state_cleanup_delay);
            match kept.phase {
                _ if is_claimed && (!has_stores || kept.lag() == Some(0)) => self.lend(task).await?,
                Phase::Resting if is_needed && has_stores => self.survey(task),
                Phase::Surveying { .. } | Phase::Following(_) if !is_needed => self.rest(task).await?,
                _ => {}
            }
            match removal {
                Some(due) if due <= shared.host.now() => self.remove(task).await?,
                Some(due) => next_removal = next_removal.min(due),
                None => {}
            }
        }
        self.assign_changelogs()?;
        Ok(next_removal)
    }

    async fn lend(&mut self, task: TaskId) -> Result<(), Error> {
        if !self.commit_replayed(task).await? {
            self.survey(task);
            return Ok(());
        }
        let (shared, kept) = (self.shared.clone(), self.kept(task));
        let claim = kept.claims.pop_front().expect("the task is claimed");
        if matches!(std::mem::replace(&mut kept.phase, Phase::Lent), Phase::Following(_)) {
            let records = std::mem::take(&mut kept.replayed);
            shared.report(|instance| StreamsEvent::TaskRestored { instance, task, records });
        }
        kept.slot.status.lock().thread = claim.thread;
        // A lease that nobody takes comes back by itself.
        drop(claim.reply.send(Lease { slot: kept.slot.clone(), keeper: shared.orders.clone() }));
        Ok(())
    }

    async fn rest(&mut self, task: TaskId) -> Result<(), Error> {
        let kept = self.kept(task);
        kept.phase = Phase::Resting;
        let slot = kept.slot.clone();
        let roll_back = move |_: &Shared| {
            let mut content = slot.content.lock();
            content.stores = content.take_stores();
            Ok(())
        };
        self.shared.blocking(roll_back).await
    }
}

async fn poll(consumer: &mut Option<Consumer>) -> Result<Polled, klamm_client::Error> {
    match consumer.as_mut().filter(|consumer| !consumer.assignment().is_empty()) {
        Some(consumer) => consumer.poll(Duration::MAX).await,
        None => std::future::pending().await,
    }
}
