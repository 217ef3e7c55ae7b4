//! Progress on standard error: a bar in a terminal, and now and then a plain line anywhere else.

use std::fmt::Display;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::journal;

const BETWEEN_LINES: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    unit: &'static str,
    last_line: Instant,
}

impl Progress {
    pub fn new(unit: &'static str, most: u64) -> Self {
        journal::flush();
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {prefix}, {msg}, at most {eta} to go");
        let bar = ProgressBar::new(most).with_style(style.expect("the template is sound")).with_prefix(unit);
        Self { bar, unit, last_line: Instant::now() }
    }

    pub fn advance(&mut self, by: u64, remark: impl FnOnce() -> String) {
        self.bar.inc(by);
        if !self.bar.is_hidden() {
            self.bar.set_message(remark());
        } else if self.last_line.elapsed() >= BETWEEN_LINES {
            self.last_line = Instant::now();
            let (done, most) = (self.bar.position(), self.bar.length().unwrap_or_default());
            journal::write(format_args!("{done}/{most} {}, {}", self.unit, remark()));
        }
    }

    /// At once, so that a search that is interrupted has still told what it found.
    pub fn tell(&self, line: impl Display) {
        if self.bar.is_hidden() { journal::write(line) } else { self.bar.println(line.to_string()) }
    }

    pub fn finish(self) {
        let (done, seconds) = (self.bar.position(), self.bar.elapsed().as_secs_f64());
        self.bar.finish_and_clear();
        journal::write(format_args!("{done} {} in {seconds:.1}s, {:.1} a second", self.unit, done as f64 / seconds));
        journal::flush();
    }
}
