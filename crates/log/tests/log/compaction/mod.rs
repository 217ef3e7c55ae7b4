//! Compaction. A [`Table`] writes to a log and remembers every batch as it was written.

mod crashes;
mod model;
mod races;
mod rules;
mod triggers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_log::{Compaction, Log, LogError};
use klamm_replica::Producers;
use klamm_settings::TopicSettings;
use klamm_wire::batch::{self, Batch, BatchBuilder, Codec, Marker, NewRecord, Outcome, Producer, RecordHeader};
use klamm_wire::cleaned::Cleaned;
use klamm_wire::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::harness::*;

const RETENTION_MS: i64 = 1_000;

/// Compacted whenever anything is dirty.
fn eager(segment_bytes: u64) -> TopicSettings {
    let mut settings = TopicSettings { segment_bytes, min_cleanable_dirty_ratio: 0.0, ..TopicSettings::default() };
    (settings.cleanup_policy.compact, settings.cleanup_policy.delete) = (true, false);
    TopicSettings { delete_retention: Duration::from_millis(RETENTION_MS as u64), ..settings }
}

/// A record as a consumer sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Seen {
    key: String,
    value: Option<String>,
    timestamp: Timestamp,
    headers: Vec<Vec<u8>>,
}

fn records_of(batch: &Batch<'_>) -> Vec<(Offset, Seen)> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let see = |record: batch::Record<'_>| {
        let headers = record.headers.iter().map(|header| [header.key, header.value.unwrap()].concat()).collect();
        let (key, value) = (record.key.map(text).unwrap_or_default(), record.value.map(text));
        (record.offset, Seen { key, value, timestamp: record.timestamp, headers })
    };
    batch.records().unwrap().iter().map(|record| see(record.unwrap())).collect()
}

/// `key=value`, or only `key` for a tombstone. A record with nothing before the `=` has no key.
fn keyed(records: &str, time: Timestamp, codec: Codec, by: Producer) -> Vec<u8> {
    let mut builder = BatchBuilder::new(codec);
    for (place, record) in (0..).zip(records.split(' ')) {
        let (key, value) = record.split_once('=').map_or((record, None), |(key, value)| (key, Some(value.as_bytes())));
        let (key, headers) = (
            Some(key.as_bytes()).filter(|key| !key.is_empty()),
            [RecordHeader { key: b"h", value: Some(record.as_bytes()) }],
        );
        builder.push(&NewRecord { timestamp: Timestamp(time.0 - place), key, value, headers: &headers });
    }
    builder.finish(by).to_vec()
}

/// What a `read_committed` consumer gets from `batches`, given the first offsets of the `aborted` transactions.
fn consume(batches: &[Vec<u8>], mut aborted: BTreeSet<(Offset, ProducerId)>) -> BTreeMap<Offset, Seen> {
    let (mut seen, mut aborting) = (BTreeMap::new(), BTreeSet::new());
    for batch in batches.iter().map(|bytes| Batch::parse(bytes).unwrap()) {
        while aborted.first().is_some_and(|&(first, _)| first <= batch.last_offset()) {
            aborting.extend(aborted.pop_first().map(|(_, producer)| producer));
        }
        if batch.marker().unwrap().is_some_and(|marker| marker.outcome == Outcome::Abort) {
            aborting.remove(&batch.producer_id());
        }
        if !(batch.is_control() || batch.is_transactional() && aborting.contains(&batch.producer_id())) {
            seen.extend(records_of(&batch));
        }
    }
    seen
}

fn read_committed(log: &Log) -> BTreeMap<Offset, Seen> {
    let aborted = log.aborted_between(log.start_offset(), ALL).map(|aborted| (aborted.first_offset, aborted.producer));
    consume(&read_all(log), aborted.collect()).split_off(&log.start_offset())
}

fn latest_values<'a>(records: impl Iterator<Item = (&'a Offset, &'a Seen)>) -> BTreeMap<&'a str, (Offset, &'a str)> {
    let mut values = BTreeMap::new();
    for (&offset, Seen { key, value, .. }) in records {
        match value {
            Some(value) => values.insert(key.as_str(), (offset, value.as_str())),
            None => values.remove(key.as_str()),
        };
    }
    values
}

struct Table {
    bench: Bench,
    log: Log,
    written: Vec<Vec<u8>>,
    now: Timestamp,
    epoch: i32,
    codec: Codec,
    key_bytes: u64,
    /// How far the other replicas are clean.
    others: Offset,
}

impl Table {
    /// Every batch gets a segment of its own, so all but the last can be compacted.
    fn new() -> Self {
        Self::with(eager(1), 1)
    }

    fn with(settings: TopicSettings, seed: u64) -> Self {
        let mut bench = Bench::seeded(settings, seed);
        let log = bench.start();
        Self {
            bench,
            log,
            written: Vec::new(),
            now: NOW,
            epoch: 1,
            codec: Codec::None,
            key_bytes: 1 << 20,
            others: ALL,
        }
    }

    fn append(&mut self, mut batch: Vec<u8>) {
        batch::stamp(&mut batch, self.log.end_offset(), LeaderEpoch(self.epoch));
        self.log.append(&batch, self.now).unwrap();
        self.written.push(batch);
    }

    /// A batch for each part between commas.
    fn write(&mut self, batches: &str) {
        batches.split(", ").for_each(|records| self.append(keyed(records, self.now, self.codec, Producer::NONE)));
    }

    fn write_in_transaction(&mut self, producer: i64, records: &str) {
        let (id, known) = (ProducerId(producer), self.log.producers().describe(ProducerId(producer)));
        let epoch = known.map_or(ProducerEpoch(0), |known| known.epoch);
        let base_sequence = known.and_then(|known| known.last_sequence).map_or(0, |last| last + 1);
        self.append(keyed(records, self.now, self.codec, Producer { id, epoch, base_sequence, transactional: true }));
    }

    /// Odd producers get a new epoch with each marker.
    fn end_transaction(&mut self, producer: i64, outcome: Outcome) {
        let epoch = self.log.producers().describe(ProducerId(producer)).map_or(0, |known| known.epoch.0);
        let epoch = ProducerEpoch(epoch + producer as i16 % 2);
        self.append(Marker { outcome, coordinator_epoch: 0 }.to_batch(ProducerId(producer), epoch, self.now).to_vec());
    }

    fn wait(&mut self, ms: i64) {
        self.now.0 += ms;
    }

    fn job_at(&mut self, high_watermark: Offset, furthest: Offset) -> Option<Compaction> {
        let cleaned = Cleaned { everywhere: self.log.clean_offset().min(self.others), furthest, ..Cleaned::default() };
        self.log.compaction(self.log.last_stable(high_watermark), cleaned, self.key_bytes, self.now)
    }

    fn job(&mut self) -> Option<Compaction> {
        self.job_at(self.log.end_offset(), Offset(0))
    }

    fn finish(&mut self, job: Option<Compaction>) -> Result<(), LogError> {
        let Some(mut job) = job else { return Ok(()) };
        let mut outcome = Ok(true);
        while let Ok(true) = outcome {
            outcome = job.step();
            self.log.adopt_compaction();
        }
        drop(job);
        self.log.adopt_compaction();
        outcome.map(drop)
    }

    fn compact(&mut self) {
        let job = self.job();
        self.finish(job).unwrap();
    }

    /// Makes one more segment dirty after `ms`, and compacts.
    fn compact_after(&mut self, ms: i64) {
        self.wait(ms);
        self.write("z=");
        self.compact();
    }

    fn restart(&mut self) {
        self.log = self.bench.start();
    }

    /// The log's records as `offset:key=value`, without those of the key `z`.
    fn shown(&self) -> String {
        let mut words = Vec::new();
        for bytes in read_all(&self.log) {
            let batch = Batch::parse(&bytes).unwrap();
            if let Some(marker) = batch.marker().unwrap() {
                words.push(format!("{}:{:?}", batch.base_offset(), marker.outcome));
                continue;
            }
            for (offset, Seen { key, value, .. }) in records_of(&batch).into_iter().filter(|(_, seen)| seen.key != "z")
            {
                words.push(format!("{offset}:{key}{}", value.map(|value| format!("={value}")).unwrap_or_default()));
            }
        }
        words.join(" ")
    }

    /// Holds the log, and a replica that copies it now, to what was written.
    fn check(&self) {
        let (log, start) = (&self.log, self.log.start_offset());
        let (mut producers, mut aborted) = (Producers::starting_at(Offset(0)), BTreeSet::new());
        for batch in self.written.iter().map(|bytes| Batch::parse(bytes).unwrap()) {
            aborted
                .extend(producers.apply(&batch, batch.marker().unwrap(), NOW).map(|it| (it.first_offset, it.producer)));
        }
        let committed = consume(&self.written, aborted).split_off(&start);
        assert_eq!(log.end_offset(), self.written.last().map_or(Offset(0), |batch| header(batch).next_offset()));

        let mut other = Bench::new(eager(1 << 20));
        let mut copy = other.start();
        read_all(log).iter().for_each(|batch| copy.append(batch, NOW).unwrap());
        let copies = (start == Offset(0)).then_some(&copy);
        for log in [log].into_iter().chain(copies) {
            let read = read_committed(log);
            assert!(
                read.iter().all(|(offset, seen)| committed.get(offset) == Some(seen)),
                "a record is new or changed"
            );
            let stable = producers.last_stable(log.end_offset()).max(start);
            assert_eq!(log.last_stable(log.end_offset()), stable);
            assert_eq!(latest_values(read.range(..stable)), latest_values(committed.range(..stable)));
            assert!(
                read.range(self.log.clean_offset().max(stable)..)
                    .eq(committed.range(self.log.clean_offset().max(stable)..))
            );
            let state = |producers: &Producers| -> Vec<_> {
                producers.describe_all().map(|it| (it.id, it.epoch, it.last_sequence, it.transaction_start)).collect()
            };
            assert_eq!(state(log.producers()), state(&producers));
            for batch in self.written.iter().map(|bytes| header(bytes)).filter(|batch| batch.base_offset() >= start) {
                assert_eq!(log.epochs().epoch_of(batch.base_offset()), Some(batch.leader_epoch()));
            }
        }

        let mut keys = BTreeSet::new();
        for bytes in read_all(log).iter().filter(|bytes| header(bytes).next_offset() <= log.clean_offset()) {
            let batch = Batch::parse(bytes).unwrap();
            for (offset, seen) in
                records_of(&batch).into_iter().filter(|(offset, _)| !batch.is_control() && *offset >= start)
            {
                assert!(!batch.is_transactional() && committed.contains_key(&offset), "offset {offset} needs a marker");
                assert!(keys.insert(seen.key), "offset {offset} supersedes a record that is still there");
            }
        }
    }
}
