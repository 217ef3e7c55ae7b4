//! The cluster under test: three brokers with separate controllers, in the live lab or as processes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use klamm_wire::messages::MetadataRequest;
use xtask::cluster::{Cluster, Controllers};
use xtask::process::{Process, run, tail};
use xtask::program::Program;
use xtask::wait_for;

use crate::bench::link::Link;

pub const BROKERS: i32 = 3;

const NO_REBALANCE_DELAY: (&str, &str) = ("group.initial.rebalance.delay.ms", "0");

/// Three brokers and one controller, once every broker knows of the other two.
pub fn serving(program: &Program, settings: &[(&str, &str)]) -> Result<Cluster> {
    let cluster = Cluster::start(program, BROKERS, Controllers::Separate(1), settings)?;
    for port in cluster.nodes().iter().filter_map(|node| node.port.as_ref()) {
        let known = || Link::open(port.number)?.call(&MetadataRequest::default()).map(|reply| reply.brokers.len());
        wait_for("the brokers to know each other", Duration::from_secs(180), || {
            Ok(known().is_ok_and(|count| count == BROKERS as usize).then_some(()))
        })
        .with_context(|| cluster.logs())?;
    }
    Ok(cluster)
}

pub enum Target {
    Lab { process: Process, binary: PathBuf, log: PathBuf, bootstrap: String, http_port: String },
    Processes(Cluster),
}

#[derive(serde::Deserialize)]
struct Ready {
    bootstrap: String,
    http: String,
}

impl Target {
    pub fn lab(binary: &Path, logs: &Path) -> Result<Self> {
        let log = logs.join("lab.log");
        let mut command = Command::new(binary);
        command.args(["lab", "--port", "0", "--http", "0", "--fast-failover", "--json"]);
        command.args(["--set", &format!("{}={}", NO_REBALANCE_DELAY.0, NO_REBALANCE_DELAY.1)]);
        let mut process = Process::start(&mut command, &log)?;
        let Ready { bootstrap, http } = wait_for("the lab to be ready", Duration::from_secs(120), || {
            process.require_running()?;
            Ok(std::fs::read_to_string(&log)?.lines().find_map(|line| serde_json::from_str(line).ok()))
        })?;
        let (_, port) = http.trim_end_matches('/').rsplit_once(':').context("the lab's URL has no port")?;
        Ok(Self::Lab { process, binary: binary.to_owned(), log, bootstrap, http_port: port.to_owned() })
    }

    pub fn processes(program: &Program, quick: bool) -> Result<Self> {
        let mut settings = vec![NO_REBALANCE_DELAY];
        if quick {
            settings.extend([("broker.session.timeout.ms", "4000"), ("broker.heartbeat.interval.ms", "500")]);
        }
        // No controller is killed here, and each of Kafka's is a whole JVM.
        let controllers = if matches!(program, Program::Kafka { .. }) { 1 } else { 3 };
        Cluster::start(program, BROKERS, Controllers::Separate(controllers), &settings).map(Self::Processes)
    }

    pub fn bootstrap(&self) -> String {
        match self {
            Self::Lab { bootstrap, .. } => bootstrap.clone(),
            Self::Processes(cluster) => cluster.bootstrap(),
        }
    }

    pub fn kill(&mut self, broker: i32) -> Result<()> {
        match self {
            Self::Lab { binary, http_port, .. } => act(binary, http_port, "kill", broker),
            Self::Processes(cluster) => cluster.node(broker).kill(),
        }
    }

    pub fn start(&mut self, broker: i32) -> Result<()> {
        match self {
            Self::Lab { binary, http_port, .. } => act(binary, http_port, "start", broker),
            Self::Processes(cluster) => cluster.node(broker).start(),
        }
    }

    pub fn require_no_crash(&mut self) -> Result<()> {
        match self {
            Self::Lab { process, .. } => process.require_running(),
            Self::Processes(cluster) => cluster.require_no_crash(),
        }
    }

    pub fn logs(&self) -> String {
        match self {
            Self::Lab { log, .. } => tail(log),
            Self::Processes(cluster) => cluster.logs(),
        }
    }
}

fn act(binary: &Path, http_port: &str, verb: &str, broker: i32) -> Result<()> {
    run(Command::new(binary).args(["do", "--http", http_port, verb, "broker", &broker.to_string()])).map(drop)
}
