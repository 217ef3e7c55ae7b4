//! Simulating at full speed, a slice at a time: a scenario ahead, a link or a rewind again, or on to the next event.

use std::time::Duration;

use klamm_host::Instant;
use klamm_lab::internal::Input;

use super::replay::{Ending, Replay};
use super::run::Run;
use super::viewer::Cursor;
use super::{Asker, Desk};
use crate::protocol::{Answer, Badge, Stride, Tone, Work};

/// How long a step waits for the next event or message. It outlasts Kafka's default session timeouts.
const HUNT_TIME: Duration = Duration::from_secs(60);
const HUNT_EFFORT: u64 = 5_000_000;
/// How long a message that was to be dropped may take to show up.
const STRIKE_TIME: Duration = Duration::from_secs(1);

/// Commands wait until it is over.
pub enum Job {
    /// Takes all of a scenario's steps.
    Scenario,
    /// With the trace hash that it should end on.
    Link(Replay, u64),
    /// The old run stays in view until the new one has caught up, so a rewind can be given up.
    Rewind(Box<Rewind>),
    Hunt(Hunt),
}

pub struct Rewind {
    pub asker: Asker,
    pub run: Run,
    pub replay: Replay,
    /// The action that drops a message there.
    pub drop: Option<String>,
}

pub struct Hunt {
    asker: Asker,
    quarry: Quarry,
    until: Instant,
    most_effort: u64,
}

enum Quarry {
    /// An entry of the story after this frame.
    Event(u64),
    /// More than so many steps with messages.
    Message(u64),
    /// An interception with at least this number.
    Strike(u64),
}

impl Job {
    pub fn hunt(asker: Asker, stride: Stride, run: &Run) -> Self {
        let quarry = match stride {
            Stride::Event => Quarry::Event(run.present().frame),
            Stride::Message => Quarry::Message(run.crew.message_steps),
        };
        Self::Hunt(Hunt { asker, quarry, until: run.now() + HUNT_TIME, most_effort: run.effort + HUNT_EFFORT })
    }

    /// Runs until a rule strikes.
    pub fn strike(asker: Asker, run: &Run) -> Self {
        let quarry = Quarry::Strike(run.cluster().interceptions_since(0).last().map_or(0, |last| last.number + 1));
        Self::Hunt(Hunt { asker, quarry, until: run.now() + STRIKE_TIME, most_effort: run.effort + HUNT_EFFORT })
    }

    pub fn asker(&self) -> Option<Asker> {
        match self {
            Self::Scenario | Self::Link(..) => None,
            Self::Rewind(rewind) => Some(rewind.asker),
            Self::Hunt(hunt) => Some(hunt.asker),
        }
    }
}

impl Hunt {
    fn go_on(&mut self, run: &mut Run, effort: u64) -> Option<Result<Answer, String>> {
        while run.effort < effort {
            let has_time = run.advance(self.until) && run.effort < self.most_effort;
            if let Some(answer) = self.catch(run) {
                return Some(Ok(answer));
            }
            if !has_time {
                let seconds = HUNT_TIME.saturating_sub(self.until - run.now()).as_secs();
                return Some(Err(match self.quarry {
                    Quarry::Event(_) => format!("nothing of note happened in {seconds} s; take an action"),
                    Quarry::Message(_) => format!("only routine messages were sent in {seconds} s; send a record"),
                    Quarry::Strike(_) => "the run was rewound, but that message was not sent again".to_owned(),
                }));
            }
        }
        None
    }

    fn catch(&mut self, run: &Run) -> Option<Answer> {
        match &mut self.quarry {
            Quarry::Event(seen) if *seen < run.present().frame => {
                let from = run.crew.film.moment(std::mem::replace(seen, run.present().frame));
                run.crew.eyes.story.neighbour(from, false).map(|_| Answer::Done)
            }
            Quarry::Message(seen) if *seen < run.crew.message_steps && run.is_instant_over() => Some(Answer::Done),
            Quarry::Strike(number) if run.is_instant_over() => {
                run.cluster().interceptions_since(*number).into_iter().next().map(|it| Answer::DropMessage(it.told))
            }
            _ => None,
        }
    }
}

impl Desk {
    pub(super) fn work(&self) -> Option<Work> {
        let (label, share) = match self.job.as_ref()? {
            Job::Scenario => ("Simulating the scenario", None),
            Job::Link(replay, _) => ("Replaying the link", Some(replay.share(&self.run))),
            Job::Rewind(rewind) => ("Rewinding", Some(rewind.replay.share(&rewind.run))),
            Job::Hunt(Hunt { quarry: Quarry::Event(_), .. }) => ("Running to the next event", None),
            Job::Hunt(_) => ("Running to the next message", None),
        };
        Some(Work { label: label.to_owned(), share })
    }

    /// Does about so much of the job in hand.
    pub(super) fn work_on(&mut self, slice: u64) {
        let effort = self.run.effort + slice;
        match &mut self.job {
            None => return,
            Some(Job::Scenario) => {
                while self.run.session().is_playing() {
                    if self.run.effort >= effort {
                        return;
                    }
                    self.run.advance(Instant::NEVER);
                }
                self.job = None;
            }
            Some(Job::Link(replay, hash)) => {
                let (Some(ending), hash) = (replay.go_on(&mut self.run, effort), *hash) else { return };
                self.job = None;
                self.end_link(ending, hash);
            }
            Some(Job::Rewind(rewind)) => {
                let effort = rewind.run.effort + slice;
                let ending = rewind.replay.go_on(&mut rewind.run, effort);
                rewind.run.take_outputs();
                let Some(ending) = ending else { return };
                if let Some(Job::Rewind(rewind)) = self.job.take() {
                    self.end_rewind(*rewind, ending);
                }
            }
            Some(Job::Hunt(hunt)) => {
                let (Some(outcome), asker) = (hunt.go_on(&mut self.run, effort), hunt.asker) else { return };
                self.job = None;
                self.run.catch_up();
                self.place(asker.viewer, Cursor::Present);
                self.answer(asker, outcome);
            }
        }
        self.viewers.values_mut().for_each(|viewer| viewer.is_urgent = true);
    }

    /// Refuses whoever waits for the job in hand.
    pub(super) fn give_up_job(&mut self, reason: &str) {
        if let Some(asker) = self.job.take().and_then(|job| job.asker()) {
            self.answer(asker, Err(reason.to_owned()));
        }
    }

    fn end_link(&mut self, ending: Ending, hash: u64) {
        self.run.catch_up_exactly();
        let (label, meaning, tone) = match ending {
            Ending::Same => {
                ("same trace", format!("The replay has the trace hash of the shared run, {hash:016x}."), Tone::Good)
            }
            Ending::Different => {
                let (stamp, own) = (self.run.session().stamp(), self.run.cluster().sim().trace_hash());
                let meaning = format!(
                    "The replay has left the shared run, and stops at {stamp} with the trace hash {own:016x} in place \
                     of {hash:016x}. The link is from another build of Klamm, or was changed."
                );
                ("different trace", meaning, Tone::Bad)
            }
        };
        self.verdict = Some(Badge { label: label.to_owned(), meaning, tone });
        self.close_connections();
        // A link into the middle of a scenario shows that place, in the whole of it.
        if ending == Ending::Same && self.run.session().is_playing() {
            let place = self.run.present();
            self.viewers.values_mut().for_each(|viewer| viewer.jump(Cursor::Still(place)));
            self.job = Some(Job::Scenario);
        }
    }

    /// The outside clients that a replay has let in are not there any more.
    pub(super) fn close_connections(&mut self) {
        for connection in self.run.connections.clone() {
            self.run.apply(Input::Closed { connection });
        }
    }
}
