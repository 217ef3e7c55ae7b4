//! `klamm run RECORDING`: runs a saved lab again, tells its story and its audit, and confirms its trace.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use klamm_lab::internal::{Audit, RecordingError, Replay, ReplayEnd};
use serde::Serialize;

use super::saving::this_build;
use super::terminal::{Remark, Terminal};
use crate::journal::printable;
use crate::run::print;

/// Events are collected this often in simulated time, before the cluster forgets any.
const STRIDE: Duration = Duration::from_millis(100);

#[derive(Serialize)]
struct Replayed {
    recording: String,
    seed: u64,
    /// The trace is that of the recorded run, as far as the recording goes.
    passed: bool,
    /// Whether the recording reaches the end of its run, and the replay got there.
    is_complete: bool,
    verdict: String,
    trace_hash: String,
    simulated_ms: u64,
    audit: Audit,
    story: Vec<Remark>,
}

/// A pipe can be read only once, and is never taken for one.
pub fn is_recording(path: &Path) -> bool {
    let mut start = [0; 8];
    let mut read = || File::open(path).and_then(|mut file| file.read_exact(&mut start));
    path.is_file() && read().is_ok() && klamm_lab::internal::is_recording(&start)
}

pub fn replay(path: &Path, as_json: bool, is_verbose: bool) -> Result<ExitCode> {
    let failed = || format!("cannot replay {path:?}");
    let mut replay = Replay::open(BufReader::new(File::open(path).with_context(failed)?)).with_context(failed)?;
    let mut terminal = Terminal::collecting(is_verbose, replay.session().cluster());
    let (recorded_build, build) = (printable(&replay.header().build), this_build()?);
    let is_foreign = recorded_build != build;
    if is_foreign {
        terminal.warn(format_args!("another build made this recording ({recorded_build}; this is {build})"));
    }
    let ending = run(&mut replay, &mut terminal).with_context(failed)?;
    let passed = !matches!(ending, ReplayEnd::Diverged { .. });
    if is_foreign && !passed {
        bail!("{}: {ending}; replay it with the build that made it, {recorded_build}", failed());
    }
    let cluster = replay.session().cluster();
    let replayed = Replayed {
        recording: path.to_string_lossy().into_owned(),
        seed: cluster.sim().seed(),
        passed,
        is_complete: ending == ReplayEnd::Same,
        verdict: ending.to_string(),
        trace_hash: format!("{:016x}", cluster.sim().trace_hash()),
        simulated_ms: cluster.sim().now().since_origin().as_millis() as u64,
        audit: cluster.audit(),
        story: terminal.into_story(),
    };
    print(&if as_json { serde_json::to_string(&replayed)? } else { replayed.to_string() })?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(replay: &mut Replay<impl Read>, terminal: &mut Terminal) -> Result<ReplayEnd, RecordingError> {
    loop {
        let time = replay.session().stamp().time() + STRIDE;
        let ending = replay.run_until(time, |session, output| terminal.news(session.cluster(), &output))?;
        terminal.events(replay.session().cluster());
        if let Some(ending) = ending {
            return Ok(ending);
        }
    }
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, verdict, trace_hash, audit, .. } = self;
        self.story.iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        writeln!(f, "\nRecords: {audit}\n")?;
        let (name, seconds) = (printable(&self.recording), self.simulated_ms as f64 / 1000.0);
        let outcome = if self.passed { "replayed" } else { "DIVERGED" };
        write!(f, "{name} {outcome}: seed {seed}, {seconds:.1}s simulated, trace {trace_hash}: {verdict}")
    }
}
