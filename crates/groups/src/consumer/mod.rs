//! The consumer protocol (KIP-848): the coordinator shares out the partitions, and members only heartbeat.
//!
//! Three kinds of epoch drive it. The group's rises when its members, their subscriptions or their topics change. The
//! target assignment then catches up with it. Each member reaches the target's epoch once it has given up what it is
//! no longer meant to hold, and is given a partition only when nobody else holds it.
//!
//! All of that is in the log, so a new coordinator carries on in the middle of a rebalance. Only timers start afresh.

mod bridge;
mod convert;
mod draft;
mod heartbeat;
mod member;
mod pattern;
mod show;
mod target;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use heartbeat::check;
use imbl::OrdMap;
use klamm_host::Instant;
use klamm_metadata::{Access, Acls};
use klamm_shard::Record;
use klamm_wire::{ErrorCode, Offset, Timestamp, TopicId, TopicName};
use member::Member;
pub(crate) use member::{ClassicProfile, Held, Holding, Profile};
pub(crate) use target::hash;

use crate::holding::Progress;
use crate::records::{ConsumerRecord, Matches};
use crate::timers::{Timer, Timers};
use crate::turn::{RETRY_DELAY, Turn};
use crate::{Commit, CommitKind, InstanceId, MemberId, Partitions, Settings};

/// Above the epoch with which members join, so that one who joins before the first assignment has an epoch too.
pub(crate) const FIRST_EPOCH: i32 = 1;

pub(crate) type Draft<'t, 'a> = crate::draft::Draft<'t, 'a, ConsumerGroup>;

/// Clones share their memory, so a decision works on one and is kept only if its records reach the log.
#[derive(Clone, Debug)]
pub(crate) struct ConsumerGroup {
    epoch: i32,
    topics_hash: i64,
    members: OrdMap<MemberId, Member>,
    target_epoch: i32,
    /// When the target was made, or the last member left.
    target_at: Timestamp,
    targets: OrdMap<MemberId, Arc<Partitions>>,
    matches: OrdMap<Arc<str>, Arc<Matches>>,

    // What follows from the members.
    instances: OrdMap<InstanceId, MemberId>,
    owners: OrdMap<(TopicId, i32), MemberId>,
    topic_readers: OrdMap<TopicName, u32>,
    pattern_readers: OrdMap<Arc<str>, u32>,
    classic_members: u32,

    // What no record holds.
    timers: Timers,
    /// The metadata that `topics_hash` was last checked against.
    metadata_seen: Option<Offset>,
    /// A hash of all the topics that the patterns were last matched against, and the ACLs of that time.
    topics_matched: Option<(u128, Acls)>,
    /// For each pattern, the rights of the member that last came with it. One without is not matched again.
    pattern_rights: OrdMap<Arc<str>, Access>,
    downgrade_at: Option<Instant>,
    /// No deadline is acted on before this, since the log has just refused a write.
    retry_at: Instant,
}

impl Default for ConsumerGroup {
    fn default() -> Self {
        Self {
            epoch: FIRST_EPOCH,
            topics_hash: 0,
            members: OrdMap::new(),
            target_epoch: FIRST_EPOCH,
            target_at: Timestamp(0),
            targets: OrdMap::new(),
            matches: OrdMap::new(),
            instances: OrdMap::new(),
            owners: OrdMap::new(),
            topic_readers: OrdMap::new(),
            pattern_readers: OrdMap::new(),
            classic_members: 0,
            timers: Timers::default(),
            metadata_seen: None,
            topics_matched: None,
            pattern_rights: OrdMap::new(),
            downgrade_at: None,
            retry_at: Instant::ORIGIN,
        }
    }
}

impl ConsumerGroup {
    /// Compaction keeps only each key's last record, so one member's records may come in any order.
    pub fn apply(&mut self, record: ConsumerRecord) {
        match record {
            ConsumerRecord::Epoch(epoch) => (self.epoch, self.topics_hash) = epoch.unwrap_or((FIRST_EPOCH, 0)),
            ConsumerRecord::TargetEpoch(epoch) => {
                (self.target_epoch, self.target_at) = epoch.unwrap_or((FIRST_EPOCH, Timestamp(0)));
            }
            ConsumerRecord::Target(id, Some(target)) => drop(self.targets.insert(id, target)),
            ConsumerRecord::Target(id, None) => drop(self.targets.remove(&id)),
            ConsumerRecord::Matches(pattern, Some(matches)) => drop(self.matches.insert(pattern, matches)),
            ConsumerRecord::Matches(pattern, None) => drop(self.matches.remove(&pattern)),
            ConsumerRecord::Holding(id, None) if !self.members.contains_key(&id) => {}
            ConsumerRecord::Holding(id, holding) => self.set_holding(&id, holding.unwrap_or_default()),
            ConsumerRecord::Profile(id, Some(profile)) => self.set_profile(&id, profile),
            ConsumerRecord::Profile(id, None) => {
                self.set_holding(&id, Arc::default());
                self.set_profile(&id, Arc::default());
                self.members.remove(&id);
                self.timers.cancel_all(&id);
            }
        }
    }

    fn set_holding(&mut self, id: &MemberId, holding: Arc<Holding>) {
        let before = std::mem::replace(&mut self.members.entry(id.clone()).or_default().holding, holding.clone());
        for partition in before.all().filter(|partition| holding.since(partition).is_none()) {
            if self.owners.get(partition) == Some(id) {
                self.owners.remove(partition);
            }
        }
        self.owners.extend(holding.all().map(|partition| (*partition, id.clone())));
    }

    fn set_profile(&mut self, id: &MemberId, profile: Arc<Profile>) {
        let before = std::mem::replace(&mut self.members.entry(id.clone()).or_default().profile, profile.clone());
        if let Some(instance) = before.instance.as_ref().filter(|it| self.instances.get(*it) == Some(id)) {
            self.instances.remove(instance);
        }
        self.instances.extend(profile.instance.clone().map(|instance| (instance, id.clone())));
        recount(&mut self.topic_readers, before.topics.iter(), profile.topics.iter());
        recount(&mut self.pattern_readers, before.pattern().into_iter(), profile.pattern().into_iter());
        self.classic_members += u32::from(profile.classic.is_some());
        self.classic_members -= u32::from(before.classic.is_some());
    }

    /// Gives each member a whole session in which to find its new coordinator.
    pub fn start(&mut self, now: Instant, session_timeout: Duration, settings: &Settings) {
        for (id, member) in &self.members {
            self.timers.set(id, Timer::Session, now + member.profile.session_timeout(session_timeout));
            if member.holding.progress == Progress::Revoking && member.profile.classic.is_none() {
                self.timers.set(id, Timer::Revocation, now + member.profile.rebalance_timeout);
            }
        }
        self.downgrade_at = self.can_downgrade(settings).then_some(now);
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn count(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let timer = self.timers.first().map(|(at, ..)| *at);
        timer.into_iter().chain(self.downgrade_at).min().map(|at| at.max(self.retry_at))
    }

    pub fn has_late_member(&self, now: Instant) -> bool {
        self.timers.first().is_some_and(|(at, ..)| *at <= now)
    }

    /// A member whose heartbeat could not be stored is alive all the same.
    pub fn write_failed(&mut self, heard_from: Option<MemberId>, turn: &Turn<'_>) {
        match heard_from {
            Some(id) => self.heard_from(&id, turn),
            None => self.retry_at = turn.now + RETRY_DELAY,
        }
    }

    fn heard_from(&mut self, id: &MemberId, turn: &Turn<'_>) {
        if let Some(member) = self.members.get(id) {
            self.timers.set(id, Timer::Session, turn.now + member.profile.session_timeout(turn.session_timeout()));
        }
    }

    pub fn admit_commit(&self, commit: &Commit) -> Result<(), ErrorCode> {
        if commit.needs_no_member(self.is_empty()) {
            return Ok(());
        }
        let member = self.members.get(&commit.identity.member).ok_or(ErrorCode::UnknownMemberId)?;
        if commit.kind == CommitKind::WithGenerations && member.profile.classic.is_none() {
            return Err(ErrorCode::UnsupportedVersion);
        }
        let partitions = commit.offsets.iter().map(|(partition, position)| Some((position.topic_id, partition.index)));
        if member.holding.covers(commit.generation, partitions) { Ok(()) } else { Err(member.stale()) }
    }

    pub fn admit_fetch(&self, id: &MemberId, epoch: i32) -> Result<(), ErrorCode> {
        let member = self.members.get(id).ok_or(ErrorCode::UnknownMemberId)?;
        if epoch == member.holding.epoch { Ok(()) } else { Err(member.stale()) }
    }

    /// What deletes the group, in the order that Kafka's own coordinator needs to replay it.
    pub fn tombstones(&self, group: &str) -> Vec<Record> {
        let ids = || self.members.keys().cloned();
        (ids().map(|id| ConsumerRecord::Holding(id, None)))
            .chain(ids().map(|id| ConsumerRecord::Target(id, None)))
            .chain([ConsumerRecord::TargetEpoch(None)])
            .chain(ids().map(|id| ConsumerRecord::Profile(id, None)))
            .chain(self.matches.keys().map(|pattern| ConsumerRecord::Matches(pattern.clone(), None)))
            .chain([ConsumerRecord::Epoch(None)])
            .map(|record| record.encode(group))
            .collect()
    }
}

fn recount<'a, K: Ord + Clone + 'a>(
    counts: &mut OrdMap<K, u32>,
    before: impl Iterator<Item = &'a K>,
    after: impl Iterator<Item = &'a K>,
) {
    after.for_each(|key| *counts.entry(key.clone()).or_default() += 1);
    for key in before {
        let count = counts.get_mut(key).expect("counted when the profile was set");
        *count -= 1;
        if *count == 0 {
            counts.remove(key);
        }
    }
}
