//! What a broker's tasks and connections share.

use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};
use klamm_controller::ControllerLink;
use klamm_events::{BrokerView, Probe, Reporter, View};
use klamm_groups::Groups;
use klamm_host::{Host, Latest};
use klamm_settings::NodeSettings;
use klamm_transactions::Transactions;
use klamm_wire::{BrokerEpoch, NodeId, Timestamp};
use tokio::sync::Notify;

use crate::auto_create::AutoCreator;
use crate::coordinator::Coordinator;
use crate::error::Failure;
use crate::fetch::SessionSlots;
use crate::monitor::Gauges;
use crate::partition::Surroundings;
use crate::producer_ids::ProducerIds;
use crate::quotas::Meters;
use crate::replication::Throttles;
use crate::snapshot::Snapshot;
use crate::transactions::Peers;

/// It owns no task, so tasks may hold it. `life.rs` starts and stops them all.
pub(crate) struct Broker {
    pub id: NodeId,
    pub host: Host,
    pub settings: NodeSettings,
    pub reporter: Reporter,
    pub controller: ControllerLink,
    pub failure: Arc<Failure>,
    pub status: Latest<Status>,
    pub surroundings: Arc<Surroundings>,
    pub auto_creator: AutoCreator,
    pub groups: Coordinator<Groups>,
    pub transactions: Coordinator<Transactions>,
    pub transaction_peers: Peers,
    pub producer_ids: ProducerIds,
    pub session_slots: SessionSlots,
    pub throttles: Throttles,
    pub meters: Meters,
    pub gauges: Gauges,
    snapshot: ArcSwap<Snapshot>,
    published: Notify,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    /// `BrokerEpoch::NONE` until the broker has registered.
    pub epoch: BrokerEpoch,
    /// It has been unfenced once, and answers clients from then on.
    pub serving: bool,
    pub stopping: bool,
}

impl Broker {
    pub fn new(
        host: Host,
        settings: NodeSettings,
        reporter: Reporter,
        controller: ControllerLink,
        failure: Arc<Failure>,
    ) -> Arc<Self> {
        let broker = Arc::new(Self {
            id: settings.node_id,
            status: Latest::new(Status { epoch: BrokerEpoch::NONE, serving: false, stopping: false }),
            surroundings: Arc::new(Surroundings::new(host.clone(), reporter.clone(), failure.clone())),
            auto_creator: AutoCreator::default(),
            groups: Coordinator::default(),
            transactions: Coordinator::default(),
            transaction_peers: Peers::default(),
            producer_ids: ProducerIds::default(),
            session_slots: SessionSlots::new(settings.max_incremental_fetch_session_cache_slots),
            snapshot: ArcSwap::from_pointee(Snapshot::empty(&settings)),
            throttles: Throttles::default(),
            meters: Meters::new(&settings),
            gauges: Gauges::default(),
            published: Notify::new(),
            host,
            settings,
            reporter,
            controller,
            failure,
        });
        broker.reporter.register(&broker);
        broker
    }

    pub fn epoch(&self) -> BrokerEpoch {
        self.status.read(|status| status.epoch)
    }

    pub fn calendar(&self) -> Timestamp {
        Timestamp(self.host.calendar_ms())
    }

    /// The metadata that the broker acts on. It takes no lock; to keep it over an `await`, clone the `Arc` in it.
    pub fn snapshot(&self) -> Guard<Arc<Snapshot>> {
        self.snapshot.load()
    }

    pub fn publish(&self, snapshot: Snapshot) {
        self.meters.adopt(snapshot.image.quotas());
        self.snapshot.store(Arc::new(snapshot));
        self.published.notify_waiters();
    }

    /// Waits until `pick` finds something in the snapshot, which may be at once.
    pub async fn wait_for<R>(&self, mut pick: impl FnMut(&Arc<Snapshot>) -> Option<R>) -> R {
        loop {
            let published = self.published.notified();
            if let Some(found) = pick(&self.snapshot()) {
                return found;
            }
            published.await;
        }
    }

    pub async fn wait_until(&self, mut holds: impl FnMut(&Snapshot) -> bool) {
        self.wait_for(|snapshot| holds(snapshot).then_some(())).await;
    }
}

impl Probe for Broker {
    fn views(&self) -> Vec<View> {
        let (snapshot, status) = (self.snapshot(), self.status.get());
        let own = BrokerView {
            id: self.id,
            epoch: status.epoch,
            serving: status.serving,
            metadata_offset: snapshot.image.offset(),
            brokers: snapshot.image.brokers().map(|broker| (broker.id, !broker.fenced)).collect(),
        };
        let replicas = snapshot.partitions.values().map(|partition| View::Replica(partition.view()));
        std::iter::once(View::Broker(own)).chain(replicas).collect()
    }
}
