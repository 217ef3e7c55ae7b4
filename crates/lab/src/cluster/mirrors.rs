//! The machines of a lab's mirror: one for each flow, in its target's region, running what `klamm mirror` runs.

use std::sync::Arc;

use klamm_events::{MirrorView, View};
use klamm_host::{Host, Latest};
use klamm_mirror::{Config, Mirror};
use klamm_sim::SimMachine;

use super::nodes::Wish;
use super::{Awaited, Cluster, ProcessState};
use crate::action::{FlowName, ProcessChange};
use crate::journal::Journal;
use crate::{LabError, Region};

/// The process that copies in one direction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MirrorReport {
    /// Its [`client`](FlowName::client) is the source of its events and views.
    pub flow: FlowName,
    pub process: ProcessState,
}

#[derive(Default)]
pub(super) struct Mirrors {
    config: Option<Config>,
    copiers: Vec<Copier>,
}

/// A handle, which a task may hold.
#[derive(Clone)]
struct Copier {
    flow: FlowName,
    machine: SimMachine,
    journal: Arc<Journal>,
    status: Arc<Latest<Status>>,
}

#[derive(Clone)]
struct Status {
    /// For its next process.
    config: Config,
    wish: Wish,
    /// How its latest process ended.
    end: Option<ProcessState>,
    /// Why its latest process could not finish its work when it was asked to stop.
    regret: Option<String>,
}

impl Cluster {
    /// `None` in a lab of one cluster. Only the lab's handle has it.
    pub fn mirror_config(&self) -> Option<&Config> {
        self.mirrors.config.as_ref()
    }

    /// One for each flow that is enabled.
    pub fn mirror_reports(&self) -> Vec<MirrorReport> {
        self.mirrors
            .copiers
            .iter()
            .map(|copier| MirrorReport { flow: copier.flow.clone(), process: copier.state() })
            .collect()
    }

    /// `None` while it is down.
    pub fn mirror_view(&self, flow: &FlowName) -> Option<MirrorView> {
        self.mirrors.copiers.iter().find(|copier| copier.flow == *flow && copier.machine.is_running())?;
        let mut views = self.journal.views(&flow.client()).into_iter();
        views.find_map(|view| if let View::Mirror(view) = view { Some(view) } else { None })
    }

    /// Whether this is what a mirror's machine is called, as a client.
    pub fn is_mirror(&self, client: &str) -> bool {
        self.mirrors.copiers.iter().any(|copier| copier.machine.name() == client)
    }

    pub(super) fn add_mirrors(&mut self, config: Config) -> Result<(), LabError> {
        self.warnings.extend(config.warnings().iter().cloned());
        for flow in config.flows().iter().map(FlowName::of) {
            let (name, region) = (flow.client(), self.region_named(&flow.target)?);
            let host = self.client_host_in(&name, Some(region));
            let status = Status { config: config.clone(), wish: Wish::Run, end: None, regret: None };
            let (machine, journal) = (self.client_machine(&name), Arc::clone(&self.cluster_in(Some(region)).journal));
            let copier = Copier { flow, machine, journal, status: Arc::new(Latest::new(status)) };
            copier.run(host);
            self.mirrors.copiers.push(copier);
        }
        self.mirrors.config = Some(config);
        Ok(())
    }

    /// Tells the mirror's next processes of the brokers that there are now.
    pub(super) fn reconfigure_mirrors(&self) -> Result<(), LabError> {
        if let Some(config) = self.whole.mirror_config()? {
            self.mirrors
                .copiers
                .iter()
                .for_each(|copier| copier.status.update(|status| status.config = config.clone()));
        }
        Ok(())
    }

    pub(super) fn change_mirror(&self, change: ProcessChange, flow: &FlowName) -> Result<Awaited, LabError> {
        flow.check(self.mirror_config()).map_err(LabError::Invalid)?;
        let copier = self.mirrors.copiers.iter().find(|copier| copier.flow == *flow).expect("the flow is enabled");
        if matches!(change, ProcessChange::Stop | ProcessChange::Restart) && copier.machine.is_paused() {
            return Err(LabError::Failed(format!("mirror {flow} is paused, so it cannot stop; resume or kill it")));
        }
        let told = format!("mirror {flow} {}", copier.change(change));
        if copier.state() != ProcessState::Stopping {
            return Ok(Awaited::Nothing(told));
        }
        let status = Arc::clone(&copier.status);
        Ok(Awaited::Task(self.host.spawn(async move {
            status.wait_until(|status| status.wish == Wish::Run).await;
            Ok(status.get().regret.map_or(told.clone(), |regret| format!("{told}, with nothing saved: {regret}")))
        })))
    }

    /// Changes those in the region, if one is named. Waits for none, and says how many there are.
    pub(super) fn change_mirrors(&self, change: ProcessChange, region: Option<Region>) -> usize {
        let inside = self.mirrors.copiers.iter().filter(|copier| region.is_none_or(|it| it == copier.flow.target));
        let states = Vec::from_iter(inside.map(|copier| copier.change(change)));
        states.len()
    }
}

impl Copier {
    fn state(&self) -> ProcessState {
        self.status.read(|status| match &status.end {
            Some(end) => end.clone(),
            None if self.machine.is_paused() => ProcessState::Paused,
            None if status.wish != Wish::Run => ProcessState::Stopping,
            None => ProcessState::Running,
        })
    }

    /// Says how it will stand.
    fn change(&self, change: ProcessChange) -> &'static str {
        let (machine, ask) =
            (&self.machine, |wish| self.status.update(|status| (status.wish, status.regret) = (wish, None)));
        match change {
            ProcessChange::Start if self.status.read(|status| status.end.is_none() && status.wish == Wish::Run) => {
                "is already running"
            }
            ProcessChange::Start | ProcessChange::Restart if machine.is_running() => {
                ask(Wish::Restart);
                "has restarted"
            }
            ProcessChange::Start | ProcessChange::Restart => {
                self.run(machine.boot());
                "has started"
            }
            ProcessChange::PowerOff => {
                machine.power_off();
                self.end(ProcessState::PoweredOff);
                "has lost power"
            }
            _ if !machine.is_running() => "is already down",
            // All that it keeps is on its target.
            ProcessChange::Kill | ProcessChange::Wipe => {
                self.end(ProcessState::Killed);
                "is dead"
            }
            ProcessChange::Stop => {
                ask(Wish::Stop);
                "has stopped"
            }
            ProcessChange::Pause => {
                machine.pause();
                "is paused"
            }
            ProcessChange::Resume => {
                machine.resume();
                "runs"
            }
        }
    }

    fn end(&self, end: ProcessState) {
        self.machine.kill();
        self.status.update(|status| (status.wish, status.end) = (Wish::Run, Some(end)));
    }

    /// `host` is a new process on its machine.
    fn run(&self, host: Host) {
        let (copier, name) = (self.clone(), self.machine.name());
        self.journal.forget_probes(name);
        let config = self.status.update(|status| {
            (status.wish, status.end) = (Wish::Run, None);
            status.config.clone()
        });
        let targets = std::slice::from_ref(&self.flow.target);
        let mirror = Mirror::start(&host, &config, targets, self.journal.reporter(name, None));
        let process = async move {
            let end = tokio::select! {
                biased;
                error = mirror.failure() => ProcessState::Failed(error.to_string()),
                () = copier.status.wait_until(|status| status.wish != Wish::Run) => {
                    let regret = mirror.stop().await.err().map(|error| error.to_string());
                    copier.status.update(|status| status.regret = regret);
                    ProcessState::Stopped
                }
            };
            match copier.status.read(|status| status.wish) {
                Wish::Restart => copier.run(copier.machine.boot()),
                Wish::Run | Wish::Stop => copier.end(end),
            }
        };
        host.spawn(process).detach();
    }
}
