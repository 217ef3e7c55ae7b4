//! A log beside a list of batches that says what it must hold, under a seeded mix of everything that can be done to it.

use std::time::Duration;

use klamm_events::LogEvent;
use klamm_log::{Cleanup, Flush, Log, LogError};
use klamm_replica::Admission;
use klamm_settings::TopicSettings;
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::{Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::harness::*;
use crate::promise::Promise;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// A batch of this many records.
    Append(u64),
    NewEpoch,
    Flush,
    /// These two leave a job to be overtaken by what follows, until `RunJobs`.
    BeginFlush,
    BeginRetention,
    RunJobs,
    /// By this many offsets.
    Truncate(i64),
    AdvanceStart(i64),
    /// This far from the end.
    RestartAt(i64),
    Retain,
    Wait,
    Close,
    Kill,
}

pub struct Run {
    pub bench: Bench,
    log: Option<Log>,
    promise: Promise,
    /// The outcome of a truncation that is under way, which a crash may or may not leave.
    intended: Option<Promise>,
    flushes: Vec<Flush>,
    cleanups: Vec<Cleanup>,
    epoch: i32,
    appended: u64,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let settings = TopicSettings { retention_bytes: Some(12 * BATCH), retention: None, ..segments_of(5) };
        Self {
            bench: Bench::seeded(settings, seed),
            log: None,
            promise: Promise::default(),
            intended: None,
            flushes: Vec::new(),
            cleanups: Vec::new(),
            epoch: 1,
            appended: 0,
        }
    }

    pub fn act(&mut self, action: Action) -> Result<(), LogError> {
        let Some(log) = &mut self.log else { return self.recover().and_then(|()| self.act(action)) };
        let promise = &mut self.promise;
        match action {
            Action::Append(records) => {
                self.appended += 1;
                // Its own producer and bytes make each batch unlike any that was at its offset before.
                let (id, epoch) = (ProducerId(self.appended as i64), ProducerEpoch(0));
                let by = Producer { id, epoch, base_sequence: 0, transactional: false };
                let times: Vec<i64> = (0..records).map(|n| NOW.0 + ((self.appended + n) * 37 % 101) as i64).collect();
                let batch = build(promise.end, self.epoch, &times, &[self.appended as u8; 24], Codec::None, by);
                promise.end = header(&batch).next_offset();
                promise.batches.push(batch.clone());
                log.append(&batch, NOW)?;
            }
            Action::NewEpoch => self.epoch += 1,
            Action::Flush => {
                flush(log)?;
                promise.flushed = promise.end;
            }
            Action::BeginFlush => self.flushes.extend(log.flush()),
            Action::BeginRetention => {
                self.cleanups.extend(log.apply_retention(promise.end, NOW));
                promise.start = log.start_offset();
            }
            Action::RunJobs => {
                self.cleanups.drain(..).rev().try_for_each(Cleanup::run)?;
                self.flushes.drain(..).rev().try_for_each(|job| log.finish_flush(job.run()))?;
                promise.flushed = promise.flushed.max(log.flushed_offset());
            }
            Action::Truncate(by) => {
                let offset = Offset((promise.end.0 - by).max(0));
                if offset < promise.end {
                    self.intended = Some(promise.cut_at(offset));
                }
                log.truncate_to(offset)?;
            }
            Action::RestartAt(distance) => {
                let offset = Offset((promise.end.0 + distance).max(0));
                self.intended = Some(Promise::empty_at(offset));
                log.restart_at(offset)?;
            }
            Action::AdvanceStart(_) | Action::Retain => {
                let cleanup = match action {
                    Action::AdvanceStart(by) => log.advance_start(promise.start + by),
                    _ => log.apply_retention(promise.end, NOW),
                };
                promise.start = log.start_offset();
                if let Some(cleanup) = cleanup {
                    cleanup.run()?;
                    promise.durable_start = promise.start;
                }
            }
            Action::Wait => self.bench.sim.run_for(Duration::from_secs(601)),
            Action::Close => {
                log.close()?;
                (promise.flushed, promise.durable_start) = (promise.end, promise.start);
                // Had the power gone in the last steps of closing, a new process would hide that.
                return if self.bench.machine.is_running() { self.recover() } else { Ok(()) };
            }
            Action::Kill => {
                let end = promise.end;
                self.recover()?;
                assert_eq!(self.promise.end, end, "a kill lost records");
            }
        }
        if let Some(intended) = self.intended.take() {
            self.promise = intended;
        }
        let log = self.log.as_ref().unwrap();
        assert_eq!((log.start_offset(), log.end_offset()), (self.promise.start, self.promise.end), "after {action:?}");
        Ok(())
    }

    /// Opens the log in a new process. What it then holds is judged by [`Self::check_recovery`].
    pub fn reopen(&mut self) -> Result<(), LogError> {
        (self.log, self.flushes, self.cleanups) = (None, Vec::new(), Vec::new());
        self.log = Some(self.bench.try_start()?);
        Ok(())
    }

    /// Reads nothing, so that the disk sees only the log's own work and later actions meet unverified segments.
    fn recover(&mut self) -> Result<(), LogError> {
        self.reopen()?;
        self.adopt();
        Ok(())
    }

    fn adopt(&mut self) {
        let (log, promise) = (self.log.as_ref().unwrap(), &mut self.promise);
        let (start, end) = (log.start_offset(), log.end_offset());
        assert!(end >= promise.flushed, "the log ends at {end}, but was flushed to {}", promise.flushed);
        assert!((promise.durable_start..=promise.start).contains(&start), "the log starts at {start}");
        promise.batches.retain(|batch| header(batch).next_offset() <= end);
        (promise.start, promise.end, promise.flushed) = (start, end, promise.flushed.max(log.flushed_offset()));
    }

    pub fn check_recovery(&mut self) {
        let log = self.log.as_ref().unwrap();
        let mut allowed = self.intended.take().into_iter().chain([self.promise.clone()]);
        self.promise = allowed.find(|promise| promise.is_kept_by(log)).unwrap_or_else(|| {
            let Promise { durable_start, start, flushed, end, .. } = self.promise;
            let headers = |batches: &[Vec<u8>]| batches.iter().map(|batch| header(batch)).collect::<Vec<_>>();
            eprintln!(
                "written: {:?}\nserved: {:?}",
                headers(&self.promise.between(durable_start, end)),
                headers(&read_all(log))
            );
            panic!("{:?} is not a log from {durable_start}..={start} to {flushed}..={end}", log.view())
        });
        self.adopt();
        self.check();
    }

    /// Compares the records, and all that is derived from them.
    pub fn check(&self) {
        let (log, Promise { start, end, .. }) = (self.log.as_ref().unwrap(), &self.promise);
        let batches = self.promise.between(*start, *end);
        assert!(read_all(log) == batches, "wrong batches in {:?}", log.view());
        for batch in batches.iter().map(|batch| header(batch)) {
            assert_eq!(log.epochs().epoch_of(batch.last_offset()), Some(batch.leader_epoch()));
            let Ok(Admission::Duplicate(written)) = log.producers().check(&batch) else { panic!("forgot {batch:?}") };
            assert_eq!(written.first_offset, batch.base_offset());
        }
        let times = times_in(&batches).into_iter().filter(|&(offset, _)| offset >= *start).collect::<Vec<_>>();
        for time in [0, 50, 99].map(|ms| Timestamp(NOW.0 + ms)) {
            let found = log.search(ALL).first_at_or_after(time).unwrap().map(|found| (found.offset, found.timestamp));
            assert_eq!(found, times.iter().copied().find(|&(_, timestamp)| timestamp >= time));
        }
        let largest = log.search(ALL).max_timestamp().unwrap().map(|found| found.timestamp);
        assert_eq!(largest, times.iter().map(|&(_, timestamp)| timestamp).max());
        let false_alarm = self.bench.events().into_iter().find(|event| matches!(event, LogEvent::DamageFound { .. }));
        assert_eq!(false_alarm, None);
    }

    /// Compares one read with awkward bounds.
    fn check_read(&self, dice: &impl Fn(u64) -> u64) {
        let (log, Promise { start, end, .. }) = (self.log.as_ref().unwrap(), &self.promise);
        let offset = || *start + dice((*end - *start) as u64 + 1) as i64;
        let (from, below, max_bytes, at_least_one) = (offset(), offset(), dice(6 * BATCH) as usize, dice(2) == 0);
        let records = log.read(from, below, max_bytes, at_least_one).and_then(complete).unwrap();
        let segment_end = bases(log).into_iter().map(Offset).find(|&base| base > from).unwrap_or(*end);
        let mut wanted = self.promise.between(from, below);
        wanted.retain(|batch| header(batch).next_offset() <= below);
        let (mut expected, mut bytes) = (Vec::new(), 0);
        for batch in wanted.iter().take_while(|batch| header(batch).base_offset() < segment_end) {
            bytes += batch.len();
            if bytes <= max_bytes || (at_least_one && expected.is_empty()) {
                expected.push(batch.clone());
            }
        }
        assert!(batches_of(&records) == expected, "wrong batches from {from} below {below} in {max_bytes} bytes");
        assert_eq!(records.next_offset, expected.last().map_or(from, |batch| header(batch).next_offset()));
        assert!(records.more || expected.len() == wanted.len(), "batches were left out in silence");
        assert!(wanted.is_empty() || log.bytes_between(from, below) > 0);
    }
}

fn times_in(batches: &[Vec<u8>]) -> Vec<(Offset, Timestamp)> {
    let mut times = Vec::new();
    for batch in batches {
        let records = klamm_wire::batch::Batch::parse(batch).unwrap().records().unwrap();
        times.extend(records.iter().map(Result::unwrap).map(|record| (record.offset, record.timestamp)));
    }
    times
}

fn any_action(dice: &impl Fn(u64) -> u64) -> Action {
    match dice(40) {
        0..22 => Action::Append(1 + dice(4)),
        22..24 => Action::NewEpoch,
        24..26 => Action::Flush,
        26..28 => Action::BeginFlush,
        28 => Action::BeginRetention,
        29..31 => Action::RunJobs,
        31..33 => Action::Truncate(dice(20) as i64),
        33 => Action::AdvanceStart(dice(15) as i64),
        34 if dice(3) == 0 => Action::RestartAt(dice(40) as i64 - 20),
        34..37 => Action::Retain,
        37 => Action::Wait,
        38 => Action::Close,
        _ => Action::Kill,
    }
}

#[test]
fn the_log_agrees_with_a_list_of_batches() {
    for seed in 0..250 {
        let mut run = Run::new(seed);
        let random = run.bench.sim.machine("dice").boot();
        let dice = |bound| random.random_below(bound);
        let mut case = Case(format!("seed {seed}:"));
        for _ in 0..200 {
            let action = any_action(&dice);
            case.0 += &format!(" {action:?}");
            let loses_power = dice(25) == 0;
            if loses_power {
                run.bench.disk().cut_power_after(dice(20));
            }
            let outcome = run.act(action);
            if loses_power {
                case.0 += " (power cut)";
                run.bench.machine.power_off();
                run.reopen().unwrap();
                run.check_recovery();
                continue;
            }
            outcome.unwrap();
            match dice(10) {
                0 => run.check(),
                1..4 => run.check_read(&dice),
                _ => {}
            }
        }
    }
}
