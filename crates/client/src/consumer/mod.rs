//! Reading records. The `state` decides; the `fetcher`, `group` and `commit` tasks carry its decisions out.

mod assignor;
mod commit;
mod cursor;
mod fetch;
mod fetched;
mod fetcher;
mod group;
mod inbox;
mod join;
mod member;
mod polled;
mod reading;
mod session;
mod shared;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{Reporter, ResetReason};
use klamm_host::{Host, Task};
use klamm_settings::ConsumerSettings;
use klamm_wire::TopicPartition;

use cursor::Cursor;
pub(crate) use join::assigned_partitions;
use member::Member;
pub use polled::{ConsumedRecord, Header, Polled, Rebalance};
use reading::{Place, Reading};
use shared::Shared;
use state::Commit;

use crate::cluster::{Cluster, Positions, checked_partitions, topic_name};
use crate::{Builder, Error, ErrorKind, ListedOffset, OffsetSpec, Position};

/// How long closing waits for brokers to take note. They find out by themselves otherwise.
const FAREWELL: Duration = Duration::from_secs(5);

/// Reads records, as a member of a group ([`subscribe`](Self::subscribe)) or from partitions of the application's
/// choice ([`assign`](Self::assign)).
///
/// Fetches and heartbeats run in the background, but positions and partitions change only inside
/// [`poll`](Self::poll). Dropping a consumer neither commits nor leaves its group, so [`close`](Self::close) it.
pub struct Consumer {
    shared: Arc<Shared>,
    tasks: Vec<Task>,
    _refresher: Task,
}

impl Consumer {
    /// Starts on the settings of a consumer that runs on `host`.
    pub fn builder(host: &Host) -> Builder<Self> {
        Builder::new(host)
    }

    /// For Klamm's own crates, which have checked settings and a listener of their own.
    #[doc(hidden)]
    pub fn new(host: &Host, settings: ConsumerSettings, reporter: Reporter) -> Self {
        let (cluster, _refresher) = Cluster::start(host, &settings, settings.allow_auto_create_topics);
        let shared = Arc::new(Shared::new(cluster, settings, reporter.clone()));
        reporter.register(&shared);
        let tasks = vec![host.spawn(fetcher::run(shared.clone())), host.spawn(commit::run(shared.clone()))];
        Self { shared, tasks, _refresher }
    }

    /// Shares these topics with the other members of `group.id`, in place of any earlier ones. The consumer joins at
    /// its next poll.
    pub fn subscribe(&mut self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Error> {
        let topics = topics.into_iter().map(|name| topic_name(name.as_ref())).collect::<Result<BTreeSet<_>, _>>()?;
        let Shared { cluster, assignors, state, .. } = &*self.shared;
        self.shared.coordinator()?;
        if assignors.is_empty() {
            let message = "partition.assignment.strategy must include range or roundrobin";
            return Err(Error::new(ErrorKind::InvalidSettings, message));
        }
        let state = &mut *state.lock();
        match &mut state.member {
            _ if topics.is_empty() => return Err(Error::invalid_use("a subscription needs at least one topic")),
            Some(member) if member.topics == topics => return Ok(()),
            Some(member) => {
                member.topics = topics.clone();
                member.rejoin("the subscription changed");
            }
            None if state.inbox.readings.is_empty() => {
                state.member = Some(Member::new(topics.clone()));
                self.tasks.push(cluster.host.spawn(group::run(self.shared.clone())));
            }
            None => return Err(Error::invalid_use("a consumer that has assigned itself partitions cannot subscribe")),
        }
        cluster.watch_only(topics);
        Ok(())
    }

    /// Reads exactly these partitions, without joining a group. Those that it read before keep their positions.
    pub fn assign(&mut self, partitions: impl IntoIterator<Item = TopicPartition>) -> Result<(), Error> {
        let partitions = checked_partitions(partitions)?;
        let mut state = self.shared.state.lock();
        if state.member.is_some() {
            return Err(Error::invalid_use("a consumer that has subscribed gets its partitions from its group"));
        }
        state.inbox.assign(&partitions);
        self.shared.cluster.watch_only(partitions.into_iter().map(|partition| partition.topic).collect());
        self.shared.wake.fetcher.notify_one();
        Ok(())
    }

    /// The partitions that the consumer reads now.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.shared.state.lock().inbox.partitions()
    }

    /// Waits up to `timeout` for at most `max.poll.records` records, or for a rebalance. Dropping the future loses
    /// nothing, and the consumer can be polled again after an error.
    ///
    /// With `enable.auto.commit`, calling this says that the records of earlier polls are dealt with.
    pub async fn poll(&mut self, timeout: Duration) -> Result<Polled, Error> {
        self.shared.poll(self.shared.cluster.host.now() + timeout).await
    }

    /// Commits the position of every assigned partition, which is just past what polls have returned.
    pub async fn commit(&mut self) -> Result<(), Error> {
        let positions = self.shared.state.lock().inbox.positions();
        self.commit_positions(positions).await
    }

    /// Commits these positions. See [`ConsumedRecord::next_position`].
    pub async fn commit_positions(
        &mut self,
        positions: impl IntoIterator<Item = (TopicPartition, impl Into<Position>)>,
    ) -> Result<(), Error> {
        let positions = positions.into_iter().map(|(partition, position)| Ok((partition, checked(position.into())?)));
        let positions = positions.collect::<Result<Positions, Error>>()?;
        checked_partitions(positions.keys().cloned())?;
        let claim = self.shared.state.lock().claim()?;
        self.shared.commit(&Commit { claim, positions }, self.shared.limit()).await
    }

    /// Asks the coordinator what the group has committed. Partitions without a commit are left out.
    pub async fn committed(
        &self,
        partitions: impl IntoIterator<Item = TopicPartition>,
    ) -> Result<BTreeMap<TopicPartition, Position>, Error> {
        let (partitions, coordinator) = (checked_partitions(partitions)?, self.shared.coordinator()?);
        let attempt = || coordinator.committed(&self.shared.cluster, Some(&partitions), true);
        self.shared.cluster.retry(self.shared.limit(), &format!("read the offsets of {coordinator}"), attempt).await
    }

    /// Where the next poll reads on in an assigned partition. If that is not known yet, this finds out.
    pub async fn position(&mut self, partition: &TopicPartition) -> Result<Position, Error> {
        let (limit, host) = (self.shared.limit(), &self.shared.cluster.host);
        let deadline = host.now() + limit.time;
        self.change(partition, |reading| reading.is_started = true)?;
        loop {
            let last_failure = {
                let mut state = self.shared.state.lock();
                let reading = state.inbox.reading(partition)?;
                if let Some(cursor) = reading.cursor() {
                    return Ok(cursor.position());
                }
                reading.take_error().map_or(Ok(()), Err)?;
                reading.last_failure.clone()
            };
            if host.timeout_at(deadline, self.shared.wake.application.notified()).await.is_err() {
                let doing = format!("find the position in {partition}");
                return Err(Error::timed_out(doing, limit.setting, limit.time, last_failure.as_ref()));
            }
        }
    }

    /// Makes the next poll read an assigned partition from an [`Offset`](crate::Offset) or a [`Position`].
    pub fn seek(&mut self, partition: &TopicPartition, position: impl Into<Position>) -> Result<(), Error> {
        let Position { offset, leader_epoch, .. } = checked(position.into())?;
        self.change(partition, |reading| reading.move_to(Place::At(Cursor::at(offset, leader_epoch))))
    }

    /// Seeks to the start, the end or a time, which is looked up by the next [`poll`](Self::poll) or
    /// [`position`](Self::position) at the latest. A time after the last record means the end.
    pub fn seek_to(&mut self, partition: &TopicPartition, spec: OffsetSpec) -> Result<(), Error> {
        self.change(partition, |reading| reading.move_to(Place::Named(spec, ResetReason::Sought)))
    }

    /// Keeps an assigned partition out of polls, until it is resumed or the group rebalances.
    pub fn pause(&mut self, partition: &TopicPartition) -> Result<(), Error> {
        self.change(partition, |reading| reading.is_paused = true)
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&mut self, partition: &TopicPartition) -> Result<(), Error> {
        self.change(partition, |reading| reading.is_paused = false)
    }

    /// Looks an offset up in each partition, assigned or not, as `isolation.level` lets this consumer see it. A search
    /// by time leaves out those that have no record late enough.
    pub async fn list_offsets(
        &self,
        partitions: impl IntoIterator<Item = TopicPartition>,
        spec: OffsetSpec,
    ) -> Result<BTreeMap<TopicPartition, ListedOffset>, Error> {
        let (partitions, isolation) = (checked_partitions(partitions)?, self.shared.settings.isolation_level);
        self.shared.cluster.list_offsets(&partitions, (spec, isolation), self.shared.limit()).await
    }

    /// Commits if that is automatic, and leaves the group. An error is the commit's; the consumer is closed either way.
    pub async fn close(mut self) -> Result<(), Error> {
        for task in self.tasks.drain(..).rev() {
            task.stop().await;
        }
        let shared = &*self.shared;
        let last = {
            let mut state = shared.state.lock();
            state.parting_commit.take().or_else(|| state.automatic_commit())
        };
        let committed = match last {
            Some(commit) => shared.commit(&commit, shared.limit()).await,
            None => Ok(()),
        };
        let reason = "the consumer is being closed";
        let id = shared.state.lock().member.as_mut().map(|member| member.leave(reason));
        let leave = async {
            if let (Some(coordinator), Some(id)) = (&shared.coordinator, id) {
                group::leave(shared, coordinator, &id, reason).await;
            }
        };
        let farewell = async { tokio::join!(leave, fetch::end_sessions(shared)) };
        let _ = shared.cluster.host.timeout(FAREWELL, farewell).await;
        shared.cluster.disconnect();
        committed
    }

    fn change(&self, partition: &TopicPartition, change: impl FnOnce(&mut Reading)) -> Result<(), Error> {
        change(self.shared.state.lock().inbox.reading(partition)?);
        self.shared.wake.fetcher.notify_one();
        Ok(())
    }
}

fn checked(position: Position) -> Result<Position, Error> {
    match position.offset.known() {
        Some(_) => Ok(position),
        None => Err(Error::invalid_use(format!("offset {} is negative", position.offset))),
    }
}

impl std::fmt::Debug for Consumer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Consumer").finish_non_exhaustive()
    }
}
