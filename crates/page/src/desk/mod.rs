//! One run and those who look at it.
//!
//! The [`run`] is filmed by its [`crew`] and written into its [`diary`]. Each [`viewer`] has a cursor in that film.
//! Whatever takes long is one of the [`jobs`], done in slices between which the desk's owner hears its pages again.

mod acting;
mod commands;
mod crew;
mod cue;
mod diary;
mod film;
mod guide;
mod jobs;
mod limits;
mod live;
mod replay;
mod run;
#[cfg(test)]
mod tests;
mod time;
mod tour;
mod viewer;

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use acting::{Caller, FIRST_CALL};
use jobs::Job;
use limits::panic_message;
use live::Live;
pub use live::{HeldAction, LiveOptions};
use replay::Replay;
use run::Run;
use time::{MOST_LAG, Time};
use viewer::{Cursor, UPDATE_INTERVAL, Viewer};

use crate::protocol::{Answer, Badge, Command, Notification, Opening, Request};
use crate::sharing::{self, Script};

/// What a private run may remember of its past.
pub const PRIVATE_FILM_BYTES: usize = 128 << 20;
/// The work of one tick, in steps of the simulation.
const SLICE: u64 = 4000;
/// The commands that may wait for a job.
const WAITING_COMMANDS: usize = 256;

/// Chosen by the desk's owner.
pub type ViewerId = u64;

/// `None` if the answer comes later.
type Reply = Result<Option<Answer>, String>;

/// A run, its film and its viewers. Keep it on one plain thread, outside any tokio runtime.
pub struct Desk {
    run: Run,
    take: u32,
    bytes: usize,
    time: Time,
    /// `None` for a private run.
    live: Option<Live>,
    job: Option<Job>,
    /// Why the run cannot go on. It can still be looked at, and rewound.
    halt: Option<Badge>,
    /// Whether a link gave its trace.
    verdict: Option<Badge>,
    viewers: BTreeMap<ViewerId, Viewer>,
    waiting: VecDeque<(Asker, Command)>,
    callers: BTreeMap<u64, Caller>,
    last_call: u64,
    /// Nothing moved at the last tick, so the real time since then is owed to nobody.
    was_at_rest: bool,
    notifications: Vec<(ViewerId, Notification)>,
}

#[derive(Clone, Copy, Debug)]
struct Asker {
    viewer: ViewerId,
    id: u32,
}

/// No two runs of one process have the same.
fn new_take() -> u32 {
    static TAKES: AtomicU32 = AtomicU32::new(1);
    TAKES.fetch_add(1, Ordering::Relaxed)
}

impl Desk {
    /// Sets a private run up. What it keeps for the page takes about `bytes`.
    pub fn open(opening: &Opening, bytes: usize) -> Result<Self, String> {
        Self::of_script(sharing::script(opening)?, bytes)
    }

    fn of_script(script: Script, bytes: usize) -> Result<Self, String> {
        let link = script.end.map(|(end, hash)| Replay::of_link(&script, end, hash).map(|it| Job::Link(it, hash)));
        let link = link.transpose()?;
        let run = catch_unwind(AssertUnwindSafe(|| Run::start(script.setup, bytes)))
            .map_err(|panic| format!("the cluster failed as it started: {}", panic_message(&*panic)))?
            .map_err(|error| error.to_string())?;
        let job = link.or(run.guide.as_ref().map(|_| Job::Scenario));
        let time = if job.is_some() { Time::STILL } else { Time::REAL };
        Ok(Self { job, ..Self::new(run, bytes, time) })
    }

    fn new(run: Run, bytes: usize, time: Time) -> Self {
        Self {
            run,
            take: new_take(),
            bytes,
            time,
            live: None,
            job: None,
            halt: None,
            verdict: None,
            viewers: BTreeMap::new(),
            waiting: VecDeque::new(),
            callers: BTreeMap::new(),
            last_call: FIRST_CALL,
            was_at_rest: true,
            notifications: Vec::new(),
        }
    }

    /// The viewer is sent the whole scene, without asking. That is so too if it was here already.
    pub fn join(&mut self, viewer: ViewerId) {
        let is_new_scenario = matches!(self.job, Some(Job::Scenario));
        let cursor = if is_new_scenario { Cursor::Still(self.run.crew.film.first()) } else { Cursor::Present };
        self.viewers.insert(viewer, Viewer::new(cursor));
        self.run.is_watched = true;
        self.update(viewer);
    }

    /// What the viewer has begun goes on, and is not answered.
    pub fn leave(&mut self, viewer: ViewerId) {
        self.viewers.remove(&viewer);
        self.waiting.retain(|(asker, _)| asker.viewer != viewer);
        self.callers.retain(|_, caller| caller.asker.viewer != viewer);
        self.notifications.retain(|(addressee, _)| *addressee != viewer);
        self.run.is_watched = !self.viewers.is_empty();
        if self.viewers.is_empty() && self.live.is_some() {
            self.resume_real_time("nobody looks any more");
        }
    }

    /// [`Command::Open`] is for the desk's owner. A viewer that has not joined is ignored.
    pub fn receive(&mut self, viewer: ViewerId, Request { id, command }: Request) {
        let Some(known) = self.viewers.get_mut(&viewer) else { return };
        let asker = Asker { viewer, id };
        match command {
            Command::Next => {
                known.wants_update = true;
                return self.update(viewer);
            }
            Command::Catalogue | Command::Forms => return self.serve(asker, command),
            // The question can be read while the scenario is being simulated.
            Command::Guide if matches!(self.job, Some(Job::Scenario)) => return self.serve(asker, command),
            Command::Pause if matches!(self.job, Some(Job::Hunt(_))) => self.give_up_job("paused before it came"),
            _ => {}
        }
        if self.waiting.len() >= WAITING_COMMANDS {
            return self.answer(asker, Err(format!("{WAITING_COMMANDS} commands already wait for the simulation")));
        }
        self.waiting.push_back((asker, command));
        self.serve_waiting();
    }

    /// In order, for each viewer.
    pub fn take_notifications(&mut self) -> Vec<(ViewerId, Notification)> {
        mem::take(&mut self.notifications)
    }

    /// Does a bounded slice of work, given the real time since the last tick. Says how long its owner may rest if no
    /// request comes.
    pub fn tick(&mut self, elapsed: Duration) -> Duration {
        self.viewers.values_mut().for_each(|viewer| viewer.since_update = viewer.since_update.saturating_add(elapsed));
        let elapsed = if self.was_at_rest { Duration::ZERO } else { elapsed.min(MOST_LAG) };
        let mut is_level = true;
        self.guarded(|desk| {
            if desk.job.is_some() {
                desk.work_on(SLICE);
            } else {
                desk.move_cursors(elapsed);
                if desk.time.is_running && !desk.is_real_time() {
                    is_level = desk.move_cluster(elapsed, desk.run.effort + SLICE);
                }
            }
            desk.route_outputs();
            desk.keep_to_limits();
        });
        self.serve_waiting();
        Vec::from_iter(self.viewers.keys().copied()).into_iter().for_each(|viewer| self.update(viewer));

        self.was_at_rest = !self.time.is_running && !self.viewers.values().any(Viewer::is_replaying);
        let is_held_back = |viewer: &Viewer| viewer.wants_update && viewer.since_update < UPDATE_INTERVAL;
        if self.job.is_some() || !is_level {
            Duration::ZERO
        } else if self.viewers.values().any(is_held_back) || !self.was_at_rest && self.run.is_watched {
            UPDATE_INTERVAL / 2
        } else {
            MOST_LAG / 2
        }
    }

    fn serve_waiting(&mut self) {
        while self.job.is_none()
            && self.live.as_ref().is_none_or(|live| live.held.is_none())
            && let Some((asker, command)) = self.waiting.pop_front()
        {
            self.serve(asker, command);
        }
    }

    fn serve(&mut self, asker: Asker, command: Command) {
        let only_looks = command.only_looks();
        if !only_looks {
            self.viewers.entry(asker.viewer).and_modify(|viewer| viewer.is_urgent = true);
        }
        let reply = catch_unwind(AssertUnwindSafe(|| self.carry_out(asker, command))).unwrap_or_else(|panic| {
            if !only_looks {
                self.stop_at_panic(&*panic);
            }
            Err(format!("Klamm has a bug, and could not answer: {}", panic_message(&*panic)))
        });
        match reply.transpose() {
            Some(outcome) => self.answer(asker, outcome),
            // Most hunts are over at once, and then nobody need be told of one.
            None if matches!(self.job, Some(Job::Hunt(_))) => self.guarded(|desk| desk.work_on(SLICE)),
            None => self.update(asker.viewer),
        }
    }

    /// The page learns how things stand first, if it is ready to.
    fn answer(&mut self, Asker { viewer, id }: Asker, outcome: Result<Answer, String>) {
        if self.viewers.contains_key(&viewer) {
            self.update(viewer);
            self.notifications.push((
                viewer,
                match outcome {
                    Ok(answer) => Notification::Answered { id, answer },
                    Err(reason) => Notification::Refused { id, reason },
                },
            ));
        }
    }

    /// The live lab plays a scenario beside whatever else is done to it.
    fn is_guided(&self) -> bool {
        self.live.is_none() && self.run.guide.is_some() && !self.run.is_taken_over
    }
}
