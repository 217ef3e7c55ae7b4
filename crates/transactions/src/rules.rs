//! The life of one transactional id, as pure functions from an entry and a request to what follows.

use std::collections::BTreeSet;

use klamm_events::Ending;
use klamm_wire::ErrorCode::{self, InvalidProducerIdMapping, InvalidTxnState, ProducerFenced};
use klamm_wire::batch::Outcome;
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp};

use crate::record::stored_bytes;
use crate::{Add, End, Entry, Init, MAX_PARTITION_BYTES, Producer, Reply, State, Verify, Version};

pub(crate) enum Ruling {
    Answer(Reply),
    /// Store the entry, and then answer.
    Store(Entry, Reply),
    /// Store the decision, and then answer.
    Decide(Entry, Ending, Result<Reply, ErrorCode>),
    /// Store the decision, and ask again once it is complete.
    DecideAndWait(Entry, Ending),
    /// Ask again once the markers of the latest decision are written.
    Wait,
    OverLimit(&'static str),
}

type Ruled = Result<Ruling, ErrorCode>;

pub(crate) fn init(entry: Option<&Entry>, request: &Init, now: Timestamp) -> Ruled {
    let grant = |producer, previous_id, last_epoch| {
        let entry = Entry {
            producer,
            previous_id,
            last_epoch,
            timeout_ms: request.timeout_ms,
            state: State::Empty,
            version: entry.map_or(Version::One, |entry| entry.version),
            partitions: BTreeSet::new(),
            began: Timestamp::NONE,
            updated: now,
        };
        Ruling::Store(entry, Reply::Init(Some(producer)))
    };
    let grant_fresh = |previous_id, last_epoch| match request.fresh {
        Some(id) => grant(Producer { id, epoch: ProducerEpoch(0) }, previous_id, last_epoch),
        None => Ruling::Answer(Reply::Init(None)),
    };
    let Some(entry) = entry else { return Ok(grant_fresh(ProducerId::NONE, ProducerEpoch::NONE)) };
    let current = entry.producer;
    let is_foreign = |held: Producer| held.id != current.id && !was_replaced(entry, held);
    let held_epoch = request.held.map_or(ProducerEpoch::NONE, |held| held.epoch);
    match (entry.state, request.held) {
        (State::Prepare(_), _) => Ok(Ruling::Wait),
        (_, Some(held)) if is_foreign(held) => Err(ProducerFenced),
        // The epoch of the abort goes to nobody but a holder who asks again with its old one.
        (State::Ongoing, _) => {
            Ok(Ruling::Decide(fenced(entry, now), Ending::Fenced, Err(ErrorCode::ConcurrentTransactions)))
        }
        (_, Some(held)) if held != current && held.epoch == entry.last_epoch => {
            Ok(grant(current, entry.previous_id, entry.last_epoch))
        }
        (_, Some(held)) if held != current => Err(ProducerFenced),
        _ if current.epoch >= Producer::LAST_EPOCH => Ok(grant_fresh(current.id, held_epoch)),
        _ => Ok(grant(Producer { epoch: current.epoch.next(), ..current }, ProducerId::NONE, held_epoch)),
    }
}

pub(crate) fn add(entry: &Entry, request: &Add, now: Timestamp) -> Ruled {
    // The producer may already have the id that the entry gets on completion.
    if matches!(entry.state, State::Prepare(_)) {
        return Ok(Ruling::Wait);
    }
    check_holder(entry, request.producer)?;
    let is_open = entry.state == State::Ongoing;
    if is_open && request.partitions.iter().all(|partition| entry.partitions.contains(partition)) {
        return Ok(Ruling::Answer(Reply::Add(())));
    }
    let began = if is_open { entry.began } else { now };
    let mut next = Entry { state: State::Ongoing, version: request.version, began, updated: now, ..entry.clone() };
    next.previous_id = ProducerId::NONE;
    next.partitions.extend(request.partitions.iter().cloned());
    if stored_bytes(&next.partitions) > MAX_PARTITION_BYTES {
        return Ok(Ruling::OverLimit("partitions in a transaction"));
    }
    Ok(Ruling::Store(next, Reply::Add(())))
}

pub(crate) fn verify(entry: &Entry, request: &Verify) -> Ruled {
    check_holder(entry, request.producer)?;
    // Waiting would not help: the next transaction has no partitions yet.
    if matches!(entry.state, State::Prepare(_)) {
        return Err(ErrorCode::ConcurrentTransactions);
    }
    let found = request.partitions.iter().map(|partition| entry.partitions.contains(partition));
    Ok(Ruling::Answer(Reply::Verify(found.collect())))
}

pub(crate) fn end(entry: &Entry, request: &End, now: Timestamp) -> Ruled {
    let is_repeat = match request.version {
        // A repeat looks like the end of the next transaction, so only the state can tell.
        Version::One => check_holder(entry, request.producer).map(|()| entry.state != State::Ongoing)?,
        Version::Two if matches!(entry.state, State::Prepare(_)) => return Ok(Ruling::Wait),
        Version::Two if matches!(entry.state, State::Complete(_)) && precedes(request.producer, entry) => true,
        Version::Two => check_holder(entry, request.producer).map(|()| false)?,
    };
    match entry.state {
        State::Prepare(_) => Ok(Ruling::Wait),
        State::Complete(outcome) if is_repeat && outcome == request.outcome => {
            Ok(Ruling::Answer(Reply::End(entry.producer)))
        }
        _ if is_repeat => Err(InvalidTxnState),
        // An abort with nothing open still raises the epoch, since a write may be on its way.
        State::Empty | State::Complete(_) if request.outcome == Outcome::Commit => Err(InvalidTxnState),
        _ => {
            let next = decided(entry, request.outcome, request.version, now);
            let ending = if request.outcome == Outcome::Commit { Ending::Committed } else { Ending::Aborted };
            let reply = Ok(Reply::End(next.producer));
            Ok(if next.needs_successor() {
                Ruling::DecideAndWait(next, ending)
            } else {
                Ruling::Decide(next, ending, reply)
            })
        }
    }
}

/// Aborts in a higher epoch, whichever version the producer speaks, so that the partitions refuse it too.
pub(crate) fn fenced(entry: &Entry, now: Timestamp) -> Entry {
    decided(entry, Outcome::Abort, Version::Two, now)
}

/// `successor` replaces a producer id that has run out of epochs.
pub(crate) fn completed(entry: &Entry, outcome: Outcome, successor: Option<ProducerId>, now: Timestamp) -> Entry {
    let mut next = Entry { state: State::Complete(outcome), updated: now, ..entry.clone() };
    if let Some(id) = successor {
        (next.producer, next.previous_id) = (Producer { id, epoch: ProducerEpoch(0) }, entry.producer.id);
    }
    next
}

fn decided(entry: &Entry, outcome: Outcome, version: Version, now: Timestamp) -> Entry {
    let began = if entry.state == State::Ongoing { entry.began } else { now };
    let mut next = Entry { state: State::Prepare(outcome), version, began, updated: now, ..entry.clone() };
    if version == Version::Two {
        next.producer.epoch = ProducerEpoch(entry.producer.epoch.0.saturating_add(1));
        (next.previous_id, next.last_epoch) = (ProducerId::NONE, entry.producer.epoch);
    }
    next
}

fn check_holder(entry: &Entry, producer: Producer) -> Result<(), ErrorCode> {
    if producer.id != entry.producer.id {
        Err(InvalidProducerIdMapping)
    } else if producer.epoch != entry.producer.epoch {
        Err(ProducerFenced)
    } else {
        Ok(())
    }
}

/// Whether the entry is one step on from `producer`.
fn precedes(producer: Producer, entry: &Entry) -> bool {
    let is_one_behind = producer.epoch.0.checked_add(1) == Some(entry.producer.epoch.0);
    (producer.id == entry.producer.id && is_one_behind) || was_replaced(entry, producer)
}

fn was_replaced(entry: &Entry, producer: Producer) -> bool {
    entry.previous_id.known() == Some(producer.id) && producer.epoch == Producer::LAST_EPOCH
}
