//! The core of copying: every partition of one flow, and the requests that their needs add up to. It does no I/O.
//!
//! Memory is counted for each broker of the target, and a partition that cannot be written holds one batch at most. So
//! neither a dead broker nor a stuck partition keeps the others waiting.

mod backlog;
mod contact;
mod job;
mod planning;
mod reading;
mod track;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{MirrorEvent, MirrorPartitionView, Reporter};
use klamm_host::Instant;
use klamm_settings::{ClientSettings, Compression, OffsetReset};
use klamm_wire::batch::Codec;
use klamm_wire::{LeaderEpoch, NodeId, Offset, TopicName, TopicPartition};

pub(crate) use backlog::{Backlog, Packing};
pub(crate) use contact::GRACE;
pub(crate) use job::{Answer, Answers, Ask, Desk, Identity, Job, Question, Side};
use track::Track;

use crate::Flow;
use crate::checkpoints::Checkpoints;
use crate::progress::Progress;
use crate::syncs::OffsetSync;

pub(crate) struct Copying {
    rules: Rules,
    tracks: BTreeMap<TopicPartition, Track>,
    /// The positions of partitions that have not been found yet.
    stored: BTreeMap<TopicPartition, Progress>,
    /// How many requests of each kind each broker has.
    busy: BTreeMap<(Desk, NodeId), usize>,
    /// When each of the source's brokers last had records.
    last_records: BTreeMap<NodeId, Instant>,
    jobs: u64,
    /// The bytes of all batches so far.
    fetched: u64,
    /// Topics whose leaders have long been in earlier epochs than their routes say.
    doubted: BTreeSet<(Side, TopicName)>,
    pub identity: Option<Identity>,
    /// Only batches that may have arrived are still sent.
    pub is_stopping: bool,
}

struct Rules {
    flow: Arc<str>,
    reporter: Reporter,
    source: ClientSettings,
    target: ClientSettings,
    starts_at_end: bool,
    packing: Packing,
    fetch_max_wait: Duration,
    /// These three hold for each of the target's brokers.
    most_buffered: usize,
    most_in_request: usize,
    most_requests: usize,
}

/// A position that is not stored yet.
pub(crate) struct Unsaved {
    pub source: TopicPartition,
    pub target: TopicPartition,
    pub progress: Progress,
    /// Checkpoints past this must be lowered first.
    pub voids_from: Option<Offset>,
    revision: u64,
}

impl Copying {
    pub fn new(flow: &Flow, reporter: Reporter) -> Self {
        let (consumer, producer) = (&flow.from.consumer, &flow.to.producer);
        let codec = match producer.compression_type {
            Compression::None => Codec::None,
            Compression::Gzip => Codec::Gzip,
            Compression::Snappy => Codec::Snappy,
            Compression::Lz4 => Codec::Lz4,
            Compression::Zstd => Codec::Zstd,
        };
        let most_bytes = producer.batch_size.min(producer.max_request_size);
        let rules = Rules {
            flow: flow.name.clone(),
            reporter,
            source: consumer.client.clone(),
            target: producer.client.clone(),
            starts_at_end: consumer.auto_offset_reset == OffsetReset::Latest,
            packing: Packing {
                most_bytes,
                codec,
                checks_crcs: consumer.check_crcs,
                offset_lag_max: flow.offset_lag_max,
            },
            fetch_max_wait: consumer.fetch_max_wait,
            most_buffered: producer.buffer_memory,
            most_in_request: producer.max_request_size,
            most_requests: producer.max_in_flight_requests_per_connection,
        };
        let (tracks, stored, busy, last_records, doubted) = Default::default();
        Self {
            rules,
            tracks,
            stored,
            busy,
            last_records,
            jobs: 0,
            fetched: 0,
            doubted,
            identity: None,
            is_stopping: false,
        }
    }

    pub fn load(&mut self, stored: BTreeMap<TopicPartition, Progress>) {
        self.stored = stored;
    }

    /// Takes in a topic of the source that is to be copied.
    pub fn list(&mut self, topic: &TopicName, copy: &TopicName, partitions: i32, checkpoints: &Checkpoints) {
        let Self { rules, tracks, stored, .. } = self;
        let sources = || (0..partitions).map(|index| TopicPartition::new(topic.clone(), index));
        if sources().all(|source| tracks.get(&source).is_some_and(|track| track.is_listed)) {
            return;
        }
        let flow = || rules.flow.clone();
        rules.reporter.report(MirrorEvent::TopicFound {
            flow: flow(),
            topic: topic.clone(),
            copy: copy.clone(),
            partitions,
        });
        for source in sources() {
            let is_first = tracks.get(&source).is_none_or(|track| track.is_recalled);
            let track = tracks.entry(source).or_insert_with_key(|source| {
                let progress = stored.remove(source).unwrap_or_else(|| Progress::at(Offset(0)));
                Track::new(
                    (source.clone(), TopicPartition::new(copy.clone(), source.index)),
                    progress,
                    checkpoints,
                    rules,
                )
            });
            track.is_listed = true;
            if is_first && track.progress.is_placed() {
                let (partition, offset) = (track.source.clone(), track.progress.position.offset);
                rules.reporter.report(MirrorEvent::CopyResumed { flow: flow(), partition, offset });
            }
        }
    }

    /// Has the copies that checkpoints point into checked, until the source says what it has. A failover is likeliest
    /// while it cannot, and must find no checkpoint past the end of a copy. Says whether there are any.
    pub fn recall(&mut self, flow: &Flow, checkpoints: &Checkpoints) -> bool {
        let copy = |source: &TopicPartition| TopicPartition::new(&*flow.remote_name(&source.topic), source.index);
        let matters =
            |source: &TopicPartition| flow.copies(&source.topic) && checkpoints.furthest(&copy(source)).is_some();
        for (source, progress) in self.stored.extract_if(.., |source, _| matters(source)) {
            let track = Track::new((source.clone(), copy(&source)), progress, checkpoints, &self.rules);
            self.tracks.insert(source, Track { is_recalled: true, ..track });
        }
        !self.tracks.is_empty()
    }

    /// Stops reading what the source no longer has. A partition that still has a leader was left out by a lagging broker.
    pub fn unlist(&mut self, partitions_of: impl Fn(&TopicName) -> i32) {
        self.tracks.values_mut().for_each(|track| track.is_recalled = false);
        let mut uncopied = BTreeMap::<TopicName, u64>::new();
        for track in self.tracks.values_mut().filter(|track| track.is_listed && track.from.lead.is_none()) {
            if track.source.index >= partitions_of(&track.source.topic) {
                track.drop_backlog();
                *uncopied.entry(track.source.topic.clone()).or_default() += track.lag();
                track.is_listed = false;
            }
        }
        for (topic, uncopied) in uncopied {
            self.rules.reporter.report(MirrorEvent::SourceDeleted { flow: self.rules.flow.clone(), topic, uncopied });
        }
    }

    /// The topics whose leaders matter.
    pub fn topics(&self, side: Side) -> BTreeSet<TopicName> {
        let tracks = self.tracks.values().filter(|it| it.is_listed || side == Side::Target && it.needs_target());
        tracks.map(|track| track.on(side).0.topic.clone()).collect()
    }

    pub fn take_doubted(&mut self, side: Side) -> BTreeSet<TopicName> {
        self.doubted.extract_if(.., |(of, _)| *of == side).map(|(_, topic)| topic).collect()
    }

    /// The copies that can be written to.
    pub fn writable(&self) -> BTreeSet<TopicPartition> {
        let tracks = self.tracks.values().filter(|track| track.is_listed && track.to.lead.is_some());
        tracks.map(|track| track.target.clone()).collect()
    }

    /// Also keeps a sync for the last record of each.
    pub fn unsaved(&mut self) -> Vec<Unsaved> {
        let unsaved = |track: &mut Track| {
            track.progress.syncs.keep_latest();
            Unsaved {
                source: track.source.clone(),
                target: track.target.clone(),
                progress: track.progress.clone(),
                voids_from: track.hold.and_then(|hold| hold.voids_from),
                revision: track.revision,
            }
        };
        self.tracks.values_mut().filter(|track| track.revision > track.saved.0).map(unsaved).collect()
    }

    pub fn on_saved(&mut self, saved: &[Unsaved]) {
        for Unsaved { source, progress, revision, .. } in saved {
            let track = self.tracks.get_mut(source).expect("tracks are never forgotten");
            track.saved = (*revision, progress.position.offset);
            track.hold.take_if(|hold| hold.revision <= *revision);
        }
    }

    /// The syncs since the last call.
    pub fn take_syncs(&mut self) -> Vec<(TopicPartition, OffsetSync)> {
        let mut syncs = Vec::new();
        for track in self.tracks.values_mut() {
            let kept = track.progress.syncs.kept();
            for sync in &kept[kept.partition_point(|sync| sync.downstream < track.published)..] {
                syncs.push((track.source.clone(), *sync));
                track.published = sync.downstream.next();
            }
        }
        syncs
    }

    /// Rises when any topic is recreated or truncated, which can make offsets that were fetched earlier meaningless.
    pub fn setbacks(&self) -> u64 {
        self.tracks.values().map(|track| track.setbacks).sum()
    }

    /// The copy, and where a group with this commit goes on in it.
    pub fn translate(
        &self,
        source: &TopicPartition,
        (offset, epoch): (Offset, Option<LeaderEpoch>),
    ) -> Option<(TopicPartition, Offset)> {
        let track = self.tracks.get(source).filter(|it| it.is_listed && it.was_verified && it.hold.is_none())?;
        Some((track.target.clone(), track.progress.translate(offset, epoch)))
    }

    /// The partitions whose last batch may or may not have arrived.
    pub fn unsettled(&self) -> Vec<TopicPartition> {
        self.tracks.values().filter(|track| track.parcel.is_some()).map(|track| track.source.clone()).collect()
    }

    /// What has kept partitions waiting for some time on one side.
    pub fn trouble(&self, side: Side, now: Instant) -> Option<String> {
        let contacts = self.tracks.values().filter(|track| track.is_listed).map(|track| track.on(side));
        let mut troubles = contacts.filter_map(|(partition, contact)| Some((partition, contact.trouble(now)?)));
        let (partition, cause) = troubles.next()?;
        Some(match troubles.count() {
            0 => format!("{partition} waits: {cause}"),
            others => format!("{partition} and {others} more wait: {cause}"),
        })
    }

    pub fn stuck(&self) -> Option<String> {
        let stuck =
            self.tracks.values().filter(|it| it.is_listed).find_map(|it| Some((&it.source, it.stuck.as_ref()?)));
        stuck.map(|(partition, (offset, reason))| format!("is stuck at offset {offset} of {partition}: {reason}"))
    }

    pub fn view(&self) -> Vec<MirrorPartitionView> {
        self.tracks.values().filter(|track| track.is_listed).map(Track::view).collect()
    }
}
