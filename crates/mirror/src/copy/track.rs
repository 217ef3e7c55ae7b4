//! One partition on its way from the source to the target. `reading` and `writing` hold its two halves.
//!
//! After a setback nothing is copied until the new position, and any lowered checkpoints, are stored. Otherwise a crash
//! could leave old ones that look right again. The same goes for where a new partition and its copy begin.

use std::time::Duration;

use bytes::Bytes;
use klamm_client::Lead;
use klamm_events::{MirrorEvent, MirrorPartitionView};
use klamm_host::Instant;
use klamm_wire::batch::Producer;
use klamm_wire::{LeaderEpoch, Offset, ProducerId, TopicId, TopicPartition};

use super::Rules;
use super::backlog::Backlog;
use super::contact::Contact;
use super::job::Side;
use crate::checkpoints::Checkpoints;
use crate::progress::{Manifest, Progress, Setback};

/// How often a record that cannot be copied is tried again.
pub(super) const STUCK_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Track {
    pub source: TopicPartition,
    pub target: TopicPartition,
    pub progress: Progress,
    /// The source has the partition, as far as is known.
    pub is_listed: bool,
    /// The source has not said yet what it has, so the copy is only checked.
    pub is_recalled: bool,
    /// Rises with each change of the progress.
    pub revision: u64,
    /// The revision and the offset that are stored.
    pub saved: (u64, Offset),
    pub hold: Option<Hold>,
    pub setbacks: u64,
    /// The syncs before this offset of the copy have been published.
    pub published: Offset,
    pub stuck: Option<(Offset, String)>,

    pub from: Contact,
    /// The id that the topic had before it was recreated, and until when only a lagging broker would give it.
    pub former_id: Option<(TopicId, Instant)>,
    /// The leader of this epoch has everything before the position.
    pub agrees_with: Option<LeaderEpoch>,
    pub is_out_of_range: bool,
    /// The source's end, and when that was seen.
    pub end: Option<(Offset, Instant)>,
    pub backlog: Option<Backlog>,
    /// The jobs that last brought records and took them, so that those which have waited longest go first.
    pub served: (u64, u64),

    pub to: Contact,
    /// The copy was as long as it should be, and nothing has failed since. Says when to look again.
    pub verified: Option<Instant>,
    pub was_verified: bool,
    /// The last write failed.
    pub is_refused: bool,
    pub parcel: Option<Parcel>,
    /// What the next batch is numbered with.
    pub numbering: Option<Producer>,
    /// Nothing more may be numbered under this.
    pub spent_id: Option<ProducerId>,
    pub most_bytes: usize,
}

/// The one batch that is on its way, or that may have arrived and is sent again as it is.
#[derive(Debug)]
pub(super) struct Parcel {
    pub bytes: Bytes,
    pub plain_size: usize,
    pub manifest: Manifest,
    pub may_be_written: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hold {
    /// What must be stored.
    pub revision: u64,
    pub voids_from: Option<Offset>,
}

impl Track {
    pub fn new(
        (source, target): (TopicPartition, TopicPartition),
        mut progress: Progress,
        checkpoints: &Checkpoints,
        rules: &Rules,
    ) -> Self {
        // Checkpoints can be newer than the position, and a copy that falls short of one has lost records.
        progress.target_end = progress.target_end.max(checkpoints.furthest(&target).unwrap_or_default());
        Self {
            source,
            target,
            is_listed: false,
            is_recalled: false,
            revision: 0,
            saved: (0, progress.position.offset),
            hold: None,
            setbacks: 0,
            published: progress.syncs.next().1,
            progress,
            stuck: None,
            from: Contact::default(),
            former_id: None,
            agrees_with: None,
            is_out_of_range: false,
            end: None,
            backlog: None,
            served: (0, 0),
            to: Contact::default(),
            verified: None,
            was_verified: false,
            is_refused: false,
            parcel: None,
            numbering: None,
            spent_id: None,
            most_bytes: rules.packing.most_bytes,
        }
    }

    pub fn on(&self, side: Side) -> (&TopicPartition, &Contact) {
        match side {
            Side::Source => (&self.source, &self.from),
            Side::Target => (&self.target, &self.to),
        }
    }

    /// Whether there is anything to ask the target.
    pub fn needs_target(&self) -> bool {
        self.is_listed || self.is_recalled || self.parcel.is_some()
    }

    pub fn inflated(&self) -> usize {
        self.backlog.as_ref().map_or(0, Backlog::inflated)
    }

    pub fn contact(&mut self, side: Side) -> &mut Contact {
        match side {
            Side::Source => &mut self.from,
            Side::Target => &mut self.to,
        }
    }

    pub fn follow(&mut self, from: Option<Lead>, to: Option<Lead>) {
        self.from.follow(from);
        let was_writing = self.to.asked.is_some();
        if self.to.follow(to) {
            self.parcel.iter_mut().for_each(|parcel| parcel.may_be_written |= was_writing);
            self.verified = None;
        }
    }

    /// The offset after all that has been packed.
    pub fn next(&self) -> Offset {
        self.parcel.as_ref().map_or(self.progress.position, |parcel| parcel.manifest.end).offset
    }

    /// Forgets what was read beyond the parcel, and the fetch that is on its way. It is read again when there is hope.
    pub fn drop_backlog(&mut self) {
        (self.backlog, self.from.asked, self.is_out_of_range) = (None, None, false);
    }

    /// Gives the parcel up, with all that was read after it.
    pub fn drop_parcel(&mut self) {
        if self.parcel.take().is_some_and(|parcel| parcel.may_be_written) {
            self.drop_numbering();
        }
        self.drop_backlog();
    }

    pub fn drop_numbering(&mut self) {
        self.spent_id = self.numbering.take().map(|numbering| numbering.id).or(self.spent_id);
    }

    /// Lets the progress take something in, and deals with any setback. Says whether there was one.
    pub fn learn(&mut self, rules: &Rules, change: impl FnOnce(&mut Progress) -> Option<Setback>) -> bool {
        let position = self.progress.position.offset;
        let Some(setback) = change(&mut self.progress) else { return false };
        let (flow, partition, offset) = (rules.flow.clone(), self.source.clone(), self.progress.position.offset);
        rules.reporter.report(match setback {
            Setback::SourceTruncated => MirrorEvent::SourceTruncated { flow, partition, position, offset },
            Setback::SourceRecreated => MirrorEvent::SourceRecreated { flow, partition, position },
            Setback::SourceOvertaken => MirrorEvent::SourceOvertaken { flow, partition, position, offset },
            Setback::TargetTruncated { expected, end } => {
                MirrorEvent::TargetTruncated { flow, partition, expected, end, offset }
            }
            Setback::TargetRecreated => MirrorEvent::TargetRecreated { flow, partition, offset },
        });
        if setback.voids_from().is_some() {
            self.drop_numbering();
        } else {
            self.end = None;
        }
        self.drop_parcel();
        self.setbacks += 1;
        (self.agrees_with, self.stuck, self.is_refused) = (None, None, false);
        self.published = self.published.min(self.progress.syncs.next().1);
        self.hold_until_saved(setback.voids_from());
        true
    }

    pub fn hold_until_saved(&mut self, voids_from: Option<Offset>) {
        let earlier = self.hold.and_then(|hold| hold.voids_from);
        self.revision += 1;
        self.hold = Some(Hold { revision: self.revision, voids_from: voids_from.into_iter().chain(earlier).min() });
    }

    /// Says whether that is news.
    pub fn get_stuck(&mut self, offset: Offset, reason: String, rules: &Rules) -> bool {
        let is_news = self.stuck.as_ref().is_none_or(|(known, _)| *known != offset);
        if is_news {
            let (flow, partition, reason) = (rules.flow.clone(), self.source.clone(), reason.clone());
            rules.reporter.report(MirrorEvent::CopyStuck { flow, partition, offset, reason });
        }
        self.stuck = Some((offset, reason));
        is_news
    }

    /// The position has moved forward.
    pub fn on_advance(&mut self, rules: &Rules) {
        self.revision += 1;
        self.end.into_iter().for_each(|(end, _)| self.progress.on_source_end(end));
        if let Some((offset, _)) = self.stuck.take_if(|(offset, _)| *offset < self.progress.position.offset) {
            let (flow, partition) = (rules.flow.clone(), self.source.clone());
            rules.reporter.report(MirrorEvent::CopyUnstuck { flow, partition, offset });
            self.most_bytes = rules.packing.most_bytes;
        }
    }

    pub fn lag(&self) -> u64 {
        self.end.map_or(0, |(end, _)| (end - self.progress.position.offset).max(0).cast_unsigned())
    }

    pub fn view(&self) -> MirrorPartitionView {
        MirrorPartitionView {
            source: self.source.clone(),
            target: self.target.clone(),
            position: self.next(),
            copied: self.progress.position.offset,
            saved: self.saved.1,
            end: self.end.map(|(end, _)| end),
            lag: self.lag(),
        }
    }
}
