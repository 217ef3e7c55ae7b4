//! Looking up where a task's changelogs start and end.
//!
//! The end is the high watermark, not the last stable offset: a committed transaction may still await its marker. A
//! deposed leader can name an end that is too low, so each commit notes the ends that it has reached.

use std::fmt::Write;

use futures_util::future::{try_join, try_join_all};
use klamm_client::{Admin, Offset, OffsetSpec, TopicId, TopicPartition};
use klamm_events::TaskId;

use super::{Keeper, Order, Phase};
use crate::Error;
use crate::runtime::Shared;
use crate::runtime::slot::Log;
use crate::runtime::trouble::Trouble;

/// The offsets that one partition holds.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct Extent {
    pub partition: TopicPartition,
    pub topic: TopicId,
    pub start: Offset,
    pub end: Offset,
}

/// To be added to a task's note: ` @TAG=END` for each changelog.
pub(in crate::runtime) fn ends_note(logs: &[Log]) -> String {
    logs.iter().fold(String::new(), |mut note, log| {
        let _ = write!(note, " {}{}", tag(log.topic), log.offset);
        note
    })
}

fn tag(topic: TopicId) -> String {
    format!("@{:x}=", topic.0 as u64 >> 16)
}

fn noted_end(notes: &[String], topic: TopicId) -> Option<Offset> {
    let (words, tag) = (notes.iter().flat_map(|note| note.split(' ')), tag(topic));
    words.filter_map(|word| word.strip_prefix(&tag)?.parse().ok()).max().map(Offset)
}

impl Keeper {
    pub(super) fn survey(&mut self, task: TaskId) {
        self.surveys += 1;
        let (shared, admin, number) = (self.shared.clone(), self.admin.clone(), self.surveys);
        let notes = self.kept(task).claims.iter().flat_map(|claim| claim.notes.clone()).collect();
        let _task = self.shared.host.spawn(async move {
            let extents = survey(&shared, admin, task, notes).await;
            shared.order(Order::Surveyed(task, number, extents));
        });
        self.kept(task).phase = Phase::Surveying { number, _task };
    }
}

async fn survey(shared: &Shared, mut admin: Admin, task: TaskId, notes: Vec<String>) -> Result<Vec<Extent>, Error> {
    let stores = shared.subtopology(task).into_iter().flat_map(|part| &part.stores);
    let partitions: Vec<_> =
        stores.map(|&store| TopicPartition::new(shared.plan.changelog(store).clone(), task.partition)).collect();
    let (deadline, mut has_warned) = (shared.host.now() + shared.settings.task_timeout, false);
    loop {
        let doing = format!("find the changelogs of task {task}");
        let extents = shared.persist(doing, || look_up(&admin, &partitions)).await?;
        let short = extents.iter().find_map(|it| Some((it, noted_end(&notes, it.topic).filter(|end| *end > it.end)?)));
        let Some((Extent { partition, end, .. }, noted)) = short else { return Ok(extents) };
        let shortfall = format!("{partition} ends at {end}, but task {task} has committed it up to {noted}");
        if shared.host.now() >= deadline {
            shared.warn(format_args!("{shortfall}; the changelog has lost records, and the task goes on without them"));
            return Ok(extents);
        }
        if !std::mem::replace(&mut has_warned, true) {
            shared.warn(format_args!("{shortfall}; the task waits for a leader that has them"));
        }
        shared.host.sleep(shared.settings.clients.admin.retry_backoff_max).await;
        // A new client may ask another broker.
        admin = shared.new_admin();
    }
}

async fn look_up(admin: &Admin, partitions: &[TopicPartition]) -> Result<Vec<Extent>, Trouble> {
    let list = |spec| admin.list_offsets(partitions.to_vec(), spec);
    let topics = try_join_all(partitions.iter().map(|partition| admin.describe_topic(&partition.topic)));
    let (topics, (starts, ends)) =
        try_join(topics, try_join(list(OffsetSpec::Earliest), list(OffsetSpec::Latest))).await?;
    let extents = partitions.iter().zip(topics).map(|(partition, topic)| {
        let (start, end) = (starts.get(partition)?.offset, ends.get(partition)?.offset);
        Some(Extent { partition: partition.clone(), topic: topic.id, start: start.min(end), end })
    });
    extents.collect::<Option<_>>().ok_or_else(|| Trouble::Passing("a leader named no offset".to_owned()))
}
