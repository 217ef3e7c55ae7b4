//! A broker from start to stop: the owner of all its tasks.
//!
//! It registers, catches up with the metadata log, recovers its logs and is unfenced, and only then answers clients.
//! So it knows the ACLs before its first request. From there on it needs no controller to serve.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_events::NodeEvent;
use klamm_groups::Groups;
use klamm_host::{Listener, Task};
use klamm_log::LogStore;
use klamm_rpc::{Admission, Gate, Limits};

use crate::api::Caller;
use crate::broker::Broker;
use crate::folder::Folder;
use crate::reconcile::Reconciler;
use crate::snapshot::Snapshot;
use crate::{
    NodeError, auto_create, cleaner, coordinator, housekeeping, membership, producer_ids, replication, transactions,
};

/// Files for other uses than segments, which take half of the limit, and clients.
const SPARE_FILES: usize = 64;

/// A listener, bound.
pub(crate) struct Port {
    pub settings: klamm_settings::Listener,
    pub listener: Listener,
}

pub(crate) async fn run(broker: Arc<Broker>, folder: Arc<Folder>, ports: Vec<Port>) {
    // After a failure nothing may be acknowledged, so every task ends with it.
    tokio::select! {
        biased;
        _ = broker.failure.wait() => {}
        outcome = live(&broker, folder, ports) => outcome.unwrap_or_else(|error| broker.failure.set(error)),
    }
}

async fn live(broker: &Arc<Broker>, folder: Arc<Folder>, ports: Vec<Port>) -> Result<(), NodeError> {
    let host = &broker.host;
    let stopping = || broker.status.wait_until(|status| status.stopping);
    let advertised = ports.iter().map(|port| (port.settings.name.clone(), port.settings.advertised.clone())).collect();
    let epoch = tokio::select! {
        biased;
        registered = membership::register(broker, &folder, advertised) => registered?,
        () = stopping() => return Ok(()),
    };
    broker.status.update(|status| status.epoch = epoch);
    let heartbeats = host.spawn(membership::heartbeat(broker.clone()));
    let (for_store, path) = (host.clone(), folder.path().to_owned());
    let store = host.blocking(move || LogStore::open(for_store, &path)).await?;
    let reconciler = Reconciler::start(broker.clone(), store.clone()).await?;

    let mut tasks = vec![
        host.spawn(replication::propose_isr_changes(broker.clone())),
        host.spawn(producer_ids::keep_stocked(broker.clone())),
        host.spawn(auto_create::run(broker.clone())),
        host.spawn(transactions::run(broker.clone())),
        host.spawn(coordinator::run::<Groups>(broker.clone())),
    ];
    let unfenced = broker.wait_until(|now| now.image.broker(broker.id).is_some_and(|me| !me.fenced));
    let has_served = tokio::select! {
        biased;
        () = unfenced => true,
        () = stopping() => false,
    };
    if has_served {
        tasks.extend(serve(broker, ports));
        tasks.push(host.spawn(cleaner::run(broker.clone())));
        broker.reporter.report(NodeEvent::Serving { epoch, partitions: broker.snapshot().partitions.len() });
        broker.status.update(|status| status.serving = true);
        housekeeping::run(broker, &store).await;
    }

    // Clients are served until the controller has moved the leaderships.
    heartbeats.await;
    join_all(tasks.into_iter().map(Task::stop)).await;
    reconciler.stop().await;
    // Before the first snapshot no log has been opened, so none is known to be synced.
    if broker.snapshot().image.offset().known().is_some() {
        close_logs(broker, store).await?;
        host.blocking(move || folder.mark_clean(epoch)).await?;
    }
    Ok(())
}

fn serve(broker: &Arc<Broker>, ports: Vec<Port>) -> Vec<Task> {
    let (host, settings) = (&broker.host, &broker.settings);
    // Clients must not use up the files that appending needs.
    let sockets = (host.disk().open_file_limit() / 2).saturating_sub(SPARE_FILES).max(SPARE_FILES);
    let share = sockets / ports.len().max(1);
    let room = move |snapshot: &Arc<Snapshot>| snapshot.settings.max_connections.min(share);
    let limits = Limits {
        max_frame_bytes: settings.socket_request_max_bytes,
        max_buffered_bytes: (settings.queued_max_request_bytes.filter(|&bytes| bytes > 0))
            .unwrap_or(klamm_rpc::DEFAULT_BUFFERED_BYTES),
        max_connections: room(&broker.snapshot()),
        max_idle: settings.connections_max_idle.unwrap_or(Duration::MAX),
    };
    let serve = |port: Port| {
        let admission = Admission::new(host, settings, &port.settings);
        let (broker, name, is_inter_broker) =
            (broker.clone(), Arc::<str>::from(port.settings.name), port.settings.inter_broker);
        host.spawn(async move {
            let resized = |old| broker.wait_for(move |snapshot| Some(room(snapshot)).filter(|&new| new != old));
            let open = |peer| Gate::new(&admission, Caller::new(broker.clone(), (name.clone(), is_inter_broker), peer));
            klamm_rpc::serve_resizable(broker.host.clone(), port.listener, limits, resized, open).await;
        })
    };
    ports.into_iter().map(serve).collect()
}

async fn close_logs(broker: &Broker, store: LogStore) -> Result<(), NodeError> {
    let partitions = broker.snapshot().partitions.values().cloned().collect();
    crate::partition::on_disk_threads(&broker.host, partitions, |partition| partition.close()).await?;
    let watermarks = housekeeping::high_watermarks(broker);
    Ok(broker.host.blocking(move || store.save_high_watermarks(&watermarks)).await?)
}
