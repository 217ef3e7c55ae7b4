//! The rules that lie in wait for requests and replies, as a gate of the simulated network.
//!
//! Every rule counts the messages that it matches. Of several that are due at one message the oldest strikes, and the
//! others wait for the next.

mod gate;
mod refusals;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_sim::ConnectionId;
use klamm_wire::error_name;
use parking_lot::Mutex;

pub(crate) use refusals::check_refusal;

use super::faults::Party;
use super::{Cluster, OWN_MACHINE};
use crate::action::{Api, Direction, Effect, Endpoint, Rule, Span, Target};
use crate::topology::{controller_number, host_name, is_broker, node_of_host};
use crate::{LabError, Region};

/// The rules that may wait at once.
const MOST_RULES: usize = 100;
/// Older interceptions are forgotten.
const INTERCEPTIONS_KEPT: usize = 1000;

/// A message that a rule has struck.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interception {
    /// Counts from 0.
    pub number: u64,
    pub at: Duration,
    /// As the network's tap knows it.
    pub connection: u64,
    pub correlation_id: i32,
    pub rule: Rule,
    /// The names of the machines.
    pub from: String,
    pub to: String,
    /// Such as `the produce reply from broker 1 to client shop is lost with its connection`.
    pub told: String,
}

#[derive(Clone, Default)]
pub(super) struct Rules(Arc<Mutex<Book>>);

#[derive(Default)]
struct Book {
    waiting: Vec<Waiting>,
    /// The errors that are to replace the replies to stand-ins, by connection and correlation id.
    owed: BTreeMap<(ConnectionId, i32), Bytes>,
    /// What follows a dropped message is lost with it, and so counts for no rule.
    broken: BTreeSet<ConnectionId>,
    struck: VecDeque<Interception>,
}

struct Waiting {
    rule: Rule,
    asker: Machines,
    server: Machines,
    /// The messages that are still to pass.
    to_pass: u32,
}

enum Machines {
    Named(BTreeSet<String>),
    Clients,
    Nodes,
}

impl Machines {
    fn contains(&self, machine: &str) -> bool {
        match self {
            Self::Named(names) => names.contains(machine),
            Self::Clients => machine != OWN_MACHINE && node_of_host(machine).is_none(),
            Self::Nodes => node_of_host(machine).is_some(),
        }
    }
}

impl Rules {
    /// An error that is owed is still delivered, since its request is gone.
    pub fn withdraw(&self) {
        self.0.lock().waiting.clear();
    }

    pub fn strikes(&self) -> u64 {
        self.0.lock().strikes()
    }
}

impl Api {
    /// The one that has this key in a request's header, if a rule can name it.
    pub fn with_key(key: i16) -> Option<Self> {
        Self::all().find(|api| api.key() == key)
    }
}

impl Book {
    fn strikes(&self) -> u64 {
        self.struck.back().map_or(0, |last| last.number + 1)
    }
}

impl Cluster {
    /// The latest thousand, oldest first.
    pub fn interceptions(&self) -> Vec<Interception> {
        self.interceptions_since(0)
    }

    /// Those from this number on, as far as they are kept.
    pub fn interceptions_since(&self, number: u64) -> Vec<Interception> {
        let struck = &self.ground.rules.0.lock().struck;
        struck.range(struck.partition_point(|it| it.number < number)..).cloned().collect()
    }

    /// The rules that have not struck, each with the machines of the ends that it names.
    pub fn waiting_rules(&self) -> Vec<(Rule, Vec<String>)> {
        let named = |machines: &Machines| match machines {
            Machines::Named(names) => names.iter().cloned().collect(),
            Machines::Clients | Machines::Nodes => Vec::new(),
        };
        let book = self.ground.rules.0.lock();
        book.waiting.iter().map(|it| (it.rule.clone(), [named(&it.asker), named(&it.server)].concat())).collect()
    }

    /// What a rule calls the machine of this name. `None` for the lab's own.
    pub fn endpoint_on(&self, machine: &str) -> Option<Endpoint> {
        Some(match node_of_host(machine) {
            Some(id) if is_broker(id) => Endpoint::Node(Target::Broker(id)),
            Some(id) => {
                let id = self.whole.controller_ids().find(|controller| *controller == id)?;
                Endpoint::Node(Target::Controller(controller_number(id)))
            }
            None => {
                let clients = self.ground.clients.lock();
                let is_on_it = |client: &&String| super::machine_name(client) == machine;
                let plain = clients.get_key_value(machine).map(|(client, _)| client).filter(is_on_it);
                Endpoint::Client(plain.or_else(|| clients.keys().find(is_on_it))?.clone())
            }
        })
    }

    /// `parties` are those of the rule's `from` and `to`, where it has them. A server that it does not name is
    /// one in the region.
    pub(super) fn set_rule(&self, rule: &Rule, parties: &[Party], region: Option<Region>) -> Result<String, LabError> {
        rule.check().map_err(LabError::Invalid)?;
        let named = |party: &Party| Machines::Named(party.machines.iter().map(|it| it.name().to_owned()).collect());
        let from = rule.from.as_ref().and(parties.first()).map(named);
        let to = rule.to.as_ref().and(parties.last()).map(named);
        let (asker, server) = if rule.direction == Direction::Request { (from, to) } else { (to, from) };
        let is_of_clients = asker.is_none() && !rule.api.is_between_nodes();
        let asker = asker.unwrap_or(if is_of_clients { Machines::Clients } else { Machines::Nodes });
        let inside = |region| self.whole.node_ids().filter(move |id| self.whole.region_of(*id) == Some(region));
        let server = server.or(region.map(|region| Machines::Named(inside(region).map(host_name).collect())));
        let server = server.unwrap_or(Machines::Nodes);
        {
            let mut book = self.ground.rules.0.lock();
            if book.waiting.len() == MOST_RULES {
                return Err(LabError::Failed(format!("{MOST_RULES} rules are waiting already; `heal` withdraws them")));
            }
            if book.waiting.is_empty() {
                book.broken.clear();
            }
            book.waiting.push(Waiting { rule: rule.clone(), asker, server, to_pass: rule.nth.saturating_sub(1) });
        }
        self.sim.network().set_gate(self.ground.rules.clone());
        let client = match rule.direction {
            _ if !is_of_clients => "",
            Direction::Request => " from a client",
            Direction::Reply => " to a client",
        };
        Ok(format!("the {}{client} will be {}", rule.message(), fate(rule)))
    }

    pub(super) fn release(&self) -> String {
        match self.sim.network().release() {
            0 => "no message was held".to_owned(),
            1 => "the held message goes on".to_owned(),
            count => format!("{count} held messages go on"),
        }
    }
}

fn fate(rule: &Rule) -> String {
    match (rule.effect, rule.direction) {
        (Effect::Drop, _) => "lost with its connection".to_owned(),
        (Effect::Hold, _) => "held".to_owned(),
        (Effect::Delay(delay), _) => format!("delayed by {}", Span(delay)),
        (Effect::Fail(error), Direction::Request) => format!("refused on its way with {}", error_name(error)),
        (Effect::Fail(error), Direction::Reply) => format!("turned into {}", error_name(error)),
    }
}
