//! A cluster of real processes on loopback. Klamm and Apache Kafka get the same `server.properties`.

use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::port::Port;
use crate::process::{Process, Signal, tail};
use crate::program::Program;
use crate::{wait_for, watch};

/// Separate controllers are numbered from here, and brokers from 1.
pub const FIRST_CONTROLLER: i32 = 101;

/// Several JVMs on a busy machine need this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// Dropping it kills every node and deletes their folders.
#[derive(Debug)]
pub struct Cluster {
    nodes: Vec<Node>,
    _folder: TempDir,
}

#[derive(Clone, Copy, Debug)]
pub enum Controllers {
    /// Every broker is a controller too.
    Combined,
    Separate(i32),
}

#[derive(Debug)]
pub struct Node {
    pub id: i32,
    /// Where clients connect, if it is a broker.
    pub port: Option<Port>,
    pub controller_port: Option<Port>,
    /// Where Klamm serves its metrics, if it is to.
    pub http: Option<Port>,
    program: Program,
    folder: PathBuf,
    process: Option<Process>,
}

impl Cluster {
    /// Chooses ports, writes each node's properties and formats its folder, but starts nothing.
    pub fn prepare(
        program: &Program,
        brokers: i32,
        controllers: Controllers,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("klamm-cluster-").tempdir()?;
        let (separate, combined) = match controllers {
            Controllers::Combined => (0, true),
            Controllers::Separate(count) => (count, false),
        };
        let node = |id: i32| {
            Ok(Node {
                id,
                port: (id < FIRST_CONTROLLER).then(Port::free).transpose()?,
                controller_port: (id >= FIRST_CONTROLLER || combined).then(Port::free).transpose()?,
                http: None,
                program: program.clone(),
                folder: folder.path().join(id.to_string()),
                process: None,
            })
        };
        let ids = (FIRST_CONTROLLER..FIRST_CONTROLLER + separate).chain(1..=brokers);
        let cluster = Self { nodes: ids.map(node).collect::<Result<_>>()?, _folder: folder };
        for node in &cluster.nodes {
            fs::create_dir(&node.folder)?;
            fs::write(node.properties(), cluster.properties_of(node, settings))?;
            program.format(&node.properties())?;
        }
        Ok(cluster)
    }

    /// Prepares a cluster and starts it. Its ports are open on return, but it may not be serving yet.
    pub fn start(program: &Program, brokers: i32, controllers: Controllers, settings: &[(&str, &str)]) -> Result<Self> {
        let mut cluster = Self::prepare(program, brokers, controllers, settings)?;
        cluster.launch()?;
        cluster.wait_until_listening()?;
        Ok(cluster)
    }

    /// From their next starts, Klamm's nodes serve their metrics.
    pub fn watch(&mut self) -> Result<()> {
        self.nodes.iter_mut().try_for_each(|node| Port::free().map(|port| node.http = Some(port)))
    }

    /// Waits until each node that runs says so at `/readyz`.
    pub fn wait_until_ready(&mut self) -> Result<()> {
        self.nodes.iter_mut().filter(|node| node.process.is_some()).try_for_each(|node| {
            wait_for(&format!("node {} to be ready", node.id), PATIENCE, || {
                node.require_running()?;
                Ok(node.get("/readyz").is_ok_and(|(status, _)| status == 200).then_some(()))
            })
        })
    }

    /// Starts every node that is down, and returns at once.
    pub fn launch(&mut self) -> Result<()> {
        self.nodes.iter_mut().filter(|node| node.process.is_none()).try_for_each(Node::start)
    }

    pub fn wait_until_listening(&mut self) -> Result<()> {
        self.nodes.iter_mut().filter(|node| node.process.is_some()).try_for_each(Node::wait_until_listening)
    }

    /// Fails if a node has exited by itself.
    pub fn require_no_crash(&mut self) -> Result<()> {
        self.nodes.iter_mut().filter(|node| node.process.is_some()).try_for_each(Node::require_running)
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// # Panics
    /// If there is no such node.
    pub fn node(&mut self, id: i32) -> &mut Node {
        self.nodes.iter_mut().find(|node| node.id == id).unwrap_or_else(|| panic!("the cluster has no node {id}"))
    }

    /// The brokers' addresses, as clients take them.
    pub fn bootstrap(&self) -> String {
        self.nodes.iter().filter_map(|node| node.port.as_ref()).map(Port::to_string).collect::<Vec<_>>().join(",")
    }

    /// The ids of the processes that run.
    pub fn pids(&self) -> Vec<u32> {
        self.nodes.iter().filter_map(Node::pid).collect()
    }

    /// The end of every node's log, to go with a failure.
    pub fn logs(&self) -> String {
        self.nodes.iter().map(|node| tail(&node.log())).collect::<Vec<_>>().join("\n")
    }

    fn properties_of(&self, node: &Node, settings: &[(&str, &str)]) -> String {
        let roles = [("broker", "PLAINTEXT", &node.port), ("controller", "CONTROLLER", &node.controller_port)];
        let roles: Vec<_> = roles.iter().filter_map(|(role, name, port)| Some((*role, name, port.as_ref()?))).collect();
        let listeners: Vec<_> = roles.iter().map(|(_, name, port)| format!("{name}://{port}")).collect();
        let voter = |node: &Node| Some(format!("{}@{}", node.id, node.controller_port.as_ref()?));
        let copies = self.nodes.iter().filter(|node| node.port.is_some()).count().clamp(1, 3);
        let mut properties = BTreeMap::from([
            ("node.id", node.id.to_string()),
            ("process.roles", roles.iter().map(|(role, ..)| *role).collect::<Vec<_>>().join(",")),
            ("listeners", listeners.join(",")),
            ("controller.listener.names", "CONTROLLER".to_owned()),
            ("controller.quorum.voters", self.nodes.iter().filter_map(voter).collect::<Vec<_>>().join(",")),
            ("log.dirs", node.data().display().to_string()),
            ("offsets.topic.replication.factor", copies.to_string()),
            ("transaction.state.log.replication.factor", copies.to_string()),
            ("transaction.state.log.min.isr", copies.min(2).to_string()),
        ]);
        properties.extend(node.port.as_ref().map(|port| ("advertised.listeners", format!("PLAINTEXT://{port}"))));
        properties.extend(settings.iter().map(|(key, value)| (*key, value.to_string())));
        properties.iter().map(|(key, value)| format!("{key}={value}\n")).collect()
    }
}

impl Node {
    pub fn properties(&self) -> PathBuf {
        self.folder.join("server.properties")
    }

    /// Its `log.dirs`.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// All that it has printed, over every start.
    pub fn log(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Process::pid)
    }

    /// The status and the body of a reply from its `http` port.
    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        watch::get(&format!("http://{}{path}", self.http.as_ref().context("the cluster is not watched")?))
    }

    /// Adds lines to its properties, which replace earlier ones.
    pub fn configure(&self, lines: &str) -> Result<()> {
        Ok(fs::write(self.properties(), fs::read_to_string(self.properties())? + lines + "\n")?)
    }

    /// The command that [`start`](Self::start) runs.
    pub fn command(&self) -> Command {
        let mut command = self.program.serve(&self.properties());
        command.current_dir(&self.folder);
        if let Some(http) = &self.http {
            command.args(["--http", &http.number.to_string()]);
        }
        command
    }

    /// Returns at once.
    pub fn start(&mut self) -> Result<()> {
        ensure!(self.process.is_none(), "node {} is already running", self.id);
        self.process = Some(Process::start(&mut self.command(), &self.log())?);
        Ok(())
    }

    pub fn wait_until_listening(&mut self) -> Result<()> {
        let port = self.port.as_ref().or(self.controller_port.as_ref()).expect("every node has a role").number;
        wait_for(&format!("node {} to listen", self.id), PATIENCE, || {
            self.require_running()?;
            Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok().map(drop))
        })
    }

    pub fn pause(&mut self) -> Result<()> {
        self.with_process(|process| process.signal(Signal::STOP))
    }

    pub fn resume(&mut self) -> Result<()> {
        self.with_process(|process| process.signal(Signal::CONT))
    }

    /// `kill -9`. It is an error if the node had already exited by itself.
    pub fn kill(&mut self) -> Result<()> {
        self.end(Signal::KILL).map(drop)
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn stop(&mut self) -> Result<ExitStatus> {
        self.end(Signal::TERM)
    }

    fn end(&mut self, signal: Signal) -> Result<ExitStatus> {
        let status = self.with_process(|process| process.signal(signal).and_then(|()| process.wait(PATIENCE)));
        self.process = None;
        status
    }

    fn require_running(&mut self) -> Result<()> {
        self.with_process(Process::require_running)
    }

    fn with_process<T>(&mut self, act: impl FnOnce(&mut Process) -> Result<T>) -> Result<T> {
        self.process.as_mut().context("it is not running").and_then(act).with_context(|| format!("node {}", self.id))
    }
}
