//! Stops a run that has outgrown the lab's limits, or whose simulation has panicked.

use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use klamm_lab::internal::{Shares, limits};

use super::Desk;
use super::jobs::Job;
use crate::protocol::{Badge, Tone};

pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic")
}

impl Desk {
    /// The live lab makes its producers wait instead.
    pub(super) fn keep_to_limits(&mut self) {
        if self.live.is_some() || self.halt.is_some() {
            return;
        }
        let disk_bytes = Shares::of(self.run.diary.setup().memory_mib).disk_bytes.min(limits::DISK_BYTES);
        let excess = if self.run.present().at > limits::SIMULATED_TIME {
            format!("A private run lasts at most {}.", humantime::format_duration(limits::SIMULATED_TIME))
        } else if self.run.cluster().disk_bytes() > disk_bytes {
            format!("The disks of a private run hold at most {} MiB.", disk_bytes >> 20)
        } else {
            return;
        };
        self.run.catch_up();
        self.stop("limit reached", format!("{excess} Rewind, or open another run."));
    }

    /// A live lab that has panicked must end, since its clients would wait for ever.
    pub(super) fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(()) => {}
            Err(panic) if self.live.is_some() => resume_unwind(panic),
            Err(panic) => self.stop_at_panic(&*panic),
        }
    }

    pub(super) fn stop_at_panic(&mut self, panic: &(dyn Any + Send)) {
        let meaning = format!("The simulation has stopped at a bug in Klamm: {}", panic_message(panic));
        if matches!(self.job, Some(Job::Rewind(_))) {
            return self.give_up_job(&meaning);
        }
        self.stop("stopped by a bug", meaning);
    }

    pub(super) fn ensure_not_halted(&self) -> Result<(), String> {
        self.halt.as_ref().map_or(Ok(()), |halt| Err(halt.meaning.clone()))
    }

    fn stop(&mut self, label: &str, meaning: String) {
        self.time.is_running = false;
        self.halt = Some(Badge { label: label.to_owned(), meaning: meaning.clone(), tone: Tone::Bad });
        self.give_up_job(&meaning);
        for caller in mem::take(&mut self.callers).into_values() {
            self.answer(caller.asker, Err(meaning.clone()));
        }
    }
}
