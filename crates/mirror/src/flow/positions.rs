//! Reading and storing positions, and publishing offset syncs.
//!
//! A position holds its partition's syncs, so the two never disagree. The offset-syncs topic is written for
//! MirrorMaker 2 and other tools, and copying does not wait for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_client::ConsumedRecord;
use klamm_events::MirrorEvent;

use super::{RETRY, Shared, groups};
use crate::checkpoints::Checkpoints;
use crate::{Error, book, formats};

/// The least time between two writes of offset syncs.
const PUBLISH_PAUSE: Duration = Duration::from_millis(500);

/// Tries until it succeeds.
pub(super) async fn load(shared: &Shared) {
    let subject = format!("read its positions from {}", shared.flow.target());
    while shared.troubles.settle(&subject, try_load(shared).await).is_none() {
        shared.host.sleep(RETRY).await;
    }
}

async fn try_load(shared: &Shared) -> Result<(), Error> {
    let Shared { host, flow, positions_book, checkpoints_book, .. } = shared;
    let read_positions = async {
        let (topic, mut stored) = ((&*positions_book.topic.name, positions_book.open().await?), BTreeMap::new());
        let visit = |record: &ConsumedRecord| {
            if let Some(partition) = record.key.as_ref().and_then(|key| formats::read_position_key(flow.source(), key))
            {
                match &record.value {
                    Some(value) => stored.insert(partition, formats::read_position(value).ok_or(record.offset)),
                    None => stored.remove(&partition),
                };
            }
        };
        book::read(host, &flow.to.consumer, topic, visit).await?;
        let check = |(partition, progress): (_, Result<_, _>)| match progress {
            Ok(progress) => Ok((partition, progress)),
            Err(offset) => Err(Error(format!(
                "the position of {partition}, at offset {offset} of {}, is not JSON such as {{\"offset\":41}}; write \
                 one under its key, or a tombstone to copy the partition afresh",
                topic.0
            ))),
        };
        stored.into_iter().map(check).collect::<Result<BTreeMap<_, _>, Error>>()
    };
    let read_checkpoints = async {
        let mut checkpoints = Checkpoints::default();
        if flow.checkpoint_every.is_some() {
            checkpoints_book.open().await?;
            let visit = |record: &ConsumedRecord| {
                formats::read_checkpoint(record).into_iter().for_each(|it| checkpoints.load(it))
            };
            book::read(host, &flow.to.consumer, (&checkpoints_book.topic.name, 1), visit).await?;
        }
        Ok(checkpoints)
    };
    let (stored, checkpoints) = futures_util::future::try_join(read_positions, read_checkpoints).await?;
    shared.copying.lock().load(stored);
    *shared.checkpoints.lock() = checkpoints;
    Ok(())
}

/// Saves every `offset.flush.interval.ms`, and at once when a partition waits for that.
pub(super) async fn keep(shared: Arc<Shared>) {
    let subject = format!("save its positions on {}", shared.flow.target());
    loop {
        let _ = shared.host.timeout(shared.flow.save_every, shared.wake.saver.notified()).await;
        while shared.troubles.settle(&subject, save(&shared).await).is_none() {
            shared.host.sleep(RETRY).await;
        }
    }
}

pub(super) async fn save(shared: &Shared) -> Result<(), Error> {
    let unsaved = shared.copying.lock().unsaved();
    if unsaved.is_empty() {
        return Ok(());
    }
    shared.wake.publisher.notify_one();
    let losses: Vec<_> = unsaved.iter().filter_map(|it| Some((it.target.clone(), it.voids_from?))).collect();
    if !losses.is_empty() {
        groups::lower(shared, &losses).await?;
    }
    let entries = unsaved.iter().map(|it| formats::position(shared.flow.source(), &it.source, &it.progress));
    shared.positions_book.write(None, entries.collect()).await?;
    shared.copying.lock().on_saved(&unsaved);
    shared.wake.copier.notify_one();
    let (flow, partitions) = (shared.flow.name.clone(), unsaved.len() as u32);
    shared.reporter.report(MirrorEvent::PositionsSaved { flow, partitions });
    Ok(())
}

pub(super) async fn publish(shared: Arc<Shared>) {
    let Some(book) = &shared.syncs_book else { return };
    let subject = format!("write offset syncs to {}", book.topic.name);
    shared.troubles.settle(&subject, book.open().await);
    loop {
        shared.wake.publisher.notified().await;
        if let Some(outcome) = publish_once(&shared).await {
            shared.troubles.settle(&subject, outcome);
        }
        shared.host.sleep(PUBLISH_PAUSE).await;
    }
}

/// `None` if there was nothing to write. Syncs that fail are not tried again: later ones do as well.
pub(super) async fn publish_once(shared: &Shared) -> Option<Result<(), Error>> {
    let book = shared.syncs_book.as_ref()?;
    let syncs = Some(shared.copying.lock().take_syncs()).filter(|syncs| !syncs.is_empty())?;
    Some(
        book.write(Some(0), syncs.iter().map(|(partition, sync)| formats::offset_sync(partition, sync)).collect())
            .await,
    )
}
