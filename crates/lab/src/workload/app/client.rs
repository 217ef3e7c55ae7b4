//! What the lab and one application share, through all the application's processes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use klamm_client::{Error, OffsetSpec};
use klamm_host::{Host, Latest};
use klamm_wire::{Offset, TopicPartition};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use crate::audit::Ledger;
use crate::history::{Deed, Entry};
use crate::workload::spec::Spec;
use crate::workload::tally::Tally;
use crate::workload::words::Sending;
use crate::{ClientPlan, Region, limits};

/// The keys and values that all the simulated clients of one cluster send.
const BYTES: u64 = 512 << 20;

pub(in crate::workload) struct Client {
    pub name: Arc<str>,
    /// In a lab of two. A failover makes a new `Client` in the other.
    pub cluster: Option<Region>,
    pub control: Latest<Control>,
    pub tally: Mutex<Tally>,
    pub commons: Arc<Mutex<Commons>>,
    pub ledger: Arc<Mutex<Ledger>>,
    /// The lab's, which outlasts the client's processes.
    pub clock: Host,
}

pub(in crate::workload) struct Control {
    pub spec: Arc<Spec>,
    pub life: Life,
    pub leaving: Option<Leaving>,
    /// Its plan in the cluster that it has failed over from.
    pub home: Option<ClientPlan>,
    /// It begins no session until a failover has given its group its offsets.
    pub is_held: bool,
    /// A producer that was stopped keeps its client, and still sends when told to.
    pub is_idle: bool,
    /// Counts the changes of `spec` and `is_idle`.
    pub version: u64,
    /// The history has a `Started` without its `Ended`.
    pub has_session: bool,
    /// It has its transactional id, if it needs one.
    pub is_ready: bool,
    pub orders: VecDeque<(Order, Reply)>,
    /// For the order that it is carrying out.
    pub reply: Option<Reply>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::workload) enum Life {
    Running,
    Stopped,
    Killed,
    Fenced,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::workload) enum Leaving {
    ForGood,
    ToReturn,
}

pub(in crate::workload) enum Order {
    Send(Sending, Fates),
    Begin,
    End {
        is_commit: bool,
    },
    /// End the transaction, and wait for every answer.
    Settle,
    Commit,
    Seek(TopicPartition, Aim),
    Rebalance,
}

/// A place that is known, or one that a leader has to look up.
#[derive(Clone, Copy)]
pub(in crate::workload) enum Aim {
    At(Offset),
    Named(OffsetSpec),
}

/// Takes what happened, or why the order could not be carried out.
pub(in crate::workload) type Reply = oneshot::Sender<Result<String, String>>;
/// Takes one answer for each record of a `send`.
pub(in crate::workload) type Fates = mpsc::UnboundedSender<Result<(), Error>>;

/// What all the applications of a cluster share.
pub(in crate::workload) struct Commons {
    pub records_left: u64,
    pub bytes_left: u64,
    /// Who was last started under each name that only one client of a cluster can have.
    holders: BTreeMap<(Option<Region>, Title), Arc<str>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Title {
    TransactionalId(String),
    Instance { group: String, id: String },
}

impl Default for Commons {
    fn default() -> Self {
        Self { records_left: limits::RECORDS, bytes_left: BYTES, holders: BTreeMap::new() }
    }
}

impl Commons {
    pub fn may_send(&self) -> bool {
        self.records_left > 0 && self.bytes_left > 0
    }

    pub fn charge(&mut self, bytes: usize) {
        self.records_left = self.records_left.saturating_sub(1);
        self.bytes_left = self.bytes_left.saturating_sub(bytes as u64);
    }
}

impl Control {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self {
            spec,
            life: Life::Stopped,
            leaving: None,
            home: None,
            is_held: false,
            is_idle: false,
            version: 0,
            has_session: false,
            is_ready: false,
            orders: VecDeque::new(),
            reply: None,
        }
    }
}

impl Client {
    pub fn spec(&self) -> Arc<Spec> {
        self.control.read(|control| Arc::clone(&control.spec))
    }

    /// Such as `producer shop`.
    pub fn label(&self) -> String {
        format!("{} {}", self.spec().plan.kind, self.name)
    }

    pub fn note(&self, deed: Deed) {
        let entry = Entry { at: self.clock.now().since_origin(), client: Arc::clone(&self.name), deed };
        self.ledger.lock().history.entries.push(entry);
    }

    pub fn end_session(&self, is_clean: bool) {
        let had_one = self.control.update(|control| {
            (control.is_ready, control.reply) = (false, None);
            std::mem::take(&mut control.has_session)
        });
        if had_one {
            self.note(Deed::Ended { is_clean });
        }
        let mut tally = self.tally.lock();
        tally.is_busy = false;
        tally.stall.abandon(self.clock.now());
    }

    pub fn go_down(&self, life: Life) {
        self.control.update(|control| {
            (control.life, control.leaving) = (life, None);
            control.orders.clear();
        });
    }

    /// Makes it the rightful holder of its transactional id and its static membership.
    pub fn claim_titles(&self) {
        self.resign_titles();
        self.commons.lock().holders.extend(self.titles().map(|title| (title, Arc::clone(&self.name))));
    }

    pub fn resign_titles(&self) {
        self.commons.lock().holders.retain(|_, holder| *holder != self.name);
    }

    pub fn has_successor(&self) -> bool {
        self.titles().any(|title| self.commons.lock().holders.get(&title).is_some_and(|holder| *holder != self.name))
    }

    fn titles(&self) -> impl Iterator<Item = (Option<Region>, Title)> + use<> {
        let (spec, cluster) = (self.spec(), self.cluster);
        let instance = spec.consumer.as_ref().and_then(|it| it.group_id.clone().zip(it.group_instance_id.clone()));
        let instance = instance.map(|(group, id)| Title::Instance { group, id });
        let id = spec.transactional_id().map(|id| Title::TransactionalId(id.to_owned()));
        id.into_iter().chain(instance).map(move |title| (cluster, title))
    }
}
