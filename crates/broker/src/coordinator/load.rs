//! Rebuilding a shard from its partition's log.

use std::time::Duration;

use bytes::Bytes;
use klamm_events::GroupEvent;
use klamm_shard::{Record, UnreadableRecord};
use klamm_wire::batch::{self, BatchError};
use klamm_wire::{ErrorCode, Offset, error_name};

use super::{Hosted, Term};
use crate::broker::Broker;

/// A load that fails is tried again for as long as the term lasts, at a pause that doubles between these.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum LoadError {
    #[error("reading at offset {0} gave {code}", code = error_name(*.1))]
    Read(Offset, ErrorCode),
    #[error("the committed log ends early, at offset {0}")]
    EndsEarly(Offset),
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error("at offset {0}, {1}")]
    Record(Offset, UnreadableRecord),
}

/// Waits until the whole log is committed, and replays it. `None` if the term ends first.
pub(super) async fn load<S: Hosted>(broker: &Broker, term: &Term) -> Option<S> {
    let (partition, epoch) = (term.partition.name.clone(), term.epoch);
    let mut pause = FIRST_PAUSE;
    loop {
        let log = term.leadership().ok()?;
        term.committed(log.log_end).await.ok()?;
        let loaded = replay(broker, term, log.log_start, log.log_end).await;
        // A log that was read as a follower may have been cut meanwhile.
        term.leadership().ok()?;
        match loaded {
            Ok((shard, records)) => {
                broker.reporter.report(GroupEvent::CoordinatorLoaded { partition, epoch, records });
                return Some(shard);
            }
            Err(error) => {
                let (partition, cause) = (partition.clone(), error.to_string());
                broker.reporter.report(GroupEvent::CoordinatorLoadFailed { partition, cause });
                broker.host.sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}

async fn replay<S: Hosted>(broker: &Broker, term: &Term, mut from: Offset, end: Offset) -> Result<(S, u64), LoadError> {
    let (mut shard, mut records) = (S::empty(&broker.settings), 0);
    while from < end {
        let read = term.partition.read_committed_bytes(from, S::load_bytes(&broker.settings)).await;
        let (bytes, next) = read.map_err(|code| LoadError::Read(from, code))?;
        if next <= from {
            return Err(LoadError::EndsEarly(from));
        }
        // Megabytes of small records would hold up the sockets of this thread.
        let work = move || replay_batches(&mut shard, &bytes).map(|count| (shard, records + count));
        (shard, records) = broker.host.blocking(work).await?;
        from = next;
    }
    Ok((shard, records))
}

fn replay_batches(shard: &mut impl Hosted, bytes: &Bytes) -> Result<u64, LoadError> {
    let mut count = 0;
    for batch in batch::batches(bytes) {
        let batch = batch?;
        batch.check_crc()?;
        if batch.is_control() {
            batch.marker()?.into_iter().for_each(|marker| shard.replay_marker(batch.producer_id(), marker.outcome));
            continue;
        }
        for record in &batch.records()? {
            let batch::Record { offset, key, value, .. } = record?;
            let share = |part: &[u8]| match batch.codec() {
                Ok(batch::Codec::None) => bytes.slice_ref(part),
                _ => Bytes::copy_from_slice(part),
            };
            let record = Record { key: key.map(share).unwrap_or_default(), value: value.map(share) };
            let replayed = if batch.is_transactional() {
                shard.replay_transactional(batch.producer_id(), &record)
            } else {
                shard.replay(&record)
            };
            replayed.map_err(|error| LoadError::Record(offset, error))?;
            count += 1;
        }
    }
    Ok(count)
}
