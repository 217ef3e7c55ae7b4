//! A node's machine, and the process that runs on it as `klamm serve` would.

use std::sync::Arc;

use klamm_events::{NodeEvent, Reporter};
use klamm_host::{Host, Latest};
use klamm_settings::NodeSettings;
use klamm_sim::SimMachine;
use klamm_wire::NodeId;

use crate::journal::Journal;
use crate::topology::node_name;

pub(crate) struct Node {
    id: NodeId,
    pub machine: SimMachine,
    pub settings: NodeSettings,
    /// Of its latest process.
    pub(super) status: Arc<Latest<Status>>,
}

#[derive(Clone, Default)]
pub(super) struct Status {
    pub is_listening: bool,
    pub is_asked_to_stop: bool,
    /// Why the process ended by itself.
    pub failure: Option<String>,
}

impl Node {
    pub(super) fn new(machine: SimMachine, id: NodeId, settings: NodeSettings) -> Self {
        Self { id, machine, settings, status: Arc::default() }
    }

    /// Whether it has a process that is not paused.
    pub fn is_up(&self) -> bool {
        self.machine.is_running() && !self.machine.is_paused()
    }

    pub(super) fn boot(&mut self, journal: &Arc<Journal>) {
        let name = node_name(self.id);
        let host = self.machine.boot();
        journal.forget_probes(&name);
        self.status = Arc::default();
        let reporter = journal.reporter(&name, Some(self.id));
        let (machine, status) = (self.machine.clone(), Arc::clone(&self.status));
        let life = serve(host.clone(), self.settings.clone(), reporter.clone(), Arc::clone(&status));
        let process = async move {
            if let Err(error) = life.await {
                status.update(|status| status.failure = Some(error.to_string()));
                reporter.report(NodeEvent::Failed { cause: error.to_string() });
            }
            machine.kill();
        };
        host.spawn(process).detach();
    }
}

async fn serve(
    host: Host,
    settings: NodeSettings,
    reporter: Reporter,
    status: Arc<Latest<Status>>,
) -> Result<(), klamm_broker::NodeError> {
    let node = klamm_broker::Node::start(host, settings, reporter).await?;
    status.update(|status| status.is_listening = true);
    tokio::select! {
        biased;
        error = node.failed() => return Err(error),
        () = status.wait_until(|status| status.is_asked_to_stop) => {}
    }
    node.stop().await
}
