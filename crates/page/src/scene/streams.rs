//! Streams applications: their topologies, the tasks of their instances, and what their stores hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_events::{InstanceState, RowView, StoreView, StreamNodeView, StreamsView, TaskCounts, TaskRole, TaskView};
use klamm_wire::Timestamp;

use super::sight::Sight;
use super::{badge, table};
use crate::protocol::{Application, Badge, Client, Duty, Instance, Life, Operation, RecordCounts, Scene, StateStore};
use crate::protocol::{StoreRow, StreamTask, Table, TimeWindow, Tone, WindowPhase};
use crate::shot::client_id;

/// Of a key or a value.
const LONGEST_TEXT_BYTES: usize = 200;

/// What each store's rows were last made from, by its id, so that a store at rest costs a frame nothing.
#[derive(Default)]
pub struct Stores(BTreeMap<String, (Arc<[RowView]>, Option<Timestamp>)>);

impl Stores {
    /// Needs the scene's clients.
    pub fn fill(&mut self, sight: &Sight<'_>, scene: &mut Scene, last: &Scene) {
        let known = std::mem::take(&mut self.0);
        let mut instances = Vec::new();
        for (name, view) in &sight.streams {
            let Some(client) = scene.clients.get(&client_id(name)) else { continue };
            let mut keep = |owner: &str, store: &StoreView, stream_time: Option<Timestamp>| {
                let id = format!("{} {owner} {}", client.id, store.name);
                let time = stream_time.filter(|_| store.rows.iter().any(|row| row.window.is_some()));
                let is_same = known.get(&id).is_some_and(|was| Arc::ptr_eq(&was.0, &store.rows) && was.1 == time);
                let shown = match last.stores.get(&id) {
                    Some(shown) if is_same => Arc::clone(shown),
                    shown => state_store(&id, store, time, shown),
                };
                scene.stores.insert(id.clone(), shown);
                self.0.insert(id.clone(), (Arc::clone(&store.rows), time));
                id
            };
            let tasks = view.tasks.iter().map(|it| {
                task(it, it.stores.iter().map(|store| keep(&it.id.to_string(), store, it.stream_time)).collect())
            });
            let mut tasks = Vec::from_iter(tasks);
            tasks
                .sort_by_key(|task| (task.duty == Duty::Standby, task.subtopology, task.name.len(), task.name.clone()));
            instances.push(Instance {
                id: client.id.clone(),
                application: view.application.to_string(),
                state: state(client, Some(&view.state)),
                tasks,
                global_stores: view.global_stores.iter().map(|store| keep("global", store, None)).collect(),
                counts: counts(&view.counts),
                restored: view.restored,
            });
        }
        let absent = last.instances.values().filter(|was| !instances.iter().any(|it| it.id == was.id));
        let absent = Vec::from_iter(absent.filter_map(|was| Some(dead(was, scene.clients.get(&was.id)?, &instances))));
        instances.extend(absent);
        scene.applications = applications(sight, &instances, &last.applications);
        scene.instances = table(&last.instances, instances, |instance| &instance.id);
    }
}

/// One that has only dead instances stays as it was last seen.
fn applications(sight: &Sight<'_>, instances: &[Instance], last: &Table<Application>) -> Table<Application> {
    let application = |id: &str| match sight.streams.values().find(|view| *view.application == *id) {
        Some(view) => Some(application(sight, view)),
        None => last.get(id).map(|was| Application::clone(was)),
    };
    let ids = BTreeSet::from_iter(instances.iter().map(|instance| instance.application.as_str()));
    table(last, ids.into_iter().filter_map(application), |application| &application.id)
}

fn application(sight: &Sight<'_>, view: &StreamsView) -> Application {
    let (label, meaning) = match view.is_exactly_once {
        true => ("exactly once", "Its results, its changelogs and its offsets are committed in one transaction."),
        false => {
            ("at least once", "After a crash it processes again what it had not committed, which may count twice.")
        }
    };
    let operation = |node: &StreamNodeView| Operation {
        name: node.name.clone(),
        parents: node.parents.clone(),
        reads: node.reads.iter().map(ToString::to_string).collect(),
        writes: node.writes.as_ref().map(ToString::to_string),
        stores: node.stores.clone(),
    };
    Application {
        id: view.application.to_string(),
        name: view.application.to_string(),
        cluster: sight.name(),
        guarantee: badge(label, Tone::Plain, meaning),
        subtopologies: view.topology.iter().map(|part| part.nodes.iter().map(operation).collect()).collect(),
    }
}

/// It keeps the tasks that nobody has taken over, since their records wait.
fn dead(was: &Instance, client: &Client, living: &[Instance]) -> Instance {
    let peers = || living.iter().filter(|peer| peer.application == was.application).flat_map(|peer| &peer.tasks);
    let is_orphan = |task: &&StreamTask| {
        task.duty != Duty::Standby && !peers().any(|other| other.name == task.name && other.duty != Duty::Standby)
    };
    let orphan = |task: &StreamTask| StreamTask { duty: Duty::Orphaned, stores: Vec::new(), ..task.clone() };
    Instance {
        state: state(client, None),
        tasks: was.tasks.iter().filter(is_orphan).map(orphan).collect(),
        global_stores: Vec::new(),
        ..was.clone()
    }
}

fn state(client: &Client, state: Option<&InstanceState>) -> Badge {
    if let Some(ailment) = client.badges.first().filter(|_| client.life != Life::Running) {
        return ailment.clone();
    }
    let (label, tone, meaning) = match state {
        None if client.life == Life::Down => ("down", Tone::Bad, "Its process has ended."),
        None | Some(InstanceState::Starting) => ("starting", Tone::Plain, "It checks its topics, and joins its group."),
        Some(InstanceState::Rebalancing) => ("rebalancing", Tone::Warning, "Tasks are being dealt out, or restored."),
        Some(InstanceState::Running) => ("running", Tone::Good, "Its active tasks process their records."),
        Some(InstanceState::Stopping) => ("stopping", Tone::Warning, "It commits its work before it closes."),
        Some(InstanceState::Stopped) => ("stopped", Tone::Plain, "It has closed in an orderly way."),
        Some(InstanceState::Failed(cause)) => return badge("failed", Tone::Bad, format!("It has given up: {cause}.")),
    };
    badge(label, tone, meaning)
}

fn task(view: &TaskView, stores: Vec<String>) -> StreamTask {
    let add = |(read, all): (i64, i64), it: &StoreView| Some((read + it.offset.0, all + it.end?.max(it.offset).0));
    StreamTask {
        name: view.id.to_string(),
        subtopology: view.id.subtopology,
        duty: match view.role {
            TaskRole::Active => Duty::Active,
            TaskRole::Restoring => Duty::Restoring,
            TaskRole::Standby => Duty::Standby,
        },
        stream_time: view.stream_time.map(|time| time.0),
        inputs: view.inputs.iter().map(|(partition, next)| (partition.to_string(), next.map(|it| it.0))).collect(),
        progress: view.stores.iter().try_fold((0, 0), add).filter(|_| view.role != TaskRole::Active),
        stores,
    }
}

fn counts(counts: &TaskCounts) -> RecordCounts {
    let TaskCounts { processed, dropped, late, poisoned, dead_letters, misplaced, .. } = *counts;
    RecordCounts { processed, dropped, late, skipped: poisoned.saturating_sub(dead_letters), dead_letters, misplaced }
}

fn state_store(id: &str, view: &StoreView, time: Option<Timestamp>, last: Option<&Arc<StateStore>>) -> Arc<StateStore> {
    let known = BTreeSet::from_iter(last.iter().flat_map(|last| last.rows.iter().cloned()));
    let shared = |row: StoreRow| known.get(&row).cloned().unwrap_or_else(|| Arc::new(row));
    let store = StateStore {
        id: id.to_owned(),
        name: view.name.to_string(),
        changelog: view.changelog.to_string(),
        rows: view.rows.iter().map(|it| shared(row(it, time))).collect(),
        has_more_rows: view.has_more_rows,
    };
    last.filter(|last| ***last == store).cloned().unwrap_or_else(|| Arc::new(store))
}

fn row(view: &RowView, stream_time: Option<Timestamp>) -> StoreRow {
    let clipped = |text: &str| match text.floor_char_boundary(LONGEST_TEXT_BYTES) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    };
    let window = view.window.map(|window| TimeWindow {
        start: window.start.0,
        end: window.end.0,
        closes_at: window.closes_at.0,
        phase: stream_time.map(|now| match now {
            _ if now >= window.closes_at => WindowPhase::Closed,
            _ if now >= window.grace_at => WindowPhase::Grace,
            _ => WindowPhase::Open,
        }),
    });
    StoreRow { key: clipped(&view.key), value: clipped(&view.value), timestamp: view.timestamp.0, window }
}
