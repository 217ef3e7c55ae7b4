//! Committing a thread's work: first its records, then its offsets, and only then its stores.

use std::collections::BTreeMap;

use klamm_client::{ErrorCode, Position, TopicPartition};
use klamm_events::StreamsEvent;
use klamm_host::Instant;

use super::{Active, Worker};
use crate::runtime::keeper::ends_note;
use crate::runtime::trouble::{Streak, Trouble};
use crate::topology::TopicKind;

type Positions = BTreeMap<TopicPartition, Position>;

impl Worker {
    pub(super) async fn commit(&mut self) -> Result<(), Trouble> {
        self.commit_at = Instant::NEVER;
        if !self.running.iter().any(|active| active.is_dirty) {
            return Ok(());
        }
        self.work(|active| active.is_dirty, Active::flush).await?;
        let ends = self.output.flush().await?;
        let (mut positions, mut logs) = (Positions::new(), BTreeMap::new());
        for active in self.running.iter_mut().filter(|active| active.is_dirty) {
            let mut reached = active.logs();
            reached.iter_mut().for_each(|log| log.offset = *ends.get(&log.partition).unwrap_or(&log.offset));
            let (note, before) = (active.notes.concat() + &ends_note(&reached), positions.len());
            for feed in &active.feeds {
                let position = feed.next.clone().or_else(|| self.consumer.progress(&feed.partition).position);
                positions.extend(position.map(|it| (feed.partition.clone(), it.with_metadata(&note))));
            }
            // It is by their offsets that the group fences a zombie's writes, so a task never commits without one.
            if positions.len() == before {
                let partition = active.feeds[0].partition.clone();
                let position = self.consumer.position(&partition).await?;
                positions.insert(partition, position.with_metadata(note));
            }
            logs.insert(active.id(), reached);
        }
        let committed = match self.shared.is_exactly_once() {
            true => self.output.commit(&positions, &self.consumer.group_metadata()?).await,
            false => self.consumer.commit_positions(positions.clone()).await,
        };
        if committed.as_ref().is_err_and(|error| error.code() == Some(ErrorCode::UnknownMemberId)) {
            // The join tells the consumer of its loss sooner than the next heartbeat.
            self.consumer.enforce_rebalance();
        }
        committed?;
        self.on_committed(&positions);
        let tasks = logs.keys().copied().collect();
        self.shared.report(|instance| StreamsEvent::TasksCommitted { instance, tasks });
        if logs.values().all(Vec::is_empty) {
            self.running.iter_mut().for_each(|active| active.is_dirty = false);
            return Ok(());
        }
        self.work(|active| active.is_dirty, move |active, task, _| active.commit_stores(task, &logs[&active.id()]))
            .await
    }

    fn on_committed(&mut self, positions: &Positions) {
        self.streak = Streak::default();
        self.shared.metrics.lock().commits += 1;
        for active in &mut self.running {
            let mut owned = self.owned.get_mut(&active.id());
            for feed in &mut active.feeds {
                let Some(position) = positions.get(&feed.partition) else { continue };
                feed.committed = Some(position.offset);
                if let Some(owned) = &mut owned {
                    owned.committed.insert(feed.partition.clone(), position.offset);
                }
            }
        }
        let plan = &self.shared.plan;
        let is_repartition = |partition: &TopicPartition| {
            let mut topics = plan.graph().topics.iter().zip(&plan.names);
            topics.any(|(topic, name)| topic.kind != TopicKind::External && *name == partition.topic)
        };
        let consumed: Vec<_> = positions.iter().filter(|(partition, _)| is_repartition(partition)).collect();
        if !consumed.is_empty() {
            self.shared.consumed.update(|all| all.extend(consumed.iter().map(|&(at, it)| (at.clone(), it.offset))));
        }
    }
}
