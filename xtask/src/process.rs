//! A child process that never outlives its owner, even when the owner is killed.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use crate::wait_for;

/// Dropping it kills the process.
#[derive(Debug)]
pub struct Process {
    child: Child,
    /// A shell that kills the child when its input closes, which the system does for us however we end.
    watchdog: Child,
    log: PathBuf,
}

impl Process {
    /// Appends all of its output to `log`.
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        Self::spawn(command.stdin(Stdio::null()).stdout(append(log)?), log)
    }

    /// Appends its standard error to `log`, and hands over its input and output.
    pub fn start_piped(command: &mut Command, log: &Path) -> Result<(Self, ChildStdin, ChildStdout)> {
        let mut process = Self::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()), log)?;
        let (input, output) = process.child.stdin.take().zip(process.child.stdout.take()).expect("both are pipes");
        Ok((process, input, output))
    }

    fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let started = command.stderr(append(log)?).spawn();
        let mut child = started.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let watchdog = Command::new("sh")
            .args(["-c", r#"read -r _; kill -9 "$0""#, &child.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the terminal's Ctrl-C.
            .process_group(0)
            .spawn()
            .inspect_err(|_| end(&mut child))
            .context("cannot start sh")?;
        Ok(Self { child, watchdog, log: log.to_owned() })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            // From here on, its id may be given to another process.
            end(&mut self.watchdog);
        }
        Ok(status)
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn require_running(&mut self) -> Result<()> {
        match self.status()? {
            None => Ok(()),
            Some(status) => anyhow::bail!("it ended with {status}\n{}", tail(&self.log)),
        }
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        self.require_running()?;
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub fn wait(&mut self, patience: Duration) -> Result<ExitStatus> {
        wait_for("a process to exit", patience, || self.status()).with_context(|| tail(&self.log))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.watchdog);
        end(&mut self.child);
    }
}

fn end(child: &mut Child) {
    // Both fail only for a process that is already gone.
    let _ = child.kill();
    let _ = child.wait();
}

fn append(log: &Path) -> Result<File> {
    File::options().create(true).append(true).open(log).with_context(|| format!("cannot write {}", log.display()))
}

/// The last lines of a log, under its name.
pub fn tail(log: &Path) -> String {
    const LINES: usize = 25;
    let bytes = std::fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    format!("--- the end of {}\n{}", log.display(), lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

/// Runs a command to its end and returns its standard output. A failure carries all that it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("cannot run {program:?}; is it installed?"))?;
    let (printed, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{command:?} ended with {}\n{printed}{complaints}", output.status);
    Ok(printed.into_owned())
}

/// Runs a command to its end, in full view.
pub fn show(command: &mut Command) -> Result<()> {
    run(command.stdout(Stdio::inherit()).stderr(Stdio::inherit())).map(drop)
}
