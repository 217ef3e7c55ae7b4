//! The live lab under outside applications: the examples pass, and the audit agrees with what the applications saw.

mod examples;
mod running;
mod shop;

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use xtask::program::Program;

use super::{Setup, Tally};
use running::Lab;

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let Program::Klamm { binary } = &setup.program else {
        tally.pass_over("the live lab", "Apache Kafka has none");
        return Ok(());
    };
    // The one mostly waits for its lab, and the other for Maven.
    thread::scope(|scope| {
        let pytest = scope.spawn(|| timed(|| examples::pytest(binary)));
        check(tally, "the JUnit example passes", || examples::junit(binary));
        let (outcome, took) = pytest.join().expect("a check does not panic");
        tally.count("the pytest example passes", &outcome, took);
    });
    tally.pass_over("the .NET example", "it needs NuGet");
    // Outside clients bring their own timing, so each round is another run.
    (0..if setup.quick { 1 } else { 5 }).try_for_each(|_| round(binary, tally))
}

fn round(binary: &Path, tally: &mut Tally) -> Result<()> {
    let lab = Lab::start(binary, &[])?;
    check(tally, "acks=1 loses just what the application misses, and acks=all nothing", || shop::loss(&lab));
    check(tally, "identical heartbeats are not duplicates, and a retried one is", || shop::heartbeats(&lab));
    check(tally, "without a record id, an application's resend is a new record", || shop::resend(&lab, &[]));
    check(tally, "a prefetch is not called processing", || shop::prefetch(&lab));
    check(tally, "a slow consumer gets every record", || shop::slow_consumer(&lab));
    check(tally, "all that replays to the same trace hash and the same audit", || lab.end_and_replay());

    let lab = Lab::start(binary, &["--record-id", "header:order"])?;
    check(tally, "with a record id, the resend is a duplicate", || shop::resend(&lab, &shop::RESENT));
    check(tally, "heartbeats that lack the record id are judged as before", || shop::heartbeats(&lab));
    Ok(())
}

fn check(tally: &mut Tally, what: &str, work: impl FnOnce() -> Result<()>) {
    let (outcome, took) = timed(work);
    tally.count(what, &outcome, took);
}

fn timed(work: impl FnOnce() -> Result<()>) -> (Result<()>, Duration) {
    let began = Instant::now();
    (work(), began.elapsed())
}
