//! Kafka Streams' TopologyTestDriver, in one JVM for all runs.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use xtask::install;
use xtask::process::{Process, tail};
use xtask::program::Jvm;

use super::run::{Outcome, Run};

pub struct Java {
    _process: Process,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Java {
    pub fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut java = Jvm::Quick.command(&install::java_class_path("compat/StreamsOracle.java")?);
        // RocksDB unpacks its library there.
        java.arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        java.arg("StreamsOracle").arg(folder.path().join("state"));
        let (process, requests, replies) = Process::start_piped(&mut java, &folder.path().join("log"))?;
        Ok(Self { _process: process, requests, replies: BufReader::new(replies), folder })
    }

    pub fn run(&mut self, run: &Run) -> Result<Outcome> {
        let log = self.folder.path().join("log");
        self.requests.write_all(format!("{run}\nend\n").as_bytes()).with_context(|| tail(&log))?;
        let mut results = Vec::new();
        for line in (&mut self.replies).lines() {
            match line? {
                end if end == "end" => return Ok(Outcome { ending: results.pop().unwrap_or_default(), results }),
                line => results.push(line),
            }
        }
        bail!("Java ended early\n{}", tail(&log))
    }
}
