//! Fetches race compaction, truncation and retention, on real threads and files.

#![allow(clippy::disallowed_methods)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use klamm_events::Reporter;
use klamm_host::Host;
use klamm_log::LogStore;
use parking_lot::Mutex;

use super::*;
use crate::races::Warnings;

const ROUNDS: u64 = 20;
const KEYS: i64 = 23;
/// Truncation takes back no more than this.
const UNCOMMITTED: i64 = 6;

/// The only record that is ever written at this offset. Sizes vary, so that compaction moves every border.
fn record_at(offset: Offset) -> String {
    format!("k{}={}", offset.0 % KEYS, offset.to_string().repeat(1 + offset.0 as usize % 37))
}

struct Race {
    host: Host,
    log: Mutex<Log>,
    high_watermark: Mutex<Offset>,
    compactions: AtomicU64,
    fetches: AtomicU64,
    is_over: AtomicBool,
}

impl Race {
    /// Repeats `work` until the race is over. It ends when any thread leaves it, even by a panic.
    fn repeat(&self, work: impl Fn()) {
        struct Finish<'a>(&'a AtomicBool);
        impl Drop for Finish<'_> {
            fn drop(&mut self) {
                self.0.store(true, SeqCst);
            }
        }
        let _finish = Finish(&self.is_over);
        while !self.is_over.load(SeqCst) {
            work();
            thread::yield_now();
        }
    }

    fn write(&self) {
        for _ in 0..40 {
            let mut log = self.log.lock();
            let mut batch = keyed(&record_at(log.end_offset()), NOW, Codec::None, Producer::NONE);
            batch::stamp(&mut batch, log.end_offset(), LeaderEpoch(0));
            log.append(&batch, NOW).unwrap();
        }
        let end = self.log.lock().end_offset();
        let (compactions, fetches) = (self.compactions.load(SeqCst), self.fetches.load(SeqCst));
        *self.high_watermark.lock() = end + -UNCOMMITTED;
        // Every other truncation comes while a compaction is under way.
        let (least, cut_at) = (compactions + self.host.random_below(2), fetches + self.host.random_below(50));
        while (self.fetches.load(SeqCst) < cut_at || self.compactions.load(SeqCst) < least)
            && !self.is_over.load(SeqCst)
        {
            thread::yield_now();
        }
        self.log.lock().truncate_to(end + -(self.host.random_below(UNCOMMITTED as u64) as i64)).unwrap();
        let cleanup = self.log.lock().advance_start(end + -70);
        cleanup.into_iter().for_each(|job| job.run().unwrap());
        self.is_over.fetch_or(compactions >= ROUNDS, SeqCst);
    }

    fn compact(&self) {
        let high_watermark = *self.high_watermark.lock();
        let job = self.log.lock().compaction(high_watermark, Cleaned::default(), 1 << 20, NOW);
        let Some(mut job) = job else { return };
        loop {
            let outcome = job.step();
            thread::yield_now();
            self.log.lock().adopt_compaction();
            match outcome {
                Ok(true) => {}
                Ok(false) => break,
                Err(LogError::Changed) => return,
                Err(error) => panic!("{error}"),
            }
        }
        self.compactions.fetch_add(1, SeqCst);
    }

    fn flush(&self) {
        let flush = self.log.lock().flush();
        if let Some(flushed) = flush.map(|job| job.run()) {
            self.log.lock().finish_flush(flushed).unwrap();
        }
    }

    /// A fetch gets only what was written, and misses only what a later record supersedes.
    fn fetch(&self) {
        let log = self.log.lock();
        let (start, end) = (log.start_offset(), log.end_offset());
        let from = start + self.host.random_below((end - start) as u64) as i64;
        let read = log.read(from, ALL, 1 << 20, true).unwrap();
        drop(log);
        thread::yield_now();
        let records = match complete(read) {
            Err(LogError::Changed) => return,
            outcome => outcome.unwrap(),
        };
        thread::yield_now();
        let Some(Ok(bytes)) = records.range.map(|range| range.read()) else { return };
        let seen = consume(&split(&bytes), BTreeSet::new());
        for offset in (from.0..records.next_offset.0).map(Offset) {
            match seen.get(&offset) {
                Some(Seen { key, value, .. }) => {
                    assert_eq!(format!("{key}={}", value.as_ref().unwrap()), record_at(offset))
                }
                None => assert!(offset + KEYS < end, "offset {offset} is missing from a log that ends at {end}"),
            }
        }
        self.fetches.fetch_add(1, SeqCst);
    }
}

#[test]
fn fetches_that_race_compaction_never_get_wrong_bytes_or_an_error() {
    let (runtime, folder) = (klamm_host::real::runtime().unwrap(), tempfile::tempdir().unwrap());
    let (host, warnings) = (klamm_host::real::host(runtime.handle().clone()), Arc::<Warnings>::default());
    let store = LogStore::open(host.clone(), folder.path()).unwrap();
    let open = || Log::open(&store, orders(), TOPIC, eager(2_000).into(), Reporter::new(warnings.clone())).unwrap();
    let (log, high_watermark) = (Mutex::new(open()), Mutex::new(Offset(0)));
    let race = Race { host, log, high_watermark, compactions: 0.into(), fetches: 0.into(), is_over: false.into() };
    thread::scope(|scope| {
        for work in [Race::write, Race::compact, Race::flush, Race::fetch, Race::fetch] {
            let race = &race;
            scope.spawn(move || race.repeat(|| work(race)));
        }
    });
    let mut log = race.log.into_inner();
    log.adopt_compaction();
    assert_eq!(read_all(&open()), read_all(&log));
    assert_eq!(*warnings.0.lock(), []);
}
