//! One replica on this broker: its [`Replica`] core and its [`Log`] under one short lock, and who waits on them.
//!
//! Every change goes through [`Partition::decide`], which works out what follows from it (acknowledgements, wake-ups,
//! flushes, proposals) before it lets go of the lock, and wakes others after.

mod append;
mod compact;
mod delete;
mod follow;
mod read;
mod surroundings;
mod transactions;
mod upkeep;
mod watch;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use klamm_events::ReplicaView;
use klamm_host::{Flaw, Instant, Task};
use klamm_log::Log;
use klamm_replica::{Assignment, Replica, Verifications};
use klamm_settings::TopicSettings;
use klamm_wire::batch::Rules;
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicId, TopicPartition};
use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

pub(crate) use append::{Appended, Commit, Origin};
pub(crate) use follow::Progress;
pub(crate) use read::{Isolation, Look, Reader, Wanted};
pub(crate) use surroundings::{Surroundings, on_disk_threads};
pub(crate) use transactions::TxnMarker;
pub(crate) use watch::{Inbox, Watch, WatchFor};

use crate::monitor::ByteCounts;
use crate::snapshot::PartitionKey;

pub(crate) struct Partition {
    pub name: TopicPartition,
    pub topic_id: TopicId,
    pub bytes: ByteCounts,
    /// Apart from `state`, since batches are checked without that lock.
    rules: Mutex<Rules>,
    state: Mutex<State>,
    /// A follower's log is being cut, which holds the lock through several syncs. Threads that serve sockets stay away.
    is_being_cut: AtomicBool,
    cut_ended: Notify,
    /// A second flush waits here for the first, not on a disk thread, and often finds nothing left to do.
    flush_turn: tokio::sync::Mutex<()>,
    surroundings: Arc<Surroundings>,
}

struct State {
    replica: Replica,
    log: Log,
    verifications: Verifications,
    is_retired: bool,
    /// Counts the changes that can matter to waiters without moving an offset.
    turns: u64,
    writers: Vec<append::Writer>,
    deleters: delete::Deleters,
    watches: watch::Watches,
    is_proposal_queued: bool,
    /// When the flusher runs: `Instant::ORIGIN` while it does, and `Instant::NEVER` if there is none.
    flush_at: Instant,
    flusher: Option<Task>,
    /// Counts flushers, so that one which was replaced as it woke does nothing.
    flushers: u64,
}

/// What waiters wait for a change in.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Marks {
    turns: u64,
    log_start: Offset,
    log_end: Offset,
    high_watermark: Offset,
}

/// A replica's term as leader, at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leadership {
    pub epoch: LeaderEpoch,
    pub log_start: Offset,
    pub log_end: Offset,
}

impl Partition {
    pub fn new(
        me: NodeId,
        name: TopicPartition,
        topic_id: TopicId,
        log: Log,
        saved_watermark: Offset,
        surroundings: Arc<Surroundings>,
    ) -> Arc<Self> {
        let high_watermark = saved_watermark.max(log.start_offset());
        let rules = Mutex::new(append::rules(log.settings()));
        let mut replica = Replica::new(me, name.clone(), topic_id, log.end_offset(), high_watermark);
        replica.log_cleaned(log.clean_offset(), log.clean_everywhere());
        let state = Mutex::new(State {
            replica,
            log,
            verifications: Verifications::default(),
            is_retired: false,
            turns: 0,
            writers: Vec::new(),
            deleters: Default::default(),
            watches: Default::default(),
            is_proposal_queued: false,
            flush_at: Instant::NEVER,
            flusher: None,
            flushers: 0,
        });
        Arc::new(Self {
            name,
            topic_id,
            bytes: ByteCounts::default(),
            rules,
            state,
            is_being_cut: false.into(),
            cut_ended: Notify::new(),
            flush_turn: tokio::sync::Mutex::default(),
            surroundings,
        })
    }

    pub fn key(&self) -> PartitionKey {
        (self.topic_id, self.name.index)
    }

    pub fn leadership(&self) -> Option<Leadership> {
        let State { replica, log, .. } = &*self.state.lock();
        Some(Leadership { epoch: replica.leading_epoch()?, log_start: log.start_offset(), log_end: log.end_offset() })
    }

    pub fn size(&self) -> u64 {
        self.state.lock().log.size()
    }

    pub fn view(&self) -> ReplicaView {
        let state = self.state.lock();
        state.replica.view(state.log.view(), state.log.last_stable(state.replica.high_watermark()))
    }

    pub fn assign(self: &Arc<Self>, assignment: Assignment, settings: Arc<TopicSettings>) {
        *self.rules.lock() = append::rules(&settings);
        let has_new_epoch = self.decide(|state, now| {
            let (led, known) = (state.replica.leading_epoch(), state.replica.assignment().leader_epoch);
            state.log.reconfigure(settings);
            state.replica.assign(assignment, now);
            if let Some(epoch) = state.replica.leading_epoch().filter(|&epoch| Some(epoch) != led) {
                state.log.begin_epoch(epoch);
                state.verifications = Verifications::default();
            }
            state.turns += 1;
            state.replica.assignment().leader_epoch != known
        });
        if has_new_epoch && self.surroundings.host.flaws().has(Flaw::TruncateToHighWatermark) {
            self.cut_to_high_watermark();
        }
    }

    /// Takes the replica out of use for good.
    pub fn retire(self: &Arc<Self>) {
        self.decide(|state, _| {
            state.replica.retire();
            state.is_retired = true;
            state.turns += 1;
        });
    }

    fn decide<R>(self: &Arc<Self>, change: impl FnOnce(&mut State, Instant) -> R) -> R {
        let mut state = self.state.lock();
        let before = state.marks();
        let result = change(&mut state, self.surroundings.host.now());
        let after = state.marks();

        let (mut answered, mut woken) = (SmallVec::<[_; 8]>::new(), SmallVec::<[Watch; 4]>::new());
        if (after.turns, after.high_watermark) != (before.turns, before.high_watermark) {
            state.settle_writers(&mut answered);
            state.log.settle_transactions(after.high_watermark);
        }
        state.settle_deleters();
        if after != before {
            let has_committed = (Marks { log_end: before.log_end, ..after }) != before;
            let has_appended = (Marks { high_watermark: before.high_watermark, ..after }) != before;
            state.watches.take(has_appended, has_committed, &mut woken);
        }
        for event in state.replica.take_events() {
            self.surroundings.reporter.report(event);
        }
        let must_propose = state.replica.has_proposal() && !std::mem::replace(&mut state.is_proposal_queued, true);
        self.schedule_flush(&mut state);
        drop(state);

        woken.into_iter().for_each(Watch::fire);
        for (writer, outcome) in answered {
            let _ = writer.send(outcome);
        }
        if must_propose {
            self.surroundings.proposers.update(|queue| queue.push(Arc::downgrade(self)));
        }
        result
    }
}

impl State {
    fn marks(&self) -> Marks {
        Marks {
            turns: self.turns,
            log_start: self.log.start_offset(),
            log_end: self.log.end_offset(),
            high_watermark: self.replica.high_watermark(),
        }
    }
}

/// Adds `item`, first dropping those that nobody waits for if the list would have to grow.
fn push_pruning<T>(list: &mut Vec<T>, item: T, is_alive: impl FnMut(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(is_alive);
        list.reserve(list.len());
    }
    list.push(item);
}
