//! Which cluster a simulated client belongs to, and what is done to all the clients of a region.

use super::app::Life;
use super::tally::Tally;
use super::{ClientAction, ClientKind, ClientPlan, DEFAULT_PRODUCER};
use crate::action::ProcessChange;
use crate::cluster::Awaited;
use crate::{Cluster, LabError, Region, Topology};

pub(super) const REGION: &str = "region";

/// The producer of a `send` that names a region and no producer. No failover moves it.
pub(super) fn producer_of(region: &str) -> String {
    format!("{DEFAULT_PRODUCER}-{region}")
}

impl ClientPlan {
    /// Where it asks to stand, by its own key or by the `in` of the action that adds it.
    pub(crate) fn region(&self, topology: &Topology, within: Option<Region>) -> Result<Option<Region>, String> {
        match (self.get(REGION).map(|name| topology.region(name)).transpose()?, within) {
            (Some(own), Some(other)) if own != other => {
                Err(format!("region={own} contradicts `in {other}`; remove one"))
            }
            (own, other) => Ok(own.or(other)),
        }
    }

    pub(crate) fn placed(&self, region: Option<Region>) -> Self {
        self.changed(&Vec::from_iter(region.map(|region| (REGION.to_owned(), region.to_owned()))))
    }
}

impl ClientAction {
    /// A `send` that names no producer, with the one that it means in this region. That is added if need be.
    pub(crate) fn with_sender(&self, region: Option<Region>) -> Option<(Self, ClientPlan)> {
        let Self::Send(sending) = self else { return None };
        let name = region.map_or(DEFAULT_PRODUCER.to_owned(), producer_of);
        let plan = ClientPlan::new(ClientKind::Producer, &name, &[]).placed(region);
        sending
            .producer
            .is_none()
            .then(|| (Self::Send(super::words::Sending { producer: Some(name), ..sending.clone() }), plan))
    }
}

impl Cluster {
    /// The cluster that a simulated client belongs to now. It must be in the region, if one is named.
    pub(crate) fn cluster_of_client(&self, name: &str, region: Option<Region>) -> Result<&Self, String> {
        let Some(cluster) = self.clusters().find(|cluster| cluster.workload.clients.contains_key(name)) else {
            return Ok(self.cluster_in(region));
        };
        match region.zip(self.region_of_machine(name)) {
            Some((wanted, own)) if wanted != own && self.is_simulated(name) => {
                Err(format!("{} is in {own}, not in {wanted}", cluster.workload.clients[name].label()))
            }
            _ => Ok(cluster),
        }
    }

    /// Gives an action to the cluster that has its client, or else to that of the region.
    pub(crate) fn direct_client(&mut self, action: &ClientAction, region: Option<Region>) -> Result<Awaited, LabError> {
        if let Some((action, sender)) = action.with_sender(region) {
            if !self.is_simulated(&sender.name) {
                let (cluster, ..) = self.accommodate(&sender, None)?;
                self.cluster_in(cluster).check_partitions(&action)?;
                self.add_client(&sender)?;
            }
            return self.direct_client(&action, region);
        }
        if let ClientAction::Add(asked) = action {
            asked.check()?;
            let (cluster, plan, home) = self.accommodate(asked, region)?;
            // After a failover, a copy that it is to read as well may not have been made.
            self.cluster_in(cluster).check_partitions(action)?;
            self.workload.cast.borrow_mut().add(&plan).map_err(LabError::Invalid)?;
            return self.launch_in(cluster, &plan, home);
        }
        let cluster = match action.client() {
            Some(name) => self.cluster_of_client(name, region).map_err(LabError::Invalid)?.name(),
            None => region,
        };
        self.cluster_in_mut(cluster).begin_client(action)
    }

    /// The cluster of a new client, and its plan there. One that names no region joins those that have failed over
    /// from the first, and then also has a plan for home.
    pub(super) fn accommodate(
        &self,
        plan: &ClientPlan,
        within: Option<Region>,
    ) -> Result<(Option<Region>, ClientPlan, Option<ClientPlan>), LabError> {
        let region = plan.region(self.topology(), within).map_err(LabError::Invalid)?;
        match self.way_taken().filter(|(from, _)| region.is_none() && Some(*from) == self.name()) {
            Some((from, to)) => {
                let abroad = self.migration(from, to).plan_abroad(plan).map_err(LabError::Invalid)?;
                Ok((Some(to), abroad, Some(plan.clone())))
            }
            None => Ok((region, plan.placed(region), None)),
        }
    }

    /// A removed client of the same name may have been in either cluster. Its successor numbers its records on.
    pub(super) fn launch_in(
        &mut self,
        region: Option<Region>,
        plan: &ClientPlan,
        home: Option<ClientPlan>,
    ) -> Result<Awaited, LabError> {
        let (spec, mut tally) = (self.cluster_in_mut(region).specify(plan)?, Tally::default());
        self.for_each_cluster(|cluster| {
            if let Some(removed) = cluster.workload.clients.remove(&plan.name) {
                cluster.kill_client(&removed);
                removed.resign_titles();
                tally = Tally::after(&removed.tally.lock());
            }
        });
        let cluster = self.cluster_in_mut(region);
        let client = cluster.enrol(spec, tally);
        client.control.update(|control| control.home = home);
        cluster.boot(&client);
        Ok(cluster.await_start(&client, "has started"))
    }

    /// Says how many there are. To stop one is to kill it, and only those that were killed are started.
    pub(crate) fn change_clients(&self, change: ProcessChange, region: Region) -> usize {
        let clients = self.workload.clients.values();
        let inside = Vec::from_iter(
            clients.filter(|it| self.is_simulated(&it.name) && self.is_client_in(&it.name, Some(region))),
        );
        for client in &inside {
            let machine = self.client_machine(&client.name);
            match change {
                ProcessChange::Pause => machine.pause(),
                ProcessChange::Resume => machine.resume(),
                ProcessChange::PowerOff => drop(machine.power_off()),
                ProcessChange::Wipe => machine.wipe(),
                ProcessChange::Start | ProcessChange::Kill | ProcessChange::Stop | ProcessChange::Restart => {}
            }
            let ends = !matches!(change, ProcessChange::Start | ProcessChange::Pause | ProcessChange::Resume);
            if ends && client.control.read(|control| control.life == Life::Running) {
                self.kill_client(client);
            }
            if matches!(change, ProcessChange::Start | ProcessChange::Restart) {
                self.revive_client(client);
            }
        }
        inside.len()
    }
}
