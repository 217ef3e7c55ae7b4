//! The causes of what happens to a Streams instance.

use klamm_events::{InstanceState, StreamsEvent};

use super::{Causes, Failure, Inquiry};
use crate::story::clue::Clue;
use crate::story::memory::About;
use crate::story::streams::fate;

impl Inquiry<'_> {
    pub(super) fn of_streams(&self, client: &str, event: &StreamsEvent) -> Vec<Clue> {
        let group = self.scene.instances.get(client).map_or("", |instance| &instance.application);
        let failure = |reason| self.of_failure(&Failure { group: Some(group), ..Failure::new(client, reason) });
        match event {
            StreamsEvent::InstanceChanged { state: InstanceState::Failed(reason), .. } => failure(reason),
            StreamsEvent::CommitAborted { reason, .. } => failure(reason).or_else(|| self.expulsion(group, client)),
            StreamsEvent::TasksAssigned { .. } => self.recall(About::Rebalance(group)),
            StreamsEvent::TaskRestored { task, .. } => {
                let task = task.to_string();
                let since = self.memory.time_of(About::Restored(client, &task));
                let losses = [About::Deed("wipe", client), About::Rebuilt(client, &task)];
                Vec::from_iter(losses.into_iter().filter_map(|loss| self.memory.recall_since(loss, since)))
                    .and(self.recall(About::Tasks(client)))
            }
            StreamsEvent::GlobalStoreLoaded { .. } => self.recall(About::Deed("start", client)),
            _ => fate(event).map(|(_, why)| self.stated(why, &[])).unwrap_or_default(),
        }
    }
}
