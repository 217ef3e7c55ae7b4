//! A running task, as its thread sees it between two batches of work.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use klamm_client::{ConsumedRecord, Consumer, Offset, Position, Timestamp, TopicPartition};
use klamm_events::{TaskId, TaskRole};

use crate::runtime::counts::Counts;
use crate::runtime::slot::{Lease, Log};
use crate::runtime::{Shared, Wanted};
use crate::store::Store;
use crate::task::{Clock, Outbox, Pause, Task};
use crate::{Error, ErrorKind};

/// A batch ends at any of these, so that other tasks, commits and polls get their turn.
const BATCH_RECORDS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;
const BATCH_TIME: Duration = Duration::from_millis(20);
/// After the first few records, the other two limits are looked at only this often.
const RECORDS_BETWEEN_LOOKS: usize = 32;

pub(super) struct Active {
    lease: Lease,
    /// In the order of the task's inputs.
    pub feeds: Vec<Feed>,
    pub outbox: Outbox,
    pub is_due: bool,
    /// It has something to commit.
    pub is_dirty: bool,
    pub uncommitted_bytes: usize,
    pub errand: Option<Wanted>,
    /// The notes that it starts from, and later the one that it commits.
    pub notes: Vec<String>,
    wake_at: Option<Timestamp>,
}

pub(super) struct Feed {
    pub partition: TopicPartition,
    pub arrived: VecDeque<ConsumedRecord>,
    pub committed: Option<Offset>,
    /// Where the first queued record is.
    pub next: Option<Position>,
    queued: usize,
    has_lag: bool,
    is_paused: bool,
}

impl Active {
    pub fn new(lease: Lease, shared: &Shared, counts: &Counts, committed: BTreeMap<TopicPartition, Position>) -> Self {
        let mut content = lease.slot.content.lock();
        let task = Task::new(shared.plan.clone(), lease.slot.id, content.take_stores(), |topic| counts.of(topic));
        let feeds = content.task.insert(task).inputs.iter().map(|input| Feed {
            partition: input.partition.clone(),
            arrived: VecDeque::new(),
            committed: committed.get(&input.partition).map(|position| position.offset),
            next: None,
            queued: 0,
            has_lag: true,
            is_paused: false,
        });
        let feeds = feeds.collect();
        drop(content);
        Self {
            lease,
            feeds,
            outbox: Outbox::default(),
            is_due: true,
            is_dirty: false,
            uncommitted_bytes: 0,
            errand: None,
            notes: committed.into_values().map(|position| position.metadata).collect(),
            wake_at: None,
        }
    }

    pub fn id(&self) -> TaskId {
        self.lease.slot.id
    }

    pub fn logs(&self) -> Vec<Log> {
        self.lease.slot.status.lock().logs.clone()
    }

    pub fn hide(&self) {
        self.lease.slot.status.lock().role = Some(TaskRole::Restoring);
    }

    /// How long it can wait if no record comes.
    pub fn patience(&self, wall_time: Timestamp) -> Duration {
        let until = |time: Timestamp| Duration::from_millis(time.0.saturating_sub(wall_time.0).max(0).cast_unsigned());
        if self.is_due { Duration::ZERO } else { self.wake_at.map_or(Duration::MAX, until) }
    }

    /// Takes in what the last poll has changed.
    pub fn look(&mut self, consumer: &Consumer, wall_time: Timestamp) {
        let is_waiting = self.feeds.iter().any(|feed| feed.queued > 0);
        self.is_due |= self.wake_at.is_some_and(|time| time <= wall_time);
        for feed in &mut self.feeds {
            let progress = consumer.progress(&feed.partition);
            let is_news = std::mem::replace(&mut feed.has_lag, progress.has_lag()) != feed.has_lag;
            self.is_due |= !feed.arrived.is_empty() || is_news && is_waiting;
            // Markers move the position too, and the group's lag should show that.
            let has_moved = progress.position.zip(feed.committed).is_some_and(|(now, then)| now.offset != then);
            self.is_dirty |= has_moved && feed.queued == 0 && feed.arrived.is_empty();
        }
    }

    pub fn throttle(&mut self, consumer: &mut Consumer, limit: usize) -> Result<(), klamm_client::Error> {
        for feed in self.feeds.iter_mut().filter(|feed| feed.is_paused != (feed.queued > limit)) {
            feed.is_paused = !feed.is_paused;
            if feed.is_paused { consumer.pause(&feed.partition) } else { consumer.resume(&feed.partition) }?;
        }
        Ok(())
    }

    /// Runs a job on the task, and brings back what the thread has to know afterwards.
    pub fn with_task(
        &mut self,
        shared: &Shared,
        job: impl Fn(&mut Self, &mut Task, &Shared) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let slot = self.lease.slot.clone();
        let globals = shared.globals.hold()?;
        let mut content = slot.content.lock();
        let task = content.task.as_mut().ok_or_else(|| Error::new(ErrorKind::InvalidUse, "the instance is closed"))?;
        for (feed, input) in self.feeds.iter_mut().zip(&mut task.inputs) {
            if input.queue.is_empty() {
                std::mem::swap(&mut input.queue, &mut feed.arrived);
            }
            input.queue.append(&mut feed.arrived);
            input.has_lag = feed.has_lag;
        }
        let before = task.state.counts;
        std::mem::swap(&mut self.outbox, &mut task.state.outbox);
        let result = job(self, task, shared);
        std::mem::swap(&mut self.outbox, &mut task.state.outbox);

        for (feed, input) in self.feeds.iter_mut().zip(&task.inputs) {
            feed.queued = input.queue.len();
            let done = |offset| input.done.clone().filter(|done| done.offset == offset);
            feed.next = input.queue.front().map(|first| done(first.offset).unwrap_or(first.offset.into()));
        }
        self.uncommitted_bytes = uncommitted_bytes(task);
        let (after, mut metrics) = (task.state.counts, shared.metrics.lock());
        metrics.processed += after.processed - before.processed;
        metrics.dropped += after.dropped - before.dropped;
        metrics.late += after.late - before.late;
        metrics.poisoned += after.poisoned - before.poisoned;
        metrics.dead_letters += after.dead_letters - before.dead_letters;
        metrics.misplaced += after.misplaced - before.misplaced;
        self.is_dirty |= after != before || self.uncommitted_bytes > 0 || !self.outbox.records.is_empty();
        drop((metrics, globals));
        if let Err(error) = &result
            && error.kind() == ErrorKind::DamagedStore
            && !shared.globals.find_damage(&shared.plan)
        {
            slot.mark_damaged(error);
        }
        result
    }

    pub fn start(&mut self, task: &mut Task, shared: &Shared) -> Result<(), Error> {
        task.start(self.notes.iter().map(String::as_str), shared.wall_time())?;
        self.lease.slot.status.lock().role = Some(TaskRole::Active);
        Ok(())
    }

    pub fn advance(&mut self, task: &mut Task, shared: &Shared) -> Result<(), Error> {
        let (deadline, wall_time) = (shared.host.now() + BATCH_TIME, shared.wall_time());
        let mut idle_until = None;
        for step in 0..BATCH_RECORDS {
            match task.step(wall_time)? {
                Some(Pause::Input(until)) => (self.is_due, idle_until) = (false, until),
                Some(Pause::Errand(errand)) => self.errand = Some(errand),
                None if step >= RECORDS_BETWEEN_LOOKS / 4 && step % RECORDS_BETWEEN_LOOKS != 0 => continue,
                None if task.state.outbox.bytes.len() < BATCH_BYTES && shared.host.now() < deadline => continue,
                None => {}
            }
            break;
        }
        task.punctuate(Clock::Wall, wall_time)?;
        self.wake_at = idle_until.into_iter().chain(task.state.timers.next_due(Clock::Wall)).min();
        Ok(())
    }

    pub fn flush(&mut self, task: &mut Task, _: &Shared) -> Result<(), Error> {
        task.flush()?;
        // A node may have set a timer.
        self.wake_at = self.wake_at.into_iter().chain(task.state.timers.next_due(Clock::Wall)).min();
        self.notes = vec![task.note()];
        Ok(())
    }

    /// The commit has succeeded, and has taken the changelogs this far.
    pub fn commit_stores(&mut self, task: &mut Task, logs: &[Log]) -> Result<(), Error> {
        self.is_dirty = false;
        for (place, log) in logs.iter().enumerate() {
            let store = task.state.stores[log.store.0].as_mut().expect("a task has its stores");
            if store.uncommitted_bytes() > 0 {
                store.commit(log.topic, vec![log.offset])?;
            }
            let known = &mut self.lease.slot.status.lock().logs[place];
            (known.offset, known.end) = (log.offset, Some(log.offset));
        }
        Ok(())
    }
}

fn uncommitted_bytes(task: &Task) -> usize {
    task.state.stores.iter().flatten().map(Store::uncommitted_bytes).sum()
}
