//! Makes a failing plot short enough to read.
//!
//! An edit is kept if the plot still shows the same symptom. Any edit shifts the trace, so each is tried under a few
//! seeds. Edits are tried in a fixed order and the first that works is taken, so threads do not change the result.

use super::edits::{self, Edit};
use super::plot::Find;
use crate::Draft;

/// The simulator's seeds under which one edit is tried.
const SEEDS_PER_EDIT: usize = 3;

/// The runs that shrinking takes at most, unless told otherwise.
pub const SHRINK_RUNS: usize = 2000;

/// Makes the runs of a shrinking, on as many threads as it likes.
pub trait Runner {
    /// The lowest number below `count` for which `run` finds something, and what it found. `best` is the shortest
    /// find so far.
    fn first(
        &mut self,
        best: &Find,
        count: usize,
        run: &(dyn Fn(usize) -> Option<Find> + Sync),
    ) -> Option<(usize, Find)>;
}

/// Makes them one after the other.
pub struct InTurn;

impl Runner for InTurn {
    fn first(&mut self, _: &Find, count: usize, run: &(dyn Fn(usize) -> Option<Find> + Sync)) -> Option<(usize, Find)> {
        (0..count).find_map(|number| Some((number, run(number)?)))
    }
}

/// The shortest plot that was found to show a symptom.
#[derive(Clone, Debug, PartialEq)]
pub struct Shrunk {
    pub find: Find,
    pub runs: usize,
    /// Whether it ran out of edits before it ran out of runs.
    pub is_finished: bool,
}

struct Shrinker<'a, R> {
    best: Find,
    runner: &'a mut R,
    runs_left: usize,
}

impl Find {
    /// Drops steps, clients, topics and settings, and shortens waits, in at most `most_runs` runs.
    pub fn shrink(self, most_runs: usize, runner: &mut impl Runner) -> Shrunk {
        let mut shrinker = Shrinker { best: self, runner, runs_left: most_runs };
        // The last passes cost one run for each edit, and make the file easier to read.
        let reserve = most_runs / 20;
        shrinker.runs_left -= reserve;
        shrinker.pass(edits::without_remarks, 1);
        while shrinker.round() {}
        let is_finished = shrinker.runs_left > 0;
        shrinker.runs_left += reserve;
        shrinker.pass(edits::with_joined_waits, 1);
        shrinker.pass(edits::without_a_try, 1);
        Shrunk { runs: most_runs - shrinker.runs_left, is_finished, find: shrinker.best }
    }
}

impl<R: Runner> Shrinker<'_, R> {
    /// Whether anything was gained.
    fn round(&mut self) -> bool {
        let before = self.best.plot.clone();
        // A requirement is a question about the user's own settings, and without them has no meaning.
        let may_reshape = before.requirements.is_empty();
        let mut has_dropped_clients = false;
        for size in halvings(before.storm.steps.len()) {
            self.pass(|draft| edits::without_steps(draft, size), SEEDS_PER_EDIT);
            if size <= 8 && !std::mem::replace(&mut has_dropped_clients, true) {
                self.pass(edits::without_a_client_or_topic, SEEDS_PER_EDIT);
            }
        }
        self.pass(edits::with_joined_waits, 1);
        if may_reshape {
            self.pass(edits::with_a_smaller_cluster, SEEDS_PER_EDIT);
            for size in [8, 3, 1] {
                self.pass(|draft| edits::without_settings(draft, size), SEEDS_PER_EDIT);
            }
        }
        self.pass(edits::with_a_shorter_wait, SEEDS_PER_EDIT);
        self.best.plot != before
    }

    /// Goes once through the edits. Those after one that was kept are listed anew, and have moved up into its place.
    fn pass(&mut self, list: impl Fn(&Draft) -> Vec<Edit>, seeds: usize) {
        let mut next = 0;
        loop {
            let Self { best, runner, runs_left } = self;
            let edits = list(&best.plot.storm);
            let count = (edits.len().saturating_sub(next) * seeds).min(*runs_left);
            let run = |number: usize| {
                let mut plot = best.plot.clone();
                edits[next + number / seeds](&mut plot.storm);
                plot.storm.seed = Some(plot.seed().wrapping_add((number % seeds) as u64));
                edits::drop_orphans(&mut plot.storm);
                plot.play().ok()?.find.filter(|find| find.symptom == best.symptom && find.plot != best.plot)
            };
            let Some((number, smaller)) = runner.first(best, count, &run) else {
                *runs_left -= count;
                return;
            };
            *runs_left -= number + 1;
            next += number / seeds;
            *best = smaller;
        }
    }
}

/// Half of `count`, a quarter, and so on down to 1.
fn halvings(count: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(count.div_ceil(2).max(1)), |size| (*size > 1).then(|| size.div_ceil(2)))
}
