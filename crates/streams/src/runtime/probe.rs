//! How an instance stands, for the lab. A store's rows are read again only after it has changed.

use std::sync::Arc;

use klamm_events::{Probe, RowView, StoreView, StreamsView, TaskCounts, TaskView, View};

use super::slot::Slot;
use super::{Metrics, Shared};
use crate::store::Store;
use crate::topology::StoreSpec;
use crate::windows::window_view;

/// Of a windowed store, so many rows are looked through for the newest.
const ROWS_SEARCHED: usize = 5000;

#[derive(Clone, Default)]
pub(super) struct Shown {
    version: Option<u64>,
    rows: Arc<[RowView]>,
    has_more: bool,
}

impl Shown {
    fn refresh(&mut self, spec: &StoreSpec, store: &Store) {
        if self.version.replace(store.version()) == Some(store.version()) {
            return;
        }
        let is_windowed = spec.layout.retention_ms().is_some();
        let limit = if is_windowed { ROWS_SEARCHED } else { StoreView::ROWS + 1 };
        let mut entries: Vec<_> = store.all().map_while(Result::ok).take(limit).collect();
        self.has_more = entries.len() > StoreView::ROWS;
        if is_windowed {
            entries.sort_by_key(|entry| entry.key().time());
            entries.drain(..entries.len().saturating_sub(StoreView::ROWS));
        }
        let rows = entries.iter().take(StoreView::ROWS).map(|entry| RowView {
            key: spec.key.show(entry.key().bytes()),
            value: spec.value.show(&entry.row.value),
            timestamp: entry.row.timestamp,
            window: window_view(spec, entry.key()),
        });
        self.rows = rows.collect();
    }
}

impl Probe for Shared {
    fn views(&self) -> Vec<View> {
        let Metrics { processed, dropped, late, poisoned, dead_letters, misplaced, restored, .. } =
            *self.metrics.lock();
        let slots: Vec<_> = self.slots.lock().values().cloned().collect();
        vec![View::Streams(StreamsView {
            application: self.settings.application_id.as_str().into(),
            instance: self.name.clone(),
            state: self.standing.read(|standing| standing.state.clone()),
            is_exactly_once: self.is_exactly_once(),
            topology: self.topology_view.clone(),
            tasks: slots.iter().filter_map(|slot| self.task_view(slot)).collect(),
            global_stores: self.global_views(),
            counts: TaskCounts { processed, dropped, late, poisoned, dead_letters, misplaced },
            restored,
        })]
    }
}

impl Shared {
    fn task_view(&self, slot: &Slot) -> Option<TaskView> {
        let (content, mut status) = (slot.content.lock(), slot.status.lock());
        let (role, task) = (status.role?, content.task.as_ref());
        let stores = status.logs.iter_mut().map(|log| {
            let spec = &self.plan.graph().stores[log.store.0];
            content.store(log.store).into_iter().for_each(|store| log.shown.refresh(spec, store));
            StoreView {
                name: spec.name.as_str().into(),
                changelog: log.partition.topic.clone(),
                offset: log.offset,
                end: log.end,
                rows: log.shown.rows.clone(),
                has_more_rows: log.shown.has_more,
            }
        });
        let stores = stores.collect();
        let inputs = task.into_iter().flat_map(|task| &task.inputs);
        Some(TaskView {
            id: slot.id,
            thread: status.thread + 1,
            role,
            stream_time: task.and_then(|task| task.state.stream_time),
            inputs: inputs.map(|it| (it.partition.clone(), it.done.as_ref().map(|done| done.offset))).collect(),
            stores,
            counts: task.map(|task| task.state.counts).unwrap_or_default(),
        })
    }

    fn global_views(&self) -> Vec<StoreView> {
        let mut copies = self.globals.copies.lock();
        let views = copies.iter_mut().filter_map(|(&id, copy)| {
            let spec = &self.plan.graph().stores[id.0];
            copy.shown.refresh(spec, self.plan.globals[id.0].read().as_ref()?);
            Some(StoreView {
                name: spec.name.as_str().into(),
                changelog: self.plan.changelog(id).clone(),
                offset: copy.offset,
                end: Some(copy.end),
                rows: copy.shown.rows.clone(),
                has_more_rows: copy.shown.has_more,
            })
        });
        views.collect()
    }
}
