//! One outside client, run as a process that takes commands and reports what it sees.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use xtask::process::{Process, tail};
use xtask::program::Jvm;
use xtask::{install, repository};

use super::history::{History, Read};

/// The longest that any one step may take.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// An installed client library.
pub enum Client {
    Java { class_path: String },
    Python { name: &'static str, python: PathBuf, script: &'static str },
}

impl Client {
    pub fn install_all() -> Result<Vec<Self>> {
        let python = install::python()?;
        Ok(vec![
            Self::Java { class_path: install::java_class_path("compat/JavaDriver.java")? },
            Self::Python { name: "confluent-kafka", python: python.clone(), script: "compat/confluent_driver.py" },
            Self::Python { name: "kafka-python", python, script: "compat/kafka_python_driver.py" },
        ])
    }

    pub fn start(&self, bootstrap: &str, logs: &Path) -> Result<Driver> {
        let (name, mut command, entry) = match self {
            Self::Java { class_path } => ("java", Jvm::Quick.command(class_path), PathBuf::from("JavaDriver")),
            Self::Python { name, python, script } => (*name, Command::new(python), repository().join(script)),
        };
        let log = logs.join(format!("{name}.log"));
        let (process, commands, output) = Process::start_piped(command.arg(entry).arg(bootstrap), &log)?;
        let (sender, reports) = channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Driver {
            name,
            history: History::default(),
            isr_sizes: BTreeMap::new(),
            answer: None,
            commands,
            reports,
            log,
            _process: process,
        })
    }
}

pub struct Driver {
    /// Also the name of its topic.
    pub name: &'static str,
    pub history: History,
    /// By partition, from `describe`.
    pub isr_sizes: BTreeMap<usize, usize>,
    /// From `probe`.
    pub answer: Option<i16>,
    commands: ChildStdin,
    reports: Receiver<String>,
    log: PathBuf,
    _process: Process,
}

/// How a command ended: well, or with the client's complaint.
pub type Reply = Result<(), String>;

impl Driver {
    pub fn call(&mut self, command: &str) -> Result<()> {
        self.try_call(command)?.or_else(|complaint| bail!("`{command}` failed: {complaint}"))
    }

    /// Everything that was reported before the reply has been taken in on return.
    pub fn try_call(&mut self, command: &str) -> Result<Reply> {
        writeln!(self.commands, "{command}").context("the driver has exited")?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(reply) = self.listen(deadline).with_context(|| format!("no reply to `{command}`"))? {
                return Ok(reply);
            }
        }
    }

    /// Takes in reports until `reached` holds.
    pub fn wait_until(&mut self, what: &str, reached: impl Fn(&History) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !reached(&self.history) {
            self.listen(deadline).with_context(|| format!("waiting for {what}, with {}", self.history))?;
        }
        Ok(())
    }

    pub fn logs(&self) -> String {
        tail(&self.log)
    }

    fn listen(&mut self, deadline: Instant) -> Result<Option<Reply>> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
        match left.and_then(|left| self.reports.recv_timeout(left)) {
            Ok(line) => self.take_in(&line).with_context(|| format!("the driver reported {line:?}")),
            Err(RecvTimeoutError::Timeout) => bail!("gave up after {} s", PATIENCE.as_secs()),
            Err(RecvTimeoutError::Disconnected) => bail!("the driver has exited"),
        }
    }

    fn take_in(&mut self, line: &str) -> Result<Option<Reply>> {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["done"] => return Ok(Some(Ok(()))),
            ["error", ref words @ ..] => return Ok(Some(Err(words.join(" ")))),
            ["sending", number] => self.history.next_number = number.parse::<i64>()? + 1,
            ["acknowledged", number, offset] => self.history.acknowledge(number.parse()?, offset.parse()?)?,
            ["record", partition, offset, key, header, value] => {
                self.history.read.push(Read::new(partition.parse()?, offset.parse()?, key, header, value)?);
            }
            ["partition", index, size] => drop(self.isr_sizes.insert(index.parse()?, size.parse()?)),
            ["answer", code] => self.answer = Some(code.parse()?),
            ["failed", ..] => bail!("a write failed though its producer retries"),
            _ => bail!("the client broke down"),
        }
        Ok(None)
    }
}
