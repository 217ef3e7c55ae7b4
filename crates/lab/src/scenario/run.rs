//! Plays a scenario as fast as the simulation goes, and holds it to the limits while it runs.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use super::{FailureKind, Player, Report, Scenario, Telling};
use crate::action::Span;
use crate::{Cluster, LabError, limits};

type Stage = fn(&mut Player, &mut Cluster) -> Poll<Result<(), LabError>>;

impl Scenario {
    /// A step that fails gives a report that has not passed; an error means that the scenario could not be played.
    pub fn run(&self, seed: u64) -> Result<Report, LabError> {
        self.run_on(&mut Cluster::start(self.topology.clone(), seed)?)
    }

    /// `cluster` has just been started from this scenario's topology.
    pub fn run_on(&self, cluster: &mut Cluster) -> Result<Report, LabError> {
        self.play(cluster, Telling::Story)
    }

    /// As [`run_on`](Self::run_on). The telling changes nothing but the report's story. A panic inside the simulation
    /// is a failure of the run, after which the cluster is good only for looking at.
    pub fn play(&self, cluster: &mut Cluster, telling: Telling) -> Result<Report, LabError> {
        let mut player = Player::new(self.clone(), telling);
        match catch_unwind(AssertUnwindSafe(|| drive(&mut player, cluster, Player::poll))) {
            Ok(outcome) => outcome?,
            Err(panic) => player.fail(cluster, FailureKind::Panic, panic_message(&*panic).to_owned()),
        }
        Ok(player.report(cluster))
    }

    /// Waits for the cluster, creates the topics and starts the clients.
    pub fn set_up(&self, cluster: &mut Cluster) -> Result<(), LabError> {
        drive(&mut Player::new(self.clone(), Telling::Silent), cluster, Player::poll_set_up)
    }
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic")
}

fn drive(player: &mut Player, cluster: &mut Cluster, stage: Stage) -> Result<(), LabError> {
    loop {
        if let Poll::Ready(outcome) = stage(player, cluster) {
            return outcome;
        }
        cluster.pass_time(player.pending().expect("a player waits only for an action"));
        check_limits(cluster).map_err(|excess| LabError::Invalid(format!("{}: {excess}", player.place())))?;
    }
}

fn check_limits(cluster: &Cluster) -> Result<(), String> {
    Err(if cluster.sim().now().since_origin() > limits::SIMULATED_TIME {
        format!("a scenario lasts at most {}; shorten its waits", Span(limits::SIMULATED_TIME))
    } else if cluster.is_out_of_records() {
        format!("a scenario sends fewer than {} records; lower a rate", limits::RECORDS)
    } else if cluster.disk_bytes() > limits::DISK_BYTES {
        format!("a scenario's disks hold at most {} GiB; lower a rate or a size", limits::DISK_BYTES >> 30)
    } else {
        return Ok(());
    })
}
