//! All that the checks look at, gathered once.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_events::{GroupView, MirrorView, PartitionView, TransactionView, View};
use klamm_wire::topics::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use klamm_wire::{Offset, TopicPartition};

use super::budget::{Budget, Excuse};
use crate::Cluster;
use crate::audit::{Ending, Examined, Handover, Ledger, Log, Status, Stored};
use crate::cluster::Survey;
use crate::topology::node_name;

pub(super) struct Evidence<'a> {
    pub cluster: &'a Cluster,
    pub survey: &'a Survey,
    pub examined: &'a [Examined],
    pub ledger: &'a Ledger,
    pub now: Duration,
    pub partitions: BTreeMap<&'a TopicPartition, Partition<'a>>,
    /// As their present coordinators have them.
    pub groups: Vec<GroupView>,
    pub transactions: Vec<TransactionView>,
    pub mirrors: Vec<MirrorView>,
    /// The failovers that have moved clients to this cluster.
    pub arrivals: Vec<&'a Handover>,
    /// By transactional id, and by whether they ask to commit. Empty if none is of version 1.
    ends: BTreeMap<(&'a str, bool), Vec<End>>,
}

/// An EndTxn, among those of its id that ask for the same.
struct End {
    at: Duration,
    /// Until when one of version 1, this or an earlier one, went without an answer.
    adrift_until: Option<Duration>,
}

fn index_ends(endings: &[Ending]) -> BTreeMap<(&str, bool), Vec<End>> {
    let is_of_version_1 = |ending: &Ending| ending.version < FIRST_END_OF_VERSION_2;
    let mut ends: BTreeMap<_, Vec<End>> = BTreeMap::new();
    if !endings.iter().any(is_of_version_1) {
        return ends;
    }
    for ending in endings {
        let alike = ends.entry((&*ending.transactional_id, ending.is_commit)).or_default();
        let own = is_of_version_1(ending).then(|| ending.reply.map_or(Duration::MAX, |(at, _)| at));
        let adrift_until = own.max(alike.last().and_then(|earlier| earlier.adrift_until));
        alike.push(End { at: ending.at, adrift_until });
    }
    ends
}

pub(super) struct Partition<'a> {
    pub state: &'a PartitionView,
    pub excuse: Excuse,
    pub is_compacted: bool,
    /// Retention or DeleteRecords has reached this far on some replica.
    pub expired: Offset,
    /// The leader's, unless there is none or the topic is internal.
    pub log: Option<&'a Log>,
}

/// What the leader's log says of a record that was once at a known place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Visible,
    Open,
    Aborted,
    Absent,
    /// There is no leader, or retention or compaction may have taken it.
    Unknown,
}

impl Seen {
    pub fn of(record: &Stored) -> Self {
        match record.status {
            Status::Plain | Status::Committed => Self::Visible,
            Status::Open => Self::Open,
            Status::Aborted => Self::Aborted,
        }
    }
}

impl<'a> Partition<'a> {
    pub fn records(&self) -> &'a [Stored] {
        self.log.map_or(&[], |log| &log.records)
    }

    pub fn look_up(&self, offset: Offset, content: u64) -> Seen {
        let Some(log) = self.log else { return Seen::Unknown };
        match log.record(offset) {
            Some(record) if record.print.content == content => Seen::of(record),
            _ if offset < self.expired => Seen::Unknown,
            None if self.is_compacted && log.is_vacant(offset) => Seen::Unknown,
            _ => Seen::Absent,
        }
    }

    /// The records in `from..to` that every leader has held, and so must have given to a reader who passed them.
    pub fn due(&self, from: Offset, to: Offset, reads_committed: bool) -> impl Iterator<Item = &'a Stored> {
        let (records, is_compacted) = (self.records(), self.is_compacted);
        let first = records.partition_point(|record| record.offset < from.max(self.expired));
        let may_be_compacted = move |place: usize| {
            let print = &records[place].print;
            let is_replaced = || records[place + 1..].iter().any(|later| later.print.key == print.key);
            is_compacted && (print.key.is_none() || print.is_tombstone || is_replaced())
        };
        (first..records.len())
            .take_while(move |place| records[*place].offset < to)
            .filter(move |place| Seen::of(&records[*place]) == Seen::Visible || !(reads_committed || is_compacted))
            .filter(move |place| !may_be_compacted(*place))
            .map(|place| &records[place])
    }
}

impl<'a> Evidence<'a> {
    pub fn gather(
        cluster: &'a Cluster,
        survey: &'a Survey,
        budget: &Budget,
        examined: &'a [Examined],
        ledger: &'a Ledger,
    ) -> Self {
        let logs: BTreeMap<_, _> = examined.iter().map(|it| (&it.partition, it.log.as_ref())).collect();
        let mut policies = BTreeMap::new();
        let partition = |state: &'a PartitionView| {
            let policy = || cluster.topic_settings(survey, state).cleanup_policy.compact;
            let partition = Partition {
                state,
                excuse: budget.excuse(cluster, &ledger.witness, state),
                is_compacted: *policies.entry(state.topic_id).or_insert_with(policy)
                    || ledger.witness.compacted.contains(&state.partition),
                expired: ledger.expired.get(&state.partition).copied().unwrap_or_default(),
                log: logs.get(&state.partition).copied().flatten(),
            };
            (&state.partition, partition)
        };
        let partitions = survey.partitions().map(partition).collect();
        let now = cluster.sim().now().since_origin();
        let (groups, transactions, mirrors, ends) = (Vec::new(), Vec::new(), Vec::new(), index_ends(&ledger.endings));
        let mut evidence = Self {
            cluster,
            survey,
            examined,
            ledger,
            now,
            partitions,
            groups,
            transactions,
            mirrors,
            arrivals: Vec::new(),
            ends,
        };
        for (source, view) in cluster.own_views() {
            let is_present = |topic, key| {
                let home = evidence.home(topic, key).filter(|home| evidence.loaded_at(home.state).is_some());
                home.and_then(|home| home.state.leader).is_some_and(|leader| node_name(leader) == source)
            };
            match view {
                View::Group(view) if is_present(CONSUMER_OFFSETS, &view.group) => evidence.groups.push(view),
                View::Transaction(view) if is_present(TRANSACTION_STATE, &view.id) => evidence.transactions.push(view),
                View::Mirror(view) => evidence.mirrors.push(view),
                _ => {}
            }
        }
        evidence
    }

    /// Whether nothing that happened has been forgotten.
    pub fn is_complete(&self) -> bool {
        self.ledger.forgotten_before.is_none() && !self.ledger.witness.is_full()
    }

    /// A partition that an application has named, unless the name has stood for another too.
    pub fn named(&self, partition: &TopicPartition) -> Option<&Partition<'a>> {
        self.partitions.get(partition).filter(|_| !self.ledger.witness.deleted_topics.contains(&partition.topic))
    }

    pub fn of_topic(&self, topic: &str) -> impl Iterator<Item = &Partition<'a>> {
        let (first, last) = (TopicPartition::new(topic, 0), TopicPartition::new(topic, i32::MAX));
        self.partitions.range::<TopicPartition, _>(first..=last).map(|(_, partition)| partition)
    }

    /// The partition of an internal topic that holds a group or a transactional id.
    pub fn home(&self, topic: &str, key: &str) -> Option<&Partition<'a>> {
        self.partitions.get(&self.survey.home(topic, key)?.partition)
    }

    /// When the present leader of an internal partition was ready to coordinate, if it is.
    pub fn loaded_at(&self, state: &PartitionView) -> Option<Duration> {
        let (epoch, at) = self.ledger.witness.loaded.get(&state.partition)?;
        (*epoch == state.leader_epoch && self.survey.leader(state).is_some()).then_some(*at)
    }

    pub fn topic_excuse(&self, topic: &str) -> Excuse {
        self.of_topic(topic).map(|partition| partition.excuse).max().unwrap_or_default()
    }

    pub fn group_excuse(&self, group: &str) -> Excuse {
        self.home(CONSUMER_OFFSETS, group).map(|home| home.excuse).unwrap_or_default()
    }

    /// A coordinator that has lost records gives out epochs again, and partitions take them for the old ones. So this
    /// lasts until the id has a new epoch.
    pub fn transactor_excuse(&self, id: &str) -> Excuse {
        let loss = self.home(TRANSACTION_STATE, id).and_then(|home| home.excuse.0);
        let transactor = self.ledger.witness.transactors.get(id);
        Excuse(loss.map(|loss| transactor.map_or(loss, |it| it.fresh_after(loss).unwrap_or(Duration::MAX))))
    }

    pub fn any_transactors_excuse(&self) -> Excuse {
        self.ledger.witness.transactors.keys().map(|id| self.transactor_excuse(id)).max().unwrap_or_default()
    }

    /// Whether a version 1 EndTxn that was left unanswered before `began` has ended the transaction that began then
    /// (KAFKA-17754): the coordinator decided as that request said, before the producer asked for it again.
    pub fn was_ended_late(&self, id: &str, began: Duration, over: Duration) -> bool {
        if self.ends.is_empty() {
            return false;
        }
        let Some(transactor) = self.ledger.witness.transactors.get(id) else { return false };
        let decisions = &transactor.decisions[transactor.decisions.partition_point(|(at, _)| *at <= began)..];
        decisions.iter().take_while(|(at, _)| *at <= over).any(|&(decided, is_commit)| {
            let alike = self.ends.get(&(id, is_commit)).map_or(&[][..], Vec::as_slice);
            let (earlier, later) = alike.split_at(alike.partition_point(|it| it.at <= began));
            later.first().is_none_or(|it| it.at > decided)
                && earlier.last().is_some_and(|it| it.adrift_until >= Some(decided))
        })
    }
}

/// From this version of EndTxn, each transaction has an epoch of its own (KIP-890).
pub(super) const FIRST_END_OF_VERSION_2: i16 = 5;
