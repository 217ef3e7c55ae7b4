//! The shape of a cluster, and the settings that each of its nodes starts with.
//!
//! Brokers have the ids 1, 2, 3…; separate controllers have 101, 102, 103… and are called controller 1, 2, 3….

use klamm_host::Address;
use klamm_settings::NodeSettings;
use klamm_wire::NodeId;

use crate::limits;
use crate::settings::{self, Checked, SettingFault};

/// The port for simulated clients and for replication.
pub(crate) const BROKER_PORT: u16 = 9092;
const CONTROLLER_PORT: u16 = 9093;
/// The port whose clients are told the addresses in [`Topology::outside`].
pub(crate) const OUTSIDE_PORT: u16 = 9094;
pub(crate) const DATA_FOLDER: &str = "/data";
const CONTROLLER_IDS_FROM: i32 = 100;

const FAST_FAILOVER: [(&str, &str); 5] = [
    ("broker.heartbeat.interval.ms", "250"),
    ("broker.session.timeout.ms", "1500"),
    ("replica.lag.time.max.ms", "2000"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.min.session.timeout.ms", "1000"),
];

/// The settings that follow from the shape.
const RESERVED: [&str; 13] = [
    "advertised.listeners",
    "broker.id",
    "broker.rack",
    "controller.listener.names",
    "controller.quorum.bootstrap.servers",
    "controller.quorum.voters",
    "inter.broker.listener.name",
    "listener.security.protocol.map",
    "listeners",
    "log.dir",
    "log.dirs",
    "metadata.log.dir",
    "node.id",
];

/// The default is three brokers and three separate controllers, with Kafka's timeouts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    pub brokers: u32,
    pub controllers: u32,
    /// Whether the controllers run inside the first brokers.
    pub combined: bool,
    /// Dealt out to the brokers in turn.
    pub racks: Vec<String>,
    /// Shortens the time until a dead or lagging broker is noticed.
    pub fast_failover: bool,
    /// For every node, under Kafka's names. A later one overrides an earlier one.
    pub settings: Vec<(String, String)>,
    /// For each broker, the address that it gives to clients from outside the simulation; or empty.
    pub outside: Vec<Address>,
}

impl Default for Topology {
    fn default() -> Self {
        Self {
            brokers: 3,
            controllers: 3,
            combined: false,
            racks: vec![],
            fast_failover: false,
            settings: vec![],
            outside: vec![],
        }
    }
}

impl Topology {
    /// Adds a setting for every node.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.to_owned(), value.to_string()));
        self
    }

    pub fn broker_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (1..=self.brokers as i32).map(NodeId)
    }

    pub fn controller_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        let base = if self.combined { 0 } else { CONTROLLER_IDS_FROM };
        (1..=self.controllers as i32).map(move |number| NodeId(base + number))
    }

    pub(crate) fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.broker_ids().chain(self.controller_ids().filter(|id| !is_broker(*id)))
    }

    pub(crate) fn broker(&self, id: NodeId) -> Result<NodeId, String> {
        let found = self.broker_ids().find(|known| *known == id);
        found.ok_or_else(|| format!("there is no broker {id}; the brokers are 1 to {}", self.brokers))
    }

    pub(crate) fn controller(&self, number: i32) -> Result<NodeId, String> {
        let found = self.controller_ids().find(|id| id.0 == number || id.0 % CONTROLLER_IDS_FROM == number);
        found.ok_or_else(|| format!("there is no controller {number}; the controllers are 1 to {}", self.controllers))
    }

    pub(crate) fn check_shape(&self) -> Result<(), String> {
        let Self { brokers, controllers, .. } = *self;
        let is_rack = |rack: &String| !rack.trim().is_empty() && !rack.contains(char::is_control);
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
        } else if !self.outside.is_empty() && self.outside.len() != brokers as usize {
            format!("{brokers} brokers need as many outside addresses, not {}", self.outside.len())
        } else {
            return Ok(());
        })
    }

    pub(crate) fn check_settings(&self) -> Result<(), SettingFault> {
        self.node_ids().try_for_each(|id| self.node_settings(id).map(drop))
    }

    pub(crate) fn node_settings(&self, id: NodeId) -> Checked<NodeSettings> {
        let is_reserved = |key: &str| key == "process.roles" || RESERVED.contains(&key);
        if let Some((key, _)) = self.settings.iter().find(|(key, _)| is_reserved(key)) {
            let message = format!("the lab sets {key} itself, from the shape of the cluster; remove it");
            return Err(SettingFault { key: Some(key.clone()), message });
        }
        let mut pairs = self.identity(id);
        let replicas = self.brokers.min(3);
        pairs.push(("default.replication.factor", replicas.to_string()));
        pairs.push(("offsets.topic.replication.factor", replicas.to_string()));
        pairs.push(("transaction.state.log.replication.factor", replicas.to_string()));
        pairs.push(("transaction.state.log.min.isr", replicas.min(2).to_string()));
        pairs.push(("min.insync.replicas", replicas.min(2).to_string()));
        if self.fast_failover {
            pairs.extend(FAST_FAILOVER.map(|(key, value)| (key, value.to_owned())));
        }
        settings::node(&pairs, &self.settings)
    }

    fn identity(&self, id: NodeId) -> Vec<(&'static str, String)> {
        let (mut roles, mut listeners, mut advertised) = (vec![], vec![], vec![]);
        let mut listen = |name: &str, port: u16, address: Address| {
            listeners.push(format!("{name}://{}:{port}", host_name(id)));
            advertised.push(format!("{name}://{address}"));
        };
        let mut pairs = vec![];
        if is_broker(id) {
            let place = id.0 as usize - 1;
            roles.push("broker");
            listen("PLAINTEXT", BROKER_PORT, address(id, BROKER_PORT));
            if let Some(outside) = self.outside.get(place) {
                listen("OUTSIDE", OUTSIDE_PORT, outside.clone());
            }
            pairs.push(("inter.broker.listener.name", "PLAINTEXT".to_owned()));
            pairs.extend(self.racks.iter().cycle().nth(place).map(|rack| ("broker.rack", rack.clone())));
        }
        if self.controller_ids().any(|controller| controller == id) {
            roles.push("controller");
            listen("CONTROLLER", CONTROLLER_PORT, address(id, CONTROLLER_PORT));
        }
        let voters: Vec<_> = self.controller_ids().map(|id| format!("{id}@{}", address(id, CONTROLLER_PORT))).collect();
        pairs.extend([
            ("node.id", id.to_string()),
            ("process.roles", roles.join(",")),
            ("listeners", listeners.join(",")),
            ("advertised.listeners", advertised.join(",")),
            ("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT".to_owned()),
            ("controller.listener.names", "CONTROLLER".to_owned()),
            ("controller.quorum.voters", voters.join(",")),
            ("log.dirs", DATA_FOLDER.to_owned()),
        ]);
        pairs
    }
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
