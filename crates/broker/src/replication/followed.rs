//! The partitions that one fetcher follows, and what its fetch session has told their leader.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
use klamm_replica::Position;
use klamm_wire::messages::FetchRequest;
use klamm_wire::messages::fetch_request::{FetchPartition, FetchTopic, ForgottenTopic};
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, cleaned};

use super::Throttling;
use crate::partition::Partition;
use crate::snapshot::PartitionKey;

/// The first rest after a refusal. Most come from a leader that is a moment behind with the metadata.
const FIRST_BACKOFF: Duration = Duration::from_millis(2);
/// A throttle may be raised or removed meanwhile.
const LONGEST_THROTTLED_REST: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Followed {
    entries: BTreeMap<PartitionKey, Entry>,
    /// What the leader's session holds.
    told: BTreeMap<PartitionKey, Position>,
    /// Where that may be out of date.
    changed: BTreeSet<PartitionKey>,
    resting: BTreeSet<(Instant, PartitionKey)>,
    cleanings: u64,
}

struct Entry {
    partition: Arc<Partition>,
    backoff: Duration,
    rests_until: Option<Instant>,
    /// The leader's last answer.
    error: ErrorCode,
}

impl Followed {
    pub fn order(&mut self, key: PartitionKey, partition: Option<Arc<Partition>>) {
        if let Some(until) = self.entries.remove(&key).and_then(|old| old.rests_until) {
            self.resting.remove(&(until, key));
        }
        self.entries.extend(partition.map(|partition| {
            (key, Entry { partition, backoff: FIRST_BACKOFF, rests_until: None, error: ErrorCode::None })
        }));
        self.changed.insert(key);
    }

    /// The partition that an answer is for, and the position that it answers.
    pub fn asked(&self, key: PartitionKey) -> Option<(&Arc<Partition>, Position)> {
        Some((&self.entries.get(&key)?.partition, *self.told.get(&key)?))
    }

    /// Notes the leader's answer, and says whether it differs from the last.
    pub fn answered(&mut self, key: PartitionKey, error: ErrorCode) -> bool {
        self.entries.get_mut(&key).is_some_and(|entry| std::mem::replace(&mut entry.error, error) != error)
    }

    pub fn moved_on(&mut self, key: PartitionKey) {
        self.entries.entry(key).and_modify(|entry| entry.backoff = FIRST_BACKOFF);
        self.changed.insert(key);
    }

    /// Leaves the partition out of fetches for a while, which doubles up to `longest`.
    pub fn rest(&mut self, key: PartitionKey, now: Instant, longest: Duration) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        let longer = (entry.backoff * 2).min(longest.max(FIRST_BACKOFF));
        let until = now + std::mem::replace(&mut entry.backoff, longer);
        self.rest_until(key, until);
    }

    fn rest_until(&mut self, key: PartitionKey, until: Instant) {
        let Some(Entry { rests_until: awake @ None, .. }) = self.entries.get_mut(&key) else { return };
        *awake = Some(until);
        self.resting.insert((until, key));
        self.changed.insert(key);
    }

    pub fn next_rest_end(&self) -> Option<Instant> {
        self.resting.first().map(|&(until, _)| until)
    }

    pub fn end_rests(&mut self, now: Instant) {
        while let Some(&(until, key)) = self.resting.first().filter(|(until, _)| *until <= now) {
            self.resting.remove(&(until, key));
            self.entries.entry(key).and_modify(|entry| entry.rests_until = None);
            self.changed.insert(key);
        }
    }

    /// A round of the cleaner moves positions without any answer from the leader.
    pub fn note_cleanings(&mut self, cleanings: u64) {
        if std::mem::replace(&mut self.cleanings, cleanings) != cleanings {
            self.changed.extend(self.entries.keys());
        }
    }

    /// The leader has no session, so the next request names every partition.
    pub fn lose_session(&mut self) {
        self.told.clear();
        self.changed.extend(self.entries.keys());
    }

    /// Puts what has changed into `request`, and says whether there is anything to fetch. `throttled_for` is how long
    /// the follower's throttle holds replicas back.
    pub fn tell(
        &mut self,
        leader: NodeId,
        max_bytes: i32,
        (now, throttled_for): (Instant, Option<Duration>),
        request: &mut FetchRequest,
    ) -> bool {
        request.topics.clear();
        request.forgotten_topics_data.clear();
        while let Some(key @ (topic, index)) = self.changed.pop_first() {
            let awake = self.entries.get(&key).filter(|entry| entry.rests_until.is_none());
            let position = awake.and_then(|entry| entry.partition.position()).filter(|at| at.leader == leader);
            let pause = awake.filter(|_| position.is_some()).and_then(|Entry { partition, .. }| match throttled_for {
                // The flush was begun under another leader, so this fetcher has not waited for it.
                _ if partition.owes_flush() => Some(FIRST_BACKOFF),
                Some(wait) if partition.throttling() == Throttling::Held => {
                    Some(wait.clamp(FIRST_BACKOFF, LONGEST_THROTTLED_REST))
                }
                _ => None,
            });
            if let Some(pause) = pause {
                self.rest_until(key, now + pause);
                continue;
            }
            let topic_id = topic.into();
            match position {
                Some(position) if self.told.insert(key, position) != Some(position) => {
                    if request.topics.last().is_none_or(|last| last.topic_id != topic_id) {
                        request.topics.push(FetchTopic { topic_id, ..Default::default() });
                    }
                    request.topics.last_mut().expect("it has this topic").partitions.push(FetchPartition {
                        partition: index,
                        current_leader_epoch: position.leader_epoch.0,
                        fetch_offset: position.offset.0,
                        last_fetched_epoch: position.last_epoch.unwrap_or(LeaderEpoch::NONE).0,
                        log_start_offset: position.log_start.0,
                        partition_max_bytes: max_bytes,
                        _unknown_tagged_fields: cleaned::report(position.clean),
                        ..Default::default()
                    });
                }
                None if self.told.remove(&key).is_some() => {
                    let forgotten = ForgottenTopic { topic_id, partitions: vec![index], ..Default::default() };
                    request.forgotten_topics_data.push(forgotten);
                }
                Some(_) | None => {}
            }
        }
        !self.told.is_empty()
    }
}
