//! Labs of several regions: which there are, and which node stands where.

use klamm_wire::NodeId;

use super::{CONTROLLER_IDS_FROM, Topology, is_broker};
use crate::action::missing;

/// The name of one of a lab's [regions](Topology::regions).
pub type Region = &'static str;

const REGIONS: [Region; 3] = ["west", "east", "north"];

/// How a lab is spread over regions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// One cluster, and no regions.
    #[default]
    Local,
    /// A cluster in west, and a standby in east that a mirror feeds.
    ActivePassive,
    /// A cluster in each region. Each owns the topics that begin with its name, and has a copy of the other's.
    ActiveActive,
    /// One cluster over three regions.
    Stretched,
    /// One cluster with brokers in west and east, and a controller in north.
    TwoSites,
}

impl Layout {
    /// Of its topology. `None` for a lab without regions.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Local => None,
            Self::ActivePassive => Some("active-passive"),
            Self::ActiveActive => Some("active-active"),
            Self::Stretched => Some("stretched"),
            Self::TwoSites => Some("two-sites"),
        }
    }

    pub fn has_two_clusters(self) -> bool {
        matches!(self, Self::ActivePassive | Self::ActiveActive)
    }

    /// Whether it is one cluster over several regions.
    pub fn is_stretched(self) -> bool {
        matches!(self, Self::Stretched | Self::TwoSites)
    }
}

impl Topology {
    /// Those of the whole lab. What names none stands in the first.
    pub fn regions(&self) -> &'static [Region] {
        match self.layout {
            Layout::Local => &[],
            Layout::ActivePassive | Layout::ActiveActive => &REGIONS[..2],
            Layout::Stretched | Layout::TwoSites => &REGIONS,
        }
    }

    /// The region that a user has named.
    pub fn region(&self, name: &str) -> Result<Region, String> {
        if self.layout == Layout::Local {
            return Err(format!(
                "there is no region {name:?}, since this lab has no regions; the topologies active-passive, \
                 active-active, stretched and two-sites have"
            ));
        }
        missing("region", name, self.regions().iter().copied())?;
        Ok(self.regions().iter().find(|region| **region == name).expect("it is not missing"))
    }

    /// Also of a broker that was removed, and of a node of the other cluster.
    pub fn region_of(&self, node: NodeId) -> Option<Region> {
        let (regions, is_two) = (self.broker_regions(), self.layout.has_two_clusters());
        if is_broker(node) {
            let place = usize::try_from(node.0 - 1).ok()?;
            return match place.checked_sub(self.first_brokers() as usize) {
                Some(place) => self.roster.added.get(place)?.region,
                None if is_two => regions.get(place / self.brokers as usize).copied(),
                None => regions.get(place.checked_rem(regions.len())?).copied(),
            };
        }
        let place = usize::try_from(node.0 - CONTROLLER_IDS_FROM - 1).ok()?;
        match self.controller_regions.get(place) {
            _ if is_two => regions.get(place / self.controllers as usize).copied(),
            Some(given) => self.region(given).ok(),
            // The tie-breaker comes last, and alone.
            None if self.layout == Layout::TwoSites && place + 1 == self.controllers as usize => Some(REGIONS[2]),
            None => regions.get(place.checked_rem(regions.len())?).copied(),
        }
    }

    /// The part of the lab that is the cluster in this region, or the first cluster. It lists only that one's nodes.
    pub fn of_cluster(&self, region: Option<Region>) -> Self {
        let mut part = self.clone();
        part.roster.only = self.cluster_in(region);
        part
    }

    /// The name of the cluster in this region, or of the first. `None` in a lab of one cluster.
    pub fn cluster_in(&self, region: Option<Region>) -> Option<Region> {
        self.layout.has_two_clusters().then(|| region.unwrap_or(REGIONS[0]))
    }

    /// Each as [`cluster_in`](Self::cluster_in) names it.
    pub fn cluster_names(&self) -> Vec<Option<Region>> {
        if self.layout.has_two_clusters() { self.regions().iter().copied().map(Some).collect() } else { vec![None] }
    }

    /// The brokers of the whole lab at its start.
    pub fn first_brokers(&self) -> u32 {
        if self.layout.has_two_clusters() { 2 * self.brokers } else { self.brokers }
    }

    /// Those that brokers are dealt out to.
    pub(super) fn broker_regions(&self) -> &'static [Region] {
        if self.layout == Layout::TwoSites { &REGIONS[..2] } else { self.regions() }
    }

    pub(super) fn check_regions(&self) -> Result<(), String> {
        let (name, sites) = (self.layout.name().unwrap_or_default(), self.broker_regions().len());
        let (is_stretched, voters) = (self.layout.is_stretched(), self.controller_regions.len());
        Err(if voters > 0 && !is_stretched {
            "controller-regions moves the controllers of the topologies stretched and two-sites".to_owned()
        } else if !self.mirror.is_empty() && !self.layout.has_two_clusters() {
            "only the topologies active-passive and active-active have a mirror".to_owned()
        } else if is_stretched && !self.racks.is_empty() {
            format!("in {name}, a broker's rack is its region; remove `racks`")
        } else if is_stretched && (self.brokers as usize) < sites {
            format!("{name} has brokers in {sites} regions, so it needs at least {sites}, not {}", self.brokers)
        } else if self.combined && (voters > 0 || self.layout == Layout::TwoSites) {
            "a combined controller stands where its broker does, so it cannot have a region of its own".to_owned()
        } else if voters > 0 && voters != self.controllers as usize {
            format!("controller-regions names {voters} regions, and there are {} controllers", self.controllers)
        } else {
            return self.controller_regions.iter().try_for_each(|region| self.region(region).map(drop));
        })
    }
}
