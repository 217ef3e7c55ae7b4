//! The clusters of a lab, and what stands in which region.

use klamm_sim::SimMachine;
use klamm_wire::NodeId;

use super::Cluster;
use super::nodes::Node;
use crate::{LabError, Region};

impl Cluster {
    /// Its region. `None` in a lab of one cluster.
    pub fn name(&self) -> Option<Region> {
        self.name
    }

    /// This one, and the second if this is the handle of a lab of two.
    pub fn clusters(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(self.second.as_deref())
    }

    pub fn regions(&self) -> &'static [Region] {
        self.whole.regions()
    }

    /// In a stretched cluster, that is the same for every region.
    pub fn cluster_of(&self, region: &str) -> Option<&Self> {
        self.whole.region(region).ok().map(|region| self.cluster_in(Some(region)))
    }

    /// A broker that was removed keeps its cluster.
    pub fn cluster_of_node(&self, node: NodeId) -> Option<&Self> {
        self.clusters().find(|cluster| cluster.nodes.contains_key(&node))
    }

    /// Of `broker-1`, `controller-4` or a client's machine. The lab's own is in none, and near to all.
    pub fn region_of_machine(&self, name: &str) -> Option<Region> {
        self.ground.places.borrow().get(name).copied()
    }

    /// The cluster in this region, or else the first.
    pub(crate) fn cluster_in(&self, region: Option<Region>) -> &Self {
        self.second.as_deref().filter(|second| second.name == region).unwrap_or(self)
    }

    pub(crate) fn cluster_in_mut(&mut self, region: Option<Region>) -> &mut Self {
        if self.cluster_in(region).name == self.name {
            self
        } else {
            self.second.as_mut().expect("it is not the first")
        }
    }

    pub(crate) fn for_each_cluster(&mut self, mut change: impl FnMut(&mut Self)) {
        change(self);
        self.second.as_deref_mut().map(change);
    }

    /// Where a client of this cluster stands that names no region.
    pub(crate) fn home_region(&self) -> Option<Region> {
        self.name.or(self.regions().first().copied())
    }

    pub(crate) fn region_named(&self, name: &str) -> Result<Region, LabError> {
        self.whole.region(name).map_err(LabError::Invalid)
    }

    /// Whether a client's machine is in the region, if one is named.
    pub(crate) fn is_client_in(&self, client: &str, region: Option<Region>) -> bool {
        region.is_none() || self.region_of_machine(&super::machine_name(client)) == region
    }

    /// Of either cluster.
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.cluster_of_node(id).expect("every node of the topology has a machine").nodes[&id]
    }

    pub(super) fn all_nodes(&self) -> impl Iterator<Item = &Node> {
        self.clusters().flat_map(|cluster| cluster.nodes.values())
    }

    pub(super) fn place(&self, machine: &SimMachine, region: Region) {
        let site = self.regions().iter().position(|known| *known == region).expect("it is one of the lab's regions");
        self.sim.network().place(machine, site as u32);
        self.ground.places.borrow_mut().insert(machine.name().to_owned(), region);
    }

    /// Tells every cluster of a change that the handle has made to the lab's topology.
    pub(super) fn share_topology(&mut self) {
        let whole = self.whole.clone();
        self.for_each_cluster(|cluster| {
            (cluster.topology, cluster.whole) = (whole.of_cluster(cluster.name), whole.clone())
        });
    }
}
