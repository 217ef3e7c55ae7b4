//! A whole cluster on the simulator: its nodes, its simulated clients, and the ways to look at them.
//!
//! Looking changes nothing: it draws no randomness, wakes no task and leaves the trace hash as it was.

mod administer;
mod conditions;
mod configs;
mod contents;
mod faults;
mod nodes;
mod perform;
mod processes;
mod roll;
mod rules;
mod survey;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_events::{ControllerView, Reporter, View};
use klamm_host::{Address, Host};
use klamm_sim::{Conditions, Sim, SimMachine};
use klamm_wire::NodeId;
use parking_lot::Mutex;

pub(crate) use perform::Awaited;
pub use perform::Pending;
pub use roll::{Ailments, NodeReport, ProcessState, home_index};
pub use rules::Interception;
pub(crate) use rules::check_refusal;
pub(crate) use survey::{Recollection, Survey};

use crate::action::ProcessChange;
use crate::audit::{self, Ledger};
use crate::check::Budget;
use crate::journal::{Happening, Journal};
use crate::topology::{self, BROKER_PORT, OUTSIDE_PORT};
use crate::workload::Workload;
use crate::{LabError, Topology};

/// The machine from which the lab itself acts.
const OWN_MACHINE: &str = "lab";

type Watcher = Box<dyn Fn(&Cluster)>;

/// Nodes and clients in virtual time, which passes only in [`perform`](Self::perform) or through [`sim`](Self::sim).
/// Keep it on a plain thread, outside any tokio runtime.
pub struct Cluster {
    /// First, so that every process is dead before the rest is dropped.
    sim: Sim,
    topology: Topology,
    pub(crate) host: Host,
    pub(crate) journal: Arc<Journal>,
    pub(crate) ledger: Arc<Mutex<Ledger>>,
    pub(crate) budget: Budget,
    /// Brokers that were removed stay here, and are down.
    pub(crate) nodes: BTreeMap<NodeId, nodes::Node>,
    /// What struck each node down, until it is started again.
    downfalls: BTreeMap<NodeId, ProcessChange>,
    clients: Mutex<BTreeMap<String, Host>>,
    pub(crate) workload: Workload,
    pub(crate) registry: crate::registry::Registry,
    impairments: faults::Impairments,
    rules: rules::Rules,
    actions_begun: u64,
    /// The newest that any controller has shown.
    metadata: Mutex<Option<Arc<ControllerView>>>,
    resolved_settings: survey::ResolvedSettings,
    pub(crate) warnings: BTreeSet<String>,
    watcher: Option<Watcher>,
}

impl Cluster {
    /// Boots every node, and lets no time pass. Clients can be served once `wait until settled` has returned.
    pub fn start(topology: Topology, seed: u64) -> Result<Self, LabError> {
        topology.check_shape().map_err(LabError::Invalid)?;
        let sim = Sim::new(seed);
        sim.network().set_conditions(Conditions { latency: topology.latency, ..Conditions::default() });
        let host = sim.machine(OWN_MACHINE).boot();
        let ledger = Arc::default();
        audit::tap(&sim.network(), Arc::clone(&ledger));
        let journal = Journal::new(host.clone(), Arc::clone(&ledger));
        let mut cluster = Self {
            sim,
            topology,
            host,
            journal,
            ledger,
            budget: Budget::default(),
            nodes: BTreeMap::new(),
            downfalls: BTreeMap::new(),
            clients: Mutex::default(),
            workload: Workload::default(),
            registry: Default::default(),
            impairments: faults::Impairments::default(),
            rules: rules::Rules::default(),
            actions_begun: 0,
            metadata: Mutex::default(),
            resolved_settings: Default::default(),
            warnings: BTreeSet::new(),
            watcher: None,
        };
        cluster.topology.node_ids().try_for_each(|id| cluster.add_node(id))?;
        Ok(cluster)
    }

    pub fn sim(&self) -> &Sim {
        &self.sim
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// One for each setting so far that does not do what its writer may expect.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().cloned().collect()
    }

    /// Where simulated clients reach a broker.
    pub fn address(&self, broker: NodeId) -> Address {
        topology::address(broker, BROKER_PORT)
    }

    pub fn bootstrap(&self) -> Vec<Address> {
        self.topology.broker_ids().map(|broker| self.address(broker)).collect()
    }

    /// Where, inside the simulation, a broker serves the clients that know it by [`Topology::outside`].
    pub fn outside_address(&self, broker: NodeId) -> Address {
        topology::address(broker, OUTSIDE_PORT)
    }

    /// The process on the client machine of this name, which is started if need be.
    pub fn client_host(&self, name: &str) -> Host {
        let machine = self.client_machine(name);
        let mut clients = self.clients.lock();
        if !clients.contains_key(name) {
            self.connect_newcomer(&machine, false);
        }
        if !machine.is_running() {
            self.journal.forget_probes(machine.name());
            clients.insert(name.to_owned(), machine.boot());
        }
        clients[name].clone()
    }

    /// Makes a client's events and views part of the cluster's.
    pub fn reporter(&self, client: &str) -> Reporter {
        self.journal.reporter(&machine_name(client), None)
    }

    /// The number that the next event will get.
    pub fn event_count(&self) -> u64 {
        self.journal.count()
    }

    /// The events from this number on, as far as they are [kept](crate::limits::EVENTS).
    pub fn events_since(&self, number: u64) -> Vec<Happening> {
        self.journal.since(number)
    }

    /// The state of every component of every running process, each with the name of its node or client.
    pub fn views(&self) -> Vec<(String, View)> {
        let nodes = self.nodes.iter().filter(|(_, node)| node.machine.is_running());
        let mut sources: Vec<String> = nodes.map(|(id, _)| topology::node_name(*id)).collect();
        sources.extend(
            self.clients
                .lock()
                .keys()
                .filter(|name| self.client_machine(name).is_running())
                .map(|name| machine_name(name)),
        );
        let views =
            |source: &String| self.journal.views(source).into_iter().map(|view| (source.clone(), view)).collect();
        sources.iter().flat_map::<Vec<_>, _>(views).collect()
    }

    /// Calls `watcher` after every step that [`perform`](Self::perform) takes.
    pub fn watch(&mut self, watcher: impl Fn(&Self) + 'static) {
        self.watcher = Some(Box::new(watcher));
    }

    /// What the files on all the nodes' disks add up to.
    pub fn disk_bytes(&self) -> u64 {
        self.nodes.values().map(|node| node.machine.disk().used_bytes()).sum()
    }

    pub(crate) fn client_machine(&self, name: &str) -> SimMachine {
        self.sim.machine(&machine_name(name))
    }
}

/// An outside client may call itself anything, even what a node is called.
fn machine_name(client: &str) -> String {
    if check_client_name(client).is_ok() { client.to_owned() } else { format!("client {client:?}") }
}

fn is_reserved(name: &str) -> bool {
    let is_node =
        |(kind, number): (&str, &str)| matches!(kind, "broker" | "controller") && number.parse::<u32>().is_ok();
    name == OWN_MACHINE || name.split_once('-').is_some_and(is_node)
}

/// A simulated client's name is also its machine's.
pub(crate) fn check_client_name(name: &str) -> Result<(), String> {
    if !(1..=64).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return Err(format!(
            "{name:?} is not a client's name, of up to 64 letters, digits, dots, dashes and underscores"
        ));
    }
    if is_reserved(name) {
        return Err(format!("one of the lab's own machines is named {name:?}; give the client another name"));
    }
    Ok(())
}
