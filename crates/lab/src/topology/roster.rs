//! Brokers that join and leave a running lab. An id is never used again.

use klamm_wire::NodeId;

use super::{Region, Topology, is_rack};
use crate::limits;

/// Which nodes a [`Topology`] lists, beside those of the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    pub(super) added: Vec<Added>,
    pub(super) removed: Vec<NodeId>,
    /// Leaves out the nodes of the other cluster.
    pub(super) only: Option<Region>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Added {
    /// The one that it asked for.
    rack: Option<String>,
    pub region: Option<Region>,
}

impl Topology {
    /// The id that the next `add broker` gives, in whichever cluster.
    pub fn next_broker(&self) -> NodeId {
        NodeId(self.first_brokers() as i32 + self.roster.added.len() as i32 + 1)
    }

    pub fn rack_of(&self, broker: NodeId) -> Option<&str> {
        let place = usize::try_from(broker.0 - 1).ok().filter(|_| broker < self.next_broker())?;
        let region = self.region_of(broker);
        if self.layout.is_stretched() {
            return region;
        }
        let added = place.checked_sub(self.first_brokers() as usize).map(|place| &self.roster.added[place]);
        let turn = (1..broker.0).filter(|earlier| self.region_of(NodeId(*earlier)) == region).count();
        let asked = added.and_then(|added| added.rack.as_ref());
        asked.or_else(|| self.racks.get(turn.checked_rem(self.racks.len())?)).map(String::as_str)
    }

    /// Without a region it joins the first cluster, and in a stretched one the region whose turn it is.
    pub(crate) fn add_broker(&mut self, rack: Option<&str>, region: Option<Region>) -> Result<NodeId, String> {
        let id = self.next_broker();
        let (rack, region) = match (rack, region) {
            _ if !self.layout.is_stretched() => (rack, self.cluster_in(region)),
            (Some(rack), Some(region)) if rack != region => {
                return Err(format!("in a stretched cluster, a broker's rack is its region; remove rack={rack}"));
            }
            (Some(name), _) | (_, Some(name)) => (None, Some(self.region(name)?)),
            (None, None) => (None, self.broker_regions().iter().copied().cycle().nth(id.0 as usize - 1)),
        };
        Err(if id.0 > limits::BROKERS as i32 {
            format!("a lab has at most {} brokers, those that were removed included", limits::BROKERS)
        } else if let Some(rack) = rack.filter(|rack| !is_rack(rack)) {
            format!("{rack:?} is not a name for a rack")
        } else if rack.is_some() && self.racks.is_empty() {
            "the other brokers are in no rack; give the cluster `racks`, or leave this one's out".to_owned()
        } else if !self.outside.is_empty() && self.outside.len() < id.0 as usize {
            format!("broker {id} has no address for clients from outside")
        } else {
            self.roster.added.push(Added { rack: rack.map(str::to_owned), region });
            return Ok(id);
        })
    }

    /// A broker may be removed again, since the cluster may have failed to unregister it.
    pub(crate) fn remove_broker(&mut self, id: NodeId) -> Result<(), String> {
        self.past_or_present_broker(id)?;
        if self.controller_ids().any(|controller| controller == id) {
            return Err(format!("broker {id} is a controller too, and the controllers cannot change; stop it instead"));
        }
        if self.of_cluster(self.region_of(id)).broker_ids().eq([id]) {
            return Err(format!("broker {id} is the last one; add another first"));
        }
        if !self.roster.removed.contains(&id) {
            self.roster.removed.push(id);
        }
        Ok(())
    }
}
