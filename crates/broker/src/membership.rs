//! A broker's standing with the controller: registering, heartbeats, and asking for leave to stop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_controller::{BrokerHeartbeat, ControllerLink, RegisterBroker, RegistrationRefused, StaleBrokerEpoch, Wish};
use klamm_events::NodeEvent;
use klamm_host::{Address, Instant};
use klamm_metadata::Incarnation;
use klamm_wire::{BrokerEpoch, LeaderEpoch};

use crate::NodeError;
use crate::broker::Broker;
use crate::folder::Folder;
use crate::snapshot::{PartitionKey, Snapshot};

/// The first pause between heartbeats while the broker waits to be unfenced or to stop. It doubles from there.
const EAGER_INTERVAL: Duration = Duration::from_millis(5);
/// How long a stopping broker waits for a controller that is silent, and for one that answers.
const SILENT_HAND_OVER_LIMIT: Duration = Duration::from_secs(5);
const HAND_OVER_LIMIT: Duration = Duration::from_secs(30);

pub(crate) async fn register(
    broker: &Broker,
    folder: &Arc<Folder>,
    listeners: BTreeMap<String, Address>,
) -> Result<BrokerEpoch, NodeError> {
    let (host, settings) = (&broker.host, &broker.settings);
    let request = RegisterBroker {
        broker: broker.id,
        cluster_id: folder.cluster(),
        incarnation: Incarnation(host.random_u128()),
        listeners,
        rack: settings.broker_rack.clone(),
        min_isr: settings.topic_defaults.min_insync_replicas.try_into().unwrap_or(u32::MAX),
        clean_epoch: folder.clean_epoch(),
    };
    let after = settings.initial_broker_registration_timeout;
    let deadline = host.now() + after;
    let mut has_reported = false;
    loop {
        let (cause, pause) = match broker.controller.call(&request, settings.controller_quorum_request_timeout).await {
            Ok(Ok(registered)) => {
                let folder = folder.clone();
                return host.blocking(move || folder.join(registered.cluster_id)).await.map(|()| registered.epoch);
            }
            Ok(Err(RegistrationRefused::OtherCluster(theirs))) => {
                let (path, ours) = (folder.path().to_owned(), request.cluster_id.unwrap_or_default());
                return Err(NodeError::FolderOfOtherCluster { path, ours, theirs });
            }
            Ok(Err(refused @ RegistrationRefused::IdInUse { expires_in })) => (refused.to_string(), expires_in),
            Err(error) => (error.to_string(), Duration::ZERO),
        };
        if host.now() >= deadline {
            return Err(NodeError::NotRegistered { after, cause });
        }
        if !std::mem::replace(&mut has_reported, true) {
            broker.reporter.report(NodeEvent::WaitingToRegister { cause });
        }
        host.sleep(pause.min(settings.broker_heartbeat_interval) + EAGER_INTERVAL).await;
    }
}

/// Keeps the broker's session alive, and ends once the broker may stop.
pub(crate) async fn heartbeat(broker: Arc<Broker>) {
    // A slow admin request must not hold a heartbeat up.
    let link = broker.controller.separate();
    let mut heart = Heart { broker: &broker, link, eager_interval: EAGER_INTERVAL, is_quorum_lost: false };
    tokio::select! {
        biased;
        () = broker.status.wait_until(|status| status.stopping) => {}
        () = heart.beat_while_running() => {}
    }
    if broker.settings.controlled_shutdown_enable {
        broker.reporter.report(NodeEvent::HandingOver);
        if broker.host.timeout(HAND_OVER_LIMIT, heart.hand_over()).await != Ok(true) {
            broker.reporter.report(NodeEvent::HandOverFailed);
        }
    }
}

struct Heart<'a> {
    broker: &'a Broker,
    link: ControllerLink,
    eager_interval: Duration,
    is_quorum_lost: bool,
}

/// What the controller should hear of without waiting for the next regular heartbeat.
#[derive(PartialEq)]
struct News {
    /// `None` until the logs are open.
    is_fenced: Option<bool>,
    awaited_logs: Vec<(PartitionKey, LeaderEpoch)>,
}

impl Heart<'_> {
    async fn beat_while_running(&mut self) {
        let (broker, host) = (self.broker, &self.broker.host);
        let interval = broker.settings.broker_heartbeat_interval;
        // Registering has just renewed the session.
        let (mut due, mut told) = (host.now() + interval, News { is_fenced: None, awaited_logs: Vec::new() });
        loop {
            let _ = host.timeout_at(due, broker.wait_until(|snapshot| News::of(broker, snapshot) != told)).await;
            told = News::of(broker, &broker.snapshot());
            due = host.now() + interval;
            let wish = if told.is_fenced.is_some() { Wish::Serve } else { Wish::Wait };
            match self.beat(wish, broker.settings.controller_quorum_request_timeout).await {
                Some(status) if status.fenced && wish == Wish::Serve => due = due.min(self.soon()),
                Some(_) => self.eager_interval = EAGER_INTERVAL,
                // The link has kept trying for the whole of its timeout.
                None => due = due.min(host.now() + EAGER_INTERVAL),
            }
        }
    }

    async fn hand_over(&mut self) -> bool {
        self.eager_interval = EAGER_INTERVAL;
        while let Some(status) = self.beat(Wish::ShutDown, SILENT_HAND_OVER_LIMIT).await {
            if status.may_shut_down {
                return true;
            }
            self.broker.host.sleep_until(self.soon()).await;
        }
        false
    }

    fn soon(&mut self) -> Instant {
        let longer = (self.eager_interval * 2).min(EAGER_INTERVAL * 32);
        self.broker.host.now() + std::mem::replace(&mut self.eager_interval, longer)
    }

    async fn beat(&mut self, wish: Wish, timeout: Duration) -> Option<klamm_controller::BrokerStatus> {
        let broker = self.broker;
        let snapshot = Arc::clone(&broker.snapshot());
        let request = BrokerHeartbeat {
            broker: broker.id,
            epoch: broker.epoch(),
            metadata_offset: snapshot.image.offset(),
            wish,
            log_ends: snapshot.awaited_logs.iter().filter_map(|key| snapshot.available(key).ok()?.log_end()).collect(),
        };
        let outcome = self.link.call(&request, timeout).await;
        match (&outcome, std::mem::replace(&mut self.is_quorum_lost, outcome.is_err())) {
            (Err(error), false) => broker.reporter.report(NodeEvent::QuorumLost { cause: error.to_string() }),
            (Ok(_), true) => broker.reporter.report(NodeEvent::QuorumFound),
            _ => {}
        }
        outcome.ok()?.map_err(|StaleBrokerEpoch| broker.failure.set(NodeError::Replaced(broker.id))).ok()
    }
}

impl News {
    fn of(broker: &Broker, snapshot: &Snapshot) -> Self {
        let epoch = |&(topic, index): &PartitionKey| snapshot.image.partition(topic, index).map(|p| p.leader_epoch);
        Self {
            is_fenced: snapshot.image.broker(broker.id).map(|me| me.fenced),
            awaited_logs: snapshot.awaited_logs.iter().filter_map(|key| Some((*key, epoch(key)?))).collect(),
        }
    }
}
