//! The controllers' replicated log, on openraft. Nothing outside this module knows that library.
//!
//! Every call must be made inside a [`Scope`].

mod formation;
mod journal;
mod log;
mod machine;
mod member;
mod messages;
mod runtime;
mod store;
mod transport;
mod types;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use klamm_host::{Address, Host, Instant};
use klamm_settings::NodeSettings;
use klamm_wire::{ClusterId, NodeId, Offset};
use openraft::impls::ProgressResponder;
use openraft::type_config::alias::{CommittedLeaderIdOf, WatchReceiverOf};
use openraft::{Config, Raft, RaftMetrics, SnapshotPolicy};
use openraft_rt::WatchReceiver;

use self::machine::Machine;
pub(crate) use self::member::{Greeting, Member};
pub(crate) use self::messages::{Addressed, Append, AskVote, Declined, HandOver, Install, QuorumMessage};
pub(crate) use self::runtime::Scope;
use self::store::Store;
use self::transport::Network;
use self::types::{Charter, Records, Types};
use crate::ControllerError;

/// Kept in memory behind a snapshot, for those who are only a step behind.
const ENTRIES_KEPT: u64 = 2;

/// A controller that takes part in the quorum.
pub(crate) struct Quorum {
    host: Host,
    settings: Arc<NodeSettings>,
    node: NodeId,
    charter: Charter,
    store: Store,
    raft: Raft<Types, Machine>,
    metrics: WatchReceiverOf<Types, RaftMetrics<Types>>,
    /// Whether a leader has found, since this process began, that it holds all that is committed.
    has_followed: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    pub term: u64,
    pub leader: Option<NodeId>,
    /// If this controller leads and has applied all that earlier leaders committed: until when it can count on that.
    /// A leader that is cut off never learns of its successor, but the others elect none before this time.
    pub leads_until: Option<Instant>,
}

/// How much of the log another node is known to hold, and when it last answered.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Copied {
    pub last: Option<Offset>,
    pub heard: Option<Instant>,
}

impl Quorum {
    pub async fn start(member: &Member, charter: Charter) -> Result<Self, ControllerError> {
        let (host, settings, store) = (member.host.clone(), member.settings.clone(), member.store.clone());
        let config = config(&settings, store.read(|contents| contents.target.is_none())).validate().map_err(failed)?;
        let network = Network { host: host.clone(), settings: settings.clone(), cluster_id: charter.cluster_id };
        let machine = Machine {
            host: host.clone(),
            charter: charter.clone(),
            store: store.clone(),
            applied: member.applied.clone(),
            reporter: member.reporter.clone(),
        };
        let node = settings.node_id;
        let raft = Raft::new(node, Arc::new(config), network, store.clone(), machine).await.map_err(failed)?;
        Ok(Self { host, settings, node, charter, store, metrics: raft.metrics(), raft, has_followed: false.into() })
    }

    pub fn cluster_id(&self) -> ClusterId {
        self.charter.cluster_id
    }

    pub fn address_of(&self, voter: NodeId) -> Option<Address> {
        Some(transport::address_of(&self.settings, voter, self.charter.voters.get(&voter)?))
    }

    /// Needs no scope.
    pub fn status(&self) -> Status {
        let metrics = self.metrics.borrow_watched();
        let term = metrics.current_term;
        let is_ready =
            metrics.state.is_leader() && metrics.last_applied.is_some_and(|last| last.leader_id.term == term);
        let lease_end = match metrics.last_quorum_acked {
            _ if self.charter.voters.len() == 1 => Instant::NEVER,
            Some(heard) => heard.into_inner().instant() + self.lease(),
            None => Instant::ORIGIN,
        };
        Status { term, leader: metrics.current_leader, leads_until: is_ready.then_some(lease_end) }
    }

    /// Whether it leads, or has caught up with a leader. [`Status::leader`] may be no more than a stored vote.
    pub fn has_joined(&self) -> bool {
        self.has_followed.load(Ordering::Relaxed) || self.status().leads_until.is_some_and(|end| end > self.host.now())
    }

    /// What a leader knows of each voter, itself included. Needs no scope.
    pub fn copies(&self) -> BTreeMap<NodeId, Copied> {
        let own = self.store.read(|contents| contents.last().max(contents.snapshot_position()));
        let metrics = self.metrics.borrow_watched();
        let matched = |voter| Some(Offset((*metrics.replication.as_ref()?.get(voter)?)?.index as i64));
        let heard = |voter| Some((*metrics.heartbeat.as_ref()?.get(voter)?)?.into_inner().instant());
        let copied = |voter| match voter == &self.node {
            true => Copied { last: own.map(|last| last.offset()), heard: Some(self.host.now()) },
            false => Copied { last: matched(voter), heard: heard(voter) },
        };
        self.charter.voters.keys().map(|voter| (*voter, copied(voter))).collect()
    }

    /// Waits until `pick` finds something in the status. It is asked again when a lease runs out.
    pub async fn wait_for<T>(&self, mut pick: impl FnMut(Status) -> Option<T>) -> T {
        let mut changes = self.metrics.clone();
        loop {
            let status = self.status();
            let lease_end = status.leads_until.filter(|&end| end > self.host.now()).unwrap_or(Instant::NEVER);
            if let Some(found) = pick(status) {
                return found;
            }
            if let Ok(Err(_)) = self.host.timeout_at(lease_end, changes.changed()).await {
                return std::future::pending().await;
            }
        }
    }

    /// Commits and applies one entry, if this controller still leads in `term`. Otherwise it may or may not have.
    pub async fn commit(&self, term: u64, records: Bytes) -> Option<Offset> {
        let (responder, outcome) = ProgressResponder::complete_only();
        let leader = CommittedLeaderIdOf::<Types>::new(term);
        self.raft.write(Records(records)).with_leader(leader).responder(responder).await.ok()?;
        Some(Offset(outcome.await.ok()?.ok()?.log_id.index as i64))
    }

    /// Takes snapshots by the size and the age of the entries since the last one.
    pub async fn compact_log(&self, member: &Member) -> ControllerError {
        let limit = self.settings.metadata_log_max_record_bytes_between_snapshots;
        let interval = Some(self.settings.metadata_log_max_snapshot_interval).filter(|interval| !interval.is_zero());
        let mut asked_at = None;
        loop {
            member.applied.wait_until(|applied| applied.unsaved_bytes > 0 && applied.last > asked_at).await;
            let is_large = member.applied.wait_until(|applied| applied.unsaved_bytes >= limit);
            let _ = self.host.timeout(interval.unwrap_or(Duration::MAX), is_large).await;
            asked_at = member.applied.read(|applied| applied.last);
            if let Err(error) = self.raft.trigger().snapshot().await {
                return failed(error);
            }
        }
    }

    /// Waits until openraft has given up.
    pub async fn failed(&self) -> ControllerError {
        // These change seldom, and close when openraft ends.
        let mut changes = self.raft.server_metrics();
        while changes.changed().await.is_ok() {}
        match &self.metrics.borrow_watched().running_state {
            Err(fatal) => failed(fatal),
            Ok(()) => failed("its task has panicked"),
        }
    }

    /// A leader has the follower with the longest log elected, so that nobody waits for a timeout.
    pub async fn hand_over(&self) {
        let Some(successor) = self.successor() else { return };
        let handing_over = async {
            if self.raft.trigger().transfer_leader(successor).await.is_ok() {
                self.wait_for(|status| status.leader.filter(|&leader| leader != self.node)).await;
            }
        };
        let _ = self.host.timeout(self.lease() / 4, handing_over).await;
    }

    /// Returns once nothing more will be written.
    pub async fn shut_down(&self) {
        // Neither can fail in a way that loses what was acknowledged.
        let _ = self.raft.shutdown().await;
        let _ = self.store.save(Vec::new()).await;
    }

    fn successor(&self) -> Option<NodeId> {
        let metrics = self.metrics.borrow_watched();
        let heard = |voter: &NodeId| Some((*metrics.heartbeat.as_ref()?.get(voter)?)?.into_inner().instant());
        let is_alive = |voter: &NodeId| heard(voter).is_some_and(|heard| heard + self.lease() > self.host.now());
        let followers =
            metrics.replication.as_ref()?.iter().filter(|(voter, _)| **voter != self.node && is_alive(voter));
        followers.max_by_key(|(voter, matched)| (**matched, heard(voter))).map(|(voter, _)| *voter)
    }

    fn lease(&self) -> Duration {
        Duration::from_millis(self.raft.config().election_timeout_max)
    }

    fn require_voting(&self) -> Result<(), Declined> {
        self.store.read(|contents| contents.target.is_none()).then_some(()).ok_or(Declined::NotVoting)
    }
}

fn config(settings: &NodeSettings, is_voting: bool) -> Config {
    // A follower waits for the lease, which is the longest election timeout, and then for an election timeout.
    let longest = settings.controller_quorum_election_timeout.min(settings.controller_quorum_fetch_timeout / 2);
    let longest = (longest.as_millis() as u64).max(20);
    let spread = (settings.controller_quorum_election_backoff_max.as_millis() as u64).clamp(1, longest / 2);
    Config {
        election_timeout_max: longest,
        election_timeout_min: longest - spread,
        heartbeat_interval: longest * 2 / 5,
        // A sole voter has nobody to hear from.
        enable_tick: settings.voters.len() > 1,
        enable_elect: is_voting,
        enable_pre_vote: Some(true),
        enable_leader_restore: Some(false),
        // A follower's log shrinks when it loses its disk, and then it does not vote.
        allow_log_reversion: Some(true),
        broadcast_submitted_on_append: Some(true),
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: ENTRIES_KEPT,
        ..Config::default()
    }
}

fn failed(cause: impl ToString) -> ControllerError {
    ControllerError::Quorum(cause.to_string())
}
