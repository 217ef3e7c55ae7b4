//! The loop that steps the simulation in time with the wall clock, and feeds it what happens outside.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::task::Poll;
use std::time::Duration;

use anyhow::{Result, ensure};
use klamm_host::{Host, Instant, Latest};
use klamm_lab::{Action, Cluster, Condition, LabError, Pending};
use tokio::sync::oneshot;

use super::pace::{MOST_LAG, Pace, RealTime};
use super::relay::{Change, Relays};
use super::terminal::Terminal;

/// In simulated time.
const STARTUP_PATIENCE: Duration = Duration::from_secs(120);
const INPUTS_PER_TURN: usize = 1024;
/// How often actions, events and memory are looked at, while anything happens.
const REVIEW_INTERVAL: Duration = Duration::from_millis(10);
const UNFINISHED_ACTIONS: usize = 64;

type Outcome = Result<String, LabError>;

/// All that reaches the simulation from outside.
pub enum Input {
    Connection(u64, Change),
    Act(Action, oneshot::Sender<Outcome>),
    Quit,
}

struct Unfinished {
    action: Action,
    pending: Pending,
    reply: oneshot::Sender<Outcome>,
}

pub struct Driver {
    cluster: Cluster,
    terminal: Terminal,
    /// This computer, for its clocks.
    real: Host,
    relays: Relays,
    actions: Vec<Unfinished>,
    next_event: u64,
    disk_limit_bytes: u64,
    is_full: Arc<Latest<bool>>,
}

impl Driver {
    pub fn new(
        cluster: Cluster,
        terminal: Terminal,
        real: Host,
        disk_limit_bytes: u64,
        is_full: Arc<Latest<bool>>,
    ) -> Self {
        let relays = Relays::default();
        Self { cluster, terminal, real, relays, actions: Vec::new(), next_event: 0, disk_limit_bytes, is_full }
    }

    /// Runs as fast as it can until clients can produce.
    pub fn warm_up(&mut self) -> Result<()> {
        let sim = self.cluster.sim();
        sim.set_calendar_ms(self.real.calendar_ms());
        while !self.cluster.holds(&Condition::Settled) && sim.now().since_origin() < STARTUP_PATIENCE {
            sim.run_for(REVIEW_INTERVAL);
        }
        let has_settled = self.cluster.holds(&Condition::Settled);
        if has_settled && !self.terminal.is_verbose() {
            self.next_event = self.cluster.event_count();
        }
        self.tell_events();
        ensure!(has_settled, "the cluster does not come up; see above, and check what --set changes");
        Ok(())
    }

    /// Returns on [`Input::Quit`].
    pub fn run(&mut self, inputs: &Receiver<Input>) {
        let mut pace = Pace::new(self.real.now(), self.cluster.sim().now());
        let mut next_review = Instant::ORIGIN;
        loop {
            let first = match inputs.recv_timeout(self.idle_time(&pace)) {
                Ok(input) => Some(input),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            // Input is applied at the present, so the simulation first catches up with the wait.
            self.catch_up(&mut pace);
            for input in first.into_iter().chain(inputs.try_iter()).take(INPUTS_PER_TURN) {
                match input {
                    Input::Connection(id, change) => self.relays.apply(id, change, &self.cluster, &self.terminal),
                    Input::Act(action, reply) => self.begin(action, reply),
                    Input::Quit => return self.tell_events(),
                }
            }
            if self.real.now() >= next_review {
                next_review = self.real.now() + REVIEW_INTERVAL;
                self.tell_events();
                self.review_actions();
                self.review_memory();
            }
        }
    }

    fn idle_time(&self, pace: &Pace) -> Duration {
        // A longer rest would look like overload.
        let longest = if self.actions.is_empty() { MOST_LAG / 2 } else { REVIEW_INTERVAL };
        pace.time_until(self.cluster.sim().next_event().unwrap_or(Instant::NEVER), self.real.now()).min(longest)
    }

    fn catch_up(&self, pace: &mut Pace) {
        let sim = self.cluster.sim();
        let real = RealTime { now: self.real.now(), calendar_ms: self.real.calendar_ms() };
        let stride = pace.stride(real, sim.now());
        if let Some(calendar_ms) = stride.calendar_ms {
            sim.set_calendar_ms(calendar_ms);
        }
        if let Some(lost) = stride.lost {
            let seconds = lost.as_secs();
            let cause = "this computer slept or is overloaded. The nodes lost that time together, so none is fenced";
            self.terminal.alert(sim.now(), format_args!("fell {seconds} s behind the real clock: {cause}"));
        }
        // No input is taken on the way. Work costs no simulated time, so a client that was heard whenever it spoke
        // could keep the clock still, and with it every timeout. This way it is the client that has to wait.
        sim.run_until(stride.target);
    }

    fn begin(&mut self, action: Action, reply: oneshot::Sender<Outcome>) {
        self.tell_events();
        let earlier_warnings = self.cluster.warnings();
        let begun = if self.actions.len() < UNFINISHED_ACTIONS {
            self.cluster.begin(&action)
        } else {
            Err(LabError::Invalid(format!("{UNFINISHED_ACTIONS} actions are under way; wait for one to end")))
        };
        match begun {
            Ok(pending) => {
                self.terminal.action(self.cluster.sim().now(), &action);
                let warnings = self.cluster.warnings().into_iter();
                warnings.filter(|warning| !earlier_warnings.contains(warning)).for_each(|new| self.terminal.warn(new));
                self.actions.push(Unfinished { action, pending, reply });
            }
            Err(error) => drop(reply.send(Err(error))),
        }
    }

    fn review_actions(&mut self) {
        for mut unfinished in std::mem::take(&mut self.actions) {
            let only_waits = matches!(unfinished.action, Action::Wait(_) | Action::WaitUntil { .. });
            match self.cluster.poll(&mut unfinished.pending) {
                Poll::Ready(outcome) => drop(unfinished.reply.send(outcome)),
                Poll::Pending if only_waits && unfinished.reply.is_closed() => {}
                Poll::Pending => self.actions.push(unfinished),
            }
        }
    }

    fn review_memory(&self) {
        let is_full = self.cluster.disk_bytes() >= self.disk_limit_bytes;
        if is_full == self.is_full.get() {
            return;
        }
        self.is_full.set(is_full);
        let (now, limit) = (self.cluster.sim().now(), self.disk_limit_bytes >> 20);
        if is_full {
            let advice = "Nothing is dropped. Delete a topic, or start with a larger --memory";
            self.terminal.alert(now, format_args!("holds {limit} MiB on its disks, so producers must wait. {advice}"));
        } else {
            self.terminal.note(now, "has room on its disks again");
        }
    }

    fn tell_events(&mut self) {
        for happening in self.cluster.events_since(self.next_event) {
            self.next_event = happening.number + 1;
            self.terminal.event(&happening);
        }
        self.terminal.tell_folded(self.cluster.sim().now());
    }
}
