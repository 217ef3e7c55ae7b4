//! The chores that a broker does by the clock.

use std::time::Duration;

use klamm_log::{HighWatermarks, LogStore};

use crate::broker::Broker;
use crate::partition::on_disk_threads;

/// Ends when the broker is asked to stop, but never in the middle of a chore.
pub(crate) async fn run(broker: &Broker, store: &LogStore) {
    tokio::join!(check_lag(broker), apply_retention(broker), expire_producers(broker), checkpoint(broker, store));
}

/// Waits for `pause`, and says whether the broker still runs.
async fn after(broker: &Broker, pause: Duration) -> bool {
    broker.host.timeout(pause, broker.status.wait_until(|status| status.stopping)).await.is_err()
}

async fn check_lag(broker: &Broker) {
    while after(broker, broker.settings.replica_lag_time_max / 2).await {
        broker.snapshot().all_available().for_each(|partition| partition.check_lag());
    }
}

async fn apply_retention(broker: &Broker) {
    let mut pause = broker.settings.log_initial_task_delay;
    while after(broker, pause).await {
        pause = broker.settings.log_retention_check_interval;
        let jobs = broker.snapshot().all_available().filter_map(|partition| partition.apply_retention()).collect();
        let surroundings = broker.surroundings.clone();
        let clean = move |job| {
            surroundings.clean_up(job);
            Ok(())
        };
        let _ = on_disk_threads(&broker.host, jobs, clean).await;
    }
}

async fn expire_producers(broker: &Broker) {
    while after(broker, broker.settings.producer_id_expiration_check_interval).await {
        let expiration = broker.snapshot().settings.producer_id_expiration;
        broker.snapshot().all_available().for_each(|partition| partition.expire_producers(expiration));
    }
}

async fn checkpoint(broker: &Broker, store: &LogStore) {
    let mut saved = HighWatermarks::new();
    while after(broker, broker.settings.replica_high_watermark_checkpoint_interval).await {
        let current = high_watermarks(broker);
        if current != saved {
            saved.clone_from(&current);
            let store = store.clone();
            if let Err(error) = broker.host.blocking(move || store.save_high_watermarks(&current)).await {
                broker.failure.set(error);
            }
        }
    }
}

/// Leaves out the partitions that would find theirs again without help.
pub(crate) fn high_watermarks(broker: &Broker) -> HighWatermarks {
    let snapshot = broker.snapshot();
    snapshot.all_available().filter_map(|partition| Some((partition.key(), partition.watermark_to_save()?))).collect()
}
