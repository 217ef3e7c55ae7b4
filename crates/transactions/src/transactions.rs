//! The shard: the transactional ids of one partition of `__transaction_state`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use klamm_events::View;
use klamm_host::Instant;
use klamm_shard::{Context, Effects, Record, Shard, Token, UnreadableRecord};
use klamm_wire::{ErrorCode, Offset, Timestamp};

use crate::agenda::{Job, Write};
use crate::markers::Markers;
use crate::timers::Timers;
use crate::{Entry, List, Listing, Reply, Request, Settings, decode};

pub struct Transactions {
    pub(crate) settings: Settings,
    pub(crate) entries: BTreeMap<Arc<str>, Entry>,
    /// The sum of the ids' lengths.
    pub(crate) id_bytes: usize,
    pub(crate) markers: Markers,
    pub(crate) timers: Timers,
    /// Empty between two inputs from outside: it is worked off through the appends that its jobs cause.
    pub(crate) agenda: VecDeque<Job>,
    /// The end of what this shard has written. Every reply rests on it.
    pub(crate) log_end: Offset,
    /// When the shard started, until it has been told the date and can give the loaded entries their deadlines.
    started: Option<Instant>,
}

impl Transactions {
    pub fn new(settings: Settings) -> Self {
        let (entries, id_bytes, markers, timers, agenda, log_end, started) = Default::default();
        Self { settings, entries, id_bytes, markers, timers, agenda, log_end, started }
    }

    /// The one way in which durable state changes.
    pub(crate) fn apply(&mut self, id: &Arc<str>, entry: Option<Entry>) -> Option<Entry> {
        self.id_bytes += entry.as_ref().map_or(0, |_| id.len());
        let before = match entry {
            Some(entry) => self.entries.insert(id.clone(), entry),
            None => self.entries.remove(id),
        };
        self.id_bytes -= before.as_ref().map_or(0, |_| id.len());
        before
    }

    pub(crate) fn list(&self, filter: &List, now: Timestamp) -> Vec<Listing> {
        let passes = |entry: &Entry| {
            (filter.states.is_empty() || filter.states.contains(entry.state.name()))
                && (filter.producers.is_empty() || filter.producers.contains(&entry.producer.id))
                && filter.began_over_ms_ago.is_none_or(|least| now.0.saturating_sub(entry.began.0) > least)
        };
        let found = self.entries.iter().filter(|(_, entry)| passes(entry));
        found
            .map(|(id, entry)| Listing { id: id.clone(), producer: entry.producer.id, state: entry.state.name() })
            .collect()
    }

    /// Begins an input. The first one takes up what the log left unfinished.
    fn begin(&mut self, context: &Context<'_>) -> Effects<Self> {
        let mut effects = Effects::default();
        if self.started.take().is_some() {
            for (id, entry) in &self.entries {
                self.timers.follow(id, entry, &self.settings, context);
                effects.events.extend(self.markers.resume(id, entry));
            }
        }
        effects
    }
}

impl Shard for Transactions {
    type Request = Request;
    type Reply = Reply;
    type Write = Write;

    fn replay(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        if let Some((id, entry)) = decode(record)? {
            self.apply(&id, entry);
        }
        Ok(())
    }

    fn start(&mut self, now: Instant) {
        self.started = Some(now);
    }

    fn handle(&mut self, token: Token, request: Request, context: Context<'_>) -> Effects<Self> {
        let effects = self.begin(&context);
        self.agenda.push_back(Job::Serve(token, request, context.now + self.settings.marker_wait));
        self.work(effects, &context)
    }

    fn appended(&mut self, write: Write, outcome: Result<Offset, ErrorCode>, context: Context<'_>) -> Effects<Self> {
        let mut effects = Effects::default();
        match outcome {
            Ok(log_end) => {
                self.log_end = log_end;
                self.stored(write, &mut effects, &context);
            }
            Err(code) => self.refused(write, code, &mut effects, context.now),
        }
        self.work(effects, &context)
    }

    fn next_deadline(&self) -> Option<Instant> {
        [self.started, self.markers.next_deadline(), self.timers.next_deadline()].into_iter().flatten().min()
    }

    fn expire(&mut self, context: Context<'_>) -> Effects<Self> {
        let mut effects = self.begin(&context);
        while let Some(token) = self.markers.take_overdue(context.now) {
            effects.replies.push((token, Err(ErrorCode::ConcurrentTransactions)));
        }
        self.agenda.push_back(Job::Timers);
        self.work(effects, &context)
    }

    fn views(&self) -> Vec<View> {
        self.entries.iter().map(|(id, entry)| View::Transaction(entry.view(id))).collect()
    }
}
