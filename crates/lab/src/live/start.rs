//! Brings a session's cluster up. With a scenario it takes the very steps that `klamm run` takes.

use std::task::Poll;
use std::time::Duration;

use klamm_events::Severity;

use super::setup::invalid;
use super::{Setup, Shares};
use crate::{Cluster, Condition, LabError, Player, Scenario};

/// In simulated time.
const PATIENCE: Duration = Duration::from_secs(120);
const STRIDE: Duration = Duration::from_millis(10);
/// The events that the error of a cluster that does not come up quotes.
const COMPLAINTS: usize = 5;

/// Lets no time pass.
pub(super) fn boot(setup: &Setup, scenario: &Scenario) -> Result<Cluster, LabError> {
    let mut cluster = Cluster::start(scenario.topology.clone(), setup.seed)?;
    cluster.sim().set_calendar_ms(setup.calendar_ms);
    let shares = Shares::of(setup.memory_mib);
    cluster.limit_memory(shares.evidence_bytes);
    cluster.limit_workload(shares.simulated_records, shares.simulated_bytes);
    if let Some(record_id) = scenario.record_id.clone() {
        cluster.identify_records_by(record_id);
    }
    Ok(cluster)
}

pub(super) fn settle(cluster: &Cluster) -> Result<(), LabError> {
    while let Err(obstacle) = cluster.verify(&Condition::Settled) {
        if cluster.sim().now().since_origin() >= PATIENCE {
            return Err(does_not_come_up(cluster, &obstacle));
        }
        cluster.sim().run_for(STRIDE);
    }
    Ok(())
}

/// The set-up's actions have timeouts of their own.
pub(super) fn set_up(player: &mut Player, cluster: &mut Cluster) -> Result<(), LabError> {
    loop {
        match player.poll_set_up(cluster) {
            Poll::Pending => cluster.pass_time(player.pending().expect("a player waits only for an action")),
            Poll::Ready(Ok(())) => return Ok(()),
            Poll::Ready(Err(error)) => {
                let obstacle = cluster.verify(&Condition::Settled).err().filter(|_| cluster.partitions().is_empty());
                return Err(obstacle.map_or(error, |obstacle| does_not_come_up(cluster, &obstacle)));
            }
        }
    }
}

fn does_not_come_up(cluster: &Cluster, obstacle: &str) -> LabError {
    let events = cluster.events_since(0).into_iter();
    let complaints = events.filter(|happening| happening.event.severity() >= Severity::Warning);
    let quoted: String = complaints.take(COMPLAINTS).map(|it| format!("\n{it}")).collect();
    invalid(format!("the cluster does not come up ({obstacle}); check its settings{quoted}"))
}
