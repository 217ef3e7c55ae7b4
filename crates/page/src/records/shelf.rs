//! One partition of one topic, and how its replicas' tracks follow the disks.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_events::{LogView, PartitionView, ReplicaView};
use klamm_lab::internal::partition_folder;
use klamm_sim::{FileImage, Mishaps, SimDisk};
use klamm_wire::{NodeId, TopicId, TopicPartition};

use super::track::{Log, Step, Track, Upheaval};
use crate::protocol::{Replica, Scene};
use crate::scene::qualified;
use crate::shot::Moment;

/// As many as the scene has for a replica that runs.
const SEGMENTS_SHOWN: usize = 100;

pub(super) struct Shelf {
    /// In the scene.
    id: String,
    pub partition: TopicPartition,
    pub topic: TopicId,
    /// The first frame that has it.
    pub opened: u64,
    /// When its topic was deleted.
    pub closed: Option<Moment>,
    pub assigned: Vec<NodeId>,
    pub tracks: BTreeMap<NodeId, Track>,
    looks: BTreeMap<NodeId, Look>,
}

/// How a replica stood when it was last looked at, which tells whether its files are worth another look.
#[derive(Default)]
struct Look {
    viewed_frame: Option<u64>,
    sign: Option<Sign>,
    mishaps: Mishaps,
    /// After a power cut, whatever is left is on the platter.
    has_lost_power: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    /// A digest of the closed segments' bases and sizes and the last one's base; the last one's size; the log's end.
    Viewed {
        shape: u64,
        last_bytes: u64,
        end: i64,
    },
    Unviewed {
        disk_operations: u64,
    },
}

impl Sign {
    fn of(log: &LogView) -> Self {
        let mut numbers = log.segments.iter().flat_map(|segment| [segment.base.0.cast_unsigned(), segment.bytes]);
        let last_bytes = numbers.next_back().unwrap_or_default();
        let shape = numbers.fold(1, |digest: u64, number| digest.wrapping_mul(0x100_0000_01b3) ^ number);
        Self::Viewed { shape, last_bytes, end: log.end.0 }
    }

    fn has_shape_of(self, other: Self) -> bool {
        matches!((self, other), (Self::Viewed { shape, .. }, Self::Viewed { shape: other, .. }) if shape == other)
    }
}

/// Whatever changes a shelf returns the bytes that this adds to the archive.
impl Shelf {
    pub fn new(cluster: Option<&str>, state: &PartitionView, moment: Moment) -> Self {
        Self {
            id: qualified(cluster, &state.partition.to_string()),
            partition: state.partition.clone(),
            topic: state.topic_id,
            opened: moment.frame,
            closed: None,
            assigned: state.replicas.clone(),
            tracks: BTreeMap::new(),
            looks: BTreeMap::new(),
        }
    }

    /// `replica` is from the scene of that frame.
    pub fn log(&self, replica: &Replica, frame: u64) -> Log<'_> {
        let (start, end) = (replica.start, replica.end);
        let track = self.tracks.get(&NodeId(replica.broker));
        track.map_or(Log { start, end, segments: Vec::new() }, |track| track.log(frame, start, end))
    }

    pub fn see(&mut self, broker: NodeId, view: &ReplicaView, disk: &SimDisk, moment: Moment) -> usize {
        if view.topic_id != self.topic {
            return 0;
        }
        let (upheaval, bytes) = self.read_files(broker, Sign::of(&view.log), disk, moment).unzip();
        let look = self.looks.entry(broker).or_default();
        (look.viewed_frame, look.has_lost_power) = (Some(moment.frame), false);
        let leads = (view.leader == Some(broker)).then_some(view.leader_epoch.0);
        let (start, end, high_watermark) = (view.log.start.0, view.log.end.0, view.high_watermark.0);
        let step = Step { moment, start, end, high_watermark, leads, upheaval };
        bytes.unwrap_or_default() + self.tracks.entry(broker).or_default().advance(step)
    }

    /// For the replicas that had no view in this frame: they are down, or no longer replicas.
    pub fn see_the_rest(&mut self, disks: &BTreeMap<NodeId, SimDisk>, moment: Moment, scene: &mut Scene) -> usize {
        let is_viewed = |look: &Look| look.viewed_frame == Some(moment.frame);
        let mut bytes = 0;
        for (broker, _) in self.looks.extract_if(.., |id, look| !is_viewed(look) && !self.assigned.contains(id)) {
            bytes += self.tracks.get_mut(&broker).map_or(0, |track| remove(track, moment));
        }
        let unviewed = self.assigned.iter().filter(|broker| !self.looks.get(broker).is_some_and(is_viewed));
        for broker in unviewed.copied().collect::<Vec<_>>() {
            let Some(disk) = disks.get(&broker) else { continue };
            let sign = Sign::Unviewed { disk_operations: disk.operations() };
            let (upheaval, left_bytes) = self.read_files(broker, sign, disk, moment).unzip();
            let track = self.tracks.entry(broker).or_default();
            let (last, end) = (track.last_step(), track.alive().next_back().map_or(0, |segment| segment.end));
            let start = track.alive().next().map_or(0, |first| first.base.max(last.start).min(end));
            let step = Step { moment, start, end, high_watermark: last.high_watermark.min(end), leads: None, upheaval };
            bytes += left_bytes.unwrap_or_default() + track.advance(step);
            self.correct(broker, scene);
        }
        bytes
    }

    pub fn close(&mut self, moment: Moment) -> usize {
        self.closed = Some(moment);
        self.tracks.values_mut().map(|track| remove(track, moment)).sum()
    }

    /// Says who made segments come or go, if any did.
    fn read_files(&mut self, broker: NodeId, sign: Sign, disk: &SimDisk, moment: Moment) -> Option<(Upheaval, usize)> {
        let (look, track) = (self.looks.entry(broker).or_default(), self.tracks.entry(broker).or_default());
        let mishaps = disk.mishaps();
        let (old_sign, old_mishaps) = (look.sign.replace(sign), std::mem::replace(&mut look.mishaps, mishaps));
        let upheaval = match old_sign {
            Some(_) if mishaps.wipes != old_mishaps.wipes => Upheaval::Wipe,
            Some(_) if mishaps != old_mishaps => Upheaval::PowerCut,
            Some(old) if old == sign || old.has_shape_of(sign) && track.catch_up() => return None,
            _ => Upheaval::Broker,
        };
        look.has_lost_power |= upheaval != Upheaval::Broker;
        let files = segment_files(disk, &self.partition, self.topic);
        let bytes = track.replace_files(files, moment.frame, matches!(sign, Sign::Unviewed { .. }))?;
        Some((upheaval, bytes))
    }

    fn correct(&self, broker: NodeId, scene: &mut Scene) {
        let Some(partition) = scene.partitions.get_mut(&self.id) else { return };
        let Some(place) = partition.replicas.iter().position(|replica| replica.broker == broker.0) else { return };
        let (track, seen) = (&self.tracks[&broker], &partition.replicas[place]);
        let Step { start, end, .. } = track.last_step();
        let mut segments: Vec<i64> = track.alive().rev().take(SEGMENTS_SHOWN).map(|segment| segment.base).collect();
        segments.reverse();
        let replica = Replica {
            start,
            end,
            flushed: if self.looks[&broker].has_lost_power { end } else { seen.flushed.clamp(start, end) },
            high_watermark: seen.high_watermark.clamp(start, end),
            last_stable: seen.last_stable.clamp(start, end),
            segments,
            ..seen.clone()
        };
        if replica != *seen {
            Arc::make_mut(partition).replicas[place] = replica;
        }
    }
}

fn remove(track: &mut Track, moment: Moment) -> usize {
    let Some(bytes) = track.replace_files(Vec::new(), moment.frame, false) else { return 0 };
    bytes + track.advance(Step { moment, upheaval: Some(Upheaval::Removal), ..Step::default() })
}

/// By their bases. A broker that was down may still have the folder of an earlier topic of the same name.
fn segment_files(disk: &SimDisk, partition: &TopicPartition, topic: TopicId) -> Vec<(i64, FileImage)> {
    let (files, owner) = (disk.images(&partition_folder(partition)), format!("{:032x}.topic", topic.0));
    if !files.iter().any(|(name, _)| *name == owner) {
        return Vec::new();
    }
    files.into_iter().filter_map(|(name, image)| Some((name.strip_suffix(".log")?.parse().ok()?, image))).collect()
}
