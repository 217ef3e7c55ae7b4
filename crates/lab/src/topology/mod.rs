//! The shape of a cluster.
//!
//! Brokers have the ids 1, 2, 3…; separate controllers have 101, 102, 103… and are called controller 1, 2, 3….

mod identity;
mod names;
mod roster;

use std::time::Duration;

use klamm_host::Address;
use klamm_sim::{Conditions, SimDisk};
use klamm_wire::NodeId;

pub(crate) use identity::RESERVED;
pub use roster::Roster;

use crate::action::{Span, missing};
use crate::limits;

/// The port for simulated clients and for replication.
pub(crate) const BROKER_PORT: u16 = 9092;
/// The port whose clients are told the addresses in [`Topology::outside`].
pub(crate) const OUTSIDE_PORT: u16 = 9094;
pub(crate) const DATA_FOLDER: &str = "/data";
const CONTROLLER_IDS_FROM: i32 = 100;
/// Of the network and of a disk.
const GREATEST_LATENCY: Duration = Duration::from_secs(1);

/// The default is three brokers and three separate controllers, with Kafka's timeouts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    /// At the start.
    pub brokers: u32,
    pub controllers: u32,
    /// Whether the controllers run inside the first brokers.
    pub combined: bool,
    /// Dealt out to the brokers in turn.
    pub racks: Vec<String>,
    /// Shortens the time until a dead or lagging broker is noticed.
    pub fast_failover: bool,
    /// The least time that bytes take from one machine to another. The seed adds up to 0.2 ms.
    pub latency: Duration,
    /// The least time that a sync takes. The seed adds up to 1.5 ms.
    pub disk_latency: Duration,
    /// For every node, under Kafka's names. A later one overrides an earlier one.
    pub settings: Vec<(String, String)>,
    /// For each broker, the address that it gives to clients from outside the simulation; or empty. Any
    /// further ones are for brokers that will be added.
    pub outside: Vec<Address>,
    /// The brokers that have come and gone since the start.
    pub roster: Roster,
}

impl Default for Topology {
    fn default() -> Self {
        Self {
            brokers: 3,
            controllers: 3,
            combined: false,
            racks: vec![],
            fast_failover: false,
            latency: Conditions::default().latency,
            disk_latency: SimDisk::DEFAULT_SYNC_TIME,
            settings: vec![],
            outside: vec![],
            roster: Roster::default(),
        }
    }
}

impl Topology {
    /// What [`named`](Self::named) takes.
    pub const NAMES: [&str; 4] = ["standard", "single", "combined", "racks"];

    /// `standard` is the default. `single` is one node in both roles, and `combined` three. `racks` has six brokers in
    /// the racks a, b and c.
    pub fn named(name: &str) -> Result<Self, String> {
        missing("topology name", name, Self::NAMES)?;
        Ok(match name {
            "single" => Self { brokers: 1, controllers: 1, combined: true, ..Self::default() },
            "combined" => Self { combined: true, ..Self::default() },
            "racks" => Self { brokers: 6, racks: ["a", "b", "c"].map(str::to_owned).into(), ..Self::default() },
            _ => Self::default(),
        })
    }

    /// Adds a setting for every node.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.to_owned(), value.to_string()));
        self
    }

    /// Those that were added too, and not those that were removed.
    pub fn broker_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        let removed = self.roster.removed.clone();
        (1..self.next_broker().0).map(NodeId).filter(move |id| !removed.contains(id))
    }

    pub fn controller_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        let base = if self.combined { 0 } else { CONTROLLER_IDS_FROM };
        (1..=self.controllers as i32).map(move |number| NodeId(base + number))
    }

    pub(crate) fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.broker_ids().chain(self.controller_ids().filter(|id| !is_broker(*id)))
    }

    pub(crate) fn check_shape(&self) -> Result<(), String> {
        let Self { brokers, controllers, .. } = *self;
        let latencies = [("latency", self.latency), ("disk-latency", self.disk_latency)];
        Err(if !(1..=limits::BROKERS).contains(&brokers) {
            format!("a lab has 1 to {} brokers, not {brokers}", limits::BROKERS)
        } else if !(1..=limits::CONTROLLERS).contains(&controllers) {
            format!("a lab has 1 to {} controllers, not {controllers}", limits::CONTROLLERS)
        } else if self.combined && controllers > brokers {
            format!("{controllers} combined controllers need {controllers} brokers, and there are {brokers}")
        } else if self.racks.len() > brokers as usize {
            format!("{} racks need as many brokers, and there are {brokers}", self.racks.len())
        } else if let Some(rack) = self.racks.iter().find(|rack| !is_rack(rack)) {
            format!("{rack:?} is not a name for a rack")
        } else if let Some((key, time)) = latencies.into_iter().find(|(_, time)| *time > GREATEST_LATENCY) {
            format!("{key} is at most {}, not {}", Span(GREATEST_LATENCY), Span(time))
        } else if !self.outside.is_empty() && self.outside.len() < brokers as usize {
            format!("{brokers} brokers need as many outside addresses, not {}", self.outside.len())
        } else {
            return Ok(());
        })
    }
}

fn is_rack(rack: &str) -> bool {
    !rack.is_empty() && rack.trim() == rack && !rack.contains(char::is_control)
}

pub(crate) fn is_broker(id: NodeId) -> bool {
    id.0 < CONTROLLER_IDS_FROM
}

/// What actions and stories call a node.
pub(crate) fn node_name(id: NodeId) -> String {
    if is_broker(id) { format!("broker {id}") } else { format!("controller {}", id.0 - CONTROLLER_IDS_FROM) }
}

pub(crate) fn host_name(id: NodeId) -> String {
    node_name(id).replace(' ', "-")
}

pub(crate) fn address(id: NodeId, port: u16) -> Address {
    Address::new(host_name(id), port)
}

/// The node whose machine has this name.
pub(crate) fn node_of_host(host: &str) -> Option<NodeId> {
    let (kind, number) = host.split_once('-')?;
    let number: i32 = crate::action::number(number).filter(|number| *number < CONTROLLER_IDS_FROM)?;
    match kind {
        "broker" => Some(NodeId(number)),
        "controller" => Some(NodeId(CONTROLLER_IDS_FROM + number)),
        _ => None,
    }
}
