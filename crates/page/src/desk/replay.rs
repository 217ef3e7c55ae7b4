//! Gives a fresh run the inputs of an earlier one, each at its stamp, a slice at a time.

use std::collections::VecDeque;
use std::time::Duration;

use klamm_host::Instant;
use klamm_lab::internal::{Input, Stamp, limits};

use super::run::Run;
use crate::sharing::Script;

pub struct Replay {
    inputs: VecDeque<(Stamp, Input)>,
    /// With the trace hash there, if that is known.
    end: (Stamp, Option<u64>),
    /// All that is due by then is done after the end.
    then_until: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Same,
    /// It has stopped where that was noticed.
    Different,
}

impl Replay {
    pub fn new(inputs: &[(Stamp, Input)], end: Stamp, hash: Option<u64>, then_until: Option<Duration>) -> Self {
        let then_until = then_until.map(|time| Instant::ORIGIN + time);
        Self { inputs: inputs.iter().cloned().collect(), end: (end, hash), then_until }
    }

    /// For a script that anyone may have written.
    pub fn of_link(script: &Script, end: Stamp, hash: u64) -> Result<Self, String> {
        let stamps = || script.inputs.iter().map(|(stamp, _)| *stamp).chain([end]);
        if stamps().zip(stamps().skip(1)).any(|(one, next)| one.step > next.step || one.nanos > next.nanos) {
            return Err("this link is damaged: its actions are not in order of time".to_owned());
        }
        if end.time() > limits::SIMULATED_TIME {
            let longest = humantime::format_duration(limits::SIMULATED_TIME);
            return Err(format!("this link's run lasts longer than {longest}, which is the most for a private run"));
        }
        Ok(Self::new(&script.inputs, end, Some(hash), None))
    }

    /// How far it has come, from 0 to 1.
    pub fn share(&self, run: &Run) -> f64 {
        let done = run.session().stamp().step.saturating_sub(run.ready.step);
        (done as f64 / self.end.0.step.saturating_sub(run.ready.step).max(1) as f64).min(1.0)
    }

    /// Stops when the run's effort has reached `effort`.
    pub fn go_on(&mut self, run: &mut Run, effort: u64) -> Option<Ending> {
        while run.effort < effort {
            let (here, goal) = (run.session().stamp(), self.inputs.front().map_or(self.end.0, |(stamp, _)| *stamp));
            if here != goal {
                // An input may have come between two steps of one instant, or some time after the last.
                let is_past = here.step > goal.step || here.nanos > goal.nanos;
                if is_past || !run.retrace(Instant::ORIGIN + goal.time()) && run.session().stamp() != goal {
                    return Some(Ending::Different);
                }
            } else if let Some((_, input)) = self.inputs.pop_front() {
                run.effort += 1;
                run.apply(input);
            } else if self.end.1.take().is_some_and(|hash| hash != run.cluster().sim().trace_hash()) {
                return Some(Ending::Different);
            } else if self.then_until.is_some_and(|time| run.retrace(time)) {
                self.end.0 = run.session().stamp();
            } else {
                return Some(Ending::Same);
            }
        }
        None
    }
}
