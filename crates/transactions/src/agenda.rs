//! Carrying the rules out, one write at a time. An entry changes only once its record is in the log.

use std::sync::Arc;
use std::time::Duration;

use klamm_events::{Ending, TransactionEvent};
use klamm_host::Instant;
use klamm_shard::{Context, MAX_STRING_BYTES, Token};
use klamm_wire::{ErrorCode, Timestamp};

use crate::rules::{self, Ruling};
use crate::*;

type Effects = klamm_shard::Effects<Transactions>;

/// The pause before a write that no client will repeat is tried again.
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// About the most that one batch of deletions takes.
const MAX_EXPIRY_BYTES: usize = 64 << 10;

pub(crate) enum Job {
    /// A request, and until when it may wait for markers.
    Serve(Token, Request, Instant),
    Timers,
}

/// Entries on their way to the log, and who waits for them.
pub struct Write {
    changes: Vec<(Arc<str>, Option<Entry>)>,
    ending: Option<Ending>,
    then: Then,
}

enum Then {
    /// Nobody waits, so after a refusal it is the shard that must try again.
    Nothing,
    Answer(Token, Result<Reply, ErrorCode>),
    Repeat(Token, Request, Instant),
}

impl Transactions {
    /// Works through the agenda until a job needs a write.
    pub(crate) fn work(&mut self, mut effects: Effects, context: &Context<'_>) -> Effects {
        while let Some(job) = self.agenda.pop_front() {
            let write = match job {
                Job::Serve(token, request, deadline) => self.serve(token, request, deadline, &mut effects, context),
                Job::Timers => self.overdue(context),
            };
            if let Some(write) = write {
                let records = write.changes.iter().map(|(id, entry)| encode(id, entry.as_ref())).collect();
                effects.write = Some((records, write));
                break;
            }
        }
        if let Some((token, decisions)) = self.markers.hand_over(&self.entries) {
            effects.replies.push((token, Ok(Reply::NextDecisions(decisions))));
        }
        effects.rests_on = self.log_end;
        effects
    }

    fn serve(
        &mut self,
        token: Token,
        request: Request,
        deadline: Instant,
        effects: &mut Effects,
        context: &Context<'_>,
    ) -> Option<Write> {
        let (now, mut answer) = (context.calendar, |token, reply| {
            effects.replies.push((token, reply));
            None
        });
        let known = |id: &str| self.entries.get(id).ok_or(ErrorCode::InvalidProducerIdMapping);
        let (id, asker, ruled) = match &request {
            Request::Init(init) => (&init.id, init.held, self.init(init, now)),
            Request::Add(add) => (&add.id, Some(add.producer), known(&add.id).and_then(|it| rules::add(it, add, now))),
            Request::End(end) => (&end.id, Some(end.producer), known(&end.id).and_then(|it| rules::end(it, end, now))),
            Request::Verify(verify) => {
                (&verify.id, Some(verify.producer), known(&verify.id).and_then(|it| rules::verify(it, verify)))
            }
            Request::Describe(Describe { id }) => {
                let view = self.entries.get(id).map(|entry| Reply::Describe(entry.view(id)));
                return answer(token, view.ok_or(ErrorCode::TransactionalIdNotFound));
            }
            Request::List(filter) => return answer(token, Ok(Reply::List(self.list(filter, now)))),
            Request::NextDecisions(NextDecisions { after }) => {
                let (earlier, _) = self.markers.sender.replace((token, *after))?;
                return answer(earlier, Ok(Reply::NextDecisions(Vec::new())));
            }
            Request::Marked(marked) => {
                answer(token, Ok(Reply::Marked(())));
                return self.marked(marked, now);
            }
        };
        let id = id.clone();
        let write = |entry, ending, then| Some(Write { changes: vec![(id.clone(), Some(entry))], ending, then });
        match ruled {
            Ok(Ruling::Answer(reply)) => answer(token, Ok(reply)),
            Ok(Ruling::Store(entry, reply)) => write(entry, None, Then::Answer(token, Ok(reply))),
            Ok(Ruling::Decide(entry, ending, reply)) => write(entry, Some(ending), Then::Answer(token, reply)),
            Ok(Ruling::DecideAndWait(entry, ending)) => {
                write(entry, Some(ending), Then::Repeat(token, request, deadline))
            }
            Ok(Ruling::Wait) if self.markers.park(id.clone(), token, request, deadline) => None,
            Ok(Ruling::Wait) => answer(token, Err(ErrorCode::ConcurrentTransactions)),
            Ok(Ruling::OverLimit(limit)) => {
                effects.events.push(TransactionEvent::TransactionLimitReached { id, limit }.into());
                answer(token, Err(ErrorCode::PolicyViolation))
            }
            Err(code) => {
                if let (ErrorCode::ProducerFenced, Some(Producer { epoch, .. })) = (code, asker) {
                    let current = self.entries[&id].producer.epoch;
                    effects.events.push(TransactionEvent::ZombieRefused { id, epoch, current }.into());
                }
                answer(token, Err(code))
            }
        }
    }

    fn init(&self, request: &Init, now: Timestamp) -> Result<Ruling, ErrorCode> {
        let entry = self.entries.get(&request.id);
        if request.id.is_empty() || request.id.len() > MAX_STRING_BYTES {
            Err(ErrorCode::InvalidRequest)
        } else if entry.is_none() && (self.entries.len() >= MAX_IDS || self.id_bytes + request.id.len() > MAX_ID_BYTES)
        {
            Ok(Ruling::OverLimit("transactional ids"))
        } else {
            rules::init(entry, request, now)
        }
    }

    fn marked(&mut self, marked: &Marked, now: Timestamp) -> Option<Write> {
        let id = self.markers.id_of(marked.number)?;
        let entry = self.entries.get_mut(&id).expect("a decision has an entry");
        // The log keeps the whole list, so a successor writes every marker again.
        for partition in &marked.partitions {
            entry.partitions.remove(partition);
        }
        let pending = self.markers.pending(&id);
        pending.successor = pending.successor.or(marked.successor.filter(|_| entry.needs_successor()));
        self.complete(id, now)
    }

    /// Completes a decision, if nothing is missing.
    fn complete(&mut self, id: Arc<str>, now: Timestamp) -> Option<Write> {
        let (entry, successor) = (&self.entries[&id], self.markers.pending(&id).successor);
        let State::Prepare(outcome) = entry.state else { return None };
        if !entry.partitions.is_empty() || (entry.needs_successor() && successor.is_none()) {
            return None;
        }
        let changes = vec![(id, Some(rules::completed(entry, outcome, successor, now)))];
        Some(Write { changes, ending: None, then: Then::Nothing })
    }

    fn overdue(&mut self, context: &Context<'_>) -> Option<Write> {
        let id = self.timers.due(context.now).next()?.clone();
        let entry = &self.entries[&id];
        let (changes, ending) = match entry.state {
            State::Prepare(_) => {
                self.timers.clear(&id);
                return self.complete(id, context.calendar);
            }
            State::Ongoing => (vec![(id, Some(rules::fenced(entry, context.calendar)))], Some(Ending::TimedOut)),
            State::Empty | State::Complete(_) => {
                let mut bytes = 0;
                let expired = self.timers.due(context.now).take_while(|id| {
                    bytes += id.len() + 16;
                    bytes <= MAX_EXPIRY_BYTES && matches!(self.entries[*id].state, State::Empty | State::Complete(_))
                });
                (expired.map(|id| (id.clone(), None)).collect(), None)
            }
        };
        Some(Write { changes, ending, then: Then::Nothing })
    }

    pub(crate) fn stored(&mut self, write: Write, effects: &mut Effects, context: &Context<'_>) {
        for (id, entry) in write.changes {
            let before = self.apply(&id, entry);
            let Some(entry) = self.entries.get(&id) else {
                self.timers.clear(&id);
                effects.events.push(TransactionEvent::TransactionalIdExpired { id }.into());
                continue;
            };
            self.timers.follow(&id, entry, &self.settings, context);
            match entry.state {
                State::Prepare(_) => self.markers.open(&id),
                State::Complete(_) => self.agenda.extend(self.markers.close(&id)),
                State::Empty | State::Ongoing => {}
            }
            effects.events.extend(crate::report::change(&id, before.as_ref(), entry, write.ending));
        }
        match write.then {
            Then::Nothing => {}
            Then::Answer(token, reply) => effects.replies.push((token, reply)),
            Then::Repeat(token, request, deadline) => self.agenda.push_front(Job::Serve(token, request, deadline)),
        }
    }

    pub(crate) fn refused(&mut self, write: Write, code: ErrorCode, effects: &mut Effects, now: Instant) {
        match write.then {
            Then::Nothing => write.changes.iter().for_each(|(id, _)| self.timers.set(id, now + RETRY_PAUSE)),
            Then::Answer(token, _) | Then::Repeat(token, ..) => effects.replies.push((token, Err(code))),
        }
    }
}
