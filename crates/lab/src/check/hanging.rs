//! The transactions in each leader's log, against its last stable offset and against their coordinators.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_events::{ReplicaView, TransactionView};
use klamm_wire::topics::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use klamm_wire::{Offset, ProducerEpoch, ProducerId};

use super::evidence::Partition;
use super::{Evidence, Moment, Promise, Violations};
use crate::audit::Log;

/// How long a sound cluster gets to abort a transaction that is due, and to write its markers.
const GRACE: Duration = Duration::from_secs(60);

/// One log's transactions.
#[derive(Default)]
struct Walk {
    /// Where each one without a marker begins.
    open: BTreeMap<ProducerId, Offset>,
    /// Where each one begins whose marker is not below the high watermark, and that marker.
    ending: Vec<(Offset, Offset)>,
    epochs: BTreeMap<ProducerId, ProducerEpoch>,
    zombie_writes: Vec<String>,
}

pub(super) fn check(evidence: &Evidence<'_>, found: &mut Violations) {
    if evidence.of_topic(TRANSACTION_STATE).next().is_none() {
        return;
    }
    // A coordinator that has lost records does not know what it began, nor which epochs it gave out.
    let may_have_forgotten = evidence.topic_excuse(TRANSACTION_STATE).0.is_some();
    let timers = Timers::of(evidence);
    for (name, partition) in &evidence.partitions {
        let (Some(leader), Some(view)) = (partition.state.leader, evidence.survey.leader(partition.state)) else {
            continue;
        };
        let is_offsets = *name.topic == *CONSUMER_OFFSETS && view.log.start < view.log.end;
        let offsets = is_offsets.then(|| evidence.cluster.read_log(leader, name));
        let Some(walk) = partition.log.or(offsets.as_ref()).map(|log| Walk::of(log, view)) else { continue };
        let committed = evidence.ledger.witness.committed.get(&(view.topic_id, name.index));
        walk.check_last_stable(view, committed.copied().unwrap_or_default(), found);
        if may_have_forgotten || partition.excuse.0.is_some() || !timers.is_verifying {
            continue;
        }
        let hanging = |(producer, first): (&ProducerId, &Offset)| {
            let reason = timers.why_hanging(evidence, partition, *producer)?;
            Some(format!("the transaction of producer id {producer} is open from offset {first}, though {reason}"))
        };
        found.add(Promise::NoHangingTransactions, name, walk.open.iter().filter_map(hanging));
        found.add(Promise::ZombiesFenced, name, walk.zombie_writes);
    }
}

impl Walk {
    fn of(log: &Log, view: &ReplicaView) -> Self {
        let mut walk = Self::default();
        let records = log.records.iter().filter(|record| record.print.is_transactional);
        let writes = records.filter_map(|it| it.print.sequence.map(|by| (it.offset, by.producer, by.epoch, false)));
        let mut entries =
            Vec::from_iter(writes.chain(log.markers.iter().map(|it| (it.offset, it.producer, it.epoch, true))));
        entries.retain(|(offset, ..)| (view.log.start..view.log.end).contains(offset));
        entries.sort();
        for (offset, producer, epoch, is_marker) in entries {
            let highest = walk.epochs.entry(producer).or_insert(epoch);
            *highest = epoch.max(*highest);
            if is_marker {
                let first = walk.open.remove(&producer).filter(|_| offset >= view.high_watermark);
                walk.ending.extend(first.map(|first| (first, offset)));
                continue;
            }
            walk.open.entry(producer).or_insert(offset);
            if epoch < *highest {
                let write = format!("producer id {producer} wrote offset {offset} in epoch {epoch}");
                walk.zombie_writes.push(format!("{write}, after epoch {highest} had begun"));
            }
        }
        walk
    }

    /// A marker below `once_committed` has decided its transaction, but a leader whose high watermark has gone back
    /// may not know that.
    fn check_last_stable(&self, view: &ReplicaView, once_committed: Offset, found: &mut Violations) {
        let first_undecided = |committed: Offset| {
            let ending = self.ending.iter().filter(|(_, marker)| *marker >= committed).map(|(first, _)| *first);
            self.open.values().copied().chain(ending).fold(view.high_watermark, Offset::min)
        };
        let (undecided, doubtful) = (first_undecided(once_committed), first_undecided(view.high_watermark));
        let (name, stable) = (&view.partition, view.last_stable);
        if stable > undecided.max(view.log.start) {
            let case = format!("the last stable offset is {stable}, and offset {undecided} is not decided");
            found.one(Promise::ReadCommitted, name, case);
        // A transaction may have begun among records that are deleted.
        } else if stable < doubtful && stable > view.log.start {
            let case = format!("the last stable offset is {stable}, though all below {doubtful} is decided");
            found.one(Promise::NoHangingTransactions, name, case);
        }
    }
}

/// What decides when a transaction must have ended.
struct Timers {
    /// Without this, a late write may open a transaction that nobody ends.
    is_verifying: bool,
    abort_interval: Duration,
    /// Since when nothing has kept a coordinator from its work.
    calm_since: Option<Duration>,
}

impl Timers {
    fn of(evidence: &Evidence<'_>) -> Self {
        let Evidence { cluster, survey, ledger, .. } = evidence;
        let settings = || cluster.nodes.values().map(|node| &node.settings);
        let intervals = settings().map(|it| it.transaction_abort_timed_out_transaction_cleanup_interval);
        let is_whole = |Partition { state, .. }: &Partition<'_>| {
            survey.leader(state).is_some() && state.isr.len() == state.replicas.len()
        };
        let loads = evidence.of_topic(TRANSACTION_STATE).map(|home| evidence.loaded_at(home.state));
        let calm_since = cluster.sound_since().filter(|_| evidence.partitions.values().all(is_whole));
        Self {
            is_verifying: !ledger.witness.is_verification_waived
                && settings().all(|it| it.transaction_partition_verification_enable),
            abort_interval: intervals.max().unwrap_or_default(),
            calm_since: loads.fold(calm_since, |since, loaded| Some(since?.max(loaded?))),
        }
    }

    fn why_hanging(&self, evidence: &Evidence<'_>, partition: &Partition<'_>, producer: ProducerId) -> Option<String> {
        let calm_for = |since: Duration| Some(evidence.now - self.calm_since?.max(since));
        let Some(view) = evidence.transactions.iter().find(|view| view.producer == producer) else {
            return (calm_for(Duration::ZERO)? > GRACE).then(|| "no coordinator knows of it".to_owned());
        };
        let TransactionView { id, state, partitions, timeout_ms, .. } = view;
        let timeout = match *state {
            "Ongoing" if partitions.contains(&partition.state.partition) => {
                Duration::from_millis((*timeout_ms).try_into().unwrap_or(0)) + self.abort_interval
            }
            "Ongoing" => return Some(format!("the coordinator's open transaction of {id:?} lacks this partition")),
            "PrepareCommit" | "PrepareAbort" => Duration::ZERO,
            _ => return Some(format!("its coordinator has {id:?} in the state {state}")),
        };
        let witness = &evidence.ledger.witness;
        let since = witness.transactors.get(id).filter(|_| !witness.is_full())?.last_active;
        let is_overdue = calm_for(since)? > timeout + GRACE;
        is_overdue.then(|| format!("{id:?} has been {state} since {}, long past its time", Moment(since)))
    }
}
