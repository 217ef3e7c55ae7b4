//! The actions that break and mend processes, links and disks.

use klamm_sim::{Failing, SimMachine};
use klamm_wire::NodeId;

use super::Cluster;
use super::perform::Awaited;
use crate::LabError;
use crate::action::{DiskFault, Endpoint, ProcessChange, Span, missing};
use crate::topology::node_name;

impl Cluster {
    pub(super) fn change_process(&mut self, change: ProcessChange, id: NodeId) -> Result<Awaited, LabError> {
        let node = self.nodes.get_mut(&id).expect("a target resolves to a node");
        let (name, machine) = (node_name(id), node.machine.clone());
        let state = match change {
            ProcessChange::Start if machine.is_running() => "is already running",
            ProcessChange::Start => {
                node.boot(&self.journal);
                return Ok(Awaited::Started(vec![id], format!("{name} has started")));
            }
            ProcessChange::PowerOff if machine.power_off() => {
                self.count_lost_data(id);
                "has lost power, and with it some of what was not synced"
            }
            ProcessChange::PowerOff => "has lost power, and no data",
            ProcessChange::Wipe => {
                machine.wipe();
                self.count_lost_data(id);
                "is down, and its disk is empty"
            }
            _ if !machine.is_running() => "is already down",
            ProcessChange::Kill => {
                machine.kill();
                "is dead"
            }
            ProcessChange::Stop if machine.is_paused() => {
                return Err(LabError::Failed(format!("{name} is paused, so it cannot stop; resume or kill it")));
            }
            ProcessChange::Stop => {
                node.status.update(|status| status.is_asked_to_stop = true);
                return Ok(Awaited::Stopped(id));
            }
            ProcessChange::Pause => {
                machine.pause();
                "is paused"
            }
            ProcessChange::Resume => {
                machine.resume();
                "runs"
            }
        };
        Ok(Awaited::Nothing(format!("{name} {state}")))
    }

    pub(super) fn isolate(&self, id: NodeId) -> String {
        for (_, other) in self.nodes.iter().filter(|(other, _)| **other != id) {
            self.sim.network().cut(&self.nodes[&id].machine, &other.machine);
        }
        format!("{} reaches no other node", node_name(id))
    }

    pub(super) fn cut(&self, one: &Endpoint, other: &Endpoint) -> Result<String, LabError> {
        let ((one_name, one), (other_name, other)) = (self.machine_of(one)?, self.machine_of(other)?);
        if one_name == other_name {
            return Err(LabError::Invalid(format!("both ends of the cut are {one_name}")));
        }
        self.sim.network().cut(&one, &other);
        Ok(format!("nothing passes between {one_name} and {other_name}"))
    }

    pub(super) fn slow(&mut self, endpoint: &Endpoint, delay: std::time::Duration) -> Result<String, LabError> {
        let (name, machine) = self.machine_of(endpoint)?;
        self.others(&machine).iter().for_each(|other| self.sim.network().slow(&machine, other, delay));
        self.delays.insert(machine.name().to_owned(), delay);
        Ok(format!("all traffic to and from {name} takes {} longer", Span(delay)))
    }

    pub(super) fn disconnect(&self, endpoint: &Endpoint) -> Result<String, LabError> {
        let (name, machine) = self.machine_of(endpoint)?;
        self.others(&machine).iter().for_each(|other| self.sim.network().reset_between(&machine, other));
        Ok(format!("the connections of {name} are broken"))
    }

    pub(super) fn break_disk(&self, fault: DiskFault, id: NodeId) -> String {
        let disk = self.nodes[&id].machine.disk();
        match fault {
            DiskFault::Full => disk.set_capacity_bytes(Some(disk.used_bytes())),
            DiskFault::Failing => disk.set_failing(Failing::Everything),
        }
        format!("the disk of {} {}", node_name(id), if fault == DiskFault::Full { "is full" } else { "fails" })
    }

    pub(super) fn heal(&mut self) -> String {
        self.sim.network().heal_all();
        self.delays.clear();
        self.ledger.lock().replies_to_drop.clear();
        for disk in self.nodes.values().map(|node| node.machine.disk()) {
            disk.set_capacity_bytes(None);
            disk.set_failing(Failing::Nothing);
        }
        "the network and the disks are sound".to_owned()
    }

    pub(super) fn reset(&mut self) -> Awaited {
        let healed = self.heal();
        let mut started = Vec::new();
        for (id, node) in &mut self.nodes {
            node.machine.resume();
            if !node.machine.is_running() {
                node.boot(&self.journal);
                started.push(*id);
            }
        }
        self.revive_clients();
        Awaited::Started(started, format!("{healed}, and every node runs"))
    }

    fn machine_of(&self, endpoint: &Endpoint) -> Result<(String, SimMachine), LabError> {
        match endpoint {
            Endpoint::Node(target) => self.resolve(target).map(|id| (node_name(id), self.nodes[&id].machine.clone())),
            Endpoint::Client(name) => {
                // A client from outside may be cut off before it first connects.
                if !self.topology.outside.is_empty() {
                    self.client_host(name);
                }
                missing("client", name, self.clients.lock().keys().map(String::as_str)).map_err(LabError::Invalid)?;
                Ok((endpoint.to_string(), self.client_machine(name)))
            }
        }
    }

    fn others(&self, machine: &SimMachine) -> Vec<SimMachine> {
        let mut all: Vec<SimMachine> = self.nodes.values().map(|node| node.machine.clone()).collect();
        all.extend(self.clients.lock().keys().map(|name| self.client_machine(name)));
        all.retain(|other| other.name() != machine.name());
        all
    }
}
