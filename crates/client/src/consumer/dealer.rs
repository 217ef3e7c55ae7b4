//! What Klamm's Streams needs of a consumer beyond its public calls: an assignor of its own, and news of progress.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use klamm_wire::{Offset, TopicName, TopicPartition};

use super::Consumer;
use super::member::Member;
use crate::cluster::Positions;
use crate::{Error, Position};

/// Deals the partitions of a classic group, cooperatively: it gives nobody a partition that another member owns.
#[doc(hidden)]
pub trait Dealer: Send + Sync {
    /// The name in the group protocol.
    fn name(&self) -> &'static str;
    /// What the member tells the leader, each time it joins.
    fn user_data(&self) -> Bytes;
    /// The leader's part. `None` makes it join again.
    fn deal(&self, members: Vec<Candidate>) -> BoxFuture<'_, Option<Deal>>;
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Candidate {
    pub owned: BTreeSet<TopicPartition>,
    pub user_data: Bytes,
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Deal {
    /// The partitions and the user data of each candidate, in their order.
    pub shares: Vec<(Vec<TopicPartition>, Bytes)>,
    /// The partition counts that were dealt from. The group rebalances when one changes.
    pub counts: BTreeMap<TopicName, i32>,
}

#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub position: Option<Position>,
    /// Where the partition ended at the last fetch, as `isolation.level` lets the consumer see it.
    pub end: Option<Offset>,
}

impl Progress {
    /// Whether there is more to read, or may be.
    pub fn has_lag(&self) -> bool {
        self.position.as_ref().zip(self.end).is_none_or(|(position, end)| position.offset < end)
    }
}

#[doc(hidden)]
impl Consumer {
    /// Call it before subscribing. It stands in for `partition.assignment.strategy`.
    pub fn deal_with(&mut self, dealer: Arc<dyn Dealer>) {
        assert!(self.shared.dealer.set(dealer).is_ok(), "a consumer has one dealer");
    }

    /// The user data that came with the [`Assigned`](crate::Rebalance::Assigned) of the last poll.
    pub fn assignment_data(&self) -> Bytes {
        self.shared.state.lock().member.as_ref().map(|member| member.user_data.clone()).unwrap_or_default()
    }

    pub fn is_joining(&self) -> bool {
        self.shared.state.lock().member.as_ref().is_some_and(Member::is_joining)
    }

    /// Makes a poll return, even with nothing, when a [`Progress`] has changed or the member begins to join.
    pub fn watch_progress(&mut self) {
        self.shared.state.lock().is_watchful = true;
    }

    pub fn progress(&self, partition: &TopicPartition) -> Progress {
        let state = self.shared.state.lock();
        state.inbox.readings.get(partition).map_or_else(Progress::default, |reading| Progress {
            position: reading.cursor().map(|cursor| cursor.position()),
            end: reading.end,
        })
    }

    /// Like [`committed`](Self::committed), but the consumer can be polled meanwhile.
    pub fn stable_offsets(
        &self,
    ) -> impl Fn(BTreeSet<TopicPartition>) -> BoxFuture<'static, Result<Positions, Error>> + Send + Sync + use<> {
        let shared = self.shared.clone();
        move |partitions| {
            let shared = shared.clone();
            Box::pin(async move {
                let coordinator = shared.coordinator()?;
                let attempt = || coordinator.committed(&shared.cluster, Some(&partitions), true);
                shared.cluster.retry(shared.limit(), &format!("read the offsets of {coordinator}"), attempt).await
            })
        }
    }
}
