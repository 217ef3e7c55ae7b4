//! One line of `cases.txt`: a topology, and how the comparison departs from the strict one for it.

use anyhow::{Result, bail};

use super::run::{Input, Outcome, Run, generate};

#[derive(Default)]
pub struct Case<'a> {
    pub words: &'a str,
    /// What Java runs, where the two are meant to differ.
    pub rival: Option<&'a str>,
    pub uses_rocksdb: bool,
    has_no_null_values: bool,
    cached_lateness: Option<i64>,
}

impl<'a> Case<'a> {
    pub fn parse(line: &'a str) -> Result<Self> {
        let (words, marks) = line.split_once(" | ").unwrap_or((line, ""));
        let mut case = match words.split_once(" != ") {
            Some((words, rival)) => Self { words, rival: Some(rival), ..Self::default() },
            None => Self { words, ..Self::default() },
        };
        for mark in marks.split_whitespace() {
            match mark.split_once(':').unwrap_or((mark, "")) {
                ("differs", "") => case.rival = Some(case.words),
                ("rocksdb", "") => case.uses_rocksdb = true,
                ("no-null-values", "") => case.has_no_null_values = true,
                ("cached-lateness", limit) => case.cached_lateness = Some(limit.parse()?),
                _ => bail!("the mark {mark} is unknown"),
            }
        }
        Ok(case)
    }

    pub fn run(&self, seed: u64, records: usize, is_cached: bool) -> Run {
        let (mut inputs, mut latest) = (generate(self.words, seed, records), 0);
        if self.has_no_null_values {
            inputs.retain(|input| !matches!(input, Input::Record { value: None, .. }));
        }
        for input in &mut inputs {
            if let (Input::Record { timestamp, .. }, Some(limit), true) = (input, self.cached_lateness, is_cached) {
                latest = latest.max(*timestamp);
                *timestamp = (latest - limit).max(*timestamp);
            }
        }
        Run { words: self.words.to_owned(), uses_rocksdb: self.uses_rocksdb, is_cached, inputs }
    }

    /// A failure agrees with nothing.
    pub fn agree(&self, ours: &Outcome, theirs: &Outcome) -> bool {
        let Some((our_count, their_count)) = ours.dropped().zip(theirs.dropped()) else { return false };
        // There, Java counts a join's late record only once the whole segment of its store is gone.
        let is_uncounted = self.uses_rocksdb && self.words.contains("join:");
        ours.results == theirs.results && (our_count == their_count || is_uncounted)
    }
}
