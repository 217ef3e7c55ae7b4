//! One process of a cluster: a broker, a controller, or both.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use klamm_controller::{Controller, ControllerError, ControllerLink};
use klamm_events::{NodeEvent, Reporter};
use klamm_host::{Address, Host, Task};
use klamm_settings::{NodeSettings, Security};

use crate::broker::Broker;
use crate::error::Failure;
use crate::folder::Folder;
use crate::life::{self, Port};
use crate::{Monitor, NodeError};

const METADATA_FOLDER: &str = "metadata";

/// A running node. Dropping it ends its tasks at once, as a crash would; [`Node::stop`] is the clean way.
pub struct Node {
    addresses: Vec<(String, Address)>,
    reporter: Reporter,
    failure: Arc<Failure>,
    broker: Option<(Arc<Broker>, Task)>,
    controller: Option<(Arc<Controller>, Task)>,
    _folder: Arc<Folder>,
}

impl Node {
    /// Returns once the data folder is locked and the ports are bound. Clients that connect before the node is
    /// [`ready`](Self::ready) wait for their answers.
    // An `async fn` is compiled in each crate that awaits it, and this one reaches nearly all of a node.
    #[inline(never)]
    pub fn start(
        host: Host,
        settings: NodeSettings,
        reporter: Reporter,
    ) -> BoxFuture<'static, Result<Self, NodeError>> {
        Box::pin(Self::boot(host, settings, reporter))
    }

    async fn boot(host: Host, settings: NodeSettings, reporter: Reporter) -> Result<Self, NodeError> {
        let Security { to_controllers, to_brokers, .. } = &settings.security;
        let of_listeners = settings.listeners.iter().map(|listener| &listener.protection.tls);
        for tls in of_listeners.chain([&to_controllers.tls, &to_brokers.tls]).flatten() {
            tls.load(&host).map_err(|error| NodeError::Tls(error.to_string()))?;
        }
        let (for_claim, path, me) = (host.clone(), settings.log_dir.clone(), settings.node_id);
        let folder = Arc::new(host.blocking(move || Folder::claim(for_claim, path, me)).await?);
        let ports = bind(&host, &settings).await?;
        let addresses = ports.iter().map(|port| (port.settings.name.clone(), port.listener.address())).collect();
        let (controller_ports, broker_ports): (Vec<_>, _) = ports.into_iter().partition(|p| p.settings.controller);
        let own_controller = controller_ports.first().map(|port| port.listener.address());
        let failure = Arc::new(Failure::default());

        let mut controller = None;
        if settings.process_roles.controller {
            let listeners = controller_ports.into_iter().map(|port| port.listener).collect();
            let path = folder.path().join(METADATA_FOLDER);
            let started = Controller::start(host.clone(), &settings, path, listeners, reporter.clone()).await;
            let started = Arc::new(started.map_err(|error| NodeError::Controller(error.to_string()))?);
            let watching = host.spawn(watch(host.clone(), started.clone(), folder.clone(), failure.clone()));
            controller = Some((started, watching));
        }
        let broker = settings.process_roles.broker.then(|| {
            let link = ControllerLink::new(host.clone(), &settings, own_controller);
            let broker = Broker::new(host.clone(), settings, reporter.clone(), link, failure.clone());
            (broker.clone(), host.spawn(life::run(broker, folder.clone(), broker_ports)))
        });
        Ok(Self { addresses, reporter, failure, broker, controller, _folder: folder })
    }

    /// Each listener's name, and the address that it is bound to.
    pub fn addresses(&self) -> &[(String, Address)] {
        &self.addresses
    }

    /// From now on, the node measures its traffic.
    pub fn monitor(&self) -> Monitor {
        Monitor::new(self.broker.as_ref().map(|(broker, _)| broker), self.controller.as_ref().map(|(it, _)| it))
    }

    /// Waits until the broker answers clients. A node that is only a controller is ready at once.
    pub async fn ready(&self) {
        if let Some((broker, _)) = &self.broker {
            broker.status.wait_until(|status| status.serving).await;
        }
    }

    /// Waits until the node cannot go on. Its owner should then drop it.
    pub async fn failed(&self) -> NodeError {
        self.failure.wait().await
    }

    /// Hands leaderships over, and syncs every log.
    pub async fn stop(mut self) -> Result<(), NodeError> {
        if let Some((broker, life)) = self.broker.take() {
            broker.status.update(|status| status.stopping = true);
            life.await;
        }
        if let Some((controller, watching)) = self.controller.take() {
            watching.stop().await;
            controller.stop().await;
        }
        self.failure.get().map_or(Ok(()), Err)?;
        self.reporter.report(NodeEvent::Stopped);
        Ok(())
    }
}

async fn bind(host: &Host, settings: &NodeSettings) -> Result<Vec<Port>, NodeError> {
    let mut ports = Vec::new();
    for mut settings in settings.listeners.iter().cloned() {
        let listener = host.listen(&settings.bind).await.map_err(|error| NodeError::Listen {
            name: settings.name.clone(),
            address: settings.bind.clone(),
            cause: error.to_string(),
        })?;
        if settings.advertised.port == 0 {
            settings.advertised.port = listener.address().port;
        }
        ports.push(Port { settings, listener });
    }
    Ok(ports)
}

/// Ties the folder to the controller's cluster, and makes the controller's failure the node's.
async fn watch(host: Host, controller: Arc<Controller>, folder: Arc<Folder>, failure: Arc<Failure>) {
    let path = folder.path().to_owned();
    let join = async {
        let cluster = controller.cluster_id().await;
        host.blocking(move || folder.join(cluster)).await
    };
    tokio::select! {
        biased;
        error = controller.failed() => failure.set(match error {
            ControllerError::OtherCluster { ours, theirs } => NodeError::FolderOfOtherCluster { path, ours, theirs },
            error => NodeError::Controller(error.to_string()),
        }),
        Err(error) = join => failure.set(error),
    }
}
