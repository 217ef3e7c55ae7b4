//! The flows of a lab's mirror, and the topics that are copies.
//!
//! How far a mirror has come is its own word. Where the source ends is not, so a dead mirror's lag is seen to grow.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{Event, MirrorEvent, MirrorView, View};
use klamm_lab::internal::{MirrorReport, ProcessState};
use klamm_mirror::Flow;
use klamm_wire::TopicPartition;

use super::faults::Faults;
use super::nodes::life;
use super::{badge, qualified, table, unqualified};
use crate::protocol::{Badge, Checkpoint, Life, Mirror, MirrorPair, Partition, Scene, Table, Tone};
use crate::shot::{Shot, client_id};

/// Finding a new topic and creating its copy takes less.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_CHECKPOINTS: usize = 200;

#[derive(Default)]
pub struct Mirrors {
    /// By the ids of originals that are not copied to their end: where that was, and since when.
    awaited: BTreeMap<String, (i64, Duration)>,
    /// By flow.
    stuck: BTreeMap<String, BTreeSet<TopicPartition>>,
}

impl Mirrors {
    /// Also marks the scene's copies.
    pub fn fill(&mut self, shot: &Shot<'_>, faults: &Faults, scene: &mut Scene, last: &Table<Mirror>) {
        let Some(config) = shot.cluster.mirror_config() else { return };
        self.follow(shot);
        let (awaited, mut mirrors, mut originals) = (std::mem::take(&mut self.awaited), Vec::new(), BTreeMap::new());
        for (flow, report) in config.flows().iter().zip(shot.cluster.mirror_reports()) {
            let is_copied =
                |id: &&String| matches!(unqualified(id), (Some(at), name) if at == flow.source() && flow.copies(name));
            let copy = |id: &String| qualified(Some(flow.target()), &flow.remote_name(unqualified(id).1));
            let copies = BTreeMap::from_iter(scene.topics.keys().filter(is_copied).map(|id| (id.clone(), copy(id))));
            let view = shot.views.iter().find_map(|(_, view)| match view {
                View::Mirror(view) if *view.flow == *flow.name() => Some(view),
                _ => None,
            });
            let last = last.get(flow.name()).map(|last| &**last);
            let pairs = pairs(scene, flow, &copies, view, last);
            let is_behind = self.await_ends(&awaited, &pairs, shot.moment.at);
            let (machine, lag) = (client_id(&report.flow.client()), lag_of(&pairs));
            let checkpoints = view.map(checkpoints).filter(|known| !known.is_empty());
            mirrors.push(Mirror {
                id: flow.name().to_owned(),
                source: flow.source().to_owned(),
                target: flow.target().to_owned(),
                life: life(&report.process),
                state: self.state(scene, &report, view, lag, is_behind),
                badges: faults.badges(&machine).to_vec(),
                machine,
                reads_committed: flow.reads_committed(),
                trouble: view.and_then(|view| view.trouble.clone()),
                lag,
                pairs,
                checkpoints: checkpoints.or_else(|| last.map(|last| last.checkpoints.clone())).unwrap_or_default(),
            });
            originals.extend(copies.into_iter().map(|(original, copy)| (copy, original)));
        }
        scene.mirrors = table(last, mirrors, |mirror| &mirror.id);
        mark_copies(scene, originals);
    }

    fn follow(&mut self, shot: &Shot<'_>) {
        for happening in shot.happenings {
            let Event::Mirror(event) = &happening.event else { continue };
            let stuck = self.stuck.entry(event.flow().to_owned()).or_default();
            match event {
                MirrorEvent::FlowStarted { .. } => stuck.clear(),
                MirrorEvent::CopyStuck { partition, .. } => drop(stuck.insert(partition.clone())),
                MirrorEvent::CopyUnstuck { partition, .. } => drop(stuck.remove(partition)),
                MirrorEvent::SourceDeleted { topic, .. } => stuck.retain(|partition| partition.topic != *topic),
                _ => {}
            }
        }
    }

    /// Says whether a record has waited too long for its copy.
    fn await_ends(&mut self, before: &BTreeMap<String, (i64, Duration)>, pairs: &[MirrorPair], now: Duration) -> bool {
        let mut is_behind = false;
        for pair in pairs.iter().filter(|pair| pair.lag > 0 && !pair.is_internal) {
            let mark = before.get(&pair.original).copied().filter(|(end, _)| pair.copied < *end);
            let (end, since) = mark.unwrap_or((pair.end, now));
            self.awaited.insert(pair.original.clone(), (end, since));
            is_behind |= since + PATIENCE <= now;
        }
        is_behind
    }

    fn state(
        &self,
        scene: &Scene,
        report: &MirrorReport,
        view: Option<&MirrorView>,
        lag: i64,
        is_behind: bool,
    ) -> Badge {
        let is_cut = scene.wans.values().any(|wan| wan.is_cut_forth || wan.is_cut_back);
        let has_source = scene.regions.get(&report.flow.source).is_some_and(|region| region.life == Life::Running);
        let (label, tone, meaning) = match (&report.process, view) {
            (ProcessState::Failed(cause), _) => {
                return badge("failed", Tone::Bad, format!("It has given up: {cause}."));
            }
            (ProcessState::Killed | ProcessState::PoweredOff | ProcessState::Wiped, _) => {
                ("killed", Tone::Bad, "Nothing is copied. Its next process copies again what it had not saved.")
            }
            (ProcessState::Stopped, _) => ("stopped", Tone::Warning, "Nothing is copied until it is started."),
            (ProcessState::Paused, _) => ("paused", Tone::Bad, "Its process is frozen, and nothing is copied."),
            (ProcessState::Stopping, _) => ("stopping", Tone::Plain, "It saves its positions before it ends."),
            // It finds these out for itself only when a request times out.
            _ if is_cut => ("cut off", Tone::Warning, "The link between the regions is cut. It keeps trying."),
            _ if !has_source => ("stalled", Tone::Warning, "No node of its source runs. It keeps trying."),
            (_, Some(MirrorView { trouble: Some(trouble), flow, .. })) => {
                let is_stuck = self.stuck.get(&**flow).is_some_and(|stuck| !stuck.is_empty());
                let (label, tone) = if is_stuck { ("stuck", Tone::Bad) } else { ("retrying", Tone::Warning) };
                return badge(label, tone, format!("It {trouble}."));
            }
            _ if is_behind => {
                ("behind", Tone::Warning, "Records have waited for seconds. A failover now would leave them behind.")
            }
            (_, None) => ("starting", Tone::Plain, "It reads its saved positions from the target."),
            _ if lag > 0 => ("copying", Tone::Good, "The newest records are on their way."),
            _ => ("caught up", Tone::Good, "The target has every record that the mirror may read."),
        };
        badge(label, tone, meaning)
    }
}

/// `copies` has the ids of the copied topics, each with that of its copy.
fn pairs(
    scene: &Scene,
    flow: &Flow,
    copies: &BTreeMap<String, String>,
    view: Option<&MirrorView>,
    last: Option<&Mirror>,
) -> Vec<MirrorPair> {
    let known = last.iter().flat_map(|last| &last.pairs);
    let mut marks = BTreeMap::from_iter(known.map(|it| (it.original.clone(), [it.position, it.copied, it.saved])));
    marks.extend(
        view.iter().flat_map(|view| &view.partitions).map(|it| {
            (qualified(Some(flow.source()), &it.source.to_string()), [it.position.0, it.copied.0, it.saved.0])
        }),
    );
    let pair = |partition: &Partition| {
        let copy = format!("{}-{}", copies.get(&partition.topic)?, partition.index);
        let log = partition.leading().or_else(|| partition.replicas.iter().max_by_key(|it| it.high_watermark))?;
        let [position, copied, saved] = marks.get(&partition.id).copied().unwrap_or([log.start; 3]);
        let end = if flow.reads_committed() { log.last_stable } else { log.high_watermark };
        let (original, is_internal, lag) = (partition.id.clone(), partition.is_internal, (end - copied).max(0));
        Some(MirrorPair { original, copy, is_internal, position, copied, saved, end, lag })
    };
    let mut partitions = Vec::from_iter(scene.partitions.values().filter(|it| copies.contains_key(&it.topic)));
    partitions.sort_by_key(|partition| (&partition.topic, partition.index));
    partitions.into_iter().filter_map(|partition| pair(partition)).collect()
}

fn lag_of(pairs: &[MirrorPair]) -> i64 {
    pairs.iter().filter(|pair| !pair.is_internal).map(|pair| pair.lag).sum()
}

fn checkpoints(view: &MirrorView) -> Vec<Checkpoint> {
    let shown = view.checkpoints.iter().take(MOST_CHECKPOINTS).map(|it| Checkpoint {
        group: it.group.clone(),
        copy: qualified(Some(&view.target), &it.partition.to_string()),
        upstream: it.upstream.0,
        downstream: it.downstream.0,
    });
    shown.collect()
}

/// `originals` are by the ids of their copies.
fn mark_copies(scene: &mut Scene, mut originals: BTreeMap<String, String>) {
    for topic in scene.topics.values_mut() {
        let original = originals.remove(&topic.id);
        if topic.copy_of != original {
            Arc::make_mut(topic).copy_of = original;
        }
    }
}
