//! Opening a log: making it, or finding out what its folder still holds.
//!
//! The newest snapshot vouches for everything before it, and only the rest is read. Before the synced mark, a batch
//! that does not check out is damage, which is reported and kept. After it, it is a write that a crash tore, and
//! the log ends there. Nothing is changed until every file's format is known to be one of ours.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_events::{DeletionReason, LogEvent, Reporter};
use klamm_host::{Instant, Open};
use klamm_settings::TopicSettings;
use klamm_wire::batch::Header;
use klamm_wire::{Offset, Timestamp, TopicId, TopicPartition};

use crate::compaction::{Cleanliness, Points};
use crate::error::{Context, Result};
use crate::folder::{Durable, Folder};
use crate::index::Border;
use crate::mark::Mark;
use crate::names::Name;
use crate::scan::{Expected, OFFSET_LIMIT, Scanner, Step, WIDE_WINDOW};
use crate::segment::Segment;
use crate::snapshot::{Derived, Snapshot, marker_in};
use crate::summary::Summary;
use crate::tail::Tail;
use crate::{Log, LogStore};

impl Log {
    /// Recovers the partition's log, or makes an empty one, which syncs nothing. A folder that belongs to another
    /// topic id is from an older topic of the same name, and is replaced. Slow.
    pub fn open(
        store: &LogStore,
        partition: TopicPartition,
        topic_id: TopicId,
        settings: Arc<TopicSettings>,
        reporter: Reporter,
    ) -> Result<Self> {
        let (path, existed) = store.claim(&partition, topic_id)?;
        let mut log = Self {
            folder: Arc::new(Folder::new(store.clone(), path, partition, reporter)),
            topic_id,
            settings,
            segments: Vec::new(),
            tail: Tail::at(Summary::empty(Offset(0)).end),
            derived: Derived::starting_at(Offset(0)),
            cleanliness: Cleanliness::default(),
            start: Offset(0),
            flushed: Offset(0),
            unflushed_since: None,
            pending_snapshot: None,
            has_debris: false,
            jitter_draw: None,
            truncated_at: Instant::ORIGIN,
            end_at_last_check: Offset(0),
        };
        if existed {
            log.recover()?;
        } else {
            log.segments = vec![Segment::create(&log.folder, Offset(0), log.segment_bytes())?];
        }
        Ok(log)
    }

    fn recover(&mut self) -> Result<()> {
        let folder = self.folder.clone();
        let mut found = Inventory::take(&folder)?;
        if folder.recover_compaction(&found.names)? {
            found = Inventory::take(&folder)?;
        }
        while let Some(&intent) = found.names.iter().find(|name| matches!(name, Name::Cut(_) | Name::Restart(_))) {
            folder.carry_out(intent)?;
            found = Inventory::take(&folder)?;
        }
        let (mark, recorded_start) = (found.mark, found.start());
        let bases = found.bases();
        self.start = recorded_start.max(bases[0]);
        if self.start > recorded_start {
            let (partition, reason) = (folder.partition.clone(), DeletionReason::FilesMissing);
            let (from, to) = (recorded_start, self.start);
            folder.reporter.report(LogEvent::RecordsDeleted { partition, from, to, segments: 0, reason });
        }
        // A snapshot must cover the start, and must not have missed batches that are gone by now.
        let is_usable = |snapshot: &Snapshot| snapshot.start <= self.start && snapshot.mark().offset >= bases[0];
        let snapshot = found.snapshot.filter(is_usable);
        let snapshot_offset = snapshot.as_ref().map_or(Offset(0), |snapshot| snapshot.mark().offset);
        let (segments, derived) = match snapshot {
            Some(snapshot) => (snapshot.segments, snapshot.derived),
            None => (Vec::new(), Derived::starting_at(bases[0])),
        };
        self.derived = derived;
        self.replay(&bases, segments.into_iter().map(|summary| (summary.base, summary)).collect(), mark)?;

        *folder.durable.lock() =
            Durable { synced: mark, start: recorded_start, snapshot: snapshot_offset, ..Durable::default() };
        if self.end_offset() < self.start {
            // The records before the start were never synced, and a power loss took some.
            return self.restart_at(self.start);
        }
        self.derived.truncate_start(self.start);
        self.cleanliness.points = Points::recorded_in(&found.names);
        self.cleanliness.truncate_end(self.end_offset());
        self.tail = Tail::at(self.active().summary.end);
        self.flushed = mark.offset.clamp(bases[0], self.end_offset());
        self.unflushed_since = (self.flushed < self.end_offset()).then(|| folder.store.host().now());
        if self.segments.len() > 1 && snapshot_offset < self.active().base() {
            self.pending_snapshot = Some(self.snapshot());
        }
        folder.keep_from(bases[0]);
        if found.names.iter().any(|name| matches!(*name, Name::Segment(base) if base < bases[0])) {
            // A process that was killed may have left the start unsynced.
            folder.sync()?;
            folder.remove_before(recorded_start, bases[0])?;
        }
        self.take_dead_tails().iter().try_for_each(|segment| segment.trim(&folder))
    }

    /// Reads what the snapshot does not cover, and cuts what a crash tore.
    fn replay(&mut self, bases: &[Offset], known: BTreeMap<Offset, Summary>, mark: Mark) -> Result<()> {
        let folder = self.folder.clone();
        for (place, &base) in bases.iter().enumerate() {
            let (later, next) = (&bases[place + 1..], bases.get(place + 1).copied());
            let summary = known.get(&base).copied().unwrap_or(Summary::empty(base));
            let mut segment = Segment::new(summary, self.segment_bytes());
            if Some(segment.end()) == next {
                self.segments.push(segment);
                continue;
            }
            let extra_bytes = self.scan(&mut segment, next, mark)?;
            if Some(segment.end()) != next {
                return self.end_with(segment, extra_bytes, later, mark);
            }
            segment.summary.has_dead_tail = extra_bytes > 0;
            folder.tolerate(segment.store_index(&folder));
            self.segments.push(segment);
        }
        unreachable!("the last segment has no next")
    }

    /// Extends `segment` over the batches in its file, up to `next`. Returns how many bytes are left after them.
    fn scan(&mut self, segment: &mut Segment, next: Option<Offset>, mark: Mark) -> Result<u64> {
        let mut scanner = segment.scanner(&self.folder, u64::MAX, WIDE_WINDOW)?;
        let now = self.folder.calendar();
        let whole =
            Border { offset: next.unwrap_or(OFFSET_LIMIT), position: scanner.size().max(segment.summary.size()) };
        let synced = match segment.base().cmp(&mark.segment) {
            Ordering::Less => Expected { end: whole, epochs: None },
            Ordering::Equal => {
                Expected { end: Border { offset: mark.offset, position: mark.position }, epochs: mark.epochs }
            }
            Ordering::Greater => Expected { end: segment.summary.end, epochs: None },
        };
        while segment.end() < synced.end.offset {
            match scanner.step(segment.summary.end, synced)? {
                Step::Batch(batch) => self.take_in(segment, &mut scanner, &batch, now)?,
                Step::Damage(damage) => segment.add_damage(&self.folder, damage),
            }
        }
        while let Some(batch) = scanner.sound_batch(segment.summary.end, Expected { end: whole, epochs: None })? {
            // Only the next batch can tell a gap from a torn base offset. Without one, only compaction excuses it.
            let after = segment.summary.end.after(&batch);
            let is_vouched_for = batch.base_offset() == segment.end()
                || self.settings.cleanup_policy.compact
                || Some(after.offset) == next
                || scanner.header(after)?.is_some();
            // The checksum leaves the epoch out too, and one that falls would wipe the history.
            let previous = self.derived.epochs.epoch_of(segment.end() + -1);
            if !is_vouched_for || previous > Some(batch.leader_epoch()) {
                break;
            }
            self.take_in(segment, &mut scanner, &batch, now)?;
        }
        Ok(scanner.size().saturating_sub(segment.summary.size()))
    }

    fn take_in(&mut self, segment: &mut Segment, scanner: &mut Scanner, batch: &Header, now: Timestamp) -> Result<()> {
        let bytes = if batch.is_control() { scanner.bytes(segment.summary.size(), batch.size())? } else { None };
        let marker = bytes.and_then(marker_in);
        segment.summary.add(batch, now);
        segment.index_end();
        self.derived.apply(batch, marker, now);
        Ok(())
    }

    /// Ends the log with `last`, and drops its `extra_bytes` and the `later` segments.
    fn end_with(&mut self, mut last: Segment, extra_bytes: u64, later: &[Offset], mark: Mark) -> Result<()> {
        let (folder, end) = (self.folder.clone(), last.end());
        let mut bytes = extra_bytes;
        if later.is_empty() {
            // The file is missing if a power loss took its name.
            folder.open(Name::Segment(last.base()), Open::OrCreate)?;
            if extra_bytes > 0 {
                last.trim(&folder)?;
                last.file(&folder)?.sync().during("sync", &last.path(&folder))?;
            }
            self.segments.push(last);
        } else {
            for &base in later {
                bytes += Segment::new(Summary::empty(base), 0).scanner(&folder, u64::MAX, 0)?.size();
            }
            if !last.summary.is_empty() {
                last.summary.has_dead_tail = extra_bytes > 0;
                self.segments.push(last);
            }
            let mut durable = Durable { synced: mark, ..Durable::default() };
            durable.sync_segments(&folder, &self.segments, end)?;
            folder.sync_names(&mut durable, end)?;
            folder.carry_out(Name::Cut(end))?;
            self.segments.push(Segment::create(&folder, end, self.segment_bytes())?);
        }
        if bytes > 0 || !later.is_empty() {
            let partition = folder.partition.clone();
            folder.reporter.report(LogEvent::TornTailCut { partition, end, synced: mark.offset, bytes });
        }
        Ok(())
    }
}

/// What a folder says about its log, before any segment is read.
struct Inventory {
    names: Vec<Name>,
    snapshot: Option<Snapshot>,
    mark: Mark,
}

impl Inventory {
    fn take(folder: &Folder) -> Result<Self> {
        let names = folder.names()?;
        let snapshot = Snapshot::load(folder, &names, |_| true)?;
        let mark = Mark::load(folder)?.max(snapshot.as_ref().map(Snapshot::mark).unwrap_or_default());
        Ok(Self { names, snapshot, mark })
    }

    fn start(&self) -> Offset {
        let starts =
            self.names.iter().filter_map(|name| if let Name::Start(start) = *name { Some(start) } else { None });
        starts.max().unwrap_or_default()
    }

    /// The bases of the segments that the log should have, from the one that holds its start. Never empty.
    fn bases(&self) -> Vec<Offset> {
        let files =
            self.names.iter().filter_map(|name| if let Name::Segment(base) = *name { Some(base) } else { None });
        let mut bases: BTreeSet<Offset> = files.collect();
        // Synced files that are missing from the front were removed by hand, and the log starts after them. Any other
        // missing file stays in the list, to be found damaged or torn.
        let start = self.start().max(bases.first().map_or(self.mark.offset, |&first| first.min(self.mark.offset)));
        let oldest = bases.first().map_or(start, |&first| first.min(start));
        let remembered = self.snapshot.iter().flat_map(|snapshot| &snapshot.segments).map(|summary| summary.base);
        bases.extend(remembered.chain([self.mark.segment, oldest]).filter(|&base| base >= oldest));
        let holder = bases.range(..=start).next_back().copied().unwrap_or(start);
        bases.range(holder..).copied().collect()
    }
}
