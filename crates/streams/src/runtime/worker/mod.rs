//! One thread: a member of the group, with one producer and so one transaction at a time.
//!
//! Every failure that can be survived takes the same road. The open work is given up, the tasks go back to the keeper,
//! and each starts again from what the group has committed.

mod active;
mod commit;
mod membership;
mod output;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Admin, ConsumedRecord, Consumer, Offset, Polled, Rebalance, TopicPartition};
use klamm_events::{StreamsEvent, TaskId};
use klamm_host::Instant;
use tokio::sync::mpsc;

use active::Active;
use membership::{Arrival, Owned};
use output::Output;

use super::Shared;
use super::counts::Counts;
use super::dealer::Member;
use super::trouble::{Streak, Trouble, caught};
use crate::task::Task;
use crate::{Error, ErrorKind};

/// The least time between a rebalance and the one that a warmed-up task asks for.
const REBALANCE_PAUSE: Duration = Duration::from_secs(5);

pub(super) struct Worker {
    shared: Arc<Shared>,
    thread: usize,
    member: Arc<Member>,
    consumer: Consumer,
    output: Output,
    counts: Counts,
    /// The tasks whose partitions the consumer has.
    owned: BTreeMap<TaskId, Owned>,
    /// Those of them that have started.
    running: Vec<Active>,
    /// Where to start over in the assigned partitions that have no commit yet.
    first_read: BTreeMap<TopicPartition, Offset>,
    /// How many tasks the last assignment meant for this thread. `None` without one.
    expected: Option<usize>,
    is_settled: Option<bool>,
    /// Holds one arrival for each task at most.
    arrivals: (mpsc::UnboundedSender<Arrival>, mpsc::UnboundedReceiver<Arrival>),
    claims: u64,
    assigned_at: Instant,
    commit_at: Instant,
    rebalance_at: Instant,
    streak: Streak,
}

impl Worker {
    pub fn new(shared: &Arc<Shared>, thread: usize, process: u128, admin: Admin) -> Self {
        let name = format!("{}-thread-{}", shared.name, thread + 1);
        let mut settings = shared.settings.clients.main_consumer.clone();
        settings.client_id = format!("{name}-consumer");
        settings.group_instance_id = settings.group_instance_id.map(|id| format!("{id}-{}", thread + 1));
        let mut consumer = Consumer::new(&shared.host, settings, shared.plan.reporter.clone());
        let member = Arc::new(Member::new(shared, admin, thread as u32));
        consumer.deal_with(member.clone());
        consumer.watch_progress();
        let transactional_id = format!("{}-{process:032x}-{}", shared.settings.application_id, thread + 1);
        Self {
            shared: shared.clone(),
            thread,
            member,
            consumer,
            output: Output::new(shared, format!("{name}-producer"), transactional_id),
            counts: Counts::default(),
            owned: BTreeMap::new(),
            running: Vec::new(),
            first_read: BTreeMap::new(),
            expected: None,
            is_settled: None,
            arrivals: mpsc::unbounded_channel(),
            claims: 0,
            assigned_at: Instant::ORIGIN,
            commit_at: Instant::NEVER,
            rebalance_at: Instant::NEVER,
            streak: Streak::default(),
        }
    }

    pub async fn run(mut self) -> Result<(), Error> {
        let (shared, plan) = (self.shared.clone(), &self.shared.plan);
        let sources = plan.topology.0.subtopologies.iter().flat_map(|part| &part.sources);
        let topics: BTreeSet<_> = sources.map(|&(topic, _)| plan.name(topic).as_str()).collect();
        if topics.is_empty() {
            shared.set_settled(self.thread, true);
            return Ok(());
        }
        self.consumer.subscribe(topics)?;
        let result = match self.serve().await {
            Ok(()) => self.commit().await.map_err(|trouble| match trouble {
                Trouble::Fatal(error) => error,
                Trouble::Passing(cause) | Trouble::Overtaken(cause) => {
                    Error::new(ErrorKind::Cluster, cause).within("the last commit failed")
                }
            }),
            failed => failed,
        };
        if let Err(error) = &result {
            shared.stop(Some(error.clone()));
        }
        self.output.close().await;
        drop((self.owned, self.running));
        let _ = self.consumer.close().await;
        result
    }

    /// Until the instance stops.
    async fn serve(&mut self) -> Result<(), Error> {
        loop {
            let (reason, pause) = match self.turn().await {
                Ok(true) => continue,
                Ok(false) => return Ok(()),
                Err(Trouble::Fatal(error)) => return Err(error),
                Err(Trouble::Overtaken(reason)) => (reason, self.shared.settings.clients.producer.retry_backoff),
                Err(Trouble::Passing(reason)) => {
                    let pause = self.streak.bear(&reason, self.shared.host.now(), self.shared.settings.task_timeout)?;
                    (reason, pause)
                }
            };
            let stopped = self.give_up(reason).await;
            self.shared.host.sleep(pause).await;
            self.consumer.seek_to_committed()?;
            stopped.into_iter().try_for_each(|task| self.claim(task))?;
        }
    }

    /// Waits for something to do, and does it. Says whether to go on.
    async fn turn(&mut self) -> Result<bool, Trouble> {
        let shared = self.shared.clone();
        self.publish_standing();
        if !self.output.is_ready() && shared.unless_stopping(self.output.prepare()).await.transpose()?.is_none() {
            return Ok(false);
        }
        let patience = self.patience();
        tokio::select! {
            biased;
            () = shared.stopping() => return Ok(false),
            Some(arrival) = self.arrivals.1.recv() => self.start(arrival).await?,
            () = shared.alarms[self.thread].notified() => {
                self.commit().await?;
                return Err(Trouble::Overtaken("a query found a store damaged".to_owned()));
            }
            () = shared.rebalance_wish.notified(), if self.thread == 0 => {
                self.rebalance_at = self.assigned_at + REBALANCE_PAUSE;
            }
            polled = self.consumer.poll(patience) => self.on_polled(polled?).await?,
        }
        self.process().await?;
        let now = shared.host.now();
        if self.commit_at == Instant::NEVER && self.running.iter().any(|active| active.is_dirty) {
            self.commit_at = now + shared.settings.commit_interval;
        }
        let uncommitted: usize = self.running.iter().map(|active| active.uncommitted_bytes).sum();
        if self.next_commit() <= now || uncommitted > shared.uncommitted_cap_bytes() / shared.alarms.len() {
            self.commit().await?;
        }
        if self.output.release_at <= now {
            self.output.release().await?;
        }
        if self.rebalance_at <= now {
            self.ask_for_rebalance();
        }
        Ok(true)
    }

    /// Outside a transaction, a commit would wait behind the join, and hold the tasks up.
    fn next_commit(&self) -> Instant {
        if !self.shared.is_exactly_once() && self.consumer.is_joining() { Instant::NEVER } else { self.commit_at }
    }

    fn patience(&self) -> Duration {
        let (next, wall_time) =
            (self.next_commit().min(self.rebalance_at).min(self.output.release_at), self.shared.wall_time());
        let own = if next == Instant::NEVER { Duration::MAX } else { next - self.shared.host.now() };
        self.running.iter().map(|active| active.patience(wall_time)).fold(own, Duration::min)
    }

    fn publish_standing(&mut self) {
        let is_settled = self.expected == Some(self.running.len()) && !self.consumer.is_joining();
        if self.is_settled.replace(is_settled) != Some(is_settled) {
            self.shared.set_settled(self.thread, is_settled);
        }
    }

    async fn on_polled(&mut self, polled: Polled) -> Result<(), Trouble> {
        match polled.rebalance {
            Some(Rebalance::Assigned(_)) => self.on_assigned().await,
            Some(Rebalance::Revoking(partitions)) => self.on_revoking(&partitions).await,
            Some(_) => {
                self.on_lost().await;
                Ok(())
            }
            None => {
                self.distribute(polled.records);
                Ok(())
            }
        }
    }

    fn distribute(&mut self, records: Vec<ConsumedRecord>) {
        let mut records = records.into_iter();
        while let Some(first) = records.as_slice().first() {
            let partition = first.partition.clone();
            // The records of a partition come in one run, and the same partition does not come twice.
            let run = records.as_slice().partition_point(|record| record.partition == partition);
            let mut feeds = self.running.iter_mut().flat_map(|active| &mut active.feeds);
            let feed = feeds.find(|feed| feed.partition == partition).expect("other partitions are paused");
            if feed.committed.is_none() {
                self.first_read.entry(partition).or_insert(first.offset);
            }
            feed.arrived.extend(records.by_ref().take(run));
        }
    }

    async fn process(&mut self) -> Result<(), Trouble> {
        let wall_time = self.shared.wall_time();
        self.running.iter_mut().for_each(|active| active.look(&self.consumer, wall_time));
        if !self.running.iter().any(|active| active.is_due) {
            return Ok(());
        }
        self.work(|active| active.is_due, Active::advance).await?;
        let limit = self.shared.settings.buffered_records_per_partition;
        for active in &mut self.running {
            active.throttle(&mut self.consumer, limit)?;
            if let Some(errand) = active.errand.take() {
                errand(&self.shared.host).await?;
            }
        }
        Ok(())
    }

    /// Does a job on some of the running tasks, where blocking is allowed, and sends what that brings forth.
    async fn work(
        &mut self,
        is_chosen: impl Fn(&Active) -> bool + Send + 'static,
        job: impl Fn(&mut Active, &mut Task, &Shared) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Trouble> {
        let (shared, mut running) = (self.shared.clone(), std::mem::take(&mut self.running));
        let worked = self.shared.host.blocking(move || {
            let mut chosen = running.iter_mut().filter(|active| is_chosen(active));
            let result = caught(|| chosen.try_for_each(|active| active.with_task(&shared, &job)));
            (running, result)
        });
        let result;
        (self.running, result) = worked.await;
        // A handler that fails still writes its dead letter, unless that would be aborted anyway.
        let may_have_letter = |error: &Error| !self.shared.is_exactly_once() && error.is_judged();
        if result.as_ref().err().is_none_or(may_have_letter) {
            for active in &mut self.running {
                let sent = self.output.send(&mut active.outbox).await;
                if result.is_ok() {
                    sent?;
                }
            }
        }
        Ok(result?)
    }

    /// Ends the open work, and stops the running tasks.
    async fn give_up(&mut self, reason: String) -> Vec<TaskId> {
        let tasks: Vec<_> = self.running.iter().filter(|active| active.is_dirty).map(Active::id).collect();
        if tasks.is_empty() {
            self.shared.warn(format_args!("thread {} starts over: {reason}", self.thread + 1));
        } else {
            self.shared.metrics.lock().aborted_commits += 1;
            self.shared.report(|instance| StreamsEvent::CommitAborted { instance, tasks, reason });
        }
        // Queries must not see the work any more, but the stores may be restored only once its records have settled.
        self.running.iter().for_each(Active::hide);
        self.output.abandon().await;
        self.commit_at = Instant::NEVER;
        let stopped = self.running.drain(..).map(|active| active.id()).collect();
        self.publish_standing();
        stopped
    }
}
