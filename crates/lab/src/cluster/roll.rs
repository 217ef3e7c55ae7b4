//! A roll call of the machines: which run, how the others went down, and the faults that are in force.

use std::time::Duration;

use klamm_wire::NodeId;

use super::Cluster;
use super::nodes::Wish;
use crate::Region;
use crate::action::{Action, DiskFault, ProcessChange};
use crate::topology::node_name;

/// A node of the topology, as the lab knows it without asking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeReport {
    pub id: NodeId,
    /// Such as `broker 1`.
    pub name: String,
    pub rack: Option<String>,
    pub region: Option<Region>,
    pub process: ProcessState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcessState {
    /// It does not listen yet.
    Starting,
    Running,
    Stopping,
    Paused,
    Stopped,
    Killed,
    PoweredOff,
    Wiped,
    /// It ended by itself, for this reason.
    Failed(String),
}

/// The faults that were set on one machine as a whole since the last `heal`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ailments {
    pub is_isolated: bool,
    pub is_half_open: bool,
    pub delay: Duration,
    pub bytes_per_second: Option<u64>,
    pub is_disk_full: bool,
    pub is_disk_failing: bool,
    pub disk_delay: Duration,
    pub skew_ms: i64,
}

/// Which of so many partitions of an internal topic holds the state of this group or transactional id.
pub fn home_index(key: &str, partitions: usize) -> Option<usize> {
    // Java's `String.hashCode`, which every Kafka tool counts on.
    let hash = key.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    (hash.checked_abs().unwrap_or(0) as usize).checked_rem(partitions)
}

impl Ailments {
    pub(super) fn note(&mut self, action: &Action) {
        match *action {
            Action::Slow(_, delay) => self.delay = delay,
            Action::Throttle(_, rate) => self.bytes_per_second = Some(rate),
            Action::HalfOpen(_) => self.is_half_open = true,
            Action::Disk(DiskFault::Full, _) => self.is_disk_full = true,
            Action::Disk(DiskFault::Failing, _) => self.is_disk_failing = true,
            Action::Disk(DiskFault::Slow(delay), _) => self.disk_delay = delay,
            Action::SkewClock(_, skew_ms) => self.skew_ms = skew_ms,
            _ => {}
        }
    }
}

impl Cluster {
    /// Cluster by cluster, and brokers first. Those that were removed are left out.
    pub fn node_reports(&self) -> Vec<NodeReport> {
        self.clusters().flat_map(Self::own_node_reports).collect()
    }

    pub fn own_node_reports(&self) -> Vec<NodeReport> {
        let report = |id| NodeReport {
            id,
            name: node_name(id),
            rack: self.topology.rack_of(id).map(str::to_owned),
            region: self.topology.region_of(id),
            process: self.process_state(id),
        };
        self.topology.node_ids().map(report).collect()
    }

    /// Faults begin and end only when this grows.
    pub fn action_count(&self) -> u64 {
        self.actions_begun
    }

    /// The names of the clients that have a machine and are neither a mirror nor were ever simulated.
    pub fn outside_clients(&self) -> Vec<String> {
        self.ground
            .clients
            .lock()
            .keys()
            .filter(|name| !self.was_simulated(name) && !self.is_mirror(name))
            .cloned()
            .collect()
    }

    fn process_state(&self, id: NodeId) -> ProcessState {
        let (machine, status) = (&self.nodes[&id].machine, self.nodes[&id].status.get());
        match (machine.is_running(), self.downfalls.get(&id)) {
            (true, _) if machine.is_paused() => ProcessState::Paused,
            (true, _) if status.wish != Wish::Run => ProcessState::Stopping,
            (true, _) if status.is_listening => ProcessState::Running,
            (true, _) => ProcessState::Starting,
            (false, Some(ProcessChange::PowerOff)) => ProcessState::PoweredOff,
            (false, Some(ProcessChange::Wipe)) => ProcessState::Wiped,
            (false, Some(_)) => ProcessState::Killed,
            (false, None) => status.failure.map_or(ProcessState::Stopped, ProcessState::Failed),
        }
    }
}
