//! The actions that break and mend links, disks and clocks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_events::Listed;
use klamm_sim::{Failing, Link, SimMachine};
use klamm_wire::NodeId;

use super::nodes::Wish;
use super::{Ailments, Cluster};
use crate::LabError;
use crate::action::{Action, DiskFault, Endpoint, Rate, Skew, Span, missing};
use crate::topology::{host_name, node_name, node_of_host};

/// The faults in force, as far as they also hold for machines that do not exist yet.
#[derive(Default)]
pub(super) struct Impairments {
    /// By machine.
    delays: BTreeMap<String, Duration>,
    rates: BTreeMap<String, u64>,
    isolated: BTreeSet<NodeId>,
    /// By machine. Only for looking at, like `links`.
    ailments: BTreeMap<String, Ailments>,
    /// The directions between machines that an action has singled out.
    links: BTreeSet<(String, String)>,
    /// Whether any fault at all has been set since the last `heal`.
    is_any: bool,
    last_trouble: Duration,
}

/// The machines that an [`Endpoint`] means now.
pub(super) struct Party {
    pub name: String,
    pub machines: Vec<SimMachine>,
}

impl Party {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.machines.iter().filter_map(|machine| node_of_host(machine.name()))
    }
}

impl Cluster {
    pub(super) fn party(&self, endpoint: &Endpoint) -> Result<Party, LabError> {
        match endpoint {
            Endpoint::Node(target) => {
                let ids = self.resolve_all(target)?;
                let name = if let [only] = ids[..] { node_name(only) } else { target.to_string() };
                Ok(Party { name, machines: ids.iter().map(|id| self.nodes[id].machine.clone()).collect() })
            }
            Endpoint::Client(name) => {
                if name == crate::REGISTRY_CLIENT && !self.clients.lock().contains_key(name) {
                    self.start_registry();
                }
                // A client from outside may be cut off before it first connects.
                if !self.topology.outside.is_empty() && !self.clients.lock().contains_key(name) {
                    self.client_host(name);
                }
                missing("client", name, self.clients.lock().keys().map(String::as_str)).map_err(LabError::Invalid)?;
                Ok(Party { name: endpoint.to_string(), machines: vec![self.client_machine(name)] })
            }
        }
    }

    /// Sets a fault that lasts until `heal`, or breaks connections. `parties` are those of the action's ends.
    pub(super) fn impair(&mut self, action: &Action, parties: &[Party]) -> Result<String, LabError> {
        let told = match (action, parties) {
            (Action::Rule(rule), _) => self.set_rule(rule, parties)?,
            (Action::SkewClock(Endpoint::Client(name), _), _) if self.is_outside(name) => {
                return Err(LabError::Invalid(format!("client {name:?} has a real clock; skew the brokers instead")));
            }
            (Action::Isolate(_), [party]) => self.isolate(party)?,
            (Action::Cut(..), [one, other]) => {
                self.change_links(one, other, |link| link.is_cut = true)?;
                self.change_links(other, one, |link| link.is_cut = true)?;
                format!("nothing passes between {} and {}", one.name, other.name)
            }
            (Action::CutOneWay(..), [from, to]) => {
                self.change_links(from, to, |link| link.is_cut = true)?;
                format!("nothing passes from {} to {}", from.name, to.name)
            }
            (Action::SlowLink(.., delay), [one, other]) => {
                self.change_links(one, other, |link| link.delay = *delay)?;
                self.change_links(other, one, |link| link.delay = *delay)?;
                format!("traffic between {} and {} takes {} longer each way", one.name, other.name, Span(*delay))
            }
            (_, [party]) => {
                party.machines.iter().for_each(|machine| self.impair_machine(action, machine));
                describe(action, &party.name)
            }
            _ => unreachable!("{action} is no fault"),
        };
        self.impairments.is_any |= !matches!(action, Action::Disconnect(_));
        self.impairments.last_trouble = self.sim.now().since_origin();
        Ok(told)
    }

    fn impair_machine(&mut self, action: &Action, machine: &SimMachine) {
        let (network, disk, others) = (self.sim.network(), machine.disk(), self.others(machine));
        self.ailments_of(machine).note(action);
        match *action {
            Action::Slow(_, delay) => {
                others.iter().for_each(|other| network.slow(machine, other, delay));
                self.impairments.delays.insert(machine.name().to_owned(), delay);
            }
            Action::Throttle(_, rate) => {
                others.iter().for_each(|other| self.throttle(machine, other, rate));
                self.impairments.rates.insert(machine.name().to_owned(), rate);
            }
            Action::Disconnect(_) => others.iter().for_each(|other| network.reset_between(machine, other)),
            Action::HalfOpen(_) => network.sever(machine),
            Action::Disk(DiskFault::Full, _) => disk.set_capacity_bytes(Some(disk.used_bytes())),
            Action::Disk(DiskFault::Failing, _) => disk.set_failing(Failing::Everything),
            Action::Disk(DiskFault::Slow(delay), _) => disk.set_sync_time(self.topology.disk_latency + delay),
            Action::SkewClock(_, skew_ms) => machine.set_clock_skew_ms(skew_ms),
            _ => unreachable!("{action} is no fault of a machine"),
        }
    }

    fn isolate(&mut self, party: &Party) -> Result<String, LabError> {
        let inside: BTreeSet<NodeId> = party.nodes().collect();
        let outside: Vec<NodeId> = self.topology.node_ids().filter(|id| !inside.contains(id)).collect();
        if outside.is_empty() {
            return Err(LabError::Invalid(format!("there is no node beside {}; use `cut`", party.name)));
        }
        for (machine, other) in party.machines.iter().flat_map(|machine| outside.iter().map(move |id| (machine, id))) {
            self.sim.network().cut(machine, &self.nodes[other].machine);
        }
        self.impairments.isolated.extend(&inside);
        party.machines.iter().for_each(|machine| self.ailments_of(machine).is_isolated = true);
        Ok(match inside.len() {
            1 => format!("{} reaches no other node", party.name),
            _ => format!("{} reach only each other", Listed(&Vec::from_iter(inside.into_iter().map(node_name)))),
        })
    }

    fn change_links(&mut self, from: &Party, to: &Party, change: impl Fn(&mut Link)) -> Result<(), LabError> {
        let pairs = from.machines.iter().flat_map(|from| to.machines.iter().map(move |to| (from, to)));
        let mut pairs = pairs.filter(|(from, to)| from.name() != to.name()).peekable();
        pairs.peek().ok_or_else(|| LabError::Invalid(format!("both ends of the link are {}", from.name)))?;
        let network = self.sim.network();
        for (from, to) in pairs {
            let mut link = network.link(from, to);
            change(&mut link);
            network.set_link(from, to, link);
            self.impairments.links.insert((from.name().to_owned(), to.name().to_owned()));
        }
        Ok(())
    }

    fn throttle(&self, one: &SimMachine, other: &SimMachine, rate: u64) {
        let network = self.sim.network();
        for (from, to) in [(one, other), (other, one)] {
            network.set_link(from, to, Link { bytes_per_second: Some(rate), ..network.link(from, to) });
        }
    }

    /// Gives the links of a new machine the faults of those at their other ends.
    pub(super) fn connect_newcomer(&self, machine: &SimMachine, is_node: bool) {
        let Impairments { delays, rates, isolated, .. } = &self.impairments;
        let network = self.sim.network();
        delays.iter().for_each(|(slow, delay)| network.slow(&self.sim.machine(slow), machine, *delay));
        rates.iter().for_each(|(narrow, rate)| self.throttle(&self.sim.machine(narrow), machine, *rate));
        isolated.iter().filter(|_| is_node).for_each(|id| network.cut(&self.nodes[id].machine, machine));
    }

    pub(super) fn heal(&mut self) -> String {
        let network = self.sim.network();
        self.rules.withdraw();
        network.heal_all();
        network.hurry();
        network.release();
        for machine in self.machines() {
            machine.set_clock_skew_ms(0);
            machine.disk().set_capacity_bytes(None);
            machine.disk().set_failing(Failing::Nothing);
            machine.disk().set_sync_time(self.topology.disk_latency);
        }
        let Impairments { is_any, last_trouble, .. } = self.impairments;
        let last_trouble = if is_any { self.sim.now().since_origin() } else { last_trouble };
        self.impairments = Impairments { last_trouble, ..Impairments::default() };
        "the network, the disks and the clocks are sound".to_owned()
    }

    /// Since when every node has run and no fault has been set. A rule counts until `heal`, even once it has struck.
    pub(crate) fn sound_since(&self) -> Option<Duration> {
        let since = (!self.impairments.is_any).then_some(self.impairments.last_trouble)?;
        self.topology.node_ids().try_fold(since, |since, id| {
            let status = self.nodes[&id].status.get();
            (self.nodes[&id].is_up() && status.wish == Wish::Run).then(|| since.max(status.running_since))
        })
    }

    /// By the machines' names.
    pub fn ailments(&self) -> &BTreeMap<String, Ailments> {
        &self.impairments.ailments
    }

    /// Each direction that is cut, or that was slowed on its own, with the names of the machines at its ends.
    pub fn faulty_links(&self) -> Vec<(String, String, Link)> {
        let mut pairs = self.impairments.links.clone();
        for (one, other) in self.impairments.isolated.iter().flat_map(|id| self.nodes.keys().map(move |to| (id, to))) {
            pairs.extend([(host_name(*one), host_name(*other)), (host_name(*other), host_name(*one))]);
        }
        let network = self.sim.network();
        let faulty = |pair: (String, String)| {
            let link = network.link(&self.sim.machine(&pair.0), &self.sim.machine(&pair.1));
            let is_singled_out = link != Link::default() && self.impairments.links.contains(&pair);
            (link.is_cut || is_singled_out).then_some((pair.0, pair.1, link))
        };
        pairs.into_iter().filter_map(faulty).collect()
    }

    fn ailments_of(&mut self, machine: &SimMachine) -> &mut Ailments {
        self.impairments.ailments.entry(machine.name().to_owned()).or_default()
    }

    fn is_outside(&self, client: &str) -> bool {
        !self.topology.outside.is_empty() && !self.is_simulated(client) && client != crate::REGISTRY_CLIENT
    }

    fn machines(&self) -> Vec<SimMachine> {
        let mut all: Vec<SimMachine> = self.nodes.values().map(|node| node.machine.clone()).collect();
        all.extend(self.clients.lock().keys().map(|name| self.client_machine(name)));
        all
    }

    fn others(&self, machine: &SimMachine) -> Vec<SimMachine> {
        self.machines().into_iter().filter(|other| other.name() != machine.name()).collect()
    }
}

fn describe(action: &Action, name: &str) -> String {
    match *action {
        Action::Slow(_, delay) => format!("all traffic to and from {name} takes {} longer", Span(delay)),
        Action::Throttle(_, rate) => format!("each connection of {name} carries {} each way", Rate(rate)),
        Action::Disconnect(_) => format!("the connections of {name} are broken"),
        Action::HalfOpen(_) => format!("the open connections of {name} fall silent, and neither end is told"),
        Action::Disk(DiskFault::Full, _) => format!("the disk of {name} is full"),
        Action::Disk(DiskFault::Failing, _) => format!("the disk of {name} fails"),
        Action::Disk(DiskFault::Slow(delay), _) => format!("each sync on {name} takes {} longer", Span(delay)),
        Action::SkewClock(_, skew_ms) => {
            format!("the clock of {name} is {} {}", Skew(skew_ms.abs()), if skew_ms < 0 { "behind" } else { "ahead" })
        }
        _ => unreachable!("{action} is no fault of a machine"),
    }
}
