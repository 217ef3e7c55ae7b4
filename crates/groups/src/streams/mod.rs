//! The streams protocol (KIP-1071): the coordinator shares out the tasks of a Kafka Streams application.
//!
//! Epochs, targets and revocation work as in the consumer protocol, on tasks in place of partitions. The first member
//! brings the topology, from which the coordinator works out the tasks and the internal topics. Nothing is assigned
//! until every topic exists with the right number of partitions.
//!
//! A task is active on one member at a time, and no process holds it twice.

mod check;
mod heartbeat;
mod layout;
mod show;
mod target;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use check::check;
use imbl::{OrdMap, OrdSet};
use klamm_host::Instant;
use klamm_shard::Record;
use klamm_wire::{ErrorCode, Offset, Timestamp, TopicPartition};
use layout::Layout;
use xxhash_rust::xxh3::Xxh3;

use crate::consumer::FIRST_EPOCH;
use crate::holding::Progress;
use crate::records::{Basis, StreamsRecord};
use crate::timers::{Timer, Timers};
use crate::turn::{RETRY_DELAY, Turn};
use crate::{Commit, CommitKind, MemberId, Role, StreamsProfile, Task, Tasks, Topology};

pub(crate) type Holding = crate::holding::Holding<(Task, Role)>;
type Draft<'t, 'a> = crate::draft::Draft<'t, 'a, StreamsGroup>;

/// Clones share their memory, so a decision works on one and is kept only if its records reach the log.
#[derive(Clone, Debug)]
pub(crate) struct StreamsGroup {
    epoch: i32,
    basis: Basis,
    topology: Option<Arc<Topology>>,
    members: OrdMap<MemberId, Member>,
    target_epoch: i32,
    /// When the target was made, or the last member left.
    target_at: Timestamp,
    targets: OrdMap<MemberId, Arc<Tasks>>,

    // What follows from the members.
    holders: OrdSet<(Task, MemberId, Role)>,
    /// The sum of every member's [`Member::endpoint_hash`].
    endpoints_hash: u64,

    // What no record holds.
    timers: Timers,
    /// With the hash of the topics that it was worked out from.
    layout: Option<(i64, Arc<Layout>)>,
    /// The metadata that `basis` was last checked against.
    metadata_seen: Option<Offset>,
    /// A group that was empty waits until then for more members.
    gathers_until: Instant,
    shutdown_by: Option<MemberId>,
    /// No deadline is acted on before this, since the log has just refused a write.
    retry_at: Instant,
}

#[derive(Clone, Debug, Default)]
struct Member {
    profile: Arc<StreamsProfile>,
    holding: Arc<Holding>,
}

impl Member {
    /// Of what this member adds to the answers about endpoints.
    fn endpoint_hash(&self) -> u64 {
        let Some(endpoint) = &self.profile.endpoint else { return 0 };
        let mut hash = Xxh3::new();
        hash.update(endpoint.host.as_bytes());
        hash.update(&endpoint.port.to_be_bytes());
        for ((subtopology, index), role) in self.holding.assigned.keys() {
            hash.update(subtopology.as_bytes());
            hash.update(&index.to_be_bytes());
            hash.update(&[*role as u8]);
        }
        hash.digest()
    }
}

impl Default for StreamsGroup {
    fn default() -> Self {
        Self {
            epoch: FIRST_EPOCH,
            basis: Basis::default(),
            topology: None,
            members: OrdMap::new(),
            target_epoch: FIRST_EPOCH,
            target_at: Timestamp(0),
            targets: OrdMap::new(),
            holders: OrdSet::new(),
            endpoints_hash: 0,
            timers: Timers::default(),
            layout: None,
            metadata_seen: None,
            gathers_until: Instant::ORIGIN,
            shutdown_by: None,
            retry_at: Instant::ORIGIN,
        }
    }
}

impl StreamsGroup {
    /// Compaction keeps only each key's last record, so one member's records may come in any order.
    pub fn apply(&mut self, record: StreamsRecord) {
        match record {
            StreamsRecord::Epoch(epoch) => (self.epoch, self.basis) = epoch.unwrap_or((FIRST_EPOCH, Basis::default())),
            StreamsRecord::Topology(topology) => (self.topology, self.layout) = (topology, None),
            StreamsRecord::TargetEpoch(epoch) => {
                (self.target_epoch, self.target_at) = epoch.unwrap_or((FIRST_EPOCH, Timestamp(0)));
            }
            StreamsRecord::Target(id, Some(target)) => drop(self.targets.insert(id, target)),
            StreamsRecord::Target(id, None) => drop(self.targets.remove(&id)),
            StreamsRecord::Holding(id, None) if !self.members.contains_key(&id) => {}
            StreamsRecord::Holding(id, holding) => self.change(&id, |it| it.holding = holding.unwrap_or_default()),
            StreamsRecord::Profile(id, Some(profile)) => self.change(&id, |member| member.profile = profile),
            StreamsRecord::Profile(id, None) => {
                self.change(&id, |member| *member = Member::default());
                self.members.remove(&id);
                self.timers.cancel_all(&id);
            }
        }
    }

    fn change(&mut self, id: &MemberId, change: impl FnOnce(&mut Member)) {
        let member = self.members.entry(id.clone()).or_default();
        let before = member.clone();
        change(member);
        let entry = |(task, role): &(Task, Role)| (task.clone(), id.clone(), *role);
        before.holding.all().for_each(|held| drop(self.holders.remove(&entry(held))));
        self.holders.extend(member.holding.all().map(entry));
        self.endpoints_hash =
            self.endpoints_hash.wrapping_sub(before.endpoint_hash()).wrapping_add(member.endpoint_hash());
    }

    /// Whether no other member stands in the way of this one's taking the task.
    fn is_free(&self, (task, role): &(Task, Role), id: &MemberId) -> bool {
        let process = &self.members[id].profile.process;
        (self.holders.range((task.clone(), MemberId::default(), Role::Active)..))
            .take_while(|(held, ..)| held == task)
            .filter(|(_, holder, _)| holder != id)
            .all(|(_, holder, held_as)| {
                (*role, *held_as) != (Role::Active, Role::Active) && self.members[holder].profile.process != *process
            })
    }

    /// Gives each member a whole session in which to find its new coordinator.
    pub fn start(&mut self, now: Instant, session_timeout: Duration) {
        for (id, member) in &self.members {
            self.timers.set(id, Timer::Session, now + session_timeout);
            if member.holding.progress == Progress::Revoking {
                self.timers.set(id, Timer::Revocation, now + member.profile.rebalance_timeout);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn count(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.first().map(|(at, ..)| self.retry_at.max(*at))
    }

    /// A member whose heartbeat could not be stored is alive all the same.
    pub fn write_failed(&mut self, heard_from: Option<MemberId>, turn: &Turn<'_>) {
        match heard_from {
            Some(id) => self.heard_from(&id, turn),
            None => self.retry_at = turn.now + RETRY_DELAY,
        }
    }

    fn heard_from(&mut self, id: &MemberId, turn: &Turn<'_>) {
        if self.members.contains_key(id) {
            self.timers.set(id, Timer::Session, turn.now + turn.streams().session_timeout);
        }
    }

    /// An older epoch is good for the partitions of tasks that have been active on the member since then.
    pub fn admit_commit(&self, commit: &Commit) -> Result<(), ErrorCode> {
        if commit.needs_no_member(self.is_empty()) {
            return Ok(());
        }
        let member = self.members.get(&commit.identity.member).ok_or(ErrorCode::UnknownMemberId)?;
        if commit.kind == CommitKind::WithGenerations {
            return Err(ErrorCode::UnsupportedVersion);
        }
        let task = |partition: &TopicPartition| {
            let mut subtopologies = self.topology.iter().flat_map(|topology| &topology.subtopologies);
            let reader = subtopologies.find(|it| it.inputs().any(|topic| *topic == partition.topic))?;
            Some(((reader.id.clone(), partition.index), Role::Active))
        };
        let tasks = commit.offsets.iter().map(|(partition, _)| task(partition));
        if member.holding.covers(commit.generation, tasks) { Ok(()) } else { Err(ErrorCode::StaleMemberEpoch) }
    }

    pub fn admit_fetch(&self, id: &MemberId, epoch: i32) -> Result<(), ErrorCode> {
        let member = self.members.get(id).ok_or(ErrorCode::UnknownMemberId)?;
        if epoch == member.holding.epoch { Ok(()) } else { Err(ErrorCode::StaleMemberEpoch) }
    }

    /// What deletes the group. Its own record comes last, since replaying that one drops all the rest.
    pub fn tombstones(&self, group: &str) -> Vec<Record> {
        let ids = || self.members.keys().cloned();
        (ids().map(|id| StreamsRecord::Holding(id, None)))
            .chain(ids().map(|id| StreamsRecord::Target(id, None)))
            .chain([StreamsRecord::TargetEpoch(None)])
            .chain(ids().map(|id| StreamsRecord::Profile(id, None)))
            .chain([StreamsRecord::Topology(None), StreamsRecord::Epoch(None)])
            .map(|record| record.encode(group))
            .collect()
    }
}
