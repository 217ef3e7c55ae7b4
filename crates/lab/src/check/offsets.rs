//! Groups: which commits were accepted, which offsets were read back, and who held each partition.
//!
//! A group's offset for a partition is judged as a register. A reader must see a commit that may have taken effect,
//! and none that an acknowledged commit had replaced before the reader asked. As in Kafka, a coordinator answers from
//! memory, so one that has not heard of its successor is not held to the commits that the successor took.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::topics::CONSUMER_OFFSETS;
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset, TopicPartition};

use super::evidence::FIRST_END_OF_VERSION_2;
use super::{Evidence, Moment, Promise, Violations};
use crate::audit::{Commit, Ending};

/// After any other error, a commit may take effect all the same.
const REFUSALS: [ErrorCode; 5] = [
    ErrorCode::IllegalGeneration,
    ErrorCode::UnknownMemberId,
    ErrorCode::StaleMemberEpoch,
    ErrorCode::FencedInstanceId,
    ErrorCode::RebalanceInProgress,
];

#[derive(Default)]
struct Register {
    writes: Vec<Write>,
    reads: Vec<Read>,
}

struct Write {
    offset: Offset,
    sent: Duration,
    /// In which its coordinator led the group's partition.
    epoch: Option<LeaderEpoch>,
    /// By then it had its place in the log, if it ever was acknowledged.
    placed: Option<Duration>,
    /// Nobody may see it before this time, if ever.
    possible: Option<Duration>,
    /// From then on, a reader who asks for stable offsets sees it or a later one.
    certain: Option<Duration>,
    /// From then on, every reader does.
    settled: Option<Duration>,
}

struct Read {
    offset: Option<Offset>,
    asked: Duration,
    answered: Duration,
    /// In which its coordinator took itself for the leader of the group's partition.
    epoch: Option<LeaderEpoch>,
    is_stable: bool,
}

pub(super) fn check(evidence: &Evidence<'_>, found: &mut Violations) {
    let ledger = evidence.ledger;
    let mut endings: BTreeMap<_, Vec<&Ending>> = BTreeMap::new();
    ledger.endings.iter().for_each(|it| endings.entry((it.producer, it.epoch)).or_default().push(it));
    let mut registers: BTreeMap<(&str, &TopicPartition), Register> = BTreeMap::new();
    for commit in ledger.commits.iter() {
        let endings = commit.transaction.and_then(|producer| endings.get(&producer)).map_or(&[][..], Vec::as_slice);
        registers
            .entry((&commit.group, &commit.partition))
            .or_default()
            .writes
            .push(Write::of(commit, endings, evidence));
        found.add(Promise::StaleCommitsRefused, Group(&commit.group), wrongly_accepted(commit, evidence));
    }
    for lookup in ledger.lookups.iter() {
        let (asked, answered, is_stable) = (lookup.at, lookup.answered_at, lookup.is_stable);
        let epoch = coordinator_epoch(evidence, &lookup.group, lookup.broker, asked);
        let read = Read { offset: lookup.offset, asked, answered, epoch, is_stable };
        registers.entry((&lookup.group, &lookup.partition)).or_default().reads.push(read);
    }
    for ((group, partition), mut register) in registers {
        if evidence.named(partition).is_none() {
            continue;
        }
        if evidence.home(CONSUMER_OFFSETS, group).is_some_and(|home| evidence.loaded_at(home.state).is_some()) {
            let views = evidence.groups.iter().filter(|view| *view.group == *group);
            let offset = views.flat_map(|view| &view.offsets).find(|it| it.partition == *partition).map(|it| it.offset);
            register.reads.push(Read {
                offset,
                asked: evidence.now,
                answered: evidence.now,
                epoch: None,
                is_stable: false,
            });
        }
        let first_removal = ledger.witness.members.offsets_removed(group).first().copied();
        let fault = |read: &Read| {
            let fault = register.fault(read, first_removal)?;
            let offset = read.offset.map_or("no offset".to_owned(), |offset| format!("offset {offset}"));
            Some(format!("at {} it had {offset} for {partition}, {fault}", Moment(read.answered)))
        };
        found.add(Promise::CommitsKept, Group(group), register.reads.iter().filter_map(fault));
    }
    check_owners(evidence, found);
}

impl Write {
    /// `endings` are those of the commit's producer id and epoch, in order.
    fn of(commit: &Commit, endings: &[&Ending], evidence: &Evidence<'_>) -> Self {
        let (offset, sent, placed) = (commit.offset, commit.at, acknowledged(commit.reply));
        let is_refused = commit.reply.is_some_and(|(_, code)| REFUSALS.contains(&code.into()));
        let epoch = coordinator_epoch(evidence, &commit.group, commit.broker, sent);
        let unsure =
            Self { offset, sent, epoch, placed, possible: (!is_refused).then_some(sent), certain: None, settled: None };
        let excuse = evidence.group_excuse(&commit.group);
        let Some(id) = &commit.transactional_id else {
            let certain = placed.filter(|_| !excuse.covers(sent));
            return Self { certain, settled: certain, ..unsure };
        };
        let (earlier, endings) = endings.split_at(endings.partition_point(|ending| ending.at <= sent));
        let answered = endings.iter().position(|ending| acknowledged(ending.reply).is_some());
        // Under version 1, a request that has no answer may fall into a later transaction.
        let is_adrift = placed.is_none() && endings.iter().any(|ending| ending.version < FIRST_END_OF_VERSION_2);
        let own = answered.filter(|_| !is_adrift).map_or(endings, |last| &endings[..=last]);
        let told = answered.and_then(|last| Some((acknowledged(endings[last].reply)?, endings[last].is_commit)));
        let (began, over) = (earlier.last().map_or(sent, |it| it.at), told.map_or(evidence.now, |(at, _)| at));
        // Until it was answered, the coordinator's decisions were about the transaction before this one.
        let followed = earlier.last().and_then(|it| acknowledged(it.reply)).map_or(began, |at| at.min(sent));
        if is_refused
            || excuse.max(evidence.transactor_excuse(id)).covers(began)
            || evidence.was_ended_late(id, followed, over)
        {
            return unsure;
        }
        let possible = own.iter().find(|ending| ending.is_commit).map(|ending| ending.at);
        let is_committed = told.is_some_and(|(_, is_commit)| is_commit) && placed.is_some() && placed <= possible;
        let completed = evidence.ledger.witness.transactors.get(id).and_then(|it| it.last_completed);
        let certain = is_committed.then_some(over);
        Self { possible, certain, settled: certain.and_then(|at| completed.filter(|it| *it > at)), ..unsure }
    }
}

impl Register {
    fn fault(&self, read: &Read, first_removal: Option<Duration>) -> Option<String> {
        let binds = |write: &&Write| {
            if read.is_stable { write.certain } else { write.settled }.is_some_and(|since| since < read.asked)
        };
        let is_in_sight = |write: &&Write| read.epoch.is_none_or(|epoch| write.epoch <= Some(epoch));
        let floor = self.writes.iter().filter(is_in_sight).rfind(binds);
        let replaced = |Write { offset, sent, .. }: &Write| {
            format!("though the commit of offset {offset} at {} was acknowledged", Moment(*sent))
        };
        let Some(offset) = read.offset else {
            return floor.filter(|_| first_removal.is_none_or(|at| at > read.answered)).map(replaced);
        };
        let is_possible = |write: &&Write| write.possible.is_some_and(|since| since <= read.answered);
        let mut candidates = self.writes.iter().filter(|write| write.offset == offset).filter(is_possible).peekable();
        if candidates.peek().is_none() {
            return Some("which was never committed, or only refused or in a transaction that did not commit".into());
        }
        floor.filter(|floor| candidates.all(|write| write.placed.is_some_and(|at| at < floor.sent))).map(replaced)
    }
}

fn coordinator_epoch(evidence: &Evidence<'_>, group: &str, broker: NodeId, at: Duration) -> Option<LeaderEpoch> {
    evidence.ledger.witness.leaders.epoch_of(evidence.home(CONSUMER_OFFSETS, group)?.state, broker, at)
}

fn wrongly_accepted(commit: &Commit, evidence: &Evidence<'_>) -> Option<String> {
    let Commit { group, member, generation, broker, at, .. } = commit;
    let answered = acknowledged(commit.reply).filter(|_| *generation >= 0)?;
    let coordinator = (evidence.home(CONSUMER_OFFSETS, group)?.state.partition.clone(), *broker);
    let members = &evidence.ledger.witness.members;
    let reason = members.staleness((group, member, *generation), coordinator, *at..=answered)?;
    let commit = format!("the commit of member {member:?} in generation {generation}");
    Some(format!("{commit}, sent at {}, was accepted, though {reason}", Moment(*at)))
}

fn check_owners(evidence: &Evidence<'_>, found: &mut Violations) {
    for (group, overlaps) in evidence.ledger.witness.members.overlaps() {
        // A coordinator that has lost records may not know the first owner.
        let unexcused = overlaps.iter().filter(|it| !evidence.group_excuse(group).covers(it.first.since));
        let cases = unexcused.filter(|it| evidence.named(&it.partition).is_some()).map(|it| {
            let (given, held) = (Moment(it.second.since), Moment(it.first.since));
            let (second, first) = (&it.second.client, &it.first.client);
            format!(
                "{second:?} was given {} at {given}, which the member {first:?} had held since {held}",
                it.partition
            )
        });
        found.add(Promise::OneOwner, Group(group), cases);
    }
}

fn acknowledged(reply: Option<(Duration, i16)>) -> Option<Duration> {
    reply.filter(|(_, code)| *code == 0).map(|(at, _)| at)
}

struct Group<'a>(&'a str);

impl std::fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "group {:?}", self.0)
    }
}
