//! The actions that start and end processes, and that add and remove brokers.

use std::time::Duration;

use klamm_client::ErrorCode;
use klamm_host::Address;
use klamm_wire::NodeId;

use super::nodes::{Node, Wish};
use super::{Awaited, Cluster};
use crate::LabError;
use crate::action::ProcessChange;
use crate::topology::{host_name, node_name};

/// A broker that is being removed is killed if it has not stopped by then.
const LONGEST_FAREWELL: Duration = Duration::from_secs(30);
const FAREWELL_LOOK: Duration = Duration::from_millis(10);

impl Cluster {
    /// Gives the next broker that has none its address for clients from outside.
    pub fn offer_outside_address(&mut self, address: Address) {
        self.topology.outside.push(address);
    }

    /// Makes the machine of a node of the topology, and starts its process.
    pub(super) fn add_node(&mut self, id: NodeId) -> Result<(), LabError> {
        let (settings, warnings) = self.topology.node_settings(id)?;
        self.warnings.extend(warnings);
        let machine = self.sim.machine(&host_name(id));
        machine.disk().set_sync_time(self.topology.disk_latency);
        self.connect_newcomer(&machine, true);
        let node = Node::new(machine, id, settings, &self.journal);
        node.boot();
        self.nodes.insert(id, node);
        Ok(())
    }

    pub(super) fn change_processes(&mut self, change: ProcessChange, ids: &[NodeId]) -> Result<Awaited, LabError> {
        let is_graceful = matches!(change, ProcessChange::Stop | ProcessChange::Restart);
        if let Some(id) = ids.iter().find(|id| is_graceful && self.nodes[id].machine.is_paused()) {
            return Err(LabError::Failed(format!(
                "{} is paused, so it cannot stop; resume or kill it",
                node_name(*id)
            )));
        }
        // What the controllers have decided must outlast them.
        self.decisions();
        let mut awaited = Vec::new();
        let mut told = Vec::new();
        for id in ids {
            let (state, takes_time) = self.change_process(change, *id);
            awaited.extend(takes_time.then_some(*id));
            told.push(format!("{} {state}", node_name(*id)));
        }
        let wait = if change == ProcessChange::Stop { Awaited::Stopped } else { Awaited::Started };
        Ok(wait(awaited, told.join("; ")))
    }

    /// Says how the node will stand, and whether it takes time to get there.
    fn change_process(&mut self, change: ProcessChange, id: NodeId) -> (&'static str, bool) {
        let node = self.nodes[&id].clone();
        let machine = &node.machine;
        match change {
            ProcessChange::Start | ProcessChange::Restart => drop(self.downfalls.remove(&id)),
            ProcessChange::PowerOff | ProcessChange::Wipe => drop(self.downfalls.insert(id, change)),
            ProcessChange::Kill if machine.is_running() => drop(self.downfalls.insert(id, change)),
            _ => {}
        }
        let state = match change {
            ProcessChange::Start if machine.is_running() => "is already running",
            ProcessChange::Restart if machine.is_running() => {
                node.ask(Wish::Restart);
                return ("has restarted", true);
            }
            ProcessChange::Start | ProcessChange::Restart => {
                node.boot();
                return ("has started", true);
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
            ProcessChange::Stop => {
                node.ask(Wish::Stop);
                return ("has stopped", true);
            }
            ProcessChange::Pause => {
                machine.pause();
                "is paused"
            }
            ProcessChange::Resume => {
                node.resume(self.sim.now().since_origin());
                "runs"
            }
        };
        (state, false)
    }

    pub(super) fn reset(&mut self) -> Awaited {
        let healed = self.heal();
        self.downfalls.clear();
        let mut started = Vec::new();
        for id in self.topology.node_ids() {
            let node = &self.nodes[&id];
            node.resume(self.sim.now().since_origin());
            if !node.machine.is_running() {
                node.boot();
                started.push(id);
            } else if node.status.get().wish != Wish::Run {
                node.ask(Wish::Restart);
                started.push(id);
            }
        }
        self.revive_registry();
        self.revive_clients();
        Awaited::Started(started, format!("{healed}, and every node runs"))
    }

    pub(super) fn add_broker(&mut self, rack: Option<&str>) -> Result<Awaited, LabError> {
        let id = self.topology.add_broker(rack).map_err(LabError::Invalid)?;
        self.add_node(id)?;
        let place = self.topology.rack_of(id).map(|rack| format!(" in rack {rack}")).unwrap_or_default();
        Ok(Awaited::Started(vec![id], format!("broker {id} has started{place}, and holds no replica yet")))
    }

    pub(super) fn remove_broker(&mut self, id: NodeId) -> Result<Awaited, LabError> {
        self.topology.remove_broker(id).map_err(LabError::Invalid)?;
        let stranded: Vec<_> = self.partitions().into_iter().filter(|state| state.replicas.contains(&id)).collect();
        let told = match stranded.iter().min_by_key(|state| state.partition.topic.starts_with("__")) {
            None => format!("broker {id} is removed, and held no replica"),
            Some(first) => {
                let more = if stranded.len() > 1 { format!(" and {} more", stranded.len() - 1) } else { String::new() };
                format!("broker {id} is removed; its replicas stay offline until reassigned: {}{more}", first.partition)
            }
        };
        let (node, host) = (self.nodes[&id].clone(), self.host.clone());
        node.ask(Wish::Stop);
        let stopping = self.host.spawn(async move {
            let deadline = host.now() + LONGEST_FAREWELL;
            while node.is_up() && host.now() < deadline {
                host.sleep(FAREWELL_LOOK).await;
            }
            node.machine.kill();
        });
        let admin = self.admin();
        Ok(self.administer(async move {
            stopping.await;
            match admin.unregister_broker(id).await {
                Err(error) if error.code() != Some(ErrorCode::BrokerIdNotRegistered) => {
                    Err(format!("broker {id} has stopped, but may still be registered; remove it again: {error}"))
                }
                _ => Ok(told),
            }
        }))
    }
}
