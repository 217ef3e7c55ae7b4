//! Every frame of a run, as keyframes and the changes between them. Beyond its bytes it forgets the oldest.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use klamm_lab::internal::Stamp;

use crate::protocol::{Changes, Scene, StoreRow};
use crate::shot::Moment;

/// A keyframe follows so many frames or changed things, which bounds the work of restoring a frame.
const FRAMES_PER_REEL: usize = 256;
const CHANGES_PER_REEL: usize = 4000;
/// Estimates, with the allocator's own share.
const TABLE_ENTRY_BYTES: usize = 96;
const THING_BYTES: usize = 640;
const PART_BYTES: usize = 176;

/// Where in the run a frame was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slate {
    pub stamp: Stamp,
    pub trace_hash: u64,
    /// How many of the script's inputs came before it.
    pub inputs: usize,
    /// Something other than the passing of time called for it.
    pub has_news: bool,
}

pub struct Film {
    /// Never empty, and neither is any of them.
    reels: VecDeque<Reel>,
    latest: Arc<Scene>,
    bytes: usize,
    most_bytes: usize,
}

struct Reel {
    first: u64,
    key: Arc<Scene>,
    slates: Vec<Slate>,
    /// What leads to each frame after the first.
    changes: Vec<Changes>,
    changed_things: usize,
    bytes: usize,
}

impl Reel {
    fn new(first: u64, slate: Slate, key: Arc<Scene>) -> Self {
        let bytes = Changes::between(&Scene::default(), &key).count() * TABLE_ENTRY_BYTES + size_of::<Self>();
        Self { first, key, slates: vec![slate], changes: Vec::new(), changed_things: 0, bytes }
    }
}

impl Film {
    pub fn new(slate: Slate, scene: Scene, most_bytes: usize) -> Self {
        let latest = Arc::new(scene);
        let reel = Reel::new(0, slate, Arc::clone(&latest));
        Self { bytes: reel.bytes, reels: VecDeque::from([reel]), latest, most_bytes }
    }

    /// Says whether old frames were forgotten to make room.
    pub fn push(&mut self, slate: Slate, scene: Scene) -> bool {
        let (frame, changes) = (self.last().frame + 1, Changes::between(&self.latest, &scene));
        if changes.count() > 0 {
            self.latest = Arc::new(scene);
        }
        let reel = self.reels.back_mut().expect("a film has a frame");
        let bytes = bytes_of(&changes);
        // Only whole reels are forgotten, so none may be most of the film.
        let is_full = reel.slates.len() >= FRAMES_PER_REEL
            || reel.changed_things >= CHANGES_PER_REEL
            || reel.bytes > self.most_bytes / 4;
        if is_full {
            let mut reel = Reel::new(frame, slate, Arc::clone(&self.latest));
            reel.bytes += bytes;
            self.bytes += reel.bytes;
            self.reels.push_back(reel);
        } else {
            reel.changed_things += changes.count();
            reel.bytes += bytes;
            self.bytes += bytes;
            reel.slates.push(slate);
            reel.changes.push(changes);
        }
        self.limit(self.most_bytes)
    }

    /// Says whether old frames were forgotten.
    pub fn limit(&mut self, most_bytes: usize) -> bool {
        self.most_bytes = most_bytes;
        let reels = self.reels.len();
        while self.bytes > self.most_bytes && self.reels.len() > 1 {
            self.bytes -= self.reels.pop_front().map_or(0, |reel| reel.bytes);
        }
        self.reels.len() < reels
    }

    pub fn latest(&self) -> &Arc<Scene> {
        &self.latest
    }

    /// The oldest that is remembered.
    pub fn first(&self) -> Moment {
        self.moment(0)
    }

    pub fn last(&self) -> Moment {
        self.moment(u64::MAX)
    }

    /// Here and below, a frame that the film lacks stands for the nearest that it has.
    pub fn moment(&self, frame: u64) -> Moment {
        let (reel, index) = self.find(frame);
        Moment { frame: reel.first + index as u64, at: reel.slates[index].stamp.time() }
    }

    pub fn slate(&self, frame: u64) -> Slate {
        let (reel, index) = self.find(frame);
        reel.slates[index]
    }

    pub fn scene(&self, frame: u64) -> Arc<Scene> {
        if frame >= self.last().frame {
            return Arc::clone(&self.latest);
        }
        let (reel, index) = self.find(frame);
        let mut scene = Scene::clone(&reel.key);
        reel.changes[..index].iter().for_each(|changes| changes.apply_to(&mut scene));
        Arc::new(scene)
    }

    /// A time, with the last frame at or before it.
    pub fn at(&self, time: Duration) -> Moment {
        let is_past = |slate: &Slate| slate.stamp.time() <= time;
        let Some(reel) = self.reels.partition_point(|reel| is_past(&reel.slates[0])).checked_sub(1) else {
            return self.first();
        };
        let reel = &self.reels[reel];
        Moment { frame: reel.first + reel.slates.partition_point(is_past) as u64 - 1, at: time }
    }

    fn find(&self, frame: u64) -> (&Reel, usize) {
        let reel = &self.reels[self.reels.partition_point(|reel| reel.first <= frame).saturating_sub(1)];
        (reel, frame.saturating_sub(reel.first).min(reel.slates.len() as u64 - 1) as usize)
    }
}

fn bytes_of(changes: &Changes) -> usize {
    let replicas = || changes.partitions.set.iter().flat_map(|partition| &partition.replicas);
    let segments: usize = replicas().map(|replica| size_of_val(replica.segments.as_slice())).sum();
    let in_groups: usize = changes.groups.set.iter().map(|group| group.members.len() + group.bookmarks.len()).sum();
    let causes: usize = changes.notices.set.iter().map(|notice| notice.causes.len()).sum();
    let tasks = changes.instances.set.iter().flat_map(|instance| &instance.tasks);
    let in_tasks: usize = tasks.map(|task| 1 + task.inputs.len() + task.stores.len()).sum();
    let operations: usize = changes.applications.set.iter().flat_map(|it| &it.subtopologies).map(Vec::len).sum();
    let rows: usize = changes.stores.set.iter().flat_map(|store| &store.rows).map(bytes_of_row).sum();
    let in_mirrors: usize = changes.mirrors.set.iter().map(|it| it.pairs.len() + it.checkpoints.len()).sum();
    let in_failovers: usize = changes.failovers.set.iter().map(|it| it.figures.len() + it.records.len()).sum();
    let parts = replicas().count() + in_mirrors + in_failovers + in_groups + causes + in_tasks + 2 * operations;
    size_of::<(Slate, Changes)>() + changes.count() * THING_BYTES + parts * PART_BYTES + segments + rows
}

/// A row that an earlier frame shares has been counted there.
fn bytes_of_row(row: &Arc<StoreRow>) -> usize {
    let is_new = Arc::strong_count(row) == 1;
    size_of_val(row) + if is_new { PART_BYTES + row.key.len() + row.value.len() } else { 0 }
}
