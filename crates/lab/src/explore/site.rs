//! One cluster of a lab, as a move sees it. Each move is aimed at one.

use klamm_wire::NodeId;

use super::cast::{Cast, MIN_ISR, Topic, value};
use super::dice::Dice;
use crate::action::{Endpoint, Target};
use crate::topology::controller_number;
use crate::{Action, Draft, Region, Topology};

pub(super) struct Site {
    /// `None` in a lab of one cluster.
    pub name: Option<Region>,
    /// Lists only its own nodes.
    pub topology: Topology,
    /// Copies too.
    pub topics: Vec<Topic>,
    /// The brokers whose disks may lose data: too few to take any partition beyond the loss budget.
    pub fragile: Vec<NodeId>,
    /// The only controller whose disk is ever wiped, since the metadata has a budget too.
    pub wipeable: Option<i32>,
}

impl Site {
    pub fn new(dice: &mut Dice, draft: &Draft, cast: &Cast, name: Option<Region>, whole: &Topology) -> Self {
        let topology = whole.of_cluster(name);
        let topics = Vec::from_iter(cast.topics.iter().chain(&cast.copies).filter(|it| it.cluster == name).cloned());
        let internal = [MIN_ISR, "transaction.state.log.min.isr"].map(|key| value(&draft.settings, key).unwrap_or(2));
        let limits = topics.iter().flat_map(|topic| [topic.min_isr, topic.replicas]).chain(internal);
        let budget = limits.fold(topology.brokers, u32::min).saturating_sub(1);
        let fragile = Vec::from_iter(dice.shuffled(topology.broker_ids()).into_iter().take(budget as usize));
        let wipeable = match topology.combined {
            true => fragile.first().copied(),
            false => topology.controller_ids().nth(dice.below(3) as usize),
        };
        let wipeable = wipeable.filter(|_| topology.controllers >= 3).map(controller_number);
        Self { name, topology, topics, fragile, wipeable }
    }

    /// Adds `in REGION` to a step that is about one cluster and does not say which.
    pub fn aim(&self, step: String) -> String {
        let Some(name) = self.name else { return step };
        let is_part = |end: &Endpoint| match end {
            Endpoint::Node(Target::Broker(_) | Target::Controller(_) | Target::Region(_)) | Endpoint::Client(_) => {
                false
            }
            Endpoint::Node(_) => true,
        };
        let is_of_a_cluster = match step.parse() {
            Ok(Action::In(..) | Action::Wait(_) | Action::WaitUntil { .. }) | Err(_) => false,
            Ok(Action::Heal | Action::Reset | Action::Release) => false,
            Ok(Action::Mirror(..) | Action::FailOver { .. } | Action::FailBack) => false,
            Ok(Action::Client(action)) => action.group().is_some(),
            Ok(action) => action.ends().is_empty() || action.ends().iter().any(is_part),
        };
        if is_of_a_cluster { format!("{step} in {name}") } else { step }
    }
}
