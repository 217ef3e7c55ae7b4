//! What all machines share: the clock, the tasks that are ready, what is due later, the network and the trace.
//!
//! Waking a task takes only the lock on `ready`, and never drops a future, so it is safe under any other lock.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::task::{Context, Poll, Waker};

use klamm_host::{Flaws, Instant};
use parking_lot::Mutex;

use crate::agenda::{Agenda, Due, Ticket};
use crate::dice::Dice;
use crate::net::Wires;
use crate::process::Job;

/// 2026-01-01T00:00:00Z.
const FIRST_CALENDAR_MS: i64 = 1_767_225_600_000;

pub(crate) struct World {
    pub seed: u64,
    pub flaws: Flaws,
    now_nanos: AtomicU64,
    /// The calendar time at [`Instant::ORIGIN`].
    pub calendar_origin_ms: AtomicI64,
    trace: AtomicU64,
    task_count: AtomicU64,
    pub ready: Mutex<Ready>,
    pub agenda: Mutex<Agenda>,
    /// Taken before `agenda`.
    pub wires: Mutex<Wires>,
}

impl World {
    pub fn new(seed: u64, flaws: Flaws) -> Self {
        Self {
            seed,
            flaws,
            now_nanos: AtomicU64::new(0),
            calendar_origin_ms: AtomicI64::new(FIRST_CALENDAR_MS),
            trace: AtomicU64::new(0),
            task_count: AtomicU64::new(0),
            ready: Mutex::new(Ready { jobs: Vec::new(), dice: Dice::new(seed, "scheduling") }),
            agenda: Mutex::default(),
            wires: Mutex::new(Wires::new(Dice::new(seed, "network"))),
        }
    }

    pub fn now(&self) -> Instant {
        Instant::from_nanos(self.now_nanos.load(Relaxed))
    }

    /// Moves the clock, but never backwards.
    pub fn advance_to(&self, time: Instant) {
        self.now_nanos.store(time.max(self.now()).nanos(), Relaxed);
    }

    pub fn elapsed_ms(&self) -> i64 {
        (self.now_nanos.load(Relaxed) / 1_000_000) as i64
    }

    /// Folds a fact and its time into the trace.
    pub fn record(&self, fact: u64) {
        let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
        self.trace.store(mix(mix(self.trace(), self.now_nanos.load(Relaxed)), fact), Relaxed);
    }

    pub fn trace(&self) -> u64 {
        self.trace.load(Relaxed)
    }

    pub fn next_task_id(&self) -> u64 {
        self.task_count.fetch_add(1, Relaxed)
    }
}

/// The tasks that could run now.
pub(crate) struct Ready {
    pub jobs: Vec<Job>,
    dice: Dice,
}

impl Ready {
    pub fn pick(&mut self) -> Option<Job> {
        match self.jobs.len() {
            0 | 1 => self.jobs.pop(),
            count => Some(self.jobs.swap_remove(self.dice.index(count))),
        }
    }
}

/// A timer. It is on the agenda only from its first poll until it fires or is dropped.
pub(crate) struct Sleep {
    world: Arc<World>,
    deadline: Instant,
    waiting: Option<(Ticket, Waker)>,
}

impl Sleep {
    pub fn new(world: &Arc<World>, deadline: Instant) -> Self {
        Self { world: Arc::clone(world), deadline, waiting: None }
    }

    fn cancel(&mut self) {
        if let Some((ticket, _)) = self.waiting.take() {
            self.world.agenda.lock().remove(ticket);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.world.now() >= self.deadline {
            self.waiting = None;
            return Poll::Ready(());
        }
        let is_known = self.waiting.as_ref().is_some_and(|(_, waker)| waker.will_wake(context.waker()));
        if !is_known && self.deadline != Instant::NEVER {
            self.cancel();
            let ticket = self.world.agenda.lock().add(self.deadline, Due::Timer(context.waker().clone()));
            self.waiting = Some((ticket, context.waker().clone()));
        }
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.cancel();
    }
}
