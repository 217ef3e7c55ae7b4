//! A run that one viewer has opened. It has a thread of its own, which ends when that viewer leaves.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use klamm_page::protocol::Opening;
use klamm_page::{Desk, PRIVATE_FILM_BYTES, ViewerId};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Viewers, Visit};
use crate::journal;

pub const RUNS: usize = 8;
pub const CRASHED: &str = "this run has ended through a bug in Klamm, which the lab's terminal describes; open another";
/// As much as the main thread has, which runs the live lab.
const STACK_BYTES: usize = 8 << 20;
const VIEWER: ViewerId = 0;

/// Gives the way to the run, once it can be looked at. `place` is held until its thread ends.
pub async fn open(opening: Opening, place: Arc<OwnedSemaphorePermit>) -> Result<Sender<Visit>, String> {
    let (visits, queue) = mpsc::channel();
    let (opened, outcome) = oneshot::channel();
    let run = move || {
        let _place = place;
        match Desk::open(&opening, PRIVATE_FILM_BYTES) {
            Ok(desk) => {
                drop((opening, opened.send(Ok(()))));
                attend(desk, &queue);
            }
            Err(reason) => drop(opened.send(Err(reason))),
        }
    };
    let thread = thread::Builder::new().name("private run".to_owned()).stack_size(STACK_BYTES);
    // It shares nothing with the live lab, whose clients should not pay for its bugs.
    let thread = thread.spawn(|| journal::unwinding_on_panic(run));
    thread.map_err(|error| format!("cannot start a thread for this run: {error}"))?;
    outcome.await.map_err(|_| CRASHED)?.map(|()| visits)
}

fn attend(mut desk: Desk, queue: &Receiver<Visit>) {
    // The viewer joins before the first tick. That can end a short scenario, which it would then see from its end.
    let (Ok(joining), mut viewers) = (queue.recv(), Viewers::default()) else { return };
    viewers.attend(&mut desk, VIEWER, joining);
    let (mut rest, mut last_tick) = (Duration::ZERO, Instant::now());
    loop {
        let first = match queue.recv_timeout(rest) {
            Ok(visit) => Some(visit),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        // The time of the wait passed before these requests came, and must not count for a `Play` among them.
        let now = Instant::now();
        rest = desk.tick(now - std::mem::replace(&mut last_tick, now));
        for visit in first.into_iter().chain(queue.try_iter()) {
            viewers.attend(&mut desk, VIEWER, visit);
            rest = Duration::ZERO;
        }
        viewers.notify(&mut desk);
    }
}
