//! Reading a replica: for fetches, for questions about offsets, and for coordinators.

use std::sync::Arc;

use bytes::Bytes;
use klamm_events::NodeEvent;
use klamm_log::{ColdRead, Found, LogError, Read, Records};
use klamm_replica::{EpochEnd, FollowerFetch, divergence};
use klamm_wire::cleaned::Cleaned;
use klamm_wire::fetch::AbortedTransaction;
use klamm_wire::{BrokerEpoch, ErrorCode, LeaderEpoch, NodeId, Offset, Timestamp};

use super::{Partition, State, Watch, WatchFor};
use crate::replication::Throttling;

/// How far into the log a reader may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isolation {
    LogEnd,
    HighWatermark,
    /// `read_committed`.
    LastStable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reader {
    Follower { id: NodeId, epoch: Option<BrokerEpoch> },
    Client { isolation: Isolation, needs_leader: bool },
}

/// What a fetch asks of one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wanted {
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub last_epoch: LeaderEpoch,
    /// A follower's own, as is `clean`.
    pub log_start: Offset,
    pub clean: Offset,
    pub max_bytes: usize,
}

/// What a fetch finds.
pub(crate) struct Look {
    pub high_watermark: Offset,
    pub last_stable: Offset,
    pub log_start: Offset,
    pub diverging: Option<EpochEnd>,
    /// For `read_committed` only. After a cold read it must be asked for again.
    pub aborted: Option<Vec<AbortedTransaction>>,
    /// How far this log is compacted.
    pub clean: Offset,
    /// For followers only.
    pub cleaned: Cleaned,
    /// `None` with `diverging`.
    pub read: Result<Option<Read>, ErrorCode>,
}

impl Partition {
    /// Reads for a fetch, which from a follower is also its receipt. `watch` is shown what was found, and may set a
    /// watch for the next change; nothing can happen in between.
    pub fn look(
        self: &Arc<Self>,
        reader: Reader,
        wanted: &Wanted,
        at_least_one: bool,
        watch: impl FnOnce(&Look) -> Option<(Watch, WatchFor)>,
    ) -> Result<Look, ErrorCode> {
        if self.is_being_cut() {
            return Err(ErrorCode::NotLeaderOrFollower);
        }
        self.decide(|state, now| {
            let isolation = state.admit_reader(reader, wanted.leader_epoch)?;
            let (log_start, log_end) = (state.log.start_offset(), state.log.end_offset());
            let diverging = match wanted.last_epoch.known() {
                _ if wanted.offset < log_start => Err(ErrorCode::OffsetOutOfRange),
                Some(last_epoch) => divergence(state.log.epochs(), log_end, last_epoch, wanted.offset),
                None if wanted.offset > log_end => Err(ErrorCode::OffsetOutOfRange),
                None => Ok(None),
            };
            let mut cleaned = Cleaned::default();
            if let (Ok(None), Reader::Follower { id, epoch }) = (diverging, reader) {
                let Wanted { offset, log_start, .. } = *wanted;
                state
                    .replica
                    .follower_fetched(FollowerFetch { follower: id, broker_epoch: epoch, offset, log_start }, now)?;
                state.replica.follower_cleaned(id, wanted.clean);
                cleaned = state.replica.cleaned_for_followers();
            }
            let read = diverging.and_then(|diverging| {
                let read = || state.log.read(wanted.offset, state.bound(isolation), wanted.max_bytes, at_least_one);
                diverging.is_none().then(read).transpose().map_err(|error| self.read_failed(error))
            });
            let (high_watermark, last_stable) = (state.replica.high_watermark(), state.bound(Isolation::LastStable));
            let aborted = (isolation == Isolation::LastStable).then(|| match &read {
                Ok(Some(Read::Ready(records))) => state.aborted_between(wanted.offset, records.next_offset),
                _ => Vec::new(),
            });
            let look = Look {
                high_watermark,
                last_stable,
                log_start,
                diverging: diverging.ok().flatten(),
                aborted,
                clean: state.log.clean_offset(),
                cleaned,
                read,
            };
            if let Some((watch, news)) = watch(&look) {
                state.watches.push(watch, news);
            }
            Ok(look)
        })
    }

    /// See [`Replica::read_replica`](klamm_replica::Replica::read_replica).
    pub fn read_replica(&self, offset: Offset, is_nearby: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        if self.is_being_cut() { None } else { self.state.lock().replica.read_replica(offset, is_nearby) }
    }

    /// What this leader's throttle means for `follower`.
    pub fn throttling_of_follower(&self, follower: NodeId) -> Throttling {
        if self.is_being_cut() {
            return Throttling::None;
        }
        let state = self.state.lock();
        let throttled = &state.log.settings().leader_replication_throttled_replicas;
        state.throttling(throttled.covers(self.name.index, state.replica.me()), follower)
    }

    pub async fn read_cold(&self, job: ColdRead) -> Result<Records, ErrorCode> {
        if let Some(records) = job.run_if_quick() {
            return Ok(records);
        }
        self.surroundings.host.blocking(move || job.run()).await.map_err(|error| self.read_failed(error))
    }

    /// A copy of whole committed batches from the one that holds `from`, and where the next read should begin.
    pub async fn read_committed_bytes(&self, from: Offset, max_bytes: usize) -> Result<(Bytes, Offset), ErrorCode> {
        let read = {
            let state = self.state.lock();
            state.log.read(from, state.replica.high_watermark(), max_bytes, true)
        };
        let records = match read.map_err(|error| self.read_failed(error))? {
            Read::Ready(records) => records,
            Read::Cold(job) => self.read_cold(job).await?,
        };
        let Some(range) = records.range else { return Ok((Bytes::new(), records.next_offset)) };
        let bytes = self.surroundings.host.blocking(move || range.read()).await.map_err(|error| {
            self.report_unreadable(&error);
            ErrorCode::KafkaStorageError
        })?;
        Ok((bytes, records.next_offset))
    }

    /// Where the largest epoch that is not above `epoch` ends.
    pub fn end_of_epoch(&self, claimed: LeaderEpoch, epoch: LeaderEpoch) -> Result<Option<EpochEnd>, ErrorCode> {
        let state = self.state.lock();
        state.replica.check_leader(claimed)?;
        Ok(state.log.epochs().end_of(epoch, state.log.end_offset()))
    }

    pub fn earliest(&self, reader: Reader, claimed: LeaderEpoch) -> Result<Found, ErrorCode> {
        let state = self.state.lock();
        state.admit_reader(reader, claimed)?;
        let offset = state.log.start_offset();
        let leader_epoch = state.log.epochs().epoch_of(offset).unwrap_or(LeaderEpoch::NONE);
        Ok(Found { offset, timestamp: Timestamp::NONE, leader_epoch })
    }

    pub fn latest(&self, reader: Reader, claimed: LeaderEpoch) -> Result<Found, ErrorCode> {
        let state = self.state.lock();
        let isolation = state.admit_reader(reader, claimed)?;
        state.check_bound_is_current(isolation)?;
        let leader_epoch = state.replica.assignment().leader_epoch;
        Ok(Found { offset: state.bound(isolation), timestamp: Timestamp::NONE, leader_epoch })
    }

    /// The first record at or after `time`; without a time, the one with the largest timestamp.
    pub async fn find(
        &self,
        reader: Reader,
        claimed: LeaderEpoch,
        time: Option<Timestamp>,
    ) -> Result<Option<Found>, ErrorCode> {
        let (search, is_current) = {
            let state = self.state.lock();
            let isolation = state.admit_reader(reader, claimed)?;
            (state.log.search(state.bound(isolation)), state.check_bound_is_current(isolation))
        };
        let find = move || match time {
            Some(time) => search.first_at_or_after(time),
            None => search.max_timestamp(),
        };
        match self.surroundings.host.blocking(find).await.map_err(|error| self.read_failed(error))? {
            None => is_current.map(|()| None),
            found => Ok(found),
        }
    }

    fn read_failed(&self, error: LogError) -> ErrorCode {
        // The log reports damage itself, once.
        if let LogError::Io { .. } = error {
            self.report_unreadable(&error);
        }
        error.code()
    }

    fn report_unreadable(&self, cause: &dyn std::error::Error) {
        let event = NodeEvent::ReadFailed { partition: self.name.clone(), cause: cause.to_string() };
        self.surroundings.reporter.report(event);
    }
}

impl State {
    fn admit_reader(&self, reader: Reader, claimed: LeaderEpoch) -> Result<Isolation, ErrorCode> {
        let (isolation, needs_leader) = match reader {
            Reader::Follower { .. } => (Isolation::LogEnd, true),
            Reader::Client { isolation, needs_leader } => (isolation, needs_leader),
        };
        if self.is_retired {
            return Err(ErrorCode::NotLeaderOrFollower);
        }
        self.replica.check_epoch(claimed)?;
        if needs_leader && !self.replica.is_leader() { Err(ErrorCode::NotLeaderOrFollower) } else { Ok(isolation) }
    }

    pub(super) fn throttling(&self, is_throttled: bool, follower: NodeId) -> Throttling {
        match (is_throttled, self.replica.assignment().isr.contains(&follower)) {
            (false, _) => Throttling::None,
            (true, true) => Throttling::Counted,
            (true, false) => Throttling::Held,
        }
    }

    fn bound(&self, isolation: Isolation) -> Offset {
        match isolation {
            Isolation::LogEnd => self.log.end_offset(),
            Isolation::HighWatermark => self.replica.high_watermark(),
            Isolation::LastStable => self.log.last_stable(self.replica.high_watermark()),
        }
    }

    fn check_bound_is_current(&self, isolation: Isolation) -> Result<(), ErrorCode> {
        let is_current = isolation == Isolation::LogEnd || self.replica.is_high_watermark_current();
        if is_current { Ok(()) } else { Err(ErrorCode::OffsetNotAvailable) }
    }
}
