//! Spreads simulations over the cores.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Does `work` on each job, and hands each result to `collect` on the calling thread as it comes. Jobs are begun in
/// order. Once `collect` breaks no more are begun, and those under way are still collected.
pub fn for_each<J: Send, R: Send>(
    threads: usize,
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> R + Sync,
    mut collect: impl FnMut(R) -> ControlFlow<()>,
) {
    let jobs = Mutex::new(Some(jobs));
    let next = || jobs.lock().as_mut()?.next();
    let (sender, results) = mpsc::sync_channel(threads);
    thread::scope(|scope| {
        for sender in vec![sender; threads] {
            let (next, work) = (&next, &work);
            scope.spawn(move || std::iter::from_fn(next).try_for_each(|job| sender.send(work(job)).ok()));
        }
        for result in results {
            if collect(result).is_break() {
                *jobs.lock() = None;
            }
        }
    });
}
