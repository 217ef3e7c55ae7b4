//! The memory that a listener's connections share for requests which are arriving.
//!
//! A connection asks for [`Room`] as the bytes of a request come in, and is not read from while it waits. Those that
//! wait are served in order, but for urgent ones. Half-read requests could fill the budget and then all wait for more, so one connection at
//! a time may overdraw it, until its request has ended.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

/// So much each connection has without asking. A request that fits never waits.
pub const FREE_BYTES: usize = 32 << 10;
/// The budget where `queued.max.request.bytes` sets none.
pub const DEFAULT_BUFFERED_BYTES: usize = 64 << 20;

pub(crate) struct Budget {
    limit: usize,
    accounts: Mutex<Accounts>,
    /// Spares requests the lock while nobody waits.
    is_wanted: AtomicBool,
}

#[derive(Default)]
struct Accounts {
    used: usize,
    is_overdrawn: bool,
    /// At most one for each connection.
    waiting: VecDeque<(u64, Waker)>,
    tickets: u64,
}

/// One connection's share.
#[derive(Default)]
pub(crate) struct Room {
    /// Without one, there is no limit.
    budget: Option<Arc<Budget>>,
    /// Beyond [`FREE_BYTES`].
    charged: usize,
    overdraws: bool,
    ticket: Option<u64>,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, accounts: Mutex::default(), is_wanted: false.into() })
    }

    pub fn room(self: &Arc<Self>) -> Room {
        Room { budget: Some(self.clone()), charged: 0, overdraws: false, ticket: None }
    }

    /// The first in the queue then looks again.
    fn change<T>(&self, change: impl FnOnce(&mut Accounts) -> T) -> T {
        let mut accounts = self.accounts.lock();
        let state = |accounts: &Accounts| (accounts.used, accounts.is_overdrawn, accounts.waiting.len());
        let (before, outcome) = (state(&accounts), change(&mut accounts));
        self.is_wanted.store(!accounts.waiting.is_empty(), Ordering::Relaxed);
        let first = accounts.waiting.front().filter(|_| state(&accounts) != before).map(|(_, waker)| waker.clone());
        drop(accounts);
        first.into_iter().for_each(Waker::wake);
        outcome
    }
}

impl Room {
    pub fn is_charged(&self) -> bool {
        self.charged > 0
    }

    pub fn is_waiting(&self) -> bool {
        self.ticket.is_some()
    }

    /// Whether some connection waits for what this one has.
    pub fn is_wanted(&self) -> bool {
        self.is_charged() && self.budget.as_ref().is_some_and(|budget| budget.is_wanted.load(Ordering::Relaxed))
    }

    pub fn overdraws(&self) -> bool {
        self.overdraws
    }

    /// For room that would only save system calls. Half of the budget is kept for requests that need it.
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let more = bytes.saturating_sub(FREE_BYTES + self.charged);
        let Some(budget) = self.budget.as_ref().filter(|_| more > 0) else { return true };
        let is_granted = budget.change(|accounts| {
            let is_granted = accounts.waiting.is_empty() && accounts.used + more <= budget.limit / 2;
            accounts.used += if is_granted { more } else { 0 };
            is_granted
        });
        self.charged += if is_granted { more } else { 0 };
        is_granted
    }

    /// For room without which a request cannot arrive.
    pub fn poll_grow(&mut self, context: &mut Context<'_>, bytes: usize, is_urgent: bool) -> Poll<()> {
        let Self { budget, charged, overdraws, ticket } = self;
        let more = bytes.saturating_sub(FREE_BYTES + *charged);
        let Some(budget) = budget.as_ref().filter(|_| more > 0) else { return Poll::Ready(()) };
        budget.change(|accounts| {
            let is_first = accounts.waiting.front().map(|(first, _)| *first) == *ticket;
            let fits = accounts.used + more <= budget.limit;
            if !*overdraws && !(is_first && (fits || !accounts.is_overdrawn)) {
                // A connection is one task, so its waker stays the same.
                ticket.get_or_insert_with(|| {
                    accounts.tickets += 1;
                    let place = if is_urgent { 0 } else { accounts.waiting.len() };
                    accounts.waiting.insert(place, (accounts.tickets, context.waker().clone()));
                    accounts.tickets
                });
                return Poll::Pending;
            }
            if ticket.take().is_some() {
                accounts.waiting.pop_front();
            }
            *overdraws |= !fits;
            accounts.is_overdrawn |= !fits;
            (accounts.used, *charged) = (accounts.used + more, *charged + more);
            Poll::Ready(())
        })
    }

    pub fn stop_waiting(&mut self) {
        if let Some((ticket, budget)) = self.ticket.take().zip(self.budget.as_ref()) {
            budget.change(|accounts| accounts.waiting.retain(|(waiting, _)| *waiting != ticket));
        }
    }

    /// Gives back all beyond so many bytes. An overdraft ends only when nothing is charged.
    pub fn shrink(&mut self, bytes: usize) {
        let less = self.charged.saturating_sub(bytes.saturating_sub(FREE_BYTES));
        let Some(budget) = self.budget.as_ref().filter(|_| less > 0) else { return };
        self.charged -= less;
        let is_repaid = self.charged == 0 && std::mem::take(&mut self.overdraws);
        budget.change(|accounts| {
            accounts.used -= less;
            accounts.is_overdrawn &= !is_repaid;
        });
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.stop_waiting();
        self.shrink(0);
    }
}
