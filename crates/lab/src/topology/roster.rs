//! Brokers that join and leave a running cluster. An id is never used again.

use klamm_wire::NodeId;

use super::{Topology, is_rack};
use crate::limits;

/// What `add broker` and `remove broker` have done to a [`Topology`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    /// Each with the rack that it asked for.
    added: Vec<Option<String>>,
    pub(super) removed: Vec<NodeId>,
}

impl Topology {
    /// The id that the next `add broker` gives.
    pub fn next_broker(&self) -> NodeId {
        NodeId(self.brokers as i32 + self.roster.added.len() as i32 + 1)
    }

    pub fn rack_of(&self, broker: NodeId) -> Option<&str> {
        let place = usize::try_from(broker.0 - 1).ok().filter(|_| broker < self.next_broker())?;
        let asked = place.checked_sub(self.brokers as usize).and_then(|place| self.roster.added[place].as_ref());
        asked.or_else(|| self.racks.get(place.checked_rem(self.racks.len())?)).map(String::as_str)
    }

    pub(crate) fn add_broker(&mut self, rack: Option<&str>) -> Result<NodeId, String> {
        let id = self.next_broker();
        Err(if id.0 > limits::BROKERS as i32 {
            format!("a lab has at most {} brokers, those that were removed included", limits::BROKERS)
        } else if let Some(rack) = rack.filter(|rack| !is_rack(rack)) {
            format!("{rack:?} is not a name for a rack")
        } else if rack.is_some() && self.racks.is_empty() {
            "the other brokers are in no rack; give the cluster `racks`, or leave this one's out".to_owned()
        } else if !self.outside.is_empty() && self.outside.len() < id.0 as usize {
            format!("broker {id} has no address for clients from outside")
        } else {
            self.roster.added.push(rack.map(str::to_owned));
            return Ok(id);
        })
    }

    /// A broker may be removed again, since the cluster may have failed to unregister it.
    pub(crate) fn remove_broker(&mut self, id: NodeId) -> Result<(), String> {
        self.past_or_present_broker(id)?;
        if self.controller_ids().any(|controller| controller == id) {
            return Err(format!("broker {id} is a controller too, and the controllers cannot change; stop it instead"));
        }
        if self.broker_ids().eq([id]) {
            return Err(format!("broker {id} is the last one; add another first"));
        }
        if !self.roster.removed.contains(&id) {
            self.roster.removed.push(id);
        }
        Ok(())
    }
}
