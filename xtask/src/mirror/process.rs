//! A process of either mirror. Both read the same `mm2.properties`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use xtask::process::{Process, Signal, tail};
use xtask::program::{Jvm, Program};
use xtask::wait_for;

/// On a busy machine MirrorMaker 2 takes minutes to start.
const PATIENCE: Duration = Duration::from_secs(240);

/// Without all of these, MirrorMaker 2 on one node copies nothing and says nothing.
const REPLICATED: [&str; 7] = [
    "",
    "checkpoints.topic.",
    "heartbeats.topic.",
    "offset-syncs.topic.",
    "offset.storage.",
    "config.storage.",
    "status.storage.",
];

/// Dropping it kills the process.
pub struct Mirror {
    program: Program,
    file: PathBuf,
    log: PathBuf,
    process: Option<Process>,
}

/// The start of a file with one flow between clusters of one node, each given as its alias and its address.
pub fn flow([(source, from), (target, to)]: [(&str, &str); 2]) -> String {
    let factors = REPLICATED.map(|prefix| format!("{prefix}replication.factor=1\n")).concat();
    format!(
        "clusters={source},{target}\n{source}.bootstrap.servers={from}\n{target}.bootstrap.servers={to}\n\
         {source}->{target}.enabled=true\n{factors}"
    )
}

impl Mirror {
    /// Apache Kafka's mirror is MirrorMaker 2. The file and the log are kept under `stem`, with their extensions.
    pub fn start(program: &Program, properties: &str, stem: &Path) -> Result<Self> {
        let (file, log) = (stem.with_extension("properties"), stem.with_extension("log"));
        fs::write(&file, properties)?;
        let mut mirror = Self { program: program.clone(), file, log, process: None };
        mirror.start_again()?;
        Ok(mirror)
    }

    pub fn start_again(&mut self) -> Result<()> {
        ensure!(self.process.is_none(), "the mirror is already running");
        let mut command;
        match &self.program {
            Program::Klamm { binary } => {
                command = Command::new(binary);
                command.arg("mirror");
            }
            Program::Kafka { class_path, jvm } => {
                command = jvm.command(class_path);
                if *jvm == Jvm::Stock {
                    // The heap of connect-mirror-maker.sh. These later flags win over those of a broker's.
                    command.args(["-Xms256M", "-Xmx2G"]);
                }
                command.arg("org.apache.kafka.connect.mirror.MirrorMaker");
            }
        }
        self.process = Some(Process::start(command.arg(&self.file), &self.log)?);
        Ok(())
    }

    /// Fails if it has exited.
    pub fn pid(&mut self) -> Result<u32> {
        let process = self.process()?;
        process.require_running().context("the mirror")?;
        Ok(process.pid())
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        self.process()?.signal(signal).context("the mirror")
    }

    /// `kill -9`. It is an error if it had already exited by itself.
    pub fn kill(&mut self) -> Result<()> {
        self.signal(Signal::KILL)?;
        self.wait().map(drop)
    }

    /// SIGTERM. Klamm's mirror must then exit with 0; a JVM never does.
    pub fn stop(&mut self) -> Result<()> {
        self.signal(Signal::TERM)?;
        let status = self.wait()?;
        let is_well = status.success() || matches!(self.program, Program::Kafka { .. });
        ensure!(is_well, "after SIGTERM the mirror ended with {status}");
        Ok(())
    }

    pub fn wait(&mut self) -> Result<ExitStatus> {
        let status = self.process()?.wait(PATIENCE)?;
        self.process = None;
        Ok(status)
    }

    /// Like [`wait_for`], but fails as soon as the mirror exits.
    pub fn wait_for<T>(&mut self, what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        wait_for(what, PATIENCE, || {
            self.pid()?;
            let found = probe()?;
            if found.is_none() {
                // The probes are costly enough to starve the mirror.
                std::thread::sleep(Duration::from_millis(30));
            }
            Ok(found)
        })
    }

    /// The lines that have all of `words`, over every start.
    pub fn said(&self, words: &[&str]) -> Result<Vec<String>> {
        lines_with(&self.log, words)
    }

    /// Waits until `times` lines have all of `words`.
    pub fn wait_until_said(&mut self, words: &[&str], times: usize) -> Result<()> {
        let (log, what) = (self.log.clone(), format!("line {times} with {words:?} from the mirror"));
        self.wait_for(&what, || Ok((lines_with(&log, words)?.len() >= times).then_some(())))
    }

    /// Fails if any line has one of `words`.
    pub fn require_never_said(&self, words: &[&str]) -> Result<()> {
        for word in words {
            if let Some(line) = self.said(&[word])?.first() {
                bail!("the mirror said: {line}");
            }
        }
        Ok(())
    }

    pub fn tail(&self) -> String {
        tail(&self.log)
    }

    fn process(&mut self) -> Result<&mut Process> {
        self.process.as_mut().context("the mirror is not running")
    }
}

fn lines_with(log: &Path, words: &[&str]) -> Result<Vec<String>> {
    let bytes = fs::read(log)?;
    let has_all = |line: &&str| words.iter().all(|word| line.contains(word));
    Ok(String::from_utf8_lossy(&bytes).lines().filter(has_all).map(str::to_owned).collect())
}
