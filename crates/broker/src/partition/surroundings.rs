//! What all of a broker's partitions share.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use klamm_events::{NodeEvent, Reporter};
use klamm_host::{Host, Latest};
use klamm_log::{Cleanup, LogError};
use klamm_wire::ErrorCode;

use super::Partition;
use crate::error::Failure;

/// How many logs are opened, closed or cleaned at once.
const DISK_THREADS: usize = 4;

pub(crate) struct Surroundings {
    pub(super) host: Host,
    pub(super) reporter: Reporter,
    failure: Arc<Failure>,
    /// The leaders that have an ISR change to send, each at most once.
    pub proposers: Latest<Vec<Weak<Partition>>>,
    /// Counts the cleaner's rounds after which followers have news for their leaders.
    pub cleanings: AtomicU64,
}

impl Surroundings {
    pub fn new(host: Host, reporter: Reporter, failure: Arc<Failure>) -> Self {
        Self { host, reporter, failure, proposers: Latest::default(), cleanings: AtomicU64::new(0) }
    }

    /// Stops the node if the disk has refused a write or a sync, as Kafka does when its only log folder fails. That
    /// lets the controller move its leaderships to brokers that can write.
    pub(super) fn write_failed(&self, error: LogError) -> ErrorCode {
        let code = error.code();
        if code == ErrorCode::KafkaStorageError {
            self.failure.set(error);
        }
        code
    }

    /// Slow. A job that fails is offered again at the next retention check.
    pub fn clean_up(&self, job: Cleanup) {
        if let Err(error) = job.run() {
            self.reporter.report(NodeEvent::CleanupFailed { cause: error.to_string() });
        }
    }
}

/// Does slow `work` for each item, a few at a time, and keeps their order.
pub(crate) async fn on_disk_threads<T: Send + 'static, R: Send + 'static>(
    host: &Host,
    items: Vec<T>,
    work: impl Fn(T) -> Result<R, LogError> + Clone + Send + 'static,
) -> Result<Vec<R>, LogError> {
    let share = items.len().div_ceil(DISK_THREADS);
    let (mut items, mut jobs) = (items.into_iter(), Vec::new());
    while items.len() > 0 {
        let (items, work) = (items.by_ref().take(share).collect::<Vec<T>>(), work.clone());
        jobs.push(host.blocking(move || items.into_iter().map(work).collect::<Result<Vec<R>, _>>()));
    }
    let shares = join_all(jobs).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(shares.into_iter().flatten().collect())
}
