//! The decisions whose markers are being written, and the requests that wait for them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use klamm_events::{Event, TransactionEvent};
use klamm_host::Instant;
use klamm_shard::Token;
use klamm_wire::ProducerId;

use crate::agenda::Job;
use crate::{Decision, Entry, MAX_PARKED_REQUESTS, Request, State};

/// The decisions in one reply to the marker sender.
const MAX_HANDED_OVER: usize = 1000;

/// Holds exactly the ids whose state is *Prepare*.
#[derive(Default)]
pub(crate) struct Markers {
    pending: BTreeMap<Arc<str>, Pending>,
    by_number: BTreeMap<u64, Arc<str>>,
    last_number: u64,
    /// The marker sender, and the last number that it has.
    pub sender: Option<(Token, u64)>,
    /// All wait equally long, so the order of their tokens is that of their deadlines.
    parked: BTreeMap<Token, Parked>,
}

pub(crate) struct Pending {
    number: u64,
    pub successor: Option<ProducerId>,
    waiting: Vec<Token>,
}

struct Parked {
    id: Arc<str>,
    request: Request,
    deadline: Instant,
}

impl Markers {
    pub fn open(&mut self, id: &Arc<str>) {
        self.last_number += 1;
        self.by_number.insert(self.last_number, id.clone());
        let before =
            self.pending.insert(id.clone(), Pending { number: self.last_number, successor: None, waiting: vec![] });
        assert!(before.is_none(), "a transaction was decided twice");
    }

    /// Takes up a loaded entry, if it is a decision. Nobody knows which of its markers are written.
    pub fn resume(&mut self, id: &Arc<str>, entry: &Entry) -> Option<Event> {
        let State::Prepare(outcome) = entry.state else { return None };
        self.open(id);
        Some(TransactionEvent::TransactionResumed { id: id.clone(), outcome }.into())
    }

    /// Returns the requests that waited for this id.
    pub fn close(&mut self, id: &str) -> Vec<Job> {
        let Pending { number, waiting, .. } = self.pending.remove(id).expect("only a decision is completed");
        self.by_number.remove(&number);
        let mut released: Vec<_> = waiting.iter().filter_map(|token| self.parked.remove_entry(token)).collect();
        // In version 1, a repeated end that came after the next transaction's first request would end that one.
        released.sort_by_key(|(_, parked)| !matches!(parked.request, Request::End(_)));
        released.into_iter().map(|(token, parked)| Job::Serve(token, parked.request, parked.deadline)).collect()
    }

    pub fn id_of(&self, number: u64) -> Option<Arc<str>> {
        self.by_number.get(&number).cloned()
    }

    pub fn pending(&mut self, id: &str) -> &mut Pending {
        self.pending.get_mut(id).expect("every decision is pending until it is complete")
    }

    /// The reply to the marker sender, if it waits and there is news.
    pub fn hand_over(&mut self, entries: &BTreeMap<Arc<str>, Entry>) -> Option<(Token, Vec<Decision>)> {
        let newer = |after| self.by_number.range((Bound::Excluded(after), Bound::Unbounded));
        let (token, after) = self.sender.take_if(|(_, after)| newer(*after).next().is_some())?;
        let decision = |(&number, id): (&u64, &Arc<str>)| {
            let entry = &entries[id];
            let State::Prepare(outcome) = entry.state else { panic!("markers for a transaction that is not decided") };
            Decision {
                number,
                id: id.clone(),
                producer: entry.producer,
                outcome,
                version: entry.version,
                partitions: entry.partitions.iter().cloned().collect(),
                needs_successor: entry.needs_successor(),
            }
        };
        Some((token, newer(after).take(MAX_HANDED_OVER).map(decision).collect()))
    }

    /// False if there is no room.
    pub fn park(&mut self, id: Arc<str>, token: Token, request: Request, deadline: Instant) -> bool {
        let has_room = self.parked.len() < MAX_PARKED_REQUESTS;
        if has_room {
            self.pending(&id).waiting.push(token);
            self.parked.insert(token, Parked { id, request, deadline });
        }
        has_room
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.parked.first_key_value().map(|(_, parked)| parked.deadline)
    }

    /// A request that has waited long enough.
    pub fn take_overdue(&mut self, now: Instant) -> Option<Token> {
        let (token, parked) = self.parked.first_entry().filter(|first| first.get().deadline <= now)?.remove_entry();
        self.pending(&parked.id).waiting.retain(|waiting| *waiting != token);
        Some(token)
    }
}
