//! The task that compacts this broker's logs, one at a time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use klamm_events::LogEvent;

use crate::broker::Broker;

/// Even with `log.cleaner.backoff.ms` at 0, the cleaner does not spin.
const SHORTEST_BACKOFF: Duration = Duration::from_millis(10);
/// How long a log is left alone after its compaction has failed, as on a full disk or at damage.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(300);

pub(crate) async fn run(broker: Arc<Broker>) {
    if !broker.settings.log_cleaner_enable {
        return;
    }
    let mut resting = BTreeMap::new();
    loop {
        back_off(&broker).await;
        resting.retain(|_, until| *until > broker.host.now());
        let snapshot = Arc::clone(&broker.snapshot());
        let mut has_news = false;
        for (key, partition) in &snapshot.partitions {
            if !partition.is_compacted() || resting.contains_key(key) {
                continue;
            }
            match partition.compact(snapshot.settings.log_cleaner_dedupe_buffer_size).await {
                Ok(is_cleaner) => has_news |= is_cleaner,
                Err(error) => {
                    resting.insert(*key, broker.host.now() + REST_AFTER_FAILURE);
                    let (partition, cause) = (partition.name.clone(), format!("compaction failed: {error}"));
                    broker.reporter.report(LogEvent::UpkeepFailed { partition, cause });
                    has_news = true;
                }
            }
        }
        broker.surroundings.cleanings.fetch_add(has_news.into(), Ordering::Relaxed);
    }
}

/// Ends early if the setting changes.
async fn back_off(broker: &Broker) {
    let backoff = broker.snapshot().settings.log_cleaner_backoff;
    let changed = broker.wait_until(|snapshot| snapshot.settings.log_cleaner_backoff != backoff);
    let _ = broker.host.timeout(backoff.max(SHORTEST_BACKOFF), changed).await;
}
