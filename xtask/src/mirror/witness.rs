//! Kafka's Java client, in one process for all clusters. `compat/MirrorWitness.java` is the other end.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use xtask::process::{Process, tail};
use xtask::program::Jvm;
use xtask::{install, wait_for};

use super::judge::Record;

const PATIENCE: Duration = Duration::from_secs(60);

/// Every call of the Java client has a timeout, so each request is answered.
pub struct Witness {
    pipes: RefCell<(ChildStdin, BufReader<ChildStdout>)>,
    log: PathBuf,
    _process: Process,
}

/// A cluster, under the alias that one check's mirror knows it by.
#[derive(Clone)]
pub struct Site<'a> {
    pub alias: String,
    pub bootstrap: String,
    pub witness: &'a Witness,
}

/// A topic's records, by partition. A topic that does not exist has no partitions.
pub type Logs = Vec<Vec<Record>>;

impl Witness {
    pub fn start(logs: &Path) -> Result<Self> {
        let mut java = Jvm::Quick.command(&install::java_class_path("compat/MirrorWitness.java")?);
        let log = logs.join("witness.log");
        let (process, requests, replies) = Process::start_piped(java.arg("MirrorWitness"), &log)?;
        Ok(Self { pipes: RefCell::new((requests, BufReader::new(replies))), log, _process: process })
    }
}

impl Site<'_> {
    pub fn ask<T: DeserializeOwned>(&self, request: &str) -> Result<T> {
        let ((requests, replies), mut reply) = (&mut *self.witness.pipes.borrow_mut(), String::new());
        let read = writeln!(requests, "{} {request}", self.bootstrap).and_then(|()| replies.read_line(&mut reply));
        ensure!(read.is_ok_and(|bytes| bytes > 0), "the Java client has exited\n{}", tail(&self.witness.log));
        let reply: Result<T, String> = serde_json::from_str(&reply).with_context(|| format!("`{request}`"))?;
        reply.map_err(|complaint| anyhow!("`{request}` failed on {}: {complaint}", self.alias))
    }

    pub fn topics(&self) -> Result<BTreeSet<String>> {
        self.ask("topics")
    }

    pub fn create(&self, topic: &str, partitions: usize) -> Result<()> {
        self.ask::<()>(&format!("create {topic} {partitions}"))?;
        self.wait_for_partitions(topic, partitions)
    }

    pub fn grow(&self, topic: &str, partitions: usize) -> Result<()> {
        self.ask::<()>(&format!("grow {topic} {partitions}"))?;
        self.wait_for_partitions(topic, partitions)
    }

    pub fn delete(&self, topic: &str) -> Result<()> {
        self.ask::<()>(&format!("delete {topic}"))?;
        wait_for(&format!("{topic} to go"), PATIENCE, || Ok((!self.topics()?.contains(topic)).then_some(())))
    }

    /// `None` takes the topic's own value away.
    pub fn configure(&self, topic: &str, name: &str, value: Option<&str>) -> Result<()> {
        self.ask::<()>(&format!("configure {topic} {name} {}", value.unwrap_or_default()))?;
        let is_set = || Ok((self.configs(topic)?.get(name).map(String::as_str) == value).then_some(()));
        wait_for(&format!("{name} of {topic} to change"), PATIENCE, is_set)
    }

    /// Those that are set on the topic itself.
    pub fn configs(&self, topic: &str) -> Result<BTreeMap<String, String>> {
        self.ask(&format!("configs {topic}"))
    }

    /// Deletes the records before `offset`.
    pub fn trim(&self, topic: &str, partition: usize, offset: i64) -> Result<()> {
        self.ask(&format!("trim {topic} {partition} {offset}"))
    }

    pub fn ends(&self, topic: &str) -> Result<Vec<i64>> {
        self.ask(&format!("ends {topic}"))
    }

    /// Writes plain records, which take one offset each.
    pub fn put(&self, topic: &str, partition: usize, records: usize, value_bytes: usize) -> Result<()> {
        self.ask(&format!("put {topic} {partition} {records} {value_bytes}"))
    }

    /// Writes records of every kind to every partition, with every codec and in transactions: 140 in each round.
    pub fn write(&self, topic: &str, rounds: usize) -> Result<()> {
        self.ask(&format!("write {topic} {} {rounds}", self.ends(topic)?.len()))
    }

    /// As [`write`](Self::write), in the background until [`finish_load`](Self::finish_load).
    pub fn start_load(&self, topic: &str) -> Result<()> {
        self.ask(&format!("load {topic} {}", self.ends(topic)?.len()))
    }

    pub fn finish_load(&self) -> Result<()> {
        self.ask("finish")
    }

    pub fn read(&self, topic: &str) -> Result<Logs> {
        self.ask(&format!("read {topic} read_uncommitted"))
    }

    pub fn read_committed(&self, topic: &str) -> Result<Logs> {
        self.ask(&format!("read {topic} read_committed"))
    }

    /// Commits one offset for each partition, with `of-GROUP` as its metadata.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) -> Result<()> {
        self.ask(&format!("commit {group} {topic}{}", offsets.iter().map(|it| format!(" {it}")).collect::<String>()))
    }

    fn wait_for_partitions(&self, topic: &str, count: usize) -> Result<()> {
        let is_there = || Ok((self.ends(topic)?.len() == count).then_some(()));
        wait_for(&format!("{topic} to have {count} partitions"), PATIENCE, is_there)
    }
}
