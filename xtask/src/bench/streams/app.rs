//! A process of either side, which runs one pass for each line that it is given.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;
use xtask::process::{Process, tail};

use super::workload::{APPLICATION, SMALL_MEMORY, Workload};
use crate::bench::usage;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(600);

pub struct App {
    process: Process,
    orders: ChildStdin,
    replies: Receiver<String>,
    folder: TempDir,
}

pub struct Pass {
    pub cpu: Duration,
    /// Since the process started.
    pub peak_rss_mib: f64,
    /// Only of a large workload. The last one is from after the instance closed.
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub rss_mib: f64,
    pub disk_mib: f64,
}

impl App {
    pub fn start(command: &mut Command) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("klamm-streams-").tempdir()?;
        let (process, orders, output) = Process::start_piped(command, &folder.path().join("log"))?;
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Ok(Self { process, orders, replies, folder })
    }

    /// Makes an instance with an empty folder, and measures from the start of its work until it has closed.
    pub fn pass(&mut self, workload: &Workload, bootstrap: &str) -> Result<Pass> {
        let (state, log, pids) =
            (self.folder.path().join("state"), self.folder.path().join("log"), [self.process.pid()]);
        let mut order = workload.order();
        order += &format!(" application.id={APPLICATION} bootstrap.servers={bootstrap} state.dir={}", state.display());
        order.extend(SMALL_MEMORY.iter().filter(|_| workload.is_large).map(|(name, bytes)| format!(" {name}={bytes}")));

        let (start, mut cpu_before, mut samples) = (Instant::now(), usage::cpu_time(&pids)?, Vec::new());
        writeln!(self.orders, "{order}")?;
        let mut is_done = false;
        while !is_done {
            is_done = match self.replies.recv_timeout(SAMPLE_INTERVAL) {
                Ok(reply) if reply == "begun" => {
                    cpu_before = usage::cpu_time(&pids)?;
                    false
                }
                Ok(reply) => reply == "done",
                Err(RecvTimeoutError::Timeout) => false,
                Err(RecvTimeoutError::Disconnected) => bail!("it stopped\n{}", tail(&log)),
            };
            ensure!(start.elapsed() < PATIENCE, "a pass took more than {PATIENCE:?}\n{}", tail(&log));
            if workload.is_large {
                let disk_mib = usage::disk_bytes(&state) as f64 / f64::from(1 << 20);
                samples.push(Sample { rss_mib: usage::rss_mib(&pids)?, disk_mib });
            }
        }
        let pass =
            Pass { cpu: usage::cpu_time(&pids)? - cpu_before, peak_rss_mib: usage::peak_rss_mib(&pids)?, samples };
        if state.exists() {
            std::fs::remove_dir_all(&state)?;
        }
        Ok(pass)
    }
}
