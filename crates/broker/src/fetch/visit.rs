//! Reading one partition for a fetch.

use std::sync::Arc;

use klamm_host::FileRange;
use klamm_log::{Read, Records};
use klamm_wire::acl::Operation;
use klamm_wire::fetch::{DivergingEpoch, PartitionResponse};
use klamm_wire::{ErrorCode, NodeId};

use super::Demand;
use super::session::Entry;
use crate::broker::Broker;
use crate::partition::{Inbox, Isolation, Look, Partition, Reader, Wanted, WatchFor};
use crate::replication::{Quota, Throttling};
use crate::snapshot::Snapshot;

/// What holds for all the partitions of one pass.
pub(super) struct Visit<'a> {
    pub broker: &'a Broker,
    pub snapshot: &'a Snapshot,
    pub demand: &'a Demand,
    pub reader: Reader,
    pub inbox: &'a Arc<Inbox>,
}

/// What a partition had for the fetcher.
pub(super) enum Yield {
    Records(Records),
    /// The fetcher must act before it can read on: its log has diverged, or it is sent to another replica.
    Directions,
    /// There are records, which a throttle holds back.
    Held,
}

impl Visit<'_> {
    /// Fills in all of `response` but its records and its error. `taken` is what the reply holds already.
    pub async fn read(
        &self,
        (slot, entry): (usize, &mut Entry),
        wanted: Wanted,
        taken: usize,
        response: &mut PartitionResponse<FileRange>,
    ) -> Result<Yield, ErrorCode> {
        let access = &self.demand.access;
        match self.reader {
            Reader::Follower { .. } => {
                access.cluster(Operation::ClusterAction).or(Err(ErrorCode::TopicAuthorizationFailed))?
            }
            Reader::Client { .. } => self.snapshot.authorize(access, Operation::Read, &entry.topic)?,
        }
        let partition = match &mut entry.partition {
            Some(partition) => partition,
            unknown => {
                // An earlier watch may sit on a partition that this one has replaced.
                entry.is_watched = false;
                unknown.insert(self.snapshot.partition(&entry.topic, entry.index)?.clone())
            }
        };
        let (quota, throttling) = self.throttling(partition);
        let is_held =
            throttling == Throttling::Held && quota.is_some_and(|it| it.wait(self.broker.host.now()).is_some());
        response.preferred_read_replica = self.read_replica(partition, &wanted);
        let may_read = !is_held && response.preferred_read_replica.is_none();
        let room = if may_read { self.demand.max_bytes.saturating_sub(taken) } else { 0 };
        let share = quota.filter(|_| throttling == Throttling::Held).map_or(u64::MAX, |quota| quota.bytes_per_second);
        let wanted =
            Wanted { max_bytes: wanted.max_bytes.min(room).min(share.try_into().unwrap_or(usize::MAX)), ..wanted };

        let look = partition.look(self.reader, &wanted, may_read && taken == 0, |look| {
            let is_new = self.may_wait(look) && !std::mem::replace(&mut entry.is_watched, true);
            is_new.then(|| (self.inbox.watch(slot), self.news()))
        })?;
        if matches!(self.reader, Reader::Follower { .. }) {
            // With this, a follower that is out of range needs no further request to learn where to go on.
            response.log_start_offset = look.log_start;
        }
        let (records, aborted) = match look.read? {
            None => (None, look.aborted),
            Some(Read::Ready(records)) => (Some(records), look.aborted),
            Some(Read::Cold(job)) => {
                let records = partition.read_cold(job).await?;
                let ask_again = |_| partition.aborted_between(wanted.offset, records.next_offset, look.clean);
                match look.aborted.map(ask_again) {
                    // Compaction or deletion overtook the read, so the fetcher is sent nothing and asks again.
                    Some(None) => {
                        (Some(Records { range: None, next_offset: wanted.offset, more: true }), Some(Vec::new()))
                    }
                    aborted => (Some(records), aborted.flatten()),
                }
            }
        };
        (response.high_watermark, response.last_stable_offset) = (look.high_watermark, look.last_stable);
        (response.log_start_offset, response.aborted_transactions) = (look.log_start, aborted);
        response.cleaned = look.cleaned;
        response.diverging_epoch = look.diverging.map(|at| DivergingEpoch { epoch: at.epoch, end_offset: at.end });
        let Some(records) = records.filter(|_| response.preferred_read_replica.is_none()) else {
            return Ok(Yield::Directions);
        };
        if let (Some(quota), Some(range)) = (quota.filter(|_| throttling != Throttling::None), &records.range) {
            quota.record(range.length, self.broker.host.now());
        }
        Ok(if is_held && records.more { Yield::Held } else { Yield::Records(records) })
    }

    fn may_wait(&self, look: &Look) -> bool {
        match &look.read {
            Ok(Some(Read::Ready(Records { more, range, .. }))) => {
                !more && range.as_ref().is_none_or(|range| range.length < self.demand.min_bytes)
            }
            Ok(Some(Read::Cold(_))) => true,
            Ok(None) | Err(_) => false,
        }
    }

    fn news(&self) -> WatchFor {
        match self.reader {
            Reader::Follower { .. } if self.followers_serve_consumers() => WatchFor::Both,
            Reader::Follower { .. } | Reader::Client { isolation: Isolation::LogEnd, .. } => WatchFor::Append,
            Reader::Client { .. } => WatchFor::Commit,
        }
    }

    /// Then a follower must hear of each new high watermark at once.
    pub fn followers_serve_consumers(&self) -> bool {
        self.snapshot.settings.replica_selector_class.is_some()
    }

    fn throttling(&self, partition: &Partition) -> (Option<Quota<'_>>, Throttling) {
        let quota = Quota::of(&self.broker.throttles.leader, self.snapshot.settings.leader_replication_throttled_rate);
        match (quota, self.reader) {
            (Some(_), Reader::Follower { id, .. }) => (quota, partition.throttling_of_follower(id)),
            _ => (None, Throttling::None),
        }
    }

    fn read_replica(&self, partition: &Partition, wanted: &Wanted) -> Option<NodeId> {
        let rack = self.demand.rack.as_ref().filter(|_| self.followers_serve_consumers())?.as_str();
        let is_nearby =
            |id| self.snapshot.image.broker(id).is_some_and(|it| !it.fenced && it.rack.as_deref() == Some(rack));
        partition.read_replica(wanted.offset, is_nearby)
    }
}
