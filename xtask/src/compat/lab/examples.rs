//! Runs the tests under `examples/` as their README says, and leaves nothing behind there.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::process::{Process, run, tail};
use xtask::{install, repository};

/// Maven may have to fetch its plugins first.
const PATIENCE: Duration = Duration::from_secs(600);
const QUICK_JVM: &str = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";

pub fn pytest(binary: &Path) -> Result<()> {
    let mut python = Command::new(install::python()?);
    python.args(["-B", "-m", "pytest", "-p", "no:cacheprovider"]).current_dir(repository().join("examples/pytest"));
    // The fixture as it is in the tree, in place of a wheel.
    python.args(["-p", "klamm.pytest_plugin"]).env("PYTHONPATH", repository().join("python"));
    passes(&mut python, binary, " 2 passed")
}

pub fn junit(binary: &Path) -> Result<()> {
    let copy = tempfile::tempdir()?;
    let parts = ["pom.xml", "src"].map(|part| repository().join("examples/junit").join(part));
    run(Command::new("cp").arg("-R").args(parts).arg(copy.path()))?;
    let mut maven = Command::new("mvn");
    maven.args(["-B", "test", &format!("-DargLine={QUICK_JVM}")]).env("MAVEN_OPTS", QUICK_JVM).current_dir(copy.path());
    passes(&mut maven, binary, "Tests run: 2, Failures: 0, Errors: 0, Skipped: 0")
}

/// `summary` shows that the tests were found and run.
fn passes(command: &mut Command, binary: &Path, summary: &str) -> Result<()> {
    let log = tempfile::NamedTempFile::new()?;
    let status = Process::start(command.env("KLAMM", binary), log.path())?.wait(PATIENCE)?;
    let has_summary = String::from_utf8_lossy(&std::fs::read(log.path())?).contains(summary);
    ensure!(
        status.success() && has_summary,
        "it ended with {status}, and should say {summary:?}\n{}",
        tail(log.path())
    );
    Ok(())
}
