//! The commands that change a run: actions, and rewinding to do something else.

use klamm_lab::internal::{Action, Input, LabError, Output};

use super::jobs::{Job, Rewind};
use super::live::HeldAction;
use super::replay::{Ending, Replay};
use super::run::Run;
use super::time::Time;
use super::viewer::Cursor;
use super::{Asker, Desk, Reply, SLICE, new_take};
use crate::protocol::Answer;

/// The calls below it are the live lab's own.
pub const FIRST_CALL: u64 = 1 << 32;

/// Who waits for an action's outcome.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub asker: Asker,
    pub answer: fn(String) -> Answer,
}

impl Desk {
    pub(super) fn act(&mut self, caller: Caller, text: &str) -> Reply {
        self.ensure_not_halted()?;
        let action: Action = text.parse().map_err(|error| format!("{error}"))?;
        match &mut self.live {
            Some(live) if matches!(action.bare(), Action::AddBroker { .. }) => {
                live.held = Some(HeldAction { caller, action })
            }
            _ => self.begin(caller, &action),
        }
        Ok(None)
    }

    pub(super) fn begin(&mut self, caller: Caller, action: &Action) {
        if self.is_guided() {
            self.take_over();
        }
        if self.viewers.contains_key(&caller.asker.viewer) {
            self.go_to_present(caller.asker.viewer);
        }
        let call = self.new_call();
        self.callers.insert(call, caller);
        self.run.apply(Input::Act { call, action: action.to_string() });
        self.run.apply(Input::Advance);
        if !self.time.is_running {
            // What needs no time is done, so that a request is seen to leave.
            let (now, effort) = (self.run.now(), self.run.effort + SLICE);
            while self.run.effort < effort && self.run.advance(now) {}
            self.run.apply(Input::Advance);
            self.run.catch_up();
        }
        self.route_outputs();
    }

    pub(super) fn rewind(&mut self, asker: Asker) -> Reply {
        let cursor = self.moment(&self.viewers[&asker.viewer]);
        if cursor >= self.run.present() && self.halt.is_none() && self.lock().is_none() {
            self.take_over();
            self.rest_on(asker.viewer, self.run.present());
            return Ok(Some(Answer::Done));
        }
        self.no_rewind().map_or(Ok(()), Err)?;
        let (slate, inputs) = (self.run.crew.film.slate(cursor.frame), self.run.diary.inputs());
        let replay = if cursor.at > slate.stamp.time() {
            let next = self.run.crew.film.slate(cursor.frame + 1).inputs;
            let known = if cursor.frame < self.run.present().frame { &inputs[..next] } else { inputs };
            let count = known.partition_point(|(stamp, _)| stamp.time() < cursor.at).max(slate.inputs);
            match inputs[slate.inputs..count].last() {
                Some((stamp, _)) => Replay::new(&inputs[..count], *stamp, None, Some(cursor.at)),
                None => Replay::new(&inputs[..count], slate.stamp, Some(slate.trace_hash), Some(cursor.at)),
            }
        } else {
            Replay::new(&inputs[..slate.inputs], slate.stamp, Some(slate.trace_hash), None)
        };
        self.begin_rewind(asker, replay, None)
    }

    pub(super) fn drop_message(&mut self, asker: Asker, number: u64) -> Reply {
        self.no_rewind().map_or(Ok(()), Err)?;
        let (stamp, action) = self.run.crew.eyes.traffic.how_to_drop(number)?;
        if stamp.step < self.run.ready.step {
            return Err("that message was sent while the cluster was set up, before the timeline begins".to_owned());
        }
        let inputs = self.run.diary.inputs();
        let count = inputs.partition_point(|(applied, _)| applied.step <= stamp.step);
        self.begin_rewind(asker, Replay::new(&inputs[..count], stamp, None, None), Some(action))
    }

    pub(super) fn no_rewind(&self) -> Option<String> {
        let recording = "the lab is being saved with --save, and a recording cannot go back";
        let own = self.run.unrecorded.is_some().then_some(recording).or(self.run.diary.tear());
        self.lock().or(own.map(str::to_owned))
    }

    fn begin_rewind(&mut self, asker: Asker, replay: Replay, drop: Option<String>) -> Reply {
        let mut run = Run::start(self.run.diary.setup().clone(), self.bytes).map_err(|error| error.to_string())?;
        run.is_watched = true;
        self.time.is_running = false;
        self.job = Some(Job::Rewind(Box::new(Rewind { asker, run, replay, drop })));
        Ok(None)
    }

    pub(super) fn end_rewind(&mut self, Rewind { asker, run, drop, .. }: Rewind, ending: Ending) {
        if ending == Ending::Different {
            let reason = "the replay did not repeat this run, which is a bug in Klamm; the run is left as it was";
            return self.answer(asker, Err(reason.to_owned()));
        }
        self.route_outputs();
        let old = std::mem::replace(&mut self.run, run);
        (self.halt, self.verdict, self.take) = (None, None, new_take());
        self.time = Time { speed: self.time.speed, ..Time::STILL };
        self.viewers.values_mut().for_each(|viewer| viewer.jump(Cursor::Present));
        if let Some(live) = &mut self.live {
            live.is_rewound = true;
        }
        self.close_connections();
        self.take_over();
        for call in old.diary.under_way().filter_map(|(call, _)| call) {
            if self.run.diary.under_way().all(|(kept, _)| kept != Some(call)) {
                let outcome = Err(LabError::Failed("the run was rewound to before this action".to_owned()));
                self.route(Output::Ended { call, outcome });
            }
        }
        match drop {
            Some(action) => self.strike(asker, action),
            None => {
                self.run.catch_up_exactly();
                self.answer(asker, Ok(Answer::Done));
            }
        }
    }

    fn strike(&mut self, asker: Asker, action: String) {
        let (job, call) = (Job::strike(asker, &self.run), self.new_call());
        self.run.apply(Input::Act { call, action });
        let mut refusal = None;
        for output in self.run.take_outputs() {
            match output {
                Output::Ended { call: ended, outcome: Err(error) } if ended == call => {
                    refusal = Some(error.to_string())
                }
                output => self.route(output),
            }
        }
        match refusal {
            Some(reason) => self.answer(asker, Err(reason)),
            None => self.job = Some(job),
        }
    }

    fn take_over(&mut self) {
        if self.run.guide.is_some() && !self.run.is_taken_over {
            self.run.apply(Input::TakeOver);
            self.run.catch_up();
            self.take = new_take();
        }
    }

    /// A link may have brought any calls along.
    fn new_call(&mut self) -> u64 {
        self.last_call += 1;
        while self.run.diary.under_way().any(|(call, _)| call == Some(self.last_call)) {
            self.last_call += 1;
        }
        self.last_call
    }

    pub(super) fn route_outputs(&mut self) {
        self.run.take_outputs().into_iter().for_each(|output| self.route(output));
    }

    fn route(&mut self, output: Output) {
        if let Output::Ended { call, outcome } = &output
            && let Some(Caller { asker, answer }) = self.callers.remove(call)
        {
            self.answer(asker, outcome.clone().map(answer).map_err(|error| error.to_string()));
        }
        if let Some(live) = &mut self.live {
            live.outputs.push(output);
        }
    }
}
