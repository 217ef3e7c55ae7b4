//! Applying changelog records to stores, one poll at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_client::{ConsumedRecord, Consumer, ErrorKind as ClientError, Polled, Progress, TopicPartition};
use klamm_events::TaskId;

use super::{Keeper, Kept, Phase};
use crate::runtime::Shared;
use crate::runtime::slot::{Log, Slot};
use crate::runtime::trouble::Trouble;
use crate::store::Store;
use crate::{Error, ErrorKind};

impl Keeper {
    fn followed(&self) -> impl Iterator<Item = &Kept> {
        self.tasks.values().filter(|kept| matches!(kept.phase, Phase::Following(_)))
    }

    /// A task stops being followed for at least one turn before it is followed anew, so a new partition is one to seek in.
    pub(super) fn assign_changelogs(&mut self) -> Result<(), Error> {
        let mut wanted = BTreeMap::new();
        for kept in self.followed() {
            wanted.extend(kept.slot.status.lock().logs.iter().map(|log| (log.partition.clone(), log.offset)));
        }
        let assigned = self.consumer.as_ref().map(Consumer::assignment).unwrap_or_default();
        if wanted.keys().eq(&assigned) {
            return Ok(());
        }
        let consumer = self.consumer.get_or_insert_with(|| {
            let mut settings = self.shared.settings.clients.restore_consumer.clone();
            settings.client_id = format!("{}-restore", self.shared.name);
            let mut consumer = Consumer::new(&self.shared.host, settings, self.shared.plan.reporter.clone());
            consumer.watch_progress();
            consumer
        });
        consumer.assign(wanted.keys().cloned())?;
        wanted.retain(|partition, _| assigned.binary_search(partition).is_err());
        Ok(wanted.into_iter().try_for_each(|(partition, offset)| consumer.seek(&partition, offset))?)
    }

    pub(super) async fn on_polled(&mut self, polled: Result<Polled, klamm_client::Error>) -> Result<(), Error> {
        let records = match polled {
            Ok(polled) => Arc::new(polled.records),
            Err(error) => return self.on_refused(error),
        };
        let consumer = self.consumer.as_ref().expect("it has been polled");
        let (mut moved, mut followed) = (Vec::new(), 0);
        for kept in self.followed() {
            let logs = &mut kept.slot.status.lock().logs;
            let progress: Vec<_> = logs.iter().map(|log| consumer.progress(&log.partition)).collect();
            logs.iter_mut().zip(&progress).for_each(|(log, progress)| log.end = log.end.max(progress.end));
            followed += logs.len();
            if logs
                .iter()
                .zip(&progress)
                .any(|(log, it)| it.position.as_ref().is_some_and(|it| it.offset != log.offset))
            {
                moved.push((kept.slot.clone(), progress));
            }
        }
        let cap = self.shared.uncommitted_cap_bytes() / followed.max(1);
        for (slot, progress) in moved {
            let (task, records) = (slot.id, records.clone());
            let replayed = self.shared.blocking(move |_| replay(&slot, &records, &progress, cap)).await;
            let count = self.survive(task, replayed)?.unwrap_or(0);
            if self.kept(task).is_awaited() {
                self.kept(task).replayed += count;
                self.shared.metrics.lock().restored += count;
            }
        }
        Ok(())
    }

    /// Says whether the stores are sound.
    pub(super) async fn commit_replayed(&mut self, task: TaskId) -> Result<bool, Error> {
        let slot = self.kept(task).slot.clone();
        let work = move |_: &Shared| {
            let (mut content, logs) = (slot.content.lock(), slot.status.lock().logs.clone());
            content.stores.iter_mut().zip(&logs).try_for_each(|((_, store), log)| commit(store, log))
        };
        let committed = self.shared.blocking(work).await;
        Ok(self.survive(task, committed)?.is_some())
    }

    /// `None` if the task's stores have to be rebuilt.
    fn survive<T>(&mut self, task: TaskId, result: Result<T, Error>) -> Result<Option<T>, Error> {
        match result {
            Err(error) if error.kind() == ErrorKind::DamagedStore => {
                self.rebuild(task, error);
                Ok(None)
            }
            result => result.map(Some).map_err(|error| error.within(format_args!("cannot restore task {task}"))),
        }
    }

    fn rebuild(&mut self, task: TaskId, reason: impl ToString) {
        let kept = self.kept(task);
        kept.slot.mark_damaged(reason);
        kept.phase = Phase::Resting;
    }

    fn on_refused(&mut self, error: klamm_client::Error) -> Result<(), Error> {
        if let ClientError::OffsetOutOfRange { partition, .. } | ClientError::LogTruncated { partition, .. } =
            error.kind()
            && let Some(task) = self.reader_of(partition)
        {
            self.rebuild(task, format_args!("{partition} no longer holds what the store was made from"));
            return Ok(());
        }
        match error.into() {
            Trouble::Fatal(error) => return Err(error.within("cannot read a changelog")),
            Trouble::Passing(cause) | Trouble::Overtaken(cause) => self.shared.warn(cause),
        }
        Ok(())
    }

    fn reader_of(&self, partition: &TopicPartition) -> Option<TaskId> {
        let reads = |kept: &&Kept| kept.slot.status.lock().logs.iter().any(|log| log.partition == *partition);
        self.followed().find(reads).map(|kept| kept.slot.id)
    }
}

/// Changes gather in memory while more is to come, so that a key which changed often is written once.
fn replay(slot: &Slot, records: &[ConsumedRecord], progress: &[Progress], cap: usize) -> Result<u64, Error> {
    let (mut content, mut logs, mut count) = (slot.content.lock(), slot.status.lock().logs.clone(), 0);
    for (((_, store), log), progress) in content.stores.iter_mut().zip(&mut logs).zip(progress) {
        let own = |record: &&ConsumedRecord| {
            record.partition.index == log.partition.index && record.partition.topic == log.partition.topic
        };
        for record in records.iter().filter(own) {
            store.replay(record)?;
            count += 1;
        }
        log.offset = progress.position.as_ref().map_or(log.offset, |position| position.offset);
        if !progress.has_lag() || store.uncommitted_bytes() >= cap {
            commit(store, log)?;
        }
    }
    slot.status.lock().logs = logs;
    Ok(count)
}

fn commit(store: &mut Store, log: &Log) -> Result<(), Error> {
    let is_there = store.checkpoint().is_some_and(|checkpoint| checkpoint.offsets == [log.offset]);
    if is_there { Ok(()) } else { store.commit(log.topic, vec![log.offset]) }
}
