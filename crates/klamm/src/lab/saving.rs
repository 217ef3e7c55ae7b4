//! `--save`: the recording's file. A lab that can no longer write it says so and goes on.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use klamm_lab::internal::{Input, Recorder, RecordingHeader, Session, Stamp, build_identity};

use super::replay::is_recording;
use super::terminal::Terminal;

/// In simulated time.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Saving {
    path: PathBuf,
    /// `None` without `--save`, and after a failure.
    recorder: Option<Recorder<BufWriter<File>>>,
    failure: Option<io::Error>,
    has_told_failure: bool,
    next_checkpoint: Duration,
}

impl Saving {
    /// Replaces an earlier recording, and no other file.
    pub fn start(path: &Path, header: &RecordingHeader) -> Result<Self> {
        let holds_something = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        ensure!(!holds_something || is_recording(path), "{path:?} exists and is not a recording; change --save");
        let begin = || {
            let mut recorder = Recorder::new(BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?), header)?;
            recorder.flush().map(|()| recorder)
        };
        let recorder = begin().map_err(|error| anyhow!("cannot write {path:?}: {error}; change --save"))?;
        Ok(Self { path: path.to_owned(), recorder: Some(recorder), ..Self::default() })
    }

    pub fn input(&mut self, stamp: Stamp, input: &Input) {
        self.write(|recorder| recorder.input_at(stamp, input));
    }

    /// Hands what is buffered to the system, where it outlives a `kill -9`.
    pub fn review(&mut self, session: &Session, terminal: &Terminal) {
        let now = session.stamp().time();
        if now >= self.next_checkpoint {
            self.next_checkpoint = now + CHECKPOINT_INTERVAL;
            self.write(|recorder| recorder.checkpoint(session));
        }
        self.write(Recorder::flush);
        if let Some(error) = self.failure.as_ref().filter(|_| !self.has_told_failure) {
            self.has_told_failure = true;
            let (now, path) = (session.cluster().sim().now(), &self.path);
            terminal
                .alert(now, format_args!("cannot write {path:?}: {error}. The recording ends here; the lab goes on"));
        }
    }

    /// Gives the path of the whole recording, if one was asked for.
    pub fn finish(self, session: &Session) -> Result<Option<PathBuf>> {
        let finished = match (self.failure, self.recorder) {
            (Some(error), _) => Err(error),
            (None, Some(recorder)) => recorder.finish(session).map(drop),
            (None, None) => return Ok(None),
        };
        finished.with_context(|| format!("{:?} holds only the start of this run", self.path))?;
        Ok(Some(self.path))
    }

    fn write(&mut self, write: impl FnOnce(&mut Recorder<BufWriter<File>>) -> io::Result<()>) {
        if let Some(Err(error)) = self.recorder.as_mut().map(write) {
            (self.recorder, self.failure) = (None, Some(error));
        }
    }
}

/// Names this very program.
pub fn this_build() -> Result<String> {
    let program = std::env::current_exe().and_then(File::open);
    let identity = program.and_then(|program| {
        build_identity(env!("CARGO_PKG_VERSION"), io::BufReader::with_capacity(BUFFER_BYTES, program))
    });
    identity.context("cannot read this program's own file, by which a recording knows its build")
}
