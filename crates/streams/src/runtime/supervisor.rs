//! The life of an instance: its start, the parts that it runs, and its end.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_client::Admin;
use klamm_host::Task;
use klamm_settings::StoreKind;
use tokio::sync::mpsc;

use super::keeper::{Keeper, Order};
use super::trouble::panicked;
use super::worker::Worker;
use super::{Shared, globals, topics};
use crate::store::{EngineKind, Engines, Store, open_engines};
use crate::{Error, ErrorKind};

/// How long the parts have to wind down.
const GRACE: Duration = Duration::from_secs(30);
const PROCESS_ID_FILE: &str = "process-id";
const PROCESS_ID_VERSION: &str = "k1 ";

pub(super) async fn run(shared: Arc<Shared>, orders: mpsc::UnboundedReceiver<Order>) {
    let mut parts = Vec::new();
    if let Err(error) = start(&shared, orders, &mut parts).await {
        shared.stop(Some(error));
    }
    shared.stopping().await;
    if shared.host.timeout(GRACE, join_all(&mut parts)).await.is_err() {
        let message = format!("the cluster did not answer within {} s of the stop", GRACE.as_secs());
        shared.stop(Some(Error::new(ErrorKind::Cluster, message)));
    }
    join_all(parts.into_iter().map(Task::stop)).await;
    let closed = shared.blocking(close_stores).await;
    shared.stop(closed.err());
    shared.end();
}

async fn start(
    shared: &Arc<Shared>,
    orders: mpsc::UnboundedReceiver<Order>,
    parts: &mut Vec<Task>,
) -> Result<(), Error> {
    let (engines, process) = shared.blocking(open_folder).await?;
    let admin = shared.new_admin();
    let prepared = async {
        shared.persist("prepare the topics", || topics::prepare(shared, &admin, true)).await?;
        shared.prepare_serdes().await
    };
    let Some(()) = shared.unless_stopping(prepared).await.transpose()? else { return Ok(()) };
    parts.push(spawn(shared, Keeper::new(shared, engines.clone(), admin.clone()).await?.run(orders)));
    parts.extend(
        globals::stores(&shared.plan)
            .map(|store| spawn(shared, globals::run(shared.clone(), engines.clone(), admin.clone(), store))),
    );
    if shared.unless_stopping(shared.globals.loaded()).await.is_some() {
        let workers = (0..shared.settings.num_stream_threads).map(|it| Worker::new(shared, it, process, admin.clone()));
        parts.extend(workers.map(|worker| spawn(shared, worker.run())));
        parts.push(spawn(shared, purge(shared.clone(), admin)));
    }
    Ok(())
}

fn spawn(shared: &Arc<Shared>, part: impl Future<Output = Result<(), Error>> + Send + 'static) -> Task {
    let owner = shared.clone();
    shared.host.spawn(async move {
        if let Err(error) = AssertUnwindSafe(part).catch_unwind().await.unwrap_or_else(|it| Err(panicked(&*it))) {
            owner.stop(Some(error));
        }
    })
}

/// Also gives the number that transactional ids are made of. With a folder it outlives the process, so that the next
/// one aborts what this one leaves open.
fn open_folder(shared: &Shared) -> Result<(Arc<dyn Engines>, u128), Error> {
    let settings = &shared.settings;
    let kind = match settings.default_dsl_store {
        _ if shared.plan.graph().stores.is_empty() => EngineKind::Memory,
        StoreKind::Fjall => EngineKind::Fjall,
        StoreKind::RocksDb => EngineKind::RocksDb,
        StoreKind::Host => EngineKind::Host,
        StoreKind::Memory => EngineKind::Memory,
    };
    let folder = Path::new(&settings.state_dir).join(&settings.application_id);
    let engines = open_engines(&shared.host, kind, &folder, settings.store_memory_max_bytes)?;
    if kind == EngineKind::Memory || !shared.is_exactly_once() {
        return Ok((engines, shared.id));
    }
    let (disk, path) = (shared.host.disk(), folder.join(PROCESS_ID_FILE));
    let parse = |bytes: Vec<u8>| {
        u128::from_str_radix(str::from_utf8(&bytes).ok()?.strip_prefix(PROCESS_ID_VERSION)?.trim_end(), 16).ok()
    };
    if let Some(process) = disk.read(&path).ok().flatten().and_then(parse) {
        return Ok((engines, process));
    }
    disk.replace(&path, format!("{PROCESS_ID_VERSION}{:032x}\n", shared.id).as_bytes())
        .map_err(|error| Error::new(ErrorKind::Store, format_args!("cannot write {}: {error}", path.display())))?;
    Ok((engines, shared.id))
}

fn close_stores(shared: &Shared) -> Result<(), Error> {
    let slots = std::mem::take(&mut *shared.slots.lock());
    let own = slots.values().flat_map(|slot| slot.content.lock().take_stores()).map(|(_, store)| store);
    let closed: Vec<_> = own.chain(shared.globals.take_all(&shared.plan)).map(Store::close).collect();
    // The next start rebuilds a damaged one.
    closed.into_iter().filter(|it| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::DamagedStore)).collect()
}

/// Deletes what has been processed from the repartition topics, which keep everything else for ever.
async fn purge(shared: Arc<Shared>, admin: Admin) -> Result<(), Error> {
    let purging = async {
        loop {
            shared.consumed.wait_until(|consumed| !consumed.is_empty()).await;
            shared.host.sleep(shared.settings.repartition_purge_interval).await;
            // The next commit in a partition makes up for a failure.
            if let Err(error) = admin.delete_records(shared.consumed.update(std::mem::take)).await {
                shared.warn(format_args!("could not purge the repartition topics: {error}"));
            }
        }
    };
    shared.unless_stopping::<()>(purging).await;
    Ok(())
}
