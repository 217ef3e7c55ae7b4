//! Fetches race truncation and retention, on real threads, files and sockets.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::io::Read as _;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use klamm_events::{Event, Observer, Reporter, Severity};
use klamm_host::{Address, FileRange, Host, Outgoing};
use klamm_log::{Log, LogError, LogStore};
use klamm_settings::TopicSettings;
use klamm_wire::batch::{self, Codec, Producer};
use klamm_wire::{LeaderEpoch, Offset};
use parking_lot::Mutex;

use crate::harness::*;

const ROUNDS: i32 = 120;
/// The writer waits for this many fetches in each round, so that the threads overlap on any machine.
const FETCHES_PER_ROUND: u64 = 10;

/// The only bytes that were ever written at this offset in this epoch. Their size varies, so that borders move.
fn written(offset: Offset, epoch: LeaderEpoch) -> Vec<u8> {
    let value = format!("{offset}/{epoch};").repeat(300 + (epoch.0 as usize * 7 + offset.0 as usize) % 200);
    build(offset, epoch.0, &[NOW.0], value.as_bytes(), Codec::None, Producer::NONE)
}

struct Race {
    host: Host,
    log: Mutex<Log>,
    fetches: AtomicU64,
    is_over: AtomicBool,
}

/// Ends the race when any thread leaves it, even by a panic.
struct Finish<'a>(&'a Race);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

impl Race {
    fn write(&self) {
        let _finish = Finish(self);
        for epoch in (0..ROUNDS).map(LeaderEpoch) {
            for _ in 0..20 {
                let mut log = self.log.lock();
                let batch = written(log.end_offset(), epoch);
                log.append(&batch, NOW).unwrap();
            }
            let wanted = self.fetches.load(SeqCst) + FETCHES_PER_ROUND;
            while self.fetches.load(SeqCst) < wanted && !self.is_over.load(SeqCst) {
                thread::yield_now();
            }
            let mut log = self.log.lock();
            let cut = log.end_offset() + -(self.host.random_below(20) as i64);
            log.truncate_to(cut).unwrap();
        }
    }

    fn clean(&self) {
        let _finish = Finish(self);
        while !self.is_over.load(SeqCst) {
            let cleanup = self.log.lock().apply_retention(ALL, NOW);
            cleanup.into_iter().for_each(|job| job.run().unwrap());
            let flush = self.log.lock().flush();
            if let Some(flushed) = flush.map(|job| job.run()) {
                self.log.lock().finish_flush(flushed).unwrap();
            }
            thread::yield_now();
        }
    }

    /// Whatever `carry` delivers must be what the log held when the read was asked for.
    fn fetch(&self, carry: impl Fn(FileRange) -> Option<Vec<u8>>) {
        let _finish = Finish(self);
        while !self.is_over.load(SeqCst) {
            let log = self.log.lock();
            let from =
                log.start_offset() + self.host.random_below((log.end_offset() - log.start_offset()) as u64) as i64;
            let (read, epochs) = (log.read(from, ALL, 1 << 20, true).unwrap(), log.epochs().clone());
            drop(log);
            thread::yield_now();
            let range = match complete(read) {
                Ok(records) => records.range,
                Err(LogError::Changed) => continue,
                Err(error) => panic!("{error}"),
            };
            let length = range.as_ref().map(|range| range.length);
            let Some(bytes) = range.and_then(&carry) else { continue };
            let offsets = (from.0..).map(Offset).take(batch::batches(&bytes).count() + 1);
            let expected = offsets.flat_map(|offset| written(offset, epochs.epoch_of(offset).unwrap()));
            assert!(bytes.iter().copied().eq(expected.take(bytes.len())), "wrong bytes from offset {from}");
            self.fetches.fetch_add(u64::from(length == Some(bytes.len())), SeqCst);
        }
    }
}

/// Nothing here is damaged or fails, so a warning is a false one.
#[derive(Default)]
pub struct Warnings(pub Mutex<Vec<Event>>);

impl Observer for Warnings {
    fn event(&self, event: Event) {
        self.0.lock().extend(Some(event).filter(|event| event.severity() >= Severity::Warning));
    }
}

#[test]
fn fetches_that_race_truncation_and_retention_never_get_wrong_bytes() {
    let (runtime, folder) = (klamm_host::real::runtime().unwrap(), tempfile::tempdir().unwrap());
    let (host, warnings) = (klamm_host::real::host(runtime.handle().clone()), Arc::<Warnings>::default());
    let store = LogStore::open(host.clone(), folder.path()).unwrap();
    let settings = Arc::new(TopicSettings { retention_bytes: Some(80_000), retention: None, ..segments_of(400) });
    let log = Log::open(&store, orders(), TOPIC, settings, Reporter::new(warnings.clone())).unwrap();
    let race = Race { host, log: Mutex::new(log), fetches: AtomicU64::new(0), is_over: AtomicBool::new(false) };

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = Address::new("127.0.0.1", listener.local_addr().unwrap().port());
    // A stale range closes the connection, but the part that was sent until then must be right too.
    let through_a_socket = |range: FileRange| {
        let stream = runtime.block_on(race.host.connect(&address)).unwrap();
        let (mut receiver, _) = listener.accept().unwrap();
        runtime.spawn(async move {
            let mut outgoing = Outgoing::default();
            outgoing.push(range);
            stream.write(&mut outgoing).await
        });
        let mut bytes = Vec::new();
        receiver.read_to_end(&mut bytes).unwrap();
        Some(bytes)
    };
    thread::scope(|scope| {
        scope.spawn(|| race.clean());
        scope.spawn(|| race.fetch(|range| range.read().ok().map(Vec::from)));
        scope.spawn(|| race.fetch(through_a_socket));
        race.write();
    });
    assert!(race.log.lock().start_offset() > Offset(0), "retention never ran");
    assert_eq!(*warnings.0.lock(), []);
}
